//! The setting that names the filter's module, and the objects of a Gateway that changes between the two.

use futures::future::join_all;
use http::StatusCode;
use serde_json::{Value, json};
use statute_devcluster::{Controller, PromptProxies, StandInMode, eventually};
use statute_object::Key;
use statute_status::Phase;

use crate::{
    manifests::{auth, limit, object, policy, shop},
    test_env::{AUTH, PLUGIN, RATE_LIMIT, TestEnv, controller, until_metric},
};

const SETTING: &str = "ConfigMap statute-system/filter-module";
const IMAGE: &str = "registry.test/statute/filter:1";
const POLICY: &str = "EnvoyExtensionPolicy shop/kuadrant-gw";

/// No proxy runs here.
const FLAGS: [&str; 2] = ["--verify-proxies=false", "--grace-period=0s"];

fn setting(name: &str, data: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: statute-system}}, data: {{{data}}}}}"
    )
}

async fn set(env: &TestEnv, data: &str) {
    env.apply(&[&setting("filter-module", data)]).await;
}

fn sources(filter: &Value) -> Vec<&str> {
    filter["spec"]["pluginConfig"]["sources"].as_object().into_iter().flatten().map(|(name, _)| &**name).collect()
}

fn runs_shim(filter: &Value) -> bool {
    filter["spec"]["url"].as_str().unwrap().contains("wasm-shim")
        && filter["spec"]["pluginConfig"]["actionSets"].is_array()
}

async fn until_event(env: &TestEnv, map: &str, words: &str) {
    let has_it = async || {
        let events = env.cluster.list("Event").await?;
        let is_it = |event: &Value| {
            (&event["regarding"]["name"], &event["reason"]) == (&json!(map), &json!("SettingsIgnored"))
                && event["note"].as_str().unwrap().contains(words)
        };
        anyhow::ensure!(events.iter().any(is_it), "there is none");
        Ok(())
    };
    eventually(words, has_it).await.unwrap();
}

#[tokio::test]
async fn a_gateway_switches_once_every_source_can_and_then_rests() {
    let env = TestEnv::new().await;
    let mut controllers = join_all([AUTH, RATE_LIMIT].map(|kind| env.start(kind, &FLAGS))).await;
    env.apply(&[&shop("istio"), &auth("a", "true"), &limit("a", 1)]).await;
    join_all(["AuthPolicy shop/a", "RateLimitPolicy shop/a"].map(|policy| env.active(policy))).await;
    let before = env.until(PLUGIN, runs_shim).await;

    set(&env, &format!("image: '{IMAGE}', gateways: shop/other")).await;
    env.barrier(AUTH).await;
    assert!(env.find("ConfigMap statute-system/auth-v2.shop.gw").await.is_none());

    // The limits' controller is down, so its share exists only for wasm-shim.
    controllers.pop();
    set(&env, &format!("image: '{IMAGE}', imagePullSecret: pull")).await;
    env.until("ConfigMap statute-system/auth-v2.shop.gw", |_| true).await;
    env.assert_no_more_writes(AUTH).await;
    assert_eq!(env.get(PLUGIN).await["spec"], before["spec"]);

    controllers.push(env.start(RATE_LIMIT, &FLAGS).await);
    let filter = env.until(PLUGIN, |filter| sources(filter) == ["auth", "ratelimit"]).await;
    assert_eq!([&filter["spec"]["url"], &filter["spec"]["imagePullSecret"]], [&format!("oci://{IMAGE}"), "pull"]);
    env.until_gone("ConfigMap statute-system/ratelimit.shop.gw").await;
    env.until("EnvoyFilter shop/kuadrant-auth-gw", |cluster| cluster["spec"]["configPatches"][1].is_null()).await;
    env.assert_no_more_writes(AUTH).await;
    assert_eq!(env.phases("AuthPolicy shop/a").await.iter().filter(|phase| **phase == Phase::ActiveProtect).count(), 1);

    // Without the setting, and after an edit by hand, it keeps its module and its shares.
    env.delete(SETTING).await;
    for damage in [json!({"sources": {"auth": null}}), json!({"format": "two"})] {
        env.patch(PLUGIN, json!({"spec": {"url": "oci://other", "pluginConfig": damage}})).await;
        env.until(PLUGIN, |found| found["spec"]["url"] == filter["spec"]["url"] && sources(found).len() == 2).await;
    }

    set(&env, "").await;
    assert_eq!(env.until(PLUGIN, runs_shim).await["spec"], before["spec"]);
    env.until_gone("ConfigMap statute-system/auth-v2.shop.gw").await;
    env.assert_no_more_writes(RATE_LIMIT).await;
}

#[tokio::test]
async fn envoy_gateway_fetches_the_next_module_first_and_never_switches_to_one_that_it_cannot_get() {
    let env = TestEnv::new().await;
    let controller = env.start(RATE_LIMIT, &FLAGS).await;
    env.apply(&[&shop("envoy"), &limit("a", 1)]).await;
    env.active("RateLimitPolicy shop/a").await;
    let modules = |policy: &Value| -> Vec<Value> {
        policy["spec"]["wasm"].as_array().unwrap().iter().map(|one| json!([one["name"], one["failOpen"]])).collect()
    };
    let assert_rests_once_refused = async || {
        let judged = "/status/ancestors/0/conditions/0/observedGeneration";
        env.barrier(RATE_LIMIT).await;
        env.until(POLICY, |policy| policy.pointer(judged) == policy.pointer("/metadata/generation")).await;
        env.barrier(RATE_LIMIT).await;
        // A status that stays Pending is rewritten after a pause, which a barrier does not wait for.
        until_metric(&controller, "statute_queue_depth", |waiting| waiting == 0).await;
        env.assert_no_more_writes(RATE_LIMIT).await;
    };

    env.stand_ins.envoy_gateway.set(StandInMode::Refusing);
    let sha256 = "ab".repeat(32);
    set(&env, &format!("url: 'https://files.example.com/filter.wasm', sha256: {sha256}")).await;
    let both = [json!(["kuadrant-wasm-shim", false]), json!(["statute-filter", true])];
    env.until(POLICY, |policy| modules(policy) == both).await;
    env.phase("RateLimitPolicy shop/a", Phase::Pending, "the stand-in refuses").await;
    assert_rests_once_refused().await;
    assert_eq!(modules(&env.get(POLICY).await), both);

    env.stand_ins.envoy_gateway.set(StandInMode::Prompt);
    let policy = env.until(POLICY, |policy| modules(policy) == [json!(["statute-filter", false])]).await;
    assert_eq!(policy["spec"]["wasm"][0]["code"]["http"]["sha256"], sha256);
    env.active("RateLimitPolicy shop/a").await;

    // The next module must report a number that this one has never had.
    let number = |policy: &Value| policy["spec"]["wasm"][0]["config"]["sources"]["ratelimit"]["sequence"].clone();
    env.stand_ins.envoy_gateway.set(StandInMode::Refusing);
    set(&env, &format!("url: 'https://files.example.com/next.wasm', sha256: {sha256}")).await;
    env.until(POLICY, |policy| modules(policy).len() == 2).await;
    assert_rests_once_refused().await;
    let last = number(&env.get(POLICY).await);
    env.stand_ins.envoy_gateway.set(StandInMode::Prompt);
    env.until(POLICY, |policy| modules(policy).len() == 1 && number(policy) != last).await;
}

#[tokio::test]
async fn a_replica_that_leads_again_asks_the_proxies_again() {
    let env = TestEnv::new().await;
    let elected = async |kind| {
        let mut command = controller(kind);
        command.arg("--lease-duration=6s");
        Controller::start(&env.cluster, command, Some(&env.proxy)).await.unwrap()
    };
    let replicas = join_all([AUTH, RATE_LIMIT].map(elected)).await;
    let mut proxies = PromptProxies::start(&env.cluster).await.unwrap();
    env.apply(&[&shop("istio"), &auth("a", "true"), &limit("a", 1)]).await;
    proxies.add(&Key::new("shop", "gw")).await.unwrap();
    let policies = ["AuthPolicy shop/a", "RateLimitPolicy shop/a"];
    join_all(policies.map(|policy| env.active(policy))).await;

    env.proxy.fail(|call| call.uri.contains("/leases").then_some(StatusCode::INTERNAL_SERVER_ERROR));
    join_all(replicas.iter().map(|replica| until_metric(replica, "statute_leader", |leads| leads == 0))).await;
    proxies.unload();
    env.proxy.fail(|_| None);
    join_all(policies.map(|policy| env.phase(policy, Phase::Pending, "may still be fetching the module"))).await;
}

#[tokio::test]
async fn a_gateway_that_wasm_shim_has_no_room_for_stays() {
    let env = TestEnv::new().await;
    set(&env, &format!("image: '{IMAGE}'")).await;
    let _controller = env.start(AUTH, &FLAGS).await;
    // wasm-shim's table would hold the long `when` once for each rule.
    let when = format!("when: [{{predicate: \"request.host != '{}'\"}}]", "x".repeat(8000));
    let routes = (0..10).map(|route| {
        let rules: Vec<_> =
            (0..16).map(|rule| format!("{{matches: [{{path: {{value: /{route}/{rule}}}}}]}}")).collect();
        let name = format!("r{route}");
        let spec = format!("parentRefs: [{{name: gw}}], rules: [{}]", rules.join(", "));
        let rules = format!("{when}, rules: {{authentication: {{any: {{anonymous: {{}}}}}}}}");
        [
            object("gateway.networking.k8s.io/v1", "HTTPRoute", &name, &spec),
            policy(AUTH, &name, &format!("HTTPRoute/{name}"), &rules),
        ]
    });
    env.apply(&[&shop("istio"), &routes.flatten().collect::<Vec<_>>().join("\n---\n")]).await;
    env.until_settled(AUTH).await;
    set(&env, "").await;
    until_event(&env, "filter-module", "Gateway shop/gw stays on Statute's filter").await;
    assert_eq!(sources(&env.get(PLUGIN).await), ["auth"]);
}

#[tokio::test]
async fn void_settings_show_as_an_event_and_a_metric_until_they_are_mended() {
    let env = TestEnv::new().await;
    let controller = env.start(RATE_LIMIT, &FLAGS).await;
    for (name, void, cause) in [
        ("filter-settings", "authTimeout: soon", "data.authTimeout"),
        ("filter-module", "url: 'https://a.test'", "needs sha256"),
    ] {
        env.apply(&[&setting(name, void)]).await;
        until_event(&env, name, cause).await;
        until_metric(&controller, &format!(r#"statute_settings_ignored{{configmap="{name}""#), |value| value == 1)
            .await;
        env.apply(&[&setting(name, "")]).await;
        env.barrier(RATE_LIMIT).await;
        assert!(!controller.metrics().await.unwrap().contains("statute_settings_ignored{"));
    }
}
