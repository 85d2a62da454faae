//! Each stated size limit of a policy or a file, at the limit and one past it.

use serde_json::Value;

use crate::{
    manifests::{object, policy, shop},
    test_env::{AUTH, DNS, OIDC, PLAN, RATE_LIMIT, TOKENS, statute},
};

const RATE: &str = "{limit: 1, window: 1s}";
const PROVIDER: &str = "provider: {issuerURL: 'https://id.test', clientID: c}";

/// So many items, each with its number in place of `#`.
fn many(count: usize, item: &str) -> String {
    (0..count).map(|number| item.replace('#', &number.to_string())).collect::<Vec<_>>().join(", ")
}

/// A text of so many bytes, in which `#` is filled out.
fn padded(bytes: usize, text: &str) -> String {
    text.replace('#', &"x".repeat(bytes + 1 - text.len()))
}

fn predicate(bytes: usize) -> String {
    format!("{{predicate: {:?}}}", padded(bytes, "request.host != '#'"))
}

fn plan(tier: &str, limits: &str) -> String {
    format!("{{tier: {tier}, predicate: 'true', limits: {{{limits}}}}}")
}

fn assert_limit(most: usize, manifest: impl Fn(usize) -> String, refusal: &str) {
    let [within, beyond] = [most, most + 1].map(|size| {
        let output = statute(&["status", "-f", "-", "-o", "json"], format!("{}\n---\n{}", shop("any"), manifest(size)));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["items"][0]["status"].take()
    });
    assert_eq!(within["phase"], "ActiveProtect", "{refusal}: {within}");
    assert!(beyond["phase"] == "Rejected" && beyond.to_string().contains(refusal), "{refusal}: {beyond}");
}

type Row = (usize, fn(usize) -> String, &'static str);

fn assert_limits(kind: &str, rows: &[Row]) {
    for (most, body, refusal) in rows {
        assert_limit(*most, |size| policy(kind, "p", "Gateway/gw", &body(size)), refusal);
    }
}

#[test]
fn of_targets() {
    let targets = |count: usize| {
        let route = "{group: gateway.networking.k8s.io, kind: HTTPRoute, name: a#}";
        let spec = format!("targetRefs: [{}], limits: {{a: {{rates: [{RATE}]}}}}", many(count, route));
        let routes = (0..count).map(|number| crate::manifests::route(&format!("a{number}")));
        routes.chain([object("kuadrant.io/v1", RATE_LIMIT, "p", &spec)]).collect::<Vec<_>>().join("\n---\n")
    };
    assert_limit(16, targets, "give 1 to 16");
}

#[test]
fn of_limits() {
    let rows: [Row; 8] = [
        (256, |count| format!("limits: {{{}}}", many(count, &format!("l#: {{rates: [{RATE}]}}"))), "is 256"),
        (32, |count| format!("limits: {{a: {{rates: [{}]}}}}", many(count, "{limit: 1, window: 1#s}")), "is 32"),
        (32, |count| format!("limits: {{a: {{when: [{}]}}}}", many(count, &predicate(20))), "is 32"),
        (32, |count| format!("limits: {{a: {{counters: [{}]}}}}", many(count, "{expression: string(#)}")), "is 32"),
        (512, |bytes| format!("limits: {{{}: {{rates: [{RATE}]}}}}", padded(bytes, "#")), "is 512"),
        (
            2000,
            |count| format!("limits: {{a: {{when: [{{predicate: '1 in [{}]'}}]}}}}", many(count - 3, "1")),
            "is 2000",
        ),
        (8192, |bytes| format!("limits: {{a: {{when: [{}]}}}}", predicate(bytes)), "is 8192"),
        (
            65_536,
            |bytes| format!("limits: {{a: {{when: [{}, {}]}}}}", many(8, &predicate(8000)), predicate(bytes - 64_000)),
            "past 65536 bytes",
        ),
    ];
    assert_limits(RATE_LIMIT, &rows);
    assert_limits(TOKENS, &rows);
}

#[test]
fn of_auth_and_dns() {
    let rules = |count| format!("rules: {{authentication: {{{}}}}}", many(count, "r#: {anonymous: {}}"));
    // The target has three, and the text of the first item does not count.
    let values = |count: usize| {
        let audiences = many(count - 4, "a");
        format!(r#"rules: {{authentication: {{a: {{kubernetesTokenReview: {{audiences: ['\",,\', {audiences}]}}}}}}}}"#)
    };
    assert_limits(AUTH, &[(256, rules, "is 256"), (20_000, values, "is 20000")]);
    assert_limits(DNS, &[(20, |count| format!("excludeAddresses: [{}]", many(count, "10.0.0.#")), "at most 20")]);
    assert_limits(DNS, &[(1, |count| format!("providerRefs: [{}]", many(count, "{name: p#}")), "spec.providerRefs")]);
}

#[test]
fn of_a_login() {
    assert_limits(
        OIDC,
        &[
            (1024, |bytes| PROVIDER.replace("https://id.test", &padded(bytes, "https://id.test/#")), "1024 bytes"),
            (256, |bytes| PROVIDER.replace(": c", &format!(": {}", padded(bytes, "#"))), "256 bytes"),
            (
                256,
                |bytes| PROVIDER.replace('}', &format!(", redirectURI: 'https://web.test{}'}}", padded(bytes, "/#"))),
                "256 bytes",
            ),
            (
                256,
                |bytes| format!("{PROVIDER}, auth: {{tokenSource: {{cookie: {{name: {}}}}}}}", padded(bytes, "#")),
                "256 letters",
            ),
            (256, |bytes| format!("{PROVIDER}, auth: {{claims: {{a: {}}}}}", padded(bytes, "#")), "256 bytes"),
            (16, |count| format!("{PROVIDER}, auth: {{claims: {{{}}}}}", many(count, "c#: v")), "at most 16"),
        ],
    );
    assert_limit(244, |bytes| policy(OIDC, &padded(bytes, "#"), "Gateway/gw", PROVIDER), "too long");
}

#[test]
fn of_plans() {
    fn counted(counters: &str) -> String {
        format!("plans: [{}], counters: [{counters}]", plan("t", "daily: 1"))
    }
    let rows: [Row; 5] = [
        (64, |count| format!("plans: [{}]", many(count, &plan("t#", "daily: 1"))), "1 to 64"),
        (63, |bytes| format!("plans: [{}]", plan(&padded(bytes, "#"), "daily: 1")), "1 to 63"),
        (
            28,
            |count| {
                let custom = many(count, "{limit: 1, window: 1#s}");
                let limits = format!("daily: 1, weekly: 1, monthly: 1, yearly: 1, custom: [{custom}]");
                format!("plans: [{}]", plan("t", &limits))
            },
            "at most 28",
        ),
        (8, |count| counted(&many(count, "{expression: string(#)}")), "at most 8"),
        (512, |bytes| counted(&format!("{{expression: {:?}}}", padded(bytes, "'#'"))), "512 bytes"),
    ];
    for (most, body, refusal) in rows {
        let auth = policy(AUTH, "z", "Gateway/gw", "rules: {authentication: {all: {anonymous: {}}}}");
        assert_limit(most, |size| format!("{}\n---\n{auth}", policy(PLAN, "p", "Gateway/gw", &body(size))), refusal);
    }
}

#[test]
fn of_a_file() {
    let error = |input: &[u8]| String::from_utf8(statute(&["status", "-f", "-"], input).stderr).unwrap();
    // Bytes that are not text end the run before a parse of all 64 MiB.
    assert!(error(&vec![0xe9; 64 << 20]).contains("not UTF-8"));
    assert!(error(&vec![0xe9; (64 << 20) + 1]).contains("larger than 64 MiB"));
    let nested = |depth: usize| error(format!("{}1{}", "{a: ".repeat(depth), "}".repeat(depth)).as_bytes());
    assert!(!nested(128).contains("<stdin>:1") && nested(129).contains("<stdin>:1"), "{}", nested(128));
}

#[test]
fn a_tenants_long_names_do_not_swell_the_status_of_the_gateways_policy() {
    use crate::{
        manifests::{policy, shop},
        test_env::{AUTH, data},
    };
    let long = "n".repeat(100_000);
    let rules = |name: &str, pattern: &str| {
        // YAML takes a key of over 1,024 characters only after a question mark.
        format!("{{authorization: {{? {name} : {{patternMatching: {{patterns: [{{patternRef: {pattern}}}]}}}}}}}}")
    };
    for (strategy, tenants) in [("atomic", rules(&long, "p")), ("merge", rules("own", &long))] {
        let wide =
            format!("overrides: {{strategy: {strategy}, rules: {{authentication: {{any: {{anonymous: {{}}}}}}}}}}");
        let files = [
            shop("istio"),
            policy(AUTH, "wide", "Gateway/gw", &wide),
            policy(AUTH, "a", "HTTPRoute/a", &format!("rules: {tenants}")),
        ];
        let status = data(&["status", "-f", "-"], &files.join("\n---\n"))["items"][0]["status"].to_string();
        assert!(status.contains("nnn...") && status.len() < 20_000, "{strategy}: {} bytes", status.len());
    }
}

#[test]
fn what_a_status_quotes_has_no_say_in_how_its_policy_is_read() {
    let mut policy = crate::test_env::yaml(&crate::manifests::limit("a", 1));
    policy["status"] = serde_json::json!({"conditions": [{"message": statute_object::RENAMED_KEY}]});
    let printed =
        crate::test_env::said(&["status", "-f", "-"], &format!("{}\n---\n{policy}", crate::manifests::shop("istio")));
    assert!(printed.contains("ActiveProtect"), "{printed}");
}
