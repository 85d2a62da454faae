//! Which rules hold at a place or for a policy, and that as text.

use std::collections::BTreeMap;

use anstyle::Style;
use serde::Serialize;

use crate::{
    Judged,
    effect::{Effect, Kept, Path, describe},
    judge::Judgement,
    output::{BAD, HEADING, TextOutput, WARNING},
    policy_summary::PolicySummary,
    subject::Subject,
};

/// How many of some equal scopes are named.
const NAMED: usize = 4;

/// Scopes in which the same holds.
#[derive(Serialize)]
struct Group<'a> {
    scopes: Vec<&'a Path>,
    effects: Vec<&'a Effect>,
    troubles: Vec<PolicySummary>,
}

#[derive(Serialize)]
pub(crate) struct Explanation<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<PolicySummary>,
    groups: Vec<Group<'a>>,
}

pub(crate) fn explain<'a>(subject: &Subject, judgement: &'a Judgement<'_>) -> Explanation<'a> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, effects) in &judgement.effects {
        let found = match subject {
            Subject::Place(target) => {
                path.contains(target).then(|| (effects.iter().collect(), PolicySummary::troubles(judgement, path)))
            }
            Subject::Policy(policy) => {
                let own: Vec<_> = effects.iter().filter(|effect| effect.involves(policy)).collect();
                (!own.is_empty()).then(|| (own, Vec::new()))
            }
        };
        if let Some(same) = found {
            groups.entry(same).or_default().push(path);
        }
    }
    let mut groups: Vec<_> =
        groups.into_iter().map(|((effects, troubles), scopes)| Group { scopes, effects, troubles }).collect();
    groups.sort_by(|one, other| one.scopes.cmp(&other.scopes));
    let is_subject = |policy: &&Judged<'_>| matches!(subject, Subject::Policy(name) if *name == policy.name());
    Explanation { status: judgement.policies.iter().find(is_subject).map(PolicySummary::of), groups }
}

/// Names some scopes, and counts the rest.
pub(crate) fn write_scopes(out: &mut TextOutput, scopes: &[&Path]) {
    out.gap();
    for path in scopes.iter().take(NAMED) {
        out.line(0, HEADING, describe(path));
    }
    if scopes.len() > NAMED {
        out.line(0, HEADING, format!("and {} more alike", scopes.len() - NAMED));
    }
}

impl Kept {
    pub(crate) fn write(&self, out: &mut TextOutput, depth: usize, mark: &str, style: Style) {
        let summary = if self.summary.is_empty() { String::new() } else { format!(": {}", self.summary) };
        out.line(depth, style, format!("{mark}{}{summary}  (from {})", self.rule, self.source));
        if let Some(cause) = &self.blocked_by {
            out.line(depth + 1, BAD, format!("blocked: {cause}"));
        }
    }
}

impl Explanation<'_> {
    pub(crate) fn text(&self, subject: &Subject) -> String {
        let mut out = TextOutput::default();
        match (&self.status, subject) {
            (Some(status), _) => status.write(&mut out, 0),
            (None, Subject::Place(target)) if self.groups.is_empty() => {
                out.line(0, WARNING, format!("{target} has no route attached to a listener, so no policy acts there."));
            }
            (None, _) => {}
        }
        for Group { scopes, effects, troubles } in &self.groups {
            write_scopes(&mut out, scopes);
            if effects.is_empty() {
                out.line(1, Style::new(), "No policy is in effect.");
            }
            for effect in effects {
                let monitor =
                    effect.monitored_by.as_ref().map(|monitor| format!(", only monitored, by {}", monitor.key));
                out.line(1, Style::new(), format!("{}{}", effect.topic, monitor.unwrap_or_default()));
                for kept in &effect.rules {
                    kept.write(&mut out, 2, "", Style::new());
                }
                let verb = if effect.monitored_by.is_some() { "would lose" } else { "lost" };
                for lost in &effect.lost {
                    out.line(
                        2,
                        WARNING,
                        format!(
                            "{} of {} {verb} to {} ({})",
                            lost.rule, lost.source.key, lost.winner, lost.winners_strategy
                        ),
                    );
                }
            }
            for trouble in troubles {
                trouble.write(&mut out, 1);
            }
        }
        out.0
    }
}
