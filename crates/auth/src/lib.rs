//! AuthPolicy: who may make which requests, decided by Authorino and enforced by the gateway's filter.
//!
//! ```text
//! Spec --> units --> Demands (what each scope should have) --> AuthConfigs --> Authorino
//!                       |                                                         |
//!                       +--> Decisions (what it gets now) <---- confirmed? -------+
//!                                |
//!                                +--> the filter's fragment
//! ```
//!
//! A mistake here lets the wrong person in. So a scope that should have auth always has an action: the call that its
//! policies ask for once Authorino has confirmed it, until then the call that it had, and failing both a denial.

mod api;
mod auth_config;
mod authorino;
mod budget;
mod caches;
mod calling;
mod check;
mod compat;
mod config;
mod controller;
mod decide;
mod decider;
mod demand;
mod denial;
mod evidence;
mod exposure;
mod frozen;
mod headers;
mod kind;
mod login;
mod offline;
mod read;
mod rule;
mod secrets;
mod stored;
mod tiers;

pub use api::AuthSpec;
pub use compat::*;
pub use controller::AuthController;
pub use exposure::{OpenRule, Opening};
pub use kind::AuthPolicy;
pub use offline::{held_scopes, judge, open_rules};
pub use rule::AuthRule;
