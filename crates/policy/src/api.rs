//! The parts of a spec that the kinds on the request path have in common.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use statute_status::{Invalid, MergeStrategy};

/// Where a request carries a credential.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    /// In the Authorization header.
    pub authorization_header: Option<Prefixed>,
    /// In another header.
    pub custom_header: Option<ByName>,
    /// In a query parameter.
    pub query_string: Option<ByName>,
    /// In a cookie.
    pub cookie: Option<ByName>,
}

/// A place in the Authorization header.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Prefixed {
    /// The word before the credential. If absent, `Bearer`.
    pub prefix: Option<String>,
}

/// A place that has a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ByName {
    /// Its name.
    pub name: String,
}

/// How `defaults` or `overrides` meet other policies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// As a whole.
    #[default]
    Atomic,
    /// Rule by rule.
    Merge,
}

impl Strategy {
    /// What it means under `defaults`.
    pub fn of_defaults(self) -> MergeStrategy {
        if self == Self::Merge { MergeStrategy::PatchDefaults } else { MergeStrategy::AtomicDefaults }
    }

    /// What it means under `overrides`.
    pub fn of_overrides(self) -> MergeStrategy {
        if self == Self::Merge { MergeStrategy::PatchOverrides } else { MergeStrategy::AtomicOverrides }
    }
}

/// A condition that the gateway evaluates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct When {
    /// CEL that yields a bool, such as `request.method == 'POST'`.
    #[schemars(length(min = 1))]
    pub predicate: String,
}

/// The path of a field, for messages.
#[derive(Clone, Debug)]
pub struct Field(String);

impl Field {
    /// A path that is written out.
    pub fn root(path: &str) -> Self {
        Self(path.into())
    }

    /// A field or a map's entry below this one.
    pub fn child(&self, name: &str) -> Self {
        let is_plain =
            !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || "-_".contains(character));
        Self(if is_plain { format!("{self}.{name}") } else { format!("{self}[{name:?}]") })
    }

    /// An item of this list.
    pub fn item(&self, index: usize) -> Self {
        Self(format!("{self}[{index}]"))
    }

    /// Blames this field.
    pub fn invalid(&self, cause: impl Into<String>) -> Invalid {
        Invalid::new(&self.0, cause)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
