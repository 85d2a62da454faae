//! Waits for the policies' statuses, and for the metrics that count them.

use std::{collections::BTreeMap, time::Duration};

use anyhow::ensure;
use statute::{Judged, KINDS, Manifest};
use statute_devcluster::{Cluster, Controller, eventually};
use statute_object::Key;
use statute_status::{Phase, PolicyStatus};
use tokio::time::Instant;

/// Files cannot tell everything, such as which Secrets exist. Statuses that differ from theirs count after this long.
const QUIET: Duration = Duration::from_secs(3);

/// Shows each change of phase, until the cluster agrees with what `statute status` makes of the same files.
pub(crate) async fn policies<'a>(cluster: &Cluster, manifests: &'a [Manifest]) -> anyhow::Result<Vec<Judged<'a>>> {
    let expected = statute::judge(manifests, "default")?;
    let (mut shown, mut changed) = (BTreeMap::<(&str, Key), Phase>::new(), Instant::now());
    eventually("the policies to settle", async || {
        let mut stored = Vec::new();
        for Judged { kind, key, manifest, .. } in &expected {
            let object = cluster.api(kind, &key.namespace)?.get(&key.name).await?;
            let status: PolicyStatus =
                object.data.get("status").cloned().map(serde_json::from_value).transpose()?.unwrap_or_default();
            if let Some(phase) = status.phase.filter(|phase| shown.insert((kind, key.clone()), *phase) != Some(*phase))
            {
                println!("  {kind} {key} is {phase}");
                changed = Instant::now();
            }
            stored.push(Judged { kind, key: key.clone(), manifest, status });
        }
        for (Judged { kind, key, status, .. }, wanted) in stored.iter().zip(&expected) {
            let has_settled = status.phase.is_some_and(|phase| phase != Phase::Pending) && changed.elapsed() > QUIET;
            ensure!(
                has_settled || status.clone().timeless() == wanted.status.clone().timeless(),
                "{kind} {key}: {}",
                status.summary()
            );
        }
        Ok(stored)
    })
    .await
}

/// The series that are not 0, once they count every policy in its phase.
pub(crate) async fn counts(cluster: &Cluster, controllers: &[Controller]) -> anyhow::Result<String> {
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
