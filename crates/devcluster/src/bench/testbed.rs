//! A cluster under measurement, and a watch on its policies' phases.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    ResourceExt,
    runtime::{WatchStreamExt, watcher},
};
use serde_json::Value;
use statute_devcluster::{Cluster, StandIns};
use statute_status::Phase;
use tokio::{sync::watch, task::JoinSet, time};

pub(crate) const KINDS: [&str; 2] = ["AuthPolicy", "RateLimitPolicy"];
/// As many writes at once as one controller makes.
pub(crate) const WRITERS: usize = 16;

#[derive(Default)]
struct Tally {
    /// Each policy's generation, and its phase if that is of this generation.
    policies: BTreeMap<(&'static str, String), (i64, Option<Phase>)>,
    counts: BTreeMap<Option<Phase>, usize>,
}

pub(crate) struct Testbed {
    tally: watch::Receiver<Tally>,
    _watches: JoinSet<()>,
    pub(crate) stand_ins: StandIns,
    pub(crate) cluster: Cluster,
}

impl Testbed {
    pub(crate) async fn start() -> anyhow::Result<Self> {
        let cluster = Cluster::start(&[]).await?;
        cluster.apply_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}").await?;
        let ((sender, tally), mut watches) = (watch::channel(Tally::default()), JoinSet::new());
        for kind in KINDS {
            let (sender, versions) = (
                sender.clone(),
                watcher(cluster.api(kind, "")?, watcher::Config::default()).default_backoff().applied_objects(),
            );
            watches.spawn(versions.filter_map(async |policy| policy.ok()).for_each(move |policy| {
                let generation = policy.metadata.generation.unwrap_or_default();
                let is_current =
                    policy.data.pointer("/status/observedGeneration").is_some_and(|observed| *observed == generation);
                let phase = policy
                    .data
                    .pointer("/status/phase")
                    .and_then(Value::as_str)
                    .and_then(Phase::parse)
                    .filter(|_| is_current);
                sender.send_modify(|tally| {
                    if let Some((_, earlier)) = tally.policies.insert((kind, policy.name_any()), (generation, phase)) {
                        *tally.counts.entry(earlier).or_default() -= 1;
                    }
                    *tally.counts.entry(phase).or_default() += 1;
                });
                std::future::ready(())
            }));
        }
        Ok(Self { tally, _watches: watches, stand_ins: StandIns::start(&cluster).await?, cluster })
    }

    pub(crate) async fn apply(&self, objects: &[Value]) -> anyhow::Result<()> {
        stream::iter(objects)
            .map(Ok)
            .try_for_each_concurrent(WRITERS, async |object| self.cluster.apply(object).await.map(drop))
            .await
    }

    /// Waits until so many policies are active and overridden, and `changed` is active at its generation.
    pub(crate) async fn reach(
        &self,
        (active, overridden): (usize, usize),
        changed: Option<&Value>,
    ) -> anyhow::Result<()> {
        let changed = changed.and_then(|policy| {
            Some((
                policy.pointer("/metadata/name")?.as_str()?.to_owned(),
                policy.pointer("/metadata/generation")?.as_i64()?,
            ))
        });
        let is_reached = |tally: &Tally| {
            [Phase::ActiveProtect, Phase::Overridden]
                .map(|phase| tally.counts.get(&Some(phase)).copied().unwrap_or_default())
                == [active, overridden]
                && changed.as_ref().is_none_or(|(name, generation)| {
                    tally.policies.get(&("RateLimitPolicy", name.clone()))
                        == Some(&(*generation, Some(Phase::ActiveProtect)))
                })
        };
        let mut tally = self.tally.clone();
        let reached = time::timeout(Duration::from_mins(10), tally.wait_for(is_reached)).await.map(drop);
        reached.with_context(|| format!("the policies are stuck at {:?}", self.tally.borrow().counts))
    }
}
