//! Ways to learn who is calling.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use statute_object::Labels;

use super::{Common, Credentials, Dynamic, Named, SecretRef};

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Authentication {
    #[serde(flatten)]
    pub(crate) common: Common,
    /// Where the request carries its credential.
    pub(crate) credentials: Option<Box<Credentials>>,
    /// Properties to add to the identity where it lacks them.
    pub(crate) defaults: Option<Named<Dynamic>>,
    /// Properties to set on the identity in any case.
    pub(crate) overrides: Option<Named<Dynamic>>,
    /// Keys that are stored in Secrets.
    pub(crate) api_key: Option<ApiKey>,
    /// A signed JSON Web Token.
    pub(crate) jwt: Option<Box<Jwt>>,
    /// An opaque token, checked by asking its issuer.
    pub(crate) oauth2_introspection: Option<Box<Introspection>>,
    /// A Kubernetes token.
    pub(crate) kubernetes_token_review: Option<TokenReview>,
    /// A client certificate.
    pub(crate) x509: Option<Box<X509>>,
    /// An identity that something before the gateway has established.
    pub(crate) plain: Option<Plain>,
    /// Anyone.
    pub(crate) anonymous: Option<Anonymous>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ApiKey {
    /// Which Secrets hold them.
    pub(crate) selector: LabelSelector,
    /// Whether to look beyond Authorino's namespace, which a cluster-wide Authorino can.
    #[serde(default)]
    pub(crate) all_namespaces: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.issuerUrl) || !has(self.jwksUrl) || self.issuerUrl == '' || self.jwksUrl == ''",
        "message": "give only one of issuerUrl and jwksUrl",
    },
]))]
pub(crate) struct Jwt {
    /// The OpenID Connect issuer, from which the keys are discovered.
    pub(crate) issuer_url: Option<String>,
    /// Where the keys are, for an issuer without discovery.
    pub(crate) jwks_url: Option<String>,
    /// After how many seconds to fetch them again.
    pub(crate) ttl: Option<i64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Introspection {
    /// The URL to ask.
    pub(crate) endpoint: String,
    /// The type of token to tell the issuer.
    pub(crate) token_type_hint: Option<String>,
    /// What Authorino authenticates itself with.
    pub(crate) credentials_ref: SecretRef,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TokenReview {
    /// The token must be meant for one of these.
    pub(crate) audiences: Option<Vec<String>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct X509 {
    /// Which Secrets hold the trusted authorities.
    pub(crate) selector: LabelSelector,
    /// Whether to look beyond Authorino's namespace, which a cluster-wide Authorino can.
    #[serde(default)]
    pub(crate) all_namespaces: bool,
    /// Where the certificate is, if not on the connection.
    pub(crate) source: Option<CertificateSource>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.xfccHeader) ? !has(self.clientCertHeader) && !has(self.expression) : !has(self.clientCertHeader) || !has(self.expression)",
        "message": "give only one of xfccHeader, clientCertHeader and expression",
    },
]))]
pub(crate) struct CertificateSource {
    /// A header in Envoy's x-forwarded-client-cert format.
    pub(crate) xfcc_header: Option<String>,
    /// A header in the Client-Cert format.
    pub(crate) client_cert_header: Option<String>,
    /// CEL that yields the certificate.
    pub(crate) expression: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Plain {
    /// A path into Authorino's data about the request.
    pub(crate) selector: Option<String>,
    /// CEL that yields the identity.
    pub(crate) expression: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Anonymous {}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LabelSelector {
    /// Labels that must all be there.
    #[schemars(with = "Option<Named<String>>")]
    pub(crate) match_labels: Option<Labels>,
    /// Requirements that must all be met.
    pub(crate) match_expressions: Option<Vec<LabelRequirement>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct LabelRequirement {
    /// The label.
    pub(crate) key: String,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
    pub(crate) operator: String,
    /// The values, for `In` and `NotIn`.
    pub(crate) values: Option<Vec<String>>,
}
