use std::{marker::PhantomData, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use statute_object::{Address, Body, Canonical, Key, Meta, Object, Objects, Pass, Resource, Write};
use statute_policy::{PARENT_CREATED, PARENT_INVALID};
use statute_status::{Gap, Invalid, Phase, Policy, PolicyStatus, TargetRef, Targeting};

use crate::owner::is_of;

/// A type of object that can be a policy's child.
pub trait ChildKind: Eq + Send + Sync + 'static {
    /// The type.
    const RESOURCE: Resource;
    /// The type of its parent.
    const PARENT: Resource;
    /// What is read of its status.
    type Status: DeserializeOwned + Eq + Send + Sync;
}

/// An object that is, or may be, some policy's child. Of one without an owner only the metadata is kept.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest", bound = "")]
pub struct Child<T: ChildKind> {
    spec: Canonical,
    /// Its targets, if it is a policy.
    pub targets: Vec<TargetRef>,
    /// Absent if it cannot be read.
    pub status: Option<Arc<T::Status>>,
    kind: PhantomData<T>,
}

#[derive(Deserialize)]
struct Manifest {
    metadata: Meta,
    /// Untyped, since the digest must cover whatever is there.
    #[serde(default)]
    spec: Canonical,
    #[serde(default)]
    status: Canonical,
}

impl<T: ChildKind> From<Manifest> for Child<T> {
    fn from(Manifest { metadata, spec, status }: Manifest) -> Self {
        let is_owned = !metadata.owner_references.is_empty();
        let targeting = is_owned.then(|| spec.read::<Targeting>()).flatten().unwrap_or_default();
        Self {
            targets: targeting.target_ref.into_iter().chain(targeting.target_refs.unwrap_or_default()).collect(),
            spec: if is_owned { spec } else { Canonical::default() },
            status: is_owned.then(|| status.read()).flatten(),
            kind: PhantomData,
        }
    }
}

impl<T: ChildKind> Body for Child<T> {
    const RESOURCE: Resource = T::RESOURCE;
    const WRITTEN: bool = true;
}

/// All objects of one type, as their would-be parents see them.
///
/// The children of a deleted parent are left to the garbage collector: a cache that lacks the parent proves nothing.
pub struct Children<T: ChildKind> {
    /// The objects.
    pub all: Arc<Objects<Child<T>>>,
}

impl<T: ChildKind> From<Arc<Objects<Child<T>>>> for Children<T> {
    fn from(all: Arc<Objects<Child<T>>>) -> Self {
        Self { all }
    }
}

impl<T: ChildKind> Children<T> {
    /// A parent's child of this name, if there is one, or why there can be none. Kuadrant's carry only the owner.
    pub fn get<R>(&self, parent: &Policy<R>, name: &str) -> Result<Option<&Object<Child<T>>>, Invalid> {
        let address = T::RESOURCE.at(parent.key.sibling(name));
        let is_own = |meta: &Meta| {
            meta.controller().map_or(meta.is_ours(), |owner| is_of(owner, T::PARENT) && owner.name == parent.key.name)
        };
        let cause = match self.all.get(&address.key) {
            _ if name.len() > 253 => format!("is too long for the name of its {}", T::RESOURCE.kind),
            Some(stored) if !is_own(&stored.meta) => {
                format!("{address} is not this policy's, and holds the name of its child; rename one of the two")
            }
            stored => return Ok(stored.map(AsRef::as_ref)),
        };
        Err(Invalid::new("metadata.name", cause))
    }

    /// Makes a child have this spec. Returns it once it does.
    pub fn put<R>(
        &self,
        parent: &Policy<R>,
        name: &str,
        spec: &impl Serialize,
        pass: &mut Pass<'_>,
    ) -> Result<&Object<Child<T>>, Gap> {
        let stored = self.get(parent, name).map_err(|invalid| Gap::absence(invalid.cause).refused())?;
        let address = T::RESOURCE.at(parent.key.sibling(name));
        let mut meta =
            Self::meta(parent, stored.map_or_else(|| Meta::ours(&address.key), |stored| stored.meta.clone()));
        meta.annotations.remove(PARENT_INVALID);
        let (spec, stored_spec) = (Canonical::of(spec), stored.and_then(Object::readable).map(|body| &body.spec));
        let is_current = |stored: &&Object<Child<T>>| {
            stored.meta == meta && stored_spec.is_some_and(|stored| meta.stores(spec.digest(), stored.digest()))
        };
        stored.filter(is_current).ok_or_else(|| {
            pass.writes.push(Write::put(T::RESOURCE, &meta.noting_defaults(&spec, stored_spec), "spec", &spec));
            Gap::unwritten(&address, pass)
        })
    }

    /// Has a child policy, if there is one, count as invalid for as long as its parent is.
    pub fn suspend<R>(&self, parent: &Policy<R>, name: &str, pass: &mut Pass<'_>) {
        let Ok(Some(stored)) = self.get(parent, name) else { return };
        let mut meta = Self::meta(parent, stored.meta.clone());
        meta.annotations.insert(PARENT_INVALID.into(), "true".into());
        pass.writes.extend((meta != stored.meta).then(|| Write::metadata(T::RESOURCE, &meta)));
    }

    /// Deletes a child, if there is one.
    pub fn remove<R>(&self, parent: &Policy<R>, name: &str, pass: &mut Pass<'_>) {
        let stored = self.get(parent, name).ok().flatten().filter(|stored| stored.meta.deletion_timestamp.is_none());
        pass.writes.extend(stored.map(|stored| Write::delete(T::RESOURCE, &stored.meta)));
    }

    /// Deletes every child that we made.
    pub fn remove_all(&self, pass: &mut Pass<'_>) {
        let all = self.all.values().map(|stored| &stored.meta).filter(|meta| meta.deletion_timestamp.is_none());
        let ours = all.filter(|meta| meta.is_ours() && meta.controller().is_some_and(|owner| is_of(owner, T::PARENT)));
        pass.writes.extend(ours.map(|meta| Write::delete(T::RESOURCE, meta)));
    }

    fn meta<R>(parent: &Policy<R>, meta: Meta) -> Meta {
        let mut meta = meta.claimed();
        meta.annotations
            .extend(parent.meta.creation_timestamp.map(|created| (PARENT_CREATED.into(), created.to_string())));
        if meta.controller().is_none_or(|owner| owner.uid != parent.meta.uid) {
            meta.set_controller(parent.meta.as_owner(T::PARENT, true));
        }
        meta
    }
}

/// What a child policy's controller says of it.
pub struct PolicyReport {
    /// The child.
    pub address: Address,
    /// Its status at its current generation, with each rival that is a child under its parent's name.
    pub status: Arc<PolicyStatus>,
}

impl<T: ChildKind<Status = PolicyStatus>> Children<T> {
    /// The report on a child, or what is lacking before there is one that accepts it.
    pub fn report(&self, child: &Object<Child<T>>) -> Result<PolicyReport, Gap> {
        let address = T::RESOURCE.at(child.meta.key());
        let is_current = |status: &Arc<PolicyStatus>| {
            status.observed_generation == Some(child.meta.generation) && status.phase.is_some()
        };
        let Some(mut status) = child.readable().and_then(|body| body.status.clone()).filter(is_current) else {
            return Err(Gap::absence(format!(
                "waiting for the {} controller to report on {address}",
                T::RESOURCE.kind
            )));
        };
        if status.phase == Some(Phase::Rejected) {
            return Err(Gap::absence(format!("{address} is rejected: {}", status.summary())).refused());
        }
        if !status.overridden_by.is_empty() || !status.overriding.is_empty() {
            let PolicyStatus { overridden_by, overriding, .. } = Arc::make_mut(&mut status);
            for rivals in [overridden_by, overriding] {
                for rival in rivals.iter_mut() {
                    let stored = self.all.get(&Key::new(rival.namespace.as_str(), rival.name.as_str()));
                    if let Some(parent) =
                        stored.filter(|stored| stored.meta.is_ours()).and_then(|stored| stored.meta.controller())
                    {
                        (rival.kind, rival.name) = (parent.kind.clone(), parent.name.to_string());
                    }
                }
                rivals.sort_by(|a, b| (&a.namespace, &a.name, a.strategy).cmp(&(&b.namespace, &b.name, b.strategy)));
                rivals.dedup_by(|a, b| (&a.namespace, &a.name, a.strategy) == (&b.namespace, &b.name, b.strategy));
            }
        }
        Ok(PolicyReport { address, status })
    }
}
