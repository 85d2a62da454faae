//! An HTTP server on loopback, and gRPC on top of it.

use std::{convert::Infallible, net::SocketAddr};

use http::{HeaderMap, HeaderValue, Request, Response, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::{
    body::{Bytes, Incoming},
    service::service_fn,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{net::TcpListener, task::JoinSet};

pub(crate) const ANY_PORT: &str = "127.0.0.1:0";

pub(crate) type Body = BoxBody<Bytes, Infallible>;

/// A server for HTTP/1.1 and HTTP/2. Dropping it closes its connections.
pub struct Server {
    address: SocketAddr,
    _task: JoinSet<()>,
}

impl Server {
    /// A gRPC server. `answer` gets a call's path and message, and gives none for a method that it lacks.
    pub async fn grpc<F: Future<Output = Option<Vec<u8>>> + Send + 'static>(
        answer: impl Fn(&str, Bytes) -> F + Clone + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        /// A flag for compression, and the message's length.
        const FRAME: usize = 5;
        Self::start(ANY_PORT, move |request| {
            let reply = answer(request.uri().path(), request.body().slice(FRAME.min(request.body().len())..));
            async move {
                let reply = reply.await;
                let status = HeaderValue::from(if reply.is_some() { 0 } else { 12 });
                let framed = reply.map(|reply| {
                    let length = u32::try_from(reply.len()).unwrap_or_default().to_be_bytes();
                    [&[0][..], &length, &reply].concat()
                });
                let trailers = HeaderMap::from_iter([(http::HeaderName::from_static("grpc-status"), status)]);
                let body = Full::from(framed.unwrap_or_default()).with_trailers(std::future::ready(Some(Ok(trailers))));
                typed("application/grpc", body.boxed())
            }
        })
        .await
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub(crate) async fn start<F: Future<Output = Response<Body>> + Send + 'static>(
        address: &str,
        answer: impl Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let (address, mut task) = (listener.local_addr()?, JoinSet::new());
        let service = service_fn(move |request: Request<Incoming>| {
            let (answer, (head, body)) = (answer.clone(), request.into_parts());
            async move { Ok::<_, hyper::Error>(answer(Request::from_parts(head, body.collect().await?.to_bytes())).await) }
        });
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                let service = service.clone();
                connections.spawn(async move {
                    stream.set_nodelay(true)?;
                    auto::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await
                });
            }
        });
        Ok(Self { address, _task: task })
    }
}

pub(crate) fn typed<B>(content_type: &'static str, body: B) -> Response<B> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
