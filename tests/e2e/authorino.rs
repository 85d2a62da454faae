//! The model of Authorino's pipeline, with its denials as wasm-shim would relay them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use statute_simulator::authorino::{ApiKey, AuthConfig, Jwt, Sources};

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

impl Sources for Provider<'_> {
    fn api_key(&self, _: &ApiKey, key: &str) -> Option<Value> {
        (self.verify)(key)
    }

    fn jwt(&self, _: &Jwt, token: &str) -> Option<Value> {
        (self.verify)(token)
    }

    fn post(&self, entry: &Value, body: &str) -> Option<Value> {
        (self.post)(entry, body)
    }
}

pub(crate) fn check(config: &Value, request: &Value, provider: &Provider<'_>) -> Answer {
    let verdict = AuthConfig::new(&config["spec"]).unwrap().check(&json!({"request": request}), provider);
    let Some(status) = verdict.denial else {
        return Answer { status: 200, headers: verdict.headers, exports: verdict.exports.into(), ..Answer::default() };
    };
    let [location, cookie, reason] = ["location", "set-cookie", "x-ext-auth-reason"]
        .map(|name| relayed(verdict.headers.get(name).map_or("", String::as_str)));
    Answer { status: status.into(), location, cookie, reason, body: relayed(&verdict.body), ..Answer::default() }
}
