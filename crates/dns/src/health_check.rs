//! Where dns-operator cannot do what a health check asks.

use std::{collections::BTreeSet, net::Ipv6Addr};

use statute_owned::listener::ListenerTarget;
use statute_status::{Verdicts, list};
use statute_topology::Hostname;

use crate::Publication;

fn is_wildcard(hostname: &Hostname) -> bool {
    hostname.as_str().starts_with("*.")
}

impl Publication {
    /// dns-operator names each probe after its address. For one of IPv6 that fails, and with it the whole record.
    pub(crate) fn cannot_probe(&self, hostname: &Hostname, address: &str) -> bool {
        self.health_check.is_some() && !is_wildcard(hostname) && address.parse::<Ipv6Addr>().is_ok()
    }
}

/// Tells each policy of the listeners on which its health check does nothing, or costs an address.
pub(crate) fn remark(
    verdicts: &mut Verdicts<Publication>,
    listeners: &[ListenerTarget<'_>],
    addresses: impl Fn(&ListenerTarget<'_>, &Publication) -> Vec<String>,
) {
    for verdict in verdicts.values_mut() {
        let policy = verdict.policy();
        let Some(publication) = policy.rules().first().map(|rule| &rule.body).filter(|own| own.health_check.is_some())
        else {
            continue;
        };
        let paths: BTreeSet<_> = verdict.programs().map(|(path, _)| path).collect();
        let own = listeners.iter().filter(|listener| paths.contains(listener.scope.path()));
        let wildcards: BTreeSet<_> =
            own.clone().map(|listener| listener.hostname).filter(|host| is_wildcard(host)).collect();
        let left_out = own.flat_map(|listener| {
            addresses(listener, publication).into_iter().filter(|one| publication.cannot_probe(listener.hostname, one))
        });
        let left_out: BTreeSet<_> = left_out.collect();
        let remarks = [
            (!wildcards.is_empty()).then(|| {
                format!("healthCheck does nothing for {}, since dns-operator probes no wildcard", list(wildcards))
            }),
            (!left_out.is_empty()).then(|| {
                format!("healthCheck keeps {} out of DNS, since dns-operator cannot probe IPv6", list(left_out))
            }),
        ];
        if let Some(remark) = remarks.into_iter().flatten().reduce(|one, other| format!("{one}; {other}")) {
            verdict.remark(remark);
        }
    }
}
