//! The names of the filter's statistics. A module cannot give them labels, so the names hold those.

/// The most counters of policies and limits that one of Envoy's workers defines. Past that, only the totals count.
pub const MAX_COUNTERS: usize = 5000;

/// How the name of every statistic begins.
pub const PREFIX: &str = "statute_filter_";

/// The gauge that is 0 while the module has the configuration that it started with, and 1 once it has had another.
pub const RECONFIGURED: &str = "statute_filter_reconfigured";

/// The key in Envoy's filter state that lists the monitor policies which would have denied a request.
pub(crate) const WOULD_DENY: &str = "statute_would_deny";

/// What became of a request under one policy or limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// The backend let it pass.
    Allowed,
    /// The backend denied it.
    Denied,
    /// The backend would have denied it, and the policy only monitors.
    WouldDeny,
    /// The backend failed, and the request passed.
    FailedOpen,
    /// The backend failed, and the request got a 500.
    FailedClosed,
    /// An expression or an action could not be evaluated.
    Error,
    /// It was allowed, and then charged an estimate, since its response did not report all its tokens.
    Estimated,
    /// Its tokens were to be reserved, and Limitador is too old for that.
    Unreserved,
}

impl Outcome {
    /// As it stands in a name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::WouldDeny => "would_deny",
            Self::FailedOpen => "failed_open",
            Self::FailedClosed => "failed_closed",
            Self::Error => "error",
            Self::Estimated => "estimated",
            Self::Unreserved => "unreserved",
        }
    }
}

/// A counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Counter<'a> {
    /// Of one policy, or of one of its limits.
    #[non_exhaustive]
    Policy {
        /// What happened.
        outcome: Outcome,
        /// The policy's kind.
        kind: &'static str,
        /// As `namespace/name`.
        policy: &'a str,
        /// Empty for auth.
        limit: &'a str,
    },
    /// Of all policies. Only the outcomes of [`Counter::TOTALS`] have one.
    Total(Outcome),
    /// Of the requests that had to pass the auth of more than one scope.
    InDoubt,
}

impl Counter<'_> {
    /// These exist from the start, so that an alert sees their first rise.
    pub const TOTALS: [Counter<'static>; 6] = [
        Counter::Total(Outcome::FailedOpen),
        Counter::Total(Outcome::FailedClosed),
        Counter::Total(Outcome::Error),
        Counter::Total(Outcome::Estimated),
        Counter::Total(Outcome::Unreserved),
        Counter::InDoubt,
    ];

    /// Appends what tells it from every other, which is much quicker than its name.
    pub fn write_key(&self, key: &mut Vec<u8>) {
        match *self {
            Self::InDoubt => {}
            Self::Total(outcome) => key.push(outcome as u8),
            Self::Policy { outcome, kind, policy, limit } => {
                // The kinds' first letters differ, and no policy's name has a space.
                key.extend([outcome as u8, kind.bytes().next().unwrap_or_default()]);
                for part in [policy, " ", limit] {
                    key.extend_from_slice(part.as_bytes());
                }
            }
        }
    }

    /// Appends its name, such as `statute_filter_decisions__denied__RateLimitPolicy__shop__orders__per_user`.
    pub fn write_name(&self, name: &mut String) {
        name.push_str(PREFIX);
        match *self {
            Self::Total(outcome) => name.extend([outcome.as_str(), "_total"]),
            Self::InDoubt => name.push_str("in_doubt_total"),
            Self::Policy { outcome, kind, policy, limit } => {
                let (namespace, policy) = policy.split_once('/').unwrap_or(("", policy));
                name.push_str("decisions");
                for label in [outcome.as_str(), kind, namespace, policy, limit] {
                    name.push_str("__");
                    write_label(label, name);
                }
            }
        }
    }
}

/// Only letters and digits are kept, with one underscore for whatever stands between, so that two of those part the labels.
fn write_label(label: &str, name: &mut String) {
    for (position, word) in
        label.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).enumerate()
    {
        name.extend([if position > 0 { "_" } else { "" }, word]);
    }
}

/// The gauge with the sequence number of a source that the proxy has loaded.
pub fn loaded_gauge(source: &str) -> String {
    format!("{PREFIX}loaded_{source}")
}

/// The same, once that source's backend has answered too.
pub fn serving_gauge(source: &str) -> String {
    format!("{PREFIX}serving_{source}")
}
