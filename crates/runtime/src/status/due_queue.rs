//! A work queue in which each key waits until it is due.

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;

pub(crate) struct DueQueue<K> {
    by_time: BTreeSet<(Instant, K)>,
    by_key: BTreeMap<K, Instant>,
}

impl<K: Clone + Ord> DueQueue<K> {
    pub(crate) fn new() -> Self {
        Self { by_time: BTreeSet::new(), by_key: BTreeMap::new() }
    }

    /// A key that is waiting already keeps the earlier of the two times.
    pub(crate) fn push(&mut self, key: K, due: Instant) {
        if self.by_key.get(&key).is_some_and(|queued| *queued <= due) {
            return;
        }
        if let Some(later) = self.by_key.insert(key.clone(), due) {
            self.by_time.remove(&(later, key.clone()));
        }
        self.by_time.insert((due, key));
    }

    /// When the first key is due.
    pub(crate) fn due(&self) -> Option<Instant> {
        self.by_time.first().map(|(due, _)| *due)
    }

    /// Takes the first key, if it was due by `cutoff`.
    pub(crate) fn pop(&mut self, cutoff: Instant) -> Option<K> {
        self.due().filter(|due| *due <= cutoff)?;
        let (_, key) = self.by_time.pop_first()?;
        self.by_key.remove(&key);
        Some(key)
    }

    pub(crate) fn len(&self) -> usize {
        self.by_key.len()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn each_key_comes_once_at_its_earliest_time() {
        let (mut queue, start) = (DueQueue::new(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        for (key, second) in [("a", 3), ("b", 2), ("a", 1), ("b", 4), ("c", 5)] {
            queue.push(key, at(second));
        }
        assert_eq!((queue.len(), queue.due()), (3, Some(at(1))));
        assert_eq!([0, 4, 4, 4, 5].map(|second| queue.pop(at(second))), [None, Some("a"), Some("b"), None, Some("c")]);
    }
}
