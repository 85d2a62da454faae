//! Real binaries under churn, while things break. `STATUTE_SEED` gives another run.
//!
//! It is one round on wasm-shim. With `STATUTE_SOAK=<minutes>` it lasts that long, on Statute's own filter and with requests.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::Context;
use futures::future::join_all;
use http::{Method, StatusCode};
use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::{Value, json};
use statute_devcluster::{Controller, Signal, eventually};
use statute_object::Resource;

use crate::{
    agreement::agree,
    manifests::{ISSUER, LIMITADOR, entries, gateway, policy, shop, tls},
    recorder::{Recorder, State, filters, name},
    soak::{Requests, auth, limit, route},
    test_env::{
        AUTH, DNS, KINDS, OIDC, PLAN, RATE_LIMIT, TOKENS, TestEnv, checked, controller, request, until_metric, yaml,
    },
};

const GRACE: &str = "--grace-period=2s";
const BINDING: &str = "ClusterRoleBinding statute-ratelimitpolicy-controller";
const ROUTES: Resource = Resource::new("gateway.networking.k8s.io", "v1", "HTTPRoute", "httproutes");
const PRODUCTS: [&str; 6] = ["Limitador", "AuthConfig", "WasmPlugin", "EnvoyFilter", "Certificate", "DNSRecord"];

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Freeze,
    RestartApiServer,
    DropWatches,
    Stall,
    MissDeletions,
    FailLists,
    Storm(StatusCode),
    RemoveCrd,
    RevokePermission,
    UndecodableRoute,
    ForeignStatus,
    RestartEnvoy,
}

const FAULTS: [Fault; 15] = [
    Fault::Kill,
    Fault::Freeze,
    Fault::RestartApiServer,
    Fault::DropWatches,
    Fault::Stall,
    Fault::MissDeletions,
    Fault::FailLists,
    Fault::Storm(StatusCode::CONFLICT),
    Fault::Storm(StatusCode::TOO_MANY_REQUESTS),
    Fault::Storm(StatusCode::INTERNAL_SERVER_ERROR),
    Fault::RemoveCrd,
    Fault::RevokePermission,
    Fault::UndecodableRoute,
    Fault::ForeignStatus,
    Fault::RestartEnvoy,
];

/// The second comes and goes.
const LISTENERS: [&str; 2] = ["web:web-tls", "more:more-tls"];

struct Run {
    random: TestRng,
    /// Every edit has a higher number than the one before.
    edits: u32,
    given: BTreeMap<String, String>,
    /// In the order of [`KINDS`].
    controllers: Vec<Controller>,
    recorder: Recorder,
    requests: Option<Requests>,
    env: TestEnv,
}

async fn env() -> TestEnv {
    let env = TestEnv::without(&[ROUTES.kind]).await;
    env.cluster.install_permissive(ROUTES).await.unwrap();
    // The gateway's stand-in reports a route on every listener, and the DNS controller goes by that.
    let on_second = crate::routes::route("more", "more", "");
    env.apply(&[&shop("istio"), &route("a"), &route("b"), &on_second, ISSUER]).await;
    env
}

async fn replica(env: &TestEnv, kind: &str) -> Controller {
    let mut command = controller(kind);
    command.arg(GRACE);
    Controller::start(&env.cluster, command, Some(&env.proxy)).await.unwrap()
}

/// In kB, without the program's code, which is paged in as it is first run.
fn heap(controller: &Controller) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", controller.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

impl Run {
    async fn apply(&mut self, manifest: String) {
        let object = yaml(&manifest);
        self.env.cluster.apply(&object).await.unwrap();
        self.given.insert(name(object["kind"].as_str().unwrap(), &object), manifest);
    }

    /// The route `a` and its policies are edited, and never deleted.
    async fn churn(&mut self) {
        for _ in 0..6 {
            self.edits += 1;
            let (number, name) = (self.edits, ["a", "c", "d"][self.random.random_range(0..3)]);
            let manifest = match self.random.random_range(0..5) {
                0 => auth(name, number),
                1 => limit(RATE_LIMIT, name, number),
                2 => limit(TOKENS, name, number),
                3 => route(name),
                _ => gateway("gw", "istio", &LISTENERS[..=usize::from(number % 2 == 0)]),
            };
            let object = yaml(&manifest);
            let key = crate::recorder::name(object["kind"].as_str().unwrap(), &object);
            if name != "a"
                && object["kind"] != "Gateway"
                && self.random.random_ratio(1, 3)
                && self.given.remove(&key).is_some()
            {
                self.env.delete(&key).await;
            } else {
                self.apply(manifest).await;
            }
        }
    }

    /// Churns while `fault` answers the calls that it picks, until it has had its say.
    async fn churn_while_failing(
        &mut self,
        mut fault: impl FnMut(&statute_devcluster::Call) -> Option<StatusCode> + Send + 'static,
    ) {
        let (sender, mut failures) = tokio::sync::watch::channel(0);
        self.env.proxy.fail(move |call| fault(call).inspect(|_| sender.send_modify(|count| *count += 1)));
        self.env.proxy.cut();
        while *failures.borrow_and_update() < 6 {
            self.churn().await;
        }
        self.env.proxy.fail(|_| None);
    }

    async fn suffer(&mut self, fault: Fault) {
        // The controller of token limits lives through it all, so that its memory can be compared.
        let victim = [0, 1, 3, 4, 5, 6][self.random.random_range(0..6)];
        match fault {
            Fault::Kill => {
                self.churn().await;
                self.controllers[victim].signal(Signal::KILL).unwrap();
                self.controllers[victim].ended().await.unwrap();
                // `Freeze` waits a Lease out. Once is enough.
                let lease = format!("Lease statute-system/{}-controller", KINDS[victim].to_lowercase());
                self.env.patch(&lease, json!({"spec": {"holderIdentity": null}})).await;
                self.controllers[victim] = replica(&self.env, KINDS[victim]).await;
            }
            Fault::Freeze => {
                until_metric(&self.controllers[0], "statute_leader", |leads| leads == 1).await;
                let standby = replica(&self.env, AUTH).await;
                self.churn().await;
                let mut frozen = std::mem::replace(&mut self.controllers[0], standby);
                frozen.signal(Signal::STOP).unwrap();
                until_metric(&self.controllers[0], "statute_leader", |leads| leads == 1).await;
                self.churn().await;
                frozen.signal(Signal::CONT).unwrap();
                until_metric(&frozen, "statute_leader", |leads| leads == 0).await;
            }
            Fault::RestartApiServer => {
                // The recorder cannot get back what it misses, so nothing is written until it records again.
                self.env.proxy.fail(|_| Some(StatusCode::SERVICE_UNAVAILABLE));
                self.recorder.catch_up(&self.env).await;
                self.env.cluster.restart_api_server().await.unwrap();
                self.recorder.record(&self.env).await;
                self.env.proxy.fail(|_| None);
            }
            Fault::DropWatches => self.env.proxy.cut(),
            Fault::Stall => {
                self.env.proxy.stall(true);
                self.churn().await;
                self.env.proxy.stall(false);
            }
            Fault::MissDeletions => {
                self.churn_while_failing(|call| call.uri.contains("watch=true").then_some(StatusCode::GONE)).await;
            }
            Fault::FailLists => {
                let code = |uri: &str| {
                    if uri.contains("watch=true") { StatusCode::GONE } else { StatusCode::INTERNAL_SERVER_ERROR }
                };
                self.churn_while_failing(move |call| {
                    (call.method == Method::GET && call.uri.contains("routes?")).then(|| code(&call.uri))
                })
                .await;
            }
            Fault::Storm(code) => self.churn_while_failing(move |call| call.is_write().then_some(code)).await,
            Fault::RemoveCrd => {
                const CRD: &str = "CustomResourceDefinition envoypatchpolicies.gateway.envoyproxy.io";
                self.env.delete(CRD).await;
                self.churn().await;
                self.env.until_gone(CRD).await;
                self.env.cluster.install("EnvoyPatchPolicy").await.unwrap();
            }
            Fault::RevokePermission => {
                let mut binding = self.env.get(BINDING).await;
                self.env.delete(BINDING).await;
                self.env.proxy.cut();
                self.churn().await;
                binding["metadata"] = json!({"name": binding["metadata"]["name"]});
                self.env.cluster.apply(&binding).await.unwrap();
            }
            Fault::UndecodableRoute => {
                self.env.patch("HTTPRoute shop/a", yaml("spec: {hostnames: 5}")).await;
                self.churn().await;
                self.env.patch("HTTPRoute shop/a", yaml("spec: {hostnames: null}")).await;
            }
            Fault::RestartEnvoy => {
                if let Some(requests) = &self.requests {
                    requests.restart_envoy().await;
                }
            }
            Fault::ForeignStatus => {
                self.env
                    .patch(
                        "RateLimitPolicy shop/a",
                        json!({"status": {"phase": null, "conditions": null, "ancestors": null}}),
                    )
                    .await;
            }
        }
        self.churn().await;
    }
}

fn check_shim(state: &State, changed: &str) {
    for path in ["/a", "/b"] {
        let auth: Vec<_> = filters(state, "shop/gw").iter().map(|filter| request(path).auth(filter)).collect();
        assert!(
            matches!(&auth[..], [Some(config)] if state.contains_key(&format!("AuthConfig kuadrant-system/{config}"))),
            "{path} has {auth:?} after {changed}"
        );
    }
}

fn check(state: &State, changed: &str) {
    let entries = entries(&state[LIMITADOR]);
    assert_eq!(
        entries.iter().filter(|entry| entry.starts_with("shop/a a ") || entry.starts_with("shop/b all ")).count(),
        3,
        "after {changed}"
    );
    assert!(
        ["Certificate shop/gw-web", "DNSRecord shop/gw-web"].iter().all(|kept| state.contains_key(*kept)),
        "after {changed}"
    );

    let Some(policy) =
        state.get(changed).filter(|policy| policy["status"]["observedGeneration"] == policy["metadata"]["generation"])
    else {
        return;
    };
    let (kind, name) = changed.split_once(" shop/").unwrap_or_default();
    if name.len() != 1 || policy["status"]["phase"].is_null() || !checked(&policy["status"]).is_active() {
        return;
    }
    if kind == AUTH {
        let is_served = |config: &Value| {
            config["spec"]["authorization"] == policy["spec"]["rules"]["authorization"]
                && config["status"]["summary"]["hostsReady"] == config["spec"]["hosts"]
        };
        assert!(state.values().any(is_served), "{changed} is active, and no AuthConfig has it");
    } else {
        assert!(
            entries.contains(&format!("shop/{name} {name} {}", policy["spec"]["limits"][name]["rates"][0]["limit"])),
            "{changed} is active, and Limitador has {entries:?}"
        );
    }
}

async fn programmed(env: &TestEnv, kinds: &[&str]) -> anyhow::Result<Vec<(String, Value)>> {
    let mut all = Vec::new();
    for kind in kinds {
        all.extend(
            env.cluster.list(kind).await?.into_iter().map(|mut object| (name(kind, &object), object["spec"].take())),
        );
    }
    Ok(all)
}

#[tokio::test]
async fn nothing_lapses_and_the_end_equals_a_clean_run() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u8>().unwrap());
    let (env, minutes) = (env().await, number("STATUTE_SOAK", 0));
    let gateways = if minutes > 0 { Some(Requests::prepare(&env).await) } else { None };
    let controllers = join_all(KINDS.map(|kind| replica(&env, kind))).await;
    let recorder = Recorder::start(&env, &[&PRODUCTS[..], &[AUTH, RATE_LIMIT, TOKENS, ROUTES.kind]].concat()).await;
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[number("STATUTE_SEED", 1); 32]);
    let mut run = Run { random, edits: 1, given: BTreeMap::new(), controllers, recorder, requests: None, env };
    let login = policy(OIDC, "login", "HTTPRoute/b", "provider: {issuerURL: 'https://id.test', clientID: c}");
    let plan = policy(PLAN, "plan", "HTTPRoute/b", "plans: [{tier: all, predicate: 'true', limits: {daily: 1}}]");
    for manifest in [
        auth("a", 1),
        limit(RATE_LIMIT, "a", 1),
        limit(TOKENS, "a", 1),
        tls("tls", "gw", "2h"),
        policy(DNS, "dns", "Gateway/gw", ""),
        login,
        plan,
    ] {
        run.apply(manifest).await;
    }
    for policy in run.given.keys() {
        run.env.active(policy).await;
    }
    let (since, before) = (run.recorder.catch_up(&run.env).await, heap(&run.controllers[2]));
    if let Some(gateways) = gateways {
        run.requests = Some(Requests::start(&run.env, gateways).await);
    }
    let end = Instant::now() + Duration::from_mins(minutes.into());
    loop {
        let mut faults = FAULTS;
        faults.sort_by_cached_key(|_| run.random.random::<u32>());
        for fault in faults {
            println!("{fault:?}");
            run.suffer(fault).await;
            // The next fault comes once the controllers that churn are back at work.
            for kind in [AUTH, RATE_LIMIT] {
                run.env.active(&format!("{kind} shop/a")).await;
            }
        }
        let now = heap(&run.controllers[2]);
        println!("the controller of token limits has gone from {before} kB to {now} kB");
        assert!(now < before * 2, "from {before} kB to {now} kB");
        run.requests.iter().for_each(Requests::check);
        if Instant::now() > end {
            break;
        }
    }

    run.apply(gateway("gw", "istio", &LISTENERS)).await;
    agree(&run.env).await;
    let clean = self::env().await;
    clean.apply(&run.given.values().map(String::as_str).collect::<Vec<_>>()).await;
    let _controllers = join_all(KINDS.map(|kind| clean.start(kind, &[GRACE]))).await;
    // Statute's own filter has sequence numbers in it.
    let kinds: Vec<_> =
        PRODUCTS.into_iter().filter(|kind| minutes == 0 || !["WasmPlugin", "EnvoyFilter"].contains(kind)).collect();
    let equal = async || {
        let (found, expected) = (programmed(&run.env, &kinds).await?, programmed(&clean, &kinds).await?);
        (found == expected).then_some(()).with_context(|| format!("{} is not {}", json!(found), json!(expected)))
    };
    eventually("the objects of a clean run", equal).await.unwrap();
    run.recorder.catch_up(&run.env).await;
    run.recorder.play(since, check);
    if minutes == 0 {
        run.recorder.play(since, check_shim);
    }
}
