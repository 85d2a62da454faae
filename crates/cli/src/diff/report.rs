//! Changes, for people: on a terminal, in a comment, and as annotations.

use std::{collections::BTreeSet, fmt};

use anstyle::Style;
use statute_object::Address;
use statute_status::{Phase, ScopePath};

use super::{
    auth_regression::AuthWarning,
    changes::{Changes, PolicyChange, Rule, ScopeChange},
    reroute::Reroute,
};
use crate::{
    Manifest,
    effect::{Kept, describe},
    explanation::write_scopes,
    output::{self, BAD, GOOD, HEADING, TextOutput, WARNING, count},
    policy_summary::PolicySummary,
};

/// The manifests of the change, by what they are.
pub(super) type Given<'a> = [(Address, &'a Manifest)];

impl fmt::Display for Reroute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} would go to {}", self.request, describe(self.taken_by))
    }
}

impl PolicyChange {
    fn line(&self) -> String {
        let phase = |summary: &Option<PolicySummary>, absent| {
            summary.as_ref().and_then(|summary| summary.phase).map_or(absent, Phase::as_str)
        };
        let (policy, from, to) = (&self.policy, phase(&self.before, "new"), phase(&self.after, "deleted"));
        if from == to { format!("{policy}: still {to}") } else { format!("{policy}: {from} -> {to}") }
    }

    fn ends_active(&self) -> bool {
        self.after.as_ref().is_some_and(|after| after.phase.is_some_and(Phase::is_active))
    }
}

impl Changes<'_> {
    /// Users' text stays inside a block of code, where it can mention nobody and draw nothing.
    pub(super) fn markdown(&self) -> String {
        let text = anstream::adapter::strip_str(&self.text()).to_string();
        if self.is_empty() {
            return text;
        }
        let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let alarm = format!("> [!CAUTION]\n> Auth would be weak or weaker in {}.\n\n", count(self.auth.len(), "scope"));
        format!(
            "### What this does to policies\n\n{}{fence}text\n{text}{fence}\n",
            if self.auth.is_empty() { "" } else { &alarm }
        )
    }

    /// Each stands at its route or policy, if the change has that.
    pub(super) fn annotations(&self, given: &Given<'_>) -> String {
        let place = |kind: &str, key| {
            given.iter().find(|(address, _)| (address.resource.kind, &address.key) == (kind, key))?.1.excerpt(&[])
        };
        let alarms = self.auth.iter().map(|AuthWarning { regression, scope, reroute }| {
            let mut routes =
                reroute.iter().map(|reroute| reroute.taken_by).chain([*scope]).filter_map(|path| path.route());
            let place = routes.find_map(|route| place(route.kind, &route.object));
            let message =
                reroute.as_ref().map_or_else(|| describe(scope), |reroute| format!("{}: {reroute}", describe(scope)));
            output::annotation("error", place.as_ref(), regression.heading(), &message)
        });
        let policies = self.policies.iter().map(|change @ PolicyChange { policy, after, .. }| {
            let (severity, line) = (if change.ends_active() { "notice" } else { "warning" }, change.line());
            let message = after.as_ref().map_or(&line, |after| &after.message);
            output::annotation(severity, place(&policy.kind, &policy.key).as_ref(), &line, message)
        });
        let scopes: usize = self.scopes.iter().map(|change| change.scopes.len()).sum();
        alarms.chain(policies).chain([format!("The rules of {} would change.\n", count(scopes, "scope"))]).collect()
    }

    pub(super) fn text(&self) -> String {
        let mut out = TextOutput::default();
        if self.is_empty() {
            out.line(0, Style::new(), "No policy's status and no scope's rules would change.");
        }
        for alike in self.auth.chunk_by(|one, next| one.regression == next.regression) {
            out.gap();
            out.line(0, BAD, alike.first().map_or("", |warning| warning.regression.heading()));
            for AuthWarning { scope, reroute, .. } in alike {
                out.line(1, BAD, describe(scope));
                if let Some(reroute) = reroute {
                    out.line(2, Style::new(), reroute);
                }
            }
        }
        if !self.policies.is_empty() {
            out.gap();
            out.line(0, HEADING, "Policies");
        }
        for change in &self.policies {
            out.line(1, if change.ends_active() { Style::new() } else { WARNING }, change.line());
            if let Some(after) = &change.after {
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
