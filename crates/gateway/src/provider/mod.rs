//! The gateway implementations. Each has a module that implements [`Implementation`], and a flag in `flags.rs`.

mod envoy_gateway;
mod istio;
mod spec;

pub(crate) mod flags;
pub(crate) mod implementation;
pub(crate) mod route_order;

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

    pub(crate) fn by_default_name(controller: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.implementation().controller_name() == controller)
    }
}
