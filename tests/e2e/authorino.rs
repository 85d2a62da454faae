//! A model of Authorino's pipeline. Its CEL runs in the `cel` crate, and its Rego in regorus.

use std::{collections::BTreeMap, sync::Arc};

use cel::{Context, Env};
use serde_json::{Map, Value, json};

use crate::shim::relayed;

/// What became of a request.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) status: u64,
    pub(crate) location: String,
    pub(crate) cookie: String,
    pub(crate) reason: String,
    pub(crate) body: String,
    /// Those that it sets on an allowed request.
    pub(crate) headers: BTreeMap<String, String>,
    /// What limits would find under `auth`.
    pub(crate) exports: Value,
}

/// What Authorino would fetch from other servers.
pub(crate) struct Provider<'a> {
    /// The claims of a token with a good signature.
    pub(crate) verify: &'a dyn Fn(&str) -> Option<Value>,
    /// The answer to a request for metadata, given the entry and the body.
    pub(crate) post: &'a dyn Fn(&Value, &str) -> Option<Value>,
}

/// Authorino's data passes through JSON, so every number is a double.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Number(number) => number.as_f64().unwrap().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), to_cel(field)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
        other => cel::to_value(other).unwrap(),
    }
}

fn evaluate(code: &Value, data: &Value) -> Option<cel::Value> {
    let mut environment = Env::stdlib();
    environment.add_extension(cel::extensions::strings).unwrap();
    let program = environment.compile(code.as_str().unwrap()).unwrap();
    let mut context = Context::with_env(Arc::new(environment));
    for root in ["request", "auth"] {
        context.add_variable_from_value(root, to_cel(&data[root]));
    }
    program.execute(&context).ok()
}

/// An expression that fails gives an empty text.
fn text(dynamic: &Value, data: &Value) -> String {
    match dynamic.get("expression").and_then(|code| evaluate(code, data)) {
        Some(cel::Value::String(text)) => text.to_string(),
        _ => dynamic["value"].as_str().unwrap_or_default().into(),
    }
}

fn all_hold(conditions: &Value, data: &Value) -> bool {
    conditions.as_array().into_iter().flatten().all(|one| evaluate(&one["predicate"], data) == Some(true.into()))
}

fn by_priority(section: &Value) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = section.as_object().into_iter().flatten().collect();
    entries.sort_by_key(|(_, entry)| entry["priority"].as_i64());
    entries
}

fn rego(rules: &str, input: &Value) -> Value {
    let mut engine = regorus::Engine::new();
    engine.set_rego_v0(true);
    engine.set_strict_builtin_errors(false);
    engine.add_policy("rules".into(), format!("package rules\ndefault allow = false\n{rules}")).unwrap();
    engine.set_input_json(&input.to_string()).unwrap();
    serde_json::to_value(&engine.eval_query("data.rules".into(), false).unwrap().result[0].expressions[0].value)
        .unwrap()
}

fn credential<'a>(entry: &Value, headers: &'a Value) -> Option<&'a str> {
    match entry["credentials"]["cookie"]["name"].as_str() {
        Some(name) => {
            headers["cookie"].as_str()?.split("; ").find_map(|cookie| cookie.strip_prefix(&format!("{name}=")))
        }
        None => headers["authorization"].as_str()?.strip_prefix("Bearer "),
    }
}

pub(crate) fn check(config: &Value, request: &Value, provider: &Provider<'_>) -> Answer {
    let (spec, mut data) = (&config["spec"], json!({"request": request, "auth": {}}));
    let deny = |name: &str, default, data: &Value| {
        let denial = &spec["response"][name];
        let [location, cookie] =
            ["location", "set-cookie"].map(|header| relayed(&text(&denial["headers"][header], data)));
        // Its own reasons quote what it could not parse.
        let reason = relayed(&denial.get("message").map_or("invalid character 'x'".into(), |given| text(given, data)));
        let (status, body) = (denial["code"].as_u64().unwrap_or(default), relayed(&text(&denial["body"], data)));
        Answer { status, location, cookie, reason, body, ..Answer::default() }
    };
    let identity = by_priority(&spec["authentication"]).into_iter().find_map(|(_, entry)| {
        entry
            .get("anonymous")
            .map(|_| json!({"anonymous": true}))
            .or_else(|| (provider.verify)(credential(entry, &request["headers"])?))
    });
    let Some(identity) = identity else { return deny("unauthenticated", 401, &data) };
    data["auth"]["identity"] = identity;
    for (name, entry) in by_priority(&spec["metadata"]) {
        if let Some(found) = all_hold(&entry["when"], &data)
            .then(|| (provider.post)(&entry["http"], &text(&entry["http"]["body"], &data)))
            .flatten()
        {
            data["auth"]["metadata"][name] = found;
        }
    }
    for (name, entry) in by_priority(&spec["authorization"]) {
        let found = entry["opa"]["rego"].as_str().map_or_else(
            || json!({"allow": all_hold(&entry["patternMatching"]["patterns"], &data)}),
            |rules| rego(rules, &data),
        );
        if found["allow"] != true {
            return deny("unauthorized", 403, &data);
        }
        data["auth"]["authorization"][name] = found;
    }
    let mut exports = Map::new();
    for (name, item) in by_priority(&spec["response"]["success"]["dynamicMetadata"]) {
        if all_hold(&item["when"], &data) {
            let found: Value = item["json"]["properties"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| (name, text(value, &data)))
                .collect();
            exports.insert(item["key"].as_str().unwrap_or(name).into(), found.clone());
            data["auth"]["response"][name] = found;
        }
    }
    let mut headers = BTreeMap::new();
    for (name, item) in by_priority(&spec["response"]["success"]["headers"]) {
        let fails = item["plain"].get("expression").is_some_and(|code| evaluate(code, &data).is_none());
        if all_hold(&item["when"], &data) && !fails {
            // It prints a fixed value as Go does the struct that holds it.
            let fixed = item["plain"].get("value").map(|value| format!("{{{:?} <nil>}}", value.to_string().as_bytes()));
            let value = fixed.unwrap_or_else(|| text(&item["plain"], &data));
            data["auth"]["response"][name] = value.as_str().into();
            headers.insert(item["key"].as_str().unwrap_or(name).into(), value);
        }
    }
    Answer { status: 200, headers, exports: exports.into(), ..Answer::default() }
}
