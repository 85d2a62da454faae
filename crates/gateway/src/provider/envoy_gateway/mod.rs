//! Envoy Gateway: an EnvoyExtensionPolicy carries the filter, and an EnvoyPatchPolicy adds each cluster.

mod merged;
mod misdirected;
mod overrides;
mod resources;
mod route_order;
mod status;

use std::{collections::BTreeSet, sync::Arc};

use serde_json::json;
use statute_filter_core::backend::login;
use statute_filter_core::config::Naming;
use statute_object::{Address, Body, Canonical, Key, Object, Resource, Store};
use statute_policy::{Selection, Watches};
use statute_probe::Pod;
use statute_status::Gap;
use statute_topology::{Attachment, GatewayNode, Listener, Match, RouteRule};

use self::{
    overrides::ExtensionTargets,
    resources::{EnvoyExtensionPolicy, EnvoyPatchPolicy},
};
use crate::{
    FilterOverride, ProviderFlags,
    composition::Plugin,
    native::module::Module,
    provider::{
        implementation::{ClusterInputs, FilterInputs, Implementation},
        route_order::{GrpcPaths, Precedence, RouteFacts, Uncertainty},
        spec::{With, envoy_cluster, insert, target_ref},
    },
    resource::{GatewayResource, ProviderCaches, ResourceKind},
};

/// The labels by which a proxy's pod says whose it is.
const OWNER_NAME: &str = "gateway.envoyproxy.io/owning-gateway-name";
const OWNER_NAMESPACE: &str = "gateway.envoyproxy.io/owning-gateway-namespace";

pub(super) struct EnvoyGateway;

impl Implementation for EnvoyGateway {
    fn controller_names(&self) -> &'static [&'static str] {
        &["gateway.envoyproxy.io/gatewayclass-controller"]
    }

    fn watch(&self, flags: &ProviderFlags, caches: &mut ProviderCaches, watches: &mut Watches) {
        caches.watch::<EnvoyExtensionPolicy>(watches);
        caches.watch::<EnvoyPatchPolicy>(watches);
        caches.watch_other::<ExtensionTargets>(watches, Selection::default());
        caches.watch_other::<merged::Class>(watches, Selection::default());
        caches.watch_other::<merged::EnvoyProxy>(watches, Selection::default());
        if flags.verify_proxies {
            caches.watch_pods(watches, OWNER_NAME);
        }
    }

    fn parameters_resource(&self) -> Option<Resource> {
        Some(merged::EnvoyProxy::RESOURCE)
    }

    fn class_fault(&self, class: &Key, caches: &ProviderCaches) -> Option<String> {
        merged::fault(class, &caches.others(), &caches.others())
    }

    fn class_fault_in(&self, class: &Key, store: &Store) -> Option<String> {
        merged::fault(class, &store.objects(), &store.objects())
    }

    fn filter_resource(&self) -> Resource {
        EnvoyExtensionPolicy::RESOURCE
    }

    fn cluster_resource(&self) -> Resource {
        EnvoyPatchPolicy::RESOURCE
    }

    /// It has no field by which a module that has crashed is started again.
    fn filter_spec(&self, FilterInputs { gateway, plugin, module, prefetch, .. }: &FilterInputs<'_>) -> Canonical {
        let coming = prefetch.map(|coming| wasm(&coming.idle, &coming.module, true));
        let wasm: Vec<_> = [wasm(plugin, module, false)].into_iter().chain(coming).collect();
        Canonical::of(&With::field(json!({"targetRefs": [target_ref(gateway)]}), "wasm", wasm))
    }

    fn proxies_fetch_modules(&self) -> bool {
        true
    }

    fn cluster_spec(&self, inputs @ ClusterInputs { node, source, backend, .. }: &ClusterInputs<'_>) -> Canonical {
        let add = |name, backend| {
            json!({
                "type": "type.googleapis.com/envoy.config.cluster.v3.Cluster",
                "name": name,
                "operation": {"op": "add", "path": "", "value": envoy_cluster(name, backend)},
            })
        };
        let mut patches = vec![add(source.cluster().name, backend)];
        patches.extend(inputs.login.map(|service| add(login::CLUSTER, service)));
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
        overrides::find(node, address, ours.map(|ours| (&ours.meta, &*ours.content.ancestors)), &caches.others())
    }

    fn filter_override_in(&self, node: &GatewayNode, address: &Address, store: &Store) -> Option<FilterOverride> {
        let all = store.objects::<ExtensionTargets>();
        let ours = all.get(&address.key).filter(|ours| ours.meta.is_ours());
        overrides::find(
            node,
            address,
            ours.map(|ours| (&ours.meta, ours.readable().map_or(&[][..], ExtensionTargets::ancestors))),
            &all,
        )
    }

    /// It moves privileged ports up.
    fn proxy_ports(&self, port: u16, node: &GatewayNode) -> Vec<u16> {
        let moved = (port < 1024).then(|| port + 10_000);
        let is_free = |moved: &u16| node.all_listeners().all(|listener| listener.port != *moved);
        [port].into_iter().chain(moved.filter(is_free)).collect()
    }

    /// Anybody can put the labels on a pod, so they count only in the two namespaces where the proxies may run.
    fn pods(&self, gateway: &Key, flags: &ProviderFlags, caches: &ProviderCaches) -> Vec<Arc<Object<Pod>>> {
        let namespaces = BTreeSet::from([&flags.envoy_gateway_namespace, &gateway.namespace]);
        let pods = namespaces.into_iter().flat_map(|namespace| caches.pods(namespace, (OWNER_NAME, &gateway.name)));
        pods.filter(|pod| pod.meta.has_label((OWNER_NAMESPACE, &gateway.namespace))).collect()
    }

    fn stats_port(&self) -> (&'static str, u16) {
        ("metrics", 19001)
    }

    fn naming(&self) -> Naming {
        Naming::EnvoyGateway
    }

    fn rule_name(&self, attachment: &Attachment, rule: &RouteRule) -> String {
        let kind = attachment.kind.as_str().to_ascii_lowercase();
        format!("{kind}/{}/rule/{}", attachment.key, attachment.position(rule))
    }

    /// The name of a ListenerSet's listener has the set's namespace and name in it already.
    fn listener_name(&self, gateway: &Key, listener: &Listener) -> Option<String> {
        Some(format!("{gateway}/{}", listener.name))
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

/// One entry of a policy's `wasm`.
fn wasm<'a>(plugin: &'a Plugin, module: &Module, fail_open: bool) -> With<&'a Plugin> {
    let code = match module {
        Module::Image { image, image_pull_secret } => {
            let mut image = json!({"url": image});
            if let Some(name) = image_pull_secret {
                insert(&mut image, "pullSecretRef", json!({"group": "", "kind": "Secret", "name": name}));
            }
            json!({"type": "Image", "image": image})
        }
        Module::Url { url, sha256 } => json!({"type": "HTTP", "http": {"url": url, "sha256": sha256}}),
    };
    let (name, root) = match plugin {
        Plugin::Shim(_) => ("kuadrant-wasm-shim", "kuadrant_wasm_shim"),
        Plugin::Native { .. } => ("statute-filter", "statute_filter"),
    };
    With::field(json!({"name": name, "rootID": root, "failOpen": fail_open, "code": code}), "config", plugin)
}
