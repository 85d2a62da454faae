//! A stand-in for Istio's and Envoy Gateway's controllers. It gives each Gateway a real Envoy, and a Pod that stands for it.

mod prompt;
mod proxy;
mod routes;
mod snapshot;
pub(super) mod status;
mod xds;

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use futures::{StreamExt, stream::select_all};
use kube::{
    Client,
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;
use sha2::{Digest, Sha256};
use statute_object::Key;
use tokio::{
    sync::{Mutex, Notify},
    task::JoinSet,
};

pub use self::prompt::PromptProxies;
use self::{proxy::GatewayProxy, snapshot::Snapshot};
use crate::{Cluster, Envoy, Port, Server, StandInMode, StandIns, Switch, cluster::api, envoy, eventually};

/// No such host exists. The stand-in has the module already, and goes by its SHA-256.
const MODULE_URL: &str = "https://modules.statute.test/statute_filter.wasm";

/// The Gateways' proxies. They stop when this is dropped.
pub struct Gateways {
    /// While it is paused, the proxies keep the configuration that they have.
    pub switch: Switch,
    state: Arc<Mutex<State>>,
    _tasks: JoinSet<()>,
    _echo: Server,
    login: Port,
}

/// Where the proxies' clusters lead.
struct Upstreams {
    echo: SocketAddr,
    authorino: SocketAddr,
    limitador: SocketAddr,
    login: SocketAddr,
    /// The Services that do not echo.
    services: BTreeMap<Key, SocketAddr>,
}

/// What all proxies share.
struct Site {
    client: Client,
    folder: PathBuf,
    module: PathBuf,
    sha256: String,
    upstreams: Upstreams,
}

struct State {
    site: Site,
    proxies: BTreeMap<Key, GatewayProxy>,
}

impl Gateways {
    /// Starts a proxy for each Gateway, now and later, and has Statute use its own filter. Every backend echoes, but for
    /// these Services.
    pub async fn start(
        cluster: &Cluster,
        stand_ins: &StandIns,
        services: BTreeMap<Key, SocketAddr>,
    ) -> anyhow::Result<Self> {
        let (module, _) = (envoy::module()?, Envoy::program()?);
        let sha256 = hex::encode(Sha256::digest(std::fs::read(&module)?));
        choose_module(cluster, &sha256).await?;
        cluster.apply_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: envoy-gateway-system}}").await?;

        let (echo, folder) = (Server::echo().await?, cluster.folder().join("gateways"));
        std::fs::create_dir_all(&folder)?;
        envoy::write_certificate(&folder)?;
        let [authorino, limitador] = stand_ins.grpc_addresses().context("the stand-ins have not started")?;
        let login = Port::reserve()?;
        let upstreams = Upstreams { echo: echo.address(), authorino, limitador, login: login.address(), services };
        let site = Site { client: cluster.client(), folder, module, sha256, upstreams };
        let state = Arc::new(Mutex::new(State { site, proxies: BTreeMap::new() }));

        let (switch, changed, mut tasks) = (Switch::default(), Arc::new(Notify::new()), JoinSet::new());
        let watch = |kind| {
            anyhow::Ok(watcher(api(cluster.client(), kind, "")?, watcher::Config::default()).default_backoff().boxed())
        };
        let mut events = select_all(Snapshot::KINDS.into_iter().map(watch).collect::<anyhow::Result<Vec<_>>>()?);
        let sender = changed.clone();
        tasks.spawn(async move {
            while events.next().await.is_some() {
                sender.notify_one();
            }
        });
        tasks.spawn(follow(state.clone(), switch.clone(), changed));
        Ok(Self { switch, state, _tasks: tasks, _echo: echo, login })
    }

    /// Where the proxies look for the login service.
    pub fn login_address(&self) -> SocketAddr {
        self.login.address()
    }

    /// Waits until each proxy serves all that is stored now.
    pub async fn until_current(&self) -> anyhow::Result<()> {
        let are_current = async || {
            let mut state = self.state.lock().await;
            state.sync().await?;
            for proxy in state.proxies.values() {
                proxy.is_current().await?;
            }
            Ok(())
        };
        eventually("the gateways' proxies", are_current).await
    }

    /// Kills a Gateway's Envoy, and starts another on the same ports.
    pub async fn restart(&self, gateway: &Key) -> anyhow::Result<()> {
        let State { site, proxies } = &mut *self.state.lock().await;
        proxies.get_mut(gateway).with_context(|| format!("{gateway} has no proxy"))?.restart(site).await
    }

    /// Where each listener serves, by `<namespace>/<gateway>/<listener>`.
    pub async fn listeners(&self) -> BTreeMap<String, SocketAddr> {
        let state = self.state.lock().await;
        let of = |(key, proxy): (&Key, &GatewayProxy)| {
            proxy.listeners().map(|(name, address)| (format!("{key}/{name}"), address)).collect::<Vec<_>>()
        };
        state.proxies.iter().flat_map(of).collect()
    }

    /// The loopback port that stands for a port of a Gateway.
    pub async fn port(&self, gateway: &Key, port: u16) -> anyhow::Result<u16> {
        let state = self.state.lock().await;
        state
            .proxies
            .get(gateway)
            .and_then(|proxy| proxy.port(port))
            .with_context(|| format!("{gateway} has no port {port}"))
    }

    /// Where each Gateway's proxy serves its statistics.
    pub async fn stats(&self) -> BTreeMap<Key, SocketAddr> {
        self.state.lock().await.proxies.iter().map(|(key, proxy)| (key.clone(), proxy.stats())).collect()
    }
}

async fn choose_module(cluster: &Cluster, sha256: &str) -> anyhow::Result<()> {
    // A backend that is slow on a busy machine must not pass for one that denies, or allows.
    let timeouts = json!({"authTimeout": "10s", "limitTimeout": "10s"});
    for (name, data) in [("filter-module", json!({"url": MODULE_URL, "sha256": sha256})), ("filter-settings", timeouts)]
    {
        let metadata = json!({"name": name, "namespace": statute_policy::DEFAULT_NAMESPACE});
        cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await?;
    }
    Ok(())
}

async fn follow(state: Arc<Mutex<State>>, switch: Switch, changed: Arc<Notify>) {
    const RETRY: Duration = Duration::from_millis(100);
    let mut mode = switch.0.subscribe();
    while mode.wait_for(|mode| *mode != StandInMode::Paused).await.map(drop).is_ok() {
        let synced = state.lock().await.sync().await;
        // A proxy that is still starting is such a failure too. `until_current` reports one that lasts.
        if synced.is_ok() { changed.notified().await } else { tokio::time::sleep(RETRY).await }
    }
}

impl State {
    async fn sync(&mut self) -> anyhow::Result<()> {
        let Self { site, proxies } = self;
        let snapshot = Snapshot::read(&site.client).await?;
        let wanted: BTreeMap<_, _> = snapshot.gateways().map(|gateway| (gateway.node.key(), gateway)).collect();
        let is_gone =
            |key: &Key, proxy: &mut GatewayProxy| wanted.get(key).is_none_or(|gateway| !proxy.serves(gateway));
        for (_, gone) in proxies.extract_if(.., is_gone).collect::<Vec<_>>() {
            gone.remove(site).await?;
        }
        for (key, gateway) in &wanted {
            match proxies.get_mut(key) {
                Some(proxy) => proxy.configure(site, gateway)?,
                None => drop(proxies.insert((*key).clone(), GatewayProxy::start(site, gateway)?)),
            }
        }
        for (proxy, gateway) in proxies.values_mut().zip(wanted.values()) {
            proxy.announce(site, gateway).await?;
        }
        Ok(())
    }
}
