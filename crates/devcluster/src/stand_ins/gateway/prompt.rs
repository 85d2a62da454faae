//! Istio's proxies where only the controllers matter: they serve no request, and report each filter as soon as it is stored.

use std::{collections::BTreeMap, fmt::Write as _, time::Instant};

use futures::StreamExt;
use http::StatusCode;
use kube::{
    Client, ResourceExt,
    runtime::{WatchStreamExt, watcher},
};
use serde::Deserialize;
use statute_filter_core::{
    config::Config,
    stats::{loaded_gauge, serving_gauge},
};
use statute_object::Key;
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

use super::{choose_module, proxy::create_pod, snapshot::Provider};
use crate::{Cluster, cluster::api, servers::ANY_PORT};

/// They stop when this is dropped.
pub struct PromptProxies {
    client: Client,
    /// By the name of the WasmPlugin.
    loaded: watch::Sender<BTreeMap<Key, Loaded>>,
    tasks: JoinSet<()>,
}

#[derive(Default)]
struct Loaded {
    stats: String,
    has_auth_since: Option<Instant>,
}

impl PromptProxies {
    /// Has Statute use its own filter.
    pub async fn start(cluster: &Cluster) -> anyhow::Result<Self> {
        choose_module(cluster, &"0".repeat(64)).await?;
        let (loaded, mut tasks) = (watch::Sender::new(BTreeMap::<Key, Loaded>::new()), JoinSet::new());
        let load = loaded.clone();
        let versions = watcher(api(cluster.client(), "WasmPlugin", "")?, watcher::Config::default());
        tasks.spawn(versions.default_backoff().applied_objects().for_each(move |plugin| {
            if let Ok(plugin) = plugin
                && let Some(Ok(config)) = plugin.data.pointer("/spec/pluginConfig").map(Config::deserialize)
            {
                let key = Key::new(plugin.namespace().unwrap_or_default(), plugin.name_any());
                load.send_modify(|all| all.entry(key).or_default().take(&config));
            }
            std::future::ready(())
        }));
        Ok(Self { client: cluster.client(), loaded, tasks })
    }

    /// Gives a Gateway a proxy.
    pub async fn add(&mut self, gateway: &Key) -> anyhow::Result<()> {
        let (listener, loaded) = (TcpListener::bind(ANY_PORT).await?, self.loaded.clone());
        create_pod(&self.client, gateway, Provider::Istio, listener.local_addr()?.port()).await?;
        let plugin = gateway.sibling(format!("kuadrant-{}", gateway.name));
        let stats = move |_: &str| {
            let gauges = loaded.borrow().get(&plugin).map(|own| own.stats.clone()).unwrap_or_default();
            (StatusCode::OK, gauges + "total_listeners_warming 0\n")
        };
        self.tasks.spawn(async move {
            statute_runtime::serve(listener, stats).await;
        });
        Ok(())
    }

    /// Until its next filter, each proxy is as one that has restarted and cannot fetch the module.
    pub fn unload(&self) {
        self.loaded.send_replace(BTreeMap::new());
    }

    /// When the last of the filters got its auth.
    pub fn have_auth_since(&self) -> Option<Instant> {
        self.loaded.borrow().values().filter_map(|own| own.has_auth_since).max()
    }
}

impl Loaded {
    fn take(&mut self, config: &Config) {
        self.stats.clear();
        for (source, share) in &config.sources {
            for gauge in [loaded_gauge(source), serving_gauge(source)] {
                writeln!(self.stats, "{gauge} {}", share.sequence).unwrap_or_default();
            }
        }
        self.has_auth_since = self.has_auth_since.or(config.sources.contains_key("auth").then(Instant::now));
    }
}
