//! Finds the scope of a request from the route that Envoy has chosen.

pub(crate) mod index;
pub(crate) mod matcher;
pub(crate) mod place;
