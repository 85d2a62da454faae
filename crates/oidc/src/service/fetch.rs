//! Calls to providers. Their URLs are a tenant's input, so each call is bounded, goes only where the platform team allows, and
//! follows no redirect.

use std::{io, path::Path, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use openidconnect::AsyncHttpClient;
use serde::de::DeserializeOwned;
use statute_topology::Hostname;
use tokio_rustls::rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::url::Url;

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 128 << 10;

/// A pattern for the scheme, the host and the port of a URL.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    is_https: bool,
    host: Hostname,
    /// Absent for any.
    port: Option<u16>,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rest, any_port) = text.strip_suffix(":*").map_or((text, false), |rest| (rest, true));
        let url = Url::parse(&rest.replacen("://*", "://wildcard", 1)).filter(|url| url.path == "/");
        let url = url.ok_or("write it as https://id.example.com, https://*.example.com or http://id.internal:*")?;
        let host = if rest.contains("://*") { url.host.replacen("wildcard", "*", 1) } else { url.host };
        Ok(Self { is_https: url.is_https, host: host.as_str().into(), port: (!any_port).then_some(url.port) })
    }
}

impl Origin {
    fn covers(&self, url: &Url) -> bool {
        self.is_https == url.is_https
            && self.host.covers(&url.host.as_str().into())
            && self.port.is_none_or(|port| port == url.port)
    }
}

#[derive(Clone)]
pub(super) struct Fetcher {
    allowed: Arc<[Origin]>,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

impl Fetcher {
    pub(super) fn new(allowed: Vec<Origin>, authorities: Option<&Path>) -> anyhow::Result<Self> {
        let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
        if let Some(file) = authorities {
            let unreadable = || format!("cannot read {} (--provider-ca-file)", file.display());
            let found: Result<Vec<_>, _> = CertificateDer::pem_file_iter(file).with_context(unreadable)?.collect();
            let (added, _) = roots.add_parsable_certificates(found.with_context(unreadable)?);
            ensure!(added > 0, "{}: it has no certificate", unreadable());
        }
        #[expect(deprecated, reason = "it takes the provider that kube has")]
        let tls = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        // A code or a refresh token cannot be sent twice, so no call risks a connection that the provider has just closed.
        Ok(Self {
            allowed: allowed.into(),
            client: Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector),
        })
    }

    pub(super) fn permit(&self, text: &str) -> anyhow::Result<()> {
        let url = Url::parse(text).with_context(|| format!("{text:.200} is no http or https URL"))?;
        let is_allowed = self.allowed.iter().any(|origin| origin.covers(&url));
        ensure!(is_allowed, "{} is not among the login service's --allowed-providers", url.base);
        Ok(())
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, url: &str) -> anyhow::Result<T> {
        let request = Request::get(url).header("accept", "application/json").body(Vec::new())?;
        let response = self.send(request).await?;
        ensure!(response.status().is_success(), "{url} answers {}", response.status());
        // The parser's message could quote what a tenant must not read.
        serde_json::from_slice(response.body())
            .ok()
            .with_context(|| format!("{url} does not answer as an OpenID Connect provider"))
    }

    async fn send(&self, request: Request<Vec<u8>>) -> io::Result<Response<Vec<u8>>> {
        let url = request.uri().to_string();
        self.permit(&url).map_err(io::Error::other)?;
        let call = async {
            let (head, body) = self.client.request(request.map(Full::from)).await?.into_parts();
            let is_passing = head.status.is_server_error() || head.status == StatusCode::TOO_MANY_REQUESTS;
            ensure!(!is_passing, "it answers {}", head.status);
            let body = Limited::new(body, MAX_REPLY).collect().await.map_err(|error| anyhow!(error))?;
            anyhow::Ok(Response::from_parts(head, body.to_bytes().into()))
        };
        let result =
            tokio::time::timeout(DEADLINE, call).await.unwrap_or_else(|_| Err(anyhow!("no answer in {DEADLINE:?}")));
        result.map_err(|error| io::Error::other(format!("{url} cannot be reached: {}", error.root_cause())))
    }
}

impl<'a> AsyncHttpClient<'a> for Fetcher {
    type Error = io::Error;
    type Future = BoxFuture<'a, io::Result<Response<Vec<u8>>>>;

    fn call(&'a self, request: Request<Vec<u8>>) -> Self::Future {
        Box::pin(self.send(request))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_covers_only_what_it_names() {
        for (origin, url, is_covered) in [
            ("https://*:*", "https://10.0.0.1:8443/a", true),
            ("https://*:*", "http://id.test/", false),
            ("https://*.test", "https://ID.test/a", true),
            ("https://*.test", "https://id.test:8443", false),
            ("https://*.test", "https://id.test.example.com", false),
            ("https://id.test/", "https://an-id.test", false),
            ("http://id.test:8080", "http://id.test:8080/a", true),
        ] {
            assert_eq!(
                origin.parse::<Origin>().unwrap().covers(&Url::parse(url).unwrap()),
                is_covered,
                "{origin} and {url}"
            );
        }
        assert!(
            ["id.test", "https://id.test/realm", "https://id.*.test"]
                .iter()
                .all(|text| text.parse::<Origin>().is_err())
        );
    }
}
