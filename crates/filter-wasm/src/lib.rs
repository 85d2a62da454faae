//! Joins `statute-filter-core` to Envoy. `cargo module` builds it; for any other target the crate is empty.

#[cfg(target_family = "wasm")]
mod host;
#[cfg(target_family = "wasm")]
mod plugin;
#[cfg(target_family = "wasm")]
mod stream;
