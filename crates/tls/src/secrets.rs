//! Listeners that share a Secret. cert-manager lets only one Certificate fill it, so that one carries all their names.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Key, Objects};
use statute_owned::listener::ListenerTarget;
use statute_status::{Obstacle, Policy, PolicyIndex, Target};
use statute_topology::{Hostname, Topology};

use crate::{Template, certificate::Certificate, listeners};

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

impl<'a> Secrets<'a> {
    /// With it come the eligible listeners, each after those that fill its Secrets, and with only its own among its parts.
    pub(crate) fn new(
        topology: &'a Topology,
        policy_index: &PolicyIndex<Template>,
        stored: &Objects<Certificate>,
    ) -> (Self, Vec<ListenerTarget<'a>>) {
        let (mut secrets, mut all) = (Self::default(), in_order(listeners::eligible(topology), stored));
        for listener in &mut all {
            let outcome = policy_index.outcome(&listener.scope);
            let kept =
                outcome.kept().find(|kept| listeners::obstacle(listener, &kept.source.key, &kept.rule.body).is_none());
            let Some(policy) = kept.map(|kept| kept.source) else { continue };
            let keys: Vec<_> = listener.parts.iter().map(|name| listener.parent().sibling(*name)).collect();
            let (borrowed, own): (Vec<_>, _) = keys.into_iter().partition(|key| secrets.fillings.contains_key(key));
            listener.parts.retain(|name| borrowed.iter().all(|key| *key.name != **name));
            secrets.borrowed.insert(listener.scope.path().into(), borrowed.clone());
            if secrets.obstacle(listener, policy).is_some() {
                continue;
            }
            for key in borrowed {
                secrets.fillings.entry(key).and_modify(|filling| filling.others.extend([listener.hostname]));
            }
            let filling = || Filling { policy: policy.clone(), first: listener.hostname, others: BTreeSet::new() };
            secrets.fillings.extend(own.into_iter().map(|key| (key, filling())));
        }
        (secrets, all)
    }

    pub(crate) fn borrowed(&self, listener: &ListenerTarget<'_>) -> &[Key] {
        self.borrowed.get(listener.scope.path()).map_or(&[], Vec::as_slice)
    }

    /// Why a policy cannot have the certificates that it asks for on a listener, if it cannot.
    pub(crate) fn obstacle(&self, listener: &ListenerTarget<'_>, policy: &Policy<Template>) -> Option<Arc<Obstacle>> {
        let clash = self.borrowed(listener).iter().find_map(|key| {
            let other = &self.fillings.get(key).filter(|filling| template(&filling.policy) != template(policy))?.policy;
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

/// A listener that has a Certificate keeps it, and of two, cert-manager serves the older.
fn in_order<'a>(mut all: Vec<ListenerTarget<'a>>, stored: &Objects<Certificate>) -> Vec<ListenerTarget<'a>> {
    let mut ages = BTreeMap::new();
    for (key, found) in stored {
        let Some(spec) = found.readable().map(|body| &body.spec) else { continue };
        let age =
            ages.entry((key.sibling(spec.secret_name.as_str()), spec.dns_names.first())).or_insert(found.meta.age());
        *age = found.meta.age().min(*age);
    }
    all.sort_by_cached_key(|listener| {
        let age = |name: &&str| ages.get(&(listener.parent().sibling(*name), Some(listener.hostname))).copied();
        let oldest = listener.parts.iter().filter_map(age).min();
        (oldest.is_none(), oldest, listener.site.gateway.meta.age())
    });
    all
}
