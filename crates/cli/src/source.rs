//! One input, and errors in it.

use std::{fmt, sync::OnceLock};

use serde_saphyr::{Options, Spanned};

use crate::outline::Outline;

/// Why the input cannot be judged, and where.
#[derive(Debug, thiserror::Error)]
pub struct InputError {
    file: String,
    line: Option<u64>,
    cause: String,
}

impl InputError {
    pub(crate) fn new(file: impl fmt::Display, line: Option<u64>, cause: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line, cause: cause.to_string() }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

/// One input's name and text.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) outline: OnceLock<Vec<Spanned<Outline>>>,
}

/// The input's size bounds its nodes and documents. The parser's own limits on nesting and aliases stay.
pub(crate) fn options() -> Options {
    serde_saphyr::options! {
        // `name: y` and `value: on` are text.
        strict_booleans: true,
        budget: serde_saphyr::budget! {
            max_events: 16_000_000,
            max_nodes: 8_000_000,
            max_documents: 1_000_000,
            max_merge_keys: 1_000_000,
            max_depth: 128,
            enforce_alias_anchor_ratio: false,
        },
    }
}
