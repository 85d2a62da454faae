//! AuthPolicy and its AuthConfigs.

use futures::{StreamExt, stream};
use serde_json::json;
use statute_devcluster::StandInMode;
use statute_status::{ConditionType::ConfigurationUpToDate, Phase};

use crate::{
    manifests::{auth, gateway, policy, route, shop},
    shim::Loaded,
    test_env::{AUTH, PLUGIN, TestEnv, assert_calm, missing, reason, request, yaml},
};

const A: &str = "AuthPolicy shop/a";
const B: &str = "AuthPolicy shop/b";

#[tokio::test]
async fn a_typo_keeps_the_old_auth_and_a_new_invalid_policy_closes_only_its_own_route() {
    let env = TestEnv::new().await;
    let controller = env.start(AUTH, &["--grace-period=0s"]).await;
    env.apply(&[&shop("istio"), &route("c"), &auth("a", "true")]).await;
    env.active(A).await;
    let working = env.auth_config("/a").await;

    env.apply(&[&auth("a", "reqest.path == 1"), &auth("b", "1 +")]).await;
    env.phase(A, Phase::Rejected, "spec.rules.authorization.check.patternMatching.patterns[0].predicate: at 1:1").await;
    env.phase(B, Phase::Rejected, "syntax error").await;
    assert_calm(&controller);
    drop(controller);
    let _controller = env.start(AUTH, &["--grace-period=0s"]).await;
    env.barrier(AUTH).await;
    assert_eq!(env.auth_config("/a").await, working);
    assert_eq!([env.auth("/b").await, env.auth("/c").await], [Some("500".into()), None]);

    // Until Authorino confirms the mended policy, its route stays closed.
    env.stand_ins.authorino.set(StandInMode::Refusing);
    env.apply(&[&auth("b", "true")]).await;
    let status = env.phase(B, Phase::Pending, "says Ready=False Invalid: the stand-in refuses").await;
    assert_eq!(
        (reason(&status, ConfigurationUpToDate), env.auth("/b").await),
        ("ConfigurationRejected", Some("500".into()))
    );
    env.stand_ins.authorino.set(StandInMode::Prompt);
    env.active(B).await;
    assert_ne!(env.auth_config("/b").await["metadata"]["name"], working["metadata"]["name"]);

    env.delete(A).await;
    env.until_gone(&format!("AuthConfig kuadrant-system/{}", working["metadata"]["name"].as_str().unwrap())).await;
    assert_eq!(env.auth("/a").await, None);
}

#[tokio::test]
async fn every_method_reaches_authorino_once_its_references_exist() {
    let env = TestEnv::new().await;
    let controller = env.start(AUTH, &[]).await;

    env.apply(&[&shop("envoy")]).await;
    let mut rules = env.cluster.apply(&yaml(include_str!("every-method.yaml"))).await.unwrap()["spec"]["rules"].take();
    assert_eq!(
        missing(&env.phase(A, Phase::Scheduled, "Secret").await),
        ["Pattern shop/staff", "Secret kuadrant-system/shared"]
    );
    assert_eq!(env.cluster.list("AuthConfig").await.unwrap(), [""; 0]);

    let patterns = "defaults: {strategy: merge, patterns: {staff: {allOf: [{selector: auth.identity.group, operator: eq, value: staff}]}}, rules: {response: {unauthorized: {code: 404}}}}";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: shared, namespace: kuadrant-system}}";
    env.apply(&[&policy(AUTH, "common", "Gateway/gw", patterns), secret]).await;
    env.active(A).await;
    let success = &mut rules["response"]["success"];
    success["dynamicMetadata"] = success.as_object_mut().unwrap().remove("filters").unwrap();
    for header in ["x-pass", "x-user"] {
        let unset = format!(
            "'{header}' in request.headers && !(has(auth.response) && ['{header}'].exists(name, name in auth.response))"
        );
        success["headers"][format!("unset-{header}")] = json!({"key": header, "when": [{"predicate": unset}], "plain": {"expression": "''"}, "priority": 1, "metrics": false});
    }
    rules["response"]["unauthenticated"]["message"] = json!({"value": "Unauthenticated"});
    rules["response"]["unauthorized"] = json!({"code": 404, "message": {"value": "Unauthorized"}});
    let name = env
        .cluster
        .list("AuthConfig")
        .await
        .unwrap()
        .into_iter()
        .find(|config| config["spec"]["callbacks"].is_object())
        .unwrap();
    for (section, expected) in rules.as_object().unwrap() {
        assert_eq!(&name["spec"][section], expected, "{section}");
    }
    env.assert_no_more_writes(AUTH).await;
    assert_calm(&controller);
}

#[tokio::test]
async fn a_gateways_policy_over_a_thousand_routes_is_one_auth_config_and_an_edit_leaves_the_filter() {
    let env = TestEnv::new().await;
    env.apply(&[&shop("istio")]).await;
    let apply = async |number| drop(env.cluster.apply(&yaml(&route(&format!("r{number}")))).await.unwrap());
    stream::iter(2..1000).for_each_concurrent(8, apply).await;
    let _controller = env.start(AUTH, &[]).await;
    let wide = |predicate| auth("a", predicate).replace("kind: HTTPRoute, name: a", "kind: Gateway, name: gw");
    env.apply(&[&wide("true")]).await;
    env.phase(A, Phase::ActiveProtect, "and 999 other places").await;
    let (filter, config) = (env.get(PLUGIN).await, env.auth_config("/not-routed-yet").await);
    assert_eq!(env.cluster.list("AuthConfig").await.unwrap().len(), 1);

    env.apply(&[&wide("false")]).await;
    env.active(A).await;
    assert_ne!(env.auth_config("/r999").await["spec"], config["spec"]);
    assert_eq!(env.get(PLUGIN).await, filter);
}

#[tokio::test]
async fn no_scope_waits_or_hides_behind_auth_that_was_meant_for_another() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let at = |policy: String, name: &str, target: &str| {
        policy.replace("{name: a,", &format!("{{name: {name},")).replace("kind: HTTPRoute, name: a", target)
    };
    let everything = route("b").replace("value: /b", "value: /").replace("{matches", "{name: open, matches");
    env.apply(&[
        &shop("istio"),
        &everything,
        &auth("a", "false"),
        &at(auth("a", "true"), "b", "kind: HTTPRoute, name: b, sectionName: open"),
    ])
    .await;
    env.active(A).await;
    env.active(B).await;

    // A broken default holds up no edit of the policy whose route takes all of the listener's requests.
    env.apply(&[
        &at(auth("a", "typo"), "default", "kind: Gateway, name: gw"),
        &at(auth("a", "1 == 1"), "b", "kind: HTTPRoute, name: b, sectionName: open"),
    ])
    .await;
    env.active(B).await;
    env.delete("AuthPolicy shop/default").await;

    // A new rule does not pass under its open sibling, nor a route under a policy that has been opened for another.
    env.stand_ins.authorino.set(StandInMode::Paused);
    env.apply(&[
        &at(auth("a", "false"), "admin", "kind: HTTPRoute, name: b, sectionName: admin"),
        &at(auth("a", "false"), "next", "kind: HTTPRoute, name: a"),
    ])
    .await;
    env.barrier(AUTH).await;
    env.apply(&[
        &everything.replace("rules: [", "rules: [{name: admin, matches: [{path: {value: /admin}}]}, "),
        &route("c"),
        &at(auth("a", "true"), "a", "kind: HTTPRoute, name: c"),
    ])
    .await;
    for path in ["/admin", "/a"] {
        env.until(PLUGIN, |filter| {
            request(path).auth(&Loaded(filter["spec"]["pluginConfig"].clone())).as_deref() == Some("500")
        })
        .await;
    }
    env.stand_ins.authorino.set(StandInMode::Prompt);
    env.active(A).await;

    // An AuthConfig that was served, and fails after a restart of Authorino.
    env.stand_ins.authorino.set(StandInMode::Refusing);
    env.phase(B, Phase::Pending, "the stand-in refuses").await;
}

#[tokio::test]
async fn a_when_that_would_fill_the_fragment_closes_its_own_route_alone() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let matches: Vec<_> = (0..20).map(|number| format!("{{path: {{value: /b{number}}}}}")).collect();
    let when = vec![format!("{{predicate: \"request.host != '{}'\"}}", "x".repeat(7500)); 8].join(", ");
    let wordy = auth("b", "true").replace("rules:", &format!("when: [{when}], rules:"));
    env.apply(&[&shop("istio"), &route("b").replace("{path: {value: /b}}", &matches.join(", ")), &wordy]).await;
    env.phase(B, Phase::Pending, "has no room for this policy, so requests get a 500").await;
    env.apply(&[&auth("a", "true")]).await;
    env.active(A).await;
    assert_eq!(env.auth("/b7").await.as_deref(), Some("500"));
}

#[tokio::test]
async fn a_listeners_catch_all_hides_no_auth_of_a_wider_listeners_route() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let listeners = gateway("gw", "istio", &["web:tls", "wide:tls"]).replace("wide.test", "'*.test'");
    let trial =
        policy(AUTH, "trial", "Gateway/gw#web", "mode: monitor, rules: {authentication: {any: {anonymous: {}}}}");
    env.apply(&[
        &shop("istio"),
        &listeners,
        &route("a").replace("name: gw", "name: gw, sectionName: wide"),
        &auth("a", "false"),
        &trial,
    ])
    .await;
    env.active(A).await;
    env.phase("AuthPolicy shop/trial", Phase::ActiveMonitor, "").await;
    assert!(env.auth("/a").await.is_some());
}

#[tokio::test]
async fn an_auth_config_that_authorino_is_still_loading_is_not_rejected() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    env.stand_ins.authorino.set(StandInMode::Paused);
    env.apply(&[&shop("istio"), &auth("a", "true")]).await;
    env.phase(A, Phase::Pending, "waiting for Authorino to load").await;
    let configs = env.cluster.list("AuthConfig").await.unwrap();
    let name = configs[0]["metadata"]["name"].as_str().unwrap();

    for (says, is_rejected) in [("Unknown", false), ("Reconciling", false), ("Invalid", true)] {
        let ready = json!({"type": "Ready", "status": "False", "reason": says});
        env.patch(&format!("AuthConfig kuadrant-system/{name}"), json!({"status": {"conditions": [ready]}})).await;
        let status = env.phase(A, Phase::Pending, &format!("says Ready=False {says}")).await;
        assert_eq!(reason(&status, ConfigurationUpToDate) == "ConfigurationRejected", is_rejected, "{says}");
    }
}
