//! Orders a Gateway's route rules as its proxy does, so that the shim picks the rule that the proxy picks.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_status::{Obstacle, Target};
use statute_topology::{Attachment, GatewayNode, Hostname, Listener, RouteRule};

use crate::{
    Action, Layout, Predicate, Provider, Refused, Row, Table,
    provider::route_order::{NameIndex, Uncertainty},
    shim::{
        overlap::{self, Candidate},
        table::does_the_same,
    },
    tables::enclosing,
    unlisted::Unlisted,
};

impl Layout<'_> {
    /// The table. The rows that `earlier` has for `unreadable` routes stay, since those routes are still being served.
    pub fn table(self, earlier: Option<&Table>, unreadable: &BTreeSet<Target>) -> Table {
        self.shim_table(earlier, unreadable, (&Refused::default(), &Unlisted(Vec::new())))
    }

    pub(crate) fn shim_table(
        self,
        earlier: Option<&Table>,
        unreadable: &BTreeSet<Target>,
        (refused, unlisted): (&Refused, &Unlisted<'_>),
    ) -> Table {
        let Self { site: node, provider, rules, listeners } = self;
        let (implementation, mut ranked) = (provider.implementation(), Vec::new());
        for ((attachment, rule), actions) in node.rules().zip(rules) {
            let route: Arc<str> = attachment.target().to_string().into();
            let is_refused = refused.has_route(attachment);
            for route_match in rule.matches.iter().filter(|_| !is_refused || !actions.is_empty()) {
                let (precedence, short) = (
                    implementation.precedence(attachment, rule, route_match),
                    is_refused.then(|| enclosing(route_match)),
                );
                let (when, is_inexpressible) =
                    match Predicate::all_of(provider, short.as_ref().unwrap_or(route_match)).ok() {
                        Some(when) => (when, false),
                        // A match that the shim cannot evaluate is left out. Auth then takes whatever no other rule does.
                        None if actions.iter().any(Action::is_auth) => (Vec::new(), true),
                        None => continue,
                    };
                ranked.push((
                    (is_inexpressible, precedence, attachment.age, &attachment.key),
                    (attachment, rule),
                    Row { when: when.into(), actions: actions.clone(), route: Some(route.clone()) },
                ));
            }
        }
        // The sort is stable, which leaves ties within a route to the first rule.
        ranked.sort_by_key(|(rank, ..)| *rank);

        let mut by_host: BTreeMap<Hostname, Vec<Candidate>> = BTreeMap::new();
        let mut add = |host: &Hostname, listener: &Listener, row: Row, uncertainty: Uncertainty| {
            let by_route = implementation.routes_pick_listener(listener) && row.route.is_some();
            let candidate = Candidate {
                row,
                port: listener.port,
                listener: listener.hosts(),
                host: host.clone(),
                by_route,
                uncertainty,
            };
            by_host.entry(host.clone()).or_default().push(candidate);
        };
        let names = NameIndex::new(node);
        for (_, (attachment, rule), row) in ranked {
            for host in &attachment.hostnames {
                add(
                    host,
                    &attachment.listener,
                    row.clone(),
                    implementation.uncertainty(&names.facts(attachment, rule, host)),
                );
            }
        }
        for (listener, actions) in listeners.into_iter().filter(|(_, actions)| !actions.is_empty()) {
            add(&listener.hosts(), listener, Row { actions, ..Row::default() }, Uncertainty::default());
        }
        let denial =
            (!unlisted.0.is_empty()).then(|| Row { actions: [Action::unavailable()].into(), ..Row::default() });
        if denial.is_some() {
            by_host.entry(Hostname::any()).or_default();
        }
        let rows = |host: &Hostname| {
            let mut candidates: Vec<_> = host.and_wider().filter_map(|wider| by_host.get(&wider)).flatten().collect();
            // The most specific listener takes the request. The others' rows still follow, for a proxy that falls back.
            candidates.sort_by_key(|Candidate { host, listener, by_route, .. }| {
                Reverse((if *by_route { host } else { listener }.specificity(), listener.specificity()))
            });
            let mut rows = across_ports(&candidates, |port| implementation.proxy_ports(port, node));
            rows.extend(denial.clone().filter(|_| rows.last().is_none_or(|last| !last.when.is_empty())));
            rows
        };
        let mut table = Table { hosts: by_host.keys().map(|host| (host.clone(), rows(host))).collect() };
        if let Some(earlier) = earlier.filter(|_| !unreadable.is_empty()) {
            let routes: BTreeSet<_> = unreadable.iter().map(Target::to_string).collect();
            table.keep_rows(earlier, |route| routes.contains(route));
        }
        table.simplified()
    }
}

/// Why the shim cannot tell which requests a rule takes, if it cannot.
pub fn inexpressible(rule: &RouteRule) -> Option<Arc<Obstacle>> {
    let cause = rule.matches.iter().find_map(Predicate::fault)?;
    Some(Obstacle::because(format!("the gateway's filter cannot evaluate the route's match on {cause}")))
}

/// The rows of a table that take a rule's requests, one for each host and match that has one.
pub fn rows_of_rule<'a>(
    table: &'a Table,
    node: &GatewayNode,
    provider: Provider,
    attachment: &Attachment,
    rule: &RouteRule,
) -> Vec<&'a Row> {
    let port = Predicate::Port(provider.implementation().proxy_ports(attachment.listener.port, node));
    let conditions =
        rule.matches.iter().map(|route_match| Predicate::all_of(provider, route_match).unwrap_or_default());
    conditions
        .flat_map(|when| taking(table, &attachment.hostnames, [port.clone()].into_iter().chain(when).collect()))
        .collect()
}

/// The row of a table that takes what no route of a listener does, if there is one.
pub fn rows_of_listener<'a>(
    table: &'a Table,
    node: &GatewayNode,
    provider: Provider,
    listener: &Listener,
) -> Vec<&'a Row> {
    taking(
        table,
        &[listener.hosts()].into(),
        [Predicate::Port(provider.implementation().proxy_ports(listener.port, node))].into(),
    )
}

fn taking<'a>(table: &'a Table, hosts: &BTreeSet<Hostname>, when: Arc<[Predicate]>) -> Vec<&'a Row> {
    let requests = Row { when, ..Row::default() };
    hosts.iter().filter_map(|host| table.rows(host).iter().find(|row| row.covers(&requests))).collect()
}

/// One host's rows. Ports are tested only where they are served differently, and the highest port's rows take whatever
/// is left, so that a request on a port that we did not foresee is still covered.
fn across_ports(candidates: &[&Candidate], proxy_ports: impl Fn(u16) -> Vec<u16>) -> Vec<Row> {
    let ports: BTreeSet<_> = candidates.iter().map(|candidate| candidate.port).collect();
    let on = |port| {
        let on_port: Vec<_> = candidates.iter().copied().filter(|candidate| candidate.port == port).collect();
        catch_all_last(overlap::rows(&on_port).iter())
    };
    let mut by_port: BTreeMap<_, _> = ports.into_iter().map(|port| (port, on(port))).collect();
    // What lies behind a catch-all is never reached, and must not make two ports look different.
    for rows in by_port.values_mut() {
        rows.truncate(rows.iter().position(|row| row.when.is_empty()).map_or(rows.len(), |catch_all| catch_all + 1));
    }
    let default = by_port.pop_last().map(|(_, rows)| rows).unwrap_or_default();
    let mut rows = Vec::new();
    for (port, own) in by_port.into_iter().filter(|(_, own)| !does_the_same(own, &default)) {
        let on_port = Predicate::Port(proxy_ports(port));
        let guard = |row: Row| Row { when: [&on_port].into_iter().chain(&*row.when).cloned().collect(), ..row };
        rows.extend(own.into_iter().chain([Row::default()]).map(guard));
    }
    rows.extend(default);
    rows
}

/// A proxy may fall back from a listener to the routes of a wider one. So a listener's catch-all hides no auth of theirs,
/// and lends its own to those that have none.
fn catch_all_last<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Row> {
    let has_auth = |row: &Row| row.actions.iter().any(Action::is_auth);
    let mut catch_all: Option<&Row> = None;
    let mut ordered = Vec::new();
    for row in rows {
        match (&row.route, catch_all.filter(|catch_all| has_auth(catch_all))) {
            (None, None) if catch_all.is_none() || has_auth(row) => catch_all = Some(row),
            (None, _) => {}
            (Some(_), Some(catch_all)) if !has_auth(row) => {
                ordered.push(Row { actions: catch_all.actions.clone(), ..row.clone() });
            }
            (Some(_), _) => ordered.push(row.clone()),
        }
    }
    ordered.extend(catch_all.cloned());
    ordered
}
