//! Runs the passes.

pub(crate) mod leader_loop;
mod listed;
pub(crate) mod pass_timer;
pub(crate) mod read_only;
pub(crate) mod state;
