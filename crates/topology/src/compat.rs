//! Names that an earlier release made public.

use std::sync::Arc;

use statute_object::Key;
use statute_status::{Policy, PolicyIndex};

use crate::{GatewayNode, Topology};

/// The earlier name of [`GatewayNode`].
#[deprecated = "use `GatewayNode`"]
pub type Site = GatewayNode;

impl Topology {
    /// The earlier name of [`Self::gateways`].
    #[deprecated = "use `gateways`"]
    pub fn sites(&self) -> impl Iterator<Item = &Arc<GatewayNode>> {
        self.gateways()
    }

    /// The earlier name of [`Self::gateway`].
    #[deprecated = "use `gateway`"]
    pub fn site(&self, gateway: &Key) -> Option<&Arc<GatewayNode>> {
        self.gateway(gateway)
    }

    /// The earlier name of [`Self::policy_index`].
    #[deprecated = "use `policy_index`"]
    pub fn roster<R>(&self, policies: impl IntoIterator<Item = Arc<Policy<R>>>) -> PolicyIndex<R> {
        self.policy_index(policies)
    }
}
