//! An AuthConfig that a scope is leaving must not be rewritten before the proxies know, or that scope would get the new rules.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use statute_object::{Grace, Key, Pass};

use crate::{caches::View, decide::Decisions, decider::Demanded};

/// By Gateway, the AuthConfigs that must not change before its filter has caught up.
type ByGateway = BTreeMap<Key, BTreeSet<Arc<str>>>;

pub(crate) struct Frozen {
    left: ByGateway,
    /// Absent before the first pass. Since it is a guess, it lasts no longer than a grace period.
    inherited: Option<ByGateway>,
    since_first_pass: Grace<()>,
}

impl Frozen {
    pub(crate) fn new(grace_period: Duration) -> Self {
        Self { left: ByGateway::new(), inherited: None, since_first_pass: Grace::new(grace_period) }
    }

    /// Takes in a pass's decisions, and returns all that are frozen now.
    pub(crate) fn update(
        &mut self,
        decided: &[(&Demanded<'_>, Arc<Decisions>)],
        view: &View<'_>,
        pass: &mut Pass<'_>,
    ) -> HashSet<&Arc<str>> {
        let lags = |gateway: &Key| view.topology.gateway(gateway).is_some_and(|node| view.filters.lags(node));
        let inherited = self.inherited.get_or_insert_with(|| inherited(decided, view));
        inherited.retain(|gateway, _| lags(gateway) && self.since_first_pass.lasts((), pass));
        self.since_first_pass.sweep();
        self.left.retain(|gateway, _| lags(gateway));
        // Under Kuadrant's filter, our next table may be waiting for these very AuthConfigs.
        let leaving = decided
            .iter()
            .filter(|(gateway, own)| !own.frozen.is_empty() && !view.filters.is_kuadrants_alone(gateway.node));
        for (gateway, decisions) in leaving {
            self.left.entry(gateway.node.key().clone()).or_default().extend(decisions.frozen.iter().cloned());
        }
        self.left.values().chain(inherited.values()).flatten().collect()
    }
}

/// What the last leader may have frozen: each that is to be rewritten, on each Gateway that wants or calls it.
fn inherited(decided: &[(&Demanded<'_>, Arc<Decisions>)], view: &View<'_>) -> ByGateway {
    let rewritten: BTreeSet<_> = decided.iter().flat_map(|(gateway, _)| &gateway.loading.rewritten).collect();
    let on = |Demanded { node, demands, .. }: &Demanded<'_>| {
        let in_use = view.filters.in_use_on([*node].into_iter());
        let own =
            rewritten.iter().copied().filter(|name| demands.configs.contains_key(*name) || in_use.has_scope(name));
        (node.key().clone(), own.cloned().collect())
    };
    decided.iter().filter(|_| !rewritten.is_empty()).map(|(gateway, _)| on(gateway)).collect()
}
