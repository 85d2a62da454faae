//! Tells `/healthz` of a pass that does not end. Nothing in the process can stop one, so the kubelet must.
//!
//! The leader's other work on that thread is timed too, since the Lease would be renewed just the same if that hung.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use statute_policy::GoDuration;

pub(crate) struct PassTimer {
    deadline: Duration,
    started: Mutex<Option<Instant>>,
}

/// A pass is under way until this is dropped.
pub(crate) struct RunningPass<'a>(&'a PassTimer);

impl PassTimer {
    pub(crate) fn new(deadline: Duration) -> Self {
        Self { deadline, started: Mutex::default() }
    }

    pub(crate) fn start(&self) -> RunningPass<'_> {
        *self.started() = Some(Instant::now());
        RunningPass(self)
    }

    /// A message, if the pass under way is past its deadline.
    pub(crate) fn overrun(&self) -> Option<String> {
        self.started().filter(|started| started.elapsed() > self.deadline)?;
        Some(format!("a pass has been running for more than {} (--pass-deadline)", GoDuration(self.deadline)))
    }

    fn started(&self) -> MutexGuard<'_, Option<Instant>> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for RunningPass<'_> {
    fn drop(&mut self) {
        *self.0.started() = None;
    }
}
