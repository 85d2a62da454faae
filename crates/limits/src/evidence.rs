//! Weighs what Limitador's object and replicas say of one limit.

use statute_object::Address;
use statute_probe::{Answers, Questions, Replica};
use statute_status::Gap;

use crate::{
    assess::Wanted,
    entry::LimitId,
    limit_list::{LimitList, StoredLimit},
    probe::LoadedLimits,
};

/// How to tell that no replica serves without a limit.
#[derive(Clone, PartialEq)]
pub(crate) enum ReplicaCheck {
    /// Ask each ready pod.
    Pods(Vec<Replica>),
    /// Take a finished rollout as the best sign there is.
    Rollout(Option<Gap>),
}

/// What is lacking before the object reports a limit, and before every replica serves it.
pub(crate) type Gaps = (Option<Gap>, Option<Gap>);

pub(crate) struct LimitEvidence<'a> {
    pub(crate) address: Address,
    pub(crate) limit_list: &'a LimitList,
    pub(crate) refusal: Option<&'a str>,
    pub(crate) replica_check: &'a ReplicaCheck,
    pub(crate) answers: &'a Answers<LoadedLimits>,
    /// What the pods have yet to confirm.
    pub(crate) questions: Questions,
}

impl LimitEvidence<'_> {
    /// `no_room` says why the list cannot have the limit as it is wanted, if it cannot.
    pub(crate) fn gaps(&mut self, id: &LimitId, wanted: &Wanted, no_room: Option<&String>) -> Gaps {
        if let Some(held) = self.limit_list.ours.get(id).filter(|held| *held.entries == *wanted.entries) {
            return self.gaps_as_stored(id, held);
        }
        let address = &self.address;
        let gap = match (no_room, self.refusal) {
            (Some(cause), _) => {
                Gap::absence(format!("{address} has no room for {} limits: {cause}", wanted.source.mode)).refused()
            }
            (None, Some(refusal)) => Gap::absence(format!("the API server refused {address}: {refusal}")).refused(),
            (None, None) => Gap::absence(format!("waiting for the limits to be written to {address}")),
        };
        (Some(gap.clone()), Some(gap))
    }

    /// Whether every replica would count a request against a limit, if perhaps at its earlier rates.
    pub(crate) fn is_counted(&mut self, id: &LimitId, wanted: &Wanted) -> bool {
        let held = self.limit_list.ours.get(id).filter(|_| self.limit_list.can_count(id, wanted));
        held.is_some_and(|held| self.gaps_as_stored(id, held) == (None, None))
    }

    fn gaps_as_stored(&mut self, id: &LimitId, held: &StoredLimit) -> Gaps {
        let configuration = self.operator(held);
        let replicas = match self.replica_check {
            ReplicaCheck::Pods(ready) if ready.is_empty() => {
                Some(Gap::absence(format!("{} has no ready pod", self.address)))
            }
            ReplicaCheck::Rollout(gap) => Gap::worse(configuration.clone(), gap.clone()),
            _ if configuration.is_some() => configuration.clone(),
            ReplicaCheck::Pods(ready) => {
                let gaps =
                    ready.iter().filter_map(|replica| Some((replica, replica_gap(replica, self.answers, id, held)?)));
                gaps.fold(None, |worst, (replica, gap)| {
                    let questions = self.questions.entry(replica.clone()).or_default();
                    questions.insert(id.namespace.clone(), self.limit_list.meta().generation);
                    Gap::worse(worst, Some(gap))
                })
            }
        };
        (configuration, replicas)
    }

    /// The generation advances on errors too, and `Ready` carries none, so only the two together are proof.
    fn operator(&self, held: &StoredLimit) -> Option<Gap> {
        let address = &self.address;
        let status = self.limit_list.limitador().map(|limitador| &limitador.status);
        let ready = status
            .filter(|status| status.observed_generation >= held.generation)
            .and_then(|status| status.conditions.get("Ready"));
        match ready {
            None => Some(Gap::lag(format!("waiting for its operator to report on {address}"))),
            Some(ready) if ready.holds() => None,
            // The operator's own spelling.
            Some(ready) if ready.reason == "ReconcilliationError" => {
                Some(Gap::lag(format!("{address} says {ready}")).refused())
            }
            Some(ready) => Some(Gap::lag(format!("{address} says {ready}"))),
        }
    }
}

fn replica_gap(replica: &Replica, answers: &Answers<LoadedLimits>, id: &LimitId, held: &StoredLimit) -> Option<Gap> {
    let pod = replica.name();
    let answer = answers
        .get(replica)
        .and_then(|answers| answers.get(&id.namespace))
        .filter(|answer| answer.generation >= held.generation);
    match answer.map(|answer| &answer.loaded) {
        None => Some(Gap::lag(format!("waiting for Limitador's pod {pod} to list its limits"))),
        Some(Err(cause)) => Some(Gap::lag(format!(
            "cannot ask Limitador's pod {pod} for its limits: {cause} (if a mesh or network policy blocks the call, set --verify-limits=false)"
        ))),
        Some(Ok(loaded)) if loaded.has(&id.identifier, held.effect) => None,
        Some(Ok(_)) => Some(Gap::absence(format!("Limitador's pod {pod} has not loaded this policy's current limits"))),
    }
}
