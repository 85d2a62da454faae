//! Carries over the services and actions that another release put in the filter for a source that this one does not know.
//!
//! Such a source is recognised by its services' names. What they and their actions mean cannot be known, so they stay JSON.

use serde::Deserialize;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Action, Service};

/// By name.
pub(crate) type UnknownServices = BTreeMap<String, Value>;

/// Takes the unknown services out of a configuration, and makes each action that calls one [`Action::opaque`].
pub(crate) fn split(json: &str) -> Option<(Value, UnknownServices)> {
    let mut config: Value = serde_json::from_str(json).ok()?;
    let services = config.get_mut("services")?.as_object_mut()?;
    let all = std::mem::take(services).into_iter();
    let (known, unknown): (UnknownServices, _) = all.partition(|(name, _)| Service::deserialize(json!(name)).is_ok());
    services.extend(known);
    for set in config.get_mut("actionSets")?.as_array_mut()? {
        let mut is_ahead_of_auth = false;
        for action in set.get_mut("actions")?.as_array_mut()?.iter_mut().rev() {
            if action.get("service").and_then(Value::as_str).is_some_and(|name| unknown.contains_key(name)) {
                *action = json!(Action::opaque(action.to_string(), is_ahead_of_auth));
            } else {
                is_ahead_of_auth |= Action::deserialize(&*action).ok()?.is_auth();
            }
        }
    }
    Some((config, unknown))
}

/// Writes each opaque action as it was found.
pub(crate) fn serialize_actions<S: Serializer>(actions: &[Action], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Written<'a> {
        Known(&'a Action),
        Opaque(Value),
    }
    serializer.collect_seq(actions.iter().map(|action| {
        let opaque = action.as_opaque().and_then(|(json, _)| serde_json::from_str(json).ok());
        opaque.map_or(Written::Known(action), Written::Opaque)
    }))
}
