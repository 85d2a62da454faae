//! A request, and what other servers would say of it.

use std::{collections::BTreeMap, net::IpAddr};

use jiff::Timestamp;
use serde_json::Value;
use statute_gateway::Request;

use crate::authorino::{ApiKey, Jwt, Sources};

/// A request with all that surrounds it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// What the gateway routes by.
    pub request: Request,
    /// Who sends it.
    pub caller: Caller,
    /// From where.
    pub source: IpAddr,
    /// When.
    pub time: Timestamp,
    /// Its body.
    pub body: Option<Value>,
    /// The body that the route's backend answers with.
    pub response: Option<Value>,
}

/// What Authorino would find out about a caller elsewhere.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Caller {
    /// What their credentials stand for: a token's claims, or an API key's Secret.
    pub identity: Option<Value>,
    /// The one authentication rule that takes those credentials.
    pub authenticated_by: Option<String>,
    /// By rule, the metadata that is fetched. A null is a call that fails.
    pub metadata: BTreeMap<String, Value>,
    /// By rule, what a server that authorizes says.
    pub authorization: BTreeMap<String, bool>,
}

impl Call {
    /// One from an address for documentation, now, with no credentials and no body.
    pub fn new(request: Request) -> Self {
        let (caller, source) = (Caller::default(), [192, 0, 2, 1].into());
        Self { request, caller, source, time: Timestamp::now(), body: None, response: None }
    }

    pub(crate) fn filter_request(&self) -> statute_filter_core::Request {
        let Request { method, host, path, headers, is_https, port, .. } = &self.request;
        let is_usual = *port == if *is_https { 443 } else { 80 };
        let authority = if is_usual { host.as_str().into() } else { format!("{}:{port}", host.as_str()) };
        let (scheme, source) = (if *is_https { "https" } else { "http" }, self.source.to_string());
        let mut all = BTreeMap::from([
            (":authority", headers.get("host").unwrap_or(&authority).as_str()),
            (":method", method),
            (":path", path),
            (":scheme", scheme),
            ("x-forwarded-for", &source),
            ("x-forwarded-proto", scheme),
            ("x-request-id", "00000000-0000-4000-8000-000000000000"),
        ]);
        all.extend(self.body.as_ref().map(|_| ("content-type", "application/json")));
        all.extend(headers.iter().filter(|(name, _)| *name != "host").map(|(name, value)| (&**name, &**value)));
        let all = all.into_iter().map(|(name, value)| (name.into(), value.into()));
        statute_filter_core::Request::new(all).with_body(self.body.is_some())
    }
}

impl Sources for Caller {
    fn api_key(&self, _: &ApiKey, _: &str) -> Option<Value> {
        None
    }

    fn jwt(&self, _: &Jwt, _: &str) -> Option<Value> {
        None
    }

    fn given(&self) -> Option<&Self> {
        Some(self)
    }
}
