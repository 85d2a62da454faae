//! An action of limits, from their expressions to Limitador's answer.

use super::{Effect, State, Step, count, outcome};
use crate::{
    Proxy, Response,
    backend::limits::{Verdict, check, entries, message, verdict},
    config::Backend,
    stats::Outcome,
    table::{Limits, Unit},
};

impl State {
    /// A limit whose expressions fail is skipped, alone.
    pub(super) fn start_limits(&mut self, action: &Limits, backend: &Backend, proxy: &dyn Proxy) -> Step {
        let (mut all, mut applied) = (Vec::new(), Vec::new());
        for (position, limit) in action.limits.iter().enumerate() {
            match entries(limit, &self.attributes(proxy)) {
                Some(own) if own.is_empty() => {}
                Some(own) => {
                    all.extend(own);
                    applied.push(position);
                }
                None => record(action, &[position], Outcome::Error, proxy),
            }
        }
        if all.is_empty() {
            return Step::Continue(());
        }
        let mut message = message(&action.namespace, all);
        let call = check(backend, action.unit, &mut message);
        self.applied = applied;
        self.reports.extend((action.unit == Unit::Tokens).then_some(message));
        Step::Break(Effect::Call(call))
    }

    pub(super) fn end_limits(
        &mut self,
        action: &Limits,
        reply: Option<&[u8]>,
        backend: &Backend,
        proxy: &dyn Proxy,
    ) -> Step {
        let verdict = reply.and_then(verdict);
        let outcome = outcome(verdict.as_ref().map(|verdict| verdict.is_over_limit), action.monitor, backend);
        record(action, &self.applied, outcome, proxy);
        match verdict {
            _ if action.monitor => {}
            Some(Verdict { is_over_limit: true, headers }) => {
                self.response_headers.clear();
                return Step::Break(Effect::Respond(Response {
                    status: 429,
                    headers,
                    body: b"Too Many Requests\n".into(),
                }));
            }
            Some(Verdict { headers, .. }) => self.response_headers.extend(headers),
            None if backend.fail_open => {}
            None => return Step::Break(Effect::Respond(Response::unavailable())),
        }
        Step::Continue(())
    }
}

fn record(action: &Limits, positions: &[usize], outcome: Outcome, proxy: &dyn Proxy) {
    let kind = match action.unit {
        Unit::Requests => "RateLimitPolicy",
        Unit::Tokens => "TokenRateLimitPolicy",
    };
    let limits = positions.iter().filter_map(|position| action.limits.get(*position));
    count(proxy, outcome, action.monitor, kind, limits.map(|limit| (&*action.policy, limit.name())));
}
