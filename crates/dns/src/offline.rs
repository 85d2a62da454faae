//! DNSPolicies without a cluster.

use statute_object::Pass;
use statute_owned::listener::{self, ListenerTarget};
use statute_policy::{Offline, OfflineInputs, Policies, RuleSummary};
use statute_status::Verdicts;
use statute_topology::Topology;

use crate::{DnsPolicy, Publication, health_check, listeners};

impl Offline for DnsPolicy {
    const TOPIC: &'static str = "DNS";

    fn judge(policies: Policies<Self>, inputs: &mut OfflineInputs<'_>, _: &mut Pass<'_>) -> Verdicts<Publication> {
        judge(inputs.topology, policies)
    }

    fn summarize(rule: &Publication) -> RuleSummary {
        RuleSummary::new(rule)
    }
}

/// Judges policies as if every Gateway had addresses, and dns-operator confirmed at once.
pub fn judge(topology: &Topology, policies: Policies<DnsPolicy>) -> Verdicts<Publication> {
    let routed: Vec<_> = listeners::named(topology).filter(has_routes).collect();
    let mut verdicts = listener::judge(&topology.policy_index(policies), &routed);
    health_check::remark(&mut verdicts, &routed, |_, _| Vec::new());
    verdicts
}

/// TCP, TLS and UDP routes are not read, so a listener for those is taken to have some.
fn has_routes(target: &ListenerTarget<'_>) -> bool {
    target.site.http_listeners().all(|listener| &*listener.name != target.name)
        || target.site.attachments.iter().any(|attachment| &*attachment.listener.name == target.name)
}
