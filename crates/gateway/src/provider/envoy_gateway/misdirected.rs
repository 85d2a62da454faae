//! The virtual hosts that answer misdirected requests with a 421.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use statute_topology::{GatewayNode, Hostname, Listener};

use crate::shim::misdirected::exposed;

/// Most Gateways need none.
pub(super) fn patches(node: &GatewayNode) -> impl Iterator<Item = Value> {
    // A patch of a listener that Envoy Gateway has left out would fail the whole policy.
    let served = exposed(node).into_iter().filter(|(listener, _)| !listener.may_be_unserved());
    served.map(|(listener, names)| virtual_host(node, listener, &names))
}

/// Envoy Gateway gives a listener no virtual host with another listener's very name, so this one clashes with none.
fn virtual_host(node: &GatewayNode, listener: &Listener, names: &BTreeSet<Hostname>) -> Value {
    let route = json!({"match": {"prefix": "/"}, "direct_response": {"status": 421}});
    json!({
        "type": "type.googleapis.com/envoy.config.route.v3.RouteConfiguration",
        "name": format!("{}/{}", node.key(), listener.name),
        "operation": {
            "op": "add",
            "path": "/virtual_hosts/-",
            "value": {"name": "statute-misdirected", "domains": names, "routes": [route]},
        },
    })
}
