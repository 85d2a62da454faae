//! A model of Authorino's pipeline. What it does not model gives no identity, authorizes nobody, and leaves a doubt.

mod data;
mod identity;
mod rego;
mod spec;
mod wire;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::{
    data::{Data, as_text},
    spec::{Authorization, Condition, Denial, Dynamic, Entries, Entry, Metadata, Opa, Output, Spec},
};
pub use self::{
    rego::Rego,
    spec::{ApiKey, Jwt},
    wire::Check,
};
use crate::Caller;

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

    /// The answers that someone has given in the place of all these.
    fn given(&self) -> Option<&Caller> {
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
    /// Why Authorino might say otherwise.
    pub doubt: Option<String>,
    /// All that it had found out by the end.
    auth: Map<String, Value>,
}

/// The parts of an `AuthConfig` whose rules can have a `when`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "they are named as in a policy")]
#[non_exhaustive]
pub enum Section {
    Authentication,
    Metadata,
    Authorization,
    Header,
    Filter,
}

impl Section {
    /// The word by which a status names such a rule.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Authentication => "authentication",
            Self::Metadata => "metadata",
            Self::Authorization => "authorization",
            Self::Header => "header",
            Self::Filter => "filter",
        }
    }
}

/// An `AuthConfig`, with the expressions that have been compiled so far.
pub struct AuthConfig {
    spec: Spec,
    programs: RefCell<HashMap<String, Option<cel::Program>>>,
    engines: RefCell<HashMap<String, Result<Rego, String>>>,
}

impl AuthConfig {
    /// Reads a spec.
    pub fn new(spec: &Value) -> anyhow::Result<Self> {
        Ok(Self { spec: Spec::deserialize(spec)?, programs: RefCell::default(), engines: RefCell::default() })
    }

    /// Decides on a request, given [its attributes](Check::attributes).
    pub fn check(&self, attributes: &Value, sources: &dyn Sources) -> Verdict {
        let (mut data, response) = (Data::new(self, attributes, Map::new()), &self.spec.response);
        let anyone = self.spec.authentication.is_empty().then(|| json!({"anonymous": true}));
        let Some(identity) = anyone.or_else(|| identity::identify(&self.spec.authentication, &data, sources)) else {
            return deny(&response.unauthenticated, 401, data);
        };
        data.auth.insert("identity".into(), identity);
        for (name, entry) in by_priority(&self.spec.metadata) {
            if let Some(found) = data.all_hold(&entry.when).then(|| fetch(name, &entry.body, &data, sources)).flatten()
            {
                data.note("metadata", name, found);
            }
        }
        for (name, entry) in by_priority(&self.spec.authorization) {
            if data.all_hold(&entry.when) {
                let Some(found) = authorize(name, &entry.body, &data, sources) else {
                    return deny(&response.unauthorized, 403, data);
                };
                data.note("authorization", name, found);
            }
        }
        let exports = outputs(&response.success.dynamic_metadata, &mut data);
        let exports = exports.into_iter().map(|(key, value, _)| (key, value)).collect();
        let headers = outputs(&response.success.headers, &mut data).into_iter().map(|(key, value, output)| {
            // It prints a fixed value as Go does the struct that holds it.
            let is_fixed = output.plain.as_ref().is_some_and(|plain| plain.value.is_some());
            (key, if is_fixed { format!("{{{:?} <nil>}}", value.to_string().as_bytes()) } else { as_text(&value) })
        });
        Verdict { headers: headers.collect(), exports, doubt: data.doubt.take(), auth: data.auth, ..Verdict::default() }
    }

    /// The rules whose `when` is known not to hold, even if the request was denied before it came to them.
    pub fn skipped(&self, attributes: &Value, verdict: &Verdict) -> Vec<(Section, String)> {
        fn conditions<T>(section: Section, all: &Entries<T>) -> Vec<(Section, &String, &[Condition])> {
            all.iter().map(|(name, entry)| (section, name, &*entry.when)).collect()
        }
        let (data, Spec { authentication, metadata, authorization, response, .. }) =
            (Data::new(self, attributes, verdict.auth.clone()), &self.spec);
        let all = [
            conditions(Section::Authentication, authentication),
            conditions(Section::Metadata, metadata),
            conditions(Section::Authorization, authorization),
            conditions(Section::Header, &response.success.headers),
            conditions(Section::Filter, &response.success.dynamic_metadata),
        ];
        let is_known = |when: &[Condition]| !data.auth.is_empty() || !when.iter().any(Condition::may_read_auth);
        let fails = |when| !data.all_hold(when) & data.doubt.take().is_none();
        let skipped = all.concat().into_iter().filter(|(.., when)| is_known(when) && fails(when));
        skipped.map(|(section, name, _)| (section, name.clone())).collect()
    }

    /// Whether a request's verdict may depend on those before it.
    pub fn has_cache(&self) -> bool {
        fn any<T>(all: &Entries<T>) -> bool {
            all.values().any(|entry| entry.cache.is_some())
        }
        let Spec { authentication, metadata, authorization, response, .. } = &self.spec;
        any(authentication) || any(metadata) || any(authorization) || any(&response.success.dynamic_metadata)
    }
}

fn by_priority<T>(section: &Entries<T>) -> impl Iterator<Item = (&String, &Entry<T>)> {
    let mut entries: Vec<_> = section.iter().collect();
    entries.sort_by_key(|(_, entry)| entry.priority);
    entries.into_iter()
}

fn fetch(name: &str, Metadata { http }: &Metadata, data: &Data<'_>, sources: &dyn Sources) -> Option<Value> {
    let Some(caller) = sources.given() else {
        let body = http.get("body").and_then(|body| Dynamic::deserialize(body).ok()).unwrap_or_default();
        return sources.post(http, &data.text(&body));
    };
    if !caller.metadata.contains_key(name) {
        data.doubt(format!("the metadata {name:?} comes from another server; give it under metadata"));
    }
    caller.metadata.get(name).filter(|found| !found.is_null()).cloned()
}

fn authorize(name: &str, entry: &Authorization, data: &Data<'_>, sources: &dyn Sources) -> Option<Value> {
    match (entry, sources.given().and_then(|caller| caller.authorization.get(name))) {
        (_, Some(is_allowed)) => is_allowed.then_some(json!(true)),
        (Authorization { pattern_matching: Some(matching), .. }, _) => {
            data.all_hold(&matching.patterns).then_some(json!(true))
        }
        (Authorization { opa: Some(Opa { rego: Some(rules), all_values }), .. }, _) => {
            let found = data.rego(rules).filter(|found| found.get("allow") == Some(&json!(true)))?;
            Some(if *all_values { found } else { json!({"allow": true}) })
        }
        _ => {
            data.doubt(format!(
                "the authorization rule {name:?} asks another server; give its answer under authorization"
            ));
            None
        }
    }
}

/// The key and the value of each item whose conditions hold and whose expression does not fail.
fn outputs<'a>(section: &'a Entries<Output>, data: &mut Data<'_>) -> Vec<(String, Value, &'a Output)> {
    let output = |(name, entry): (&String, &'a Entry<Output>)| {
        let Output { key, plain, json } = data.all_hold(&entry.when).then_some(&entry.body)?;
        let value = match json {
            Some(json) => {
                json.properties.iter().map(|(name, value)| Some((name, data.value(value)?))).collect::<Option<_>>()?
            }
            None => data.value(plain.as_ref()?)?,
        };
        data.note("response", name, value.clone());
        Some((key.as_ref().unwrap_or(name).clone(), value, &entry.body))
    };
    by_priority(section).filter_map(output).collect()
}

fn deny(denial: &Denial, status: u16, data: Data<'_>) -> Verdict {
    // What follows changes no status.
    let doubt = data.doubt.take();
    // Its own reasons quote what it could not parse.
    let reason = denial.message.as_ref().map_or("invalid character 'x'".into(), |message| data.text(message));
    let headers = denial.headers.iter().map(|(name, value)| (name.clone(), data.text(value)));
    Verdict {
        denial: Some(denial.code.unwrap_or(status)),
        headers: headers.chain([("x-ext-auth-reason".into(), reason)]).collect(),
        body: data.text(&denial.body),
        exports: Map::new(),
        doubt,
        auth: data.auth,
    }
}
