//! The one filter on each Gateway, which several controllers share without a coordinator.
//!
//! ```text
//! routes + actions --> Table --> Fragment (a ConfigMap) --+
//!                                other kinds' fragments --+--> compose --> Config --> WasmPlugin, or
//!                                the present filter ------+                           EnvoyExtensionPolicy
//! ```
//!
//! A filter for each kind would not do: one instance of the shim cannot see what another learned about the caller.

pub mod tiers;

mod compat;
mod compose;
mod exports;
mod filter_override;
mod fragment;
mod installation;
mod provider;
mod publisher;
mod record;
mod resource;
mod settings;
mod shim;
mod source;
mod takeover;

pub use compose::{Composed, Present, compose};
pub use exports::{Exported, Exports, ExportsByGateway};
pub use filter_override::FilterOverride;
pub use fragment::Fragment;
pub use provider::{Provider, flags::ProviderFlags};
pub use publisher::{Contribution, FilterCaches, Filters};
pub use record::Record;
pub use settings::Settings;
pub use shim::{
    action::{Action, Call, ConditionalData, Datum, Entry, Service, Typed},
    config::{ActionSet, Config, RouteRuleConditions},
    in_use::InUse,
    predicate::Predicate,
    router::{Request, Router},
    routing::{Layout, inexpressible, rows_of_listener, rows_of_rule},
    table::{Row, Table},
};
pub use source::{Backend, Source};
