//! Records every version of some kinds, and plays them back as the states that the cluster went through.

use std::{
    collections::BTreeMap,
    future::ready,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, Mutex},
};

use anyhow::ensure;
use futures::StreamExt;
use kube::{
    api::DynamicObject,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde_json::{Value, json};
use statute_devcluster::eventually;
use tokio::task::JoinSet;

use crate::{shim::Loaded, test_env::TestEnv};

/// The objects at one moment, by `<kind> <namespace>/<name>`.
pub(crate) type State = BTreeMap<String, Value>;

type Version = (String, Option<Value>);

pub(crate) struct Recorder {
    kinds: Vec<&'static str>,
    /// By `resourceVersion`, which one etcd hands out in one order for all kinds. A deletion has no object.
    versions: Arc<Mutex<BTreeMap<u64, Version>>>,
    watches: JoinSet<()>,
}

fn version(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

fn describe((name, object): &Version) -> String {
    let Some(object) = object else { return format!("{name} is deleted") };
    let (generation, status) = (&object["metadata"]["generation"], &object["status"]);
    format!("{name} has generation {generation}, and is {} at {}", status["phase"], status["observedGeneration"])
}

pub(crate) fn name(kind: &str, object: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
    format!("{kind} {namespace}/{name}")
}

/// The filters of a Gateway, in whichever objects they are.
pub(crate) fn filters(state: &State, gateway: &str) -> Vec<Loaded> {
    let key = gateway.replace('/', "/kuadrant-");
    let spec = |kind: &str| state.get(&format!("{kind} {key}")).map(|object| &object["spec"]);
    let patches = spec("EnvoyFilter").into_iter().flat_map(|spec| spec["configPatches"].as_array().unwrap());
    let embedded = patches
        .filter_map(|patch| patch.pointer("/patch/value/typed_config/value/config/configuration/value")?.as_str());
    let plain = [
        spec("WasmPlugin").map(|spec| &spec["pluginConfig"]),
        spec("EnvoyExtensionPolicy").map(|spec| &spec["wasm"][0]["config"]),
    ];
    embedded
        .map(|json| serde_json::from_str(json).unwrap())
        .chain(plain.into_iter().flatten().cloned())
        .map(Loaded)
        .collect()
}

impl Recorder {
    pub(crate) async fn start(env: &TestEnv, kinds: &[&'static str]) -> Self {
        let mut recorder = Self { kinds: kinds.into(), versions: Arc::default(), watches: JoinSet::new() };
        recorder.record(env).await;
        recorder
    }

    /// Lists every kind, and watches on from there. A watch that has to list again has skipped versions, so it ends.
    pub(crate) async fn record(&mut self, env: &TestEnv) {
        self.watches = JoinSet::new();
        for &kind in &self.kinds {
            let versions = self.versions.clone();
            let keep = move |event: &Event<DynamicObject>| {
                if let Event::Apply(object) | Event::InitApply(object) | Event::Delete(object) = event {
                    let (object, exists) = (json!(object), !matches!(event, Event::Delete(_)));
                    versions.lock().unwrap().insert(version(&object), (name(kind, &object), exists.then_some(object)));
                }
            };
            let events = watcher::watcher(env.cluster.api(kind, "").unwrap(), watcher::Config::default());
            let mut events = events.default_backoff().filter_map(|event| ready(event.ok())).inspect(keep).boxed();
            while !matches!(events.next().await.unwrap(), Event::InitDone) {}
            self.watches.spawn(events.take_while(|event| ready(!matches!(event, Event::Init))).for_each(|_| ready(())));
        }
    }

    /// Waits until it has all that is stored, and returns the latest version.
    pub(crate) async fn catch_up(&self, env: &TestEnv) -> u64 {
        for kind in &self.kinds {
            let attempt = async || {
                let stored = env.cluster.list(kind).await?;
                ensure!(
                    stored.iter().all(|object| self.versions.lock().unwrap().contains_key(&version(object))),
                    "it lags on {kind}"
                );
                Ok(())
            };
            eventually("the recorder", attempt).await.unwrap();
        }
        *self.versions.lock().unwrap().keys().next_back().unwrap()
    }

    /// Shows `check` each state after the version `since`, with the object that has just changed.
    ///
    /// If it panics, the changes that led there are printed.
    pub(crate) fn play(&self, since: u64, mut check: impl FnMut(&State, &str)) {
        let (mut state, versions) = (State::new(), self.versions.lock().unwrap());
        for (version, (name, object)) in versions.iter() {
            match object {
                Some(object) => state.insert(name.clone(), object.clone()),
                None => state.remove(name),
            };
            if *version >= since
                && let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&state, name)))
            {
                println!("The last changes, newest first:");
                versions.range(..=version).rev().take(60).for_each(|(_, version)| println!("{}", describe(version)));
                resume_unwind(panic);
            }
        }
    }
}
