//! Puts manifests into a store, as an API server would hold them.

use std::collections::{BTreeMap, btree_map::Entry};

use serde_json::Value;
use statute_object::{Address, Body, Resource, Store};
use statute_topology::{Extensions, Inventory, Topology};

use crate::{InputError, Manifest};

/// The objects of the types that we read.
pub(crate) struct ManifestStore<'a> {
    pub(crate) store: Store,
    /// Each one's position among the manifests, and its manifest.
    pub(crate) given: BTreeMap<Address, (usize, &'a Manifest)>,
}

/// The spec, and Statute's own annotations.
fn content(manifest: &Manifest) -> impl PartialEq + '_ {
    let annotations = manifest.object.pointer("/metadata/annotations").and_then(Value::as_object).into_iter().flatten();
    let own: BTreeMap<_, _> = annotations.filter(|(name, _)| name.starts_with("statute.kuadrant.io/")).collect();
    (manifest.object.get("spec"), own)
}

impl<'a> ManifestStore<'a> {
    /// An object that is given twice counts once, if the two agree on all that we read.
    pub(crate) fn new(
        manifests: impl IntoIterator<Item = &'a Manifest>,
        namespace: &str,
        policies: &[Resource],
    ) -> Result<Self, InputError> {
        let (mut store, mut given) = (Store::default(), BTreeMap::<_, (_, &Manifest)>::new());
        for (position, manifest) in manifests.into_iter().enumerate() {
            let Some((resource, meta, json)) = manifest.stored(namespace, policies)? else { continue };
            match given.entry(resource.at(meta.key())) {
                Entry::Vacant(entry) => {
                    entry.insert((position, manifest));
                    store.insert(resource.kind, meta, json);
                }
                Entry::Occupied(entry) => {
                    let (first, stored) = (entry.get().1, store.get(resource.kind, &meta.key()));
                    let is_same = stored
                        .is_some_and(|stored| (&stored.meta.labels, stored.meta.age()) == (&meta.labels, meta.age()));
                    if !is_same || content(first) != content(manifest) {
                        let overlays = if manifest.advice().contains("-k") {
                            ""
                        } else {
                            "; of several overlays, give one with -k"
                        };
                        return Err(manifest.error(
                            &[],
                            format!("{} is also given at {}, with other content{overlays}", entry.key(), first.place()),
                        ));
                    }
                }
            }
        }
        Ok(Self { store, given })
    }

    /// A policy that cannot be decoded is `Invalid`. Without a Gateway or a route, though, any answer could be wrong.
    pub(crate) fn topology(&self) -> Result<Topology, InputError> {
        let inventory = Inventory {
            namespaces: self.decoded()?,
            classes: self.decoded()?,
            gateways: self.decoded()?,
            http_routes: self.decoded()?,
            grpc_routes: self.decoded()?,
        };

        Ok(Topology::with_extensions(&inventory, &Extensions::new(self.decoded()?, self.decoded()?)))
    }

    fn decoded<T: Body>(&self) -> Result<std::sync::Arc<statute_object::Objects<T>>, InputError> {
        let objects = self.store.objects::<T>();
        let mut faults =
            objects.iter().filter_map(|(key, object)| Some((object.body.as_ref().err()?, T::RESOURCE.at(key.clone()))));
        let fault = faults.find_map(|(error, address)| {
            Some(self.given.get(&address)?.1.error(&error.steps, format!("{address}: {error}")))
        });
        fault.map_or(Ok(objects), Err)
    }
}
