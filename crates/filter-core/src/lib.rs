//! What Statute's gateway filter does with a request. It has no I/O: `statute-filter-wasm` joins it to Envoy.
//!
//! ```text
//! Config --> Filter --+
//!                     +--> Exchange --> Effect: call a backend, respond, or forward
//! headers ------------+       ^                    |
//!                             +---- its reply -----+
//! ```
//!
//! Doubt may deny a request, and never opens one: where it is not certain which rule serves a request, the auth of each
//! must pass.

pub mod backend;
pub mod config;
pub mod stats;
pub mod table;

mod attributes;
mod body;
mod connection;
mod exchange;
mod expression;
mod filter;
mod proxy;
mod request;
mod routing;

pub use exchange::{Answer, Effect, Exchange};
pub use expression::Expression;
pub use filter::Filter;
pub use proxy::{Call, Proxy, Replacement, Response, ResponseHead};
pub use request::{HeaderChanges, Request};
