//! One Gateway's filter and clusters under one provider: the writes that they need, and how far they have come.

use std::collections::BTreeMap;

use statute_object::{Address, Body, Canonical, Meta, Pass, Write};
use statute_status::Gap;
use statute_topology::{Gateway, Site};

use super::{
    Action, Composed, Config, Fragment, Present, Provider, Record, Settings, Source, SwitchedOff, Table,
    carrier::{Carrier, Carriers, ENVOY_FILTER},
    compose, misdirected,
    provider::FAIL_STRATEGY,
    standing,
    takeover::Takeover,
};

/// Kuadrant's labels. Our objects carry them too, for the tools that select by them.
const KUADRANT: (&str, &str) = ("kuadrant.io/managed", "true");
const WASM: &str = "kuadrant.io/wasm";

pub(super) struct Installation<'a> {
    pub(super) provider: Provider,
    site: &'a Site,
    carriers: &'a Carriers,
    address: Address,
    /// Whatever holds the filter's name.
    filter: Option<Carrier>,
    /// Present if that is ours.
    record: Option<Record>,
    /// The settings as the cache has them.
    known: Option<&'a (u64, Settings)>,
}

impl<'a> Installation<'a> {
    pub(super) fn find(
        site: &'a Site,
        provider: Provider,
        carriers: &'a Carriers,
        known: Option<&'a (u64, Settings)>,
    ) -> Self {
        let address = provider.filter_resource().at(site.key().sibling(format!("kuadrant-{}", site.key().name)));
        let filter = carriers.get(address.resource, &address.key);
        let record = filter
            .as_ref()
            .and_then(|filter| Record::of(&filter.meta).or_else(|| filter.meta.is_ours().then(Record::default)));
        Self { provider, site, carriers, address, filter, record, known }
    }

    pub(super) fn is_ours(&self) -> bool {
        self.record.is_some()
    }

    pub(super) fn sequence(&self, source: Source) -> Option<u64> {
        self.record.as_ref()?.sequences.get(&source).copied()
    }

    pub(super) fn actions(&self, source: Source) -> impl Iterator<Item = &Action> {
        let config = self.present().and_then(|present| present.config);
        config.into_iter().flat_map(Config::actions).filter(move |action| action.source() == source)
    }

    /// What the filter has from `source`, if it is ours and we can read it.
    pub(super) fn share(&self, source: Source) -> Option<Table> {
        self.present()?.config.filter(|config| config.serves(source)).map(|config| config.share(source))
    }

    pub(super) fn has_shed(&self, source: Option<Source>) -> bool {
        self.record.as_ref().is_some_and(|record| record.has_shed(source))
    }

    /// Whether Kuadrant's filter is still there.
    pub(super) fn is_kuadrants(&self) -> bool {
        self.kuadrants_envoy_filter().is_some()
            || (!self.is_ours() && self.filter.as_ref().is_some_and(|filter| filter.meta.has_label(KUADRANT)))
    }

    fn settings(&self) -> Settings {
        self.record
            .as_ref()
            .map_or(self.known, |record| record.newest(self.known))
            .map(|(_, settings)| settings.clone())
            .unwrap_or_default()
    }

    fn cluster(&self, source: Source) -> (Address, Option<Carrier>) {
        let gateway = self.site.key();
        let address = self.provider.cluster_resource().at(gateway.sibling(format!(
            "{}{}",
            source.cluster().prefix,
            gateway.name
        )));
        let stored = self.carriers.get(address.resource, &address.key);
        (address, stored)
    }

    /// Whether the filter has, or may have, actions that only a fragment from `source` can remove.
    pub(super) fn needs_word_from(&self, source: Source) -> bool {
        self.present().is_some_and(|present| present.config.is_none_or(|config| config.serves(source)))
            || self.kuadrant_serves(source)
    }

    pub(super) fn switched_off(&self) -> Option<SwitchedOff> {
        let ours = self.filter.as_ref().filter(|_| self.is_ours());
        SwitchedOff::by_policies(&self.address, ours, &self.carriers.extension_policies(), self.site)
    }

    /// Plans the writes, and returns what is lacking before the gateway has the fragment of `source`.
    pub(super) fn sync(
        &self,
        source: Source,
        fragments: &BTreeMap<Source, &Fragment>,
        accept_loss: bool,
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        if let Some(holder) = self.other_holder(fragments, accept_loss) {
            return Some(holder);
        }
        let cluster = self.sync_cluster(source, fragments, pass);
        let composed = compose(fragments, self.known, self.present());
        let waiting = format!("waiting for {} to take this policy", self.address);
        let gap = match composed {
            Composed::Stuck(source) => Some(Gap::absence(format!(
                "{} cannot be read, and the {source} controller has no fragment to mend it from",
                self.address
            ))),
            Composed::Empty => {
                pass.writes
                    .extend(self.kuadrants_envoy_filter().map(|legacy| Write::delete(ENVOY_FILTER, &legacy.meta)));
                pass.writes
                    .extend(self.filter.as_ref().map(|filter| Write::delete(self.address.resource, &filter.meta)));
                self.filter.as_ref().map(|_| Gap::lag(waiting))
            }
            Composed::New(config, record) => {
                let reload = !pass.refusal(&self.address).is_some_and(|refusal| refusal.contains(FAIL_STRATEGY));
                let spec = self.provider.filter_spec(self.site.key(), &config, &self.settings(), reload);
                let record = Record { digest: spec.digest().to_string(), ..*record };
                let mut meta = self.meta(&self.address, self.filter.as_ref(), WASM);
                meta.annotations.insert(Record::ANNOTATION.into(), serde_json::to_string(&record).unwrap_or_default());
                let gap = if self.present().is_some_and(|present| present.intact) { Gap::lag } else { Gap::absence };
                let meta =
                    meta.noting_defaults(&spec, self.filter.as_ref().and_then(|filter| filter.content.spec.as_ref()));
                Some(put(&self.address, &meta, &spec, gap, waiting, pass))
            }
            Composed::Current if self.has_shed(Some(source)) => {
                Some(Gap::absence(format!("{} has no room for limits beside its auth", self.address)).refused())
            }
            Composed::Current => self.settle(pass),
        };
        Gap::worse(gap, cluster)
    }

    fn present(&self) -> Option<Present<'_>> {
        let (filter, record) = (self.filter.as_ref()?, self.record.as_ref()?);
        let intact = record.digest.parse().is_ok_and(|written| filter.meta.stores(written, filter.content.digest))
            && self.meta(&self.address, Some(filter), WASM) == filter.meta;
        Some(Present { record, config: filter.content.config.as_ref(), intact })
    }

    /// Kuadrant v1.5 carries the filter in an EnvoyFilter, where we use a WasmPlugin.
    fn kuadrants_envoy_filter(&self) -> Option<Carrier> {
        let found = self.carriers.get(ENVOY_FILTER, &self.address.key);
        found.filter(|found| {
            self.provider == Provider::Istio && found.meta.has_label(KUADRANT) && found.meta.has_label((WASM, "true"))
        })
    }

    /// Whatever holds the filter's place and is not ours.
    fn holders(&self) -> impl Iterator<Item = (Address, Carrier)> {
        let same_name = self.filter.clone().filter(|_| !self.is_ours()).map(|filter| (self.address.clone(), filter));
        let legacy = self.kuadrants_envoy_filter().map(|filter| (ENVOY_FILTER.at(self.address.key.clone()), filter));
        same_name.into_iter().chain(legacy)
    }

    /// Whether Kuadrant's filter is there, and has actions of a kind.
    pub(super) fn kuadrant_serves(&self, source: Source) -> bool {
        self.holders().any(|(_, filter)| {
            filter.meta.has_label(KUADRANT) && filter.content.calls.as_ref().is_some_and(|calls| calls.serves(source))
        })
    }

    /// Why the filter is not ours to write, if it is not. Kuadrant's is taken over once nothing of it would be lost.
    fn other_holder(&self, fragments: &BTreeMap<Source, &Fragment>, accept_loss: bool) -> Option<Gap> {
        self.holders().find_map(|(address, filter)| {
            if !filter.meta.has_label(KUADRANT) {
                return Some(foreign(&address));
            }
            let settings = self.settings();
            let loses_tls = |source| {
                self.cluster(source).1.is_some_and(|cluster| cluster.content.has_tls)
                    && !self.provider.uses_mtls(source, &settings)
            };
            let takeover = Takeover {
                theirs: &filter.content,
                fragments,
                settings: &settings,
                loses_tls: Source::ALL.into_iter().any(loses_tls),
                accept_loss,
            };
            takeover
                .objection()
                .map(|objection| Gap::absence(format!("Kuadrant's {address} stays in charge {objection}")))
        })
    }

    /// What remains once the filter is written.
    fn settle(&self, pass: &mut Pass<'_>) -> Option<Gap> {
        if let Some(legacy) = self.kuadrants_envoy_filter() {
            pass.writes.push(Write::delete(ENVOY_FILTER, &legacy.meta));
            return Some(Gap::lag(format!(
                "waiting for Kuadrant's EnvoyFilter {} to be deleted; until then requests count twice",
                self.address.key
            )));
        }
        self.reported(&self.address, self.filter.as_ref()?, "Accepted")
    }

    /// The cluster is there for as long as a fragment or the filter has a use for it.
    fn sync_cluster(
        &self,
        source: Source,
        fragments: &BTreeMap<Source, &Fragment>,
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        let cluster = source.cluster();
        let (address, stored) = self.cluster(source);
        let mut users = Source::ALL.into_iter().filter(|user| user.cluster() == cluster);
        let Some(backend) = users.clone().find_map(|user| fragments.get(&user)?.backend.as_ref()) else {
            let unused = stored.filter(|stored| stored.meta.is_ours() && !users.any(|user| self.needs_word_from(user)));
            pass.writes.extend(unused.map(|unused| Write::delete(address.resource, &unused.meta)));
            return None;
        };
        let is_guarded = source == Source::Auth && fragments.get(&source).is_some_and(|auth| auth.table.is_guarded());
        let further = if is_guarded { misdirected::patches(self.provider, self.site) } else { Vec::new() };
        let spec = self.provider.cluster_spec(self.site.key(), source, backend, &self.settings(), further);
        let meta = self.meta(&address, stored.as_ref(), cluster.label);
        match &stored {
            Some(stored) if !stored.meta.is_ours() && !stored.meta.has_label(KUADRANT) => Some(foreign(&address)),
            Some(stored) if meta.stores(spec.digest(), stored.content.digest) && stored.meta == meta => {
                self.reported(&address, stored, "Programmed")
            }
            _ => {
                let meta = meta.noting_defaults(&spec, stored.as_ref().and_then(|stored| stored.content.spec.as_ref()));
                Some(put(&address, &meta, &spec, Gap::absence, format!("waiting for {address} to be written"), pass))
            }
        }
    }

    fn reported(&self, address: &Address, carrier: &Carrier, success: &str) -> Option<Gap> {
        (self.provider == Provider::EnvoyGateway)
            .then(|| standing::awaited(address, carrier, self.site, success))
            .flatten()
    }

    /// The metadata that an object should have: its own, with our labels and the Gateway as its owner.
    fn meta(&self, address: &Address, stored: Option<&Carrier>, label: &str) -> Meta {
        let mut meta = stored.map_or_else(|| Meta::ours(&address.key), |stored| stored.meta.clone().claimed());
        meta.labels.extend([KUADRANT, (label, "true")].map(|(label, value)| (label.into(), value.into())));
        let gateway = &self.site.gateway.meta;
        // An object that is younger than the Gateway as we know it may belong to a successor that we have not seen.
        // Handing it to the old Gateway would have it collected.
        let may_be_successors = meta.age() > gateway.age();
        if !meta
            .owner_references
            .iter()
            .any(|owner| owner.controller && (owner.uid == gateway.uid || may_be_successors))
        {
            meta.owner_references.retain(|owner| !owner.controller && owner.uid != gateway.uid);
            meta.owner_references.push(gateway.as_owner(Gateway::RESOURCE, true));
        }
        meta
    }
}

fn foreign(address: &Address) -> Gap {
    Gap::absence(format!(
        "{address} is neither Statute's nor Kuadrant's, and holds the name that is needed; rename or delete it"
    ))
    .refused()
}

fn put(
    address: &Address,
    meta: &Meta,
    spec: &Canonical,
    gap: fn(String) -> Gap,
    waiting: String,
    pass: &mut Pass<'_>,
) -> Gap {
    pass.writes.push(Write::put(address.resource, meta, "spec", spec));
    // This write no longer has that field.
    let refusal = pass.refusal(address).filter(|refusal| !refusal.contains(FAIL_STRATEGY));
    refusal
        .map_or_else(|| gap(waiting), |refusal| gap(format!("the API server refused {address}: {refusal}")).refused())
}
