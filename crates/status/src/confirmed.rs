//! Carries confirmation from one verdict to the next.

use std::collections::BTreeSet;

use statute_object::Digest;

use crate::{ConditionStatus, Evidence, Gap, PolicyStatus, Replicas, Verdict, render::LEGACY};

impl<R> Verdict<R> {
    /// Puts a gap in all evidence that has none, for when the evidence itself may be out of date.
    pub fn defer(&mut self, gap: &Gap) {
        let evidence = self.presences.iter_mut().filter_map(|presence| presence.evidence.as_mut());
        for evidence in evidence.filter(|evidence| evidence.is_confirmed()) {
            evidence.configuration = Some(gap.clone());
        }
    }

    /// Replaces all evidence with what `stored` reports: Kuadrant's `Enforced`, or our phase.
    pub fn confirm_from_status(&mut self, stored: Option<&PolicyStatus>) {
        let is_enforced = |stored: &PolicyStatus| {
            let mut conditions = stored.conditions.iter();
            stored.observed_generation.is_none_or(|generation| generation == self.policy.meta.generation)
                && (stored.is_active()
                    || conditions.any(|found| found.r#type == LEGACY && found.status == ConditionStatus::True))
        };
        let gap = (!stored.is_some_and(is_enforced))
            .then(|| Gap::absence("no controller reports this generation of the policy as enforced"));
        for evidence in self.presences.iter_mut().filter_map(|presence| presence.evidence.as_mut()) {
            let replicas = evidence.replicas != Replicas::NotApplicable;
            *evidence = if replicas {
                Evidence::everywhere(gap.clone())
            } else {
                Evidence { configuration: gap.clone(), ..Evidence::confirmed() }
            };
        }
    }
}

/// The rules of one policy that have been confirmed, and have neither changed nor gone missing since.
///
/// Backends are shared: each change to one makes it lag for everybody. This is what keeps confirmation per policy.
#[derive(Clone, Debug, Default)]
pub struct Confirmed(BTreeSet<Digest>);

impl Confirmed {
    /// What an earlier process had confirmed, going by the digest that it left in the status.
    pub fn recall<R>(verdict: &Verdict<R>, stored: Option<&PolicyStatus>) -> Self {
        let content = verdict.content();
        let digest = Digest::of(&content).to_string();
        let is_same = stored.is_some_and(|status| status.confirmed.as_ref() == Some(&digest) && status.is_active());
        if is_same { Self(content) } else { Self::default() }
    }

    /// Clears the verdict of lags that concern only confirmed rules, and notes what is confirmed now.
    pub fn apply<R>(&mut self, verdict: &mut Verdict<R>) {
        let mut confirmed = BTreeSet::new();
        for presence in &mut verdict.presences {
            let content = presence.content(&verdict.policy);
            let Some(evidence) = &mut presence.evidence else { continue };
            if content.iter().all(|rule| self.0.contains(rule)) {
                evidence.excuse_lag();
            }
            // A rule that is new here must not cost its neighbours in the scope their confirmation.
            let mut lenient = evidence.clone();
            lenient.excuse_lag();
            let holds = |rule: &Digest| evidence.is_confirmed() || (lenient.is_confirmed() && self.0.contains(rule));
            confirmed.extend(content.into_iter().filter(holds));
        }
        self.0 = confirmed;
    }
}
