//! Asks pods over HTTP what they have loaded. Nothing in the cluster's objects can tell that.

mod pod;
mod prober;

pub use pod::{Pod, Replica};
pub use prober::{Answer, Answers, Loaded, Prober, Questions};
