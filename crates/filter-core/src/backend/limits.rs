//! Limitador.

use prost::Message;

use super::{
    call, header,
    proto::{self, HeaderValue, RateLimitDescriptor, RateLimitRequest, RateLimitResponse},
};
use crate::{
    Call, Expression,
    attributes::Attributes,
    config::Backend,
    table::{Limit, Unit},
};

pub(crate) struct Verdict {
    pub(crate) is_over_limit: bool,
    /// For the response, whichever that is.
    pub(crate) headers: Vec<(String, String)>,
}

/// The entries that a limit adds to the descriptor, which are none if it does not apply. It fails if an expression does.
pub(crate) fn entries(limit: &Limit, attributes: &Attributes<'_>) -> Option<Vec<HeaderValue>> {
    if !Expression::all_hold(&limit.when, attributes)? {
        return Some(Vec::new());
    }
    let counters = limit
        .counters
        .iter()
        .map(|(key, value)| Some(HeaderValue { key: key.clone(), value: value.text(attributes)? }));
    [Some(HeaderValue { key: limit.id.clone(), value: "1".into() })].into_iter().chain(counters).collect()
}

pub(crate) fn message(namespace: &str, entries: Vec<HeaderValue>) -> RateLimitRequest {
    RateLimitRequest { domain: namespace.into(), descriptors: vec![RateLimitDescriptor { entries }], hits_addend: 0 }
}

/// Asks whether a request may pass. That counts a request, and no token.
pub(crate) fn check(backend: &Backend, unit: Unit, message: &mut RateLimitRequest) -> Call {
    let (service, method, hits) = match unit {
        Unit::Requests => (proto::RATE_LIMIT, "ShouldRateLimit", 1),
        Unit::Tokens => (proto::SPLIT_RATE_LIMIT, "CheckRateLimit", 0),
    };
    message.hits_addend = hits;
    call(backend, service, method, message.encode_to_vec())
}

pub(crate) fn report(backend: &Backend, message: RateLimitRequest, tokens: u32) -> Call {
    call(
        backend,
        proto::SPLIT_RATE_LIMIT,
        "Report",
        RateLimitRequest { hits_addend: tokens, ..message }.encode_to_vec(),
    )
}

/// What an answer says, unless it is nonsense.
pub(crate) fn verdict(reply: &[u8]) -> Option<Verdict> {
    let RateLimitResponse { overall_code, response_headers_to_add } = RateLimitResponse::decode(reply).ok()?;
    [RateLimitResponse::OK, RateLimitResponse::OVER_LIMIT].contains(&overall_code).then(|| Verdict {
        is_over_limit: overall_code == RateLimitResponse::OVER_LIMIT,
        headers: response_headers_to_add.into_iter().filter_map(header).collect(),
    })
}
