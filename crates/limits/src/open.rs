//! The limits that a pass must look at. Every other is stored as it is wanted, and served by every replica.

use std::{collections::BTreeSet, sync::Arc};

use statute_object::Reported;
use statute_probe::Answers;

use crate::{
    entry::LimitId,
    evidence::ReplicaCheck,
    limit_list::{LimitList, WantedLimits, in_namespace},
    probe::LoadedLimits,
};

/// A limit is opened when what is wanted or stored for it changes, or any of its evidence.
#[derive(Default)]
pub(crate) struct OpenLimits {
    pub(crate) ids: BTreeSet<LimitId>,
    /// What the evidence for all limits has in common: the operator's `Ready`, and the replicas.
    common: Option<(Option<Reported>, ReplicaCheck)>,
    observed_generation: i64,
    answers: Arc<Answers<LoadedLimits>>,
}

impl OpenLimits {
    /// For a list that is new to us, of which nothing is known.
    pub(crate) fn of(list: &LimitList) -> Self {
        Self { ids: list.ours.keys().cloned().collect(), ..Self::default() }
    }

    /// The pods' answers as of the last call of [`Self::observe`].
    pub(crate) fn answers(&self) -> &Answers<LoadedLimits> {
        &self.answers
    }

    /// Opens the limits whose evidence has changed since the last call.
    pub(crate) fn observe(
        &mut self,
        wanted: &WantedLimits,
        list: &LimitList,
        check: &ReplicaCheck,
        answers: &Arc<Answers<LoadedLimits>>,
    ) {
        let status = list.limitador().map(|limitador| &limitador.status);
        let common = Some((status.and_then(|status| status.conditions.get("Ready").cloned()), check.clone()));
        let observed_generation = status.map_or(0, |status| status.observed_generation);
        if common != self.common || observed_generation < self.observed_generation {
            self.ids.extend(wanted.keys(..).cloned());
        } else if !Arc::ptr_eq(answers, &self.answers) {
            for (replica, earlier) in self.answers.iter() {
                let now = answers.get(replica);
                for (namespace, _) in
                    earlier.iter().filter(|(namespace, old)| now.and_then(|now| now.get(*namespace)) != Some(old))
                {
                    self.ids.extend(in_namespace(wanted, namespace).cloned());
                }
            }
        }
        (self.common, self.observed_generation, self.answers) = (common, observed_generation, answers.clone());
    }
}
