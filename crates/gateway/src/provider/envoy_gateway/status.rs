//! What Envoy Gateway reports of the objects that we wrote.

use statute_object::{Address, Reports};
use statute_status::Gap;
use statute_topology::GatewayNode;

use crate::resource::{Ancestor, GatewayResource};

pub(super) fn reports<'a>(ancestors: &'a [Ancestor], node: &GatewayNode) -> Option<&'a Reports> {
    let ancestor = ancestors.iter().find(|ancestor| {
        ancestor.gateway.name == node.key().name
            && ancestor.gateway.namespace.as_ref().is_none_or(|namespace| *namespace == node.key().namespace)
            && Some(&ancestor.controller_name) == node.controller.as_ref()
    })?;
    Some(&ancestor.conditions)
}

/// What is lacking before Envoy Gateway reports `success` for the object's current generation.
pub(super) fn awaited(address: &Address, stored: &GatewayResource, node: &GatewayNode, success: &str) -> Option<Gap> {
    let current = |r#type| reports(&stored.content.ancestors, node)?.current(r#type, stored.meta.generation);
    if let Some(failure) = ["Accepted", success].into_iter().filter_map(current).find(|report| report.status == "False")
    {
        return Some(Gap::absence(format!("Envoy Gateway says of {address}: {failure}")).refused());
    }
    let succeeded = current(success).is_some_and(statute_object::Reported::holds);
    (!succeeded).then(|| Gap::lag(format!("waiting for Envoy Gateway to report {success} on {address}")))
}
