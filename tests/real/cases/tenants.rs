//! A Gateway that tenants share.

use statute_devcluster::client::get;
use statute_status::Phase;

use crate::{
    manifests::policy,
    rig::{HOST, Rig},
    routes::KEY_RULE,
    stack::Stack,
    test_env::AUTH,
};

pub(crate) use crate::tenant_cases::a_tenant_past_its_share_is_denied_and_its_neighbour_is_served as a_tenant_past_its_share_harms_no_neighbour;

pub(crate) async fn secrets_are_confined(stack: &Stack) {
    stack.set_running(AUTH, false).await;
    let _confining = stack.env.start(AUTH, &["--confine-secrets"]).await;
    crate::tenant_cases::a_policy_uses_only_the_secrets_that_are_granted_to_it(stack).await;
}

pub(crate) async fn a_listener_with_no_route_is_as_its_status_says(stack: &Stack) {
    stack.gateway(&["web www.example.com 80"]).await;
    stack.serve(&[&policy(AUTH, "shut", "Gateway/gw#web", &format!("rules: {{{KEY_RULE}}}"))]).await;
    let (phase, status) = if stack.is_istio() { (Phase::ActiveProtect, 401) } else { (Phase::Unscheduled, 404) };
    stack.env.phase("AuthPolicy shop/shut", phase, "").await;
    stack.until(&get(HOST, "/"), status).await;
}
