//! Where the objects come from, and which of them a person asks about.

use std::path::PathBuf;

use clap::Args;
use glob::{Pattern, PatternError};
use statute_gateway::ControllerNames;
use statute_object::Body;
use statute_topology::GatewayClass;

use crate::{KINDS, Manifest, evaluator::Depth, files::Files, judge::Judgement, output};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Input {
    /// A YAML or JSON file, a folder to search for them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|-")]
    files: Vec<PathBuf>,

    /// A folder to build with kustomize, or else with kubectl
    #[arg(short = 'k', long = "kustomize", value_name = "DIR")]
    kustomizations: Vec<PathBuf>,

    /// Leave out the files and folders whose name or path this matches, such as 'test*' or 'docs/**/*.yaml'
    #[arg(long, value_name = "GLOB", value_parser = exclusion)]
    exclude: Vec<Pattern>,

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

    #[command(flatten)]
    controller_names: ControllerNames,
}

fn exclusion(text: &str) -> Result<Pattern, PatternError> {
    Pattern::new(text.trim_start_matches("./").trim_end_matches('/'))
}

impl Input {
    pub(crate) fn files(&self) -> Files<'_> {
        Files { paths: &self.files, kustomizations: &self.kustomizations, exclude: &self.exclude }
    }

    /// Gives each GatewayClass its provider's usual name, so that nothing else need know the flags.
    pub(crate) fn with_usual_names(&self, mut manifests: Vec<Manifest>) -> Vec<Manifest> {
        let classes = manifests.iter_mut().filter(|manifest| manifest.text("kind") == GatewayClass::RESOURCE.kind);
        for name in classes.filter_map(|class| class.object.pointer_mut("/spec/controllerName")) {
            if let Some(usual) = name.as_str().and_then(|given| self.controller_names.usual(given)) {
                *name = usual.into();
            }
        }
        manifests
    }
}

/// What a subcommand needs of a cluster. A policy in one namespace can override one in another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Every namespace.
    Whole,
    /// The same, and the objects that can displace a Gateway's filter or narrow a rule.
    WithFilters,
    /// The same, but it does without those where they are forbidden.
    WithPermittedFilters,
    /// Every namespace, or where that is forbidden, the one that is asked about.
    Permitted,
}

impl Reach {
    pub(crate) fn has_filters(self) -> bool {
        matches!(self, Self::WithFilters | Self::WithPermittedFilters)
    }
}

/// All objects.
pub(crate) struct Loaded {
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) namespace: String,
    /// Whether to report on that namespace alone.
    pub(crate) is_narrowed: bool,
    pub(crate) is_live: bool,
    pub(crate) reach: Reach,
    /// What could not be read, in words.
    pub(crate) unseen: Vec<String>,
}

impl Loaded {
    pub(crate) fn judge(&self, effects: bool) -> anyhow::Result<Judgement<'_>> {
        let (filters, only_stored) = (self.reach.has_filters(), !self.unseen.is_empty());
        let depth = Depth { reported: self.is_live, effects, filters, only_stored, any_class: self.is_live };
        Ok(Judgement::new(KINDS, &self.manifests, &self.namespace, depth)?)
    }

    /// Says what could not be read, if anything.
    pub(crate) fn warn_of_unseen(&self) {
        if !self.unseen.is_empty() {
            output::note(&format!(
                "this is only the stored status, and a policy with no phase has none yet. You may not list {}.",
                self.unseen.join("; nor ")
            ));
        }
    }

    pub(crate) fn shows(&self, namespace: &str) -> bool {
        !self.is_narrowed || namespace == self.namespace
    }
}
