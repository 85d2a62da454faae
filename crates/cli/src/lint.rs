//! Traps: what is valid, and unlikely to do what was meant.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde_json::{Map, Value, json};
use statute_policy::Role;
use statute_status::ConditionType;

use crate::{
    Judged, KINDS,
    effect::{Name, describe},
    fault::{Fault, Sort},
    judge::Judgement,
};

/// By kind, the schema of a whole manifest.
static SCHEMAS: LazyLock<BTreeMap<&str, Value>> =
    LazyLock::new(|| KINDS.iter().map(|kind| (kind.resource.kind, with_metadata(&(kind.schema)()))).collect());

fn with_metadata(schema: &Value) -> Value {
    let metadata: Map<_, _> = METADATA.split_whitespace().map(|field| (field.into(), json!({}))).collect();
    let spec = schema.pointer("/properties/spec");
    json!({"properties": {"apiVersion": {}, "kind": {}, "metadata": {"properties": metadata}, "spec": spec, "status": {}}})
}

const METADATA: &str = "name generateName namespace labels annotations finalizers ownerReferences uid resourceVersion \
    generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";

static HAS_HEADER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\bhas\s*\(\s*request\s*\.\s*headers\s*\.\s*(\w+)").ok());

/// Those that one policy has by itself.
pub(crate) fn traps(policy: &Judged<'_>) -> Vec<Fault> {
    let mut walk = Walk { kind: policy.kind, steps: Vec::new(), faults: Vec::new() };
    if let Some(schema) = SCHEMAS.get(policy.kind) {
        walk.visit(&policy.manifest.object, schema);
    }
    if policy.kind == "OIDCPolicy" && policy.manifest.object.pointer("/spec/login").is_none() {
        let message = "this login has no PKCE, refresh or logout, and serves one host; add spec.login: {}".into();
        walk.faults.push(Fault { sort: Sort::Advice, steps: vec!["spec".into()], message });
    }
    // Its remarks are all about the health check.
    let accepted = policy
        .status
        .condition(ConditionType::Accepted)
        .filter(|_| policy.kind == "DNSPolicy" && policy.status.is_active());
    if let Some((_, remark)) = accepted.and_then(|accepted| accepted.message.split_once("; ")) {
        walk.faults.push(Fault {
            sort: Sort::Trap,
            steps: vec!["spec".into(), "healthCheck".into()],
            message: remark.into(),
        });
    }
    walk.faults
}

struct Walk<'a> {
    kind: &'a str,
    steps: Vec<String>,
    faults: Vec<Fault>,
}

impl Walk<'_> {
    fn warn(&mut self, message: String) {
        self.faults.push(Fault { sort: Sort::Trap, steps: self.steps.clone(), message });
    }

    fn visit(&mut self, node: &Value, schema: &Value) {
        let children: Vec<_> = match node {
            Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
            Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
            Value::String(text) => return self.expression(text),
            _ => return,
        };
        let known = schema.get("properties").and_then(Value::as_object);
        for (name, child) in children {
            let below =
                known.and_then(|known| known.get(&name)).or(schema.get("additionalProperties")).or(schema.get("items"));
            self.steps.push(name.clone());
            match (below, known) {
                (Some(below), _) => self.visit(child, below),
                (None, Some(known)) => {
                    let scored = known
                        .keys()
                        .map(|field| (strsim::damerau_levenshtein(&field.to_lowercase(), &name.to_lowercase()), field));
                    let guess = scored.min().filter(|(distance, field)| *distance <= field.len().div_ceil(3));
                    let guess = guess.map(|(_, field)| format!("; did you mean {field}?")).unwrap_or_default();
                    self.warn(format!(
                        "there is no field {}, so the API server refuses or drops it{guess}",
                        self.steps.join(".")
                    ));
                }
                (None, None) => {}
            }
            self.steps.pop();
        }
    }

    /// Authorino's `has` works. It evaluates all under an AuthPolicy's `rules` and a PlanPolicy's `plans`.
    fn expression(&mut self, text: &str) {
        let is_cel = self.steps.last().is_some_and(|field| field == "predicate" || field == "expression");
        let in_authorino = ["AuthPolicy", "PlanPolicy"].contains(&self.kind)
            && self.steps.iter().take(3).any(|step| step == "rules" || step == "plans");
        if let Some((_, [header])) = HAS_HEADER
            .as_ref()
            .and_then(|pattern| pattern.captures(text))
            .filter(|_| is_cel && !in_authorino)
            .map(|found| found.extract())
        {
            self.warn(format!(
                "on wasm-shim has() is true even without the header; write '{header}' in request.headers"
            ));
        }
    }
}

/// By the policy that has the anonymous entry: any one way of authenticating is enough, so that undoes an override's.
pub(crate) fn undone_overrides(judgement: &Judgement<'_>) -> BTreeMap<Name, Vec<Fault>> {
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
        (policy.name(), vec![Fault { sort: Sort::Trap, steps, message }])
    });
    faults.collect()
}
