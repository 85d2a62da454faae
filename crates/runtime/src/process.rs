//! A controller's process, from its flags to its shutdown.
//!
//! It has two threads. The main one runs the passes, and the writes that they plan. The other runs every spawned task:
//! the watches, the Lease, the probes and the connections. So a long pass holds up none of those.

use std::{
    env, future,
    io::Write as _,
    net::{Ipv4Addr, SocketAddr},
    pin::pin,
    process::ExitCode,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use kube::{Client, Config};
use statute_object::Digest;
use statute_policy::{Controller, Flags, LogFormat, MarkAffected, PolicyKind, Selection, Watches};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
    time::{self, Instant},
};

use crate::{
    cache::{readiness::Readiness, schema_check::SchemaCheck, watcher::Watcher},
    leader::{claim::Claim, election::Elector},
    reconcile::{leader_loop::LeaderLoop, pass_timer::PassTimer, read_only::observe, state::ProcessState},
    status::affected,
    telemetry::{endpoints::endpoints, logs_and_traces::Telemetry, metrics::Metrics},
    write::writer::Writer,
};

/// The task thread gets a main thread's stack, since a watch parses each policy's CEL as it arrives.
const STACK_SIZE: usize = 8 << 20;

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
    main_with::<C>(name, version, None)
}

/// `service` is only for the help to list.
pub(crate) fn main_with<C: Controller>(
    name: &'static str,
    version: &'static str,
    service: Option<clap::Command>,
) -> ExitCode {
    let about = format!("Programs {} objects and reports their status", C::Kind::RESOURCE.kind);
    let command =
        Arguments::<C::Flags>::command().name(name).version(version).about(about).long_about(None).subcommands(service);
    let mut arguments =
        Arguments::<C::Flags>::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    if matches!(arguments.command, Some(Command::Retire)) {
        let flags = &mut arguments.common;
        (flags.retiring, flags.read_only, flags.grace_period) = (true, false, Duration::ZERO);
        flags.metrics_addr = (Ipv4Addr::LOCALHOST, 0).into();
    }
    let result = match arguments.command {
        Some(Command::Crd) => {
            statute_policy::crd::<C::Kind>().and_then(|crd| Ok(std::io::stdout().write_all(crd.as_bytes())?))
        }
        None | Some(Command::Retire) => beside_task_thread(
            name,
            arguments.common.log_format,
            run::<C>(name, version, &arguments.common, arguments.own),
        ),
    };
    exit_code(name, result)
}

pub(crate) fn exit_code(name: &str, result: anyhow::Result<()>) -> ExitCode {
    result.map_or_else(
        |error| {
            eprintln!("{name}: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Runs `main` with telemetry on this thread, and all that it spawns on one other. The API server sets the pace, so more would only
/// take memory.
pub(crate) fn beside_task_thread(
    name: &str,
    format: LogFormat,
    main: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new()
        .name("tasks".into())
        .stack_size(STACK_SIZE)
        .spawn(move || runtime.block_on(future::pending::<()>()))?;
    handle.block_on(async {
        let telemetry = Telemetry::start(name, format)?;
        let result = main.await;
        telemetry.flush().await;
        result
    })
}

/// Ends at SIGTERM or Ctrl-C.
pub(crate) fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// A client for the cluster, and the listener for the metrics.
pub(crate) async fn connect(metrics: SocketAddr) -> anyhow::Result<(Client, TcpListener)> {
    let config = Config::infer().await.context("found no cluster: set KUBECONFIG, or run in a pod")?;
    let client = statute_client::client(&config).context("cannot set up a client for the cluster")?;
    let listener = crate::listen(metrics).with_context(|| format!("cannot listen on {metrics} (--metrics-addr)"))?;
    Ok((client, listener))
}

async fn run<C: Controller>(name: &str, version: &str, flags: &Flags, own: C::Flags) -> anyhow::Result<()> {
    let (stop, (client, listener)) = (stop_signal()?, connect(flags.metrics_addr).await?);
    let metrics = Arc::new(Metrics::new(C::Kind::RESOURCE, C::Kind::HAS_MODE, version)?);
    let mut watches = Watches::default();
    let (policies, caches) = (watches.add(C::Kind::RESOURCE, Selection::default()), C::watch(own, flags, &mut watches));
    let target_statuses = affected::watch::<C::Kind>(
        if flags.read_only { MarkAffected::None } else { flags.mark_affected },
        &mut watches,
    );
    let (watches, schema) = (Arc::new(watches), (!flags.read_only).then(SchemaCheck::default));
    let state = ProcessState::<C> {
        identity: identity(),
        readiness: Arc::new(Readiness { watches: watches.clone(), policies: policies.clone(), schema: schema.clone() }),
        flags: flags.clone(),
        observed: Arc::default(),
        passes: Arc::new(PassTimer::new(flags.pass_deadline)),
        policies,
        caches,
        target_statuses,
        watches,
        writer: Writer { client: client.clone(), name: name.into(), metrics: metrics.clone() },
    };
    tracing::info!(version, identity = state.identity, metrics = %listener.local_addr()?, "started");
    let mut tasks = JoinSet::new();
    for watch in state.watches.iter() {
        tasks.spawn(Watcher::new(watch.clone(), client.clone(), metrics.watch_errors(watch.resource)).run());
    }
    tasks.spawn(crate::serve(listener, endpoints(&state)));

    if let Some(schema) = schema {
        tasks.spawn(schema.follow(client.clone(), C::Kind::RESOURCE, state.watches.waker()));
    }

    let (claim, claims) = watch::channel(None);
    let mut election = JoinSet::new();
    let elector = (flags.leader_elect && !flags.read_only)
        .then(|| Elector::new(client, &flags.namespace, name, state.identity.clone(), flags.lease_duration));
    let elect = async {
        if flags.read_only {
            match observe(&state).await {}
        }
        // A replica that cannot list would hold the Lease and do nothing with it.
        while state.readiness.reason_not_ready().is_some() {
            state.watches.waker().woken().await;
        }
        let Some(elector) = elector.clone() else {
            claim.send_replace(Some(Claim::unopposed()));
            return future::pending().await;
        };
        if flags.retiring {
            tracing::info!("waiting for the Lease, which a controller that is still running will not give up");
        }
        election.spawn(elector.run(claim.clone()));
        future::pending().await
    };
    let (quiet, retirement) = tokio::select! {
        ended = lead_when_elected(&state, claims, stop) => ended,
        never = elect => never,
        // A controller that has lost a watch would go on reporting from a frozen cache.
        Some(ended) = tasks.join_next() => anyhow::bail!("a watch or the metrics server ended: {ended:?}"),
    };

    election.shutdown().await;
    // If a write may still land, the Lease is left to run out instead.
    if let Some(elector) = elector.filter(|_| quiet && claim.borrow().is_some())
        && !matches!(time::timeout(RELEASE_DEADLINE, elector.release()).await, Ok(Ok(())))
    {
        tracing::warn!("cannot release the Lease; a standby will take over when it runs out");
    }
    tracing::info!("stopped");
    if flags.retiring { retirement.context("interrupted before all was removed; run retire again")? } else { Ok(()) }
}

/// Serves one term after another until `stop`, and returns whether no write is left under way, and how `retire` ended.
async fn lead_when_elected<C: Controller>(
    state: &ProcessState<C>,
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
        state.writer.metrics.set_leading(true);
        let mut leader = LeaderLoop::new(state);
        tokio::select! {
            retired = leader.run(number, &mut claims) => if retired.is_some() { return (true, retired); },
            () = &mut stop => return (leader.drain().await, None),
        }
        C::stand_by(&state.caches);
        state.writer.metrics.set_leading(false);
        tracing::warn!("the Lease was not renewed in time; standing by");
    }
}

/// The pod's name, and something that tells this process from any other there.
fn identity() -> String {
    let host: String = env::var("HOSTNAME").unwrap_or_else(|_| "statute".into()).chars().take(100).collect();
    format!("{host}_{}", Digest::of(&(std::process::id(), jiff::Timestamp::now())).short())
}
