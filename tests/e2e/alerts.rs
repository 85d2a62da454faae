//! The alerts and the dashboard, in a real Prometheus that scrapes a real controller and a real proxy.

use std::fs;

use anyhow::ensure;
use serde_json::Value;
use statute_devcluster::{Prometheus, StandInMode, client::get, eventually, workspace};
use statute_object::Key;

use crate::{
    hostile::ABUSES,
    manifests::{auth, limit, policy, route, shop},
    test_env::{AUTH, RATE_LIMIT, TestEnv, kstatus, yaml},
};

fn read(file: &str) -> String {
    fs::read_to_string(workspace().join(file)).unwrap()
}

fn queries(node: &Value) -> Vec<String> {
    match node {
        Value::Object(fields) => fields
            .get("expr")
            .map_or_else(|| fields.values().flat_map(queries).collect(), |query| vec![query.as_str().unwrap().into()]),
        Value::Array(items) => items.iter().flat_map(queries).collect(),
        _ => Vec::new(),
    }
}

/// Waits until an alert fires with this in its summary, or with none given, until it does not fire.
async fn alert(prometheus: &Prometheus, name: &str, summary: Option<&str>) {
    let attempt = async || {
        let all = prometheus.alerts().await?;
        let mut firing = all.iter().filter(|alert| alert["labels"]["alertname"] == name && alert["state"] == "firing");
        let found = firing
            .find(|alert| alert["annotations"]["summary"].as_str().unwrap().contains(summary.unwrap_or_default()));
        ensure!(found.is_some() == summary.is_some(), "{all:?}");
        let namespace =
            if summary.is_some_and(|summary| summary.contains("shop/")) { "shop" } else { "statute-system" };
        assert!(found.is_none_or(|alert| alert["labels"]["namespace"] == namespace), "{found:?}");
        Ok(())
    };
    eventually(name, attempt).await.unwrap();
}

#[tokio::test]
async fn each_alert_fires_and_names_its_cause_and_every_query_has_data() {
    let mut env = TestEnv::new().await;
    let gateways = env.gateways().await;
    env.apply(&[&shop("istio")]).await;
    gateways.until_current().await.unwrap();
    let mut rules = yaml(&read("deploy/prometheus/rules.yaml"));
    for rule in rules["groups"][0]["rules"].as_array_mut().unwrap() {
        rule["for"] = "0s".into();
        assert!(read("docs/alerts.md").contains(&format!("# {}\n", rule["alert"].as_str().unwrap())));
    }
    let controllers = [env.start(RATE_LIMIT, &[]).await, env.start(AUTH, &[]).await];
    let proxies: Vec<_> = gateways.stats().await.into_values().collect();
    let prometheus = Prometheus::with_proxies(&env.cluster, &controllers, &proxies, &rules.to_string()).await.unwrap();
    let has_data = async |query: &str| {
        let attempt = async || {
            ensure!(!prometheus.query(query).await?.is_empty(), "it has none");
            Ok(())
        };
        eventually(query, attempt).await.unwrap();
    };
    has_data("statute_policies").await;
    env.apply(&[&limit("a", 1)]).await;
    env.active("RateLimitPolicy shop/a").await;
    let call = get("web.test", "/a").tls("web.test").port(gateways.port(&Key::new("shop", "gw"), 443).await.unwrap());
    assert_eq!([call.send().await.unwrap().status, call.send().await.unwrap().status], [200, 429]);
    has_data(r#"statute_filter_decisions_total{outcome="denied", kind="RateLimitPolicy", policy_namespace="shop", policy="a", limit="a"} == 1"#).await;

    env.patch("ConfigMap statute-system/filter-settings", serde_json::json!({"data": {"typo": ""}})).await;
    alert(&prometheus, "StatuteSettingsIgnored", Some("filter-settings")).await;
    alert(&prometheus, "StatuteFailingOpen", None).await;
    has_data("statute_filter_failed_open_total == 0").await;
    env.stand_ins.disconnect_limitador();
    assert_eq!(call.send().await.unwrap().status, 200);
    alert(&prometheus, "StatuteFailingOpen", Some(&proxies[0].to_string())).await;

    env.apply(&[&policy(
        RATE_LIMIT,
        "cap",
        "Gateway/gw",
        "overrides: {limits: {cap: {rates: [{limit: 1, window: 1s}]}}}",
    )])
    .await;
    alert(&prometheus, "StatutePolicyOverridden", Some("RateLimitPolicy shop/a is wholly overridden")).await;
    alert(&prometheus, "StatuteOverriddenPoliciesRising", Some(RATE_LIMIT)).await;
    alert(&prometheus, "StatuteRouteOpen", Some("HTTPRoute shop/b admits callers without credentials (NoPolicy)"))
        .await;
    env.apply(&[&auth("gone", "true")]).await;
    alert(&prometheus, "StatuteAuthUnscheduled", Some("shop/gone")).await;
    let all = ["deploy/grafana/dashboard.json", "deploy/grafana/alerts.yaml"]
        .map(|file| queries(&yaml(&read(file))))
        .concat();
    assert_eq!(all.len(), 27);
    for query in all {
        has_data(&query.replace("$kind", ".+").replace("$__rate_interval", "1m")).await;
    }
    env.delete("RateLimitPolicy shop/cap").await;
    alert(&prometheus, "StatutePolicyOverridden", None).await;
    alert(&prometheus, "StatuteOverriddenPoliciesRising", None).await;

    let default = "defaults: {limits: {none: {rates: [{limit: 0, window: 1s}]}}}";
    env.apply(&[&limit("b", 1), &policy(RATE_LIMIT, "default", "Gateway/gw", default)]).await;
    has_data(r#"statute_policy_not_in_effect{policy="default", phase="Overridden"}"#).await;
    assert_eq!(kstatus(&env.get("RateLimitPolicy shop/default").await), "Current");
    for rule in rules["groups"][0]["rules"].as_array().unwrap().iter().take(2) {
        assert_eq!(prometheus.query(rule["expr"].as_str().unwrap()).await.unwrap().len(), 0, "{rule}");
    }
    env.delete("RateLimitPolicy shop/default").await;

    alert(&prometheus, "StatuteBudgetNearlyFull", None).await;
    for mut object in ABUSES[1].1("rates") {
        object["spec"].as_object_mut().unwrap().remove("hostnames");
        env.apply(&[&object.to_string().replace("evil", "shop")]).await;
    }
    alert(&prometheus, "StatuteBudgetNearlyFull", Some("limitador-protect")).await;
    env.delete("RateLimitPolicy shop/rates").await;
    alert(&prometheus, "StatuteBudgetNearlyFull", None).await;

    env.stand_ins.limitador_pod.set(StandInMode::Paused);
    env.proxy.fail(|call| call.uri.contains("/configmaps/").then_some(http::StatusCode::FORBIDDEN));
    env.apply(&[&limit("a", 1).replace("1m", "0s"), &route("c"), &limit("c", 1), &limit("absent", 1)]).await;
    for (name, summary) in [
        ("PolicyRejected", "shop/a"),
        ("PolicyPending", "shop/c"),
        ("ReferenceMissing", RATE_LIMIT),
        ("WritesFailing", "configmaps"),
    ] {
        alert(&prometheus, &format!("Statute{name}"), Some(summary)).await;
    }
    env.proxy.fail(|_| Some(http::StatusCode::SERVICE_UNAVAILABLE));
    env.proxy.cut();
    alert(&prometheus, "StatuteWatchesFailing", Some(RATE_LIMIT)).await;
    alert(&prometheus, "StatuteNoLeader", None).await;
    drop(controllers);
    alert(&prometheus, "StatuteNoLeader", Some(RATE_LIMIT)).await;
}
