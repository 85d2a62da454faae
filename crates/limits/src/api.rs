//! The spec of a limit policy. The doc comments here become the descriptions in the CRD.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statute_policy::api::{Strategy, When};

pub(crate) const WINDOW: &str = "^([0-9]{1,5}(h|m|s|ms)){1,4}$";

/// Limits, given directly or as defaults or as overrides.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "[has(self.limits), has(self.defaults), has(self.overrides)].exists_one(given, given)",
        "message": "give exactly one of limits, defaults and overrides",
    },
    {"rule": "!has(self.limits) || size(self.limits) > 0", "message": "give at least one limit"},
]))]
pub struct LimitSpec {
    /// None of `limits` applies to a request unless all of these hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<Vec<When>>,
    /// Limits by name, taken as atomic defaults. Renaming a limit resets its counters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) limits: Option<BTreeMap<String, LimitBody>>,
    /// Limits that more specific policies may replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) defaults: Option<Merging>,
    /// Limits that replace those of more specific policies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) overrides: Option<Merging>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.limits) && size(self.limits) > 0", "message": "give at least one limit"},
]))]
pub(crate) struct Merging {
    /// With `atomic` the policy wins or loses as a whole. With `merge` it does so limit by limit.
    #[serde(default)]
    pub(crate) strategy: Strategy,
    /// No limit applies to a request unless all of these hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<Vec<When>>,
    /// Limits by name. Under `merge`, those of the same name replace each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) limits: Option<BTreeMap<String, LimitBody>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct LimitBody {
    /// The limit applies to a request only if all of these hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<Vec<When>>,
    /// Each combination of these values is counted by itself. With none, a route's requests share one count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) counters: Option<Vec<Counter>>,
    /// A request is denied when any of these is used up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rates: Option<Vec<Rate>>,
}

/// What to count separately.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counter {
    /// CEL that yields a string or a number, such as `source.remote_address`.
    #[schemars(length(min = 1))]
    pub expression: String,
}

/// So many in so long.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    /// How many requests, or for a TokenRateLimitPolicy how many tokens, are allowed in each window.
    pub limit: i64,
    /// The window's length, such as `10s` or `1h30m`. It is cut down to whole seconds.
    #[schemars(pattern(WINDOW))]
    pub window: String,
}
