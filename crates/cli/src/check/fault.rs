//! What `statute check` finds.

use clap::ValueEnum;
use serde::Serialize;

use crate::Judged;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sort {
    /// A policy is invalid or conflicted
    Rejected,
    /// It refers to something that does not exist
    Missing,
    /// It has lost all its rules
    Overridden,
    /// The API server would refuse it
    Schema,
    /// Its Rego does not parse
    Rego,
    /// It names a tier that no PlanPolicy has
    Tier,
    /// It and a rival come out otherwise if they are made in the other order
    Age,
    /// It is valid, and unlikely to do what was meant
    Trap,
    /// It works, and there is a better way
    Advice,
    /// Nothing is an error
    None,
}

/// Something wrong with a policy, at the field that `steps` lead to.
#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) sort: Sort,
    pub(crate) steps: Vec<String>,
    pub(crate) message: String,
}

/// The way to a policy's targets.
pub(crate) fn targets(policy: &Judged<'_>) -> Vec<String> {
    let field = if policy.manifest.object.pointer("/spec/targetRefs").is_some() { "targetRefs" } else { "targetRef" };
    vec!["spec".into(), field.into()]
}
