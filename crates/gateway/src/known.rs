//! What has been worked out about each Gateway's filter. It is kept for as long as the objects behind it stay as they are, so
//! that a pass spends next to nothing on a Gateway where nothing has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, OnceLock},
};

use statute_object::{Address, Key, Memo, Object};
use statute_probe::Replica;
use statute_status::Obstacle;
use statute_topology::{GatewayNode, Topology};

use crate::{
    Exports, FilterCaches, FilterOverride, Forms, InUse, Offer, Provider, Room, Source,
    form::Form,
    fragment::FragmentMap,
    installation::{Found, KnownSettings},
    native::proof::Needed,
    resource::Version,
};

/// The answers of [`crate::Filters`] for one Gateway, each once it has been asked for.
#[derive(Default)]
pub(crate) struct Known {
    pub(crate) found: [OnceLock<Arc<Found>>; Provider::ALL.len()],
    pub(crate) provider: OnceLock<Result<Provider, Arc<Obstacle>>>,
    pub(crate) filter_override: OnceLock<Option<FilterOverride>>,
    pub(crate) forms: OnceLock<Forms>,
    pub(crate) room: OnceLock<Room>,
    pub(crate) exports: OnceLock<Arc<Exports>>,
    pub(crate) in_use: OnceLock<Arc<InUse>>,
    pub(crate) to_verify: OnceLock<Option<(Vec<Replica>, Needed)>>,
    pub(crate) has_new_module: OnceLock<bool>,
    /// An offer that needed no write and lacked nothing.
    pub(crate) served: Mutex<Option<Offer>>,
}

/// All that those depend on.
#[derive(PartialEq)]
struct Inputs {
    source: Source,
    node: Arc<GatewayNode>,
    settings: Arc<KnownSettings>,
    revisions: Arc<[u64]>,
    fragments: Vec<Option<Arc<Object<FragmentMap>>>>,
    resources: Vec<Option<Version>>,
}

/// Every object that may be part of one Gateway's filter.
struct Names {
    fragments: Vec<Key>,
    resources: BTreeSet<Address>,
}

impl Names {
    fn of(gateway: &Key, caches: &FilterCaches) -> Self {
        let fragments = |source| Form::ALL.map(|form| caches.fragment_key(source, form, gateway));
        let resources = Provider::ALL.into_iter().flat_map(|provider| {
            let filter = provider.filter_address(gateway);
            let kuadrants =
                provider.implementation().kuadrants_filter_resource().map(|other| other.at(filter.key.clone()));
            let clusters = Source::ALL.map(|source| provider.cluster_address(source, gateway));
            [filter].into_iter().chain(kuadrants).chain(clusters)
        });
        Self { fragments: Source::ALL.into_iter().flat_map(fragments).collect(), resources: resources.collect() }
    }
}

#[derive(Default)]
pub(crate) struct KnownFilters {
    names: Memo<Key, (), Names>,
    known: Memo<Key, Inputs, Known>,
}

impl KnownFilters {
    /// What still holds, by Gateway.
    pub(crate) fn current(
        &mut self,
        (topology, source): (&Topology, Source),
        settings: &Arc<KnownSettings>,
        caches: &FilterCaches,
    ) -> BTreeMap<Key, Arc<Known>> {
        let (fragments, revisions) = (caches.fragments.all(), Arc::<[_]>::from(caches.resources.revisions()));
        let known = |node: &Arc<GatewayNode>| {
            let names = self.names.get(node.key(), (), |()| Names::of(node.key(), caches));
            let inputs = Inputs {
                source,
                node: node.clone(),
                settings: settings.clone(),
                revisions: revisions.clone(),
                fragments: names.fragments.iter().map(|key| fragments.get(key).cloned()).collect(),
                resources: names.resources.iter().map(|one| caches.resources.version(one)).collect(),
            };
            (node.key().clone(), self.known.get(node.key(), inputs, |_| Known::default()))
        };
        let all = topology.gateways().map(known).collect();
        self.names.sweep();
        self.known.sweep();
        all
    }
}
