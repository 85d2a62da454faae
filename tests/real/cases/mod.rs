//! What requests must get, on both gateways or on the one that a case concerns.

pub(crate) mod auth;
pub(crate) mod examples;
pub(crate) mod gateways;
pub(crate) mod limits;
pub(crate) mod routing;

use crate::{manifests::policy, test_env::AUTH};

/// Defines a test for each case that is common to both gateways, and for the further ones of [`gateways`].
macro_rules! tests {
    ($provider:expr; $($own:ident),*) => {
        crate::cases::tests!(@ $provider;
            auth::a_token_limit_lets_nobody_past_auth,
            auth::a_malformed_host_is_refused,
            auth::a_host_of_another_tls_listener_is_refused,
            auth::a_caller_cannot_supply_a_success_header,
            auth::no_denial_crashes_the_module,
            auth::odd_values_reach_authorino,
            auth::a_when_that_could_never_hold_opens_nothing,
            auth::a_cached_verdict_stays_with_its_route,
            examples::the_examples_serve_deny_and_limit,
            limits::each_limit_fails_alone,
            limits::every_form_of_literal_means_what_it_says,
            limits::ipv6_callers_have_counters_of_their_own,
            routing::the_rule_that_serves_gives_the_auth,
            routing::a_dropped_rule_opens_nothing,
            routing::a_listener_set_has_its_gateways_auth,
            routing::random_routes_never_give_the_weaker_auth
            $(, gateways::$own)*
        );
    };
    (@ $provider:expr; $($module:ident::$case:ident),*) => {$(
        #[test]
        #[ignore = "needs STATUTE_REAL_PROGRAMS"]
        fn $case() {
            crate::stack::with($provider, crate::cases::$module::$case);
        }
    )*};
}

pub(crate) use tests;

pub(crate) const KEY_RULE: &str = "authentication: {key: {apiKey: {selector: {matchLabels: {audience: all}}}, credentials: {customHeader: {name: x-api-key}}}}";

/// An AuthPolicy that asks for the key on a route, and has some further rules.
fn guard(route: &str, further: &str) -> String {
    policy(AUTH, route, &format!("HTTPRoute/{route}"), &format!("rules: {{{KEY_RULE}, {further}}}"))
}

/// A rule with one match, whose requests reach the backend with its name in `x-rule`.
fn rule(name: &str, route_match: &str, port: u16) -> String {
    let mark =
        format!("{{type: RequestHeaderModifier, requestHeaderModifier: {{set: [{{name: x-rule, value: '{name}'}}]}}}}");
    format!("{{matches: [{{{route_match}}}], filters: [{mark}], backendRefs: [{{name: shop, port: {port}}}]}}")
}

/// An HTTPRoute with one rule. `place` is `<listener>` or `<listener> <hostname>`.
fn route(name: &str, place: &str, route_match: &str) -> String {
    any_route("HTTPRoute", name, place, &rule(name, route_match, 80))
}

fn any_route(kind: &str, name: &str, place: &str, rules: &str) -> String {
    let (listener, hostname) =
        place.split_once(' ').map_or((place, String::new()), |(one, name)| (one, format!("'{name}'")));
    let parent = format!("{{name: gw, namespace: 'shop', sectionName: {listener}}}");
    let spec = format!("parentRefs: [{parent}], hostnames: [{hostname}], rules: [{rules}]");
    crate::manifests::object("gateway.networking.k8s.io/v1", kind, name, &spec)
}
