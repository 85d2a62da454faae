use std::{cmp::Ordering, sync::Arc};

use itertools::{EitherOrBoth, Itertools};

use crate::Key;

/// An object as it was and as it is. One of the two is absent if it has come or gone.
pub type Difference<T> = (Option<Arc<T>>, Option<Arc<T>>);

/// What differs between two lists that are sorted by `key`. An object that both share costs one comparison of pointers.
pub fn differences<'a, 'b, T: Eq + 'a + 'b>(
    old: impl IntoIterator<Item = &'a Arc<T>>,
    new: impl IntoIterator<Item = &'b Arc<T>>,
    key: impl Fn(&T) -> Key,
) -> Vec<Difference<T>> {
    let order =
        |old: &&Arc<T>, new: &&Arc<T>| if Arc::ptr_eq(old, new) { Ordering::Equal } else { key(old).cmp(&key(new)) };
    old.into_iter()
        .merge_join_by(new, order)
        .filter(|pair| !matches!(pair, EitherOrBoth::Both(old, new) if old == new))
        .map(|pair| pair.map_any(Arc::clone, Arc::clone).left_and_right())
        .collect()
}

/// Makes a list that is sorted by `key` take in some differences.
pub fn apply_differences<T>(sorted: &mut Vec<Arc<T>>, changes: &[Difference<T>], key: impl Fn(&T) -> Key) {
    for (old, new) in changes {
        let Some(own) = new.as_deref().or(old.as_deref()).map(&key) else { continue };
        let found = sorted.binary_search_by(|one| key(one).cmp(&own));
        sorted.splice(found.map_or_else(|gap| gap..gap, |at| at..at + 1), new.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_came_went_and_changed_and_not_what_is_only_a_copy() {
        let list = |all: [(&'static str, u8); 3]| all.map(Arc::new);
        let (old, new) = (list([("a", 1), ("b", 1), ("c", 1)]), list([("b", 1), ("c", 2), ("d", 1)]));
        let found = differences(&old, &new, |(name, _)| Key::cluster(*name));
        let mut updated = old.to_vec();
        apply_differences(&mut updated, &found, |(name, _)| Key::cluster(*name));
        assert_eq!(updated, new);
        let found: Vec<_> = found.iter().map(|(old, new)| (old.as_deref().copied(), new.as_deref().copied())).collect();
        assert_eq!(found, [(Some(("a", 1)), None), (Some(("c", 1)), Some(("c", 2))), (None, Some(("d", 1)))]);
    }
}
