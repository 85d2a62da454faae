//! Whether the caches can be trusted.

use std::sync::Arc;

use statute_policy::{Cache, PolicyKind, Watches};

use crate::cache::{schema_check::SchemaCheck, stored_policy::StoredPolicy};

/// Whether the controller knows enough to write.
pub(crate) struct Readiness<K: PolicyKind> {
    pub(crate) watches: Arc<Watches>,
    pub(crate) policies: Cache<StoredPolicy<K>>,
    /// Absent for a controller that only reads.
    pub(crate) schema: Option<SchemaCheck>,
}

impl<K: PolicyKind> Readiness<K> {
    /// Without our own CRD there are no policies. That must not be taken as a reason to remove all enforcement.
    pub(crate) fn reason_not_ready(&self) -> Option<String> {
        let others = self.watches.unlisted().filter(|resource| *resource != K::RESOURCE);
        let own = (!self.policies.is_installed()).then_some(K::RESOURCE);
        let unlisted: Vec<_> = others.chain(own).map(|resource| resource.plural).collect();
        if unlisted.is_empty() {
            self.schema.as_ref()?.reason_not_ready(K::RESOURCE)
        } else {
            Some(format!("not listed yet: {}", unlisted.join(", ")))
        }
    }
}
