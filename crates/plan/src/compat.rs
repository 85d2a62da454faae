//! Names that an earlier release made public.

/// The earlier name of [`crate::PlanInputs`].
#[deprecated = "use `PlanInputs`"]
pub type World<'a> = crate::PlanInputs<'a>;
