//! The kind's API.

use statute_object::{Meta, Resource};
use statute_policy::{NoDetails, PolicyKind, Reading};
use statute_status::MergeStrategy;

use crate::{Login, OidcDetails, OidcSpec};

/// The kind, without the field that it adds to the status.
#[derive(Debug)]
pub struct OidcPolicy;

impl PolicyKind for OidcPolicy {
    const RESOURCE: Resource = Resource::new("extensions.kuadrant.io", "v1alpha1", "OIDCPolicy", "oidcpolicies");
    const DESCRIPTION: &'static str =
        "Has browsers log in at an OpenID Connect provider before they reach a Gateway or a route.";
    const TARGETS: &'static [&'static str] = &["Gateway", "ListenerSet", "HTTPRoute"];
    const STRATEGY: MergeStrategy = MergeStrategy::None;

    type Spec = OidcSpec;
    type Rule = Login;
    type Details = NoDetails;

    fn read(_: &Meta, spec: &OidcSpec) -> Reading<Login> {
        Reading::whole(Login::new(spec))
    }
}

/// The same with `status.callbackUrls`. Programs rely on the type of [`OidcPolicy`]'s details, so that cannot have it.
#[derive(Debug)]
pub struct OidcPolicyWithUrls;

impl PolicyKind for OidcPolicyWithUrls {
    const RESOURCE: Resource = OidcPolicy::RESOURCE;
    const DESCRIPTION: &'static str = OidcPolicy::DESCRIPTION;
    const TARGETS: &'static [&'static str] = OidcPolicy::TARGETS;
    const STRATEGY: MergeStrategy = OidcPolicy::STRATEGY;

    type Spec = OidcSpec;
    type Rule = Login;
    type Details = OidcDetails;

    fn read(meta: &Meta, spec: &OidcSpec) -> Reading<Login> {
        OidcPolicy::read(meta, spec)
    }
}
