//! etcd, kube-apiserver and kube-controller-manager as plain processes on loopback.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, bail};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use rcgen::KeyPair;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::{Port, etcd::Etcd, eventually, process::Process, tool};

pub(crate) struct ControlPlane {
    /// The latest first, which is the order in which they are stopped.
    processes: Vec<Process>,
    pub(crate) client: Client,
    /// One that adds no credentials of its own.
    pub(crate) anonymous: Client,
    /// As a kubeconfig names it.
    pub(crate) server: Value,
    pub(crate) token: String,
    pub(crate) etcd: Etcd,
    flags: [String; 2],
    _ports: [Port; 3],
    /// Dropped last, once nothing writes to it.
    folder: TempDir,
}

impl ControlPlane {
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.folder().join("kubeconfig")
    }

    /// Starts the controllers of garbage, of namespaces and of aggregated roles. They find the CRDs that exist by now at once.
    pub(crate) fn start_controller_manager(&mut self) -> anyhow::Result<()> {
        let mut command = Command::new(tool("kube-controller-manager")?);
        command
            .args([
                "--controllers=garbagecollector,namespace,clusterrole-aggregation",
                "--leader-elect=false",
                "--secure-port=0",
                "--kubeconfig",
            ])
            .arg(self.kubeconfig());
        self.processes.insert(0, Process::start(command, self.folder().join("kube-controller-manager.log"))?);
        Ok(())
    }

    pub(crate) fn ids(&self) -> Vec<u32> {
        self.processes.iter().rev().take(2).map(Process::id).collect()
    }

    pub(crate) async fn restart_api_server(&mut self) -> anyhow::Result<()> {
        // It was started right after etcd.
        let position = self.processes.len().saturating_sub(2);
        drop(self.processes.remove(position));
        self.processes.insert(position, start_api_server(&tool("kube-apiserver")?, self.folder(), &self.flags)?);
        eventually("the API server", async || {
            Ok(self.client.request_text(http::Request::get("/readyz").body(Vec::new())?).await?)
        })
        .await
        .map(drop)
    }

    pub(crate) async fn start() -> anyhow::Result<Self> {
        let (etcd, api_server) = (tool("etcd")?, &tool("kube-apiserver")?);
        let folder = tempfile::Builder::new().prefix("statute-").tempdir()?;
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let file = |name: &str| folder.path().join(name);
        let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [storage, peer, secure] = ports.each_ref().map(Port::address);
        let (store, port) = (Etcd(storage), secure.port());
        let (storage, peer) = (format!("http://{storage}"), format!("http://{peer}"));
        let token = write_credentials(folder.path())?;

        let mut etcd = Command::new(etcd);
        etcd.current_dir(&folder).env("ETCD_UNSUPPORTED_ARCH", "arm64").args(["--data-dir=etcd", "--unsafe-no-fsync"]);
        etcd.args(["--listen-client-urls", &storage, "--advertise-client-urls", &storage, "--listen-peer-urls", &peer]);
        etcd.args(["--initial-advertise-peer-urls", &peer, "--initial-cluster", &format!("default={peer}")]);
        let etcd = Process::start(etcd, file("etcd.log"))?;
        let flags = [format!("--etcd-servers={storage}"), format!("--secure-port={port}")];
        let mut processes = vec![start_api_server(api_server, folder.path(), &flags)?, etcd];
        let server = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": file("certificates/apiserver.crt")});
        let (admin, nobody) = (
            write_kubeconfig(&file("kubeconfig"), &server, &token)?,
            write_kubeconfig(&file("kubeconfig-nobody"), &server, "")?,
        );
        let ready = eventually("the API server", async || {
            if let Some(ended) = processes.iter_mut().find_map(|process| process.exit().map(|_| process.log())) {
                return Ok(Err(ended));
            }
            let client = connect(&admin).await?;
            client.request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
            Ok(Ok(client))
        });
        match ready.await? {
            Ok(client) => Ok(Self {
                anonymous: connect(&nobody).await?,
                processes,
                client,
                server,
                token,
                etcd: store,
                flags,
                _ports: ports,
                folder,
            }),
            Err(log) => bail!("the control plane ended as it started:\n{log}"),
        }
    }
}

fn start_api_server(program: &Path, folder: &Path, flags: &[String]) -> anyhow::Result<Process> {
    let mut command = Command::new(program);
    // At the default of 100, a fifth of a start goes on collecting garbage.
    command.env("GOGC", "300").env("GOMEMLIMIT", "8GiB");
    command.current_dir(folder).args(flags).args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--authorization-mode=RBAC",
        "--disable-admission-plugins=ServiceAccount",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--cert-dir=certificates",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
    ]);
    Process::start(command, folder.join("kube-apiserver.log"))
}

/// Writes the service accounts' key and an administrator's token, and returns the token.
fn write_credentials(folder: &Path) -> anyhow::Result<String> {
    let key = KeyPair::generate()?;
    fs::write(folder.join("accounts.key"), key.serialize_pem())?;
    fs::write(folder.join("accounts.pub"), key.public_key_pem())?;
    let token = hex::encode(Sha256::digest(key.serialize_der()));
    fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
    Ok(token)
}

pub(crate) fn write_kubeconfig(path: &Path, cluster: &Value, token: &str) -> anyhow::Result<PathBuf> {
    let user = json!({"token": Some(token).filter(|token| !token.is_empty())});
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "local", "user": user}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
    });
    fs::write(path, kubeconfig.to_string()).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path.into())
}

async fn connect(kubeconfig: &Path) -> anyhow::Result<Client> {
    let mut config =
        Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(Client::try_from(config)?)
}
