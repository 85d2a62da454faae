//! The client for the API server.
//!
//! kube's own speaks only HTTP/1.1, which takes a connection and its buffers for each watch and each write. This one shares
//! one HTTP/2 connection among them, as client-go does, and pings it to notice when it has died silently.

mod connector;
mod renamer;

use std::time::Duration;

use futures::TryStreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::{Client, Config, client::ConfigExt};
use tower::{BoxError, ServiceBuilder};

use crate::renamer::Renamer;

/// After so long a silence the server is pinged, and after as long again the connection is given up.
const PING: Duration = Duration::from_secs(15);

/// A client that makes no retries of its own, since those could outlast a Lease.
pub fn client(config: &Config) -> anyhow::Result<Client> {
    let transport = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_keep_alive_interval(PING)
        .http2_keep_alive_timeout(PING)
        .http2_keep_alive_while_idle(true)
        .build(connector::connector(config)?);
    let renamed = |body: Incoming| {
        let mut renamer = Renamer::default();
        StreamBody::new(body.into_data_stream().map_ok(move |chunk| Frame::data(renamer.pass(chunk))))
    };
    let service = ServiceBuilder::new()
        .map_response(move |response: hyper::Response<Incoming>| response.map(renamed))
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(transport);
    Ok(Client::new(service, config.default_namespace.clone()))
}
