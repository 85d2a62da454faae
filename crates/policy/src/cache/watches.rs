//! What a controller watches, and the caches that each watch fills.

use std::sync::Arc;

use statute_object::{Body, Key, Meta, Object, Resource, Store, Write};

use crate::{
    Cache, Waker,
    cache::objects::{Entry, Sink, Update},
};

/// Which objects of a type to watch. The default is all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Only those in this namespace.
    pub namespace: Option<Arc<str>>,
    /// Only the one of this name.
    pub name: Option<Arc<str>>,
    /// Only those that this label selector selects.
    pub labels: Option<String>,
}

impl Selection {
    /// One object.
    pub fn one(key: &Key) -> Self {
        Self { namespace: Some(key.namespace.clone()), name: Some(key.name.clone()), labels: None }
    }

    /// The objects of one namespace.
    pub fn within(namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..Self::default() }
    }

    /// The objects of one namespace that a label selector selects.
    pub fn labelled(namespace: &str, selector: String) -> Self {
        Self { labels: Some(selector), ..Self::within(namespace) }
    }
}

/// All that a controller watches.
#[derive(Default)]
pub struct Watches {
    waker: Waker,
    all: Vec<Watch>,
}

/// One list and watch on the API server.
#[derive(Clone)]
#[non_exhaustive]
pub struct Watch {
    /// The type.
    pub resource: Resource,
    /// Which of its objects.
    pub selection: Selection,
    /// Whether only their metadata is needed.
    pub metadata_only: bool,
    /// One watch serves every cache of the same objects.
    sinks: Vec<Arc<dyn Sink>>,
}

impl Watches {
    /// Watches every object of a type.
    pub fn all<T: Body>(&mut self) -> Cache<Object<T>> {
        self.add(T::RESOURCE, Selection::default())
    }

    /// Watches some objects of a type.
    pub fn some<T: Body>(&mut self, selection: Selection) -> Cache<Object<T>> {
        self.add(T::RESOURCE, selection)
    }

    /// For changes that no watch brings.
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Fills the caches of one kind from a store, as a list would, to run a controller's passes without a cluster.
    /// Label selectors are not applied.
    pub fn fill(&self, kind: &str, store: &Store) {
        for watch @ Watch { selection, .. } in self.all.iter().filter(|watch| watch.resource.kind == kind) {
            let is_selected = |meta: &Meta| {
                selection.namespace.as_ref().is_none_or(|namespace| *namespace == meta.namespace)
                    && selection.name.as_ref().is_none_or(|name| *name == meta.name)
            };
            watch.update(Update::Listing);
            for record in store.all(kind).filter(|record| is_selected(&record.meta)) {
                watch.update(Update::Listed(record.meta.clone(), &record.json));
            }
            watch.update(Update::ListComplete);
        }
    }

    /// Watches objects that are cached in a form of their own.
    pub fn add<T: Entry>(&mut self, resource: Resource, selection: Selection) -> Cache<T> {
        let cache = Cache::new(self.waker());
        let (sink, metadata_only) = (Arc::new(cache.clone()), T::METADATA_ONLY);
        match self.all.iter_mut().find(|watch| {
            (watch.resource, &watch.selection, watch.metadata_only) == (resource, &selection, metadata_only)
        }) {
            Some(watch) => watch.sinks.push(sink),
            None => self.all.push(Watch { resource, selection, metadata_only, sinks: vec![sink] }),
        }
        cache
    }

    /// The types that have not been listed yet.
    pub fn unlisted(&self) -> impl Iterator<Item = Resource> {
        self.all.iter().filter(|watch| !watch.sinks.iter().all(|sink| sink.has_listed())).map(|watch| watch.resource)
    }

    /// Whether a cache still holds the version that a write was planned against.
    pub fn hold_base_of(&self, write: &Write) -> bool {
        let watches = self.all.iter().filter(|watch| watch.resource == write.address.resource);
        watches.flat_map(|watch| &watch.sinks).any(|sink| sink.holds(&write.address.key, &write.based_on))
    }

    /// Every watch.
    pub fn iter(&self) -> impl Iterator<Item = &Watch> {
        self.all.iter()
    }

    /// Keeps every cache as it is now for its readers, so that a pass gets one answer to each question while the
    /// watches go on.
    pub fn snapshot(&self) -> Snapshot<'_> {
        self.set_pinned(true);
        Snapshot(self)
    }

    fn set_pinned(&self, is_pinned: bool) {
        self.all.iter().flat_map(|watch| &watch.sinks).for_each(|sink| sink.set_pinned(is_pinned));
    }
}

/// Dropping it lets readers see the updates that have come since [`Watches::snapshot`].
#[must_use]
pub struct Snapshot<'a>(&'a Watches);

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        self.0.set_pinned(false);
    }
}

impl Watch {
    /// Gives an update to each of its caches.
    pub fn update(&self, update: Update<'_>) {
        let Some((last, others)) = self.sinks.split_last() else { return };
        for sink in others {
            sink.update(update.clone());
        }
        last.update(update);
    }
}
