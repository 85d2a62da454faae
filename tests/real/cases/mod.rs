//! What requests must get, on both gateways or on the one that a case concerns.

pub(crate) mod auth;
pub(crate) mod changes;
pub(crate) mod examples;
pub(crate) mod gateways;
pub(crate) mod limits;
pub(crate) mod login;
pub(crate) mod routing;
pub(crate) mod switching;
pub(crate) mod tenants;
pub(crate) mod tls;
pub(crate) mod tokens;

pub(crate) use crate::{
    filter_cases as filter, offline_cases as offline, quota_cases as quota, tenant_cases as shared,
};

/// Defines the tests of one gateway, with each module. The lists name the further cases of [`gateways`]: for both
/// modules, for wasm-shim alone, and for Statute's alone.
macro_rules! tests {
    ($provider:ident; $($own:ident),*; $($of_shim:ident),*; $($of_native:ident),*) => {
        mod native {
            crate::cases::tests!(@common $provider, Native; $(gateways::$own,)* $(gateways::$of_native,)*
                changes::a_new_route_is_guarded_from_its_first_request,
                changes::every_listener_of_a_new_pod_serves_once_it_is_programmed,
                changes::a_stream_outlasts_an_edit,
                login::a_browser_logs_in_stays_and_logs_out,
                quota::nobody_is_served_for_free,
                quota::a_shared_limit_is_one_budget_and_callers_see_it,
                tokens::the_page_on_tiers_works,
                tokens::official_clients_get_the_same_replies,
                tokens::limitador_that_cannot_reserve_still_counts_and_labels_monitors,
                limits::a_silent_backend_gives_its_failure_mode,
                filter::a_header_that_auth_sets_opens_no_other_rule,
                filter::each_decision_is_counted_and_any_header_is_survived,
                filter::no_edit_of_a_route_lets_a_request_skip_auth,
                filter::no_host_gets_past_auth,
                filter::random_requests_get_the_policies_of_the_rule_that_serves,
                filter::rules_that_share_a_name_get_only_their_own_auth,
                filter::the_first_request_after_programmed_gets_the_new_policy,
                tenants::a_tenant_past_its_share_harms_no_neighbour,
                tenants::secrets_are_confined,
                offline::requests_get_what_the_command_line_says,
                auth::authorino_takes_the_rego_that_check_does,
                tls::listeners_that_share_a_secret_are_served_one_certificate,
                tenants::a_listener_with_no_route_is_as_its_status_says,
                switching::a_filter_is_taken_over_under_load,
                switching::a_gateway_switches_either_way_under_load,
                switching::a_module_comes_from_a_url_under_load,
                switching::an_earlier_release_keeps_its_gateway_on_wasm_shim
            );
        }
        mod shim {
            crate::cases::tests!(@common $provider, Shim; $(gateways::$own,)* $(gateways::$of_shim,)*
                auth::a_malformed_host_is_refused,
                auth::a_host_of_another_tls_listener_is_refused
            );
        }
    };
    (@common $provider:ident, $module:ident; $($file:ident::$case:ident),*) => {
        crate::cases::tests!(@each $provider, $module;
            auth::a_token_limit_lets_nobody_past_auth,
            auth::a_caller_cannot_supply_a_success_header,
            auth::no_denial_crashes_the_module,
            auth::odd_values_reach_authorino,
            auth::a_when_that_could_never_hold_opens_nothing,
            auth::a_cached_verdict_stays_with_its_route,
            examples::the_examples_serve_deny_and_limit,
            limits::each_limit_fails_alone,
            limits::every_form_of_literal_means_what_it_says,
            limits::ipv6_callers_have_counters_of_their_own,
            login::a_login_ends_on_the_page_that_was_wanted,
            routing::the_rule_that_serves_gives_the_auth,
            routing::a_dropped_rule_opens_nothing,
            shared::no_tenant_gets_a_caller_past_a_gateways_login,
            shared::a_listener_set_stands_between_its_gateway_and_its_listeners,
            routing::random_routes_never_give_the_weaker_auth
            $(, $file::$case)*
        );
    };
    (@each $provider:ident, $module:ident; $($file:ident::$case:ident),*) => {$(
        #[test]
        #[ignore = "needs STATUTE_REAL_PROGRAMS"]
        fn $case() {
            use crate::stack::{Module, Provider, with};
            with(Provider::$provider, Module::$module, async |stack| crate::cases::$file::$case(stack).await);
        }
    )*};
}

pub(crate) use tests;
