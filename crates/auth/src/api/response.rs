//! What follows from the verdict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Common, Dynamic, Named};

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Response {
    /// Replaces the 401.
    pub(crate) unauthenticated: Option<Denial>,
    /// Replaces the 403.
    pub(crate) unauthorized: Option<Denial>,
    /// What to pass on with an allowed request.
    pub(crate) success: Option<Success>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Denial {
    /// The status.
    #[schemars(range(min = 300, max = 599))]
    pub(crate) code: Option<i64>,
    /// The reason, which goes into a header.
    pub(crate) message: Option<Dynamic>,
    /// Further headers.
    pub(crate) headers: Option<Named<Dynamic>>,
    /// The body.
    pub(crate) body: Option<Dynamic>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Success {
    /// Headers to add to the request.
    pub(crate) headers: Option<Named<Output>>,
    /// Data for limits to read as `auth.<name>`.
    pub(crate) filters: Option<Named<Output>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Output {
    #[serde(flatten)]
    pub(crate) common: Common,
    /// The name to pass it on under, if not the entry's.
    pub(crate) key: Option<String>,
    /// One value.
    pub(crate) plain: Option<Dynamic>,
    /// An object.
    pub(crate) json: Option<Json>,
    /// A token that Authorino signs.
    pub(crate) wristband: Option<Wristband>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Json {
    /// Its properties.
    pub(crate) properties: Named<Dynamic>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Wristband {
    /// The token's issuer.
    pub(crate) issuer: String,
    /// Further claims.
    pub(crate) custom_claims: Option<Named<Dynamic>>,
    /// How many seconds it is valid.
    pub(crate) token_duration: Option<i64>,
    /// The keys. The first signs.
    pub(crate) signing_key_refs: Vec<SigningKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SigningKey {
    /// A Secret in Authorino's namespace, with the key `key.pem`.
    pub(crate) name: String,
    /// How to sign with it.
    pub(crate) algorithm: Algorithm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Algorithm {
    Es256,
    Es384,
    Es512,
    Rs256,
    Rs384,
    Rs512,
}

impl Output {
    /// What it is given out under, if its entry has this name.
    pub(crate) fn key_or<'a>(&'a self, name: &'a str) -> &'a str {
        self.key.as_deref().filter(|key| !key.is_empty()).unwrap_or(name)
    }
}
