//! The units in which AuthPolicies merge.

use std::{collections::BTreeSet, fmt};

use serde_json::{Value, json};
use statute_expr::Expression;
use statute_filter_core::table::CallOptions;
use statute_object::Digest;
use statute_policy::Role;

use crate::api::{Authentication, Authorization, Callback, Comparison, Denial, Metadata, Output, Session};

/// One unit of an AuthPolicy, and what it refers to.
#[derive(Debug, PartialEq, Eq)]
pub struct AuthRule {
    pub(crate) unit: Unit,
    pub(crate) references: BTreeSet<Reference>,
    /// Its policy's failure mode and timeout.
    pub(crate) call: CallOptions,
}

#[derive(Debug, PartialEq, Eq)]

pub(crate) enum Unit {
    When(Vec<Expression>),
    Pattern(Vec<Comparison>),
    Authentication(Box<Authentication>),
    Metadata(Box<Metadata>),
    Authorization(Box<Authorization>),
    Unauthenticated(Box<Denial>),
    Unauthorized(Box<Denial>),
    Header(Box<Output>),
    Filter(Box<Output>),
    Callback(Box<Callback>),
    Session(Box<Session>),
    /// Holds the place of a rule of an invalid policy, to find out where that rule would have won.
    Broken,
}

/// Something that must exist for a rule to work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reference {
    /// Authorino would drop a `patternRef` that it does not know, and a check with nothing left allows everyone.
    Pattern(String),
    /// An entry under `authentication`.
    IdentitySource(String),
    /// An attribute that Authorino lacks, in the `when` of an authorization rule. It skips a rule whose `when` fails.
    Attribute(String),
    /// In Authorino's namespace.
    Secret(String),
}

impl AuthRule {
    pub(crate) fn new(unit: Unit) -> Self {
        Self { unit, references: BTreeSet::new(), call: CallOptions::default() }
    }

    /// The Secrets that it names.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.references.iter().filter_map(|one| if let Reference::Secret(name) = one { Some(&**name) } else { None })
    }

    /// Whether Authorino caches a result of it that may hold for one route alone. Who the caller is holds for all.
    pub(crate) fn caches_by_route(&self) -> bool {
        match &self.unit {
            Unit::Authentication(entry) => entry.plain.is_some() && entry.common.cache.is_some(),
            Unit::Metadata(entry) => entry.user_info.is_none() && entry.common.cache.is_some(),
            Unit::Authorization(entry) => entry.common.cache.is_some(),
            Unit::Header(entry) | Unit::Filter(entry) => entry.common.cache.is_some(),
            Unit::Callback(entry) => entry.common.cache.is_some(),
            _ => false,
        }
    }

    /// What it does about who gets in, if anything.
    pub fn role(&self) -> Option<Role> {
        match &self.unit {
            Unit::When(_) => Some(Role::Condition),
            Unit::Authentication(entry) if entry.anonymous.is_some() => Some(Role::Anonymous),
            Unit::Authentication(_) => Some(Role::Authentication),
            Unit::Authorization(_) => Some(Role::Authorization),
            _ => None,
        }
    }

    /// A digest of the conditions outside which it lets requests pass unchecked.
    pub fn condition(&self) -> Option<Digest> {
        match &self.unit {
            Unit::When(_) => Some(Digest::of(&self.to_string())),
            Unit::Authorization(entry) => entry.common.when.as_ref().map(Digest::of),
            _ => None,
        }
    }

    /// As a manifest has it. A top-level `when` has nothing beyond its text.
    pub fn manifest(&self) -> Value {
        match &self.unit {
            Unit::When(_) | Unit::Broken => Value::Null,
            Unit::Pattern(comparisons) => json!({"allOf": comparisons}),
            Unit::Unauthenticated(denial) | Unit::Unauthorized(denial) => json!(denial),
            Unit::Authentication(entry) => json!(entry),
            Unit::Metadata(entry) => json!(entry),
            Unit::Authorization(entry) => json!(entry),
            Unit::Header(entry) | Unit::Filter(entry) => json!(entry),
            Unit::Callback(entry) => json!(entry),
            Unit::Session(session) => json!(session),
        }
    }
}

/// The method, or for a `when`, its predicates.
impl fmt::Display for AuthRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NOT_METHODS: [&str; 8] =
            ["when", "priority", "metrics", "cache", "credentials", "defaults", "overrides", "key"];
        let entry = match &self.unit {
            Unit::When(when) => {
                return f.write_str(&when.iter().map(Expression::text).collect::<Vec<_>>().join(" && "));
            }
            Unit::Unauthenticated(denial) | Unit::Unauthorized(denial) => {
                return denial.code.iter().try_for_each(|code| write!(f, "status {code}"));
            }
            Unit::Session(session) => return write!(f, "callback at {}", session.callback_path),
            Unit::Pattern(_) | Unit::Broken => return Ok(()),
            _ => self.manifest(),
        };
        let method =
            entry.as_object().and_then(|fields| fields.keys().find(|field| !NOT_METHODS.contains(&field.as_str())));
        write!(
            f,
            "{}{}",
            method.map_or("", String::as_str),
            if entry.get("when").is_some() { ", for some requests" } else { "" }
        )
    }
}
