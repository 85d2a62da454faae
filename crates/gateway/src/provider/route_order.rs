//! The terms in which a provider says how it turns route rules into Envoy's routes, and in what order.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use statute_object::Key;
use statute_topology::{
    Attachment, GatewayNode, GrpcMethod, Hostname, Match, MatchType, PathMatch, PathType, RouteKind, RouteRule,
};

/// Sorts the route that Envoy tries first to the front: by a list of scores, and then by kind if that matters.
pub(crate) type Precedence = (Reverse<[usize; 7]>, Option<RouteKind>);

/// How a provider writes a gRPC match that leaves out the service or the method.
pub(crate) struct GrpcPaths {
    /// What follows `/<service>` in a prefix.
    pub(crate) after_service: &'static str,
    /// The regular expressions for what is left out.
    pub(crate) any_service: &'static str,
    pub(crate) any_method: &'static str,
}

impl GrpcPaths {
    /// The condition on the path that the gateway makes of a match.
    ///
    /// A gRPC service and method are joined as text, so an alternation in either one spans the whole path.
    pub(crate) fn path(&self, route_match: &Match) -> PathMatch {
        let Some(GrpcMethod { r#type, service, method }) = &route_match.grpc else { return route_match.path.clone() };
        let Self { after_service, any_service, any_method } = self;
        let (r#type, value) = match (r#type, service.as_str(), method.as_str()) {
            (_, "", "") => return PathMatch::default(),
            (MatchType::Exact, "", method) => {
                (PathType::RegularExpression, format!("/[^/]+/{}", regex::escape(method)))
            }
            (MatchType::Exact, service, "") => (PathType::PathPrefix, format!("/{service}{after_service}")),
            (MatchType::Exact, service, method) => (PathType::Exact, format!("/{service}/{method}")),
            (_, "", method) => (PathType::RegularExpression, format!("/{any_service}/{method}")),
            (_, service, "") => (PathType::RegularExpression, format!("/{service}/{any_method}")),
            (_, service, method) => (PathType::RegularExpression, format!("/{service}/{method}")),
        };
        PathMatch { r#type, value }
    }
}

/// One rule under one hostname, and what lies around it.
pub(crate) struct RouteFacts<'a> {
    pub(crate) attachment: &'a Attachment,
    pub(crate) rule: &'a RouteRule,
    pub(crate) host: &'a Hostname,
    /// The hostname of another listener on the port that fits `host` more closely than the route's own does.
    pub(crate) narrower_listener: Option<Hostname>,
    /// Whether an HTTPRoute and a GRPCRoute on the Gateway both have the route's name.
    pub(crate) shares_its_name: bool,
}

impl RouteFacts<'_> {
    /// Whether the gateway has reported a fault in the route or its listener.
    pub(crate) fn is_faulted(&self) -> bool {
        self.attachment.is_faulted() || self.attachment.listener.may_be_unserved()
    }
}

/// A Gateway's listeners and routes, indexed for [`RouteFacts`].
pub(crate) struct NameIndex<'a> {
    listeners: BTreeSet<(u16, Hostname)>,
    /// The names that both an HTTPRoute and a GRPCRoute have.
    shared_names: BTreeSet<&'a Key>,
}

impl<'a> NameIndex<'a> {
    pub(crate) fn new(node: &'a GatewayNode) -> Self {
        let routes = |kind| node.attachments.iter().filter(move |route| route.kind == kind).map(|route| &route.key);
        let grpc_routes: BTreeSet<_> = routes(RouteKind::Grpc).collect();
        Self {
            listeners: node.http_listeners().map(|listener| (listener.port, listener.hosts())).collect(),
            shared_names: routes(RouteKind::Http).filter(|name| grpc_routes.contains(name)).collect(),
        }
    }

    pub(crate) fn facts<'b>(
        &self,
        attachment: &'b Attachment,
        rule: &'b RouteRule,
        host: &'b Hostname,
    ) -> RouteFacts<'b> {
        let Attachment { listener, key, .. } = attachment;
        let own = listener.hosts();
        let mut narrower = host.and_wider().take_while(|name| self.listeners.len() > 1 && *name != own);
        let narrower_listener = narrower.find(|name| self.listeners.contains(&(listener.port, name.clone())));
        RouteFacts { attachment, rule, host, narrower_listener, shares_its_name: self.shared_names.contains(key) }
    }
}

/// How Envoy's routes may differ from our order.
#[derive(Clone, Default)]
pub(crate) struct Uncertainty {
    /// The gateway may have left it out, or it may take only some of the requests that fit it.
    pub(crate) may_be_skipped: bool,
    /// It may take requests that fit an earlier row.
    pub(crate) may_go_first: bool,
    /// The lists that it is in, if the gateway orders each list apart and joins them in an order of its own.
    pub(crate) lists: Arc<[Hostname]>,
}
