//! Finds requests that a change would send to another rule.
//!
//! A request can go to another rule only where it fits a match that is new or gone. So one is made up wherever such a match
//! overlaps a match of interest, and is routed on both sides. A regular expression gives no such request.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use statute_gateway::{Request, Router};
use statute_object::{Digest, Key};
use statute_status::ScopePath;
use statute_topology::{Attachment, Hostname, Match, PathType, Topology};

use crate::{effect::Path, judge::Judgement};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reroute<'a> {
    /// Such as `GET https://shop.example.com/cart`.
    pub(crate) request: String,
    pub(crate) taken_by: &'a Path,
}

const METHODS: [&str; 9] = ["POST", "DELETE", "PUT", "PATCH", "GET", "HEAD", "OPTIONS", "TRACE", "CONNECT"];

/// One match of a rule, on one hostname.
struct RouteMatch<'a> {
    scope: Path,
    attachment: &'a Attachment,
    host: &'a Hostname,
    conditions: &'a Match,
}

fn route_matches(topology: &Topology) -> BTreeMap<Digest, RouteMatch<'_>> {
    let mut route_matches = BTreeMap::new();
    for ((attachment, rule), scope) in topology.gateways().flat_map(|node| node.rules().zip(node.scopes())) {
        for host in &attachment.hostnames {
            route_matches.extend(rule.matches.iter().map(|conditions| {
                let identity = Digest::of(&(scope.path(), attachment.listener.port, host, conditions));
                (identity, RouteMatch { scope: scope.path().into(), attachment, host, conditions })
            }));
        }
    }
    route_matches
}

impl RouteMatch<'_> {
    fn path(&self) -> String {
        let any = |name: &'_ str| if name.is_empty() { "any".into() } else { name.to_owned() };
        let call = self.conditions.grpc.as_ref().map(|call| format!("/{}/{}", any(&call.service), any(&call.method)));
        call.unwrap_or_else(|| self.conditions.path.value.clone())
    }

    /// A request for this match that is as near as can be to fitting the other too.
    fn request_shared_with(&self, other: &Self) -> Option<Request> {
        let host = self.host.intersection(other.host)?;
        let mut paths = [self.path(), other.path()];
        paths.sort_by_key(String::len);
        let [short, url_path] = paths;
        url_path.starts_with(&short).then_some(())?;
        let both = || [self.conditions, other.conditions].into_iter();
        let query: Vec<_> =
            both().flat_map(|one| &one.query).map(|one| format!("{}={}", one.name, one.value)).collect();
        let query = query.join("&");
        Some(Request {
            method: both().find_map(|one| one.method.clone()).unwrap_or_else(|| "GET".into()),
            host: host.as_str().replace('*', "any").as_str().into(),
            path: if query.is_empty() { url_path.clone() } else { format!("{url_path}?{query}") },
            url_path,
            query,
            headers: both().flat_map(|one| &one.headers).map(|one| (one.name.clone(), one.value.clone())).collect(),
            port: self.attachment.listener.port,
            is_https: self.attachment.listener.is_https(),
        })
    }

    /// That request, and those that a narrower match would miss: below the prefix, and with each of some other methods.
    fn requests_shared_with(&self, other: &Self, methods: &[&str]) -> Vec<Request> {
        let Some(near) = self.request_shared_with(other) else { return Vec::new() };
        let both = |test: fn(&Match) -> bool| {
            [self, other].iter().all(|one| one.conditions.grpc.is_none() && test(one.conditions))
        };
        let mut far = near.clone();
        if both(|one| one.path.r#type == PathType::PathPrefix) {
            far.url_path = format!("{}/any", near.url_path.trim_end_matches('/'));
            far.path = near.path.replacen(&near.url_path, &far.url_path, 1);
        }
        let mut all = vec![near.clone(), far.clone()];
        for method in methods.iter().filter(|_| both(|one| one.method.is_none())) {
            all.extend([&near, &far].map(|request| Request { method: (*method).into(), ..request.clone() }));
        }
        all
    }
}

struct Side<'a> {
    judgement: &'a Judgement<'a>,
    routers: BTreeMap<&'a Key, Router<'a>>,
}

impl<'a> Side<'a> {
    fn new(judgement: &'a Judgement<'a>) -> Self {
        Self { judgement, routers: judgement.topology.gateways().map(|node| (node.key(), Router::new(node))).collect() }
    }

    /// The rule that takes a request, on each Gateway where one does.
    fn rules(&mut self, request: &Request) -> BTreeMap<&'a Key, &'a Path> {
        let scopes = self.routers.iter_mut().filter_map(|(gateway, router)| {
            let (scope, _) = self.judgement.effects.get_key_value(router.scope(request)?.path())?;
            scope.route().is_some().then_some((*gateway, scope))
        });
        scopes.collect()
    }
}

fn describe(request: &Request) -> String {
    let (scheme, usual) = if request.is_https { ("https", 443) } else { ("http", 80) };
    let port = if request.port == usual { String::new() } else { format!(":{}", request.port) };
    let line = format!("{} {scheme}://{}{port}{}", request.method, request.host, request.path);
    request.headers.iter().fold(line, |line, (name, value)| format!("{line} with {name}: {value}"))
}

/// Each with the scope, one of those that `matters` picks, that takes the request before the change.
pub(crate) fn reroutes<'a>(
    before: &'a Judgement<'a>,
    after: &'a Judgement<'a>,
    matters: impl Fn(&Path) -> bool,
) -> Vec<(&'a Path, Reroute<'a>)> {
    let (old, new) = (route_matches(&before.topology), route_matches(&after.topology));
    let watched: Vec<_> = old.values().filter(|route_match| matters(&route_match.scope)).collect();
    let changed = [(&old, &new), (&new, &old)].into_iter().flat_map(|(one, other)| {
        one.iter().filter(|(identity, _)| !other.contains_key(identity)).map(|(_, route_match)| route_match)
    });
    let is_named =
        |method: &&str| old.values().chain(new.values()).any(|one| one.conditions.method.as_deref() == Some(method));
    // One method stands for all that no match names.
    let (named, unnamed): (Vec<_>, Vec<_>) = METHODS.into_iter().partition(is_named);
    let methods: &Vec<_> = &unnamed.into_iter().take(1).chain(named).collect();
    let requests =
        changed.flat_map(|changed| watched.iter().flat_map(move |one| one.requests_shared_with(changed, methods)));
    let (mut before, mut after) = (Side::new(before), Side::new(after));
    let (mut tried, mut reroutes) = (BTreeSet::new(), Vec::new());
    for request in requests.filter(|request| tried.insert(describe(request))) {
        let (old, new) = (before.rules(&request), after.rules(&request));
        for (gateway, from) in &old {
            // Where its own Gateway no longer takes it, one that did not before may have taken over.
            let successors = new
                .iter()
                .filter(|(other, _)| *other == gateway || (!new.contains_key(gateway) && !old.contains_key(*other)));
            let elsewhere = successors.filter(|(_, to)| *to != from);
            reroutes.extend(elsewhere.map(|(_, to)| (*from, Reroute { request: describe(&request), taken_by: to })));
        }
    }
    reroutes
}
