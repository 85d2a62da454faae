//! Where Envoy says that a request is, read from the names that the gateway gave.

use std::cell::OnceCell;

use crate::{Proxy, config::Naming};

/// What is known of a request's place. The proxy is asked for the port and the SNI only if a table needs them.
#[derive(Debug)]
pub(crate) struct Place {
    /// What the route's name says of the rule. Empty if Envoy has no route.
    pub(crate) rule: String,
    /// The virtual host's domain, or the first of them.
    pub(crate) host: String,
    pub(crate) listener: Option<String>,
    port: OnceCell<Option<u16>>,
    server_name: OnceCell<String>,
}

impl Place {
    pub(crate) fn read(naming: Naming, proxy: &dyn Proxy) -> Self {
        let [mut rule, virtual_host] =
            ["route_name", "virtual_host_name"].map(|name| proxy.text(&["xds", name]).unwrap_or_default());
        let (mut listener, mut port) = (None, OnceCell::new());
        let host = match naming {
            // `<host>:<port>`
            Naming::Istio => {
                let (host, given) = virtual_host.rsplit_once(':').unwrap_or_default();
                if let Ok(given) = given.parse() {
                    port = Some(given).into();
                }
                host.to_owned()
            }
            // `<listener>/<host>` or `<host>`, and `<kind>/<namespace>/<name>/rule/<index>/match/<index>/<host>`
            Naming::EnvoyGateway => {
                rule.truncate(segments(&rule, 5).len());
                let parts = virtual_host.rsplit_once('/');
                listener = parts.map(|(listener, _)| listener.to_owned());
                parts.map_or(&*virtual_host, |(_, host)| host).replace('_', ".")
            }
        };
        Self { rule, host, listener, port, server_name: OnceCell::new() }
    }

    pub(crate) fn port(&self, proxy: &dyn Proxy) -> Option<u16> {
        *self.port.get_or_init(|| proxy.number(&["destination", "port"])?.try_into().ok())
    }

    /// The hostname whose list the route is from. It ends the name of what Istio made of it.
    pub(crate) fn list(proxy: &dyn Proxy) -> Option<String> {
        let config = proxy.text(&["xds", "route_metadata", "filter_metadata", "istio", "config"])?;
        config.rsplit_once('~').map(|(_, hostname)| hostname.into())
    }

    /// Whether the serving rule may be the one that the table has under this section name, wherever it now stands.
    pub(crate) fn may_be_section(&self, naming: Naming, section: &str, proxy: &dyn Proxy) -> bool {
        let of_resource =
            |field| proxy.text(&["xds", "route_metadata", "filter_metadata", "envoy-gateway", "resources", "0", field]);
        let own_name = match naming {
            Naming::Istio => naming.is_bare(&self.rule).then(|| self.rule.clone()),
            Naming::EnvoyGateway if of_resource("kind").is_none() => return true,
            Naming::EnvoyGateway => of_resource("sectionName").filter(|name| !name.is_empty()),
        };
        // A rule with no name of its own is `rule-<n>`.
        own_name.map_or_else(|| section.starts_with("rule-"), |name| name == section)
    }

    pub(crate) fn server_name(&self, proxy: &dyn Proxy) -> &str {
        let read = || proxy.text(&["connection", "requested_server_name"]).unwrap_or_default().to_ascii_lowercase();
        self.server_name.get_or_init(read)
    }
}

impl Naming {
    /// Whether a rule's name says nothing of its HTTPRoute or GRPCRoute, and so can be anybody's.
    pub(crate) fn is_bare(self, rule: &str) -> bool {
        self == Self::Istio && self.object_of(rule) == rule
    }

    /// The part of a rule's name that the other rules of its HTTPRoute or GRPCRoute share.
    pub(crate) fn object_of(self, rule: &str) -> &str {
        match self {
            Self::Istio => rule
                .rsplit_once('.')
                .filter(|(_, index)| index.parse::<u8>().is_ok())
                .map_or(rule, |(object, _)| object),
            Self::EnvoyGateway => segments(rule, 3),
        }
    }
}

fn segments(name: &str, count: usize) -> &str {
    name.match_indices('/').nth(count - 1).and_then(|(end, _)| name.get(..end)).unwrap_or(name)
}

/// Whether a name, a wildcard or `*` stands for a host.
pub(crate) fn covers(hostname: &str, host: &str) -> bool {
    hostname == host || hostname.strip_prefix('*').is_some_and(|suffix| host.ends_with(suffix))
}

/// Greater for the hostname that Envoy prefers.
pub(crate) fn specificity(hostname: &str) -> usize {
    if hostname.starts_with('*') { hostname.len() } else { usize::MAX }
}
