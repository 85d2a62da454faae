//! Kubernetes objects as plain values.
//!
//! Everything that Statute decides, it decides in synchronous code that has no client. This crate holds what that
//! code reads and what it returns:
//!
//! ```text
//! JSON --> Object<T> --> a controller's pass --> Write
//! ```

mod canonical;
mod condition;
mod defaults;
mod diff;
mod digest;
mod gauge;
mod key;
mod labels;
mod memo;
mod meta;
mod object;
mod pass;
mod resource;
mod size;
mod store;
mod union;
mod write;

pub use canonical::{Canonical, RENAMED_KEY, RESERVED_KEY};
pub use condition::{Reported, Reports};
pub use diff::{Difference, apply_differences, differences};
pub use digest::Digest;
pub use gauge::{Gauge, Gauges};
pub use key::Key;
pub use labels::Labels;
pub use memo::Memo;
pub use meta::{MANAGED_BY, Meta, Owner};
pub use object::{Body, DecodeError, Object, Objects, decode, within};
pub use pass::{Grace, Pass, Refusals};
pub use resource::{Address, Resource};
pub use size::{json_size, stored_size};
pub use store::{Record, Store};
pub use union::Union;
pub use write::{Change, Write};
