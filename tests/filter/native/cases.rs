//! Bad input, stale tables and other corners, one by one.

use std::rc::Rc;

use prost::Message;
use serde_json::{Value, json};

use statute_filter_core::{
    Answer, Call, Effect, Exchange, Filter,
    backend::proto::{CheckRequest, CheckResponse, HeaderValue, HeaderValueOption, OkHttpResponse},
    config::Naming,
};

use super::{Envoy, allow, config, load, request, run, table, tables};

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
        ("a later release's field", config(&[&auth, &limits.replace("afterAuth", "afterLunch")]), 200, 1),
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

fn auth(config: &str, when: &[&str]) -> Value {
    json!([{"type": "auth", "config": config, "policies": ["shop/a"], "when": when}])
}

/// A route on `web.test` for every path, with some fields changed.
fn route(name: &str, rule: &str, more: Value) -> Value {
    let mut route = json!({"object": "HTTPRoute shop/a", "rule": rule, "envoyName": name, "hosts": ["web.test"], "match": {"path": {"prefix": ""}}});
    route.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(more).unwrap());
    route
}

fn table_of(routes: &[Value], actions: &[Value]) -> String {
    json!({"listeners": [{"name": "web", "hostname": "*", "ports": [80]}], "routes": routes, "actions": actions})
        .to_string()
}

fn calls(filter: &Rc<Filter>, headers: &[(&str, &[u8])], envoy: &Envoy) -> usize {
    let headers = headers.iter().map(|(name, value)| ((*name).into(), value.to_vec())).collect();
    run(filter, request(headers), envoy, allow).1.len()
}

#[test]
fn a_rule_that_has_moved_into_the_place_of_an_unsure_one_keeps_its_auth() {
    let names = [0, 1].map(|index| format!("httproute/shop/a/rule/{index}"));
    let routes = [route(&names[0], "beta", json!({"unsure": true})), route(&names[1], "main", json!({"actions": 0}))];
    let mut config = config(&[table_of(&routes, &[auth("c", &[])])]);
    config["gateway"] = serde_json::to_value(Naming::EnvoyGateway).unwrap();
    for (section, checks) in [(Some("beta"), 0), (Some("main"), 1), (Some("renamed"), 1), (Some(""), 1), (None, 1)] {
        let mut envoy = Envoy::new();
        let mut set = |name, text: &str| envoy.properties.insert(name, text.into());
        set("xds.route_name", "httproute/shop/a/rule/0/match/0/web_test");
        set("xds.virtual_host_name", "shop/gw/web/web_test");
        if let Some(section) = section {
            set("xds.route_metadata.filter_metadata.envoy-gateway.resources.0.kind", "HTTPRoute");
            set("xds.route_metadata.filter_metadata.envoy-gateway.resources.0.sectionName", section);
        }
        assert_eq!(calls(&load(&config), &[], &envoy), checks, "{section:?}");
    }
}

#[test]
fn a_name_that_two_tenants_use_lends_neither_an_opening_nor_a_limit() {
    let canary = json!({"match": {"path": {"prefix": ""}, "headers": [["x-canary", {"regex": "^.+$"}]]}});
    let routes =
        [route("api", "api", canary), route("api", "api", json!({"object": "HTTPRoute shop/b", "actions": 0}))];
    let mut envoy = Envoy::new();
    envoy.properties.insert("xds.route_name", "api".into());
    let guarded = load(&config(&[table_of(&routes, &[auth("c", &[])])]));
    assert_eq!([&b"e"[..], b"\xe9"].map(|value| calls(&guarded, &[("x-canary", value)], &envoy)), [0, 1]);

    let limits = json!([{"type": "limits", "namespace": "shop/b", "policy": "shop/b", "unit": "requests", "limits": [{"id": "limit.a__00"}]}]);
    let limited = load(&config(&[table_of(&[], &[]), table_of(&routes[1..], &[limits])]));
    assert_eq!(calls(&limited, &[], &envoy), 1);
    envoy.properties.insert("xds.virtual_host_name", "new.test:80".into());
    assert_eq!(calls(&limited, &[(":authority", b"new.test")], &envoy), 0);
}

#[test]
fn a_rule_that_envoy_takes_by_counting_bytes_keeps_its_auth() {
    let long = json!({"match": {"path": {"prefix": ""}, "headers": [["x-id", {"regex": "^.{8,}$"}]]}, "actions": 0});
    let routes = [route("main", "main", long), route("main", "main", json!({"object": "HTTPRoute shop/b"}))];
    let (filter, mut envoy) = (load(&config(&[table_of(&routes, &[auth("c", &[])])])), Envoy::new());
    envoy.properties.insert("xds.route_name", "main".into());
    let values = ["eeee", "éé", "éééé", "eeeeeeee"].map(str::as_bytes).into_iter().chain([&b"\xf0\x9f\x98eeeee"[..]]);
    assert_eq!(values.map(|value| calls(&filter, &[("x-id", value)], &envoy)).collect::<Vec<_>>(), [0, 0, 1, 1, 1]);
}

#[test]
fn another_filters_metadata_is_read_as_what_it_is() {
    for (bytes, value) in [
        (vec![1], "true"),
        (vec![0], "false"),
        (3_f64.to_le_bytes().into(), "3"),
        (0.1_f64.to_le_bytes().into(), "0.1"),
        (b"eight by".into(), "'eight by'"),
        (b"123".into(), "123"),
    ] {
        let (mut envoy, when) = (Envoy::new(), format!("metadata.filter_metadata.tenant.field == {value}"));
        envoy.properties.insert("metadata.filter_metadata.tenant.field", bytes);
        let routes = [route("shop.a.0", "all", json!({"actions": 0}))];
        assert_eq!(calls(&load(&config(&[table_of(&routes, &[auth("c", &[&when])])])), &[], &envoy), 1, "{value}");
    }
}

#[test]
fn the_when_of_a_rule_that_auth_leads_to_sees_what_auth_has_set() {
    let gold = json!({"match": {"path": {"prefix": ""}, "headers": [["x-tier", {"exact": "gold"}]]}, "actions": 1});
    let routes = [route("shop.a.1", "gold", gold), route("shop.a.0", "all", json!({"actions": 0}))];
    let headers = vec![HeaderValueOption { header: HeaderValue { key: "x-tier".into(), value: "gold".into() } }];
    let reply = CheckResponse { ok_response: Some(OkHttpResponse { headers }), ..CheckResponse::default() };
    for (when, expected) in [
        ("'x-tier' in request.headers", (200, 2)),
        ("!('x-tier' in request.headers)", (200, 2)),
        ("request.headers['x-tier'] == 'gold'", (200, 2)),
        ("request.method == 'PUT'", (200, 1)),
        ("request.headers['x-tier'] == 'silver'", (500, 1)),
        ("'x-tier' in request.headers && int(request.headers['x-tier']) > 0", (500, 1)),
    ] {
        let filter = load(&config(&[table_of(&routes, &[auth("first", &[]), auth("gold", &[when])])]));
        let (status, calls, _) = run(&filter, request(Vec::new()), &Envoy::new(), |_| Some(reply.encode_to_vec()));
        assert_eq!((status, calls.len()), expected, "{when}");
    }
}

#[test]
fn each_limit_of_a_rule_that_auth_leads_to_counts_once_and_sees_that_rules_exports() {
    let limits = |ids: &[&str]| {
        let limit = |id| json!({"id": format!("limit.{id}__00"), "counters": [["user", "auth.identity.user"]]});
        let limits: Vec<_> = ids.iter().map(limit).collect();
        json!([{"type": "limits", "namespace": "shop/a", "afterAuth": true, "limits": limits}])
    };
    let on = |name, value, actions| json!({"match": {"path": {"prefix": ""}, "headers": [[name, value]]}, "actions": actions});
    let routes = [
        route("shop.a.2", "canary", on("x-canary", json!({"regex": "^v2$"}), 0)),
        route("shop.a.1", "gold", on("x-tier", json!({"exact": "gold"}), 1)),
        route("shop.a.0", "all", json!({"actions": 0})),
    ];
    let auth = table_of(&routes, &[auth("first", &[]), auth("gold", &[])]);
    let filter = load(&config(&[auth, table_of(&routes, &[limits(&["a"]), limits(&["a", "b"])])]));
    let headers = vec![HeaderValueOption { header: HeaderValue { key: "x-tier".into(), value: "gold".into() } }];
    let identity = |name: &str, value: &str| {
        let fields = std::collections::BTreeMap::from([(name.to_owned(), prost_types::Value::from(value))]);
        Some(prost_types::Struct { fields: [("identity".into(), fields.into())].into() })
    };
    // To the filter, a byte that is no UTF-8 may match any expression.
    for canary in [&b"v1"[..], b"\xff"] {
        let mut exports = [identity("team", "blue"), identity("user", "ann")].into_iter();
        let reply = |call: &Call| {
            if call.method != "Check" {
                return allow(call);
            }
            let ok_response = Some(OkHttpResponse { headers: headers.clone() });
            let dynamic_metadata = exports.next().unwrap();
            Some(CheckResponse { ok_response, dynamic_metadata, ..CheckResponse::default() }.encode_to_vec())
        };
        let (_, calls, _) = run(&filter, request(vec![("x-canary".into(), canary.into())]), &Envoy::new(), reply);
        let sent: String = calls.iter().map(|call| String::from_utf8_lossy(&call.message)).collect();
        assert_eq!(["limit.a__", "limit.b__", "ann"].map(|text| sent.matches(text).count()), [1, 1, 2], "{canary:?}");
    }
}

#[test]
fn a_header_that_may_have_matched_before_auth_set_it_still_leads_to_that_rules_auth() {
    let headers = json!([["x-tier", {"regex": "^gold$"}], ["x-client", {"regex": "^app.*$"}]]);
    let gold =
        json!({"match": {"path": {"prefix": ""}, "headers": headers}, "actions": 1, "object": "HTTPRoute shop/b"});
    let routes = [route("shop.b.0", "gold", gold), route("shop.a.0", "all", json!({"actions": 0}))];
    let filter = load(&config(&[table_of(&routes, &[auth("first", &[]), auth("gold", &[])])]));
    let headers = vec![HeaderValueOption { header: HeaderValue { key: "x-tier".into(), value: "gold".into() } }];
    let reply = CheckResponse { ok_response: Some(OkHttpResponse { headers }), ..CheckResponse::default() };
    let sent = request(vec![("x-tier".into(), b"\xff".into()), ("x-client".into(), "appé".into())]);
    assert_eq!(run(&filter, sent, &Envoy::new(), |_| Some(reply.encode_to_vec())).1.len(), 2);
}

#[test]
fn a_when_holds_or_not_and_one_that_fails_or_costs_too_much_denies() {
    let (holds, lacks, fails) = ((200, 1), (200, 0), (500, 0));
    let doubled = format!("size([request.path]{}) > 0", ".map(a, a + a)".repeat(25));
    for (when, expected) in [
        ("request.path.replace('a', 'bc').startsWith('/bcbc')", holds),
        ("request.path.split('', 3).join('-').indexOf('a', 1) == 2", holds),
        ("request.path.lastIndexOf('/') == 1", lacks),
        ("request.headers.exists(name, request.headers[name] == 'web.test')", holds),
        ("request.path.split('').filter(c, c != 'a').map(c, optional.of(c)).all(c, c.value() == '/')", holds),
        ("[{'a': 1}].exists_one(m, has(m.a) && m.a == 1)", holds),
        ("request.host.matches('^web.' + 'test$')", holds),
        ("has(request.grpc) && request.grpc.method == 'Delete'", lacks),
        ("request.grpc.method == 'Delete'", fails),
        ("request.path.charAt(99999).replace('a', 'b') == ''", fails),
        ("request.path.replace('', request.path).replace('', request.path) == '' || true", fails),
        ("request.path.split('').join(request.path) == ''", fails),
        ("request.path.split('').all(a, request.path.split('').all(b, request.path.split('').all(c, true)))", fails),
        ("request.host.matches(request.path)", fails),
        (&doubled, fails),
    ] {
        let routes = [route("shop.a.0", "r", json!({"actions": 0}))];
        let filter = load(&config(&[table_of(&routes, &[auth("c", &[when])])]));
        let path = vec![(":path".into(), format!("/{}", "a".repeat(8000)).into())];
        let (status, calls, _) = run(&filter, request(path), &Envoy::new(), allow);
        assert_eq!((status, calls.len()), expected, "{when}");
    }
}

#[test]
fn the_backend_gets_the_cookies_of_neither_of_two_sessions() {
    let auth = |name| {
        let session = json!({"policy": name, "cookie": name, "callback": "/in", "logout": "/out", "https": false});
        json!({"type": "auth", "config": name, "policies": [name], "session": session})
    };
    let (filter, envoy) = (load(&config(&[table(&json!([auth("a"), auth("b")]))])), Envoy::new());
    let cookies = vec![("cookie".into(), "a-t0=x; theme=dark; b-t0=y".into())];
    let (mut exchange, mut effect) = Exchange::start(filter, request(cookies), &envoy);
    while let Effect::Call(call) = &effect {
        effect = exchange.on_answer(Answer::Reply(&allow(call).unwrap()), &envoy);
    }
    assert!(
        matches!(&effect, Effect::Forward(changes) if changes["cookie"].as_deref() == Some("theme=dark")),
        "{effect:?}"
    );
}
