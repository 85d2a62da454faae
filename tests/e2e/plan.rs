//! PlanPolicy: its tiers and its child.

use futures::future::join_all;
use serde_json::{Value, json};
use statute_status::Phase;

use crate::{
    authorino::{Provider, check},
    manifests::{LIMITADOR, entries, policy, shop},
    scene::{AUTH, PLAN, RATE_LIMIT, Scene, request, yaml},
};

const A: &str = "PlanPolicy shop/a";
const TIERS: &str = r#"plans: [
    {tier: "go'ld\"", predicate: "auth.identity.level == 'gold' // paying", limits: {daily: 100}},
    {tier: member, predicate: "has(auth.identity.sub)", limits: {custom: [{limit: 5, window: 1m}]}}]"#;

async fn exports(scene: &Scene, path: &str, claims: Value) -> Value {
    let provider = Provider { verify: &|_| Some(claims.clone()), post: &|_, _| None };
    check(&scene.auth_config(path).await, &json!({"headers": {"authorization": "Bearer any"}}), &provider).exports
}

#[tokio::test]
async fn the_first_tier_that_holds_wins_on_the_plans_own_route_alone() {
    let scene = Scene::new().await;
    let _controllers = join_all([PLAN, AUTH, RATE_LIMIT].map(|kind| scene.start(kind, &["--grace-period=0s"]))).await;
    let auth = "AuthPolicy shop/all";
    scene
        .apply(&[
            &shop("istio"),
            &policy(AUTH, "all", "Gateway/gw", "rules: {authentication: {sso: {jwt: {issuerUrl: 'https://id.test'}}}}"),
        ])
        .await;
    scene.active(auth).await;
    let untouched = scene.get(auth).await;
    let plan = policy(PLAN, "a", "HTTPRoute/a", &format!("counters: [{{expression: source.address}}], {TIERS}"));
    scene.apply(&[&plan]).await;
    scene.active(A).await;
    assert!(!scene.phases(A).await.contains(&Phase::Scheduled));
    let tier = |name| json!({"kuadrant": {"plan": name}});
    for (claims, expected) in [
        (json!({"level": "gold", "sub": "a"}), tier("go'ld\"")),
        (json!({"sub": "a"}), tier("member")),
        (json!({}), json!({})),
    ] {
        assert_eq!(exports(&scene, "/a", claims).await, expected);
    }
    assert_eq!(exports(&scene, "/b", json!({"sub": "a"})).await, json!({}));
    scene.filter().await.assert_parses();
    let limitador = scene.get(LIMITADOR).await;
    assert_eq!(entries(&limitador), ["shop/a go'ld\" 100", "shop/a member 5"]);
    assert_eq!(limitador["spec"]["limits"][0]["variables"], json!([r#"descriptors[0]["source.address"]"#]));

    scene
        .apply(&[&policy(
            PLAN,
            "trial",
            "HTTPRoute/a#rule-1",
            "mode: monitor, plans: [{tier: all, predicate: 'true', limits: {daily: 1}}]",
        )])
        .await;
    let status = scene.phase("PlanPolicy shop/trial", Phase::ActiveMonitor, "").await;
    assert_eq!((status.overriding[0].kind.as_str(), status.overriding[0].name.as_str()), (PLAN, "a"));
    let both = exports(&scene, "/a", json!({"sub": "a"})).await;
    assert_eq!((&both["kuadrant"]["plan"], both.as_object().unwrap().len()), (&json!("member"), 2));
    assert_eq!(scene.get(auth).await, untouched);

    // A typo takes the limits out of the filter, and leaves their counters.
    scene.apply(&[&plan.replace("has(", "hass(")]).await;
    scene.phase(A, Phase::Rejected, "spec.plans[1].predicate").await;
    scene.phase("RateLimitPolicy shop/a", Phase::Rejected, "made from is invalid").await;
    scene.barrier(RATE_LIMIT).await;
    assert!(request("/a").actions(&scene.filter().await).iter().all(|action| action["service"] != "ratelimit-service"));
    assert_eq!(entries(&scene.get(LIMITADOR).await)[1..], entries(&limitador));

    // A user's own export of that name is never replaced.
    scene.apply(&[&plan]).await;
    scene.active(A).await;
    scene.patch(auth, yaml("spec: {rules: {response: {success: {filters: {kuadrant: {json: {properties: {mine: {value: kept}}}}}}}}}")).await;
    scene.phase(A, Phase::Scheduled, "has a success filter that exports auth.kuadrant").await;
    scene.active(auth).await;
    assert_eq!(exports(&scene, "/a", json!({"sub": "a"})).await["kuadrant"], json!({"mine": "kept"}));
}
