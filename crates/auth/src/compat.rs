//! Names that an earlier release made public.

#[deprecated = "moved to `statute_policy`"]
pub use statute_policy::Role;
