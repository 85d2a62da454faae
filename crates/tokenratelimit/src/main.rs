//! The TokenRateLimitPolicy controller.

use statute_limits::LimitController;
use statute_tokenratelimit::TokenRateLimitPolicy;

fn main() -> std::process::ExitCode {
    statute_runtime::main::<LimitController<TokenRateLimitPolicy>>(env!("CARGO_BIN_NAME"), env!("CARGO_PKG_VERSION"))
}
