//! The shim's configuration, as wasm-shim v0.14.1 reads it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use statute_expr::quote;
use statute_object::json_size;
use statute_policy::go_duration;
use statute_topology::Hostname;

use crate::{
    Action, Predicate, Row, Service, Settings, Source, Table,
    settings::FailureMode,
    shim::{
        table::is_host_guard,
        unknown_sources::{self, UnknownServices},
    },
};

/// The whole configuration. One with a field that we do not know does not decode, so we never drop it unawares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    services: Services,
    /// Of the sets with the most specific hostname for a request, the first whose predicates hold is run.
    pub action_sets: Vec<ActionSet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<Service, Endpoint>")]
struct Services {
    #[serde(flatten)]
    known: BTreeMap<Service, Endpoint>,
    #[serde(flatten)]
    unknown: UnknownServices,
}

impl From<BTreeMap<Service, Endpoint>> for Services {
    fn from(known: BTreeMap<Service, Endpoint>) -> Self {
        Self { known, unknown: UnknownServices::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Endpoint {
    r#type: String,
    #[serde(rename = "endpoint")]
    cluster: String,
    failure_mode: FailureMode,
    timeout: String,
}

/// What to do with some requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ActionSet {
    name: String,
    /// Which requests.
    pub route_rule_conditions: RouteRuleConditions,
    /// In order. With none, the request passes.
    #[serde(serialize_with = "unknown_sources::serialize_actions")]
    pub actions: Arc<[Action]>,
}

/// The requests of an action set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteRuleConditions {
    /// Any of these.
    pub hostnames: Vec<Hostname>,
    /// All of these.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub predicates: Arc<[Predicate]>,
}

/// In a large table, makes one row of neighbours that differ only in their method. A small one keeps its rows, since a
/// table that is read back from the filter can compare only single methods.
fn with_methods_joined(rows: Vec<(Vec<Hostname>, Row)>) -> Vec<(Vec<Hostname>, Row)> {
    const LARGE: usize = 1000;
    fn split(row: &Row) -> Option<(&String, &[Predicate])> {
        if let [Predicate::Method(method), rest @ ..] = &*row.when { Some((method, rest)) } else { None }
    }
    if rows.len() < LARGE {
        return rows;
    }
    let alike = rows.chunk_by(|(hosts, one), (next_hosts, next)| {
        (hosts, &one.actions) == (next_hosts, &next.actions)
            && split(one).zip(split(next)).is_some_and(|((_, one), (_, next))| one == next)
    });
    let joined = alike.filter_map(|alike| {
        let (hosts, first) = alike.first()?;
        let Some((_, rest)) = split(first).filter(|_| alike.len() > 1) else {
            return Some((hosts.clone(), first.clone()));
        };
        let methods: Vec<_> = alike.iter().filter_map(|(_, row)| Some(quote(split(row)?.0))).collect();
        let any = Predicate::Other(format!("request.method in [{}]", methods.join(", ")));
        Some((hosts.clone(), Row { when: [any].into_iter().chain(rest.iter().cloned()).collect(), ..first.clone() }))
    });
    joined.collect()
}

impl Endpoint {
    fn new(service: Service, settings: &Settings) -> Self {
        let r#type = match service {
            Service::Auth | Service::AuthMonitor => "auth",
            Service::RateLimit | Service::RateLimitMonitor => "ratelimit",
            Service::Check | Service::CheckMonitor => "ratelimit-check",
            Service::Report | Service::ReportMonitor => "ratelimit-report",
        };
        let (failure_mode, timeout) = match service.source() {
            Source::Auth => (settings.auth_failure_mode, &settings.auth_timeout),
            Source::RateLimit | Source::TokenRateLimit => (settings.limit_failure_mode, &settings.limit_timeout),
        };
        let failure_mode = if service.is_monitor() { FailureMode::Allow } else { failure_mode };
        Self {
            r#type: r#type.into(),
            cluster: service.source().cluster().name.into(),
            failure_mode,
            timeout: timeout.to_string(),
        }
    }
}

impl Config {
    /// The most bytes of a configuration's JSON. An object holds about 1.5 MiB.
    pub const BUDGET: usize = 1_400_000;

    /// The configuration that does what a table says.
    pub fn new(table: &Table, settings: &Settings) -> Self {
        let action_sets =
            with_methods_joined(table.pack()).into_iter().enumerate().map(|(position, (hostnames, row))| {
                let mut actions = row.actions.to_vec();
                actions.sort_by_key(Action::rank);
                let actions = actions.into_iter().map(Action::lowered).collect();
                ActionSet {
                    name: position.to_string(),
                    route_rule_conditions: RouteRuleConditions { hostnames, predicates: row.when },
                    actions,
                }
            });
        let services: BTreeSet<_> = table.actions().filter_map(Action::service).collect();
        let services: BTreeMap<_, _> =
            services.into_iter().map(|service| (service, Endpoint::new(service, settings))).collect();
        Self { services: services.into(), action_sets: action_sets.collect() }
    }

    /// Reads a configuration that has services of sources which this release does not know, and actions that call them.
    pub(crate) fn parse_with_unknown_sources(json: &str) -> Option<Self> {
        let (known, unknown) = unknown_sources::split(json)?;
        let mut config = Self::deserialize(known).ok()?;
        config.services.unknown = unknown;
        Some(config)
    }

    pub(crate) fn has_unknown_sources(&self) -> bool {
        !self.services.unknown.is_empty()
    }

    pub(crate) fn with_unknown_services_of(mut self, earlier: Option<&Self>) -> Self {
        self.services.unknown = earlier.map(|earlier| earlier.services.unknown.clone()).unwrap_or_default();
        self
    }

    /// About the bytes that the share of the unknown sources takes.
    pub(crate) fn size_of_unknown_sources(&self) -> usize {
        if self.has_unknown_sources() { json_size(&self.share(None).simplified()) } else { 0 }
    }

    /// Whether a source that this release does not know reaches its backend through this Envoy cluster.
    pub(crate) fn unknown_source_uses(&self, cluster: &str) -> bool {
        self.services.unknown.values().any(|service| service.get("endpoint").is_some_and(|name| name == cluster))
    }

    /// Every action of every set.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.action_sets.iter().flat_map(|set| set.actions.iter())
    }

    /// Whether the services that it calls wait and fail as these settings would have them.
    pub(crate) fn agrees_with(&self, settings: &Settings) -> bool {
        let is_called =
            |service: &Service| self.actions().filter_map(Action::call).any(|call| call.service == *service);
        self.services.known.iter().filter(|(service, _)| is_called(service)).all(|(service, endpoint)| {
            let ours = Endpoint::new(*service, settings);
            (endpoint.failure_mode, go_duration(&endpoint.timeout)) == (ours.failure_mode, go_duration(&ours.timeout))
        })
    }

    /// Whether any action is this controller's.
    pub(crate) fn serves(&self, source: Source) -> bool {
        self.actions().any(|action| action.source() == Some(source))
    }

    /// One controller's share, as the table that its fragment would hold. With none given, that of the unknown sources.
    pub(crate) fn share(&self, source: Option<Source>) -> Table {
        // In another share the guard would be a row with no actions, and let a malformed Host past the rows behind it.
        let sets = self.action_sets.iter().filter(|set| source == Some(Source::Auth) || !is_host_guard(&set.actions));
        Table::unpack(sets.map(|set| {
            let auth = set.actions.iter().position(Action::is_auth);
            let own = set.actions.iter().enumerate().filter(|(_, action)| action.source() == source);
            let actions = own.map(|(at, action)| action.clone().with_after_auth(auth.is_some_and(|auth| auth < at)));
            let RouteRuleConditions { hostnames, predicates } = set.route_rule_conditions.clone();
            (hostnames, Row { when: predicates, actions: actions.collect(), route: None })
        }))
    }
}
