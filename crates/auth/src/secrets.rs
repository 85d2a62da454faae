//! Keeps a policy to the Secrets that are granted to its namespace.
//!
//! Authorino reads Secrets with its own rights, wherever a policy points it. A label is the one grant that it can check
//! itself, as part of a selector, so Secrets that are named use the same.

use std::sync::Arc;

use serde::Deserialize;
use statute_object::{Body, Key, Objects, Resource};
use statute_status::{MissingRef, Obstacle};

use crate::api::Authentication;

/// The Secrets that policies can name.
#[derive(PartialEq)]
pub(crate) struct Secrets {
    /// Authorino's.
    pub(crate) namespace: Arc<str>,
    pub(crate) all: Arc<Objects<Secret>>,
    pub(crate) are_confined: bool,
}

/// The label that grants a Secret to a namespace's policies, with the value `true`.
fn grant(namespace: &str) -> String {
    format!("secrets.statute.kuadrant.io/{namespace}")
}

impl Secrets {
    /// Why a policy cannot use the Secret of this name, if it cannot.
    pub(crate) fn obstacle(&self, policy: &Key, name: &str) -> Option<Arc<Obstacle>> {
        let key = Key::new(self.namespace.clone(), name);
        if self.all.contains_key(&key) && !self.is_withheld(policy, name) {
            return None;
        }
        let missing = MissingRef::new(Secret::RESOURCE.kind, &key);
        if !self.are_confined {
            return Some(Obstacle::absent(missing));
        }
        let cause = format!("{missing} does not exist, or lacks the label {}=true", grant(&policy.namespace));
        Some(Arc::new(Obstacle { cause, missing: Some(missing) }))
    }

    /// Whether it exists, and is not for this policy.
    pub(crate) fn is_withheld(&self, policy: &Key, name: &str) -> bool {
        let found = self.all.get(&Key::new(self.namespace.clone(), name)).filter(|_| self.are_confined);
        found.is_some_and(|secret| !secret.meta.has_label((&grant(&policy.namespace), "true")))
    }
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
