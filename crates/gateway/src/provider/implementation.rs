//! All that differs between gateway implementations.

use std::sync::Arc;

use statute_filter_core::config::Naming;
use statute_object::{Address, Canonical, Key, Object, Resource, Store};
use statute_policy::Watches;
use statute_probe::Pod;
use statute_status::{Gap, Obstacle};
use statute_topology::{Attachment, GatewayNode, Listener, Match, RouteRule};

use crate::{
    Backend, FilterOverride, ProviderFlags, Settings, Source,
    composition::Plugin,
    native::module::Module,
    prefetch::Prefetch,
    provider::route_order::{GrpcPaths, Precedence, RouteFacts, Uncertainty},
    resource::{GatewayResource, ProviderCaches},
};

pub(crate) trait Implementation {
    /// The `controllerName`s of its GatewayClasses. A flag can add others.
    fn controller_names(&self) -> &'static [&'static str];

    /// Watches the types below, and whatever else it reads.
    fn watch(&self, flags: &ProviderFlags, caches: &mut ProviderCaches, watches: &mut Watches);

    /// The type that holds a GatewayClass's parameters, if those matter.
    fn parameters_resource(&self) -> Option<Resource> {
        None
    }

    /// What in a class's parameters keeps the filter from running, as the rest of a sentence about the class.
    fn class_fault(&self, _class: &Key, _caches: &ProviderCaches) -> Option<String> {
        None
    }

    /// The same, from a store.
    fn class_fault_in(&self, _class: &Key, _store: &Store) -> Option<String> {
        None
    }

    /// The type that carries the filter.
    fn filter_resource(&self) -> Resource;

    /// The type that adds an Envoy cluster.
    fn cluster_resource(&self) -> Resource;

    /// The type in which Kuadrant carries the filter, if it is another than ours.
    fn kuadrants_filter_resource(&self) -> Option<Resource> {
        None
    }

    fn filter_spec(&self, inputs: &FilterInputs<'_>) -> Canonical;

    /// Whether Envoy fetches a module itself, and is not handed a file.
    fn proxies_fetch_modules(&self) -> bool {
        false
    }

    /// Whether the spec that follows this refusal leaves out its cause, so that nobody need be told of it.
    fn works_around(&self, _refusal: &str) -> bool {
        false
    }

    fn cluster_spec(&self, inputs: &ClusterInputs<'_>) -> Canonical;

    /// Whether the gateway reaches a source's backend by the mesh's mutual TLS.
    fn uses_mtls(&self, _source: Source, _settings: &Settings) -> bool {
        false
    }

    /// What is lacking before the gateway reports that it has taken one of our objects, if it reports at all.
    fn awaited(&self, _address: &Address, _stored: &GatewayResource, _node: &GatewayNode) -> Option<Gap> {
        None
    }

    /// Where the proxies do not run the filter at `address`. It is `ours` if we have written it.
    fn filter_override(
        &self,
        node: &GatewayNode,
        address: &Address,
        ours: Option<&GatewayResource>,
        caches: &ProviderCaches,
    ) -> Option<FilterOverride>;

    /// Why no proxy of a Gateway gets the filter at all, if none does.
    fn unfiltered(&self, _node: &GatewayNode, _caches: &ProviderCaches) -> Option<Arc<Obstacle>> {
        None
    }

    /// As [`Self::filter_override`], as far as the objects of [`Self::filter_resource`] in a store tell.
    fn filter_override_in(&self, _node: &GatewayNode, _address: &Address, _store: &Store) -> Option<FilterOverride> {
        None
    }

    /// Whether the filter runs on a listener that has no route.
    fn filters_bare_listeners(&self) -> bool {
        false
    }

    /// The ports on which the proxy may receive the requests for a listener's port.
    fn proxy_ports(&self, port: u16, _node: &GatewayNode) -> Vec<u16> {
        vec![port]
    }

    /// A Gateway's pods, ready or not.
    fn pods(&self, gateway: &Key, flags: &ProviderFlags, caches: &ProviderCaches) -> Vec<Arc<Object<Pod>>>;

    /// The name of the container port that serves Envoy's statistics, and its usual number.
    fn stats_port(&self) -> (&'static str, u16);

    /// How the filter is to read Envoy's names.
    fn naming(&self) -> Naming;

    /// What the names of a rule's routes in Envoy say of it.
    fn rule_name(&self, attachment: &Attachment, rule: &RouteRule) -> String;

    /// How the names of a listener's virtual hosts begin, if they are named after it.
    fn listener_name(&self, _gateway: &Key, _listener: &Listener) -> Option<String> {
        None
    }

    fn grpc_paths(&self) -> GrpcPaths;

    fn precedence(&self, attachment: &Attachment, rule: &RouteRule, route_match: &Match) -> Precedence;

    /// Whether the routes' hostnames, and not the listeners', decide which listener of a port takes a request.
    fn routes_pick_listener(&self, _listener: &Listener) -> bool {
        false
    }

    /// How the proxy may differ from [`Self::precedence`] for one rule.
    fn uncertainty(&self, facts: &RouteFacts<'_>) -> Uncertainty;
}

/// What the object that carries the filter is made from.
pub(crate) struct FilterInputs<'a> {
    pub(crate) gateway: &'a Key,
    pub(crate) plugin: &'a Plugin,
    pub(crate) module: &'a Module,
    /// Only for [`Implementation::proxies_fetch_modules`].
    pub(crate) prefetch: Option<&'a Prefetch>,
    /// What the API server said of the last write.
    pub(crate) refusal: Option<&'a str>,
}

/// What the object that adds a source's cluster is made from.
pub(crate) struct ClusterInputs<'a> {
    pub(crate) node: &'a GatewayNode,
    pub(crate) source: Source,
    pub(crate) backend: &'a Backend,
    /// The login service, which gets a cluster beside that one.
    pub(crate) login: Option<&'a Backend>,
    pub(crate) settings: &'a Settings,
    /// Whether it should also have misdirected requests answered with a 421.
    pub(crate) refuses_misdirected: bool,
}
