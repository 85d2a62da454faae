//! `statute test`, and the verdict of `statute explain --request`.

use serde_json::json;

use crate::{
    manifests::{BASE, gateway, object, policy, shop},
    routes,
    test_env::{AUTH, RATE_LIMIT, TOKENS, data, folder, said},
};

fn run(tests: &str, arguments: &[&str], manifests: &str) -> String {
    let folder = folder(&[("a.test.yaml", tests)]);
    let path = folder.path().to_str().unwrap();
    said(&[&["test", path], arguments].concat(), manifests).replace(path, "")
}

#[test]
fn the_page_on_tests_passes_on_the_examples() {
    let page = include_str!("../../docs/testing.md").split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    assert_eq!(run(page, &["-f", "examples"], ""), "exit 0\nOf 5 tests: 5 passed, 0 failed, 0 not judged.\n");
}

#[test]
fn a_failure_shows_its_place_and_a_doubt_never_passes() {
    let tests = "tests:
- name: <wrong> & more
  request: https://store.example.com/basket
  expect:
    rule: basket#order
    credentials: none
    limits: [per-session]
    status: 200
- request: https://store.example.com/basket
  headers: {Authorization: Bearer 1}
  expect: {rule: basket#view, credentials: needed, status: 401}
- {request: 'https://nowhere.test', expect: {status: 404}}
- {request: 'https://store.example.com/nothing', expect: {rule: none, status: 404}}
";
    insta::assert_snapshot!(
        "test",
        ["text", "junit"].map(|format| run(tests, &["-f", "examples", "-o", format], "")).concat()
    );
    for (mistake, cause) in [
        ("tests:\n- request: https://a.test\n  expect: {stauts: 200}", ":3: unknown field `stauts`"),
        ("tests:\n- {request: 'https://a.test', expect: {}}", ":2: it expects nothing"),
        ("tests:\n- {request: a.test, expect: {status: 200}}", ":2: \"a.test\" is not a request"),
        ("tests: []", ": it has no tests"),
    ] {
        let answer = run(mistake, &["-f", "examples"], "");
        assert!(answer.starts_with(&format!("exit 2\nstatute: /a.test.yaml{cause}")), "{answer}");
    }
}

#[test]
fn what_needs_a_network_is_given_or_not_judged() {
    let auth = |rules: &str| policy(AUTH, "a", "HTTPRoute/a", &format!("rules: {{{rules}}}"));
    let check = |rule: &str| auth(&format!("authorization: {{z: {{{rule}}}}}"));
    let geo = auth(
        "metadata: {geo: {http: {url: 'https://geo.test', sharedSecretRef: {name: s, key: k}}}},
        authorization: {z: {patternMatching: {patterns: [{predicate: auth.metadata.geo.eu}]}}}",
    );
    let review = check("kubernetesSubjectAccessReview: {user: {value: ann}}");
    let keys = auth("authentication: {key: {apiKey: {selector: {matchLabels: {app: shop}}}}}");
    let racing = auth("authentication: {any: {anonymous: {}}, sso: {jwt: {issuerUrl: 'https://a.test'}}}");
    let tokens = policy(
        TOKENS,
        "a",
        "HTTPRoute/a",
        "limits: {t: {when: [{predicate: \"request.model == 'm'\"}], rates: [{limit: 100, window: 1s}]}}",
    );
    let by_filter = policy(
        RATE_LIMIT,
        "a",
        "HTTPRoute/a",
        "limits: {t: {counters: [{expression: metadata.filter_metadata.a.b}], rates: [{limit: 1, window: 1s}]}}",
    );
    let table = [
        (&geo, "", 403, "give it under metadata"),
        (&geo, "metadata: {geo: {eu: true}},", 200, "1 passed"),
        (&geo, "metadata: {geo: null},", 403, "1 passed"),
        (&review, "", 403, "give its answer under authorization"),
        (&review, "authorization: {z: true},", 200, "1 passed"),
        (&check("opa: {rego: 'allow { http.send({}).status_code == 200 }'}"), "", 403, "Rego cannot be evaluated"),
        (
            &check("patternMatching: {patterns: [{selector: 'request.path.@case:upper', operator: eq, value: /A}]}"),
            "",
            403,
            "the selector",
        ),
        (&keys, "identity: {metadata: {labels: {app: other}}},", 401, "1 passed"),
        (&keys, "identity: {metadata: {labels: {app: shop}}},", 200, "1 passed"),
        (&racing, "identity: {sub: ann},", 200, "the quickest wins"),
        (&tokens, "body: {model: m}, repeat: 2,", 200, "give its response"),
        (&tokens, "body: {model: m}, repeat: 3, response: {usage: {total_tokens: 50}},", 429, "1 passed"),
        (&tokens, "body: {model: other}, repeat: 3, response: {usage: {total_tokens: 50}},", 200, "1 passed"),
        (&keys, "identity: {}, authenticatedBy: typo,", 401, "a rule of auth named typo"),
        (
            &check(r"patternMatching: {patterns: [{selector: request.path, operator: matches, value: '\Q/a\E'}]}"),
            "",
            403,
            "the regular expression",
        ),
        (&by_filter, "", 200, "only the proxy knows"),
    ];
    for (policy, given, status, expected) in table {
        let tests = format!("tests: [{{request: 'POST https://web.test/a', {given} expect: {{status: {status}}}}}]");
        let answer = run(&tests, &["-f", "-"], &format!("{}\n---\n{policy}", shop("istio")));
        assert!(
            answer.contains(expected) && answer.starts_with("exit 0") == (expected == "1 passed"),
            "{policy}\n{tests}\n{answer}"
        );
    }
}

#[test]
fn a_port_a_cache_and_a_denial_of_any_status_count() {
    let rules = "rules: {authentication: {sso: {jwt: {issuerUrl: 'https://a.test'}, cache: {key: {value: k}}}}, response: {unauthenticated: {code: 404}}}";
    let limits =
        "limits: {a: {when: [{predicate: \"request.host == 'web.test:8443'\"}], rates: [{limit: 0, window: 1s}]}}";
    let files = [
        shop("istio").replace("443", "8443"),
        policy(AUTH, "a", "HTTPRoute/a", rules),
        policy(RATE_LIMIT, "b", "HTTPRoute/b", limits),
    ];
    let tests = "tests:
- {request: 'https://web.test:8443/b', expect: {status: 429}}
- {request: 'https://web.test:8443/a', identity: {sub: ann}, expect: {credentials: needed, status: 200}}
- {request: 'https://web.test:8443/a', continues: true, expect: {status: 404}}";
    let answer = run(tests, &["-f", "-"], &files.join("\n---\n"));
    assert!(
        answer.contains(":4: Authorino may answer from") && answer.contains("2 passed, 0 failed, 1 not"),
        "{answer}"
    );
}

#[test]
fn a_request_stays_in_the_closest_virtual_host_that_the_gateway_keeps() {
    for class in ["istio", "envoy"] {
        let files = [
            BASE.into(),
            routes::gateway(class, &["narrow *.a.test 80", "wide *.test 80"]),
            routes::route("any", "wide", ""),
            routes::route("taken", "wide *.a.test", ""),
            routes::route("own", "narrow x.a.test", "path: {value: /own}"),
        ];
        let tests = "tests:
- {request: 'http://y.a.test/', expect: {rule: any}}
- {request: 'http://x.a.test/own', expect: {rule: own}}
- {request: 'http://x.a.test/', expect: {rule: none}}";
        let answer = run(tests, &["-f", "-"], &files.join("\n---\n"));
        assert!(answer.starts_with("exit 0"), "{class}: {answer}");
    }
}

#[test]
fn istio_keeps_no_order_between_two_routes_for_all_paths_with_other_hostnames() {
    let files = [
        BASE.into(),
        routes::gateway("istio", &["web *.a.test 80"]),
        routes::route("one", "web", ""),
        routes::route("other", "web *.test", ""),
        routes::route("exact", "web *.a.test", "path: {value: /exact}"),
        routes::guard("one", ""),
    ];
    let tests = "tests: [{request: 'http://x.a.test/', expect: {rule: one}}, {request: 'http://x.a.test/exact', expect: {rule: exact}}]";
    let answer = run(tests, &["-f", "-"], &files.join("\n---\n"));
    assert!(answer.contains("Istio keeps no order") && answer.contains("1 passed, 0 failed, 1 not"), "{answer}");
}

#[test]
fn explain_lists_only_what_applies() {
    let posts = "when: [{predicate: \"request.method == 'POST'\"}]";
    let rules = format!("rules: {{authentication: {{sso: {{jwt: {{issuerUrl: 'https://a.test'}}}}}}, authorization: {{writers: {{{posts}, opa: {{rego: 'allow = false'}}}}}},
        response: {{success: {{filters: {{who: {{plain: {{expression: auth.identity.sub}}}}}}}}}}}}");
    let limits = format!(
        "limits: {{posts: {{{posts}, counters: [{{expression: auth.who}}], rates: [{{limit: 1, window: 1s}}]}}}}"
    );
    let files =
        [shop("istio"), policy(AUTH, "a", "HTTPRoute/a", &rules), policy(RATE_LIMIT, "a", "HTTPRoute/a", &limits)]
            .join("\n---\n");
    for (method, is_listed) in [("GET", false), ("POST", true)] {
        let answer = said(&["explain", "-f", "-", "--request", &format!("{method} https://web.test/a")], &files);
        assert_eq!([answer.contains("\"writers\""), answer.contains("limit \"posts\"")], [is_listed; 2], "{answer}");
        assert!(answer.ends_with("Verdict: 401, from AuthPolicy shop/a\n"), "{answer}");
    }
}

#[test]
fn a_class_with_a_name_of_its_own_gets_its_providers_order() {
    let rules = "rules: [{name: prefix, matches: [{path: {value: /a}}]}, {name: regex, matches: [{path: {type: RegularExpression, value: '/a.*'}}]}]";
    let route =
        object("gateway.networking.k8s.io/v1", "HTTPRoute", "r", &format!("parentRefs: [{{name: gw}}], {rules}"));
    let custom = BASE.replace("gateway.envoyproxy.io/gatewayclass-controller", "a.test/own");
    let table: [(_, _, &[&str], _, _); 5] = [
        (BASE, "istio", &[], "prefix", json!(200)),
        (BASE, "envoy", &[], "regex", json!(200)),
        (&custom, "envoy", &["--envoy-gateway-controller-names=a.test/own"], "regex", json!(200)),
        (&custom, "envoy", &[], "prefix", json!(null)),
        (BASE, "absent", &[], "prefix", json!(null)),
    ];
    for (base, class, flags, rule, status) in table {
        let files = [base, &gateway("gw", class, &["web:tls"]), &route].join("\n---\n");
        let trace = &data(&[&["explain", "-f", "-", "--request", "https://web.test/a"], flags].concat(), &files)[0];
        assert_eq!(
            (&trace["scope"][3]["section"], &trace["verdict"]["status"]),
            (&json!(rule), &status),
            "{class} {flags:?}"
        );
    }
}

#[test]
fn a_rule_that_a_filter_narrows_by_cookies_is_not_judged() {
    let narrowing =
        "filters: [{type: ExtensionRef, extensionRef: {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: f}}]";
    let route = |name, rule: &str| {
        object(
            "gateway.networking.k8s.io/v1",
            "HTTPRoute",
            name,
            &format!("parentRefs: [{{name: gw}}], rules: [{{{rule}}}]"),
        )
    };
    for (filter, summary) in
        [("matches: [{cookies: [{name: a, value: b}]}]", "0 passed, 0 failed, 1 not"), ("", "1 passed")]
    {
        let files = [
            BASE.into(),
            gateway("gw", "envoy", &["web:tls"]),
            route("a", &format!("matches: [{{path: {{value: /a}}}}], {narrowing}")),
            route("any", ""),
            routes::guard("a", ""),
            object("gateway.envoyproxy.io/v1alpha1", "HTTPRouteFilter", "f", filter),
        ];
        let tests = "tests: [{request: 'https://web.test/a', expect: {rule: a}}]";
        let answer = run(tests, &["-f", "-"], &files.join("\n---\n"));
        assert!(answer.contains(summary), "{answer}");
    }
}
