//! One Gateway's tables, given what Authorino has confirmed and what its scopes had before.

mod place;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_gateway::{
    Action, Exports, FilterOverride, Forms, Layout, Measured, Origin, Provider, Refused, Room, Tables, Usage,
};
use statute_policy::{Coverage, Shares};
use statute_status::{Gap, Obstacle, Outcome, Target};
use statute_topology::GatewayNode;

use crate::{
    AuthRule,
    budget::{self, OverBudget},
    calling::Calling,
    config::policies_of,
    demand::{Demands, bare_listeners},
    stored::{Configs, Stored},
};

/// All that [`Decisions`] depend on.
#[derive(Clone, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct DecisionInputs {
    pub(crate) node: Arc<GatewayNode>,
    pub(crate) provider: Provider,
    /// Whether the Gateway's class is known to be that provider's.
    pub(crate) is_supported: bool,
    pub(crate) forms: Forms,
    pub(crate) room: Room,
    pub(crate) shares: Shares,
    /// Those of the demands' AuthConfigs that Authorino has no room for.
    pub(crate) over_budget: OverBudget,
    pub(crate) demands: Arc<Demands>,
    /// The table that was last published for the Gateway. It is left out where nothing can depend on it.
    pub(crate) earlier: Tables,
    pub(crate) earlier_exports: Arc<Exports>,
    /// The demands' AuthConfigs that Authorino serves as they should be.
    pub(crate) confirmed: Arc<BTreeMap<Arc<str>, Stored>>,
    /// The others that the table names.
    pub(crate) stored: BTreeMap<Arc<str>, Stored>,
    /// Those of them that are about to be given other content.
    pub(crate) rewritten: BTreeSet<Arc<str>>,
    /// Those that name a Secret which they may no longer use.
    pub(crate) revoked: BTreeSet<Arc<str>>,
    pub(crate) unreadable_routes: BTreeSet<Target>,
    /// What blocks every rule. It changes the status and never the actions: auth stays, and fails closed.
    pub(crate) obstacle: Option<Arc<Obstacle>>,
    pub(crate) filter_override: Option<FilterOverride>,
    /// Why no proxy runs the filter, on any listener.
    pub(crate) unfiltered: Option<Arc<Obstacle>>,
    pub(crate) confines_secrets: bool,
    pub(crate) host_guard: bool,
    /// Whether the filter has yet to take the earlier table. It matters only where there are tiers.
    pub(crate) filter_lags: bool,
    /// Whether Authorino may be about to confirm more.
    pub(crate) is_loading: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Decisions {
    /// Whether the filter needs the login service.
    pub(crate) has_sessions: bool,
    pub(crate) tables: Tables,
    pub(crate) exports: Arc<Exports>,
    pub(crate) scopes: Vec<Decision>,
    pub(crate) coverage: Coverage,
    /// The AuthConfigs to write.
    pub(crate) wanted: Arc<Configs>,
    /// Those that must not change until the filter has the table, since a scope is about to leave them.
    pub(crate) frozen: BTreeSet<Arc<str>>,
    /// Whether any scope lacks the auth that its policies ask for.
    pub(crate) provisional: bool,
    /// Whether some of those may be open in the earlier table.
    pub(crate) closes_scopes: bool,
    /// Whether Authorino has confirmed AuthConfigs since, which the tables do not call yet.
    pub(crate) is_behind: bool,
    /// The bytes that the tables and the exports take.
    pub(crate) size: usize,
    /// [`has_sound_when`] of each earlier call, by its AuthConfig, since that parses.
    sound_whens: BTreeMap<Arc<str>, bool>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Decision {
    pub(crate) outcome: Arc<Outcome<AuthRule>>,
    /// The AuthConfig that has, or will have, the rules that are not blocked.
    pub(crate) config: Option<Arc<str>>,
    /// The one that the gateway calls for the scope meanwhile.
    pub(crate) called: Option<Arc<str>>,
    /// Set if there is no room for the policies here. The scope is then denied, or not monitored.
    pub(crate) no_room: Option<Gap>,
}

struct Attempt<'a> {
    inputs: &'a DecisionInputs,
    decisions: Decisions,
}

impl Measured for Attempt<'_> {
    fn size(&self) -> usize {
        self.inputs.room.place(&self.inputs.node, &self.decisions.tables, &self.decisions.exports).size()
    }

    fn usage(&self) -> Usage {
        self.inputs.room.place(&self.inputs.node, &self.decisions.tables, &self.decisions.exports).usage()
    }
}

impl Decisions {
    /// The same, with other AuthConfigs to write.
    pub(crate) fn wanting(&self, wanted: Configs) -> Self {
        Self { wanted: wanted.into(), ..self.clone() }
    }

    /// Whether these, which were made from `known`, leave out some of the AuthConfigs that are `confirmed` by now.
    pub(crate) fn lag(&self, known: &DecisionInputs, confirmed: &BTreeMap<Arc<str>, Stored>) -> bool {
        self.is_behind || confirmed.len() > known.confirmed.len()
    }

    fn add(&mut self, mut scopes: Vec<Decision>, obstacle: Option<&Arc<Obstacle>>) {
        for decision in scopes.iter_mut().filter(|_| obstacle.is_some()) {
            Arc::make_mut(&mut decision.outcome).block(|_| obstacle.cloned());
        }
        self.scopes.extend(scopes);
    }
}

impl DecisionInputs {
    /// The `last` decisions stand if all that is new is that they have been published. While Authorino is loading, they also
    /// stay behind what it has confirmed.
    pub(crate) fn revise(&self, last: Option<(&Self, &Decisions)>) -> Decisions {
        let Some((known, last)) = last else { return self.decide() };
        let is_behind = last.lag(known, &self.confirmed);
        // Tiers, held scopes and frozen AuthConfigs may take a further step once the table is out.
        let awaits_table = self.demands.has_plans || self.demands.has_holds || !last.frozen.is_empty();
        let has_lost_none = || known.confirmed.keys().all(|name| self.confirmed.contains_key(name));
        let is_published = (&last.tables, &last.exports) == (&self.earlier, &self.earlier_exports);

        let inputs = Self { is_loading: known.is_loading, ..self.clone() };
        let stands = if is_behind {
            self.is_loading
                && !awaits_table
                && has_lost_none()
                && inputs.with_table_of(known).with_configs_of(known) == *known
        } else if is_published && !awaits_table {
            inputs.with_table_of(known) == *known
        } else {
            inputs == *known
        };
        if stands { Decisions { is_behind, ..last.clone() } } else { self.decide() }
    }

    /// These inputs, with what was published when `other` were taken.
    fn with_table_of(self, other: &Self) -> Self {
        Self { earlier: other.earlier.clone(), earlier_exports: other.earlier_exports.clone(), ..self }
    }

    /// These inputs, with the AuthConfigs as they were then.
    fn with_configs_of(self, other: &Self) -> Self {
        Self { confirmed: other.confirmed.clone(), stored: other.stored.clone(), ..self }
    }

    /// A namespace that is past its share loses its monitor policies, and then its newest.
    fn decide(&self) -> Decisions {
        let lay_out = |refused: &Refused| Attempt { inputs: self, decisions: self.decide_without(refused) };
        let (attempt, _, size) =
            budget::claims(&self.node, &self.demands).fit(self.room.budget(), &self.shares, lay_out);
        let mut decisions = attempt.decisions;
        decisions.scopes.shrink_to_fit();
        let outcomes = decisions.scopes.iter().map(|scope| &scope.outcome);
        decisions.coverage = Coverage::of(outcomes.filter(|outcome| outcome.scope().route().is_some()));
        Decisions { size, exports: decisions.exports.compact().into(), sound_whens: BTreeMap::new(), ..decisions }
    }

    fn decide_without(&self, refused: &Refused) -> Decisions {
        let (node, mut decisions) = (&self.node, Decisions::default());
        let (earlier, exports) = (self.earlier.detached(), self.earlier_exports.compact());
        let (mut listeners, mut rules) = (Vec::new(), Vec::new());
        let are_scopes = bare_listeners(node, self.is_supported.then_some(self.provider));
        for ((listener, place), is_scope) in node.http_listeners().zip(&self.demands.listeners).zip(are_scopes) {
            let had = || earlier.actions_of_listener(node, self.provider, listener);
            let (actions, scopes) = self.settle(place, (&had, &exports), refused, &mut decisions);
            if is_scope {
                decisions.add(scopes, self.obstacle.as_ref().or(self.unfiltered.as_ref()));
            }
            listeners.push((&**listener, actions));
        }
        for ((attachment, rule), place) in node.rules().zip(&self.demands.rules) {
            let had = || earlier.actions_of_rule(node, self.provider, attachment, rule);
            let obstacle =
                self.obstacle.clone().or_else(|| self.filter_override.as_ref()?.obstacle_to(attachment, rule));
            let (actions, scopes) = self.settle(place, (&had, &exports), refused, &mut decisions);
            decisions.add(scopes, obstacle.as_ref());
            rules.push(actions);
        }

        let layout = Layout { site: node, provider: self.provider, rules, listeners };
        let calls = layout.rules.iter().chain(layout.listeners.iter().map(|(_, own)| own)).flat_map(|own| &**own);
        let mut called = calls.filter_map(Action::call).filter_map(|call| self.stored(&call.scope));
        decisions.has_sessions = called.any(|stored| Calling::of(&stored.meta).session.is_some());
        let origin = |call: &_| self.origin(call);
        let tables = layout.tables(self.forms, &earlier, &self.unreadable_routes, refused, &origin);

        decisions.tables = if self.host_guard { tables.guarded() } else { tables };
        decisions
    }

    fn origin(&self, call: &statute_gateway::Call) -> Origin {
        let mut origin = Origin::default();
        if let Some(stored) = self.stored(&call.scope) {
            origin.policies = policies_of(&stored.meta, call.service.is_monitor());
            Calling { options: origin.call, session: origin.session } = Calling::of(&stored.meta);
            origin.headers = stored.readable().map(|body| body.headers.clone()).unwrap_or_default();
        }
        origin
    }

    fn stored(&self, name: &str) -> Option<&Stored> {
        self.confirmed.get(name).or_else(|| self.stored.get(name))
    }
}
