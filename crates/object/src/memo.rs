use std::{collections::BTreeMap, sync::Arc};

/// Remembers one result per key, and computes it again only when its input has changed.
///
/// This is how an event costs only what it can affect. There is no dirty flag to forget: the input is compared, and
/// for an unchanged object that is a comparison of pointers.
#[derive(Debug)]
pub struct Memo<K, I, O> {
    used: BTreeMap<K, (I, Arc<O>)>,
    idle: BTreeMap<K, (I, Arc<O>)>,
}

impl<K, I, O> Default for Memo<K, I, O> {
    fn default() -> Self {
        Self { used: BTreeMap::new(), idle: BTreeMap::new() }
    }
}

impl<K: Ord + Clone, I: PartialEq, O> Memo<K, I, O> {
    /// The result for `input`.
    pub fn get(&mut self, key: &K, input: I, compute: impl FnOnce(&I) -> O) -> Arc<O> {
        self.revise(key, input, |input, _| compute(input))
    }

    /// The same, where `compute` can reuse parts of the last result, which it is given with its input.
    pub fn revise(&mut self, key: &K, input: I, compute: impl FnOnce(&I, Option<(&I, &O)>) -> O) -> Arc<O> {
        let output = match self.idle.remove(key).or_else(|| self.used.remove(key)) {
            Some((known, output)) if known == input => output,
            last => Arc::new(compute(&input, last.as_ref().map(|(known, output)| (known, &**output)))),
        };
        self.used.insert(key.clone(), (input, output.clone()));
        output
    }

    /// The last result for a key, with its input. This does not count as asking for it.
    pub fn peek(&self, key: &K) -> Option<(&I, &O)> {
        self.used.get(key).or_else(|| self.idle.get(key)).map(|(input, output)| (input, &**output))
    }

    /// Forgets the results for some inputs, since something else that they depend on has changed.
    pub fn forget(&mut self, is_stale: impl Fn(&I) -> bool) {
        for results in [&mut self.idle, &mut self.used] {
            results.retain(|_, (input, _)| !is_stale(input));
        }
    }

    /// Forgets the result for one key.
    pub fn remove(&mut self, key: &K) {
        self.idle.remove(key);
        self.used.remove(key);
    }

    /// Forgets the keys that were not asked for since the last sweep.
    pub fn sweep(&mut self) {
        self.idle = std::mem::take(&mut self.used);
    }
}
