//! The objects that carry the filter to Istio and to Envoy Gateway.

use http::StatusCode;
use serde_json::{Value, json};
use statute_devcluster::Mood;
use statute_object::Resource;
use statute_status::{ConditionType, Phase};

use crate::{
    manifests::{LIMITADOR, entries, limit, object, route, shop},
    scene::{PLUGIN, RATE_LIMIT, Scene, assert_calm, reason, yaml},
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
    let scene = Scene::new().await;
    let controller = scene.start(RATE_LIMIT, &[]).await;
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
        scene.apply(&[&shop(class), &limit("a", 1)]).await;
        scene.active(A).await;
        let written = scene.get(filter).await;
        assert_eq!(written.pointer(config_at), Some(&config));
        assert_eq!(
            written["metadata"]["ownerReferences"][0]["uid"],
            scene.get("Gateway shop/gw").await["metadata"]["uid"]
        );
        let endpoint =
            format!("{cluster_at}/load_assignment/endpoints/0/lb_endpoints/0/endpoint/address/socket_address");
        let address = json!({"address": "limitador-limitador.kuadrant-system.svc.cluster.local", "port_value": 8081});
        assert_eq!(scene.get(cluster).await.pointer(&endpoint), Some(&address));

        scene.patch(filter, json!({"spec": {"targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "other"}]}})).await;
        scene.until(filter, |found| found["spec"] == written["spec"]).await;
        scene.patch(FRAGMENT, json!({"data": {"fragment.json": "garbage"}})).await;
        scene.until(FRAGMENT, |found| found["data"]["fragment.json"] != "garbage").await;
        scene.patch(FRAGMENT, json!({"metadata": {"labels": null}})).await;
        scene.until(FRAGMENT, |found| found["metadata"]["labels"]["statute.kuadrant.io/fragment"] == "ratelimit").await;
        for object in [filter, cluster, FRAGMENT] {
            scene.delete(object).await;
            scene.until(object, |_| true).await;
        }
        scene.active(A).await;

        scene.delete(A).await;
        for object in [filter, cluster, FRAGMENT] {
            scene.until_gone(object).await;
        }
        scene.until(LIMITADOR, |limitador| entries(limitador).is_empty()).await;
    }
    assert_calm(&controller);
}

#[tokio::test]
async fn refusals_and_overrides_reach_the_policies_that_they_hit() {
    let scene = Scene::new().await;
    let _controller = scene.start(RATE_LIMIT, &[]).await;
    scene.proxy.fail(|call| (call.is_write() && call.uri.contains("/configmaps")).then_some(StatusCode::FORBIDDEN));
    scene.apply(&[&shop("envoy"), &limit("a", 1), &limit("b", 2)]).await;
    let status = scene
        .phase(A, Phase::Pending, "the API server refused ConfigMap statute-system/ratelimit.shop.gw: injected")
        .await;
    assert_eq!(reason(&status, ConditionType::ConfigurationUpToDate), "ConfigurationRejected");
    scene.stand_ins.envoy_gateway.set(Mood::Refusing);
    scene.proxy.fail(|_| None);
    scene.phase(A, Phase::Pending, "Envoy Gateway says of EnvoyExtensionPolicy shop/kuadrant-gw: Accepted=False").await;
    scene.stand_ins.envoy_gateway.set(Mood::Prompt);
    scene.active(A).await;
    scene.active(B).await;

    scene.stand_ins.envoy_gateway.set(Mood::Paused);
    let before = scene.get(EXTENSION).await;
    let overridden = |message: &str| {
        let mut ancestor = before["status"]["ancestors"][0].clone();
        let mut condition = ancestor["conditions"][0].clone();
        (condition["type"], condition["message"]) = ("Overridden".into(), message.into());
        ancestor["conditions"].as_array_mut().unwrap().push(condition);
        json!({"status": {"ancestors": [ancestor]}})
    };
    scene.patch(EXTENSION, overridden("overridden for these routes: [other/a shop/b]")).await;
    scene.phase(B, Phase::Scheduled, "another EnvoyExtensionPolicy overrides").await;
    assert_eq!(scene.phases(A).await.last(), Some(&Phase::ActiveProtect));
    scene.patch(EXTENSION, overridden("overridden somewhere")).await;
    scene.phase(A, Phase::Scheduled, "another EnvoyExtensionPolicy overrides").await;
    assert_eq!(scene.get(EXTENSION).await["spec"], before["spec"]);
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
async fn nobody_elses_filter_or_auth_is_ever_dropped() {
    let scene = Scene::new().await;
    scene
        .apply(&[
            &shop("istio"),
            &object("extensions.istio.io/v1alpha1", "WasmPlugin", "kuadrant-gw", "url: example.com/mine"),
            &limit("a", 1),
        ])
        .await;
    scene.cluster.apply(&kuadrants("auth-service")).await.unwrap();
    let _controller = scene.start(RATE_LIMIT, &[]).await;
    scene.phase(A, Phase::Pending, "WasmPlugin shop/kuadrant-gw is neither Statute's nor Kuadrant's").await;
    scene.delete(PLUGIN).await;
    scene.phase(A, Phase::Pending, "stays in charge until Statute's auth controller has published its share").await;
    assert_eq!(scene.find(PLUGIN).await, None);

    scene.cluster.apply(&kuadrants("ratelimit-service")).await.unwrap();
    scene.active(A).await;
    assert_eq!(scene.find("EnvoyFilter shop/kuadrant-gw").await, None);

    let fragment = json!({"format": 1, "sequence": 1, "table": [{"hosts": ["*.test"], "actions": [{"service": "auth-service", "scope": "guard"}]}]});
    let metadata = json!({"name": "auth.shop.gw", "namespace": "statute-system", "labels": {"statute.kuadrant.io/fragment": "auth"}});
    scene.cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"fragment.json": fragment.to_string()}})).await.unwrap();
    scene.until(PLUGIN, |filter| scopes(filter) == ["shop/a guard", "guard"]).await;
    scene.delete("ConfigMap statute-system/auth.shop.gw").await;
    scene.delete(A).await;
    scene.until(PLUGIN, |filter| scopes(filter) == ["guard"]).await;
}

#[tokio::test]
async fn an_undecodable_object_stops_nothing_and_keeps_what_it_had_across_a_restart() {
    let scene = Scene::without(&["HTTPRoute", RATE_LIMIT]).await;
    scene
        .cluster
        .install_permissive(Resource::new("gateway.networking.k8s.io", "v1", "HTTPRoute", "httproutes"))
        .await
        .unwrap();
    scene
        .cluster
        .install_permissive(Resource::new("kuadrant.io", "v1", RATE_LIMIT, "ratelimitpolicies"))
        .await
        .unwrap();
    let controller = scene.start(RATE_LIMIT, &["--grace-period=0s"]).await;
    scene.apply(&[&shop("istio"), &limit("a", 1), &limit("b", 2)]).await;
    scene.active(A).await;
    scene.active(B).await;

    scene.patch("HTTPRoute shop/a", yaml("spec: {rules: [{matches: [{path: {type: FromTheFuture}}]}]}")).await;
    scene.patch(B, yaml("spec: {limits: {b: {rates: [{limit: many, window: 1m}]}}}")).await;
    scene.phase(B, Phase::Rejected, "spec.limits.b.rates[0].limit: invalid type: string").await;
    drop(controller);
    let _controller = scene.start(RATE_LIMIT, &["--grace-period=0s"]).await;
    scene.apply(&[&route("c"), &limit("c", 3)]).await;
    scene.active("RateLimitPolicy shop/c").await;
    assert_eq!(scopes(&scene.get(PLUGIN).await), ["shop/a", "shop/c"]);
    assert_eq!(entries(&scene.get(LIMITADOR).await), ["shop/a a 1", "shop/b b 2", "shop/c c 3"]);

    scene.patch(LIMITADOR, yaml("spec: {listener: {http: {port: 80800}}}")).await;
    scene.phase("RateLimitPolicy shop/c", Phase::Scheduled, "cannot be read (spec.listener.http.port").await;
    scene.barrier(RATE_LIMIT).await;
    assert_eq!(scopes(&scene.get(PLUGIN).await), ["shop/a", "shop/c"]);
}
