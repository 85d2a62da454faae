//! The real istiod. Envoy talks to it directly, with no agent in between.

use std::{fs, net::SocketAddr, process::Command};

use kube::api::DynamicObject;
use serde_json::{Value, json};
use statute_devcluster::{Process, Proxy};

use crate::{
    servers::{IMAGE, MODULE, MODULE_IMAGE, MODULE_URL},
    stack::{cluster, pod, program, run},
    test_env::TestEnv,
};

crate::cases::tests!(Istio; a_pod_without_the_label_shows_in_the_status, a_preflight_passes_by_the_recipe; a_crashed_module_is_reloaded;);

pub(crate) const LABEL: &str = "gateway.networking.k8s.io/gateway-name";

/// The last three settings leave out the filters that only Istio's build of Envoy has.
const SETTINGS: [(&str, &str); 11] = [
    ("POD_NAMESPACE", "istio-system"),
    ("ENABLE_CA_SERVER", "false"),
    ("PILOT_CERT_PROVIDER", "none"),
    ("XDS_AUTH_PLAINTEXT", "true"),
    ("INJECT_ENABLED", "false"),
    ("VALIDATION_ENABLED", "false"),
    ("ENABLE_LEADER_ELECTION", "false"),
    ("PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER", "false"),
    ("PILOT_ENABLE_METADATA_EXCHANGE", "false"),
    ("PILOT_ENABLE_ALPN_FILTER", "false"),
    ("PILOT_ENABLE_TELEMETRY_LABEL", "false"),
];

pub(crate) async fn start(env: &TestEnv, proxy: &Proxy) -> Process {
    env.apply(&["{apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}"]).await;
    // Istio's agent would pull the image, and hand Envoy a file.
    for (image, file) in [(IMAGE, &program("wasm_shim.wasm")), (MODULE_IMAGE, &*MODULE)] {
        proxy.substitute("wasmplugins", format!("oci://{image}"), format!("file://{}", file.display()));
    }
    proxy.substitute("wasmplugins", MODULE_URL.into(), format!("file://{}", MODULE.display()));
    let mesh = env.cluster.folder().join("mesh.yaml");
    fs::write(&mesh, "{enablePrometheusMerge: false, enableAutoMtls: false, defaultProviders: {metrics: []}}").unwrap();
    // A client sends a kubeconfig's token only over TLS.
    proxy.act_as(env.cluster.admin_token());
    let mut command = Command::new(program("pilot-discovery"));
    command.current_dir(env.cluster.folder()).envs(SETTINGS);
    command.args(["discovery", "--grpcAddr=127.0.0.1:15010", "--httpAddr=127.0.0.1:15080", "--ctrlz_port=0"]);
    command.args(["--secureGRPCAddr=", "--httpsAddr=", "--monitoringAddr=", "--meshConfig"]).arg(mesh);
    command.arg("--kubeconfig").arg(proxy.kubeconfig("").unwrap());
    run(env, command)
}

/// Makes the objects that Istio would make for a Gateway, with the pod at `admin`.
pub(crate) async fn bootstrap(env: &TestEnv, gateway: &str, admin: SocketAddr, labels: &Value) -> Value {
    let (namespace, gateway) = gateway.split_once('/').unwrap();
    let name = format!("{gateway}-istio");
    let ports = [80, 443, 8999].map(|port| json!({"name": format!("http-{port}"), "port": port}));
    let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": namespace});
    let rbac = "rbac.authorization.k8s.io";
    let objects = [
        ("v1", "ServiceAccount", json!({})),
        (
            &format!("{rbac}/v1"),
            "Role",
            json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]}),
        ),
        (
            &format!("{rbac}/v1"),
            "RoleBinding",
            json!({"subjects": [subject], "roleRef": {"apiGroup": rbac, "kind": "Role", "name": name}}),
        ),
        ("v1", "Service", json!({"spec": {"selector": labels, "ports": ports}})),
    ];
    for (api_version, kind, mut object) in objects {
        (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
        object["metadata"] = json!({"name": name, "namespace": namespace, "labels": labels});
        env.cluster.apply(&object).await.unwrap();
    }
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
    pod(env, metadata, json!({"serviceAccountName": name}), ("http-envoy-prom", admin)).await;

    let spec = json!({"audiences": ["istio-ca"], "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": name}});
    let request = http::Request::post(format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"))
        .header("content-type", "application/json")
        .body(
            json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec}).to_string().into(),
        );
    let answer: DynamicObject = env.cluster.client().request(request.unwrap()).await.unwrap();
    let credentials = json!({"key": "authorization", "value": format!("Bearer {}", answer.data["status"]["token"].as_str().unwrap())});
    let metadata = json!({
        "NAMESPACE": namespace,
        "SERVICE_ACCOUNT": name,
        "LABELS": labels,
        "CLUSTER_ID": "Kubernetes",
        "ISTIO_VERSION": "1.30.3",
    });
    let id = format!("router~{}~{name}.{namespace}~{namespace}.svc.cluster.local", admin.ip());
    let service = json!({"envoy_grpc": {"cluster_name": "xds-grpc"}, "initial_metadata": [credentials]});
    // Istio's proxies keep only some statistics.
    let kept = ["cluster_manager", "listener_manager", "server", "wasm"].map(|prefix| json!({"prefix": prefix}));
    json!({
        "stats_config": {"stats_matcher": {"inclusion_list": {"patterns": kept}}},
        "node": {"id": id, "cluster": name, "metadata": metadata},
        "dynamic_resources": {"ads_config": {"api_type": "DELTA_GRPC", "grpc_services": [service]}},
        "static_resources": {"clusters": [cluster("xds-grpc", 15010)]},
    })
}
