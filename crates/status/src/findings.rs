//! Verdicts that are put together from parts, so that a change on one Gateway costs nothing on the others.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::{EitherOrBoth, Itertools};
use statute_object::Key;

use crate::{Evidence, Outcome, Part, PolicyIndex, Verdicts, verdict::Presence};

/// The position of an outcome, and a policy's layer in it.
type Position = (usize, usize);

/// How each policy fares in some scopes, such as those of one Gateway.
#[derive(Debug)]
pub struct Findings<R>(Arc<[Finding<R>]>);

#[derive(Debug, PartialEq, Eq)]
struct Finding<R> {
    outcome: usize,
    presence: Presence<R>,
}

impl<R> Finding<R> {
    fn position(&self) -> Position {
        (self.outcome, self.presence.layer)
    }

    fn policy(&self) -> Key {
        let part = self.presence.outcome.parts().find(|part| part.layer == self.presence.layer);
        part.map(|part| part.policy.key.clone()).unwrap_or_default()
    }
}

impl<R> Findings<R> {
    /// `evidence` is asked, with the outcome's position, for each policy that has a rule to program there.
    ///
    /// A lag is no news for what is confirmed in `last`. Leaving it out here spares [`crate::Confirmed`] a verdict for each.
    pub fn new<'a>(
        last: Option<&Self>,
        outcomes: impl IntoIterator<Item = &'a Arc<Outcome<R>>>,
        mut evidence: impl FnMut(usize, Part<'_, R>) -> Evidence,
    ) -> Self
    where
        R: 'a,
    {
        let mut all = Vec::with_capacity(last.map_or(0, |last| last.0.len()));
        let mut last = last.iter().flat_map(|last| last.0.iter()).peekable();
        for (position, outcome) in outcomes.into_iter().enumerate() {
            for part in outcome.parts() {
                let passed = last.peeking_take_while(|earlier| earlier.position() <= (position, part.layer)).last();
                let earlier = passed.map(|earlier| &earlier.presence);
                let earlier =
                    earlier.filter(|earlier| Arc::ptr_eq(&earlier.outcome, outcome) && earlier.layer == part.layer);
                let is_live =
                    earlier.map_or_else(|| part.live().next().is_some(), |earlier| earlier.evidence.is_some());
                let mut evidence = is_live.then(|| evidence(position, part));
                if earlier.and_then(|earlier| earlier.evidence.as_ref()).is_some_and(Evidence::is_confirmed) {
                    evidence.iter_mut().for_each(Evidence::excuse_lag);
                }
                let presence = Presence { outcome: outcome.clone(), layer: part.layer, evidence };
                all.push(Finding { outcome: position, presence });
            }
        }
        Self(all.into())
    }

    pub(crate) fn by_policy(&self) -> BTreeMap<Key, Vec<Presence<R>>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for finding in &*self.0 {
            all.entry(finding.policy()).or_default().push(finding.presence.clone());
        }
        all
    }
}

/// The latest findings on every Gateway.
#[derive(Debug)]
pub struct AllFindings<R> {
    by_gateway: BTreeMap<Key, Arc<[Finding<R>]>>,
    /// Each policy, with each Gateway and position where it has a finding.
    positions: BTreeSet<(Key, Arc<Key>, Position)>,
}

impl<R> Default for AllFindings<R> {
    fn default() -> Self {
        Self { by_gateway: BTreeMap::new(), positions: BTreeSet::new() }
    }
}

impl<R: Eq> AllFindings<R> {
    /// Replaces them, and returns the policies that may fare differently.
    pub fn update<'a>(&mut self, all: impl Iterator<Item = (&'a Key, &'a Findings<R>)>) -> BTreeSet<Key>
    where
        R: 'a,
    {
        let now = all.map(|(gateway, findings)| (gateway.clone(), findings.0.clone())).collect();
        let (earlier, mut changed) = (std::mem::replace(&mut self.by_gateway, now), BTreeSet::new());
        for gateway in earlier.keys().merge(self.by_gateway.keys()).dedup() {
            let [old, new] = [&earlier, &self.by_gateway].map(|all| all.get(gateway).map_or(&[][..], AsRef::as_ref));
            if std::ptr::eq(old, new) {
                continue;
            }
            let gateway = Arc::new(gateway.clone());
            let pairs = old.iter().merge_join_by(new, |old, new| old.position().cmp(&new.position()));
            let differing = pairs.filter(|pair| !matches!(pair, EitherOrBoth::Both(old, new) if old == new));
            for (old, new) in differing.map(EitherOrBoth::left_and_right) {
                let place = |finding: &Finding<R>| (finding.policy(), gateway.clone(), finding.position());
                let (old, new) = (old.map(place), new.map(place));
                changed.extend(old.iter().chain(&new).map(|(policy, ..)| policy).dedup().cloned());
                // Mostly only the evidence is new.
                if old != new {
                    old.map(|old| self.positions.remove(&old));
                    self.positions.extend(new);
                }
            }
        }
        changed
    }

    /// Whether a policy has any.
    pub fn has(&self, policy: &Key) -> bool {
        self.positions_of(policy).next().is_some()
    }

    /// The verdicts on those of some policies that are in the index.
    pub fn verdicts(&self, index: &PolicyIndex<R>, policies: impl IntoIterator<Item = Key>) -> Verdicts<R> {
        let verdict = |policy| {
            let verdict = index.verdict(&policy, self.presences(&policy).into())?;
            Some((policy, verdict))
        };
        policies.into_iter().filter_map(verdict).collect()
    }

    fn positions_of(&self, policy: &Key) -> impl Iterator<Item = &(Key, Arc<Key>, Position)> {
        self.positions.range((policy.clone(), Arc::default(), (0, 0))..).take_while(move |(own, ..)| own == policy)
    }

    fn presences(&self, policy: &Key) -> Box<[Presence<R>]> {
        let own = self.positions_of(policy).filter_map(|(_, gateway, position)| {
            let findings = self.by_gateway.get(gateway)?;
            findings.get(findings.binary_search_by_key(position, Finding::position).ok()?)
        });
        own.map(|finding| finding.presence.clone()).collect()
    }
}
