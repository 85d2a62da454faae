//! Findings that a policy's author has accepted.

use clap::ValueEnum;
use serde_json::Value;

use super::fault::{Fault, Sort};
use crate::Judged;

const WAIVE: &str = "statute.kuadrant.io/waive";

/// Takes out the faults that the policy's annotation waives, and returns how many. A waiver that names no sort is a fault.
pub(super) fn apply(policy: &Judged<'_>, faults: &mut Vec<Fault>) -> usize {
    let annotation = policy.manifest.object.pointer("/metadata/annotations").and_then(|all| all.get(WAIVE));
    let (mut waived, text) = (0, annotation.and_then(Value::as_str).unwrap_or_default());
    for waiver in text.split([',', '\n']).map(str::trim).filter(|waiver| !waiver.is_empty()) {
        let (name, field) = waiver.split_once('=').map_or((waiver, None), |(name, field)| (name, Some(field.trim())));
        let Ok(sort) = Sort::from_str(name.trim(), true) else {
            let steps = ["metadata", "annotations", WAIVE].map(Into::into).into();
            let message = format!("{name:?} is no sort of finding, so it waives nothing");
            faults.push(Fault { sort: Sort::Trap, steps, message });
            continue;
        };
        let is_waived =
            |fault: &mut Fault| fault.sort == sort && field.is_none_or(|field| fault.steps.join(".") == field);
        waived += faults.extract_if(.., is_waived).count();
    }
    waived
}
