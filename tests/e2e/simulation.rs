//! The three controllers of the filter over random edits, with stale caches, lost writes, crashes and one of them down.
//!
//! Their passes are the real ones. The API server is a [`Store`], and each watch shows some earlier state of it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::{Value, json};
use statute_gateway::{Config, Fragment, Record, Settings, Source};
use statute_object::{Key, Store};
use statute_simulator::passes::{self, Process, WATCHED, authorino_confirms};

use crate::{
    manifests::{BASE, entries, gateway, policy, route},
    shim::{Loaded, Request, load},
    test_env::{AUTH, RATE_LIMIT, TOKENS, yaml},
};

const ROUTES: [&str; 4] = ["vault", "a", "a/b", "c"];
const RECORD: &str = "statute.kuadrant.io/composition";

fn start(controller: usize) -> Process {
    passes::start_all(&[]).unwrap().into_iter().nth(controller).unwrap()
}

struct Simulation {
    store: Store,
    now: Timestamp,
    /// What users have applied.
    given: BTreeMap<(String, Key), Value>,
    /// Each auth fragment that was ever published.
    fragments: BTreeMap<u64, Loaded>,
    sequences: BTreeMap<Source, u64>,
}

impl Simulation {
    fn new() -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let mut simulation =
            Self { store: Store::default(), now, given: [].into(), fragments: [].into(), sequences: [].into() };
        let backend = |kind: &str| {
            format!("{{kind: {kind}, metadata: {{namespace: kuadrant-system, name: {}}}}}", kind.to_lowercase())
        };
        for manifest in BASE.split("---").map(String::from).chain([
            gateway("gw", "istio", &["web:tls"]),
            backend("Limitador"),
            backend("Authorino"),
        ]) {
            simulation.apply(yaml(&manifest));
        }
        simulation
    }

    fn apply(&mut self, object: Value) {
        let (kind, meta) = (object["kind"].as_str().unwrap(), &object["metadata"]);
        self.store.put(kind, &object).unwrap();
        let key = Key::new(meta["namespace"].as_str().unwrap_or_default(), meta["name"].as_str().unwrap());
        self.given.insert((kind.into(), key), object);
    }

    fn delete(&mut self, kind: &str, name: &str) {
        self.store.remove(kind, &Key::new("shop", name));
        self.given.remove(&(kind.into(), Key::new("shop", name)));
    }

    fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        self.store.get(kind, &Key::new(namespace, name)).map(statute_object::Record::tree)
    }

    /// Runs everyone on fresh state until nobody writes, before and after the grace period.
    fn settle(&mut self, processes: &mut [Process]) {
        for _ in 0..3 {
            for round in 0.. {
                assert!(round < 20, "the controllers do not come to rest");
                authorino_confirms(&mut self.store).unwrap();
                let mut quiet = true;
                for process in &mut *processes {
                    for write in process(&[&self.store; WATCHED.len()], self.now).0 {
                        quiet = false;
                        assert!(self.store.apply(&write), "{write:?}");
                    }
                }
                if quiet {
                    break;
                }
            }
            self.now += SignedDuration::from_mins(2);
        }
    }

    fn check(&mut self) {
        let fragment = self.find("ConfigMap", "statute-system", "auth.shop.gw");
        if let Some(fragment) = fragment.and_then(|map| Fragment::parse(map["data"]["fragment.json"].as_str()?)) {
            self.fragments
                .entry(fragment.sequence)
                .or_insert_with(|| load(&Config::new(&fragment.table, &Settings::default())));
        }
        let filter = self.find("WasmPlugin", "shop", "kuadrant-gw").unwrap();
        let record: Record = serde_json::from_str(filter["metadata"]["annotations"][RECORD].as_str().unwrap()).unwrap();
        assert!(self.sequences.iter().all(|(source, earlier)| record.sequences[source] >= *earlier));
        let (config, fragment) =
            (Loaded(filter["spec"]["pluginConfig"].clone()), &self.fragments[&record.sequences[&Source::Auth]]);
        self.sequences = record.sequences;
        for path in ROUTES.into_iter().chain(["new"]) {
            let request = Request { host: "web.test".into(), ..Request::get(&format!("/{path}")) };
            let auth = request.auth(&config);
            assert_eq!(auth, request.auth(fragment), "/{path}");
            assert!(path != "vault" || auth.is_some());
            assert!(
                auth.is_none_or(|auth| auth == "500" || self.find("AuthConfig", "kuadrant-system", &auth).is_some())
            );
        }
        let entries = entries(&self.find("Limitador", "kuadrant-system", "limitador").unwrap());
        assert_eq!(entries.iter().filter(|entry| entry.starts_with("shop/vault vault ")).count(), 2, "{entries:?}");
    }

    /// All that the controllers have written, sequence numbers aside.
    fn programmed(&self) -> Vec<(Key, Value)> {
        let all =
            ["AuthConfig", "ConfigMap", "WasmPlugin", "EnvoyFilter", "Limitador"].map(|kind| self.store.all(kind));
        let content = |record: &statute_object::Record| {
            let mut object = record.tree();
            let fragment =
                object["data"]["fragment.json"].as_str().map(|json| serde_json::from_str::<Value>(json).unwrap());
            let fragment =
                fragment.map(|fragment| json!([fragment["table"], fragment["backend"], fragment["exports"]]));
            (record.meta.key(), fragment.unwrap_or(object["spec"].take()))
        };
        all.into_iter().flatten().map(content).collect()
    }

    /// Leaves things as a later release of the auth controller might, just before it is rolled back.
    fn upgrade(&mut self) {
        let mut filter = self.find("WasmPlugin", "shop", "kuadrant-gw").unwrap();
        let record = &mut filter["metadata"]["annotations"][RECORD];
        *record = record.as_str().unwrap().replace(r#""composer":1"#, r#""composer":2"#).into();
        self.store.put("WasmPlugin", &filter).unwrap();
        let mut fragment = self.find("ConfigMap", "statute-system", "auth.shop.gw").unwrap();
        fragment["data"]["fragment.json"] = r#"{"format": 2}"#.into();
        self.store.put("ConfigMap", &fragment).unwrap();
    }

    /// The route `vault` and its three policies are edited and broken, and never deleted.
    fn edit(&mut self, random: &mut TestRng) {
        let mut pick = |choices: &[&'static str]| choices[random.random_range(0..choices.len())];
        let (kind, name, path) =
            (pick(&[AUTH, AUTH, RATE_LIMIT, TOKENS, "HTTPRoute"]), pick(&["vault", "p", "q", "r"]), pick(&ROUTES[1..]));
        let (number, predicate) = (pick(&["1", "2"]), pick(&["true", "true", "true", "typo"]));
        match (kind, name, pick(&["apply", "apply", "delete"])) {
            ("HTTPRoute", _, "delete") => self.delete(kind, &path.replace('/', "-")),
            ("HTTPRoute", ..) => self.apply(route_at(path)),
            (_, "vault", _) => self.apply(vault(kind, number, predicate)),
            (.., "delete") => self.delete(kind, name),
            _ => {
                let target = pick(&["Gateway/gw", "Gateway/gw#web", "HTTPRoute/a", "HTTPRoute/a-b", "HTTPRoute/c"]);
                let place = pick(&["defaults: {", "defaults: {strategy: merge, ", "overrides: {strategy: merge, "]);
                let (mode, rules) =
                    (pick(&["protect", "protect", "monitor"]), rules(kind, pick(&["x", "y"]), number, predicate));
                self.apply(yaml(&policy(kind, name, target, &format!("mode: {mode}, {place}{rules}}}"))));
            }
        }
    }
}

fn route_at(path: &str) -> Value {
    yaml(&route(path).replace("name: a/b", "name: a-b"))
}

fn rules(kind: &str, name: &str, number: &str, predicate: &str) -> String {
    let when = format!("when: [{{predicate: '{predicate}'}}]");
    if kind == AUTH {
        format!("rules: {{authentication: {{'{name}': {{anonymous: {{}}, priority: {number}, {when}}}}}}}")
    } else {
        format!("limits: {{'{name}': {{rates: [{{limit: {number}, window: 1m}}], {when}}}}}")
    }
}

fn vault(kind: &str, number: &str, predicate: &str) -> Value {
    yaml(&policy(kind, "vault", "HTTPRoute/vault", &rules(kind, "vault", number, predicate)))
}

fn run(seed: u8) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let (mut simulation, mut processes) = (Simulation::new(), [0, 1, 2].map(start));
    for object in [route_at("vault"), route_at("a")]
        .into_iter()
        .chain([AUTH, RATE_LIMIT, TOKENS].map(|kind| vault(kind, "1", "true")))
    {
        simulation.apply(object);
    }
    simulation.settle(&mut processes);
    simulation.check();

    let (mut history, mut positions, mut down) = (vec![simulation.store.clone()], [[0; WATCHED.len()]; 3], None);
    for step in 0..250_usize {
        let chosen = random.random_range(0..3);
        match random.random_range(0..100) {
            0..25 => simulation.edit(&mut random),
            25..40 => authorino_confirms(&mut simulation.store).unwrap(),
            40..43 => down = down.xor(Some(chosen)),
            43..45 if down == Some(0) => simulation.upgrade(),
            43..48 => (processes[chosen], positions[chosen]) = (start(chosen), [step; WATCHED.len()]),
            _ if down == Some(chosen) => {}
            _ => {
                for position in &mut positions[chosen] {
                    *position = step.saturating_sub(random.random_range(0..8)).max(*position);
                }
                for write in processes[chosen](&positions[chosen].map(|position| &history[position]), simulation.now).0
                {
                    if random.random_ratio(4, 5) && simulation.store.apply(&write) {
                        simulation.check();
                    }
                }
            }
        }
        simulation.now += SignedDuration::from_millis(500);
        history.push(simulation.store.clone());
    }

    let mut clean = Simulation::new();
    for object in simulation.given.clone().into_values() {
        let mended = yaml(&object.to_string().replace("typo", "true"));
        if mended != object {
            simulation.apply(mended.clone());
        }
        clean.apply(mended);
    }
    simulation.settle(&mut processes);
    simulation.check();
    clean.settle(&mut [0, 1, 2].map(start));
    assert_eq!(simulation.programmed(), clean.programmed());
}

#[tokio::test]
async fn auth_and_live_limits_hold_at_every_step_and_the_end_equals_a_clean_run() {
    for seed in 0..24 {
        println!("seed {seed}");
        run(seed);
    }
}

#[tokio::test]
async fn more_authconfigs_than_a_pass_plans_are_all_written() {
    let (mut simulation, mut auth) = (Simulation::new(), start(0));
    for name in (0..1001).map(|number| format!("r{number}")) {
        simulation.apply(yaml(&route(&name)));
        simulation.apply(yaml(&policy(
            AUTH,
            &name,
            &format!("HTTPRoute/{name}"),
            "rules: {authentication: {any: {anonymous: {}}}}",
        )));
    }
    let stored = [(); 2].map(|()| {
        let (writes, _) = auth(&[&simulation.store; WATCHED.len()], simulation.now);
        assert!(writes.iter().all(|write| simulation.store.apply(write)));
        simulation.store.all("AuthConfig").count()
    });
    assert_eq!(stored, [1000, 1001]);
}
