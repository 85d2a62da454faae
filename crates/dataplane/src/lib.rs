//! Deprecated. What was here is now in `statute_expr`, `statute_gateway`, `statute_limits` and `statute_policy`.
#![allow(deprecated, reason = "it re-exports its own deprecated modules")]

mod compat;

pub use compat::*;
