//! TLSPolicy: a cert-manager Certificate for each listener that terminates TLS.
//!
//! ```text
//! Spec --> Template --+--> a listener's Secret --> its name --> Certificate --> cert-manager
//! eligible listener --+
//! ```
//!
//! cert-manager issues again when a Certificate's name or spec changes, and issuers have rate limits. So an existing
//! Certificate keeps its name, and is only ever patched.

mod api;
mod certificate;
mod controller;
mod kind;
mod listeners;
mod offline;
mod secrets;
mod template;

pub use api::TlsSpec;
pub use controller::TlsController;
pub use kind::TlsPolicy;
pub use offline::judge;
pub use template::Template;
