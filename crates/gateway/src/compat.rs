//! Names that an earlier release made public.

use std::sync::Arc;

use statute_topology::GatewayNode;

use crate::{FilterOverride, Filters, Table};

impl Filters<'_> {
    /// The earlier name of [`Self::filter_override`].
    #[deprecated = "use `filter_override`"]
    pub fn switched_off(&self, node: &GatewayNode) -> Option<FilterOverride> {
        self.filter_override(node)
    }

    /// The earlier name of [`Self::published_table`].
    #[deprecated = "use `published_table`"]
    pub fn told(&self, node: &GatewayNode) -> Arc<Table> {
        self.published_table(node)
    }
}
