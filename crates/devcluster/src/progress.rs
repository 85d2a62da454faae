//! Says what is being fetched.

use std::io::{self, Write};

/// Writes past the test harness, which would capture `eprintln!`.
pub(crate) fn progress(line: &str) {
    drop(writeln!(io::stderr(), "{line}"));
}
