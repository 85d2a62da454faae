//! A table, indexed, and the scopes that may be serving a request.
//!
//! Envoy's name for a route is not enough. The table and Envoy's routes change at different moments, a rule's index
//! shifts when another is inserted above it, and on Istio a name can be anybody's. So the matches are checked too.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::place::{Place, covers, specificity};
use crate::{
    Proxy, Request,
    config::Naming,
    table::{Action, Listener, Route, Table},
};

#[derive(Debug)]
pub(crate) struct Index {
    table: Table,
    naming: Naming,
    hosts: HashMap<String, VirtualHost>,
    /// The routes of each HTTPRoute and GRPCRoute, by Envoy's name for that.
    objects: HashMap<String, Vec<usize>>,
    matched_headers: HashSet<String>,
}

#[derive(Debug, Default)]
struct VirtualHost {
    /// Its routes, by what their paths lie below.
    by_prefix: HashMap<String, Vec<usize>>,
    longest_prefix: usize,
    has_lists: bool,
}

/// The listeners that a request may have come through.
struct Listeners {
    positions: Vec<usize>,
    /// False if not even the port is known, so that no route can be said to go before another.
    are_ordered: bool,
}

/// The scopes that may be serving a request.
#[derive(Default)]
pub(crate) struct Candidates<'a> {
    /// The actions of each, the likeliest first.
    pub(crate) scopes: Vec<&'a [Arc<Action>]>,
    /// How many after the first are just as likely, since a caller has sent bytes that Envoy may read otherwise.
    ties: usize,
}

impl<'a> Candidates<'a> {
    /// The actions of the likeliest scope.
    pub(crate) fn likeliest(&self) -> &'a [Arc<Action>] {
        self.scopes.first().copied().unwrap_or_default()
    }

    /// Those of the scopes that are just as likely.
    pub(crate) fn tied(&self) -> impl Iterator<Item = &'a Arc<Action>> {
        self.scopes.iter().skip(1).take(self.ties).copied().flatten()
    }
}

impl Index {
    pub(crate) fn new(table: Table, naming: Naming) -> Self {
        let (mut hosts, mut objects) = (HashMap::<_, VirtualHost>::new(), HashMap::<_, Vec<_>>::new());
        for (position, route) in table.routes.iter().enumerate() {
            let prefix = route.r#match.path.prefix();
            for host in &route.hosts {
                let host = hosts.entry(host.clone()).or_default();
                host.by_prefix.entry(prefix.into()).or_default().push(position);
                host.has_lists |= !route.lists.is_empty();
                host.longest_prefix = host.longest_prefix.max(prefix.len());
            }
            objects.entry(naming.object_of(&route.envoy_name).into()).or_default().push(position);
        }
        let matched = table.routes.iter().flat_map(|route| &route.r#match.headers);
        Self { matched_headers: matched.map(|(name, _)| name.clone()).collect(), table, naming, hosts, objects }
    }

    pub(crate) fn candidates(&self, place: &Place, request: &Request, proxy: &dyn Proxy) -> Candidates<'_> {
        let listeners = self.listeners(place, proxy);
        let fitting = || self.fitting(&place.host, &listeners, request);
        let is_named_in =
            |list: &String| fitting().any(|route| route.envoy_name == place.rule && route.lists.contains(list));
        let has_lists = self.hosts.get(&place.host).is_some_and(|host| host.has_lists);
        let list = has_lists.then(|| Place::list(proxy)).flatten().filter(is_named_in);
        let is_in_list =
            |route: &Route| route.lists.is_empty() || list.as_ref().is_some_and(|list| route.lists.contains(list));
        let is_sure = |route: &Route| listeners.are_ordered && takes(route, request) && is_in_list(route);
        let (mut ahead, mut named, mut behind) = (Vec::new(), Vec::new(), Vec::new());
        for route in fitting().filter(|route| list.is_none() || is_in_list(route)) {
            if route.envoy_name == place.rule {
                named.push(route);
                if is_sure(route) {
                    break;
                }
            } else if named.is_empty() {
                ahead.push(route);
            } else {
                behind.push(route);
            }
        }
        let Some(first) = named.first() else { return self.for_unknown_name(place, &listeners, request, proxy) };
        let may_be_serving = |route: &Route| place.may_be_section(self.naming, &route.rule, proxy);
        let may_have_the_name =
            |route: &Route| route.object == first.object && (may_be_serving(route) || !may_be_serving(first));
        // Envoy has passed over these. That is to be expected of one that is unsure, unless the two may have changed places.
        let sure = ahead.iter().position(|route| is_sure(route)).map_or(ahead.len(), |sure| sure + 1);
        let ahead = ahead.iter().take(sure).filter(|route| is_sure(route) || may_have_the_name(route));
        // An unsure rule fits more than it takes, so it fits the requests of one that has moved up into its place.
        let behind = behind.iter().filter(|route| may_have_the_name(route));
        let scopes = named.iter().chain(ahead).chain(behind).map(|route| self.actions(route.actions)).collect();
        Candidates { scopes, ties: ties(&named, request) }
    }

    /// The scopes that Envoy may choose instead once the request's headers have changed.
    pub(crate) fn after_change(&self, place: &Place, [old, new]: [&Request; 2], proxy: &dyn Proxy) -> Candidates<'_> {
        let listeners = self.listeners(place, proxy);
        let [before, after] = [old, new].map(|request| self.picks(&place.host, &listeners, request));
        // A rule that only may have fitted can fit now.
        if before == after && ties(&before, old) == 0 {
            return Candidates::default();
        }
        Candidates { scopes: after.iter().map(|route| self.actions(route.actions)).collect(), ties: ties(&after, new) }
    }

    pub(crate) fn matches_on(&self, header: &str) -> bool {
        self.matched_headers.contains(header)
    }

    /// The route is new or has been edited, or the table's has. Whatever guarded such requests still does.
    fn for_unknown_name(
        &self,
        place: &Place,
        listeners: &Listeners,
        request: &Request,
        proxy: &dyn Proxy,
    ) -> Candidates<'_> {
        // The Host only ever adds candidates, so it does no harm where Envoy reads it otherwise.
        let authority = request.host().split(':').next().unwrap_or_default().to_ascii_lowercase();
        let hosts = [&*place.host, &*authority];
        let picks = hosts
            .into_iter()
            .filter_map(|host| self.closest_host(host))
            .flat_map(|host| self.picks(host, listeners, request));

        let mut own: Vec<_> = self.routes(self.objects.get(self.naming.object_of(&place.rule))).collect();
        narrow(&mut own, |route| listeners.positions.contains(&route.listener));
        narrow(&mut own, |route| route.hosts.contains(&place.host));
        narrow(&mut own, |route| route.envoy_name == place.rule);

        let all = listeners.positions.iter().filter_map(|position| self.table.listeners.get(*position));
        let mut all: Vec<_> = all.collect();
        let host =
            if self.hosts.contains_key(&place.host) || place.listener.is_some() { &place.host } else { &authority };
        let name = |listener: &Listener| if listener.tls { place.server_name(proxy) } else { host };
        if listeners.are_ordered {
            narrow(&mut all, |listener| covers(&listener.hostname, name(listener)));
            keep_closest(&mut all, |listener| listener);
        }
        // On another host, a rule with this bare name is likelier another tenant's. Its limits must not come first.
        let (own, namesakes): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|route| !self.naming.is_bare(&place.rule) || route.hosts.contains(&place.host));
        let likely = picks.chain(own).map(|route| route.actions).chain(all.iter().map(|listener| listener.actions));
        let positions = likely.chain(namesakes.iter().map(|route| route.actions));
        Candidates { scopes: positions.map(|position| self.actions(position)).collect(), ties: 0 }
    }

    fn listeners(&self, place: &Place, proxy: &dyn Proxy) -> Listeners {
        let all = || self.table.listeners.iter().enumerate();
        if let Some((position, _)) =
            all().find(|(_, listener)| place.listener.is_some() && listener.envoy_name == place.listener)
        {
            return Listeners { positions: vec![position], are_ordered: true };
        }
        let port = place.port(proxy);
        let mut found: Vec<_> =
            all().filter(|(_, listener)| port.is_some_and(|port| listener.ports.contains(&port))).collect();
        if found.is_empty() {
            return Listeners { positions: all().map(|(position, _)| position).collect(), are_ordered: false };
        }
        if found.len() > 1 && found.iter().all(|(_, listener)| listener.tls) {
            narrow(&mut found, |(_, listener)| covers(&listener.hostname, place.server_name(proxy)));
            keep_closest(&mut found, |(_, listener)| listener);
        }
        Listeners { positions: found.into_iter().map(|(position, _)| position).collect(), are_ordered: true }
    }

    /// The routes of a virtual host that fit a request, in order.
    fn fitting<'a>(&'a self, host: &str, listeners: &Listeners, request: &Request) -> impl Iterator<Item = &'a Route> {
        let mut positions: Vec<usize> = Vec::new();
        if let Some(host) = self.hosts.get(host) {
            let path = request.url_path();
            let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
            let prefixes = ends.take_while(|end| *end <= host.longest_prefix).filter_map(|end| path.get(..end));
            positions.extend(prefixes.filter_map(|prefix| host.by_prefix.get(prefix)).flatten());
            positions.sort_unstable();
        }
        let routes = positions.into_iter().filter_map(|position| self.table.routes.get(position));
        routes.filter(|route| listeners.positions.contains(&route.listener) && route.r#match.fits(request))
    }

    /// The routes that the matches alone lead to.
    fn picks(&self, host: &str, listeners: &Listeners, request: &Request) -> Vec<&Route> {
        let mut picks = Vec::new();
        for route in self.fitting(host, listeners, request) {
            picks.push(route);
            if listeners.are_ordered && takes(route, request) && route.lists.is_empty() {
                break;
            }
        }
        picks
    }

    /// The table's virtual host that would take a host.
    fn closest_host(&self, host: &str) -> Option<&str> {
        /// The longest name in DNS. It bounds the work that a caller's Host can cause.
        const LONGEST: usize = 253;
        let suffixes =
            host.match_indices('.').filter_map(|(start, _)| host.get(start..)).filter(|suffix| suffix.len() <= LONGEST);
        let mut names = [host.to_owned()].into_iter().chain(suffixes.chain([""]).map(|suffix| format!("*{suffix}")));
        names.find_map(|name| Some(self.hosts.get_key_value(&name)?.0.as_str()))
    }

    fn routes<'a>(&'a self, positions: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Route> {
        positions.into_iter().flatten().filter_map(|position| self.table.routes.get(*position))
    }

    fn actions(&self, position: Option<usize>) -> &[Arc<Action>] {
        position.and_then(|position| self.table.actions.get(position)).map_or(&[], Vec::as_slice)
    }
}

/// Whether Envoy, once it comes to a route that a request fits, is sure to go no further.
fn takes(route: &Route, request: &Request) -> bool {
    !route.unsure && !route.r#match.may_misjudge(request)
}

/// How many routes after the first Envoy may go on to, where it reads a request's bytes otherwise.
fn ties(routes: &[&Route], request: &Request) -> usize {
    routes.iter().take(routes.len().saturating_sub(1)).take_while(|route| route.r#match.may_misjudge(request)).count()
}

/// Keeps those that meet a condition, unless none does.
fn narrow<T>(all: &mut Vec<T>, holds: impl Fn(&T) -> bool) {
    if all.iter().any(&holds) {
        all.retain(holds);
    }
}

/// Keeps the listener with the most specific hostname, and the next for as long as the gateway may have left one out.
fn keep_closest<T>(all: &mut Vec<T>, listener: impl Fn(&T) -> &Listener) {
    all.sort_by_key(|one| Reverse(specificity(&listener(one).hostname)));
    all.truncate(all.iter().position(|one| !listener(one).unsure).map_or(all.len(), |sure| sure + 1));
}
