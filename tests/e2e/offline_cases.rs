//! `statute test` and `statute explain --request` against what a proxy does. These run on the real gateways too.

use serde_json::{Value, json};
use statute_devcluster::client::{API_KEY, get};

use crate::{
    manifests::{BASE, policy},
    rig::{HOST, Rig},
    routes::{self, KEY_RULE, route},
    test_env::{AUTH, RATE_LIMIT, data, folder},
};

/// Some Rego, and whether Authorino takes it.
pub(crate) const REGO: [(&str, bool); 15] = [
    ("allow if { input.auth.identity.sub == \"b\" }", false),
    ("allow { input.auth.identity[\"package\"] == \"a.default if b\" }", true),
    ("allow { input.auth.identity.package == 1 }", false),
    ("allow { input.auth.identity.default }", false),
    ("import future.keywords\nallow if input.request.method == \"GET\"", true),
    ("allow { input.request.method == \"GET\" }", true),
    ("groups := input.auth.identity.groups\nallow { groups[_] == \"a\" }", true),
    ("package mine\nallow = true", true),
    ("import rego.v1\nallow if \"a\" in input.auth.identity.groups", true),
    ("x := 1\nimport future.keywords.in\nallow { x in [1] }", true),
    ("allow { response := http.send({\"url\": input.url, \"method\": \"GET\"}); response.status_code == 200 }", true),
    ("allow { input.request.method == ", false),
    ("allow { input.request.method == 'GET' }", false),
    ("allow if { \"a\" in input.auth.identity.groups }", false),
    ("default allow = false\nallow { true }", false),
];

/// The manifests, with the class and the Gateway that a rig has.
pub(crate) fn as_files(rig: &impl Rig, listeners: &[&str], manifests: &[String]) -> String {
    let gateway = routes::gateway(if rig.is_istio() { "istio" } else { "envoy" }, listeners);
    [&[BASE.into(), gateway], manifests].concat().join("\n---\n")
}

/// Runs tests that expect what a proxy has done. None may fail. Returns how many were not judged.
pub(crate) fn unjudged(tests: &[Value], files: &str) -> usize {
    let folder = folder(&[("a.test.yaml", &format!("{:#}", json!({"tests": tests})))]);
    let results = data(&["test", folder.path().to_str().unwrap(), "-f", "-"], files);
    for (result, test) in results.as_array().unwrap().iter().zip(tests) {
        assert!(result["verdict"] != "failed", "{test} gives {result} under {files}");
    }
    results.as_array().unwrap().iter().filter(|result| result["verdict"] != "passed").count()
}

pub(crate) async fn requests_get_what_the_command_line_says(rig: &impl Rig) {
    let checks = [
        (
            "cel",
            "patternMatching: {patterns: [{predicate: \"request.headers['x-v'] == '1' || request.query.contains('k')\"}]}",
        ),
        (
            "any",
            "patternMatching: {patterns: [{any: [{predicate: \"request.headers['x-v'] == '1'\"}, {patternRef: reads}]}]}",
        ),
        (
            "list",
            "patternMatching: {patterns: [{selector: auth.identity.metadata.labels.audience, operator: incl, value: all}]}",
        ),
        ("rego", "opa: {rego: 'allow { regex.match(`^(GET|PUT)$`, input.context.request.http.method) }'}"),
        ("extended", "opa: {rego: 'allow = true'}"),
        ("when", "when: [{predicate: \"request.method == 'POST'\"}], opa: {rego: 'allow = false'}"),
    ];
    let patterns = "patterns: {reads: {allOf: [{selector: request.method, operator: eq, value: GET}, {selector: request.query, operator: matches, value: k}]}}";
    let mut manifests = Vec::new();
    for (name, check) in checks {
        let exports = "response: {success: {filters: {who: {json: {properties: {id: {expression: auth.identity.metadata.name}}}}}}}";
        let extension = "key: {overrides: {v: {expression: \"request.headers['x-v']\"}}, ";
        let key = if name == "extended" { KEY_RULE.replacen("key: {", extension, 1) } else { KEY_RULE.into() };
        let rules = format!("rules: {{{key}, authorization: {{{name}: {{{check}}}}}, {exports}}}");
        let body = format!("when: [{{predicate: \"!request.url_path.endsWith('/open')\"}}], {patterns}, {rules}");
        manifests.extend([
            route(name, "web", &format!("path: {{value: /{name}}}")),
            policy(AUTH, name, &format!("HTTPRoute/{name}"), &body),
        ]);
    }
    let limits = "limits: {posts: {when: [{predicate: \"request.method == 'POST'\"}], rates: [{limit: 9, window: 1h}]},
        by-key: {counters: [{expression: auth.who.id}], rates: [{limit: 3, window: 1h}]}}";
    manifests.push(policy(RATE_LIMIT, "offline", "Gateway/gw", limits));
    rig.gateway(&["web * 80"]).await;
    rig.serve(&manifests.iter().map(String::as_str).collect::<Vec<_>>()).await;
    rig.env().active("RateLimitPolicy shop/offline").await;

    let (files, mut tests) = (as_files(rig, &["web * 80"], &manifests), Vec::new());
    let identity = json!({"metadata": {"name": "key", "labels": {"audience": "all"}}});
    for name in checks.map(|(name, _)| name).into_iter().chain(["absent"]) {
        for variant in 0..32 {
            let [is_post, is_keyed, has_header, has_query, is_open] = [1, 2, 4, 8, 16].map(|bit| variant & bit != 0);
            let path = format!("/{name}{}{}", if is_open { "/open" } else { "" }, if has_query { "?k" } else { "" });
            let (method, headers) =
                (["GET", "POST"][usize::from(is_post)], [("x-v", "1", has_header), ("x-api-key", API_KEY, is_keyed)]);
            let headers = headers.into_iter().filter(|(.., is_sent)| *is_sent).map(|(name, value, _)| (name, value));
            let call =
                headers.clone().fold(get(HOST, &path).method(method), |call, (name, value)| call.header(name, value));
            let (status, request) = (rig.send(&call).await.status, format!("{method} http://{HOST}{path}"));
            // The counters are still at zero.
            if variant < 2 || (variant == 2 && name == "rego") {
                let given = identity.to_string();
                let more = if is_keyed { &["--identity", &given][..] } else { &[] };
                let traces = data(&[&["explain", "-f", "-", "--request", &request], more].concat(), &files);
                assert_eq!(traces[0]["verdict"]["status"], status, "{traces}");
            }
            tests.push(json!({
                "request": request, "headers": headers.collect::<Value>(), "identity": is_keyed.then_some(&identity),
                "continues": true, "expect": {"status": status},
            }));
        }
    }
    for status in [200, 401, 403, 404, 429] {
        assert!(tests.iter().any(|test| test["expect"]["status"] == status), "none got a {status}");
    }
    assert_eq!(unjudged(&tests, &files), 0);
}
