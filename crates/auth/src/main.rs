//! The AuthPolicy controller.

/// Its passes make and drop many small values all over a large heap. The limit controller gained nothing over glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    statute_runtime::main::<statute_auth::AuthController>(env!("CARGO_BIN_NAME"), env!("CARGO_PKG_VERSION"))
}
