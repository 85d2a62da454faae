//! A policy of any kind, as merging sees it.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statute_object::{Digest, Key, Meta};

use crate::{Invalid, Target, clip::clip};

/// One generation of a policy. `R` is the body of its kind's rules, which this crate never looks into.
#[derive(Debug, PartialEq, Eq)]
pub struct Policy<R> {
    /// Its namespace and name.
    pub key: Key,
    /// Its metadata.
    pub meta: Meta,
    /// Its targets, in the order of the spec.
    pub targets: Vec<Target>,
    /// How it meets the policies below it.
    pub strategy: MergeStrategy,
    /// Whether it is enforced or only tried out.
    pub mode: Mode,
    /// A digest of all that it asks for. When that changes, it needs to be confirmed again.
    pub content: Digest,
    /// Its rules, or why it cannot work.
    pub rules: Result<Vec<Rule<R>>, Invalid>,
    /// If it is invalid, the names that its rules would have had, as far as the kind tells.
    pub outline: Vec<RuleName>,
    /// What is surprising, though valid, in how the spec is read. It is shown with `Accepted`.
    pub remarks: Vec<String>,
}

impl<R> Policy<R> {
    /// A protect policy with no remarks.
    pub fn new(
        meta: Meta,
        targets: Vec<Target>,
        strategy: MergeStrategy,
        content: Digest,
        rules: Result<Vec<Rule<R>>, Invalid>,
    ) -> Self {
        Self {
            key: meta.key(),
            meta,
            targets,
            strategy,
            mode: Mode::Protect,
            content,
            rules,
            outline: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// The same policy, but invalid if something outside its spec keeps it from working.
    pub fn provided(policy: &Arc<Self>, condition: Result<(), Invalid>) -> Arc<Self> {
        let Some(invalid) = condition.err().filter(|_| policy.rules.is_ok()) else { return policy.clone() };
        let invalid =
            Self::new(policy.meta.clone(), policy.targets.clone(), policy.strategy, policy.content, Err(invalid));
        Arc::new(Self { mode: policy.mode, ..invalid })
    }

    /// Its rules. An invalid policy has none.
    pub fn rules(&self) -> &[Rule<R>] {
        self.rules.as_deref().unwrap_or_default()
    }

    /// Whether it takes part in merging: it is valid, and not being deleted.
    pub fn competes(&self) -> bool {
        self.rules.is_ok() && self.meta.deletion_timestamp.is_none()
    }

    /// Orders the policies of one level: the oldest first, then by name.
    pub fn seniority(&self) -> (Timestamp, &Key) {
        (self.meta.age(), &self.key)
    }
}

/// The unit of merging: it is kept or lost as a whole.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule<R> {
    /// Rules of the same name displace each other under a patch strategy.
    pub name: RuleName,
    /// What the rule says.
    pub body: R,
    /// Whether, in a patch override, it displaces the `when` below even if the override has none of its own.
    pub displaces_when: bool,
}

impl<R> Rule<R> {
    /// Names a rule.
    pub fn new(name: RuleName, body: R) -> Self {
        Self { name, body, displaces_when: false }
    }
}

/// What a rule is called, in merging and in the status.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum RuleName {
    /// One of a policy's named rules, such as `limit "per-user"`.
    Named {
        /// What users call such a rule. Adding an `s` must give its plural.
        noun: &'static str,
        /// The name that the user gave.
        name: Arc<str>,
    },
    /// The top-level `when`, which guards the other rules.
    When,
    /// The whole spec, for a kind that has no rules of its own.
    Spec,
}

impl RuleName {
    /// A rule that the user named.
    pub fn named(noun: &'static str, name: impl Into<Arc<str>>) -> Self {
        Self::Named { noun, name: name.into() }
    }

    /// The name as `overriddenBy` and `overriding` list it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Named { name, .. } => name,
            Self::When => "when",
            Self::Spec => "spec",
        }
    }
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { noun, name } => write!(f, "{noun} {:?}", clip(name, 64)),
            Self::When => f.write_str("the top-level when"),
            Self::Spec => f.write_str("the spec"),
        }
    }
}

/// Whether a policy is enforced or only tried out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It is enforced.
    #[default]
    Protect,
    /// It is evaluated on live traffic, denies nothing, and displaces nobody.
    Monitor,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a policy meets the policies below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum MergeStrategy {
    /// It loses all its rules if anything is below.
    #[serde(rename = "Atomic defaults")]
    AtomicDefaults,
    /// It adds the rules whose names are not taken.
    #[serde(rename = "Patch defaults")]
    PatchDefaults,
    /// It replaces everything below.
    #[serde(rename = "Atomic overrides")]
    AtomicOverrides,
    /// It replaces the rules of the same name, and keeps the rest.
    #[serde(rename = "Patch overrides")]
    PatchOverrides,
    /// The oldest policy holds a target, and a more specific target displaces a wider one.
    None,
}

impl MergeStrategy {
    /// Across levels, `None` gives way as an atomic default does, and is reported as one.
    pub(crate) fn across_levels(self) -> Self {
        if self == Self::None { Self::AtomicDefaults } else { self }
    }

    /// Whether it wins over what is below it.
    pub fn overrides(self) -> bool {
        matches!(self, Self::AtomicOverrides | Self::PatchOverrides)
    }

    /// Whether it wins or loses as a whole.
    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::PatchDefaults | Self::PatchOverrides)
    }
}

impl fmt::Display for MergeStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
