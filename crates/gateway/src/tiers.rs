//! How a PlanPolicy's tiers get to the controller that writes AuthConfigs: in a ConfigMap in Statute's namespace.
//!
//! The answer comes back in that controller's fragments, as [`Exports`].

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use statute_object::{Body, Digest, Key, Meta, Objects, Resource, Write};
use statute_status::{MergeStrategy, Mode, Policy, Rule, RuleName, TargetRef, Targeting};

use crate::{Exports, Source, form::Form};

const FORMAT: u32 = 1;
const FILE: &str = "tiers.json";
/// The label on each such ConfigMap.
const LABEL: (&str, &str) = (crate::fragment::LABEL, "plan");

/// One PlanPolicy's tiers, and where they apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tiers {
    format: u32,
    policy: Key,
    created: Option<Timestamp>,
    mode: Mode,
    targets: Vec<TargetRef>,
    /// The first whose predicate holds is the caller's.
    pub tiers: Vec<Tier>,
}

/// One tier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tier {
    /// Its name.
    pub name: String,
    /// CEL for Authorino.
    pub predicate: String,
}

impl Tiers {
    /// The tiers of a policy, on some of its targets.
    pub fn new<R>(policy: &Policy<R>, targets: Vec<TargetRef>, tiers: Vec<Tier>) -> Self {
        let (created, mode) = (policy.meta.creation_timestamp, policy.mode);
        Self { format: FORMAT, policy: policy.key.clone(), created, mode, targets, tiers }
    }

    /// Limits read the tier as `auth.<key>.plan`. A monitor policy has a key of its own.
    pub fn key(&self) -> String {
        match self.mode {
            Mode::Protect => "kuadrant".into(),
            Mode::Monitor => format!("kuadrant_monitor_{}", Digest::of(&self.policy)),
        }
    }

    /// Stands for all that an AuthConfig takes from them.
    pub fn id(&self) -> String {
        Digest::of(&(self.key(), &self.tiers)).to_string()
    }

    /// The name of their ConfigMap.
    pub fn name(&self) -> String {
        let name = format!("plan.{}.{}", self.policy.namespace, self.policy.name);
        if name.len() <= 253 { name } else { format!("plan.{}.{}", self.policy.namespace, Digest::of(&self.policy)) }
    }

    /// The write that makes a ConfigMap hold them, unless it does.
    pub fn write(&self, namespace: &str, maps: &Objects<SharedMap>) -> Option<Write> {
        let key = Key::new(namespace, self.name());
        let stored = maps.get(&key);
        let mut meta = stored.map_or_else(|| Meta::ours(&key), |stored| stored.meta.clone().claimed());
        meta.labels.insert(LABEL.0.into(), LABEL.1.into());
        let is_current = stored.is_some_and(|stored| {
            stored.meta == meta && stored.readable().is_some_and(|map| map.tiers.as_deref() == Some(self))
        });
        let data = || BTreeMap::from([(FILE, serde_json::to_string(self).unwrap_or_default())]);
        (!is_current).then(|| Write::put(SharedMap::RESOURCE, &meta, "data", &data()))
    }

    /// Whether a ConfigMap is one that holds tiers.
    pub fn are_in(map: &Meta) -> bool {
        map.has_label(LABEL)
    }

    /// All that have been handed over, as policies of one rule each, so that they merge as their PlanPolicies do.
    pub fn policies(maps: &Objects<SharedMap>) -> impl Iterator<Item = Arc<Policy<Arc<Self>>>> {
        maps.values().filter_map(|map| {
            let tiers = map.readable()?.tiers.clone()?;
            let targeting = Targeting { target_ref: None, target_refs: Some(tiers.targets.clone()) };
            let targets = targeting
                .resolve(&tiers.policy.namespace, &["Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute"])
                .ok()?;
            let (meta, mode) = (Meta { creation_timestamp: tiers.created, ..Meta::ours(&tiers.policy) }, tiers.mode);
            let rules = Ok(vec![Rule::new(RuleName::Spec, tiers)]);
            Some(Arc::new(Policy { mode, ..Policy::new(meta, targets, MergeStrategy::None, Digest::default(), rules) }))
        })
    }
}

/// A ConfigMap in Statute's namespace, as far as it concerns tiers.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub struct SharedMap {
    tiers: Option<Arc<Tiers>>,
}

/// The same, as far as it holds the answer.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub struct AnswerMap {
    exports: Option<Arc<Exports>>,
}

impl AnswerMap {
    /// What the AuthPolicy controller says of a Gateway's scopes.
    pub fn exports(maps: &Objects<Self>, namespace: &str, gateway: &Key) -> Option<Arc<Exports>> {
        maps.get(&Key::new(namespace, Source::Auth.fragment_name(Form::Shim, gateway)))?.readable()?.exports.clone()
    }
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl From<Manifest> for SharedMap {
    fn from(manifest: Manifest) -> Self {
        let tiers = manifest.data.get(FILE).and_then(|json| serde_json::from_str::<Arc<Tiers>>(json).ok());
        Self { tiers: tiers.filter(|tiers| tiers.format == FORMAT) }
    }
}

impl From<Manifest> for AnswerMap {
    fn from(mut manifest: Manifest) -> Self {
        #[derive(Deserialize)]
        struct Fragment {
            exports: Arc<Exports>,
        }
        let fragment =
            crate::fragment::json_in(&mut manifest.data).and_then(|json| serde_json::from_str::<Fragment>(&json).ok());
        Self { exports: fragment.map(|fragment| fragment.exports) }
    }
}

impl Body for SharedMap {
    const RESOURCE: Resource = Resource::CONFIG_MAP;
    const WRITTEN: bool = true;
}

impl Body for AnswerMap {
    const RESOURCE: Resource = SharedMap::RESOURCE;
}
