//! One listener's objects, and their owners.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use statute_object::{Address, Canonical, Key, Meta, Object, Owner, Pass, Write};
use statute_status::{Gap, Policy};

use super::{ListenerInputs, ListenerResource, ListenerTarget, naming::LISTENER};
use crate::owner::is_of;

/// The annotation with the UID of the policy in effect, where that is in another namespace and so cannot be an owner.
const POLICY_UID: &str = "statute.kuadrant.io/policy-uid";

pub(super) fn foreign_policy(object: &Meta) -> Option<&str> {
    object.annotations.get(POLICY_UID).map(String::as_str)
}

/// A listener that some policy reaches, and the names of its objects.
pub struct ListenerObjects<'a, R, W> {
    /// The listener.
    pub post: &'a ListenerTarget<'a>,
    /// One for each of its parts.
    pub names: Vec<Key>,
    pub(super) inputs: &'a ListenerInputs<'a, R, W>,
}

/// Users put `app=kuadrant` on their own objects too, so that alone is no sign.
fn is_ours_or_kuadrants(meta: &Meta) -> bool {
    meta.is_ours()
        || (meta.has_label(("app", "kuadrant"))
            && meta.has_label(("app.kubernetes.io/managed-by", "kuadrant-operator")))
}

/// That of the policy that controls an object.
fn policy_uid(meta: &Meta) -> Option<&str> {
    foreign_policy(meta).or(meta.controller().map(|owner| &*owner.uid))
}

impl<'a, R, W: ListenerResource> ListenerObjects<'a, R, W> {
    /// The object of this name, if there is one, or why it cannot be used.
    pub fn stored(&self, name: &Key) -> Result<Option<&'a Object<W>>, Gap> {
        let address = W::RESOURCE.at(name.clone());
        match self.inputs.stored.get(name) {
            Some(stored) if !is_ours_or_kuadrants(&stored.meta) => Err(Gap::foreign(&address)),
            Some(stored) if stored.meta.deletion_timestamp.is_some() => {
                Err(Gap::absence(format!("{address} is being deleted, and will be made again once it is gone")))
            }
            stored => Ok(stored.map(AsRef::as_ref)),
        }
    }

    /// Makes `policy` the controller of an object and gives that a spec, unless it has one that `means` the same, or that
    /// differs only by defaults. Returns it once it has.
    pub fn put(
        &self,
        name: &Key,
        policy: &Policy<R>,
        spec: &impl Serialize,
        means: impl Fn(&W) -> bool,
        pass: &mut Pass<'_>,
    ) -> Result<(Address, &'a Meta, &'a W), Gap> {
        let (address, stored) = (W::RESOURCE.at(name.clone()), self.stored(name)?);
        let meta = self.meta(name, stored.map(|stored| &stored.meta), policy);
        let is_current = |body: &&W| {
            means(body)
                || body.whole_spec().is_some_and(|whole| meta.stores(Canonical::of(spec).digest(), whole.digest()))
        };
        let body = stored.and_then(Object::readable);
        let Some((stored, body)) = stored.zip(body.filter(is_current)) else {
            let meta = meta.noting_defaults(&Canonical::of(spec), body.and_then(W::whole_spec));
            pass.writes.push(Write::put(W::RESOURCE, &meta, "spec", spec));
            return Err(Gap::unwritten(&address, pass));
        };
        // Adopting must leave the spec alone, down to its spelling.
        pass.writes.extend((stored.meta != meta).then(|| Write::metadata(W::RESOURCE, &meta)));
        Ok((address, &stored.meta, body))
    }

    fn present(&self) -> impl Iterator<Item = &'a Meta> {
        self.names.iter().filter_map(|name| Some(&self.inputs.stored.get(name)?.meta))
    }

    /// Those, and what a policy in another namespace may have made for a ListenerSet's listener.
    fn present_anywhere(&self) -> impl Iterator<Item = &'a Meta> {
        let others = [self.post.parent(), self.post.site.key()].into_iter().filter(|_| self.post.is_of_set());
        let keys = others.flat_map(|beside| self.names.iter().map(|name| beside.sibling(name.name.clone())));
        self.present().chain(keys.filter_map(|key| Some(&self.inputs.stored.get(&key)?.meta)))
    }

    /// Of those, the ones whose policy is still on the listener or above it.
    pub(super) fn claimed(&self) -> impl Iterator<Item = &'a Meta> {
        self.present_anywhere().filter(|meta| self.claimants().any(|policy| policy_uid(meta) == Some(&policy.meta.uid)))
    }

    /// Whether the backend has taken up each of the objects.
    pub(super) fn are_taken_up(&self) -> bool {
        let is_taken_up =
            |name| self.inputs.stored.get(name).and_then(|stored| stored.readable()).is_some_and(W::is_taken_up);
        self.names.iter().all(is_taken_up)
    }

    /// The policies that last controlled the objects, unless those are gone or going.
    pub(super) fn last_owners(&self) -> impl Iterator<Item = &'a Arc<Policy<R>>> {
        self.present_anywhere().filter_map(policy_uid).filter_map(|owner| {
            self.inputs
                .roster
                .by_name()
                .find(|policy| *policy.meta.uid == *owner && policy.meta.deletion_timestamp.is_none())
        })
    }

    /// Leaves the objects unchanged, except that they survive their last owner, so that the next policy can adopt them.
    pub(super) fn hold(&self, pass: &mut Pass<'_>) {
        for meta in self.present().filter(|meta| is_ours_or_kuadrants(meta)) {
            let present = &meta.owner_references;
            let missing =
                self.possible_owners(meta).filter(|policy| present.iter().all(|owner| owner.uid != policy.meta.uid));
            let added = missing.map(|policy| policy.meta.as_owner(self.inputs.kind, false));
            let owners: Vec<_> = present.iter().cloned().chain(added).collect();
            if owners != *present {
                pass.writes.push(Write::replace(W::RESOURCE, meta, "/metadata/ownerReferences", &owners));
            }
        }
    }

    /// Every valid policy on the listener or above it: the one in effect, and those that could take over from it.
    pub(super) fn claimants(&self) -> impl Iterator<Item = &'a Arc<Policy<R>>> {
        let all = self.post.scope.path().iter().flat_map(|target| self.inputs.roster.claimants(target));
        all.map(|policy| (&policy.key, policy)).collect::<BTreeMap<_, _>>().into_values()
    }

    /// The garbage collector takes an owner in another namespace for deleted.
    fn possible_owners(&self, object: &Meta) -> impl Iterator<Item = &'a Arc<Policy<R>>> {
        self.claimants().filter(|policy| policy.key.namespace == object.namespace)
    }

    /// With those next in line among the owners, garbage collection never deletes what another policy takes over.
    fn meta(&self, name: &Key, stored: Option<&Meta>, in_effect: &Policy<R>) -> Meta {
        let kind = self.inputs.kind;
        let mut meta = stored.map_or_else(|| Meta::ours(name), |stored| stored.clone().claimed());
        meta.annotations.insert(LISTENER.into(), self.post.annotation());
        let others = meta.owner_references.iter().filter(|owner| !is_of(owner, kind));
        let others = others.map(|owner| Owner { controller: false, ..owner.clone() });
        let policies = self
            .possible_owners(&meta)
            .map(|policy| policy.meta.as_owner(kind, policy.key == in_effect.key).as_set_in(&meta));
        meta.owner_references = policies.chain(others).collect();
        meta.annotations.remove(POLICY_UID);
        if in_effect.key.namespace != name.namespace {
            meta.annotations.insert(POLICY_UID.into(), in_effect.meta.uid.to_string());
        }
        meta
    }
}
