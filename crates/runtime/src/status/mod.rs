//! What follows from a verdict: the policy's status, the conditions on its targets, and Events.

pub(crate) mod affected;
pub(crate) mod affected_edit;
pub(crate) mod due_queue;
pub(crate) mod events;
pub(crate) mod queue;
pub(crate) mod startup_delay;
