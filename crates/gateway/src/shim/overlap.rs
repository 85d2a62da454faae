//! Where we cannot be sure which of two overlapping rules serves a request, the request must pass the auth of both.

use statute_topology::Hostname;

use crate::{Action, Row, provider::route_order::Uncertainty};

/// The most rows that may be added for one rule's match. Past that its requests get a 500.
const MAX_RIVALS: usize = 64;

/// One match of one rule on one listener, under one hostname.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) row: Row,
    pub(crate) port: u16,
    pub(crate) listener: Hostname,
    pub(crate) host: Hostname,
    /// Whether `host`, and not `listener`, ranks it against other listeners' rows.
    pub(crate) by_route: bool,
    pub(crate) uncertainty: Uncertainty,
}

impl Candidate {
    fn auth(&self) -> impl Iterator<Item = &Action> {
        self.row.actions.iter().filter(|action| action.is_auth())
    }

    /// Whether a request that fits both may be served by a later one.
    fn may_yield_to(&self, later: &Self) -> bool {
        let in_other_list = later.uncertainty.lists.iter().any(|list| !self.uncertainty.lists.contains(list))
            && (&self.host, &self.listener) == (&later.host, &later.listener)
            // Across the lists, a match of everything goes last.
            && (self.row.when.is_empty() || !later.row.when.is_empty());
        // What no route takes gets a 404, so a listener's catch-all stands for no backend.
        (self.uncertainty.may_be_skipped || later.uncertainty.may_go_first || in_other_list)
            && later.row.route.is_some()
    }

    /// The rows that must stand before this one, so that its requests also get the auth of whatever else may serve them.
    fn rows_for_rivals(&self, later: &[&Self]) -> Vec<Row> {
        let mut rivals: Vec<_> =
            later.iter().filter(|later| self.may_yield_to(later) && self.row.may_overlap(&later.row)).collect();
        let is_lacking = |action: &Action| !self.row.actions.contains(action);
        rivals.truncate(rivals.iter().rposition(|rival| rival.auth().any(is_lacking)).map_or(0, |last| last + 1));
        let mut rows = Vec::new();
        let mut rest = rivals.as_slice();
        while let Some((rival, behind)) = rest.split_first() {
            if rows.len() == MAX_RIVALS {
                rows.push(Row { actions: [Action::unavailable()].into(), ..self.row.clone() });
                break;
            }
            let both = self.row.and(&rival.row);
            let instead = behind.iter().filter(|other| rival.may_yield_to(other) && both.may_overlap(&other.row));
            let mut actions = Vec::new();
            // The rule's own call comes last, since limits read what the last call exports.
            for action in [rival].into_iter().chain(instead).flat_map(|other| other.auth()) {
                if is_lacking(action) && !actions.contains(action) {
                    actions.push(action.clone());
                }
            }
            actions.extend(self.row.actions.iter().cloned());
            rows.push(Row { when: both.when, actions: actions.into(), route: self.row.route.clone() });
            rest = if rival.row.covers(&self.row) { &[] } else { behind };
        }
        rows
    }
}

/// The rows of candidates that are in order.
pub(crate) fn rows(mut candidates: &[&Candidate]) -> Vec<Row> {
    let lists = candidates.iter().map(|candidate| &candidate.uncertainty.lists).filter(|lists| !lists.is_empty());
    let is_certain =
        candidates.iter().all(|candidate| !candidate.uncertainty.may_be_skipped && !candidate.uncertainty.may_go_first)
            && lists.clone().zip(lists.skip(1)).all(|(one, next)| one == next);
    let is_settled = is_certain || candidates.iter().all(|candidate| candidate.auth().next().is_none());
    let mut rows = Vec::with_capacity(candidates.len());
    while let Some((candidate, later)) = candidates.split_first() {
        if !is_settled && candidate.row.route.is_some() {
            rows.extend(candidate.rows_for_rivals(later));
        }
        rows.push(candidate.row.clone());
        candidates = later;
    }
    rows
}
