//! `statute status`.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};

use crate::{
    Judged,
    cluster::Cluster,
    input::{Input, Loaded, Reach},
    output::{self, Format},
    table::{cells, table},
};

/// Show each policy's target, phase and cause, problems first
#[derive(Args)]
#[command(after_help = "\
With files, the backends are taken to exist and to confirm at once.
Exits with 0 whenever it could judge, whatever it found, and with 2 when it could not.

Examples:
  statute status -A --watch
  helm template shop | statute status -f gateway.yaml -f - -o json")]
pub(crate) struct Status {
    /// Go on to show each policy whose status changes
    #[arg(short, long, conflicts_with_all = ["files", "kustomizations"])]
    watch: bool,

    /// The format: JSON and YAML give a v1 List of the policies, each with its status
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    input: Input,
}

fn shown(loaded: &Loaded) -> anyhow::Result<Vec<Judged<'_>>> {
    Ok(loaded.judge(false)?.policies.into_iter().filter(|policy| loaded.shows(&policy.key.namespace)).collect())
}

fn list(policies: &[Judged<'_>]) -> Value {
    let item = |judged: &Judged<'_>| {
        let mut policy = judged.manifest.object.as_object().cloned().unwrap_or_default();
        policy.insert("status".into(), json!(judged.status));
        policy
    };
    json!({"apiVersion": "v1", "kind": "List", "items": policies.iter().map(item).collect::<Vec<_>>()})
}

impl Status {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        if self.watch {
            return self.follow();
        }
        let loaded = self.input.load(Reach::Permitted)?;
        loaded.warn_of_unseen();
        self.print(&shown(&loaded)?, &loaded).map(drop)
    }

    fn print(&self, policies: &[Judged<'_>], loaded: &Loaded) -> anyhow::Result<bool> {
        match (self.output, policies) {
            (Format::Text, []) if loaded.is_narrowed => {
                output::print(&format!("There is no policy in the namespace {}; -A shows all.\n", loaded.namespace))
            }
            (Format::Text, _) => output::print(&table(policies)),
            (format, _) => format.print(&list(policies), String::new),
        }
    }

    fn follow(&self) -> anyhow::Result<()> {
        let mut cluster = Cluster::connect(&self.input, Reach::Permitted, true)?;
        let mut last = None;
        loop {
            let loaded = self.input.next(&mut cluster)?;
            let mut policies = shown(&loaded)?;
            let now: BTreeMap<_, _> = policies.iter().map(|policy| (policy.name(), cells(policy))).collect();
            let is_read = match last.replace(now.clone()) {
                None => {
                    loaded.warn_of_unseen();
                    self.print(&policies, &loaded)?
                }
                Some(before) if self.output == Format::Text => {
                    let changed =
                        now.iter().filter(|(name, row)| before.get(name) != Some(row)).map(|(_, row)| row.join("  "));
                    let deleted = before
                        .keys()
                        .filter(|name| !now.contains_key(name))
                        .map(|name| format!("{}  {}  deleted", name.kind, name.key));
                    output::print(&changed.chain(deleted).map(|line| line + "\n").collect::<String>())?
                }
                Some(before) => {
                    policies.retain(|policy| before.get(&policy.name()) != now.get(&policy.name()));
                    let separator = if self.output == Format::Yaml { "---\n" } else { "" };
                    policies.is_empty() || (output::print(separator)? && self.print(&policies, &loaded)?)
                }
            };
            if !is_read {
                return Ok(());
            }
        }
    }
}
