//! The fields that we use of the messages of `ext_authz` and of Limitador, under their own names and numbers.
#![expect(missing_docs, reason = "the messages and their fields are other projects'")]

use prost::Message;
use prost_types::{Duration, Struct, Timestamp};

pub const AUTHORIZATION: &str = "envoy.service.auth.v3.Authorization";
pub const RATE_LIMIT: &str = "envoy.service.ratelimit.v3.RateLimitService";
/// Limitador's own service, which checks and counts in separate calls.
pub(crate) const SPLIT_RATE_LIMIT: &str = "kuadrant.service.ratelimit.v1.RateLimitService";

#[derive(Clone, PartialEq, Message)]
pub struct CheckRequest {
    #[prost(message, required, tag = "1")]
    pub attributes: AttributeContext,
}

#[derive(Clone, PartialEq, Message)]
pub struct AttributeContext {
    #[prost(message, required, tag = "1")]
    pub source: Peer,
    #[prost(message, required, tag = "2")]
    pub destination: Peer,
    #[prost(message, required, tag = "4")]
    pub request: Request,
    #[prost(message, repeated, tag = "10")]
    pub context_extensions: Vec<HeaderValue>,
    #[prost(message, required, tag = "11")]
    pub metadata_context: Metadata,
}

#[derive(Clone, PartialEq, Message)]
pub struct Metadata {}

#[derive(Clone, PartialEq, Message)]
pub struct Peer {
    #[prost(message, required, tag = "1")]
    pub address: Address,
}

#[derive(Clone, PartialEq, Message)]
pub struct Address {
    #[prost(message, required, tag = "1")]
    pub socket_address: SocketAddress,
}

#[derive(Clone, PartialEq, Message)]
pub struct SocketAddress {
    #[prost(string, tag = "2")]
    pub address: String,
    #[prost(uint32, tag = "3")]
    pub port_value: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Request {
    #[prost(message, optional, tag = "1")]
    pub time: Option<Timestamp>,
    #[prost(message, required, tag = "2")]
    pub http: HttpRequest,
}

#[derive(Clone, PartialEq, Message)]
pub struct HttpRequest {
    #[prost(string, tag = "2")]
    pub method: String,
    #[prost(message, repeated, tag = "3")]
    pub headers: Vec<HeaderValue>,
    #[prost(string, tag = "4")]
    pub path: String,
    #[prost(string, tag = "5")]
    pub host: String,
    #[prost(string, tag = "6")]
    pub scheme: String,
    #[prost(string, tag = "10")]
    pub protocol: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct CheckResponse {
    #[prost(message, optional, tag = "1")]
    pub status: Option<Status>,
    #[prost(message, optional, tag = "2")]
    pub denied_response: Option<DeniedHttpResponse>,
    #[prost(message, optional, tag = "3")]
    pub ok_response: Option<OkHttpResponse>,
    #[prost(message, optional, tag = "4")]
    pub dynamic_metadata: Option<Struct>,
}

/// Both `google.rpc.Status` and `HttpStatus`.
#[derive(Clone, PartialEq, Message)]
pub struct Status {
    #[prost(int32, tag = "1")]
    pub code: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct DeniedHttpResponse {
    #[prost(message, optional, tag = "1")]
    pub status: Option<Status>,
    #[prost(message, repeated, tag = "2")]
    pub headers: Vec<HeaderValueOption>,
    #[prost(string, tag = "3")]
    pub body: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct OkHttpResponse {
    #[prost(message, repeated, tag = "2")]
    pub headers: Vec<HeaderValueOption>,
}

#[derive(Clone, PartialEq, Message)]
pub struct HeaderValueOption {
    #[prost(message, required, tag = "1")]
    pub header: HeaderValue,
}

/// Also an entry of a descriptor, or of a map of strings, which has the same encoding.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct HeaderValue {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct RateLimitRequest {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(message, repeated, tag = "2")]
    pub descriptors: Vec<RateLimitDescriptor>,
    #[prost(uint32, tag = "3")]
    pub hits_addend: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct RateLimitDescriptor {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<HeaderValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RateLimitResponse {
    #[prost(int32, tag = "1")]
    pub overall_code: i32,
    #[prost(message, repeated, tag = "3")]
    pub response_headers_to_add: Vec<HeaderValue>,
}

impl RateLimitResponse {
    pub const OK: i32 = 1;
    pub const OVER_LIMIT: i32 = 2;
}

#[derive(Clone, PartialEq, Message)]
pub struct ReserveRequest {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(message, repeated, tag = "2")]
    pub descriptors: Vec<RateLimitDescriptor>,
    #[prost(uint64, tag = "3")]
    pub amount: u64,
    #[prost(message, optional, tag = "4")]
    pub ttl: Option<Duration>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReserveResponse {
    /// As [`RateLimitResponse::overall_code`].
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub reservation_id: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct CommitRequest {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(message, repeated, tag = "2")]
    pub descriptors: Vec<RateLimitDescriptor>,
    #[prost(string, tag = "3")]
    pub reservation_id: String,
    #[prost(uint64, tag = "4")]
    pub actual_amount: u64,
}
