//! One controller's part in the filters: it publishes its fragments, and composes whatever it finds.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use statute_object::{Body, Key, Objects, Pass, Write};
use statute_policy::Shares;
use statute_probe::Replica;
use statute_status::{Gap, MissingRef, Obstacle};
use statute_topology::{GatewayNode, Topology};

use crate::{
    Backend, Exports, FilterCaches, FilterOverride, Forms, InUse, Offer, Provider, Room, Source, Table, Tables,
    form::{Form, Fragments, Published},
    fragment::{FragmentMap, LABEL},
    installation::{Found, Installation, KnownSettings},
    native::proof::Needed,
    provider::support,
    proxies::Proxies,
    publication::{Publication, Slot},
};

/// What a controller wants done on one Gateway, for wasm-shim alone.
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
    settings: KnownSettings,
    caches: &'a FilterCaches,
    source: Source,
    fragments: Arc<Objects<FragmentMap>>,
    proxies: Proxies<'a>,
    found: RefCell<BTreeMap<(Key, Provider), Rc<Found>>>,
}

impl<'a> Filters<'a> {
    pub(crate) fn new(caches: &'a FilterCaches, source: Source, settings: KnownSettings) -> Self {
        let proxies = Proxies::new(&caches.proxies, source);
        Self { settings, caches, source, fragments: caches.fragments.all(), proxies, found: RefCell::default() }
    }

    /// The implementation behind a Gateway, or why no filter can run there.
    pub fn provider(&self, node: &GatewayNode) -> Result<Provider, Arc<Obstacle>> {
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
        self.current(node).filter_override()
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
        let installation = self.current(node);
        let serving = installation.form();
        let goes_back = serving == Some(Form::Native)
            && self.all_published(node).need_shim(self.source, |source| installation.sequence(source));
        let wanted = if installation.wanted_module().is_some() && !goes_back { Form::Native } else { Form::Shim };
        Forms { serving: serving.unwrap_or(wanted), wanted }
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
    pub fn published_table(&self, node: &GatewayNode) -> Arc<Table> {
        let own = self.published(self.source, node).shim.map(|fragment| fragment.table.clone());
        own.unwrap_or_else(|| self.current(node).share(self.source).unwrap_or_default().into())
    }

    /// Whether a Gateway's filter has yet to take our fragment, or a proxy says that it lacks it.
    pub fn lags(&self, node: &GatewayNode) -> bool {
        let installation = self.current(node);
        let own = installation.form().and_then(|form| self.published(self.source, node).summary(form));
        own.zip(installation.sequence(self.source)).is_some_and(|(own, recorded)| recorded < own.sequence)
            || self.to_verify(node).is_some_and(|(ready, needed)| self.proxies.lag(&ready, needed.sequence))
    }

    /// What is lacking before every ready pod of a Gateway serves our share. Only Statute's own filter can tell.
    pub fn unserved(&self, node: &GatewayNode) -> Option<Gap> {
        let (ready, needed) = self.to_verify(node)?;
        let own = self.published(self.source, node).native;
        if own.is_some_and(|own| own.module != self.current(node).module_digest()) {
            return Some(Gap::absence(format!(
                "the filter of {} has a new module, which no pod has reported",
                node.target
            )));
        }
        self.proxies.awaited(&node.target, ready, needed)
    }

    /// What a Gateway's auth makes known to limits.
    pub fn exports(&self, node: &GatewayNode) -> Arc<Exports> {
        self.published(Source::Auth, node).exports()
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

    /// Whether Kuadrant's filter does auth, and it is not known yet what ours will export.
    pub fn awaits_auth(&self, node: &GatewayNode) -> bool {
        self.published(Source::Auth, node).shim.is_none() && self.current(node).kuadrant_serves(Source::Auth)
    }

    /// How many bytes our table may take.
    pub fn room(&self, node: &GatewayNode) -> usize {
        self.room_on(node, &Shares::default()).budget().room
    }

    /// The same, with what it takes to measure a table.
    pub fn room_on(&self, node: &GatewayNode, shares: &Shares) -> Room {
        let (source, form) = (self.source, self.forms(node).serving);
        let ahead = Source::ALL.into_iter().take_while(|other| *other != source);
        let maps = ahead.filter_map(|other| self.slot(other, form, node).map?.readable());
        let taken = maps.clone().map(|map| map.size).sum::<usize>() + self.current(node).size_of_unknown_sources();
        let ahead = maps.filter_map(|map| Some(map.fragment.as_ref()?.table.clone())).collect();
        Room { source, form, has_shares: *shares != Shares::default(), taken, ahead }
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

    /// What our actions refer to.
    pub fn in_use(&self, topology: &Topology) -> InUse {
        self.in_use_on(topology.gateways())
    }

    /// The same, on some Gateways.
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

    /// As [`Self::offer`], for wasm-shim alone.
    pub fn program(&self, node: &GatewayNode, contribution: Option<Contribution>, pass: &mut Pass<'_>) -> Option<Gap> {
        self.offer(node, contribution.map(|own| Offer::new(own.table.into(), own.backend, own.exports)), pass)
    }

    /// Publishes our tables and composes the Gateway's filter. Returns what is lacking before the gateway has them.
    ///
    /// Without an offer, what is published stays as it is.
    pub fn offer(&self, node: &GatewayNode, offer: Option<Offer>, pass: &mut Pass<'_>) -> Option<Gap> {
        let (provider, fragments, forms) = (self.provider(node).ok(), self.all_published(node), self.forms(node));
        // A filter that is left from another class is kept in step too, so that it goes when its policies do.
        let all = Provider::ALL.into_iter().map(|one| self.installation(node, one));
        let installations: Vec<_> =
            all.filter(|installation| Some(installation.provider) == provider || installation.is_ours()).collect();

        let unpublished = match offer {
            Some(offer) => self.publish(node, offer, &installations, pass),
            None => Some(Gap::lag(format!("the filter of {} waits for the backend to take its share", node.target))),
        };
        let mut gap = None;
        for installation in installations {
            let form = installation.form().unwrap_or(forms.serving);
            let found = installation.sync(self.source, &fragments, form, self.caches, pass);
            gap = gap.or(found.filter(|_| Some(installation.provider) == provider));
        }
        // That Kuadrant's filter is in charge says more than that we wait.
        if self.is_kuadrants(node) { Gap::worse(gap, unpublished) } else { Gap::worse(unpublished, gap) }
    }

    /// Ends a pass. Our fragments for Gateways that are gone are deleted; their filters belong to them and go with them.
    pub fn sweep(&self, topology: &Topology, pass: &mut Pass<'_>) {
        let forms = [Form::Shim, Form::Native];
        let keys = |gateway: &Key| forms.map(|form| self.key(self.source, form, gateway));
        let wanted: BTreeSet<_> = topology.gateways().flat_map(|node| keys(node.key())).collect();
        let is_coming =
            |key: &Key| !self.fragments.contains_key(key) && pass.writes.iter().any(|write| write.address.key == *key);
        self.caches.wanted_since.borrow_mut().retain(|gateway, _| keys(gateway).iter().any(is_coming));
        let labels = forms.map(|form| self.source.label(form));
        let ours = self.fragments.iter().filter(|(_, map)| labels.iter().any(|own| map.meta.has_label((LABEL, own))));
        let orphans = ours.filter(|(key, _)| !wanted.contains(key));
        pass.writes.extend(orphans.map(|(_, map)| Write::delete(FragmentMap::RESOURCE, &map.meta)));
        self.caches.switched.borrow_mut().sweep();
        self.caches.prefetching.borrow_mut().sweep();
        self.caches.report_void_settings(pass);
        self.proxies.sweep(|gateway| self.fragments.contains_key(&self.key(self.source, Form::Native, gateway)));
    }

    fn publish(
        &self,
        node: &GatewayNode,
        mut offer: Offer,
        installations: &[Installation<'_>],
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        let current = self.current(node);
        let recorded = installations.iter().filter_map(|installation| installation.sequence(self.source));
        let publication = Publication {
            source: self.source,
            shim: self.slot(self.source, Form::Shim, node),
            native: self.slot(self.source, Form::Native, node),
            stored: self.published(self.source, node),
            recorded: recorded.max().unwrap_or(0),
            wants_module: current.wanted_module().is_some(),
            module: current.module_digest(),
            to_renumber: self.to_renumber(node),
        };
        // Publish an empty fragment while a filter has actions of ours: a missing one leaves them in place.
        if (offer.tables.is_empty() || installations.is_empty())
            && !installations.iter().any(|installation| installation.needs_fragment_from(self.source))
        {
            publication.withdraw(pass);
            return None;
        }
        if offer.tables.serving == Form::Native && !offer.fits_shim(self.source) {
            offer.tables.shim = None;
            let cause =
                format!("{} stays on Statute's filter, since wasm-shim has no room for its policies", node.target);
            if let Some(map) = self.caches.module_map() {
                pass.ignore_settings(&map, cause);
            }
        }
        let has_left_shim = offer.tables.shim.is_none() && publication.stored.shim.is_some();
        let keeps_shim = has_left_shim && self.caches.switched.borrow_mut().lasts(node.key().clone(), pass);
        let now = pass.now;
        publication.publish(offer, || self.caches.first_sequence(node.key(), now), keeps_shim, pass)
    }

    /// Our fragment's number, if the proxies need a new one though nothing has changed.
    fn to_renumber(&self, node: &GatewayNode) -> Option<u64> {
        let (sequence, installation) = (self.published(self.source, node).native?.sequence, self.current(node));
        let intact =
            installation.filter().filter(|_| installation.stored().is_some_and(|filter| filter.present.intact));
        let is_needed = self.proxies.outlasted_filter(node.key(), intact.map(|filter| &filter.meta.uid), sequence)
            || self
                .to_verify(node)
                .is_some_and(|(ready, needed)| needed.sequence == sequence && self.proxies.need_update(&ready, needed));
        is_needed.then_some(sequence)
    }

    /// A Gateway's ready pods and the numbers that they must report, if they are to be asked.
    fn to_verify(&self, node: &GatewayNode) -> Option<(Vec<Replica>, Needed)> {
        let (flags, installation) = (&self.caches.providers, self.current(node));
        let (sequence, _) = installation.native_share(self.source).filter(|_| flags.verify_proxies)?;
        let implementation = installation.implementation();
        let (name, usual) = implementation.stats_port();
        let pods = implementation.pods(node.key(), flags, &self.caches.resources);
        let ready = pods.iter().filter_map(|pod| Replica::of(pod, pod.readable()?.port(name).unwrap_or(usual)));
        let module_since = self.published(self.source, node).native.map_or(0, |own| own.module_since.min(sequence));
        Some((ready.collect(), Needed { sequence, module_since }))
    }

    fn key(&self, source: Source, form: Form, gateway: &Key) -> Key {
        Key::new(self.caches.namespace.clone(), source.fragment_name(form, gateway))
    }

    fn slot(&self, source: Source, form: Form, node: &GatewayNode) -> Slot<'_> {
        let key = self.key(source, form, node.key());
        Slot { map: self.fragments.get(&key).map(AsRef::as_ref), key }
    }

    fn published(&self, source: Source, node: &GatewayNode) -> Published<'_> {
        let map = |form| self.slot(source, form, node).map?.readable();
        Published {
            shim: map(Form::Shim).and_then(|map| map.fragment.as_ref()).filter(|own| !own.is_exports_only()),
            native: map(Form::Native).and_then(|map| map.native.as_ref()),
        }
    }

    fn all_published(&self, node: &GatewayNode) -> Fragments<'_> {
        Fragments(Source::ALL.map(|source| (source, self.published(source, node))).into())
    }

    /// The installation under the provider whose order we follow.
    fn current<'b>(&'b self, node: &'b GatewayNode) -> Installation<'b> {
        self.installation(node, self.order(node))
    }

    fn installation<'b>(&'b self, node: &'b GatewayNode, provider: Provider) -> Installation<'b> {
        let (resources, known) = (&self.caches.resources, &self.settings);
        let read = || Rc::new(Found::read(node, provider, resources, known));
        let found = self.found.borrow_mut().entry((node.key().clone(), provider)).or_insert_with(read).clone();
        Installation { provider, node, resources, known, found }
    }
}
