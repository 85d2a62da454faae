//! Standard output, for a person or for a program.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};
use clap::ValueEnum;
use serde::Serialize;

use crate::files::locate::Excerpt;

pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const HEADING: Style = Style::new().bold();

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[value(alias = "table")]
    Text,
    Json,
    Yaml,
}

impl Format {
    /// Prints `data`, or for people, `text`. Returns whether anybody is still reading.
    pub(crate) fn print(self, data: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<bool> {
        print(&match self {
            Self::Text => text(),
            Self::Json => serde_json::to_string_pretty(data)? + "\n",
            Self::Yaml => serde_saphyr::to_string(data)?,
        })
    }
}

/// Whether standard output is a terminal whose user wants colour.
pub(crate) fn is_colored() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Returns whether anybody is still reading. A closed pipe is no error.
pub(crate) fn print(text: &str) -> anyhow::Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => Ok(result.map(|()| true)?),
    }
}

/// A line on standard error, if anybody is still reading that.
pub(crate) fn note(text: &impl Display) {
    drop(writeln!(io::stderr(), "statute: {}", plain(text)));
}

/// One annotation of GitHub Actions.
pub(crate) fn annotation(severity: &str, place: Option<&Excerpt>, title: &str, message: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = place.map(|at| format!("file={},line={},col={},", property(&at.file), at.line, at.column));
    format!("::{severity} {}title={}::{}\n", place.unwrap_or_default(), property(title), data(message))
}

/// Users' text must neither steer the terminal nor break a line.
pub(crate) fn plain(text: &impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}

/// Text for people, line by line.
#[derive(Default)]
pub(crate) struct TextOutput(pub(crate) String);

impl TextOutput {
    pub(crate) fn line(&mut self, depth: usize, style: Style, text: impl Display) {
        let style = if is_colored() { style } else { Style::new() };
        self.0.extend([format!("{}{style}{}{style:#}\n", "  ".repeat(depth), plain(&text).trim_end())]);
    }

    /// Starts a paragraph.
    pub(crate) fn gap(&mut self) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
    }
}

/// "1 error", "2 errors".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
