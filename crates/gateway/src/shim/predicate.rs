//! Conditions on a request, as CEL for the shim and as values that can be compared with each other.

use std::fmt;

use serde::{Deserialize, Serialize};
use statute_expr::{pattern, quote};
use statute_topology::{MAX_REGEX_BYTES, Match, MatchType, PathMatch, PathType, REGEX_OVER_LIMIT, ValueMatch};

use crate::Provider;

/// One condition of an action set. It is stored as CEL, and never fails to evaluate: that would be a 500.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Predicate {
    /// The request came in on one of these ports.
    Port(Vec<u16>),
    /// The method is this one.
    Method(String),
    /// The path is this one.
    Path(String),
    /// The path is this one, or lies below it. There is no trailing slash.
    Prefix(String),
    /// The header of this name has this value.
    Header(String, String),
    /// Any other CEL. All we know of it is whether two are the same.
    Other(String),
}

impl Predicate {
    /// The conditions of a route's match, or why the shim could not evaluate them.
    pub(crate) fn all_of(provider: Provider, route_match: &Match) -> Result<Vec<Self>, String> {
        // Text that needs escaping is read back as `Other`. A table must equal itself once it has been stored.
        let as_stored = |predicate: Self| Self::from(predicate.to_string());
        Ok(Self::translated(provider, route_match)?.into_iter().map(as_stored).collect())
    }

    /// Why it could not, if that is so.
    pub(crate) fn fault(route_match: &Match) -> Option<String> {
        Self::translated(Provider::FALLBACK, route_match).err()
    }

    fn translated(provider: Provider, route_match: &Match) -> Result<Vec<Self>, String> {
        let mut all: Vec<_> = route_match.method.iter().cloned().map(Self::Method).collect();
        let PathMatch { r#type, value: path } = &provider.implementation().grpc_paths().path(route_match);
        all.extend(match r#type {
            PathType::Exact => Some(Self::Path(path.clone())),
            PathType::PathPrefix => Some(path.trim_end_matches('/'))
                .filter(|prefix| !prefix.is_empty())
                .map(|prefix| Self::Prefix(prefix.into())),
            PathType::RegularExpression => Some(Self::Other(matches("request.url_path", path)?)),
        });
        for header in &route_match.headers {
            all.push(Self::header(header)?);
        }
        for parameter in &route_match.query {
            all.push(Self::query(parameter)?);
        }
        Ok(all)
    }

    fn header(ValueMatch { r#type, name, value }: &ValueMatch) -> Result<Self, String> {
        let key = quote(name);
        Ok(match (r#type, name.as_str()) {
            // Envoy turns this header into `:authority`.
            (MatchType::Exact, "host") => Self::Other(format!("request.host == {}", quote(value))),
            (MatchType::RegularExpression, "host") => Self::Other(matches("request.host", value)?),
            (MatchType::Exact, _) => Self::Header(name.clone(), value.clone()),
            (MatchType::RegularExpression, _) => Self::Other(format!(
                "{key} in request.headers && {}",
                matches(&format!("request.headers[{key}]"), value)?
            )),
        })
    }

    /// The shim has no `queryMap`, and `request.query` fails without a query. Only a parameter's first value counts.
    fn query(ValueMatch { r#type, name, value }: &ValueMatch) -> Result<Self, String> {
        let (bare, start) = (quote(name), quote(&format!("{name}=")));
        let first = format!("(request.query.split('&').filter(p, p == {bare} || p.startsWith({start})) + [''])[0]");
        let test = match r#type {
            MatchType::Exact => format!("{first} == {}", quote(&format!("{name}={value}"))),
            MatchType::RegularExpression => {
                let found = format!("{first}.substring({})", name.chars().count() + 1);
                format!(
                    "({first} == {bare} ? {} : {first} != '' && {})",
                    matches("''", value)?,
                    matches(&found, value)?
                )
            }
        };
        Ok(Self::Other(format!("request.path.matches('[?].') && {test}")))
    }

    /// Whether every request that meets this meets `other`. False if we cannot tell.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Path(path) | Self::Prefix(path), Self::Prefix(prefix)) => is_under(path, prefix),
            _ => self == other,
        }
    }

    /// Whether no request meets both. False if we cannot tell.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Port(some), Self::Port(others)) => some.iter().all(|port| !others.contains(port)),
            (Self::Method(one), Self::Method(another)) | (Self::Path(one), Self::Path(another)) => one != another,
            (Self::Path(path), Self::Prefix(prefix)) | (Self::Prefix(prefix), Self::Path(path)) => {
                !is_under(path, prefix)
            }
            (Self::Prefix(one), Self::Prefix(another)) => !is_under(one, another) && !is_under(another, one),
            (Self::Header(name, value), Self::Header(other_name, other_value)) => {
                name == other_name && value != other_value
            }
            _ => false,
        }
    }
}

fn is_under(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Gateways match a whole value, and CEL's `matches` any part of one.
fn matches(subject: &str, re2: &str) -> Result<String, String> {
    if re2.contains(REGEX_OVER_LIMIT) {
        return Err(format!("a regular expression that takes the route past {MAX_REGEX_BYTES} bytes of them"));
    }
    let whole = pattern::whole(re2).map_err(|cause| {
        let (start, more) = (format!("{re2:.80}"), if re2.chars().nth(80).is_some() { "…" } else { "" });
        format!("the regular expression {start:?}{more} ({cause})")
    })?;
    Ok(format!("{subject}.matches({})", quote(&whole)))
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(ports) => write!(f, "destination.port in {ports:?}"),
            Self::Method(method) => write!(f, "request.method == {}", quote(method)),
            Self::Path(path) => write!(f, "request.url_path == {}", quote(path)),
            Self::Prefix(prefix) => write!(
                f,
                "request.url_path == {} || request.url_path.startsWith({})",
                quote(prefix),
                quote(&format!("{prefix}/"))
            ),
            Self::Header(name, value) => {
                write!(f, "{0} in request.headers && request.headers[{0}] == {1}", quote(name), quote(value))
            }
            Self::Other(code) => f.write_str(code),
        }
    }
}

impl From<Predicate> for String {
    fn from(predicate: Predicate) -> Self {
        predicate.to_string()
    }
}

impl From<String> for Predicate {
    /// Recognises our own forms. A guess counts only if writing it gives back the same text.
    fn from(code: String) -> Self {
        let literals: Vec<_> = code.split('\'').skip(1).step_by(2).map(String::from).collect();
        let guesses = match literals.as_slice() {
            [] => {
                let ports = code.strip_prefix("destination.port in ").and_then(|list| serde_json::from_str(list).ok());
                ports.map(Self::Port).into_iter().collect()
            }
            [text] => vec![Self::Path(text.clone()), Self::Method(text.clone())],
            [prefix, _] => vec![Self::Prefix(prefix.clone())],
            [name, _, value] => vec![Self::Header(name.clone(), value.clone())],
            _ => Vec::new(),
        };
        guesses.into_iter().find(|guess| guess.to_string() == code).unwrap_or(Self::Other(code))
    }
}
