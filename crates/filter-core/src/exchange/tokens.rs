//! What token limits need of a request and its response, and what they charge.

use std::collections::BTreeMap;

use super::{
    Effect, State, Step, Waiting,
    limits::{kind, record},
    steps::Steps,
};
use crate::{
    Call, Expression, HeaderChanges, Proxy, Response, ResponseHead,
    attributes::Attributes,
    backend::limits::report,
    body::{Prompt, Reply, Usage, model_in},
    config::Backend,
    stats::Outcome,
    table::{Limit, Limits, Stage},
};

const BACKGROUND: &str = "A response in the background cannot be counted by its model.\n";
const UNREADABLE: &str =
    "The body must be a JSON object that gives model, stream and stream_options plainly, and at most once.\n";

/// How far a request has come.
#[derive(Debug, Default)]
pub(super) enum Progress {
    /// Its headers are held.
    #[default]
    Held,
    /// They have been sent on, and limits wait for the model in its body.
    AwaitingModel,
    /// Every check has passed.
    Sent,
    /// The backend is answering.
    Answered { reply: Box<Reply>, is_upgrade: bool },
    /// We have denied it, or the backend has not served it.
    Failed,
}

impl State {
    /// The limits that have yet to be checked.
    pub(super) fn unchecked(&self) -> impl Iterator<Item = &Limits> {
        self.steps.iter().flat_map(Steps::rest).filter_map(|action| action.limits())
    }

    /// Takes the model from the request's head, if a limit needs it.
    pub(super) fn find_model(&mut self) {
        if self.model.is_none() && self.unchecked().any(|limits| limits.options.reads_model) {
            self.model = model_in(&self.request);
        }
    }

    /// Drops those whose `when` cannot hold, going by what is known so far.
    pub(super) fn drop_inapplicable(&mut self, proxy: &dyn Proxy) {
        let Some(mut steps) = self.steps.take() else { return };
        let attributes = self.attributes(proxy);
        let may_apply = |limits: &Limits| {
            limits.limits.iter().any(|limit| Expression::all_hold(&limit.when, &attributes) != Some(false))
        };
        steps.retain(|action| action.limits().is_none_or(may_apply));
        self.steps = Some(steps);
    }

    /// Once all that is left needs the model: changes the headers so that the tokens can be counted.
    pub(super) fn prepare_metering(&mut self, proxy: &dyn Proxy) -> Step {
        // Auth may have led to a rule with further limits.
        self.find_model();
        self.drop_inapplicable(proxy);
        if self.unchecked().next().is_none() && self.charges.is_empty() {
            return Step::Continue(());
        }
        let is_compressed =
            self.request.header("content-encoding").is_some_and(|coding| !coding.eq_ignore_ascii_case("identity"));
        if is_compressed && self.request.has_prompt() && (self.refuse_unchecked(proxy) | self.refuse_checked(proxy)) {
            let body = "The tokens of a compressed request cannot be counted.\n";
            return Step::Break(Effect::Respond(Response::new(415, body)));
        }
        if self.model.is_none() && !self.request.has_prompt() {
            let refusal = Response::new(400, "The query must name one model.\n");
            if let Some(refusal) = self.abandon_unchecked(refusal, proxy) {
                return Step::Break(Effect::Respond(refusal));
            }
        }
        let prompt = Prompt::new(&self.request, self.model.is_none() && self.unchecked().any(|limits| !limits.monitor));
        self.changes.insert("accept-encoding".into(), Some("identity".into()));
        self.changes.extend(prompt.may_grow().then(|| ("content-length".into(), None)));
        // Waiting at the body's end costs the router its copy of the body.
        let waits = self.model.is_none() && self.unchecked().next().is_some();
        self.changes.extend(waits.then(|| ("x-envoy-max-retries".into(), Some("0".into()))));
        self.prompt = Some(prompt);
        self.steps.iter_mut().for_each(Steps::reopen_auth);
        Step::Continue(())
    }

    /// Reads the next part of the request's body, and returns what to send in its place if that differs.
    pub(super) fn read_prompt(&mut self, chunk: &[u8], is_end: bool, proxy: &dyn Proxy) -> (Option<Vec<u8>>, Step) {
        let Some(prompt) = &mut self.prompt else { return (None, Step::Break(Effect::Forward(HeaderChanges::new()))) };
        let passed = Some(prompt.read(chunk, is_end)).filter(|passed| passed != chunk);
        let mut step = Step::Break(Effect::Forward(HeaderChanges::new()));
        let (is_unreadable, is_background) = (prompt.is_unreadable(), prompt.is_background);
        if prompt.may_hide_usage() && self.refuse_checked(proxy) {
            step = Step::Break(Effect::Respond(Response::new(400, UNREADABLE)));
        } else if matches!(self.progress, Progress::AwaitingModel) && (is_end || is_unreadable) {
            self.model = self.prompt.as_ref().and_then(Prompt::model).map(Into::into);
            let cause = if self.model.is_none() { Some(UNREADABLE) } else { is_background.then_some(BACKGROUND) };
            let denial = cause.and_then(|cause| {
                self.drop_inapplicable(proxy);
                self.abandon_unchecked(Response::new(400, cause), proxy)
            });
            step = denial.map_or(Step::Continue(()), |denial| Step::Break(Effect::Respond(denial)));
        }
        (passed, step)
    }

    /// Gets ready to count the response's tokens, or gives what to answer in its place.
    pub(super) fn start_reply(
        &mut self,
        head: impl FnOnce() -> ResponseHead,
        changes: &mut HeaderChanges,
        proxy: &dyn Proxy,
    ) -> Result<(), Response> {
        let Some(hides_usage) = self.prompt.as_ref().map(Prompt::has_asked_for_usage) else { return Ok(()) };
        let (head, before) = (head(), std::mem::replace(&mut self.progress, Progress::Failed));
        if head.status >= 300 || matches!(before, Progress::Held | Progress::Failed) {
            return Ok(());
        }
        // A backend that does not wait for the whole request must not get round the limits that do.
        let is_checking =
            matches!(&self.waiting, Some(Waiting::Limits(check)) if check.action.stage() == Stage::AfterModel);
        if let Some(response) =
            self.abandon_unchecked(Response::unavailable(), proxy).or(is_checking.then(Response::unavailable))
        {
            return Err(response);
        }
        let extractions = self.charges.iter().filter_map(|check| check.action.limits()?.options.extraction.as_ref());
        let reply = Box::new(Reply::new(&head, hides_usage, extractions));
        changes.extend(reply.is_edited().then(|| ("content-length".into(), None)));
        self.progress = Progress::Answered { reply, is_upgrade: head.status == 101 };
        Ok(())
    }

    /// Gives up on the limits that have yet to be checked. That denies the request, unless they only monitor.
    pub(super) fn abandon_unchecked(&mut self, response: Response, proxy: &dyn Proxy) -> Option<Response> {
        let denies = self.refuse_unchecked(proxy);
        self.steps.iter_mut().for_each(|steps| steps.retain(|_| false));
        denies.then_some(response)
    }

    /// Counts a request that cannot be metered as denied by the limits that have let it pass. Returns whether any is enforced.
    pub(super) fn refuse_checked(&mut self, proxy: &dyn Proxy) -> bool {
        let (charges, mut is_enforced) = (std::mem::take(&mut self.charges), false);
        for check in &charges {
            is_enforced |= check.action.limits().is_some_and(|action| self.refuse(action, check.limits(), proxy));
        }
        self.charges = charges;
        is_enforced
    }

    /// The same for those that have yet to be checked.
    fn refuse_unchecked(&mut self, proxy: &dyn Proxy) -> bool {
        let (rest, mut is_enforced) = (self.steps.iter().flat_map(Steps::rest).cloned().collect::<Vec<_>>(), false);
        for action in rest.iter().filter_map(|action| action.limits()) {
            is_enforced |= self.refuse(action, &action.limits, proxy);
        }
        is_enforced
    }

    fn refuse<'a>(
        &mut self,
        action: &'a Limits,
        limits: impl IntoIterator<Item = &'a Limit>,
        proxy: &dyn Proxy,
    ) -> bool {
        if !action.monitor {
            record(action, limits, Outcome::Denied, proxy);
        } else if self.note_would_deny(kind(action), &action.policy, proxy) {
            record(action, limits, Outcome::WouldDeny, proxy);
        }
        !action.monitor
    }

    /// The calls that count the tokens, or give back what was reserved.
    pub(super) fn settle(&mut self, backend: &Backend, proxy: &dyn Proxy) -> Vec<Call> {
        if let Progress::Answered { reply, .. } = &mut self.progress {
            reply.finish();
        }
        let mut calls = Vec::new();
        for mut check in std::mem::take(&mut self.charges) {
            let Some(limits) = check.action.limits() else { continue };
            let usage = self.usage(limits);
            if usage.is_estimate {
                record(limits, check.limits(), Outcome::Estimated, proxy);
            }
            let attributes = Attributes { usage: Some(usage), ..self.attributes(proxy) };
            let mut by_cost = BTreeMap::<u64, Vec<_>>::new();
            for (limit, (_, entries)) in check.limits().zip(&check.applied) {
                let cost = limit.options.cost.as_ref().filter(|_| usage.total > 0).map(|cost| cost.count(&attributes));
                if cost == Some(None) {
                    record(limits, [limit], Outcome::Error, proxy);
                }
                let cost = cost.flatten().unwrap_or(usage.total);
                by_cost.entry(cost.saturating_sub(check.paid)).or_default().extend_from_slice(entries);
            }
            let reports = by_cost.into_iter();
            calls.extend(
                reports.filter_map(|(cost, entries)| report(backend, limits, entries, cost, check.reservation.take())),
            );
        }
        calls
    }

    fn usage(&self, limits: &Limits) -> Usage {
        let estimate = |is_due: bool| self.prompt.as_ref().filter(|_| is_due).map(Prompt::estimate);
        match &self.progress {
            Progress::Answered { reply, is_upgrade } => {
                reply.usage(limits.options.extraction.as_ref(), estimate(*is_upgrade || self.request.has_prompt()))
            }
            Progress::Sent if let Some(input) = estimate(self.request.has_prompt()) => {
                Usage { input, total: input, is_estimate: true, ..Usage::default() }
            }
            _ => Usage::default(),
        }
    }
}
