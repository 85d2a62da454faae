//! RateLimitPolicy and Limitador: what is written there, and what counts as confirmation.

use serde_json::{Value, json};
use statute_devcluster::StandInMode;
use statute_status::{
    ConditionType::{ConfigurationUpToDate, UniquelyReachable},
    Phase,
};

use crate::{
    manifests::{BASE, LIMITADOR, entries, gateway, limit, policy, route, shop},
    test_env::{RATE_LIMIT, TestEnv, assert_calm, missing, reason, yaml},
};

const A: &str = "RateLimitPolicy shop/a";
const B: &str = "RateLimitPolicy shop/b";
const POD: &str = "Pod kuadrant-system/limitador-stand-in";

async fn holds(env: &TestEnv, expected: &[&str]) -> Value {
    env.until(LIMITADOR, |limitador| entries(limitador) == expected).await
}

#[tokio::test]
async fn a_new_policy_waits_for_limitador_and_disturbs_no_other() {
    let env = TestEnv::new().await;
    let controller = env.start(RATE_LIMIT, &[]).await;
    env.apply(&[&shop("envoy"), &limit("a", 1)]).await;
    env.active(A).await;
    let untouched = env.get(A).await;

    let stand_ins = &env.stand_ins;
    for switch in [&stand_ins.limitador_operator, &stand_ins.limitador_pod, &stand_ins.envoy_gateway] {
        switch.set(StandInMode::Paused);
    }
    env.apply(&[&limit("b", 2)]).await;
    let status =
        env.phase(B, Phase::Pending, "waiting for its operator to report on Limitador kuadrant-system/limitador").await;
    assert_eq!(reason(&status, ConfigurationUpToDate), "ConfigurationVersionMismatch");

    stand_ins.limitador_operator.set(StandInMode::Refusing);
    let status = env.phase(B, Phase::Pending, "Ready=False ReconcilliationError: the stand-in refuses").await;
    assert_eq!(reason(&status, ConfigurationUpToDate), "ConfigurationRejected");
    stand_ins.limitador_operator.set(StandInMode::Prompt);
    env.phase(
        B,
        Phase::Pending,
        "waiting for Envoy Gateway to report Accepted on EnvoyExtensionPolicy shop/kuadrant-gw",
    )
    .await;
    stand_ins.envoy_gateway.set(StandInMode::Prompt);
    let status = env.phase(B, Phase::Pending, "pod limitador-stand-in has not loaded").await;
    assert_eq!(
        [ConfigurationUpToDate, UniquelyReachable].map(|r#type| reason(&status, r#type)),
        ["ConfigurationVersionMatch", "LatestReplicaSetIsNotUniquelyReachable"]
    );
    stand_ins.limitador_pod.set(StandInMode::Prompt);
    env.active(B).await;
    assert_eq!(env.get(A).await, untouched);

    // An edit of its own does send a policy back, and so does a backend with no ready replica.
    stand_ins.limitador_pod.set(StandInMode::Paused);
    env.apply(&[&limit("b", 3)]).await;
    env.phase(B, Phase::Pending, "has not loaded").await;
    env.patch(POD, yaml("status: {conditions: [{type: Ready, status: 'False'}]}")).await;
    env.phase(A, Phase::Pending, "has no ready pod").await;
    assert_eq!(env.phases(B).await, [Phase::Pending, Phase::ActiveProtect, Phase::Pending]);
    assert_calm(&controller);
}

#[tokio::test]
async fn entries_stay_as_long_as_their_counters_matter_and_no_longer() {
    let env = TestEnv::new().await;
    let foreign = json!({"namespace": "other", "name": "theirs", "max_value": 9, "seconds": 1, "conditions": [r#"descriptors[0]["tokenlimit.x"] == "1""#], "variables": []});
    env.patch(LIMITADOR, json!({"spec": {"limits": [foreign]}})).await;
    let controller = env.start(RATE_LIMIT, &["--grace-period=1h"]).await;
    env.apply(&[&shop("istio"), &limit("a", 1), &limit("b", 2)]).await;
    let all = ["other theirs 9", "shop/a a 1", "shop/b b 2"];
    assert_eq!(holds(&env, &all).await["spec"]["limits"][0], foreign);
    env.patch(LIMITADOR, json!({"spec": {"limits": [foreign]}})).await;
    let generation = holds(&env, &all).await["metadata"]["generation"].take();

    // A typo and a vanished route take the limits out of the filter, and leave the counters.
    env.apply(&[&limit("a", 1).replace("rates:", "when: [{predicate: typo}], rates:")]).await;
    env.delete("HTTPRoute shop/b").await;
    env.phase(A, Phase::Rejected, "spec.limits.a.when[0].predicate: at 1:1").await;
    env.phase(B, Phase::Unscheduled, "HTTPRoute shop/b does not exist").await;
    env.until_gone("WasmPlugin shop/kuadrant-gw").await;
    env.barrier(RATE_LIMIT).await;
    assert_eq!(env.get(LIMITADOR).await["metadata"]["generation"], generation);

    drop(controller);
    let controller = env.start(RATE_LIMIT, &["--grace-period=1s"]).await;
    holds(&env, &all[..2]).await;

    // An overridden limit goes at once. So does one whose policy was deleted while the controller was down.
    drop(controller);
    env.delete(A).await;
    env.apply(&[&route("b")]).await;
    let _controller = env.start(RATE_LIMIT, &["--grace-period=1h"]).await;
    holds(&env, &[all[0], all[2]]).await;
    // An entry that the controller first sees after the override gets the grace period.
    env.active(B).await;
    env.apply(&[&policy(
        RATE_LIMIT,
        "cap",
        "Gateway/gw",
        "overrides: {limits: {cap: {rates: [{limit: 5, window: 1s}]}}}",
    )])
    .await;
    holds(&env, &[all[0], "shop/a cap 5", "shop/b cap 5"]).await;
    env.phase(B, Phase::Overridden, "overridden by shop/cap").await;

    // Losing on one listener does not make the loss of the other listener an override.
    env.apply(&[
        &gateway("gw", "istio", &["web:tls", "spare:tls"]),
        &policy(RATE_LIMIT, "cap", "Gateway/gw#web", "overrides: {limits: {cap: {rates: []}}}"),
    ])
    .await;
    env.active(B).await;
    env.apply(&[&gateway("gw", "istio", &["web:tls"])]).await;
    env.until_gone("WasmPlugin shop/kuadrant-gw").await;
    env.barrier(RATE_LIMIT).await;
    holds(&env, &[all[0], all[2]]).await;
}

#[tokio::test]
async fn what_is_missing_is_named_and_picked_up_when_it_comes() {
    let env = TestEnv::without(&["Limitador", "WasmPlugin"]).await;
    let controller = env.start(RATE_LIMIT, &["--istio-controller-names=example.com/mesh"]).await;
    env.apply(&[BASE, &gateway("gw", "later", &["web:tls"]), &route("a"), &limit("a", 1)]).await;
    let misses =
        async |expected: &str| assert_eq!(missing(&env.phase(A, Phase::Scheduled, expected).await), [expected]);
    let class = |name, controller| {
        format!(
            "{{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {{name: {name}}}, spec: {{controllerName: {controller}}}}}"
        )
    };
    let limitador = "{apiVersion: limitador.kuadrant.io/v1alpha1, kind: Limitador, metadata: {name: limitador, namespace: kuadrant-system}}";

    misses("CustomResourceDefinition limitadors.limitador.kuadrant.io").await;
    env.cluster.install("Limitador").await.unwrap();
    misses(LIMITADOR).await;
    env.apply(&[limitador]).await;
    misses("GatewayClass later").await;
    env.apply(&[&class("later", "example.com/other")]).await;
    env.phase(A, Phase::Scheduled, "belongs to example.com/other, which is neither Istio nor Envoy Gateway").await;
    env.phase(A, Phase::Scheduled, "add that to --istio-controller-names").await;
    env.apply(&[&class("mesh", "example.com/mesh"), &gateway("gw", "mesh", &["web:tls"])]).await;
    misses("CustomResourceDefinition wasmplugins.extensions.istio.io").await;
    env.cluster.install("WasmPlugin").await.unwrap();
    assert_eq!(missing(&env.active(A).await), [""; 0]);
    env.apply(&[&gateway("gw", "later", &["web:tls"])]).await;
    env.phase(A, Phase::Scheduled, "example.com/other").await;
    env.apply(&[&class("openshift", "openshift.io/gateway-controller/v1"), &gateway("gw", "openshift", &["web:tls"])])
        .await;
    env.active(A).await;

    env.delete(LIMITADOR).await;
    misses(LIMITADOR).await;
    env.apply(&[limitador]).await;
    env.active(A).await;
    assert!(!controller.log().contains("ERROR"), "{}", controller.log());
}

#[tokio::test]
async fn a_pod_that_cannot_be_asked_says_so_and_the_rollout_can_stand_in() {
    let env = TestEnv::new().await;
    // The stand-in listens on 127.0.0.1 only.
    env.patch(POD, yaml("status: {podIP: 127.0.0.2, podIPs: [{ip: 127.0.0.2}]}")).await;
    let controller = env.start(RATE_LIMIT, &[]).await;
    env.apply(&[&shop("istio"), &limit("a", 1)]).await;
    env.phase(A, Phase::Pending, "set --verify-limits=false").await;

    drop(controller);
    let _controller = env.start(RATE_LIMIT, &["--verify-limits=false"]).await;
    env.phase(A, Phase::Pending, "Deployment kuadrant-system/limitador-limitador has no available replica").await;
    let spec = "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: stand-in}]}}}";
    env.apply(&[&format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: limitador-limitador, namespace: kuadrant-system}}, spec: {spec}}}")]).await;
    let replicas = |all| json!({"status": {"observedGeneration": 1, "replicas": all, "readyReplicas": all, "availableReplicas": all, "updatedReplicas": 1}});
    env.patch("Deployment kuadrant-system/limitador-limitador", replicas(2)).await;
    env.phase(A, Phase::Pending, "still rolling out").await;
    env.patch("Deployment kuadrant-system/limitador-limitador", replicas(1)).await;
    env.active(A).await;
}

#[tokio::test]
async fn past_a_size_budget_the_newest_policy_is_refused_and_the_others_serve() {
    let env = TestEnv::new().await;
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.apply(&[&shop("istio"), &limit("a", 1)]).await;
    env.active(A).await;
    let untouched = env.get(A).await;

    // About 60 kB on each route, in the filter alone.
    let wordy = format!("{{predicate: \"request.host != '{}'\"}}", "x".repeat(7500));
    let body = format!(
        "defaults: {{strategy: merge, limits: {{big: {{when: [{}], rates: [{{limit: 1, window: 1s}}]}}}}}}",
        vec![wordy; 8].join(", ")
    );
    for number in 0..16 {
        env.apply(&[&route(&format!("r{number}"))]).await;
    }
    env.apply(&[&policy(RATE_LIMIT, "wordy", "Gateway/gw", &body)]).await;
    let status =
        env.phase("RateLimitPolicy shop/wordy", Phase::Pending, "the filter of Gateway shop/gw has no room").await;
    assert_eq!(reason(&status, ConfigurationUpToDate), "ConfigurationRejected");
    for number in 0..2 {
        env.delete(&format!("HTTPRoute shop/r{number}")).await;
    }
    env.active("RateLimitPolicy shop/wordy").await;
    env.delete("RateLimitPolicy shop/wordy").await;

    // A foreign entry takes all of a budget but for less than one entry, and then gives up the room for one.
    for (namespace, bytes, mode, phase) in [
        ("other", 799_700, "protect", Phase::ActiveProtect),
        ("monitor/other/route", 199_800, "monitor", Phase::ActiveMonitor),
    ] {
        let own = holds(&env, &["shop/a a 1"]).await["spec"]["limits"][0].take();
        let fill = async |filler: &[usize]| {
            let filler = filler.iter().map(|bytes| json!({"namespace": namespace, "max_value": 1, "seconds": 1, "conditions": ["x".repeat(*bytes)], "variables": []}));
            env.patch(LIMITADOR, json!({"spec": {"limits": filler.chain([own.clone()]).collect::<Vec<_>>()}})).await;
        };
        fill(&[bytes]).await;
        env.barrier(RATE_LIMIT).await;
        env.apply(&[&limit("b", 2).replace("limits:", &format!("mode: {mode}, limits:"))]).await;
        let status = env.phase(B, Phase::Pending, "Limitador kuadrant-system/limitador has no room").await;
        assert_eq!(reason(&status, ConfigurationUpToDate), "ConfigurationRejected");
        fill(&[bytes - 400]).await;
        env.phase(B, phase, "").await;
        env.delete(B).await;
        fill(&[]).await;
    }
    assert_eq!(env.get(A).await, untouched);
}

#[tokio::test]
async fn a_rush_that_comes_to_a_standstill_shows_what_it_waits_for() {
    let env = TestEnv::new().await;
    env.apply(&[&shop("istio")]).await;
    let names: Vec<_> = (0..40).map(|number| format!("r{number}")).collect();
    for name in &names {
        env.apply(&[&route(name), &limit(name, 1)]).await;
    }
    env.stand_ins.limitador_pod.set(StandInMode::Paused);
    let _controller = env.start(RATE_LIMIT, &[]).await;
    for phase in [Phase::Pending, Phase::ActiveProtect] {
        for name in &names {
            env.phase(&format!("{RATE_LIMIT} shop/{name}"), phase, "").await;
        }
        env.stand_ins.limitador_pod.set(StandInMode::Prompt);
    }
}
