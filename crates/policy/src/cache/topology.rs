//! The topology, kept up to date from watches.

use std::{cell::RefCell, sync::Arc};

use statute_object::{Memo, Object, Objects};
use statute_topology::{
    Extensions, Gateway, GatewayClass, GrpcRoute, HttpRoute, HttpRouteFilter, Inventory, ListenerSet, Namespace,
    Topology,
};

use crate::{Cache, Watches};

/// Revises the topology when one of its objects has changed.
pub struct TopologyCache {
    gateways: Cache<Object<Gateway>>,
    sets: Option<ListenerSets>,
    routing: Option<Routing>,
    built: RefCell<Memo<(), (Inventory, Extensions), Topology>>,
}

struct ListenerSets {
    namespaces: Cache<Object<Namespace>>,
    listener_sets: Cache<Object<ListenerSet>>,
}

struct Routing {
    classes: Cache<Object<GatewayClass>>,
    http_routes: Cache<Object<HttpRoute>>,
    grpc_routes: Cache<Object<GrpcRoute>>,
    route_filters: Cache<Object<HttpRouteFilter>>,
}

impl TopologyCache {
    /// For a kind that acts on listeners. It watches Gateways alone.
    pub fn listeners(watches: &mut Watches) -> Self {
        Self { gateways: watches.all(), sets: None, routing: None, built: RefCell::default() }
    }

    /// For a kind that acts on the listeners of ListenerSets too.
    pub fn all_listeners(watches: &mut Watches) -> Self {
        let sets = ListenerSets { namespaces: watches.all(), listener_sets: watches.all() };
        Self { sets: Some(sets), ..Self::listeners(watches) }
    }

    /// For a kind that acts on route rules.
    pub fn routes(watches: &mut Watches) -> Self {
        let routing = Routing {
            classes: watches.all(),
            http_routes: watches.all(),
            grpc_routes: watches.all(),
            route_filters: watches.all(),
        };
        Self { routing: Some(routing), ..Self::all_listeners(watches) }
    }

    /// The topology as it is now.
    pub fn current(&self) -> Arc<Topology> {
        let (sets, routing) = (self.sets.as_ref(), self.routing.as_ref());
        let inventory = Inventory {
            namespaces: all(sets.map(|sets| &sets.namespaces)),
            classes: all(routing.map(|routing| &routing.classes)),
            gateways: self.gateways.all(),
            http_routes: all(routing.map(|routing| &routing.http_routes)),
            grpc_routes: all(routing.map(|routing| &routing.grpc_routes)),
        };
        let extensions = Extensions::new(
            all(sets.map(|sets| &sets.listener_sets)),
            all(routing.map(|routing| &routing.route_filters)),
        );
        self.built.borrow_mut().revise(&(), (inventory, extensions), |(inventory, extensions), last| {
            last.map_or(&Topology::default(), |(_, last)| last).revised(inventory, extensions)
        })
    }
}

fn all<T>(cache: Option<&Cache<Object<T>>>) -> Arc<Objects<T>> {
    cache.map(Cache::all).unwrap_or_default()
}
