//! The controllers say what they want as [`Action`]s. This is how the filter's tables say the same.

use std::sync::Arc;

use statute_filter_core::{
    Expression,
    table::{self, Auth, CallOptions, Limit, LimitOptions, Limits, LimitsOptions, Session, Unit},
};

use statute_object::Digest;

use crate::{Action, Call, ConditionalData, Datum, Entry, Service};

/// What the filter is told of a call, and wasm-shim is not.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Origin {
    /// The policies that it stands for, as `namespace/name`. They name the proxy's counters.
    pub policies: Vec<String>,
    /// The request headers that it may set.
    pub headers: Vec<String>,
    /// How its backend is called.
    pub call: CallOptions,
    /// Where its tokens come from, for a call of auth.
    pub session: Option<Arc<Session>>,
    /// The rest, for a call of limits.
    pub limits: LimitsOptions,
    /// The same for each of its items.
    pub items: Vec<LimitOptions>,
}

/// A report has no action of its own, since the filter reports the tokens of each limit that it has checked.
pub(crate) fn lowered(action: &Action, origin: &dyn Fn(&Call) -> Origin) -> Option<table::Action> {
    let Some(call) = action.call() else { return action.is_auth().then_some(table::Action::Unavailable) };
    let (Origin { mut policies, headers, call: own, session, limits: options, items }, monitor) =
        (origin(call), call.service.is_monitor());
    let unit = match call.service {
        Service::Auth | Service::AuthMonitor => {
            let (config, when) = (call.scope.clone(), expressions(&call.predicates));
            return Some(table::Action::Auth(Auth { config, policies, when, headers, monitor, call: own, session }));
        }
        Service::RateLimit | Service::RateLimitMonitor => Unit::Requests,
        Service::Check | Service::CheckMonitor => Unit::Tokens,
        Service::Report | Service::ReportMonitor => return None,
    };
    let limit = |(item, options): (&ConditionalData, _)| {
        let mut entries = item.data.iter().map(|datum| &datum.expression).filter(|entry| entry.key != Entry::HITS);
        Some(Limit {
            id: entries.next()?.key.clone(),
            when: expressions(&item.predicates),
            counters: entries.map(|entry| (entry.key.clone(), Expression::new(entry.value.clone()))).collect(),
            options,
        })
    };
    let items = items.into_iter().chain(std::iter::repeat_with(LimitOptions::default));
    Some(table::Action::Limits(Limits {
        namespace: call.scope.clone(),
        policy: policies.pop().unwrap_or_default(),
        unit,
        limits: call.conditional_data.iter().zip(items).filter_map(limit).collect(),
        after_auth: call.after_auth,
        monitor,
        call: own,
        options,
    }))
}

/// The reverse of [`lowered`]. A later release's action has none.
pub(crate) fn lifted(action: &table::Action) -> Option<Action> {
    let call = match action {
        table::Action::Unavailable => return Some(Action::unavailable()),
        table::Action::Auth(Auth { config, when, monitor, .. }) => {
            let service = if *monitor { Service::AuthMonitor } else { Service::Auth };
            Call { predicates: sources(when), ..Call::new(service, config.clone()) }
        }
        table::Action::Limits(Limits { namespace, unit, limits, after_auth, monitor, .. }) => {
            let service = match (*unit == Unit::Tokens, monitor) {
                (false, false) => Service::RateLimit,
                (false, true) => Service::RateLimitMonitor,
                (true, false) => Service::Check,
                (true, true) => Service::CheckMonitor,
            };
            let conditional_data = limits.iter().map(conditional_data).collect();
            Call { conditional_data, after_auth: *after_auth, ..Call::new(service, Arc::clone(namespace)) }
        }
        _ => return None,
    };
    Some(Action::Call(call))
}

/// A call of limits that is lowered to this very action again. It equals no call that policies ask for, since its options may not.
pub(crate) fn lifted_with_origin(action: &table::Action) -> Option<(Call, Origin)> {
    let (table::Action::Limits(Limits { policy, limits, call, options, .. }), Action::Call(own)) =
        (action, lifted(action)?)
    else {
        return None;
    };
    let items = limits.iter().map(|limit| limit.options.clone()).collect();
    let origin =
        Origin { policies: vec![policy.clone()], call: *call, limits: options.clone(), items, ..Origin::default() };
    Some((Call { sources: vec![Digest::of(action).to_string()], ..own }, origin))
}

fn conditional_data(limit: &Limit) -> ConditionalData {
    let counters = limit.counters.iter().map(|(key, value)| (&**key, value.source()));
    let datum = |(key, value): (&str, &str)| Datum { expression: Entry { key: key.into(), value: value.into() } };
    ConditionalData {
        predicates: sources(&limit.when),
        data: [(&*limit.id, "1")].into_iter().chain(counters).map(datum).collect(),
    }
}

fn expressions(sources: &[String]) -> Vec<Expression> {
    sources.iter().cloned().map(Expression::new).collect()
}

fn sources(expressions: &[Expression]) -> Vec<String> {
    expressions.iter().map(|expression| expression.source().into()).collect()
}
