//! One of Statute's controllers, running as its real binary.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::{Context, ensure};
use http::StatusCode;
use http_body_util::{BodyExt, Empty};
use hyper::body::Bytes;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use kube::api::{DeleteParams, Patch, PatchParams};
use serde::Deserialize;
use serde_json::json;
use statute_filter_core::backend::login;
use statute_policy::DEFAULT_NAMESPACE;

use crate::{
    Cluster, Proxy, Signal, control_plane::write_kubeconfig, eventually, process::Process, stand_ins::ready_on_loopback,
};

/// A controller's process. Dropping it kills it.
pub struct Controller {
    process: Process,
    address: SocketAddr,
}

/// A controller whose chart is installed, ready to be started.
pub struct Launch {
    name: String,
    command: Command,
    log: PathBuf,
}

fn name_and_log(cluster: &Cluster, given: &Command) -> (String, PathBuf) {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let name = Path::new(given.get_program()).file_name().unwrap_or_default().display().to_string();
    let log = cluster.folder().join(format!("{name}-{}.log", STARTED.fetch_add(1, Ordering::Relaxed)));
    (name, log)
}

impl Launch {
    /// `given` is a controller's binary, and any flags that should differ from those in its chart. It will run under its own
    /// ServiceAccount.
    pub async fn new(cluster: &Cluster, given: Command, proxy: Option<&Proxy>) -> anyhow::Result<Self> {
        let (name, log) = name_and_log(cluster, &given);
        let pod = cluster.install_chart(&name, given.get_args()).await?;
        let kubeconfig = match proxy {
            Some(proxy) => proxy.kubeconfig(&pod.token)?,
            None => write_kubeconfig(&log.with_extension("kubeconfig"), &cluster.plane.server, &pod.token)?,
        };
        Ok(Self::with(name, log, &given, &pod.arguments, &kubeconfig))
    }

    /// The same for the login service, whose binary is the OIDCPolicy controller's.
    pub(crate) async fn login_service(cluster: &Cluster, given: &Command) -> anyhow::Result<Self> {
        let (name, log) = name_and_log(cluster, given);
        let pod = cluster.install_workload("oidcpolicy", ["login.enabled=true"].into_iter(), login::NAME).await?;
        let kubeconfig = write_kubeconfig(&log.with_extension("kubeconfig"), &cluster.plane.server, &pod.token)?;
        Ok(Self::with(name, log, given, &pod.arguments, &kubeconfig))
    }

    /// The same for a binary that has no chart. It runs as the cluster's administrator.
    pub fn without_chart(cluster: &Cluster, given: &Command) -> Self {
        let (name, log) = name_and_log(cluster, given);
        Self::with(name, log, given, &[], cluster.kubeconfig().as_ref())
    }

    fn with(name: String, log: PathBuf, given: &Command, pod_arguments: &[String], kubeconfig: &Path) -> Self {
        let mut command = Command::new(given.get_program());
        command
            .args(pod_arguments)
            .args(["--metrics-addr=127.0.0.1:0", "--log-format=json"])
            .args(given.get_args())
            .env("KUBECONFIG", kubeconfig);
        for variable in ["RUST_LOG", "HTTPS_PROXY", "https_proxy"] {
            command.env_remove(variable);
        }
        command.envs(given.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Self { name, command, log }
    }

    /// Starts it, and waits until it serves its endpoints.
    pub async fn start(self) -> anyhow::Result<Controller> {
        #[derive(Deserialize)]
        struct Started {
            metrics: SocketAddr,
        }
        let (what, process) = (format!("{} to start", self.name), Process::start(self.command, self.log)?);
        let started = eventually(&what, async || {
            let log = process.log();
            log.lines().find_map(|line| serde_json::from_str::<Started>(line).ok()).context(log)
        });
        Ok(Controller { address: started.await?.metrics, process })
    }
}

impl Controller {
    /// Installs a controller's chart and starts it, as [`Launch`] does.
    pub async fn start(cluster: &Cluster, command: Command, proxy: Option<&Proxy>) -> anyhow::Result<Self> {
        Launch::new(cluster, command, proxy).await?.start().await
    }

    /// Starts a replica of the login service that listens at `address`, and gives it a Pod that is ready.
    pub async fn login_service(cluster: &Cluster, mut command: Command, address: SocketAddr) -> anyhow::Result<Self> {
        command.arg(format!("--listen={address}"));
        let service = Launch::login_service(cluster, &command).await?.start().await?;
        let is_ready = async || {
            let (status, why) = http_get(service.address, "/readyz").await?;
            ensure!(status.is_success(), why);
            Ok(())
        };
        eventually("the login service", is_ready).await?;
        let (name, pods) = (format!("login-{}", address.port()), cluster.api("Pod", DEFAULT_NAMESPACE)?);
        drop(pods.delete(&name, &DeleteParams::default()).await);
        let ports = [("metrics", service.address), ("grpc", address)]
            .map(|(name, at)| json!({"name": name, "containerPort": at.port()}));
        let metadata =
            json!({"name": name, "namespace": DEFAULT_NAMESPACE, "labels": {"app.kubernetes.io/name": login::NAME}});
        let spec = json!({"containers": [{"name": "login", "image": "local", "ports": ports}]});
        cluster.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await?;
        pods.patch_status(&name, &PatchParams::default(), &Patch::Merge(ready_on_loopback())).await?;
        Ok(service)
    }

    /// Its process ID.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Where it serves its endpoints.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its metrics.
    pub async fn metrics(&self) -> anyhow::Result<String> {
        let (status, text) = http_get(self.address, "/metrics").await?;
        ensure!(status == StatusCode::OK, "/metrics answers {status}");
        Ok(text)
    }

    /// All that it has logged, as lines of JSON.
    pub fn log(&self) -> String {
        self.process.log()
    }

    /// Sends it a signal.
    pub fn signal(&mut self, signal: Signal) -> anyhow::Result<()> {
        self.process.signal(signal)
    }

    /// Sends it SIGTERM, and waits until it has ended.
    pub async fn stop(&mut self) -> anyhow::Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.ended().await
    }

    /// Waits until it has ended.
    pub async fn ended(&mut self) -> anyhow::Result<ExitStatus> {
        eventually("the controller to end", async || self.process.exit().context("it is still running")).await
    }
}

/// The status and text of a `GET`.
pub async fn http_get(address: SocketAddr, path: &str) -> anyhow::Result<(StatusCode, String)> {
    let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
    let (head, body) = client.get(format!("http://{address}{path}").parse()?).await?.into_parts();
    Ok((head.status, String::from_utf8(body.collect().await?.to_bytes().into())?))
}
