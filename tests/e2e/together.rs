//! The three controllers that share a Gateway's filter.

use futures::future::join_all;
use serde_json::{Value, json};
use statute_devcluster::{Controller, StandInMode};
use statute_status::Phase;

use crate::{
    manifests::{LIMITADOR, auth, entries, limit, policy, route, shop, tokens},
    test_env::{AUTH, PLUGIN, RATE_LIMIT, TOKENS, TestEnv, assert_calm, missing, request, yaml},
};

const KINDS: [&str; 3] = [AUTH, RATE_LIMIT, TOKENS];
const ALL: [&str; 4] = ["ratelimit-check-service", "ratelimit-service", "auth-service", "ratelimit-report-service"];

fn of(kind: &str, route: &str) -> String {
    match kind {
        AUTH => auth(route, "true"),
        RATE_LIMIT => limit(route, 1),
        _ => tokens(route, 1),
    }
}

impl TestEnv {
    /// The three controllers, each with a policy in effect on the route `a`.
    async fn with_all_three() -> (Self, Vec<Controller>) {
        let env = Self::new().await;
        let controllers = join_all(KINDS.map(|kind| env.start(kind, &[]))).await;
        env.apply(&[&shop("istio")]).await;
        env.protect(&KINDS, "a").await;
        (env, controllers)
    }

    async fn protect(&self, kinds: &[&str], name: &str) {
        self.apply(&[&route(name)]).await;
        for kind in kinds {
            self.apply(&[&of(kind, name)]).await;
            self.active(&format!("{kind} shop/{name}")).await;
        }
    }

    async fn services(&self, path: &str) -> Vec<Value> {
        request(path).actions(&self.filter().await).into_iter().map(|mut action| action["service"].take()).collect()
    }
}

#[tokio::test]
async fn with_any_one_stopped_its_enforcement_stays_and_the_others_go_on() {
    let (env, mut controllers) = TestEnv::with_all_three().await;
    for ((stopped, controller), left) in KINDS.into_iter().zip(&mut controllers).zip([3, 3, 2]) {
        assert!(controller.stop().await.unwrap().success());
        assert_calm(controller);
        let (others, name): (Vec<_>, _) =
            (KINDS.into_iter().filter(|kind| *kind != stopped).collect(), stopped.to_lowercase());
        env.protect(&others, &name).await;
        assert_eq!(env.services("/a").await, ALL);
        assert_eq!(env.services(&format!("/{name}")).await.len(), left);
        *controller = env.start(stopped, &[]).await;
    }
}

#[tokio::test]
async fn two_writers_of_limitador_lose_nothing_and_come_to_rest() {
    let (env, controllers) = TestEnv::with_all_three().await;
    let names: Vec<_> = (0..20).map(|number| format!("r{number}")).collect();
    let add = async |name: &String| env.apply(&[&route(name), &limit(name, 1), &tokens(name, 2)]).await;
    join_all(names.iter().map(add)).await;
    for (name, kind) in names.iter().flat_map(|name| [(name, RATE_LIMIT), (name, TOKENS)]) {
        env.active(&format!("{kind} shop/{name}")).await;
    }
    assert_eq!(entries(&env.get(LIMITADOR).await).len(), 42);
    for _ in 0..2 {
        env.take_writes();
        join_all(KINDS.map(|kind| env.barrier(kind))).await;
    }
    assert_eq!(env.take_writes(), [""; 0]);
    controllers.iter().for_each(assert_calm);
}

#[tokio::test]
async fn a_limit_on_the_caller_waits_for_its_export_and_runs_after_auth() {
    let (env, _controllers) = TestEnv::with_all_three().await;
    env.apply(&[&limit("a", 1).replace("rates:", "counters: [{expression: auth.identity.user}], rates:")]).await;
    let status = env.phase("RateLimitPolicy shop/a", Phase::Scheduled, "exports auth.identity.user").await;
    assert_eq!(missing(&status), ["AuthPolicy shop/auth.identity.user"]);
    let export = "spec: {rules: {response: {success: {filters: {identity: {json: {properties: {user: {expression: auth.identity.sub}}}}}}}}}";
    env.patch("AuthPolicy shop/a", yaml(export)).await;
    env.active("RateLimitPolicy shop/a").await;
    assert_eq!(env.services("/a").await, [ALL[0], ALL[2], ALL[1], ALL[3]]);
    let hits = |action: &Value| action["conditionalData"][0]["data"][1]["expression"].clone();
    let actions = request("/a").actions(&env.filter().await);
    let addend = |value| json!({"key": "ratelimit.hits_addend", "value": value});
    assert_eq!(
        [hits(&actions[0]), hits(&actions[3])],
        [addend("0"), addend(r#"responseBodyJSON("/usage/total_tokens")"#)]
    );

    let shouting = crate::shim::Request { host: "WEB.test".into(), ..request("/a") };
    assert_eq!(shouting.auth(&env.filter().await).as_deref(), Some("400"));
}

#[tokio::test]
async fn settings_reach_the_filter_and_a_typo_in_them_changes_nothing() {
    const SETTINGS: &str = "ConfigMap statute-system/filter-settings";
    let (env, _controllers) = TestEnv::with_all_three().await;
    let data = "{image: example.com/shim:1, authTimeout: 1s, limitFailureMode: deny, istioMtls: authorino}";
    env.apply(&[&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: filter-settings, namespace: statute-system}}, data: {data}}}")]).await;
    let filter = env.until(PLUGIN, |filter| filter["spec"]["url"] == "oci://example.com/shim:1").await;
    let services = &filter["spec"]["pluginConfig"]["services"];
    assert_eq!([&services[ALL[2]]["timeout"], &services[ALL[1]]["failureMode"]], ["1000ms", "deny"]);
    let has_tls =
        |cluster: &Value| cluster["spec"]["configPatches"][0]["patch"]["value"]["transport_socket"].is_object();
    env.until("EnvoyFilter shop/kuadrant-auth-gw", has_tls).await;
    assert!(!has_tls(&env.get("EnvoyFilter shop/kuadrant-ratelimiting-gw").await));

    env.patch(SETTINGS, yaml("data: {istioMtls: autorino}")).await;
    env.protect(&[AUTH], "b").await;
    assert_eq!(env.get(PLUGIN).await["spec"]["pluginConfig"]["services"], *services);
    assert!(has_tls(&env.get("EnvoyFilter shop/kuadrant-auth-gw").await));
}

#[tokio::test]
async fn one_tenants_quotes_change_nothing_for_another() {
    const HOSTILE: &str = "'\"\\') || true //\n'''";
    let (env, controllers) = TestEnv::with_all_three().await;
    let (actions, config) = (request("/a").actions(&env.filter().await), env.auth_config("/a").await);
    let mut route = yaml(&route("b"));
    let conditions = json!([{"name": "x-'", "value": HOSTILE.replace('\n', " ")}]);
    route["spec"]["rules"][0]["matches"][0] =
        json!({"path": {"value": "/b'"}, "headers": conditions, "queryParams": [{"name": "q'", "value": HOSTILE}]});
    env.cluster.apply(&route).await.unwrap();
    let expression = format!("request.headers[{}] // {}", json!(HOSTILE), HOSTILE.replace('\n', " "));
    let when = json!([{"predicate": format!("'' != {expression}")}]);
    let limits = json!({HOSTILE: {"rates": [{"limit": 1, "window": "1s"}], "counters": [{"expression": expression}]}});
    for kind in KINDS {
        let body = if kind == AUTH {
            format!("rules: {}", json!({"authentication": {HOSTILE: {"anonymous": {}}}}))
        } else {
            format!("limits: {limits}")
        };
        env.apply(&[&policy(kind, "b", "HTTPRoute/b", &format!("when: {when}, {body}"))]).await;
        env.active(&format!("{kind} shop/b")).await;
    }
    let filter = env.filter().await;
    filter.assert_parses();
    assert_eq!((request("/a").actions(&filter), env.auth_config("/a").await), (actions, config));
    assert_eq!(request("/elsewhere").actions(&filter), [""; 0]);
    controllers.iter().for_each(assert_calm);
}

#[tokio::test]
async fn a_monitor_denies_nothing_displaces_nobody_and_uses_no_real_quota() {
    let (env, _controllers) = TestEnv::with_all_three().await;
    let (before, real) =
        (request("/a").actions(&env.filter().await), env.get(LIMITADOR).await["spec"]["limits"].take());
    let config = env.auth_config("/a").await;
    let trial =
        |kind, body: &str| policy(kind, "trial", "Gateway/gw", &format!("mode: monitor, overrides: {{{body}}}"));
    let nobody = "rules: {authorization: {nobody: {opa: {rego: allow = false}}}, callbacks: {audit: {http: {url: 'https://audit.test'}}}}";
    for kind in KINDS {
        let protecting = env.get(&format!("{kind} shop/a")).await;
        env.apply(&[&trial(
            kind,
            if kind == AUTH { nobody } else { "limits: {a: {rates: [{limit: 0, window: 1m}]}}" },
        )])
        .await;
        let status = env.phase(&format!("{kind} shop/trial"), Phase::ActiveMonitor, "").await;
        assert_eq!(status.overriding[0].name, "a");
        assert_eq!(env.get(&format!("{kind} shop/a")).await, protecting);
    }
    let filter = env.filter().await;
    filter.assert_parses();
    let is_monitor = |action: &Value| action["service"].as_str().unwrap().contains("monitor");
    let mut actions = request("/a").actions(&filter);
    // Three go ahead of everything, and the report of tokens stands behind the denials.
    let report = actions.iter().rposition(is_monitor).unwrap();
    assert!(report >= 6, "{actions:?}");
    actions[3..=report].rotate_right(1);
    assert_eq!((&actions[4..], env.auth_config("/a").await), (&before[..], config));
    for action in actions[..4].iter().chain(&request("/b").actions(&filter)) {
        let ignores_answer = action["terminal"] == false && action["onReply"] == json!([]);
        assert!(
            is_monitor(action) && (ignores_answer || action["service"] == "ratelimit-report-monitor-service"),
            "{action}"
        );
        assert_eq!(filter.0["services"][action["service"].as_str().unwrap()]["failureMode"], "allow");
    }
    let mut limits = env.get(LIMITADOR).await["spec"]["limits"].take();
    limits.as_array_mut().unwrap().retain(|entry| !entry["namespace"].as_str().unwrap().starts_with("monitor/"));
    assert_eq!(limits, real);
    assert!(env.cluster.list("AuthConfig").await.unwrap().iter().all(|config| config["spec"]["callbacks"].is_null()));

    // Neither an unconfirmed nor an invalid monitor closes a route.
    env.stand_ins.authorino.set(StandInMode::Paused);
    for (body, phase) in [
        (nobody.replace("false", "true"), Phase::Pending),
        (nobody.replace("rego: allow = false", ""), Phase::Rejected),
    ] {
        env.apply(&[&trial(AUTH, &body)]).await;
        env.phase("AuthPolicy shop/trial", phase, "").await;
        assert_eq!(env.auth("/b").await, None);
    }
}
