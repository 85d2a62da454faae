//! Lists a Gateway's route rules in its proxy's order, under its proxy's names.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use statute_expr::pattern;
use statute_filter_core::table::{self, Listener, Pattern, Route, Table};
use statute_status::Target;
use statute_topology::{GatewayNode, Hostname, Match, MatchType, PathMatch, PathType, ValueMatch};

use crate::{
    Action, Call, Layout, Origin, Provider, Refused,
    native::{action::lowered, table::PackedTable},
    provider::route_order::{NameIndex, Uncertainty},
    tables::enclosing,
    unlisted::Unlisted,
};

impl Layout<'_> {
    /// The routes that `earlier` has for `unreadable` objects stay, since those are still being served.
    pub(crate) fn native_table(
        &self,
        earlier: Option<&PackedTable>,
        unreadable: &BTreeSet<Target>,
        (refused, unlisted): (&Refused, &Unlisted<'_>),
        origin: &dyn Fn(&Call) -> Origin,
    ) -> Table {
        let denial = [Action::unavailable()];
        let mut lists = ActionLists { origin, positions: HashMap::new(), all: Vec::new() };
        let mut listeners = self.native_listeners(refused, &mut lists);
        let others = self.in_place_of(unlisted, &listeners);
        listeners.extend(others.into_iter().map(|other| Listener { actions: lists.position(&denial), ..other }));
        let mut routes = self.native_routes(&listeners, refused, &mut lists);
        let mut actions = lists.all;
        for (listener, route, own) in earlier.into_iter().flat_map(|earlier| earlier.routes_of(unreadable)) {
            let Some(listener) = listeners.iter().position(|found| found.name == listener.name) else { continue };
            // Its place in the order is not known.
            routes.insert(0, Route { listener, unsure: true, actions: own.map(|_| actions.len()), ..route.clone() });
            actions.extend(own.cloned());
        }
        Table { listeners, routes, actions }
    }

    /// A listener for any host, with TLS and without. A request on a port that no listener has meets them all.
    fn in_place_of(&self, Unlisted(unlisted): &Unlisted<'_>, listed: &[Listener]) -> Vec<Listener> {
        let known: BTreeSet<_> = listed.iter().flat_map(|listener| &listener.ports).collect();
        let mut by_tls = BTreeMap::<_, BTreeSet<_>>::new();
        for (tls, port) in unlisted.iter().map(|listener| (listener.is_https(), listener.port)).collect::<BTreeSet<_>>()
        {
            let ports = self.provider.implementation().proxy_ports(port, self.site);
            by_tls.entry(tls).or_default().extend(ports.into_iter().filter(|port| known.contains(port)));
        }
        let listener =
            |(tls, ports)| Listener { hostname: "*".into(), ports: Vec::from_iter(ports), tls, ..Listener::default() };
        by_tls.into_iter().map(listener).collect()
    }

    fn native_listeners<'a>(&'a self, refused: &Refused, lists: &mut ActionLists<'a>) -> Vec<Listener> {
        let (node, implementation) = (self.site, self.provider.implementation());
        let actions: HashMap<_, _> = self.listeners.iter().map(|(listener, own)| (&listener.name, own)).collect();
        let listeners =
            node.http_listeners().filter(|listener| !refused.omits_listener(listener)).map(|listener| Listener {
                name: listener.name.clone(),
                envoy_name: implementation.listener_name(node.key(), listener),
                hostname: listener.hosts().as_str().into(),
                ports: implementation.proxy_ports(listener.port, node),
                tls: listener.is_https(),
                unsure: listener.may_be_unserved(),
                actions: actions.get(&listener.name).and_then(|own| lists.position(own)),
            });
        listeners.collect()
    }

    fn native_routes<'a>(
        &'a self,
        listeners: &[Listener],
        refused: &Refused,
        lists: &mut ActionLists<'a>,
    ) -> Vec<Route> {
        let (implementation, names) = (self.provider.implementation(), NameIndex::new(self.site));
        let hosts = self.site.rules().map(|(attachment, rule)| {
            let with_uncertainty = |host| (host, implementation.uncertainty(&names.facts(attachment, rule, host)));
            attachment.hostnames.iter().map(with_uncertainty).collect()
        });
        let hosts: Vec<Hosts<'_>> = hosts.collect();
        let joined = joined_hosts(self.site, &hosts);
        let mut ranked = Vec::with_capacity(self.rules.len());
        let positions: HashMap<_, _> = listeners.iter().map(|listener| &listener.name).zip(0..).collect();
        for (((attachment, rule), hosts), actions) in self.site.rules().zip(&hosts).zip(&self.rules) {
            let (name, is_refused) = (&attachment.listener.name, refused.has_route(attachment));
            if is_refused && actions.is_empty() {
                continue;
            }
            let Some(&listener) = positions.get(name) else { continue };
            let mut alike: BTreeMap<_, Vec<String>> = BTreeMap::new();
            for (host, uncertainty) in hosts {
                let own = uncertainty.lists.iter().filter(|_| joined.contains(&(name, host)));
                let own: Vec<String> = own.map(|list| list.as_str().into()).collect();
                alike.entry((uncertainty.may_be_skipped || is_refused, own)).or_default().push(host.as_str().into());
            }
            let common = Route {
                listener,
                object: attachment.target().to_string().into(),
                rule: rule.name.clone(),
                envoy_name: implementation.rule_name(attachment, rule),
                actions: lists.position(actions),
                ..Route::default()
            };
            for route_match in &rule.matches {
                let precedence = implementation.precedence(attachment, rule, route_match);
                let specificity = Reverse(attachment.listener.hosts().specificity());
                let r#match = typed_match(
                    self.provider,
                    is_refused.then(|| enclosing(route_match)).as_ref().unwrap_or(route_match),
                );
                for ((unsure, lists), hosts) in alike.clone() {
                    let route = Route { hosts, r#match: r#match.clone(), unsure, lists, ..common.clone() };
                    ranked.push(((specificity, precedence, attachment.age, &attachment.key), route));
                }
            }
        }
        // The sort is stable, which leaves ties within a route to the first rule.
        ranked.sort_by_cached_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, route)| route).collect()
    }
}

/// The hostnames of one rule, each with how Envoy's routes may differ from ours there.
type Hosts<'a> = Vec<(&'a Hostname, Uncertainty)>;

/// The virtual hosts, by listener, that the gateway joins from several lists in an order of its own.
fn joined_hosts<'a>(node: &'a GatewayNode, hosts: &[Hosts<'a>]) -> BTreeSet<(&'a Arc<str>, &'a Hostname)> {
    let (mut first_lists, mut joined) = (HashMap::new(), BTreeSet::new());
    for ((attachment, _), hosts) in node.rules().zip(hosts) {
        for (host, Uncertainty { lists, .. }) in hosts {
            let host = (&attachment.listener.name, *host);
            if lists.iter().any(|list| *first_lists.entry(host).or_insert(list) != list) {
                joined.insert(host);
            }
        }
    }
    joined
}

/// Each distinct list of actions, once.
struct ActionLists<'a> {
    origin: &'a dyn Fn(&Call) -> Origin,
    positions: HashMap<&'a [Action], usize>,
    all: Vec<Vec<Arc<table::Action>>>,
}

impl<'a> ActionLists<'a> {
    fn position(&mut self, actions: &'a [Action]) -> Option<usize> {
        (!actions.is_empty()).then(|| {
            *self.positions.entry(actions).or_insert_with(|| {
                self.all.push(actions.iter().filter_map(|action| lowered(action, self.origin)).map(Arc::new).collect());
                self.all.len() - 1
            })
        })
    }
}

/// One that the filter cannot evaluate fits no request, and only Envoy's name for the route leads to it.
pub(crate) fn typed_match(provider: Provider, route_match: &Match) -> table::Match {
    let regex = |re2: &str| pattern::whole(re2).ok().map(Pattern::new);
    let values = |conditions: &[ValueMatch]| {
        let typed = conditions.iter().map(|ValueMatch { r#type, name, value }| match r#type {
            MatchType::Exact => Some((name.clone(), table::ValueMatch::Exact(value.clone()))),
            MatchType::RegularExpression => Some((name.clone(), table::ValueMatch::Regex(regex(value)?))),
        });
        typed.collect::<Option<_>>()
    };
    let typed = || {
        let PathMatch { r#type, value } = provider.implementation().grpc_paths().path(route_match);
        let path = match r#type {
            PathType::Exact => table::PathMatch::Exact(value),
            PathType::PathPrefix => table::PathMatch::Prefix(value.trim_end_matches('/').into()),
            PathType::RegularExpression => table::PathMatch::Regex(regex(&value)?),
        };
        let (headers, query) = (values(&route_match.headers)?, values(&route_match.query)?);
        Some(table::Match { path, method: route_match.method.clone(), headers, query })
    };
    typed().unwrap_or_default()
}
