//! The controllers, the command line, kubectl and the metrics all say the same.

use std::process::Command;

use serde_json::{Value, json};
use statute_devcluster::{tool, workspace};
use statute_status::{Phase, PolicyStatus};

use crate::{
    metrics::metrics_equal_statuses,
    test_env::{KINDS, RATE_LIMIT, TestEnv, assert_calm, checked, statute},
};

/// Waits until each stored status is the one that `statute status` gives for the stored objects, and returns them.
pub(crate) async fn agree(env: &TestEnv) -> Vec<(Value, PolicyStatus)> {
    let mut objects = Vec::new();
    for kind in ["GatewayClass", "Gateway", "HTTPRoute", "GRPCRoute"].into_iter().chain(KINDS) {
        objects.extend(env.cluster.list(kind).await.unwrap());
    }
    let output = statute(
        &["status", "-f", "-", "-o", "json"],
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    );
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let judged: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut agreed = Vec::new();
    for policy in judged["items"].as_array().unwrap() {
        let expected = checked(&policy["status"]).timeless();
        let name = [&policy["kind"], &policy["metadata"]["namespace"], &policy["metadata"]["name"]]
            .map(|part| part.as_str().unwrap());
        let stored = |policy: &Value| {
            serde_json::from_value(policy["status"].clone())
                .is_ok_and(|stored: PolicyStatus| stored.timeless() == expected)
        };
        env.until(&format!("{} {}/{}", name[0], name[1], name[2]), stored).await;
        agreed.push((policy.clone(), expected));
    }
    agreed
}

#[tokio::test]
async fn the_examples_and_scenarios_get_the_status_that_the_command_line_gives() {
    let env = TestEnv::new().await;
    let controllers = futures::future::join_all(KINDS.map(async |kind| (env.start(kind, &[]).await, kind))).await;
    for (controller, kind) in &controllers {
        metrics_equal_statuses(&env, controller, kind).await;
    }
    for mut manifest in statute::read(&[workspace().join("examples"), workspace().join("tests/scenarios")]).unwrap() {
        // These Gateways are on wasm-shim. The demo's test runs that login.
        manifest.object.get_mut("spec").and_then(Value::as_object_mut).map(|spec| spec.remove("login"));
        env.cluster.apply(&manifest.object).await.unwrap();
    }
    for parent in ["OIDCPolicy shop/staff", "PlanPolicy shop/questions"] {
        env.active(parent).await;
    }
    let policies = agree(&env).await;
    assert_eq!(policies.len(), 31);
    for (policy, status) in &policies {
        let expected = policy["metadata"]["annotations"]["expected-phase"].as_str();
        assert!(expected.is_none_or(|expected| status.phase == Phase::parse(expected)), "{policy}");
    }
    for (controller, kind) in &controllers {
        metrics_equal_statuses(&env, controller, kind).await;
        assert_calm(controller);
    }
    let metrics = controllers[3].0.metrics().await.unwrap();
    let series = [
        r#"statute_scopes{covered="true",kind="TLSPolicy"} 3"#,
        r#"statute_scopes{covered="false",kind="TLSPolicy"} 0"#,
        r#"statute_leader{kind="TLSPolicy"} 1"#,
    ];
    let families = [
        "statute_build_info",
        "statute_queue_depth",
        "statute_watch_errors_total",
        "statute_api_writes_total",
        "statute_time_to_programmed_seconds_count",
    ];
    for start in series.into_iter().chain(families) {
        assert!(metrics.lines().any(|line| line.starts_with(start)), "{start} is not in {metrics}");
    }

    let kubectl = |arguments: &str| {
        let mut command = Command::new(tool("kubectl").unwrap());
        command
            .env("KUBECONFIG", env.cluster.kubeconfig())
            .arg("--cache-dir")
            .arg(env.cluster.folder().join("kubectl"));
        let output = command.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert!(kubectl("-n shop wait --for=condition=Programmed ratelimitpolicy/orders").ends_with("condition met"));
    let table = kubectl("-n shop get ratelimitpolicies orders partner-trial");
    assert!(table.starts_with("NAME TARGET PHASE PROGRAMMED AGE orders basket ActiveProtect Programmed "), "{table}");
    assert!(table.contains(" partner-trial catalog Overridden Overridden "), "{table}");

    env.barrier(RATE_LIMIT).await;
    let events = env.cluster.list("Event").await.unwrap();
    let events: Vec<_> = events.iter().filter(|event| event["regarding"]["name"] == "partner-trial").collect();
    assert_eq!((events.len(), &events[0]["type"], &events[0]["reason"]), (1, &json!("Warning"), &json!("Overridden")));
    assert!(events[0]["note"].as_str().unwrap().contains("edge/partner-contract"));
}
