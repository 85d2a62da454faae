//! The limits' share of one Gateway's filter, within the size that a fragment may have.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use statute_gateway::{Action, Call, Forms, Layout, Origin, Provider, Tables};
use statute_object::{Key, json_size};
use statute_status::Target;
use statute_topology::GatewayNode;

use crate::{Assessment, entry::LimitId};

/// All that a [`Share`] depends on.
#[derive(PartialEq)]
pub(crate) struct ShareInputs {
    pub(crate) node: Arc<GatewayNode>,
    pub(crate) provider: Provider,
    pub(crate) forms: Forms,
    pub(crate) assessment: Arc<Assessment>,
    /// The most bytes of the table.
    pub(crate) room: usize,
    /// The limits that Limitador lacks. The filter does not refer to them.
    pub(crate) absent: BTreeSet<LimitId>,
    pub(crate) unreadable_routes: BTreeSet<Target>,
    /// What is published, if there are unreadable routes whose rows must be taken from it.
    pub(crate) earlier: Tables,
}

#[derive(Default)]
pub(crate) struct Share {
    pub(crate) tables: Tables,
    /// The policies that there was no room for.
    pub(crate) left_out: BTreeSet<Key>,
}

impl ShareInputs {
    /// Leaves out monitor policies and then the newest until the rest fit. One that could not fit even alone goes first.
    pub(crate) fn share(&self) -> Share {
        let mut left_out = BTreeSet::new();
        let mut tables = self.tables(&left_out);
        let mut excess = tables.size(None).saturating_sub(self.room);
        let mut costs = if excess > 0 { self.costs() } else { Vec::new() };
        while excess > 0
            && let Some((policy, cost)) = costs.pop()
        {
            left_out.insert(policy.clone());
            excess = excess.saturating_sub(cost);
            if excess == 0 || costs.is_empty() {
                tables = self.tables(&left_out);
                excess = tables.size(None).saturating_sub(self.room);
            }
        }
        Share { tables, left_out }
    }

    fn tables(&self, left_out: &BTreeSet<Key>) -> Tables {
        let actions = self.assessment.scopes.iter().map(|scope| {
            let admitted = scope.calls.iter().filter(|(source, _)| !left_out.contains(&source.key));
            admitted.filter_map(|(_, action)| self.without_absent(action.clone())).collect()
        });
        Layout { site: &self.node, provider: self.provider, rules: actions.collect(), listeners: Vec::new() }.tables(
            self.forms,
            &self.earlier,
            &self.unreadable_routes,
            &|call| self.origin(call),
        )
    }

    /// All the limits of a call are one policy's.
    fn origin(&self, call: &Call) -> Origin {
        let id = call.conditional_data.first().and_then(|item| LimitId::of(&call.scope, item));
        let mut origin = Origin::default();
        origin.policies.extend(id.and_then(|id| self.assessment.limits.get(&id)).map(|own| own.source.key.to_string()));
        origin
    }

    fn without_absent(&self, mut action: Call) -> Option<Action> {
        if !self.absent.is_empty() {
            let is_there = |item: &_| LimitId::of(&action.scope, item).is_none_or(|id| !self.absent.contains(&id));
            action.conditional_data = action.conditional_data.into_iter().filter(is_there).collect();
        }
        (!action.conditional_data.is_empty()).then_some(Action::Call(action))
    }

    /// About how many bytes each policy's rows take, with the one to leave out first at the end.
    fn costs(&self) -> Vec<(&Key, usize)> {
        /// What a row takes beside its actions, on a typical route.
        const ROW: usize = 150;
        let mut costs = BTreeMap::new();
        let mut counted = HashSet::new();
        for scope in &self.assessment.scopes {
            // Listeners share a rule's rows.
            for (source, action) in scope.calls.iter().filter(|(_, action)| {
                counted.insert((scope.outcomes.first().and_then(|outcome| outcome.scope().rule()), action))
            }) {
                *costs.entry((source.mode, source.seniority())).or_default() += json_size(action) + ROW;
            }
        }
        let mut costs: Vec<_> = costs.into_iter().collect();
        costs.sort_by_key(|((mode, _), cost)| (*cost > self.room, *mode));
        costs.into_iter().map(|((_, (_, policy)), cost)| (policy, cost)).collect()
    }
}
