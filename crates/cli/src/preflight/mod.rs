//! `statute preflight`.

mod facts;
mod installation;
mod kuadrant;

use std::fmt::Display;

use anstyle::Style;
use clap::Args;
use serde::Serialize;
use statute_object::Key;

use self::facts::Facts;
use crate::{
    input::Input,
    output::{BAD, Format, TextOutput, WARNING, count},
};

/// List what an installation, or a takeover from Kuadrant, would meet in a cluster
#[derive(Args)]
#[command(after_help = "\
It only reads, in all namespaces. Give it the values that the controllers will have.
Exits with 0 if nothing stands in the way, 1 if something does, and 2 if it cannot tell.

Example:
  statute preflight --authorino kuadrant-system/authorino")]
pub(crate) struct Preflight {
    /// The Authorino object
    #[arg(long, default_value = "kuadrant-system/authorino", value_name = "NAMESPACE/NAME")]
    authorino: Key,

    /// The Limitador object
    #[arg(long, default_value = "kuadrant-system/limitador", value_name = "NAMESPACE/NAME")]
    limitador: Key,

    /// The format
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    /// A policy that is there would not be enforced.
    Blocker,
    /// There is something to do or to know on the way.
    Step,
}

#[derive(Serialize)]
struct Finding {
    severity: Severity,
    subject: String,
    message: String,
    remedy: String,
}

impl Severity {
    fn of(self, subject: impl Display, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding { severity: self, subject: subject.to_string(), message: message.into(), remedy: remedy.into() }
    }
}

impl Preflight {
    pub(crate) fn run(&self) -> anyhow::Result<bool> {
        anyhow::ensure!(self.input.files().is_empty(), "preflight reads a cluster; for files, run statute check");
        let facts = Facts::read(&self.input)?;
        let mut findings = installation::findings(&facts, &self.authorino, &self.limitador)?;
        findings.extend(kuadrant::findings(&facts));
        findings.sort_by_key(|finding| finding.severity);
        let blockers = findings.iter().filter(|finding| finding.severity == Severity::Blocker).count();
        self.output.print(&findings, || text(&findings, blockers))?;
        Ok(blockers == 0)
    }
}

fn text(findings: &[Finding], blockers: usize) -> String {
    let mut out = TextOutput::default();
    for Finding { severity, subject, message, remedy } in findings {
        let (style, word) = if *severity == Severity::Blocker { (BAD, "blocker") } else { (WARNING, "step") };
        out.line(0, style, format!("{word}: {subject}: {message}"));
        out.line(1, Style::new(), remedy);
    }
    out.gap();
    out.line(
        0,
        Style::new(),
        format!("{} and {}.", count(blockers, "blocker"), count(findings.len() - blockers, "step")),
    );
    out.0
}
