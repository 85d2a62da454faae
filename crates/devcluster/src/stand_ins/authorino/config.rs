//! The fields of an AuthConfig that the model acts on.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub(super) type Section<T> = BTreeMap<String, Entry<T>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Spec {
    pub(super) patterns: BTreeMap<String, Vec<Condition>>,
    pub(super) authentication: Section<Authentication>,
    pub(super) metadata: Section<Metadata>,
    pub(super) authorization: Section<Authorization>,
    pub(super) response: Response,
}

#[derive(Deserialize)]
pub(super) struct Entry<T> {
    #[serde(default)]
    pub(super) priority: i64,
    #[serde(default)]
    pub(super) when: Vec<Condition>,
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
    pub(super) credentials: Credentials,
    pub(super) defaults: BTreeMap<String, Dynamic>,
    pub(super) overrides: BTreeMap<String, Dynamic>,
}

/// Which Secrets hold the keys.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiKey {
    pub(super) selector: k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector,
    pub(super) all_namespaces: bool,
}

/// Where the keys that sign tokens are published.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Jwt {
    pub(super) issuer_url: String,
    pub(super) jwks_url: String,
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

#[derive(Deserialize)]
pub(super) struct Opa {
    #[serde(default)]
    pub(super) rego: String,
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
    pub(super) headers: Section<Output>,
    pub(super) dynamic_metadata: Section<Output>,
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
