//! The spec of an OIDCPolicy. The doc comments here become the descriptions in the CRD.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use statute_policy::api::Credentials;

/// Where users log in, and who is let through.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OidcSpec {
    /// The identity provider, and this application's registration there.
    pub(crate) provider: Provider,
    /// What is asked of a token.
    pub(crate) auth: Option<Demands>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(self.jwksURL) || self.jwksURL == '' || !has(self.issuerURL) || self.issuerURL == ''", "message": "give only one of issuerURL and jwksURL"},
]))]
pub(crate) struct Provider {
    /// The client's ID. A token must be meant for it.
    #[serde(rename = "clientID")]
    pub(crate) client_id: String,
    /// For a confidential client: a Secret in Authorino's namespace that holds the base64 of `<ID>:<secret>`.
    pub(crate) client_secret_ref: Option<SecretKey>,
    /// The issuer, exactly as its tokens name it. The keys are discovered there.
    #[serde(rename = "issuerURL")]
    pub(crate) issuer_url: Option<String>,
    /// Where the keys are, for an issuer without discovery. Both endpoints must then be given.
    #[serde(rename = "jwksURL")]
    pub(crate) jwks_url: Option<String>,
    /// Where browsers are sent to log in. If absent, `/oauth/authorize` under the issuer.
    pub(crate) authorization_endpoint: Option<String>,
    /// Where a code is exchanged for a token. If absent, `/oauth/token` under the issuer.
    pub(crate) token_endpoint: Option<String>,
    /// Where the provider sends browsers back to. If absent, `/auth/callback` on a host of the target.
    #[serde(rename = "redirectURI")]
    pub(crate) redirect_uri: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SecretKey {
    /// The Secret's name.
    pub(crate) name: String,
    /// The key within it.
    pub(crate) key: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Demands {
    /// Where requests carry the token. If absent, in the cookie `jwt`. Of several places, the first of
    /// authorizationHeader, customHeader, queryString and cookie counts.
    pub(crate) token_source: Option<Credentials>,
    /// Claims that a token must all have, with this value or as a list that holds it.
    pub(crate) claims: Option<BTreeMap<String, String>>,
}
