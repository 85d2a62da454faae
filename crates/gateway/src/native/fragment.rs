//! One controller's share of one Gateway's filter, in format 2.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use statute_filter_core::{config::FORMAT, table};

use crate::{Backend, Exports, native::table::PackedTable, numbering::is_plausible};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NativeFragment {
    format: u32,
    /// A source's fragments of both formats take their numbers from one line.
    pub(crate) sequence: u64,
    /// The digest of the address of the module that the filter has, or will start with. Another module so gets a number
    /// that the one before it never saw, and which the proxies must report anew.
    pub(crate) module: String,
    /// The number at which that module came.
    #[serde(default)]
    pub(crate) module_since: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) backend: Option<Backend>,
    /// The login service, if an action calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) login: Option<Backend>,
    pub(crate) table: Arc<PackedTable>,
    #[serde(serialize_with = "pack", deserialize_with = "unpack")]
    pub(crate) exports: Arc<Exports>,
}

impl NativeFragment {
    /// One that has yet to be numbered.
    pub(crate) fn new(
        module: String,
        backend: Option<Backend>,
        login: Option<Backend>,
        table: Arc<PackedTable>,
        exports: Arc<Exports>,
    ) -> Self {
        Self { format: FORMAT, sequence: 0, module, module_since: 0, backend, login, table, exports }
    }

    pub(crate) fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json)
            .ok()
            .filter(|fragment: &Self| fragment.format == FORMAT && is_plausible(fragment.sequence))
    }

    /// Whether the two make the same filter.
    pub(crate) fn does_the_same(&self, other: &Self) -> bool {
        (&self.module, &self.backend, &self.table) == (&other.module, &other.backend, &other.table)
    }
}

fn pack<S: Serializer>(exports: &Exports, serializer: S) -> Result<S::Ok, S::Error> {
    exports.packed().serialize(serializer)
}

fn unpack<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Exports>, D::Error> {
    let json = table::unpack(&String::deserialize(deserializer)?).map_err(D::Error::custom)?;
    Ok(Arc::new(Exports::from_json(json)))
}
