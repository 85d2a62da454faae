//! What an earlier release made public, and no controller uses.

use std::sync::Arc;

use statute_object::Pass;
use statute_status::Gap;
use statute_topology::{GatewayNode, Topology};

use crate::{Backend, Exports, FilterOverride, Filters, InUse, Offer, Table};

/// What a controller wants done on one Gateway, for wasm-shim alone.
#[derive(Debug)]
pub struct Contribution {
    /// The actions for each request.
    pub table: Arc<Table>,
    /// Where they go.
    pub backend: Option<Backend>,
    /// What they make known to limits.
    pub exports: Arc<Exports>,
}

impl Filters<'_> {
    /// The earlier name of [`Self::filter_override`].
    #[deprecated = "use `filter_override`"]
    pub fn switched_off(&self, node: &GatewayNode) -> Option<FilterOverride> {
        self.filter_override(node)
    }

    /// As [`Self::offer`], for wasm-shim alone.
    pub fn program(&self, node: &GatewayNode, contribution: Option<Contribution>, pass: &mut Pass<'_>) -> Option<Gap> {
        self.offer(node, contribution.map(|own| Offer::new(own.table.into(), own.backend, own.exports)), pass)
    }

    /// What our actions refer to on every Gateway.
    pub fn in_use(&self, topology: &Topology) -> InUse {
        self.in_use_on(topology.gateways())
    }

    /// As [`Self::published_tables`], for wasm-shim alone.
    #[deprecated = "use `published_tables`"]
    pub fn told(&self, node: &GatewayNode) -> Arc<Table> {
        self.published_table(node)
    }
}
