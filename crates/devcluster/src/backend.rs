//! The service behind a gateway: it echoes the request, or plays a model's API.

use std::{collections::BTreeMap, io::Read, time::Duration};

use flate2::{Compression, read::GzEncoder};
use futures::{StreamExt, stream};
use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING},
};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use serde_json::json;

use crate::{
    Server, llm,
    servers::{ANY_PORT, Body, typed},
};

impl Server {
    /// A backend that answers as [`echo`] does, or as the [`llm`] mock if the request has the header `x-mock`.
    ///
    /// That header lists quirks. With `gzip` it compresses unasked, and with `fail` it answers 503. With `stall` it sends
    /// three parts and no more. `repeats=N` lengthens the text, and with `paced` each part waits for a millisecond.
    pub async fn echo() -> anyhow::Result<Self> {
        Self::echo_at(ANY_PORT).await
    }

    /// The same at some address.
    pub async fn echo_at(address: &str) -> anyhow::Result<Self> {
        let answer = |request| mock(&request).unwrap_or_else(|| echo(&request).map(|body| Full::new(body).boxed()));
        Self::start(address, move |request| std::future::ready(answer(request))).await
    }
}

/// The request as JSON, each header with all of its values, in a reply that says it cost 40 tokens.
pub fn echo(request: &Request<Bytes>) -> Response<Bytes> {
    let values = |name| {
        let all = request.headers().get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        all.collect::<Vec<_>>().join(",")
    };
    let headers: BTreeMap<_, _> = request.headers().keys().map(|name| (name.as_str(), values(name))).collect();
    let echoed = json!({
        "method": request.method().as_str(),
        "path": request.uri().path_and_query().map(http::uri::PathAndQuery::as_str),
        "headers": headers,
        "body": String::from_utf8_lossy(request.body()),
        "usage": {"total_tokens": 40},
    });
    typed("application/json", format!("{echoed}\n").into())
}

fn mock(request: &Request<Bytes>) -> Option<Response<Body>> {
    let quirks = request.headers().get("x-mock")?.to_str().ok()?;
    let has = |quirk| quirks.split(',').any(|given| given == quirk);
    let repeats = quirks.split(',').find_map(|quirk| quirk.strip_prefix("repeats=")?.parse().ok()).unwrap_or(1);
    let (path, body) = (request.uri().path_and_query()?.as_str(), serde_json::from_slice(request.body()).ok()?);
    let reply = llm::reply(path, &body, repeats)?;
    let accepted = request.headers().get(ACCEPT_ENCODING).and_then(|codings| codings.to_str().ok());
    let compresses = has("gzip") || accepted.is_some_and(|codings| codings.contains("gzip"));
    let mut parts: Vec<Vec<u8>> = reply.parts.into_iter().map(Into::into).collect();
    if compresses {
        let (plain, mut packed) = (parts.concat(), Vec::new());
        GzEncoder::new(&*plain, Compression::fast()).read_to_end(&mut packed).ok()?;
        parts = vec![packed];
    }
    let (is_paced, stalls) = (has("paced"), has("stall"));
    let frames = stream::iter(parts).take(if stalls { 3 } else { usize::MAX }).then(move |part| async move {
        if is_paced {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(Frame::data(part.into()))
    });
    let body = StreamBody::new(frames.chain(stream::pending().take(stalls.into())));
    let mut response = typed(reply.content_type, BodyExt::boxed(body));
    response.headers_mut().extend(compresses.then(|| (CONTENT_ENCODING, HeaderValue::from_static("gzip"))));
    *response.status_mut() = if has("fail") { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    Some(response)
}
