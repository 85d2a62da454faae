//! Names the object of each part of each listener.
//!
//! The name is Kuadrant's, `<gateway>-<listener>`, wherever that is possible. It is not for a listener's second part,
//! where two listeners would share it (`a-b` with `c`, and `a` with `b-c`), past 253 characters, or for a ListenerSet's
//! listener, which must never claim another's object. Those get a digest added. An object that exists keeps its name whatever comes or goes beside it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Body, Digest, Key, Meta, Object, Objects};
use statute_status::Target;
use statute_topology::{Gateway, ListenerSet};

use super::{ListenerResource, ListenerTarget};

/// The annotation that says which listener an object is for, as `<gateway>/<listener>`, or for a ListenerSet's,
/// `<gateway>/<namespace>/<set>/<listener>`.
pub(super) const LISTENER: &str = "statute.kuadrant.io/listener";

const MAX_NAME: usize = 253;

/// A listener, and the namespace of its objects.
pub(super) struct Placed<'a> {
    pub(super) listener: &'a ListenerTarget<'a>,
    pub(super) namespace: Arc<str>,
}

/// The name, if any, that a listener may ask for on behalf of one of its parts.
type Claim<'a> = &'a dyn Fn(&Placed<'_>, &str) -> Option<Key>;

/// The objects of each listener, one for each of its parts.
pub(super) fn assign(listeners: &[Placed<'_>], objects: &Objects<impl ListenerResource>) -> Vec<Vec<Key>> {
    let mut needs: Vec<_> = listeners
        .iter()
        .enumerate()
        .flat_map(|(at, placed)| placed.listener.parts.iter().map(move |part| (at, placed, *part)))
        .collect();
    needs.sort_by_key(|(_, placed, _)| placed.listener.site.gateway.meta.age());

    // From the best claim on a name to the weakest, so that nothing new takes a name from what exists.
    let stored = |key: &Key| objects.get(key).map(AsRef::as_ref);
    let claims: [Claim<'_>; 5] = [
        &|listener, part| {
            plain(listener).filter(|key| {
                stored(key).is_some_and(|found| {
                    is_for(found, listener) && found.readable().is_some_and(|body| body.part() == part)
                })
            })
        },
        &|listener, part| Some(digested(listener, part)).filter(|key| stored(key).is_some()),
        &|listener, _| plain(listener).filter(|key| stored(key).is_some_and(|found| is_for(found, listener))),
        &|listener, _| {
            plain(listener).filter(|key| stored(key).is_none_or(|found| !found.meta.annotations.contains_key(LISTENER)))
        },
        &|listener, part| Some(digested(listener, part)),
    ];
    let mut names = BTreeMap::new();
    let mut taken = BTreeSet::new();
    for claim in claims {
        needs.retain(|(at, listener, part)| match claim(listener, part).filter(|key| taken.insert(key.clone())) {
            Some(key) => names.insert((*at, *part), key).is_some(),
            None => true,
        });
    }
    let name = |at, listener, part| names.get(&(at, part)).cloned().unwrap_or_else(|| digested(listener, part));
    listeners
        .iter()
        .enumerate()
        .map(|(at, placed)| placed.listener.parts.iter().map(|part| name(at, placed, *part)).collect())
        .collect()
}

impl ListenerTarget<'_> {
    /// The value of [`LISTENER`].
    pub(super) fn annotation(&self) -> String {
        format!("{}/{}", self.site.key().name, self.name)
    }

    /// Whether a stored object names this listener as its own, if it names any.
    pub fn is_named_by(&self, object: &Meta) -> Option<bool> {
        Some(*object.annotations.get(LISTENER)? == self.annotation())
    }
}

/// The Gateway or the ListenerSet that a stored object's listener is in.
pub(super) fn parent_of(object: &Meta) -> Option<Target> {
    match *object.annotations.get(LISTENER)?.split('/').collect::<Vec<_>>() {
        [gateway, _] => Some(Target::new(Gateway::RESOURCE.kind, object.key().sibling(gateway))),
        [_, namespace, set, _] => Some(Target::new(ListenerSet::RESOURCE.kind, Key::new(namespace, set))),
        _ => None,
    }
}

fn plain(Placed { listener, namespace }: &Placed<'_>) -> Option<Key> {
    let name = format!("{}-{}", listener.parent().name, listener.section());
    (name.len() <= MAX_NAME && !listener.is_of_set()).then(|| Key::new(namespace.clone(), name))
}

fn digested(Placed { listener, namespace }: &Placed<'_>, part: &str) -> Key {
    let digest = Digest::of(&(listener.annotation(), part)).short();
    let stem: String = format!("{}-{}", listener.parent().name, listener.section())
        .chars()
        .take(MAX_NAME - digest.len() - 1)
        .collect();
    Key::new(namespace.clone(), format!("{}-{digest}", stem.trim_end_matches(['.', '-'])))
}

/// Kuadrant's objects do not say which listener they are for, but their hostname does.
fn is_for(object: &Object<impl ListenerResource>, Placed { listener, .. }: &Placed<'_>) -> bool {
    listener
        .is_named_by(&object.meta)
        .unwrap_or_else(|| object.readable().is_some_and(|found| found.serves(listener.hostname)))
}
