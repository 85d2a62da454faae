//! One controller's share of one Gateway's filter, as it is stored in a ConfigMap.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use statute_filter_core::table;
use statute_object::{Body, Meta, Resource, Write, json_size, stored_size};

use crate::{Backend, Exports, Source, Table, form::Form, native::fragment::NativeFragment, numbering::is_plausible};

/// The format for wasm-shim.
const FORMAT: u32 = 1;

/// The label whose value is a fragment's source.
pub(crate) const LABEL: &str = "statute.kuadrant.io/fragment";

const FILE: &str = "fragment.json";
/// In place of that, where it would be too large. Releases that do not know it could not have stored such a fragment.
const PACKED_FILE: &str = "fragment.json.gz.base64";
const NATIVE_FILE: &str = "fragment-v2.json";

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
    /// Whether its controller publishes format 2 as soon as the others do.
    #[serde(default, rename = "offersFormat2", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) offers_format_2: bool,
}

impl Fragment {
    /// The most bytes of the JSON of a table of limits. A ConfigMap holds 1 MiB.
    pub const BUDGET: usize = 1_000_000;

    /// A fragment for wasm-shim.
    pub fn new(sequence: u64, backend: Option<Backend>, table: Arc<Table>) -> Self {
        Self { format: FORMAT, sequence, backend, table, exports: Arc::default(), offers_format_2: false }
    }

    /// Reads a fragment, unless it is damaged or in a format that this release does not know.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json)
            .ok()
            .filter(|fragment: &Self| fragment.format == FORMAT && is_plausible(fragment.sequence))
    }

    /// One that is there for its exports alone. Its number is below every filter's.
    pub(crate) fn exports_only() -> Self {
        Self::new(0, None, Arc::default())
    }

    pub(crate) fn is_exports_only(&self) -> bool {
        self.sequence == 0
    }
}

/// A ConfigMap holds 1 MiB.
const MAX_PLAIN: usize = 1_040_000;

/// The bytes that a fragment of format 1 needs at the least. Packing takes time, so a small one is only estimated.
pub(crate) fn size(table: &Table, exports: &Exports) -> usize {
    let content = (table, exports);
    match json_size(&content) {
        plain if plain <= Fragment::BUDGET / 2 => plain / 4,
        plain => {
            crate::native::table::packed_size(&table::pack(&serde_json::to_vec(&content).unwrap_or_default()), plain)
        }
    }
}

/// The JSON of the fragment of format 1 in a ConfigMap's data.
pub(crate) fn json_in(data: &mut BTreeMap<String, String>) -> Option<String> {
    let unpacked = |packed: String| table::unpack::<Box<serde_json::value::RawValue>>(&packed).ok();
    data.remove(FILE).or_else(|| Some(unpacked(data.remove(PACKED_FILE)?)?.get().into()))
}

/// The write that makes a ConfigMap hold a fragment.
pub(crate) fn write(form: Form, source: Source, fragment: &impl Serialize, meta: Meta) -> Write {
    let mut meta = meta.claimed();
    meta.labels.insert(LABEL.into(), source.label(form));
    let json = serde_json::to_string(fragment).unwrap_or_default();
    let data = BTreeMap::from([match form {
        Form::Shim if json.len() > MAX_PLAIN => (PACKED_FILE, table::pack(json.as_bytes())),
        Form::Shim => (FILE, json),
        Form::Native => (NATIVE_FILE, json),
    }]);
    Write::put(FragmentMap::RESOURCE, &meta, "data", &data)
}

/// A ConfigMap that should hold a fragment.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub(crate) struct FragmentMap {
    pub(crate) fragment: Option<Fragment>,
    pub(crate) native: Option<NativeFragment>,
    /// About the bytes that the fragment's protect policies take in the filter.
    pub(crate) size: usize,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl From<Manifest> for FragmentMap {
    fn from(mut manifest: Manifest) -> Self {
        let fragment = json_in(&mut manifest.data).and_then(|json| Fragment::parse(&json));
        let native = manifest.data.get(NATIVE_FILE).and_then(|json| NativeFragment::parse(json));
        let size = fragment.as_ref().map(|fragment| stored_size(&fragment.table.without_monitors()));
        Self { size: size.or(native.as_ref().map(|native| native.table.size())).unwrap_or(0), fragment, native }
    }
}

impl Body for FragmentMap {
    const RESOURCE: Resource = Resource::CONFIG_MAP;
    const WRITTEN: bool = true;
}
