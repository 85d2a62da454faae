//! OIDCPolicy: browser login by the authorization-code flow.
//!
//! With `spec.login`, the gateway's filter calls the login service for all but checking a token:
//!
//! ```text
//! browser --> filter --> Authorino          checks the token of each request, by the AuthPolicy <name>
//!               +------> login service --> the provider      start, callback, refresh and logout
//! ```
//!
//! Without it, Authorino carries out a simpler flow by itself:
//!
//! ```text
//! request without a token --> AuthPolicy <name> -----------302--> the provider
//!                                                                     |
//!     AuthPolicy <name>-failed <--302-- AuthPolicy <name>-callback <--+
//!     (a page that says so)                 |  exchanges the code, and sets the token's cookie
//!                                           +--302--> where the browser first wanted to go
//! ```
//!
//! Either way the HTTPRoute `<name>-callback`, which has no backend, brings the callback to the filter.

mod api;
mod callback;
mod checks;
mod children;
mod compat;
mod controller;
mod flow;
mod kind;
mod login;
mod offline;
mod reconcile;
mod rules;
#[cfg(feature = "binary")]
mod service;
mod session;
mod sites;
mod url;

pub use api::{OidcDetails, OidcSpec};
pub use children::{Auth, Routes};
pub use compat::*;
pub use controller::OidcControllerWithUrls;
pub use kind::{OidcPolicy, OidcPolicyWithUrls};
pub use login::Login;
pub use reconcile::OidcInputs;
#[cfg(feature = "binary")]
pub use service::LoginService;
