//! PlanPolicy: its tiers and its child.

use futures::future::join_all;
use serde_json::{Value, json};
use statute_status::Phase;

use crate::{
    authorino::{Provider, check},
    manifests::{LIMITADOR, entries, policy, shop},
    test_env::{AUTH, PLAN, RATE_LIMIT, TestEnv, request, yaml},
};

const A: &str = "PlanPolicy shop/a";
const TIERS: &str = r#"plans: [
    {tier: "go'ld\"", predicate: "auth.identity.level == 'gold' // paying", limits: {daily: 100}},
    {tier: member, predicate: "has(auth.identity.sub)", limits: {custom: [{limit: 5, window: 1m}]}}]"#;

async fn exports(env: &TestEnv, path: &str, claims: Value) -> Value {
    let provider = Provider { verify: &|_| Some(claims.clone()), post: &|_, _| None };
    check(&env.auth_config(path).await, &json!({"headers": {"authorization": "Bearer any"}}), &provider).exports
}

#[tokio::test]
async fn the_first_tier_that_holds_wins_on_the_plans_own_route_alone() {
    let env = TestEnv::new().await;
    let _controllers = join_all([PLAN, AUTH, RATE_LIMIT].map(|kind| env.start(kind, &["--grace-period=0s"]))).await;
    let auth = "AuthPolicy shop/all";
    env.apply(&[
        &shop("istio"),
        &policy(AUTH, "all", "Gateway/gw", "rules: {authentication: {sso: {jwt: {issuerUrl: 'https://id.test'}}}}"),
    ])
    .await;
    env.active(auth).await;
    let untouched = env.get(auth).await;
    let plan = policy(PLAN, "a", "HTTPRoute/a", &format!("counters: [{{expression: source.address}}], {TIERS}"));
    env.apply(&[&plan]).await;
    env.active(A).await;
    assert!(!env.phases(A).await.contains(&Phase::Scheduled));
    let tier = |name| json!({"kuadrant": {"plan": name}});
    for (claims, expected) in [
        (json!({"level": "gold", "sub": "a"}), tier("go'ld\"")),
        (json!({"sub": "a"}), tier("member")),
        (json!({}), json!({})),
    ] {
        assert_eq!(exports(&env, "/a", claims).await, expected);
    }
    assert_eq!(exports(&env, "/b", json!({"sub": "a"})).await, json!({}));
    env.filter().await.assert_parses();
    let limitador = env.get(LIMITADOR).await;
    assert_eq!(entries(&limitador), ["shop/a go'ld\" 100", "shop/a member 5"]);
    assert_eq!(limitador["spec"]["limits"][0]["variables"], json!([r#"descriptors[0]["source.address"]"#]));

    env.apply(&[&policy(
        PLAN,
        "trial",
        "HTTPRoute/a#rule-1",
        "mode: monitor, plans: [{tier: all, predicate: 'true', limits: {daily: 1}}]",
    )])
    .await;
    let status = env.phase("PlanPolicy shop/trial", Phase::ActiveMonitor, "").await;
    assert_eq!((status.overriding[0].kind.as_str(), status.overriding[0].name.as_str()), (PLAN, "a"));
    let both = exports(&env, "/a", json!({"sub": "a"})).await;
    assert_eq!((&both["kuadrant"]["plan"], both.as_object().unwrap().len()), (&json!("member"), 2));
    assert_eq!(env.get(auth).await, untouched);

    // A typo takes the limits out of the filter, and leaves their counters.
    env.apply(&[&plan.replace("has(", "hass(")]).await;
    env.phase(A, Phase::Rejected, "spec.plans[1].predicate").await;
    env.phase("RateLimitPolicy shop/a", Phase::Rejected, "made from is invalid").await;
    env.barrier(RATE_LIMIT).await;
    assert!(request("/a").actions(&env.filter().await).iter().all(|action| action["service"] != "ratelimit-service"));
    assert_eq!(entries(&env.get(LIMITADOR).await)[1..], entries(&limitador));

    // A user's own export of that name is never replaced.
    env.apply(&[&plan]).await;
    env.active(A).await;
    env.patch(
        auth,
        yaml(
            "spec: {rules: {response: {success: {filters: {kuadrant: {json: {properties: {mine: {value: kept}}}}}}}}}",
        ),
    )
    .await;
    env.phase(A, Phase::Scheduled, "has a success filter that exports auth.kuadrant").await;
    env.active(auth).await;
    assert_eq!(exports(&env, "/a", json!({"sub": "a"})).await["kuadrant"], json!({"mine": "kept"}));
}

#[test]
fn a_plan_that_has_lost_only_its_token_quotas_is_partly_in_effect() {
    let files = [
        shop("istio"),
        crate::manifests::auth("a", "true"),
        policy(
            PLAN,
            "a",
            "HTTPRoute/a",
            "plans: [{tier: all, predicate: 'true', limits: {daily: 1}, tokens: {daily: 9}}]",
        ),
        policy(
            crate::test_env::TOKENS,
            "all",
            "Gateway/gw",
            "overrides: {limits: {all: {rates: [{limit: 5, window: 1m}]}}}",
        ),
    ];
    let judged = crate::test_env::data(&["status", "-f", "-"], &files.join("\n---\n"));
    let plan = judged["items"].as_array().unwrap().iter().find(|policy| policy["kind"] == PLAN).unwrap();
    let status = crate::test_env::checked(&plan["status"]);
    assert_eq!((status.phase, &*status.overridden_by[0].name), (Some(Phase::ActiveProtect), "all"));
    assert_eq!(
        status.reason(statute_status::ConditionType::Programmed),
        Some(statute_status::Reason::PartiallyProgrammed)
    );
}
