//! The hosts on which a policy needs its callback, the routes that bring it there, and whatever else takes its path.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use statute_object::Key;
use statute_status::{GATEWAY_API, Policy};
use statute_topology::{Attachment, GatewayNode, Hostname, Listener, Match, PathType, RouteKind, Topology};

use crate::{Login, url::Url};

/// What one HTTPRoute may have.
const MAX_PARENTS: usize = 32;
const MAX_HOSTNAMES: usize = 16;

/// One hostname on one listener.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    pub(crate) gateway: &'a GatewayNode,
    pub(crate) listener: &'a Listener,
    pub(crate) host: Hostname,
}

/// A listener, by its Gateway and its name.
type Place<'a> = (&'a Key, &'a str);

pub(crate) type SiteId<'a> = (Place<'a>, Hostname);

impl<'a> Site<'a> {
    pub(crate) fn of(gateway: &'a GatewayNode, route: &'a Attachment) -> impl Iterator<Item = Self> {
        route.hostnames.iter().map(move |host| Self { gateway, listener: &route.listener, host: host.clone() })
    }

    /// Those of the HTTPRoutes that a policy reaches.
    pub(crate) fn all(policy: &Policy<Login>, topology: &'a Topology, is_callback: impl Fn(&Key) -> bool) -> Vec<Self> {
        let mut all = BTreeMap::new();
        for node in topology.gateways() {
            let routes =
                node.attachments.iter().filter(|route| route.kind == RouteKind::Http && !is_callback(&route.key));
            for route in routes {
                let is_target = policy
                    .targets
                    .iter()
                    .any(|target| (target.kind, &target.object) == (route.kind.as_str(), &route.key));
                all.extend(
                    Self::of(node, route)
                        .filter(|site| is_target || site.is_under(policy))
                        .map(|site| (site.id(), site)),
                );
            }
        }
        all.into_values().collect()
    }

    pub(crate) fn id(&self) -> SiteId<'a> {
        ((self.gateway.key(), &self.listener.name), self.host.clone())
    }

    /// Whether a policy reaches every route here.
    pub(crate) fn is_under(&self, policy: &Policy<Login>) -> bool {
        self.listener.path(&self.gateway.target).iter().any(|wider| policy.targets.contains(wider))
    }

    /// The scheme, the host and the port, as a browser has them. `redirect` knows of a proxy in front.
    pub(crate) fn origin(&self, redirect: Option<&Url>) -> String {
        let (scheme, usual) = if self.listener.is_https() { ("https", 443) } else { ("http", 80) };
        match redirect {
            Some(url) if url.host == self.host.as_str() => url.base.clone(),
            Some(url) if url.is_https && !self.listener.is_https() => format!("https://{}", self.host),
            _ if self.listener.port == usual => format!("{scheme}://{}", self.host),
            _ => format!("{scheme}://{}:{}", self.host, self.listener.port),
        }
    }

    /// Another route that gets a browser's request for a path here. Only an exact match can, by age or by further conditions.
    pub(crate) fn taken_by(
        &self,
        path: &str,
        is_own: impl Fn(&Key) -> bool,
        serves_login: impl Fn(&Key) -> bool,
    ) -> Option<&'a Attachment> {
        let is_here =
            |route: &&Attachment| route.listener.name == self.listener.name && route.hostnames.contains(&self.host);
        let routes = self.gateway.attachments.iter().filter(is_here);
        let own = routes.clone().find(|route| is_own(&route.key)).map(|route| (route.age, route.key.to_string()));
        routes.filter(|route| !serves_login(&route.key)).find(|route| {
            let is_older = own.as_ref().is_none_or(|own| (route.age, route.key.to_string()) < *own);
            route.rules().iter().flat_map(|rule| &*rule.matches).any(
                |Match { path: given, method, headers, query, .. }| {
                    (given.r#type, given.value.as_str()) == (PathType::Exact, path)
                        && method.as_ref().is_none_or(|method| method == "GET")
                        && (is_older || method.is_some() || !headers.is_empty() || !query.is_empty())
                },
            )
        })
    }
}

/// The spec of a route for two exact paths, on the listeners of some sites.
pub(crate) fn route<'a>(
    sites: impl IntoIterator<Item = &'a Site<'a>>,
    hostnames: &[&Hostname],
    paths: [&str; 2],
) -> Value {
    let parent = |Site { gateway, listener, .. }: &Site<'_>| {
        let (kind, Key { namespace, name }, section) = match listener.listener_set() {
            Some((set, _, section)) => ("ListenerSet", set, section),
            None => ("Gateway", gateway.key(), &listener.name),
        };
        json!({"group": GATEWAY_API, "kind": kind, "namespace": namespace, "name": name, "sectionName": section})
    };
    json!({
        "parentRefs": sites.into_iter().map(parent).collect::<Value>(),
        "hostnames": hostnames.iter().map(|name| name.as_str()).collect::<Value>(),
        "rules": paths.map(|path| json!({"matches": [{"path": {"type": "Exact", "value": path}}]})),
    })
}

/// The spec of each route that is needed to serve exactly these sites, with those that it serves.
pub(crate) fn routes<'a, 'b>(sites: &'b [Site<'a>], paths: [&str; 2]) -> Vec<(Value, Vec<&'b Site<'a>>)> {
    // A route with no hostname has its listener's.
    let mut places = BTreeMap::<Option<&Hostname>, BTreeMap<Place<'_>, &Site<'_>>>::new();
    for site in sites {
        places
            .entry(Some(&site.host).filter(|host| **host != site.listener.hosts()))
            .or_default()
            .insert(site.id().0, site);
    }
    let mut groups = BTreeMap::<(bool, Vec<Place<'_>>), Vec<_>>::new();
    for (host, sites) in &places {
        let sites: Vec<_> = sites.values().copied().collect();
        for part in sites.chunks(MAX_PARENTS) {
            groups
                .entry((host.is_some(), part.iter().map(|site| site.id().0).collect()))
                .or_default()
                .push((*host, part.to_vec()));
        }
    }
    let parts = groups.values().flat_map(|hosts| hosts.chunks(MAX_HOSTNAMES));
    let spec = |part: &[(Option<&Hostname>, Vec<&'b Site<'a>>)]| {
        let hostnames: BTreeSet<_> = part.iter().filter_map(|(host, _)| *host).collect();
        let parents = part.first().into_iter().flat_map(|(_, sites)| sites).copied();
        (route(parents, &Vec::from_iter(hostnames), paths), part.iter().flat_map(|(_, sites)| sites).copied().collect())
    };
    parts.map(spec).collect()
}
