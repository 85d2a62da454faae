//! The objects of one type, as a watch last saw them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use statute_object::{Body, Key, Labels, Meta, Object};

use crate::Waker;

/// What a cache holds for each object.
pub trait Entry: PartialEq + Send + Sync + 'static {
    /// Whether [`Cache::take_changes`] is used.
    const LOGS_CHANGES: bool = false;
    /// Whether the API server should send only the metadata.
    const METADATA_ONLY: bool = false;
    /// Whether passes read it at all.
    const WAKES: bool = true;

    /// Reads an object, of which the cache may hold a `previous` version.
    fn decode(meta: Meta, json: &str, previous: Option<&Self>) -> Self;

    /// Whether it differs from `previous` in anything that a pass reads.
    fn needs_pass(&self, _previous: &Self) -> bool {
        true
    }

    /// Its `resourceVersion`, if it is of a type that can be evidence.
    fn version(&self) -> Option<&str> {
        None
    }
}

impl<T: Body> Entry for Object<T> {
    const METADATA_ONLY: bool = T::METADATA_ONLY;

    fn decode(meta: Meta, json: &str, _previous: Option<&Self>) -> Self {
        let object = Self::new(meta, json);
        if let Err(error) = &object.body {
            tracing::warn!(object = %T::RESOURCE.at(object.meta.key()), %error, "cannot decode; what was programmed for it stays");
        }
        object
    }

    /// A new version of the same content matters only to a write that is under way, and its conflict asks for a pass.
    fn needs_pass(&self, previous: &Self) -> bool {
        self.body != previous.body
            || Meta { resource_version: previous.meta.resource_version.clone(), ..self.meta.clone() } != previous.meta
    }

    /// A view that is only read keeps no version, and the empty one would pass for the base of a creation.
    fn version(&self) -> Option<&str> {
        T::WRITTEN.then_some(&self.meta.resource_version)
    }
}

/// What a watch tells its cache.
#[derive(Clone)]
#[non_exhaustive]
pub enum Update<'a> {
    /// A list begins. Until it is complete, the cache goes on showing what it held.
    Listing,
    /// The list has this object.
    Listed(Meta, &'a str),
    /// The list has ended, and replaces the cache.
    ListComplete,
    /// An object was created or changed.
    Changed(Meta, &'a str),
    /// An object was deleted.
    Deleted(Key),
    /// The cluster has no such type.
    NotInstalled,
}

/// A cache with its type erased, so that the watching code is compiled once.
pub(crate) trait Sink: Send + Sync {
    fn update(&self, update: Update<'_>);
    fn has_listed(&self) -> bool;
    fn holds(&self, key: &Key, version: &str) -> bool;
    /// While it is pinned, readers see no update.
    fn set_pinned(&self, is_pinned: bool);
}

type Entries<T> = BTreeMap<Key, Arc<T>>;

/// The objects of one type. An entry that an update leaves equal keeps its pointer.
pub struct Cache<T> {
    state: Arc<Mutex<State<T>>>,
    waker: Waker,
}

struct State<T> {
    entries: Arc<Entries<T>>,
    listing: Entries<T>,
    /// Unknown until the first list has ended.
    installed: Option<bool>,
    revision: u64,
    changes: BTreeSet<Key>,
    pinned: Option<Pinned<T>>,
    /// The namespace and the labels of the last object. The next often has the same, and then shares them.
    last: (Arc<str>, Labels),
}

/// The state as it was when the pass under way began.
struct Pinned<T> {
    entries: Arc<Entries<T>>,
    installed: Option<bool>,
    revision: u64,
}

impl<T> State<T> {
    fn visible_entries(&self) -> &Arc<Entries<T>> {
        self.pinned.as_ref().map_or(&self.entries, |pinned| &pinned.entries)
    }

    fn visible_installed(&self) -> Option<bool> {
        self.pinned.as_ref().map_or(self.installed, |pinned| pinned.installed)
    }
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), waker: self.waker.clone() }
    }
}

impl<T> Cache<T> {
    pub(crate) fn new(waker: Waker) -> Self {
        let state = State {
            entries: Arc::default(),
            listing: Entries::new(),
            installed: None,
            revision: 0,
            changes: BTreeSet::new(),
            pinned: None,
            last: Default::default(),
        };
        Self { state: Arc::new(Mutex::new(state)), waker }
    }

    /// All objects.
    pub fn all(&self) -> Arc<BTreeMap<Key, Arc<T>>> {
        self.lock().visible_entries().clone()
    }

    /// A number that changes whenever an object does in anything that a pass reads.
    pub fn revision(&self) -> u64 {
        let state = self.lock();
        state.pinned.as_ref().map_or(state.revision, |pinned| pinned.revision)
    }

    /// One object.
    pub fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.lock().visible_entries().get(key).cloned()
    }

    /// Whether the cluster serves this type.
    pub fn is_installed(&self) -> bool {
        self.lock().visible_installed() == Some(true)
    }

    /// The objects that changed in any way since the last call.
    pub fn take_changes(&self) -> BTreeSet<Key> {
        std::mem::take(&mut self.lock().changes)
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Entry> Sink for Cache<T> {
    fn update(&self, update: Update<'_>) {
        let state = &mut *self.lock();
        let (mut changes, is_list) = (Vec::new(), matches!(update, Update::ListComplete));
        match update {
            Update::Listing => state.listing.clear(),
            Update::Listed(meta, json) => {
                let (key, entry) = state.decode(meta, json);
                state.listing.insert(key, entry);
            }
            Update::Changed(meta, json) => {
                let (key, entry) = state.decode(meta, json);
                changes.push((key, Some(entry)));
            }
            Update::Deleted(key) => changes.push((key, None)),
            // A list replaces everything: what vanished while the watch was down gets no event of its own.
            Update::ListComplete | Update::NotInstalled => {
                let listed = Some(std::mem::take(&mut state.listing)).filter(|_| is_list).unwrap_or_default();
                changes.extend(
                    state.entries.keys().filter(|key| !listed.contains_key(key)).map(|key| (key.clone(), None)),
                );
                changes.extend(listed.into_iter().map(|(key, entry)| (key, Some(entry))));
                if state.installed.replace(is_list) != Some(is_list) {
                    self.waker.wake();
                }
            }
        }
        for (key, new) in changes {
            match (state.entries.get(&key), &new) {
                (None, None) => continue,
                (Some(old), Some(new)) if Arc::ptr_eq(old, new) => continue,
                (Some(old), Some(new)) if !new.needs_pass(old) => self.waker.nudge(),
                _ if !T::WAKES => self.waker.nudge(),
                _ => {
                    state.revision += 1;
                    self.waker.wake();
                }
            }
            let entries = Arc::make_mut(&mut state.entries);
            if let Some(new) = new {
                entries.insert(key.clone(), new);
                state.changes.extend(T::LOGS_CHANGES.then_some(key));
            } else {
                entries.remove(&key);
                state.changes.remove(&key);
            }
        }
        // Inserting in order leaves a B-tree's nodes half full. One that is collected has them full.
        if let Some(entries) = Arc::get_mut(&mut state.entries).filter(|_| is_list) {
            *entries = std::mem::take(entries).into_iter().collect();
        }
    }

    fn has_listed(&self) -> bool {
        self.lock().visible_installed().is_some()
    }

    fn holds(&self, key: &Key, version: &str) -> bool {
        self.lock().visible_entries().get(key).is_some_and(|entry| entry.version() == Some(version))
    }

    fn set_pinned(&self, is_pinned: bool) {
        let state = &mut *self.lock();
        state.pinned = is_pinned.then(|| Pinned {
            entries: state.entries.clone(),
            installed: state.installed,
            revision: state.revision,
        });
    }
}

impl<T: Entry> State<T> {
    fn decode(&mut self, mut meta: Meta, json: &str) -> (Key, Arc<T>) {
        share(&mut meta.namespace, &mut self.last.0);
        share(&mut meta.labels, &mut self.last.1);
        let (key, previous) = self.entries.get_key_value(&meta.key()).unzip();
        let key = key.cloned().unwrap_or_else(|| meta.key());
        let new = T::decode(Meta { name: key.name.clone(), ..meta }, json, previous.map(AsRef::as_ref));
        (key, previous.filter(|previous| ***previous == new).cloned().unwrap_or_else(|| Arc::new(new)))
    }
}

/// Leaves both with the value of `new`, in the memory of `last` if that is equal.
fn share<T: Clone + PartialEq>(new: &mut T, last: &mut T) {
    if new == last { new.clone_from(last) } else { last.clone_from(new) }
}

#[cfg(test)]
mod tests {
    use statute_topology::GatewayClass;

    use super::*;

    const ISTIO: &str = r#"{"spec": {"controllerName": "istio"}}"#;

    fn meta(name: &str, version: &str) -> Meta {
        Meta { name: name.into(), resource_version: version.into(), ..Meta::default() }
    }

    fn listed(names: &[&str]) -> Cache<Object<GatewayClass>> {
        let cache = Cache::new(Waker::default());
        cache.update(Update::Listing);
        for name in names {
            cache.update(Update::Listed(meta(name, "1"), ISTIO));
        }
        assert!(!cache.has_listed());
        cache.update(Update::ListComplete);
        assert!(cache.has_listed() && cache.waker.take());
        cache
    }

    fn names(cache: &Cache<Object<GatewayClass>>) -> Vec<String> {
        cache.all().keys().map(Key::to_string).collect()
    }

    #[test]
    fn a_relist_finds_missed_deletions_and_a_failed_one_changes_nothing() {
        let cache = listed(&["a", "b"]);
        cache.update(Update::Listing);
        cache.update(Update::Listed(meta("stale", "2"), ISTIO));
        cache.update(Update::Listing);
        cache.update(Update::Listed(meta("b", "1"), ISTIO));
        assert_eq!(names(&cache), ["a", "b"]);
        assert!(!cache.waker.take());

        cache.update(Update::ListComplete);
        assert_eq!(names(&cache), ["b"]);
        assert!(cache.waker.take());
    }

    #[test]
    fn a_change_to_nothing_that_we_read_asks_for_no_pass() {
        let cache = listed(&["a"]);
        cache.update(Update::Changed(meta("a", "2"), r#"{"spec": {"controllerName": "istio", "description": "new"}}"#));
        assert!(!cache.waker.take());
    }

    #[test]
    fn a_pinned_cache_shows_an_update_only_afterwards_and_asks_for_another_pass() {
        let cache = listed(&["a"]);
        cache.set_pinned(true);
        cache.update(Update::NotInstalled);
        assert_eq!((names(&cache), cache.is_installed()), (vec!["a".into()], true));
        cache.set_pinned(false);
        assert_eq!((names(&cache), cache.is_installed(), cache.waker.take()), (vec![], false, true));
    }

    #[test]
    fn an_object_that_has_been_seen_is_not_the_base_of_its_creation() {
        assert!(!listed(&["a"]).holds(&Key::cluster("a"), ""));
    }

    #[test]
    fn an_undecodable_object_stays_and_names_its_fault() {
        let cache = listed(&["a"]);
        cache.update(Update::Changed(meta("a", "2"), r#"{"spec": {"controllerName": 5}}"#));
        let error = cache.get(&Key::cluster("a")).unwrap().body.as_ref().unwrap_err().to_string();
        assert_eq!(error, "spec.controllerName: invalid type: integer `5`, expected a string");
    }
}
