//! The real Envoy Gateway, and what its Envoy would be started with.

use std::{fs, net::SocketAddr, process::Command};

use serde_json::{Value, json};
use statute_devcluster::Process;
use statute_object::Resource;

use crate::{
    servers::CERTIFICATE,
    stack::{cluster, pod, program, run},
    test_env::TestEnv,
};

crate::cases::tests!(EnvoyGateway; another_extension_policy_shows_in_the_status, a_cookie_filter_opens_no_wider_rule;; a_rule_that_takes_a_cookie_rules_place_keeps_its_auth);

const CONFIG: &str = "
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyGateway
gateway: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}
extensionApis: {enableEnvoyPatchPolicy: true}
provider:
  type: Kubernetes
  kubernetes: {leaderElection: {disable: true}, proxyTopologyInjector: {disabled: true}}
";

pub(crate) async fn start(env: &TestEnv) -> Process {
    let filters = Resource::new("gateway.envoyproxy.io", "v1alpha1", "HTTPRouteFilter", "httproutefilters");
    env.cluster.install_permissive(filters).await.unwrap();
    let (certificate, key) = (CERTIFICATE.cert.pem(), CERTIFICATE.signing_key.serialize_pem());
    env.apply(&["{apiVersion: v1, kind: Namespace, metadata: {name: envoy-gateway-system}}"]).await;
    for name in ["envoy", "envoy-gateway", "envoy-oidc-hmac"] {
        let data = json!({"tls.crt": certificate, "tls.key": key, "ca.crt": certificate, "hmac-secret": "secret"});
        let metadata = json!({"name": name, "namespace": "envoy-gateway-system"});
        env.cluster
            .apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}))
            .await
            .unwrap();
    }
    let config = env.cluster.folder().join("envoy-gateway.yaml");
    fs::write(&config, CONFIG).unwrap();
    let mut command = Command::new(program("envoy-gateway"));
    command.args(["server", "--config-path"]).arg(config).env("KUBECONFIG", env.cluster.kubeconfig());
    run(env, command)
}

/// Makes the pod that Envoy Gateway's Deployment would, at `admin`.
pub(crate) async fn bootstrap(env: &TestEnv, gateway: &str, admin: SocketAddr) -> Value {
    let (namespace, name) = gateway.split_once('/').unwrap();
    let labels = json!({"gateway.envoyproxy.io/owning-gateway-namespace": namespace, "gateway.envoyproxy.io/owning-gateway-name": name});
    let metadata =
        json!({"name": format!("envoy-{namespace}-{name}"), "namespace": "envoy-gateway-system", "labels": labels});
    pod(env, metadata, json!({}), ("metrics", admin)).await;
    let file = |name: &str| json!({"filename": format!("/certs/{name}")});
    let clusters = [("xds_cluster", 18000), ("wasm_cluster", 18002)].map(|(name, port)| {
        let mut cluster = cluster(name, port);
        cluster["transport_socket"] = json!({"name": "envoy.transport_sockets.tls", "typed_config": {
            "@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
            "common_tls_context": {
                "tls_params": {"tls_maximum_protocol_version": "TLSv1_3"},
                "alpn_protocols": ["h2"],
                "tls_certificates": [{"certificate_chain": file("tls.crt"), "private_key": file("tls.key")}],
            },
        }});
        cluster
    });
    json!({
        "node": {"id": gateway, "cluster": gateway},
        "dynamic_resources": {"ads_config": {"api_type": "DELTA_GRPC", "grpc_services": [{"envoy_grpc": {"cluster_name": "xds_cluster"}}]}},
        "static_resources": {"clusters": clusters},
    })
}
