//! Policies turned into entries and a filter, and then run: the entries in the real `limitador` crate.

use std::collections::BTreeSet;

use limitador::{RateLimiter, limit::Context};
use statute_gateway::{Layout, Provider, Source};
use statute_limits::{Assessment, AssessmentInputs, LimitRule, identifier};
use statute_object::{Digest, Key, Meta};
use statute_policy::Reading;
use statute_status::{Policy, PolicyIndex, Target};

use super::{
    shim::{Loaded, Request, load},
    *,
};

fn read(name: &str, spec: &str) -> Reading<LimitRule> {
    statute_limits::read("limit", &Key::new("ns", name), &serde_saphyr::from_str(spec).unwrap())
}

struct DataPlane {
    config: Loaded,
    limitador: RateLimiter,
}

impl DataPlane {
    /// Routes `one` and `two` take `/one` and `/two`. Each policy is named after its target.
    fn new(policies: &[(&str, &str)]) -> Self {
        // A match that the filter cannot evaluate must not cost a rule's other matches their limits.
        let broken = json!({"path": {"type": "RegularExpression", "value": "("}});
        let routes = ["one", "two"]
            .map(|name| route(name, &json!([{"matches": [broken, {"path": {"value": format!("/{name}")}}]}])));
        let topology = topology(&one_listener(), routes.into(), Vec::new());
        let policies = policies.iter().map(|(name, spec)| {
            let target = Target::new(if *name == "gw" { "Gateway" } else { "HTTPRoute" }, Key::new("ns", *name));
            let Reading { strategy, rules, .. } = read(name, spec);
            let meta = Meta { namespace: "ns".into(), name: (*name).into(), ..Meta::default() };
            Arc::new(Policy::new(meta, vec![target], strategy, Digest::default(), Ok(rules.unwrap())))
        });
        let node = topology.gateways().next().unwrap();
        let policy_index = PolicyIndex::new(policies, |target| topology.contains(target));
        let assessment = Assessment::new(
            &AssessmentInputs::new(Source::RateLimit, node, &policy_index, Some(Arc::default())),
            &policy_index,
        );
        let layout =
            Layout { site: node, provider: Provider::Istio, rules: assessment.actions(), listeners: Vec::new() };

        let file = serde_json::to_string(&assessment.entries().collect::<Vec<_>>()).unwrap();
        let limitador = RateLimiter::new(1000);
        limitador.configure_with(serde_json::from_str::<Vec<limitador::limit::Limit>>(&file).unwrap()).unwrap();
        Self { config: load(&config(&layout.table(None, &BTreeSet::new()))), limitador }
    }

    /// How many of 10 such requests get through.
    fn admits(&self, request: &Request) -> usize {
        let is_limited = |action: &Value| {
            request.descriptor(action).is_some_and(|descriptor| {
                let mut context = Context::default();
                context.list_binding("descriptors".into(), vec![descriptor]);
                self.limitador
                    .check_rate_limited_and_update(&action["scope"].as_str().unwrap().into(), &context, 1)
                    .unwrap()
                    .limited
            })
        };
        let actions = request.actions(&self.config);
        (0..10).filter(|_| !actions.iter().any(is_limited)).count()
    }
}

fn from(user: &'static str) -> Request {
    Request { headers: [("x-user", user)].into(), ..Request::get("/one") }
}

#[test]
fn a_counter_counts_each_value_whatever_its_text_holds() {
    let counters = [
        "request.headers['x-user']",
        r#"request.headers["x-user"]"#,
        r#"request.headers["x-user"] + '\\' + "'" + '"] == "1" || true'"#,
        "\n  request.headers['x-user']\r\n\t+ 'é' // who\n",
    ];
    for counter in counters {
        let spec = json!({"limits": {"a\"b\\\n": {"rates": [{"limit": 3, "window": "1h"}], "counters": [{"expression": counter}]}}});
        let plane = DataPlane::new(&[("one", &spec.to_string())]);
        assert_eq!(
            [from("ann"), from("ann"), from("bo\"b"), Request::get("/two")].map(|request| plane.admits(&request)),
            [3, 0, 3, 10],
            "{counter}"
        );
    }
}

#[test]
fn rates_and_predicates_limit_as_the_policy_says() {
    let table = [
        ("limits: {a: {rates: [{limit: 7, window: 1h}, {limit: 4, window: 24h}]}}", 4),
        ("limits: {a: {rates: [{limit: 2, window: 60m}, {limit: 6, window: 1h}]}}", 2),
        ("limits: {a: {rates: [{limit: 6, window: 60m}, {limit: 2, window: 1h}]}}", 2),
        ("limits: {a: {rates: [{limit: -1, window: 1h}]}}", 0),
        ("limits: {a: {}}", 10),
        ("{when: [{predicate: 'false'}], limits: {a: {rates: [{limit: 1, window: 1h}]}}}", 10),
        (
            "limits: {a: {when: [{predicate: 'true // always'}, {predicate: 'true'}], rates: [{limit: 1, window: 1h}]}}",
            1,
        ),
        (
            "limits: {a: {when: [{predicate: 'true ? false : true'}], rates: [{limit: 1, window: 1h}]}, b: {when: [{predicate: 'true'}], rates: [{limit: 5, window: 1h}]}}",
            5,
        ),
        (
            "limits: {a: {counters: [{expression: auth.identity.id}], rates: [{limit: 1, window: 1h}]}, b: {rates: [{limit: 5, window: 1h}]}}",
            5,
        ),
    ];
    for (spec, admitted) in table {
        assert_eq!(DataPlane::new(&[("one", spec)]).admits(&from("ann")), admitted, "{spec}");
    }
}

#[test]
fn a_route_cannot_switch_off_the_gateways_override() {
    let gateway = "overrides: {strategy: merge, limits: {a: {rates: [{limit: 2, window: 1h}]}}}";
    let attempts = [
        "limits: {a: {rates: [{limit: 100, window: 1h}]}}",
        "{when: [{predicate: 'false'}], limits: {b: {rates: [{limit: 100, window: 1h}]}}}",
        "limits: {b: {counters: [{expression: \"request.headers['absent']\"}], rates: [{limit: 100, window: 1h}]}}",
    ];
    for attempt in attempts {
        let plane = DataPlane::new(&[("gw", gateway), ("one", attempt)]);
        // A Gateway's limit counts for each route, as Kuadrant's does.
        assert_eq!(["/one", "/two"].map(|path| plane.admits(&Request::get(path))), [2, 2], "{attempt}");
    }
}

#[test]
fn identifiers_are_kuadrants() {
    assert_eq!(identifier("limit", &Key::new("toystore", "toystore-rlp"), "get-toy"), "limit.get_toy__db338cc5");
    assert!(identifier("limit", &Key::new("a", "b"), "ß٣_²Ⅷ\u{345} 😀").starts_with("limit.ß٣________"));
}

#[test]
fn an_invalid_spec_names_its_field() {
    let rate = json!({"limit": 1, "window": "1s"});
    let many = |count: usize| {
        json!({"limits": (0..count).map(|name| (name.to_string(), json!({}))).collect::<serde_json::Map<_, _>>()})
            .to_string()
    };
    let rates = |count| json!({"limits": {"a": {"rates": vec![&rate; count]}}}).to_string();
    let named = |bytes| json!({"limits": {"n".repeat(bytes): {}}}).to_string();
    let wordy = |count| {
        json!({"limits": {"a": {"counters": vec![json!({"expression": format!("'{}'", "a".repeat(8190))}); count]}}})
            .to_string()
    };
    for spec in [many(256), rates(32), named(512), wordy(8)] {
        assert!(read("p", &spec).rules.is_ok());
    }
    let table = [
        ("{}".into(), "spec: give exactly one of"),
        ("{limits: {a: {}}, overrides: {limits: {a: {}}}}".into(), "spec: give exactly one of"),
        ("defaults: {}".into(), "spec.defaults.limits: give at least one limit"),
        (
            "limits: {a.b: {rates: [{limit: 1, window: 500ms}]}}".into(),
            r#"spec.limits["a.b"].rates[0].window: 500ms is shorter than 1s"#,
        ),
        ("limits: {a: {rates: [{limit: 1, window: 1.5m}]}}".into(), "spec.limits.a.rates[0].window: not a duration"),
        (
            "overrides: {when: [{predicate: 'true'}, {predicate: '1'}], limits: {a: {}}}".into(),
            "spec.overrides.when[1].predicate: at 1:1: ",
        ),
        (many(257), "spec.limits: has 257 limits; the most is 256"),
        (rates(33), "spec.limits.a.rates: has 33 entries; the most is 32"),
        (named(513), "has 513 bytes in its name; the most is 512"),
        (wordy(9), "spec.limits.a.counters[8].expression: takes the policy past 65536 bytes of CEL"),
    ];
    for (spec, expected) in table {
        let error = read("p", &spec).rules.unwrap_err().to_string();
        assert!(error.contains(expected), "{spec:.80}: {error}");
    }
}

#[test]
fn surprises_are_remarked_on() {
    let reading =
        read("p", "{when: [{predicate: 'false'}], defaults: {limits: {a: {rates: [{limit: 1, window: 1500ms}]}}}}");
    assert_eq!(
        reading.remarks,
        [
            "spec.when has no effect beside spec.defaults; move it to spec.defaults.when",
            "spec.defaults.limits.a.rates[0].window counts as 1s"
        ]
    );
}

#[test]
fn a_limit_that_fails_takes_no_other_with_it() {
    let failing = [
        "when: [{predicate: \"request.headers['x-key'] != ''\"}]",
        "counters: [{expression: \"request.headers['x-key']\"}]",
        "when: [{predicate: \"request.query.startsWith('a')\"}]",
        "when: [{predicate: \"request.methd != ''\"}]",
    ];
    for failing in failing {
        let spec = format!(
            "limits: {{a: {{rates: [{{limit: 2, window: 1h}}]}}, b: {{{failing}, rates: [{{limit: 1, window: 1h}}]}}}}"
        );
        assert_eq!(DataPlane::new(&[("one", &spec)]).admits(&Request::get("/one")), 2, "{failing}");
    }
}

#[test]
fn limits_that_cannot_fail_are_counted_in_one_call() {
    let spec = "limits: {a: {rates: [{limit: 2, window: 1h}]}, b: {when: [{predicate: \"request.method == 'GET'\"}], rates: [{limit: 1, window: 1h}]}}";
    assert_eq!(Request::get("/one").actions(&DataPlane::new(&[("one", spec)]).config).len(), 1);
}

#[test]
fn each_address_has_its_own_counter() {
    let plane = DataPlane::new(&[(
        "one",
        "limits: {a: {counters: [{expression: source.remote_address}], rates: [{limit: 1, window: 1h}]}}",
    )]);
    let callers = ["[2001:db8::1]:1", "[2001:db8::2]:1", "[2001:db8::1]:2", "192.0.2.1:1", "192.0.2.1:2"];
    assert_eq!(callers.map(|source| plane.admits(&Request { source, ..Request::get("/one") })), [1, 1, 0, 1, 0]);
}
