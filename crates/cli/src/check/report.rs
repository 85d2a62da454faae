//! Findings, for people and for code scanning.

use anstyle::Style;
use clap::ValueEnum;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::json;

use super::fault::Sort;
use crate::{
    effect::Name,
    files::locate::Excerpt,
    output::{self, BAD, TextOutput, WARNING},
};

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) severity: &'static str,
    pub(super) sort: Sort,
    pub(super) policy: Name,
    pub(super) field: String,
    pub(super) message: String,
    #[serde(flatten)]
    pub(super) excerpt: Option<Excerpt>,
}

pub(super) fn text(findings: &[Finding], summary: &str) -> String {
    let mut out = TextOutput::default();
    for Finding { severity, policy, message, excerpt, .. } in findings {
        let style = if *severity == "error" { BAD } else { WARNING };
        out.gap();
        out.line(0, style, format!("{severity}: {policy}: {message}"));
        let Some(Excerpt { file, line, column, text }) = excerpt else { continue };
        let (margin, before) = (" ".repeat(line.to_string().len()), column.saturating_sub(1).min(text.chars().count()));
        // Of a long line, the part around the place.
        let skipped = before.saturating_sub(60);
        let shown: String = text.chars().skip(skipped).take(140).collect();
        let marked = shown.trim_end().chars().count().saturating_sub(before - skipped).max(1);
        out.line(0, Style::new(), format!("{margin}--> {file}:{line}:{column}"));
        out.line(0, Style::new(), format!("{line} | {shown}"));
        out.line(0, style, format!("{margin} | {}{}", " ".repeat(before - skipped), "^".repeat(marked)));
    }
    out.gap();
    out.line(0, Style::new(), summary);
    out.0
}

pub(super) fn annotation(Finding { severity, policy, message, excerpt, .. }: &Finding) -> String {
    output::annotation(severity, excerpt.as_ref(), &policy.to_string(), message)
}

/// SARIF 2.1.0, with a rule for each sort.
pub(super) fn sarif(findings: &[Finding]) -> impl Serialize {
    /// In the path of a URI.
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let sorts = Sort::value_variants().iter().filter(|sort| **sort != Sort::None).filter_map(Sort::to_possible_value);
    let rules = sorts.map(
        |sort| json!({"id": sort.get_name(), "shortDescription": {"text": sort.get_help().map(ToString::to_string)}}),
    );
    let results = findings.iter().map(|Finding { severity, sort, policy, message, excerpt, .. }| {
        let locations = excerpt.iter().map(|Excerpt { file, line, column, .. }| {
            let uri = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED).to_string();
            json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}})
        });
        json!({
            "ruleId": sort, "level": severity, "message": {"text": format!("{policy}: {message}")},
            "locations": locations.collect::<Vec<_>>(),
        })
    });
    let driver = json!({"name": "statute", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results.collect::<Vec<_>>()}]})
}
