//! What every controller runs on. A kind supplies a [`PolicyKind`] and a [`Controller`], and calls [`main`].
//!
//! ```text
//! watches --> caches --> Controller::reconcile --> backend writes --> status writes --> Events
//!                ^       (synchronous, no client)        |                 |
//!                +----------------- the API server <-----+-----------------+
//! ```
//!
//! Only watches fill the caches, and every write carries the version that it was planned against. So a stale cache
//! can delay a write but never cause a wrong one.

mod book;
mod cache;
mod client;
mod controller;
mod crd;
mod definition;
mod duration;
mod endpoints;
mod events;
mod flags;
mod kind;
mod lease;
mod lull;
mod marks;
mod metrics;
mod observer;
mod pacer;
mod process;
mod routing;
mod schema;
mod server;
mod stored;
mod telemetry;
mod term;
mod unseen;
mod watch;
mod writer;

pub use cache::{Cache, Waker};
pub use client::client;
pub use controller::{Controller, Coverage, Report};
pub use crd::{crd, schema};
pub use duration::{GoDuration, go_duration};
pub use flags::{DEFAULT_NAMESPACE, Flags, NoFlags};
pub use kind::{NoDetails, PARENT_CREATED, PARENT_INVALID, Policies, PolicyKind, Reading, read_policy};
pub use process::main;
pub use routing::TopologyCache;
pub use server::serve;
pub use watch::{Selection, Watches};
