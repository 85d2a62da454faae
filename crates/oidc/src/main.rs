//! The OIDCPolicy controller, and its login service.

use statute_oidc::{LoginService, OidcControllerWithUrls};

fn main() -> std::process::ExitCode {
    statute_runtime::main_with_service::<OidcControllerWithUrls, LoginService>(
        env!("CARGO_BIN_NAME"),
        env!("CARGO_PKG_VERSION"),
    )
}
