//! A route's conditions, evaluated as Envoy does.

use std::sync::OnceLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Conditions that a request must all meet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Match {
    /// The path.
    pub path: PathMatch,
    /// The method.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// By names in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, ValueMatch)>,
    /// Only a parameter's first value counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<(String, ValueMatch)>,
}

/// A condition on the path, without the query.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PathMatch {
    /// It is this.
    Exact(String),
    /// It is this, or lies below. There is no trailing slash.
    Prefix(String),
    /// It matches this.
    Regex(Pattern),
    /// The match cannot be evaluated, so only Envoy's name for the route leads to it.
    #[default]
    Unknown,
}

/// A condition on any other text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ValueMatch {
    /// It is this.
    Exact(String),
    /// It matches this.
    Regex(Pattern),
}

/// A regular expression of the `regex` crate. It is compiled when a request first needs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Option<Box<Regex>>>,
}

impl Pattern {
    /// It is not anchored unless it says so.
    pub fn new(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// Envoy reads each byte as a character. Where that reading cannot be repeated here, the text may match.
    fn may_match(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.source).ok().map(Box::new));
        let may_match_bytes = |regex: &Regex| {
            !self.source.is_ascii()
                || text.contains(char::REPLACEMENT_CHARACTER)
                || regex.is_match(&text.bytes().map(char::from).collect::<String>())
        };
        compiled.as_ref().is_some_and(|regex| regex.is_match(text) || (!text.is_ascii() && may_match_bytes(regex)))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

impl Match {
    /// Whether it may take a request.
    pub fn fits(&self, request: &Request) -> bool {
        self.method.as_ref().is_none_or(|method| method == request.method())
            && self.values(request).all(|(wanted, value)| value.is_some_and(|value| wanted.fits(value)))
            && self.path.fits(request.url_path())
    }

    /// Whether Envoy may judge a request otherwise. It reads bytes where the filter reads characters.
    pub(crate) fn may_misjudge(&self, request: &Request) -> bool {
        let is_disputed =
            |is_regex, text: &str| !text.is_ascii() && (is_regex || text.contains(char::REPLACEMENT_CHARACTER));
        (matches!(self.path, PathMatch::Regex(_)) && !request.url_path().is_ascii())
            || self
                .values(request)
                .any(|(wanted, value)| is_disputed(matches!(wanted, ValueMatch::Regex(_)), value.unwrap_or_default()))
    }

    /// Each condition on a header or a query parameter, with the request's value for it.
    fn values<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = (&'a ValueMatch, Option<&'a str>)> {
        let header = |name: &str| request.header(if name == "host" { ":authority" } else { name });
        let parameter = |name: &str| {
            let mut pairs = request.query().split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
            pairs.find(|(found, _)| *found == name).map(|(_, value)| value)
        };
        let headers = self.headers.iter().map(move |(name, wanted)| (wanted, header(name)));
        headers.chain(self.query.iter().map(move |(name, wanted)| (wanted, parameter(name))))
    }
}

impl PathMatch {
    /// What every path that fits is, or lies below.
    pub fn prefix(&self) -> &str {
        match self {
            Self::Exact(path) | Self::Prefix(path) => path,
            Self::Regex(_) | Self::Unknown => "",
        }
    }

    fn fits(&self, path: &str) -> bool {
        match self {
            Self::Exact(exact) => path == exact,
            Self::Prefix(prefix) => {
                path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            Self::Regex(pattern) => pattern.may_match(path),
            Self::Unknown => false,
        }
    }
}

impl ValueMatch {
    fn fits(&self, value: &str) -> bool {
        match self {
            Self::Exact(exact) => value == exact,
            Self::Regex(pattern) => pattern.may_match(value),
        }
    }
}
