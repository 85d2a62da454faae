//! What a controller watches and remembers in order to take part in the filters.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use statute_object::{Grace, Key, Meta, Object, Objects, Pass};
use statute_policy::{Cache, Flags, Selection, Watches};
use statute_topology::Topology;

use crate::{
    Filters, Provider, ProviderFlags, Source,
    form::Form,
    fragment::FragmentMap,
    installation::{HEAD_START, KnownSettings},
    known::KnownFilters,
    native::module::{self, ModuleMap, ModuleSetting},
    prefetch,
    proxies::ProxyState,
    resource::ProviderCaches,
    settings::{self, SettingsMap},
};

/// What a controller watches in order to take part in the filters.
pub struct FilterCaches {
    settings: Cache<Object<SettingsMap>>,
    module: Cache<Object<ModuleMap>>,
    namespace: Arc<str>,
    pub(crate) providers: ProviderFlags,
    pub(crate) fragments: Cache<Object<FragmentMap>>,
    pub(crate) resources: ProviderCaches,
    /// By Gateway, when a fragment that does not exist yet was first wanted.
    pub(crate) wanted_since: RefCell<BTreeMap<Key, u64>>,
    /// By Gateway, how long ago it left wasm-shim. Its proxies lag, and need the Host guard's patches meanwhile.
    pub(crate) switched: RefCell<Grace<Key>>,
    /// By Gateway, how long its proxies have had to fetch the next module.
    pub(crate) prefetching: RefCell<Grace<Key>>,
    /// By Gateway and the numbers in its filter's record, how long another source's controller has had to compose the filter.
    pub(crate) composing: RefCell<Grace<(Key, BTreeMap<Source, u64>)>>,
    pub(crate) proxies: RefCell<ProxyState>,
    known: RefCell<KnownFilters>,
}

impl FilterCaches {
    /// Starts watching.
    pub fn watch(providers: ProviderFlags, flags: &Flags, watches: &mut Watches) -> Self {
        // Not by label: a fragment that lost its label would hold its name, unseen.
        let fragments = watches.some(Selection::within(&flags.namespace));
        let named = |name| Selection::one(&Key::new(flags.namespace.as_str(), name));
        let mut resources = ProviderCaches::default();
        for provider in Provider::ALL {
            provider.implementation().watch(&providers, &mut resources, watches);
        }
        Self {
            settings: watches.some(named(settings::NAME)),
            module: watches.some(named(module::NAME)),
            namespace: flags.namespace.as_str().into(),
            providers,
            fragments,
            resources,
            wanted_since: RefCell::default(),
            switched: Grace::new(flags.grace_period).into(),
            prefetching: Grace::new(prefetch::PERIOD).into(),
            composing: Grace::new(HEAD_START).into(),
            proxies: ProxyState::new(watches.waker()).into(),
            known: RefCell::default(),
        }
    }

    /// Forgets what the proxies have said, and every timer. A standby would not notice when a proxy restarts.
    pub fn end_term(&self) {
        self.proxies.borrow_mut().stop_asking();
        self.wanted_since.borrow_mut().clear();
        self.switched.borrow_mut().clear();
        self.prefetching.borrow_mut().clear();
        self.composing.borrow_mut().clear();
        self.known.take();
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
        Filters::new(self, source, self.settings(), BTreeMap::new())
    }

    /// The same, remembering from pass to pass what has not changed. It must be asked only about this topology's Gateways.
    pub fn as_seen_on(&self, topology: &Topology, source: Source) -> Filters<'_> {
        let settings = self.settings();
        let known = self.known.borrow_mut().current((topology, source), &settings, self);
        Filters::new(self, source, settings, known)
    }

    pub(crate) fn fragment_key(&self, source: Source, form: Form, gateway: &Key) -> Key {
        Key::new(self.namespace.clone(), source.fragment_name(form, gateway))
    }

    fn settings(&self) -> Arc<KnownSettings> {
        Arc::new(KnownSettings {
            filter: self.settings.all().values().find_map(|map| settings::numbered(map)),
            module: self.module.all().values().find_map(|map| ModuleSetting::numbered(map)),
        })
    }

    /// Starting from the clock keeps the numbers rising across a deletion, which a stale cache may not have seen. The
    /// number is remembered so that a refused write is the same in the next pass, and keeps its back-off.
    pub(crate) fn first_sequence(&self, gateway: &Key, now: Timestamp) -> u64 {
        *self.wanted_since.borrow_mut().entry(gateway.clone()).or_insert(now.as_millisecond().unsigned_abs())
    }

    /// The ConfigMap that names the module.
    pub(crate) fn module_map(&self) -> Option<Meta> {
        self.module.all().values().next().map(|map| map.meta.clone())
    }

    /// Tells the pass of each ConfigMap of settings that cannot be read.
    pub(crate) fn report_void_settings(&self, pass: &mut Pass<'_>) {
        fn report<T>(maps: &Objects<T>, pass: &mut Pass<'_>) {
            for (map, error) in maps.values().filter_map(|map| Some((map, map.body.as_ref().err()?))) {
                pass.ignore_settings(&map.meta, format!("{error}; the filters keep the settings that they have"));
            }
        }
        report(&self.settings.all(), pass);
        report(&self.module.all(), pass);
    }
}
