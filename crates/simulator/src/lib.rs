//! Requests with no cluster, for `statute test` and `statute explain --request`.
//!
//! ```text
//! manifests --> the controllers' own passes --> filters, AuthConfigs and limits
//!                                                            |
//! request --> the gateway's order of rules --> filter-core --+--> Authorino's model, the limitador crate --> Outcome
//! ```
//!
//! What cannot be worked out here gives a *doubt*, which says why. An answer that comes with one is only a guess.

pub mod authorino;
pub mod limitador;
pub mod passes;

mod caller;
mod gateway;
mod programmed;
mod proxy;
mod simulation;

pub use caller::{Call, Caller};
pub use gateway::Routed;
pub use proxy::Decision;
pub use simulation::{Outcome, Simulation};
