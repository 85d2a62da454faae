//! The types of object that are read beside policies.

use statute_gateway::{FilterOverride, Unsupported};
use statute_object::{Body, Resource};
use statute_topology::{Gateway, GatewayClass, GrpcRoute, HttpRoute, HttpRouteFilter, ListenerSet, Namespace};

use crate::kinds::POLICY_TYPES;

pub(crate) const CLUSTER_SCOPED: [Resource; 2] = [Namespace::RESOURCE, GatewayClass::RESOURCE];
pub(crate) const ROUTING: [Resource; 4] =
    [Gateway::RESOURCE, ListenerSet::RESOURCE, HttpRoute::RESOURCE, GrpcRoute::RESOURCE];

/// Every type that is read, given the types of the policies.
pub(crate) fn with_policies(policies: &[Resource]) -> impl Iterator<Item = Resource> {
    CLUSTER_SCOPED.into_iter().chain(ROUTING).chain(policies.iter().copied())
}

/// Those that change where the filter runs, or which requests a rule takes.
pub(crate) fn filters() -> [Resource; 2] {
    [FilterOverride::resource(), HttpRouteFilter::RESOURCE]
}

/// Every type that any subcommand reads from files.
pub(crate) fn all_read() -> impl Iterator<Item = Resource> {
    with_policies(&POLICY_TYPES).chain(Unsupported::resources()).chain(filters())
}
