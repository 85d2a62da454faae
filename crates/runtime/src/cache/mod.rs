//! Fills the caches from the API server, and says when they can be trusted.

pub(crate) mod installed_crd;
pub(crate) mod packed;
pub(crate) mod raw_object;
pub(crate) mod readiness;
pub(crate) mod schema_check;
pub(crate) mod stored_policy;
pub(crate) mod watcher;
