//! Keeps each Gateway's decisions, and says when to make them anew.
//!
//! Each new table costs the proxies an update. So while Authorino is loading AuthConfigs, the last table stays for a moment.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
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

/// How long a loaded AuthConfig waits for the others, which may be another tenant's.
const LONGEST_BEHIND: Duration = Duration::from_secs(1);

/// The most AuthConfigs to write ahead of a denial. If their writes hang, they leave it a writer.
const FEW: usize = 4;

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
}

pub(crate) struct Decider {
    decisions: Memo<Key, DecisionInputs, Decisions>,
    /// One for all Gateways, so that further policies do not prolong the wait.
    since_new_policy: Grace<()>,
    /// By Gateway and its number of confirmed AuthConfigs.
    since_confirmation: Grace<(Key, usize)>,
    since_behind: Grace<Key>,
}

pub(crate) struct Decided {
    /// One for each Gateway.
    pub(crate) decisions: Vec<Arc<Decisions>>,
    /// Whether some are from before the latest policies.
    pub(crate) is_postponed: bool,
}

impl Default for Decider {
    fn default() -> Self {
        Self {
            decisions: Memo::default(),
            since_new_policy: Grace::new(LOADING),
            since_confirmation: Grace::new(LOADING),
            since_behind: Grace::new(LONGEST_BEHIND),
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
        let mut postponed = if may_wait { self.postponed(demanded, view, pass) } else { HashMap::new() };
        let is_postponed = !postponed.is_empty();
        let decide = |gateway: &Demanded<'_>| {
            postponed.remove(gateway.node.key()).unwrap_or_else(|| {
                let is_loading = may_wait && self.is_loading(gateway, pass);
                let may_leave = !rewritten.is_empty()
                    && self
                        .at_rest(gateway.node, view)
                        .is_none_or(|(known, _)| !Arc::ptr_eq(&gateway.demands, &known.demands));
                let inputs = inputs(gateway, configs, (&rewritten, may_leave), is_loading, view);
                self.decisions.revise(gateway.node.key(), inputs, DecisionInputs::revise)
            })
        };
        let decisions = demanded.iter().map(decide).collect();
        self.since_new_policy.sweep();
        self.since_confirmation.sweep();
        self.since_behind.sweep();
        if !is_postponed {
            self.decisions.sweep();
        }
        Decided { decisions, is_postponed }
    }

    /// For [`LOADING`], the last decisions of each Gateway that was at rest, and now lacks only new AuthConfigs.
    fn postponed(
        &mut self,
        demanded: &[Demanded<'_>],
        view: &View<'_>,
        pass: &mut Pass<'_>,
    ) -> HashMap<Key, Arc<Decisions>> {
        let standing = |Demanded { node, demands, .. }: &Demanded<'_>| {
            // A table that is yet to be published may open a route that the new policy is for.
            let (known, last) = self.at_rest(node, view)?;
            let stands = Arc::ptr_eq(node, &known.node) && !Arc::ptr_eq(demands, &known.demands);
            stands.then(|| (node.key().clone(), Arc::new(last.wanting(demands.configs.clone()))))
        };
        let all: HashMap<_, _> =
            demanded.iter().filter(|gateway| gateway.awaits_authorino()).filter_map(standing).collect();
        let unwritten: usize = demanded.iter().map(|gateway| gateway.loading.unwritten.len()).sum();
        if !all.is_empty() && unwritten <= FEW && self.since_new_policy.lasts((), pass) { all } else { HashMap::new() }
    }

    /// A Gateway's last decisions, if Authorino had all that they wanted and they are published.
    fn at_rest(&self, node: &GatewayNode, view: &View<'_>) -> Option<(&DecisionInputs, &Decisions)> {
        self.decisions.peek(node.key()).filter(|(known, last)| {
            let published = view.filters.published_tables(node);
            known.confirmed.len() == known.demands.configs.len()
                && (last.tables == published || (last.tables.is_empty() && published.is_empty()))
        })
    }

    /// Whether it is worth waiting for Authorino to confirm more.
    fn is_loading(&mut self, gateway: &Demanded<'_>, pass: &mut Pass<'_>) -> bool {
        let (key, confirmed) = (gateway.node.key(), &gateway.loading.confirmed);
        let is_behind = self.decisions.peek(key).is_some_and(|(known, last)| last.lag(known, confirmed));
        gateway.awaits_authorino()
            && self.since_confirmation.lasts((key.clone(), confirmed.len()), pass)
            && (!is_behind || self.since_behind.lasts(key.clone(), pass))
    }
}

/// `may_leave` says whether some scope may be leaving an AuthConfig that is to be `rewritten`.
fn inputs(
    gateway: &Demanded<'_>,
    configs: &StoredConfigs,
    (rewritten, may_leave): (&HashSet<&Arc<str>>, bool),
    is_loading: bool,
    view: &View<'_>,
) -> DecisionInputs {
    let (Demanded { node, demands, over_budget, loading }, View { caches, topology, filters }) = (gateway, view);
    let has_past =
        may_leave || !gateway.is_confirmed() || demands.has_plans || !topology.unreadable_routes().is_empty();
    let (earlier, earlier_exports) =
        if has_past { (filters.published_tables(node), filters.exports(node)) } else { Default::default() };
    let called = || earlier.calls().map(|call| &call.scope);
    let unconfirmed = called().filter(|name| !loading.confirmed.contains_key(*name));
    let stored: BTreeMap<_, _> =
        unconfirmed.filter_map(|name| Some((name.clone(), configs.get(name)?.clone()))).collect();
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
        revoked: stored
            .iter()
            .filter(|(_, config)| view.is_revoked(&config.meta))
            .map(|(name, _)| name.clone())
            .collect(),
        stored,
        unreadable_routes: topology.unreadable_routes().clone(),
        obstacle: view.obstacle().or_else(|| filters.provider(node).err()),
        filter_override: filters.filter_override(node),
        confines_secrets: caches.flags.confine_secrets,
        host_guard: caches.flags.host_guard,
        rewritten: called().filter(|name| rewritten.contains(name)).cloned().collect(),
        filter_lags: demands.has_plans && filters.lags(node),
        is_loading,
        demands: demands.clone(),
        earlier_exports,
        earlier,
    }
}
