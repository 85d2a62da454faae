//! Whether the filter can run under a Gateway's class.

use std::{collections::BTreeMap, sync::Arc};

use statute_object::{Body, Key, Resource, Store};
use statute_status::{MissingRef, Obstacle};
use statute_topology::{GatewayClass, GatewayNode, Topology};

use crate::Provider;

/// The Gateways among some manifests on which the filter cannot run, and why.
#[derive(Clone, Debug, Default)]
pub struct Unsupported(BTreeMap<Key, Arc<Obstacle>>);

impl Unsupported {
    /// The types that it reads beside those of a topology.
    pub fn resources() -> impl Iterator<Item = Resource> {
        Provider::ALL.into_iter().filter_map(|provider| provider.implementation().parameters_resource())
    }

    /// A class that is not in the store is taken to be supported.
    pub fn in_store(topology: &Topology, store: &Store) -> Self {
        let fault = |provider: Provider, class: &Key| provider.implementation().class_fault_in(class, store);
        let known = topology.gateways().filter(|node| node.controller.is_some());
        let all = known
            .filter_map(|node| Some((node.key().clone(), provider(node, Provider::by_default_name, fault).err()?)));
        Self(all.collect())
    }

    /// Why it cannot run on one Gateway, if it cannot.
    pub fn of(&self, node: &GatewayNode) -> Option<Arc<Obstacle>> {
        self.0.get(node.key()).cloned()
    }
}

/// `named` says whose a controller's name is, and `fault` what is wrong with a class of that provider's.
pub(crate) fn provider(
    node: &GatewayNode,
    named: impl Fn(&str) -> Option<Provider>,
    fault: impl Fn(Provider, &Key) -> Option<String>,
) -> Result<Provider, Arc<Obstacle>> {
    let key = Key::cluster(node.gateway.readable().map(|gateway| gateway.class().clone()).unwrap_or_default());
    let class = MissingRef::new(GatewayClass::RESOURCE.kind, &key);
    let Some(controller) = &node.controller else { return Err(Obstacle::absent(class)) };
    let cause = match named(controller).map(|provider| (provider, fault(provider, &key))) {
        Some((provider, None)) => return Ok(provider),
        Some((_, Some(fault))) => format!("{class} {fault}"),
        None => format!(
            "{class} belongs to {controller}, which is neither Istio nor Envoy Gateway; if it is one under another \
             name, add that to --istio-controller-names or --envoy-gateway-controller-names"
        ),
    };
    Err(Arc::new(Obstacle { cause, missing: Some(class) }))
}
