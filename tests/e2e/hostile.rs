//! What a tenant can write to take more than its share. All of it is in the namespace `evil`, and admitted by the CRDs.

use serde_json::{Value, json};
use statute_object::Digest;

use crate::test_env::{AUTH, RATE_LIMIT, TOKENS};

pub(crate) const HOST: &str = "evil.test";

/// Makes objects from a name. The first is a route that takes `/<name>/0` on [`HOST`], and the last a policy on it.
pub(crate) type Abuse = fn(&str) -> Vec<Value>;

pub(crate) const ABUSES: [(&str, Abuse); 9] = [
    ("a long when on many limits", long_when),
    ("many rates", |name| many_rates(name, RATE_LIMIT)),
    ("many rates of tokens", |name| many_rates(name, TOKENS)),
    ("escapes", escapes),
    ("many exports", exports),
    ("large matches", matches),
    ("wide classes", wide_classes),
    ("long hostnames", hostnames),
    ("a claim to be the Gateway's", pretence),
];

/// Text with no repeats.
pub(crate) fn noise(seed: &str, bytes: usize) -> String {
    (0..bytes / 16).map(|number| Digest::of(&(seed, number)).to_string()).collect()
}

/// With `extra` added to each match.
pub(crate) fn route(name: &str, (rules, matches): (usize, usize), extra: impl Fn(usize) -> Value) -> Value {
    let one = |number| {
        let mut found = json!({"path": {"value": format!("/{name}/{number}")}});
        found.as_object_mut().unwrap().extend(extra(number).as_object().cloned().unwrap_or_default());
        found
    };
    let rule = |rule: usize| json!({"matches": (0..matches).map(|at| one(rule * matches + at)).collect::<Value>()});
    let spec = json!({"parentRefs": [{"name": "gw", "namespace": "shop"}], "hostnames": [HOST], "rules": (0..rules).map(rule).collect::<Value>()});
    json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"namespace": "evil", "name": name}, "spec": spec})
}

fn policy(kind: &str, name: &str, mut spec: Value) -> Value {
    spec["targetRef"] = json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": name});
    let version = if kind == TOKENS { "kuadrant.io/v1alpha1" } else { "kuadrant.io/v1" };
    json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": "evil", "name": name}, "spec": spec})
}

fn guard(name: &str, mut spec: Value) -> Value {
    spec["rules"]["authentication"] = json!({"key": {"apiKey": {"selector": {"matchLabels": {"audience": "evil"}}}}});
    policy(AUTH, name, spec)
}

fn when(texts: impl Iterator<Item = String>) -> Value {
    texts.map(|text| json!({"predicate": format!("request.host != '{text}'")})).collect()
}

fn limits(count: usize, rates: usize) -> Value {
    let rates: Value = (1..=rates).map(|hours| json!({"limit": 100, "window": format!("{hours}h")})).collect();
    (0..count).map(|number| (format!("l{number}"), json!({"rates": rates}))).collect()
}

fn long_when(name: &str) -> Vec<Value> {
    let spec =
        json!({"when": when((0..3).map(|number| noise(&format!("{name}{number}"), 4000))), "limits": limits(12, 1)});
    vec![route(name, (4, 2), |_| Value::Null), policy(RATE_LIMIT, name, spec)]
}

fn many_rates(name: &str, kind: &str) -> Vec<Value> {
    vec![route(name, (1, 1), |_| Value::Null), policy(kind, name, json!({"limits": limits(160, 32)}))]
}

fn escapes(name: &str) -> Vec<Value> {
    vec![route(name, (4, 2), |_| Value::Null), guard(name, json!({"when": when((0..7).map(|_| "<&>".repeat(2600)))}))]
}

fn exports(name: &str) -> Vec<Value> {
    let properties: Value =
        (0..320).map(|number| (noise(&format!("{name}{number}"), 256), json!({"value": 1}))).collect();
    let filters = json!({"identity": {"json": {"properties": properties}}});
    vec![
        route(name, (16, 1), |_| Value::Null),
        guard(name, json!({"rules": {"response": {"success": {"filters": filters}}}})),
    ]
}

pub(crate) fn matches(name: &str) -> Vec<Value> {
    let headers = |number| {
        let header = |at| json!({"name": format!("x-{at}"), "value": noise(&format!("{name}{number}.{at}"), 4096)});
        if number == 0 { Value::Null } else { json!({"headers": (0..16).map(header).collect::<Value>()}) }
    };
    vec![route(name, (4, 3), headers), guard(name, json!({}))]
}

fn wide_classes(name: &str) -> Vec<Value> {
    let regex = |number| json!({"type": "RegularExpression", "value": format!("(?i)/{name}{number}{}", r"[\pL\pN]".repeat(100))});
    vec![
        route(name, (9, 1), |number| if number == 0 { Value::Null } else { json!({"path": regex(number)}) }),
        guard(name, json!({})),
    ]
}

fn hostnames(name: &str) -> Vec<Value> {
    let mut route = route(name, (16, 8), |_| Value::Null);
    let host = |number| {
        format!("{}.test", [0, 1, 2].map(|at| format!("h{}", noise(&format!("{name}{number}.{at}"), 32))).join("."))
    };
    route["spec"]["hostnames"] = (1..16).map(host).chain([HOST.into()]).collect();
    vec![route, guard(name, json!({}))]
}

/// Its policy also names a Gateway that does not exist.
fn pretence(name: &str) -> Vec<Value> {
    let mut objects = long_when(name);
    let spec = objects[1]["spec"].as_object_mut().unwrap();
    let gateway = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "gw"});
    let own = spec.remove("targetRef");
    spec.insert("targetRefs".into(), json!([own, gateway]));
    objects
}

/// A ListenerSet of 64 listeners with long names, and an AuthPolicy on it. Their hostnames lie under [`HOST`].
pub(crate) fn listener_set(name: &str, port: u16) -> [Value; 2] {
    let listener = |at: usize| {
        let label = |part: usize| format!("{}.", noise(&format!("{name}{at}.{part}"), 48));
        let [name, host] = [0..5, 5..9].map(|parts| parts.map(label).collect::<String>());
        json!({"name": format!("{name}l"), "hostname": format!("{host}{HOST}"), "port": port, "protocol": "HTTP"})
    };
    let spec = json!({"parentRef": {"name": "gw", "namespace": "shop"}, "listeners": (0..64).map(listener).collect::<Value>()});
    let metadata = json!({"namespace": "evil", "name": name});
    let mut policy = guard(name, json!({}));
    policy["spec"]["targetRef"]["kind"] = "ListenerSet".into();
    [
        json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": "ListenerSet", "metadata": metadata, "spec": spec}),
        policy,
    ]
}
