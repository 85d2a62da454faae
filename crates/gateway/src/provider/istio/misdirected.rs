//! The Lua filter that answers misdirected requests with a 421.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use statute_topology::GatewayNode;

use crate::shim::misdirected::exposed;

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

/// The names of Istio's route configurations differ between its releases, so a filter does it. Most Gateways
/// need none.
pub(super) fn patch(node: &GatewayNode) -> Option<Value> {
    let exposed = Some(exposed(node)).filter(|exposed| !exposed.is_empty())?;
    let list = |port: Option<u16>| {
        let on_port = exposed.iter().filter(|(listener, _)| port.is_none_or(|port| port == listener.port));
        let names: BTreeSet<_> = on_port.flat_map(|(_, names)| names).map(|name| format!("\"{name}\"")).collect();
        Vec::from_iter(names).join(", ")
    };
    let ports: BTreeSet<_> = node.http_listeners().filter(|one| one.is_https()).map(|one| one.port).collect();
    let lists: Vec<_> = ports.into_iter().map(|port| format!("[\"{port}\"] = {{{}}}", list(Some(port)))).collect();
    // A pod that was deployed by hand may listen on other ports than the Gateway's.
    let code = format!("local names = {{{}, other = {{{}}}}}\n{LUA}", lists.join(", "), list(None));
    Some(json!({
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
    }))
}
