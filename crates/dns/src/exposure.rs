//! The fields that we read of a Gateway's status.

use serde::Deserialize;
use statute_object::{Body, Resource};
use statute_topology::Gateway;

/// What a Gateway's controller reports.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Exposure {
    status: GatewayStatus,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct GatewayStatus {
    addresses: Vec<Address>,
    listeners: Vec<ListenerStatus>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
struct Address {
    value: String,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListenerStatus {
    name: String,
    #[serde(default)]
    attached_routes: i64,
}

impl Body for Exposure {
    const RESOURCE: Resource = Gateway::RESOURCE;
}

/// The same of a ListenerSet, whose addresses are its Gateway's.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct SetExposure(pub(crate) Exposure);

impl Body for SetExposure {
    const RESOURCE: Resource = statute_topology::ListenerSet::RESOURCE;
}

impl Exposure {
    pub(crate) fn has_routes(&self, listener: &str) -> bool {
        self.status.listeners.iter().any(|found| found.name == listener && found.attached_routes > 0)
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = &str> {
        self.status.addresses.iter().map(|address| address.value.as_str())
    }
}
