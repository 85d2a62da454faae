//! A filter in which a later release has a source that this one does not know.

use serde_json::{Value, json};
use statute_object::Canonical;
use statute_status::Phase;

use crate::{
    manifests::{auth, limit, shop},
    test_env::{AUTH, PLUGIN, RATE_LIMIT, TestEnv},
};

const RECORD: &str = "statute.kuadrant.io/composition";

fn record(filter: &Value) -> Value {
    serde_json::from_str(filter["metadata"]["annotations"][RECORD].as_str().unwrap()).unwrap()
}

/// The actions of the set that has the most.
fn actions(filter: &mut Value) -> &mut Vec<Value> {
    let sets = filter["spec"]["pluginConfig"]["actionSets"].as_array_mut().unwrap();
    let lists = sets.iter_mut().map(|set| set["actions"].as_array_mut().unwrap());
    lists.max_by_key(|actions| actions.len()).unwrap()
}

async fn services(env: &TestEnv) -> Vec<Value> {
    actions(&mut env.get(PLUGIN).await).iter().map(|action| action["service"].clone()).collect()
}

/// Changes the filter as the composer of a release with the source `waf` would.
async fn compose_later(env: &TestEnv, change: impl FnOnce(&mut Value)) -> Value {
    let mut filter = env.get(PLUGIN).await;
    change(&mut filter);
    let mut record = record(&filter);
    record["sequences"]["waf"] = json!(7);
    record["digest"] = json!(Canonical::of(&filter["spec"]).digest().to_string());
    let metadata = json!({"annotations": {RECORD: record.to_string()}});
    env.patch(PLUGIN, json!({"metadata": metadata, "spec": filter["spec"]})).await;
    env.get(PLUGIN).await
}

#[tokio::test]
async fn an_unknown_source_is_kept_in_its_place() {
    let env = TestEnv::new().await;
    let _controllers = [env.start(AUTH, &[]).await, env.start(RATE_LIMIT, &[]).await];
    env.apply(&[&shop("istio"), &auth("a", "true")]).await;
    env.active("AuthPolicy shop/a").await;
    let service = json!({"type": "waf", "endpoint": "kuadrant-ratelimit-service", "rules": ["sqli"]});
    let (early, late) = (json!({"service": "waf-in", "level": 2}), json!({"service": "waf-out", "scope": "a"}));
    let written = compose_later(&env, |filter| {
        for name in ["waf-in", "waf-out"] {
            filter["spec"]["pluginConfig"]["services"][name] = service.clone();
        }
        actions(filter).insert(0, early.clone());
        actions(filter).push(late.clone());
    })
    .await;
    env.barrier(AUTH).await;
    env.barrier(RATE_LIMIT).await;
    assert_eq!(env.get(PLUGIN).await, written);

    env.apply(&[&limit("a", 5)]).await;
    env.active("RateLimitPolicy shop/a").await;
    assert_eq!(services(&env).await, ["ratelimit-service", "waf-in", "auth-service", "waf-out"]);

    // With our last policy gone, its share, its sequence number and the cluster that it uses are all still there.
    env.delete("RateLimitPolicy shop/a").await;
    env.delete("AuthPolicy shop/a").await;
    let is_guard = |set: &&Value| set["routeRuleConditions"].to_string().contains("request.host.matches");
    let services_left = json!({"waf-in": service, "waf-out": service});
    let mut left = env.until(PLUGIN, |filter| filter["spec"]["pluginConfig"]["services"] == services_left).await;
    assert_eq!(left["spec"]["pluginConfig"]["actionSets"].as_array().unwrap().iter().filter(is_guard).count(), 0);
    assert_eq!(*actions(&mut left), [early, late]);
    assert_eq!((&record(&left)["sequences"]["waf"], &record(&left)["doubtful"]), (&json!(7), &json!(["waf"])));
    env.barrier(RATE_LIMIT).await;
    assert!(env.find("EnvoyFilter shop/kuadrant-ratelimiting-gw").await.is_some());

    // A share in a form that cannot be carried over is not dropped either.
    let written = compose_later(&env, |filter| filter["spec"]["pluginConfig"]["wafRules"] = json!([])).await;
    env.barrier(RATE_LIMIT).await;
    env.apply(&[&limit("a", 5)]).await;
    env.phase("RateLimitPolicy shop/a", Phase::Pending, "a later release's waf share").await;
    assert_eq!(env.get(PLUGIN).await["spec"], written["spec"]);
}
