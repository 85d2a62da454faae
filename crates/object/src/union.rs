use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeBounds,
    sync::Arc,
};

use itertools::{EitherOrBoth, Itertools};

use crate::Key;

/// One map made of several parts, such as one for each Gateway. An update costs only the parts that have been replaced.
#[derive(Debug)]
pub struct Union<K, V> {
    parts: BTreeMap<Key, Arc<BTreeMap<K, V>>>,
    /// The parts that have each key, in order.
    holders: BTreeMap<K, Vec<Key>>,
}

impl<K, V> Default for Union<K, V> {
    fn default() -> Self {
        Self { parts: BTreeMap::new(), holders: BTreeMap::new() }
    }
}

impl<K: Ord + Clone, V: PartialEq> Union<K, V> {
    /// Replaces all parts, and returns the keys whose value differs in any of them.
    pub fn update(&mut self, parts: BTreeMap<Key, Arc<BTreeMap<K, V>>>) -> BTreeSet<K> {
        let (earlier, none, mut changed) = (std::mem::replace(&mut self.parts, parts), Arc::default(), Vec::new());
        for name in earlier.keys().merge(self.parts.keys()).dedup() {
            let (old, new) = (earlier.get(name).unwrap_or(&none), self.parts.get(name).unwrap_or(&none));
            if Arc::ptr_eq(old, new) {
                continue;
            }
            for pair in old.iter().merge_join_by(new.iter(), |old, new| old.0.cmp(new.0)) {
                match pair {
                    EitherOrBoth::Both(old, new) if old.1 == new.1 => continue,
                    EitherOrBoth::Both(..) => {}
                    EitherOrBoth::Left((key, _)) => match self.holders.get_mut(key) {
                        Some(holders) if holders.len() > 1 => holders.retain(|holder| holder != name),
                        _ => drop(self.holders.remove(key)),
                    },
                    EitherOrBoth::Right((key, _)) => {
                        let holders = self.holders.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1));
                        holders.insert(holders.partition_point(|holder| holder < name), name.clone());
                    }
                }
                changed.push(pair.into_left().0.clone());
            }
        }
        changed.into_iter().collect()
    }

    /// Each part that has a key, with its value there.
    pub fn all(&self, key: &K) -> impl DoubleEndedIterator<Item = (&Key, &V)> {
        let holders = self.holders.get(key).into_iter().flatten();
        holders.filter_map(move |name| Some((name, self.parts.get(name)?.get(key)?)))
    }

    /// A key's value in the last part that has it.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.parts.get(self.holders.get(key)?.last()?)?.get(key)
    }

    /// The keys in a range, in order.
    pub fn keys(&self, range: impl RangeBounds<K>) -> impl Iterator<Item = &K> {
        self.holders.range(range).map(|(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_stays_while_any_part_has_it_and_each_change_is_reported() {
        let mut union = Union::default();
        for (parts, changed, all) in [
            (vec![("b", vec![(1, 'x'), (2, 'y')])], vec![1, 2], "1 b x, 2 b y"),
            (vec![("a", vec![(2, 'z')]), ("b", vec![(1, 'x'), (2, 'y')])], vec![2], "1 b x, 2 a z, 2 b y"),
            (vec![("a", vec![(2, 'z')]), ("b", vec![(1, 'w')])], vec![1, 2], "1 b w, 2 a z"),
            (vec![("b", vec![(1, 'w')])], vec![2], "1 b w"),
            (vec![("a", vec![(1, 'w')])], vec![1], "1 a w"),
        ] {
            let part = |(name, part)| (Key::cluster(name), Arc::new(BTreeMap::from_iter(part)));
            assert_eq!(Vec::from_iter(union.update(parts.into_iter().map(part).collect())), changed);
            let mut found =
                union.keys(..).flat_map(|key| union.all(key).map(move |(name, value)| format!("{key} {name} {value}")));
            assert_eq!(found.join(", "), all);
        }
    }
}
