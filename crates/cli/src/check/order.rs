//! Faults that come of the order in which policies on one target were made. Files do not tell that order.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};
use statute_status::{ConditionType, Reason};

use super::fault::{self, Fault, Sort};
use crate::{
    Judged, KINDS, Manifest,
    effect::{Name, Path, describe},
    evaluator::Depth,
    input::Loaded,
    judge::Judgement,
};

/// By policy.
pub(super) fn faults(loaded: &Loaded, judgement: &Judgement<'_>) -> anyhow::Result<BTreeMap<Name, Vec<Fault>>> {
    let reversed = in_reverse_order(loaded, judgement);
    let depth = Depth { effects: true, ..Depth::default() };
    let other = reversed.as_ref().map(|all| Judgement::new(KINDS, all, &loaded.namespace, depth)).transpose()?;
    let mut found = BTreeMap::new();
    for (path, effects) in [Some(judgement), other.as_ref()].into_iter().flatten().flat_map(|one| &one.effects) {
        let of_auth = effects.iter().filter(|effect| effect.kind == "AuthPolicy");
        for (default, newer) in of_auth.filter_map(|effect| effect.displaced.as_ref()) {
            let message = format!(
                "where it is newer than {}, it takes that default's place on {}, and may open it; give the default strategy: merge",
                default.key,
                describe(path)
            );
            found.entry(newer.clone()).or_insert((Sort::Trap, message));
        }
    }
    let (rules, other_rules) = (kept(judgement), other.as_ref().map(kept));
    for (policy, peer) in peers(judgement) {
        let name = policy.name();
        let is_conflicted = policy.status.reason(ConditionType::Accepted) == Some(Reason::Conflicted);
        if is_conflicted || other_rules.as_ref().is_some_and(|other| other.get(&name) != rules.get(&name)) {
            let message = format!(
                "age decides between it and {peer}, and files have no ages, so a cluster may come out otherwise; join the two, \
                 or narrow a target"
            );
            found.entry(name).or_insert((Sort::Age, message));
        }
    }
    let policies = judgement.policies.iter().filter_map(|policy| Some((policy, found.remove(&policy.name())?)));
    let fault = |(policy, (sort, message)): (&Judged<'_>, _)| {
        (policy.name(), vec![Fault { sort, steps: fault::targets(policy), message }])
    };
    Ok(policies.map(fault).collect())
}

fn is_ageless(manifest: &Manifest) -> bool {
    manifest.object.pointer("/metadata/creationTimestamp").is_none_or(Value::is_null)
}

/// Each policy of unknown age that has a target in common with another of its backend, and the first such other.
fn peers<'a>(judgement: &'a Judgement<'_>) -> Vec<(&'a Judged<'a>, Name)> {
    let backend = |kind| match kind {
        "OIDCPolicy" => "AuthPolicy",
        "PlanPolicy" => "RateLimitPolicy",
        kind => kind,
    };
    let mut by_target = BTreeMap::<_, Vec<_>>::new();
    for policy in judgement.policies.iter().filter(|policy| is_ageless(policy.manifest)) {
        for ancestor in &policy.status.ancestors {
            by_target.entry((backend(policy.kind), &ancestor.ancestor_ref)).or_default().push(policy);
        }
    }
    let pairs = by_target.values().flat_map(|all| {
        all.iter().filter_map(|policy| Some((*policy, all.iter().find(|other| other.name() != policy.name())?.name())))
    });
    pairs.collect()
}

/// The input with ages that go against the order of the names, if that could matter.
fn in_reverse_order(loaded: &Loaded, judgement: &Judgement<'_>) -> Option<Vec<Manifest>> {
    let names: BTreeSet<_> =
        peers(judgement).into_iter().map(|(policy, _)| (policy.key.name.clone(), policy.kind)).collect();
    let ages: BTreeMap<_, _> = names.iter().map(|(name, kind)| (&**name, *kind)).zip(1..).collect();
    let all = loaded.manifests.iter().map(|manifest| {
        let mut object = manifest.object.clone();
        let name = manifest.object.pointer("/metadata/name").and_then(Value::as_str).unwrap_or_default();
        let age = ages.get(&(name, manifest.text("kind"))).filter(|_| is_ageless(manifest));
        let made = age.and_then(|age| Timestamp::from_second(Timestamp::MAX.as_second() - age).ok());
        if let Some((meta, made)) = object.get_mut("metadata").and_then(Value::as_object_mut).zip(made) {
            meta.insert("creationTimestamp".into(), json!(made));
        }
        Manifest::live(object)
    });
    (!ages.is_empty()).then(|| all.collect())
}

/// By policy, where each of its rules is in effect.
fn kept<'a>(judgement: &'a Judgement<'_>) -> BTreeMap<&'a Name, BTreeSet<(&'a Path, &'a str)>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, effects) in &judgement.effects {
        for kept in effects.iter().flat_map(|effect| &effect.rules) {
            all.entry(&kept.source).or_default().insert((path, &*kept.rule));
        }
    }
    all
}
