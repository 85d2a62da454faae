//! Label selectors.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_core::SelectorExt;
use serde::Deserialize;

/// A Kubernetes label selector. The CRDs admit any operator, and a gateway selects nothing with one that it does not know.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "LabelSelector")]
pub struct Selector {
    expressions: Option<kube_core::Selector>,
    /// The labels that it tests.
    keys: BTreeSet<String>,
}

impl From<LabelSelector> for Selector {
    fn from(mut selector: LabelSelector) -> Self {
        // kube refuses a `NotIn` with no list, which a stored object may have.
        for requirement in selector.match_expressions.iter_mut().flatten() {
            requirement.values.get_or_insert_default();
        }
        let required = selector.match_expressions.iter().flatten().map(|requirement| &requirement.key);
        let keys = selector.match_labels.iter().flat_map(BTreeMap::keys).chain(required).cloned().collect();
        Self { expressions: selector.try_into().ok(), keys }
    }
}

impl Selector {
    /// Whether it selects an object with these labels.
    pub fn selects<'a>(&self, labels: impl IntoIterator<Item = (&'a String, &'a String)>) -> bool {
        let labels: BTreeMap<_, _> = labels.into_iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        self.expressions.as_ref().is_some_and(|selector| selector.matches(&labels))
    }

    pub(crate) fn tests_only(&self, label: &str) -> bool {
        self.keys.iter().all(|key| key == label)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_absent_list_is_an_empty_one_and_an_unknown_operator_selects_nothing() {
        for (operator, expected) in [("NotIn", true), ("In", false), ("Exists", true), ("Near", false)] {
            let selector = json!({"matchExpressions": [{"key": "tier", "operator": operator}]});
            let labels = [(&"tier".into(), &"gold".into())];
            assert_eq!(Selector::deserialize(selector).unwrap().selects(labels), expected, "{operator}");
        }
    }
}
