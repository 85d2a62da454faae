//! The one callback of a policy without `spec.login`: a URL, and the listener that serves it.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde_json::Value;
use statute_object::Key;
use statute_status::{Invalid, Policy};
use statute_topology::{GatewayNode, Hostname, Listener, RouteKind, Topology};

use crate::{
    Login,
    sites::{Site, route},
    url::{DEFAULT_CALLBACK, Url},
};

pub(crate) struct Callback<'a> {
    pub(crate) url: Url,
    pub(crate) site: Site<'a>,
}

/// A name that a target is served under.
struct Host<'a> {
    gateway: &'a GatewayNode,
    listener: &'a Listener,
    name: Hostname,
    /// Of the route that has it. A newer route must not be able to move the callback.
    age: Timestamp,
}

fn hosts<'a>(policy: &Policy<Login>, own_route: &Key, topology: &'a Topology) -> Vec<Host<'a>> {
    let mut hosts = Vec::new();
    for (target, node) in policy.targets.iter().flat_map(|target| topology.gateways().map(move |node| (target, node))) {
        let gateway = &**node;
        let is_under = |listener: &Listener| listener.path(&node.target).contains(target);
        for listener in node.http_listeners().filter(|listener| is_under(listener)) {
            hosts.push(Host { gateway, listener, name: listener.hosts(), age: Timestamp::MIN });
        }
        for route in node.attachments.iter().filter(|route| route.kind == RouteKind::Http && route.key != *own_route) {
            if is_under(&route.listener) || (target.kind, &target.object) == (route.kind.as_str(), &route.key) {
                let host =
                    |name: &Hostname| Host { gateway, listener: &route.listener, name: name.clone(), age: route.age };
                hosts.extend(route.hostnames.iter().map(host));
            }
        }
    }
    hosts
}

impl<'a> Callback<'a> {
    /// Absent while no listener serves any target.
    pub(crate) fn find(
        policy: &Policy<Login>,
        login: &Login,
        own_route: &Key,
        topology: &'a Topology,
    ) -> Result<Option<Self>, Invalid> {
        const FIELD: &str = "spec.provider.redirectURI";
        let hosts = hosts(policy, own_route, topology);
        if hosts.is_empty() {
            return Ok(None);
        }
        let (host, url) = if let Some(url) = &login.redirect {
            // Cookies stay with one host, so a login could not end anywhere else.
            let serving = hosts.iter().filter(|host| host.name.covers(&url.host.as_str().into()));
            let best = serving.min_by_key(|host| {
                (
                    host.listener.port != url.port,
                    host.listener.is_https() != url.is_https,
                    Reverse(host.listener.hosts().specificity()),
                )
            });
            (
                best.ok_or_else(|| Invalid::new(FIELD, format!("no target of the policy is served at {}", url.host)))?,
                url.clone(),
            )
        } else {
            let urls = hosts.iter().filter_map(|host| {
                let site = Site { gateway: host.gateway, listener: host.listener, host: host.name.as_str().into() };
                Some((host, Url::parse(&(site.origin(None) + DEFAULT_CALLBACK))?))
            });
            let best = urls.min_by_key(|(host, url)| (!url.is_https, host.age));
            best.ok_or_else(|| {
                Invalid::new(FIELD, "is needed, since the target has no hostname without a wildcard to redirect to")
            })?
        };
        let site = Site { gateway: host.gateway, listener: host.listener, host: url.host.as_str().into() };
        Ok(Some(Self { url, site }))
    }

    /// The path of the page that a failed login ends on.
    pub(crate) fn failure_path(&self) -> String {
        format!("{}/failed", self.url.path.trim_end_matches('/'))
    }

    /// The spec of the route: the callback, then that page.
    pub(crate) fn route(&self) -> Value {
        // A route's hostnames cannot be addresses.
        let is_name = self.url.host.parse::<std::net::IpAddr>().is_err() && !self.url.host.starts_with('[');
        route([&self.site], &Vec::from_iter(is_name.then_some(&self.site.host)), [&self.url.path, &self.failure_path()])
    }
}
