//! The service's side of the filter's calls, and the call by which one replica hands a refresh to another.

use std::{convert::Infallible, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioIo},
    server::graceful::GracefulShutdown,
};
use statute_filter_core::backend::login::{LoginRequest, LoginResponse, Method, SERVICE};
use tokio::net::TcpListener;
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

use super::LoginService;

/// Envoy takes 96 KiB of headers at the most.
const MAX_MESSAGE: usize = 256 << 10;

/// A refresh that is cut off loses its session.
const DRAIN: Duration = Duration::from_secs(20);

fn path(method: Method) -> String {
    format!("/{SERVICE}/{}", method.as_str())
}

pub(super) async fn serve(listener: TcpListener, service: Arc<LoginService>, stop: impl Future<Output = ()>) {
    let answer = service_fn(move |request: http::Request<_>| {
        let service = service.clone();
        let method = Method::ALL.into_iter().find(|method| path(*method) == request.uri().path());
        let handler = tower::service_fn(move |request: Request<LoginRequest>| {
            let service = service.clone();
            async move {
                let method = method.ok_or_else(|| Status::unimplemented("there is no such method"))?;
                Ok(Response::new(service.answer(method, request.into_inner()).await))
            }
        });
        let mut server = tonic::server::Grpc::new(ProstCodec::default()).max_decoding_message_size(MAX_MESSAGE);
        async move { Ok::<_, Infallible>(server.unary(handler, request).await) }
    });
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let stream = tokio::select! {
            stream = statute_runtime::accept(&listener) => TokioIo::new(stream),
            () = &mut stop => break,
        };
        tokio::spawn(
            connections.watch(http2::Builder::new(TokioExecutor::new()).serve_connection(stream, answer.clone())),
        );
    }
    drop(listener);
    drop(tokio::time::timeout(DRAIN, connections.shutdown()).await);
}

pub(super) async fn forward_refresh(replica: SocketAddr, request: &LoginRequest) -> anyhow::Result<LoginResponse> {
    let mut connector = HttpConnector::new();
    connector.set_connect_timeout(Some(Duration::from_secs(1)));
    connector.set_nodelay(true);
    let connection = Client::builder(TokioExecutor::new()).http2_only(true).build(connector);
    let mut client = tonic::client::Grpc::with_origin(connection, format!("http://{replica}").parse()?);
    let request = Request::new(LoginRequest { is_forwarded: true, ..request.clone() });
    Ok(client.unary(request, path(Method::Refresh).try_into()?, ProstCodec::default()).await?.into_inner())
}
