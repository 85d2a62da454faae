//! What a policy kind implements. Nothing here has a client.
//!
//! | Trait | Says | Is run by |
//! |---|---|---|
//! | [`PolicyKind`] | The API, and how a spec becomes rules | Both of the others |
//! | [`Controller`] | What to watch, and one pass from [`Cache`]s to writes and verdicts | `statute_runtime::main` |
//! | [`Offline`] | The verdicts if every backend confirmed at once | The command line |
//!
//! `examples/bannerpolicy` is a whole kind.

pub mod api;
pub mod cache;

mod budget;
mod controller;
mod crd;
mod deployment;
mod duration;
mod flags;
mod kind;
mod offline;
mod reporter;

pub use budget::{Budget, Claim, Excess, Shares};
pub use cache::{
    objects::Cache,
    topology::TopologyCache,
    waker::Waker,
    watches::{Selection, Watches},
};
pub use controller::{Controller, Coverage, Report};
pub use crd::{FullStatus, crd, schema};
pub use deployment::Deployment;
pub use duration::{GoDuration, go_duration};
pub use flags::{DEFAULT_NAMESPACE, Flags, LogFormat, MarkAffected, NoFlags, listen_address};
pub use kind::{NoDetails, PARENT_CREATED, PARENT_INVALID, Policies, PolicyKind, Reading, read_policy, verdict_meta};
pub use offline::{Offline, OfflineInputs, Role, RuleSummary};
pub use reporter::{Judged, Reporter, by_key};
