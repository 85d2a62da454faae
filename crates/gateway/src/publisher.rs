//! One controller's part in the filters: it publishes its fragments, and composes whatever it finds.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Body, Key, Meta, Object, Objects, Pass, Write};
use statute_policy::{Cache, Flags, Selection, Watches};
use statute_status::{Gap, MissingRef, Obstacle};
use statute_topology::{GatewayClass, GatewayNode, Topology};

use crate::{
    Backend, Config, Exports, FilterOverride, Fragment, InUse, Provider, ProviderFlags, Settings, Source, Table,
    fragment::{FragmentMap, LABEL},
    installation::Installation,
    resource::ProviderCaches,
    settings::{self, SettingsMap},
};

/// What a controller watches in order to take part in the filters.
pub struct FilterCaches {
    settings: Cache<Object<SettingsMap>>,
    namespace: Arc<str>,
    providers: ProviderFlags,
    fragments: Cache<Object<FragmentMap>>,
    resources: ProviderCaches,
    /// When each fragment that does not exist yet was first wanted.
    wanted_since: RefCell<BTreeMap<Key, u64>>,
}

impl FilterCaches {
    /// Starts watching.
    pub fn watch(providers: ProviderFlags, flags: &Flags, watches: &mut Watches) -> Self {
        // Not by label: a fragment that lost its label would hold its name, unseen.
        let fragments = watches.some(Selection::within(&flags.namespace));
        let settings = watches.some(Selection::one(&Key::new(flags.namespace.as_str(), settings::NAME)));
        let mut resources = ProviderCaches::default();
        for provider in Provider::ALL {
            provider.implementation().watch(&mut resources, watches);
        }
        Self {
            settings,
            namespace: flags.namespace.as_str().into(),
            providers,
            fragments,
            resources,
            wanted_since: RefCell::default(),
        }
    }

    /// Starting from the clock keeps the numbers rising across a deletion, which a stale cache may not have seen. The
    /// number is remembered so that a refused write is the same in the next pass, and keeps its back-off.
    fn first_sequence(&self, fragment: &Key, pass: &Pass<'_>) -> u64 {
        *self.wanted_since.borrow_mut().entry(fragment.clone()).or_insert(pass.now.as_millisecond().unsigned_abs())
    }

    /// Kuadrant's filter relies on the same limits, and our empty fragment would have it deleted.
    pub fn objects_to_retiring(&self, topology: &Topology) -> Option<String> {
        let filters = self.as_seen_by(Source::Auth);
        let node = topology.gateways().find(|node| filters.is_kuadrants(node))?;
        Some(format!(
            "Kuadrant's filter is still on {}, and would lose what it relies on; nothing was removed",
            node.target
        ))
    }

    /// The filters as `source` sees them during one pass.
    pub fn as_seen_by(&self, source: Source) -> Filters<'_> {
        Filters {
            caches: self,
            source,
            fragments: self.fragments.all(),
            settings: self.settings.all().values().find_map(|map| settings::numbered(map)),
        }
    }
}

/// What a controller wants done on one Gateway.
#[derive(Debug)]
pub struct Contribution {
    /// The actions for each request.
    pub table: Arc<Table>,
    /// Where they go.
    pub backend: Option<Backend>,
    /// What they make known to limits.
    pub exports: Arc<Exports>,
}

/// The filters as one controller sees them during one pass.
pub struct Filters<'a> {
    settings: Option<(u64, Settings)>,
    caches: &'a FilterCaches,
    source: Source,
    fragments: Arc<Objects<FragmentMap>>,
}

impl Filters<'_> {
    /// The implementation behind a Gateway, or why no filter can run there.
    pub fn provider(&self, node: &GatewayNode) -> Result<Provider, Arc<Obstacle>> {
        let class = Key::cluster(node.gateway.readable().map(|gateway| gateway.class().clone()).unwrap_or_default());
        let class = MissingRef::new(GatewayClass::RESOURCE.kind, &class);
        let Some(controller) = &node.controller else { return Err(Obstacle::absent(class)) };
        let Some(provider) = self.caches.providers.provider(controller) else {
            let cause = format!("{class} belongs to {controller}, which is neither Istio nor Envoy Gateway");
            return Err(Arc::new(Obstacle { cause, missing: Some(class) }));
        };
        let implementation = provider.implementation();
        let mut needed = [implementation.filter_resource(), implementation.cluster_resource()].into_iter();
        needed
            .find(|resource| !self.caches.resources.is_installed(*resource))
            .map_or(Ok(provider), |resource| Err(Obstacle::absent(MissingRef::definition(resource))))
    }

    /// Where the Gateway's proxies do not run the filter, though it is written.
    pub fn filter_override(&self, node: &GatewayNode) -> Option<FilterOverride> {
        self.installation(node, self.order(node)).filter_override()
    }

    /// Whose order of routes to follow: that of the Gateway's class, or while that is unknown, of the filter that is there.
    pub fn order(&self, node: &GatewayNode) -> Provider {
        let installed = || Provider::ALL.into_iter().find(|provider| self.installation(node, *provider).is_ours());
        self.provider(node).ok().or_else(installed).unwrap_or(Provider::FALLBACK)
    }

    /// What we last published for a Gateway: our fragment, or if that is lost, our share of the filter.
    pub fn published_table(&self, node: &GatewayNode) -> Arc<Table> {
        let published = self.fragment(self.source, node).map(|fragment| fragment.table.clone());
        published
            .unwrap_or_else(|| self.installation(node, self.order(node)).share(self.source).unwrap_or_default().into())
    }

    /// Whether a Gateway's filter has yet to take our fragment.
    pub fn lags(&self, node: &GatewayNode) -> bool {
        let recorded = self.installation(node, self.order(node)).sequence(self.source);
        self.fragment(self.source, node)
            .is_some_and(|fragment| recorded.is_some_and(|recorded| recorded < fragment.sequence))
    }

    /// What a Gateway's auth makes known to limits.
    pub fn exports(&self, node: &GatewayNode) -> Arc<Exports> {
        self.fragment(Source::Auth, node).map(|fragment| fragment.exports.clone()).unwrap_or_default()
    }

    /// Whether Kuadrant's filter is still on a Gateway.
    pub fn is_kuadrants(&self, node: &GatewayNode) -> bool {
        Provider::ALL.into_iter().any(|provider| self.installation(node, provider).is_kuadrants())
    }

    /// Whether Kuadrant's filter does auth, and it is not known yet what ours will export.
    pub fn awaits_auth(&self, node: &GatewayNode) -> bool {
        self.fragment(Source::Auth, node).is_none()
            && self.installation(node, self.order(node)).kuadrant_serves(Source::Auth)
    }

    /// How many bytes our table may take. Auth and unknown sources come first, then limits on requests, then limits on tokens.
    pub fn room(&self, node: &GatewayNode) -> usize {
        let ahead = Source::ALL.into_iter().take_while(|source| *source != self.source);
        let taken: usize =
            ahead.filter_map(|source| Some(self.fragments.get(&self.key(source, node))?.readable()?.size)).sum();
        let unknown = self.installation(node, self.order(node)).size_of_unknown_sources();
        Config::BUDGET.saturating_sub(taken + unknown).min(Fragment::BUDGET)
    }

    /// Why no monitor policy runs on a Gateway, if none does.
    pub fn monitors_shed(&self, node: &GatewayNode) -> Option<Gap> {
        let shed = self.installation(node, self.order(node)).has_shed(None);
        shed.then(|| Gap::absence(format!("the filter of {} has no room for monitor policies", node.target)).refused())
    }

    /// What our actions refer to.
    pub fn in_use(&self, topology: &Topology) -> InUse {
        let mut in_use = InUse::default();
        for node in topology.gateways() {
            self.fragment(self.source, node)
                .into_iter()
                .flat_map(|fragment| fragment.table.actions())
                .for_each(|action| in_use.add(action));
            for provider in Provider::ALL {
                self.installation(node, provider).actions(self.source).for_each(|action| in_use.add(action));
            }
        }
        in_use
    }

    /// Publishes a table and composes the Gateway's filter. Returns what is lacking before the gateway has the table.
    ///
    /// Without a table, what is published stays as it is.
    pub fn program(&self, node: &GatewayNode, contribution: Option<Contribution>, pass: &mut Pass<'_>) -> Option<Gap> {
        let provider = self.provider(node).ok();
        let fragments: BTreeMap<_, _> =
            Source::ALL.into_iter().filter_map(|source| Some((source, self.fragment(source, node)?))).collect();
        // A filter that is left from another class is kept in step too, so that it goes when its policies do.
        let all = Provider::ALL.into_iter().map(|one| self.installation(node, one));
        let installations: Vec<_> =
            all.filter(|installation| Some(installation.provider) == provider || installation.is_ours()).collect();

        let unpublished = match contribution {
            Some(contribution) => self.publish(node, contribution, &installations, pass),
            None => Some(Gap::lag(format!("the filter of {} waits for the backend to take its share", node.target))),
        };
        let mut gap = None;
        for installation in installations {
            let found = installation.sync(self.source, &fragments, self.caches.providers.take_over_lossy_filters, pass);
            gap = gap.or(found.filter(|_| Some(installation.provider) == provider));
        }
        // That Kuadrant's filter is in charge says more than that we wait.
        if self.is_kuadrants(node) { Gap::worse(gap, unpublished) } else { Gap::worse(unpublished, gap) }
    }

    /// Deletes our fragments for Gateways that are gone. Their filters belong to those Gateways and go with them.
    pub fn sweep(&self, topology: &Topology, pass: &mut Pass<'_>) {
        let wanted: BTreeSet<_> = topology.gateways().map(|node| self.key(self.source, node)).collect();
        self.caches.wanted_since.borrow_mut().retain(|key, _| {
            !self.fragments.contains_key(key) && pass.writes.iter().any(|write| write.address.key == *key)
        });
        let source = self.source.to_string();
        let orphans =
            self.fragments.iter().filter(|(key, map)| map.meta.has_label((LABEL, &source)) && !wanted.contains(key));
        pass.writes.extend(orphans.map(|(_, map)| Write::delete(FragmentMap::RESOURCE, &map.meta)));
    }

    fn publish(
        &self,
        node: &GatewayNode,
        Contribution { table, backend, exports }: Contribution,
        installations: &[Installation<'_>],
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        let key = self.key(self.source, node);
        let (map, stored) = (self.fragments.get(&key), self.fragment(self.source, node));
        // Publish an empty fragment while a filter has actions of ours: a missing one leaves them in place.
        if (table.is_empty() || installations.is_empty())
            && !installations.iter().any(|installation| installation.needs_fragment_from(self.source))
        {
            pass.writes.extend(map.map(|map| Write::delete(FragmentMap::RESOURCE, &map.meta)));
            return None;
        }
        let backend = backend.filter(|_| !table.is_empty());
        let recorded =
            installations.iter().filter_map(|installation| installation.sequence(self.source)).max().unwrap_or(0);
        let is_labelled = map.is_some_and(|map| map.meta.has_label((LABEL, &self.source.to_string())));
        let current =
            stored.filter(|stored| stored.table == table && stored.backend == backend && stored.sequence >= recorded);
        if current.is_some_and(|current| is_labelled && current.exports == exports) {
            return None;
        }
        let next = || {
            stored
                .map_or_else(|| self.caches.first_sequence(&key, pass), |stored| stored.sequence)
                .max(recorded)
                .saturating_add(1)
        };
        let mut fragment = Fragment::new(current.map_or_else(next, |current| current.sequence), backend, table);
        fragment.exports = exports;
        let write = fragment.write(self.source, map.map_or_else(|| Meta::ours(&key), |map| map.meta.clone()));
        let gap = match pass.refusal(&write.address) {
            Some(refusal) => Gap::lag(format!("the API server refused {}: {refusal}", write.address)).refused(),
            None => Gap::lag(format!("waiting for {} to be written", write.address)),
        };
        pass.writes.push(write);
        current.is_none().then_some(gap)
    }

    fn key(&self, source: Source, node: &GatewayNode) -> Key {
        Key::new(self.caches.namespace.clone(), source.fragment_name(node.key()))
    }

    fn fragment(&self, source: Source, node: &GatewayNode) -> Option<&Fragment> {
        self.fragments.get(&self.key(source, node))?.readable()?.fragment.as_ref()
    }

    fn installation<'a>(&'a self, node: &'a GatewayNode, provider: Provider) -> Installation<'a> {
        Installation::find(node, provider, &self.caches.resources, self.settings.as_ref())
    }
}
