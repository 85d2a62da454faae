//! A policy as the cluster holds it.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use statute_object::{Meta, Write};
use statute_policy::{PolicyKind, cache::Entry, read_policy, verdict_meta};
use statute_status::{Phase, Policy, PolicyStatus, Reason};

/// Kuadrant puts this on the policies of its extensions, and would have to be running to take it off.
const LEFTOVER_FINALIZER: &str = "kuadrant.io/extensions";

pub(crate) struct StoredPolicy<K: PolicyKind> {
    pub(crate) policy: Arc<Policy<K::Rule>>,
    pub(crate) summary: StatusSummary,
    /// The write that takes Kuadrant's finalizer off it, if it has that.
    pub(crate) release: Option<Box<Write>>,
    resource_version: String,
    /// It is read only when it may need writing.
    status: Packed,
}

/// Compressed JSON. A status repeats its conditions for each target, and would be most of a policy's memory.
struct Packed(Box<[u8]>);

impl Packed {
    fn new(json: &str) -> Self {
        Self(lz4_flex::compress_prepend_size(json.as_bytes()).as_slice().into())
    }

    fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&lz4_flex::decompress_size_prepended(&self.0).ok()?).ok()
    }
}

/// What each pass and each scrape read of a status.
#[derive(Default)]
pub(crate) struct StatusSummary {
    pub(crate) observed_generation: Option<i64>,
    pub(crate) phase: Option<Phase>,
    /// Of the top-level conditions that are ours.
    pub(crate) reasons: Vec<Reason>,
    pub(crate) is_replaced_default: bool,
}

impl From<&PolicyStatus> for StatusSummary {
    fn from(status: &PolicyStatus) -> Self {
        let reasons = status.conditions.iter().filter_map(|condition| {
            Reason::parse(&condition.reason).filter(|reason| reason.condition().0.as_str() == condition.r#type)
        });
        Self {
            observed_generation: status.observed_generation,
            phase: status.phase,
            reasons: reasons.collect(),
            is_replaced_default: status.is_replaced_default(),
        }
    }
}

impl<K: PolicyKind> StoredPolicy<K> {
    /// Absent if it cannot be read, so that it is replaced.
    pub(crate) fn status(&self) -> Option<PolicyStatus> {
        self.status.read()
    }

    pub(crate) fn details(&self) -> K::Details {
        // A type without fields has no size, and needs no second look at the JSON.
        (size_of::<K::Details>() > 0).then(|| self.status.read()).flatten().unwrap_or_default()
    }

    /// The metadata to base a write on.
    pub(crate) fn meta(&self) -> Meta {
        Meta { resource_version: self.resource_version.clone(), ..self.policy.meta.clone() }
    }

    /// The write that takes our part out of the status, if there is any.
    pub(crate) fn retraction(&self) -> Option<Write> {
        let status = self.summary.phase.and_then(|_| self.status())?;
        Some(Write::status(K::RESOURCE, &self.meta(), &status.foreign(K::RESOURCE.kind)))
    }
}

impl<K: PolicyKind> PartialEq for StoredPolicy<K> {
    fn eq(&self, other: &Self) -> bool {
        self.resource_version == other.resource_version
    }
}

impl<K: PolicyKind> Entry for StoredPolicy<K> {
    const LOGS_CHANGES: bool = true;

    fn decode(meta: Meta, json: &str, previous: Option<&Self>) -> Self {
        #[derive(Deserialize)]
        struct Manifest<'a> {
            #[serde(borrow)]
            status: &'a RawValue,
        }
        let status = serde_json::from_str(json).map_or("null", |manifest: Manifest<'_>| manifest.status.get());
        let others: Vec<_> = meta.finalizers.iter().filter(|finalizer| *finalizer != LEFTOVER_FINALIZER).collect();
        let unchanged =
            previous.map(|previous| &previous.policy).filter(|policy| policy.meta == verdict_meta(meta.clone()));
        Self {
            summary: serde_json::from_str(status).as_ref().map(StatusSummary::from).unwrap_or_default(),
            status: Packed::new(status),
            release: (others.len() < meta.finalizers.len())
                .then(|| Write::replace(K::RESOURCE, &meta, "/metadata/finalizers", &others).into()),
            resource_version: meta.resource_version.clone(),
            policy: unchanged.cloned().unwrap_or_else(|| Arc::new(read_policy::<K>(meta, json))),
        }
    }

    /// The echo of a status write needs no pass.
    fn needs_pass(&self, previous: &Self) -> bool {
        !Arc::ptr_eq(&self.policy, &previous.policy) || self.release != previous.release
    }
}
