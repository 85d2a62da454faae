//! `statute explain` for somebody who may read one namespace alone. Another's policy may override, so nothing is merged
//! here: the answer is what the controllers have stored.

use anstyle::Style;
use serde::Serialize;
use statute_status::{AncestorRef, Condition, Rivalry, Target};

use crate::{
    Judged,
    judge::Judgement,
    output::{TextOutput, WARNING},
    policy_summary::PolicySummary,
    subject::Subject,
};

#[derive(Serialize)]
pub(crate) struct StoredExplanation<'a> {
    policies: Vec<StoredPolicy<'a>>,
    /// The types that could not be read beyond the namespace, or at all.
    unseen: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredPolicy<'a> {
    #[serde(flatten)]
    summary: PolicySummary,
    conditions: Vec<&'a Condition>,
    overridden_by: &'a [Rivalry],
}

/// Whether a policy's target is this place, a section of it, or the object that it is a section of.
fn is_near(policy: &Judged<'_>, ancestor: &AncestorRef, place: &Target) -> bool {
    let sections = ancestor.section_name.as_deref().zip(place.section.as_deref());
    policy.key.sibling(ancestor.name.as_str()) == place.object
        && ancestor.kind.as_deref() == Some(place.kind)
        && sections.is_none_or(|(own, asked)| own == asked)
}

impl<'a> StoredExplanation<'a> {
    pub(crate) fn new(subject: &Subject, judgement: &'a Judgement<'_>, unseen: &'a [String]) -> Self {
        let concerned = judgement.policies.iter().filter_map(|policy| {
            let conditions: Vec<_> = match subject {
                Subject::Policy(name) => (*name == policy.name()).then(|| policy.status.conditions.iter().collect())?,
                Subject::Place(place) => {
                    let mut near = policy
                        .status
                        .ancestors
                        .iter()
                        .filter(|one| is_near(policy, &one.ancestor_ref, place))
                        .peekable();
                    near.peek()?;
                    near.flat_map(|ancestor| &ancestor.conditions).collect()
                }
            };
            Some(StoredPolicy {
                summary: PolicySummary::of(policy),
                conditions,
                overridden_by: &policy.status.overridden_by,
            })
        });
        Self { policies: concerned.collect(), unseen }
    }

    pub(crate) fn text(&self) -> String {
        let mut out = TextOutput::default();
        if self.policies.is_empty() {
            out.line(0, WARNING, "No policy of this namespace targets it. A Gateway's policies may still apply.");
        }
        for StoredPolicy { summary, conditions, overridden_by } in &self.policies {
            out.gap();
            summary.write(&mut out, 0);
            for condition in conditions {
                out.line(1, Style::new(), condition.to_string());
            }
            for Rivalry { kind, namespace, name, strategy, rules, .. } in *overridden_by {
                out.line(1, WARNING, format!("lost {} to {kind} {namespace}/{name} ({strategy})", rules.join(", ")));
            }
        }
        out.0
    }
}
