//! The `Affected` marks, and `--legacy-enforced`.

use serde_json::{Value, json};
use statute_devcluster::StandInMode;
use statute_status::Phase;

use crate::{
    manifests::{limit, policy, shop},
    test_env::{RATE_LIMIT, TestEnv},
};

/// The messages of the marks in a status.
fn marks(node: &Value) -> Vec<String> {
    match node {
        Value::Object(fields) if node["type"] == "kuadrant.io/RateLimitPolicyAffected" => {
            vec![fields["message"].as_str().unwrap().rsplit_once(" [").unwrap().1.trim_end_matches(']').into()]
        }
        Value::Object(fields) => fields.values().flat_map(marks).collect(),
        Value::Array(items) => items.iter().flat_map(marks).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn marks_name_the_policies_in_effect_as_far_as_the_flag_reaches() {
    let env = TestEnv::new().await;
    let wide = |name, target| {
        policy(
            RATE_LIMIT,
            name,
            target,
            &format!("defaults: {{strategy: merge, limits: {{{name}: {{rates: [{{limit: 1, window: 1s}}]}}}}}}"),
        )
    };
    let lost = limit("a", 2).replace("{name: a,", "{name: 0-lost,");
    env.apply(&[&shop("istio"), &wide("all", "Gateway/gw"), &wide("web", "Gateway/gw#web"), &lost, &limit("a", 1)])
        .await;
    let table = [
        ("none", ["", "", ""]),
        ("all", ["shop/all; shop/web", "shop/a shop/all shop/web", "shop/all shop/web"]),
        ("targets", ["shop/all; shop/web", "shop/a", ""]),
    ];
    for (reach, expected) in table {
        let _controller = env.start(RATE_LIMIT, &[&format!("--mark-affected={reach}")]).await;
        env.active("RateLimitPolicy shop/a").await;
        env.barrier(RATE_LIMIT).await;
        for (object, expected) in ["Gateway shop/gw", "HTTPRoute shop/a", "HTTPRoute shop/b"].into_iter().zip(expected)
        {
            env.until(object, |found| marks(&found["status"]).join("; ") == expected).await;
        }
    }
}

#[tokio::test]
async fn a_wiped_mark_comes_back_and_enforced_follows_the_phase() {
    const A: &str = "RateLimitPolicy shop/a";
    let env = TestEnv::new().await;
    let _controller = env.start(RATE_LIMIT, &["--legacy-enforced"]).await;
    let enforced = |status: statute_status::PolicyStatus| {
        status.conditions.iter().find(|found| found.r#type == "Enforced").unwrap().status.to_string()
    };
    env.stand_ins.limitador_pod.set(StandInMode::Paused);
    env.apply(&[&shop("istio"), &limit("a", 1)]).await;
    assert_eq!(enforced(env.phase(A, Phase::Pending, "").await), "False");
    env.stand_ins.limitador_pod.set(StandInMode::Prompt);
    assert_eq!(enforced(env.active(A).await), "True");

    env.until("HTTPRoute shop/a", |found| !marks(found).is_empty()).await;
    env.patch("HTTPRoute shop/a", json!({"status": {"parents": []}})).await;
    env.until("HTTPRoute shop/a", |found| !marks(found).is_empty()).await;

    env.patch(A, json!({"spec": {"mode": "monitor"}})).await;
    assert_eq!(enforced(env.phase(A, Phase::ActiveMonitor, "").await), "False");
    env.until("HTTPRoute shop/a", |found| marks(found).is_empty()).await;
}
