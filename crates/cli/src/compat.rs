//! Names that an earlier release made public.

use statute_auth::AuthPolicy;
use statute_dns::DnsPolicy;
use statute_object::Resource;
use statute_oidc::OidcPolicy;
use statute_plan::PlanPolicy;
use statute_policy::PolicyKind;
use statute_ratelimit::RateLimitPolicy;
use statute_tls::TlsPolicy;
use statute_tokenratelimit::TokenRateLimitPolicy;

/// The first seven of [`crate::KINDS`].
#[deprecated = "use `KINDS`"]
pub const POLICIES: [Resource; 7] = [
    AuthPolicy::RESOURCE,
    RateLimitPolicy::RESOURCE,
    TokenRateLimitPolicy::RESOURCE,
    TlsPolicy::RESOURCE,
    DnsPolicy::RESOURCE,
    OidcPolicy::RESOURCE,
    PlanPolicy::RESOURCE,
];
