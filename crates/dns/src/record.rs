//! The fields that we use of DNSRecords.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use statute_object::{Body, Canonical, Resource};
use statute_owned::listener::{ListenerResource, StoredSpec};
use statute_status::Condition;
use statute_topology::Hostname;

use crate::api::{ByName, HealthCheck};

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct DnsRecord {
    pub(crate) spec: StoredSpec<RecordSpec>,
    #[serde(default)]
    pub(crate) status: RecordStatus,
}

impl Body for DnsRecord {
    const RESOURCE: Resource = Resource::new("kuadrant.io", "v1alpha1", "DNSRecord", "dnsrecords");
    const WRITTEN: bool = true;
}

impl ListenerResource for DnsRecord {
    /// The provider's Secret is there.
    const IS_BESIDE_POLICY: bool = true;

    fn serves(&self, hostname: &Hostname) -> bool {
        self.spec.root_host == *hostname
    }

    fn part(&self) -> &'static str {
        ""
    }

    fn is_taken_up(&self) -> bool {
        !self.status.zone_id.is_empty() || !self.status.remote_record_statuses.is_empty()
    }

    fn whole_spec(&self) -> Option<&Canonical> {
        Some(self.spec.whole())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RecordSpec {
    pub(crate) root_host: Hostname,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) provider_ref: Option<ByName>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) delegate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) health_check: Option<HealthCheck>,
    #[serde(default)]
    pub(crate) endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Endpoint {
    pub(crate) dns_name: String,
    pub(crate) record_type: String,
    #[serde(rename = "recordTTL")]
    pub(crate) ttl: u32,
    pub(crate) targets: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) set_identifier: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) provider_specific: Vec<Property>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Property {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl RecordSpec {
    /// Whether this stored spec asks for the same as `wanted`.
    pub(crate) fn means(&self, wanted: &Self) -> bool {
        let health_check = self.health_check.as_ref().map(|check| check.checked().unwrap_or_else(|_| check.clone()));
        Self { health_check, ..self.clone() } == *wanted
    }

    fn record_types(&self, name: &str) -> BTreeSet<&str> {
        self.endpoints.iter().filter(|one| one.dns_name == name).map(|one| one.record_type.as_str()).collect()
    }
}

impl DnsRecord {
    /// Whether getting to `wanted` takes a new record. Two fields are immutable. On a live name dns-operator refuses to swap
    /// one type for another, and reports success without adding or dropping one. Another provider takes a new record too,
    /// but a typo in its name must not withdraw live names.
    pub(crate) fn cannot_become(&self, wanted: &RecordSpec) -> bool {
        let Self { spec, status } = self;
        let changes_type = spec.endpoints.iter().any(|endpoint| {
            let (old, new) = (spec.record_types(&endpoint.dns_name), wanted.record_types(&endpoint.dns_name));
            !new.is_empty() && old != new
        });
        let changes_provider = spec.provider_ref != wanted.provider_ref || status.other_provider(wanted).is_some();
        (&spec.root_host, spec.delegate) != (&wanted.root_host, wanted.delegate)
            || changes_type
            || (changes_provider && status.has_found_no_zone())
    }
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RecordStatus {
    pub(crate) conditions: Vec<Condition>,
    provider_ref: Pinned,
    #[serde(rename = "zoneID")]
    pub(crate) zone_id: String,
    observed_generation: i64,
    /// On a secondary cluster, what each primary says.
    pub(crate) remote_record_statuses: BTreeMap<String, RecordStatus>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Pinned {
    name: String,
}

impl RecordStatus {
    /// A secondary cluster never sets the generation.
    pub(crate) fn has_published(&self) -> bool {
        self.observed_generation > 0
    }

    /// Whether dns-operator has tried a provider, and has nothing in any zone.
    fn has_found_no_zone(&self) -> bool {
        !self.provider_ref.name.is_empty() && self.zone_id.is_empty()
    }

    /// The provider that dns-operator keeps to, if that is not the one named in `spec`.
    pub(crate) fn other_provider(&self, spec: &RecordSpec) -> Option<&str> {
        let pinned = self.provider_ref.name.as_str();
        spec.provider_ref.as_ref().filter(|named| !pinned.is_empty() && named.name != pinned).map(|_| pinned)
    }
}
