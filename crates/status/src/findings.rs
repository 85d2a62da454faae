//! Verdicts that are put together from parts, so that a change on one Gateway costs nothing on the others.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Key, Union};

use crate::{Evidence, Outcome, Part, PolicyIndex, Verdicts, verdict::Presence};

type Presences<R> = BTreeMap<Key, Vec<Presence<R>>>;

/// How each policy fares in some scopes, such as those of one Gateway.
#[derive(Debug)]
pub struct Findings<R>(Arc<Presences<R>>);

impl<R> Findings<R> {
    /// `evidence` is asked, with the outcome's position, for each policy that has a rule to program there.
    ///
    /// What is confirmed in `last` stays so through a lag, as [`crate::Confirmed`] would have it.
    pub fn new<'a>(
        last: Option<&Self>,
        outcomes: impl IntoIterator<Item = &'a Arc<Outcome<R>>>,
        mut evidence: impl FnMut(usize, Part<'_, R>) -> Evidence,
    ) -> Self
    where
        R: 'a,
    {
        let mut all = Presences::new();
        for (position, outcome) in outcomes.into_iter().enumerate() {
            for part in outcome.parts() {
                let own = all.entry(part.policy.key.clone()).or_insert_with(|| Vec::with_capacity(1));
                let mut evidence = part.live().next().map(|_| evidence(position, part));
                if let Some(evidence) = evidence.as_mut().filter(|evidence| !evidence.is_confirmed()) {
                    let earlier = last.and_then(|last| last.0.get(&part.policy.key)?.get(own.len()));
                    if earlier.is_some_and(|earlier| earlier.is_confirmed_in(outcome)) {
                        evidence.excuse_lag();
                    }
                }
                own.push(Presence { outcome: outcome.clone(), layer: part.layer, evidence });
            }
        }
        Self(Arc::new(all))
    }

    pub(crate) fn into_presences(self) -> Presences<R> {
        Arc::unwrap_or_clone(self.0)
    }
}

/// The latest findings on every Gateway.
#[derive(Debug)]
pub struct AllFindings<R>(Union<Key, Vec<Presence<R>>>);

impl<R> Default for AllFindings<R> {
    fn default() -> Self {
        Self(Union::default())
    }
}

impl<R: Eq> AllFindings<R> {
    /// Replaces them, and returns the policies that fare differently.
    pub fn update<'a>(&mut self, all: impl Iterator<Item = (&'a Key, &'a Findings<R>)>) -> BTreeSet<Key>
    where
        R: 'a,
    {
        self.0.update(all.map(|(gateway, findings)| (gateway.clone(), findings.0.clone())).collect())
    }

    /// The verdicts on those of some policies that are in the index.
    pub fn verdicts(&self, index: &PolicyIndex<R>, policies: impl IntoIterator<Item = Key>) -> Verdicts<R> {
        let verdict = |policy| {
            let mut presences: Vec<_> = self.0.all(&policy).flat_map(|(_, own)| own).cloned().collect();
            presences.shrink_to_fit();
            let verdict = index.verdict(&policy, presences)?;
            Some((policy, verdict))
        };
        policies.into_iter().filter_map(verdict).collect()
    }
}
