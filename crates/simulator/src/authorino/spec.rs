//! The fields of an AuthConfig that the model acts on.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use statute_topology::Selector;

pub(super) type Entries<T> = BTreeMap<String, Entry<T>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Spec {
    pub(super) patterns: BTreeMap<String, Vec<Condition>>,
    pub(super) authentication: Entries<Authentication>,
    pub(super) metadata: Entries<Metadata>,
    pub(super) authorization: Entries<Authorization>,
    pub(super) response: Response,
}

#[derive(Deserialize)]
pub(super) struct Entry<T> {
    #[serde(default)]
    pub(super) priority: i64,
    #[serde(default)]
    pub(super) when: Vec<Condition>,
    pub(super) cache: Option<IgnoredAny>,
    #[serde(flatten)]
    pub(super) body: T,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    pub(super) predicate: Option<String>,
    pub(super) pattern_ref: Option<String>,
    pub(super) selector: Option<String>,
    pub(super) operator: String,
    pub(super) value: String,
    pub(super) all: Vec<Self>,
    pub(super) any: Vec<Self>,
}

impl Condition {
    pub(super) fn may_read_auth(&self) -> bool {
        self.pattern_ref.is_some()
            || self.predicate.iter().chain(&self.selector).any(|text| text.contains("auth"))
            || self.all.iter().chain(&self.any).any(Self::may_read_auth)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Dynamic {
    pub(super) value: Option<Value>,
    pub(super) selector: Option<String>,
    pub(super) expression: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Authentication {
    pub(super) anonymous: Option<Value>,
    pub(super) api_key: Option<ApiKey>,
    pub(super) jwt: Option<Jwt>,
    pub(super) plain: Option<Dynamic>,
    pub(super) credentials: Credentials,
    pub(super) defaults: BTreeMap<String, Dynamic>,
    pub(super) overrides: BTreeMap<String, Dynamic>,
}

/// Which Secrets hold the keys.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApiKey {
    /// By their labels.
    pub selector: Selector,
    /// Whether they may be outside Authorino's namespace.
    #[serde(default)]
    pub all_namespaces: bool,
}

/// Where the keys that sign tokens are published.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Jwt {
    /// Empty if the other is given.
    pub issuer_url: String,
    /// Likewise.
    pub jwks_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Credentials {
    pub(super) authorization_header: Option<Prefixed>,
    pub(super) custom_header: Option<Named>,
    pub(super) query_string: Option<Named>,
    pub(super) cookie: Option<Named>,
}

#[derive(Deserialize)]
pub(super) struct Prefixed {
    pub(super) prefix: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    #[serde(default)]
    pub(super) http: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Authorization {
    pub(super) pattern_matching: Option<PatternMatching>,
    pub(super) opa: Option<Opa>,
}

#[derive(Deserialize)]
pub(super) struct PatternMatching {
    pub(super) patterns: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Opa {
    pub(super) rego: Option<String>,
    pub(super) all_values: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Response {
    pub(super) unauthenticated: Denial,
    pub(super) unauthorized: Denial,
    pub(super) success: Success,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Denial {
    pub(super) code: Option<u16>,
    pub(super) message: Option<Dynamic>,
    pub(super) headers: BTreeMap<String, Dynamic>,
    pub(super) body: Dynamic,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Success {
    pub(super) headers: Entries<Output>,
    pub(super) dynamic_metadata: Entries<Output>,
}

#[derive(Deserialize)]
pub(super) struct Output {
    pub(super) key: Option<String>,
    pub(super) plain: Option<Dynamic>,
    pub(super) json: Option<Properties>,
}

#[derive(Deserialize)]
pub(super) struct Properties {
    pub(super) properties: BTreeMap<String, Dynamic>,
}
