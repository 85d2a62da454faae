//! What a limit asks of Limitador, and tells the caller.

use prost::Message;
use serde_json::{Value, json};
use statute_filter_core::{
    Answer, Call, Effect, Exchange, Request, ResponseHead,
    backend::proto::{
        CommitRequest, HeaderValue, RateLimitRequest, RateLimitResponse, ReserveRequest, ReserveResponse,
    },
};

use super::{Envoy, allow, config, load, metered::with_actions, request, run};

/// As in a controller's table, no two kinds or policies share a limit's identifier.
fn action(unit: &str, more: Value) -> Value {
    let prefix = if unit == "tokens" { "tokenlimit" } else { "limit" };
    let hash = u8::from(more["monitor"] == true);
    let limits = [("a", 3600), ("b", 60)]
        .map(|(name, window)| json!({"id": format!("{prefix}.{name}__{hash}"), "options": {"window": window}}));
    let mut action = json!({"type": "limits", "namespace": "n", "policy": "shop/a", "unit": unit, "limits": limits});
    action.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(more).unwrap());
    action
}

fn post(headers: &[(&str, &str)]) -> Request {
    request(
        [(":method", "POST")].iter().chain(headers).map(|(name, value)| ((*name).into(), (*value).into())).collect(),
    )
    .with_body(true)
}

fn answer(overall_code: i32, headers: &[(&str, &str)]) -> Vec<u8> {
    let headers = headers.iter().map(|(key, value)| HeaderValue { key: (*key).into(), value: (*value).into() });
    RateLimitResponse { overall_code, response_headers_to_add: headers.collect() }.encode_to_vec()
}

fn ok() -> ResponseHead {
    ResponseHead { status: 200, ..ResponseHead::default() }
}

/// The calls that end an exchange whose reply reports 40 tokens.
fn served(mut exchange: Exchange, envoy: &Envoy) -> Vec<Call> {
    exchange.on_response_headers(ok, envoy).unwrap();
    exchange.on_response_body(br#"{"usage": {"total_tokens": 40}}"#, true);
    exchange.on_end(envoy)
}

#[test]
fn a_denial_says_when_to_come_back() {
    let (reset, grpc) = ([("X-RateLimit-Reset", "16")], [("content-type", "application/grpc+proto")]);
    let denial = json!({"denial": {"body": "{}", "contentType": "application/json"}});
    for (options, sent, given, headers, is_grpc) in [
        (json!({}), &[][..], &[][..], "retry-after: 60", false),
        (json!({}), &[], &reset, "x-ratelimit-reset: 16, retry-after: 17", false),
        (json!({"headers": false}), &[], &reset, "retry-after: 17", false),
        (denial.clone(), &[], &[], "retry-after: 60, content-type: application/json", false),
        (denial, &grpc, &[], "retry-after: 60", true),
    ] {
        let (filter, envoy) = (with_actions(&json!([action("requests", json!({"options": options}))])), Envoy::new());
        let (mut exchange, _) = Exchange::start(filter, post(sent), &envoy);
        let effect = exchange.on_answer(Answer::Reply(&answer(RateLimitResponse::OVER_LIMIT, given)), &envoy);
        let Effect::Respond(response) = effect else { panic!("{effect:?}") };
        let found: Vec<_> = response.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        assert_eq!((response.status, &*found.join(", "), response.is_grpc_exhausted), (429, headers, is_grpc));
        assert_eq!(response.body == b"{}", options.get("denial").is_some());
    }
}

#[test]
fn the_caller_sees_the_limit_with_the_least_left_and_pays_no_token_twice() {
    let filter =
        with_actions(&json!([action("tokens", json!({"options": {"headers": true}})), action("requests", json!({}))]));
    for left in [["5", "9"], ["9", "5"]] {
        let (envoy, mut left) = (Envoy::new(), left.into_iter());
        let reply = |_: &Call| Some(answer(RateLimitResponse::OK, &[("x-ratelimit-remaining", left.next()?)]));
        let (.., mut exchange) = run(&filter, post(&[]), &envoy, reply);
        assert_eq!(exchange.on_response_headers(ok, &envoy).unwrap()["x-ratelimit-remaining"].as_deref(), Some("5"));
        assert_eq!(RateLimitRequest::decode(&*served(exchange, &envoy)[0].message).unwrap().hits_addend, 39);
    }
}

#[test]
fn a_reservation_is_committed_or_given_back_and_an_old_limitador_is_asked_the_old_way() {
    let reservation = json!({"reservation": {"amount": "100 + size(request.method)", "ttl": "duration('90s')"}});
    let filter =
        with_actions(&json!([action("tokens", json!({"options": reservation})), action("requests", json!({}))]));
    let held = ReserveResponse { code: RateLimitResponse::OK, reservation_id: "r".into() }.encode_to_vec();
    for (of_requests, actual) in [(RateLimitResponse::OK, 40), (RateLimitResponse::OVER_LIMIT, 0)] {
        let (envoy, reply) = (Envoy::new(), |call: &Call| {
            Some(if call.method == "Reserve" { held.clone() } else { answer(of_requests, &[]) })
        });
        let (_, calls, exchange) = run(&filter, post(&[]), &envoy, reply);
        let ReserveRequest { amount, ttl, .. } = ReserveRequest::decode(&*calls[0].message).unwrap();
        let CommitRequest { reservation_id, actual_amount, .. } =
            CommitRequest::decode(&*served(exchange, &envoy)[0].message).unwrap();
        assert_eq!((amount, ttl.unwrap().seconds, &*reservation_id, actual_amount), (104, 90, "r", actual));
    }
    let envoy = Envoy::new();
    let (mut exchange, _) = Exchange::start(filter, post(&[]), &envoy);
    let effect = exchange.on_answer(Answer::Unimplemented, &envoy);
    assert!(matches!(&effect, Effect::Call(call) if call.method == "CheckRateLimit"), "{effect:?}");
    assert!(envoy.counted.borrow().contains(&"statute_filter_unreserved_total".into()));
}

#[test]
fn a_cost_that_fails_is_the_total() {
    for cost in ["usage.total / usage.input", "0 - usage.total", "usage.total * 9223372036854775807"] {
        let limits = json!({"limits": [{"id": "a", "options": {"cost": cost}}]});
        let (filter, envoy) = (with_actions(&json!([action("tokens", limits)])), Envoy::new());
        let reports = served(run(&filter, post(&[]), &envoy, allow).2, &envoy);
        assert_eq!(RateLimitRequest::decode(&*reports[0].message).unwrap().hits_addend, 40, "{cost}");
        assert!(envoy.counted.borrow().contains(&"statute_filter_error_total".into()), "{cost}");
    }
}

#[test]
fn only_a_limit_that_may_apply_refuses_what_it_cannot_read_and_a_monitor_never_does() {
    let limits =
        json!([{"id": "a", "when": ["has(request.model) && request.model == 'big' && request.url_path == '/a'"]}]);
    for (monitor, path, refuses) in [(false, "/a", true), (false, "/a/upload", false), (true, "/a", false)] {
        let filter = with_actions(&json!([action(
            "tokens",
            json!({"monitor": monitor, "limits": limits, "options": {"readsModel": true}})
        )]));
        let (envoy, start) = (Envoy::new(), |coding| {
            run(&filter, post(&[(":path", path), ("content-encoding", coding)]), &Envoy::new(), allow)
        });
        for (query, is_unclear) in [("", true), ("?%6dodel=big", false), ("?model=big&model=small", true)] {
            let upgrade = post(&[(":path", &format!("{path}{query}")), ("upgrade", "websocket")]).with_body(false);
            assert_eq!(run(&filter, upgrade, &envoy, allow).0 == 400, refuses && is_unclear, "{query}");
        }
        let mut trailed = start("identity").2;
        trailed.on_request_body(b"{}", false, &envoy);
        assert_eq!(matches!(trailed.on_request_trailers(&envoy), Effect::Respond(_)), refuses);
        assert_eq!(start("gzip").0, if refuses { 415 } else { 200 });
        assert_eq!(
            matches!(start("identity").2.on_request_body(b"text", false, &envoy).1, Effect::Respond(_)),
            refuses
        );
        assert_eq!(
            start("identity").2.on_response_headers(ok, &envoy).is_err(),
            refuses,
            "a backend that answers early"
        );
    }
}

#[test]
fn a_request_that_cannot_be_metered_is_counted_once_and_a_monitor_names_itself() {
    for (reads_model, path, coding) in
        [(false, "/a", "gzip"), (true, "/a", "gzip"), (false, "/a/completions", "identity"), (true, "/a", "identity")]
    {
        for (monitor, outcome) in [(false, "denied"), (true, "would_deny")] {
            let limit = action("tokens", json!({"monitor": monitor, "options": {"readsModel": reads_model}}));
            let (envoy, request) = (Envoy::new(), post(&[(":path", path), ("content-encoding", coding)]));
            let (_, _, mut exchange) = run(&with_actions(&json!([limit])), request, &envoy, allow);
            for is_end in [false, true] {
                exchange.on_request_body(b"text", is_end, &envoy);
            }
            let (counted, own) = (
                envoy.counted.borrow(),
                format!("statute_filter_decisions__{outcome}__TokenRateLimitPolicy__shop__a__a"),
            );
            assert_eq!(counted.iter().filter(|name| **name == own).count(), 1, "{path} in {coding}: {counted:?}");
            assert_eq!(envoy.state.borrow().contains_key("statute_would_deny"), monitor, "{path} in {coding}");
        }
    }
}

#[test]
fn a_rule_that_metering_leads_to_keeps_its_auth() {
    let route = |name, r#match, actions| json!({"object": "HTTPRoute shop/a", "rule": name, "envoyName": name, "hosts": ["web.test"], "match": r#match, "actions": actions});
    let plain = json!({"path": {"prefix": ""}, "headers": [["accept-encoding", {"exact": "identity"}]]});
    let table = |routes, action| {
        json!({"listeners": [{"name": "web", "hostname": "*", "ports": [80]}], "routes": routes, "actions": [[action]]})
            .to_string()
    };
    let routes = |first: Value, second: Value| {
        json!([route("shop.a.1", plain.clone(), first), route("shop.a.0", json!({"path": {"prefix": ""}}), second)])
    };
    let auth = table(routes(0.into(), Value::Null), json!({"type": "auth", "config": "c"}));
    let filter = load(&config(&[auth, table(routes(Value::Null, 0.into()), action("tokens", json!({})))]));
    let (_, calls, _) = run(&filter, post(&[]), &Envoy::new(), allow);
    assert_eq!(calls.iter().map(|call| call.method).collect::<Vec<_>>(), ["CheckRateLimit", "Check"]);
}

#[test]
fn a_policy_has_its_own_failure_mode_and_a_monitor_names_itself() {
    let strict = action("requests", json!({"call": {"failOpen": false, "timeoutMs": 7}}));
    let (filter, envoy) = (with_actions(&json!([strict, action("requests", json!({"monitor": true}))])), Envoy::new());
    let mut replies = [answer(RateLimitResponse::OVER_LIMIT, &[])].into_iter();
    let (status, calls, _) = run(&filter, post(&[]), &envoy, |_| replies.next());
    assert_eq!((status, calls[0].timeout.as_millis(), calls[1].timeout.as_millis()), (500, 100, 7));
    assert_eq!(RateLimitRequest::decode(&*calls[0].message).unwrap().descriptors[1].entries[0].value, "shop/a");
    assert_eq!(envoy.state.borrow()["statute_would_deny"], "RateLimitPolicy/shop/a");
}
