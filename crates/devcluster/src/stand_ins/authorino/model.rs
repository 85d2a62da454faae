//! A model of Authorino's pipeline. What it does not model gives no identity, and authorizes nobody.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use super::config::{ApiKey, Jwt};
use super::{
    config::{Authentication, Authorization, Credentials, Denial, Dynamic, Entry, Output, Section, Spec},
    data::{Data, as_text},
};

/// What Authorino would find out elsewhere.
pub trait Sources {
    /// The Secret that holds a key.
    fn api_key(&self, entry: &ApiKey, key: &str) -> Option<Value>;

    /// The claims of a token that is valid.
    fn jwt(&self, entry: &Jwt, token: &str) -> Option<Value>;

    /// The answer to a request for metadata, given its entry and its body.
    fn post(&self, _entry: &Value, _body: &str) -> Option<Value> {
        None
    }
}

/// What became of a request.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Verdict {
    /// The status, unless it is allowed.
    pub denial: Option<u16>,
    /// For the caller if it is denied, and for the backend otherwise.
    pub headers: BTreeMap<String, String>,
    /// The denial's body.
    pub body: String,
    /// What limits would find under `auth`.
    pub exports: Map<String, Value>,
}

/// Checks a request against an AuthConfig's spec.
pub fn check(spec: &Value, request: &Value, sources: &dyn Sources) -> anyhow::Result<Verdict> {
    let spec = Spec::deserialize(spec)?;
    let mut data = Data { request, auth: Map::new(), patterns: &spec.patterns };
    let mut entries = by_priority(&spec.authentication).filter(|(_, entry)| data.all_hold(&entry.when));
    let found = entries.find_map(|(_, entry)| Some((identify(&entry.body, request, sources)?, &entry.body)));
    drop(entries);
    let (identity, entry) = match found {
        Some(found) => found,
        None if spec.authentication.is_empty() => (json!({"anonymous": true}), &Authentication::default()),
        None => return Ok(deny(&spec.response.unauthenticated, 401, &data)),
    };
    data.auth.insert("identity".into(), identity.clone());
    for (name, value) in entry.defaults.iter().filter(|(name, _)| identity.get(name).is_none()).chain(&entry.overrides)
    {
        data.note("identity", name, data.value(value).unwrap_or_default());
    }
    for (name, entry) in by_priority(&spec.metadata) {
        let body = entry.body.http.get("body").and_then(|body| Dynamic::deserialize(body).ok()).unwrap_or_default();
        if let Some(found) =
            data.all_hold(&entry.when).then(|| sources.post(&entry.body.http, &data.text(&body))).flatten()
        {
            data.note("metadata", name, found);
        }
    }
    for (name, entry) in by_priority(&spec.authorization) {
        if data.all_hold(&entry.when) {
            let Some(found) = authorize(&entry.body, &data) else {
                return Ok(deny(&spec.response.unauthorized, 403, &data));
            };
            data.note("authorization", name, found);
        }
    }
    let exports =
        outputs(&spec.response.success.dynamic_metadata, &mut data).into_iter().map(|(key, value, _)| (key, value));
    let exports = exports.collect();
    let headers = outputs(&spec.response.success.headers, &mut data).into_iter().map(|(key, value, output)| {
        // It prints a fixed value as Go does the struct that holds it.
        let is_fixed = output.plain.as_ref().is_some_and(|plain| plain.value.is_some());
        (key, if is_fixed { format!("{{{:?} <nil>}}", value.to_string().as_bytes()) } else { as_text(&value) })
    });
    Ok(Verdict { headers: headers.collect(), exports, ..Verdict::default() })
}

fn by_priority<T>(section: &Section<T>) -> impl Iterator<Item = (&String, &Entry<T>)> {
    let mut entries: Vec<_> = section.iter().collect();
    entries.sort_by_key(|(_, entry)| entry.priority);
    entries.into_iter()
}

fn identify(entry: &Authentication, request: &Value, sources: &dyn Sources) -> Option<Value> {
    match entry {
        Authentication { anonymous: Some(_), .. } => Some(json!({"anonymous": true})),
        Authentication { api_key: Some(keys), credentials, .. } => {
            sources.api_key(keys, credential(credentials, request)?)
        }
        Authentication { jwt: Some(jwt), credentials, .. } => sources.jwt(jwt, credential(credentials, request)?),
        _ => None,
    }
}

fn credential<'a>(credentials: &Credentials, request: &'a Value) -> Option<&'a str> {
    let header = |name: &str| request.get("headers")?.get(name.to_ascii_lowercase())?.as_str();
    let pair = |all: &'a str, separator, name: &str| {
        all.split(separator).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
    };
    match credentials {
        Credentials { custom_header: Some(named), .. } => header(&named.name),
        Credentials { cookie: Some(named), .. } => pair(header("cookie")?, ';', &named.name),
        Credentials { query_string: Some(named), .. } => pair(request.get("query")?.as_str()?, '&', &named.name),
        Credentials { authorization_header, .. } => {
            let prefix = authorization_header.as_ref().and_then(|header| header.prefix.as_deref());
            header("authorization")?.strip_prefix(prefix.unwrap_or("Bearer"))?.strip_prefix(' ')
        }
    }
}

fn authorize(entry: &Authorization, data: &Data<'_>) -> Option<Value> {
    match entry {
        Authorization { pattern_matching: Some(matching), .. } => {
            data.all_hold(&matching.patterns).then_some(json!(true))
        }
        Authorization { opa: Some(opa), .. } => {
            data.rego(&opa.rego).ok().filter(|found| found.get("allow") == Some(&json!(true)))
        }
        _ => None,
    }
}

/// The key and the value of each item whose conditions hold and whose expression does not fail.
fn outputs<'a>(section: &'a Section<Output>, data: &mut Data<'_>) -> Vec<(String, Value, &'a Output)> {
    let output = |(name, entry): (&String, &'a Entry<Output>)| {
        let Output { key, plain, json } = data.all_hold(&entry.when).then_some(&entry.body)?;
        let value = match json {
            Some(json) => {
                json.properties.iter().map(|(name, value)| (name, data.value(value).unwrap_or_default())).collect()
            }
            None => data.value(plain.as_ref()?)?,
        };
        data.note("response", name, value.clone());
        Some((key.as_ref().unwrap_or(name).clone(), value, &entry.body))
    };
    by_priority(section).filter_map(output).collect()
}

fn deny(denial: &Denial, status: u16, data: &Data<'_>) -> Verdict {
    // Its own reasons quote what it could not parse.
    let reason = denial.message.as_ref().map_or("invalid character 'x'".into(), |message| data.text(message));
    let headers = denial.headers.iter().map(|(name, value)| (name.clone(), data.text(value)));
    Verdict {
        denial: Some(denial.code.unwrap_or(status)),
        headers: headers.chain([("x-ext-auth-reason".into(), reason)]).collect(),
        body: data.text(&denial.body),
        exports: Map::new(),
    }
}
