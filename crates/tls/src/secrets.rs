//! Listeners that share a Secret. cert-manager lets only one Certificate fill it, so that one carries all their names.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Key, Meta, Objects};
use statute_owned::listener::ListenerTarget;
use statute_status::{Obstacle, Policy, PolicyIndex, Target};
use statute_topology::{Hostname, Topology};

use crate::{
    Template,
    certificate::{Certificate, CertificateSpec},
    listeners,
};

/// What the Certificate of each Secret is for.
#[derive(Default)]
pub(crate) struct Secrets<'a> {
    fillings: BTreeMap<Key, Filling<'a>>,
    /// By listener, its Secrets that an earlier listener's Certificate fills.
    borrowed: BTreeMap<Vec<Target>, Vec<Key>>,
}

struct Filling<'a> {
    policy: Arc<Policy<Template>>,
    /// The hostname of the listener that has the Certificate, and those of the others.
    first: &'a Hostname,
    others: BTreeSet<&'a Hostname>,
}

fn template(policy: &Policy<Template>) -> Option<&Template> {
    Some(&policy.rules().first()?.body)
}

fn ask_the_same(one: &Policy<Template>, other: &Policy<Template>) -> bool {
    let [one, other] = [one, other].map(|policy| template(policy).map(|template| template.for_secret("", Vec::new())));
    one.zip(other).is_some_and(|(one, other)| one.means(&other))
}

impl<'a> Secrets<'a> {
    /// With it come the eligible listeners, each after those that fill its Secrets, and with only its own among its parts.
    /// `is_in_grace` is asked about a Secret's hostname whose policy may have missed its target.
    pub(crate) fn new(
        topology: &'a Topology,
        policy_index: &PolicyIndex<Template>,
        stored: &Objects<Certificate>,
        mut is_in_grace: impl FnMut(&Key, &Hostname) -> bool,
    ) -> (Self, Vec<ListenerTarget<'a>>) {
        let stored = fillers(stored);
        let (mut secrets, mut all) = (Self::default(), in_order(listeners::eligible(topology), &stored));
        let mut unserved = Vec::new();
        for listener in &mut all {
            let keys: Vec<_> = secrets_of(listener).collect();
            if !secrets.serve(listener, &keys, policy_index) {
                unserved.extend(keys.into_iter().map(|key| (key, &*listener)));
            }
        }
        // A slip in a policy must not take a live name out of a shared Certificate.
        for (key, listener @ &ListenerTarget { hostname, .. }) in unserved {
            let Some(Filling { policy, others, .. }) = secrets.fillings.get_mut(&key) else { continue };
            let mut certificates = stored.get(&key).into_iter().flatten();
            let stays = certificates.any(|(meta, spec)| meta.is_ours() && spec.dns_names.contains(hostname))
                && template(policy).is_some_and(|own| listeners::obstacle(listener, &policy.key, own).is_none())
                && (has_policy(listener, policy_index)
                    || (is_near_lost_target(listener, policy_index) && is_in_grace(&key, hostname)));
            others.extend(stays.then_some(hostname));
        }
        (secrets, all)
    }

    /// Has a listener fill its Secrets, or add its name where another does. Returns whether its policy can have that.
    fn serve(&mut self, listener: &mut ListenerTarget<'a>, keys: &[Key], policy_index: &PolicyIndex<Template>) -> bool {
        let outcome = policy_index.outcome(&listener.scope);
        let kept =
            outcome.kept().find(|kept| listeners::obstacle(listener, &kept.source.key, &kept.rule.body).is_none());
        let Some(policy) = kept.map(|kept| kept.source) else { return false };
        let (borrowed, own): (Vec<_>, _) = keys.iter().cloned().partition(|key| self.fillings.contains_key(key));
        listener.parts.retain(|name| borrowed.iter().all(|key| *key.name != **name));
        self.borrowed.insert(listener.scope.path().into(), borrowed.clone());
        if self.obstacle(listener, policy).is_some() {
            return false;
        }
        for key in borrowed {
            self.fillings.entry(key).and_modify(|filling| filling.others.extend([listener.hostname]));
        }
        let filling = || Filling { policy: policy.clone(), first: listener.hostname, others: BTreeSet::new() };
        self.fillings.extend(own.into_iter().map(|key| (key, filling())));
        true
    }

    pub(crate) fn borrowed(&self, listener: &ListenerTarget<'_>) -> &[Key] {
        self.borrowed.get(listener.scope.path()).map_or(&[], Vec::as_slice)
    }

    /// Why a policy cannot have the certificates that it asks for on a listener, if it cannot.
    pub(crate) fn obstacle(&self, listener: &ListenerTarget<'_>, policy: &Policy<Template>) -> Option<Arc<Obstacle>> {
        let clash = self.borrowed(listener).iter().find_map(|key| {
            let other = &self.fillings.get(key).filter(|filling| !ask_the_same(&filling.policy, policy))?.policy;
            Some(Obstacle::because(format!(
                "{} fills the Secret {key} with another certificate; give the listener {:?} a Secret of its own",
                other.key,
                listener.section()
            )))
        });
        listeners::obstacle(listener, &policy.key, template(policy)?).or(clash)
    }

    /// The names of a Secret's Certificate.
    pub(crate) fn names(&self, secret: &Key) -> Vec<Hostname> {
        let all = self.fillings.get(secret).into_iter().flat_map(|Filling { first, others, .. }| {
            [*first].into_iter().chain(others.iter().copied().filter(move |other| other != first))
        });
        all.cloned().collect()
    }
}

/// The stored Certificates, by the Secret that they fill.
type Fillers<'a> = BTreeMap<Key, Vec<(&'a Meta, &'a CertificateSpec)>>;

fn fillers(stored: &Objects<Certificate>) -> Fillers<'_> {
    let mut all = Fillers::new();
    for (key, found) in stored {
        let Some(spec) = found.readable().map(|body| &*body.spec) else { continue };
        all.entry(key.sibling(spec.secret_name.as_str())).or_default().push((&found.meta, spec));
    }
    all
}

fn secrets_of<'a>(listener: &'a ListenerTarget<'_>) -> impl Iterator<Item = Key> + 'a {
    listener.parts.iter().map(|name| listener.parent().sibling(*name))
}

/// A listener that has a Certificate keeps it, and of two, cert-manager serves the older.
fn in_order<'a>(mut all: Vec<ListenerTarget<'a>>, stored: &Fillers<'_>) -> Vec<ListenerTarget<'a>> {
    all.sort_by_cached_key(|listener| {
        let own = secrets_of(listener).filter_map(|secret| stored.get(&secret)).flatten().filter(|(meta, spec)| {
            listener.is_named_by(meta).unwrap_or(spec.dns_names.first() == Some(listener.hostname))
        });
        let oldest = own.map(|(meta, _)| meta.age()).min();
        (oldest.is_none(), oldest, listener.site.gateway.meta.age())
    });
    all
}

/// Whether a policy is meant for a listener, though it may be blocked or invalid.
fn has_policy(listener: &ListenerTarget<'_>, policy_index: &PolicyIndex<Template>) -> bool {
    policy_index.by_name().any(|policy| policy.targets.iter().any(|target| listener.scope.path().contains(target)))
}

/// Whether a policy that misses its target may have been meant for a listener.
fn is_near_lost_target(listener: &ListenerTarget<'_>, policy_index: &PolicyIndex<Template>) -> bool {
    let is_near = |lost: &Target| listener.scope.path().iter().any(|own| own.object.namespace == lost.object.namespace);
    policy_index.lost_targets().any(|(_, lost)| is_near(lost))
}
