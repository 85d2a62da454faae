//! One request and its response: a state machine from the proxy's events to effects.

mod auth;
mod limits;
mod steps;

use std::{collections::BTreeMap, ops::ControlFlow, rc::Rc, sync::Arc};

use prost_types::Struct;

use self::steps::Steps;
use crate::{
    Call, Filter, HeaderChanges, Proxy, Request, Response,
    attributes::Attributes,
    backend::{self, proto::RateLimitRequest},
    config::Backend,
    filter::Loaded,
    stats::{Counter, Outcome},
    table::Action,
    usage::UsageScanner,
};

/// What the proxy should do next with a request that it is holding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Make this call, and give its result to [`Exchange::on_reply`].
    Call(Call),
    /// Answer it.
    Respond(Response),
    /// Send it on, with these changes.
    Forward(HeaderChanges),
}

/// An action either has an effect, or lets the next one run.
type Step = ControlFlow<Effect>;

/// One request's way through the filter.
#[derive(Debug)]
pub struct Exchange {
    filter: Rc<Filter>,
    state: State,
}

#[derive(Debug, Default)]
struct State {
    /// As the caller sent it until auth has ended, and from then on with the changes.
    request: Request,
    steps: Option<Steps>,
    /// The action whose call is under way.
    waiting: Option<Arc<Action>>,
    /// Which of its limits the call is about.
    applied: Vec<usize>,
    changes: HeaderChanges,
    exports: Option<Struct>,
    response_headers: BTreeMap<String, String>,
    /// One for each call that has checked token limits.
    reports: Vec<RateLimitRequest>,
    usage: UsageScanner,
}

impl Exchange {
    /// Starts on a request whose headers have come.
    pub fn start(filter: Rc<Filter>, request: Request, proxy: &dyn Proxy) -> (Self, Effect) {
        let steps = filter.loaded.as_ref().map(|loaded| Steps::new(loaded, &request, proxy));
        let mut exchange = Self { filter, state: State { request, steps, ..State::default() } };
        let effect = exchange.on_reply(None, proxy);
        (exchange, effect)
    }

    /// Goes on after a call. There is no reply if it failed.
    pub fn on_reply(&mut self, reply: Option<&[u8]>, proxy: &dyn Proxy) -> Effect {
        let (state, reply) = (&mut self.state, reply.filter(|reply| reply.len() <= backend::MAX_REPLY));
        let Some(loaded) = &self.filter.loaded else { return failure(proxy) };
        let mut step = match state.waiting.take().as_deref() {
            Some(Action::Auth(auth)) => state.end_auth(auth, reply, &loaded.auth, proxy),
            Some(Action::Limits(limits)) => state.end_limits(limits, reply, &loaded.limits, proxy),
            _ => Step::Continue(()),
        };
        loop {
            match step {
                Step::Continue(()) => step = state.start_next(loaded, proxy),
                Step::Break(effect) => {
                    if let Effect::Respond(_) = effect {
                        (state.steps, state.reports) = (None, Vec::new());
                    }
                    return effect;
                }
            }
        }
    }

    /// Whether the response's body must be shown to [`Self::on_response_body`].
    pub fn reads_response(&self) -> bool {
        !self.state.reports.is_empty()
    }

    /// The headers to set on the response. Its content type matters only if [`Self::reads_response`].
    pub fn on_response_headers(&mut self, content_type: &[u8]) -> BTreeMap<String, String> {
        self.state.usage = UsageScanner::new(content_type);
        std::mem::take(&mut self.state.response_headers)
    }

    /// Reads the next part of the response's body.
    pub fn on_response_body(&mut self, chunk: &[u8]) {
        self.state.usage.scan(chunk);
    }

    /// The calls that count the response's tokens. Nothing waits for their answers.
    pub fn on_response_end(&mut self) -> Vec<Call> {
        let reports = std::mem::take(&mut self.state.reports).into_iter();
        // Limitador would count 0 as 1.
        let tokens = self.state.usage.total().filter(|tokens| *tokens > 0);
        let Some((loaded, tokens)) = self.filter.loaded.as_ref().zip(tokens) else { return Vec::new() };
        reports.map(|message| backend::limits::report(&loaded.limits, message, tokens)).collect()
    }
}

impl State {
    fn start_next(&mut self, loaded: &Loaded, proxy: &dyn Proxy) -> Step {
        let Some(steps) = &mut self.steps else { return Step::Break(failure(proxy)) };
        let Some(action) = steps.next(loaded, &mut self.request, &self.changes, proxy) else {
            return Step::Break(Effect::Forward(std::mem::take(&mut self.changes)));
        };
        let step = match &*action {
            Action::Auth(auth) => self.start_auth(auth, loaded, proxy),
            Action::Limits(limits) => self.start_limits(limits, &loaded.limits, proxy),
            Action::Unavailable => Step::Break(Effect::Respond(Response::unavailable())),
            Action::Unknown => Step::Break(failure(proxy)),
        };
        if let Step::Break(Effect::Call(_)) = step {
            self.waiting = Some(action);
        }
        step
    }

    fn attributes<'a>(&'a self, proxy: &'a dyn Proxy) -> Attributes<'a> {
        Attributes { request: &self.request, auth: self.exports.as_ref(), proxy }
    }
}

/// Denies a request because the filter cannot tell what its auth is.
fn failure(proxy: &dyn Proxy) -> Effect {
    proxy.count(Counter::Total(Outcome::Error));
    Effect::Respond(Response::unavailable())
}

/// The outcome of a call, given whether the backend denied, if it answered at all.
fn outcome(denies: Option<bool>, is_monitor: bool, backend: &Backend) -> Outcome {
    match denies {
        Some(false) => Outcome::Allowed,
        Some(true) if is_monitor => Outcome::WouldDeny,
        Some(true) => Outcome::Denied,
        None if is_monitor || backend.fail_open => Outcome::FailedOpen,
        None => Outcome::FailedClosed,
    }
}

/// Counts an outcome for each policy and limit. The totals are for alerts, and leave out monitors.
fn count<'a>(
    proxy: &dyn Proxy,
    outcome: Outcome,
    is_monitor: bool,
    kind: &'static str,
    subjects: impl Iterator<Item = (&'a str, &'a str)>,
) {
    for (policy, limit) in subjects {
        proxy.count(Counter::Policy { outcome, kind, policy, limit });
    }
    if !is_monitor && Counter::TOTALS.contains(&Counter::Total(outcome)) {
        proxy.count(Counter::Total(outcome));
    }
}
