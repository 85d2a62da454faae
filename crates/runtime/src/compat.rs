//! Names that an earlier release made public.

#[deprecated = "moved to `statute_policy`"]
pub use statute_policy::{
    Cache, Controller, Coverage, DEFAULT_NAMESPACE, Flags, GoDuration, NoDetails, NoFlags, PARENT_CREATED,
    PARENT_INVALID, Policies, PolicyKind, Reading, Report, Selection, TopologyCache, Waker, Watches, crd, go_duration,
    read_policy, schema,
};
