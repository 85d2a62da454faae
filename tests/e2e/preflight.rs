//! `statute preflight`.

use serde_json::json;
use statute_object::Resource;

use crate::{
    manifests::{LIMITADOR, auth, limit, object, shop, tls},
    test_env::{TestEnv, statute, yaml},
};

fn deployment(name: &str, metadata: &str, variables: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: kuadrant-system, {metadata}}},
          spec: {{selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: b}}}},
          spec: {{containers: [{{name: c, image: i, env: [{variables}]}}]}}}}}}}}"
    )
}

#[tokio::test]
async fn it_names_what_a_takeover_would_meet_and_the_remedy() {
    let env = TestEnv::without(&["Certificate", "DNSRecord"]).await;
    let kubeconfig = env.cluster.kubeconfig().display().to_string();
    let preflight = async |format: &'static str| {
        let kubeconfig = kubeconfig.clone();
        let run = move || statute(&["preflight", "--kubeconfig", &kubeconfig, "-o", format], "");
        let output = tokio::task::spawn_blocking(run).await.unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let keep = json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}});
    for kind in statute::KINDS.iter().skip(1) {
        env.patch(&format!("CustomResourceDefinition {}", kind.resource.definition()), keep.clone()).await;
    }
    let (code, findings) = preflight("json").await;
    let subjects: Vec<_> = yaml(&findings).as_array().unwrap().iter().map(|one| one["subject"].clone()).collect();
    assert_eq!(
        (code, json!(subjects)),
        (0, json!(["cert-manager", "dns-operator", "CustomResourceDefinition authpolicies.kuadrant.io"]))
    );

    for resource in [
        Resource::new("kuadrant.io", "v1beta1", "Kuadrant", "kuadrants"),
        Resource::new("maas.opendatahub.io", "v1", "Model", "models"),
    ] {
        env.cluster.install_permissive(resource).await.unwrap();
    }
    let owner = "ownerReferences: [{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, name: kuadrant.v1, uid: u}]";
    let variables = "{name: RELATED_IMAGE_WASMSHIM, value: mirror.test/shim}, {name: AUTH_SERVICE_TIMEOUT, value: 200ms}, \
         {name: RATELIMIT_REPORT_SERVICE_FAILURE_MODE, value: deny}";
    let traced = "observability: {dataPlane: {}, tracing: {defaultEndpoint: 'rpc://c:4317'}}";
    env.apply(&[
        &shop("envoy"),
        &auth("a", "typo"),
        &limit("a", 1),
        &tls("all", "gw", "2h"),
        &deployment("kuadrant-operator-controller-manager", owner, variables),
        &deployment("developer-portal-controller", "", ""),
        &object("kuadrant.io/v1beta1", "Kuadrant", "kuadrant", &format!("mtls: {{enable: true, limitador: false}}, {traced}")),
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: envoy-gateway-config, namespace: shop}, data: {envoy-gateway.yaml: 'extensionApis: {}'}}",
    ])
    .await;
    env.delete(LIMITADOR).await;
    let (code, text) = preflight("text").await;
    assert_eq!(code, 1, "{text}");
    insta::assert_snapshot!("preflight", text);

    // One blocked limit holds up a takeover, though its policy is active.
    let rates = "rates: [{limit: 1, window: 1m}]";
    let limits =
        format!("limits: {{all: {{{rates}}}, each: {{{rates}, counters: [{{expression: auth.identity.x}}]}}}}");
    env.apply(&[&crate::manifests::policy("RateLimitPolicy", "b", "HTTPRoute/b", &limits)]).await;
    assert!(preflight("text").await.1.contains("statute explain ratelimitpolicy/b"));
}
