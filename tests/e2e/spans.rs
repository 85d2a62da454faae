//! Spans reach a collector, by gRPC and by HTTP, with TLS and without.

use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use http::Response;
use http_body_util::{BodyExt, Empty};
use hyper::{
    body::{Bytes, Incoming},
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::{collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span};
use prost::Message;
use statute_devcluster::{Controller, eventually};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, pki_types::PrivateKeyDer},
};

use crate::{
    manifests::{ISSUER, shop, tls},
    test_env::{TLS, TestEnv, controller},
};

#[derive(Clone)]
struct Collector {
    is_grpc: bool,
    received: Arc<Mutex<Vec<Span>>>,
}

impl Collector {
    async fn listen(self, listener: TcpListener, acceptor: Option<TlsAcceptor>) {
        while let Ok((stream, _)) = listener.accept().await {
            match &acceptor {
                Some(acceptor) => self.serve(acceptor.accept(stream).await.unwrap()).await,
                None => self.serve(stream).await,
            }
        }
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let (collector, stream) = (self.clone(), TokioIo::new(stream));
        let service = service_fn(move |request| collector.clone().collect(request));
        drop(if self.is_grpc {
            http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await
        } else {
            http1::Builder::new().serve_connection(stream, service).await
        });
    }

    async fn collect(self, request: http::Request<Incoming>) -> anyhow::Result<Response<Empty<Bytes>>> {
        ensure!(request.headers()["x-team"] == "edge" && (self.is_grpc || request.uri().path() == "/v1/traces"));
        let body = request.into_body().collect().await?.to_bytes();
        // A gRPC message has five bytes before it.
        let export = ExportTraceServiceRequest::decode(&body[if self.is_grpc { 5 } else { 0 }..])?;
        let spans = export.resource_spans.into_iter().flat_map(|spans| spans.scope_spans).flat_map(|spans| spans.spans);
        self.received.lock().unwrap().extend(spans);
        Ok(Response::builder().header("grpc-status", "0").body(Empty::new())?)
    }

    fn has_the_policys_way(&self) -> anyhow::Result<()> {
        let received = self.received.lock().ok().context("the collector failed")?;
        let says = |span: &Span, texts: &[&str]| {
            texts.iter().all(|text| format!("{:?}", span.attributes).contains(&format!("{text:?}")))
        };
        let parent = |child: &Span| received.iter().find(|span| span.span_id == child.parent_span_id);
        let mut writes =
            received.iter().filter(|span| span.name == "write" && says(span, &["TLSPolicy shop/all", "Status"]));
        let judged = writes.next().and_then(parent).context("no status write has a parent")?;
        ensure!(judged.name == "judge" && parent(judged).is_some_and(|pass| pass.name == "reconcile"), "{judged:?}");
        let seen = received
            .iter()
            .find(|span| says(span, &["TLSPolicy shop/all", "seen"]))
            .context("the policy was never seen")?;
        ensure!(
            parent(seen).is_some()
                && received.iter().any(|span| says(span, &["Certificate shop/gw-web"]) && parent(span).is_some())
        );
        Ok(())
    }
}

#[tokio::test]
async fn spans_show_a_policys_way_from_its_event_to_its_status_and_are_flushed_at_shutdown() {
    let (env, pair) = (TestEnv::new().await, rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let (authority, key) = (env.cluster.folder().join("collector.crt"), pair.signing_key.serialize_der());
    std::fs::write(&authority, pair.cert.pem()).unwrap();
    #[expect(deprecated, reason = "it takes the provider that kube has")]
    let config = ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(vec![pair.cert.der().clone()], PrivateKeyDer::Pkcs8(key.into())).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    for (hours, (scheme, protocol)) in (2..).zip([("http://", ""), ("", "grpc"), ("https://", "http/protobuf")]) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut command = controller(TLS);
        command
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{scheme}{}", listener.local_addr().unwrap()))
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_EXPORTER_OTLP_CERTIFICATE", &authority)
            .env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=edge")
            .env("OTEL_BSP_SCHEDULE_DELAY", "3600000");
        let collector = Collector { is_grpc: !protocol.starts_with("http"), received: Arc::default() };
        tokio::spawn(collector.clone().listen(listener, (scheme != "http://").then(|| acceptor.clone())));

        let mut controller = Controller::start(&env.cluster, command, None).await.unwrap();
        env.apply(&[&shop("istio"), ISSUER, &tls("all", "gw", &format!("{hours}h"))]).await;
        env.active("TLSPolicy shop/all").await;
        assert!(controller.stop().await.unwrap().success());
        eventually("the spans", async || collector.has_the_policys_way().with_context(|| controller.log()))
            .await
            .unwrap();
        assert!(env.get("Lease statute-system/tlspolicy-controller").await["spec"]["holderIdentity"].is_null());
    }
}
