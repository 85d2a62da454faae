//! Plays the steps with the real controllers.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Context;
use futures::{TryStreamExt, future::try_join_all};
use kube::api::{WatchEvent, WatchParams};
use serde_json::Value;
use statute_devcluster::{Controller, Launch, PromptProxies, Signal, eventually, text};
use tokio::time;

use crate::{
    testbed::{KINDS, Testbed},
    usage,
    workload::Workload,
};

pub(crate) type Binaries = BTreeMap<String, PathBuf>;

/// What the controllers write, in the order in which each needs the ones before.
pub(crate) const PRODUCTS: [&str; 5] = ["AuthConfig", "Limitador", "ConfigMap", "EnvoyFilter", "WasmPlugin"];

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) statuses: u64,
    pub(crate) others: u64,
    /// Marks and Events.
    extras: u64,
    waiting: u64,
    pub(crate) cpu: Duration,
}

pub(crate) struct Changed {
    pub(crate) kind: &'static str,
    pub(crate) object: Value,
    pub(crate) is_new: bool,
}

pub(crate) struct Measured {
    pub(crate) took: Duration,
    pub(crate) cost: Cost,
    /// The CPU of etcd and the API server.
    pub(crate) servers: Duration,
    /// The most memory of each controller until now.
    pub(crate) peaks: String,
    /// The marks and Events that followed.
    pub(crate) later: u64,
    /// How many policies have another status.
    pub(crate) policies: usize,
    pub(crate) changed: Vec<Changed>,
}

async fn cost(controllers: &[Controller]) -> anyhow::Result<Cost> {
    let mut cost = Cost::default();
    for controller in controllers {
        cost.cpu += usage::cpu(controller.id())?;
        for (series, value) in controller.metrics().await?.lines().filter_map(|line| line.rsplit_once(' ')) {
            let total = match series {
                _ if series.starts_with("statute_queue_depth{") => &mut cost.waiting,
                _ if !series.starts_with("statute_api_writes_total{") => continue,
                _ if series.contains("policies/status") => &mut cost.statuses,
                _ if series.contains("/status") || series.contains("\"events\"") => &mut cost.extras,
                _ => &mut cost.others,
            };
            *total += value.parse::<u64>()?;
        }
    }
    Ok(cost)
}

fn cpu(processes: impl IntoIterator<Item = u32>) -> anyhow::Result<Duration> {
    processes.into_iter().map(usage::cpu).sum()
}

fn peaks(processes: impl IntoIterator<Item = u32>) -> anyhow::Result<String> {
    Ok(processes.into_iter().map(usage::peak_memory).collect::<Result<Vec<_>, _>>()?.join(" and "))
}

/// Waits until nothing has been written for a while.
pub(crate) async fn rest(controllers: &[Controller]) -> anyhow::Result<Cost> {
    let mut earlier = cost(controllers).await?;
    loop {
        time::sleep(Duration::from_millis(500)).await;
        let now = cost(controllers).await?;
        if now.waiting == 0
            && (now.statuses, now.others, now.extras) == (earlier.statuses, earlier.others, earlier.extras)
        {
            return Ok(now);
        }
        earlier = now;
    }
}

pub(crate) fn binary(kind: &str) -> String {
    format!("{}-controller", kind.to_lowercase())
}

/// Only those that are needed, since each takes long to link.
pub(crate) fn build(kinds: &[&str]) -> anyhow::Result<Binaries> {
    let flags: Vec<_> = kinds.iter().map(|kind| format!("--bin={}", binary(kind))).collect();
    statute_devcluster::build(&flags.iter().map(String::as_str).collect::<Vec<_>>())
}

pub(crate) async fn prepare(testbed: &Testbed, binaries: &Binaries, kinds: &[&str]) -> anyhow::Result<Vec<Launch>> {
    let prepare = async |kind: &&str| {
        let binary = binaries.get(&binary(kind)).context("a controller was not built")?;
        Launch::new(&testbed.cluster, Command::new(binary), None).await
    };
    try_join_all(kinds.iter().map(prepare)).await
}

pub(crate) async fn start(launches: Vec<Launch>) -> anyhow::Result<Vec<Controller>> {
    try_join_all(launches.into_iter().map(Launch::start)).await
}

pub(crate) async fn until_leading(controller: &Controller) -> anyhow::Result<()> {
    let leads = async || controller.metrics().await?.contains("statute_scopes{").then_some(()).context("it does not");
    eventually("a controller to lead", leads).await
}

/// The objects of a kind, or only those that have changed since some version.
async fn objects(testbed: &Testbed, kind: &str, since: Option<&str>) -> anyhow::Result<Vec<Value>> {
    let Some(since) = since else { return testbed.cluster.list(kind).await };
    let events = testbed.cluster.api(kind, "")?.watch(&WatchParams::default().timeout(1), since).await?;
    let mut latest = BTreeMap::new();
    for event in events.try_collect::<Vec<_>>().await? {
        if let WatchEvent::Added(object) | WatchEvent::Modified(object) = event {
            latest.insert(object.metadata.name.clone(), serde_json::to_value(object)?);
        }
    }
    Ok(latest.into_values().collect())
}

/// The objects whose content differs from `known`, which is brought up to date.
async fn changes(
    testbed: &Testbed,
    since: Option<&str>,
    known: &mut BTreeMap<(&str, Option<String>), statute_object::Digest>,
) -> anyhow::Result<Vec<Changed>> {
    let mut changed = Vec::new();
    let kinds = PRODUCTS.into_iter().chain(KINDS);
    for (kind, found) in kinds.clone().zip(try_join_all(kinds.map(|kind| objects(testbed, kind, since))).await?) {
        for object in found {
            let content =
                if KINDS.contains(&kind) { object.get("status") } else { object.get("spec").or(object.get("data")) };
            let (name, digest) =
                (object.pointer("/metadata/name").map(Value::to_string), statute_object::Digest::of(&content));
            let earlier = known.insert((kind, name), digest);
            changed.extend((earlier != Some(digest)).then(|| Changed { kind, object, is_new: earlier.is_none() }));
        }
    }
    Ok(changed)
}

/// Returns a measurement for each step, and remarks on the whole.
pub(crate) async fn controllers(
    Workload { objects, steps, on_shim }: &Workload,
    quiet: Option<Duration>,
) -> anyhow::Result<(Vec<Measured>, Vec<String>)> {
    let (binaries, testbed) = (&build(&KINDS)?, Testbed::with(objects, *on_shim).await?);
    let (mut controllers, mut known, mut measured, mut notes) = (Vec::new(), BTreeMap::new(), Vec::new(), Vec::new());
    changes(&testbed, None, &mut known).await?;
    for step in steps {
        let launches = if controllers.is_empty() { prepare(&testbed, binaries, &KINDS).await? } else { Vec::new() };
        let before = rest(&controllers).await?;
        let server_cpu = || cpu(testbed.cluster.server_ids());
        let (cpu_before, servers_before) = (cpu(controllers.iter().map(Controller::id))?, server_cpu()?);
        let started = Instant::now();
        controllers.extend(start(launches).await?);
        let changed = match &step.change {
            Some(change) => Some(testbed.cluster.apply(change).await?),
            None => None,
        };
        testbed.reach(step.expected, changed.as_ref()).await?;
        let (took, servers) = (started.elapsed(), server_cpu()?.saturating_sub(servers_before));
        // What follows from the last status counts too. A scrape does not.
        time::sleep(Duration::from_millis(200)).await;
        let cpu = cpu(controllers.iter().map(Controller::id))?.saturating_sub(cpu_before);
        let after = rest(&controllers).await?;
        let cost =
            Cost { statuses: after.statuses - before.statuses, others: after.others - before.others, cpu, ..after };
        if let Some(since) =
            testbed.proxies.as_ref().and_then(PromptProxies::have_auth_since).filter(|_| changed.is_none())
        {
            notes.push(format!("Every filter has auth after {:.2?}.", since - started));
        }
        let since = changed.as_ref().filter(|_| step.is_small).map(|policy| text(policy, "/metadata/resourceVersion"));
        let changed = changes(&testbed, since, &mut known).await?;
        let policies = changed.iter().filter(|one| one.object.pointer("/status/phase").is_some()).count();
        let peaks = peaks(controllers.iter().map(Controller::id))?;
        measured.push(Measured { took, cost, servers, peaks, later: after.extras - before.extras, policies, changed });
    }

    let largest = testbed
        .cluster
        .list("WasmPlugin")
        .await?
        .iter()
        .map(|filter| statute_object::json_size(&filter.pointer("/spec/pluginConfig")))
        .max();
    notes.push(format!(
        "etcd and the API server peak at {}. The largest filter has {} bytes.",
        peaks(testbed.cluster.server_ids())?,
        largest.unwrap_or_default()
    ));
    if let Some(quiet) = quiet {
        notes.push(fail_over(&testbed, binaries, controllers, quiet).await?);
    }
    Ok((measured, notes))
}

async fn fail_over(
    testbed: &Testbed,
    binaries: &Binaries,
    mut leaders: Vec<Controller>,
    quiet: Duration,
) -> anyhow::Result<String> {
    let (standbys, killed) = (start(prepare(testbed, binaries, &KINDS).await?).await?, Instant::now());
    leaders.iter_mut().try_for_each(|leader| leader.signal(Signal::KILL))?;
    try_join_all(standbys.iter().map(until_leading)).await?;
    let (took, before) = (killed.elapsed(), rest(&standbys).await?);
    time::sleep(quiet).await;
    let after = cost(&standbys).await?;
    let (writes, load) =
        (after.statuses + after.others + after.extras, after.cpu.saturating_sub(before.cpu).div_duration_f64(quiet));
    Ok(format!(
        "Replicas that start at a SIGKILL lead after {took:.1?}. With {quiet:?} of quiet: {writes} writes, and {:.2}% of a core while quiet.",
        100.0 * load
    ))
}
