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
use statute_topology::{GatewayNode, Topology};

use crate::{
    Assessment, LimitEntry, LimitRule,
    assess::LimitPolicy,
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

/// Why an entry stays. Where both hold, the greater is the reason.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stay {
    /// Its counters may be needed again, or wasm-shim refers to it.
    Kept,
    /// Statute's own filter counts requests against it, until the limits that replace it are served.
    Serving,
}

/// What one pass knows. Each index is built on first use, since most passes have no leftovers.
pub(crate) struct LeftoverInputs<'a> {
    pub(crate) prefix: &'a str,
    pub(crate) topology: &'a Topology,
    pub(crate) policy_index: &'a PolicyIndex<LimitRule>,
    /// One for each Gateway.
    pub(crate) assessments: &'a [Arc<Assessment>],
    pub(crate) wanted: &'a WantedLimits,
    pub(crate) filters: &'a Filters<'a>,
    pub(crate) indexes: Indexes<'a>,
}

#[derive(Default)]
pub(crate) struct Indexes<'a> {
    invalid: OnceCell<Vec<&'a Key>>,
    /// Their Limitador namespaces.
    unreadable_routes: OnceCell<HashSet<Arc<str>>>,
    /// The valid policy that has each identifier.
    owners: OnceCell<HashMap<&'a str, &'a Key>>,
    gateways: OnceCell<BTreeMap<&'a Key, GatewayUse<'a>>>,
}

/// What one Gateway does with limits.
struct GatewayUse<'a> {
    /// By its fragment or its filter.
    in_use: Arc<InUse>,
    has_shim: bool,
    /// Whether its proxies still have an earlier filter.
    is_behind: bool,
    assessment: &'a Assessment,
    /// Each policy and scope where that policy contends, whether it wins or not.
    reach: OnceCell<HashSet<(&'a Key, &'a [Target])>>,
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
        // A typo must not reset a month's counters.
        if inputs.is_of_invalid_policy(id, entry) || inputs.is_of_unreadable_route(id) {
            return Some(Stay::Kept);
        }
        // A limit that was overridden goes once no proxy uses it. One whose scope has vanished may be about to be wanted again, and
        // after a restart we cannot tell the two apart.
        let scopes = self.last_wanted.entry(id.clone()).or_insert_with(|| {
            self.previous.iter().flat_map(|assessment| assessment.scopes_of(id)).map(Into::into).collect()
        });
        let gateways = inputs.gateways();
        let gateway_of = |scope: &[Target]| gateways.get(&scope.gateway()?.object);
        let has_vanished = |owner: &Key| {
            let is_reached = |scope: &[Target]| gateway_of(scope).is_some_and(|gateway| gateway.reaches(owner, scope));
            scopes.is_empty() || !scopes.iter().all(|scope| is_reached(scope))
        };
        let is_with_proxies = || {
            let anywhere = gateways.values().filter(|_| scopes.is_empty());
            anywhere.chain(scopes.iter().filter_map(|scope| gateway_of(scope))).any(|gateway| gateway.is_behind)
        };
        let is_kept = !inputs.wants(id)
            && ((inputs.owner(id).is_some_and(has_vanished) && self.grace.lasts(id.clone(), pass))
                || gateways.values().any(|gateway| gateway.monitors(id)));
        let in_use = gateways.values().filter_map(|gateway| gateway.counts(id, entry)).max();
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

    fn policies(&self) -> impl Iterator<Item = &'a LimitPolicy> + use<'a> {
        self.policy_index.by_name().filter(|policy| policy.meta.deletion_timestamp.is_none())
    }

    fn is_of_invalid_policy(&self, id: &LimitId, entry: &LimitEntry) -> bool {
        let find = || self.policies().filter(|policy| policy.rules.is_err()).map(|policy| &policy.key).collect();
        let mut invalid = self.indexes.invalid.get_or_init(find).iter();
        let name = entry.name.as_deref();
        name.is_some_and(|name| invalid.any(|policy| identifier(self.prefix, policy, name) == *id.identifier))
    }

    fn is_of_unreadable_route(&self, id: &LimitId) -> bool {
        let namespaces = |route: &Target| [Mode::Protect, Mode::Monitor].map(|mode| namespace(&route.object, mode));
        let find = || self.topology.unreadable_routes().iter().flat_map(namespaces).collect();
        self.indexes.unreadable_routes.get_or_init(find).contains(&id.namespace)
    }

    fn owner(&self, id: &LimitId) -> Option<&'a Key> {
        let identifiers = |policy: &'a LimitPolicy| {
            policy.rules().iter().filter_map(|rule| Some((&*rule.body.counted()?.identifier, &policy.key)))
        };
        let owners = self.indexes.owners.get_or_init(|| self.policies().flat_map(identifiers).collect());
        owners.get(&*id.identifier).copied()
    }

    fn gateways(&self) -> &BTreeMap<&'a Key, GatewayUse<'a>> {
        let of = |(node, assessment): (&'a Arc<GatewayNode>, &'a Arc<Assessment>)| {
            let own = GatewayUse {
                in_use: self.filters.known_in_use(node),
                has_shim: self.filters.forms(node).has_shim(),
                is_behind: self.filters.lags(node),
                assessment,
                reach: OnceCell::new(),
            };
            (node.key(), own)
        };
        self.indexes.gateways.get_or_init(|| self.topology.gateways().zip(self.assessments).map(of).collect())
    }
}

impl GatewayUse<'_> {
    /// Why an entry stays for this Gateway, if some call there refers to it.
    fn counts(&self, id: &LimitId, entry: &LimitEntry) -> Option<Stay> {
        let mut limits = self.in_use.calls_with(&id.namespace).flat_map(counted);
        let is_counted = limits.any(|(own, keys)| {
            own == *id && keys.into_iter().map(lookup).eq(entry.variables.iter().map(String::as_str))
        });
        is_counted.then_some(if self.has_shim { Stay::Kept } else { Stay::Serving })
    }

    fn monitors(&self, id: &LimitId) -> bool {
        self.has_shim && self.in_use.is_monitored(&[&id.namespace, &id.identifier])
    }

    fn reaches(&self, policy: &Key, scope: &[Target]) -> bool {
        let parts = self.assessment.outcomes().flat_map(|outcome| outcome.parts());
        let find = || parts.map(|part| (&part.policy.key, part.outcome.scope().path())).collect();
        self.reach.get_or_init(find).contains(&(policy, scope))
    }
}
