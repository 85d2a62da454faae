//! A cluster under measurement, and a watch on its policies' phases.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    ResourceExt,
    api::DynamicObject,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde_json::Value;
use statute_devcluster::{Cluster, PromptProxies, StandIns, text};
use statute_object::Meta;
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

impl Tally {
    fn note(&mut self, kind: &'static str, policy: &DynamicObject) {
        let generation = policy.metadata.generation.unwrap_or_default();
        let is_current =
            policy.data.pointer("/status/observedGeneration").is_some_and(|observed| *observed == generation);
        let phase = Phase::parse(text(&policy.data, "/status/phase")).filter(|_| is_current);
        self.forget(kind, policy);
        self.policies.insert((kind, policy.name_any()), (generation, phase));
        *self.counts.entry(phase).or_default() += 1;
    }

    fn forget(&mut self, kind: &'static str, policy: &DynamicObject) {
        if let Some((_, earlier)) = self.policies.remove(&(kind, policy.name_any())) {
            *self.counts.entry(earlier).or_default() -= 1;
        }
    }
}

pub(crate) struct Testbed {
    tally: watch::Receiver<Tally>,
    _watches: JoinSet<()>,
    pub(crate) proxies: Option<PromptProxies>,
    pub(crate) stand_ins: StandIns,
    pub(crate) cluster: Cluster,
}

impl Testbed {
    pub(crate) async fn start() -> anyhow::Result<Self> {
        let cluster = Cluster::start(&[]).await?;
        cluster.apply_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}").await?;
        let ((sender, tally), mut watches) = (watch::channel(Tally::default()), JoinSet::new());
        for kind in KINDS {
            let (sender, events) = (sender.clone(), watcher(cluster.api(kind, "")?, watcher::Config::default()));
            watches.spawn(events.default_backoff().for_each(move |event| {
                match event {
                    Ok(Event::Apply(policy) | Event::InitApply(policy)) => {
                        sender.send_modify(|tally| tally.note(kind, &policy));
                    }
                    Ok(Event::Delete(policy)) => sender.send_modify(|tally| tally.forget(kind, &policy)),
                    _ => {}
                }
                std::future::ready(())
            }));
        }
        Ok(Self { tally, _watches: watches, proxies: None, stand_ins: StandIns::start(&cluster).await?, cluster })
    }

    /// One with the objects of a first step, on Statute's own filter unless that is for wasm-shim.
    pub(crate) async fn with(objects: &[Value], on_shim: bool) -> anyhow::Result<Self> {
        let mut testbed = Self::start().await?;
        testbed.apply(objects).await?;
        if !on_shim {
            let proxies = testbed.proxies.insert(PromptProxies::start(&testbed.cluster).await?);
            for gateway in objects.iter().filter(|object| text(object, "/kind") == "Gateway") {
                proxies.add(&Meta::of(&gateway.to_string())?.key()).await?;
            }
        }
        Ok(testbed)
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
                (
                    KINDS.into_iter().find(|kind| *kind == text(policy, "/kind"))?,
                    text(policy, "/metadata/name").to_owned(),
                ),
                policy.pointer("/metadata/generation")?.as_i64()?,
            ))
        });
        let is_reached = |tally: &Tally| {
            [Phase::ActiveProtect, Phase::Overridden]
                .map(|phase| tally.counts.get(&Some(phase)).copied().unwrap_or_default())
                == [active, overridden]
                && changed.as_ref().is_none_or(|(policy, generation)| {
                    tally.policies.get(policy) == Some(&(*generation, Some(Phase::ActiveProtect)))
                })
        };
        let mut tally = self.tally.clone();
        let reached = time::timeout(Duration::from_mins(10), tally.wait_for(is_reached)).await.map(drop);
        reached.with_context(|| format!("the policies are stuck at {:?}", self.tally.borrow().counts))
    }
}
