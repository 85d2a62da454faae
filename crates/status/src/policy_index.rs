//! Which policies hold which targets.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, hash_map::Entry},
    sync::Arc,
};

use statute_object::Key;

use crate::{
    Evidence, Findings, MergeStrategy, Mode, Outcome, Part, Policy, Scope, Target, TargetRef, Verdict, Verdicts,
    verdict::{Claim, Presence},
};

/// All policies of one kind, by the targets that they compete for.
#[derive(Debug)]
pub struct PolicyIndex<R> {
    policies: BTreeMap<Key, Arc<Policy<R>>>,
    /// By policy, its targets that do not exist.
    lost: BTreeMap<Key, Vec<Target>>,
    /// The oldest first.
    claimants: HashMap<Target, Vec<Arc<Policy<R>>>>,
    /// The policies that lost something other than a target: to whom, and what.
    defeats: BTreeMap<Key, (Key, String)>,
}

impl<R> Default for PolicyIndex<R> {
    fn default() -> Self {
        Self { policies: BTreeMap::new(), lost: BTreeMap::new(), claimants: HashMap::new(), defeats: BTreeMap::new() }
    }
}

impl<R> PolicyIndex<R> {
    /// Indexes policies, in any order. `exists` says whether a target's object and section exist.
    pub fn new(policies: impl IntoIterator<Item = Arc<Policy<R>>>, exists: impl Fn(&Target) -> bool) -> Self {
        let mut policy_index = Self::default();
        policies.into_iter().for_each(|policy| policy_index.insert(policy, &exists));
        policy_index
    }

    /// Adds a policy, in place of any with its name.
    pub fn insert(&mut self, policy: Arc<Policy<R>>, exists: impl Fn(&Target) -> bool) {
        self.remove(&policy.key);
        for target in &policy.targets {
            if !exists(target) {
                self.lost.entry(policy.key.clone()).or_default().push(target.clone());
            } else if policy.competes() {
                let claimants = self.claimants.entry(target.clone()).or_insert_with(|| Vec::with_capacity(1));
                let position = claimants.partition_point(|other| other.seniority() < policy.seniority());
                claimants.insert(position, policy.clone());
            }
        }
        self.policies.insert(policy.key.clone(), policy);
    }

    /// Takes a policy out, if it is there.
    pub fn remove(&mut self, key: &Key) {
        let Some(policy) = self.policies.remove(key) else { return };
        self.lost.remove(key);
        for target in &policy.targets {
            if let Entry::Occupied(mut claimants) = self.claimants.entry(target.clone()) {
                claimants.get_mut().retain(|other| other.key != *key);
                if claimants.get().is_empty() {
                    claimants.remove();
                }
            }
        }
    }

    /// Every policy, the invalid ones too, the oldest first.
    pub fn policies(&self) -> impl Iterator<Item = &Arc<Policy<R>>> {
        let mut all: Vec<_> = self.by_name().collect();
        all.sort_by_key(|policy| policy.meta.age());
        all.into_iter()
    }

    /// The same, by namespace and name.
    pub fn by_name(&self) -> impl Iterator<Item = &Arc<Policy<R>>> {
        self.policies.values()
    }

    /// One of them.
    pub fn get(&self, key: &Key) -> Option<&Arc<Policy<R>>> {
        self.policies.get(key)
    }

    /// Each target that does not exist, with the policy that names it.
    pub fn lost_targets(&self) -> impl Iterator<Item = (&Arc<Policy<R>>, &Target)> {
        let all = self.lost.iter().filter_map(|(key, targets)| Some((self.policies.get(key)?, targets)));
        all.flat_map(|(policy, targets)| targets.iter().map(move |target| (policy, target)))
    }

    /// Whether a policy's target was there when the policy was added.
    pub fn has_found(&self, policy: &Key, target: &Target) -> bool {
        self.lost.get(policy).is_none_or(|lost| !lost.contains(target))
    }

    /// The policies that compete for exactly this target, the oldest first. Conflicted and monitor ones are among them.
    pub fn claimants(&self, target: &Target) -> &[Arc<Policy<R>>] {
        self.claimants.get(target).map_or(&[], Vec::as_slice)
    }

    /// A policy's targets, but for those that an older policy holds.
    pub fn uncontested(&self, policy: &Policy<R>) -> Vec<TargetRef> {
        let is_free = |target: &&Target| !matches!(self.claim(policy, target, true), Claim::Conflicted { .. });
        policy.targets.iter().filter(is_free).map(Into::into).collect()
    }

    /// Makes a policy `Conflicted` on all its targets, since `winner` holds something else that both need.
    pub fn defeat(&mut self, loser: &Policy<R>, winner: &Key, over: String) {
        for target in &loser.targets {
            self.claimants.entry(target.clone()).or_default().retain(|policy| policy.key != loser.key);
        }
        self.defeats.insert(loser.key.clone(), (winner.clone(), over));
    }

    /// One outcome for each protect policy in a scope, as if it were alone there. This is for a kind that leaves the
    /// merging to its children.
    pub fn apart(&self, scope: &Scope) -> impl Iterator<Item = Outcome<R>> {
        self.contenders(scope, None).into_iter().map(|policy| Outcome::merge(scope.clone(), vec![policy]))
    }

    /// What the protect policies amount to in a scope.
    pub fn outcome(&self, scope: &Scope) -> Outcome<R> {
        Outcome::merge(scope.clone(), self.contenders(scope, None))
    }

    /// For each monitor policy in a scope, the outcome if it alone were switched to protect.
    pub fn previews(&self, scope: &Scope) -> impl Iterator<Item = Outcome<R>> {
        let monitors = scope
            .path()
            .iter()
            .flat_map(|target| holders(self.claimants(target).iter().filter(|policy| policy.mode == Mode::Monitor)));
        let monitors: BTreeSet<_> = monitors.map(|policy| &policy.key).collect();
        monitors
            .into_iter()
            .map(|monitor| Outcome::merge(scope.clone(), self.contenders(scope, Some(monitor))))
            .filter(|preview| preview.monitored().is_some())
    }

    /// The accepted policies that reach a scope, the widest first.
    ///
    /// One that reaches it through several targets takes part once, where it is strongest: an override at its widest
    /// target, any other at its most specific.
    fn contenders(&self, scope: &Scope, monitor: Option<&Key>) -> Vec<Arc<Policy<R>>> {
        let takes_part = |policy: &&Arc<Policy<R>>| policy.mode == Mode::Protect || Some(&policy.key) == monitor;
        let mut contenders: Vec<Arc<Policy<R>>> = Vec::new();
        for policy in scope.path().iter().flat_map(|target| holders(self.claimants(target).iter().filter(takes_part))) {
            match contenders.iter().position(|earlier| earlier.key == policy.key) {
                Some(_) if policy.strategy.overrides() => continue,
                Some(index) => drop(contenders.remove(index)),
                None => {}
            }
            contenders.push(policy.clone());
        }
        contenders
    }

    /// The verdict on every policy, given the outcome in every scope.
    ///
    /// `evidence` is asked once for each policy and scope where that policy has a rule to program.
    pub fn verdicts<'a>(
        &self,
        outcomes: impl IntoIterator<Item = &'a Arc<Outcome<R>>>,
        mut evidence: impl FnMut(Part<'_, R>) -> Evidence,
    ) -> Verdicts<R>
    where
        R: 'a,
    {
        let mut presences = Findings::new(None, outcomes, |_, part| evidence(part)).by_policy();
        let verdict = |key: &Key| Some((key.clone(), self.verdict(key, presences.remove(key).unwrap_or_default())?));
        self.policies.keys().filter_map(verdict).collect()
    }

    pub(crate) fn verdict(&self, key: &Key, presences: Vec<Presence<R>>) -> Option<Verdict<R>> {
        let policy = self.policies.get(key)?;
        let claims = policy.targets.iter().map(|target| self.claim(policy, target, self.has_found(key, target)));
        Some(Verdict { policy: policy.clone(), claims: claims.collect(), presences, child: None, remark: None })
    }

    fn claim(&self, policy: &Policy<R>, target: &Target, found: bool) -> Claim {
        let is_exclusive = policy.strategy == MergeStrategy::None && policy.competes();
        let mut rivals = if is_exclusive { self.claimants(target) } else { &[] }
            .iter()
            .filter(|rival| rival.mode == policy.mode)
            .map(|rival| rival.key.clone());
        match rivals.next() {
            _ if !found => Claim::NotFound,
            _ if let Some((winner, over)) = self.defeats.get(&policy.key) => {
                Claim::Conflicted { winner: winner.clone(), over: Some(over.clone()) }
            }
            Some(oldest) if oldest == policy.key => {
                let defeated =
                    self.defeats.iter().filter(|(_, (winner, _))| *winner == oldest).map(|(loser, _)| loser.clone());
                Claim::Held { against: rivals.chain(defeated).collect() }
            }
            Some(winner) => Claim::Conflicted { winner, over: None },
            None => Claim::Held { against: Vec::new() },
        }
    }
}

/// Of the claimants of one target, those that are accepted there: under `None`, only the oldest.
fn holders<'a, R: 'a>(claimants: impl Iterator<Item = &'a Arc<Policy<R>>>) -> impl Iterator<Item = &'a Arc<Policy<R>>> {
    claimants
        .enumerate()
        .filter(|(rank, policy)| *rank == 0 || policy.strategy != MergeStrategy::None)
        .map(|(_, policy)| policy)
}
