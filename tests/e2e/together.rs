//! The three controllers that share a Gateway's filter.

use futures::future::join_all;
use serde_json::{Value, json};
use statute_devcluster::{Controller, Mood};
use statute_status::Phase;

use crate::{
    manifests::{LIMITADOR, auth, entries, limit, policy, route, shop, tokens},
    scene::{AUTH, PLUGIN, RATE_LIMIT, Scene, TOKENS, assert_calm, missing, request, yaml},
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

impl Scene {
    /// The three controllers, each with a policy in effect on the route `a`.
    async fn with_all_three() -> (Self, Vec<Controller>) {
        let scene = Self::new().await;
        let controllers = join_all(KINDS.map(|kind| scene.start(kind, &[]))).await;
        scene.apply(&[&shop("istio")]).await;
        scene.protect(&KINDS, "a").await;
        (scene, controllers)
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
    let (scene, mut controllers) = Scene::with_all_three().await;
    for ((stopped, controller), left) in KINDS.into_iter().zip(&mut controllers).zip([3, 3, 2]) {
        assert!(controller.stop().await.unwrap().success());
        assert_calm(controller);
        let (others, name): (Vec<_>, _) =
            (KINDS.into_iter().filter(|kind| *kind != stopped).collect(), stopped.to_lowercase());
        scene.protect(&others, &name).await;
        assert_eq!(scene.services("/a").await, ALL);
        assert_eq!(scene.services(&format!("/{name}")).await.len(), left);
        *controller = scene.start(stopped, &[]).await;
    }
}

#[tokio::test]
async fn two_writers_of_limitador_lose_nothing_and_come_to_rest() {
    let (scene, controllers) = Scene::with_all_three().await;
    let names: Vec<_> = (0..20).map(|number| format!("r{number}")).collect();
    let add = async |name: &String| scene.apply(&[&route(name), &limit(name, 1), &tokens(name, 2)]).await;
    join_all(names.iter().map(add)).await;
    for (name, kind) in names.iter().flat_map(|name| [(name, RATE_LIMIT), (name, TOKENS)]) {
        scene.active(&format!("{kind} shop/{name}")).await;
    }
    assert_eq!(entries(&scene.get(LIMITADOR).await).len(), 42);
    for _ in 0..2 {
        scene.take_writes();
        join_all(KINDS.map(|kind| scene.barrier(kind))).await;
    }
    assert_eq!(scene.take_writes(), [""; 0]);
    controllers.iter().for_each(assert_calm);
}

#[tokio::test]
async fn a_limit_on_the_caller_waits_for_its_export_and_runs_after_auth() {
    let (scene, _controllers) = Scene::with_all_three().await;
    scene.apply(&[&limit("a", 1).replace("rates:", "counters: [{expression: auth.identity.user}], rates:")]).await;
    let status = scene.phase("RateLimitPolicy shop/a", Phase::Scheduled, "exports auth.identity.user").await;
    assert_eq!(missing(&status), ["AuthPolicy shop/auth.identity.user"]);
    let export = "spec: {rules: {response: {success: {filters: {identity: {json: {properties: {user: {expression: auth.identity.sub}}}}}}}}}";
    scene.patch("AuthPolicy shop/a", yaml(export)).await;
    scene.active("RateLimitPolicy shop/a").await;
    assert_eq!(scene.services("/a").await, [ALL[0], ALL[2], ALL[1], ALL[3]]);
    let hits = |action: &Value| action["conditionalData"][0]["data"][1]["expression"].clone();
    let actions = request("/a").actions(&scene.filter().await);
    let addend = |value| json!({"key": "ratelimit.hits_addend", "value": value});
    assert_eq!(
        [hits(&actions[0]), hits(&actions[3])],
        [addend("0"), addend(r#"responseBodyJSON("/usage/total_tokens")"#)]
    );

    let shouting = crate::shim::Request { host: "WEB.test".into(), ..request("/a") };
    assert_eq!(shouting.auth(&scene.filter().await).as_deref(), Some("400"));
}

#[tokio::test]
async fn settings_reach_the_filter_and_a_typo_in_them_changes_nothing() {
    const SETTINGS: &str = "ConfigMap statute-system/filter-settings";
    let (scene, _controllers) = Scene::with_all_three().await;
    let data = "{image: example.com/shim:1, authTimeout: 1s, limitFailureMode: deny, istioMtls: authorino}";
    scene.apply(&[&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: filter-settings, namespace: statute-system}}, data: {data}}}")]).await;
    let filter = scene.until(PLUGIN, |filter| filter["spec"]["url"] == "oci://example.com/shim:1").await;
    let services = &filter["spec"]["pluginConfig"]["services"];
    assert_eq!([&services[ALL[2]]["timeout"], &services[ALL[1]]["failureMode"]], ["1000ms", "deny"]);
    let has_tls =
        |cluster: &Value| cluster["spec"]["configPatches"][0]["patch"]["value"]["transport_socket"].is_object();
    scene.until("EnvoyFilter shop/kuadrant-auth-gw", has_tls).await;
    assert!(!has_tls(&scene.get("EnvoyFilter shop/kuadrant-ratelimiting-gw").await));

    scene.patch(SETTINGS, yaml("data: {istioMtls: autorino}")).await;
    scene.protect(&[AUTH], "b").await;
    assert_eq!(scene.get(PLUGIN).await["spec"]["pluginConfig"]["services"], *services);
    assert!(has_tls(&scene.get("EnvoyFilter shop/kuadrant-auth-gw").await));
}

#[tokio::test]
async fn one_tenants_quotes_change_nothing_for_another() {
    const HOSTILE: &str = "'\"\\') || true //\n'''";
    let (scene, controllers) = Scene::with_all_three().await;
    let (actions, config) = (request("/a").actions(&scene.filter().await), scene.auth_config("/a").await);
    let mut route = yaml(&route("b"));
    let conditions = json!([{"name": "x-'", "value": HOSTILE.replace('\n', " ")}]);
    route["spec"]["rules"][0]["matches"][0] =
        json!({"path": {"value": "/b'"}, "headers": conditions, "queryParams": [{"name": "q'", "value": HOSTILE}]});
    scene.cluster.apply(&route).await.unwrap();
    let expression = format!("request.headers[{}] // {}", json!(HOSTILE), HOSTILE.replace('\n', " "));
    let when = json!([{"predicate": format!("'' != {expression}")}]);
    let limits = json!({HOSTILE: {"rates": [{"limit": 1, "window": "1s"}], "counters": [{"expression": expression}]}});
    for kind in KINDS {
        let body = if kind == AUTH {
            format!("rules: {}", json!({"authentication": {HOSTILE: {"anonymous": {}}}}))
        } else {
            format!("limits: {limits}")
        };
        scene.apply(&[&policy(kind, "b", "HTTPRoute/b", &format!("when: {when}, {body}"))]).await;
        scene.active(&format!("{kind} shop/b")).await;
    }
    let filter = scene.filter().await;
    filter.assert_parses();
    assert_eq!((request("/a").actions(&filter), scene.auth_config("/a").await), (actions, config));
    assert_eq!(request("/elsewhere").actions(&filter), [""; 0]);
    controllers.iter().for_each(assert_calm);
}

#[tokio::test]
async fn a_monitor_denies_nothing_displaces_nobody_and_uses_no_real_quota() {
    let (scene, _controllers) = Scene::with_all_three().await;
    let (before, real) =
        (request("/a").actions(&scene.filter().await), scene.get(LIMITADOR).await["spec"]["limits"].take());
    let config = scene.auth_config("/a").await;
    let trial =
        |kind, body: &str| policy(kind, "trial", "Gateway/gw", &format!("mode: monitor, overrides: {{{body}}}"));
    let nobody = "rules: {authorization: {nobody: {opa: {rego: allow = false}}}, callbacks: {audit: {http: {url: 'https://audit.test'}}}}";
    for kind in KINDS {
        let protecting = scene.get(&format!("{kind} shop/a")).await;
        scene
            .apply(&[&trial(
                kind,
                if kind == AUTH { nobody } else { "limits: {a: {rates: [{limit: 0, window: 1m}]}}" },
            )])
            .await;
        let status = scene.phase(&format!("{kind} shop/trial"), Phase::ActiveMonitor, "").await;
        assert_eq!(status.overriding[0].name, "a");
        assert_eq!(scene.get(&format!("{kind} shop/a")).await, protecting);
    }
    let filter = scene.filter().await;
    filter.assert_parses();
    let is_monitor = |action: &Value| action["service"].as_str().unwrap().contains("monitor");
    let mut actions = request("/a").actions(&filter);
    // Three go ahead of everything, and the report of tokens stands behind the denials.
    let report = actions.iter().rposition(is_monitor).unwrap();
    assert!(report >= 6, "{actions:?}");
    actions[3..=report].rotate_right(1);
    assert_eq!((&actions[4..], scene.auth_config("/a").await), (&before[..], config));
    for action in actions[..4].iter().chain(&request("/b").actions(&filter)) {
        let ignores_answer = action["terminal"] == false && action["onReply"] == json!([]);
        assert!(
            is_monitor(action) && (ignores_answer || action["service"] == "ratelimit-report-monitor-service"),
            "{action}"
        );
        assert_eq!(filter.0["services"][action["service"].as_str().unwrap()]["failureMode"], "allow");
    }
    let mut limits = scene.get(LIMITADOR).await["spec"]["limits"].take();
    limits.as_array_mut().unwrap().retain(|entry| !entry["namespace"].as_str().unwrap().starts_with("monitor/"));
    assert_eq!(limits, real);
    assert!(scene.cluster.list("AuthConfig").await.unwrap().iter().all(|config| config["spec"]["callbacks"].is_null()));

    // Neither an unconfirmed nor an invalid monitor closes a route.
    scene.stand_ins.authorino.set(Mood::Paused);
    for (body, phase) in [
        (nobody.replace("false", "true"), Phase::Pending),
        (nobody.replace("rego: allow = false", ""), Phase::Rejected),
    ] {
        scene.apply(&[&trial(AUTH, &body)]).await;
        scene.phase("AuthPolicy shop/trial", phase, "").await;
        assert_eq!(scene.auth("/b").await, None);
    }
}
