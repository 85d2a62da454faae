//! Envoy Gateway: an EnvoyExtensionPolicy carries the filter, and an EnvoyPatchPolicy adds each cluster.

mod misdirected;
mod overrides;
mod resources;
mod route_order;
mod status;

use serde_json::json;
use statute_object::{Address, Canonical, Key, Resource};
use statute_policy::{Selection, Watches};
use statute_status::Gap;
use statute_topology::{Attachment, GatewayNode, Listener, Match, RouteRule};

use self::{
    overrides::ExtensionTargets,
    resources::{EnvoyExtensionPolicy, EnvoyPatchPolicy},
};
use crate::{
    Config, FilterOverride, Settings,
    provider::{
        implementation::{ClusterInputs, Implementation},
        route_order::{GrpcPaths, Precedence, RouteFacts, Uncertainty},
        spec::{With, envoy_cluster, insert, target_ref},
    },
    resource::{GatewayResource, ProviderCaches, ResourceKind},
};

pub(super) struct EnvoyGateway;

impl Implementation for EnvoyGateway {
    fn controller_name(&self) -> &'static str {
        "gateway.envoyproxy.io/gatewayclass-controller"
    }

    fn watch(&self, caches: &mut ProviderCaches, watches: &mut Watches) {
        caches.watch::<EnvoyExtensionPolicy>(watches);
        caches.watch::<EnvoyPatchPolicy>(watches);
        caches.watch_other::<ExtensionTargets>(watches, Selection::default());
    }

    fn filter_resource(&self) -> Resource {
        EnvoyExtensionPolicy::RESOURCE
    }

    fn cluster_resource(&self) -> Resource {
        EnvoyPatchPolicy::RESOURCE
    }

    /// It has no field by which a module that has crashed is started again.
    fn filter_spec(&self, gateway: &Key, config: &Config, settings: &Settings, _: Option<&str>) -> Canonical {
        let mut image = json!({"url": settings.image()});
        if let Some(name) = settings.image_pull_secret() {
            insert(&mut image, "pullSecretRef", json!({"group": "", "kind": "Secret", "name": name}));
        }
        let wasm = json!({
            "name": "kuadrant-wasm-shim",
            "rootID": "kuadrant_wasm_shim",
            "failOpen": false,
            "code": {"type": "Image", "image": image},
        });
        let wasm = [With::field(wasm, "config", config)];
        Canonical::of(&With::field(json!({"targetRefs": [target_ref(gateway)]}), "wasm", wasm))
    }

    fn cluster_spec(&self, inputs @ ClusterInputs { node, source, backend, .. }: &ClusterInputs<'_>) -> Canonical {
        let mut patches = vec![json!({
            "type": "type.googleapis.com/envoy.config.cluster.v3.Cluster",
            "name": source.cluster().name,
            "operation": {"op": "add", "path": "", "value": envoy_cluster(*source, backend)},
        })];
        if inputs.refuses_misdirected {
            patches.extend(misdirected::patches(node));
        }
        Canonical::of(&json!({"targetRef": target_ref(node.key()), "type": "JSONPatch", "jsonPatches": patches}))
    }

    fn awaited(&self, address: &Address, stored: &GatewayResource, node: &GatewayNode) -> Option<Gap> {
        let success = if address.resource == EnvoyPatchPolicy::RESOURCE { "Programmed" } else { "Accepted" };
        status::awaited(address, stored, node, success)
    }

    fn filter_override(
        &self,
        node: &GatewayNode,
        address: &Address,
        ours: Option<&GatewayResource>,
        caches: &ProviderCaches,
    ) -> Option<FilterOverride> {
        overrides::find(node, address, ours, &caches.others())
    }

    /// It moves privileged ports up.
    fn proxy_ports(&self, port: u16, node: &GatewayNode) -> Vec<u16> {
        let moved = (port < 1024).then(|| port + 10_000);
        let is_free =
            |moved: &u16| node.listeners().iter().chain(node.http_listeners()).all(|listener| listener.port != *moved);
        [port].into_iter().chain(moved.filter(is_free)).collect()
    }

    fn grpc_paths(&self) -> GrpcPaths {
        route_order::GRPC_PATHS
    }

    fn precedence(&self, attachment: &Attachment, rule: &RouteRule, route_match: &Match) -> Precedence {
        route_order::precedence(attachment, rule, route_match)
    }

    /// The plain listeners of a port share their virtual hosts.
    fn routes_pick_listener(&self, listener: &Listener) -> bool {
        !listener.is_https()
    }

    fn uncertainty(&self, facts: &RouteFacts<'_>) -> Uncertainty {
        route_order::uncertainty(facts)
    }
}
