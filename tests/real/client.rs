//! Sends a request to a gateway, with any Host and any name in the TLS handshake.

use std::sync::Arc;

use anyhow::Context;
use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::{
    TlsConnector,
    rustls::{ClientConfig, RootCertStore},
};

use crate::servers::CERTIFICATE;

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) port: u16,
    sni: Option<String>,
    method: String,
    host: String,
    path: String,
    headers: Vec<(String, Vec<u8>)>,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Reply {
    /// A header as the backend received it.
    pub(crate) fn echoed(&self, name: &str) -> Option<String> {
        serde_json::from_str::<Value>(&self.body).ok()?["headers"][name].as_str().map(Into::into)
    }
}

/// `GET http://<host><path>`.
pub(crate) fn get(host: &str, path: &str) -> Call {
    Call { port: 80, sni: None, method: "GET".into(), host: host.into(), path: path.into(), headers: Vec::new() }
}

impl Call {
    pub(crate) fn method(self, method: &str) -> Self {
        Self { method: method.into(), ..self }
    }

    pub(crate) fn tls(self, sni: &str) -> Self {
        Self { port: 443, sni: Some(sni.into()), ..self }
    }

    pub(crate) fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    pub(crate) fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.into(), value.as_ref().into()));
        self
    }

    /// With the API key that [`crate::cases::KEY_RULE`] takes.
    pub(crate) fn keyed(self) -> Self {
        self.header("x-api-key", "secret")
    }

    pub(crate) async fn send(&self) -> anyhow::Result<Reply> {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).await?;
        let Some(sni) = &self.sni else { return self.over(stream).await };
        let mut roots = RootCertStore::empty();
        roots.add(CERTIFICATE.cert.der().clone())?;
        #[expect(deprecated, reason = "it takes the provider that kube has")]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        self.over(TlsConnector::from(Arc::new(config)).connect(sni.clone().try_into()?, stream).await?).await
    }

    async fn over(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> anyhow::Result<Reply> {
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let mut request = http::Request::builder().method(&*self.method).uri(&self.path).header("host", &self.host);
        for (name, value) in &self.headers {
            request = request.header(name, HeaderValue::from_bytes(value)?);
        }
        let body = Full::new(Bytes::from_static(if self.method == "POST" { b"{}" } else { b"" }));
        let (head, body) = sender.send_request(request.body(body)?).await?.into_parts();
        let body = String::from_utf8(body.collect().await?.to_bytes().into()).context("the body is no text")?;
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }
}
