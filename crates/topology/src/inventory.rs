//! The objects that a topology is built from.

use std::sync::Arc;

use statute_object::{Key, Meta, Object, Objects, differences, within};

use crate::{Gateway, GatewayClass, GrpcRoute, HttpRoute, HttpRouteFilter, ListenerSet, Namespace, Route, RouteKind};

/// The objects that a topology is built from. A kind that acts on listeners needs only `gateways`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each field holds the objects of its type")]
pub struct Inventory {
    pub namespaces: Arc<Objects<Namespace>>,
    pub classes: Arc<Objects<GatewayClass>>,
    pub gateways: Arc<Objects<Gateway>>,
    pub http_routes: Arc<Objects<HttpRoute>>,
    pub grpc_routes: Arc<Objects<GrpcRoute>>,
}

/// The objects of optional types that a topology is built from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extensions {
    pub(crate) listener_sets: Arc<Objects<ListenerSet>>,
    pub(crate) route_filters: Arc<Objects<HttpRouteFilter>>,
}

impl Extensions {
    /// A type that is not installed has no objects.
    pub fn new(listener_sets: Arc<Objects<ListenerSet>>, route_filters: Arc<Objects<HttpRouteFilter>>) -> Self {
        Self { listener_sets, route_filters }
    }
}

/// A route of either kind.
#[derive(Clone, Copy)]
pub(crate) struct StoredRoute<'a> {
    pub(crate) kind: RouteKind,
    pub(crate) meta: &'a Meta,
    /// Absent if it cannot be read.
    pub(crate) body: Option<&'a Arc<Route>>,
}

impl<'a> StoredRoute<'a> {
    fn http(route: &'a Arc<Object<HttpRoute>>) -> Self {
        Self { kind: RouteKind::Http, meta: &route.meta, body: route.readable().map(|body| &body.0) }
    }

    fn grpc(route: &'a Arc<Object<GrpcRoute>>) -> Self {
        Self { kind: RouteKind::Grpc, meta: &route.meta, body: route.readable().map(|body| &body.0) }
    }
}

impl Inventory {
    pub(crate) fn without_routes(&self) -> Self {
        Self { http_routes: Arc::default(), grpc_routes: Arc::default(), ..self.clone() }
    }

    /// The same, with each route under its own key, since that is how it is found.
    pub(crate) fn rekeyed(&self) -> Self {
        Self { http_routes: rekeyed(&self.http_routes), grpc_routes: rekeyed(&self.grpc_routes), ..self.clone() }
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = StoredRoute<'_>> {
        self.http_routes.values().map(StoredRoute::http).chain(self.grpc_routes.values().map(StoredRoute::grpc))
    }

    pub(crate) fn routes_in<'a>(&'a self, namespace: &'a Arc<str>) -> impl Iterator<Item = StoredRoute<'a>> {
        let http = within(&self.http_routes, namespace).map(|(_, route)| StoredRoute::http(route));
        http.chain(within(&self.grpc_routes, namespace).map(|(_, route)| StoredRoute::grpc(route)))
    }

    pub(crate) fn route(&self, kind: RouteKind, key: &Key) -> Option<StoredRoute<'_>> {
        match kind {
            RouteKind::Http => self.http_routes.get(key).map(StoredRoute::http),
            RouteKind::Grpc => self.grpc_routes.get(key).map(StoredRoute::grpc),
        }
    }

    /// The routes that have come, gone or changed, in order.
    pub(crate) fn routes_changed_since(&self, earlier: &Self) -> Vec<(RouteKind, Key)> {
        let http = changed(&earlier.http_routes, &self.http_routes).map(|key| (RouteKind::Http, key));
        http.chain(changed(&earlier.grpc_routes, &self.grpc_routes).map(|key| (RouteKind::Grpc, key))).collect()
    }
}

fn rekeyed<T>(objects: &Objects<T>) -> Arc<Objects<T>> {
    Arc::new(objects.values().map(|object| (object.meta.key(), object.clone())).collect())
}

/// The objects that have come, gone or changed, in order.
pub(crate) fn changed<T: Eq>(old: &Arc<Objects<T>>, new: &Arc<Objects<T>>) -> impl Iterator<Item = Key> + use<T> {
    let key = |object: &Object<T>| object.meta.key();
    let changes = (!Arc::ptr_eq(old, new)).then(|| differences(old.values(), new.values(), key));
    changes.into_iter().flatten().filter_map(move |(old, new)| new.or(old).as_deref().map(key))
}
