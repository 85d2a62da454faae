//! Quotas of tokens, and what callers see of limits. These run on the stand-ins, and on the real programs.

use anyhow::ensure;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use statute_devcluster::{
    client::{Call, get},
    eventually, llm,
};
use statute_status::Phase;

use crate::{
    manifests::{LIMITADOR, policy},
    rig::{HOST, Rig},
    routes::{any_route, route, rule},
    test_env::{RATE_LIMIT, TOKENS, TestEnv, binary},
};

pub(crate) const CHAT: &str = "/v1/chat/completions";
const ESTIMATED: &str = "decisions__estimated__TokenRateLimitPolicy__shop__llm__total";

pub(crate) fn ask(path: &str, quirks: &str, body: &Value) -> Call {
    get(HOST, path).header("x-mock", quirks).header("content-type", "application/json").post(body.to_string())
}

/// A limit for each figure of `usage`, counted by `x-user`, in a policy on the route `llm`.
pub(crate) fn priced(further: &str) -> String {
    let limit = |name| {
        format!(
            "{name}: {{cost: usage.{name}, rates: [{{limit: 10000000, window: 1h}}], counters: [{{expression: \"request.headers['x-user']\"}}], {further}}}"
        )
    };
    let limits = ["input", "output", "cachedInput", "total"].map(limit).join(", ");
    policy(TOKENS, "llm", "HTTPRoute/llm", &format!("limits: {{{limits}}}"))
}

impl TestEnv {
    /// The output of `statute quota`.
    pub(crate) async fn quota(&self, flags: &[&str]) -> String {
        let url = format!("http://127.0.0.1:{}", self.get(LIMITADOR).await["status"]["service"]["ports"]["http"]);
        let mut command = binary("statute");
        command
            .env("KUBECONFIG", self.cluster.kubeconfig())
            .args(["quota", "-n", "shop", "--limitador", &url])
            .args(flags);
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Waits until callers have used so much of some limits of tokens. Nothing else waits for a report.
    pub(crate) async fn until_used(&self, expected: &[(&str, &str, u64)]) {
        let is_counted = async || {
            let rows: Vec<Value> = serde_json::from_str(&self.quota(&["-o", "json"]).await)?;
            for (who, limit, used) in expected {
                let is_theirs = |row: &&Value| {
                    let counters = row["counters"].as_object().unwrap();
                    row["unit"] == "tokens" && row["limit"] == *limit && counters.values().any(|value| value == who)
                };
                let found = rows.iter().find(is_theirs).map_or(0, |row| row["used"].as_u64().unwrap());
                ensure!(found == *used, "{who} has used {found} of {limit}, not {used}");
            }
            Ok(())
        };
        eventually("the counters", is_counted).await.unwrap();
    }
}

pub(crate) async fn nobody_is_served_for_free(rig: &impl Rig) {
    rig.gateway(&["web * 80"]).await;
    rig.serve(&[&route("llm", "web", ""), &priced("when: [{predicate: \"request.model != 'exempt'\"}]")]).await;
    rig.env().active("TokenRateLimitPolicy shop/llm").await;
    let (whole, stream) = (json!({"model": "m"}), json!({"model": "m", "stream": true}));
    let estimates = rig.counter(ESTIMATED).await;
    let mut expected = Vec::new();
    for (user, path, quirks, body, total) in [
        ("json", CHAT, "", &whole, 40),
        ("stream", CHAT, "repeats=2000", &stream, 40),
        ("responses", "/v1/responses", "", &stream, 40),
        ("anthropic", "/v1/messages", "", &stream, 40),
        ("gemini", "/v1beta/models/m:streamGenerateContent?alt=sse", "", &json!({}), 40),
        ("exempt", CHAT, "", &json!({"model": "exempt", "stream": true}), 0),
        ("failed", CHAT, "fail", &whole, 0),
    ] {
        let reply =
            rig.send(&ask(path, quirks, body).header("x-user", user).header("accept-encoding", "br, gzip")).await;
        let direct = llm::reply(path, body, if user == "stream" { 2000 } else { 1 }).unwrap().parts.concat();
        assert!(reply.body == direct || user == "exempt", "{user} got {:.2000}", reply.body);
        expected.push((user, "total", total));
    }
    rig.expect(&[(ask(CHAT, "gzip", &stream).header("x-user", "gzip"), 200)]).await;

    // Sizes around the gateways' buffers, with the model last. With the fourth, all that is sent on before the closing
    // brace fills Istio's buffer exactly.
    for bytes in [30_000, 40_000, 70_000, 1_048_482, 5_000_000] {
        let prompt = json!({"messages": [{"content": "a".repeat(bytes)}], "model": "m", "stream": true});
        let call = ask(CHAT, "", &prompt).header("x-user", "long");
        for reply in [rig.send(&call).await, rig.send(&call.http2()).await] {
            assert!(reply.body.ends_with("[DONE]\n\n"), "{bytes} bytes get {} {:.200}", reply.status, reply.body);
        }
    }

    let mut body = rig
        .at_proxy(&ask(CHAT, "stall", &stream).header("x-user", "gone"))
        .await
        .unwrap()
        .open()
        .await
        .unwrap()
        .into_body();
    let mut received = Vec::new();
    while received.windows(2).filter(|pair| pair == b"\n\n").count() < llm::TEXT.len() {
        received.extend(body.frame().await.unwrap().unwrap().into_data().unwrap());
    }
    drop(body);
    expected.extend([("gzip", "total", 40), ("long", "total", 400), ("gone", "input", 7), ("gone", "output", 17)]);
    expected.extend([("anthropic", "input", 25), ("anthropic", "output", 15), ("anthropic", "cachedInput", 10)]);
    rig.env().until_used(&expected).await;
    assert_eq!(rig.counter(ESTIMATED).await, estimates + 1);
}

pub(crate) async fn a_shared_limit_is_one_budget_and_callers_see_it(rig: &impl Rig) {
    const ALL: &str = "RateLimitPolicy shop/all";
    let (env, on) = (rig.env(), |name: &str| route(name, "web", &format!("path: {{value: /{name}}}")));
    rig.gateway(&["web * 80"]).await;
    let spec = "rateLimitHeaders: true, denial: {body: 'No more.'}, limits: {all: {shared: true, rates: [{limit: 3, window: 1h}]}}";
    let trial = |name| {
        policy(RATE_LIMIT, name, "HTTPRoute/a", "mode: monitor, limits: {one: {rates: [{limit: 1, window: 1h}]}}")
    };
    let grpc = any_route("GRPCRoute", "calls", "web calls.example.com", &rule("calls", "", 81));
    let all = policy(RATE_LIMIT, "all", "Gateway/gw#web", spec);
    env.apply(&[&on("a"), &on("b"), &grpc, &all, &trial("first"), &trial("second")]).await;
    env.phase(ALL, Phase::Pending, "set spec.rateLimitHeaders of Limitador kuadrant-system/limitador").await;
    rig.serve(&[&json!({
        "apiVersion": "limitador.kuadrant.io/v1alpha1", "kind": "Limitador",
        "metadata": {"name": "limitador", "namespace": "kuadrant-system"}, "spec": {"rateLimitHeaders": "DRAFT_VERSION_03"},
    }).to_string()]).await;
    for (policy, phase) in [(ALL, Phase::ActiveProtect), ("RateLimitPolicy shop/second", Phase::ActiveMonitor)] {
        env.phase(policy, phase, "").await;
    }
    for (path, left) in [("/a", "2"), ("/b", "1"), ("/a", "0")] {
        assert_eq!(rig.send(&get(HOST, path)).await.headers["x-ratelimit-remaining"], left);
    }
    let denied = rig.send(&get(HOST, "/b")).await;
    let wait: u64 = denied.headers["retry-after"].to_str().unwrap().parse().unwrap();
    assert_eq!((denied.status, &*denied.body, (3000..=3600).contains(&wait)), (429, "No more.", true));
    let call = get("calls.example.com", "/a.B/C").method("POST").header("content-type", "application/grpc");
    assert_eq!(rig.send(&call).await.headers["grpc-status"], "8");
    let table = env.quota(&["--exhausted"]).await;
    let rows: Vec<_> = table
        .lines()
        .skip(1)
        .map(|row| row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).take(6).collect::<Vec<_>>().join("|"))
        .collect();
    assert_eq!(
        rows,
        [
            "RateLimitPolicy shop/all|all|all|everyone|3 of 3 requests|1h",
            "RateLimitPolicy shop/first (monitor)|one|shop/a|everyone|1 of 1 requests|1h",
            "RateLimitPolicy shop/second (monitor)|one|shop/a|everyone|1 of 1 requests|1h",
        ]
    );

    env.apply(&[&all.replace("limit: 3", "limit: 10")]).await;
    env.active(ALL).await;
    rig.expect(&[(get(HOST, "/b"), 200)]).await;
    let table = env.quota(&[]).await;
    assert!(table.contains("4 of 10 requests"), "{table}");
}

/// `docs/llm-quotas.md`.
pub(crate) fn page() -> Vec<&'static str> {
    let blocks = include_str!("../../docs/llm-quotas.md").split("```yaml\n").skip(1);
    blocks.flat_map(|block| block.split("```").next().unwrap().split("---\n")).collect()
}

pub(crate) async fn the_page_on_tiers_works(rig: &impl Rig, manifests: &[&str]) {
    let env = rig.env();
    rig.serve(manifests).await;
    for policy in ["PlanPolicy shop/tiers", "TokenRateLimitPolicy shop/costly"] {
        env.active(policy).await;
    }
    let by = |who: &str, model: &str| {
        ask(CHAT, "", &json!({"model": model, "stream": true})).header("authorization", format!("Bearer {who}s-key"))
    };
    for (who, model, limit, used) in [
        ("ann", "small", "free", 40),
        ("ann", "small", "free", 80),
        ("ann", "small", "free", 120),
        ("bob", "large-2", "large", 75),
        ("bob", "large-2", "large", 150),
    ] {
        rig.expect(&[(by(who, model), 200)]).await;
        env.until_used(&[(who, limit, used)]).await;
    }
    let [ann, bob] = [rig.send(&by("ann", "small")).await, rig.send(&by("bob", "large-2")).await];
    assert_eq!((ann.status, ann.headers["retry-after"].to_str().unwrap()), (429, "86400"));
    assert!(
        bob.status == 429 && bob.body.contains("used up") && bob.headers["content-type"] == "application/json",
        "{bob:?}"
    );
    rig.expect(&[(by("bob", "small"), 200), (by("eve", "small"), 401)]).await;
    for bytes in [30_000, 40_000, 70_000, 5_000_000] {
        let long = |model| json!({"messages": [{"content": "a".repeat(bytes)}], "model": model}).to_string();
        assert!(rig.send(&by("bob", "").post(long("small"))).await.body.contains("chat.completion"), "{bytes}");
        rig.expect(&[(by("bob", "").post(long("large")), 429)]).await;
    }
    let printed = include_str!("../../docs/llm-quotas.md").split("--exhausted\n").nth(1).unwrap();
    let (table, without_reset) =
        (env.quota(&["--exhausted"]).await, |row: &str| row.rsplit_once("  ").unwrap().0.to_owned());
    assert!(table.lines().map(without_reset).eq(printed.lines().take(3).map(without_reset)), "{table}");
}
