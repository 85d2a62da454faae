//! Limits: their API, their entries in Limitador, and the controller that programs them.
//!
//! ```text
//! Spec --> Limit --> Assessment (per Gateway) --+--> LimitList --> Limitador's list --> operator --> pods
//!                                               +--> the filter's fragment
//! ```
//!
//! An entry is in Limitador before the filter refers to it, and stays there until the filter no longer does.

mod admission;
mod api;
mod assess;
mod backend;
mod caches;
mod calls;
mod controller;
mod entry;
mod evidence;
mod expansion;
mod handover;
mod leftovers;
mod limit_list;
mod limitador;
mod offline;
mod open;
mod options;
mod probe;
mod progress;
mod publisher;
mod read;
mod rule;
mod share;
mod usage;

pub use api::{Counter, LimitSpec, Rate};
pub use assess::{Assessment, AssessmentInputs};
pub use caches::{LimitCaches, LimitFlags};
pub use controller::{LimitController, LimitKind};
pub use entry::{LimitEntry, identifier};
pub use offline::{judge, judge_offline, summarize};
pub use read::{read, read_token_limits};
pub use rule::{Limit, LimitRule};
pub use usage::{Quotas, Usage};
