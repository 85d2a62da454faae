//! A small HTTP server for `GET` endpoints.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{net::TcpListener, task::JoinSet};

/// Answers each request with the text that `answer` gives for its path. Dropping the future closes all connections.
pub async fn serve(listener: TcpListener, answer: impl Fn(&str) -> (StatusCode, String) + Send + Sync + 'static) {
    let answer = Arc::new(answer);
    let mut connections = JoinSet::new();
    loop {
        let stream = crate::accept(&listener).await;
        let answer = answer.clone();
        let service = service_fn(move |request| {
            let (status, text) = answer(request.uri().path());
            let mut response = Response::new(Full::new(Bytes::from(text)));
            *response.status_mut() = status;
            response
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
            std::future::ready(Ok::<_, Infallible>(response))
        });
        // The timer closes connections that never send a request.
        connections
            .spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}
