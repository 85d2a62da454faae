//! `statute audit`.

use std::{collections::BTreeSet, sync::Arc};

use anstyle::Style;
use clap::Args;
use serde::Serialize;
use statute_auth::{AuthPolicy, Opening};
use statute_gateway::FilterOverride;
use statute_policy::{Policies, PolicyKind, read_policy};
use statute_status::{Obstacle, ScopePath};
use statute_topology::{GatewayNode, PUBLIC};

use crate::{
    effect::{Effect, Path, describe},
    input::{Input, Reach},
    judge::{Judgement, filter_is_off},
    output::{BAD, Format, GOOD, HEADING, TextOutput, count},
};

/// List the route rules that admit a caller without credentials, and those with no limit
#[derive(Args)]
#[command(after_help = "\
A route that is meant to be open says why in its annotation statute.kuadrant.io/public.
Exits with 0 if no other rule is open, 1 if one is, and 2 if it cannot tell.

Examples:
  statute audit -A
  statute audit -f manifests/ -o json")]
pub(crate) struct Audit {
    /// The format
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Findings<'a> {
    /// How many rules were looked at. One counts once for each listener.
    rules: usize,
    open: Vec<Open<'a>>,
    unlimited: Vec<&'a Path>,
}

#[derive(Serialize)]
pub(crate) struct Open<'a> {
    pub(crate) scope: Path,
    pub(crate) reason: Opening,
    message: String,
    /// Why it is meant to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) public: Option<&'a str>,
}

impl Audit {
    pub(crate) fn run(&self) -> anyhow::Result<bool> {
        let loaded = self.input.load(Reach::WithFilters)?;
        anyhow::ensure!(!loaded.manifests.is_empty(), "the input has no objects");
        let judgement = loaded.judge(true)?;
        let missing = || judgement.topology.missing_parent().or_else(|| judgement.topology.missing_namespace());
        if let Some((object, needed)) = (!loaded.is_live).then(missing).flatten() {
            anyhow::bail!("{object} needs {needed}, which is not in the input, so nothing can be said of it");
        }
        let filter = |node: &GatewayNode| {
            let unsupported = judgement.unsupported(node).and(node.gateway.readable());
            (
                unsupported.map(|gateway| filter_is_off(gateway.class())),
                FilterOverride::in_store(node, &judgement.store),
            )
        };
        let mut unfiltered = BTreeSet::new();
        for (node, (unsupported, displaced)) in judgement.topology.gateways().map(|node| (node, filter(node))) {
            let is_off = |route, rule| displaced.as_ref().is_some_and(|found| found.obstacle_to(route, rule).is_some());
            let rules = node.rules().filter(|(route, rule)| unsupported.is_some() || is_off(route, rule));
            unfiltered.extend(rules.map(|(route, rule)| route.scope(&node.target, rule).path().to_vec()));
        }
        let is_shown = |path: &Path| path.route().is_some_and(|route| loaded.shows(&route.object.namespace));
        let scopes = judgement.effects.iter().filter(|(path, _)| is_shown(path));
        let findings = Findings {
            rules: scopes.clone().count(),
            open: open(&judgement, filter).into_iter().filter(|open| is_shown(&open.scope)).collect(),
            unlimited: scopes
                .filter(|(path, effects)| unfiltered.contains(*path) || !effects.iter().any(limits))
                .map(|(path, _)| path)
                .collect(),
        };
        self.output.print(&findings, || findings.text())?;
        Ok(findings.open.iter().all(|open| open.public.is_some()))
    }
}

fn limits(effect: &Effect) -> bool {
    effect.monitored_by.is_none() && effect.rules.iter().any(|kept| kept.traits.is_limit && kept.blocked_by.is_none())
}

pub(crate) fn auth_policies(judgement: &Judgement<'_>) -> Policies<AuthPolicy> {
    let stored = judgement.store.all(AuthPolicy::RESOURCE.kind);
    stored.map(|record| read_policy::<AuthPolicy>(record.meta.clone(), &record.json).into()).collect()
}

pub(crate) fn open<'a>(
    judgement: &'a Judgement<'_>,
    filter: impl Fn(&GatewayNode) -> (Option<Arc<Obstacle>>, Option<FilterOverride>),
) -> Vec<Open<'a>> {
    let open =
        statute_auth::open_rules(&judgement.topology, auth_policies(judgement), filter).into_iter().map(|open| Open {
            scope: open.attachment.scope(&open.node.target, open.rule).path().into(),
            reason: open.opening,
            message: open.cause.unwrap_or_else(|| "no AuthPolicy reaches it".into()),
            public: open.attachment.public_reason(),
        });
    open.collect()
}

impl Findings<'_> {
    fn text(&self) -> String {
        let mut out = TextOutput::default();
        let (public, unmeant): (Vec<_>, Vec<_>) = self.open.iter().partition(|open| open.public.is_some());
        for (heading, style, rules) in [("Open", BAD, &unmeant), ("Meant to be public", GOOD, &public)] {
            if !rules.is_empty() {
                out.gap();
                out.line(0, style, heading);
            }
            for Open { scope, reason, message, public } in rules {
                out.line(1, Style::new(), describe(scope));
                out.line(2, Style::new(), format!("{reason:?}: {message}"));
                if let Some(why) = public {
                    out.line(2, Style::new(), format!("because: {why}"));
                }
            }
        }
        if !self.unlimited.is_empty() {
            out.gap();
            out.line(0, HEADING, "No limit");
        }
        self.unlimited.iter().for_each(|scope| out.line(1, Style::new(), describe(scope)));
        out.gap();
        let (all, counts) = (count(self.rules, "rule"), [unmeant.len(), public.len(), self.unlimited.len()]);
        let [open, public, unlimited] = counts;
        out.line(
            0,
            Style::new(),
            format!("Of {all}: {open} open, {public} meant to be public, {unlimited} with no limit."),
        );
        if open > 0 {
            out.line(
                0,
                Style::new(),
                format!("Give each open one an AuthPolicy, or its route the annotation {PUBLIC} with a reason."),
            );
        }
        out.0
    }
}
