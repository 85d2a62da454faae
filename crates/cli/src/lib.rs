//! The `statute` command line. It judges with the controllers' own code, and only ever reads.
//!
//! ```text
//! files, or a cluster --> Manifests --> Judgement --> status, explain, diff, check, test, audit, preflight, quota or graph
//! ```

mod audit;
mod check;
mod cluster;
mod compat;
mod diff;
mod effect;
mod evaluator;
mod explain;
mod explanation;
mod files;
mod graph;
mod input;
mod judge;
mod kinds;
mod load;
mod manifest;
mod manifest_store;
mod output;
mod policy_summary;
mod preflight;
mod quota;
mod request;
mod resources;
mod status;
mod stored;
mod subject;
mod table;
mod test;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use compat::*;
pub use evaluator::Judged;
pub use files::{parse, read, source::InputError};
pub use judge::{judge, judge_kinds};
pub use kinds::{KINDS, Kind};
pub use manifest::Manifest;
pub use table::table;

/// Says whether Kuadrant policies are in force, and if not, why and because of whom
#[derive(Parser)]
#[command(
    name = "statute",
    version,
    after_help = "\
Each subcommand reads the files given with -f or -k, or else the cluster that kubectl would use. diff compares the two.

Examples:
  statute status -A
  statute explain httproute/cart -n shop
  statute diff -f change.yaml
  statute check -f manifests/
  statute test tests/ -f manifests/
  statute audit -A"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Status(status::Status),
    Explain(explain::Explain),
    Diff(diff::Diff),
    Check(check::Check),
    Test(test::Test),
    Audit(audit::Audit),
    Preflight(preflight::Preflight),
    Quota(quota::Quota),
    Graph(graph::Graph),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(statute completion bash)")]
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Returns whether there is nothing to object to.
    fn run(self) -> anyhow::Result<bool> {
        match self {
            Self::Status(status) => status.run().map(|()| true),
            Self::Explain(explain) => explain.run().map(|()| true),
            Self::Diff(diff) => diff.run(),
            Self::Check(check) => check.run(),
            Self::Test(test) => test.run(),
            Self::Audit(audit) => audit.run(),
            Self::Preflight(preflight) => preflight.run(),
            Self::Quota(quota) => quota.run().map(|()| true),
            Self::Graph(graph) => graph.run().map(|()| true),
            Self::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "statute", &mut script);
                output::print(&String::from_utf8_lossy(&script)).map(|_| true)
            }
        }
    }
}

/// Runs the command line.
pub fn main() -> ExitCode {
    match Arguments::parse().command.run() {
        Ok(is_fine) => ExitCode::from(u8::from(!is_fine)),
        Err(error) => {
            output::note(&error);
            ExitCode::from(2)
        }
    }
}
