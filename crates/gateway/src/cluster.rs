//! The object that adds a backend's Envoy cluster to one Gateway.

use statute_object::{Address, Key, Pass, Write};
use statute_status::Gap;

use crate::{
    Provider, Source,
    form::Fragments,
    installation::{Installation, KUADRANT},
    provider::implementation::ClusterInputs,
    resource::GatewayResource,
};

impl Provider {
    pub(crate) fn cluster_address(self, source: Source, gateway: &Key) -> Address {
        let key = gateway.sibling(format!("{}{}", source.cluster().prefix, gateway.name));
        self.implementation().cluster_resource().at(key)
    }
}

impl Installation<'_> {
    pub(crate) fn cluster(&self, source: Source) -> (Address, Option<GatewayResource>) {
        let address = self.provider.cluster_address(source, self.node.key());
        let stored = self.resources.get(address.resource, &address.key);
        (address, stored)
    }

    /// The cluster is there for as long as a fragment or the filter has a use for it.
    pub(crate) fn sync_cluster(&self, source: Source, fragments: &Fragments<'_>, pass: &mut Pass<'_>) -> Option<Gap> {
        let cluster = source.cluster();
        let (address, stored) = self.cluster(source);
        let mut users = Source::ALL.into_iter().filter(|user| user.cluster() == cluster);
        let Some(backend) = users.clone().find_map(|user| fragments.of(user).backend()) else {
            let is_used = users.any(|user| self.needs_fragment_from(user))
                || self.stored().is_some_and(|filter| filter.unknown_source_may_use(cluster.name));
            let unused = stored.filter(|stored| stored.meta.is_ours() && !is_used);
            pass.writes.extend(unused.map(|unused| Write::delete(address.resource, &unused.meta)));
            return None;
        };
        let spec = self.implementation().cluster_spec(&ClusterInputs {
            node: self.node,
            source,
            backend,
            login: fragments.of(source).native.and_then(|fragment| fragment.login.as_ref()),
            settings: &self.settings(),
            refuses_misdirected: source == Source::Auth
                && fragments.of(source).shim.is_some_and(|auth| auth.table.is_guarded()),
        });
        let meta = self.meta(&address, stored.as_ref(), cluster.label);
        match &stored {
            Some(stored) if !stored.meta.is_ours() && !stored.meta.has_label(KUADRANT) => Some(Gap::foreign(&address)),
            Some(stored) if meta.stores(spec.digest(), stored.content.digest) && stored.meta == meta => {
                self.implementation().awaited(&address, stored, self.node)
            }
            _ => {
                let meta = meta.noting_defaults(&spec, stored.as_ref().and_then(|stored| stored.content.spec.as_ref()));
                let waiting = format!("waiting for {address} to be written");
                Some(self.put(&address, &meta, &spec, Gap::absence, waiting, pass))
            }
        }
    }
}
