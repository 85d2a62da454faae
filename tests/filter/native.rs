//! Statute's own filter with no proxy around it, on bad input. `STATUTE_FUZZ` gives each random test so many seconds.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::Rc,
    time::{Duration, Instant, SystemTime},
};

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use prost::Message;
use serde_json::{Value, json};
use statute_filter_core::{
    Call, Effect, Exchange, Filter, Proxy, Request,
    backend::proto::{
        CheckRequest, CheckResponse, DeniedHttpResponse, HeaderValue, HeaderValueOption, OkHttpResponse,
        RateLimitRequest, RateLimitResponse, Status,
    },
    stats::Counter,
    table::pack,
};

use crate::seeded;

struct Envoy {
    properties: BTreeMap<&'static str, Vec<u8>>,
    counted: RefCell<Vec<String>>,
}

impl Envoy {
    fn new() -> Self {
        let texts = [
            ("xds.route_name", "shop.a.0"),
            ("xds.virtual_host_name", "web.test:80"),
            ("source.address", "192.0.2.7:4000"),
            ("connection.id", "\u{1}\0\0\0\0\0\0\0"),
        ];
        Self { properties: texts.map(|(name, text)| (name, text.into())).into(), counted: RefCell::default() }
    }
}

impl Proxy for Envoy {
    fn property(&self, path: &[&str]) -> Option<Vec<u8>> {
        self.properties.get(&*path.join(".")).cloned()
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn count(&self, counter: Counter<'_>) {
        let mut name = String::new();
        counter.write_name(&mut name);
        self.counted.borrow_mut().push(name);
    }
}

/// One route, with a match of every sort.
fn table(actions: &Value) -> String {
    let r#match = json!({"path": {"prefix": "/a"}});
    let other = json!({"path": {"regex": "^(?:/b.*)$"}, "method": "GET", "headers": [["x-user", {"regex": "^a+$"}]], "query": [["k", {"exact": "1"}]]});
    let route = |name, r#match| json!({"object": "HTTPRoute shop/a", "rule": "r", "envoyName": name, "hosts": ["web.test"], "match": r#match, "actions": 0});
    let listener = json!({"name": "web", "hostname": "*", "ports": [80], "actions": 0});
    json!({"listeners": [listener], "routes": [route("shop.a.1", other), route("shop.a.0", r#match)], "actions": [actions]}).to_string()
}

/// Those of auth, of limits on requests and of limits on tokens.
fn tables() -> [String; 3] {
    let auth = json!({"type": "auth", "config": "c", "policies": ["shop/a"], "headers": ["x-user"], "when": ["!request.path.matches('^/a/(open|free)')"]});
    let limits = |unit, counter: &str| {
        let limit = json!({"id": "limit.a__00", "when": ["[1, 2].exists(n, size(request.host) > n)"], "counters": [["key", counter]]});
        json!({"type": "limits", "namespace": "shop/a", "policy": "shop/a", "unit": unit, "afterAuth": true, "limits": [limit]})
    };
    let user = "has(auth.user) ? auth.user : request.url_path.split('/')[1].substring(0, 1) + request.query";
    [auth, limits("requests", user), limits("tokens", "source.remote_address")].map(|action| table(&json!([action])))
}

fn config<T: AsRef<[u8]>>(tables: &[T]) -> Value {
    let backend = |fail_open| json!({"cluster": "c", "timeoutMs": 100, "failOpen": fail_open});
    let shares = tables.iter().map(|table| json!({"sequence": "1", "table": pack(table.as_ref())}));
    let sources: Value = ["auth", "ratelimit", "tokenratelimit"].into_iter().zip(shares).collect();
    json!({"format": 2, "gateway": "istio", "auth": backend(false), "limits": backend(true), "sources": sources})
}

fn load(config: &Value) -> Rc<Filter> {
    Rc::new(Filter::new(config.to_string().as_bytes()))
}

fn request(more: Vec<(String, Vec<u8>)>) -> Request {
    let usual = [(":authority", "web.test"), (":method", "GET"), (":path", "/a")];
    let usual: Vec<_> = usual.into_iter().filter(|(name, _)| more.iter().all(|(given, _)| given != name)).collect();
    Request::new(usual.into_iter().map(|(name, value)| (name.into(), value.into())).chain(more))
}

#[expect(clippy::unnecessary_wraps, reason = "it stands where a backend may fail")]
fn allow(call: &Call) -> Option<Vec<u8>> {
    Some(if call.method == "Check" {
        CheckResponse { ok_response: Some(OkHttpResponse::default()), ..CheckResponse::default() }.encode_to_vec()
    } else {
        RateLimitResponse { overall_code: RateLimitResponse::OK, ..RateLimitResponse::default() }.encode_to_vec()
    })
}

/// The status, which is 200 for a request that is sent on, and the calls that were made.
fn run(
    filter: &Rc<Filter>,
    request: Request,
    envoy: &Envoy,
    mut reply: impl FnMut(&Call) -> Option<Vec<u8>>,
) -> (u16, Vec<Call>, Exchange) {
    let ((mut exchange, mut effect), mut calls) = (Exchange::start(filter.clone(), request, envoy), Vec::new());
    let is_valid = |name: &str, value: &str| {
        http::HeaderName::try_from(name).is_ok() && http::HeaderValue::from_bytes(value.as_bytes()).is_ok()
    };
    loop {
        match effect {
            Effect::Call(call) => {
                effect = exchange.on_reply(reply(&call).as_deref(), envoy);
                calls.push(call);
            }
            Effect::Respond(response) => {
                assert!(response.headers.iter().all(|(name, value)| is_valid(name, value)), "{response:?}");
                return (response.status, calls, exchange);
            }
            Effect::Forward(changes) => {
                assert!(changes.iter().all(|(name, value)| value.as_ref().is_none_or(|value| is_valid(name, value))));
                return (200, calls, exchange);
            }
        }
    }
}

/// The tokens that are reported for a response.
fn tokens<'a>(filter: &Rc<Filter>, content_type: &str, chunks: impl IntoIterator<Item = &'a [u8]>) -> Option<u32> {
    let (.., mut exchange) = run(filter, request(Vec::new()), &Envoy::new(), allow);
    exchange.on_response_headers(content_type.as_bytes());
    chunks.into_iter().for_each(|chunk| exchange.on_response_body(chunk));
    exchange.on_response_end().first().map(|report| RateLimitRequest::decode(&*report.message).unwrap().hits_addend)
}

#[test]
fn a_configuration_that_cannot_be_read_denies_where_auth_may_apply() {
    let [auth, limits, _] = tables();
    let later = table(&json!([{"type": "teleport"}]));
    let mut of_later_format = config(&[&auth]);
    of_later_format["format"] = 3.into();
    for (case, config, status, reported) in [
        ("sound", config(&[&auth, &limits]), 200, 2),
        ("no object", json!("text"), 500, 0),
        ("a later format", of_later_format, 500, 0),
        ("damaged auth", config(&["{", &limits]), 500, 0),
        ("auth that refers to nothing", config(&[auth.replace(r#""actions":0"#, r#""actions":7"#)]), 500, 0),
        ("a later release's auth", config(&[&later, &limits]), 500, 1),
        ("auth whose when does not parse", config(&[auth.replace("matches(", "matches((")]), 500, 1),
        ("damaged limits", config(&[&auth, "{"]), 200, 1),
        ("a later release's limits", config(&[&auth, &later]), 200, 1),
    ] {
        let filter = load(&config);
        let found = (run(&filter, request(Vec::new()), &Envoy::new(), allow).0, filter.sources().count());
        assert_eq!(found, (status, reported), "{case}");
    }
}

#[test]
fn a_backend_that_fails_or_answers_nonsense_gives_its_failure_mode() {
    let filter = load(&config(&tables()));
    for failure in [None, Some(Vec::new()), Some(b"<html>".to_vec()), Some(vec![0; 2 << 20])] {
        for (method, status, total) in [("Check", 500, "failed_closed"), ("ShouldRateLimit", 200, "failed_open")] {
            let (envoy, reply) =
                (Envoy::new(), |call: &Call| if call.method == method { failure.clone() } else { allow(call) });
            assert_eq!(run(&filter, request(Vec::new()), &envoy, reply).0, status);
            assert!(envoy.counted.borrow().contains(&format!("statute_filter_{total}_total")), "{:?}", envoy.counted);
        }
    }
}

#[test]
fn a_source_that_a_header_names_is_not_taken_from_an_earlier_request() {
    let (filter, mut envoy) = (load(&config(&tables())), Envoy::new());
    for (forwarded_for, source) in
        [("192.0.2.7", "192.0.2.7:4000"), ("198.51.100.1,192.0.2.7", "198.51.100.1:0"), ("192.0.2.7", "192.0.2.7:4000")]
    {
        envoy.properties.insert("source.address", source.into());
        let (_, calls, _) =
            run(&filter, request(vec![("x-forwarded-for".into(), forwarded_for.into())]), &envoy, allow);
        assert_eq!(
            CheckRequest::decode(&*calls[0].message).unwrap().attributes.source.address.socket_address.address,
            source
        );
    }
}

const BODIES: [(&str, &str, Option<u32>); 6] = [
    (
        "application/json",
        r#"{"id": "\"usage\"", "usage": {"details": {"total_tokens": 1}, "total_tokens" : 42 }}"#,
        Some(42),
    ),
    ("application/json", r#"{"choices": [{"usage": {"total_tokens": 7}}]}"#, None),
    ("application/json", r#"{"usage": {"total_tokens": 99999999999}}"#, Some(u32::MAX)),
    ("application/json", r#"{"usage": {"total_tokens": "42"}}"#, None),
    (
        "text/event-stream",
        "data: {\"usage\":null}\n\n: x\ndata: {\"usage\":{\"total_tokens\":9}}\n\ndata: [DONE]\n\n",
        Some(9),
    ),
    (
        "Text/Event-Stream; charset=utf-8",
        "data: {\"a\": \"\r\n\r\ndata:{\"usage\":\r\ndata:{\"total_tokens\":5}}\r\n\r\n",
        Some(5),
    ),
];

#[test]
fn tokens_are_found_wherever_a_chunk_ends() {
    let filter = load(&config(&tables()));
    for (content_type, body, expected) in BODIES {
        for size in 1..=body.len() {
            assert_eq!(
                tokens(&filter, content_type, body.as_bytes().chunks(size)),
                expected,
                "{body} in chunks of {size}"
            );
        }
    }
}

/// Runs a test on seeded input, and then on further seeds for as long as it is asked to.
fn fuzz<S: Strategy>(strategy: &S, test: impl Fn(S::Value)) {
    let seconds = std::env::var("STATUTE_FUZZ").map_or(0, |text| text.parse().unwrap());
    let (end, mut config) = (Instant::now() + Duration::from_secs(seconds), seeded(300));
    for seed in 1.. {
        config.rng_seed = RngSeed::Fixed(seed);
        let passes = |input| {
            test(input);
            Ok(())
        };
        TestRunner::new(config.clone()).run(strategy, passes).unwrap();
        if Instant::now() >= end {
            return println!("{} inputs", seed * u64::from(config.cases));
        }
    }
}

/// Changes to some bytes: each puts a piece in the place of up to 7.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    const PIECES: [&str; 24] = [
        "",
        "0",
        "9",
        "-1",
        "18446744073709551616",
        "null",
        "[]",
        "{}",
        "\\u0000",
        "é",
        "(",
        ")",
        "*",
        "/",
        ".",
        "?",
        " + ",
        " / 0",
        "[0]",
        "''",
        "request",
        "duration('1h')",
        "\n\n",
        "data:",
    ];
    let piece = prop_oneof![3 => select(&PIECES[..]).prop_map(Vec::from), 1 => vec(any::<u8>(), 0..4)];
    vec((any::<Index>(), 0..8_usize, piece), 1..4)
}

fn edited(bytes: impl Into<Vec<u8>>, edits: &[(Index, usize, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = bytes.into();
    for (index, length, piece) in edits {
        let start = index.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + length), piece.iter().copied());
    }
    bytes
}

#[test]
fn fuzzed_configurations() {
    let (sound, whole) = (tables(), config(&tables()).to_string());
    fuzz(&(0..4_usize, edits()), |(part, edits)| {
        let mut all = sound.clone().map(String::into_bytes);
        let json = match all.get_mut(part) {
            Some(table) => {
                *table = edited(table.clone(), &edits);
                config(&all).to_string().into()
            }
            None => edited(&*whole, &edits),
        };
        let (status, calls, _) = run(&Rc::new(Filter::new(&json)), request(Vec::new()), &Envoy::new(), allow);
        assert!([200, 500].contains(&status));
        // Whatever becomes of a table of limits, auth stays.
        assert!(![1, 2].contains(&part) || calls.iter().any(|call| call.method == "Check"));
    });
}

#[test]
fn fuzzed_headers() {
    let filter = load(&config(&tables()));
    let names = select(&[":authority", ":path", ":method", "x-user", "cookie", "content-type", "x-forwarded-for"][..]);
    let usual = select(&["/a/é?k=1&k#", "/b/c", "web.test:80", "aaa", "application/grpc", "192.0.2.7", ""][..]);
    let value = (usual, edits()).prop_map(|(text, edits)| edited(text, &edits));
    let of_envoy =
        (select(&["xds.route_name", "xds.virtual_host_name", "source.address", "connection.id"][..]), edits());
    fuzz(&(vec((names.prop_map(String::from), value), 0..6), of_envoy), |(headers, (property, edits))| {
        let mut envoy = Envoy::new();
        envoy.properties.entry(property).and_modify(|value| *value = edited(value.clone(), &edits));
        let (status, calls, _) = run(&filter, request(headers), &envoy, allow);
        assert_eq!((status, calls.first().map(|call| call.method)), (200, Some("Check")));
    });
}

#[test]
fn fuzzed_replies() {
    let filter = load(&config(&tables()));
    let header = HeaderValue { key: "x-user".into(), value: r"a\\b\x27".into() };
    let headers = vec![HeaderValueOption { header: header.clone() }];
    let user = prost_types::Value::from(vec![prost_types::Value::from(1.5)]);
    let denial =
        DeniedHttpResponse { status: Some(Status { code: 401 }), headers: headers.clone(), body: "'''".into() };
    let sound = [
        CheckResponse { status: Some(Status { code: 16 }), denied_response: Some(denial), ..CheckResponse::default() }
            .encode_to_vec(),
        CheckResponse {
            ok_response: Some(OkHttpResponse { headers }),
            dynamic_metadata: Some(prost_types::Struct { fields: [("user".into(), user)].into() }),
            ..CheckResponse::default()
        }
        .encode_to_vec(),
        RateLimitResponse { overall_code: RateLimitResponse::OVER_LIMIT, response_headers_to_add: vec![header] }
            .encode_to_vec(),
    ];
    fuzz(&(0..3_usize, 0..3_usize, edits()), |(turn, reply, edits)| {
        let mut turns = 0..;
        let answer = |call: &Call| {
            if turns.next() == Some(turn) { Some(edited(sound[reply].clone(), &edits)) } else { allow(call) }
        };
        let (status, ..) = run(&filter, request(Vec::new()), &Envoy::new(), answer);
        assert!((200..600).contains(&status));
    });
}

#[test]
fn fuzzed_bodies() {
    let filter = load(&config(&tables()));
    fuzz(&(select(&BODIES[..]), edits(), 1..20_usize), |((content_type, body, _), edits, size)| {
        let body = edited(body, &edits);
        assert_eq!(tokens(&filter, content_type, body.chunks(size)), tokens(&filter, content_type, [&*body]));
    });
}
