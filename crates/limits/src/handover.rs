//! While some limits replace others, each request meets the old ones or the new.

use std::collections::BTreeSet;

use statute_gateway::{Call, Entry};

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
