//! Exports spans as OpenTelemetry's variables say. The exporter reads those for headers, timeout and compression itself.

use std::{env, time::Duration};

use anyhow::{Context, bail};
use hyper_rustls::HttpsConnectorBuilder;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_otlp::{WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::runtime::Handle;
use tonic::transport::Endpoint;

/// Where spans go.
#[derive(Debug, PartialEq, Eq)]
enum Collector {
    Grpc(String),
    Http(String),
}

struct Variables<F>(F);

impl<F: Fn(&str) -> Option<String>> Variables<F> {
    fn get(&self, name: &str) -> Option<String> {
        self.0(&format!("OTEL_{name}")).filter(|value| !value.is_empty())
    }

    fn is(&self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    /// The one for traces, or else that for all signals.
    fn of_exporter(&self, name: &str) -> Option<String> {
        self.get(&format!("EXPORTER_OTLP_TRACES_{name}")).or_else(|| self.get(&format!("EXPORTER_OTLP_{name}")))
    }

    fn collector(&self) -> anyhow::Result<Option<Collector>> {
        let is_off = self.is("SDK_DISABLED", "true") || self.is("TRACES_EXPORTER", "none");
        let Some(mut url) = self.of_exporter("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
        if !url.contains("://") {
            let is_insecure = self.of_exporter("INSECURE").is_some_and(|value| value.eq_ignore_ascii_case("true"));
            url.insert_str(0, if is_insecure { "http://" } else { "https://" });
        }
        Ok(Some(match self.of_exporter("PROTOCOL").as_deref() {
            None | Some("grpc") => Collector::Grpc(url),
            Some("http/protobuf") if self.get("EXPORTER_OTLP_TRACES_ENDPOINT").is_some() => Collector::Http(url),
            Some("http/protobuf") => Collector::Http(format!("{}/v1/traces", url.trim_end_matches('/'))),
            Some(other) => bail!("the OTLP protocol must be grpc or http/protobuf, and is {other}"),
        }))
    }

    /// The image has no certificates of its own, so the public authorities are built in.
    fn tls(&self) -> anyhow::Result<ClientConfig> {
        let certificates = |path: &str| {
            let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            all.with_context(|| format!("cannot read {path}"))
        };
        let mut roots = RootCertStore::empty();
        match self.of_exporter("CERTIFICATE") {
            Some(path) => drop(roots.add_parsable_certificates(certificates(&path)?)),
            None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        }
        #[expect(deprecated, reason = "it takes the provider that kube has")]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let Some((chain, key)) = self.of_exporter("CLIENT_CERTIFICATE").zip(self.of_exporter("CLIENT_KEY")) else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(&key).with_context(|| format!("cannot read {key}"))?;
        Ok(builder.with_client_auth_cert(certificates(&chain)?, key)?)
    }
}

/// Nothing unless an endpoint is given.
pub(super) fn provider(service: &str) -> anyhow::Result<Option<SdkTracerProvider>> {
    let variables = Variables(|name: &str| env::var(name).ok());
    let Some(collector) = variables.collector()? else { return Ok(None) };
    let connector = HttpsConnectorBuilder::new().with_tls_config(variables.tls()?).https_or_http();
    let milliseconds = variables.of_exporter("TIMEOUT").and_then(|text| text.parse().ok());
    let (builder, timeout) =
        (opentelemetry_otlp::SpanExporter::builder(), Duration::from_millis(milliseconds.unwrap_or(10_000)));
    let exporter = match collector {
        Collector::Grpc(url) => {
            let endpoint = Endpoint::from_shared(url).context("the OTLP endpoint is no URL")?.timeout(timeout);
            builder
                .with_tonic()
                .with_channel(endpoint.connect_with_connector_lazy(connector.enable_http2().build()))
                .build()?
        }
        Collector::Http(url) => {
            let client = HyperClient::new(connector.enable_http1().build(), timeout, None);
            builder.with_http().with_endpoint(url).with_http_client(client).build()?
        }
    };
    let resource =
        Resource::builder().with_service_name(variables.get("SERVICE_NAME").unwrap_or_else(|| service.into()));
    let exporter = InRuntime { exporter, runtime: Handle::current() };
    Ok(Some(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build()))
}

/// Batches are sent from a thread of the SDK's, and hyper needs tokio's timers and sockets.
#[derive(Debug)]
struct InRuntime {
    exporter: opentelemetry_otlp::SpanExporter,
    runtime: Handle,
}

impl SpanExporter for InRuntime {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.runtime.block_on(self.exporter.export(batch))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_name_the_collector() {
        let [grpc, http] = [Collector::Grpc, Collector::Http].map(|kind| move |url: &str| Some(kind(url.into())));
        for (given, expected) in [
            ("", None),
            ("ENDPOINT=", None),
            ("ENDPOINT=http://c:1", grpc("http://c:1")),
            ("ENDPOINT=http://c:1 TRACES_ENDPOINT=https://d:2", grpc("https://d:2")),
            ("ENDPOINT=c:1", grpc("https://c:1")),
            ("ENDPOINT=c:1 INSECURE=True", grpc("http://c:1")),
            ("ENDPOINT=https://c:1 INSECURE=true", grpc("https://c:1")),
            ("ENDPOINT=https://c/otlp/ PROTOCOL=http/protobuf", http("https://c/otlp/v1/traces")),
            ("TRACES_ENDPOINT=http://c/in PROTOCOL=grpc TRACES_PROTOCOL=http/protobuf", http("http://c/in")),
            ("ENDPOINT=http://c:1 SDK_DISABLED=TRUE", None),
            ("ENDPOINT=http://c:1 SDK_DISABLED=false", grpc("http://c:1")),
            ("ENDPOINT=http://c:1 TRACES_EXPORTER=none", None),
        ] {
            let variables = Variables(|name: &str| {
                let name = name.strip_prefix("OTEL_")?.trim_start_matches("EXPORTER_OTLP_");
                given.split(' ').find_map(|one| Some(one.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
            });
            assert_eq!(variables.collector().unwrap(), expected, "{given}");
        }
    }
}
