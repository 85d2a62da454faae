//! The login service. It keeps no session: all that a later request needs is in the browser's cookies.
//!
//! ```text
//! filter --> grpc --> steps --+--> provider --> fetch          registry: each policy, with what its provider has said
//!                             +--> cookies, under the keys     renewals: one refresh for all the requests of a session
//! ```

mod cookies;
mod fetch;
mod grpc;
mod keys;
mod provider;
mod registry;
mod renewals;
mod steps;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use clap::Args;
use kube::Client;
use prometheus::{IntCounterVec, IntGauge, Opts};
use statute_object::{Key, Object};
use statute_policy::{Cache, Watches};
use statute_probe::Pod;
use statute_runtime::Service;

use self::{
    fetch::{Fetcher, Origin},
    keys::Keyring,
    registry::Registry,
    renewals::Renewals,
};
use crate::checks::{POLICIES, login_pods};

/// The flags of the login service.
#[derive(Debug, Args)]
pub struct LoginFlags {
    /// Where to serve the gateways' filters
    #[arg(long, env = "STATUTE_LISTEN", default_value = "0.0.0.0:8090", value_name = "ADDRESS:PORT")]
    listen: SocketAddr,

    /// Where providers' URLs may point, each as a scheme and a host, and perhaps a port. A host may begin with *, and a port may be *
    #[arg(
        long,
        env = "STATUTE_ALLOWED_PROVIDERS",
        value_delimiter = ',',
        default_value = "https://*:*",
        value_name = "ORIGINS"
    )]
    allowed_providers: Vec<Origin>,

    /// Certificates in PEM of further authorities to trust
    #[arg(long, env = "STATUTE_PROVIDER_CA_FILE", value_name = "FILE")]
    provider_ca_file: Option<PathBuf>,

    /// The Secret in --namespace with the keys that encrypt cookies. It is made if it does not exist
    #[arg(long, env = "STATUTE_COOKIE_KEYS", default_value = "oidcpolicy-login-keys", value_name = "NAME")]
    cookie_keys: String,

    /// How long to go on taking connections after SIGTERM, while the pod leaves its Service
    #[arg(long, env = "STATUTE_SHUTDOWN_DELAY", default_value = "5s", value_name = "DURATION", value_parser = statute_policy::go_duration)]
    shutdown_delay: Duration,
}

/// Runs the logins of all policies that have `spec.login`.
pub struct LoginService {
    listen: SocketAddr,
    shutdown_delay: Duration,
    keyring: Keyring,
    registry: Arc<Registry>,
    renewals: Renewals,
    pods: Cache<Object<Pod>>,
    steps: IntCounterVec,
}

impl Service for LoginService {
    const NAME: &'static str = "login";
    const ABOUT: &'static str = "Run the login service, for the policies that have spec.login";
    type Flags = LoginFlags;

    fn new(
        flags: LoginFlags,
        namespace: &str,
        client: Client,
        watches: &mut Watches,
        metrics: &prometheus::Registry,
    ) -> anyhow::Result<Self> {
        let help = "Starts, callbacks, refreshes and logouts, by how they ended.";
        let steps = IntCounterVec::new(Opts::new("statute_login_steps_total", help), &["step", "outcome"])?;
        metrics.register(Box::new(steps.clone()))?;
        let keys = IntGauge::new("statute_login_cookie_keys", "The keys that can open a cookie.")?;
        metrics.register(Box::new(keys.clone()))?;
        let fetcher = Fetcher::new(flags.allowed_providers, flags.provider_ca_file.as_deref())?;
        Ok(Self {
            listen: flags.listen,
            shutdown_delay: flags.shutdown_delay,
            keyring: Keyring::new(Key::new(namespace, flags.cookie_keys), client.clone(), keys, watches),
            registry: Arc::new(Registry::new(client, fetcher, watches)),
            renewals: Renewals::default(),
            pods: watches.some(login_pods(namespace)),
            steps,
        })
    }

    fn reason_not_ready(&self) -> Option<String> {
        self.keyring.keys().err().map(|error| error.to_string())
    }

    fn get(&self, path: &str) -> Option<String> {
        serde_json::to_string(&(path == POLICIES).then(|| self.registry.checks(self.reason_not_ready().as_deref()))?)
            .ok()
    }

    async fn run(self: Arc<Self>, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let listener = statute_runtime::listen(self.listen)
            .with_context(|| format!("cannot listen on {} (--listen)", self.listen))?;
        let stop = async {
            stop.await;
            tracing::info!(delay = ?self.shutdown_delay, "stopping");
            tokio::time::sleep(self.shutdown_delay).await;
        };
        tokio::select! {
            () = grpc::serve(listener, self.clone(), stop) => Ok(()),
            never = self.registry.follow() => match never {},
            never = self.keyring.provide() => match never {},
        }
    }
}
