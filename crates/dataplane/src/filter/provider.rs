//! The two gateway implementations, and the specs that each needs.

use std::collections::BTreeMap;

use clap::{ArgAction, Args};
use serde::Serialize;
use serde_json::{Value, json};
use statute_object::{Canonical, Key, Resource};
use statute_status::GATEWAY_API;
use statute_topology::Site;

use super::{Backend, Config, Settings, Source, carrier, settings::Mtls};

/// The label by which Istio finds the pods of a Gateway.
pub(super) const GATEWAY_NAME: &str = "gateway.networking.k8s.io/gateway-name";

/// The field of a WasmPlugin whose value `FAIL_RELOAD` is refused before Istio 1.27.
pub(super) const FAIL_STRATEGY: &str = "failStrategy";

/// A gateway implementation that can run the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provider {
    /// Istio.
    Istio,
    /// Envoy Gateway.
    EnvoyGateway,
}

/// Which GatewayClasses belong to which implementation, and when their filters are taken over.
#[derive(Clone, Debug, Args)]
pub struct ProviderFlags {
    /// Further controller names that mean Istio, beside istio.io/gateway-controller
    #[arg(long, env = "ISTIO_GATEWAY_CONTROLLER_NAMES", value_delimiter = ',', value_name = "NAMES")]
    istio_controller_names: Vec<String>,

    /// Further controller names that mean Envoy Gateway, beside gateway.envoyproxy.io/gatewayclass-controller
    #[arg(long, env = "ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES", value_delimiter = ',', value_name = "NAMES")]
    envoy_gateway_controller_names: Vec<String>,

    /// Replace Kuadrant's filter even if it holds tracing, extensions or settings that would be lost
    #[arg(long, env = "STATUTE_TAKE_OVER_LOSSY_FILTERS", default_value_t = false, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(super) take_over_lossy_filters: bool,
}

impl ProviderFlags {
    pub(super) fn provider(&self, controller: &str) -> Option<Provider> {
        let among = |names: &[String]| names.iter().any(|name| name.trim() == controller);
        Provider::by_default_name(controller)
            .or(among(&self.istio_controller_names).then_some(Provider::Istio))
            .or(among(&self.envoy_gateway_controller_names).then_some(Provider::EnvoyGateway))
    }
}

impl Provider {
    pub(super) const ALL: [Self; 2] = [Self::Istio, Self::EnvoyGateway];

    pub(super) fn by_default_name(controller: &str) -> Option<Self> {
        match controller {
            "istio.io/gateway-controller" => Some(Self::Istio),
            "gateway.envoyproxy.io/gatewayclass-controller" => Some(Self::EnvoyGateway),
            _ => None,
        }
    }

    pub(super) fn filter_resource(self) -> Resource {
        match self {
            Self::Istio => carrier::WASM_PLUGIN,
            Self::EnvoyGateway => carrier::EXTENSION_POLICY,
        }
    }

    pub(super) fn cluster_resource(self) -> Resource {
        match self {
            Self::Istio => carrier::ENVOY_FILTER,
            Self::EnvoyGateway => carrier::PATCH_POLICY,
        }
    }

    /// The ports on which the proxy may receive a listener's requests. Envoy Gateway moves privileged ones up.
    pub(super) fn ports(self, port: u16, site: &Site) -> Vec<u16> {
        let moved = (self == Self::EnvoyGateway && port < 1024).then(|| port + 10_000);
        let is_free =
            |moved: &u16| site.listeners().iter().chain(site.http_listeners()).all(|listener| listener.port != *moved);
        [port].into_iter().chain(moved.filter(is_free)).collect()
    }

    /// With `reload`, a module that has crashed is started again. Envoy Gateway has no field for that.
    pub(super) fn filter_spec(self, gateway: &Key, config: &Config, settings: &Settings, reload: bool) -> Canonical {
        let image = settings.image.trim_start_matches("oci://");
        let secret = Some(&settings.image_pull_secret).filter(|name| !name.is_empty());
        match self {
            Self::Istio => {
                let mut spec =
                    json!({"targetRefs": [target(gateway)], "phase": "STATS", "url": format!("oci://{image}")});
                if let Some(name) = secret {
                    insert(&mut spec, "imagePullSecret", json!(name));
                }
                if reload {
                    insert(&mut spec, FAIL_STRATEGY, json!("FAIL_RELOAD"));
                }
                Canonical::of(&With::field(spec, "pluginConfig", config))
            }
            Self::EnvoyGateway => {
                let mut image = json!({"url": image});
                if let Some(name) = secret {
                    insert(&mut image, "pullSecretRef", json!({"group": "", "kind": "Secret", "name": name}));
                }
                let wasm = json!({
                    "name": "kuadrant-wasm-shim",
                    "rootID": "kuadrant_wasm_shim",
                    "failOpen": false,
                    "code": {"type": "Image", "image": image},
                });
                let wasm = [With::field(wasm, "config", config)];
                Canonical::of(&With::field(json!({"targetRefs": [target(gateway)]}), "wasm", wasm))
            }
        }
    }

    /// Whether the gateway reaches this controller's backend by the mesh's mutual TLS.
    pub(super) fn uses_mtls(self, source: Source, settings: &Settings) -> bool {
        let backend = if source == Source::Auth { Mtls::Authorino } else { Mtls::Limitador };
        self == Self::Istio && [Mtls::All, backend].contains(&settings.istio_mtls)
    }

    pub(super) fn cluster_spec(
        self,
        gateway: &Key,
        source: Source,
        backend: &Backend,
        settings: &Settings,
        further_patches: Vec<Value>,
    ) -> Canonical {
        let cluster = source.cluster();
        let address = json!({"socket_address": {"address": backend.host, "port_value": backend.port}});
        let mut value = json!({
            "name": cluster.name,
            "type": "STRICT_DNS",
            "connect_timeout": "1s",
            "lb_policy": "ROUND_ROBIN",
            "http2_protocol_options": {},
            "load_assignment": {"cluster_name": cluster.name, "endpoints": [{"lb_endpoints": [{"endpoint": {"address": address}}]}]},
        });
        if self.uses_mtls(source, settings) {
            insert(&mut value, "transport_socket", istio_mtls());
        }
        let patches = |first: Value| [vec![first], further_patches].concat();
        Canonical::of(&match self {
            // Before 1.27 Istio ignores an EnvoyFilter's targetRefs, and would patch the whole namespace.
            Self::Istio => json!({
                "workloadSelector": {"labels": {GATEWAY_NAME: gateway.name}},
                "configPatches": patches(json!({
                    "applyTo": "CLUSTER",
                    "match": {"cluster": {"service": backend.host}},
                    "patch": {"operation": "ADD", "value": value},
                })),
            }),
            Self::EnvoyGateway => json!({
                "targetRef": target(gateway),
                "type": "JSONPatch",
                "jsonPatches": patches(json!({
                    "type": "type.googleapis.com/envoy.config.cluster.v3.Cluster",
                    "name": cluster.name,
                    "operation": {"op": "add", "path": "", "value": value},
                })),
            }),
        })
    }
}

/// An object with one more field, which is too large to be copied into its tree.
#[derive(Serialize)]
struct With<T> {
    #[serde(flatten)]
    object: Value,
    #[serde(flatten)]
    large: BTreeMap<&'static str, T>,
}

impl<T> With<T> {
    fn field(object: Value, name: &'static str, value: T) -> Self {
        Self { object, large: [(name, value)].into() }
    }
}

fn target(gateway: &Key) -> impl Serialize {
    json!({"group": GATEWAY_API, "kind": "Gateway", "name": gateway.name})
}

fn insert(tree: &mut Value, field: &str, value: Value) {
    if let Some(object) = tree.as_object_mut() {
        object.insert(field.into(), value);
    }
}

/// The workload's certificate and the mesh's root, as the Istio agent serves them to its proxy.
fn istio_mtls() -> Value {
    let source = json!({"api_config_source": {"api_type": "GRPC", "grpc_services": [{"envoy_grpc": {"cluster_name": "sds-grpc"}}]}});
    json!({
        "name": "envoy.transport_sockets.tls",
        "typed_config": {
            "@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
            "common_tls_context": {
                "tls_certificate_sds_secret_configs": [{"name": "default", "sds_config": source}],
                "validation_context_sds_secret_config": {"name": "ROOTCA", "sds_config": source},
            },
        },
    })
}
