//! Who has used how much of each limit, from Limitador's counters.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Context;
use serde::Deserialize;
use statute_policy::Policies;
use statute_status::Policy;
use statute_topology::Topology;

use crate::{
    Assessment, AssessmentInputs, LimitEntry, LimitKind, LimitRule,
    entry::{LimitId, lookup},
    probe::path,
};

/// The limits of one kind, by where Limitador counts them.
#[derive(Debug)]
pub struct Quotas(Vec<Assessment>);

/// One counter of one rate.
#[derive(Debug)]
#[non_exhaustive]
pub struct Usage<'a> {
    /// Whose limit it is.
    pub policy: &'a Policy<LimitRule>,
    /// The limit's name.
    pub limit: &'a str,
    /// As `namespace/name`. Absent if the limit is shared.
    pub route: Option<&'a str>,
    /// The value of each of the limit's `counters`.
    pub counters: BTreeMap<&'a str, String>,
    /// It can be more than is allowed, since tokens are counted once they have been served.
    pub used: u64,
    /// The rate's limit.
    pub allowed: u64,
    /// The rate's window.
    pub window_seconds: u64,
    /// How much of that is left.
    pub resets_in_seconds: u64,
}

#[derive(Deserialize)]
struct Counter {
    limit: LimitEntry,
    set_variables: BTreeMap<String, String>,
    remaining: Option<u64>,
    expires_in_seconds: Option<u64>,
}

impl Quotas {
    /// Those that some policies of the kind `K` ask for.
    pub fn new<K: LimitKind>(topology: &Topology, policies: Policies<K>) -> Self {
        let index = topology.policy_index(policies);
        let inputs = topology.gateways().map(|node| AssessmentInputs::new(K::SOURCE, node, &index, None));
        Self(inputs.map(|inputs| Assessment::new(&inputs, &index)).collect())
    }

    /// The paths of Limitador's HTTP API that list the counters of the routes and the policies in some namespaces.
    pub fn paths(&self, is_shown: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let all = self.0.iter().flat_map(|assessment| &*assessment.limits);
        let shown = all.filter(|(id, wanted)| is_shown(id.route_namespace()) || is_shown(&wanted.source.key.namespace));
        shown.map(|(id, _)| path("counters", &id.namespace)).collect()
    }

    /// Reads the answer to one of those.
    pub fn usage(&self, answer: &str) -> anyhow::Result<Vec<Usage<'_>>> {
        let counters: Vec<Counter> = serde_json::from_str(answer).context("its answer is not a list of counters")?;
        Ok(counters.iter().filter_map(|counter| self.usage_of(counter)).collect())
    }

    fn usage_of(&self, counter: &Counter) -> Option<Usage<'_>> {
        let Counter { limit: entry, set_variables, remaining, expires_in_seconds } = counter;
        let id = LimitId { namespace: entry.namespace.clone(), identifier: Arc::from(entry.identifier()?) };
        let (id, wanted) = self.0.iter().find_map(|assessment| assessment.limits.get_key_value(&id))?;
        let limit = wanted.limit()?;
        let value = |text| Some((text, set_variables.get(&lookup(text))?.clone()));
        Some(Usage {
            policy: &wanted.source,
            limit: &limit.name,
            route: id.route(),
            counters: limit.counters.iter().filter_map(|counter| value(counter.text())).collect(),
            // Past the limit, what Limitador 2.4 says remains has wrapped around.
            used: Some(entry.max_value.cast_unsigned().wrapping_sub((*remaining)?)).filter(|used| *used > 0)?,
            // A counter in memory goes on showing the number that it was made under.
            allowed: limit.rates.get(&entry.seconds).unwrap_or(&entry.max_value).cast_unsigned(),
            window_seconds: entry.seconds.cast_unsigned(),
            resets_in_seconds: (*expires_in_seconds)?,
        })
    }
}
