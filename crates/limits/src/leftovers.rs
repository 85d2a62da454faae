//! Decides how long an entry that no policy asks for stays in Limitador. Removing one deletes its counters.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use statute_gateway::{Filters, InUse};
use statute_object::{Grace, Key, Pass};
use statute_status::{Mode, PolicyIndex, ScopePath, Target};
use statute_topology::Topology;

use crate::{
    Assessment, LimitEntry, LimitRule,
    entry::{LimitId, lookup, namespace},
    handover::counted,
    identifier,
    limit_list::WantedLimits,
};

/// What is remembered of leftovers from pass to pass.
pub(crate) struct Leftovers {
    grace: Grace<LimitId>,
    /// The scopes in which each was last wanted, as far as we saw it.
    last_wanted: BTreeMap<LimitId, Box<[Box<[Target]>]>>,
    previous: Vec<Arc<Assessment>>,
}

/// Why an entry stays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stay {
    /// Statute's own filter counts requests against it, until the limits that replace it are served.
    Serving,
    /// For any other reason.
    Kept,
}

/// What one pass knows. The index is built on first use, since most passes have no leftovers.
pub(crate) struct LeftoverInputs<'a> {
    pub(crate) prefix: &'a str,
    pub(crate) topology: &'a Topology,
    pub(crate) policy_index: &'a PolicyIndex<LimitRule>,
    pub(crate) assessments: &'a [Arc<Assessment>],
    pub(crate) wanted: &'a WantedLimits,
    pub(crate) filters: &'a Filters<'a>,
    pub(crate) index: OnceCell<Index<'a>>,
}

pub(crate) struct Index<'a> {
    /// The limits that a fragment or a filter refers to, with their variables.
    limits: HashMap<(LimitId, Box<[String]>), Stay>,
    on_shim: InUse,
    /// The Gateways whose proxies still have an earlier filter.
    behind: Vec<&'a Key>,
    /// The valid policy that has each identifier.
    owners: HashMap<&'a str, &'a Key>,
    invalid: Vec<&'a Key>,
    /// Each policy and scope where that policy contends, whether it wins or not.
    reach: HashSet<(&'a Key, &'a [Target])>,
    unreadable_routes: HashSet<Arc<str>>,
}

impl Leftovers {
    pub(crate) fn new(grace_period: Duration) -> Self {
        Self { grace: Grace::new(grace_period), last_wanted: BTreeMap::new(), previous: Vec::new() }
    }

    pub(crate) fn stays(
        &mut self,
        id: &LimitId,
        entry: &LimitEntry,
        inputs: &LeftoverInputs<'_>,
        pass: &mut Pass<'_>,
    ) -> Option<Stay> {
        let index = inputs.index.get_or_init(|| inputs.index());
        // A typo must not reset a month's counters.
        let is_invalids =
            |name: &str| index.invalid.iter().any(|policy| identifier(inputs.prefix, policy, name) == *id.identifier);
        if entry.name.as_deref().is_some_and(is_invalids) || index.unreadable_routes.contains(&id.namespace) {
            return Some(Stay::Kept);
        }
        // A limit that was overridden goes once no proxy uses it. One whose scope has vanished may be about to be wanted again, and
        // after a restart we cannot tell the two apart.
        let scopes = self.last_wanted.entry(id.clone()).or_insert_with(|| {
            self.previous.iter().flat_map(|assessment| assessment.scopes_of(id)).map(Into::into).collect()
        });
        let has_vanished =
            |owner: &&Key| scopes.is_empty() || scopes.iter().any(|scope| !index.reach.contains(&(*owner, scope)));
        let vanished = !inputs.wants(id) && index.owners.get(&*id.identifier).is_some_and(has_vanished);
        let is_on =
            |gateway: &Key| scopes.iter().any(|scope| scope.gateway().is_some_and(|own| own.object == *gateway));
        let is_with_proxies = || index.behind.iter().any(|gateway| scopes.is_empty() || is_on(gateway));
        let is_kept = (vanished && self.grace.lasts(id.clone(), pass))
            || (!inputs.wants(id) && index.on_shim.is_monitored(&[&id.namespace, &id.identifier]));
        let in_use = index.limits.get(&(id.clone(), entry.variables.clone())).copied();
        in_use
            .or_else(|| (is_with_proxies() && self.grace.lasts(id.clone(), pass)).then_some(Stay::Serving))
            .or(is_kept.then_some(Stay::Kept))
    }

    /// Ends a pass. `is_held` says whether Limitador still has a limit.
    pub(crate) fn sweep(&mut self, inputs: &LeftoverInputs<'_>, is_held: impl Fn(&LimitId) -> bool) {
        self.grace.sweep();
        self.last_wanted.retain(|id, _| is_held(id) && !inputs.wants(id));
        self.previous = inputs.assessments.to_vec();
    }
}

impl<'a> LeftoverInputs<'a> {
    fn wants(&self, id: &LimitId) -> bool {
        self.wanted.get(id).is_some()
    }

    fn index(&self) -> Index<'a> {
        let [on_shim, native] = [true, false].map(|has_shim| {
            self.filters
                .in_use_on(self.topology.gateways().filter(|node| self.filters.forms(node).has_shim() == has_shim))
        });
        let limits = [(&on_shim, Stay::Kept), (&native, Stay::Serving)].into_iter().flat_map(|(in_use, stay)| {
            in_use.calls().flat_map(counted).map(move |(id, keys)| ((id, keys.into_iter().map(lookup).collect()), stay))
        });
        let policies = || self.policy_index.by_name().filter(|policy| policy.meta.deletion_timestamp.is_none());
        let owners = policies().flat_map(|policy| {
            policy.rules().iter().filter_map(|rule| Some((&*rule.body.counted()?.identifier, &policy.key)))
        });
        let parts =
            self.assessments.iter().flat_map(|assessment| assessment.outcomes()).flat_map(|outcome| outcome.parts());
        Index {
            limits: limits.collect(),
            behind: self.topology.gateways().filter(|node| self.filters.lags(node)).map(|node| node.key()).collect(),
            on_shim,
            owners: owners.collect(),
            invalid: policies().filter(|policy| policy.rules.is_err()).map(|policy| &policy.key).collect(),
            reach: parts.map(|part| (&part.policy.key, part.outcome.scope().path())).collect(),
            unreadable_routes: self
                .topology
                .unreadable_routes()
                .iter()
                .flat_map(|route| [Mode::Protect, Mode::Monitor].map(|mode| namespace(&route.object, mode)))
                .collect(),
        }
    }
}
