//! What a policy's status says is wrong with it.

use statute_object::Key;
use statute_status::{ConditionType, MissingRef, Phase, Reason};

use super::fault::{self, Fault, Sort};
use crate::{Judged, files::locate};

pub(super) fn faults(policy @ Judged { status, manifest, .. }: &Judged<'_>) -> Vec<Fault> {
    let message = |r#type| status.condition(r#type).map(|found| found.message.clone()).unwrap_or_default();
    let fault = |sort, r#type, steps| Fault { sort, steps, message: message(r#type) };
    let targets = fault::targets(policy);
    let mut faults = Vec::new();
    match (status.phase, status.reason(ConditionType::Accepted)) {
        (_, Some(Reason::Invalid)) => {
            faults.push(fault(Sort::Rejected, ConditionType::Accepted, locate::steps(status.summary())));
        }
        (Some(Phase::Rejected), _) => faults.push(fault(Sort::Rejected, ConditionType::Accepted, targets.clone())),
        // A monitor policy is there to find that out.
        (Some(Phase::Overridden), _) if !policy.is_monitor() && !status.is_replaced_default() => {
            faults.push(fault(Sort::Overridden, ConditionType::Programmed, targets.clone()));
        }
        (Some(Phase::Unscheduled), _) if status.missing_refs.is_empty() => {
            faults.push(Fault { sort: Sort::Trap, steps: targets.clone(), message: status.summary().into() });
        }
        _ => {}
    }
    // No reference would unblock such a rule, so it is not among `missingRefs`.
    if let Some(attribute) = statute_expr::unknown_attribute_in(&message(ConditionType::Programmed)) {
        let mention = locate::mention(&manifest.object, &MissingRef::new(locate::ATTRIBUTE, &Key::cluster(attribute)));
        faults.push(fault(Sort::Missing, ConditionType::Programmed, mention.unwrap_or_else(|| targets.clone())));
    }
    if let Some(missing) = status.missing_refs.first() {
        let mention = locate::mention(&manifest.object, missing).unwrap_or(targets);
        faults.push(fault(Sort::Missing, ConditionType::ResolvedRefs, mention));
    }
    faults
}
