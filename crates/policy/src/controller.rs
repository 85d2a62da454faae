//! The half of a kind that programs a backend.

use std::{collections::BTreeMap, iter::Sum, sync::Arc};

use statute_object::{Key, Pass};
use statute_status::{Outcome, Policy, Verdicts};

use crate::{Flags, Policies, PolicyKind, Watches};

/// Turns policies into writes and verdicts.
pub trait Controller: 'static {
    /// The kind of policy.
    type Kind: PolicyKind;
    /// The flags of this controller alone.
    type Flags: clap::Args;
    /// What it reads. This lives as long as the process, so a standby stays warm.
    type Caches;

    /// Says what to watch.
    fn watch(own: Self::Flags, common: &Flags, watches: &mut Watches) -> Self::Caches;

    /// Starts a term as leader. Nothing remembered in an earlier term is trusted, since another leader came between.
    fn lead(caches: &Self::Caches) -> Self;

    /// Follows a term, for caches that hold something which only a leader keeps up to date.
    fn stand_by(_caches: &Self::Caches) {}

    /// Why `retire` would do harm now, if it would.
    fn objects_to_retiring(_caches: &Self::Caches) -> Option<String> {
        None
    }

    /// Plans every write that is still needed, and judges every policy. It is called only once every watch has listed.
    fn reconcile(
        &mut self,
        caches: &Self::Caches,
        policies: Policies<Self::Kind>,
        pass: &mut Pass<'_>,
    ) -> Report<Self::Kind>;

    /// The same, but a verdict that is as in the last pass may be left out, as may a lag on rules that were then confirmed.
    /// That on a new policy may be left to a later pass, which this one asks for. The policies are sorted by their keys.
    ///
    /// This is what a leader calls. A kind with many policies can so make a pass cost only as much as has changed, and must then
    /// also have [`Self::retract`].
    fn reconcile_changes(
        &mut self,
        caches: &Self::Caches,
        policies: &[Arc<Policy<<Self::Kind as PolicyKind>::Rule>>],
        pass: &mut Pass<'_>,
    ) -> Report<Self::Kind> {
        self.reconcile(caches, policies.to_vec(), pass)
    }

    /// Takes back the report of a pass that went by a stale cache. The next must have its verdicts again, and what it found
    /// confirmed excuses no lag.
    fn retract(&mut self) {}
}

/// What a pass found.
pub struct Report<K: PolicyKind> {
    /// The verdicts. [`Controller::reconcile_changes`] may leave out those that are unchanged.
    pub verdicts: Verdicts<K::Rule>,
    /// How many scopes have a policy.
    pub coverage: Coverage,
    /// What the kind adds to the status of those that are accepted.
    pub details: BTreeMap<Key, K::Details>,
}

impl<K: PolicyKind> Report<K> {
    /// A report with no details.
    pub fn new(verdicts: Verdicts<K::Rule>, coverage: Coverage) -> Self {
        Self { verdicts, coverage, details: BTreeMap::new() }
    }
}

/// How many scopes have a rule that is neither lost nor blocked, and how many have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    covered: u32,
    uncovered: u32,
}

impl Sum for Coverage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            covered: sum.covered + one.covered,
            uncovered: sum.uncovered + one.uncovered,
        })
    }
}

impl Coverage {
    /// Counts the scopes with these outcomes. Previews do not count.
    pub fn of<'a, R: 'a>(outcomes: impl IntoIterator<Item = &'a Arc<Outcome<R>>>) -> Self {
        let mut coverage = Self::default();
        for outcome in outcomes.into_iter().filter(|outcome| outcome.monitored().is_none()) {
            let covered = outcome.kept().any(|kept| kept.obstacle.is_none());
            *(if covered { &mut coverage.covered } else { &mut coverage.uncovered }) += 1;
        }
        coverage
    }

    /// How many scopes have a rule, and how many have none.
    pub fn counts(self) -> (u32, u32) {
        (self.covered, self.uncovered)
    }
}
