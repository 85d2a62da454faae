//! A service that runs beside a controller, as a subcommand of its binary. All its replicas serve, so it has no Lease.

use std::{env, net::SocketAddr, process::ExitCode, sync::Arc};

use clap::{Args, Command, FromArgMatches};
use http::StatusCode;
use kube::Client;
use prometheus::{IntCounterVec, Opts, Registry, TextEncoder};
use statute_policy::{Controller, DEFAULT_NAMESPACE, LogFormat, Watches};
use tokio::task::JoinSet;

use crate::{
    cache::watcher::Watcher,
    process::{self, beside_task_thread, connect, exit_code, stop_signal},
    telemetry::endpoints::probe,
};

/// What such a service implements.
pub trait Service: Sized + Send + Sync + 'static {
    /// The subcommand.
    const NAME: &'static str;
    /// One line for `--help`.
    const ABOUT: &'static str;
    /// Its own flags.
    type Flags: Args;

    /// Says what to watch and to count. `namespace` is Statute's own.
    fn new(
        flags: Self::Flags,
        namespace: &str,
        client: Client,
        watches: &mut Watches,
        metrics: &Registry,
    ) -> anyhow::Result<Self>;

    /// Why it cannot serve yet, though every watch has listed.
    fn reason_not_ready(&self) -> Option<String>;

    /// The answer for a path of its own on the port of the metrics.
    fn get(&self, path: &str) -> Option<String>;

    /// Serves until `stop`, and then finishes what it has begun.
    fn run(self: Arc<Self>, stop: impl Future<Output = ()>) -> impl Future<Output = anyhow::Result<()>>;
}

#[derive(Args)]
struct Arguments<F: Args> {
    /// Statute's own namespace
    #[arg(long, env = "STATUTE_NAMESPACE", default_value = DEFAULT_NAMESPACE)]
    namespace: String,

    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "STATUTE_METRICS_ADDR", default_value = "0.0.0.0:8080", value_name = "HOST:PORT", value_parser = statute_policy::listen_address)]
    metrics_addr: SocketAddr,

    /// The format of the log, which goes to standard error
    #[arg(long, env = "STATUTE_LOG_FORMAT", value_enum, default_value_t = LogFormat::Text)]
    log_format: LogFormat,

    #[command(flatten)]
    own: F,
}

/// As [`crate::main`], with a further subcommand.
pub fn main_with_service<C: Controller, S: Service>(name: &'static str, version: &'static str) -> ExitCode {
    let command = Arguments::<S::Flags>::augment_args(Command::new(S::NAME)).about(S::ABOUT).args_override_self(true);
    if env::args_os().nth(1).is_none_or(|first| first != S::NAME) {
        return process::main_with::<C>(name, version, Some(command));
    }
    let matches = command.bin_name(format!("{name} {}", S::NAME)).get_matches_from(env::args_os().skip(1));
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    exit_code(name, beside_task_thread(name, arguments.log_format, run::<S>(version, arguments)))
}

async fn run<S: Service>(version: &str, arguments: Arguments<S::Flags>) -> anyhow::Result<()> {
    let (stop, (client, listener)) = (stop_signal()?, connect(arguments.metrics_addr).await?);
    let (mut watches, registry, mut tasks) = (Watches::default(), Registry::new(), JoinSet::new());
    let errors = Opts::new("statute_watch_errors_total", "Failed lists and watches.").const_label("kind", S::NAME);
    let errors = IntCounterVec::new(errors, &["resource"])?;
    registry.register(Box::new(errors.clone()))?;
    let service = Arc::new(S::new(arguments.own, &arguments.namespace, client.clone(), &mut watches, &registry)?);
    for watch in watches.iter() {
        tasks.spawn(
            Watcher::new(watch.clone(), client.clone(), errors.with_label_values(&[watch.resource.plural])).run(),
        );
    }
    tracing::info!(version, metrics = %listener.local_addr()?, "started");
    let own = service.clone();
    tasks.spawn(crate::serve(listener, move |path| match path {
        "/healthz" => probe(None),
        "/readyz" => {
            let unlisted = watches.unlisted().next().map(|resource| format!("not listed yet: {}", resource.plural));
            probe(unlisted.or_else(|| own.reason_not_ready()))
        }
        "/metrics" => (StatusCode::OK, TextEncoder.encode_to_string(&registry.gather()).unwrap_or_default()),
        _ => own.get(path).map_or((StatusCode::NOT_FOUND, String::new()), |text| (StatusCode::OK, text)),
    }));
    tokio::select! {
        result = service.run(stop) => result,
        Some(ended) = tasks.join_next() => anyhow::bail!("a watch or the metrics server ended: {ended:?}"),
    }
}
