//! Results, for people and as JUnit's XML.

use anstyle::Style;
use serde::Serialize;

use super::run::{Failure, TestResult, Verdict};
use crate::output::{BAD, GOOD, TextOutput, WARNING, count, plain};

fn number(results: &[TestResult], verdict: Verdict) -> usize {
    results.iter().filter(|result| result.verdict == verdict).count()
}

fn failures(TestResult { file, failures, .. }: &TestResult) -> impl Iterator<Item = String> {
    failures.iter().map(move |Failure { field, line, expected, got }| {
        plain(&format!("{file}:{line}: {field}: expected {expected}, got {got}"))
    })
}

pub(super) fn text(results: &[TestResult]) -> String {
    let mut out = TextOutput::default();
    for result @ TestResult { name, file, line, verdict, not_judged, .. } in results {
        match verdict {
            Verdict::Passed => continue,
            Verdict::Failed => out.line(0, BAD, format!("failed: {name}")),
            Verdict::NotJudged => out.line(0, WARNING, format!("not judged: {name}")),
        }
        for detail in failures(result).chain(not_judged.iter().map(|cause| format!("{file}:{line}: {cause}"))) {
            out.line(1, Style::new(), detail);
        }
    }
    let [passed, failed, unjudged] =
        [Verdict::Passed, Verdict::Failed, Verdict::NotJudged].map(|one| number(results, one));
    out.gap();
    out.line(
        0,
        if passed == results.len() { GOOD } else { Style::new() },
        format!("Of {}: {passed} passed, {failed} failed, {unjudged} not judged.", count(results.len(), "test")),
    );
    out.0
}

#[derive(Serialize)]
struct Suites {
    testsuite: Vec<Suite>,
}

#[derive(Serialize)]
struct Suite {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@tests")]
    tests: usize,
    #[serde(rename = "@failures")]
    failures: usize,
    #[serde(rename = "@skipped")]
    skipped: usize,
    testcase: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@classname")]
    class: String,
    #[serde(rename = "@file")]
    file: String,
    #[serde(rename = "@line")]
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Note>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<Note>,
}

#[derive(Serialize)]
struct Note {
    #[serde(rename = "@message")]
    message: String,
}

/// A suite for each file. What is not judged counts as skipped.
pub(super) fn junit(results: &[TestResult]) -> anyhow::Result<String> {
    let case = |result @ TestResult { name, file, line, verdict, not_judged, .. }: &TestResult| Case {
        name: plain(name),
        class: plain(file),
        file: plain(file),
        line: *line,
        failure: failures(result).reduce(|all, next| format!("{all}; {next}")).map(|message| Note { message }),
        skipped: not_judged
            .as_ref()
            .filter(|_| *verdict == Verdict::NotJudged)
            .map(|cause| Note { message: plain(cause) }),
    };
    let suites = results.chunk_by(|one, next| one.file == next.file).map(|all| Suite {
        name: all.first().map(|first| plain(&first.file)).unwrap_or_default(),
        tests: all.len(),
        failures: number(all, Verdict::Failed),
        skipped: number(all, Verdict::NotJudged),
        testcase: all.iter().map(case).collect(),
    });
    let xml = quick_xml::se::to_string_with_root("testsuites", &Suites { testsuite: suites.collect() })?;
    Ok(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{xml}\n"))
}
