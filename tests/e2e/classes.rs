//! GatewayClasses under which the filter runs and does not, in a cluster and in files.

use serde_json::Value;
use statute_object::Resource;
use statute_status::Phase;

use crate::{
    manifests::{auth, limit, object, shop},
    test_env::{AUTH, RATE_LIMIT, TestEnv, checked, kstatus, said, statute},
};

const FLAG: &str = "--istio-controller-names=mesh.test/own";
const ENVOY_GATEWAY: &str = "gateway.envoyproxy.io/gatewayclass-controller";

#[tokio::test]
async fn files_agree_with_the_cluster_on_which_classes_are_supported() {
    let (env, policies) = (TestEnv::new().await, [auth("a", "true"), limit("a", 1)].join("\n---\n"));
    let proxies = Resource::new("gateway.envoyproxy.io", "v1alpha1", "EnvoyProxy", "envoyproxies");
    env.apply(&[&shop("istio"), &policies]).await;
    assert_eq!(kstatus(&env.get("AuthPolicy shop/a").await), "InProgress", "no controller has seen it");
    let _controllers = [env.start(AUTH, &[FLAG]).await, env.start(RATE_LIMIT, &[FLAG]).await];
    env.cluster.install_permissive(proxies).await.unwrap();
    let table = [
        ("openshift.io/gateway-controller/v1", false, Phase::ActiveProtect, ""),
        ("mesh.test/own", true, Phase::ActiveProtect, ""),
        ("io.cilium/gateway-controller", false, Phase::Scheduled, "add that to --istio-controller-names"),
        (ENVOY_GATEWAY, false, Phase::ActiveProtect, ""),
        (ENVOY_GATEWAY, true, Phase::Scheduled, "has mergeGateways in the EnvoyProxy shop/shared"),
    ];
    for (number, (controller, is_merged, phase, because)) in table.into_iter().enumerate() {
        let parameters = "{group: gateway.envoyproxy.io, kind: EnvoyProxy, namespace: shop, name: shared}";
        let objects = [
            format!(
                "{{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {{name: c{number}}},
                  spec: {{controllerName: {controller}, parametersRef: {parameters}}}}}"
            ),
            object(&proxies.api_version(), proxies.kind, "shared", &format!("mergeGateways: {is_merged}")),
            shop(&format!("c{number}")),
            policies.clone(),
        ];
        env.apply(&objects.each_ref().map(String::as_str)).await;
        let output = statute(&["status", "-f", "-", "-o", "json", FLAG], objects.join("\n---\n"));
        let in_files: Value = serde_json::from_slice(&output.stdout).unwrap();
        for (position, kind) in [AUTH, RATE_LIMIT].into_iter().enumerate() {
            let offline = checked(&in_files["items"][position]["status"]);
            assert!(offline.phase == Some(phase) && offline.summary().contains(because), "{controller}: {offline:?}");
            env.phase(&format!("{kind} shop/a"), phase, offline.summary()).await;
        }
        let kubeconfig = env.cluster.kubeconfig().display().to_string();
        let answer = said(&["explain", "--request", "https://web.test/a", "-A", "--kubeconfig", &kubeconfig], "");
        assert_eq!(answer.contains("the filter does not run under"), phase == Phase::Scheduled, "{answer}");
    }
}
