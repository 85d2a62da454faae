//! What a table can ask for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CallOptions, LimitOptions, LimitsOptions, Session, is_default};
use crate::Expression;

/// One step in the handling of a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// Asks Authorino.
    Auth(Auth),
    /// Asks Limitador.
    Limits(Limits),
    /// Answers 500: the scope should have auth, and has none to use.
    Unavailable,
    /// A later release's, by its type or by a field. To pass over a field would be to do less than the status says.
    #[default]
    Unknown,
}

/// A check against one AuthConfig.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    /// The AuthConfig's host.
    pub config: Arc<str>,
    /// The policies that it is made of, as `namespace/name`.
    #[serde(default)]
    pub policies: Vec<String>,
    /// It is made only if all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Expression>,
    /// The headers that it may set. A caller's own are removed, whether it sets them or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
    /// Whether its answer is only counted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub monitor: bool,
    /// How Authorino is called.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: CallOptions,
    /// Where browsers' tokens come from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Arc<Session>>,
}

/// Limits of one policy that share a call, in which Limitador counts a request against all of them or none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// The Limitador namespace.
    pub namespace: Arc<str>,
    /// As `namespace/name`.
    #[serde(default)]
    pub policy: String,
    /// What they count.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit: Unit,
    /// The limits.
    pub limits: Vec<Limit>,
    /// Whether one of them reads what auth exports.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_auth: bool,
    /// Whether the answer is only counted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub monitor: bool,
    /// How Limitador is called.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: CallOptions,
    /// The rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: LimitsOptions,
}

/// What a limit counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Requests.
    #[default]
    Requests,
    /// The tokens that the response reports.
    Tokens,
}

/// One limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// Its key in the descriptor, such as `limit.per_user__0a1b2c3d`.
    pub id: String,
    /// It applies only if all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Expression>,
    /// The key and the value of each further entry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counters: Vec<(String, Expression)>,
    /// The rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: LimitOptions,
}

/// When an action runs. Monitors go ahead of each denial that they do not depend on, so that they see all traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Monitors,
    Tokens,
    Requests,
    Auth,
    MonitorsAfterAuth,
    RequestsAfterAuth,
    TokensAfterAuth,
    MonitorsAfterModel,
    AfterModel,
}

impl Action {
    pub(crate) fn limits(&self) -> Option<&Limits> {
        if let Self::Limits(limits) = self { Some(limits) } else { None }
    }

    pub(crate) fn stage(&self) -> Stage {
        match self {
            Self::Limits(Limits { options: LimitsOptions { reads_model: true, .. }, monitor, .. }) => {
                if *monitor {
                    Stage::MonitorsAfterModel
                } else {
                    Stage::AfterModel
                }
            }
            Self::Auth(Auth { monitor: true, .. }) | Self::Limits(Limits { monitor: true, after_auth: false, .. }) => {
                Stage::Monitors
            }
            Self::Auth(_) | Self::Unavailable | Self::Unknown => Stage::Auth,
            Self::Limits(Limits { monitor: true, .. }) => Stage::MonitorsAfterAuth,
            Self::Limits(Limits { unit: Unit::Tokens, after_auth: false, .. }) => Stage::Tokens,
            Self::Limits(Limits { unit: Unit::Requests, after_auth: false, .. }) => Stage::Requests,
            Self::Limits(Limits { unit: Unit::Requests, .. }) => Stage::RequestsAfterAuth,
            Self::Limits(Limits { unit: Unit::Tokens, .. }) => Stage::TokensAfterAuth,
        }
    }
}

impl Limit {
    /// Its name in its policy, as far as the identifier keeps that.
    pub(crate) fn name(&self) -> &str {
        Self::name_in(&self.id)
    }

    /// The same for any identifier.
    pub fn name_in(id: &str) -> &str {
        let unprefixed = id.split_once('.').map_or(id, |(_, rest)| rest);
        unprefixed.rsplit_once("__").map_or(unprefixed, |(name, _)| name)
    }
}
