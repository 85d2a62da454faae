//! The objects that carry the filter to Istio and to Envoy Gateway.

use http::StatusCode;
use serde_json::{Value, json};
use statute_devcluster::StandInMode;
use statute_gateway::SHIM_IMAGE;
use statute_object::Resource;
use statute_status::{ConditionType, Phase};

use crate::{
    manifests::{LIMITADOR, entries, limit, object, route, shop},
    test_env::{PLUGIN, RATE_LIMIT, TestEnv, assert_calm, reason, yaml},
};

const A: &str = "RateLimitPolicy shop/a";
const B: &str = "RateLimitPolicy shop/b";
const FRAGMENT: &str = "ConfigMap statute-system/ratelimit.shop.gw";

const EXTENSION: &str = "EnvoyExtensionPolicy shop/kuadrant-gw";

/// The scopes of each action set.
fn scopes(filter: &Value) -> Vec<String> {
    let config = filter.pointer("/spec/pluginConfig").or(filter.pointer("/spec/wasm/0/config")).unwrap();
    let sets = config["actionSets"].as_array().into_iter().flatten();
    sets.map(|set| {
        set["actions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|action| action["scope"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    })
    .collect()
}

#[tokio::test]
async fn each_provider_gets_its_objects_and_they_are_repaired_and_removed() {
    let env = TestEnv::new().await;
    let controller = env.start(RATE_LIMIT, &[]).await;
    let config = yaml(
        r#"
services: {ratelimit-service: {type: ratelimit, endpoint: kuadrant-ratelimit-service, failureMode: allow, timeout: 100ms}}
actionSets:
- name: "0"
  routeRuleConditions: {hostnames: [web.test], predicates: ["request.url_path == '/a' || request.url_path.startsWith('/a/')"]}
  actions: [{service: ratelimit-service, scope: shop/a, conditionalData: [{data: [{expression: {key: limit.a__a5e58c6d, value: "1"}}]}]}]
"#,
    );
    let providers = [
        (
            "istio",
            PLUGIN,
            "/spec/pluginConfig",
            "EnvoyFilter shop/kuadrant-ratelimiting-gw",
            "/spec/configPatches/0/patch/value",
        ),
        (
            "envoy",
            EXTENSION,
            "/spec/wasm/0/config",
            "EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw",
            "/spec/jsonPatches/0/operation/value",
        ),
    ];
    for (class, filter, config_at, cluster, cluster_at) in providers {
        env.apply(&[&shop(class), &limit("a", 1)]).await;
        env.active(A).await;
        let written = env.get(filter).await;
        assert_eq!(written.pointer(config_at), Some(&config));
        assert_eq!(
            written["metadata"]["ownerReferences"][0]["uid"],
            env.get("Gateway shop/gw").await["metadata"]["uid"]
        );
        let endpoint =
            format!("{cluster_at}/load_assignment/endpoints/0/lb_endpoints/0/endpoint/address/socket_address");
        let address = json!({"address": "limitador-limitador.kuadrant-system.svc.cluster.local", "port_value": 8081});
        assert_eq!(env.get(cluster).await.pointer(&endpoint), Some(&address));

        env.patch(filter, json!({"spec": {"targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "other"}]}})).await;
        env.until(filter, |found| found["spec"] == written["spec"]).await;
        env.patch(FRAGMENT, json!({"data": {"fragment.json": "garbage"}})).await;
        env.until(FRAGMENT, |found| found["data"]["fragment.json"] != "garbage").await;
        env.patch(FRAGMENT, json!({"metadata": {"labels": null}})).await;
        env.until(FRAGMENT, |found| found["metadata"]["labels"]["statute.kuadrant.io/fragment"] == "ratelimit").await;
        for object in [filter, cluster, FRAGMENT] {
            env.delete(object).await;
            env.until(object, |_| true).await;
        }
        env.active(A).await;

        env.delete(A).await;
        for object in [filter, cluster, FRAGMENT] {
            env.until_gone(object).await;
        }
        env.until(LIMITADOR, |limitador| entries(limitador).is_empty()).await;
    }
    assert_calm(&controller);
}

#[tokio::test]
async fn refusals_and_overrides_reach_the_policies_that_they_hit() {
    let env = TestEnv::new().await;
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.proxy.fail(|call| (call.is_write() && call.uri.contains("/configmaps")).then_some(StatusCode::FORBIDDEN));
    env.apply(&[&shop("envoy"), &limit("a", 1), &limit("b", 2)]).await;
    let status = env
        .phase(A, Phase::Pending, "the API server refused ConfigMap statute-system/ratelimit.shop.gw: injected")
        .await;
    assert_eq!(reason(&status, ConditionType::ConfigurationUpToDate), "ConfigurationRejected");
    env.stand_ins.envoy_gateway.set(StandInMode::Refusing);
    env.proxy.fail(|_| None);
    env.phase(A, Phase::Pending, "Envoy Gateway says of EnvoyExtensionPolicy shop/kuadrant-gw: Accepted=False").await;
    env.stand_ins.envoy_gateway.set(StandInMode::Prompt);
    env.active(A).await;
    env.active(B).await;

    env.stand_ins.envoy_gateway.set(StandInMode::Paused);
    let before = env.get(EXTENSION).await;
    let overridden = |message: &str| {
        let mut ancestor = before["status"]["ancestors"][0].clone();
        let mut condition = ancestor["conditions"][0].clone();
        (condition["type"], condition["message"]) = ("Overridden".into(), message.into());
        ancestor["conditions"].as_array_mut().unwrap().push(condition);
        json!({"status": {"ancestors": [ancestor]}})
    };
    env.patch(EXTENSION, overridden("overridden for these routes: [other/a shop/b]")).await;
    env.phase(B, Phase::Scheduled, "another EnvoyExtensionPolicy overrides").await;
    assert_eq!(env.phases(A).await.last(), Some(&Phase::ActiveProtect));
    env.patch(EXTENSION, overridden("overridden somewhere")).await;
    env.phase(A, Phase::Scheduled, "another EnvoyExtensionPolicy overrides").await;
    assert_eq!(env.get(EXTENSION).await["spec"], before["spec"]);
}

/// An `EnvoyFilter` shaped as Kuadrant's, whose one action calls `service`.
fn kuadrants(service: &str) -> Value {
    let set = json!({"name": "x", "routeRuleConditions": {"hostnames": ["web.test"]}, "actions": [{"service": service, "scope": "x", "sources": ["x"]}]});
    let configuration = json!({"value": json!({"services": {}, "actionSets": [set]}).to_string()});
    let patch = json!({"operation": "INSERT_BEFORE", "value": {"typed_config": {"value": {"config": {"configuration": configuration}}}}});
    let mut filter = yaml(&object("networking.istio.io/v1alpha3", "EnvoyFilter", "kuadrant-gw", ""));
    filter["metadata"]["labels"] = json!({"kuadrant.io/managed": "true", "kuadrant.io/wasm": "true"});
    filter["spec"] = json!({"configPatches": [{"applyTo": "HTTP_FILTER", "patch": patch}]});
    filter
}

#[tokio::test]
async fn a_takeover_waits_for_tracing_and_for_another_image_but_not_for_a_log_level() {
    let env = TestEnv::new().await;
    let kuadrants = |image: &str, observability: &str| {
        let config = format!("{{services: {{}}, actionSets: [], observability: {observability}}}");
        let spec = format!("url: 'oci://{image}', pluginConfig: {config}");
        let labels = "namespace: shop, labels: {kuadrant.io/managed: 'true'}";
        object("extensions.istio.io/v1alpha1", "WasmPlugin", "kuadrant-gw", &spec).replace("namespace: shop", labels)
    };
    let logging = "{defaultLevel: DEBUG, httpHeaderIdentifier: x-request-id}";
    env.apply(&[&shop("istio"), &kuadrants(SHIM_IMAGE, "{tracing: {service: tracing-service}}"), &limit("a", 1)]).await;
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.phase(A, Phase::Pending, "since it holds tracing").await;
    env.apply(&[&kuadrants("mirror.test/shim:1", logging)]).await;
    env.phase(A, Phase::Pending, "since it runs oci://mirror.test/shim:1, and image in the ConfigMap").await;
    env.apply(&[&kuadrants(SHIM_IMAGE, logging)]).await;
    env.active(A).await;
}

#[tokio::test]
async fn a_takeover_compares_the_services_that_are_called_and_the_image_that_will_run() {
    let env = TestEnv::new().await;
    let kuadrants = |timeout: &str| {
        let service = |name, timeout| {
            format!("{name}: {{type: ratelimit, endpoint: limits, failureMode: allow, timeout: {timeout}}}")
        };
        let services = [service("ratelimit-service", timeout), service("ratelimit-check-service", "5s")].join(", ");
        let set = "{name: x, routeRuleConditions: {hostnames: [web.test]}, actions: [{service: ratelimit-service, scope: x}]}";
        let code = "{type: Image, image: {url: 'mirror.test/shim:1'}}";
        let spec = format!(
            "targetRefs: [{{group: gateway.networking.k8s.io, kind: Gateway, name: gw}}], \
             wasm: [{{code: {code}, config: {{services: {{{services}}}, actionSets: [{set}]}}}}]"
        );
        object("gateway.envoyproxy.io/v1alpha1", "EnvoyExtensionPolicy", "kuadrant-gw", &spec)
            .replace("namespace: shop", "namespace: shop, labels: {kuadrant.io/managed: 'true'}")
    };
    let module = "{apiVersion: v1, kind: ConfigMap, metadata: {name: filter-module, namespace: statute-system}, data: {image: mirror.test/filter:1}}";
    env.apply(&[&shop("envoy"), module, &kuadrants("100ms"), &limit("a", 1)]).await;
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.phase(A, Phase::Pending, "since it runs mirror.test/shim:1").await;
    env.apply(&[&kuadrants("1s")]).await;
    env.phase(A, Phase::Pending, "since its timeouts or failure modes differ").await;
}

#[tokio::test]
async fn nobody_elses_filter_or_auth_is_ever_dropped() {
    let env = TestEnv::new().await;
    env.apply(&[
        &shop("istio"),
        &object("extensions.istio.io/v1alpha1", "WasmPlugin", "kuadrant-gw", "url: example.com/mine"),
        &limit("a", 1),
    ])
    .await;
    env.cluster.apply(&kuadrants("auth-service")).await.unwrap();
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.phase(A, Phase::Pending, "WasmPlugin shop/kuadrant-gw is neither Statute's nor Kuadrant's").await;
    env.delete(PLUGIN).await;
    env.phase(A, Phase::Pending, "stays in charge until Statute's auth controller has published its share").await;
    assert_eq!(env.find(PLUGIN).await, None);

    env.cluster.apply(&kuadrants("ratelimit-service")).await.unwrap();
    env.active(A).await;
    assert_eq!(env.find("EnvoyFilter shop/kuadrant-gw").await, None);

    let fragment = json!({"format": 1, "sequence": 1, "table": [{"hosts": ["*.test"], "actions": [{"service": "auth-service", "scope": "guard"}]}]});
    let metadata = json!({"name": "auth.shop.gw", "namespace": "statute-system", "labels": {"statute.kuadrant.io/fragment": "auth"}});
    env.cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"fragment.json": fragment.to_string()}})).await.unwrap();
    env.until(PLUGIN, |filter| scopes(filter) == ["shop/a guard", "guard"]).await;
    env.delete("ConfigMap statute-system/auth.shop.gw").await;
    env.delete(A).await;
    env.until(PLUGIN, |filter| scopes(filter) == ["guard"]).await;
}

#[tokio::test]
async fn an_undecodable_object_stops_nothing_and_keeps_what_it_had_across_a_restart() {
    let env = TestEnv::without(&["HTTPRoute", RATE_LIMIT]).await;
    env.cluster
        .install_permissive(Resource::new("gateway.networking.k8s.io", "v1", "HTTPRoute", "httproutes"))
        .await
        .unwrap();
    env.cluster.install_permissive(Resource::new("kuadrant.io", "v1", RATE_LIMIT, "ratelimitpolicies")).await.unwrap();
    let controller = env.start(RATE_LIMIT, &["--grace-period=0s"]).await;
    env.apply(&[&shop("istio"), &limit("a", 1), &limit("b", 2)]).await;
    env.active(A).await;
    env.active(B).await;

    env.patch("HTTPRoute shop/a", yaml("spec: {rules: [{matches: [{path: {type: FromTheFuture}}]}]}")).await;
    env.patch(B, yaml("spec: {limits: {b: {rates: [{limit: many, window: 1m}]}}}")).await;
    env.phase(B, Phase::Rejected, "spec.limits.b.rates[0].limit: invalid type: string").await;
    drop(controller);
    let _controller = env.start(RATE_LIMIT, &["--grace-period=0s"]).await;
    env.apply(&[&route("c"), &limit("c", 3)]).await;
    env.active("RateLimitPolicy shop/c").await;
    assert_eq!(scopes(&env.get(PLUGIN).await), ["shop/a", "shop/c"]);
    assert_eq!(entries(&env.get(LIMITADOR).await), ["shop/a a 1", "shop/b b 2", "shop/c c 3"]);

    env.patch(LIMITADOR, yaml("spec: {listener: {http: {port: 80800}}}")).await;
    env.phase("RateLimitPolicy shop/c", Phase::Scheduled, "cannot be read (spec.listener.http.port").await;
    env.barrier(RATE_LIMIT).await;
    assert_eq!(scopes(&env.get(PLUGIN).await), ["shop/a", "shop/c"]);
}
