//! Where the objects come from, and which of them a person asks about.

use std::path::PathBuf;

use clap::Args;

use crate::{KINDS, Manifest, evaluator::Depth, judge::Judgement};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Input {
    /// A YAML or JSON file, a folder to search for them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|-")]
    pub(crate) files: Vec<PathBuf>,

    /// With files, the namespace of objects that name none. On a cluster, the namespace to report on
    #[arg(short, long)]
    pub(crate) namespace: Option<String>,

    /// Report on every namespace of the cluster
    #[arg(short = 'A', long)]
    pub(crate) all_namespaces: bool,

    /// The kubeconfig to use
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,

    /// The context to use in it
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
}

/// All objects. A cluster is always read whole, since a policy in one namespace can override one in another.
pub(crate) struct Loaded {
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) namespace: String,
    /// Whether to report on that namespace alone.
    pub(crate) is_narrowed: bool,
    pub(crate) is_live: bool,
}

impl Loaded {
    pub(crate) fn judge(&self, effects: bool) -> anyhow::Result<Judgement<'_>> {
        Ok(Judgement::new(KINDS, &self.manifests, &self.namespace, Depth { reported: self.is_live, effects })?)
    }

    pub(crate) fn shows(&self, namespace: &str) -> bool {
        !self.is_narrowed || namespace == self.namespace
    }
}
