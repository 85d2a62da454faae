//! Which route rule takes a request, by the same table that the filter is made from.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use cel::{Context, Env, Program};
use serde::Serialize;
use statute_status::Scope;
use statute_topology::{GatewayNode, Hostname, Listener};

use crate::{Action, Call, Layout, Predicate, Provider, Service, Table};

/// An HTTP request, as the filter sees it.
#[derive(Clone, Debug, Serialize)]
pub struct Request {
    /// The method.
    pub method: String,
    /// In lower case, and without a port.
    pub host: Hostname,
    /// The path and the query.
    pub path: String,
    /// The path alone.
    pub url_path: String,
    /// The query alone.
    pub query: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The port that it comes in on.
    #[serde(skip)]
    pub port: u16,
    /// Whether it comes by HTTPS.
    #[serde(skip)]
    pub is_https: bool,
}

impl Request {
    fn reaches(&self, listener: &Listener) -> bool {
        (listener.port, listener.is_https()) == (self.port, self.is_https) && listener.hosts().covers(&self.host)
    }
}

/// Routes requests through one Gateway.
pub struct Router<'a> {
    node: &'a GatewayNode,
    provider: Provider,
    scopes: Vec<Scope>,
    /// Each listener's name with each hostname of its routes.
    hosts: BTreeSet<(&'a str, &'a Hostname)>,
    /// By virtual host, and the listeners whose routes compete there. Each row's one action has the position of its scope.
    tables: BTreeMap<(Hostname, Vec<&'a str>), Table>,
    environment: Arc<Env>,
    programs: HashMap<Predicate, Option<Program>>,
}

impl<'a> Router<'a> {
    /// Nothing is laid out until a request needs it.
    pub fn new(node: &'a GatewayNode) -> Self {
        Self::under(node, node.controller.as_deref().and_then(Provider::by_default_name).unwrap_or(Provider::FALLBACK))
    }

    /// The same, in one provider's order of rules.
    pub fn under(node: &'a GatewayNode, provider: Provider) -> Self {
        let mut environment = Env::stdlib();
        // It fails only on a name that is taken.
        drop(environment.add_extension(cel::extensions::strings));
        let (scopes, environment) = (node.scopes().collect(), environment.into());
        let hosts =
            node.rules().flat_map(|(route, _)| route.hostnames.iter().map(|host| (&*route.listener.name, host)));
        Self {
            node,
            provider,
            scopes,
            hosts: hosts.collect(),
            tables: BTreeMap::new(),
            environment,
            programs: HashMap::new(),
        }
    }

    /// The rule that takes a request, or else the listener if there is one.
    pub fn scope(&mut self, request: &Request) -> Option<Scope> {
        let (node, provider) = (self.node, self.provider);
        let reached = || node.http_listeners().filter(|listener| request.reaches(listener));
        let listener = reached().max_by_key(|listener| listener.hosts().specificity())?;
        let Some(virtual_host) = self.virtual_host(request, listener) else { return Some(node.scope(listener)) };
        let host = virtual_host.0.clone();
        let table = self.tables.entry(virtual_host).or_insert_with_key(|(host, rivals)| {
            let rules = node.rules().enumerate().map(|(position, (attachment, _))| {
                let marker = Action::Call(Call::new(Service::RateLimit, position.to_string().into()));
                let competes = rivals.contains(&&*attachment.listener.name) && attachment.hostnames.contains(host);
                competes.then_some(marker).into_iter().collect()
            });
            Layout { site: node, provider, rules: rules.collect(), listeners: Vec::new() }.table(None, &BTreeSet::new())
        });

        let mut context = Context::with_env(self.environment.clone());
        context.add_variable("request", request).ok()?;
        context.add_variable("destination", BTreeMap::from([("port", i64::from(request.port))])).ok()?;
        let mut holds = |predicate: &Predicate| {
            let compile = || self.environment.compile(&predicate.to_string()).ok();
            let program = self.programs.entry(predicate.clone()).or_insert_with(compile).as_ref();
            program.and_then(|program| program.execute(&context).ok()) == Some(true.into())
        };
        let row = table.rows(&host).iter().find(|row| !row.actions.is_empty() && row.when.iter().all(&mut holds));
        let position = row.and_then(|row| row.actions.first()?.call()?.scope.parse::<usize>().ok());
        Some(position.and_then(|position| self.scopes.get(position).cloned()).unwrap_or_else(|| node.scope(listener)))
    }

    /// Envoy takes the closest, and tries no other if none of its routes fits. The TLS handshake picks one listener, and
    /// the plain listeners of a port share their virtual hosts.
    fn virtual_host(&self, request: &Request, closest: &Listener) -> Option<(Hostname, Vec<&'a str>)> {
        let reached = || self.node.http_listeners().filter(|listener| request.reaches(listener));
        let keeps_wider = self.provider.implementation().routes_pick_listener(closest);
        let is_taken = |host: &Hostname, from: &Listener| {
            let mut narrower =
                reached().map(|other| other.hosts()).filter(|other| other.specificity() > from.hosts().specificity());
            narrower.any(|other| if keeps_wider { other == *host } else { other.covers(host) })
        };
        request.host.and_wider().find_map(|host| {
            let rivals = reached().filter(|listener| !request.is_https || listener.name == closest.name);
            let rivals =
                rivals.filter(|listener| self.hosts.contains(&(&listener.name, &host)) && !is_taken(&host, listener));
            let names: Vec<_> = rivals.map(|listener| &*listener.name).collect();
            (!names.is_empty()).then_some((host, names))
        })
    }
}
