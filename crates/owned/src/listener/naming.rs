//! Names the object of each part of each listener.
//!
//! The name is Kuadrant's, `<gateway>-<listener>`, wherever that is possible. It is not for a listener's second part,
//! where two listeners would share it (`a-b` with `c`, and `a` with `b-c`), or past 253 characters. Those get a digest
//! added. An object that exists keeps its name whatever comes or goes beside it.

use std::collections::{BTreeMap, BTreeSet};

use statute_object::{Digest, Key, Object, Objects};

use super::{ListenerResource, ListenerTarget};

/// The annotation that says which listener an object is for, as `<gateway>/<listener>`.
pub(super) const LISTENER: &str = "statute.kuadrant.io/listener";

const MAX_NAME: usize = 253;

/// The name, if any, that a listener may ask for on behalf of one of its parts.
type Claim<'a> = &'a dyn Fn(&ListenerTarget<'_>, &str) -> Option<Key>;

/// The objects of each listener, one for each of its parts.
pub(super) fn assign(listeners: &[&ListenerTarget<'_>], objects: &Objects<impl ListenerResource>) -> Vec<Vec<Key>> {
    let mut needs: Vec<_> = listeners
        .iter()
        .enumerate()
        .flat_map(|(at, listener)| listener.parts.iter().map(move |part| (at, *listener, *part)))
        .collect();
    needs.sort_by_key(|(_, listener, _)| listener.site.gateway.meta.age());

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
        .map(|(at, listener)| listener.parts.iter().map(|part| name(at, listener, *part)).collect())
        .collect()
}

impl ListenerTarget<'_> {
    /// The value of [`LISTENER`].
    pub(super) fn annotation(&self) -> String {
        format!("{}/{}", self.site.key().name, self.name)
    }
}

fn plain(listener: &ListenerTarget<'_>) -> Option<Key> {
    let name = format!("{}-{}", listener.site.key().name, listener.name);
    (name.len() <= MAX_NAME).then(|| listener.site.key().sibling(name))
}

fn digested(listener: &ListenerTarget<'_>, part: &str) -> Key {
    let digest = Digest::of(&(listener.annotation(), part)).short();
    let stem: String =
        format!("{}-{}", listener.site.key().name, listener.name).chars().take(MAX_NAME - digest.len() - 1).collect();
    listener.site.key().sibling(format!("{}-{digest}", stem.trim_end_matches(['.', '-'])))
}

/// Kuadrant's objects do not say which listener they are for, but their hostname does.
fn is_for(object: &Object<impl ListenerResource>, listener: &ListenerTarget<'_>) -> bool {
    match object.meta.annotations.get(LISTENER) {
        Some(annotation) => *annotation == listener.annotation(),
        None => object.readable().is_some_and(|found| found.serves(listener.hostname)),
    }
}
