//! A policy as the cluster holds it.

use std::sync::Arc;

use statute_object::{Meta, Write};
use statute_policy::{PolicyKind, cache::Entry, read_policy, verdict_meta};
use statute_status::{Phase, Policy, PolicyStatus, Reason};

use crate::cache::packed::{Dictionary, Packed, status_of};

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

/// What each pass and each scrape read of a status.
#[derive(Default)]
pub(crate) struct StatusSummary {
    pub(crate) observed_generation: Option<i64>,
    pub(crate) phase: Option<Phase>,
    /// Of the top-level conditions that are ours.
    pub(crate) reasons: Box<[Reason]>,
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
        serde_json::from_str(&self.status.json()).ok()
    }

    pub(crate) fn details(&self) -> K::Details {
        // A type without fields has no size, and needs no second look at the JSON.
        (size_of::<K::Details>() > 0)
            .then(|| serde_json::from_str(&self.status.json()).ok())
            .flatten()
            .unwrap_or_default()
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
        static DICTIONARY: Dictionary = Dictionary::new();
        let status = status_of(json).unwrap_or("null");
        let summary = serde_json::from_str(status).as_ref().map(StatusSummary::from).unwrap_or_default();
        let others: Vec<_> = meta.finalizers.iter().filter(|finalizer| *finalizer != LEFTOVER_FINALIZER).collect();
        let unchanged =
            previous.map(|previous| &previous.policy).filter(|policy| policy.meta == verdict_meta(meta.clone()));
        Self {
            status: Packed::new(status, &DICTIONARY, summary.phase == Some(Phase::ActiveProtect)),
            summary,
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
