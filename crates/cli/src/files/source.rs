//! One input, and errors in it.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use serde_saphyr::{Options, Spanned, UserMessageFormatter};

use super::{kustomize::is_kustomization, origin::Origins, outline::Outline};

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

/// An input, or one document of it.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    /// The lines of the input that come before the text.
    pub(super) lines_before: u64,
    pub(super) provenance: Provenance,
    pub(super) outline: OnceLock<Vec<Spanned<Outline>>>,
    pub(super) origins: Origins,
}

/// How an input came to be read.
#[derive(Clone, Debug)]
pub(super) enum Provenance {
    /// Somebody named the file.
    Named,
    /// It lies below this folder.
    Found(PathBuf),
    /// It came on standard input.
    Rendered,
    /// kustomize made it, in this folder.
    Kustomized(PathBuf),
}

impl Source {
    pub(super) fn new(name: &str, text: String, provenance: Provenance) -> Self {
        Self {
            name: name.into(),
            text,
            lines_before: 0,
            provenance,
            outline: OnceLock::new(),
            origins: Origins::default(),
        }
    }

    pub(super) fn was_found(&self) -> bool {
        matches!(self.provenance, Provenance::Found(_))
    }

    /// Whether it was found in a folder such as a chart's or a role's.
    pub(super) fn is_among_templates(&self) -> bool {
        let Provenance::Found(searched) = &self.provenance else { return false };
        let below = Path::new(&self.name).strip_prefix(searched.parent().unwrap_or(searched));
        below.is_ok_and(|path| path.iter().any(|part| part == "templates"))
    }

    /// An error at a line of the text.
    pub(super) fn error(&self, line: Option<u64>, cause: impl fmt::Display) -> InputError {
        InputError::new(&self.name, line.map(|line| line + self.lines_before), format!("{cause}{}", self.advice()))
    }

    /// How to go on without a file that nobody asked for by name. It ends a message.
    pub(crate) fn advice(&self) -> String {
        let Provenance::Found(searched) = &self.provenance else { return String::new() };
        let mut around = Path::new(&self.name).ancestors().skip(1).take_while(|folder| folder.starts_with(searched));
        let built = around
            .find(|folder| is_kustomization(folder))
            .map(|folder| format!("to read what kustomize makes of it, give -k {}; ", folder.display()));
        format!("; {}to leave the file out, give --exclude {}", built.unwrap_or_default(), self.name)
    }
}

/// A parser's error as its line and its cause.
pub(crate) fn in_words(error: &serde_saphyr::Error) -> (Option<u64>, String) {
    let cause = error.without_snippet().render_with_formatter(&UserMessageFormatter);
    let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
    (error.location().map(|location| location.line()), cause.into())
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
