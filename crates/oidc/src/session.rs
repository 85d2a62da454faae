//! Checks `spec.login`, and fills in its defaults.

use std::{collections::BTreeMap, time::Duration};

use http::HeaderName;
use statute_policy::{api::Field, go_duration};
use statute_status::Invalid;

use crate::{
    api::{LoginSpec, Provider},
    login::{MAX_CLAIMS, MAX_TEXT},
    url::{DEFAULT_CALLBACK, Url, is_plain_path, url},
};

const MAX_SCOPES: usize = 32;

/// Browsers keep no cookie for longer than 400 days.
const MAX_LIFETIME: Duration = Duration::from_hours(365 * 24);

/// What the login service and the filter do for a policy.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Session {
    /// Those that are not to be discovered.
    pub(crate) authorization_endpoint: Option<String>,
    pub(crate) token_endpoint: Option<String>,
    pub(crate) scopes: Option<Vec<String>>,
    /// Each with its claim.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) exports: BTreeMap<String, String>,
    pub(crate) lifetime: Duration,
    pub(crate) callback_path: String,
    pub(crate) logout_path: String,
    pub(crate) after_logout: Option<String>,
}

impl Session {
    pub(crate) fn new(spec: &LoginSpec, provider: &Provider, redirect: Option<&Url>) -> Result<Self, Invalid> {
        let is_scope = |scope: &String| {
            (1..=MAX_TEXT).contains(&scope.len())
                && scope.chars().all(|one| one.is_ascii_graphic() && !"\"\\".contains(one))
        };
        Invalid::unless(
            spec.scopes.as_ref().is_none_or(|scopes| scopes.len() <= MAX_SCOPES && scopes.iter().all(is_scope)),
            "spec.login.scopes",
            &format!("give at most {MAX_SCOPES}, each one word of at most {MAX_TEXT} bytes"),
        )?;
        let callback_path = redirect.map_or(DEFAULT_CALLBACK, |url| &url.path).to_owned();
        let beside = format!("{}/logout", callback_path.trim_end_matches('/').rsplit_once('/').unwrap_or_default().0);
        let logout_path = spec.logout_path.clone().unwrap_or(beside);
        Invalid::unless(
            is_plain_path(&logout_path) && logout_path != callback_path,
            "spec.login.logoutPath",
            &format!("must be a plain path of its own, such as /auth/logout, of at most {MAX_TEXT} bytes"),
        )?;
        let lifetime = go_duration(spec.session_lifetime.as_deref().unwrap_or("24h")).and_then(|lifetime| {
            (Duration::from_secs(1)..=MAX_LIFETIME)
                .contains(&lifetime)
                .then_some(lifetime)
                .ok_or("must be from 1s to 8760h".into())
        });
        let is_header = |name: &str| {
            HeaderName::try_from(name)
                .is_ok_and(|name| !["host", "content-length", "transfer-encoding", "cookie"].contains(&name.as_str()))
        };
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.chars().all(|one| one.is_ascii_alphanumeric() || one == '_')
        };
        let given = |endpoint: &Option<String>| endpoint.clone().filter(|url| !url.is_empty());
        Ok(Self {
            authorization_endpoint: given(&provider.authorization_endpoint),
            token_endpoint: given(&provider.token_endpoint),
            scopes: spec.scopes.clone(),
            headers: claims("headers", spec.headers.as_ref(), is_header, "is no header that a claim can be put in")?,
            exports: claims(
                "exports",
                spec.exports.as_ref(),
                is_name,
                "must be a letter, and then letters, digits and _",
            )?,
            lifetime: lifetime.map_err(|cause| Invalid::new("spec.login.sessionLifetime", cause))?,
            after_logout: url("spec.login.postLogoutRedirectURI", spec.post_logout_redirect_uri.as_ref())?
                .map(|url| url.text),
            callback_path,
            logout_path,
        })
    }
}

fn claims(
    field: &str,
    given: Option<&BTreeMap<String, String>>,
    is_valid: impl Fn(&str) -> bool,
    cause: &str,
) -> Result<BTreeMap<String, String>, Invalid> {
    let (at, all) = (Field::root("spec.login").child(field), given.cloned().unwrap_or_default());
    let fits = |(name, claim): (&String, &String)| name.len() <= MAX_TEXT && (1..=MAX_TEXT).contains(&claim.len());
    if all.len() > MAX_CLAIMS || !all.iter().all(fits) {
        return Err(at.invalid(format!("give at most {MAX_CLAIMS}, with names and claims of 1 to {MAX_TEXT} bytes")));
    }
    match all.keys().find(|name| !is_valid(name)) {
        Some(name) => Err(at.child(name).invalid(cause)),
        None => Ok(all),
    }
}
