//! TLSPolicies without a cluster.

use statute_object::{Objects, Pass};
use statute_policy::{Offline, OfflineInputs, Policies, RuleSummary};
use statute_status::{Evidence, Verdicts};
use statute_topology::Topology;

use crate::{Template, TlsPolicy, secrets::Secrets};

impl Offline for TlsPolicy {
    const TOPIC: &'static str = "TLS";

    fn judge(policies: Policies<Self>, inputs: &mut OfflineInputs<'_>, _: &mut Pass<'_>) -> Verdicts<Template> {
        judge(inputs.topology, policies)
    }

    fn summarize(rule: &Template) -> RuleSummary {
        RuleSummary::new(rule)
    }
}

/// Judges policies as if cert-manager and every issuer existed and confirmed at once.
pub fn judge(topology: &Topology, policies: Policies<TlsPolicy>) -> Verdicts<Template> {
    let policy_index = topology.policy_index(policies);
    let (secrets, listeners) = Secrets::new(topology, &policy_index, &Objects::new(), |_, _| false);
    let outcomes = listeners.into_iter().map(|listener| {
        let mut outcome = policy_index.outcome(&listener.scope);
        outcome.block(|kept| secrets.obstacle(&listener, kept.source));
        outcome.into()
    });
    policy_index.verdicts(&outcomes.collect::<Vec<_>>(), |_| Evidence::confirmed())
}
