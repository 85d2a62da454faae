//! Runs one kind's pass on a store in memory, and collects its statuses and effects.

use std::{
    collections::{BTreeMap, HashSet},
    ptr,
    sync::Arc,
};

use http::Extensions;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use statute_gateway::Unsupported;
use statute_object::{Body, Key, Pass, Record, Refusals, Resource, Store};
use statute_policy::{Offline, OfflineInputs, PolicyKind, read_policy};
use statute_status::{PolicyStatus, Verdict, Verdicts};
use statute_topology::{HttpRoute, Topology};

use crate::{
    InputError, Manifest,
    effect::{Effect, Name, Path},
    manifest_store::ManifestStore,
};

/// A policy and its status.
#[derive(Debug)]
pub struct Judged<'a> {
    /// Its kind.
    pub kind: &'static str,
    /// Its namespace and name.
    pub key: Key,
    /// The policy as it was given.
    pub manifest: &'a Manifest,
    /// Its status.
    pub status: PolicyStatus,
}

impl Judged<'_> {
    pub(crate) fn name(&self) -> Name {
        Name { kind: self.kind.into(), key: self.key.clone() }
    }

    pub(crate) fn is_monitor(&self) -> bool {
        self.manifest.object.pointer("/spec/mode").is_some_and(|mode| mode == "monitor")
    }
}

/// What to find out beyond the statuses that would follow if every backend confirmed at once.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches")]
pub(crate) struct Depth {
    /// Take the statuses that a cluster's controllers report, or where those are Kuadrant's, their `Enforced` as confirmation.
    pub(crate) reported: bool,
    /// Find what holds in each scope.
    pub(crate) effects: bool,
    /// Keep the objects that can displace a Gateway's filter.
    pub(crate) filters: bool,
    /// Take the stored statuses and nothing else, since some objects could not be read.
    pub(crate) only_stored: bool,
    /// Take every GatewayClass to be supported, since only a cluster's controllers know which their flags add.
    pub(crate) any_class: bool,
}

pub(crate) struct Evaluator<'a> {
    pub(crate) manifests: ManifestStore<'a>,
    pub(crate) topology: Topology,
    /// By position among the manifests.
    pub(crate) judged: BTreeMap<usize, Judged<'a>>,
    pub(crate) effects: BTreeMap<Path, Vec<Effect>>,
    policy_types: Vec<Resource>,
    depth: Depth,
    now: Timestamp,
    pub(crate) shared: Extensions,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(
        manifests: ManifestStore<'a>,
        policy_types: Vec<Resource>,
        depth: Depth,
    ) -> Result<Self, InputError> {
        let (topology, mut shared) = (manifests.topology()?, Extensions::new());
        if !depth.any_class {
            shared.insert(Unsupported::in_store(&topology, &manifests.store));
        }
        Ok(Self {
            topology,
            manifests,
            judged: BTreeMap::new(),
            effects: BTreeMap::new(),
            policy_types,
            depth,
            now: Timestamp::now(),
            shared,
        })
    }

    /// Whether the store has any object of a type.
    pub(crate) fn has(&self, resource: Resource) -> bool {
        self.manifests.store.all(resource.kind).next().is_some()
    }

    /// One pass of a kind, with its writes carried out.
    pub(crate) fn pass<K: Offline>(&mut self) -> Verdicts<K::Rule> {
        let (store, refusals) = (&mut self.manifests.store, Refusals::new());
        let read = |record: &Record| Arc::new(read_policy::<K>(record.meta.clone(), &record.json));
        let policies = store.all(K::RESOURCE.kind).map(read).collect();
        let mut pass = Pass::new(self.now, &refusals);
        let verdicts = K::judge(policies, &mut OfflineInputs::new(store, &self.topology, &mut self.shared), &mut pass);
        for write in &pass.writes {
            store.apply(write);
        }
        verdicts
    }

    pub(crate) fn judge<K: Offline>(&mut self) {
        let (verdicts, mut seen) = (self.pass::<K>(), HashSet::new());
        let shown = verdicts.values().filter(|_| self.depth.effects && !K::HAS_CHILDREN);
        let outcomes = shown.flat_map(Verdict::parts).map(|part| part.outcome);
        for outcome in outcomes.filter(|outcome| seen.insert(ptr::from_ref(*outcome))) {
            let effect = Effect::new::<K>(outcome, &self.policy_types);
            self.effects.entry(outcome.scope().path().into()).or_default().push(effect);
        }
        self.statuses::<K>(verdicts);
    }

    /// Has a gateway accept each route that a parent has made, and attaches those.
    pub(crate) fn accept_child_routes(&mut self) -> Result<(), InputError> {
        let (store, kind) = (&mut self.manifests.store, HttpRoute::RESOURCE.kind);
        let ours: Vec<_> = store
            .all(kind)
            .filter(|route| route.meta.is_ours())
            .map(|route| (route.meta.key(), route.meta.generation))
            .collect();
        for (key, generation) in ours {
            let accepted = json!({"type": "Accepted", "status": "True", "observedGeneration": generation});
            report(
                store,
                kind,
                &key,
                &json!({"parents": [{"parentRef": {"name": ""}, "controllerName": "", "conditions": [accepted]}]}),
            );
        }
        self.topology = self.manifests.topology()?;
        Ok(())
    }

    fn statuses<K: PolicyKind>(&mut self, verdicts: Verdicts<K::Rule>) {
        let kind = K::RESOURCE.kind;
        for (key, mut verdict) in verdicts {
            let given = self.manifests.given.get(&K::RESOURCE.at(key.clone())).copied();
            let mut stored = None;
            if self.depth.reported {
                stored = given.and_then(|(_, manifest)| PolicyStatus::deserialize(manifest.object.get("status")?).ok());
                // A child that only we would make has no stored status.
                given.inspect(|_| verdict.confirm_from_status(stored.as_ref()));
            }
            let generation = given.and_then(|(_, manifest)| manifest.object.pointer("/metadata/generation")?.as_i64());
            let is_current = |stored: &PolicyStatus| stored.phase.is_some() && stored.observed_generation == generation;
            let stored = match stored {
                stored if stored.as_ref().is_some_and(is_current) => stored,
                _ => self.depth.only_stored.then(|| unjudged(&verdict.status(kind, None, self.now))),
            };
            let status = stored.unwrap_or_else(|| verdict.status(kind, None, self.now));
            if !verdict.policy().meta.owner_references.is_empty() {
                report(&mut self.manifests.store, kind, &key, &status);
            }
            self.judged.extend(given.map(|(position, manifest)| (position, Judged { kind, key, manifest, status })));
        }
    }
}

/// What is known of a policy that has no stored status of its generation: its targets.
fn unjudged(guess: &PolicyStatus) -> PolicyStatus {
    let mut status = PolicyStatus { ancestors: guess.ancestors.clone(), ..PolicyStatus::default() };
    status.ancestors.iter_mut().for_each(|ancestor| ancestor.conditions.clear());
    status
}

/// Gives a child the status that its parent will read.
fn report(store: &mut Store, kind: &str, key: &Key, status: &impl Serialize) {
    let Some((meta, mut object)) = store.get(kind, key).map(|record| (record.meta.clone(), record.tree())) else {
        return;
    };
    object.as_object_mut().map(|object| object.insert("status".into(), json!(status)));
    store.insert(kind, meta, object.to_string());
}
