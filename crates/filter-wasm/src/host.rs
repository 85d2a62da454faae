//! Envoy's attributes, statistics and gRPC client.

use std::{cell::RefCell, collections::HashMap, time::SystemTime};

use proxy_wasm::{hostcalls, types::MetricType};
use statute_filter_core::{
    Call, Proxy,
    stats::{Counter, MAX_COUNTERS},
};

/// Envoy never drops a counter while the module is loaded, so this outlasts each configuration.
#[derive(Default)]
struct Counters {
    /// By [`Counter::write_key`].
    ids: HashMap<Vec<u8>, u32>,
    key: Vec<u8>,
}

thread_local! {
    static COUNTERS: RefCell<Counters> = RefCell::default();
}

pub(crate) struct Envoy;

impl Proxy for Envoy {
    fn property(&self, path: &[&str]) -> Option<Vec<u8>> {
        hostcalls::get_property(path.into()).ok().flatten()
    }

    fn now(&self) -> SystemTime {
        hostcalls::get_current_time().unwrap_or(SystemTime::UNIX_EPOCH)
    }

    fn count(&self, counter: Counter<'_>) {
        if let Some(id) = define(counter) {
            // It fails only for an ID that Envoy did not give.
            hostcalls::increment_metric(id, 1).unwrap_or_default();
        }
    }

    fn set_filter_state(&self, key: &str, value: &str) {
        hostcalls::set_property(vec![key], Some(value.as_bytes())).unwrap_or_default();
    }
}

/// A counter's ID, unless there are too many.
pub(crate) fn define(counter: Counter<'_>) -> Option<u32> {
    COUNTERS.with_borrow_mut(|Counters { ids, key }| {
        key.clear();
        counter.write_key(key);
        let known = ids.get(key).copied();
        if known.is_some() || ids.len() >= MAX_COUNTERS {
            return known;
        }
        let mut name = String::new();
        counter.write_name(&mut name);
        let id = hostcalls::define_metric(MetricType::Counter, &name).ok()?;
        ids.insert(key.clone(), id);
        Some(id)
    })
}

/// A configuration that is being drained must not lower what its successor has set.
pub(crate) fn raise_gauge(name: &str, value: u64) {
    let gauge = hostcalls::define_metric(MetricType::Gauge, name);
    if let Some(id) = gauge.ok().filter(|id| hostcalls::get_metric(*id).is_ok_and(|present| present < value)) {
        hostcalls::record_metric(id, value).unwrap_or_default();
    }
}

pub(crate) fn set_gauge(name: &str, value: u64) {
    hostcalls::define_metric(MetricType::Gauge, name)
        .and_then(|id| hostcalls::record_metric(id, value))
        .unwrap_or_default();
}

/// Starts a call and returns its token. It fails if the proxy lacks the cluster.
pub(crate) fn dispatch(call: &Call) -> Option<u32> {
    hostcalls::dispatch_grpc_call(
        &call.cluster,
        call.service,
        call.method,
        Vec::new(),
        Some(&call.message),
        call.timeout,
    )
    .ok()
}
