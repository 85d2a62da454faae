//! The controllers that contribute to the filter, and their backends.

use std::fmt;

use serde::{Deserialize, Serialize};
use statute_object::{Digest, Key};

use crate::form::Form;

/// A controller that contributes to the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// That of AuthPolicy.
    Auth,
    /// That of RateLimitPolicy.
    RateLimit,
    /// That of TokenRateLimitPolicy.
    TokenRateLimit,
}

/// The Envoy cluster through which the shim reaches a backend, under Kuadrant's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cluster {
    pub(crate) name: &'static str,
    /// The object that adds it is named this, followed by the Gateway's name.
    pub(crate) prefix: &'static str,
    pub(crate) label: &'static str,
}

impl Source {
    pub(crate) const ALL: [Self; 3] = [Self::Auth, Self::RateLimit, Self::TokenRateLimit];

    /// The source of this name, unless only another release knows it.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|source| source.to_string() == name)
    }

    pub(crate) fn cluster(self) -> Cluster {
        match self {
            Self::Auth => {
                Cluster { name: "kuadrant-auth-service", prefix: "kuadrant-auth-", label: "kuadrant.io/auth" }
            }
            Self::RateLimit | Self::TokenRateLimit => Cluster {
                name: "kuadrant-ratelimit-service",
                prefix: "kuadrant-ratelimiting-",
                label: "kuadrant.io/ratelimit",
            },
        }
    }

    /// The label's value on this source's fragments. A release that knows only format 1 deletes what has its own.
    pub(crate) fn label(self, form: Form) -> String {
        match form {
            Form::Shim => self.to_string(),
            Form::Native => format!("{self}-v2"),
        }
    }

    /// The name of this source's fragment for a Gateway. A namespace has no dot, so no two Gateways share one.
    pub(crate) fn fragment_name(self, form: Form, gateway: &Key) -> String {
        let stem = format!("{}.{}", self.label(form), gateway.namespace);
        let name = format!("{stem}.{}", gateway.name);
        if name.len() <= 253 { name } else { format!("{stem}.{}", Digest::of(gateway)) }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Where a backend takes gRPC calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backend {
    /// A DNS name.
    pub host: String,
    /// A port.
    pub port: u16,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_knows_auth_by_the_name_that_it_is_published_under() {
        assert_eq!(Source::Auth.to_string(), statute_filter_core::config::AUTH_SOURCE);
    }
}
