//! What differs between two judgements.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use statute_status::{ConditionType, PolicyStatus};

use super::auth_regression::{AuthRegression, AuthWarning, warnings};
use crate::{
    effect::{Effect, Kept, Name, Path},
    judge::Judgement,
    policy_summary::PolicySummary,
};

#[derive(Serialize)]
pub(super) struct Changes<'a> {
    pub(super) auth: Vec<AuthWarning<'a>>,
    pub(super) policies: Vec<PolicyChange>,
    pub(super) scopes: Vec<ScopeChange<'a>>,
}

#[derive(Serialize)]
pub(super) struct PolicyChange {
    pub(super) policy: Name,
    pub(super) before: Option<PolicySummary>,
    pub(super) after: Option<PolicySummary>,
}

#[derive(Serialize)]
pub(super) struct ScopeChange<'a> {
    pub(super) scopes: Vec<&'a Path>,
    pub(super) lost: Vec<Rule<'a>>,
    pub(super) gained: Vec<Rule<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Rule<'a> {
    pub(super) kind: &'static str,
    pub(super) monitored: bool,
    #[serde(flatten)]
    pub(super) kept: &'a Kept,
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
    pub(super) fn between(before: &'a Judgement<'_>, after: &'a Judgement<'_>) -> Self {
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

    pub(super) fn is_empty(&self) -> bool {
        self.auth.is_empty() && self.policies.is_empty() && self.scopes.is_empty()
    }
}
