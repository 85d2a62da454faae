//! One Gateway: the rule that takes a request, and the names by which Envoy would tell the filter.

use std::{rc::Rc, sync::LazyLock};

use regex::Regex;
use statute_filter_core::{
    Filter,
    config::Config,
    table::{Match, PathMatch, Route, Table, unpack},
};
use statute_gateway::{FilterOverride, Provider, Router};
use statute_object::Store;
use statute_status::{Scope, Target};
use statute_topology::{GatewayNode, Hostname, Listener};

use crate::Call;

/// What a gateway may rewrite or redirect before it routes.
static ABNORMAL_PATH: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?i)//|/\.\.?(/|$)|%2[ef]|%5c|\\").ok());

/// Envoy's attributes that name a route.
type Names = Vec<(&'static str, String)>;

/// Where one Gateway takes a request.
#[derive(Debug)]
#[non_exhaustive]
pub struct Routed {
    /// It ends at the listener if no rule takes the request.
    pub scope: Scope,
    /// Why another rule might take it, or the filter might not run.
    pub doubt: Option<String>,
    /// Absent where none runs.
    pub(crate) filter: Option<Rc<Filter>>,
    pub(crate) names: Names,
}

pub(crate) struct Gateway<'a> {
    node: &'a GatewayNode,
    provider: Provider,
    router: Router<'a>,
    /// That of the other provider, while it is not known whose the Gateway is.
    rival: Option<Router<'a>>,
    displaced: Option<FilterOverride>,
    filter: Option<Rc<Filter>>,
    /// Any one source's, since each has every route.
    table: Table,
}

/// Whose a Gateway is, and whether that is more than a guess.
pub(crate) fn provider(node: &GatewayNode) -> (Provider, bool) {
    let class = node.gateway.readable().map_or("", |gateway| gateway.class());
    let name = node.controller.as_deref().unwrap_or(class);
    match Provider::presumed(node) {
        Some(provider) => (provider, true),
        None if name.contains("envoy") || class == "eg" => (Provider::EnvoyGateway, node.controller.is_none()),
        None => (Provider::Istio, false),
    }
}

/// Istio tries such routes last, whichever lists they are from.
fn takes_all(Match { path, method, headers, query }: &Match) -> bool {
    let is_root = matches!(path, PathMatch::Prefix(prefix) if prefix.trim_end_matches('/').is_empty());
    is_root && method.is_none() && headers.is_empty() && query.is_empty()
}

impl<'a> Gateway<'a> {
    pub(crate) fn new(node: &'a GatewayNode, store: &Store, config: Option<&Config>) -> anyhow::Result<Self> {
        let (provider, is_known) = provider(node);
        let other = if provider == Provider::Istio { Provider::EnvoyGateway } else { Provider::Istio };
        let share = config.and_then(|config| config.sources.values().next());
        Ok(Self {
            node,
            provider,
            router: Router::under(node, provider),
            rival: (!is_known).then(|| Router::under(node, other)),
            displaced: FilterOverride::in_store(node, store),
            filter: config.map(serde_json::to_vec).transpose()?.map(|json| Filter::new(&json).into()),
            table: share.map(|share| unpack(&share.table)).transpose()?.unwrap_or_default(),
        })
    }

    /// Nothing if it has no listener for the request.
    pub(crate) fn route(&mut self, call: &Call) -> Option<Routed> {
        let scope = self.router.scope(&call.request)?;
        let (names, of_row) = self.names(&scope, call).unwrap_or_default();
        let is_abnormal = ABNORMAL_PATH.as_ref().is_some_and(|pattern| pattern.is_match(&call.request.url_path));
        let other = self.rival.as_mut().and_then(|router| router.scope(&call.request)).filter(|other| *other != scope);
        let doubts = [
            is_abnormal.then(|| "the gateway may rewrite this path before it routes".into()),
            other.map(|_| {
                "Istio and Envoy Gateway would pick different rules; give the GatewayClass, and if its controller has a name \
                 of its own, --istio-controller-names or --envoy-gateway-controller-names"
                    .into()
            }),
            self.displacement(&scope),
            of_row.map(Into::into),
        ];
        let is_filtered = scope.route().is_some() || self.provider.filters_bare_listeners();
        let filter = self.filter.clone().filter(|_| is_filtered);
        Some(Routed { scope, doubt: doubts.into_iter().flatten().next(), filter, names })
    }

    fn displacement(&self, scope: &Scope) -> Option<String> {
        let displaced = self.displaced.as_ref()?;
        let (route, rule) = self.node.rules().find(|(route, rule)| route.scope(&self.node.target, rule) == *scope)?;
        Some(displaced.obstacle_to(route, rule)?.cause.clone())
    }

    /// With them comes the reason, if the table has one, why the gateway may pass the rule over.
    fn names(&self, scope: &Scope, call: &Call) -> Option<(Names, Option<&'static str>)> {
        let (name, rule) = (Listener::name_of(scope.listener()?), scope.rule()?);
        let (position, listener) = self.table.listeners.iter().enumerate().find(|(_, own)| *own.name == name)?;
        let object = Target::new(rule.kind, rule.object.clone()).to_string();
        let on_listener = || self.table.routes.iter().filter(|row| row.listener == position);
        let request = call.filter_request();
        let is_own = |row: &Route| *row.object == object && rule.section.as_ref() == Some(&row.rule);
        let hosts =
            on_listener().filter(|row| is_own(row)).flat_map(|row| row.hosts.iter().map(move |host| (row, host)));
        let (row, host) = hosts
            .filter(|(_, host)| Hostname::from(host.as_str()).covers(&call.request.host))
            .max_by_key(|(row, host)| {
                (Hostname::from(host.as_str()).specificity(), row.r#match.fits(&request), !takes_all(&row.r#match))
            })?;
        let is_rival = |other: &Route| {
            !is_own(other)
                && other.hosts.contains(host)
                && other.lists != row.lists
                && (takes_all(&row.r#match) || !takes_all(&other.r#match))
                && other.r#match.fits(&request)
        };
        let is_unordered = !row.lists.is_empty() && on_listener().any(is_rival);
        let doubt =
            (row.unsure.then_some("the gateway may have left this rule out, or narrowed it"))
                .or(is_unordered
                    .then_some("a route with other hostnames fits too, and Istio keeps no order between those"));
        let virtual_host = match &listener.envoy_name {
            Some(listener) => format!("{listener}/{host}"),
            None => format!("{host}:{}", call.request.port),
        };
        let list =
            row.lists.first().map(|list| ("xds.route_metadata.filter_metadata.istio.config", format!("~{list}")));
        let names = [("xds.route_name", row.envoy_name.clone()), ("xds.virtual_host_name", virtual_host)];
        Some((names.into_iter().chain(list).collect(), doubt))
    }
}
