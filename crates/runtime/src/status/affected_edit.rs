//! Puts our marks into the status of a Gateway or a route. The status is somebody else's, so it is kept as a tree.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use statute_object::Key;
use statute_status::GATEWAY_API;

/// The lists hold 8 conditions and 32 parents. One place in each is left for the gateway's own use.
const MAX_CONDITIONS: usize = 7;
const MAX_PARENTS: usize = 31;
/// The most policies that a mark names.
const MAX_NAMED: usize = 16;
/// All kinds share one entry for each of a route's Gateways, under Kuadrant's name.
const CONTROLLER: &str = "kuadrant.io/policy-controller";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum Place {
    /// A Gateway or a ListenerSet.
    Whole,
    Listener(Arc<str>),
    /// A route's entry for this Gateway.
    Under(Key),
}

/// The policies to name at each place in one object.
pub(crate) type Wanted = BTreeMap<Place, BTreeSet<Key>>;

pub(crate) struct ConditionEditor<'a> {
    pub(crate) condition: &'a str,
    pub(crate) kind: &'a str,
    pub(crate) generation: i64,
    pub(crate) now: Timestamp,
}

fn list<'a>(object: &'a mut Value, field: &str) -> Option<&'a mut Vec<Value>> {
    object.as_object_mut()?.entry(field).or_insert(json!([])).as_array_mut()
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn gateway_of(parent: &Value) -> Option<Key> {
    (text(parent, "/controllerName") == CONTROLLER)
        .then(|| Key::new(text(parent, "/parentRef/namespace"), text(parent, "/parentRef/name")))
}

impl ConditionEditor<'_> {
    /// The status with the wanted marks and no others of this kind, if that differs.
    pub(crate) fn edit(&self, json: &str, wanted: &Wanted) -> Option<Value> {
        let before: Value = serde_json::from_str(json).ok()?;
        let mut status = before.clone();
        self.set(&mut status, wanted.get(&Place::Whole), Some(self.generation));
        for listener in status.get_mut("listeners").and_then(Value::as_array_mut).into_iter().flatten() {
            self.set(listener, wanted.get(&Place::Listener(text(listener, "/name").into())), Some(self.generation));
        }
        for place in wanted.keys() {
            let Place::Under(gateway) = place else { continue };
            let parents = list(&mut status, "parents")?;
            if parents.len() < MAX_PARENTS && parents.iter().all(|parent| gateway_of(parent).as_ref() != Some(gateway))
            {
                let reference = json!({"group": GATEWAY_API, "kind": "Gateway", "namespace": gateway.namespace, "name": gateway.name});
                parents.push(json!({"controllerName": CONTROLLER, "parentRef": reference}));
            }
        }
        if let Some(parents) = status.get_mut("parents").and_then(Value::as_array_mut) {
            // Argo CD takes a route for healthy once any entry has its generation. Ours must not be the first.
            let others = parents.iter().filter(|parent| gateway_of(parent).is_none());
            let conditions = others.filter_map(|parent| parent.get("conditions")?.as_array()).flatten();
            let reported = conditions.filter_map(|condition| condition.get("observedGeneration")?.as_i64()).max();
            parents.retain_mut(|parent| {
                let Some(gateway) = gateway_of(parent) else { return true };
                self.set(parent, wanted.get(&Place::Under(gateway)), reported);
                parent.pointer("/conditions/0").is_some()
            });
        }
        (status != before).then_some(status)
    }

    fn set(&self, holder: &mut Value, policies: Option<&BTreeSet<Key>>, generation: Option<i64>) {
        let is_ours = |condition: &Value| text(condition, "/type") == self.condition;
        let Some(policies) = policies else {
            if let Some(conditions) = holder.get_mut("conditions").and_then(Value::as_array_mut) {
                conditions.retain(|condition| !is_ours(condition));
            }
            return;
        };
        let Some(conditions) = list(holder, "conditions") else { return };
        let names: Vec<_> = policies.iter().take(MAX_NAMED).map(Key::to_string).collect();
        let hidden = policies.len() - names.len();
        let more = if hidden > 0 { format!(" and {hidden} more") } else { String::new() };
        let mark = |since: &str| {
            let mut mark = json!({
                "type": self.condition,
                "status": "True",
                "reason": "Accepted",
                "message": format!("Object affected by {} [{}]{more}", self.kind, names.join(" ")),
                "lastTransitionTime": since,
            });
            if let Some((fields, generation)) = mark.as_object_mut().zip(generation) {
                fields.insert("observedGeneration".into(), generation.into());
            }
            mark
        };
        let has_room = conditions.len() < MAX_CONDITIONS;
        match conditions.iter_mut().find(|condition| is_ours(condition)) {
            Some(ours) => *ours = mark(text(ours, "/lastTransitionTime")),
            None => conditions.extend(has_room.then(|| mark(&format!("{:.0}", self.now)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_go_only_where_there_is_room_and_leave_with_their_entry() {
        let editor = ConditionEditor { condition: "mark", kind: "Kind", generation: 2, now: Timestamp::UNIX_EPOCH };
        let mark = json!({"type": "mark", "status": "True", "reason": "Accepted", "message": "Object affected by Kind [a/p]", "observedGeneration": 2, "lastTransitionTime": "1970-01-01T00:00:00Z"});
        let (other, listener, under) =
            (json!({"type": "other"}), Place::Listener("web".into()), Place::Under(Key::new("a", "gw")));
        let entry = |conditions: &[&Value]| json!({"controllerName": CONTROLLER, "parentRef": {"group": GATEWAY_API, "kind": "Gateway", "namespace": "a", "name": "gw"}, "conditions": conditions});
        let gateways = |generation: i64| json!({"conditions": [{"observedGeneration": generation}]});
        let (mut behind, mut unreported) = (mark.clone(), mark.clone());
        behind["observedGeneration"] = 1.into();
        unreported.as_object_mut().unwrap().remove("observedGeneration");
        let table = [
            (json!({}), Some(Place::Whole), Some(json!({"conditions": [mark]}))),
            (json!({"conditions": [mark]}), Some(Place::Whole), None),
            (json!({"conditions": vec![&other; 7]}), Some(Place::Whole), None),
            (json!({"conditions": [mark, other]}), None, Some(json!({"conditions": [other]}))),
            (json!({}), Some(listener.clone()), None),
            (
                json!({"listeners": [{"name": "web"}]}),
                Some(listener),
                Some(json!({"listeners": [{"name": "web", "conditions": [mark]}]})),
            ),
            (
                json!({"parents": [other]}),
                Some(under.clone()),
                Some(json!({"parents": [other, entry(&[&unreported])]})),
            ),
            (
                json!({"parents": [gateways(1)]}),
                Some(under.clone()),
                Some(json!({"parents": [gateways(1), entry(&[&behind])]})),
            ),
            (
                json!({"parents": [gateways(2), entry(&[&behind])]}),
                Some(under.clone()),
                Some(json!({"parents": [gateways(2), entry(&[&mark])]})),
            ),
            (json!({"parents": vec![&other; 31]}), Some(under), None),
            (json!({"parents": [entry(&[&mark, &other])]}), None, Some(json!({"parents": [entry(&[&other])]}))),
            (json!({"parents": [entry(&[&mark])]}), None, Some(json!({"parents": []}))),
        ];
        for (status, place, expected) in table {
            let wanted = place.into_iter().map(|place| (place, [Key::new("a", "p")].into())).collect();
            assert_eq!(editor.edit(&status.to_string(), &wanted), expected, "{status}");
        }
    }
}
