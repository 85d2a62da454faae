//! One Gateway's Envoy, its files and its Pod.

use std::{collections::BTreeMap, fs, net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::ensure;
use kube::{
    Client,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::json;
use statute_object::{Digest, Key};

use super::{
    Site,
    snapshot::{Gateway, Provider},
    xds,
};
use crate::{Envoy, Port, cluster::api, stand_ins::ready_on_loopback};

pub(super) struct GatewayProxy {
    gateway: Key,
    provider: Provider,
    envoy: Envoy,
    files: Files,
    has_pod: bool,
}

struct Files {
    folder: PathBuf,
    /// A port keeps its address for as long as the proxy runs.
    ports: BTreeMap<u16, Port>,
    listeners: BTreeMap<Arc<str>, u16>,
    /// The version of each file that is in use.
    versions: BTreeMap<String, String>,
}

impl GatewayProxy {
    pub(super) fn start(site: &Site, gateway: &Gateway<'_>) -> anyhow::Result<Self> {
        let key = gateway.node.key();
        let folder = site.folder.join(format!("{}.{}", key.namespace, key.name));
        fs::create_dir_all(&folder)?;
        let mut files = Files { folder, ports: BTreeMap::new(), listeners: BTreeMap::new(), versions: BTreeMap::new() };
        files.write(site, gateway)?;
        Ok(Self {
            gateway: key.clone(),
            provider: gateway.provider,
            envoy: files.start_envoy(key)?,
            files,
            has_pod: false,
        })
    }

    /// Its Pod goes first, and comes back with the next [`Self::announce`].
    pub(super) async fn restart(&mut self, site: &Site) -> anyhow::Result<()> {
        self.remove(site).await?;
        self.has_pod = false;
        self.envoy.kill()?;
        self.envoy = self.files.start_envoy(&self.gateway)?;
        Ok(())
    }

    pub(super) fn serves(&self, gateway: &Gateway<'_>) -> bool {
        self.provider == gateway.provider
    }

    /// Envoy would miss a file that is replaced between its first reading and its watching it, so this waits for it.
    pub(super) fn configure(&mut self, site: &Site, gateway: &Gateway<'_>) -> anyhow::Result<()> {
        if self.has_pod { self.files.write(site, gateway) } else { Ok(()) }
    }

    /// Makes its Pod once Envoy is ready.
    pub(super) async fn announce(&mut self, site: &Site, gateway: &Gateway<'_>) -> anyhow::Result<()> {
        if self.has_pod {
            return Ok(());
        }
        self.envoy.get("/ready").await?;
        create_pod(&site.client, &self.gateway, self.provider, self.stats().port()).await?;
        self.has_pod = true;
        self.files.write(site, gateway)
    }

    pub(super) async fn remove(&self, site: &Site) -> anyhow::Result<()> {
        let pod = pod_of(&self.gateway, self.provider);
        match api(site.client.clone(), "Pod", &pod.namespace)?.delete(&pod.name, &DeleteParams::default()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
            result => Ok(result.map(drop)?),
        }
    }

    /// Fails unless Envoy has taken every file, and serves it.
    pub(super) async fn is_current(&self) -> anyhow::Result<()> {
        let stats = self.envoy.get("/stats?filter=(version_text|total_listeners_warming|warming_clusters)$").await?;
        let dump = self.envoy.get("/config_dump?resource=ecds_filters&mask=version_info").await.unwrap_or_default();
        let lacks = |version: &String| !stats.contains(version) && !dump.contains(version);
        let is_warming = stats.lines().any(|line| line.contains("warming") && !line.ends_with(": 0"));
        let behind = self.files.versions.iter().find(|(_, version)| lacks(version));
        ensure!(!is_warming && behind.is_none(), "{} lacks {behind:?}: {stats}{}", self.gateway, self.envoy.log());
        Ok(())
    }

    pub(super) fn listeners(&self) -> impl Iterator<Item = (&str, SocketAddr)> {
        self.files.listeners.iter().filter_map(|(name, port)| Some((&**name, self.files.ports.get(port)?.address())))
    }

    pub(super) fn port(&self, port: u16) -> Option<u16> {
        Some(self.files.ports.get(&port)?.address().port())
    }

    pub(super) fn stats(&self) -> SocketAddr {
        self.envoy.admin()
    }
}

fn pod_of(gateway: &Key, provider: Provider) -> Key {
    let Key { namespace, name } = gateway;
    match provider {
        Provider::Istio => gateway.sibling(format!("{name}-istio")),
        Provider::EnvoyGateway => Key::new("envoy-gateway-system", format!("envoy-{namespace}-{name}")),
    }
}

/// A ready Pod, with the labels and the port that the real gateway would give it.
pub(super) async fn create_pod(client: &Client, gateway: &Key, provider: Provider, stats: u16) -> anyhow::Result<()> {
    let Key { namespace, name } = gateway;
    let (labels, port) = match provider {
        Provider::Istio => (json!({"gateway.networking.k8s.io/gateway-name": name}), "http-envoy-prom"),
        Provider::EnvoyGateway => (
            json!({"gateway.envoyproxy.io/owning-gateway-namespace": namespace, "gateway.envoyproxy.io/owning-gateway-name": name}),
            "metrics",
        ),
    };
    let container = json!({"name": "envoy", "image": "stand-in", "ports": [{"name": port, "containerPort": stats}]});
    let pod = pod_of(gateway, provider);
    let manifest = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pod.name, "labels": labels}, "spec": {"containers": [container]}});
    let pods = api(client.clone(), "Pod", &pod.namespace)?;
    pods.patch(&pod.name, &PatchParams::apply("devcluster"), &Patch::Apply(manifest)).await?;
    pods.patch_status(&pod.name, &PatchParams::default(), &Patch::Merge(ready_on_loopback())).await?;
    Ok(())
}

impl Files {
    fn start_envoy(&self, gateway: &Key) -> anyhow::Result<Envoy> {
        let [listeners, clusters] = [xds::LISTENERS, xds::CLUSTERS].map(|name| xds::source(&self.folder, name));
        let bootstrap = json!({
            "node": {"id": gateway.to_string(), "cluster": gateway.to_string()},
            "dynamic_resources": {"lds_config": listeners, "cds_config": clusters},
        });
        Envoy::start(bootstrap, &self.folder.join("envoy.log"))
    }

    fn write(&mut self, site: &Site, gateway: &Gateway<'_>) -> anyhow::Result<()> {
        self.listeners = gateway.node.http_listeners().map(|listener| (listener.name.clone(), listener.port)).collect();
        for port in self.listeners.values() {
            if !self.ports.contains_key(port) {
                self.ports.insert(*port, Port::reserve()?);
            }
        }
        let ports = self.ports.iter().map(|(port, reserved)| (*port, reserved.address())).collect();
        let mut versions = BTreeMap::new();
        for xds::File { name, resources } in xds::files(site, gateway, &self.folder, &ports) {
            let version = Digest::of(&(&name, &resources)).to_string();
            if self.versions.get(&name) != Some(&version) {
                // Envoy notices only a file that is moved into place.
                let (next, content) =
                    (self.folder.join("next"), json!({"version_info": version, "resources": resources}));
                fs::write(&next, content.to_string())?;
                fs::rename(next, self.folder.join(&name).with_extension("json"))?;
            }
            versions.insert(name, version);
        }
        // Without a listener, nothing makes Envoy read the filter's file.
        versions.retain(|name, _| name != xds::FILTER || !self.listeners.is_empty());
        self.versions = versions;
        Ok(())
    }
}
