//! DNSPolicy: a DNSRecord for each listener that has a hostname and routes, for dns-operator to publish.
//!
//! ```text
//! Spec --> Publication --+--> endpoints --> DNSRecord --> dns-operator --> the zone
//! the Gateway's addresses +
//! ```
//!
//! Deleting a record withdraws its names from DNS. So one is made again only for a change that dns-operator cannot make in
//! place.

mod api;
mod controller;
mod endpoints;
mod evidence;
mod exposure;
mod health_check;
mod kind;
mod listeners;
mod offline;
mod publication;
mod record;

pub use api::{DnsDetails, DnsSpec};
pub use controller::DnsController;
pub use endpoints::code;
pub use kind::DnsPolicy;
pub use offline::judge;
pub use publication::Publication;
