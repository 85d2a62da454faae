//! Names that an earlier release made public.

#[deprecated = "use `ListenerResource`"]
pub use super::ListenerResource as Ward;
use super::{ListenerInputs, ListenerObjects, ListenerReconciler, ListenerTarget};

/// The earlier name of [`ListenerReconciler`].
#[deprecated = "use `ListenerReconciler`"]
pub type Custodian = ListenerReconciler;

/// The earlier name of [`ListenerInputs`].
#[deprecated = "use `ListenerInputs`"]
pub type Estate<'a, R, W> = ListenerInputs<'a, R, W>;

/// The earlier name of [`ListenerObjects`].
#[deprecated = "use `ListenerObjects`"]
pub type Job<'a, R, W> = ListenerObjects<'a, R, W>;

/// The earlier name of [`ListenerTarget`].
#[deprecated = "use `ListenerTarget`"]
pub type Post<'a> = ListenerTarget<'a>;
