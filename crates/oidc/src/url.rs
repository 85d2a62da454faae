//! The URLs and paths that a spec may give.

use http::Uri;
use statute_status::Invalid;

use crate::login::MAX_TEXT;

/// Keeps each generated expression within what an AuthPolicy may hold.
const MAX_URL: usize = 1024;

pub(crate) const DEFAULT_CALLBACK: &str = "/auth/callback";

/// An absolute URL that is safe in a header. The filter pastes those into CEL as they are, and Authorino expands braces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Url {
    pub(crate) text: String,
    pub(crate) is_https: bool,
    /// The scheme, host and port.
    pub(crate) base: String,
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) path: String,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_safe =
            text.len() <= MAX_URL && text.chars().all(|one| one.is_ascii_graphic() && !"'\"\\{}#<>".contains(one));
        let uri: Uri = text.parse().ok().filter(|_| is_safe)?;
        let scheme = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
        let authority = uri
            .authority()
            .filter(|authority| !authority.as_str().contains(['@', '*']) && !authority.host().is_empty())?;
        let (base, host) = (format!("{scheme}://{authority}"), authority.host().to_ascii_lowercase());
        Some(Self {
            text: text.into(),
            is_https: scheme == "https",
            port: authority.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 }),
            base,
            host,
            path: uri.path().into(),
        })
    }
}

pub(crate) fn url(field: &str, given: Option<&String>) -> Result<Option<Url>, Invalid> {
    let cause = format!(
        "must be an absolute http or https URL of at most {MAX_URL} bytes, with no quotes, braces, spaces or fragment"
    );
    let parse = |text: &String| Url::parse(text).ok_or_else(|| Invalid::new(field, cause));
    given.filter(|text| !text.is_empty()).map(parse).transpose()
}

pub(crate) fn is_plain_path(path: &str) -> bool {
    (2..=MAX_TEXT).contains(&path.len())
        && path.starts_with('/')
        && !path.contains("//")
        && !path.contains("/.")
        && path.chars().all(|one| one.is_ascii_alphanumeric() || "/-._~".contains(one))
}
