//! The auth that each scope of one Gateway has, for the other controllers to read.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use statute_filter_core::table;
use statute_object::Key;
use statute_status::{Scope, Target};

use crate::{Usage, native::table::packed_size, tables::namespace_in};

/// The exports of each Gateway.
pub type ExportsByGateway = BTreeMap<Key, Arc<Exports>>;

/// One entry for each listener, and for each route rule that differs from its listener.
///
/// Most are only compared and stored, for which their JSON is quicker and smaller. Each form is made when it is first needed.
#[derive(Clone, Debug, Default)]
pub struct Exports {
    entries: OnceLock<Entries>,
    json: OnceLock<Box<RawValue>>,
    packed: OnceLock<Arc<str>>,
    without_configs: OnceLock<Arc<Self>>,
}

type Entries = BTreeMap<String, Option<Exported>>;

/// The auth of a scope that some AuthPolicy reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exported {
    /// The AuthConfig that its requests are checked against. Absent while they are denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<Arc<str>>,
    /// What Authorino is confirmed to put under `auth`, such as `auth.identity.userid`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The PlanPolicies' tiers that the filter's call is confirmed to work out, by their ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<String>,
}

impl Exports {
    /// The auth of a scope. One that was not known when this was written has its listener's.
    pub fn at(&self, scope: &Scope) -> Option<&Exported> {
        self.named(&name(scope))
    }

    fn named(&self, name: &str) -> Option<&Exported> {
        let entries = self.entries();
        entries.get(name).or_else(|| entries.get(name.split_once(' ')?.0))?.as_ref()
    }

    /// Notes a scope's auth. A listener must be given before its routes' rules.
    pub fn set(&mut self, scope: &Scope, exported: Option<Exported>) {
        let name = name(scope);
        if self.named(&name) != exported.as_ref() {
            let mut entries = self.entries.take().unwrap_or_default();
            entries.insert(name, exported);
            *self = Self { entries: entries.into(), ..Self::default() };
        }
    }

    /// Whether a scope has a path: it lies in an export, or holds one.
    pub fn provide(&self, scope: &Scope, path: &str) -> bool {
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut exports = self.at(scope).into_iter().flat_map(|exported| &exported.paths);
        exports.any(|export| is_within(path, export) || is_within(export, path))
    }

    /// The same without the AuthConfigs' names, which only their own controller reads.
    pub(crate) fn without_configs(&self) -> &Arc<Self> {
        self.without_configs.get_or_init(|| {
            let mut plain = Entries::new();
            // A listener's entry sorts ahead of those of its rules.
            for (name, exported) in self.parsed() {
                let exported = exported.map(|exported| Exported { config: None, ..exported });
                let of_listener = name.split_once(' ').and_then(|(listener, _)| plain.get(listener));
                if of_listener.unwrap_or(&None) != &exported {
                    plain.insert(name, exported);
                }
            }
            Self::of(&plain).into()
        })
    }

    /// What each namespace's entries take once they are packed.
    pub(crate) fn usage(&self) -> Usage {
        let mut own = BTreeMap::<_, Entries>::new();
        for (name, exported) in self.entries() {
            let of_route = name.split_once(' ').and_then(|(_, route)| namespace_in(route));
            let namespace = of_route.or(name.split_once('/').map(|(namespace, _)| namespace));
            namespace.map(|namespace| own.entry(namespace).or_default().insert(name.clone(), exported.clone()));
        }
        own.into_iter().map(|(namespace, own)| (namespace.into(), Self::of(&own).packed_size())).collect()
    }

    pub(crate) fn packed_size(&self) -> usize {
        packed_size(self.packed(), self.json().get().len())
    }

    /// As a fragment of format 2 holds them.
    pub(crate) fn packed(&self) -> &str {
        self.packed.get_or_init(|| table::pack(self.json().get().as_bytes()).into())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.json().get() == "{}"
    }

    /// The same, in the least memory.
    pub fn compact(&self) -> Self {
        Self { packed: self.packed.clone(), ..Self::from_json(self.json().to_owned()) }
    }

    /// From the very text that [`Serialize`] gave. Any other has no entries.
    pub(crate) fn from_json(json: Box<RawValue>) -> Self {
        Self { json: json.into(), ..Self::default() }
    }

    fn of(entries: &Entries) -> Self {
        Self::from_json(to_raw_value(entries).unwrap_or_default())
    }

    fn entries(&self) -> &Entries {
        self.entries.get_or_init(|| self.parsed())
    }

    fn parsed(&self) -> Entries {
        let of_json = || serde_json::from_str(self.json.get()?.get()).ok();
        self.entries.get().cloned().or_else(of_json).unwrap_or_default()
    }

    fn json(&self) -> &RawValue {
        self.json.get_or_init(|| to_raw_value(self.entries.get().unwrap_or(&Entries::new())).unwrap_or_default())
    }
}

impl PartialEq for Exports {
    fn eq(&self, other: &Self) -> bool {
        self.json().get() == other.json().get()
    }
}

impl Eq for Exports {}

impl Serialize for Exports {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Exports {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::of(&Entries::deserialize(deserializer)?))
    }
}

/// `web` for a listener, and `web HTTPRoute shop/cart checkout` for a rule on it.
fn name(scope: &Scope) -> String {
    let listener = scope.listener().map(statute_topology::Listener::name_of).unwrap_or_default();
    match scope.rule() {
        Some(Target { kind, object, section: Some(rule) }) => format!("{listener} {kind} {object} {rule}"),
        _ => listener,
    }
}
