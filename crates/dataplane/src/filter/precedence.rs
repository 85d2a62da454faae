//! How Istio and Envoy Gateway each turn a rule's match into one of Envoy's routes, and in what order Envoy tries those.

use std::cmp::Reverse;

use statute_object::Key;
use statute_topology::{
    Attachment, GrpcMethod, Match, MatchType, PathMatch, PathType, RouteKind, RouteRule, ValueMatch,
};

use super::Provider;

/// What Envoy Gateway puts in the place of a service or a method that a gRPC match leaves out. The flag reaches the method.
const ANY_SERVICE: &str = r"(?i)\.?[a-z_][a-z_0-9]*(\.[a-z_][a-z_0-9]*)*";
const ANY_METHOD: &str = "[A-Za-z_][A-Za-z_0-9]*";

/// Sorts the route that Envoy tries first to the front. Ties within a route go to the first rule.
pub(super) type Rank<'a> = (Reverse<[usize; 7]>, Option<RouteKind>, jiff::Timestamp, &'a Key);

impl Provider {
    /// The condition on the path that the gateway makes of a match.
    ///
    /// Both join a gRPC service and method as text, so an alternation in either one spans the whole path.
    pub(super) fn path(self, route_match: &Match) -> PathMatch {
        let Some(GrpcMethod { r#type, service, method }) = &route_match.grpc else { return route_match.path.clone() };
        let (r#type, value) = match (r#type, service.as_str(), method.as_str(), self) {
            (_, "", "", _) => return PathMatch::default(),
            (MatchType::Exact, "", method, _) => {
                (PathType::RegularExpression, format!("/[^/]+/{}", regex::escape(method)))
            }
            (MatchType::Exact, service, "", Self::Istio) => (PathType::PathPrefix, format!("/{service}/")),
            (MatchType::Exact, service, "", Self::EnvoyGateway) => (PathType::PathPrefix, format!("/{service}")),
            (MatchType::Exact, service, method, _) => (PathType::Exact, format!("/{service}/{method}")),
            (_, "", method, Self::Istio) => (PathType::RegularExpression, format!("/[^/]+/{method}")),
            (_, "", method, Self::EnvoyGateway) => (PathType::RegularExpression, format!("/{ANY_SERVICE}/{method}")),
            (_, service, "", Self::Istio) => (PathType::RegularExpression, format!("/{service}/.+")),
            (_, service, "", Self::EnvoyGateway) => (PathType::RegularExpression, format!("/{service}/{ANY_METHOD}")),
            (_, service, method, _) => (PathType::RegularExpression, format!("/{service}/{method}")),
        };
        PathMatch { r#type, value }
    }

    pub(super) fn rank<'a>(self, attachment: &'a Attachment, rule: &RouteRule, route_match: &Match) -> Rank<'a> {
        let (precedence, kind) = match self {
            Self::Istio => (istio(attachment.kind, route_match), None),
            // It takes all HTTPRoutes before any GRPCRoute.
            Self::EnvoyGateway => (envoy_gateway(route_match, attachment.is_narrowed(rule)), Some(attachment.kind)),
        };
        (Reverse(precedence), kind, attachment.age, &attachment.key)
    }
}

fn istio(kind: RouteKind, route_match @ Match { method, grpc, headers, query, .. }: &Match) -> [usize; 7] {
    let PathMatch { r#type, value } = Provider::Istio.path(route_match);
    let (class, length) = match (r#type, kind) {
        (_, RouteKind::Grpc) if grpc.is_none() => (0, 0),
        (PathType::RegularExpression, _) => (1, value.len()),
        (PathType::PathPrefix, RouteKind::Http) => (2, value.strip_suffix('/').unwrap_or(&value).len().max(1)),
        (PathType::PathPrefix, RouteKind::Grpc) => (2, value.len()),
        (PathType::Exact, _) => (3, value.len()),
    };
    [class, length, usize::from(method.is_some()), headers.len(), query.len(), 0, 0]
}

/// It matches a method as a header, and a gRPC method with no service as the end of the `:path` header.
fn envoy_gateway(route_match @ Match { method, grpc, headers, query, .. }: &Match, has_cookies: bool) -> [usize; 7] {
    let PathMatch { r#type, value } = Provider::EnvoyGateway.path(route_match);
    let is_suffix = grpc
        .as_ref()
        .is_some_and(|call| call.r#type == MatchType::Exact && call.service.is_empty() && !call.method.is_empty());
    let (class, length) = match r#type {
        _ if is_suffix => (0, 0),
        PathType::PathPrefix => (0, if value == "/" { 0 } else { value.len() }),
        PathType::RegularExpression => (1, value.len()),
        PathType::Exact => (2, value.len()),
    };
    let exact = |conditions: &[ValueMatch]| conditions.iter().filter(|one| one.r#type == MatchType::Exact).count();
    let method = usize::from(method.is_some());
    let all_headers = headers.len() + method + usize::from(is_suffix);
    [class, length, all_headers, exact(headers) + method, usize::from(has_cookies), query.len(), exact(query)]
}
