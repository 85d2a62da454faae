//! Carries confirmation from one verdict to the next.

use statute_object::Digest;

use crate::{ConditionStatus, Evidence, Gap, PolicyStatus, Replicas, Verdict, render::LEGACY, verdict::Placed};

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
pub struct Confirmed(Box<[Placed]>);

impl Confirmed {
    /// What an earlier process had confirmed, going by the digest that it left in the status.
    pub fn recall<R>(verdict: &Verdict<R>, stored: Option<&PolicyStatus>) -> Self {
        // The backend may have had other content in a generation between, whose status was never written.
        let is_current = |status: &&PolicyStatus| status.observed_generation == Some(verdict.policy.meta.generation);
        let digest =
            stored.filter(is_current).filter(|status| status.is_active()).and_then(|status| status.confirmed.as_ref());
        if digest.is_none_or(|digest| *digest != Digest::of(&verdict.content()).to_string()) {
            return Self::default();
        }
        Self::sorted(verdict.presences.iter().flat_map(|presence| presence.rules(&verdict.policy)).collect())
    }

    /// Clears the verdict of lags that concern only confirmed rules, and notes what is confirmed now.
    pub fn apply<R>(&mut self, verdict: &mut Verdict<R>) {
        let (mut confirmed, mut rules) = (Vec::new(), Vec::new());
        for presence in &mut verdict.presences {
            rules.clear();
            rules.extend(presence.rules(&verdict.policy));
            let Some(evidence) = &mut presence.evidence else { continue };
            if rules.iter().all(|rule| self.has(rule)) {
                evidence.excuse_lag();
            }
            // A rule that is new here must not cost its neighbours in the scope their confirmation.
            let mut lenient = evidence.clone();
            lenient.excuse_lag();
            let holds = |rule: &Placed| evidence.is_confirmed() || (lenient.is_confirmed() && self.has(rule));
            confirmed.extend(rules.drain(..).filter(holds));
        }
        *self = Self::sorted(confirmed);
    }

    fn sorted(mut rules: Vec<Placed>) -> Self {
        rules.sort_unstable();
        Self(rules.into())
    }

    fn has(&self, rule: &Placed) -> bool {
        self.0.binary_search(rule).is_ok()
    }
}
