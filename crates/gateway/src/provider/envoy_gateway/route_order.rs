//! How Envoy Gateway orders routes.

use std::{cmp::Reverse, sync::Arc};

use statute_topology::{Attachment, Match, MatchType, PathMatch, PathType, RouteRule, ValueMatch};

use crate::provider::route_order::{GrpcPaths, Precedence, RouteFacts, Uncertainty};

/// The flag in `any_service` reaches the method too.
pub(super) const GRPC_PATHS: GrpcPaths = GrpcPaths {
    after_service: "",
    any_service: r"(?i)\.?[a-z_][a-z_0-9]*(\.[a-z_][a-z_0-9]*)*",
    any_method: "[A-Za-z_][A-Za-z_0-9]*",
};

pub(super) fn precedence(attachment: &Attachment, rule: &RouteRule, route_match: &Match) -> Precedence {
    // It takes all HTTPRoutes before any GRPCRoute.
    (Reverse(scores(route_match, attachment.is_narrowed(rule))), Some(attachment.kind))
}

/// It matches a method as a header, and a gRPC method with no service as the end of the `:path` header.
fn scores(route_match @ Match { method, grpc, headers, query, .. }: &Match, has_cookies: bool) -> [usize; 7] {
    let PathMatch { r#type, value } = GRPC_PATHS.path(route_match);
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

pub(super) fn uncertainty(facts @ RouteFacts { attachment, rule, host, .. }: &RouteFacts<'_>) -> Uncertainty {
    // It keeps a route's hostname from a wider listener only if another listener has that very name.
    let is_taken = facts.narrower_listener.as_ref() == Some(host);
    Uncertainty {
        may_be_skipped: facts.is_faulted() || is_taken || attachment.is_narrowed(rule),
        // The caller reaches it by naming the wider listener in the TLS handshake.
        may_go_first: attachment.listener.is_https() && facts.narrower_listener.is_some() && !is_taken,
        lists: Arc::default(),
    }
}
