//! The fields that we read of HTTPRoutes and GRPCRoutes. The two share one shape.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use statute_object::{Body, Meta, Reported, Reports, Resource};
use statute_status::GATEWAY_API;

use crate::Hostname;

/// The reasons for a refusal that we can check ourselves. Editing a Gateway does not change a route's generation, so
/// such a refusal can look current and still be stale.
pub(crate) const ATTACHMENT_REASONS: [&str; 3] =
    ["NotAllowedByListeners", "NoMatchingListenerHostname", "NoMatchingParent"];

/// The annotation that marks a route as meant to be open to anyone. Its value is the reason.
pub const PUBLIC: &str = "statute.kuadrant.io/public";

/// The most bytes of one route's regular expressions. Each `\p` and `\P` counts as 200, since it takes that long to check.
pub const MAX_REGEX_BYTES: usize = 64 * 1024;

/// Stands in for each of a route's regular expressions past [`MAX_REGEX_BYTES`]. It is no valid one.
pub const REGEX_OVER_LIMIT: &str = "(over the limit";

/// The kinds of route that policies reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RouteKind {
    /// HTTPRoute.
    Http,
    /// GRPCRoute.
    Grpc,
}

impl RouteKind {
    /// The kind's name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Http => HttpRoute::RESOURCE.kind,
            Self::Grpc => GrpcRoute::RESOURCE.kind,
        }
    }

    pub(crate) fn named(kind: &str) -> Option<Self> {
        [Self::Http, Self::Grpc].into_iter().find(|own| own.as_str() == kind)
    }
}

/// An HTTPRoute.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct HttpRoute(pub(crate) Arc<Route>);

impl Body for HttpRoute {
    const RESOURCE: Resource = Resource::new(GATEWAY_API, "v1", "HTTPRoute", "httproutes");
}

/// A GRPCRoute.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct GrpcRoute(pub(crate) Arc<Route>);

impl Body for GrpcRoute {
    const RESOURCE: Resource = Resource::new(GATEWAY_API, "v1", "GRPCRoute", "grpcroutes");
}

/// A route of either kind.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub struct Route {
    pub(crate) parents: Box<[ParentRef]>,
    pub(crate) hostnames: Box<[Hostname]>,
    /// What gateway controllers have refused. Acceptance is not kept, so that reporting it causes no work.
    pub(crate) refusals: Vec<Refusal>,
    rules: Box<[RouteRule]>,
    /// The positions of the rules that have a name of their own.
    pub(crate) named: Box<[usize]>,
    /// Whether `rules` was left out, which makes an HTTPRoute match everything and a GRPCRoute nothing.
    defaulted: bool,
    /// Whether a gateway reports a fault that may have cost the route some rules, or all of them.
    pub(crate) is_faulted: bool,
    /// The filters that not every gateway implements, each with the name of its rule.
    pub(crate) extensions: Box<[(Arc<str>, Filter)]>,
    pub(crate) public_reason: Option<Box<str>>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Filter {
    #[serde(default)]
    r#type: String,
    pub(crate) extension_ref: Option<ExtensionRef>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct ExtensionRef {
    pub(crate) kind: String,
    pub(crate) name: Arc<str>,
}

impl Filter {
    fn is_extension(&self) -> bool {
        const COMMON: [&str; 6] = [
            "RequestHeaderModifier",
            "ResponseHeaderModifier",
            "RequestRedirect",
            "URLRewrite",
            "RequestMirror",
            "CORS",
        ];
        !COMMON.contains(&self.r#type.as_str())
    }
}

impl Route {
    /// Its rules, if it is of this kind.
    pub fn rules(&self, kind: RouteKind) -> &[RouteRule] {
        if self.defaulted && kind == RouteKind::Grpc { &[] } else { &self.rules }
    }
}

/// One rule of a route.
#[derive(Debug, PartialEq, Eq)]
pub struct RouteRule {
    /// Its section name: its own, or `rule-<n>` counted from 1.
    pub name: Arc<str>,
    /// It takes a request that fits any of these. There is at least one.
    pub matches: Box<[Match]>,
}

/// Conditions that a request must all meet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "MatchManifest")]
pub struct Match {
    /// The path. For gRPC it is the prefix `/`.
    pub path: PathMatch,
    /// The HTTP method.
    pub method: Option<String>,
    /// The gRPC service and method.
    pub grpc: Option<GrpcMethod>,
    /// Headers, each name once and in lower case.
    pub headers: Vec<ValueMatch>,
    /// Query parameters, each name once.
    pub query: Vec<ValueMatch>,
}

/// A condition on the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathMatch {
    /// How to compare.
    pub r#type: PathType,
    /// With what.
    pub value: String,
}

impl Default for PathMatch {
    fn default() -> Self {
        Self { r#type: PathType::PathPrefix, value: "/".into() }
    }
}

/// How a path is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathType {
    /// As a whole.
    Exact,
    /// By its leading segments.
    PathPrefix,
    /// As a whole, with a regular expression.
    RegularExpression,
}

/// How any other text is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MatchType {
    /// As a whole.
    #[default]
    Exact,
    /// As a whole, with a regular expression.
    RegularExpression,
}

/// A condition on a header or a query parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueMatch {
    /// How to compare.
    #[serde(default)]
    pub r#type: MatchType,
    /// Which one.
    pub name: String,
    /// With what.
    pub value: String,
}

/// A condition on a gRPC call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GrpcMethod {
    /// How to compare.
    pub r#type: MatchType,
    /// Empty for any.
    pub service: String,
    /// Empty for any.
    pub method: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ParentRef {
    pub(crate) group: Option<ParentGroup>,
    pub(crate) kind: Option<ParentKind>,
    pub(crate) namespace: Option<Arc<str>>,
    pub(crate) name: Arc<str>,
    pub(crate) section_name: Option<Arc<str>>,
    pub(crate) port: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum ParentGroup {
    #[serde(rename = "gateway.networking.k8s.io")]
    GatewayApi,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum ParentKind {
    Gateway,
    ListenerSet,
    #[serde(other)]
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub(crate) parent: ParentRef,
    pub(crate) controller: String,
    pub(crate) generation: Option<i64>,
    pub(crate) reason: String,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    metadata: Meta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    parent_refs: Box<[ParentRef]>,
    hostnames: Box<[Hostname]>,
    rules: Option<Vec<RuleManifest>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RuleManifest {
    name: Option<Arc<str>>,
    matches: Vec<Match>,
    filters: Vec<Filter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MatchManifest {
    path: PathMatch,
    method: Option<Method>,
    headers: Vec<ValueMatch>,
    query_params: Vec<ValueMatch>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an HTTP method, or a gRPC service and method")]
enum Method {
    Http(String),
    Grpc(GrpcMethod),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    parents: Vec<ParentStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ParentStatus {
    parent_ref: ParentRef,
    controller_name: String,
    #[serde(default)]
    conditions: Reports,
}

impl ParentStatus {
    /// A report of an earlier generation counts too: the edit since may not have mended the fault.
    fn reports_dropped_rules(&self) -> bool {
        /// With these a rule stays, and answers 500.
        const OF_BACKENDS: [&str; 4] = ["BackendNotFound", "RefNotPermitted", "InvalidKind", "UnsupportedProtocol"];
        let unresolved = self.conditions.get("ResolvedRefs").filter(|resolved| resolved.status == "False");
        self.conditions.get("PartiallyInvalid").is_some_and(Reported::holds)
            || unresolved.is_some_and(|unresolved| !OF_BACKENDS.contains(&unresolved.reason.as_str()))
            || self.refusal().is_some_and(|refusal| !ATTACHMENT_REASONS.contains(&refusal.reason.as_str()))
    }

    fn refusal(&self) -> Option<&Reported> {
        self.conditions.get("Accepted").filter(|accepted| accepted.status == "False")
    }
}

impl From<Manifest> for Route {
    fn from(Manifest { metadata, spec, status }: Manifest) -> Self {
        let defaulted = spec.rules.is_none();
        let (mut rules, mut named, mut extensions) = (Vec::new(), Vec::new(), Vec::new());
        for (rule, position) in spec.rules.unwrap_or_else(|| vec![RuleManifest::default()]).into_iter().zip(1_u32..) {
            named.extend(rule.name.as_ref().map(|_| rules.len()));
            let name = rule.name.unwrap_or_else(|| format!("rule-{position}").into());
            extensions
                .extend(rule.filters.into_iter().filter(Filter::is_extension).map(|filter| (name.clone(), filter)));
            let matches = if rule.matches.is_empty() { [Match::default()].into() } else { rule.matches.into() };
            rules.push(RouteRule { name, matches });
        }
        limit_regexes(&mut rules);
        let public_reason = metadata.annotations.get(PUBLIC).map(|reason| reason.trim());
        let is_faulted = status.parents.iter().any(ParentStatus::reports_dropped_rules);
        let refusals = status.parents.into_iter().filter_map(|parent| {
            let refused = parent.refusal()?;
            let (generation, reason) = (refused.observed_generation, refused.reason.clone());
            Some(Refusal { parent: parent.parent_ref, controller: parent.controller_name, generation, reason })
        });
        Self {
            parents: spec.parent_refs,
            hostnames: spec.hostnames,
            refusals: refusals.collect(),
            rules: rules.into(),
            named: named.into(),
            defaulted,
            is_faulted,
            extensions: extensions.into(),
            public_reason: public_reason.filter(|reason| !reason.is_empty()).map(Into::into),
        }
    }
}

impl From<MatchManifest> for Match {
    fn from(manifest: MatchManifest) -> Self {
        let (method, grpc) = match manifest.method {
            Some(Method::Http(method)) => (Some(method), None),
            Some(Method::Grpc(grpc)) => (None, Some(grpc)),
            None => (None, None),
        };
        let headers =
            manifest.headers.into_iter().map(|header| ValueMatch { name: header.name.to_ascii_lowercase(), ..header });
        Self {
            path: manifest.path,
            method,
            grpc,
            headers: first_of_each_name(headers),
            query: first_of_each_name(manifest.query_params),
        }
    }
}

fn limit_regexes(rules: &mut [RouteRule]) {
    let mut left = MAX_REGEX_BYTES;
    for Match { path, grpc, headers, query, .. } in rules.iter_mut().flat_map(|rule| &mut rule.matches) {
        let path = (path.r#type == PathType::RegularExpression).then_some(&mut path.value);
        let grpc = grpc.iter_mut().filter(|grpc| grpc.r#type == MatchType::RegularExpression);
        let values = headers.iter_mut().chain(query).filter(|value| value.r#type == MatchType::RegularExpression);
        let others =
            grpc.flat_map(|grpc| [&mut grpc.service, &mut grpc.method]).chain(values.map(|one| &mut one.value));
        for regex in path.into_iter().chain(others) {
            let cost = regex.len() + 200 * (regex.matches(r"\p").count() + regex.matches(r"\P").count());
            match left.checked_sub(cost) {
                Some(rest) => left = rest,
                None => *regex = REGEX_OVER_LIMIT.into(),
            }
        }
    }
}

fn first_of_each_name(conditions: impl IntoIterator<Item = ValueMatch>) -> Vec<ValueMatch> {
    let mut firsts: Vec<ValueMatch> = Vec::new();
    for condition in conditions {
        if firsts.iter().all(|first| first.name != condition.name) {
            firsts.push(condition);
        }
    }
    firsts
}
