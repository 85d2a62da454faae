//! One request and its response: a state machine from the proxy's events to effects.

mod auth;
mod limits;
mod session;
mod steps;
mod tokens;

use std::{collections::BTreeMap, ops::ControlFlow, rc::Rc, sync::Arc};

use prost_types::Struct;

use self::{limits::Check, steps::Steps, tokens::Progress};
use crate::{
    Call, Filter, HeaderChanges, Proxy, Replacement, Request, Response, ResponseHead,
    attributes::Attributes,
    backend,
    body::Prompt,
    config::Backend,
    filter::Loaded,
    stats::{Counter, Outcome, WOULD_DENY},
    table::{Action, Stage},
};

/// What the proxy should do next with a request that it is holding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Make this call, and give its result to [`Exchange::on_answer`].
    Call(Call),
    /// Answer it.
    Respond(Response),
    /// Send it on, with these changes.
    Forward(HeaderChanges),
}

/// What has come of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<'a> {
    /// The encoded reply.
    Reply(&'a [u8]),
    /// The backend has no such method.
    Unimplemented,
    /// Any other failure.
    Failure,
}

impl<'a> Answer<'a> {
    fn reply(self) -> Option<&'a [u8]> {
        if let Self::Reply(reply) = self { Some(reply).filter(|reply| reply.len() <= backend::MAX_REPLY) } else { None }
    }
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
    waiting: Option<Waiting>,
    changes: HeaderChanges,
    exports: Option<Struct>,
    response_headers: Vec<(String, String)>,
    /// By OIDCPolicy, the token that a refresh has brought. It is empty if the session has ended.
    renewed: BTreeMap<String, String>,
    /// For the response, whichever that is.
    set_cookies: Vec<String>,
    /// The monitor policies that would have denied it.
    would_deny: Vec<String>,
    progress: Progress,
    has_prepared_metering: bool,
    /// Present if tokens are counted.
    prompt: Option<Prompt>,
    model: Option<String>,
    /// Each limit that has applied, by its action and its position there.
    applied: Vec<(Arc<Action>, usize)>,
    /// The token limits that have let it pass.
    charges: Vec<Check>,
}

/// What the call that is under way is for.
#[derive(Debug)]
enum Waiting {
    Auth(Arc<Action>),
    Login(Arc<Action>),
    Limits(Check),
}

impl Exchange {
    /// Starts on a request whose headers have come.
    pub fn start(filter: Rc<Filter>, request: Request, proxy: &dyn Proxy) -> (Self, Effect) {
        let steps = filter.loaded.as_ref().map(|loaded| Steps::new(loaded, &request, proxy));
        let mut state = State { request, steps, ..State::default() };
        state.find_model();
        let mut exchange = Self { filter, state };
        let effect = exchange.run(Step::Continue(()), proxy);
        (exchange, effect)
    }

    /// Goes on after a call.
    pub fn on_answer(&mut self, answer: Answer<'_>, proxy: &dyn Proxy) -> Effect {
        let (state, Some(loaded)) = (&mut self.state, &self.filter.loaded) else { return failure(proxy) };
        let step = match state.waiting.take() {
            Some(Waiting::Auth(ref action)) if let Action::Auth(auth) = &**action => {
                state.end_auth(action, auth, answer.reply(), &loaded.auth, proxy)
            }
            Some(Waiting::Login(ref action)) if let Action::Auth(auth) = &**action => {
                state.end_login(action, auth, answer.reply(), loaded, proxy)
            }
            Some(Waiting::Limits(check)) => state.end_limits(check, answer, &loaded.limits, proxy),
            _ => Step::Continue(()),
        };
        self.run(step, proxy)
    }

    /// Whether both bodies must be shown to it.
    pub fn reads_bodies(&self) -> bool {
        self.state.prompt.is_some()
    }

    /// Reads the next part of the request's body. It returns what to send in its place, if that differs. The effect is
    /// a call only for the last part, so the proxy need hold no other.
    pub fn on_request_body(&mut self, chunk: &[u8], is_end: bool, proxy: &dyn Proxy) -> (Option<Vec<u8>>, Effect) {
        let (passed, step) = self.state.read_prompt(chunk, is_end, proxy);
        (passed, self.run(step, proxy))
    }

    /// A module can add nothing to a body once trailers have come, so a request whose end is held cannot go on.
    pub fn on_request_trailers(&mut self, proxy: &dyn Proxy) -> Effect {
        if self.state.prompt.as_ref().is_some_and(Prompt::is_holding) {
            let response = Response::new(400, "The model of a request with trailers cannot be checked.\n");
            return self.run(Step::Break(Effect::Respond(response)), proxy);
        }
        self.on_request_body(&[], true, proxy).1
    }

    /// The changes to the response's headers, or what to answer in its place. `head` is read only if it is needed.
    pub fn on_response_headers(
        &mut self,
        head: impl FnOnce() -> ResponseHead,
        proxy: &dyn Proxy,
    ) -> Result<HeaderChanges, Response> {
        let state = &mut self.state;
        let mut changes: HeaderChanges =
            state.response_headers.drain(..).map(|(name, value)| (name, Some(value))).collect();
        // A cache must not hand one caller's session to another.
        changes.extend(state.set_cookies.first().map(|_| ("cache-control".into(), Some("no-store".into()))));
        state.start_reply(head, &mut changes, proxy)?;
        Ok(changes)
    }

    /// The cookies to add to the response, after [`Self::on_response_headers`].
    pub fn take_cookies(&mut self) -> Vec<String> {
        std::mem::take(&mut self.state.set_cookies)
    }

    /// Reads the next part of the response's body, and returns what to change in it.
    pub fn on_response_body<'a>(&mut self, chunk: &'a [u8], is_end: bool) -> Option<Replacement<'a>> {
        if let Progress::Answered { reply, .. } = &mut self.state.progress { reply.read(chunk, is_end) } else { None }
    }

    /// The calls that count the tokens, however the exchange has ended. Nothing waits for their answers.
    pub fn on_end(&mut self, proxy: &dyn Proxy) -> Vec<Call> {
        self.filter.loaded.as_ref().map(|loaded| self.state.settle(&loaded.limits, proxy)).unwrap_or_default()
    }

    fn run(&mut self, mut step: Step, proxy: &dyn Proxy) -> Effect {
        let (state, Some(loaded)) = (&mut self.state, &self.filter.loaded) else { return failure(proxy) };
        loop {
            match step {
                Step::Continue(()) => step = state.start_next(loaded, proxy),
                Step::Break(mut effect) => {
                    if let Effect::Respond(response) = &mut effect {
                        response
                            .headers
                            .extend(state.set_cookies.drain(..).map(|cookie| ("set-cookie".into(), cookie)));
                        (state.steps, state.prompt, state.progress) = (None, None, Progress::Failed);
                    }
                    return effect;
                }
            }
        }
    }
}

impl State {
    fn start_next(&mut self, loaded: &Loaded, proxy: &dyn Proxy) -> Step {
        let Some(steps) = &mut self.steps else { return Step::Break(failure(proxy)) };
        let stage = steps.peek(loaded, &mut self.request, &self.changes, proxy);
        let is_late = stage.is_none_or(|stage| stage >= Stage::MonitorsAfterModel);
        let may_meter = stage.is_some() || !self.charges.is_empty();
        if is_late && may_meter && !std::mem::replace(&mut self.has_prepared_metering, true) {
            return self.prepare_metering(proxy);
        }
        let Some(action) = (!is_late || self.model.is_some()).then(|| steps.pop()).flatten() else {
            self.progress = if stage.is_some() { Progress::AwaitingModel } else { Progress::Sent };
            return Step::Break(Effect::Forward(std::mem::take(&mut self.changes)));
        };
        match &*action {
            Action::Auth(auth) => self.start_auth(&action, auth, loaded, proxy),
            Action::Limits(limits) => self.start_limits(&action, limits, &loaded.limits, proxy),
            Action::Unavailable => Step::Break(Effect::Respond(Response::unavailable())),
            Action::Unknown => Step::Break(failure(proxy)),
        }
    }

    fn attributes<'a>(&'a self, proxy: &'a dyn Proxy) -> Attributes<'a> {
        Attributes {
            request: &self.request,
            auth: self.exports.as_ref(),
            model: self.model.as_deref(),
            usage: None,
            proxy,
        }
    }

    /// Returns whether that is news.
    fn note_would_deny(&mut self, kind: &str, policy: &str, proxy: &dyn Proxy) -> bool {
        let name = format!("{kind}/{policy}");
        let is_new = !self.would_deny.contains(&name);
        if is_new {
            self.would_deny.push(name);
            proxy.set_filter_state(WOULD_DENY, &self.would_deny.join(","));
        }
        is_new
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
