//! While some limits replace others, each request meets the old ones or the new.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use statute_gateway::{Call, Entry};
use statute_object::{Grace, Pass};

use crate::entry::LimitId;

/// A limit with its counters, which is what Limitador tells limits apart by.
type Counted<'a> = (LimitId, Vec<&'a str>);

pub(crate) fn counted(call: &Call) -> impl Iterator<Item = Counted<'_>> {
    call.conditional_data.iter().filter_map(|item| {
        let keys = item.data.iter().skip(1).map(|datum| &*datum.expression.key).filter(|key| *key != Entry::HITS);
        Some((LimitId::of(&call.scope, item)?, keys.collect()))
    })
}

/// The limits that a scope must wait for, with its `old` calls, before it makes the `new` ones. There are none unless it would
/// lose a limit, and gain one that is still `uncounted`.
pub(crate) fn awaited<'a>(
    old: impl Iterator<Item = &'a Call>,
    new: impl Iterator<Item = &'a Call>,
    uncounted: &BTreeSet<LimitId>,
) -> Vec<LimitId> {
    let enforced = |call: &&Call| !call.service.is_monitor();
    let old: BTreeSet<_> = old.filter(enforced).flat_map(counted).collect();
    let new: BTreeSet<_> = new.filter(enforced).flat_map(counted).collect();
    let gained = new.difference(&old).filter(|(id, _)| !old.is_subset(&new) && uncounted.contains(id));
    gained.map(|(id, _)| id.clone()).collect()
}

/// How long each new limit is waited for. Its time starts again whenever fewer are left than ever since it came, so a
/// change that goes in rounds has as long as it needs. One that is stuck gets at most one more period for each limit that
/// was waiting when it came.
pub(crate) struct HandoverTimers {
    grace: Grace<(LimitId, usize)>,
    fewest: BTreeMap<LimitId, usize>,
}

impl HandoverTimers {
    pub(crate) fn new(period: Duration) -> Self {
        Self { grace: Grace::new(period), fewest: BTreeMap::new() }
    }

    /// Takes the limits whose time is up out of each Gateway's `uncounted`.
    pub(crate) fn give_up(&mut self, uncounted: Vec<&mut BTreeSet<LimitId>>, pass: &mut Pass<'_>) {
        let (left, earlier) = (uncounted.iter().map(|own| own.len()).sum::<usize>(), std::mem::take(&mut self.fewest));
        for own in uncounted {
            own.retain(|id| {
                let fewest = earlier.get(id).map_or(left, |fewest| left.min(*fewest));
                self.fewest.insert(id.clone(), fewest);
                self.grace.lasts((id.clone(), fewest), pass)
            });
        }
        self.grace.sweep();
    }
}

#[cfg(test)]
mod tests {
    use statute_object::Refusals;

    use super::*;

    #[test]
    fn progress_gives_a_limit_more_time_and_a_neighbours_churn_does_not() {
        let (mut timers, refusals) = (HandoverTimers::new(Duration::from_secs(10)), Refusals::new());
        let id = |name: char| LimitId { namespace: "shop/a".into(), identifier: name.to_string().into() };
        for (second, uncounted, awaited) in
            [(0, "ab", "ab"), (8, "a", "a"), (16, "ac", "ac"), (17, "a", "a"), (18, "ad", "d")]
        {
            let mut pass = Pass::new(format!("2026-01-01T00:00:{second:02}Z").parse().unwrap(), &refusals);
            let mut all = uncounted.chars().map(id).collect();
            timers.give_up(vec![&mut all], &mut pass);
            assert_eq!(all, awaited.chars().map(id).collect(), "at {second} s");
        }
    }
}
