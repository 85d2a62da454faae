//! All that only wasm-shim needs: its configuration, and a table of requests that repeats the proxy's routing.

mod action;
pub(crate) mod config;

pub(crate) mod misdirected;
pub(crate) mod overlap;
pub(crate) mod predicate;
pub(crate) mod redundancy;
pub(crate) mod router;
pub(crate) mod routing;
pub(crate) mod table;
pub(crate) mod unknown_sources;
pub(crate) mod usage;
