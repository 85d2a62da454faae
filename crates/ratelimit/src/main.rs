//! The RateLimitPolicy controller.

use statute_limits::LimitController;
use statute_ratelimit::RateLimitPolicy;

fn main() -> std::process::ExitCode {
    statute_runtime::main::<LimitController<RateLimitPolicy>>(env!("CARGO_BIN_NAME"), env!("CARGO_PKG_VERSION"))
}
