//! What the passes of one process share.

use std::sync::{Arc, Mutex};

use statute_object::Key;
use statute_policy::{Cache, Controller, Flags, Watches};
use statute_status::Mode;

use crate::{
    cache::{
        readiness::Readiness,
        stored_policy::{StatusSummary, StoredPolicy},
    },
    reconcile::pass_timer::PassTimer,
    status::affected::TargetStatuses,
    write::writer::Writer,
};

/// What outlives a term as leader.
pub(crate) struct ProcessState<C: Controller> {
    pub(crate) identity: String,
    pub(crate) watches: Arc<Watches>,
    pub(crate) policies: Cache<StoredPolicy<C::Kind>>,
    pub(crate) caches: C::Caches,
    pub(crate) writer: Writer,
    pub(crate) flags: Flags,
    pub(crate) target_statuses: TargetStatuses,
    pub(crate) readiness: Arc<Readiness<C::Kind>>,
    pub(crate) passes: Arc<PassTimer>,
    /// With `--read-only`, the statuses that would be written.
    pub(crate) observed: Arc<Mutex<Option<Observed>>>,
}

type Observed = Vec<(Key, Mode, StatusSummary)>;
