//! The rules that a policy keeps, loses and wins, summed over some of its scopes.

use std::collections::{BTreeMap, BTreeSet};

use statute_object::Key;

use crate::{Gap, MergeStrategy, Mode, Obstacle, Replicas, RuleName, Target, Verdict, verdict::Claim};

/// Some rules in some places.
#[derive(Default)]
pub(crate) struct Extent<'a> {
    pub(crate) rules: BTreeSet<&'a RuleName>,
    pub(crate) places: BTreeSet<&'a Target>,
    /// Of lost rules, the strategy of the policy that won.
    pub(crate) winner: Option<MergeStrategy>,
}

/// Lost rules, by the other policy and the strategy of the step.
pub(crate) type Rivals<'a> = BTreeMap<(&'a Key, MergeStrategy), Extent<'a>>;

#[derive(Default)]
pub(crate) struct Tally<'a> {
    pub(crate) mode: Mode,
    /// Where the policy contends. Empty if it has no scope.
    pub(crate) places: BTreeSet<&'a Target>,
    pub(crate) kept: BTreeSet<&'a RuleName>,
    /// What is kept and not blocked.
    pub(crate) live: Extent<'a>,
    pub(crate) blocked: BTreeMap<&'a Obstacle, Extent<'a>>,
    pub(crate) lost: Rivals<'a>,
    pub(crate) won: Rivals<'a>,
    /// Whether, in a scope where this policy is blamed, the loser keeps a rule.
    pub(crate) loser_survives: bool,
    /// Whether it lost a rule to a policy with one of its own targets.
    pub(crate) has_lost_to_peer: bool,
    /// The policies that are `Conflicted` because of this one.
    pub(crate) conflicted: BTreeSet<&'a Key>,
    pub(crate) configuration: BTreeSet<&'a Gap>,
    /// Absent for a backend without replicas.
    pub(crate) replicas: Option<BTreeSet<&'a Gap>>,
}

impl<'a> Extent<'a> {
    fn add(&mut self, rule: &'a RuleName, place: &'a Target) {
        self.rules.insert(rule);
        self.places.insert(place);
    }
}

impl<'a> Tally<'a> {
    /// Sums over the scopes under one target, or under all of them.
    pub(crate) fn new<R>(verdict: &'a Verdict<R>, under: Option<&Target>) -> Self {
        let policy = &verdict.policy;
        let mut tally = Self { mode: policy.mode, ..Self::default() };
        for (target, claim) in policy.targets.iter().zip(&verdict.claims) {
            if let Claim::Held { against } = claim
                && under.is_none_or(|under| under == target)
            {
                tally.conflicted.extend(against);
            }
        }
        for presence in &verdict.presences {
            let outcome = &presence.outcome;
            let scope = outcome.scope();
            let is_under = under.is_none_or(|under| scope.path().contains(under));
            let Some(place) = scope.narrowest().filter(|_| is_under) else { continue };
            tally.places.insert(place);
            for kept in presence.part(policy).kept() {
                tally.kept.insert(&kept.rule.name);
                match kept.obstacle {
                    Some(obstacle) => tally.blocked.entry(obstacle).or_default().add(&kept.rule.name, place),
                    None => tally.live.add(&kept.rule.name, place),
                }
            }
            for loss in outcome.losses() {
                if loss.loser.key == policy.key {
                    let extent = tally.lost.entry((&loss.winner.key, loss.strategy)).or_default();
                    extent.add(loss.rule, place);
                    extent.winner = Some(loss.winners_strategy());
                    tally.has_lost_to_peer |= loss.is_between_peers();
                } else if loss.winner.key == policy.key {
                    tally.won.entry((&loss.loser.key, loss.strategy)).or_default().add(loss.rule, place);
                    tally.loser_survives |= outcome.kept().any(|kept| kept.source.key == loss.loser.key);
                }
            }
            let Some(evidence) = &presence.evidence else { continue };
            tally.configuration.extend(&evidence.configuration);
            match &evidence.replicas {
                Replicas::NotApplicable => {}
                Replicas::Current => drop(tally.replicas.get_or_insert_default()),
                Replicas::Behind(gap) => drop(tally.replicas.get_or_insert_default().insert(gap)),
            }
        }
        tally
    }

    /// What the backends have yet to confirm: the objects first, since replicas follow them.
    pub(crate) fn awaited(&self) -> Option<&BTreeSet<&'a Gap>> {
        [Some(&self.configuration), self.replicas.as_ref()].into_iter().flatten().find(|gaps| !gaps.is_empty())
    }

    pub(crate) fn is_confirmed(&self) -> bool {
        !self.live.rules.is_empty() && self.awaited().is_none()
    }
}
