//! Logs, traces, metrics and probes.

pub(crate) mod endpoints;
pub(crate) mod logs_and_traces;
pub(crate) mod metrics;
mod otlp;
pub(crate) mod server;
