//! The flags that every controller has.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    time::Duration,
};

use clap::{ArgAction, Args, ValueEnum};

use crate::go_duration;

/// Statute's own namespace, unless `--namespace` names another.
pub const DEFAULT_NAMESPACE: &str = "statute-system";

/// The flags that every controller has.
#[derive(Clone, Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches")]
#[non_exhaustive]
pub struct Flags {
    /// Statute's own namespace, which holds its Leases and fragments
    #[arg(long, env = "STATUTE_NAMESPACE", default_value = DEFAULT_NAMESPACE)]
    pub namespace: String,

    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "STATUTE_METRICS_ADDR", default_value = "0.0.0.0:8080", value_name = "HOST:PORT", value_parser = listen_address)]
    pub metrics_addr: SocketAddr,

    /// Write only while holding the Lease. Turn it off only for a single replica
    #[arg(long, env = "STATUTE_LEADER_ELECT", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub leader_elect: bool,

    /// How long a standby waits for a leader that has gone silent
    #[arg(long, env = "STATUTE_LEASE_DURATION", default_value = "15s", value_name = "DURATION", value_parser = lease_duration)]
    pub lease_duration: Duration,

    /// How long one pass may compute before /healthz fails
    #[arg(long, env = "STATUTE_PASS_DEADLINE", default_value = "2m", value_name = "DURATION", value_parser = pass_deadline)]
    pub pass_deadline: Duration,

    /// How long what was programmed for a target outlives that target
    #[arg(long, env = "STATUTE_GRACE_PERIOD", default_value = "60s", value_name = "DURATION", value_parser = go_duration)]
    pub grace_period: Duration,

    /// Which Gateways and routes get a condition that names the policies in effect on them
    #[arg(long, env = "STATUTE_MARK_AFFECTED", value_enum, default_value_t = MarkAffected::Targets)]
    pub mark_affected: MarkAffected,

    /// Also write Kuadrant's Enforced condition, for scripts that wait on it
    #[arg(long, env = "STATUTE_LEGACY_ENFORCED", default_value_t = false, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub legacy_enforced: bool,

    /// Run beside Kuadrant: write nothing, take its Enforced as confirmation, and serve the metrics
    #[arg(long, env = "STATUTE_READ_ONLY", default_value_t = false, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub read_only: bool,

    /// Whether this is a run of `retire`, in which passes are given no policies.
    #[arg(skip)]
    pub retiring: bool,

    /// The format of the log, which goes to standard error
    #[arg(long, env = "STATUTE_LOG_FORMAT", value_enum, default_value_t = LogFormat::Text)]
    pub log_format: LogFormat,
}

/// Which objects get a `kuadrant.io/<Kind>Affected` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum MarkAffected {
    /// Those that a policy names
    Targets,
    /// Those, and every route below them
    All,
    /// None, and existing marks are left as they are
    None,
}

/// The format of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[expect(missing_docs, reason = "they would show in --help")]
#[non_exhaustive]
pub enum LogFormat {
    Text,
    Json,
}

/// For a controller that has no flags of its own.
#[derive(Debug, Args)]
pub struct NoFlags {}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let duration = go_duration(text)?;
    let fits = (2..=3600).contains(&duration.as_secs()) && duration.subsec_nanos() == 0;
    if fits { Ok(duration) } else { Err("must be whole seconds, from 2s to 1h".into()) }
}

fn pass_deadline(text: &str) -> Result<Duration, String> {
    Some(go_duration(text)?).filter(|deadline| deadline.as_secs() > 0).ok_or_else(|| "must be at least 1s".into())
}

/// Parses `HOST:PORT`. Without a host it is every interface.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let every_interface = text.starts_with(':').then(|| format!("0.0.0.0{text}"));
    let mut found = every_interface.as_deref().unwrap_or(text).to_socket_addrs().map_err(|error| error.to_string())?;
    found.next().ok_or_else(|| "the host has no address".into())
}
