//! Logs, and spans over OTLP.

use std::{io, time::Duration};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use statute_policy::LogFormat;
use tracing::Level;
use tracing_subscriber::{EnvFilter, Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::telemetry::otlp;

/// kube's watcher repeats faults that we report with more context.
const DEFAULT_FILTER: &str = "info,kube_runtime=error,kube_client=off";

/// The target of the spans that each waiting policy holds. They are exported, but made for the log only at `debug`.
pub(crate) const PER_POLICY: &str = "statute::policy";

const FLUSH_DEADLINE: Duration = Duration::from_secs(2);

pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Call it inside the async runtime, which the exporter needs.
    pub(crate) fn start(service: &str, format: LogFormat) -> anyhow::Result<Self> {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_FILTER.into());
        let log = fmt::layer().with_writer(io::stderr).with_target(false);
        let log = if format == LogFormat::Json {
            log.json().flatten_event(true).with_span_list(false).boxed()
        } else {
            log.boxed()
        };
        let (provider, fault) = otlp::provider(service).map_or_else(|error| (None, Some(error)), |found| (found, None));
        // Only our own spans: those of the exporter's transport would feed on themselves.
        let ours = Targets::new().with_target("statute", Level::INFO).with_target(PER_POLICY, Level::DEBUG);
        let spans = provider
            .as_ref()
            .map(|provider| tracing_opentelemetry::layer().with_tracer(provider.tracer("statute")).with_filter(ours));
        tracing_subscriber::registry().with(log.with_filter(filter)).with(spans).try_init()?;
        if let Some(error) = fault {
            tracing::warn!(error = format!("{error:#}"), "no spans are exported");
        }
        Ok(Self(provider))
    }

    pub(crate) async fn flush(self) {
        let Some(provider) = self.0 else { return };
        // Flushing blocks, which no async code may do.
        if let Ok(Err(error)) =
            tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_DEADLINE)).await
        {
            tracing::warn!(%error, "some spans were not exported");
        }
    }
}
