//! Weighs what dns-operator says of a record.

use std::sync::Arc;

use statute_object::{Address, Objects};
use statute_status::{Condition, ConditionStatus, Gap, MissingRef, Obstacle};

use crate::record::{DnsRecord, RecordStatus};

const AUTHORITATIVE: &str = "kuadrant.io/authoritative-record";

/// How the name of such a record begins. A record that is copied into it has that name as its zone.
const AUTHORITATIVE_NAME: &str = "authoritative-record-";

/// What is lacking before a record is published at this generation, or what blocks it.
pub(crate) fn awaited(
    address: &Address,
    generation: i64,
    record: &DnsRecord,
    all: &Objects<DnsRecord>,
) -> Result<Option<Gap>, Arc<Obstacle>> {
    let DnsRecord { spec, status } = record;
    // Secrets are not ours to read, so a missing one is learned from the error.
    if let (Some(secret), Some(ready)) = (&spec.provider_ref, status.current("Ready", generation))
        && ready.status != ConditionStatus::True
        && ready.message.contains(&format!("{:?} not found", secret.name))
    {
        return Err(Obstacle::absent(MissingRef::new("Secret", &address.key.sibling(secret.name.as_str()))));
    }
    if let Some(pinned) = status.other_provider(spec) {
        let message =
            format!("dns-operator publishes {address} through the Secret {pinned}; delete the record to move it");
        return Ok(Some(Gap::absence(message).refused()));
    }
    if status.current("Ready", generation).is_some_and(|ready| ready.reason == "MemberOfInactiveGroup") {
        return Err(Obstacle::because(format!(
            "{address} stands by, since this cluster's DNS group is not an active one"
        )));
    }
    // A secondary cluster reports `Ready` without publishing anything.
    let is_secondary = spec.delegate && !status.has_published();
    let silence = (is_secondary && status.remote_record_statuses.is_empty())
        .then(|| Gap::absence(format!("waiting for a primary cluster to report on {address}")));
    let is_copied = (spec.delegate && !is_secondary) || status.zone_id.starts_with(AUTHORITATIVE_NAME);
    let elsewhere = if is_copied { authoritative(address, record, all) } else { silence };
    let remote = status
        .remote_record_statuses
        .iter()
        .map(|(cluster, status)| status.gap(&format!("{address} on cluster {cluster}"), generation));
    Ok(remote.fold(status.gap(&address.to_string(), generation).or(elsewhere), Gap::worse))
}

/// A primary cluster only copies a delegated record into the authoritative one for its host, which is what is published.
/// With the provider `coredns`, that goes for every record.
fn authoritative(delegated: &Address, record: &DnsRecord, all: &Objects<DnsRecord>) -> Option<Gap> {
    let beside = statute_object::within(all, &delegated.key.namespace);
    let mut candidates = beside.filter(|(_, found)| found.meta.labels.contains_key(AUTHORITATIVE));
    let host = record.spec.root_host.as_str().trim_start_matches("*.");
    let found = candidates.find_map(|(key, found)| {
        Some((key, found.meta.generation, found.readable().filter(|body| body.spec.root_host.as_str() == host)?))
    });
    let Some((key, generation, found)) = found else {
        return Some(Gap::absence(format!(
            "waiting for dns-operator to make the authoritative record for {delegated}"
        )));
    };
    found.status.gap(&format!("the authoritative DNSRecord {key}"), generation)
}

impl RecordStatus {
    /// The status's own `observedGeneration` advances before the zone has changed. That of a condition does not.
    fn current(&self, r#type: &str, generation: i64) -> Option<&Condition> {
        self.conditions.iter().find(|found| found.r#type == r#type && found.observed_generation == Some(generation))
    }

    fn gap(&self, record: &str, generation: i64) -> Option<Gap> {
        let says = |found: &Condition| Gap::absence(format!("{record} says {found}"));
        let is_down = |found: &&Condition| found.r#type == "Healthy" && found.reason == "HealthChecksFailed";
        match self.current("Ready", generation) {
            None => Some(Gap::absence(format!("waiting for dns-operator to report on {record}"))),
            // With every address unhealthy, what was last published stays, and the record is still `Ready`.
            Some(ready) if ready.status == ConditionStatus::True => self.conditions.iter().find(is_down).map(says),
            Some(ready) if ready.reason.ends_with("Error") => Some(says(ready).refused()),
            Some(ready) => Some(says(ready)),
        }
    }
}
