//! One controller's share of one Gateway's filter, as it is stored in a ConfigMap.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use statute_object::{Body, Meta, Resource, Write, json_size};

use crate::{Backend, Exports, Source, Table};

/// The format that this release writes and reads.
const FORMAT: u32 = 1;

/// The label whose value is a fragment's source.
pub(crate) const LABEL: &str = "statute.kuadrant.io/fragment";

const FILE: &str = "fragment.json";

/// What one controller wants done on one Gateway. It can be read without any route or policy, and so it stays in
/// force while that controller is down.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fragment {
    format: u32,
    /// Rises with every change of the table or the backend.
    pub sequence: u64,
    /// Where the actions go. Absent if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<Backend>,
    /// The actions for each request.
    pub table: Arc<Table>,
    /// What its auth makes known to limits. The filter does not hold this, so a change of it raises no number.
    #[serde(default, skip_serializing_if = "Exports::is_empty")]
    pub exports: Arc<Exports>,
}

impl Fragment {
    /// The most bytes of the JSON of a table of limits. A ConfigMap holds 1 MiB.
    pub const BUDGET: usize = 1_000_000;

    /// A fragment in the present format.
    pub fn new(sequence: u64, backend: Option<Backend>, table: Arc<Table>) -> Self {
        Self { format: FORMAT, sequence, backend, table, exports: Arc::default() }
    }

    /// Reads a fragment, unless it is damaged or in a format that this release does not know.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|fragment: &Self| fragment.format == FORMAT)
    }

    pub(crate) fn write(&self, source: Source, meta: Meta) -> Write {
        let mut meta = meta.claimed();
        meta.labels.insert(LABEL.into(), source.to_string());
        let data = BTreeMap::from([(FILE, serde_json::to_string(self).unwrap_or_default())]);
        Write::put(FragmentMap::RESOURCE, &meta, "data", &data)
    }
}

/// A ConfigMap that should hold a fragment.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub(crate) struct FragmentMap {
    pub(crate) fragment: Option<Fragment>,
    /// About the bytes that the fragment's protect policies take in the filter.
    pub(crate) size: usize,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl From<Manifest> for FragmentMap {
    fn from(manifest: Manifest) -> Self {
        let fragment = manifest.data.get(FILE).and_then(|json| Fragment::parse(json));
        Self { size: fragment.as_ref().map_or(0, |fragment| json_size(&fragment.table.without_monitors())), fragment }
    }
}

impl Body for FragmentMap {
    const RESOURCE: Resource = Resource::new("", "v1", "ConfigMap", "configmaps");
    const WRITTEN: bool = true;
}
