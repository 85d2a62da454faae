//! What the API server and the controllers take, and is unlikely to do what was meant.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;
use serde_json::Value;
use statute_policy::Role;
use statute_simulator::authorino::Rego;
use statute_status::{ConditionType, list};

use super::fault::{Fault, Sort};
use crate::{
    Judged,
    effect::{Name, describe},
    files::locate::children,
    judge::Judgement,
};

static HAS_HEADER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\bhas\s*\(\s*request\s*\.\s*headers\s*\.\s*(\w+)").ok());

/// A comparison of the caller's tier with a literal, either way round, or with a list of them.
static TIER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let (plan, text) = (r#"\bauth\.kuadrant(?:\.plan\b|\[["']plan["']\])"#, r#"(?:'[^'\\]*'|"[^"\\]*")"#);
    Regex::new(&format!(r"{plan}\s*[=!]=\s*({text})\s*(?:$|[)&|?:])|(?:^|[(&|])\s*({text})\s*[=!]=\s*{plan}|{plan}\s+in\s*\[((?:\s*{text}\s*,?)+)\s*\]")).ok()
});

/// What it takes to find each policy's.
pub(super) struct Traps<'a> {
    /// Those of all PlanPolicies. Absent if there is none, or an AuthPolicy makes tiers of its own.
    tiers: Option<BTreeSet<&'a str>>,
    undone_overrides: BTreeMap<Name, Fault>,
}

impl<'a> Traps<'a> {
    pub(super) fn new(judgement: &'a Judgement<'_>) -> Self {
        let plans =
            judgement.policies.iter().filter_map(|policy| policy.manifest.object.pointer("/spec/plans")?.as_array());
        let tiers: BTreeSet<_> = plans.flatten().filter_map(|plan| plan.get("tier")?.as_str()).collect();
        let mut rules = judgement
            .effects
            .values()
            .flatten()
            .filter(|effect| effect.kind == "AuthPolicy")
            .flat_map(|effect| &effect.rules);
        let has_own = rules.any(|kept| {
            kept.name == "kuadrant" || kept.traits.details.get("key").is_some_and(|key| key == "\"kuadrant\"")
        });
        Self {
            tiers: Some(tiers).filter(|all| !all.is_empty() && !has_own),
            undone_overrides: undone_overrides(judgement),
        }
    }

    pub(super) fn of(&self, policy: &Judged<'_>) -> Vec<Fault> {
        let (mut faults, spec) = (Vec::new(), || vec!["spec".to_owned()]);
        for_each_text(policy.manifest.object.get("spec").unwrap_or(&Value::Null), &mut spec(), &mut |steps, text| {
            let found = self.in_text(policy.kind, steps, text);
            faults.extend(found.into_iter().map(|(sort, message)| Fault { sort, steps: steps.into(), message }));
        });
        if policy.kind == "OIDCPolicy" && policy.manifest.object.pointer("/spec/login").is_none() {
            let message = "this login has no PKCE, refresh or logout, and serves one host; add spec.login: {}".into();
            faults.push(Fault { sort: Sort::Advice, steps: spec(), message });
        }
        // Its remarks are all about the health check.
        let accepted = policy.status.condition(ConditionType::Accepted);
        let accepted = accepted.filter(|_| policy.kind == "DNSPolicy" && policy.status.is_active());
        if let Some((_, remark)) = accepted.and_then(|accepted| accepted.message.split_once("; ")) {
            faults.push(Fault {
                sort: Sort::Trap,
                steps: vec!["spec".into(), "healthCheck".into()],
                message: remark.into(),
            });
        }
        faults.extend(self.undone_overrides.get(&policy.name()).cloned());
        faults
    }

    fn in_text(&self, kind: &str, steps: &[String], text: &str) -> Vec<(Sort, String)> {
        // Authorino evaluates all under an AuthPolicy's `rules` and a PlanPolicy's `plans`. Its `has` works.
        let in_authorino = ["AuthPolicy", "PlanPolicy"].contains(&kind)
            && steps.iter().take(3).any(|step| step == "rules" || step == "plans");
        match steps {
            [.., parent, field] if parent == "opa" && field == "rego" => Vec::from_iter(
                Rego::parse(text).err().map(|cause| (Sort::Rego, format!("Authorino cannot use this Rego: {cause}"))),
            ),
            [.., field] if (field == "predicate" || field == "expression") && !in_authorino => {
                let header = HAS_HEADER.as_ref().and_then(|pattern| Some(pattern.captures(text)?.extract()));
                let has = header.map(|(_, [header])| {
                    (
                        Sort::Trap,
                        format!(
                            "on wasm-shim has() is true even without the header; write '{header}' in request.headers"
                        ),
                    )
                });
                has.into_iter().chain(self.unknown_tier(text).map(|message| (Sort::Tier, message))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn unknown_tier(&self, expression: &str) -> Option<String> {
        let (tiers, comparisons) = (self.tiers.as_ref()?, TIER.as_ref()?.captures_iter(expression));
        let literals = comparisons.filter_map(|found| found.iter().skip(1).flatten().next());
        let mut named = literals.flat_map(|literals| literals.as_str().split(['\'', '"']).skip(1).step_by(2));
        let unknown = named.find(|name| !name.is_empty() && !tiers.contains(name))?;
        Some(format!("no PlanPolicy has the tier {unknown:?}, so no caller is in it; there are {}", list(tiers)))
    }
}

fn for_each_text(node: &Value, steps: &mut Vec<String>, visit: &mut impl FnMut(&[String], &str)) {
    node.as_str().into_iter().for_each(|text| visit(steps, text));
    for (name, child) in children(node) {
        steps.push(name);
        for_each_text(child, steps, visit);
        steps.pop();
    }
}

/// By the policy that has the anonymous entry: any one way of authenticating is enough, so that undoes an override's.
fn undone_overrides(judgement: &Judgement<'_>) -> BTreeMap<Name, Fault> {
    let mut found = BTreeMap::new();
    for (path, effect) in
        judgement.effects.iter().flat_map(|(path, effects)| effects.iter().map(move |effect| (path, effect)))
    {
        // An OIDCPolicy goes on to check the token's audience, which no anonymous caller passes.
        let demanding = effect.rules.iter().find(|kept| {
            kept.traits.overrides && kept.traits.role == Some(Role::Authentication) && kept.source.kind != "OIDCPolicy"
        });
        let Some(demanding) = demanding else { continue };
        let open = effect.rules.iter().filter(|kept| {
            kept.traits.role == Some(Role::Anonymous)
                && kept.source != demanding.source
                && kept.source.kind != "OIDCPolicy"
        });
        for open in open {
            let message = format!(
                "{} lets anyone past {} of the override {}, on {}",
                open.rule,
                demanding.rule,
                demanding.source.key,
                describe(path)
            );
            found.entry(open.source.clone()).or_insert((open.name.clone(), message));
        }
    }
    let policies = judgement.policies.iter().filter_map(|policy| Some((policy, found.remove(&policy.name())?)));
    let faults = policies.map(|(policy, (entry, message))| {
        let body = ["defaults", "overrides"]
            .into_iter()
            .find(|body| policy.manifest.object.pointer(&format!("/spec/{body}")).is_some());
        let steps =
            ["spec"].into_iter().chain(body).chain(["rules", "authentication", &entry]).map(Into::into).collect();
        (policy.name(), Fault { sort: Sort::Trap, steps, message })
    });
    faults.collect()
}
