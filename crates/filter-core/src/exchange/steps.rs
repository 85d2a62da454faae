//! The actions that a request has yet to meet, in order.

use std::sync::Arc;

use crate::{
    HeaderChanges, Proxy, Request,
    filter::{Loaded, Source},
    routing::{index::Candidates, place::Place},
    stats::{Counter, Outcome},
    table::{Action, Stage},
};

/// The most checks of auth for one request. One that would need more gets a 500.
const MAX_CHECKS: usize = 16;

#[derive(Debug)]
pub(super) struct Steps {
    place: Place,
    actions: Vec<Arc<Action>>,
    done: usize,
    has_ended_auth: bool,
    /// Whether the headers have been prepared for counting tokens, after which no limit can be added.
    is_metered: bool,
    /// The request with auth's changes, once those have led to another rule.
    pub(super) rerouted: Option<Request>,
}

impl Steps {
    /// All the actions of each source's likeliest scope, and the auth of every other that may be serving.
    pub(super) fn new(loaded: &Loaded, request: &Request, proxy: &dyn Proxy) -> Self {
        let mut steps = Self {
            place: Place::read(loaded.naming, proxy),
            actions: Vec::new(),
            done: 0,
            has_ended_auth: false,
            is_metered: false,
            rerouted: None,
        };
        for source in &loaded.sources {
            let candidates = source.index.candidates(&steps.place, request, proxy);
            steps.add(source, candidates.likeliest(), proxy);
            if !source.is_auth() {
                steps.add_new(source, candidates.tied(), proxy);
            } else if steps.require(&candidates) {
                proxy.count(Counter::InDoubt);
            }
        }
        steps.actions.sort_by_key(|action| action.stage());
        steps
    }

    /// The stage of the next action. Once auth has ended, `request` gets its changes.
    pub(super) fn peek(
        &mut self,
        loaded: &Loaded,
        request: &mut Request,
        changes: &HeaderChanges,
        proxy: &dyn Proxy,
    ) -> Option<Stage> {
        if !self.has_ended_auth && self.actions.get(self.done).is_none_or(|action| action.stage() > Stage::Auth) {
            self.has_ended_auth = !self.require_after_change(loaded, request, changes, proxy);
            if self.has_ended_auth {
                self.limit_after_change(loaded, request, changes, proxy);
                request.apply(changes);
            }
        }
        self.rest().first().map(|action| action.stage())
    }

    pub(super) fn pop(&mut self) -> Option<Arc<Action>> {
        let action = self.rest().first()?.clone();
        self.done += 1;
        Some(action)
    }

    pub(super) fn rest(&self) -> &[Arc<Action>] {
        self.actions.get(self.done..).unwrap_or_default()
    }

    /// Keeps only some of the actions that are left.
    pub(super) fn retain(&mut self, keeps: impl Fn(&Action) -> bool) {
        let rest = self.actions.split_off(self.done.min(self.actions.len()));
        self.actions.extend(rest.into_iter().filter(|action| keeps(action)));
    }

    /// Headers have been changed for counting tokens, which may lead to a rule with other auth.
    pub(super) fn reopen_auth(&mut self) {
        (self.has_ended_auth, self.is_metered) = (false, true);
    }

    fn add<'a>(&mut self, source: &Source, actions: impl IntoIterator<Item = &'a Arc<Action>>, proxy: &dyn Proxy) {
        for action in actions {
            if **action == Action::Unknown && !source.is_auth() {
                proxy.count(Counter::Total(Outcome::Error));
            } else {
                self.actions.push(action.clone());
            }
        }
    }

    /// Adds another scope's actions, but for those that the request meets already.
    fn add_new<'a>(&mut self, source: &Source, actions: impl Iterator<Item = &'a Arc<Action>>, proxy: &dyn Proxy) {
        for action in actions {
            self.add(source, Some(action).filter(|action| !self.actions.contains(action)), proxy);
        }
    }

    fn sort_rest(&mut self) {
        if let Some(rest) = self.actions.get_mut(self.done..) {
            rest.sort_by_key(|action| action.stage());
        }
    }

    /// Adds the limits of the rule that auth's changes lead to. A caller could otherwise pick its limits by sending such a header.
    fn limit_after_change(&mut self, loaded: &Loaded, request: &Request, changes: &HeaderChanges, proxy: &dyn Proxy) {
        for source in loaded.sources.iter().filter(|source| !source.is_auth()) {
            if self.is_metered || !changes.keys().any(|name| source.index.matches_on(name)) {
                continue;
            }
            let mut rewritten = request.clone();
            rewritten.apply(changes);
            let candidates = source.index.after_change(&self.place, [request, &rewritten], proxy);
            self.add_new(source, candidates.likeliest().iter().chain(candidates.tied()), proxy);
            self.sort_rest();
        }
    }

    /// Changing a header makes Envoy choose the route again, and the filter does not get to see that choice.
    fn require_after_change(
        &mut self,
        loaded: &Loaded,
        request: &Request,
        changes: &HeaderChanges,
        proxy: &dyn Proxy,
    ) -> bool {
        let auth = loaded.sources.iter().find(|source| source.is_auth());
        let Some(auth) = auth.filter(|auth| changes.keys().any(|name| auth.index.matches_on(name))) else {
            return false;
        };
        let mut rewritten = request.clone();
        rewritten.apply(changes);
        let is_added = self.require(&auth.index.after_change(&self.place, [request, &rewritten], proxy));
        self.sort_rest();
        self.rerouted = is_added.then_some(rewritten);
        is_added
    }

    /// Adds the auth of some scopes, and returns whether any of it is new.
    fn require(&mut self, candidates: &Candidates<'_>) -> bool {
        let (before, is_auth) = (self.actions.len(), |action: &&Arc<Action>| action.stage() == Stage::Auth);
        for action in candidates.scopes.iter().copied().flatten().filter(is_auth) {
            if self.actions.contains(action) {
                continue;
            }
            if self.actions.iter().filter(is_auth).count() >= MAX_CHECKS {
                self.actions.push(Arc::new(Action::Unavailable));
                break;
            }
            self.actions.push(action.clone());
        }
        self.actions.len() > before
    }
}
