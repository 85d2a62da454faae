//! The one list of policy kinds. The command line, the demo, the benchmark and the tests all take theirs from it.

use std::sync::LazyLock;

use serde_json::Value;
use statute_object::Resource;
use statute_policy::{Offline, schema};

use crate::evaluator::Evaluator;

/// Every kind. One that reads what another leaves in `OfflineInputs::shared` stands after it.
pub const KINDS: &[Kind] = &[
    Kind::of::<statute_auth::AuthPolicy>(),
    Kind::of::<statute_ratelimit::RateLimitPolicy>(),
    Kind::of::<statute_tokenratelimit::TokenRateLimitPolicy>(),
    Kind::of::<statute_tls::TlsPolicy>(),
    Kind::of::<statute_dns::DnsPolicy>(),
    Kind::of::<statute_oidc::OidcPolicy>(),
    Kind::of::<statute_plan::PlanPolicy>(),
];

/// The type of each of [`KINDS`].
pub(crate) static POLICY_TYPES: LazyLock<Vec<Resource>> = LazyLock::new(|| types_of(KINDS));

pub(crate) fn types_of(kinds: &[Kind]) -> Vec<Resource> {
    kinds.iter().map(|kind| kind.resource).collect()
}

/// A policy kind as a value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// Its API.
    pub resource: Resource,
    pub(crate) has_children: bool,
    pub(crate) schema: fn() -> Value,
    pub(crate) write_children: fn(&mut Evaluator<'_>),
    pub(crate) judge: fn(&mut Evaluator<'_>),
}

impl Kind {
    /// The kind that a type stands for.
    pub const fn of<K: Offline>() -> Self {
        Self {
            resource: K::RESOURCE,
            has_children: K::HAS_CHILDREN,
            schema: schema::<K>,
            write_children: |evaluator| drop(evaluator.pass::<K>()),
            judge: |evaluator| evaluator.judge::<K>(),
        }
    }

    /// The name of its controller's binary, such as `tlspolicy-controller`.
    pub fn controller(&self) -> String {
        format!("{}-controller", self.resource.kind.to_lowercase())
    }
}
