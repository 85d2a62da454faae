//! The topology, kept up to date from watches.

use std::{cell::RefCell, sync::Arc};

use statute_object::{Memo, Object};
use statute_topology::{
    Extensions, Gateway, GatewayClass, GrpcRoute, HttpRoute, HttpRouteFilter, Inventory, ListenerSet, Namespace,
    Topology,
};

use crate::{Cache, Watches};

/// Builds the topology again only when one of its objects has changed.
pub struct TopologyCache {
    gateways: Cache<Object<Gateway>>,
    routing: Option<Routing>,
    built: RefCell<Memo<(), (Inventory, Extensions), Topology>>,
}

struct Routing {
    namespaces: Cache<Object<Namespace>>,
    classes: Cache<Object<GatewayClass>>,
    http_routes: Cache<Object<HttpRoute>>,
    grpc_routes: Cache<Object<GrpcRoute>>,
    listener_sets: Cache<Object<ListenerSet>>,
    route_filters: Cache<Object<HttpRouteFilter>>,
}

impl TopologyCache {
    /// For a kind that acts on listeners. It watches Gateways alone.
    pub fn listeners(watches: &mut Watches) -> Self {
        Self { gateways: watches.all(), routing: None, built: RefCell::default() }
    }

    /// For a kind that acts on route rules.
    pub fn routes(watches: &mut Watches) -> Self {
        let routing = Routing {
            namespaces: watches.all(),
            classes: watches.all(),
            http_routes: watches.all(),
            grpc_routes: watches.all(),
            listener_sets: watches.all(),
            route_filters: watches.all(),
        };
        Self { routing: Some(routing), ..Self::listeners(watches) }
    }

    /// The topology as it is now.
    pub fn current(&self) -> Arc<Topology> {
        let gateways = self.gateways.all();
        let inventory = match &self.routing {
            None => Inventory { gateways, ..Inventory::default() },
            Some(Routing { namespaces, classes, http_routes, grpc_routes, .. }) => Inventory {
                namespaces: namespaces.all(),
                classes: classes.all(),
                gateways,
                http_routes: http_routes.all(),
                grpc_routes: grpc_routes.all(),
            },
        };
        let extensions = self
            .routing
            .as_ref()
            .map(|routing| Extensions::new(routing.listener_sets.all(), routing.route_filters.all()));
        self.built.borrow_mut().get(&(), (inventory, extensions.unwrap_or_default()), |(inventory, extensions)| {
            Topology::with_extensions(inventory, extensions)
        })
    }
}
