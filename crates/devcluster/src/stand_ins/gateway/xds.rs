//! A proxy's configuration, as the files that Envoy watches.

use std::{collections::BTreeMap, net::SocketAddr, path::Path};

use serde_json::{Value, json};
use statute_topology::Listener;

use super::{
    Site,
    snapshot::{Gateway, Provider},
};
use crate::envoy::{cluster, connection_manager, socket_address, tls_socket, wasm_filter};

/// The name of the HTTP filter, and of the cluster that echoes.
pub(super) const FILTER: &str = "wasm";
pub(super) const ECHO: &str = "echo";

pub(super) const CLUSTERS: &str = "clusters";
pub(super) const LISTENERS: &str = "listeners";

/// One file, and the resources of one type that it holds.
pub(super) struct File {
    pub(super) name: String,
    pub(super) resources: Vec<Value>,
}

pub(super) fn cluster_name(service: &str, is_http2: bool) -> String {
    format!("{service}{}", if is_http2 { "|h2c" } else { "" })
}

/// How Envoy is told of a file.
pub(super) fn source(folder: &Path, name: &str) -> Value {
    json!({"path_config_source": {"path": folder.join(name).with_extension("json")}})
}

/// The files in the order in which to write them, so that none refers to one that is missing.
///
/// Istio keeps the filter apart from the listeners and runs it on every request. Envoy Gateway puts it into each listener,
/// and switches it on for each route.
pub(super) fn files(site: &Site, gateway: &Gateway<'_>, folder: &Path, ports: &BTreeMap<u16, SocketAddr>) -> Vec<File> {
    let mut files = vec![File::new(CLUSTERS, "cluster.v3.Cluster", clusters(site, gateway))];
    let filter = gateway.plugin().map(|plugin| {
        let config =
            if plugin.sha256 == site.sha256 { wasm_filter(&site.module, &plugin.configuration) } else { refusal() };
        if gateway.provider == Provider::EnvoyGateway {
            return json!({"name": FILTER, "disabled": true, "typed_config": config});
        }
        let types = [wasm_filter(&site.module, &Value::Null), refusal()].map(|one| one.get("@type").cloned());
        files.push(File::new(
            FILTER,
            "core.v3.TypedExtensionConfig",
            [json!({"name": FILTER, "typed_config": config})],
        ));
        json!({"name": FILTER, "config_discovery": {"config_source": source(folder, FILTER), "type_urls": types}})
    });
    let mut listeners = Vec::new();
    for (port, address) in ports {
        let on_port = gateway.node.http_listeners().map(AsRef::as_ref).filter(|listener| listener.port == *port);
        let (secure, plain): (Vec<&Listener>, Vec<_>) = on_port.partition(|listener| listener.is_https());
        let groups = if plain.is_empty() { secure.chunks(1).collect() } else { vec![&plain[..]] };
        let mut chains = Vec::new();
        for group in groups {
            let own = group.first().filter(|listener| listener.is_https());
            let name = format!("routes-{port}-{}", own.map_or("", |listener| &listener.name).replace(['/', '.'], "-"));
            let hosts = gateway.virtual_hosts(group, &site.upstreams);
            files.push(File::new(
                &name,
                "route.v3.RouteConfiguration",
                [json!({"name": name, "virtual_hosts": hosts})],
            ));
            let routes = json!({"route_config_name": name, "config_source": source(folder, &name)});
            let names: Vec<_> = own.iter().filter_map(|listener| listener.hostname.as_ref()).collect();
            chains.push(json!({
                "filter_chain_match": {"server_names": names},
                "transport_socket": own.map(|_| tls_socket(&site.folder)),
                "filters": [connection_manager(("rds", routes), filter.as_slice())],
            }));
        }
        let inspector = json!({"name": "tls", "typed_config": {"@type": "type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector"}});
        let filters = Vec::from_iter(plain.is_empty().then_some(inspector));
        let address = socket_address(*address);
        let buffer = if gateway.provider == Provider::Istio { 1 << 20 } else { 32 << 10 };
        listeners.extend((!chains.is_empty()).then(
            || json!({"name": port.to_string(), "address": address, "listener_filters": filters, "filter_chains": chains, "per_connection_buffer_limit_bytes": buffer}),
        ));
    }
    files.push(File::new(LISTENERS, "listener.v3.Listener", listeners));
    files
}

fn clusters(Site { upstreams, .. }: &Site, gateway: &Gateway<'_>) -> Vec<Value> {
    let services = upstreams.services.iter().map(|(service, address)| (service.to_string(), *address));
    let services = services.chain([(ECHO.into(), upstreams.echo)]);
    let both = |(name, address): (String, _)| {
        [false, true].map(|is_http2| cluster(&cluster_name(&name, is_http2), address, is_http2))
    };
    let backends = [
        ("kuadrant-auth", "kuadrant-auth-service", upstreams.authorino),
        ("kuadrant-ratelimiting", "kuadrant-ratelimit-service", upstreams.limitador),
        ("kuadrant-auth", "statute-login-service", upstreams.login),
    ];
    let added = backends.into_iter().filter(|(patch, name, _)| gateway.adds_cluster(patch, name));
    services.flat_map(both).chain(added.map(|(_, name, address)| cluster(name, address, true))).collect()
}

/// What takes the place of a module that cannot be fetched.
fn refusal() -> Value {
    json!({
        "@type": "type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault",
        "abort": {"http_status": 500, "percentage": {"numerator": 100}},
    })
}

impl File {
    fn new(name: &str, r#type: &str, resources: impl IntoIterator<Item = Value>) -> Self {
        let mut resources = Vec::from_iter(resources);
        for fields in resources.iter_mut().filter_map(Value::as_object_mut) {
            fields.insert("@type".into(), format!("type.googleapis.com/envoy.config.{type}").into());
        }
        Self { name: name.into(), resources }
    }
}
