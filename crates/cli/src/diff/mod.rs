//! `statute diff`.

mod auth_regression;
mod changes;
mod report;
mod reroute;

use std::{collections::BTreeSet, path::PathBuf};

use clap::{ArgGroup, Args, ValueEnum};
use serde_json::{Value, json};

use self::changes::Changes;
use crate::{
    KINDS, Manifest,
    evaluator::Depth,
    files::Files,
    input::{Input, Reach},
    judge::Judgement,
    manifest_store::ManifestStore,
    output::{self, Format},
    resources,
};

/// Show what applying some files would do: to statuses, to the rules in each scope, and above all to auth
#[derive(Args)]
#[command(group = ArgGroup::new("bases").multiple(true), mut_arg("files", |files| files.required_unless_present("kustomizations").help("The change: a file, a folder, or - for standard input")), after_help = "\
Both sides are judged as if the backends confirmed at once.
Exits as kubectl diff does: with 0 if nothing would change, 1 if something would, and 2 if it cannot tell.

Examples:
  statute diff -f change.yaml
  statute diff --base main/manifests -f branch/manifests --prune")]
pub(crate) struct Diff {
    /// Compare with these files, and not with the cluster
    #[arg(long, value_name = "FILE|DIR", group = "bases")]
    base: Vec<PathBuf>,

    /// The same, for a folder to build with kustomize
    #[arg(long, value_name = "DIR", group = "bases")]
    base_kustomize: Vec<PathBuf>,

    /// Take the objects of the base that the change lacks to be deleted
    #[arg(long, requires = "bases")]
    prune: bool,

    /// The format
    #[arg(short, long, value_enum, default_value_t = Report::Text)]
    output: Report,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum Report {
    /// For people
    #[value(alias = "table")]
    Text,
    Json,
    Yaml,
    /// Annotations for GitHub Actions
    Github,
    /// For a comment, or a job's summary
    Markdown,
}

impl Diff {
    pub(crate) fn run(&self) -> anyhow::Result<bool> {
        let mut change = self.input.read(self.input.files())?;
        anyhow::ensure!(self.prune || !change.is_empty(), "the change has no objects");
        let files = Files { paths: &self.base, kustomizations: &self.base_kustomize, ..self.input.files() };
        let mut base =
            if files.is_empty() { self.input.load_cluster(Reach::Whole)? } else { self.input.load_files(files)? };
        // Whatever the change adds is younger than all that is there.
        for meta in base.manifests.iter_mut().filter_map(metadata) {
            if meta.get("creationTimestamp").is_none_or(Value::is_null) {
                meta.insert("creationTimestamp".into(), json!("9000-01-01T00:00:00Z"));
            }
        }
        let types: Vec<_> = resources::all_read().collect();
        let old = ManifestStore::new(&base.manifests, &base.namespace, &types)?.given;
        let mut replaced = BTreeSet::new();
        for manifest in &mut change {
            let Some((position, earlier)) =
                manifest.address(&base.namespace, &types)?.and_then(|address| old.get(&address))
            else {
                // The API server dates a new object itself.
                metadata(manifest).map(|meta| meta.remove("creationTimestamp"));
                continue;
            };
            replaced.insert(*position);
            for field in ["creationTimestamp", "uid", "ownerReferences"] {
                let kept = earlier.object.pointer(&format!("/metadata/{field}")).cloned();
                if let Some((meta, kept)) = metadata(manifest).zip(kept) {
                    meta.insert(field.into(), kept);
                }
            }
        }
        let untouched = old
            .values()
            .filter(|(position, _)| !self.prune && !replaced.contains(position))
            .map(|(_, manifest)| *manifest);
        let depth = Depth { effects: true, filters: true, any_class: base.is_live, ..Depth::default() };
        let before = Judgement::new(KINDS, &base.manifests, &base.namespace, depth)?;
        let after = Judgement::new(KINDS, untouched.chain(&change), &base.namespace, depth)?;
        let changes = Changes::between(&before, &after);
        match self.output {
            Report::Text => output::print(&changes.text()),
            Report::Json => Format::Json.print(&changes, String::new),
            Report::Yaml => Format::Yaml.print(&changes, String::new),
            Report::Markdown => output::print(&changes.markdown()),
            Report::Github => {
                let given = ManifestStore::new(&change, &base.namespace, &types)?.given.into_iter();
                output::print(
                    &changes.annotations(&given.map(|(address, (_, one))| (address, one)).collect::<Vec<_>>()),
                )
            }
        }?;
        Ok(changes.is_empty())
    }
}

fn metadata(manifest: &mut Manifest) -> Option<&mut serde_json::Map<String, Value>> {
    manifest.object.get_mut("metadata")?.as_object_mut()
}
