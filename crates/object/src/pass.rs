use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{Address, Gauge, Gauges, Key, Meta, Write};

/// What the API server said when it last refused to let us write an object.
pub type Refusals = BTreeMap<Address, Arc<str>>;

/// One run of a controller's logic: what it is told beyond the objects, and the writes that it asks for.
///
/// A pass asks for every write that is still needed. What it no longer asks for is dropped.
#[derive(Debug)]
pub struct Pass<'a> {
    /// The time of the pass.
    pub now: Timestamp,
    /// The writes planned so far, in the order in which to start them.
    pub writes: Vec<Write>,
    /// How soon another pass is due even if nothing changes.
    pub again_in: Option<Duration>,
    refusals: &'a Refusals,
    ignored_settings: BTreeMap<Key, (Meta, String)>,
    gauges: Gauges,
    /// How often it has been asked about a timer, or told of ignored settings.
    notes: usize,
}

impl<'a> Pass<'a> {
    /// Starts a pass.
    pub fn new(now: Timestamp, refusals: &'a Refusals) -> Self {
        Self {
            now,
            writes: Vec::new(),
            again_in: None,
            refusals,
            ignored_settings: BTreeMap::new(),
            gauges: Gauges::new(),
            notes: 0,
        }
    }

    /// Why the last write to this object was refused, if it was.
    pub fn refusal(&self, address: &Address) -> Option<&'a str> {
        self.refusals.get(address).map(AsRef::as_ref)
    }

    /// Reports that what a ConfigMap of settings says is not in force. The first cause for each one counts.
    pub fn ignore_settings(&mut self, map: &Meta, cause: String) {
        self.notes += 1;
        self.ignored_settings.entry(map.key()).or_insert_with(|| (map.clone(), cause));
    }

    /// What [`Self::ignore_settings`] has been told.
    pub fn ignored_settings(&self) -> impl Iterator<Item = (&Meta, &str)> {
        self.ignored_settings.values().map(|(map, cause)| (map, cause.as_str()))
    }

    /// Sets the series of a gauge that has these values of its labels.
    pub fn set_gauge(&mut self, gauge: &'static Gauge, labels: Vec<String>, value: usize) {
        self.gauges.entry(gauge).or_default().push((labels, value));
    }

    /// What [`Self::set_gauge`] has been told.
    pub fn take_gauges(&mut self) -> Gauges {
        std::mem::take(&mut self.gauges)
    }

    /// Runs a step, and also returns whether it was idle: it planned no write, read no timer and ignored no settings.
    ///
    /// While its inputs stay the same, such a step can be left out.
    pub fn observe<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = (self.writes.len(), self.notes);
        (step(self), before == (self.writes.len(), self.notes))
    }

    /// Asks for another pass after this time at the latest.
    fn again_within(&mut self, delay: Duration) {
        self.again_in = Some(self.again_in.map_or(delay, |earlier| earlier.min(delay)));
    }
}

/// Times how long things have been in some state, such as "no longer wanted".
///
/// It lives in memory. After a restart the period starts again, which errs on the side of keeping things.
#[derive(Debug)]
pub struct Grace<K> {
    period: Duration,
    seen: BTreeMap<K, Timestamp>,
    earlier: BTreeMap<K, Timestamp>,
}

impl<K: Ord> Grace<K> {
    /// Timers that run for `period`.
    pub fn new(period: Duration) -> Self {
        Self { period, seen: BTreeMap::new(), earlier: BTreeMap::new() }
    }

    /// Whether `key` is within its period, which began with the first of an unbroken run of passes that asked.
    pub fn lasts(&mut self, key: K, pass: &mut Pass<'_>) -> bool {
        // The clock may have been set back.
        let since = self.earlier.get(&key).map_or(pass.now, |since| pass.now.min(*since));
        self.seen.insert(key, since);
        pass.notes += 1;
        let left = self.period.saturating_sub(pass.now.duration_since(since).try_into().unwrap_or_default());
        if !left.is_zero() {
            pass.again_within(left);
        }
        !left.is_zero()
    }

    /// Ends a pass: the timers that it did not ask about are reset.
    pub fn sweep(&mut self) {
        self.earlier = std::mem::take(&mut self.seen);
    }

    /// Resets all timers.
    pub fn clear(&mut self) {
        *self = Self::new(self.period);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grace_runs_from_the_first_pass_that_asks_and_resets_when_one_does_not() {
        let mut grace = Grace::new(Duration::from_secs(10));
        let refusals = Refusals::new();
        for (second, expected) in [
            (0, Some((true, Some(10)))),
            (4, Some((true, Some(6)))),
            (10, Some((false, None))),
            (11, None),
            (12, Some((true, Some(10)))),
            (1, Some((true, Some(10)))),
            (11, Some((false, None))),
        ] {
            let mut pass = Pass::new(Timestamp::from_second(second).unwrap(), &refusals);
            let found = expected.map(|_| (grace.lasts("key", &mut pass), pass.again_in.map(|left| left.as_secs())));
            assert_eq!(found, expected, "at {second} s");
            grace.sweep();
        }
    }
}
