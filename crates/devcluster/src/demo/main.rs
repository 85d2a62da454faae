//! `cargo demo`: the controllers and the examples on a local cluster.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::{Context, ensure};
use clap::Parser;
use statute::{Judged, KINDS, Kind, Manifest};
use statute_devcluster::{Cluster, Controller, Prometheus, StandIns, build, eventually, tool, workspace};
use statute_object::Key;
use statute_status::{Phase, PolicyStatus};
use tokio::signal::unix::{SignalKind, signal};

/// Runs Statute's controllers on a local Kubernetes control plane, and applies the examples
#[derive(Parser)]
#[command(name = "cargo demo")]
struct Arguments {
    /// Exit as soon as everything has settled
    #[arg(long)]
    once: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match until_interrupted(arguments.once).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("demo: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn until_interrupted(once: bool) -> anyhow::Result<()> {
    // These block, so they come before we take over Ctrl-C.
    let binaries = build(&["--bins"])?;
    let kubectl = ["etcd", "kube-apiserver", "kube-controller-manager", "helm", "prometheus", "kubectl"]
        .into_iter()
        .try_fold(PathBuf::new(), |_, name| tool(name))?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        result = demo(&binaries, &kubectl, once) => result?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    println!("\nStopped the cluster and removed its files.");
    Ok(())
}

async fn demo(binaries: &BTreeMap<String, PathBuf>, kubectl: &std::path::Path, once: bool) -> anyhow::Result<()> {
    println!("Starting a real etcd, kube-apiserver and kube-controller-manager on loopback.");
    let mut cluster = Cluster::start(&[]).await?;
    cluster.start_controller_manager()?;
    println!(
        "Starting stand-ins for Authorino, Limitador, cert-manager, dns-operator and the gateways. They report status and serve no traffic."
    );
    let _stand_ins = StandIns::start(&cluster).await?;
    let mut controllers = Vec::new();
    for name in KINDS.iter().map(Kind::controller) {
        let binary = binaries.get(&name).with_context(|| format!("{name} was not built"))?;
        println!("Starting {name}, with the permissions of its chart.");
        controllers.push(Controller::start(&cluster, Command::new(binary), None).await?);
    }

    println!("Applying examples/.\n");
    let examples = statute::read(&[workspace().join("examples")])?;
    for manifest in &examples {
        cluster.apply(&manifest.object).await?;
    }
    let policies = settle(&cluster, &examples).await?;
    println!("\nAs stored in the cluster:\n\n{}", statute::table(&policies));
    println!("From /metrics, leaving out the series at 0:\n");
    println!("{}", eventually("the metrics", async || counts(&cluster, &controllers).await).await?);
    let rules = std::fs::read_to_string(workspace().join("deploy/prometheus/rules.yaml"))?;
    let prometheus = Prometheus::start(&cluster, &controllers, &rules).await?;
    println!("\nA real Prometheus scrapes the controllers, and has the alerts: http://{}/alerts", prometheus.address());
    if once {
        return Ok(());
    }

    println!("\nIn another terminal:\n");
    println!("  export KUBECONFIG={}", cluster.kubeconfig().display());
    println!("  export PATH={}:$PATH", kubectl.parent().unwrap_or(kubectl).display());
    println!("  kubectl get {} -A", KINDS.iter().map(|kind| kind.resource.plural).collect::<Vec<_>>().join(","));
    println!("  kubectl -n edge delete ratelimitpolicy partner-contract    # and shop/partner-trial takes effect");
    for controller in &controllers {
        println!("  curl http://{}/metrics", controller.address());
    }
    println!("\nPress Ctrl-C to stop.");
    std::future::pending().await
}

/// Shows each change of phase, until the cluster agrees with what `statute status` makes of the same files.
async fn settle<'a>(cluster: &Cluster, examples: &'a [Manifest]) -> anyhow::Result<Vec<Judged<'a>>> {
    let expected = statute::judge(examples, "default")?;
    let mut shown: BTreeMap<(&str, Key), Phase> = BTreeMap::new();
    eventually("the policies to settle", async || {
        let mut stored = Vec::new();
        for Judged { kind, key, manifest, .. } in &expected {
            let object = cluster.api(kind, &key.namespace)?.get(&key.name).await?;
            let status: PolicyStatus =
                object.data.get("status").cloned().map(serde_json::from_value).transpose()?.unwrap_or_default();
            if let Some(phase) = status.phase.filter(|phase| shown.insert((kind, key.clone()), *phase) != Some(*phase))
            {
                println!("  {kind} {key} is {phase}");
            }
            stored.push(Judged { kind, key: key.clone(), manifest, status });
        }
        for (found, wanted) in stored.iter().zip(&expected) {
            ensure!(
                found.status.clone().timeless() == wanted.status.clone().timeless(),
                "{} {}: {}",
                found.kind,
                found.key,
                found.status.summary()
            );
        }
        Ok(stored)
    })
    .await
}

/// The series that are not 0, once they count every policy in its phase.
async fn counts(cluster: &Cluster, controllers: &[Controller]) -> anyhow::Result<String> {
    let mut all = String::new();
    for controller in controllers {
        all += &controller.metrics().await?;
    }
    for (kind, phase) in KINDS.iter().flat_map(|kind| Phase::ALL.iter().map(|phase| (kind.resource.kind, phase))) {
        let is_in_phase =
            |policy: &&serde_json::Value| policy.pointer("/status/phase").is_some_and(|found| found == phase.as_str());
        let series = format!(
            r#"statute_policies{{kind="{kind}",phase="{phase}"}} {}"#,
            cluster.list(kind).await?.iter().filter(is_in_phase).count()
        );
        ensure!(all.lines().any(|line| line == series), "there is no {series}");
    }
    let is_shown = |line: &&str| {
        line.starts_with("statute_polic")
            && !line.ends_with(" 0")
            && (!line.contains("type=") || line.contains(r#"type="Programmed""#))
    };
    let mut lines: Vec<_> = all.lines().filter(is_shown).map(|line| format!("  {line}")).collect();
    lines.sort();
    Ok(lines.join("\n"))
}
