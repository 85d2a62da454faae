//! Requests through a real Envoy with Statute's own filter, set up by the gateways' stand-in.

use std::{cell::RefCell, collections::BTreeMap};

use futures::future::join_all;
use serde_json::json;
use statute_devcluster::{
    Controller, Gateways, StandInMode,
    client::{Call, get},
    http_get,
};
use statute_object::Key;
use statute_status::{ConditionType::UniquelyReachable, Phase};

use crate::{
    filter_cases::{self as cases},
    manifests::{BASE, LIMITADOR, entries, limit, policy, tokens},
    rig::{HOST, Rig},
    routes::{self, api_key, guard, route},
    test_env::{AUTH, RATE_LIMIT, TOKENS, TestEnv, reason},
};

pub(crate) struct Traffic {
    class: &'static str,
    controllers: RefCell<BTreeMap<&'static str, Controller>>,
    pub(crate) gateways: Gateways,
    pub(crate) env: TestEnv,
}

impl Traffic {
    pub(crate) async fn start(class: &'static str, kinds: &[&'static str]) -> Self {
        let env = TestEnv::new().await;
        env.apply(&[BASE, &api_key("key", statute_devcluster::client::API_KEY, "all")]).await;
        let traffic = Self { class, controllers: RefCell::default(), gateways: env.gateways().await, env };
        join_all(kinds.iter().map(|kind| traffic.set_running(kind, true))).await;
        traffic
    }

    /// Waits until the limits' controller has nothing more to write, and the proxy has what it has written.
    async fn serve_as_it_is(&self) {
        self.env.barrier(RATE_LIMIT).await;
        self.gateways.until_current().await.unwrap();
    }
}

impl Rig for Traffic {
    fn env(&self) -> &TestEnv {
        &self.env
    }

    fn is_istio(&self) -> bool {
        self.class == "istio"
    }

    async fn gateway(&self, listeners: &[&str]) {
        self.env.apply(&[&routes::gateway(self.class, listeners)]).await;
    }

    async fn reset(&self) {
        self.env.delete_all(&[AUTH, RATE_LIMIT, "HTTPRoute", "GRPCRoute"], &["shop"], "").await;
    }

    async fn serve(&self, manifests: &[&str]) {
        self.env.apply(manifests).await;
        let kinds: Vec<_> = self.controllers.borrow().keys().copied().collect();
        for kind in kinds {
            self.env.barrier(kind).await;
            self.env.until_settled(kind).await;
        }
        self.gateways.until_current().await.unwrap();
    }

    async fn at_proxy(&self, call: &Call) -> anyhow::Result<Call> {
        Ok(call.clone().port(self.gateways.port(&Key::new("shop", "gw"), call.port).await?))
    }

    async fn stats(&self) -> String {
        let address = self.gateways.stats().await[&Key::new("shop", "gw")];
        http_get(address, "/stats/prometheus?filter=statute_filter_").await.unwrap().1
    }

    async fn set_running(&self, kind: &'static str, is_running: bool) {
        if !is_running {
            self.controllers.borrow_mut().remove(kind);
        } else if !self.controllers.borrow().contains_key(kind) {
            let controller = self.env.start(kind, &[]).await;
            self.controllers.borrow_mut().insert(kind, controller);
        }
    }
}

/// The cases share a proxy, since loading the module takes a while.
async fn the_common_cases(class: &'static str) {
    let rig = Traffic::start(class, &[AUTH, RATE_LIMIT]).await;
    cases::the_first_request_after_programmed_gets_the_new_policy(&rig).await;
    rig.reset().await;
    cases::each_decision_is_counted_and_any_header_is_survived(&rig).await;
    rig.reset().await;
    cases::rules_that_share_a_name_get_only_their_own_auth(&rig).await;
    rig.reset().await;
    cases::no_host_gets_past_auth(&rig).await;
    rig.reset().await;
    crate::offline_cases::requests_get_what_the_command_line_says(&rig).await;
    rig.reset().await;
    cases::a_header_that_auth_sets_opens_no_other_rule(&rig).await;
    cases::no_edit_of_a_route_lets_a_request_skip_auth(&rig).await;
    cases::random_requests_get_the_policies_of_the_rule_that_serves(&rig).await;
}

#[tokio::test]
async fn requests_under_istios_names() {
    the_common_cases("istio").await;
}

#[tokio::test]
async fn requests_under_envoy_gateways_names() {
    the_common_cases("envoy").await;
}

#[tokio::test]
async fn programmed_waits_for_every_ready_pod_and_names_the_one_that_lacks_the_policy() {
    const A: &str = "AuthPolicy shop/a";
    const POD: &str = "Pod shop/gw-istio";
    let rig = Traffic::start("istio", &[AUTH, TOKENS]).await;
    let env = &rig.env;
    rig.gateway(&["web * 80"]).await;
    rig.serve(&[&route("a", "web", "path: {value: /a}"), &route("b", "web", "path: {value: /b}")]).await;

    rig.gateways.switch.set(StandInMode::Paused);
    env.apply(&[&guard("a", "")]).await;
    let status = env.phase(A, Phase::Pending, "pod gw-istio reports no auth share").await;
    assert_eq!(reason(&status, UniquelyReachable), "LatestReplicaSetIsNotUniquelyReachable");
    rig.expect(&[(get(HOST, "/a"), 200)]).await;
    rig.gateways.switch.set(StandInMode::Prompt);
    env.active(A).await;
    rig.expect(&[(get(HOST, "/a"), 401)]).await;

    // A neighbour's change sends nobody back.
    rig.gateways.switch.set(StandInMode::Paused);
    env.apply(&[&guard("b", "")]).await;
    env.phase("AuthPolicy shop/b", Phase::Pending, "pod gw-istio reports number").await;
    rig.gateways.switch.set(StandInMode::Prompt);
    env.active("AuthPolicy shop/b").await;
    assert_eq!(env.phases(A).await, [Phase::Pending, Phase::ActiveProtect]);

    // A second pod counts only while it is ready.
    let port = statute_devcluster::Port::reserve().unwrap();
    let mut second = env.get(POD).await;
    second["metadata"] = json!({"name": "second", "namespace": "shop", "labels": second["metadata"]["labels"]});
    second["spec"] = json!({"containers": [{"name": "envoy", "image": "x", "ports": [{"name": "http-envoy-prom", "containerPort": port.address().port()}]}]});
    env.cluster.apply(&second).await.unwrap();
    env.patch("Pod shop/second", json!({"status": second["status"]})).await;
    env.apply(&[&tokens("a", 70)]).await;
    env.phase("TokenRateLimitPolicy shop/a", Phase::Pending, "cannot ask the gateway's pod second").await;
    let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    env.patch("Pod shop/second", unready.clone()).await;
    env.active("TokenRateLimitPolicy shop/a").await;

    // A module that cannot be fetched takes every route down.
    let setting = "ConfigMap statute-system/filter-module";
    let sound = env.get(setting).await["data"].take();
    env.patch(setting, json!({"data": {"sha256": "0".repeat(64)}})).await;
    rig.until(&get(HOST, "/b").keyed(), 500).await;
    env.phase(A, Phase::Pending, "pod gw-istio").await;
    env.patch(setting, json!({"data": sound})).await;
    env.active(A).await;
    rig.expect(&[(get(HOST, "/a"), 401), (get(HOST, "/b").keyed(), 200)]).await;

    env.patch(POD, unready).await;
    env.phase(A, Phase::Pending, "Gateway shop/gw has no ready pod").await;
    rig.set_running(AUTH, false).await;
    let _trusting = env.start(AUTH, &["--verify-proxies=false"]).await;
    env.active(A).await;
}

#[tokio::test]
async fn a_backend_that_is_gone_gives_the_failure_mode() {
    let mut rig = Traffic::start("envoy", &[RATE_LIMIT]).await;
    rig.gateway(&["web * 80"]).await;
    rig.serve(&[&route("a", "web", "path: {value: /a}"), &route("b", "web", "path: {value: /b}"), &limit("a", 1)])
        .await;
    assert_eq!(rig.statuses(&get(HOST, "/a")).await, [200, 429]);
    rig.env.stand_ins.disconnect_limitador();
    rig.until(&get(HOST, "/a"), 200).await;
    assert!(rig.counter("failed_open_total").await > 0);
    rig.env.patch("ConfigMap statute-system/filter-settings", json!({"data": {"limitFailureMode": "deny"}})).await;
    rig.until(&get(HOST, "/a"), 500).await;
    rig.expect(&[(get(HOST, "/b"), 200)]).await;
}

#[tokio::test]
async fn while_an_override_lands_each_request_meets_the_old_limit_or_the_new() {
    const ALL: &str = "RateLimitPolicy shop/all";
    let rig = Traffic::start("istio", &[RATE_LIMIT]).await;
    let (env, on_all) = (&rig.env, |limit: &str| {
        policy(RATE_LIMIT, "all", "Gateway/gw", &format!("overrides: {{limits: {{all: {limit}}}}}"))
    });
    rig.gateway(&["web * 80"]).await;
    rig.serve(&[&route("a", "web a.test", ""), &route("b", "web b.test", ""), &limit("a", 0)]).await;
    let [statuses] = rig
        .under_load(&[get("a.test", "/")], async || {
            env.stand_ins.limitador_pod.set(StandInMode::Paused);
            env.apply(&[&on_all("{rates: [{limit: 0, window: 1h}]}")]).await;
            env.phase(ALL, Phase::Pending, "Limitador").await;
            rig.serve_as_it_is().await;
            rig.gateways.switch.set(StandInMode::Paused);
            env.stand_ins.limitador_pod.set(StandInMode::Prompt);
            env.phase(ALL, Phase::Pending, "pod gw-istio reports number").await;
            env.barrier(RATE_LIMIT).await;
            rig.gateways.switch.set(StandInMode::Prompt);
            env.active(ALL).await;
            env.until(LIMITADOR, |list| entries(list) == ["shop/a all 0", "shop/b all 0"]).await;
        })
        .await;
    assert_eq!(statuses.into_keys().collect::<Vec<_>>(), [429]);

    // However many hosts there are, this takes one entry of the list.
    let by_host = r#"counters: [{expression: "request.host.split(':')[0].lowerAscii()"}]"#;
    rig.serve(&[&on_all(&format!("{{shared: true, rates: [{{limit: 1, window: 1h}}], {by_host}}}"))]).await;
    env.until(LIMITADOR, |list| entries(list) == ["shared/shop/all all 1"]).await;
    for host in ["a.test", "b.test"] {
        assert_eq!(rig.statuses(&get(host, "/")).await, [200, 429]);
    }
    rig.expect(&[(get("A.Test", "/"), 429), (get("b.test:80", "/"), 429)]).await;

    rig.gateways.restart(&Key::new("shop", "gw")).await.unwrap();
    rig.serve_as_it_is().await;
    env.active(ALL).await;
    rig.expect(&[(get("a.test", "/"), 429)]).await;
}
