//! The policies as a pass takes them, kept in step with their cache.

use statute_object::{Key, apply_differences, differences};
use statute_policy::{Cache, Policies, PolicyKind};

use crate::cache::stored_policy::StoredPolicy;

pub(crate) struct ListedPolicies<K: PolicyKind> {
    revision: Option<u64>,
    /// Sorted by their keys.
    pub(crate) policies: Policies<K>,
    /// Those that still have Kuadrant's finalizer.
    pub(crate) with_finalizer: Vec<Key>,
}

impl<K: PolicyKind> Default for ListedPolicies<K> {
    fn default() -> Self {
        Self { revision: None, policies: Vec::new(), with_finalizer: Vec::new() }
    }
}

impl<K: PolicyKind> ListedPolicies<K> {
    pub(crate) fn update(&mut self, cache: &Cache<StoredPolicy<K>>) {
        if self.revision.replace(cache.revision()) == Some(cache.revision()) {
            return;
        }
        let stored = cache.all();
        let changes = differences(&self.policies, stored.values().map(|one| &one.policy), |policy| policy.key.clone());
        apply_differences(&mut self.policies, &changes, |policy| policy.key.clone());
        self.with_finalizer =
            stored.iter().filter(|(_, one)| one.release.is_some()).map(|(key, _)| key.clone()).collect();
    }
}
