//! Connects to the API server, through the kubeconfig's proxy if it has one.

use std::time::Duration;

use anyhow::ensure;
use hyper::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::connect::{HttpConnector, proxy::Tunnel},
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use kube::{Config, client::ConfigExt};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceBuilder, ServiceExt, util::BoxCloneSyncService};

/// A server that takes a connection and then says nothing must not hold up those that wait to share it.
const DEADLINE: Duration = Duration::from_secs(15);

type Connector<S> = BoxCloneSyncService<Uri, MaybeHttpsStream<S>, BoxError>;
type Tcp = TokioIo<TcpStream>;

pub(crate) fn connector(config: &Config) -> anyhow::Result<Connector<MaybeHttpsStream<Tcp>>> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = &config.tls_server_name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
    }
    let tls: HttpsConnector<_> = builder.enable_all_versions().wrap_connector(stream(config)?);
    Ok(Connector::new(ServiceBuilder::new().timeout(DEADLINE).service(tls)))
}

fn stream(config: &Config) -> anyhow::Result<Connector<Tcp>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let matcher = config.proxy_url.as_ref().map(|url| Matcher::builder().all(url.to_string()).build());
    let Some(proxy) = matcher.and_then(|matcher| matcher.intercept(&config.cluster_url)) else {
        ensure!(config.proxy_url.is_none(), "the proxy's URL must begin with http:// or https://");
        return Ok(Connector::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    ensure!(matches!(proxy.uri().scheme_str(), Some("http" | "https")), "a SOCKS proxy is not supported");
    let mut tunnel = Tunnel::new(proxy.uri().clone(), config.rustls_https_connector_with_connector(tcp)?);
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    Ok(Connector::new(tunnel.map_err(BoxError::from)))
}
