//! One Gateway's filter under one provider: the writes that it needs, and how far it has come.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use statute_object::{Address, Body, Canonical, Digest, Meta, Pass, Write};
use statute_status::Gap;
use statute_topology::{Gateway, GatewayNode};

use crate::{
    Action, Config, FilterCaches, FilterOverride, Present, Provider, Record, Settings, Source, Table,
    composition::{Composer, Composition, Plugin, StoredFilter},
    form::{Form, Fragments},
    native::{
        module::{Module, ModuleSetting, NumberedModule},
        table::PackedTable,
    },
    numbering::void_if_restored,
    prefetch::{self, Prefetch},
    provider::implementation::{FilterInputs, Implementation},
    record::UnknownSources,
    resource::{GatewayResource, ProviderCaches},
};

/// Kuadrant's labels. Our objects carry them too, for the tools that select by them.
pub(crate) const KUADRANT: (&str, &str) = ("kuadrant.io/managed", "true");
pub(crate) const WASM: &str = "kuadrant.io/wasm";

/// How long a fragment's own controller has to put it in the filter before the others do. If all wrote at once, all but one
/// would get a conflict.
pub(crate) const HEAD_START: Duration = Duration::from_millis(500);

/// The settings as the caches have them, each with its number.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct KnownSettings {
    pub(crate) filter: Option<(u64, Settings)>,
    pub(crate) module: Option<(u64, ModuleSetting)>,
}

pub(crate) struct Installation<'a> {
    pub(crate) provider: Provider,
    pub(crate) node: &'a GatewayNode,
    pub(crate) resources: &'a ProviderCaches,
    pub(crate) known: &'a KnownSettings,
    pub(crate) found: Arc<Found>,
}

/// What the caches have of it.
pub(crate) struct Found {
    pub(crate) address: Address,
    /// Whatever holds the filter's name.
    pub(crate) filter: Option<GatewayResource>,
    /// Present if that is ours.
    record: Option<Record>,
    /// The module that the filter's annotation names.
    recorded_module: Option<NumberedModule>,
    has_unknown_sources: bool,
    is_intact: OnceLock<bool>,
}

impl Found {
    pub(crate) fn read(
        node: &GatewayNode,
        provider: Provider,
        resources: &ProviderCaches,
        known: &KnownSettings,
    ) -> Self {
        let address = provider.filter_address(node.key());
        let filter = resources.get(address.resource, &address.key);
        let mut record = filter
            .as_ref()
            .and_then(|filter| Record::of(&filter.meta).or_else(|| filter.meta.is_ours().then(Record::default)));
        let mut recorded_module = filter.as_ref().and_then(|filter| NumberedModule::of(&filter.meta));
        let version = filter.as_ref().map_or("", |filter| &filter.meta.resource_version);
        if let Some((number, _)) = record.as_mut().and_then(|record| record.settings.as_mut()) {
            void_if_restored(number, version, known.filter.as_ref().map(|(number, _)| *number));
        }
        if let Some(module) = &mut recorded_module {
            void_if_restored(&mut module.sequence, version, known.module.as_ref().map(|(number, _)| *number));
        }
        let has_unknown_sources =
            filter.as_ref().is_some_and(|filter| UnknownSources::of(&filter.meta).first().is_some());
        Self { address, filter, record, recorded_module, has_unknown_sources, is_intact: OnceLock::new() }
    }
}

impl Installation<'_> {
    pub(crate) fn is_ours(&self) -> bool {
        self.found.record.is_some()
    }

    pub(crate) fn sequence(&self, source: Source) -> Option<u64> {
        self.found.record.as_ref()?.sequences.get(&source).copied()
    }

    pub(crate) fn actions(&self, source: Source) -> impl Iterator<Item = &Action> {
        let config = self.present().and_then(|present| present.config);
        config.into_iter().flat_map(Config::actions).filter(move |action| action.source() == Some(source))
    }

    /// What the filter has from `source`, if it is ours and we can read it.
    pub(crate) fn share(&self, source: Source) -> Option<Table> {
        self.present()?.config.filter(|config| config.serves(source)).map(|config| config.share(Some(source)))
    }

    /// The same for Statute's own filter, with its number.
    pub(crate) fn native_share(&self, source: Source) -> Option<(u64, Arc<PackedTable>)> {
        let filter = self.stored()?;
        filter.share(source).map(|share| (share.sequence, Arc::new(PackedTable::stored(share.table.clone()))))
    }

    pub(crate) fn size_of_unknown_sources(&self) -> usize {
        let shares = self.stored().and_then(|filter| filter.native).into_iter().flat_map(|config| &config.sources);
        let unknown = shares.filter(|(name, _)| Source::named(name).is_none()).map(|(_, share)| share.table.len());
        unknown.chain(self.present().and_then(|present| present.config).map(Config::size_of_unknown_sources)).sum()
    }

    /// The form of the filter that is there, be it ours or Kuadrant's.
    pub(crate) fn form(&self) -> Option<Form> {
        self.stored().map(|filter| filter.form()).or(self.is_kuadrants().then_some(Form::Shim))
    }

    /// The module that the setting asks for. While that is absent, void or stale, a filter keeps the one that it has.
    pub(crate) fn wanted_module(&self) -> Option<NumberedModule> {
        let recorded = self.present_module();
        match &self.known.module {
            Some((sequence, setting)) if recorded.is_none_or(|recorded| recorded.sequence < *sequence) => {
                Some(NumberedModule { sequence: *sequence, module: setting.module_of(self.node.key())?.clone() })
            }
            _ => recorded.cloned(),
        }
    }

    /// The digest of the address of Statute's module: the one that the filter has, or else the one that it would get.
    pub(crate) fn module_digest(&self) -> String {
        let module = self.present_module().cloned().or_else(|| self.wanted_module());
        Digest::of(&module.map(|numbered| numbered.module)).to_string()
    }

    fn present_module(&self) -> Option<&NumberedModule> {
        self.found.recorded_module.as_ref().filter(|_| self.form() == Some(Form::Native))
    }

    pub(crate) fn has_shed(&self, source: Option<Source>) -> bool {
        self.found.record.as_ref().is_some_and(|record| record.has_shed(source))
    }

    pub(crate) fn implementation(&self) -> &'static dyn Implementation {
        self.provider.implementation()
    }

    pub(crate) fn settings(&self) -> Settings {
        let known = self.known.filter.as_ref();
        let newest = self.found.record.as_ref().map_or(known, |record| record.newest(known));
        newest.map(|(_, settings)| settings.clone()).unwrap_or_default()
    }

    /// Whether the filter has, or may have, actions that only a fragment from `source` can remove.
    pub(crate) fn needs_fragment_from(&self, source: Source) -> bool {
        self.stored().is_some_and(|filter| filter.may_serve(source)) || self.kuadrant_serves(source)
    }

    pub(crate) fn filter_override(&self) -> Option<FilterOverride> {
        let ours = self.found.filter.as_ref().filter(|_| self.is_ours());
        self.implementation().filter_override(self.node, &self.found.address, ours, self.resources)
    }

    /// Plans the writes, and returns what is lacking before the gateway has the fragment of `source`.
    ///
    /// `form` is the filter's, or the one to start with.
    pub(crate) fn sync(
        &self,
        source: Source,
        fragments: &Fragments<'_>,
        form: Form,
        caches: &FilterCaches,
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        if let Some(holder) = self.other_holder(&fragments.shim(), caches.providers.take_over_lossy_filters) {
            return Some(holder);
        }
        let cluster = self.sync_cluster(source, fragments, pass);
        let module =
            self.wanted_module().or_else(|| self.found.recorded_module.clone().filter(|_| form == Form::Native));
        let composer = Composer {
            fragments,
            filter: self.stored(),
            form,
            naming: self.implementation().naming(),
            settings: self.known.filter.as_ref(),
            module: module.as_ref(),
        };
        let waiting = format!("waiting for {} to take this policy", self.found.address);
        let (composition, prefetch) = self.next_step(&composer, &caches.prefetching, pass);
        let gap = match composition {
            Composition::Stuck(source) => Some(Gap::absence(format!(
                "{} cannot be read, and the {source} controller has no fragment to mend it from",
                self.found.address
            ))),
            Composition::Empty | Composition::New(..) if let Some(name) = self.unreadable_unknown_source() => {
                Some(Gap::absence(format!(
                    "{} holds a later release's {name} share, which this one cannot keep; upgrade this controller",
                    self.found.address
                )))
            }
            Composition::Empty => {
                let own = self.found.filter.clone().map(|filter| (self.found.address.clone(), filter));
                let all = self.kuadrants_other_filter().into_iter().chain(own);
                pass.writes.extend(all.map(|(address, filter)| Write::delete(address.resource, &filter.meta)));
                self.found.filter.as_ref().map(|_| Gap::lag(waiting))
            }
            Composition::New(Plugin::Native { .. }, record) if self.leaves_to_others(source, &record, caches, pass) => {
                Gap::worse(Some(Gap::lag(waiting)), self.shed(source).or_else(|| self.unaccepted()))
            }
            Composition::New(plugin, record) => {
                Some(self.write_filter(&plugin, prefetch.as_ref(), *record, waiting, pass))
            }
            Composition::Current => self.shed(source).or_else(|| self.settle(pass)),
        };
        Gap::worse(gap, cluster)
    }

    /// Where the gateway gets a module, or with none given, wasm-shim.
    pub(crate) fn address_of(&self, module: Option<&NumberedModule>) -> Module {
        module.map_or_else(|| self.settings().shim(), |numbered| numbered.module.clone())
    }

    /// Whether only other sources have something new for a sound filter, and their [`HEAD_START`] lasts.
    fn leaves_to_others(&self, source: Source, next: &Record, caches: &FilterCaches, pass: &mut Pass<'_>) -> bool {
        let sound = self.present().filter(|present| present.intact && self.form() == Some(Form::Native));
        sound.map(|present| &present.record.sequences).is_some_and(|stored| {
            *stored != next.sequences
                && stored.get(&source) == next.sequences.get(&source)
                && caches.composing.borrow_mut().lasts((self.node.key().clone(), stored.clone()), pass)
        })
    }

    /// The refusal, if the filter had no room for a source's share.
    fn shed(&self, source: Source) -> Option<Gap> {
        let cause = || format!("{} has no room for limits beside its auth", self.found.address);
        self.has_shed(Some(source)).then(|| Gap::absence(cause()).refused())
    }

    fn write_filter(
        &self,
        plugin: &Plugin,
        prefetch: Option<&Prefetch>,
        record: Record,
        waiting: String,
        pass: &mut Pass<'_>,
    ) -> Gap {
        let (module, refusal) = (&self.address_of(plugin.module()), pass.refusal(&self.found.address));
        let inputs = FilterInputs { gateway: self.node.key(), plugin, module, prefetch, refusal };
        let spec = self.implementation().filter_spec(&inputs);
        let record = Record { digest: spec.digest().to_string(), ..record };
        let mut meta = self.meta(&self.found.address, self.found.filter.as_ref(), WASM);
        let annotation = UnknownSources::of(&meta).annotation(&record);
        meta.annotations.insert(Record::ANNOTATION.into(), annotation);
        let module = plugin.module().and_then(|module| serde_json::to_string(module).ok());
        for (name, value) in
            [(NumberedModule::ANNOTATION, module), (prefetch::ANNOTATION, prefetch.map(Prefetch::annotation))]
        {
            meta.annotations.remove(name);
            meta.annotations.extend(value.map(|value| (name.into(), value)));
        }
        let meta =
            meta.noting_defaults(&spec, self.found.filter.as_ref().and_then(|filter| filter.content.spec.as_ref()));
        let gap = if self.present().is_some_and(|present| present.intact) { Gap::lag } else { Gap::absence };
        self.put(&self.found.address, &meta, &spec, gap, waiting, pass)
    }

    /// A source that this release does not know, if rewriting the filter would drop its share.
    fn unreadable_unknown_source(&self) -> Option<String> {
        self.stored().filter(|filter| filter.present.intact && !filter.is_readable())?;
        UnknownSources::of(&self.found.filter.as_ref()?.meta).first().cloned()
    }

    pub(crate) fn stored(&self) -> Option<StoredFilter<'_>> {
        let (present, filter) = (self.present()?, self.found.filter.as_ref()?);
        Some(StoredFilter {
            present,
            native: filter.content.native.as_ref(),
            module: self.found.recorded_module.as_ref(),
            has_unknown_sources: self.found.has_unknown_sources,
        })
    }

    fn present(&self) -> Option<Present<'_>> {
        let (filter, record) = (self.found.filter.as_ref()?, self.found.record.as_ref()?);
        let intact = *self.found.is_intact.get_or_init(|| {
            record.digest.parse().is_ok_and(|written| filter.meta.stores(written, filter.content.digest))
                && self.meta(&self.found.address, Some(filter), WASM) == filter.meta
        });
        Some(Present { record, config: filter.content.config.as_ref(), intact })
    }

    /// What remains once the filter is written.
    fn settle(&self, pass: &mut Pass<'_>) -> Option<Gap> {
        if let Some((address, legacy)) = self.kuadrants_other_filter() {
            pass.writes.push(Write::delete(address.resource, &legacy.meta));
            return Some(Gap::lag(format!(
                "waiting for Kuadrant's {address} to be deleted; until then requests count twice"
            )));
        }
        self.unaccepted()
    }

    /// What is lacking before the gateway reports that it has taken the filter.
    pub(crate) fn unaccepted(&self) -> Option<Gap> {
        self.implementation().awaited(&self.found.address, self.found.filter.as_ref()?, self.node)
    }

    /// Whatever holds the filter's name.
    pub(crate) fn filter(&self) -> Option<&GatewayResource> {
        self.found.filter.as_ref()
    }

    pub(crate) fn put(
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
    pub(crate) fn meta(&self, address: &Address, stored: Option<&GatewayResource>, label: &str) -> Meta {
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
            meta.set_controller(gateway.as_owner(Gateway::RESOURCE, true));
        }
        meta
    }
}
