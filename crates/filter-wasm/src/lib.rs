//! Joins `statute-filter-core` to Envoy. `cargo module` builds it; for any other target the crate is empty.

#[cfg(target_family = "wasm")]
mod host;
#[cfg(target_family = "wasm")]
mod plugin;
#[cfg(target_family = "wasm")]
mod stream;

/// Envoy has the module allocate each header list and each chunk. WASI's own allocator has more code to load for that.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
