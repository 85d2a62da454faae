//! The listeners that get certificates.

use std::sync::Arc;

use statute_object::{Digest, Key, Objects};
use statute_owned::listener::ListenerTarget;
use statute_status::{Obstacle, Scope};
use statute_topology::{CertificateRef, GatewayNode, Listener, TlsMode, Topology};

use crate::{Template, certificate::Certificate};

pub(crate) fn eligible(topology: &Topology) -> Vec<ListenerTarget<'_>> {
    topology
        .gateways()
        .flat_map(|node| node.all_listeners().filter_map(|listener| eligible_listener(node, listener)))
        .collect()
}

/// A listener that has a hostname, terminates TLS, and keeps its certificates in Secrets beside its Gateway or ListenerSet.
fn eligible_listener<'a>(node: &'a GatewayNode, listener: &'a Listener) -> Option<ListenerTarget<'a>> {
    let hostname = listener.hostname.as_ref().filter(|hostname| !hostname.as_str().is_empty())?;
    let references = &listener.tls.as_ref().filter(|tls| tls.mode == TlsMode::Terminate)?.certificate_refs;
    let parent = listener.listener_set().map_or(node.key(), |(set, ..)| set);
    let is_local_secret = |reference: &CertificateRef| {
        matches!(reference.group.as_deref(), None | Some("" | "core"))
            && matches!(reference.kind.as_deref(), None | Some("" | "Secret"))
            && reference.namespace.as_deref().is_none_or(|namespace| *namespace == *parent.namespace)
    };
    if references.is_empty() || !references.iter().all(is_local_secret) {
        return None;
    }
    let mut secrets: Vec<&str> = Vec::new();
    for reference in references {
        secrets.extend((!secrets.contains(&reference.name.as_str())).then_some(reference.name.as_str()));
    }
    let path = listener.path(&node.target);
    Some(ListenerTarget {
        site: node,
        name: &listener.name,
        hostname,
        scope: Scope::new(path, Digest::of(&(hostname, &secrets))),
        parts: secrets,
    })
}

/// Why a Gateway's policy gives another namespace's ListenerSet no certificate, if it does not.
pub(crate) fn obstacle(listener: &ListenerTarget<'_>, policy: &Key, template: &Template) -> Option<Arc<Obstacle>> {
    let (namespace, issuer) = (&listener.parent().namespace, template.issuer());
    if policy.namespace == *namespace {
        return None;
    }
    // There the same name would mean another issuer.
    if !issuer.kind().contains("Cluster") {
        return Some(Obstacle::because(format!(
            "{} {} issues nothing in the namespace {namespace}; name a ClusterIssuer, or give the ListenerSet a TLSPolicy",
            issuer.kind(),
            policy.sibling(issuer.name.as_str()),
        )));
    }
    let mut earlier = listener.site.all_listeners().take_while(|other| &*other.name != listener.name);
    let holder = earlier.find(|other| {
        other.listener_set().is_none_or(|(set, ..)| set.namespace != *namespace)
            && other.hostname.as_ref().is_some_and(|name| listener.hostname.covers(name))
    })?;
    let cause = format!(
        "the key for {} would also serve the listener {:?} of another namespace",
        listener.hostname, holder.name
    );
    Some(Obstacle::because(cause))
}

/// The same, if a Certificate of that namespace's own fills one of the listener's Secrets.
pub(crate) fn filled_by_another(listener: &ListenerTarget<'_>, all: &Objects<Certificate>) -> Option<Arc<Obstacle>> {
    let beside = statute_object::within(all, &listener.parent().namespace);
    beside.filter(|(_, found)| !found.meta.is_ours()).find_map(|(key, found)| {
        let secret =
            found.readable().map(|body| &*body.spec.secret_name).filter(|name| listener.parts.contains(name))?;
        Some(Obstacle::because(format!("Certificate {key} fills the Secret {secret} already")))
    })
}
