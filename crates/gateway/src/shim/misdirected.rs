//! Finds where a 421 is needed: for a request whose Host belongs to another HTTPS listener than the one that its TLS handshake named.
//!
//! Envoy picks the listener by the handshake, and the shim can read only the Host. So such a request would be served by
//! one listener's route under the other's auth. A browser that gets a 421 asks again on a new connection. Each provider has
//! its own patch that gives the answer.

use std::collections::{BTreeMap, BTreeSet};

use statute_topology::{GatewayNode, Hostname, Listener};

/// Each HTTPS listener that has a route for the names of a narrower one on its port, with those names.
pub(crate) fn exposed(node: &GatewayNode) -> Vec<(&Listener, BTreeSet<Hostname>)> {
    // The CRD admits no other characters. Without them a name is safe in Lua.
    let is_plain =
        |name: &Hostname| name.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"*-.".contains(&byte));
    let listeners = || node.http_listeners().filter(|listener| listener.is_https());
    let mut wildcards: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for route in node.attachments.iter().filter(|route| route.listener.is_https()) {
        let names = route.hostnames.iter().filter(|name| name.as_str().starts_with('*'));
        wildcards.entry(&route.listener.name).or_default().extend(names);
    }
    let exposed = listeners().filter_map(|wide| {
        let served = wildcards.get(&wide.name).filter(|served| !served.is_empty())?;
        let others = listeners().filter(|other| other.port == wide.port).map(|other| other.hosts());
        let taken =
            others.filter(|name| *name != wide.hosts() && is_plain(name) && served.iter().any(|own| own.covers(name)));
        Some((&**wide, taken.collect::<BTreeSet<_>>()))
    });
    exposed.filter(|(_, names)| !names.is_empty()).collect()
}
