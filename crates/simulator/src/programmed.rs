//! What the controllers would write for some manifests, if every backend existed and confirmed at once.

use anyhow::bail;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use statute_filter_core::config::Config;
use statute_object::{Key, Record, Store};
use statute_policy::DEFAULT_NAMESPACE;
use statute_topology::Topology;

use crate::{
    gateway::provider,
    passes::{self, Process, WATCHED, authorino_confirms},
};

const BACKENDS: &str = "kuadrant-system";

/// Far more than it takes for AuthConfigs, exports, limits and filters to follow one another.
const MAX_ROUNDS: usize = 40;

pub(crate) struct Programmed(Store);

impl Programmed {
    pub(crate) fn new(given: &Store, topology: &Topology) -> anyhow::Result<Self> {
        let mut programmed = Self(Store::default());
        for (kind, record) in passes::given_kinds().flat_map(|kind| given.all(kind).map(move |record| (kind, record))) {
            programmed.0.insert(kind, record.meta.clone(), record.json.clone());
        }
        for node in topology.gateways() {
            let Some(gateway) = node.gateway.readable() else { continue };
            let spec = json!({"spec": {"controllerName": provider(node).0.controller_name()}});
            programmed.put("GatewayClass", &Key::cluster(gateway.class().clone()), spec)?;
        }
        programmed.put("Authorino", &Key::new(BACKENDS, "authorino"), json!({}))?;
        programmed.put("Limitador", &Key::new(BACKENDS, "limitador"), json!({"spec": {}}))?;
        programmed.put(
            "ConfigMap",
            &Key::new(DEFAULT_NAMESPACE, "filter-module"),
            json!({"data": {"image": "filter"}}),
        )?;
        programmed.settle(&mut passes::start_all(&["--verify-proxies=false"])?)?;
        Ok(programmed)
    }

    /// A Gateway's filter, if it has one.
    pub(crate) fn filter(&self, gateway: &Key) -> Option<Config> {
        let key = gateway.sibling(format!("kuadrant-{}", gateway.name));
        let places = [("WasmPlugin", "/spec/pluginConfig"), ("EnvoyExtensionPolicy", "/spec/wasm/0/config")];
        places.into_iter().find_map(|(kind, at)| Config::deserialize(self.0.get(kind, &key)?.tree().pointer(at)?).ok())
    }

    pub(crate) fn auth_config(&self, name: &str) -> Option<Value> {
        Some(self.0.get("AuthConfig", &Key::new(BACKENDS, name))?.tree().get_mut("spec")?.take())
    }

    pub(crate) fn limits(&self) -> Vec<Value> {
        let mut limitador = self.0.all("Limitador").map(Record::tree).next().unwrap_or_default();
        limitador.pointer_mut("/spec/limits").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
    }

    fn put(&mut self, kind: &str, key: &Key, mut object: Value) -> anyhow::Result<()> {
        let metadata = json!({"namespace": key.namespace, "name": key.name});
        object.as_object_mut().map(|fields| fields.insert("metadata".into(), metadata));
        Ok(self.0.put(kind, &object)?)
    }

    fn settle(&mut self, processes: &mut [Process]) -> anyhow::Result<()> {
        let mut now = Timestamp::now();
        for _ in 0..MAX_ROUNDS {
            authorino_confirms(&mut self.0)?;
            let (mut is_quiet, mut all_statuses) = (true, Vec::new());
            for process in &mut *processes {
                let (writes, statuses) = process(&[&self.0; WATCHED.len()], now);
                is_quiet &= writes.iter().filter(|write| self.0.apply(write)).count() == 0;
                all_statuses.push(statuses);
            }
            // The Secrets that AuthPolicies name are taken to exist.
            let policies = self.0.all("AuthPolicy").filter(|_| is_quiet);
            let statuses = policies.filter_map(|policy| all_statuses.first()?(&policy.meta.key()));
            let secrets = statuses.flat_map(|status| status.missing_refs).filter(|missing| missing.kind == "Secret");
            for secret in secrets.collect::<Vec<_>>() {
                self.put("Secret", &Key::new(BACKENDS, secret.name), json!({}))?;
                is_quiet = false;
            }
            if is_quiet {
                return Ok(());
            }
            now += SignedDuration::from_secs(1);
        }
        bail!("the controllers do not come to rest on these manifests")
    }
}
