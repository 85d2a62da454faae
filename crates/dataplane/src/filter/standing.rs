//! What Envoy Gateway reports of the objects that we wrote. Istio reports nothing.

use statute_object::{Address, Reports};
use statute_status::Gap;
use statute_topology::Site;

use super::carrier::Carrier;

pub(super) fn reports<'a>(carrier: &'a Carrier, site: &Site) -> Option<&'a Reports> {
    let mut ancestors = carrier.content.ancestors.iter();
    let ancestor = ancestors.find(|ancestor| {
        ancestor.gateway.name == site.key().name && Some(&ancestor.controller_name) == site.controller.as_ref()
    })?;
    Some(&ancestor.conditions)
}

/// What is lacking before Envoy Gateway reports `success` for the object's current generation.
pub(super) fn awaited(address: &Address, carrier: &Carrier, site: &Site, success: &str) -> Option<Gap> {
    let current = |r#type| reports(carrier, site)?.current(r#type, carrier.meta.generation);
    if let Some(failure) = ["Accepted", success].into_iter().filter_map(current).find(|report| report.status == "False")
    {
        return Some(Gap::absence(format!("Envoy Gateway says of {address}: {failure}")).refused());
    }
    let succeeded = current(success).is_some_and(statute_object::Reported::holds);
    (!succeeded).then(|| Gap::lag(format!("waiting for Envoy Gateway to report {success} on {address}")))
}
