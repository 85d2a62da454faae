//! Keeps each Gateway's decisions, and says when to make them anew.
//!
//! Each new table costs the proxies an update. So while Authorino is loading AuthConfigs, the last table stays for a moment.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use statute_object::{Grace, Key, Memo, Pass};
use statute_topology::GatewayNode;

use crate::{
    budget::OverBudget,
    caches::View,
    decide::{DecisionInputs, Decisions},
    demand::Demands,
    stored::{Loading, StoredConfigs},
};

/// How long Authorino has for the next AuthConfig. If it is in time for a new policy's, no caller gets a 500.
const LOADING: Duration = Duration::from_millis(50);

/// What one Gateway's policies ask for, and how much of it Authorino has.
pub(crate) struct Demanded<'a> {
    pub(crate) node: &'a Arc<GatewayNode>,
    pub(crate) demands: Arc<Demands>,
    pub(crate) over_budget: OverBudget,
    pub(crate) loading: Arc<Loading>,
}

impl Demanded<'_> {
    /// Whether every scope can have just what its policies ask for, so that it does not matter what it had.
    pub(crate) fn is_confirmed(&self) -> bool {
        !self.demands.has_holds && self.loading.confirmed.len() == self.demands.configs.len()
    }

    /// Whether Authorino's confirmation is all that it lacks.
    fn awaits_authorino(&self) -> bool {
        !self.is_confirmed() && !self.demands.has_holds && self.over_budget.is_empty()
    }

    /// Whether the policies have come to ask for AuthConfigs that Authorino lacks, on routes that were as they should be.
    fn only_adds_to(&self, known: &DecisionInputs) -> bool {
        self.awaits_authorino()
            && Arc::ptr_eq(self.node, &known.node)
            && !Arc::ptr_eq(&self.demands, &known.demands)
            && known.confirmed.len() == known.demands.configs.len()
    }
}

pub(crate) struct Decider {
    decisions: Memo<Key, DecisionInputs, Decisions>,
    /// One for all Gateways, so that their waits do not add up.
    since_new_policies: Grace<()>,
    /// By Gateway and its number of confirmed AuthConfigs.
    since_confirmation: Grace<(Key, usize)>,
}

pub(crate) struct Decided {
    /// One for each Gateway.
    pub(crate) decisions: Vec<Arc<Decisions>>,
    /// Whether some are from before the latest policies, which then cannot be judged.
    pub(crate) is_postponed: bool,
}

impl Default for Decider {
    fn default() -> Self {
        Self {
            decisions: Memo::default(),
            since_new_policies: Grace::new(LOADING),
            since_confirmation: Grace::new(LOADING),
        }
    }
}

impl Decider {
    /// Unless the pass `may_wait`, all decisions are up to date.
    pub(crate) fn decide(
        &mut self,
        demanded: &[Demanded<'_>],
        configs: &StoredConfigs,
        may_wait: bool,
        view: &View<'_>,
        pass: &mut Pass<'_>,
    ) -> Decided {
        let rewritten: HashSet<_> = demanded.iter().flat_map(|gateway| &gateway.loading.rewritten).collect();
        // Before an AuthConfig is rewritten, every Gateway must have said whether it is frozen.
        let may_wait = may_wait && rewritten.is_empty();
        let mut postponed: HashMap<_, _> = demanded.iter().filter_map(|gateway| self.postponed(gateway)).collect();
        let is_postponed = may_wait && !postponed.is_empty() && self.since_new_policies.lasts((), pass);
        let decide = |gateway: &Demanded<'_>| {
            let key = gateway.node.key();
            postponed.remove(key).filter(|_| is_postponed).unwrap_or_else(|| {
                let is_loading = may_wait
                    && gateway.awaits_authorino()
                    && self.since_confirmation.lasts((key.clone(), gateway.loading.confirmed.len()), pass);
                let inputs = DecisionInputs { is_loading, ..inputs(gateway, configs, &rewritten, view) };
                self.decisions.revise(key, inputs, DecisionInputs::revise)
            })
        };
        let decisions = demanded.iter().map(decide).collect();
        self.since_new_policies.sweep();
        self.since_confirmation.sweep();
        if !is_postponed {
            self.decisions.sweep();
        }
        Decided { decisions, is_postponed }
    }

    /// The last decisions of a Gateway that lacks only new AuthConfigs, with those among the wanted.
    fn postponed<'a>(&self, gateway: &Demanded<'a>) -> Option<(&'a Key, Arc<Decisions>)> {
        let key = gateway.node.key();
        let (_, last) = self.decisions.peek(key).filter(|(known, _)| gateway.only_adds_to(known))?;
        Some((key, Arc::new(Decisions { wanted: Arc::new(gateway.demands.configs.clone()), ..last.clone() })))
    }
}

fn inputs(
    gateway: &Demanded<'_>,
    configs: &StoredConfigs,
    rewritten: &HashSet<&Arc<str>>,
    view: &View<'_>,
) -> DecisionInputs {
    let (Demanded { node, demands, over_budget, loading }, View { caches, topology, filters }) = (gateway, view);
    let has_past = !gateway.is_confirmed() || demands.has_plans || !topology.unreadable_routes().is_empty();
    let (earlier, earlier_exports) =
        if has_past { (filters.published_tables(node), filters.exports(node)) } else { Default::default() };
    let called = || earlier.calls().map(|call| &call.scope);
    let unconfirmed = called().filter(|name| !loading.confirmed.contains_key(*name));
    DecisionInputs {
        node: Arc::clone(node),
        provider: filters.order(node),
        is_supported: filters.provider(node).is_ok(),
        forms: filters.forms(node),
        room: filters.room_on(node, &caches.flags.shares),
        shares: caches.flags.shares.clone(),
        over_budget: over_budget.clone(),
        unfiltered: filters.unfiltered(node),
        confirmed: loading.confirmed.clone(),
        stored: unconfirmed.filter_map(|name| Some((name.clone(), configs.get(name)?.clone()))).collect(),
        unreadable_routes: topology.unreadable_routes().clone(),
        obstacle: view.obstacle().or_else(|| filters.provider(node).err()),
        filter_override: filters.filter_override(node),
        confines_secrets: caches.flags.confine_secrets,
        host_guard: caches.flags.host_guard,
        rewritten: called().filter(|name| rewritten.contains(name)).cloned().collect(),
        filter_lags: demands.has_plans && filters.lags(node),
        is_loading: false,
        demands: demands.clone(),
        earlier_exports,
        earlier,
    }
}
