//! DNSPolicy and its DNSRecords.

use serde_json::{Value, json};
use statute_devcluster::StandInMode;
use statute_status::Phase;

use crate::{
    manifests::{BASE, gateway, object, policy, shop},
    test_env::{DNS, TestEnv, missing, statute, yaml},
};

const POLICY: &str = "DNSPolicy shop/p";
const RECORD: &str = "DNSRecord shop/gw-web";

fn dns(body: &str) -> String {
    policy(DNS, "p", "Gateway/gw", body)
}

fn condition(r#type: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": r#type, "status": status, "reason": reason, "message": message, "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z"})
}

#[tokio::test]
async fn a_record_outlasts_a_gap_and_is_made_again_only_where_it_must_be() {
    let env = TestEnv::new().await;
    let controller = env.start(DNS, &["--grace-period=1h", "--ttl=30"]).await;
    env.apply(&[
        &shop("istio"),
        &dns("providerRefs: [{name: one}], excludeAddresses: [10.0.0.0/8], healthCheck: {interval: 90s}"),
    ])
    .await;
    env.active(POLICY).await;
    let first = env.get(RECORD).await;
    env.stand_ins.gateway.set(StandInMode::Paused);
    let has = async |addresses: &[&str]| {
        env.patch(
            "Gateway shop/gw",
            json!({"status": {"addresses": addresses.iter().map(|value| json!({"value": value})).collect::<Value>()}}),
        )
        .await;
    };
    assert_eq!(first["spec"]["healthCheck"]["interval"], "1m30s");
    has(&["10.1.1.1", "2001:db8::1"]).await;
    env.phase(POLICY, Phase::Scheduled, "only IPv6 addresses, which dns-operator cannot probe").await;
    has(&["192.0.2.9", "2001:db8::1"]).await;
    env.until(RECORD, |record| record["spec"]["endpoints"][0]["targets"] == json!(["192.0.2.9"])).await;
    assert!(env.active(POLICY).await.conditions[0].message.contains("healthCheck keeps 2001:db8::1 out of DNS"));
    env.apply(&[&dns("providerRefs: [{name: one}], excludeAddresses: [10.0.0.0/8]")]).await;
    let both = env.until(RECORD, |record| record["spec"]["endpoints"][1]["recordType"] == "AAAA").await;
    assert_ne!(both["metadata"]["uid"], first["metadata"]["uid"], "AAAA cannot join A");
    has(&["10.1.1.1", "2001:db8::1"]).await;
    let endpoints = yaml("[{dnsName: web.test, recordType: AAAA, recordTTL: 30, targets: ['2001:db8::1']}]");
    let record = env.until(RECORD, |record| record["spec"]["endpoints"] == endpoints).await;
    assert_ne!(record["metadata"]["uid"], both["metadata"]["uid"], "A cannot be dropped");

    has(&[]).await;
    env.phase(POLICY, Phase::Unscheduled, "").await;
    env.barrier(DNS).await;
    assert_eq!(env.get(RECORD).await["spec"], record["spec"]);
    has(&["2001:db8::2"]).await;

    let mut uid = record["metadata"]["uid"].clone();
    let balanced = "loadBalancing: {geo: EU, defaultGeo: true}";
    for (body, is_new) in
        [("providerRefs: [{name: one}]".into(), false), (format!("providerRefs: [{{name: one}}], {balanced}"), true)]
    {
        env.apply(&[&dns(&body)]).await;
        env.active(POLICY).await;
        let now = env.get(RECORD).await["metadata"]["uid"].take();
        assert_eq!(std::mem::replace(&mut uid, now) != uid, is_new, "{body}");
    }

    env.apply(&[&dns(&format!("providerRefs: [{{name: two}}], {balanced}"))]).await;
    env.phase(POLICY, Phase::Pending, "through the Secret one; delete the record to move it").await;
    env.delete(RECORD).await;
    env.active(POLICY).await;

    drop(controller);
    has(&[]).await;
    let _controller = env.start(DNS, &["--grace-period=1s"]).await;
    env.until_gone(RECORD).await;
}

#[tokio::test]
async fn ready_alone_is_not_taken_for_published() {
    let env = TestEnv::new().await;
    let _controller = env.start(DNS, &[]).await;
    env.stand_ins.dns_operator.set(StandInMode::Paused);
    env.apply(&[&shop("istio"), &dns("providerRefs: [{name: typo}]")]).await;
    env.phase(POLICY, Phase::Pending, "waiting for dns-operator").await;
    let ready = condition("Ready", "True", "ProviderSuccess", "");

    let absent = condition("Ready", "False", "DNSProviderError", r#"Secret "typo" not found"#);
    env.patch(RECORD, json!({"status": {"conditions": [absent], "providerRef": {"name": "typo"}}})).await;
    assert_eq!(missing(&env.phase(POLICY, Phase::Scheduled, "").await), ["Secret shop/typo"]);
    env.apply(&[&dns("providerRefs: [{name: one}]")]).await;
    env.phase(POLICY, Phase::Pending, "waiting for dns-operator").await;
    assert_eq!(env.get(RECORD).await["status"], Value::Null, "a record with no zone is made again");

    let down = condition("Healthy", "False", "HealthChecksFailed", "none answers");
    env.patch(RECORD, json!({"status": {"conditions": [ready, down]}})).await;
    env.phase(POLICY, Phase::Pending, "Healthy=False HealthChecksFailed: none answers").await;
    let status = env.get(POLICY).await["status"].take();
    assert_eq!((&status["totalRecords"], &status["recordConditions"]), (&json!(1), &json!({"web.test": [down]})));

    env.delete(POLICY).await;
    env.until_gone(RECORD).await;
    env.apply(&[&dns("delegate: true")]).await;
    env.until(RECORD, |record| record["spec"]["delegate"] == true).await;
    env.patch(RECORD, json!({"status": {"conditions": [ready]}})).await;
    env.phase(POLICY, Phase::Pending, "waiting for a primary cluster").await;
    env.patch(RECORD, json!({"status": {"remoteRecordStatuses": {"primary": {"conditions": [ready]}}}})).await;
    env.active(POLICY).await;

    // On the primary itself, what is published is another record.
    env.patch(RECORD, json!({"status": {"remoteRecordStatuses": null, "observedGeneration": 1}})).await;
    env.phase(POLICY, Phase::Pending, "to make the authoritative record").await;
    let labels = "namespace: shop, labels: {kuadrant.io/authoritative-record: 'true'}";
    env.apply(&[
        &object("kuadrant.io/v1alpha1", "DNSRecord", "whole", "rootHost: web.test").replace("namespace: shop", labels)
    ])
    .await;
    env.phase(POLICY, Phase::Pending, "to report on the authoritative DNSRecord shop/whole").await;
    env.patch("DNSRecord shop/whole", json!({"status": {"conditions": [ready]}})).await;
    env.active(POLICY).await;

    // A wildcard's authoritative record is that of the name without it. With CoreDNS, one that is not delegated has one too.
    env.delete(POLICY).await;
    env.until_gone(RECORD).await;
    env.apply(&[
        &gateway("gw", "istio", &["web:web-tls"]).replace("web.test", "'*.web.test'"),
        &dns("providerRefs: [{name: one}]"),
    ])
    .await;
    env.until(RECORD, |record| record["spec"]["rootHost"] == "*.web.test").await;
    env.patch("DNSRecord shop/whole", json!({"status": {"conditions": null}})).await;
    env.patch(RECORD, json!({"status": {"conditions": [ready], "zoneID": "authoritative-record-1"}})).await;
    env.phase(POLICY, Phase::Pending, "to report on the authoritative DNSRecord shop/whole").await;

    env.patch(RECORD, json!({"status": {"conditions": [condition("Ready", "False", "MemberOfInactiveGroup", "")]}}))
        .await;
    env.phase(POLICY, Phase::Scheduled, "stands by").await;
}

#[test]
fn in_files_too_a_listener_needs_a_route() {
    let bare = [BASE, &gateway("gw", "istio", &["web:web-tls"])].join("\n---\n");
    for (objects, phase) in [(shop("istio"), "ActiveProtect"), (bare, "Unscheduled")] {
        let output = statute(&["status", "-f", "-"], format!("{objects}\n---\n{}", dns("providerRefs: [{name: one}]")));
        let table = String::from_utf8(output.stdout).unwrap();
        assert!(table.contains(phase), "{table}");
    }
}

#[test]
fn a_health_check_on_a_wildcard_is_said_to_do_nothing() {
    for (host, code) in [("web.test", 0), ("'*.web.test'", 1)] {
        let input =
            format!("{}\n---\n{}", shop("istio").replace("web.test", host), dns("healthCheck: {path: /health}"));
        let output = statute(&["check", "-f", "-", "--fail-on", "trap"], input);
        let is_told = String::from_utf8(output.stdout).unwrap().contains("healthCheck does nothing for *.web.test");
        assert_eq!((output.status.code(), is_told), (Some(code), code == 1));
    }
}
