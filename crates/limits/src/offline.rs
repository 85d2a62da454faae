//! Limit policies without a cluster.

use std::{collections::BTreeMap, sync::Arc};

use statute_expr::Expression;
use statute_gateway::{Exports, ExportsByGateway, Source, Unsupported};
use statute_object::Key;
use statute_policy::{OfflineInputs, Policies, RuleSummary};
use statute_status::{Evidence, Policy, Verdicts};
use statute_topology::Topology;

use crate::{Assessment, AssessmentInputs, LimitKind, LimitRule};

/// Judges limit policies as if every backend existed and confirmed at once. `exports` is by Gateway.
pub fn judge(
    source: Source,
    topology: &Topology,
    policies: Vec<Arc<Policy<LimitRule>>>,
    exports: &BTreeMap<Key, Arc<Exports>>,
) -> Verdicts<LimitRule> {
    judge_with(source, topology, policies, exports, None)
}

fn judge_with(
    source: Source,
    topology: &Topology,
    policies: Vec<Arc<Policy<LimitRule>>>,
    exports: &ExportsByGateway,
    unsupported: Option<&Unsupported>,
) -> Verdicts<LimitRule> {
    let policy_index = topology.policy_index(policies);
    let inputs = topology.gateways().map(|node| {
        AssessmentInputs::new(source, node, &policy_index, Some(exports.get(node.key()).cloned().unwrap_or_default()))
            .with(unsupported.and_then(|all| all.of(node)), None, false)
    });
    let assessments: Vec<_> = inputs.map(|inputs| Assessment::new(&inputs, &policy_index)).collect();
    policy_index.verdicts(assessments.iter().flat_map(Assessment::outcomes), |_| Evidence::served())
}

/// [`judge`], with the exports that AuthPolicies have left in `inputs`.
pub fn judge_offline<K: LimitKind>(policies: Policies<K>, inputs: &OfflineInputs<'_>) -> Verdicts<LimitRule> {
    let OfflineInputs { topology, shared, .. } = inputs;
    judge_with(K::SOURCE, topology, policies, shared.get().unwrap_or(&ExportsByGateway::new()), shared.get())
}

/// What the command line shows of a rule.
pub fn summarize(rule: &LimitRule) -> RuleSummary {
    let mut summary = RuleSummary::new(rule);
    summary.after_auth = rule.reads_auth() || rule.expressions().any(Expression::reads_model);
    summary.is_limit = rule.counted().is_some();
    summary
}
