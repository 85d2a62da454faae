//! Which policies hold which targets.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use statute_object::Key;

use crate::{
    Evidence, MergeStrategy, Mode, Outcome, Part, Policy, Scope, Target, TargetRef, Verdict, Verdicts,
    verdict::{Claim, Presence},
};

/// All policies of one kind, by the targets that they compete for.
#[derive(Debug)]
pub struct PolicyIndex<R> {
    /// Each policy, and whether each of its targets exists.
    policies: Vec<(Arc<Policy<R>>, Vec<bool>)>,
    /// The oldest first.
    claimants: HashMap<Target, Vec<Arc<Policy<R>>>>,
    /// The policies that lost something other than a target: to whom, and what.
    defeats: BTreeMap<Key, (Key, String)>,
}

impl<R> PolicyIndex<R> {
    /// Indexes policies, in any order. `exists` says whether a target's object and section exist.
    pub fn new(policies: impl IntoIterator<Item = Arc<Policy<R>>>, exists: impl Fn(&Target) -> bool) -> Self {
        let mut policies: Vec<_> = policies.into_iter().collect();
        policies.sort_by(|a, b| a.seniority().cmp(&b.seniority()));
        let mut policy_index =
            Self { policies: Vec::with_capacity(policies.len()), claimants: HashMap::new(), defeats: BTreeMap::new() };
        for policy in policies {
            let found: Vec<_> = policy.targets.iter().map(&exists).collect();
            for (target, _) in policy.targets.iter().zip(&found).filter(|(_, found)| **found && policy.competes()) {
                policy_index.claimants.entry(target.clone()).or_default().push(policy.clone());
            }
            policy_index.policies.push((policy, found));
        }
        policy_index
    }

    /// Every policy, the invalid ones too, the oldest first.
    pub fn policies(&self) -> impl Iterator<Item = &Arc<Policy<R>>> {
        self.policies.iter().map(|(policy, _)| policy)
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
        let verdict = |(policy, found): &(Arc<Policy<R>>, Vec<bool>)| {
            let claims = policy.targets.iter().zip(found).map(|(target, found)| self.claim(policy, target, *found));
            (
                policy.key.clone(),
                Verdict {
                    policy: policy.clone(),
                    claims: claims.collect(),
                    presences: Vec::with_capacity(1),
                    child: None,
                    remark: None,
                },
            )
        };
        let mut verdicts: BTreeMap<Key, _> = self.policies.iter().map(verdict).collect();
        for outcome in outcomes {
            for part in outcome.parts() {
                let evidence = part.live().next().map(|_| evidence(part));
                if let Some(verdict) = verdicts.get_mut(&part.policy.key) {
                    verdict.presences.push(Presence { outcome: outcome.clone(), layer: part.layer, evidence });
                }
            }
        }
        verdicts
    }

    fn claim(&self, policy: &Policy<R>, target: &Target, found: bool) -> Claim {
        let is_exclusive = policy.strategy == MergeStrategy::None && policy.competes();
        let mut rivals =
            self.claimants(target).iter().filter(|rival| rival.mode == policy.mode).map(|rival| rival.key.clone());
        match is_exclusive.then(|| rivals.next()).flatten() {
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
