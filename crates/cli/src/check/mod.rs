//! `statute check`.

mod fault;
mod order;
mod report;
mod schema;
mod status;
mod traps;
mod waiver;

use clap::{Args, ValueEnum};

use self::{
    fault::{Fault, Sort},
    report::Finding,
    traps::Traps,
};
use crate::{
    input::{Input, Reach},
    output::{self, Format, count},
};

/// Fail on policies that would not work, and warn of traps
#[derive(Args)]
#[command(after_help = "\
Exits with 0 if nothing that --fail-on names was found, 1 if something was, and 2 if it cannot tell.
A policy's annotation statute.kuadrant.io/waive lists findings to leave out, as SORT or SORT=FIELD.

Examples:
  statute check -f manifests/ -o github
  statute check -f manifests/ --fail-on rejected,trap")]
pub(crate) struct Check {
    /// What counts as an error. The rest are warnings
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        value_name = "SORTS",
        default_value = "rejected,missing,overridden,schema,rego,tier"
    )]
    fail_on: Vec<Sort>,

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
    /// Annotations for GitHub Actions
    Github,
    /// For code scanning
    Sarif,
}

impl Check {
    pub(crate) fn run(&self) -> anyhow::Result<bool> {
        let loaded = self.input.load(Reach::Whole)?;
        // As when the command that was to print them has failed.
        anyhow::ensure!(!loaded.manifests.is_empty(), "the input has no objects");
        let judgement = loaded.judge(true)?;
        let (traps, mut of_rivals) = (Traps::new(&judgement), order::faults(&loaded, &judgement)?);
        let (mut findings, mut checked, mut waived) = (Vec::new(), 0, 0);
        for policy in judgement.policies.iter().filter(|policy| loaded.shows(&policy.key.namespace)) {
            let mut faults = status::faults(policy);
            faults.extend(schema::faults(policy).into_iter().chain(traps.of(policy)));
            faults.extend(of_rivals.remove(&policy.name()).into_iter().flatten());
            (checked, waived) = (checked + 1, waived + waiver::apply(policy, &mut faults));
            findings.extend(faults.into_iter().map(|Fault { sort, steps, message }| Finding {
                severity: if self.fails_on(sort) { "error" } else { "warning" },
                sort,
                policy: policy.name(),
                field: steps.join("."),
                message,
                excerpt: policy.manifest.excerpt(&steps),
            }));
        }
        findings.sort_by_key(|finding| finding.severity);
        let errors = findings.iter().filter(|finding| finding.severity == "error").count();
        let summary = format!(
            "{} and {} in {checked} {}{}.",
            count(errors, "error"),
            count(findings.len() - errors, "warning"),
            if checked == 1 { "policy" } else { "policies" },
            if waived == 0 { String::new() } else { format!("; {waived} waived") },
        );
        match self.output {
            Report::Text => output::print(&report::text(&findings, &summary)),
            Report::Json => Format::Json.print(&findings, String::new),
            Report::Yaml => Format::Yaml.print(&findings, String::new),
            Report::Sarif => Format::Json.print(&report::sarif(&findings), String::new),
            Report::Github => {
                output::print(&findings.iter().map(report::annotation).chain([summary + "\n"]).collect::<String>())
            }
        }?;
        Ok(errors == 0)
    }

    /// `trap` includes `schema`, so that a command line which names only that still fails on an unknown field.
    fn fails_on(&self, sort: Sort) -> bool {
        self.fail_on.contains(&sort) || (sort == Sort::Schema && self.fail_on.contains(&Sort::Trap))
    }
}
