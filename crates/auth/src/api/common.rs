//! The parts that every section of `rules` uses.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use statute_object::Canonical;

pub(crate) type Named<T> = BTreeMap<String, T>;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Common {
    /// The entry is skipped unless all of these hold. It is also skipped if one fails to evaluate.
    pub(crate) when: Option<Vec<Condition>>,
    /// Entries of a section run in rising order of this, and those with the same number side by side.
    #[serde(default)]
    pub(crate) priority: i64,
    /// Whether Authorino keeps metrics for this one entry.
    #[serde(default)]
    pub(crate) metrics: bool,
    /// Reuses the result for requests that have the same key.
    pub(crate) cache: Option<Box<Cache>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cache {
    /// What makes two requests the same.
    pub(crate) key: Dynamic,
    /// How many seconds a result is kept.
    #[serde(default = "one_minute")]
    pub(crate) ttl: i64,
}

fn one_minute() -> i64 {
    60
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Dynamic {
    /// A fixed value of any type.
    #[schemars(with = "Option<Anything>")]
    pub(crate) value: Option<Canonical>,
    /// A path into Authorino's data about the request, such as `auth.identity.sub`.
    pub(crate) selector: Option<String>,
    /// CEL.
    pub(crate) expression: Option<String>,
}

impl Dynamic {
    pub(crate) fn text(text: &str) -> Self {
        Self { value: Some(Canonical::of(text)), selector: None, expression: None }
    }

    /// The fixed value as text: a string without its quotes, and anything else as its JSON.
    pub(crate) fn value_as_text(&self) -> Option<String> {
        self.value.as_ref().map(|value| value.read().unwrap_or_else(|| value.as_str().into()))
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    /// The name of one of `patterns`.
    pub(crate) pattern_ref: Option<String>,
    /// A path into Authorino's data about the request.
    pub(crate) selector: Option<String>,
    /// How to compare what `selector` finds with `value`.
    pub(crate) operator: Option<Operator>,
    /// The text, or with `matches` the regular expression.
    pub(crate) value: Option<String>,
    /// CEL that yields a bool.
    pub(crate) predicate: Option<String>,
    /// Conditions that must all hold.
    #[schemars(with = "Option<Vec<AnyObject>>")]
    pub(crate) all: Option<Vec<Condition>>,
    /// Conditions of which one must hold.
    #[schemars(with = "Option<Vec<AnyObject>>")]
    pub(crate) any: Option<Vec<Condition>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pattern {
    /// Comparisons that must all hold.
    pub(crate) all_of: Vec<Comparison>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Comparison {
    /// A path into Authorino's data about the request.
    pub(crate) selector: Option<String>,
    /// How to compare what `selector` finds with `value`.
    pub(crate) operator: Option<Operator>,
    /// The text, or with `matches` the regular expression.
    pub(crate) value: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Operator {
    Eq,
    Neq,
    Incl,
    Excl,
    Matches,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SecretRef {
    /// A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
    #[serde(default)]
    pub(crate) name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SecretKeyRef {
    /// A Secret in Authorino's namespace.
    pub(crate) name: String,
    /// The key within it.
    pub(crate) key: String,
}

#[derive(JsonSchema)]
#[schemars(transform = |schema: &mut schemars::Schema| *schema = schemars::json_schema!({"x-kubernetes-preserve-unknown-fields": true}))]
struct Anything {}

// A CRD's schema cannot be recursive, so nested conditions are checked by the controller alone.
#[derive(JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
struct AnyObject {}
