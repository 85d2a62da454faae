//! A controller's process, from its flags to its shutdown.

use std::{
    env,
    io::Write as _,
    net::Ipv4Addr,
    pin::pin,
    process::ExitCode,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use kube::Config;
use statute_object::{Digest, Key};
use statute_status::Mode;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
    time::{self, Instant},
};

use crate::{
    Cache, Controller, Flags, PolicyKind, Selection, Watches,
    endpoints::{Readiness, endpoints},
    lease::{Claim, Elector},
    marks::{self, Markable, Reach},
    metrics::Metrics,
    observer::observe,
    schema::Schema,
    stored::{Gist, Stored},
    telemetry::Telemetry,
    term::Term,
    writer::Writer,
};

const RELEASE_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments<F: clap::Args> {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Flags,
    #[command(flatten)]
    own: F,
}

#[derive(Subcommand)]
enum Command {
    /// Print this kind's CustomResourceDefinition
    Crd,
    /// Remove all that this controller has programmed, and its statuses. Stop the controller first
    Retire,
}

/// Runs a controller until SIGTERM or Ctrl-C. `name` and `version` are those of its binary.
pub fn main<C: Controller>(name: &'static str, version: &'static str) -> ExitCode {
    let about = format!("Programs {} objects and reports their status", C::Kind::RESOURCE.kind);
    let command = Arguments::<C::Flags>::command().name(name).version(version).about(about).long_about(None);
    let mut arguments =
        Arguments::<C::Flags>::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    if matches!(arguments.command, Some(Command::Retire)) {
        let flags = &mut arguments.common;
        (flags.retiring, flags.read_only, flags.grace_period) = (true, false, Duration::ZERO);
        flags.metrics_addr = (Ipv4Addr::LOCALHOST, 0).into();
    }
    let result = match arguments.command {
        Some(Command::Crd) => crate::crd::<C::Kind>().and_then(|crd| Ok(std::io::stdout().write_all(crd.as_bytes())?)),
        // One thread is enough, since the API server sets the pace, and it keeps the process small.
        None | Some(Command::Retire) => {
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
                runtime.block_on(async {
                    let telemetry = Telemetry::start(name, arguments.common.log_format)?;
                    let result = run::<C>(name, version, &arguments.common, arguments.own).await;
                    telemetry.flush().await;
                    result
                })
            })
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("{name}: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// What outlives a term as leader.
pub(crate) struct Shared<C: Controller> {
    pub(crate) identity: String,
    pub(crate) watches: Arc<Watches>,
    pub(crate) policies: Cache<Stored<C::Kind>>,
    pub(crate) caches: C::Caches,
    pub(crate) writer: Writer,
    pub(crate) flags: Flags,
    pub(crate) markable: Markable,
    pub(crate) readiness: Arc<Readiness<C::Kind>>,
    /// With `--read-only`, the statuses that would be written.
    pub(crate) observed: Arc<Mutex<Option<Observed>>>,
}

type Observed = Vec<(Key, Mode, Gist)>;

async fn run<C: Controller>(name: &str, version: &str, flags: &Flags, own: C::Flags) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let config = Config::infer().await.context("found no cluster: set KUBECONFIG, or run in a pod")?;
    let client = crate::client(config).context("cannot set up a client for the cluster")?;
    let listener = TcpListener::bind(flags.metrics_addr)
        .await
        .with_context(|| format!("cannot listen on {} (--metrics-addr)", flags.metrics_addr))?;

    let metrics = Arc::new(Metrics::new(C::Kind::RESOURCE, C::Kind::HAS_MODE, version)?);
    let mut watches = Watches::default();
    let (policies, caches) = (watches.add(C::Kind::RESOURCE, Selection::default()), C::watch(own, flags, &mut watches));
    let markable =
        marks::watch::<C::Kind>(if flags.read_only { Reach::None } else { flags.mark_affected }, &mut watches);
    let (watches, schema) = (Arc::new(watches), (!flags.read_only).then(Schema::default));
    let shared = Shared::<C> {
        identity: identity(),
        readiness: Arc::new(Readiness { watches: watches.clone(), policies: policies.clone(), schema: schema.clone() }),
        flags: flags.clone(),
        observed: Arc::default(),
        policies,
        caches,
        markable,
        watches,
        writer: Writer { client: client.clone(), name: name.into(), metrics: metrics.clone() },
    };
    tracing::info!(version, identity = shared.identity, metrics = %listener.local_addr()?, "started");
    let mut tasks = JoinSet::new();
    shared.watches.start(&client, &metrics, &mut tasks);
    tasks.spawn(crate::serve(listener, endpoints(&shared)));

    if let Some(schema) = schema {
        tasks.spawn(schema.follow(client.clone(), C::Kind::RESOURCE, shared.watches.waker()));
    }

    let (claim, claims) = watch::channel(None);
    let mut elector = (flags.leader_elect && !flags.read_only)
        .then(|| Elector::new(client, &flags.namespace, name, shared.identity.clone(), flags.lease_duration));
    let elect = async {
        if flags.read_only {
            match observe(&shared).await {}
        }
        // A replica that cannot list would hold the Lease and do nothing with it.
        while shared.readiness.objection().is_some() {
            shared.watches.waker().woken().await;
        }
        let Some(elector) = &mut elector else {
            claim.send_replace(Some(Claim::unopposed()));
            return std::future::pending().await;
        };
        if flags.retiring {
            tracing::info!("waiting for the Lease, which a controller that is still running will not give up");
        }
        elector.run(&claim).await;
        std::future::pending().await
    };
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let (quiet, retirement) = tokio::select! {
        ended = lead_when_elected(&shared, claims, stop) => ended,
        never = elect => never,
        // A controller that has lost a watch would go on reporting from a frozen cache.
        Some(ended) = tasks.join_next() => anyhow::bail!("a watch or the metrics server ended: {ended:?}"),
    };

    // If a write may still land, the Lease is left to run out instead.
    if let Some(elector) = elector.as_mut().filter(|_| quiet && claim.borrow().is_some())
        && !matches!(time::timeout(RELEASE_DEADLINE, elector.release()).await, Ok(Ok(())))
    {
        tracing::warn!("cannot release the Lease; a standby will take over when it runs out");
    }
    tracing::info!("stopped");
    if flags.retiring { retirement.context("interrupted before all was removed; run retire again")? } else { Ok(()) }
}

/// Serves one term after another until `stop`, and returns whether no write is left under way, and how `retire` ended.
async fn lead_when_elected<C: Controller>(
    shared: &Shared<C>,
    mut claims: watch::Receiver<Option<Claim>>,
    stop: impl Future<Output = ()>,
) -> (bool, Option<anyhow::Result<()>>) {
    let mut stop = pin!(stop);
    loop {
        let elected = claims.wait_for(|claim| claim.is_some_and(|claim| Instant::now() < claim.start_by));
        let number = tokio::select! {
            Ok(claim) = elected => claim.map_or(0, |claim| claim.term),
            () = &mut stop => return (true, None),
        };
        tracing::info!("leading");
        shared.writer.metrics.set_leading(true);
        let mut term = Term::new(shared);
        tokio::select! {
            retired = term.run(number, &mut claims) => if retired.is_some() { return (true, retired); },
            () = &mut stop => return (term.drain().await, None),
        }
        shared.writer.metrics.set_leading(false);
        tracing::warn!("the Lease was not renewed in time; standing by");
    }
}

/// The pod's name, and something that tells this process from any other there.
fn identity() -> String {
    let host: String = env::var("HOSTNAME").unwrap_or_else(|_| "statute".into()).chars().take(100).collect();
    format!("{host}_{}", Digest::of(&(std::process::id(), jiff::Timestamp::now())).short())
}
