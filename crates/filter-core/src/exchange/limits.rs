//! An action of limits, from their expressions to Limitador's answer.

use std::sync::Arc;

use super::{Answer, Effect, State, Step, Waiting, count, outcome};
use crate::{
    Proxy, Response,
    backend::{
        header,
        limits::{Question, Verdict, ask, entries, verdict},
        proto::HeaderValue,
    },
    config::Backend,
    stats::Outcome,
    table::{Action, Limit, Limits, Unit},
};

const REMAINING: &str = "x-ratelimit-remaining";
const RESET: &str = "x-ratelimit-reset";

/// The limits of one action that apply to a request.
#[derive(Debug)]
pub(super) struct Check {
    pub(super) action: Arc<Action>,
    /// The position of each, and what it adds to the descriptor.
    pub(super) applied: Vec<(usize, Vec<HeaderValue>)>,
    question: Question,
    /// What asking has counted already.
    pub(super) paid: u64,
    pub(super) reservation: Option<String>,
}

impl Check {
    pub(super) fn limits(&self) -> impl Iterator<Item = &Limit> {
        self.applied.iter().filter_map(|(position, _)| self.action.limits()?.limits.get(*position))
    }
}

impl State {
    /// A limit whose expressions fail is skipped, alone.
    pub(super) fn start_limits(
        &mut self,
        action: &Arc<Action>,
        limits: &Limits,
        backend: &Backend,
        proxy: &dyn Proxy,
    ) -> Step {
        let mut applied = Vec::new();
        for (position, limit) in limits.limits.iter().enumerate().filter(|(_, limit)| !self.has_applied(limits, limit))
        {
            match entries(limit, &self.attributes(proxy)) {
                Some(own) => applied.extend((!own.is_empty()).then_some((position, own))),
                None => record(limits, [limit], Outcome::Error, proxy),
            }
        }
        if applied.is_empty() {
            return Step::Continue(());
        }
        self.applied.extend(applied.iter().map(|(position, _)| (action.clone(), *position)));
        let question = self.reservation(limits, proxy).unwrap_or_else(|| without_reservation(limits));
        self.ask(Check { action: action.clone(), applied, question, paid: 0, reservation: None }, limits, backend)
    }

    /// A request can meet the actions of two rules, and must count once for a limit that both have.
    fn has_applied(&self, limits: &Limits, limit: &Limit) -> bool {
        self.applied.iter().any(|(action, position)| {
            let earlier = action.limits().filter(|earlier| earlier.namespace == limits.namespace);
            earlier.and_then(|earlier| earlier.limits.get(*position)).is_some_and(|earlier| earlier.id == limit.id)
        })
    }

    fn reservation(&self, limits: &Limits, proxy: &dyn Proxy) -> Option<Question> {
        let (reservation, attributes) = (limits.options.reservation.as_ref()?, self.attributes(proxy));
        let ttl = reservation.ttl.as_ref().map(|ttl| ttl.duration(&attributes));
        let amount = reservation.amount.count(&attributes);
        if amount.is_none() || ttl == Some(None) {
            record(limits, &limits.limits, Outcome::Error, proxy);
        }
        Some(Question::Reserve { amount: amount.filter(|amount| *amount > 0)?, ttl: ttl.flatten() })
    }

    fn ask(&mut self, mut check: Check, limits: &Limits, backend: &Backend) -> Step {
        // Only tokens are reported later.
        let take =
            |(_, own): &mut (_, Vec<_>)| if limits.unit == Unit::Tokens { own.clone() } else { std::mem::take(own) };
        let entries = check.applied.iter_mut().flat_map(take).collect();
        let call = ask(&backend.with(limits.call), check.question, limits, entries);
        self.waiting = Some(Waiting::Limits(check));
        Step::Break(Effect::Call(call))
    }

    pub(super) fn end_limits(
        &mut self,
        mut check: Check,
        answer: Answer<'_>,
        backend: &Backend,
        proxy: &dyn Proxy,
    ) -> Step {
        let action = check.action.clone();
        let Some(limits) = action.limits() else { return Step::Continue(()) };
        if let (Answer::Unimplemented, Question::Reserve { .. }) = (answer, check.question) {
            record(limits, check.limits(), Outcome::Unreserved, proxy);
            return self.ask(Check { question: without_reservation(limits), ..check }, limits, backend);
        }
        let (backend, verdict) =
            (backend.with(limits.call), answer.reply().and_then(|reply| verdict(check.question, reply)));
        let outcome = outcome(verdict.as_ref().map(|verdict| verdict.is_over_limit), limits.monitor, &backend);
        record(limits, check.limits(), outcome, proxy);
        let Verdict { headers, reservation, .. } = verdict.unwrap_or_default();
        match outcome {
            Outcome::Denied => return Step::Break(Effect::Respond(self.deny(limits, &check, headers))),
            Outcome::FailedClosed => return Step::Break(Effect::Respond(Response::unavailable())),
            Outcome::WouldDeny => _ = self.note_would_deny(kind(limits), &limits.policy, proxy),
            Outcome::Allowed => {
                (check.paid, check.reservation) = ((check.question == Question::Count).into(), reservation);
                self.show(limits, headers);
            }
            _ => {}
        }
        self.charges.extend((limits.unit == Unit::Tokens).then_some(check));
        Step::Continue(())
    }

    /// Of several answers, the caller sees the one with the least left.
    fn show(&mut self, limits: &Limits, headers: Vec<(String, String)>) {
        let is_closest = number(&self.response_headers, REMAINING)
            .is_none_or(|before| number(&headers, REMAINING).is_some_and(|left| left <= before));
        if is_closest && !headers.is_empty() && !limits.monitor && limits.options.headers != Some(false) {
            self.response_headers = headers;
        }
    }

    fn deny(&mut self, limits: &Limits, check: &Check, mut headers: Vec<(String, String)>) -> Response {
        self.response_headers.clear();
        // Limitador rounds down.
        let reset = number(&headers, RESET).map(|seconds| seconds.saturating_add(1));
        let wait = reset.or_else(|| check.limits().filter_map(|limit| limit.options.window).min());
        if limits.options.headers == Some(false) {
            headers.clear();
        }
        headers.extend(wait.map(|seconds| ("retry-after".into(), seconds.to_string())));
        let (denial, is_grpc_exhausted) = (limits.options.denial.as_deref(), self.request.is_grpc());
        let content_type = denial.filter(|_| !is_grpc_exhausted).map(|denial| denial.content_type.clone());
        headers.extend(content_type.and_then(|value| header(HeaderValue { key: "content-type".into(), value })));
        let body = denial.map_or("Too Many Requests\n", |denial| &denial.body);
        Response { headers, is_grpc_exhausted, ..Response::new(429, body) }
    }
}

/// Limitador gives headers only where it counts. So to show them, a request's first token is counted ahead.
fn without_reservation(limits: &Limits) -> Question {
    let shows_headers = limits.options.headers == Some(true) && !limits.monitor;
    if limits.unit == Unit::Requests || shows_headers { Question::Count } else { Question::Check }
}

fn number(headers: &[(String, String)], name: &str) -> Option<u64> {
    headers.iter().find(|(own, _)| own == name)?.1.parse().ok()
}

pub(super) fn kind(action: &Limits) -> &'static str {
    match action.unit {
        Unit::Requests => "RateLimitPolicy",
        Unit::Tokens => "TokenRateLimitPolicy",
    }
}

pub(super) fn record<'a>(
    action: &'a Limits,
    limits: impl IntoIterator<Item = &'a Limit>,
    outcome: Outcome,
    proxy: &dyn Proxy,
) {
    count(
        proxy,
        outcome,
        action.monitor,
        kind(action),
        limits.into_iter().map(|limit| (&*action.policy, limit.name())),
    );
}
