//! `statute diff`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anstyle::Style;
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};
use statute_status::{ConditionType, Phase, PolicyStatus};

use crate::{
    KINDS, Manifest,
    auth_regression::{AuthRegression, AuthWarning, warnings},
    cluster::Cluster,
    effect::{Effect, Kept, Name, Path, describe},
    evaluator::Depth,
    explain::write_scopes,
    input::{Input, Reach},
    judge::Judgement,
    kinds::POLICY_TYPES,
    manifest_store::ManifestStore,
    output::{BAD, Format, GOOD, HEADING, TextOutput, WARNING},
    policy_summary::PolicySummary,
    read,
    reroute::Reroute,
};

/// Show what applying some files would do: to statuses, to the rules in each scope, and above all to auth
#[derive(Args)]
#[command(mut_arg("files", |files| files.required(true).help("The change: a file, a folder, or - for standard input")), after_help = "\
Both sides are judged as if the backends confirmed at once.
Exits as kubectl diff does: with 0 if nothing would change, 1 if something would, and 2 if it cannot tell.

Examples:
  statute diff -f change.yaml
  statute diff --base main/manifests -f branch/manifests --prune")]
pub(crate) struct Diff {
    /// Compare with these files, and not with the cluster
    #[arg(long, value_name = "FILE|DIR")]
    base: Vec<PathBuf>,

    /// Take the objects of the base that the change lacks to be deleted
    #[arg(long, requires = "base")]
    prune: bool,

    /// The format
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Changes<'a> {
    auth: Vec<AuthWarning<'a>>,
    policies: Vec<PolicyChange>,
    scopes: Vec<ScopeChange<'a>>,
}

#[derive(Serialize)]
struct PolicyChange {
    policy: Name,
    before: Option<PolicySummary>,
    after: Option<PolicySummary>,
}

#[derive(Serialize)]
struct ScopeChange<'a> {
    scopes: Vec<&'a Path>,
    lost: Vec<Rule<'a>>,
    gained: Vec<Rule<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Rule<'a> {
    kind: &'static str,
    monitored: bool,
    #[serde(flatten)]
    kept: &'a Kept,
}

impl Diff {
    pub(crate) fn run(&self) -> anyhow::Result<bool> {
        let mut change = self.input.with_usual_names(read(&self.input.files)?);
        anyhow::ensure!(self.prune || !change.is_empty(), "the change has no objects");
        let mut base = if self.base.is_empty() {
            Cluster::connect(&self.input, Reach::Whole, false)?.next()?
        } else {
            self.input.load_files(&self.base)?
        };
        // Whatever the change adds is younger than all that is there.
        for meta in base.manifests.iter_mut().filter_map(metadata) {
            if meta.get("creationTimestamp").is_none_or(Value::is_null) {
                meta.insert("creationTimestamp".into(), json!("9000-01-01T00:00:00Z"));
            }
        }
        let types: Vec<_> = POLICY_TYPES.iter().copied().chain(statute_gateway::Unsupported::resources()).collect();
        let old = ManifestStore::new(&base.manifests, &base.namespace, &types)?.given;
        let mut replaced = BTreeSet::new();
        for manifest in &mut change {
            let Some((position, earlier)) =
                manifest.address(&base.namespace, &types)?.and_then(|address| old.get(&address))
            else {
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
        let depth = Depth { effects: true, any_class: base.is_live, ..Depth::default() };
        let before = Judgement::new(KINDS, &base.manifests, &base.namespace, depth)?;
        let after = Judgement::new(KINDS, untouched.chain(&change), &base.namespace, depth)?;
        let changes = Changes::between(&before, &after);
        self.output.print(&changes, || changes.text())?;
        Ok(changes.is_empty())
    }
}

fn metadata(manifest: &mut Manifest) -> Option<&mut serde_json::Map<String, Value>> {
    manifest.object.get_mut("metadata")?.as_object_mut()
}

/// A status without its messages, which also change with the number of routes.
fn without_messages(status: &PolicyStatus) -> impl PartialEq + '_ {
    let reasons: Vec<_> = ConditionType::ALL.iter().map(|r#type| status.reason(*r#type)).collect();
    (status.phase, reasons, &status.overridden_by, &status.overriding, &status.missing_refs)
}

fn rules(effects: Option<&Vec<Effect>>) -> BTreeSet<Rule<'_>> {
    let rules = effects.into_iter().flatten().flat_map(|effect| {
        effect.rules.iter().map(|kept| Rule { kind: effect.kind, monitored: effect.monitored_by.is_some(), kept })
    });
    rules.collect()
}

impl Rule<'_> {
    fn is_auth(&self) -> bool {
        self.kind == "AuthPolicy" && !self.monitored
    }
}

impl<'a> Changes<'a> {
    fn between(before: &'a Judgement<'_>, after: &'a Judgement<'_>) -> Self {
        let mut pairs: BTreeMap<_, [Option<_>; 2]> = BTreeMap::new();
        for policy in &before.policies {
            pairs.insert(policy.name(), [Some(policy), None]);
        }
        for policy in &after.policies {
            pairs.entry(policy.name()).or_default()[1] = Some(policy);
        }
        let changed = pairs.into_iter().filter(|(_, [old, new])| {
            old.map(|old| without_messages(&old.status)) != new.map(|new| without_messages(&new.status))
        });
        let policies = changed.map(|(policy, [old, new])| PolicyChange {
            policy,
            before: old.map(PolicySummary::of),
            after: new.map(PolicySummary::of),
        });

        let (auth, mut groups) = (warnings(before, after), BTreeMap::<_, Vec<_>>::new());
        let broken =
            auth.iter().filter(|warning| warning.regression == AuthRegression::Broken && warning.reroute.is_none());
        let broken: BTreeSet<_> = broken.map(|warning| warning.scope).collect();
        for scope in before.effects.keys().chain(after.effects.keys()).collect::<BTreeSet<_>>() {
            let (mut old, mut new) = (rules(before.effects.get(scope)), rules(after.effects.get(scope)));
            if broken.contains(scope) {
                old.retain(|rule| !rule.is_auth());
                new.retain(|rule| !rule.is_auth());
            }
            if old != new {
                groups
                    .entry((old.difference(&new).copied().collect(), new.difference(&old).copied().collect()))
                    .or_default()
                    .push(scope);
            }
        }

        let mut scopes: Vec<_> =
            groups.into_iter().map(|((lost, gained), scopes)| ScopeChange { scopes, lost, gained }).collect();
        scopes.sort_by(|one, other| one.scopes.cmp(&other.scopes));
        Self { auth, policies: policies.collect(), scopes }
    }

    fn is_empty(&self) -> bool {
        self.auth.is_empty() && self.policies.is_empty() && self.scopes.is_empty()
    }

    fn text(&self) -> String {
        let mut out = TextOutput::default();
        if self.is_empty() {
            out.line(0, Style::new(), "No policy's status and no scope's rules would change.");
        }
        for alike in self.auth.chunk_by(|one, next| one.regression == next.regression) {
            out.gap();
            out.line(0, BAD, alike.first().map_or("", |warning| warning.regression.heading()));
            for AuthWarning { scope, reroute, .. } in alike {
                out.line(1, BAD, describe(scope));
                if let Some(Reroute { request, taken_by }) = reroute {
                    out.line(2, Style::new(), format!("{request} would go to {}", describe(taken_by)));
                }
            }
        }
        if !self.policies.is_empty() {
            out.gap();
            out.line(0, HEADING, "Policies");
        }
        for PolicyChange { policy, before, after } in &self.policies {
            let phase = |summary: Option<&PolicySummary>, absent| {
                summary.and_then(|summary| summary.phase).map_or(absent, Phase::as_str)
            };
            let (from, to) = (phase(before.as_ref(), "new"), phase(after.as_ref(), "deleted"));
            let style = if after.as_ref().is_some_and(|after| after.phase.is_some_and(Phase::is_active)) {
                Style::new()
            } else {
                WARNING
            };
            out.line(
                1,
                style,
                if from == to { format!("{policy}: still {to}") } else { format!("{policy}: {from} -> {to}") },
            );
            if let Some(after) = after {
                out.line(2, Style::new(), &after.message);
            }
        }
        for ScopeChange { scopes, lost, gained } in &self.scopes {
            write_scopes(&mut out, scopes);
            // A rule that only becomes blocked, or ceases to be, is shown once.
            let is_among = |rule: &Rule<'_>, others: &[Rule<'_>]| {
                others.iter().any(|other| {
                    (&other.kept.rule, &other.kept.source, &other.kept.traits, other.monitored)
                        == (&rule.kept.rule, &rule.kept.source, &rule.kept.traits, rule.monitored)
                })
            };
            let lost_rules = lost.iter().filter(|rule| !is_among(rule, gained)).map(|rule| (rule, '-', BAD));
            let gained_rules = gained.iter().map(|rule| {
                if rule.kept.blocked_by.is_some() && is_among(rule, lost) {
                    (rule, '-', BAD)
                } else {
                    (rule, '+', GOOD)
                }
            });
            for (rule, mark, style) in lost_rules.chain(gained_rules) {
                rule.kept.write(
                    &mut out,
                    1,
                    &format!("{mark} {}", if rule.monitored { "monitored " } else { "" }),
                    style,
                );
                let is_replaced = |old: &&Rule<'_>| {
                    (&old.kept.rule, &old.kept.summary, old.monitored)
                        == (&rule.kept.rule, &rule.kept.summary, rule.monitored)
                };
                if let Some(old) = lost.iter().find(is_replaced).filter(|_| mark == '+') {
                    write_details(&mut out, old.kept, rule.kept);
                }
            }
        }
        out.0
    }
}

/// Says how a rule differs from the one that it replaces, where their summaries do not.
fn write_details(out: &mut TextOutput, old: &Kept, new: &Kept) {
    let [old, new] = [old, new].map(|kept| &kept.traits.details);
    for field in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let [from, to] = [old, new].map(|details| details.get(field).map_or("absent", String::as_str));
        if from != to {
            out.line(3, Style::new(), format!("{field}: {from:.80} -> {to:.80}"));
        }
    }
}
