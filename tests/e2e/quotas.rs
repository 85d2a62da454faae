//! Quotas of tokens and policies' own options, through a real Envoy.

use futures::future::join_all;
use serde_json::json;
use statute_devcluster::client::get;
use statute_status::Phase;

use crate::{
    manifests::{LIMITADOR, entries, policy, shop},
    quota_cases::{self as cases, CHAT, ask},
    rig::{HOST, Rig},
    routes::{KEY_RULE, route},
    test_env::{AUTH, PLAN, RATE_LIMIT, TOKENS, TestEnv, statute},
    traffic::Traffic,
};

#[tokio::test]
async fn tokens_are_counted_reserved_and_shown() {
    let rig = Traffic::start("envoy", &[RATE_LIMIT, TOKENS]).await;
    cases::nobody_is_served_for_free(&rig).await;

    let limit =
        "rates: [{limit: 1000, window: 1h}], counters: [{expression: request.model}], reservation: {amount: 400}";
    let pointers = "dataExtraction: {response: {totalTokens: [/absent, /usage/prompt_tokens]}}";
    rig.serve(&[&policy(TOKENS, "llm", "HTTPRoute/llm", &format!("{pointers}, limits: {{held: {{{limit}}}}}"))]).await;
    rig.env.active("TokenRateLimitPolicy shop/llm").await;
    let stalled = rig.at_proxy(&ask(CHAT, "stall", &json!({"model": "m", "stream": true}))).await.unwrap();
    let streams: Vec<_> = join_all([(); 8].map(|()| stalled.open())).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(streams.iter().filter(|stream| stream.status() == 200).count(), 2);
    drop(streams);
    rig.until(&ask(CHAT, "", &json!({"model": "m"})), 200).await;
    rig.expect(&[(ask(CHAT, "", &json!({"model": "other"})), 200)]).await;
    rig.env.until_used(&[("other", "held", 25)]).await;

    rig.env.delete_all(&[TOKENS, "HTTPRoute"], &["shop"], "").await;
    cases::a_shared_limit_is_one_budget_and_callers_see_it(&rig).await;
}

#[tokio::test]
async fn the_page_on_tiers_works_and_each_policy_fails_as_it_says() {
    let mut rig = Traffic::start("istio", &[AUTH, RATE_LIMIT, TOKENS, PLAN]).await;
    cases::nobody_is_served_for_free(&rig).await;
    rig.env.delete("TokenRateLimitPolicy shop/llm").await;
    cases::the_page_on_tiers_works(&rig, &cases::page()).await;

    let by = |model| ask(CHAT, "", &json!({"model": model})).header("authorization", "Bearer anns-key");
    let on = |name: &str| route(name, "web", &format!("path: {{value: /{name}}}"));
    let lax = |name: &str| {
        policy(
            AUTH,
            name,
            &format!("HTTPRoute/{name}"),
            &format!("failureMode: allow, timeout: 9s, rules: {{{KEY_RULE}}}"),
        )
    };
    let floor = "overrides: {strategy: merge, rules: {authorization: {any: {opa: {rego: 'allow = true'}}}}}";
    // Of two policies on one target, the older is the wider.
    rig.serve(&[&on("lax"), &lax("lax"), &on("held"), &policy(AUTH, "above", "HTTPRoute/held", floor), &lax("held")])
        .await;
    rig.expect(&[(get(HOST, "/lax"), 401), (get(HOST, "/held"), 401)]).await;
    rig.env.stand_ins.disconnect_limitador();
    rig.until(&by("small"), 200).await;
    rig.expect(&[(by("large"), 500)]).await;
    rig.env.stand_ins.disconnect_authorino();
    rig.until(&get(HOST, "/lax"), 200).await;
    rig.expect(&[(get(HOST, "/held"), 500), (by("small"), 500)]).await;
}

#[tokio::test]
async fn on_wasm_shim_what_needs_our_filter_is_blocked_and_says_why() {
    const RATES: &str = "rates: [{limit: 1, window: 1m}]";
    let env = TestEnv::new().await;
    let _controllers = join_all([AUTH, RATE_LIMIT, TOKENS].map(|kind| env.start(kind, &[]))).await;
    env.apply(&[&shop("istio")]).await;
    for (kind, of_policy, of_limit, named) in [
        (TOKENS, "", "cost: usage.output", "cost"),
        (TOKENS, "", "reservation: {amount: '1 + 1'}", "reservation"),
        (TOKENS, "when: [{predicate: \"request.model == 'm'\"}],", "", "request.model"),
        (TOKENS, "dataExtraction: {response: {totalTokens: [/n]}},", "", "dataExtraction"),
        (RATE_LIMIT, "rateLimitHeaders: false,", "", "rateLimitHeaders"),
        (RATE_LIMIT, "denial: {body: none},", "", "denial"),
        (RATE_LIMIT, "timeout: 1s,", "", "timeout"),
    ] {
        env.apply(&[&policy(kind, "a", "HTTPRoute/a", &format!("{of_policy} limits: {{a: {{{RATES}, {of_limit}}}}}"))])
            .await;
        env.phase(&format!("{kind} shop/a"), Phase::Scheduled, &format!("{named} needs Statute's own filter")).await;
    }
    env.apply(&[&policy(AUTH, "a", "HTTPRoute/a", &format!("failureMode: allow, rules: {{{KEY_RULE}}}"))]).await;
    env.phase("AuthPolicy shop/a", Phase::Scheduled, "the failureMode of shop/a needs Statute's own filter").await;

    env.apply(&[&policy(RATE_LIMIT, "a", "Gateway/gw", &format!("limits: {{all: {{{RATES}, shared: true}}}}"))]).await;
    env.active("RateLimitPolicy shop/a").await;
    assert!(entries(&env.get(LIMITADOR).await).contains(&"shared/shop/a all 1".into()));
}

#[test]
fn a_mistake_in_an_option_is_named() {
    let limit = |more: &str| format!("limits: {{a: {{rates: [{{limit: 1, window: 1m}}], {more}}}}}");
    let beside = |more: &str| format!("{more}, {}", limit(""));
    for (kind, spec, message) in [
        (TOKENS, limit("cost: usage.inputs"), "spec.limits.a.cost: at 1:6: usage has only input, output"),
        (TOKENS, limit("cost: 'double(usage.input) * 0.5'"), "a cost must be an int"),
        (TOKENS, limit("when: [{predicate: usage.total > 0}]"), "there is no variable usage"),
        (TOKENS, limit("reservation: {amount: -1}"), "reservation.amount: must not be negative"),
        (TOKENS, limit("reservation: {amount: 1, ttl: \"'1m'\"}"), "it must be a duration"),
        (TOKENS, limit("counters: [{expression: \"requestBodyJSON('/model')\"}]"), "can read request.model"),
        (
            TOKENS,
            beside("dataExtraction: {response: {totalTokens: [usage.total]}}"),
            "totalTokens[0]: must be a JSON pointer",
        ),
        (TOKENS, beside("dataExtraction: {response: {totalTokens: []}}"), "give 1 to 8 pointers"),
        (TOKENS, beside("denial: {body: a, contentType: \"a/b\\r\\nx: y\"}"), "must be a media type"),
        (TOKENS, beside(&format!("denial: {{body: {}}}", "a".repeat(4097))), "has 4097 bytes; the most is 4096"),
        (RATE_LIMIT, limit("cost: '2'"), "cost: is only for a TokenRateLimitPolicy"),
        (RATE_LIMIT, limit("counters: [{expression: request.model}]"), "only a TokenRateLimitPolicy can"),
        (RATE_LIMIT, beside("timeout: 2m"), "spec.timeout: must be from 1ms to 60s"),
        (RATE_LIMIT, beside("failureMode: open"), "expected `allow` or `deny`"),
        (RATE_LIMIT, format!("failureMode: deny, overrides: {{{}}}", limit("")), "belong inside defaults or overrides"),
        (AUTH, format!("timeout: 1s, defaults: {{rules: {{{KEY_RULE}}}}}"), "belong inside defaults or overrides"),
        (
            PLAN,
            "plans: [{tier: a, predicate: 'true', tokens: {custom: [{limit: 1, window: 1d}]}}]".into(),
            "tokens.custom[0].window",
        ),
    ] {
        let output = statute(
            &["status", "-f", "-"],
            format!("{}\n---\n{}", shop("istio"), policy(kind, "a", "HTTPRoute/a", &spec)),
        );
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains(message), "{spec} gives {printed}");
    }
}
