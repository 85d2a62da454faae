//! A pass's report, for a kind that judges each Gateway again only when something there has changed.

use std::{collections::BTreeSet, sync::Arc};

use statute_object::{Key, Memo};
use statute_status::{AllFindings, Findings, Policy, PolicyIndex};

use crate::{Coverage, PolicyKind, Report};

/// What [`Reporter`] needs of one Gateway: all that its policies' verdicts depend on.
pub trait Judged<R>: PartialEq {
    /// How they fare there. `last` is for [`Findings::new`].
    fn judge(&self, last: Option<&Findings<R>>) -> Findings<R>;

    /// How many of its scopes have a policy.
    fn coverage(&self) -> Coverage;
}

/// Remembers each Gateway's findings.
pub struct Reporter<R, I> {
    judged: Memo<Key, I, (Findings<R>, Coverage)>,
    findings: AllFindings<R>,
    /// Absent before the first.
    last: Option<LastReport>,
    /// The policies that the next must have, even if they fare as before.
    owed: Vec<Key>,
}

struct LastReport {
    policies: Vec<Key>,
    /// Those that were judged for it.
    gateways: Vec<Key>,
}

impl<R, I> Default for Reporter<R, I> {
    fn default() -> Self {
        Self { judged: Memo::default(), findings: AllFindings::default(), last: None, owed: Vec::new() }
    }
}

impl<R: Eq, I: Judged<R>> Reporter<R, I> {
    /// The first report is on all policies. A later one is on those that have `changed` in the index, and on those that fare differently on some Gateway.
    pub fn changes<'a, K: PolicyKind<Rule = R>>(
        &mut self,
        index: &PolicyIndex<R>,
        mut changed: BTreeSet<Key>,
        gateways: impl IntoIterator<Item = (&'a Key, I)>,
    ) -> Report<K> {
        let mut judged_now = Vec::new();
        let judge = |(key, inputs): (&'a Key, I)| {
            let judged = self.judged.revise(key, inputs, |inputs, last| {
                judged_now.push(key.clone());
                (inputs.judge(last.map(|(_, last)| &last.0)), inputs.coverage())
            });
            (key, judged)
        };
        let all: Vec<_> = gateways.into_iter().map(judge).collect();
        self.judged.sweep();
        changed.extend(std::mem::take(&mut self.owed));
        if self.last.is_none() {
            changed.extend(index.by_name().map(|policy| policy.key.clone()));
        }
        changed.append(&mut self.findings.update(all.iter().map(|(key, judged)| (*key, &judged.0))));
        self.last = Some(LastReport { policies: changed.iter().cloned().collect(), gateways: judged_now });
        Report::new(self.findings.verdicts(index, changed), all.iter().map(|(_, judged)| judged.1).sum())
    }

    /// Whether the next report could go without some policies: it is not the first, and they have reached no scope so far, so
    /// that they have no confirmation to lose.
    pub fn may_withhold(&self, policies: &BTreeSet<Key>) -> bool {
        self.last.is_some() && !policies.iter().any(|policy| self.findings.has(policy))
    }

    /// Takes back the last report, for [`crate::Controller::retract`]. Its Gateways are judged anew.
    pub fn retract(&mut self) {
        let Some(LastReport { policies, gateways }) = &mut self.last else { return };
        self.owed.append(policies);
        gateways.drain(..).for_each(|gateway| self.judged.remove(&gateway));
    }
}

/// Some policies in the order that [`crate::Controller::reconcile_changes`] takes.
pub fn by_key<R>(mut policies: Vec<Arc<Policy<R>>>) -> Vec<Arc<Policy<R>>> {
    policies.sort_by(|one, other| one.key.cmp(&other.key));
    policies
}
