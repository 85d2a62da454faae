//! Decides when a write may start: one at a time for each object, and never twice in a hurry on the same version.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use statute_object::{Address, Write};
use tokio::time::Instant;

use crate::write::outcome::WriteOutcome;

const LONGEST_WAIT: Duration = Duration::from_secs(16);

/// A failure that could be passing counts as a refusal once it has happened this often in a row.
const FAILURE_THRESHOLD: u32 = 3;

/// `first`, doubled for each earlier attempt, up to [`LONGEST_WAIT`].
fn delay(first: Duration, earlier_attempts: u32) -> Duration {
    let mut delays =
        ExponentialBuilder::new().with_min_delay(first).with_max_delay(LONGEST_WAIT).with_max_times(16).build();
    let delay = delays.nth(earlier_attempts as usize).unwrap_or(LONGEST_WAIT);
    // backon multiplies in `f32`. Timers tick in milliseconds.
    Duration::from_millis((delay + Duration::from_micros(500)).as_millis().try_into().unwrap_or(u64::MAX))
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum NextAttempt {
    Now,
    At(Instant),
    /// Another write to the object is under way.
    Busy,
}

#[derive(Default)]
pub(crate) struct WriteBackoff {
    in_flight: HashSet<Address>,
    last_writes: HashMap<Address, LastWrite>,
}

/// The last write to an object, whose effect the cache does not show yet.
struct LastWrite {
    based_on: String,
    /// The body, if the write failed. A different body deserves a try at once.
    failed: Option<Arc<str>>,
    refusal: Option<Arc<str>>,
    attempts: u32,
    until: Instant,
}

impl LastWrite {
    fn applies_to(&self, write: &Write) -> bool {
        self.based_on == write.based_on && self.failed.as_ref().is_none_or(|body| *body == write.body)
    }
}

impl WriteBackoff {
    pub(crate) fn next_attempt(&self, write: &Write, now: Instant) -> NextAttempt {
        match self.last_writes.get(&write.address) {
            _ if self.is_under_way(&write.address) => NextAttempt::Busy,
            Some(last) if last.applies_to(write) && now < last.until => NextAttempt::At(last.until),
            _ => NextAttempt::Now,
        }
    }

    /// Whether this very write has failed before.
    pub(crate) fn is_retry(&self, write: &Write) -> bool {
        self.last_writes.get(&write.address).is_some_and(|last| last.failed.is_some() && last.applies_to(write))
    }

    pub(crate) fn is_under_way(&self, address: &Address) -> bool {
        self.in_flight.contains(address)
    }

    pub(crate) fn under_way(&self) -> usize {
        self.in_flight.len()
    }

    pub(crate) fn start(&mut self, write: &Write) {
        self.in_flight.insert(write.address.clone());
    }

    /// Notes how a write ended, and returns whether that changes the refusals.
    pub(crate) fn finish(&mut self, write: &Write, outcome: &WriteOutcome, now: Instant) -> bool {
        self.in_flight.remove(&write.address);
        let earlier = self.last_writes.remove(&write.address);
        let attempts = earlier.as_ref().filter(|last| last.applies_to(write)).map_or(0, |last| last.attempts);
        let persistent = |message: &str| (attempts + 1 >= FAILURE_THRESHOLD).then(|| message.into());
        let (first_wait, failed, refusal) = match outcome {
            // The watch brings the new version within moments, and the write is then no longer wanted.
            WriteOutcome::Done => (
                Duration::from_secs(2),
                false,
                persistent("the write has no effect; an admission webhook may be changing it"),
            ),
            WriteOutcome::Stale => (Duration::from_millis(50), false, None),
            WriteOutcome::Refused(message) => (Duration::from_millis(500), true, Some(message.clone())),
            WriteOutcome::Failed(message) => (Duration::from_millis(100), true, persistent(message)),
            WriteOutcome::TimedOut => (Duration::from_millis(500), true, persistent("no answer in time")),
            WriteOutcome::Throttled(_) => (Duration::ZERO, true, None),
        };
        let (wait, attempts) = match outcome {
            WriteOutcome::Throttled(pause) => (*pause, attempts),
            _ => (delay(first_wait, attempts), attempts.saturating_add(1)),
        };
        let changed = refusal != earlier.and_then(|last| last.refusal);
        let last = LastWrite {
            based_on: write.based_on.clone(),
            failed: failed.then(|| write.body.clone()),
            refusal,
            attempts,
            until: now + wait,
        };
        self.last_writes.insert(write.address.clone(), last);
        changed
    }

    pub(crate) fn refusals(&self) -> statute_object::Refusals {
        self.last_writes.iter().filter_map(|(address, last)| Some((address.clone(), last.refusal.clone()?))).collect()
    }

    /// Forgets the past of every object but those that these writes would repeat.
    pub(crate) fn keep_only(&mut self, writes: &[Write]) {
        let mut earlier = std::mem::take(&mut self.last_writes);
        for write in writes {
            self.last_writes.extend(earlier.remove_entry(&write.address).filter(|(_, last)| last.applies_to(write)));
        }
    }

    pub(crate) fn forget(&mut self, address: &Address) {
        self.last_writes.remove(address);
    }
}

#[cfg(test)]
mod tests {
    use statute_object::{Meta, Resource};

    use super::*;

    fn write(version: &str, content: &str) -> Write {
        let meta = Meta { name: "a".into(), resource_version: version.into(), ..Meta::default() };
        Write::put(Resource::CONFIG_MAP, &meta, "data", &content)
    }

    #[test]
    fn a_second_write_waits_for_the_first_and_then_for_its_echo() {
        let (mut backoff, now) = (WriteBackoff::default(), Instant::now());
        backoff.start(&write("1", "x"));
        assert_eq!(backoff.next_attempt(&write("1", "y"), now), NextAttempt::Busy);
        backoff.finish(&write("1", "x"), &WriteOutcome::Done, now);
        assert_eq!(backoff.next_attempt(&write("1", "y"), now), NextAttempt::At(now + Duration::from_secs(2)));
        assert_eq!(backoff.next_attempt(&write("2", "y"), now), NextAttempt::Now);
    }

    #[test]
    fn a_write_that_hangs_or_has_no_effect_becomes_a_refusal() {
        for (outcome, is_retry) in [(WriteOutcome::TimedOut, true), (WriteOutcome::Done, false)] {
            let mut backoff = WriteBackoff::default();
            let changes = [(); 3].map(|()| backoff.finish(&write("1", "x"), &outcome, Instant::now()));
            assert_eq!((changes, backoff.is_retry(&write("1", "x"))), ([false, false, true], is_retry));
        }
    }

    #[test]
    fn a_throttled_write_waits_as_it_is_told_and_is_never_a_refusal() {
        let (mut backoff, now, pause) = (WriteBackoff::default(), Instant::now(), Duration::from_secs(32));
        for _ in 0..10 {
            assert!(!backoff.finish(&write("1", "x"), &WriteOutcome::Throttled(pause), now));
            assert_eq!(backoff.next_attempt(&write("1", "x"), now), NextAttempt::At(now + pause));
        }
        assert!(!backoff.finish(&write("1", "x"), &WriteOutcome::Done, now));
    }

    #[test]
    fn failures_back_off_to_a_ceiling_and_become_a_refusal_until_the_content_changes() {
        let (mut backoff, now) = (WriteBackoff::default(), Instant::now());
        let failing = write("1", "x");
        for (attempt, millis) in [100, 200, 400, 800, 1600, 3200, 6400, 12_800, 16_000, 16_000].into_iter().enumerate()
        {
            let changed = backoff.finish(&failing, &WriteOutcome::Failed("webhook is down".into()), now);
            assert_eq!(backoff.next_attempt(&failing, now), NextAttempt::At(now + Duration::from_millis(millis)));
            assert_eq!((changed, backoff.refusals().len()), (attempt == 2, usize::from(attempt >= 2)));
        }
        assert_eq!(backoff.next_attempt(&write("1", "mended"), now), NextAttempt::Now);
        backoff.keep_only(&[write("1", "mended")]);
        assert!(backoff.refusals().is_empty());
    }
}
