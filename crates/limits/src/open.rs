//! The limits that a pass must look at. Every other is stored as it is wanted, and served by every replica.

use std::collections::BTreeSet;

use statute_object::Reported;

use crate::{
    entry::LimitId,
    limit_list::{LimitList, WantedLimits},
};

/// A limit is opened when what is wanted or stored for it changes, or any of its evidence.
#[derive(Default)]
pub(crate) struct OpenLimits {
    pub(crate) ids: BTreeSet<LimitId>,
    /// The operator's `Ready`, which is evidence for all limits.
    ready: Option<Reported>,
    observed_generation: i64,
}

impl OpenLimits {
    /// For a list that is new to us, of which nothing is known.
    pub(crate) fn of(list: &LimitList, wanted: &WantedLimits) -> Self {
        Self { ids: list.ours.keys().chain(wanted.keys(..)).cloned().collect(), ..Self::default() }
    }

    /// Opens all limits if the evidence that they have in common has changed since the last call.
    pub(crate) fn observe(&mut self, wanted: &WantedLimits, list: &LimitList, has_other_replicas: bool) {
        let status = list.limitador().map(|limitador| &limitador.status);
        let ready = status.and_then(|status| status.conditions.get("Ready").cloned());
        let observed_generation = status.map_or(0, |status| status.observed_generation);
        if has_other_replicas || ready != self.ready || observed_generation < self.observed_generation {
            self.ids.extend(wanted.keys(..).cloned());
        }
        (self.ready, self.observed_generation) = (ready, observed_generation);
    }
}
