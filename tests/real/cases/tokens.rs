//! Quotas of tokens, with the vendors' own clients and the real Limitador.

use std::{collections::BTreeMap, process::Command};

use serde_json::{Value, json};
use statute_devcluster::{client::get, http_get, llm};
use statute_status::Phase;

use crate::{
    manifests::policy,
    quota_cases::{self, CHAT, ask, page, priced},
    rig::{HOST, Rig},
    routes::route,
    servers::BACKEND,
    stack::{Stack, program},
    test_env::TOKENS,
};

/// The Gateway is the stack's.
pub(crate) async fn the_page_on_tiers_works(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    quota_cases::the_page_on_tiers_works(stack, &page()[1..]).await;
}

/// What the clients made of each reply, by the name of the call.
async fn clients(url: String) -> BTreeMap<String, Value> {
    let mut command = Command::new(program("python/bin/python"));
    command.args(["-c", include_str!("clients.py"), &url]);
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

pub(crate) async fn official_clients_get_the_same_replies(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    stack.serve(&[&route("llm", "web", ""), &priced("when: [{predicate: \"request.model == 'mock'\"}]")]).await;
    stack.env.active("TokenRateLimitPolicy shop/llm").await;
    let port = stack.at_proxy(&get(HOST, "/")).await.unwrap().port;
    let (direct, metered) =
        (clients(format!("http://{BACKEND}:9080")).await, clients(format!("http://127.0.0.1:{port}")).await);
    assert_eq!((direct.len(), &direct), (13, &metered));
    let expected = direct.keys().flat_map(|call| {
        let (output, cached) = if call == "embeddings" { (0, 0) } else { (llm::OUTPUT, llm::CACHED) };
        [("input", llm::INPUT), ("output", output), ("cachedInput", cached), ("total", llm::INPUT + output)]
            .map(|(limit, used)| (call.as_str(), limit, used))
    });
    stack.env.until_used(&expected.collect::<Vec<_>>()).await;
}

pub(crate) async fn limitador_that_cannot_reserve_still_counts_and_labels_monitors(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let limits = |most| {
        format!(
            "limits: {{day: {{rates: [{{limit: {most}, window: 24h}}], counters: [{{expression: request.model}}], reservation: {{amount: 10}}}}}}"
        )
    };
    let trial = |name| policy(TOKENS, name, "HTTPRoute/old", &format!("mode: monitor, {}", limits(0)));
    stack
        .serve(&[
            &route("old", "web", ""),
            &policy(TOKENS, "old", "HTTPRoute/old", &limits(30)),
            &trial("one"),
            &trial("two"),
        ])
        .await;
    stack.env.phase("TokenRateLimitPolicy shop/two", Phase::ActiveMonitor, "").await;
    let (call, before) = (ask(CHAT, "", &json!({"model": "m"})), stack.counter("unreserved_total").await);
    stack.expect(&[(call.clone(), 200)]).await;
    stack.env.until_used(&[("m", "day", 40)]).await;
    stack.expect(&[(call, 429)]).await;
    assert_eq!(stack.counter("unreserved_total").await, before + 2);
    let metrics = http_get(([127, 0, 0, 1], 9280).into(), "/metrics").await.unwrap().1;
    for policy in ["one", "two"] {
        let is_its =
            |line: &str| line.starts_with("limited_calls{") && line.contains(&format!("policy=\"shop/{policy}\""));
        assert!(metrics.lines().any(is_its), "{metrics}");
    }
}
