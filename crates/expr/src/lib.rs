//! Checks CEL against what can really evaluate it: the gateway's filter, wasm-shim v0.14.1, or Authorino v0.26.
//!
//! The shim refuses a Gateway's whole configuration over one expression that does not parse, and silently skips limits
//! over one that fails. So all that users write comes through here first.

pub mod pattern;

mod attributes;
mod budget;
mod check;
mod expression;
mod functions;

mod quote;
mod rewrite;
mod totality;
mod types;

pub use budget::Budget;
pub use expression::{
    CelError, Expression, MAX_DEPTH, MAX_LENGTH, Yields, check_for_authorino, unknown_attribute_in,
    unknown_to_authorino,
};
pub use quote::quote;
