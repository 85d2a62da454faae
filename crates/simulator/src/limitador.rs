//! Limitador's gRPC methods, on the `limitador` crate.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
};

use anyhow::Context as _;
use limitador::{
    RateLimiter,
    limit::{Context, Limit},
};
use prost::Message;
use serde::Deserialize;
use serde_json::Value;
use statute_filter_core::{
    Call,
    backend::proto::{
        CommitRequest, HeaderValue, RateLimitDescriptor, RateLimitRequest, RateLimitResponse, ReserveRequest,
        ReserveResponse,
    },
};

/// The crate reads the clock. Windows that are longer by so many seconds keep time standing still, on any machine.
const STANDSTILL: u64 = 24 * 3600;

/// Far more than one caller's requests can use.
const MAX_COUNTERS: u64 = 100_000;

/// Limitador's list, by namespace.
#[derive(Default)]
pub(crate) struct Limits(HashMap<String, Vec<Entry>>);

/// Parsing its CEL costs far more than counting, so that is done once, when a request first needs it.
struct Entry {
    given: Value,
    parsed: OnceCell<Option<Limit>>,
}

impl Limits {
    pub(crate) fn new(entries: Vec<Value>) -> Self {
        let mut limits = Self::default();
        for mut entry in entries {
            if let Some(seconds) = entry.get_mut("seconds") {
                *seconds = seconds.as_u64().unwrap_or_default().saturating_add(STANDSTILL).into();
            }
            let namespace = entry.get("namespace").and_then(Value::as_str).unwrap_or_default();
            limits.0.entry(namespace.into()).or_default().push(Entry { given: entry, parsed: OnceCell::new() });
        }
        limits
    }
}

/// What some requests have used. The default is nothing.
#[derive(Default)]
pub struct Counters {
    limiter: Option<RateLimiter>,
    loaded: HashSet<String>,
    /// The first call that Authorino may have cached something of, in words.
    pub(crate) cached: Option<String>,
    /// Why they may be wrong.
    pub(crate) doubt: Option<String>,
}

impl Counters {
    pub(crate) fn answer(&mut self, limits: &Limits, call: &Call) -> anyhow::Result<Vec<u8>> {
        /// How every method's request begins.
        #[derive(Message)]
        struct Domain {
            #[prost(string, tag = "1")]
            name: String,
        }
        let (limiter, Domain { name }) =
            (self.limiter.get_or_insert_with(|| RateLimiter::new(MAX_COUNTERS)), Domain::decode(&*call.message)?);
        for entry in limits.0.get(&name).filter(|_| self.loaded.insert(name.clone())).into_iter().flatten() {
            let limit = entry.parsed.get_or_init(|| Limit::deserialize(&entry.given).ok());
            limiter.add_limit(limit.clone().context("Limitador cannot read a limit")?);
        }
        answer(limiter, call.method, &call.message, false).context("Limitador cannot evaluate a limit")
    }
}

/// The encoded reply to a call, unless that fails. `gives_headers` is whether Limitador has `rateLimitHeaders`.
pub fn answer(limiter: &RateLimiter, method: &str, message: &[u8], gives_headers: bool) -> Option<Vec<u8>> {
    match method {
        "Reserve" => {
            let ReserveRequest { domain, descriptors, amount, ttl } = ReserveRequest::decode(message).ok()?;
            let ttl = ttl.and_then(|ttl| ttl.try_into().ok());
            let result = limiter.reserve(&domain.into(), &context(descriptors), amount, ttl).ok()?;
            let reservation_id = result.reservation_id.map(|id| id.to_string()).unwrap_or_default();
            Some(ReserveResponse { code: code(result.limited), reservation_id }.encode_to_vec())
        }
        "Commit" => {
            let CommitRequest { domain, descriptors, reservation_id, actual_amount } =
                CommitRequest::decode(message).ok()?;
            let (id, context) = (reservation_id.into(), context(descriptors));
            limiter.commit_reservation(&domain.into(), &context, Some(&id), actual_amount).ok().map(|_| Vec::new())
        }
        _ => Some(count(limiter, method, RateLimitRequest::decode(message).ok()?, gives_headers)?.encode_to_vec()),
    }
}

fn count(
    limiter: &RateLimiter,
    method: &str,
    request: RateLimitRequest,
    gives_headers: bool,
) -> Option<RateLimitResponse> {
    let (namespace, hits) = (request.domain.into(), request.hits_addend.max(1).into());
    let (context, mut headers) = (context(request.descriptors), Vec::new());
    let is_limited = match method {
        "ShouldRateLimit" => {
            let mut result = limiter.check_rate_limited_and_update(&namespace, &context, hits).ok()?;
            let given = result.response_header().into_iter().filter(|_| gives_headers);
            headers.extend(given.map(|(key, value)| HeaderValue { key, value }));
            result.limited
        }
        "CheckRateLimit" => limiter.is_rate_limited(&namespace, &context, 1).ok()?.limited,
        "Report" => limiter.update_counters(&namespace, &context, hits).map(|()| false).ok()?,
        _ => return None,
    };
    Some(RateLimitResponse { overall_code: code(is_limited), response_headers_to_add: headers })
}

fn context(descriptors: Vec<RateLimitDescriptor>) -> Context<'static> {
    let entries =
        descriptors.into_iter().map(|one| one.entries.into_iter().map(|entry| (entry.key, entry.value)).collect());
    let mut context = Context::default();
    context.list_binding("descriptors".into(), entries.collect());
    context
}

fn code(is_limited: bool) -> i32 {
    if is_limited { RateLimitResponse::OVER_LIMIT } else { RateLimitResponse::OK }
}
