//! Names that an earlier release made public.

#[deprecated = "use `StandInMode`"]
pub use crate::StandInMode as Mood;
