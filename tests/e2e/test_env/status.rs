//! Reads a policy's status.

use serde_json::Value;
use statute_status::{ConditionType, PolicyStatus, invariants};

pub(crate) fn checked(status: &Value) -> PolicyStatus {
    let status = serde_json::from_value(status.clone()).unwrap();
    assert_eq!(invariants::check(&status), Ok(()), "{status:#?}");
    status
}

/// What Flux makes of a custom resource, by the rules of kstatus.
pub(crate) fn kstatus(object: &Value) -> &'static str {
    let (status, generation) = (&object["status"], &object["metadata"]["generation"]);
    let mut holding = status["conditions"].as_array().into_iter().flatten().filter(|one| one["status"] == "True");
    match holding.find_map(|one| ["Reconciling", "Stalled"].into_iter().find(|r#type| one["type"] == *r#type)) {
        _ if status.get("observedGeneration").is_some_and(|observed| observed != generation) => "InProgress",
        Some("Reconciling") => "InProgress",
        Some(_) => "Failed",
        None => "Current",
    }
}

pub(crate) fn reason(status: &PolicyStatus, r#type: ConditionType) -> &str {
    status.condition(r#type).map_or("-", |condition| &condition.reason)
}

pub(crate) fn missing(status: &PolicyStatus) -> Vec<String> {
    status.missing_refs.iter().map(ToString::to_string).collect()
}
