//! What holds a filter's place before we do: Kuadrant's filter, or somebody else's object.

use std::collections::BTreeMap;

use statute_object::Address;
use statute_status::Gap;

use crate::{
    Fragment, Source,
    installation::{Installation, KUADRANT, WASM},
    resource::GatewayResource,
    takeover::Takeover,
};

impl Installation<'_> {
    /// Whether Kuadrant's filter is still there.
    pub(crate) fn is_kuadrants(&self) -> bool {
        self.kuadrants_other_filter().is_some()
            || (!self.is_ours() && self.found.filter.as_ref().is_some_and(|filter| filter.meta.has_label(KUADRANT)))
    }

    /// Kuadrant's filter, where that is in another type of object than ours.
    pub(crate) fn kuadrants_other_filter(&self) -> Option<(Address, GatewayResource)> {
        let address = self.implementation().kuadrants_filter_resource()?.at(self.found.address.key.clone());
        let found = self.resources.get(address.resource, &address.key)?;
        (found.meta.has_label(KUADRANT) && found.meta.has_label((WASM, "true"))).then_some((address, found))
    }

    /// Whatever holds the filter's place and is not ours.
    fn holders(&self) -> impl Iterator<Item = (Address, GatewayResource)> {
        let same_name =
            self.found.filter.clone().filter(|_| !self.is_ours()).map(|filter| (self.found.address.clone(), filter));
        same_name.into_iter().chain(self.kuadrants_other_filter())
    }

    /// Whether Kuadrant's filter is there, and has actions of a kind.
    pub(crate) fn kuadrant_serves(&self, source: Source) -> bool {
        self.holders().any(|(_, filter)| {
            filter.meta.has_label(KUADRANT) && filter.content.calls.as_ref().is_some_and(|calls| calls.serves(source))
        })
    }

    /// Why the filter is not ours to write, if it is not. Kuadrant's is taken over once nothing of it would be lost.
    pub(crate) fn other_holder(&self, fragments: &BTreeMap<Source, &Fragment>, accept_loss: bool) -> Option<Gap> {
        self.holders().find_map(|(address, filter)| {
            if !filter.meta.has_label(KUADRANT) {
                return Some(Gap::foreign(&address));
            }
            let settings = self.settings();
            let loses_tls = |source| {
                self.cluster(source).1.is_some_and(|cluster| cluster.content.has_tls)
                    && !self.implementation().uses_mtls(source, &settings)
            };
            // Where proxies fetch a module, wasm-shim serves until they have.
            let runs_shim = self.wanted_module().is_none() || self.implementation().proxies_fetch_modules();
            let takeover = Takeover {
                calls: filter.content.calls.as_ref(),
                config: filter.content.config.as_ref(),
                fragments,
                settings: &settings,
                image: filter.content.image.as_deref().filter(|_| runs_shim),
                loses_tls: Source::ALL.into_iter().any(loses_tls),
                accept_loss,
            };
            takeover.blocker().map(|blocker| Gap::absence(format!("Kuadrant's {address} stays in charge {blocker}")))
        })
    }
}
