//! Checks a spec, and fills in its defaults.

use std::collections::BTreeMap;

use statute_policy::api::{ByName, Credentials, Field};
use statute_status::Invalid;

use crate::{
    OidcSpec,
    api::SecretKey,
    session::Session,
    url::{Url, is_plain_path, url},
};

/// These keep each generated expression within what an AuthPolicy may hold.
pub(crate) const MAX_TEXT: usize = 256;
pub(crate) const MAX_CLAIMS: usize = 16;

/// What an OIDCPolicy asks for.
#[derive(Debug, PartialEq, Eq)]
pub struct Login {
    pub(crate) client: String,
    pub(crate) secret: Option<SecretKey>,
    pub(crate) keys: Keys,
    pub(crate) authorize: String,
    pub(crate) token: String,
    pub(crate) redirect: Option<Url>,
    /// The cookie that a login ends with. A browser sends nothing else back.
    pub(crate) cookie: String,
    /// One more place where a token is taken from.
    pub(crate) other_source: Option<Credentials>,
    pub(crate) claims: BTreeMap<String, String>,
    /// Present if the login service runs it.
    pub(crate) session: Option<Session>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Keys {
    Issuer(String),
    Jwks(String),
}

impl Login {
    pub(crate) fn new(spec: &OidcSpec) -> Result<Self, Invalid> {
        let provider = &spec.provider;
        Invalid::unless(
            (1..=MAX_TEXT).contains(&provider.client_id.len()),
            "spec.provider.clientID",
            &format!("must have 1 to {MAX_TEXT} bytes"),
        )?;
        let is_named = |secret: &SecretKey| (1..=253).contains(&secret.name.len()) && !secret.key.is_empty();
        Invalid::unless(
            provider.client_secret_ref.as_ref().is_none_or(is_named),
            "spec.provider.clientSecretRef",
            "must name a Secret and a key",
        )?;
        let keys = match (
            url("spec.provider.issuerURL", provider.issuer_url.as_ref())?,
            url("spec.provider.jwksURL", provider.jwks_url.as_ref())?,
        ) {
            (Some(issuer), None) => Keys::Issuer(issuer.text),
            (None, Some(keys)) => Keys::Jwks(keys.text),
            _ => return Err(Invalid::new("spec.provider", "give exactly one of issuerURL and jwksURL")),
        };
        let endpoint = |name, given: &Option<String>, path| match (
            url(&format!("spec.provider.{name}"), given.as_ref())?,
            &keys,
        ) {
            (Some(url), _) => Ok(url.text),
            (None, Keys::Issuer(issuer)) => Ok(format!("{}/oauth/{path}", issuer.trim_end_matches('/'))),
            (None, Keys::Jwks(_)) => Err(Field::root("spec.provider").child(name).invalid("is needed beside jwksURL")),
        };
        let redirect = url("spec.provider.redirectURI", provider.redirect_uri.as_ref())?;
        Invalid::unless(
            redirect.as_ref().is_none_or(|url| is_plain_path(&url.path)),
            "spec.provider.redirectURI",
            &format!("needs a plain path of its own, such as /auth/callback, of at most {MAX_TEXT} bytes"),
        )?;

        let demands = spec.auth.clone().unwrap_or_default();
        let claims = demands.claims.unwrap_or_default();
        let fits = |(name, value): (&String, &String)| (1..=MAX_TEXT).contains(&name.len()) && value.len() <= MAX_TEXT;
        Invalid::unless(
            claims.len() <= MAX_CLAIMS && claims.iter().all(fits),
            "spec.auth.claims",
            &format!("give at most {MAX_CLAIMS}, with names and values of at most {MAX_TEXT} bytes"),
        )?;
        let source = demands.token_source.unwrap_or_default();
        let (cookie, mut other_source) = token_source(source.clone())?;
        if spec.login.is_some() {
            other_source = other_source.or(source.cookie.is_some().then_some(source));
        }
        Ok(Self {
            client: provider.client_id.clone(),
            secret: provider.client_secret_ref.clone(),
            authorize: endpoint("authorizationEndpoint", &provider.authorization_endpoint, "authorize")?,
            token: endpoint("tokenEndpoint", &provider.token_endpoint, "token")?,
            session: spec.login.as_ref().map(|given| Session::new(given, provider, redirect.as_ref())).transpose()?,
            keys,
            redirect,
            cookie,
            other_source,
            claims,
        })
    }
}

/// The name of the token's cookie, and the source itself unless it is that cookie.
fn token_source(source: Credentials) -> Result<(String, Option<Credentials>), Invalid> {
    let named =
        [("customHeader", &source.custom_header), ("queryString", &source.query_string), ("cookie", &source.cookie)];
    let is_token = |name: &str| {
        (1..=MAX_TEXT).contains(&name.len())
            && name.chars().all(|one| one.is_ascii_alphanumeric() || "-_.".contains(one))
    };
    if let Some((field, _)) = named.iter().find(|(_, given)| given.as_ref().is_some_and(|given| !is_token(&given.name)))
    {
        return Err(Invalid::new(
            format!("spec.auth.tokenSource.{field}.name"),
            format!("must be 1 to {MAX_TEXT} letters, digits, -, _ and ."),
        ));
    }
    let other = match source {
        Credentials { authorization_header: given @ Some(_), .. } => {
            Credentials { authorization_header: given, ..Credentials::default() }
        }
        Credentials { custom_header: given @ Some(_), .. } => {
            Credentials { custom_header: given, ..Credentials::default() }
        }
        Credentials { query_string: given @ Some(_), .. } => {
            Credentials { query_string: given, ..Credentials::default() }
        }
        Credentials { cookie, .. } => return Ok((cookie.map_or_else(|| "jwt".into(), |ByName { name }| name), None)),
    };
    Ok(("jwt".into(), Some(other)))
}
