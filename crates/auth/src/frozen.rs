//! An AuthConfig that a scope is leaving must not be rewritten before the proxies know, or that scope would get the new rules.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::Key;

use crate::{caches::View, decide::Decisions, decider::Demanded};

/// By Gateway, the AuthConfigs that must not change before its filter has caught up.
#[derive(Default)]
pub(crate) struct Frozen(Option<BTreeMap<Key, BTreeSet<Arc<str>>>>);

impl Frozen {
    /// Takes in a pass's decisions, and returns all that are frozen now.
    pub(crate) fn update(
        &mut self,
        decided: &[(&Demanded<'_>, Arc<Decisions>)],
        view: &View<'_>,
    ) -> impl Iterator<Item = &Arc<str>> + use<'_> {
        let all = self.0.get_or_insert_with(|| inherited(decided, view));
        all.retain(|gateway, _| view.topology.gateway(gateway).is_some_and(|node| view.filters.lags(node)));
        for (gateway, decisions) in decided.iter().filter(|(_, decisions)| !decisions.frozen.is_empty()) {
            all.entry(gateway.node.key().clone()).or_default().extend(decisions.frozen.iter().cloned());
        }
        all.values().flatten()
    }
}

/// What the last leader may have frozen: each that is to be rewritten, on each Gateway that wants or calls it.
fn inherited(decided: &[(&Demanded<'_>, Arc<Decisions>)], view: &View<'_>) -> BTreeMap<Key, BTreeSet<Arc<str>>> {
    let rewritten: BTreeSet<_> = decided.iter().flat_map(|(gateway, _)| &gateway.loading.rewritten).collect();
    let on = |Demanded { node, demands, .. }: &Demanded<'_>| {
        let in_use = view.filters.in_use_on([*node].into_iter());
        let own =
            rewritten.iter().copied().filter(|name| demands.configs.contains_key(*name) || in_use.has_scope(name));
        (node.key().clone(), own.cloned().collect())
    };
    decided.iter().filter(|_| !rewritten.is_empty()).map(|(gateway, _)| on(gateway)).collect()
}
