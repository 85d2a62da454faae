//! How long a leader may write without renewing its Lease.

use std::time::Duration;

use tokio::time::Instant;

/// The right to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    /// Differs whenever another leader may have come between.
    pub(crate) term: i32,
    /// No write starts after this: two thirds into the lease.
    pub(crate) start_by: Instant,
    /// Writes under way are abandoned at this time, shortly before a standby may take over.
    pub(crate) finish_by: Instant,
}

impl Claim {
    pub(crate) fn new(term: i32, renewed: Instant, duration: Duration) -> Self {
        Self { term, start_by: renewed + duration * 2 / 3, finish_by: renewed + duration * 14 / 15 }
    }

    /// For a process that runs without election.
    pub(crate) fn unopposed() -> Self {
        Self::new(0, Instant::now(), Duration::from_hours(24 * 365 * 30))
    }
}
