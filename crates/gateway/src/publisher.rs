//! One controller's part in the filters: it publishes its fragments, and composes whatever it finds.

use std::{collections::BTreeSet, sync::PoisonError};

use statute_object::{Body, Key, Pass, Write};
use statute_status::Gap;
use statute_topology::{GatewayNode, Topology};

use crate::{
    Filters, Offer, Provider,
    form::Form,
    fragment::{FragmentMap, LABEL},
    installation::Installation,
    publication::Publication,
};

impl Filters<'_> {
    /// Publishes our tables and composes the Gateway's filter. Returns what is lacking before the gateway has them.
    ///
    /// Without an offer, what is published stays as it is.
    pub fn offer(&self, node: &GatewayNode, offer: Option<Offer>, pass: &mut Pass<'_>) -> Option<Gap> {
        let known = self.known(node);
        let mut served = known.served.lock().unwrap_or_else(PoisonError::into_inner);
        if offer.is_some() && offer == *served && !self.needs_update(node) {
            return None;
        }
        let (gap, is_idle) = pass.observe(|pass| self.sync(node, offer.clone(), pass));
        *served = offer.filter(|_| is_idle && gap.is_none());
        gap
    }

    fn sync(&self, node: &GatewayNode, offer: Option<Offer>, pass: &mut Pass<'_>) -> Option<Gap> {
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
        let keys = |gateway: &Key| Form::ALL.map(|form| self.caches.fragment_key(self.source, form, gateway));
        let wanted: BTreeSet<_> = topology.gateways().flat_map(|node| keys(node.key())).collect();
        let is_coming =
            |key: &Key| !self.fragments.contains_key(key) && pass.writes.iter().any(|write| write.address.key == *key);
        self.caches.wanted_since.borrow_mut().retain(|gateway, _| keys(gateway).iter().any(is_coming));
        let labels = Form::ALL.map(|form| self.source.label(form));
        let ours = self.fragments.iter().filter(|(_, map)| labels.iter().any(|own| map.meta.has_label((LABEL, own))));
        let orphans = ours.filter(|(key, _)| !wanted.contains(key));
        pass.writes.extend(orphans.map(|(_, map)| Write::delete(FragmentMap::RESOURCE, &map.meta)));
        self.caches.switched.borrow_mut().sweep();
        self.caches.prefetching.borrow_mut().sweep();
        self.caches.composing.borrow_mut().sweep();
        self.caches.report_void_settings(pass);
        self.proxies.sweep(|gateway| {
            self.fragments.contains_key(&self.caches.fragment_key(self.source, Form::Native, gateway))
        });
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

    /// Whether some proxy has failed to load the module, so that what was served may need a new number.
    fn needs_update(&self, node: &GatewayNode) -> bool {
        self.to_verify(node).is_some_and(|(ready, needed)| self.proxies.need_update(&ready, needed))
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
}
