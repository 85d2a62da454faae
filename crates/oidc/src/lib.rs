//! OIDCPolicy: browser login by the authorization-code flow, carried out by Authorino.
//!
//! ```text
//! request without a token --> AuthPolicy <name> -----------302--> the provider
//!                                                                     |
//!     AuthPolicy <name>-failed <--302-- AuthPolicy <name>-callback <--+
//!     (a page that says so)                 |  exchanges the code, and sets the token's cookie
//!                                           +--302--> where the browser first wanted to go
//! ```
//!
//! The last two sit on the HTTPRoute `<name>-callback`, which has no backend.

mod api;
mod callback;
mod compat;
mod controller;
mod flow;
mod kind;
mod login;
mod offline;
mod reconcile;

pub use api::OidcSpec;
pub use compat::*;
pub use controller::OidcController;
pub use kind::OidcPolicy;
pub use login::Login;
pub use reconcile::{Auth, OidcInputs, Routes};
