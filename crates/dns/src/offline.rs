//! DNSPolicies without a cluster.

use statute_object::Pass;
use statute_owned::listener;
use statute_policy::{Offline, OfflineInputs, Policies, RuleSummary};
use statute_status::Verdicts;
use statute_topology::Topology;

use crate::{DnsPolicy, Publication, listeners};

impl Offline for DnsPolicy {
    const TOPIC: &'static str = "DNS";

    fn judge(policies: Policies<Self>, inputs: &mut OfflineInputs<'_>, _: &mut Pass<'_>) -> Verdicts<Publication> {
        judge(inputs.topology, policies)
    }

    fn summarize(rule: &Publication) -> RuleSummary {
        RuleSummary::new(rule)
    }
}

/// Judges policies as if every listener had routes and addresses, and dns-operator confirmed at once.
pub fn judge(topology: &Topology, policies: Policies<DnsPolicy>) -> Verdicts<Publication> {
    listener::judge(&topology.policy_index(policies), &listeners::named(topology).collect::<Vec<_>>())
}
