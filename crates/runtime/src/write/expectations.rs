//! Our own writes that may have taken effect, and that no watch has brought back yet.
//!
//! A pass that asks for such a write again knows what is about to change. One that does not, say because an edit was
//! undone, takes the cached object for what is stored, and would confirm rules that we have just removed from it.

use std::{collections::HashMap, time::Duration};

use statute_object::{Address, Write};
use tokio::time::Instant;

use crate::write::outcome::WriteOutcome;

/// A write that got lost, or changed nothing, never comes back. So none is waited for any longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The oldest first, each with the time when it is given up.
#[derive(Default)]
pub(crate) struct WriteExpectations(Vec<(Write, Instant)>);

impl WriteExpectations {
    pub(crate) fn start(&mut self, write: &Write, now: Instant) {
        // A write that keeps failing is tried again without any pass.
        self.0.drain(..self.0.partition_point(|(_, until)| *until <= now));
        self.0.push((write.clone(), now + LONGEST_WAIT));
    }

    pub(crate) fn finish(&mut self, write: &Write, outcome: &WriteOutcome) {
        if matches!(outcome, WriteOutcome::Stale | WriteOutcome::Refused(_))
            && let Some(position) = self.0.iter().rposition(|(sent, _)| sent == write)
        {
            self.0.remove(position);
        }
    }

    /// An object that a pass which asks for `wanted` has misjudged, if there may be one.
    ///
    /// `is_cached` tells whether a cache still holds the version that a write was planned against.
    pub(crate) fn stale_object(
        &mut self,
        wanted: &[Write],
        is_cached: impl Fn(&Write) -> bool,
        now: Instant,
    ) -> Option<&Address> {
        self.0.retain(|(sent, until)| now < *until && is_cached(sent));
        if self.0.is_empty() {
            return None;
        }
        let wanted: HashMap<_, _> = wanted.iter().map(|write| (&write.address, write)).collect();
        let mut sent = self.0.iter().map(|(sent, _)| sent);
        sent.find(|sent| wanted.get(&sent.address) != Some(sent)).map(|sent| &sent.address)
    }
}

#[cfg(test)]
mod tests {
    use statute_object::{Meta, Resource};

    use super::*;

    fn write(content: &str) -> Write {
        let meta = Meta { name: "a".into(), resource_version: "1".into(), ..Meta::default() };
        Write::put(Resource::CONFIG_MAP, &meta, "data", &content)
    }

    #[test]
    fn retries_do_not_pile_up() {
        let (mut expectations, now) = (WriteExpectations::default(), Instant::now());
        (0..100).for_each(|attempt| expectations.start(&write("sent"), now + attempt * Duration::from_secs(16)));
        assert_eq!(expectations.0.len(), 2);
    }

    #[test]
    fn a_write_that_may_have_landed_counts_until_it_is_seen_wanted_again_or_given_up() {
        let (refused, failed) = (WriteOutcome::Refused("no".into()), WriteOutcome::Failed("cut off".into()));
        for (outcomes, wanted, is_cached, seconds, expected) in [
            (&[None][..], None, true, 0, true),
            (&[Some(&WriteOutcome::Done)], None, true, 29, true),
            (&[Some(&WriteOutcome::Done)], Some("other"), true, 0, true),
            (&[Some(&WriteOutcome::TimedOut)], None, true, 0, true),
            (&[Some(&failed), Some(&WriteOutcome::Stale)], None, true, 0, true),
            (&[Some(&WriteOutcome::Done)], Some("sent"), true, 0, false),
            (&[Some(&WriteOutcome::Done)], None, false, 0, false),
            (&[Some(&WriteOutcome::Done)], None, true, 30, false),
            (&[Some(&WriteOutcome::Stale), Some(&refused)], None, true, 0, false),
        ] {
            let (mut expectations, now) = (WriteExpectations::default(), Instant::now());
            for outcome in outcomes {
                expectations.start(&write("sent"), now);
                outcome.inspect(|outcome| expectations.finish(&write("sent"), outcome));
            }
            let later = now + Duration::from_secs(seconds);
            let found = expectations.stale_object(wanted.map(write).as_slice(), |_| is_cached, later).is_some();
            assert_eq!(found, expected, "{outcomes:?}, {wanted:?}, {is_cached}, {seconds} s");
        }
    }
}
