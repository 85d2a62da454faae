//! Each kind goes through the same steps, from a missing target to a deleted namespace.
//!
//! The kinds on the path of a request go through them twice: for wasm-shim, and with requests through Statute's own filter.

use crate::{
    lifecycle_steps::{AUTH_CASE, Backend, DNS_CASE, KindCase, TLS_CASE, limits, run},
    test_env::{AUTH, KINDS, OIDC, PLAN, RATE_LIMIT, TOKENS},
};

struct StandIn;

impl Backend for StandIn {}

/// One test for each kind. It does not compile unless there are as many as [`KINDS`] has.
macro_rules! lifecycle_tests {
    ($($test:ident: $case:expr,)+) => {
        const CASES: [KindCase; KINDS.len()] = [$($case),+];

        $(#[tokio::test]
        async fn $test() {
            Box::pin(run($case, false, StandIn)).await;
        })+
    };
}

macro_rules! tests_with_requests {
    ($($test:ident: $kind:expr,)+) => {$(
        #[tokio::test]
        async fn $test() {
            Box::pin(run(CASES.into_iter().find(|case| case.kind == $kind).unwrap(), true, StandIn)).await;
        }
    )+};
}

tests_with_requests! {
    auth_policy_with_requests: AUTH,
    rate_limit_policy_with_requests: RATE_LIMIT,
    token_rate_limit_policy_with_requests: TOKENS,
    oidc_policy_with_requests: OIDC,
    plan_policy_with_requests: PLAN,
}

#[test]
fn every_kind_has_a_case() {
    assert_eq!(CASES.map(|case| case.kind), KINDS);
}

lifecycle_tests! {
    auth_policy: AUTH_CASE,
    rate_limit_policy: limits(RATE_LIMIT),
    token_rate_limit_policy: limits(TOKENS),
    tls_policy: TLS_CASE,
    dns_policy: DNS_CASE,
    oidc_policy: KindCase {
        kind: OIDC,
        helpers: &[AUTH],
        body: "provider: {issuerURL: 'https://id.test', clientID: cN}",
        product: AUTH,
        damage: "spec: {overrides: {rules: {authorization: null}}}",
        ..AUTH_CASE
    },
    plan_policy: KindCase {
        helpers: &[AUTH, RATE_LIMIT],
        body: "plans: [{tier: gold, predicate: \"request.path == '/a/N'\", limits: {daily: 0}}]",
        backend: "AuthPolicy shop/keys",
        missed_as: "AuthPolicy shop/auth.kuadrant.plan",
        product: RATE_LIMIT,
        damage: "spec: {limits: {gold: {rates: []}}}",
        ..limits(PLAN)
    },
}
