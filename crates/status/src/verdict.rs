//! All that is known of one policy, before it is put into words.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Digest, Key};

use crate::{AncestorRef, Evidence, Outcome, Part, Policy, PolicyStatus, Reason, RuleName, Target};

/// The verdict on each policy of a kind.
pub type Verdicts<R> = BTreeMap<Key, Verdict<R>>;

/// How one policy fares. Equal verdicts give equal statuses, and comparing them is much the cheaper.
#[derive(Debug, PartialEq, Eq)]
pub struct Verdict<R> {
    pub(crate) policy: Arc<Policy<R>>,
    /// One for each target.
    pub(crate) claims: Vec<Claim>,
    pub(crate) presences: Vec<Presence<R>>,
    /// The status of the policy through which this one acts.
    pub(crate) child: Option<Arc<PolicyStatus>>,
    pub(crate) remark: Option<String>,
}

/// How a policy stands with one of its targets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    NotFound,
    /// `over` is what the two both need, if that is not the target.
    Conflicted {
        winner: Key,
        over: Option<String>,
    },
    Held {
        against: Vec<Key>,
    },
}

/// A policy in one scope that it reaches.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Presence<R> {
    pub(crate) outcome: Arc<Outcome<R>>,
    pub(crate) layer: usize,
    /// Absent where the policy has nothing to program.
    pub(crate) evidence: Option<Evidence>,
}

impl<R> Clone for Presence<R> {
    fn clone(&self) -> Self {
        Self { outcome: self.outcome.clone(), layer: self.layer, evidence: self.evidence.clone() }
    }
}

/// A rule to program: its policy's content, its scope's, and its name.
pub(crate) type Placed = (Digest, Digest, RuleName);

impl<R> Presence<R> {
    pub(crate) fn part<'a>(&'a self, policy: &'a Arc<Policy<R>>) -> Part<'a, R> {
        Part { outcome: &self.outcome, policy, layer: self.layer }
    }

    pub(crate) fn rules<'a>(&'a self, policy: &'a Arc<Policy<R>>) -> impl Iterator<Item = Placed> {
        self.part(policy).live().map(|kept| (policy.content, self.outcome.scope().content, kept.rule.name.clone()))
    }
}

impl<R> Verdict<R> {
    /// The policy, at the generation that was judged.
    pub fn policy(&self) -> &Arc<Policy<R>> {
        &self.policy
    }

    /// Adds what is surprising in how it meets its scopes. It is shown with `Accepted`.
    pub fn remark(&mut self, remark: String) {
        self.remark = Some(remark);
    }

    /// Its share of the outcome in each scope that it reaches.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_, R>> {
        self.presences.iter().map(|presence| presence.part(&self.policy))
    }

    /// The path of each scope where it has a rule to program, and whether that is confirmed.
    pub fn programs(&self) -> impl Iterator<Item = (&[Target], bool)> {
        self.presences.iter().filter_map(|presence| {
            let (path, confirmed) = (presence.outcome.scope().path(), presence.evidence.as_ref()?.is_confirmed());
            let Some(child) = &self.child else { return Some((path, confirmed)) };
            let entries = child
                .ancestors
                .iter()
                .filter(|entry| path.iter().any(|target| AncestorRef::from(target) == entry.ancestor_ref));
            let is_lost =
                entries.flat_map(|entry| &entry.conditions).any(|found| found.reason == Reason::Overridden.as_str());
            (!is_lost && child.reason(crate::ConditionType::ConfigurationUpToDate).is_some())
                .then_some((path, confirmed && child.is_active()))
        })
    }

    pub(crate) fn content(&self) -> BTreeSet<Digest> {
        self.presences.iter().flat_map(|presence| presence.rules(&self.policy)).map(|rule| Digest::of(&rule)).collect()
    }
}
