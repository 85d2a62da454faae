//! The entries of `Limitador.spec.limits`.
//!
//! Limitador finds a limit's counters by its namespace, window, conditions and variables. These strings are Kuadrant's
//! byte for byte, so that live counters survive a migration.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use statute_gateway::ConditionalData;
use statute_object::{Digest, Key, stored_size};
use statute_status::{Mode, Policy};
use unicode_general_category::{GeneralCategory as Category, get_general_category};

use crate::{Limit, LimitRule};

/// How the Limitador namespace of a policy's shared limits begins.
pub(crate) const SHARED: &str = "shared/";

/// One rate of one limit on one route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LimitEntry {
    /// `<route namespace>/<route name>`. It omits the route's kind, as Kuadrant's does.
    pub namespace: Arc<str>,
    /// CEL over the descriptor. All must hold.
    pub conditions: Box<[String]>,
    /// The window.
    pub seconds: i64,
    /// CEL over the descriptor. Each combination of values has a counter.
    pub variables: Box<[String]>,
    /// The most hits in a window.
    pub max_value: i64,
    /// The limit's name in its policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Arc<str>>,
    /// What a later Limitador may add. Others' entries must come back whole.
    #[serde(flatten)]
    other: BTreeMap<String, serde_json::Value>,
}

/// One limit on one route: the entries that stand or fall together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LimitId {
    pub(crate) namespace: Arc<str>,
    pub(crate) identifier: Arc<str>,
}

/// The key by which the gateway tells Limitador that a limit applies, such as `limit.get_toy__db338cc5`.
pub fn identifier(prefix: &str, policy: &Key, name: &str) -> String {
    let clean: String = name.chars().map(|character| if is_kept(character) { character } else { '_' }).collect();
    let hash = Sha256::digest(format!("{policy}/{name}"));
    format!("{prefix}.{clean}__{}", hex::encode(hash.into_iter().take(4).collect::<Vec<_>>()))
}

/// Letters and decimal digits. `char::is_alphanumeric` takes in more, such as `²`.
fn is_kept(character: char) -> bool {
    matches!(
        get_general_category(character),
        Category::UppercaseLetter
            | Category::LowercaseLetter
            | Category::TitlecaseLetter
            | Category::ModifierLetter
            | Category::OtherLetter
            | Category::DecimalNumber
    )
}

/// The CEL that looks up a descriptor key. It escapes no more than it must, so Kuadrant's working variables are kept.
pub(crate) fn lookup(key: &str) -> String {
    let key = key.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('\r', r"\r");
    format!(r#"descriptors[0]["{key}"]"#)
}

impl Limit {
    /// The entries for this limit on one route, by window.
    pub(crate) fn entries(&self, namespace: &Arc<str>) -> Vec<Arc<LimitEntry>> {
        let entry = |(seconds, most): (&i64, &i64)| LimitEntry {
            namespace: namespace.clone(),
            conditions: [format!(r#"{} == "1""#, lookup(&self.identifier))].into(),
            seconds: *seconds,
            variables: self.counters.iter().map(|counter| lookup(counter.text())).collect(),
            max_value: *most,
            name: Some(self.name.clone()),
            other: BTreeMap::new(),
        };
        self.rates.iter().map(entry).map(Arc::new).collect()
    }
}

impl LimitEntry {
    /// The namespace of its route, if one of the limit controllers has written it.
    pub(crate) fn route_namespace(&self) -> Option<&str> {
        self.identifier().filter(|identifier| identifier.contains('.')).and(self.namespace.rsplit('/').nth(1))
    }

    /// The identifier in the entry's condition, if it has one.
    pub(crate) fn identifier(&self) -> Option<&str> {
        let rest = self.conditions.first()?.strip_prefix(r#"descriptors[0][""#)?;
        rest.split_once('"').map(|(identifier, _)| identifier)
    }

    /// The order of the list, on which all its writers agree.
    pub(crate) fn position(&self) -> (&str, &[String], i64, &[String]) {
        (&self.namespace, &self.conditions, self.seconds, &self.variables)
    }

    /// At least the bytes that the entry takes in the operator's YAML, where each string may be quoted and folded.
    /// The API server stores it as JSON, with other escapes, and has half as much room again.
    pub(crate) fn size(&self) -> usize {
        /// The column from which YAML may fold a line at a space, and the bytes that it then adds.
        const FOLD: (usize, usize) = (60, 6);
        let text = |text: &str| {
            let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'\'');
            let extra = |(column, character): (usize, char)| match character {
                ' ' if column >= FOLD.0 || !is_plain => FOLD.1,
                '\'' | '\\' => 1,
                '"' => usize::from(!is_plain),
                ' '..='~' => 0,
                _ => 6,
            };
            "''\n".len() + text.len() + text.chars().enumerate().map(extra).sum::<usize>()
        };
        let items = self.conditions.iter().chain(&self.variables).map(|item| "  - ".len() + text(item));
        let name = self.name.iter().map(|name| "  name: ".len() + text(name));
        let numbers = [self.max_value, self.seconds].map(|number| number.to_string().len());
        let fixed = "- conditions:\n  max_value: \n  namespace:   seconds: \n  variables: []\n".len();
        (fixed + text(&self.namespace) + items.chain(name).chain(numbers).sum::<usize>()).max(stored_size(self) * 2 / 3)
    }
}

/// A digest of what some entries enforce. A pod returns them, and their variables, in any order.
pub(crate) fn effect<'a>(entries: impl IntoIterator<Item = &'a LimitEntry>) -> Digest {
    let effect = |entry: &'a LimitEntry| {
        (entry.seconds, entry.max_value, entry.variables.iter().collect::<std::collections::BTreeSet<_>>())
    };
    Digest::of(&entries.into_iter().map(effect).collect::<std::collections::BTreeSet<_>>())
}

/// The Limitador namespace of a route, or of a policy's shared limits. Monitor policies have their own, so they use no real
/// quota and show apart.
pub(crate) fn namespace(owner: &impl fmt::Display, mode: Mode) -> Arc<str> {
    match mode {
        Mode::Protect => owner.to_string(),
        Mode::Monitor => format!("monitor/{owner}"),
    }
    .into()
}

/// The mode that a Limitador namespace is for. A route's own has one slash.
pub(crate) fn mode_of(namespace: &str) -> Mode {
    if namespace.strip_prefix("monitor/").is_some_and(|route| route.contains('/')) {
        Mode::Monitor
    } else {
        Mode::Protect
    }
}

impl LimitId {
    pub(crate) fn new(policy: &Policy<LimitRule>, limit: &Limit, route: &Key) -> Self {
        let namespace = if limit.is_shared {
            namespace(&format_args!("{SHARED}{}", policy.key), policy.mode)
        } else {
            namespace(route, policy.mode)
        };
        Self { namespace, identifier: limit.identifier.clone() }
    }

    /// Its route, unless it is shared.
    pub(crate) fn route(&self) -> Option<&str> {
        let of_monitor = self.namespace.strip_prefix("monitor/").filter(|_| mode_of(&self.namespace) == Mode::Monitor);
        Some(of_monitor.unwrap_or(&self.namespace)).filter(|route| route.matches('/').count() == 1)
    }

    /// That of its policy, if it is shared.
    pub(crate) fn route_namespace(&self) -> &str {
        self.namespace.rsplit('/').nth(1).unwrap_or_default()
    }

    /// The limit that an item of an action in this scope refers to.
    pub(crate) fn of(scope: &Arc<str>, item: &ConditionalData) -> Option<Self> {
        Some(Self { namespace: scope.clone(), identifier: item.data.first()?.expression.key.as_str().into() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_is_counted_at_no_less_than_the_yaml_that_kubectl_makes_of_it() {
        let (spaced, foreign) = ("a ? b : ".repeat(40), format!("ü😀 \t{}", " a  b".repeat(40)));
        for (counter, yaml, counted) in [
            (None, 156, 162),
            (Some("request.headers['x-user']"), 201, 216),
            (Some(&spaced), 514, 1335),
            (Some(&foreign), 403, 1141),
        ] {
            let entry = json!({
                "namespace": "shop/r1234", "name": "requests", "max_value": 100, "seconds": 60,
                "conditions": [r#"descriptors[0]["limit.requests__abcd1234"] == "1""#], "variables": Vec::from_iter(counter.map(lookup)),
            });
            let size = LimitEntry::deserialize(entry).unwrap().size();
            assert!(size == counted && size >= yaml, "{counter:?} is counted as {size}");
        }
    }
}
