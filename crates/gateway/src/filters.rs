//! What one controller can ask about each Gateway's filter during one pass.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use statute_object::{Key, Objects};
use statute_policy::Shares;
use statute_probe::Replica;
use statute_status::{Gap, MissingRef, Obstacle};
use statute_topology::GatewayNode;

use crate::{
    Exports, FilterCaches, FilterOverride, Forms, InUse, Provider, Room, Source, Table, Tables,
    form::{Form, Fragments, Published},
    fragment::FragmentMap,
    installation::{Found, Installation, KnownSettings},
    known::Known,
    native::proof::Needed,
    provider::support,
    proxies::Proxies,
    publication::Slot,
};

/// The filters as one controller sees them during one pass.
pub struct Filters<'a> {
    pub(crate) caches: &'a FilterCaches,
    pub(crate) source: Source,
    pub(crate) fragments: Arc<Objects<FragmentMap>>,
    pub(crate) proxies: Proxies<'a>,
    settings: Arc<KnownSettings>,
    known: RefCell<BTreeMap<Key, Arc<Known>>>,
}

impl<'a> Filters<'a> {
    pub(crate) fn new(
        caches: &'a FilterCaches,
        source: Source,
        settings: Arc<KnownSettings>,
        known: BTreeMap<Key, Arc<Known>>,
    ) -> Self {
        let proxies = Proxies::new(&caches.proxies, source);
        Self { caches, source, fragments: caches.fragments.all(), proxies, settings, known: known.into() }
    }

    /// The implementation behind a Gateway, or why no filter can run there.
    pub fn provider(&self, node: &GatewayNode) -> Result<Provider, Arc<Obstacle>> {
        self.known(node).provider.get_or_init(|| self.find_provider(node)).clone()
    }

    fn find_provider(&self, node: &GatewayNode) -> Result<Provider, Arc<Obstacle>> {
        let fault =
            |provider: Provider, class: &Key| provider.implementation().class_fault(class, &self.caches.resources);
        let provider = support::provider(node, |name| self.caches.providers.names.provider(name), fault)?;
        let implementation = provider.implementation();
        let mut needed = [implementation.filter_resource(), implementation.cluster_resource()].into_iter();
        needed
            .find(|resource| !self.caches.resources.is_installed(*resource))
            .map_or(Ok(provider), |resource| Err(Obstacle::absent(MissingRef::definition(resource))))
    }

    /// Where the Gateway's proxies do not run the filter, though it is written.
    pub fn filter_override(&self, node: &GatewayNode) -> Option<FilterOverride> {
        self.known(node).filter_override.get_or_init(|| self.current(node).filter_override()).clone()
    }

    /// Why they do not run it on any listener, if that is so.
    pub fn unfiltered(&self, node: &GatewayNode) -> Option<Arc<Obstacle>> {
        self.order(node).implementation().unfiltered(node, &self.caches.resources)
    }

    /// Whose order of routes to follow: that of the Gateway's class, or while that is unknown, of the filter that is there.
    pub fn order(&self, node: &GatewayNode) -> Provider {
        let installed = || Provider::ALL.into_iter().find(|provider| self.installation(node, *provider).is_ours());
        self.provider(node).ok().or_else(installed).unwrap_or(Provider::FALLBACK)
    }

    /// The modules for which we must lay out a Gateway's actions.
    pub fn forms(&self, node: &GatewayNode) -> Forms {
        *self.known(node).forms.get_or_init(|| {
            let installation = self.current(node);
            let serving = installation.form();
            let goes_back = serving == Some(Form::Native)
                && self.all_published(node).need_shim(self.source, |source| installation.sequence(source));
            let wanted = if installation.wanted_module().is_some() && !goes_back { Form::Native } else { Form::Shim };
            Forms { serving: serving.unwrap_or(wanted), wanted }
        })
    }

    /// What we last published for a Gateway: our fragment, or if that is lost, our share of the filter.
    pub fn published_tables(&self, node: &GatewayNode) -> Tables {
        if !self.forms(node).is_native() {
            return self.published_table(node).into();
        }
        let own = self.published(self.source, node).native.map(|fragment| fragment.table.clone());
        let native = own.or_else(|| Some(self.current(node).native_share(self.source)?.1));
        Tables { shim: None, native, serving: Form::Native }
    }

    /// The same, for wasm-shim alone.
    pub(crate) fn published_table(&self, node: &GatewayNode) -> Arc<Table> {
        let own = self.published(self.source, node).shim.map(|fragment| fragment.table.clone());
        own.unwrap_or_else(|| self.current(node).share(self.source).unwrap_or_default().into())
    }

    /// Whether a Gateway's filter has yet to take our fragment, or a proxy may lack it.
    pub fn lags(&self, node: &GatewayNode) -> bool {
        let installation = self.current(node);
        let own = installation.form().and_then(|form| self.published(self.source, node).summary(form));
        own.zip(installation.sequence(self.source)).is_some_and(|(own, recorded)| recorded < own.sequence)
            || self.to_verify(node).is_some_and(|(ready, needed)| self.proxies.lag(&ready, needed.sequence))
    }

    /// What is lacking before every ready pod of a Gateway serves our share. Only Statute's own filter can tell.
    pub fn unserved(&self, node: &GatewayNode) -> Option<Gap> {
        let (ready, needed) = self.to_verify(node)?;
        let module = || self.published(self.source, node).native.map(|own| &own.module);
        let is_new = || module().is_some_and(|module| *module != self.current(node).module_digest());
        if *self.known(node).has_new_module.get_or_init(is_new) {
            return Some(Gap::absence(format!(
                "the filter of {} has a new module, which no pod has reported",
                node.target
            )));
        }
        self.proxies.awaited(&node.target, ready, needed)
    }

    /// What a Gateway's auth makes known to limits.
    pub fn exports(&self, node: &GatewayNode) -> Arc<Exports> {
        self.known(node).exports.get_or_init(|| self.published(Source::Auth, node).exports()).clone()
    }

    /// Whether a Gateway has a filter of ours that [`Self::offer`] says nothing of, since it is not its class's.
    pub fn has_stray_filter(&self, node: &GatewayNode) -> bool {
        let own = self.provider(node).ok();
        Provider::ALL.into_iter().any(|provider| Some(provider) != own && self.installation(node, provider).is_ours())
    }

    /// Whether Kuadrant's filter is still on a Gateway.
    pub fn is_kuadrants(&self, node: &GatewayNode) -> bool {
        Provider::ALL.into_iter().any(|provider| self.installation(node, provider).is_kuadrants())
    }

    /// Whether it is, with none of ours beside it, so that no request meets our tables yet.
    pub fn is_kuadrants_alone(&self, node: &GatewayNode) -> bool {
        self.is_kuadrants(node)
            && !Provider::ALL.into_iter().any(|provider| self.installation(node, provider).is_ours())
    }

    /// Whether Kuadrant's filter does auth, and it is not known yet what ours will export.
    pub fn awaits_auth(&self, node: &GatewayNode) -> bool {
        self.published(Source::Auth, node).shim.is_none() && self.current(node).kuadrant_serves(Source::Auth)
    }

    /// How many bytes our table may take, with what it takes to measure one.
    pub fn room_on(&self, node: &GatewayNode, shares: &Shares) -> Room {
        Room {
            has_shares: *shares != Shares::default(),
            ..self.known(node).room.get_or_init(|| self.room(node)).clone()
        }
    }

    fn room(&self, node: &GatewayNode) -> Room {
        let (source, form) = (self.source, self.forms(node).serving);
        let ahead = Source::ALL.into_iter().take_while(|other| *other != source);
        let maps = ahead.filter_map(|other| self.slot(other, form, node).map?.readable());
        let taken = maps.clone().map(|map| map.size).sum::<usize>() + self.current(node).size_of_unknown_sources();
        let ahead = maps.filter_map(|map| Some(map.fragment.as_ref()?.table.clone())).collect();
        Room { source, form, has_shares: false, taken, ahead }
    }

    /// What is left of our actions in a filter that had no room for some namespaces' limits.
    pub fn trimmed(&self, node: &GatewayNode) -> Option<InUse> {
        self.monitors_shed(node)?;
        let mut left = InUse::default();
        self.current(node).actions(self.source).for_each(|action| left.add(action));
        Some(left)
    }

    /// Why no monitor policy runs on a Gateway, if none does.
    pub fn monitors_shed(&self, node: &GatewayNode) -> Option<Gap> {
        let installation = self.current(node);
        let shed = installation.has_shed(None) && installation.form() == Some(Form::Shim);
        shed.then(|| Gap::absence(format!("the filter of {} has no room for monitor policies", node.target)).refused())
    }

    /// [`Self::in_use_on`] one Gateway, remembered from pass to pass.
    pub fn known_in_use(&self, node: &Arc<GatewayNode>) -> Arc<InUse> {
        self.known(node).in_use.get_or_init(|| self.in_use_on([node].into_iter()).into()).clone()
    }

    /// What our actions refer to on some Gateways.
    pub fn in_use_on<'n>(&self, gateways: impl Iterator<Item = &'n Arc<GatewayNode>>) -> InUse {
        let mut in_use = InUse::default();
        for node in gateways {
            let Published { shim, native } = self.published(self.source, node);
            let shim = shim.filter(|_| self.forms(node).include(Form::Shim));
            shim.into_iter().flat_map(|own| own.table.actions()).for_each(|action| in_use.add(action));
            native.into_iter().flat_map(|own| own.table.actions()).for_each(|action| in_use.add(action));
            for installation in Provider::ALL.map(|provider| self.installation(node, provider)) {
                installation.actions(self.source).for_each(|action| in_use.add(action));
                let share = installation.native_share(self.source).map(|(_, table)| table);
                let other = share.filter(|table| native.is_none_or(|own| own.table != *table));
                other.iter().flat_map(|table| table.actions()).for_each(|action| in_use.add(action));
            }
        }
        in_use
    }

    /// A Gateway's ready pods and the numbers that they must report, if they are to be asked.
    pub(crate) fn to_verify(&self, node: &GatewayNode) -> Option<(Vec<Replica>, Needed)> {
        self.known(node).to_verify.get_or_init(|| self.find_to_verify(node)).clone()
    }

    fn find_to_verify(&self, node: &GatewayNode) -> Option<(Vec<Replica>, Needed)> {
        let (flags, installation) = (&self.caches.providers, self.current(node));
        let (sequence, _) = installation.native_share(self.source).filter(|_| flags.verify_proxies)?;
        let implementation = installation.implementation();
        let (name, usual) = implementation.stats_port();
        let pods = implementation.pods(node.key(), flags, &self.caches.resources);
        let ready = pods.iter().filter_map(|pod| Replica::of(pod, pod.readable()?.port(name).unwrap_or(usual)));
        let module_since = self.published(self.source, node).native.map_or(0, |own| own.module_since.min(sequence));
        Some((ready.collect(), Needed { sequence, module_since }))
    }

    pub(crate) fn slot(&self, source: Source, form: Form, node: &GatewayNode) -> Slot<'_> {
        let key = self.caches.fragment_key(source, form, node.key());
        Slot { map: self.fragments.get(&key).map(AsRef::as_ref), key }
    }

    pub(crate) fn published(&self, source: Source, node: &GatewayNode) -> Published<'_> {
        let map = |form| self.slot(source, form, node).map?.readable();
        Published {
            shim: map(Form::Shim).and_then(|map| map.fragment.as_ref()).filter(|own| !own.is_exports_only()),
            native: map(Form::Native).and_then(|map| map.native.as_ref()),
        }
    }

    pub(crate) fn all_published(&self, node: &GatewayNode) -> Fragments<'_> {
        Fragments(Source::ALL.map(|source| (source, self.published(source, node))).into())
    }

    /// The installation under the provider whose order we follow.
    pub(crate) fn current<'b>(&'b self, node: &'b GatewayNode) -> Installation<'b> {
        self.installation(node, self.order(node))
    }

    pub(crate) fn installation<'b>(&'b self, node: &'b GatewayNode, provider: Provider) -> Installation<'b> {
        let (resources, known) = (&self.caches.resources, &*self.settings);
        let read = || Arc::new(Found::read(node, provider, resources, known));
        let found =
            self.known(node).found.get(provider as usize).map_or_else(read, |found| found.get_or_init(read).clone());
        Installation { provider, node, resources, known, found }
    }

    pub(crate) fn known(&self, node: &GatewayNode) -> Arc<Known> {
        self.known.borrow_mut().entry(node.key().clone()).or_default().clone()
    }
}
