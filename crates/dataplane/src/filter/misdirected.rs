//! Answers 421 to a request whose Host belongs to another HTTPS listener than the one that its TLS handshake named.
//!
//! Envoy picks the listener by the handshake, and the shim can read only the Host. So such a request would be served by
//! one listener's route under the other's auth. A browser that gets a 421 asks again on a new connection.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use statute_topology::{Hostname, Listener, Site};

use super::Provider;

/// Follows `names`, which has the hostnames to check by port.
const LUA: &str = r#"
local function covers(name, host)
  return name == host or (name:sub(1, 1) == "*" and host:sub(1 - #name) == name:sub(2))
end

function envoy_on_request(handle)
  local info = handle:streamInfo()
  if handle:connection():ssl() == nil then return end
  local host = (handle:headers():get(":authority") or ""):lower():gsub(":%d*$", "")
  local sni = info:requestedServerName():lower()
  for _, name in ipairs(names[info:downstreamLocalAddress():match("%d+$")] or names.other) do
    if covers(name, host) and not covers(name, sni) then
      return handle:respond({[":status"] = "421"}, "")
    end
  end
end
"#;

/// Each HTTPS listener that has a route for the names of a narrower one on its port, with those names.
fn exposed(site: &Site) -> Vec<(&Listener, BTreeSet<Hostname>)> {
    // The CRD admits no other characters. Without them a name is safe in Lua.
    let is_plain =
        |name: &Hostname| name.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"*-.".contains(&byte));
    let listeners = || site.http_listeners().filter(|listener| listener.is_https());
    let mut wildcards: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for route in site.attachments.iter().filter(|route| route.listener.is_https()) {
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

/// The patches that do it, for an EnvoyFilter or an EnvoyPatchPolicy. Most Gateways need none.
pub(super) fn patches(provider: Provider, site: &Site) -> Vec<Value> {
    let exposed = exposed(site);
    match provider {
        Provider::Istio => (!exposed.is_empty()).then(|| lua_filter(site, &exposed)).into_iter().collect(),
        Provider::EnvoyGateway => {
            // A patch of a listener that it has left out would fail the whole policy.
            let served = exposed.iter().filter(|(listener, _)| !listener.may_be_unserved());
            served.map(|(listener, names)| virtual_host(site, listener, names)).collect()
        }
    }
}

/// The names of Istio's route configurations differ between its releases, so a filter does it.
fn lua_filter(site: &Site, exposed: &[(&Listener, BTreeSet<Hostname>)]) -> Value {
    let list = |port: Option<u16>| {
        let on_port = exposed.iter().filter(|(listener, _)| port.is_none_or(|port| port == listener.port));
        let names: BTreeSet<_> = on_port.flat_map(|(_, names)| names).map(|name| format!("\"{name}\"")).collect();
        Vec::from_iter(names).join(", ")
    };
    let ports: BTreeSet<_> = site.http_listeners().filter(|one| one.is_https()).map(|one| one.port).collect();
    let lists: Vec<_> = ports.into_iter().map(|port| format!("[\"{port}\"] = {{{}}}", list(Some(port)))).collect();
    // A pod that was deployed by hand may listen on other ports than the Gateway's.
    let code = format!("local names = {{{}, other = {{{}}}}}\n{LUA}", lists.join(", "), list(None));
    json!({
        "applyTo": "HTTP_FILTER",
        "match": {
            "context": "GATEWAY",
            "listener": {"filterChain": {"filter": {"name": "envoy.filters.network.http_connection_manager"}}},
        },
        "patch": {"operation": "INSERT_FIRST", "value": {
            "name": "statute.misdirected",
            "typed_config": {
                "@type": "type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua",
                "default_source_code": {"inline_string": code},
            },
        }},
    })
}

/// Envoy Gateway gives a listener no virtual host with another listener's very name, so this one clashes with none.
fn virtual_host(site: &Site, listener: &Listener, names: &BTreeSet<Hostname>) -> Value {
    let route = json!({"match": {"prefix": "/"}, "direct_response": {"status": 421}});
    json!({
        "type": "type.googleapis.com/envoy.config.route.v3.RouteConfiguration",
        "name": format!("{}/{}", site.key(), listener.name),
        "operation": {
            "op": "add",
            "path": "/virtual_hosts/-",
            "value": {"name": "statute-misdirected", "domains": names, "routes": [route]},
        },
    })
}
