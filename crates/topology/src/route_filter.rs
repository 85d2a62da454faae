//! Envoy Gateway's HTTPRouteFilter, which can narrow the rules that use it to requests with some cookies.

use serde::{Deserialize, de::IgnoredAny};
use statute_object::{Body, Resource};

/// An HTTPRouteFilter.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub struct HttpRouteFilter {
    pub(crate) has_matches: bool,
}

impl Body for HttpRouteFilter {
    const RESOURCE: Resource =
        Resource::new("gateway.envoyproxy.io", "v1alpha1", "HTTPRouteFilter", "httproutefilters");
}

#[derive(Deserialize)]
struct Manifest {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    #[serde(default)]
    matches: Vec<IgnoredAny>,
}

impl From<Manifest> for HttpRouteFilter {
    fn from(manifest: Manifest) -> Self {
        Self { has_matches: !manifest.spec.matches.is_empty() }
    }
}
