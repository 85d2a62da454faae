//! A file of tests.

use std::{collections::BTreeMap, fs::File, net::IpAddr, num::NonZeroU32, path::Path};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use statute_simulator::Call;

use crate::{
    InputError,
    files::{
        self,
        source::{in_words, options},
    },
    request,
};

/// The most times that one request is sent.
const MAX_REPEAT: u32 = 1_000_000;

pub(super) struct Suite {
    pub(super) file: String,
    pub(super) cases: Vec<Spanned<Case>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    tests: Vec<Spanned<Case>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Case {
    name: Option<String>,
    request: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    source: Option<IpAddr>,
    time: Option<Timestamp>,
    identity: Option<Value>,
    authenticated_by: Option<String>,
    #[serde(default)]
    metadata: BTreeMap<String, Value>,
    #[serde(default)]
    authorization: BTreeMap<String, bool>,
    response: Option<Value>,
    /// As `[namespace/]name`, where several listen for the request.
    pub(super) gateway: Option<String>,
    repeat: Option<NonZeroU32>,
    /// Whether it starts with the counters that the test before it has left.
    #[serde(default)]
    pub(super) continues: bool,
    pub(super) expect: Expected,
}

/// Of a request that is repeated, all but `allowed` are about the last time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expected {
    pub(super) rule: Option<Spanned<String>>,
    pub(super) credentials: Option<Spanned<Credentials>>,
    pub(super) limits: Option<Spanned<Vec<String>>>,
    pub(super) status: Option<Spanned<u16>>,
    pub(super) allowed: Option<Spanned<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Credentials {
    Needed,
    None,
}

impl Credentials {
    pub(super) fn as_str(self) -> &'static str {
        if self == Self::Needed { "needed" } else { "none" }
    }
}

pub(super) fn read(path: &Path) -> Result<Suite, InputError> {
    let file = path.display().to_string();
    let text = files::text(File::open(path)).map_err(|fault| InputError::new(&file, fault.line, fault.cause))?;
    let documents: Vec<Document> = serde_saphyr::from_multiple_with_options(&text, options()).map_err(|error| {
        let (line, cause) = in_words(&error);
        InputError::new(&file, line, cause)
    })?;
    let cases: Vec<_> = documents.into_iter().flat_map(|document| document.tests).collect();
    if cases.is_empty() {
        return Err(InputError::new(file, None, "it has no tests"));
    }
    Ok(Suite { file, cases })
}

impl Case {
    pub(super) fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.request)
    }

    pub(super) fn times(&self) -> u32 {
        self.repeat.map_or(1, NonZeroU32::get)
    }

    /// The error is a mistake in the test itself.
    pub(super) fn call(&self) -> anyhow::Result<Call> {
        let Expected { rule, credentials, limits, status, allowed } = &self.expect;
        anyhow::ensure!(
            rule.is_some() || credentials.is_some() || limits.is_some() || status.is_some() || allowed.is_some(),
            "it expects nothing; give rule, credentials, limits, status or allowed"
        );
        anyhow::ensure!(self.times() <= MAX_REPEAT, "repeat may be at most {MAX_REPEAT}");
        anyhow::ensure!(
            !self.continues || self.time.is_none(),
            "a test that continues cannot have a time, since no window ends"
        );
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let mut call = Call::new(request::parse(&self.request, &headers)?);
        (call.source, call.time) = (self.source.unwrap_or(call.source), self.time.unwrap_or(call.time));
        (call.body, call.response) = (self.body.clone(), self.response.clone());
        (call.caller.identity, call.caller.authenticated_by) = (self.identity.clone(), self.authenticated_by.clone());
        (call.caller.metadata, call.caller.authorization) = (self.metadata.clone(), self.authorization.clone());
        Ok(call)
    }
}
