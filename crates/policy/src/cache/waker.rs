//! The signal that a pass is needed.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::Notify;

/// The coalescing end of the work queue: any number of calls before a pass starts ask for one pass.
#[derive(Clone, Debug, Default)]
pub struct Waker(Arc<(AtomicBool, Notify)>);

impl Waker {
    /// Asks for a pass.
    pub fn wake(&self) {
        self.0.0.store(true, Ordering::Relaxed);
        self.nudge();
    }

    /// Has the leader look at its status queue, which needs no pass.
    pub(crate) fn nudge(&self) {
        self.0.1.notify_one();
    }

    /// Waits for a change to any cache.
    pub async fn woken(&self) {
        self.0.1.notified().await;
    }

    /// Whether a pass was asked for since the last call.
    pub fn take(&self) -> bool {
        self.0.0.swap(false, Ordering::Relaxed)
    }
}
