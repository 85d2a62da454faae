//! A cluster with its stand-ins, and a watch that checks every status that is ever stored there.

mod barrier;
mod programs;
mod status;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, atomic::AtomicUsize},
};

use anyhow::{Context, bail, ensure};
use futures::StreamExt;
use kube::{
    ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::Value;
use statute_devcluster::{Cluster, Controller, Gateways, Proxy, StandIns, eventually};
use statute_status::{Phase, PolicyStatus};
use tokio::task::JoinSet;

pub(crate) use self::{programs::*, status::*};
use crate::shim::{Loaded, Request};

pub(crate) const RATE_LIMIT: &str = "RateLimitPolicy";
pub(crate) const TLS: &str = "TLSPolicy";
pub(crate) const AUTH: &str = "AuthPolicy";
pub(crate) const TOKENS: &str = "TokenRateLimitPolicy";
pub(crate) const DNS: &str = "DNSPolicy";
pub(crate) const OIDC: &str = "OIDCPolicy";
pub(crate) const PLAN: &str = "PlanPolicy";
pub(crate) const KINDS: [&str; statute::KINDS.len()] = {
    let (mut names, mut position) = ([""; statute::KINDS.len()], 0);
    while position < names.len() {
        names[position] = statute::KINDS[position].resource.kind;
        position += 1;
    }
    names
};
pub(crate) const PLUGIN: &str = "WasmPlugin shop/kuadrant-gw";

/// A request to the listener `web`.
pub(crate) fn request(path: &str) -> Request {
    Request { host: "web.test".into(), ..Request::get(path) }
}

pub(crate) fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn summary(object: &Value) -> String {
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.take(2).map(|one| format!("{}: {}", one["reason"], one["message"])).collect::<Vec<_>>().join("; ")
}

/// An object is named as `<kind> <namespace>/<name>`, or `<kind> <name>`.
fn parts(object: &str) -> (&str, &str, &str) {
    let (kind, key) = object.split_once(' ').unwrap();
    let (namespace, name) = key.split_once('/').unwrap_or(("", key));
    (kind, namespace, name)
}

pub(crate) struct TestEnv {
    /// Each status in the order stored, with its policy and that one's `resourceVersion`.
    history: Arc<Mutex<Vec<(String, String, Value)>>>,
    barriers: AtomicUsize,
    _status_watches: JoinSet<()>,
    pub(crate) stand_ins: StandIns,
    pub(crate) proxy: Proxy,
    pub(crate) cluster: Cluster,
}

impl TestEnv {
    pub(crate) async fn new() -> Self {
        Self::without(&[]).await
    }

    /// A cluster that lacks the CRDs of these kinds.
    pub(crate) async fn without(kinds: &[&str]) -> Self {
        drop(binary("statute"));
        let cluster = Cluster::start(kinds).await.unwrap();
        let history = Arc::<Mutex<Vec<_>>>::default();
        let mut status_watches = JoinSet::new();
        for kind in KINDS {
            let history = history.clone();
            let versions =
                watcher(cluster.api(kind, "").unwrap(), watcher::Config::default()).default_backoff().applied_objects();
            status_watches.spawn(versions.for_each(move |policy| {
                // Only Statute writes a phase. Other statuses were planted by a test.
                if let Some(policy) = policy.ok().filter(|policy| policy.data["status"]["phase"].is_string()) {
                    let name = format!("{kind} {}/{}", policy.namespace().unwrap(), policy.name_any());
                    history.lock().unwrap().push((
                        name,
                        policy.resource_version().unwrap(),
                        policy.data["status"].clone(),
                    ));
                }
                std::future::ready(())
            }));
        }
        let (stand_ins, proxy) = (StandIns::start(&cluster).await.unwrap(), Proxy::start(&cluster).await.unwrap());
        Self { history, barriers: AtomicUsize::new(0), _status_watches: status_watches, stand_ins, proxy, cluster }
    }

    /// Gives each Gateway a proxy with Statute's own filter.
    pub(crate) async fn gateways(&self) -> Gateways {
        Gateways::start(&self.cluster, &self.stand_ins, BTreeMap::new()).await.unwrap()
    }

    /// Starts the only replica of a kind's controller, behind the proxy.
    pub(crate) async fn start(&self, kind: &str, flags: &[&str]) -> Controller {
        let mut command = controller(kind);
        command.arg("--leader-elect=false").args(flags);
        Controller::start(&self.cluster, command, Some(&self.proxy)).await.unwrap()
    }

    pub(crate) async fn apply(&self, manifests: &[&str]) {
        self.cluster.apply_yaml(&manifests.join("\n---\n")).await.unwrap();
    }

    pub(crate) async fn find(&self, object: &str) -> Option<Value> {
        let (kind, namespace, name) = parts(object);
        let found = self.cluster.api(kind, namespace).unwrap().get_opt(name).await.unwrap();
        found.map(|found| serde_json::to_value(found).unwrap())
    }

    pub(crate) async fn get(&self, object: &str) -> Value {
        self.find(object).await.unwrap_or_else(|| panic!("there is no {object}"))
    }

    /// The filter of the Gateway `gw` on Istio.
    pub(crate) async fn filter(&self) -> Loaded {
        Loaded(self.get(PLUGIN).await["spec"]["pluginConfig"].take())
    }

    /// The auth that the filter gives a request for a path.
    pub(crate) async fn auth(&self, path: &str) -> Option<String> {
        request(path).auth(&self.filter().await)
    }

    /// The AuthConfig that a request for a path is checked against.
    pub(crate) async fn auth_config(&self, path: &str) -> Value {
        self.get(&format!("AuthConfig kuadrant-system/{}", self.auth(path).await.unwrap())).await
    }

    /// Applies a merge patch, to the status if that is what it holds.
    pub(crate) async fn patch(&self, object: &str, patch: Value) {
        let (kind, namespace, name) = parts(object);
        let (api, parameters) = (self.cluster.api(kind, namespace).unwrap(), PatchParams::default());
        let is_status = patch.get("status").is_some();
        let patch = Patch::Merge(patch);
        if is_status {
            api.patch_status(name, &parameters, &patch).await
        } else {
            api.patch(name, &parameters, &patch).await
        }
        .unwrap();
    }

    pub(crate) async fn delete(&self, object: &str) {
        let (kind, namespace, name) = parts(object);
        self.cluster.api(kind, namespace).unwrap().delete(name, &DeleteParams::default()).await.unwrap();
    }

    /// Deletes the objects that a field selector selects.
    pub(crate) async fn delete_all(&self, kinds: &[&str], namespaces: &[&str], fields: &str) {
        for (kind, namespace) in kinds.iter().flat_map(|kind| namespaces.iter().map(move |namespace| (kind, namespace)))
        {
            let api = self.cluster.api(kind, namespace).unwrap();
            api.delete_collection(&DeleteParams::default(), &ListParams::default().fields(fields)).await.unwrap();
        }
    }

    /// Waits until every policy of a kind has been judged as it is now, and none is pending.
    pub(crate) async fn until_settled(&self, kind: &str) {
        let is_settled = async || {
            let policies = self.cluster.list(kind).await?;
            let waiting = policies.iter().find(|policy| {
                policy["status"]["observedGeneration"] != policy["metadata"]["generation"]
                    || policy["status"]["phase"] == "Pending"
            });
            waiting
                .map_or(Ok(()), |policy| bail!("{} is {}", policy["metadata"]["name"], policy["status"]["conditions"]))
        };
        eventually(kind, is_settled).await.unwrap();
    }

    /// Waits until an object exists and meets a condition.
    pub(crate) async fn until(&self, object: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let attempt = async || {
            let mut found = self.find(object).await.context("it does not exist")?;
            found["metadata"]["managedFields"].take();
            ensure!(holds(&found), "its conditions are {}, and it is {:.3000}", summary(&found), found.to_string());
            Ok(found)
        };
        eventually(object, attempt).await.unwrap()
    }

    pub(crate) async fn until_gone(&self, object: &str) {
        let is_gone =
            async || self.find(object).await.map_or(Ok(()), |found| bail!("it is {:.3000}", found.to_string()));
        eventually(object, is_gone).await.unwrap();
    }

    pub(crate) async fn until_none(&self, kind: &str) {
        let are_gone = async || {
            self.cluster.list(kind).await?.first().map_or(Ok(()), |found| bail!("there is {:.3000}", found.to_string()))
        };
        eventually(kind, are_gone).await.unwrap();
    }

    /// Waits until a policy's current generation is in a phase, for a reason that contains `because`.
    pub(crate) async fn phase(&self, policy: &str, phase: Phase, because: &str) -> PolicyStatus {
        let reached = |policy: &Value| {
            let status: PolicyStatus = serde_json::from_value(policy["status"].clone()).unwrap_or_default();
            status.observed_generation == policy["metadata"]["generation"].as_i64()
                && status.phase == Some(phase)
                && status.summary().contains(because)
        };
        checked(&self.until(policy, reached).await["status"])
    }

    pub(crate) async fn active(&self, policy: &str) -> PolicyStatus {
        self.phase(policy, Phase::ActiveProtect, "").await
    }

    /// The phases that a policy has been through up to now, without repeats.
    pub(crate) async fn phases(&self, policy: &str) -> Vec<Phase> {
        let up_to_now = async || {
            let now = self.get(policy).await["metadata"]["resourceVersion"].take();
            let history = self.history.lock().unwrap();
            let own = || history.iter().filter(|(name, ..)| name == policy);
            ensure!(own().any(|(_, version, _)| now == *version), "it has not seen the version {now}");
            Ok(own().filter_map(|(.., status)| checked(status).phase).collect::<Vec<_>>())
        };
        let mut phases = eventually("the watch on statuses", up_to_now).await.unwrap();
        phases.dedup();
        phases
    }
}

impl Drop for TestEnv {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            for (.., status) in self.history.lock().unwrap().iter() {
                checked(status);
            }
        }
    }
}
