//! One configuration in one of Envoy's threads: it is loaded, and then reported in gauges.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    rc::Rc,
    sync::OnceLock,
    time::Duration,
};

use proxy_wasm::{
    hostcalls,
    traits::{Context, HttpContext, RootContext},
    types::{ContextType, GrpcStatusCode, LogLevel},
};
use statute_filter_core::{
    Call, Filter,
    stats::{Counter, RECONFIGURED, loaded_gauge, serving_gauge},
};

use crate::{host, stream::Stream};

/// The pause before a backend is tried again grows from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(5), Duration::from_secs(1)];

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Warn);
    proxy_wasm::set_root_context(|_| Box::<Plugin>::default());
}}

#[derive(Default)]
struct Plugin {
    filter: Rc<Filter>,
    /// The sources whose backends have yet to answer.
    unconfirmed: Vec<Source>,
    pause: Duration,
    /// Whether another configuration came before, until that has been reported.
    has_predecessor: Option<bool>,
}

struct Source {
    name: String,
    sequence: u64,
    health_check: Call,
    /// Of the call that is under way.
    token: Option<u32>,
}

impl RootContext for Plugin {
    /// It never refuses: Envoy would go on with the configuration before, or with none.
    fn on_configure(&mut self, _: usize) -> bool {
        static FIRST: OnceLock<u64> = OnceLock::new();
        let configuration = self.get_plugin_configuration().unwrap_or_default();
        self.filter = Rc::new(Filter::new(&configuration));
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&configuration);
        self.has_predecessor = self.filter.sources().next().map(|_| *FIRST.get_or_init(|| hash) != hash);
        for fault in self.filter.faults() {
            hostcalls::log(LogLevel::Error, fault).unwrap_or_default();
        }
        for total in Counter::TOTALS {
            host::define(total);
        }
        let source = |(name, sequence, health_check): (&str, _, _)| Source {
            name: name.into(),
            sequence,
            health_check,
            token: None,
        };
        self.unconfirmed = self.filter.sources().map(source).collect();
        // The gauges wait for a tick, which never comes if Envoy goes on to reject the listener.
        self.pause = PAUSES[0];
        self.set_tick_period(self.pause);
        true
    }

    fn on_tick(&mut self) {
        if let Some(has_predecessor) = self.has_predecessor.take() {
            host::set_gauge(RECONFIGURED, has_predecessor.into());
        }
        for source in self.unconfirmed.iter_mut().filter(|source| source.token.is_none()) {
            host::raise_gauge(&loaded_gauge(&source.name), source.sequence);
            source.token = host::dispatch(&source.health_check);
        }
        self.pause = if self.unconfirmed.is_empty() { Duration::ZERO } else { (self.pause * 2).min(PAUSES[1]) };
        self.set_tick_period(self.pause);
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Stream::new(self.filter.clone())))
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }
}

impl Context for Plugin {
    fn on_grpc_call_response(&mut self, token: u32, status: u32, _: usize) {
        let has_answered = [GrpcStatusCode::Ok as u32, GrpcStatusCode::Unimplemented as u32].contains(&status);
        self.unconfirmed.retain_mut(|source| {
            let is_confirmed = source.token.take_if(|own| *own == token).is_some() && has_answered;
            if is_confirmed {
                host::raise_gauge(&serving_gauge(&source.name), source.sequence);
            }
            !is_confirmed
        });
    }
}
