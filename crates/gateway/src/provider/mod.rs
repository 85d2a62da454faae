//! The gateway implementations. Each has a module that implements [`Implementation`], and a flag in `flags.rs`.

mod envoy_gateway;
mod istio;
mod spec;

pub(crate) mod flags;
pub(crate) mod implementation;
pub(crate) mod route_order;
pub(crate) mod support;

use statute_object::{Address, Key};
use statute_topology::GatewayNode;

use self::{envoy_gateway::EnvoyGateway, implementation::Implementation, istio::Istio};

/// A gateway implementation that can run the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provider {
    /// Istio.
    Istio,
    /// Envoy Gateway.
    EnvoyGateway,
}

impl Provider {
    pub(crate) const ALL: [Self; 2] = [Self::Istio, Self::EnvoyGateway];

    /// Whose order of routes to follow while a Gateway's own provider is unknown.
    pub(crate) const FALLBACK: Self = Self::Istio;

    pub(crate) fn implementation(self) -> &'static dyn Implementation {
        match self {
            Self::Istio => &Istio,
            Self::EnvoyGateway => &EnvoyGateway,
        }
    }

    /// A Gateway's provider where no flags are known. Without its class, the class's name is the only hint.
    pub fn presumed(node: &GatewayNode) -> Option<Self> {
        let by_class = || node.gateway.readable()?.class().contains("istio").then_some(Self::Istio);
        node.controller.as_deref().map_or_else(by_class, Self::by_default_name)
    }

    /// The `controllerName` that it usually has.
    pub fn controller_name(self) -> &'static str {
        self.implementation().controller_names().first().copied().unwrap_or_default()
    }

    /// Whether it runs the filter on a listener that has no route.
    pub fn filters_bare_listeners(self) -> bool {
        self.implementation().filters_bare_listeners()
    }

    pub(crate) fn filter_address(self, gateway: &Key) -> Address {
        self.implementation().filter_resource().at(gateway.sibling(format!("kuadrant-{}", gateway.name)))
    }

    pub(crate) fn by_default_name(controller: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.implementation().controller_names().contains(&controller))
    }
}
