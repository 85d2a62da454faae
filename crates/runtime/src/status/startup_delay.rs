//! Keeps marks and Events back after a cold start.
//!
//! The other controllers are likely to be starting too, and their statuses matter more than our marks. We cannot see their
//! queues, so we stay out of their way for twice as long as our own backlog lasted: auth has twice the writes of a limit. This
//! happens once in a term, so that backlogs that recur cannot starve the marks.

use std::time::Duration;

use tokio::time::Instant;

const LONGEST: Duration = Duration::from_mins(1);

/// After a longer gap, a backlog is no part of the start.
const GAP: Duration = Duration::from_secs(10);

pub(crate) struct StartupDelay {
    started: Instant,
    backlogged: Instant,
}

impl StartupDelay {
    pub(crate) fn new(started: Instant) -> Self {
        Self { started, backlogged: started }
    }

    pub(crate) fn note_backlog(&mut self, now: Instant) {
        if now < (self.backlogged + GAP).min(self.started + LONGEST) {
            self.backlogged = now;
        }
    }

    /// When it ends, unless it has.
    pub(crate) fn end(&self, now: Instant) -> Option<Instant> {
        Some(self.backlogged + 2 * (self.backlogged - self.started)).filter(|end| now < *end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_lasts_twice_as_long_as_the_first_backlog_did_and_later_ones_change_nothing() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        for (backlogged, now, end) in [
            (vec![], 0, None),
            (vec![0, 1, 2, 3], 4, Some(9)),
            (vec![0, 1, 2, 3], 9, None),
            (vec![20, 21], 21, None),
            (vec![5, 10, 15, 26], 26, Some(45)),
            ((0..=100).collect(), 100, Some(177)),
            ((0..=200).step_by(8).collect(), 200, None),
        ] {
            let mut startup_delay = StartupDelay::new(start);
            for second in &backlogged {
                startup_delay.note_backlog(at(*second));
            }
            assert_eq!(startup_delay.end(at(now)), end.map(at), "{backlogged:?} at {now}");
        }
    }
}
