//! What a controller wants done with a request. Both filters' tables are made from these, which have wasm-shim's JSON.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Source;

/// One step of an action set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Action {
    /// A call whose answer the shim acts on.
    Call(Call),
    /// Anything else.
    Typed(Typed),
}

/// The shim's general form of an action.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are the shim's")]
pub enum Typed {
    /// Answers the request.
    Deny { predicate: String, terminal: bool, deny_with: String },
    /// Sends a message. With nothing in `on_reply`, the answer is ignored.
    Grpc {
        predicate: String,
        terminal: bool,
        var: String,
        service: Service,
        message_builder: String,
        on_reply: Vec<Self>,
        /// As in [`Call`].
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        after_auth: bool,
    },
}

/// One call to a backend.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Call {
    /// Whom to call.
    pub service: Service,
    /// The Limitador namespace, or the host of an AuthConfig.
    pub scope: Arc<str>,
    /// The call is made only if all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub predicates: Vec<String>,
    /// One item for each limit. An error in any of them skips the whole action.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub conditional_data: Box<[ConditionalData]>,
    /// Whether a limit reads what authentication found. It is in fragments only; in the filter the order says it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub after_auth: bool,
    /// Kuadrant names its policies here for traces. On wasm-shim we leave them out: they would cost a fifth of the size.
    /// For Statute's filter it tells apart calls whose options differ, and is never stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
}

/// What to send for one limit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConditionalData {
    /// It is sent only if all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub predicates: Vec<String>,
    /// The limit's identifier, then its counters.
    pub data: Box<[Datum]>,
}

/// The shim's wrapper around an [`Entry`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Datum {
    /// The entry.
    pub expression: Entry,
}

/// One entry of the descriptor that Limitador receives.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Plain text.
    pub key: String,
    /// CEL.
    pub value: String,
}

/// The backends' interfaces. The first four have Kuadrant's names. The others are the same for monitor policies, whose
/// failures must never deny.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Service {
    /// Authorino.
    #[serde(rename = "auth-service")]
    Auth,
    /// Limitador: count the request, and deny it past the limit.
    #[serde(rename = "ratelimit-service")]
    RateLimit,
    /// Limitador: deny past the limit, without counting.
    #[serde(rename = "ratelimit-check-service")]
    Check,
    /// Limitador: count once the response is there.
    #[serde(rename = "ratelimit-report-service")]
    Report,
    /// As `Auth`.
    #[serde(rename = "auth-monitor-service")]
    AuthMonitor,
    /// As `RateLimit`.
    #[serde(rename = "ratelimit-monitor-service")]
    RateLimitMonitor,
    /// As `Check`.
    #[serde(rename = "ratelimit-check-monitor-service")]
    CheckMonitor,
    /// As `Report`.
    #[serde(rename = "ratelimit-report-monitor-service")]
    ReportMonitor,
}

impl Service {
    /// The controller whose actions call it.
    pub fn source(self) -> Source {
        match self {
            Self::Auth | Self::AuthMonitor => Source::Auth,
            Self::RateLimit | Self::RateLimitMonitor => Source::RateLimit,
            Self::Check | Self::Report | Self::CheckMonitor | Self::ReportMonitor => Source::TokenRateLimit,
        }
    }

    /// Whether its call waits for the response's body. The shim makes every later action wait with it.
    pub fn is_report(self) -> bool {
        matches!(self, Self::Report | Self::ReportMonitor)
    }

    /// Whether it is a monitor policy's.
    pub fn is_monitor(self) -> bool {
        matches!(self, Self::AuthMonitor | Self::RateLimitMonitor | Self::CheckMonitor | Self::ReportMonitor)
    }
}

impl Entry {
    /// The key whose value is not sent as an entry, but as the number of hits.
    pub const HITS: &str = "ratelimit.hits_addend";
}

impl Call {
    /// A call that is always made.
    pub fn new(service: Service, scope: Arc<str>) -> Self {
        Self {
            service,
            scope,
            predicates: Vec::new(),
            conditional_data: [].into(),
            after_auth: false,
            sources: Vec::new(),
        }
    }

    /// About the bytes that it takes in a table.
    pub fn size(&self) -> usize {
        statute_object::stored_size(self)
    }
}

/// The predicates that mark an action of an unknown source, by whether it stands ahead of auth. No filter holds them.
const OPAQUE_EARLY: &str = "statute: opaque, ahead of auth";
const OPAQUE_LATE: &str = "statute: opaque";

impl Action {
    /// An action of a source that this release does not know, as JSON. A new variant would break users' matches, so it
    /// passes through the tables in the form of a denial.
    pub(crate) fn opaque(json: String, is_ahead_of_auth: bool) -> Self {
        let predicate = if is_ahead_of_auth { OPAQUE_EARLY } else { OPAQUE_LATE };
        Self::Typed(Typed::Deny { predicate: predicate.into(), terminal: false, deny_with: json })
    }

    /// What [`Self::opaque`] was given, if it made this.
    pub(crate) fn as_opaque(&self) -> Option<(&str, bool)> {
        let Self::Typed(Typed::Deny { predicate, deny_with, .. }) = self else { return None };
        [OPAQUE_EARLY, OPAQUE_LATE].contains(&predicate.as_str()).then(|| (&**deny_with, predicate == OPAQUE_EARLY))
    }

    /// Answers 500: what a scope gets that should have auth and has none to use.
    pub fn unavailable() -> Self {
        Self::deny(500)
    }

    pub(crate) fn deny(status: u16) -> Self {
        Self::Typed(Typed::Deny {
            predicate: "true".into(),
            terminal: true,
            deny_with: format!("DenyResponse{{status: {status}u}}"),
        })
    }

    /// The call, if it is one.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            Self::Typed(_) => None,
        }
    }

    /// A denial has none.
    pub(crate) fn service(&self) -> Option<Service> {
        match self {
            Self::Call(Call { service, .. }) | Self::Typed(Typed::Grpc { service, .. }) => Some(*service),
            Self::Typed(Typed::Deny { .. }) => None,
        }
    }

    /// The controller that it comes from, if this release knows that. Only that of AuthPolicy denies.
    pub(crate) fn source(&self) -> Option<Source> {
        self.as_opaque().is_none().then(|| self.service().map_or(Source::Auth, Service::source))
    }

    pub(crate) fn is_monitor(&self) -> bool {
        self.service().is_some_and(Service::is_monitor)
    }

    /// Whether it keeps out requests that are not allowed in.
    pub(crate) fn is_auth(&self) -> bool {
        self.source() == Some(Source::Auth) && !self.is_monitor()
    }

    pub(crate) fn with_after_auth(mut self, value: bool) -> Self {
        if let Self::Call(Call { after_auth, .. }) | Self::Typed(Typed::Grpc { after_auth, .. }) = &mut self {
            *after_auth = value;
        }
        self
    }
}
