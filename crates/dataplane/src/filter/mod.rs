//! The one filter on each Gateway, which several controllers share without a coordinator.
//!
//! ```text
//! routes + actions --> Table --> Fragment (a ConfigMap) --+
//!                                other kinds' fragments --+--> compose --> Config --> WasmPlugin, or
//!                                the present filter ------+                           EnvoyExtensionPolicy
//! ```
//!
//! A filter for each kind would not do: one instance of the shim cannot see what another learned about the caller.

mod action;
mod carrier;
mod compose;
mod config;
mod exports;
mod fragment;
mod in_use;
mod installation;
mod misdirected;
mod overlap;
mod precedence;
mod predicate;
mod provider;
mod publisher;
mod request;
mod routing;
mod settings;
mod standing;
mod switched_off;
mod table;
mod takeover;

pub use action::{Action, Call, ConditionalData, Datum, Entry, Service, Typed};
pub use compose::{Composed, Present, Record, compose};
pub use config::{ActionSet, Config, RouteRuleConditions};
pub use exports::{Exported, Exports};
pub use fragment::{Backend, Fragment, Source};
pub use in_use::InUse;
pub use predicate::Predicate;
pub use provider::{Provider, ProviderFlags};
pub use publisher::{Contribution, FilterCaches, Filters};
pub use request::{Request, Router};
pub use routing::{Layout, inexpressible, rows_of_listener, rows_of_rule};
pub use settings::Settings;
pub use switched_off::SwitchedOff;
pub use table::{Row, Table};
