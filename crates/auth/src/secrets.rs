//! Keeps a policy to the Secrets that are granted to its namespace.
//!
//! Authorino reads Secrets with its own rights, wherever a policy points it. A label is the one grant that it can check
//! itself, as part of a selector, so Secrets that are named use the same.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Deserialize;
use statute_object::{Body, Key, Object, Objects, Resource};
use statute_status::{MissingRef, Obstacle};
use statute_topology::GatewayPolicies;

use crate::{AuthRule, api::Authentication};

/// The Secrets that some policies name. API keys come and go beside them, and must cause no work.
#[derive(PartialEq)]
pub(crate) struct Secrets {
    /// Authorino's.
    namespace: Arc<str>,
    /// By name. One that does not exist is absent.
    by_name: BTreeMap<Arc<str>, Option<Arc<Object<Secret>>>>,
    pub(crate) are_confined: bool,
}

/// The label that grants a Secret to a namespace's policies, with the value `true`.
fn grant(namespace: &str) -> String {
    format!("secrets.statute.kuadrant.io/{namespace}")
}

/// The names of the Secrets that some policies refer to.
pub(crate) fn names_in(policies: &GatewayPolicies<AuthRule>) -> BTreeSet<Arc<str>> {
    policies.rules().flat_map(AuthRule::secrets).map(Into::into).collect()
}

impl Secrets {
    pub(crate) fn new(
        names: &BTreeSet<Arc<str>>,
        namespace: &Arc<str>,
        all: &Objects<Secret>,
        are_confined: bool,
    ) -> Self {
        let find = |name: &Arc<str>| (name.clone(), all.get(&Key::new(namespace.clone(), name.clone())).cloned());
        Self { namespace: namespace.clone(), by_name: names.iter().map(find).collect(), are_confined }
    }

    /// Whether each name that both have stands for the same.
    pub(crate) fn agree_with(&self, other: &Self) -> bool {
        self.by_name.iter().all(|(name, own)| other.by_name.get(name).is_none_or(|other| other == own))
    }

    /// Why a policy cannot use the Secret of this name, if it cannot.
    pub(crate) fn obstacle(&self, policy: &Key, name: &str) -> Option<Arc<Obstacle>> {
        if self.get(name).is_some() && !self.is_withheld(policy, name) {
            return None;
        }
        let missing = MissingRef::new(Secret::RESOURCE.kind, &Key::new(self.namespace.clone(), name));
        if !self.are_confined {
            return Some(Obstacle::absent(missing));
        }
        let cause = format!("{missing} does not exist, or lacks the label {}=true", grant(&policy.namespace));
        Some(Arc::new(Obstacle { cause, missing: Some(missing) }))
    }

    /// Whether it exists, and is not for this policy.
    pub(crate) fn is_withheld(&self, policy: &Key, name: &str) -> bool {
        self.are_confined && self.get(name).is_some_and(|secret| !is_granted(secret, &policy.namespace))
    }

    fn get(&self, name: &str) -> Option<&Object<Secret>> {
        self.by_name.get(name)?.as_deref()
    }
}

pub(crate) fn is_granted(secret: &Object<Secret>, namespace: &str) -> bool {
    secret.meta.has_label((&grant(namespace), "true"))
}

/// The entry with its selector narrowed to the Secrets that are granted to a namespace, if it has one.
pub(crate) fn confined(entry: &Authentication, namespace: &str) -> Option<Authentication> {
    let mut entry = entry.clone();
    let of_keys = entry.api_key.as_mut().map(|keys| &mut keys.selector);
    let selector = of_keys.or(entry.x509.as_mut().map(|authorities| &mut authorities.selector))?;
    selector.match_labels.get_or_insert_default().insert(grant(namespace), "true".into());
    Some(entry)
}

/// A Secret. Only its name is ever fetched.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Secret {}

impl Body for Secret {
    const RESOURCE: Resource = Resource::new("", "v1", "Secret", "secrets");
    const METADATA_ONLY: bool = true;
}

#[cfg(test)]
mod tests {
    use statute_object::Store;

    use super::*;

    #[test]
    fn only_a_secret_that_is_named_makes_a_difference() {
        let among = |names: &[&str]| {
            let mut store = Store::default();
            for name in names {
                store.put("Secret", &serde_json::json!({"metadata": {"namespace": "n", "name": name}})).unwrap();
            }
            Secrets::new(&["client".into()].into(), &"n".into(), &store.objects(), false)
        };
        assert!(among(&[]) == among(&["key"]));
        assert!(among(&["key"]) != among(&["key", "client"]));
    }
}
