//! Objects that a policy owns. No I/O.
//!
//! - [`listener`]: one object for each listener, such as a Certificate, which passes from policy to policy.
//! - [`Children`]: other policies and routes, through which a policy acts.

pub mod listener;

mod children;
mod owner;

pub use children::{Child, ChildKind, Children, PolicyReport};
