//! Names that an earlier release made public.

/// The earlier name of [`crate::OidcInputs`].
#[deprecated = "use `OidcInputs`"]
pub type World<'a> = crate::OidcInputs<'a>;
