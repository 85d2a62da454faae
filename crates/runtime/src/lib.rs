//! What every controller runs on. A kind implements [`statute_policy::Controller`], and calls [`main`].
//!
//! ```text
//! cache --> reconcile --> write --> the API server --> cache
//!               |           ^
//!               +-> status -+       leader: when any of this may write      telemetry: logs, traces, metrics, probes
//! ```
//!
//! Only watches fill the caches, and every write carries the version that it was planned against. So a stale cache
//! can delay a write but never cause a wrong one.

mod cache;
mod compat;
mod leader;
mod listen;
mod process;
mod reconcile;
mod service;
mod status;
mod telemetry;
mod write;

pub use compat::*;
pub use listen::{accept, listen};
pub use process::main;
pub use service::{Service, main_with_service};
pub use telemetry::server::serve;
