//! How Istio orders routes.

use std::cmp::Reverse;

use statute_topology::{Match, PathMatch, PathType, RouteKind};

use crate::provider::route_order::{GrpcPaths, Precedence, RouteFacts, Uncertainty};

pub(super) const GRPC_PATHS: GrpcPaths = GrpcPaths { after_service: "/", any_service: "[^/]+", any_method: ".+" };

pub(super) fn precedence(
    kind: RouteKind,
    route_match @ Match { method, grpc, headers, query, .. }: &Match,
) -> Precedence {
    let PathMatch { r#type, value } = GRPC_PATHS.path(route_match);
    let (class, length) = match (r#type, kind) {
        (_, RouteKind::Grpc) if grpc.is_none() => (0, 0),
        (PathType::RegularExpression, _) => (1, value.len()),
        (PathType::PathPrefix, RouteKind::Http) => (2, value.strip_suffix('/').unwrap_or(&value).len().max(1)),
        (PathType::PathPrefix, RouteKind::Grpc) => (2, value.len()),
        (PathType::Exact, _) => (3, value.len()),
    };
    (Reverse([class, length, usize::from(method.is_some()), headers.len(), query.len(), 0, 0]), None)
}

pub(super) fn uncertainty(facts @ RouteFacts { attachment, host, .. }: &RouteFacts<'_>) -> Uncertainty {
    Uncertainty {
        // It drops a whole route over one filter that it lacks, and one of two routes that share a name.
        may_be_skipped: facts.is_faulted()
            || facts.narrower_listener.is_some()
            || attachment.has_extension_filter()
            || facts.shares_its_name,
        may_go_first: false,
        // It orders the rules of each of a route's own hostnames apart.
        lists: attachment.route_hostnames_for(host).collect(),
    }
}
