//! An auth action, from its `when` to Authorino's answer.

use std::sync::Arc;

use prost_types::{Struct, value::Kind};

use super::{Effect, State, Step, Waiting, count, outcome};
use crate::{
    Expression, Proxy, Response,
    attributes::Attributes,
    backend::{
        auth::{Verdict, check, verdict},
        may_set_header,
    },
    config::Backend,
    filter::Loaded,
    stats::Outcome,
    table::{Action, Auth},
};

const KIND: &str = "AuthPolicy";

impl State {
    pub(super) fn start_auth(&mut self, action: &Arc<Action>, auth: &Auth, loaded: &Loaded, proxy: &dyn Proxy) -> Step {
        self.serve_own_paths(action, auth)?;
        let is_callers = |name: &&String| self.request.header(name).is_some() && may_set_header(name);
        for name in auth.headers.iter().filter(|_| !auth.monitor).filter(is_callers) {
            self.changes.entry(name.clone()).or_insert(None);
        }
        let holds = |request| Expression::all_hold(&auth.when, &Attributes { request, ..self.attributes(proxy) });
        // The `when` of a rule that the request is sent on to may hold for either form of the request.
        let rerouted = self.steps.as_ref().and_then(|steps| steps.rerouted.as_ref());
        match either(rerouted.map_or(Some(false), holds), holds(&self.request)) {
            Some(true) => {
                self.prepare_session(action, auth, proxy)?;
                self.ask_authorino(action, auth, loaded, proxy)
            }
            Some(false) => Step::Continue(()),
            None => {
                record(auth, Outcome::Error, proxy);
                if auth.monitor { Step::Continue(()) } else { Step::Break(Effect::Respond(Response::unavailable())) }
            }
        }
    }

    pub(super) fn ask_authorino(
        &mut self,
        action: &Arc<Action>,
        auth: &Auth,
        loaded: &Loaded,
        proxy: &dyn Proxy,
    ) -> Step {
        let token = self.token(auth);
        self.waiting = Some(Waiting::Auth(action.clone()));
        Step::Break(Effect::Call(check(loaded, auth, &mut self.request, token, proxy)))
    }

    pub(super) fn end_auth(
        &mut self,
        action: &Arc<Action>,
        auth: &Auth,
        reply: Option<&[u8]>,
        backend: &Backend,
        proxy: &dyn Proxy,
    ) -> Step {
        let (backend, verdict) = (&backend.with(auth.call), reply.and_then(verdict));
        let outcome =
            outcome(verdict.as_ref().map(|verdict| matches!(verdict, Verdict::Denied(_))), auth.monitor, backend);
        record(auth, outcome, proxy);
        for policy in auth.policies.iter().filter(|_| outcome == Outcome::WouldDeny) {
            self.note_would_deny(KIND, policy, proxy);
        }
        match verdict {
            _ if auth.monitor => {}
            Some(Verdict::Denied(response)) => {
                self.offer_login(action, auth, &response)?;
                return Step::Break(Effect::Respond(response));
            }
            // Of several checks, the first has the say.
            Some(Verdict::Allowed { headers, exports }) => {
                for (name, value) in headers {
                    // An AuthConfig empties a header that the caller sent, since wasm-shim cannot remove one.
                    let change = self.changes.entry(name).or_insert(None);
                    *change = change.take().or(Some(value).filter(|value| !value.is_empty()));
                }
                match &mut self.exports {
                    Some(earlier) => complete(earlier, exports.unwrap_or_default()),
                    None => self.exports = Some(exports.unwrap_or_default()),
                }
            }
            None if backend.fail_open => {}
            None => return Step::Break(Effect::Respond(Response::unavailable())),
        }
        Step::Continue(())
    }
}

/// Gives exports the values that only later ones have.
fn complete(exports: &mut Struct, later: Struct) {
    for (name, value) in later.fields {
        match (exports.fields.get_mut(&name).map(|own| &mut own.kind), value.kind) {
            (Some(Some(Kind::StructValue(own))), Some(Kind::StructValue(later))) => complete(own, later),
            (Some(_), _) => {}
            (None, kind) => drop(exports.fields.insert(name, prost_types::Value { kind })),
        }
    }
}

/// As CEL's `||`: an error on one side counts unless the other holds.
fn either(one: Option<bool>, other: Option<bool>) -> Option<bool> {
    [one, other].contains(&Some(true)).then_some(true).or(one.and(other))
}

pub(super) fn record(auth: &Auth, outcome: Outcome, proxy: &dyn Proxy) {
    count(proxy, outcome, auth.monitor, KIND, auth.policies.iter().map(|policy| (&**policy, "")));
}
