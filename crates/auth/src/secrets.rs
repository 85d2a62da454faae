//! Keeps a policy to the Secrets that are granted to its namespace.
//!
//! Authorino reads Secrets with its own rights, wherever a policy points it. A label is the one grant that it can check
//! itself, as part of a selector, so Secrets that are named use the same.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;
use statute_object::{Body, Key, Objects, Resource};
use statute_status::{MissingRef, Obstacle};
use statute_topology::GatewayPolicies;

use crate::{AuthRule, api::Authentication, rule::Reference};

/// The Secrets that some policies name.
#[derive(PartialEq)]
pub(crate) struct Secrets {
    /// Authorino's.
    namespace: Arc<str>,
    /// Those that exist. API keys come and go beside them, and must cause no work.
    found: Objects<Secret>,
    pub(crate) are_confined: bool,
}

/// The label that grants a Secret to a namespace's policies, with the value `true`.
fn grant(namespace: &str) -> String {
    format!("secrets.statute.kuadrant.io/{namespace}")
}

/// The names of the Secrets that some policies refer to.
pub(crate) fn names_in(policies: &GatewayPolicies<AuthRule>) -> BTreeSet<Arc<str>> {
    let name =
        |reference: &Reference| if let Reference::Secret(name) = reference { Some(name.as_str().into()) } else { None };
    policies.rules().flat_map(|rule| &rule.references).filter_map(name).collect()
}

impl Secrets {
    pub(crate) fn new(
        names: &BTreeSet<Arc<str>>,
        namespace: &Arc<str>,
        all: &Objects<Secret>,
        are_confined: bool,
    ) -> Self {
        let keys = names.iter().map(|name| Key::new(namespace.clone(), name.clone()));
        let found = keys.filter_map(|key| Some((key.clone(), all.get(&key)?.clone()))).collect();
        Self { namespace: namespace.clone(), found, are_confined }
    }

    /// Why a policy cannot use the Secret of this name, if it cannot.
    pub(crate) fn obstacle(&self, policy: &Key, name: &str) -> Option<Arc<Obstacle>> {
        let key = Key::new(self.namespace.clone(), name);
        if self.found.contains_key(&key) && !self.is_withheld(policy, name) {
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
        let found = self.found.get(&Key::new(self.namespace.clone(), name)).filter(|_| self.are_confined);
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
