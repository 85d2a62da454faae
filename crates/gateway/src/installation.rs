//! One Gateway's filter and clusters under one provider: the writes that they need, and how far they have come.

use std::collections::BTreeMap;

use statute_object::{Address, Body, Canonical, Meta, Pass, Write};
use statute_status::Gap;
use statute_topology::{Gateway, GatewayNode};

use crate::{
    Action, Composed, Config, FilterOverride, Fragment, Present, Provider, Record, Settings, Source, Table, compose,
    provider::implementation::{ClusterInputs, Implementation},
    record::UnknownSources,
    resource::{GatewayResource, ProviderCaches},
    takeover::Takeover,
};

/// Kuadrant's labels. Our objects carry them too, for the tools that select by them.
const KUADRANT: (&str, &str) = ("kuadrant.io/managed", "true");
const WASM: &str = "kuadrant.io/wasm";

pub(crate) struct Installation<'a> {
    pub(crate) provider: Provider,
    node: &'a GatewayNode,
    resources: &'a ProviderCaches,
    address: Address,
    /// Whatever holds the filter's name.
    filter: Option<GatewayResource>,
    /// Present if that is ours.
    record: Option<Record>,
    /// The settings as the cache has them.
    known: Option<&'a (u64, Settings)>,
}

impl<'a> Installation<'a> {
    pub(crate) fn find(
        node: &'a GatewayNode,
        provider: Provider,
        resources: &'a ProviderCaches,
        known: Option<&'a (u64, Settings)>,
    ) -> Self {
        let address =
            provider.implementation().filter_resource().at(node.key().sibling(format!("kuadrant-{}", node.key().name)));
        let filter = resources.get(address.resource, &address.key);
        let record = filter
            .as_ref()
            .and_then(|filter| Record::of(&filter.meta).or_else(|| filter.meta.is_ours().then(Record::default)));
        Self { provider, node, resources, address, filter, record, known }
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.record.is_some()
    }

    pub(crate) fn sequence(&self, source: Source) -> Option<u64> {
        self.record.as_ref()?.sequences.get(&source).copied()
    }

    pub(crate) fn actions(&self, source: Source) -> impl Iterator<Item = &Action> {
        let config = self.present().and_then(|present| present.config);
        config.into_iter().flat_map(Config::actions).filter(move |action| action.source() == Some(source))
    }

    /// What the filter has from `source`, if it is ours and we can read it.
    pub(crate) fn share(&self, source: Source) -> Option<Table> {
        self.present()?.config.filter(|config| config.serves(source)).map(|config| config.share(Some(source)))
    }

    pub(crate) fn size_of_unknown_sources(&self) -> usize {
        self.present().and_then(|present| present.config).map_or(0, Config::size_of_unknown_sources)
    }

    pub(crate) fn has_shed(&self, source: Option<Source>) -> bool {
        self.record.as_ref().is_some_and(|record| record.has_shed(source))
    }

    /// Whether Kuadrant's filter is still there.
    pub(crate) fn is_kuadrants(&self) -> bool {
        self.kuadrants_other_filter().is_some()
            || (!self.is_ours() && self.filter.as_ref().is_some_and(|filter| filter.meta.has_label(KUADRANT)))
    }

    fn implementation(&self) -> &'static dyn Implementation {
        self.provider.implementation()
    }

    fn settings(&self) -> Settings {
        self.record
            .as_ref()
            .map_or(self.known, |record| record.newest(self.known))
            .map(|(_, settings)| settings.clone())
            .unwrap_or_default()
    }

    fn cluster(&self, source: Source) -> (Address, Option<GatewayResource>) {
        let gateway = self.node.key();
        let address = self.implementation().cluster_resource().at(gateway.sibling(format!(
            "{}{}",
            source.cluster().prefix,
            gateway.name
        )));
        let stored = self.resources.get(address.resource, &address.key);
        (address, stored)
    }

    /// Whether the filter has, or may have, actions that only a fragment from `source` can remove.
    pub(crate) fn needs_fragment_from(&self, source: Source) -> bool {
        self.present().is_some_and(|present| present.config.is_none_or(|config| config.serves(source)))
            || self.kuadrant_serves(source)
    }

    pub(crate) fn filter_override(&self) -> Option<FilterOverride> {
        let ours = self.filter.as_ref().filter(|_| self.is_ours());
        self.implementation().filter_override(self.node, &self.address, ours, self.resources)
    }

    /// Plans the writes, and returns what is lacking before the gateway has the fragment of `source`.
    pub(crate) fn sync(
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
            Composed::Empty | Composed::New(..) if let Some(name) = self.unreadable_unknown_source() => {
                Some(Gap::absence(format!(
                    "{} holds a later release's {name} share, which this one cannot keep; upgrade this controller",
                    self.address
                )))
            }
            Composed::Empty => {
                let own = self.filter.clone().map(|filter| (self.address.clone(), filter));
                let all = self.kuadrants_other_filter().into_iter().chain(own);
                pass.writes.extend(all.map(|(address, filter)| Write::delete(address.resource, &filter.meta)));
                self.filter.as_ref().map(|_| Gap::lag(waiting))
            }
            Composed::New(config, record) => Some(self.write_filter(&config, *record, waiting, pass)),
            Composed::Current if self.has_shed(Some(source)) => {
                Some(Gap::absence(format!("{} has no room for limits beside its auth", self.address)).refused())
            }
            Composed::Current => self.settle(pass),
        };
        Gap::worse(gap, cluster)
    }

    fn write_filter(&self, config: &Config, record: Record, waiting: String, pass: &mut Pass<'_>) -> Gap {
        let refusal = pass.refusal(&self.address);
        let spec = self.implementation().filter_spec(self.node.key(), config, &self.settings(), refusal);
        let record = Record { digest: spec.digest().to_string(), ..record };
        let mut meta = self.meta(&self.address, self.filter.as_ref(), WASM);
        let annotation = UnknownSources::of(&meta).annotation(&record);
        meta.annotations.insert(Record::ANNOTATION.into(), annotation);
        let meta = meta.noting_defaults(&spec, self.filter.as_ref().and_then(|filter| filter.content.spec.as_ref()));
        let gap = if self.present().is_some_and(|present| present.intact) { Gap::lag } else { Gap::absence };
        self.put(&self.address, &meta, &spec, gap, waiting, pass)
    }

    /// A source that this release does not know, if rewriting the filter would drop its share.
    fn unreadable_unknown_source(&self) -> Option<String> {
        self.present().filter(|present| present.intact && present.config.is_none())?;
        UnknownSources::of(&self.filter.as_ref()?.meta).first().cloned()
    }

    fn present(&self) -> Option<Present<'_>> {
        let (filter, record) = (self.filter.as_ref()?, self.record.as_ref()?);
        let intact = record.digest.parse().is_ok_and(|written| filter.meta.stores(written, filter.content.digest))
            && self.meta(&self.address, Some(filter), WASM) == filter.meta;
        Some(Present { record, config: filter.content.config.as_ref(), intact })
    }

    /// Kuadrant's filter, where that is in another type of object than ours.
    fn kuadrants_other_filter(&self) -> Option<(Address, GatewayResource)> {
        let address = self.implementation().kuadrants_filter_resource()?.at(self.address.key.clone());
        let found = self.resources.get(address.resource, &address.key)?;
        (found.meta.has_label(KUADRANT) && found.meta.has_label((WASM, "true"))).then_some((address, found))
    }

    /// Whatever holds the filter's place and is not ours.
    fn holders(&self) -> impl Iterator<Item = (Address, GatewayResource)> {
        let same_name = self.filter.clone().filter(|_| !self.is_ours()).map(|filter| (self.address.clone(), filter));
        same_name.into_iter().chain(self.kuadrants_other_filter())
    }

    /// Whether Kuadrant's filter is there, and has actions of a kind.
    pub(crate) fn kuadrant_serves(&self, source: Source) -> bool {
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
                    && !self.implementation().uses_mtls(source, &settings)
            };
            let takeover = Takeover {
                calls: filter.content.calls.as_ref(),
                config: filter.content.config.as_ref(),
                fragments,
                settings: &settings,
                loses_tls: Source::ALL.into_iter().any(loses_tls),
                accept_loss,
            };
            takeover.blocker().map(|blocker| Gap::absence(format!("Kuadrant's {address} stays in charge {blocker}")))
        })
    }

    /// What remains once the filter is written.
    fn settle(&self, pass: &mut Pass<'_>) -> Option<Gap> {
        if let Some((address, legacy)) = self.kuadrants_other_filter() {
            pass.writes.push(Write::delete(address.resource, &legacy.meta));
            return Some(Gap::lag(format!(
                "waiting for Kuadrant's {address} to be deleted; until then requests count twice"
            )));
        }
        self.implementation().awaited(&self.address, self.filter.as_ref()?, self.node)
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
            let config = self.present().and_then(|present| present.config);
            let is_used = users.any(|user| self.needs_fragment_from(user))
                || config.is_some_and(|config| config.unknown_source_uses(cluster.name));
            let unused = stored.filter(|stored| stored.meta.is_ours() && !is_used);
            pass.writes.extend(unused.map(|unused| Write::delete(address.resource, &unused.meta)));
            return None;
        };
        let spec = self.implementation().cluster_spec(&ClusterInputs {
            node: self.node,
            source,
            backend,
            settings: &self.settings(),
            refuses_misdirected: source == Source::Auth
                && fragments.get(&source).is_some_and(|auth| auth.table.is_guarded()),
        });
        let meta = self.meta(&address, stored.as_ref(), cluster.label);
        match &stored {
            Some(stored) if !stored.meta.is_ours() && !stored.meta.has_label(KUADRANT) => Some(foreign(&address)),
            Some(stored) if meta.stores(spec.digest(), stored.content.digest) && stored.meta == meta => {
                self.implementation().awaited(&address, stored, self.node)
            }
            _ => {
                let meta = meta.noting_defaults(&spec, stored.as_ref().and_then(|stored| stored.content.spec.as_ref()));
                Some(self.put(
                    &address,
                    &meta,
                    &spec,
                    Gap::absence,
                    format!("waiting for {address} to be written"),
                    pass,
                ))
            }
        }
    }

    fn put(
        &self,
        address: &Address,
        meta: &Meta,
        spec: &Canonical,
        gap: fn(String) -> Gap,
        waiting: String,
        pass: &mut Pass<'_>,
    ) -> Gap {
        pass.writes.push(Write::put(address.resource, meta, "spec", spec));
        let refusal = pass.refusal(address).filter(|refusal| !self.implementation().works_around(refusal));
        refusal.map_or_else(
            || gap(waiting),
            |refusal| gap(format!("the API server refused {address}: {refusal}")).refused(),
        )
    }

    /// The metadata that an object should have: its own, with our labels and the Gateway as its owner.
    fn meta(&self, address: &Address, stored: Option<&GatewayResource>, label: &str) -> Meta {
        let mut meta = stored.map_or_else(|| Meta::ours(&address.key), |stored| stored.meta.clone().claimed());
        meta.labels.extend([KUADRANT, (label, "true")].map(|(label, value)| (label.into(), value.into())));
        let gateway = &self.node.gateway.meta;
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
