//! Merging and status, through the public API and a made-up kind.
#![cfg(test)]

mod confirmation;
mod merging;
mod monitor;
mod properties;
mod writing;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use statute_status::*;

const KIND: &str = "ColorPolicy";

type Color = Arc<Policy<()>>;

fn gateway() -> Target {
    Target::new("Gateway", Key::new("ns", "gw"))
}

fn listener() -> Target {
    gateway().section("web")
}

fn route(name: &str) -> Target {
    Target::new("HTTPRoute", Key::new("ns", name))
}

fn rule(name: &str) -> Target {
    route(name).section("rule-1")
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// A rule called `when` is the top-level one.
fn policy(name: &str, targets: &[Target], strategy: MergeStrategy, rules: &[&str]) -> Policy<()> {
    let meta = Meta { namespace: "ns".into(), name: name.into(), generation: 1, ..Meta::default() };
    let named =
        |rule: &&str| Rule::new(if *rule == "when" { RuleName::When } else { RuleName::named("color", *rule) }, ());
    Policy::new(meta, targets.to_vec(), strategy, Digest::of(rules), Ok(rules.iter().map(named).collect()))
}

/// Routes with one rule each, on one listener. Every target exists but the route `gone`.
struct Fixture {
    policy_index: PolicyIndex<()>,
    outcomes: Vec<Outcome<()>>,
}

impl Fixture {
    fn new(routes: &[&str], policies: impl IntoIterator<Item = impl Into<Color>>) -> Self {
        let policy_index =
            PolicyIndex::new(policies.into_iter().map(Into::into), |target| &*target.object.name != "gone");
        let scopes = routes
            .iter()
            .map(|name| Scope::new(vec![gateway(), listener(), route(name), rule(name)], Digest::default()));
        let outcomes = scopes
            .flat_map(|scope| {
                [policy_index.outcome(&scope)].into_iter().chain(policy_index.previews(&scope)).collect::<Vec<_>>()
            })
            .collect();
        Self { policy_index, outcomes }
    }

    fn verdicts(self, evidence: &Evidence) -> Verdicts<()> {
        let outcomes: Vec<_> = self.outcomes.into_iter().map(Arc::new).collect();
        self.policy_index.verdicts(&outcomes, |_| evidence.clone())
    }

    fn verdict(self, name: &str, evidence: &Evidence) -> Verdict<()> {
        self.verdicts(evidence).remove(&Key::new("ns", name)).unwrap()
    }

    fn statuses(self) -> BTreeMap<String, PolicyStatus> {
        self.verdicts(&Evidence::served())
            .iter()
            .map(|(key, verdict)| (key.name.to_string(), checked(verdict, None, 0)))
            .collect()
    }
}

/// The only way in which these tests build a status.
fn checked(verdict: &Verdict<()>, stored: Option<&PolicyStatus>, second: i64) -> PolicyStatus {
    let status = verdict.status(KIND, stored, at(second));
    assert_eq!(invariants::check(&status), Ok(()), "{status:#?}");
    status
}

/// The phase, then the reasons of `Programmed`, `Overridden` and `Overriding`, or else that of `Accepted`.
fn words(status: &PolicyStatus) -> String {
    let effect = [ConditionType::Programmed, ConditionType::Overridden, ConditionType::Overriding]
        .map(|r#type| status.reason(r#type));
    let reasons: Vec<_> =
        if effect[0].is_some() { effect.into() } else { vec![status.reason(ConditionType::Accepted)] };
    reasons.into_iter().flatten().fold(status.phase.unwrap().to_string(), |words, reason| format!("{words} {reason}"))
}

fn message(status: &PolicyStatus, r#type: ConditionType) -> &str {
    &status.condition(r#type).unwrap().message
}
