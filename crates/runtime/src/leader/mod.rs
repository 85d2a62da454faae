//! Decides which replica may write.

pub(crate) mod claim;
pub(crate) mod election;
