//! The objects that a pass reads, in memory. The items here are for whoever fills the caches; a kind needs none of them.

pub(crate) mod objects;
pub(crate) mod topology;
pub(crate) mod waker;
pub(crate) mod watches;

pub use objects::{Entry, Update};
pub use watches::{Snapshot, Watch};
