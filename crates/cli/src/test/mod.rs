//! `statute test`.

mod case;
mod report;
mod run;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use self::run::{Runner, Verdict};
use crate::{
    input::Input,
    output::{self, Format},
};

/// Send requests through the policies, with no gateway, and compare what they get with what is expected
#[derive(Args)]
#[command(after_help = "\
Exits with 0 if every test passes, 1 if one fails or cannot be judged, and 2 if it cannot tell.

Example:
  statute test tests/ -f manifests/

A file of tests:
  tests:
  - name: a caller with no key is refused
    request: GET https://shop.example.com/orders
    expect: {status: 401}")]
pub(crate) struct Test {
    /// A file of tests, or a folder to search for those named *.test.yaml
    #[arg(value_name = "FILE|DIR", required = true)]
    tests: Vec<PathBuf>,

    /// The format
    #[arg(short, long, value_enum, default_value_t = Report::Text)]
    output: Report,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum Report {
    /// For people
    Text,
    Json,
    Yaml,
    /// JUnit's XML
    Junit,
}

impl Test {
    pub(crate) fn run(&self) -> anyhow::Result<bool> {
        let mut suites = Vec::new();
        for path in &self.tests {
            let endings = [".test.yaml", ".test.yml"];
            let files =
                if path.is_dir() { self.input.files().below(path, &endings, &mut 0)? } else { vec![path.clone()] };
            for file in files {
                suites.push(case::read(&file)?);
            }
        }
        let loaded = self.input.load(crate::input::Reach::WithFilters)?;
        let judgement = loaded.judge(true)?;
        let (mut runner, mut results) = (Runner::new(&judgement)?, Vec::new());
        for suite in suites {
            results.extend(runner.run(suite)?);
        }
        match self.output {
            Report::Text => output::print(&report::text(&results)),
            Report::Json => Format::Json.print(&results, String::new),
            Report::Yaml => Format::Yaml.print(&results, String::new),
            Report::Junit => output::print(&report::junit(&results)?),
        }?;
        Ok(results.iter().all(|result| result.verdict == Verdict::Passed))
    }
}
