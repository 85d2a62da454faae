//! Envoy, as the filter sees it during one request.

use std::{cell::RefCell, collections::BTreeMap, net::SocketAddr, time::SystemTime};

use statute_filter_core::{
    Proxy,
    stats::{Counter, Outcome},
};

use crate::{Call, Routed};

const SOURCE_PORT: u16 = 40000;

/// What one policy, or one of its limits, made of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// What happened.
    pub outcome: Outcome,
    /// The policy's kind.
    pub kind: &'static str,
    /// As `namespace/name`.
    pub policy: String,
    /// As far as a limit's identifier keeps its name. Empty for auth.
    pub limit: String,
}

pub(crate) struct Envoy {
    properties: BTreeMap<&'static str, Vec<u8>>,
    time: SystemTime,
    pub(crate) decisions: RefCell<Vec<Decision>>,
    pub(crate) doubt: RefCell<Option<String>>,
}

impl Envoy {
    pub(crate) fn new(routed: &Routed, call: &Call) -> Self {
        let (port, size) = (call.request.port, call.body.as_ref().map_or(0, |body| body.to_string().len()));
        let texts = [
            ("connection.requested_server_name", call.request.host.as_str().into()),
            ("source.address", SocketAddr::new(call.source, SOURCE_PORT).to_string()),
            ("destination.address", format!("192.0.2.254:{port}")),
            ("request.protocol", "HTTP/1.1".into()),
        ];
        let numbers = [
            ("source.port", SOURCE_PORT.into()),
            ("destination.port", port.into()),
            ("request.size", size.try_into().unwrap_or(i64::MAX)),
            ("request.time", call.time.as_nanosecond().try_into().unwrap_or(i64::MAX)),
        ];
        let texts = texts.into_iter().chain(routed.names.clone()).map(|(name, text)| (name, text.into_bytes()));
        let numbers = numbers.map(|(name, number)| (name, i64::to_le_bytes(number).into()));
        Self {
            properties: texts.chain(numbers).collect(),
            time: call.time.into(),
            decisions: RefCell::default(),
            doubt: routed.doubt.clone().into(),
        }
    }

    /// The first cause stands.
    pub(crate) fn doubt(&self, cause: impl Into<String>) {
        self.doubt.borrow_mut().get_or_insert_with(|| cause.into());
    }
}

impl Proxy for Envoy {
    fn property(&self, path: &[&str]) -> Option<Vec<u8>> {
        let name = path.join(".");
        let found = self.properties.get(&*name).cloned();
        if found.is_none() && matches!(path, ["metadata" | "request", ..]) {
            self.doubt(format!("a policy reads {name}, which only the proxy knows"));
        }
        found
    }

    fn now(&self) -> SystemTime {
        self.time
    }

    fn count(&self, counter: Counter<'_>) {
        if let Counter::Policy { outcome, kind, policy, limit, .. } = counter {
            self.decisions.borrow_mut().push(Decision { outcome, kind, policy: policy.into(), limit: limit.into() });
        }
    }

    fn set_filter_state(&self, _: &str, _: &str) {}
}
