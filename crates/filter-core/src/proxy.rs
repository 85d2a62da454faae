//! What the filter needs of the proxy, and what it hands back.

use std::{
    borrow::Cow,
    sync::Arc,
    time::{Duration, SystemTime},
};

use crate::stats::Counter;

/// The proxy, during one request.
pub trait Proxy {
    /// One of Envoy's attributes, such as `["xds", "route_name"]`. A number comes as 8 bytes, the lowest first.
    fn property(&self, path: &[&str]) -> Option<Vec<u8>>;

    /// The time.
    fn now(&self) -> SystemTime;

    /// Adds one to a counter.
    fn count(&self, counter: Counter<'_>);

    /// Stores text that an access log can show, as `%FILTER_STATE(wasm.<key>:PLAIN)%`.
    fn set_filter_state(&self, key: &str, value: &str);
}

impl dyn Proxy + '_ {
    pub(crate) fn text(&self, path: &[&str]) -> Option<String> {
        self.property(path).map(lossy)
    }

    pub(crate) fn number(&self, path: &[&str]) -> Option<i64> {
        self.property(path)?.try_into().ok().map(i64::from_le_bytes)
    }
}

/// Bytes that are not UTF-8 become U+FFFD.
pub(crate) fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// A gRPC call to make.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// An Envoy cluster.
    pub cluster: Arc<str>,
    /// The service's full name.
    pub service: &'static str,
    /// Its method.
    pub method: &'static str,
    /// The encoded request.
    pub message: Vec<u8>,
    /// How long to wait for the answer.
    pub timeout: Duration,
}

/// An answer that the filter gives in the place of the route's backend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// From 200 to 599.
    pub status: u16,
    /// All are valid in HTTP.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
    /// Whether to answer with gRPC's `RESOURCE_EXHAUSTED`. Envoy would turn a 429 into `UNAVAILABLE`.
    pub is_grpc_exhausted: bool,
}

impl Response {
    pub(crate) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), is_grpc_exhausted: false }
    }

    pub(crate) fn unavailable() -> Self {
        Self::new(500, "Internal Server Error.\n")
    }
}

/// What the filter reads of the headers of the route's response.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResponseHead {
    /// `:status`.
    pub status: u16,
    /// Empty if there is none.
    pub content_type: Vec<u8>,
    /// Empty if there is none.
    pub content_encoding: Vec<u8>,
}

/// Other bytes in place of those at the start of a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replacement<'a> {
    /// How many go.
    pub length: usize,
    /// What comes instead.
    pub with: Cow<'a, [u8]>,
}
