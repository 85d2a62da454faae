//! The one filter on each Gateway, which several controllers share without a coordinator.
//!
//! ```text
//! routes + actions --> Tables --> fragments (ConfigMaps) --+
//!                                 other kinds' fragments --+--> compose --> WasmPlugin, or       --> the proxies' gauges
//!                                 the present filter ------+                EnvoyExtensionPolicy
//! ```
//!
//! A filter for each kind would not do: one module cannot see what another learned about the caller.
//!
//! The filter runs Statute's own module (`native`) or wasm-shim (`shim`). `form` says how a Gateway changes between them.

pub mod tiers;

mod action;
mod call_spec;
mod cluster;
mod compat;
mod compose;
mod composition;
mod exports;
mod filter_caches;
mod filter_override;
mod filters;
mod fit;
mod form;
mod fragment;
mod holders;
mod in_use;
mod installation;
mod known;
mod native;
mod numbering;
mod prefetch;
mod provider;
mod proxies;
mod publication;
mod publisher;
mod record;
mod resource;
mod room;
mod settings;
mod shim;
mod source;
mod tables;
mod takeover;
mod unlisted;

pub use call_spec::{CallSpec, needs_own_filter};
pub use compat::Contribution;
pub use compose::{Composed, Present, compose};
pub use exports::{Exported, Exports, ExportsByGateway};
pub use filter_caches::FilterCaches;
pub use filter_override::FilterOverride;
pub use filters::Filters;
pub use fit::{Claims, Measured, Refused, Usage, is_gateways, namespace_of};
pub use form::Forms;
pub use fragment::Fragment;
pub use native::action::Origin;
pub use provider::{
    Provider,
    flags::{ControllerNames, ProviderFlags},
    support::Unsupported,
};
pub use publication::Offer;

pub use action::{Action, Call, ConditionalData, Datum, Entry, Service, Typed};
pub use in_use::InUse;
pub use record::Record;
pub use room::{Placed, Room};
pub use settings::{SHIM_IMAGE, Settings};
pub use shim::{
    config::{ActionSet, Config, RouteRuleConditions},
    predicate::Predicate,
    router::{Request, Router},
    routing::{inexpressible, rows_of_listener, rows_of_rule},
    table::{Row, Table},
};
pub use source::{Backend, Source};
pub use tables::{Layout, Tables};
