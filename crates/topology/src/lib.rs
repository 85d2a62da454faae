//! Gateways, listeners, routes and rules, and which attach to which. No I/O.
//!
//! ```text
//! GatewayClass <- Gateway -> listener <- HTTPRoute or GRPCRoute -> rule
//!                                     ^
//!                                     parentRefs, allowedRoutes, protocol, hostnames
//! ```
//!
//! A [`Topology`] holds one [`GatewayNode`] for each Gateway.

mod attach;
mod compat;
mod gateway;
mod hostname;
mod inventory;
mod listener_set;
mod node;
mod policies;
mod route;
mod route_filter;
mod selector;
mod topology;

pub use attach::Attachment;
pub use compat::*;
pub use gateway::{CertificateRef, Gateway, GatewayClass, Listener, ListenerTls, Namespace, TlsMode};
pub use hostname::Hostname;
pub use inventory::{Extensions, Inventory};
pub use listener_set::ListenerSet;
pub use node::GatewayNode;
pub use policies::{AttachedPolicies, GatewayPolicies};
pub use route::{
    GrpcMethod, GrpcRoute, HttpRoute, MAX_REGEX_BYTES, Match, MatchType, PUBLIC, PathMatch, PathType, REGEX_OVER_LIMIT,
    Route, RouteKind, RouteRule, ValueMatch,
};
pub use route_filter::HttpRouteFilter;
pub use selector::Selector;
pub use topology::Topology;
