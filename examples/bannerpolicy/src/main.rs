//! The BannerPolicy controller.

fn main() -> std::process::ExitCode {
    statute_runtime::main::<bannerpolicy::BannerController>(env!("CARGO_BIN_NAME"), env!("CARGO_PKG_VERSION"))
}
