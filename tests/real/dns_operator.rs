//! The real dns-operator, with its provider that keeps a zone in memory and logs each change of it.

use std::{collections::BTreeSet, process::Command};

use http::StatusCode;
use serde_json::{Value, json};
use statute_devcluster::StandInMode;
use statute_object::Resource;
use statute_status::Phase;
use tokio::net::TcpListener;

use crate::{
    lifecycle_steps::{self, Backend, DNS_CASE},
    manifests::{policy, shop},
    operator::Operator,
    stack::program,
    test_env::{DNS, TestEnv, missing},
};

const POLICY: &str = "DNSPolicy shop/p";
const PROVIDER: &str =
    "{apiVersion: v1, kind: Secret, type: kuadrant.io/inmemory, stringData: {INMEM_INIT_ZONES: example.com},
    metadata: {name: zone, namespace: shop, labels: {kuadrant.io/default-provider: 'true'}}}";

#[derive(Default)]
struct DnsOperator(Operator);

impl DnsOperator {
    async fn run(&self, env: &TestEnv, flags: &[&str]) {
        env.stand_ins.dns_operator.set(StandInMode::Paused);
        let probes = Resource::new("kuadrant.io", "v1alpha1", "DNSHealthCheckProbe", "dnshealthcheckprobes");
        if env.find(&format!("CustomResourceDefinition {}", probes.definition())).await.is_none() {
            env.cluster.install_permissive(probes).await.unwrap();
        }
        let mut command = Command::new(program("dns-operator"));
        command.args(["--provider=inmemory,endpoint,coredns", "--min-requeue-time=200ms", "--log-mode=production"]);
        command
            .args(["metrics", "health-probe", "pprof"].map(|server| format!("--{server}-bind-address=0")))
            .args(flags);
        self.0.start(env, command);
    }

    /// Each record as `<name> <type> <the rest>`, without those that only name an owner.
    fn zone(&self) -> BTreeSet<String> {
        let mut zone = BTreeSet::new();
        for line in self.0.log().lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let Some((change, record)) = line["msg"].as_str().and_then(|message| message.split_once(": ")) else {
                continue;
            };
            let words: Vec<_> = record.split_whitespace().filter(|word| *word != "[]").collect();
            let [name, _, "IN", r#type, rest @ ..] = &words[..] else { continue };
            let record = format!("{name} {type} {}", rest.join(" "));
            match change {
                _ if *r#type == "TXT" || !line["logger"].as_str().unwrap().ends_with("inmemory-dns") => {}
                "CREATE" | "UPDATE (new)" => drop(zone.insert(record)),
                _ => drop(zone.remove(&record)),
            }
        }
        zone
    }
}

impl Backend for DnsOperator {
    const HOST: &str = "web.example.com";

    async fn start(&self, env: &TestEnv) {
        env.apply(&[PROVIDER]).await;
        self.run(env, &[]).await;
    }

    fn set(&self, mode: StandInMode) -> StandInMode {
        self.0.set(mode)
    }

    async fn assert_done(&self, _: &TestEnv, digit: &str) {
        let (zone, weight) = (self.zone(), format!("{{weight {digit}}}"));
        assert!(zone.contains("web.example.com CNAME klb.web.example.com"), "{zone:?}");
        assert!(zone.iter().any(|record| record.contains(&weight)), "{zone:?}");
    }

    /// It cannot withdraw a name once the provider's Secret has gone.
    async fn release(&self, env: &TestEnv) {
        env.delete(POLICY).await;
        env.until_none("DNSRecord").await;
        assert_eq!(self.zone(), BTreeSet::new());
    }
}

#[tokio::test]
#[ignore = "needs STATUTE_REAL_PROGRAMS"]
async fn lifecycle() {
    Box::pin(lifecycle_steps::run(DNS_CASE, false, DnsOperator::default())).await;
}

#[tokio::test]
#[ignore = "needs STATUTE_REAL_PROGRAMS"]
async fn the_zone_is_as_the_status_says() {
    let (env, operator) = (TestEnv::new().await, DnsOperator::default());
    let dns = async |body| env.apply(&[&policy(DNS, "p", "Gateway/gw", body)]).await;
    let _controller = env.start(DNS, &[]).await;
    operator.run(&env, &[]).await;
    env.apply(&[&shop("istio").replace("web.test", DnsOperator::HOST), PROVIDER]).await;
    dns("providerRefs: [{name: typo}]").await;
    assert_eq!(missing(&env.phase(POLICY, Phase::Scheduled, "").await), ["Secret shop/typo"]);
    dns("providerRefs: [{name: zone}]").await;
    env.active(POLICY).await;

    env.stand_ins.gateway.set(StandInMode::Paused);
    let publishes = async |addresses: &[&str], expected: &[&str]| {
        let addresses: Value = addresses.iter().map(|value| json!({"value": value})).collect();
        env.patch("Gateway shop/gw", json!({"status": {"addresses": addresses}})).await;
        env.barrier(DNS).await;
        env.active(POLICY).await;
        assert_eq!(operator.zone(), expected.iter().map(|record| format!("web.example.com {record}")).collect());
    };
    publishes(&["127.0.0.1"], &["A 127.0.0.1"]).await;
    publishes(&["::1"], &["AAAA ::1"]).await;
    publishes(&["127.0.0.1", "::1"], &["A 127.0.0.1", "AAAA ::1"]).await;
    publishes(&["127.0.0.1"], &["A 127.0.0.1"]).await;

    let listener = TcpListener::bind("127.0.0.1:8085").await.unwrap();
    tokio::spawn(statute_runtime::serve(listener, |_| (StatusCode::OK, String::new())));
    dns("providerRefs: [{name: zone}], healthCheck: {protocol: HTTP, port: 8085, path: /health, interval: 1s}").await;
    publishes(&["127.0.0.1", "::1"], &["A 127.0.0.1"]).await;

    env.delete(POLICY).await;
    env.until_gone("DNSRecord shop/gw-web").await;
    env.delete("Secret shop/zone").await;
    dns("delegate: true").await;
    env.phase(POLICY, Phase::Pending, "No default provider secret").await;
    env.until("DNSRecord shop/gw-web", |record| record["status"]["conditions"].to_string().contains("ProviderSuccess"))
        .await;
    env.barrier(DNS).await;
    env.phase(POLICY, Phase::Pending, "the authoritative DNSRecord").await;
    assert_eq!(operator.zone(), BTreeSet::new());
    env.apply(&[PROVIDER]).await;
    publishes(&["127.0.0.1"], &["A 127.0.0.1"]).await;

    operator.run(&env, &["--group=passive"]).await;
    env.phase(POLICY, Phase::Scheduled, "stands by").await;
}

#[tokio::test]
#[ignore = "needs STATUTE_REAL_PROGRAMS"]
async fn a_wildcard_is_confirmed_by_its_authoritative_record() {
    let (env, operator) = (TestEnv::new().await, DnsOperator::default());
    let _controller = env.start(DNS, &[]).await;
    operator.run(&env, &[]).await;
    let wildcard = shop("istio").replace("web.test", "'*.web.example.com'");
    env.apply(&[&wildcard, PROVIDER, &policy(DNS, "p", "Gateway/gw", "delegate: true")]).await;
    env.active(POLICY).await;
    assert_eq!(operator.zone(), ["*.web.example.com A 192.0.2.1".to_owned()].into());
    operator.release(&env).await;

    // With CoreDNS there is such a record without `delegate`.
    let core = "{apiVersion: v1, kind: Secret, type: kuadrant.io/coredns, stringData: {ZONES: example.com},
        metadata: {name: core, namespace: shop}}";
    env.apply(&[core, &policy(DNS, "p", "Gateway/gw", "providerRefs: [{name: core}]")]).await;
    env.active(POLICY).await;
    let zone = env.get("DNSRecord shop/gw-web").await["status"]["zoneID"].take();
    operator.set(StandInMode::Paused);
    env.patch(&format!("DNSRecord shop/{}", zone.as_str().unwrap()), json!({"status": {"conditions": null}})).await;
    env.phase(POLICY, Phase::Pending, "to report on the authoritative DNSRecord").await;
}
