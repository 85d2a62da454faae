//! One pass from AuthPolicies to AuthConfigs, fragments and verdicts.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use statute_gateway::Source;
use statute_object::{Body, Grace, Key, Memo, Meta, Pass, Resource, Write};
use statute_policy::{Controller, Deployment, Flags, Policies, Report, Reporter, Watches, by_key};
use statute_status::Gap;
use statute_topology::{GatewayNode, GatewayPolicies};

use crate::{
    AuthPolicy, AuthRule,
    auth_config::AuthConfig,
    budget::{self, OverBudget},
    caches::{AuthCaches, AuthFlags, View},
    config::KUADRANT,
    decide::Decisions,
    decider::{Decided, Decider, Demanded},
    demand::{Auth, DemandInputs, Demands, PolicyIndexes},
    evidence::Progress,
    exposure::{self, Exposure, Series},
    frozen::Frozen,
    secrets::{self, Secrets},
    stored::{Loading, StoredConfigs},
};

/// While a Gateway has more AuthConfigs to write, its fragment is not rewritten for each that Authorino has loaded.
const MANY: usize = 16;

/// The most AuthConfigs whose writes one pass plans, not counting those that were refused. Each holds its whole body.
const MAX_PLANNED: usize = 1000;

/// Programs Authorino and the gateways' filters.
pub struct AuthController {
    indexes: PolicyIndexes,
    configs: StoredConfigs,
    secret_names: Memo<Key, GatewayPolicies<AuthRule>, BTreeSet<Arc<str>>>,
    demands: Memo<Key, DemandInputs, Demands>,
    over_budget: Memo<(), Vec<Arc<Demands>>, OverBudget>,
    loading: Memo<Key, (Arc<Demands>, OverBudget), Loading>,
    decider: Decider,
    open_rules: Memo<Key, (Arc<GatewayNode>, Exposure), Vec<Series>>,
    reporter: Reporter<AuthRule, Progress>,
    /// The new policies that some Gateway's decisions do not take in yet, and that so cannot be judged.
    withheld: BTreeSet<Key>,
    unused: Grace<Key>,
    frozen: Frozen,
}

impl Controller for AuthController {
    type Kind = AuthPolicy;
    type Flags = AuthFlags;
    type Caches = AuthCaches;

    fn watch(flags: AuthFlags, common: &Flags, watches: &mut Watches) -> AuthCaches {
        AuthCaches::watch(flags, common, watches)
    }

    fn lead(caches: &AuthCaches) -> Self {
        Self {
            indexes: PolicyIndexes::default(),
            configs: StoredConfigs::new(caches.flags.authorino.namespace.clone()),
            secret_names: Memo::default(),
            demands: Memo::default(),
            over_budget: Memo::default(),
            loading: Memo::default(),
            decider: Decider::default(),
            open_rules: Memo::default(),
            reporter: Reporter::default(),
            withheld: BTreeSet::new(),
            unused: Grace::new(caches.grace_period),
            frozen: Frozen::new(caches.grace_period),
        }
    }

    fn stand_by(caches: &AuthCaches) {
        caches.filters.end_term();
    }

    fn objects_to_retiring(caches: &AuthCaches) -> Option<String> {
        caches.filters.objects_to_retiring(&caches.topology.current())
    }

    fn reconcile(
        &mut self,
        caches: &AuthCaches,
        policies: Policies<AuthPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<AuthPolicy> {
        self.reporter = Reporter::default();
        self.reconcile_changes(caches, &by_key(policies), pass)
    }

    fn retract(&mut self) {
        self.reporter.retract();
    }

    fn reconcile_changes(&mut self, caches: &AuthCaches, policies: &[Auth], pass: &mut Pass<'_>) -> Report<AuthPolicy> {
        let topology = caches.topology.current();
        let view = View { caches, filters: caches.filters.as_seen_on(&topology, Source::Auth), topology };
        let mut changed = self.indexes.update(policies, &caches.tiers.all(), &view.topology);
        let demanded = self.demand(&view);
        let may_wait = self.reporter.may_withhold(&changed);
        let Decided { decisions, is_postponed } = self.decider.decide(&demanded, &self.configs, may_wait, &view, pass);
        let decided: Vec<_> = demanded.iter().zip(decisions).collect();
        let wanted = decided.iter().map(|(gateway, decisions)| (gateway.node.key().clone(), decisions.wanted.clone()));
        self.configs.want(wanted.collect());
        budget::CONFIGS.report("authconfigs", None, self.configs.wanted_bytes, pass);
        self.report_open_rules(&demanded, &view, pass);

        // A filter goes before any AuthConfig, as does a fragment that denies where auth is yet to come.
        let (mut progress, mut later) = (Vec::new(), HashMap::new());
        for (gateway, decisions) in &decided {
            let (key, first) = (gateway.node.key(), pass.writes.len());
            progress.push((key, self.program(gateway, decisions, &view, pass)));
            let can_follow =
                |write: &mut Write| !decisions.closes_scopes && write.address.resource == Resource::CONFIG_MAP;
            if gateway.loading.unwritten.len() > MANY {
                later.insert(key, pass.writes.extract_if(first.., can_follow).collect());
            }
        }
        self.write_configs(&decided, later, &view, pass);
        view.filters.sweep(&view.topology, pass);
        let is_current = |(gateway, (_, progress)): &(&Demanded<'_>, &(_, Progress))| {
            gateway.is_confirmed()
                && progress.filter.is_none()
                && view.topology.unreadable_routes().is_empty()
                && !view.filters.has_stray_filter(gateway.node)
        };
        let current = demanded.iter().zip(&progress).filter(is_current).map(|(gateway, _)| gateway.node.key());
        self.collect(&current.collect(), &view, pass);

        self.configs.sweep();
        self.secret_names.sweep();
        self.demands.sweep();
        self.loading.sweep();
        self.open_rules.sweep();
        if is_postponed {
            self.withheld.append(&mut changed);
        } else {
            changed.append(&mut self.withheld);
        }
        let mut report = self.reporter.changes(self.indexes.valid.index(), changed, progress);
        report.verdicts.retain(|policy, _| !self.withheld.contains(policy));
        report
    }
}

impl AuthController {
    fn demand<'a>(&mut self, view: &'a View<'_>) -> Vec<Demanded<'a>> {
        let AuthCaches { flags, secrets, configs, .. } = view.caches;
        // An unreadable Gateway is still being served, so its filter stays as it is.
        let nodes: Vec<_> = view.topology.gateways().filter(|node| node.gateway.body.is_ok()).collect();
        let demand = |node: &&Arc<GatewayNode>| {
            let mut inputs = DemandInputs::new(node, &self.indexes);
            inputs.has_shim = view.filters.forms(node).has_shim();
            let names = self.secret_names.get(node.key(), self.indexes.valid.on(node), secrets::names_in);
            inputs.secrets =
                Some(Secrets::new(&names, &flags.authorino.namespace, &secrets.all(), flags.confine_secrets));
            self.demands.revise(node.key(), inputs, |inputs, last| Demands::new(inputs, last, &self.indexes))
        };
        let all: Vec<_> = nodes.iter().map(demand).collect();
        let over_budget = self.over_budget.get(&(), all.clone(), |all| budget::over_budget(all, &flags.shares));

        let changed = self.configs.observe(configs);
        self.loading.forget(|(demands, _)| changed.iter().any(|name| demands.configs.contains_key(name)));
        let with_loading = |(node, demands): (&'a Arc<GatewayNode>, Arc<Demands>)| {
            let own = over_budget.iter().filter(|(name, _)| demands.configs.contains_key(*name));
            let over_budget: OverBudget = own.map(|(name, excess)| (name.clone(), excess.clone())).collect();
            let inputs = (demands.clone(), over_budget.clone());
            let loading =
                self.loading.get(node.key(), inputs, |(demands, refused)| self.configs.loading(demands, refused));
            Demanded { node, demands, over_budget, loading }
        };
        nodes.into_iter().zip(all).map(with_loading).collect()
    }

    fn report_open_rules(&mut self, demanded: &[Demanded<'_>], view: &View<'_>, pass: &mut Pass<'_>) {
        let lost = exposure::lost_targets(self.indexes.valid.index());
        let open = demanded.iter().map(|&Demanded { node, ref demands, .. }| {
            let (unsupported, filter_override) =
                (view.filters.provider(node).err(), view.filters.filter_override(node));
            let exposure = Exposure { demands: demands.clone(), lost: lost.clone(), unsupported, filter_override };
            self.open_rules.get(node.key(), (node.clone(), exposure), |(node, exposure)| {
                exposure.open_rules(node).into_iter().map(Series::from).collect()
            })
        });
        exposure::report(open.collect::<Vec<_>>().iter().flat_map(|open| open.iter()), pass);
    }

    /// Publishes a Gateway's table, and composes its filter.
    fn program(
        &self,
        gateway: &Demanded<'_>,
        decisions: &Arc<Decisions>,
        view: &View<'_>,
        pass: &mut Pass<'_>,
    ) -> Progress {
        let (node, View { caches, filters, .. }) = (gateway.node, view);
        filters.room_on(node, &caches.flags.shares).report(node.key(), decisions.size, pass);
        let scopes = if gateway.is_confirmed() { &[][..] } else { &decisions.scopes };
        let configs = scopes.iter().enumerate().filter_map(|(position, scope)| {
            let name = scope.config.as_ref().filter(|name| !gateway.loading.confirmed.contains_key(*name))?;
            Some((position, self.configs.awaited(name, scope.called.as_ref(), pass)?))
        });
        let behind = decisions
            .is_behind
            .then(|| Gap::lag(format!("the filter of {} waits for Authorino to load more AuthConfigs", node.target)));
        Progress {
            configs: configs.collect(),
            rollout: Deployment::awaited(
                &caches.flags.authorino,
                caches.deployment.get(&caches.flags.authorino).as_deref(),
            ),
            filter: Gap::worse(filters.offer(node, view.offer(node, decisions), pass), behind),
            proxies: filters.unserved(node),
            monitors: filters.monitors_shed(node),
            decisions: decisions.clone(),
        }
    }

    /// One Gateway's after another's, so that few filters change at a time. The one that needs the fewest goes first.
    /// Each one's are followed by the writes that it has left for `later`.
    fn write_configs(
        &mut self,
        decided: &[(&Demanded<'_>, Arc<Decisions>)],
        mut later: HashMap<&Key, Vec<Write>>,
        view: &View<'_>,
        pass: &mut Pass<'_>,
    ) {
        let mut left_out = self.frozen.update(decided, view, pass);
        let mut gateways: Vec<_> = decided.iter().collect();
        gateways.sort_by_key(|(gateway, _)| gateway.loading.unwritten.len());
        let (is_installed, mut planned) = (view.caches.configs.is_installed(), 0);
        for (gateway, decisions) in gateways {
            for config in gateway.loading.unwritten.iter().filter(|_| is_installed) {
                let is_refused = pass.refusal(&AuthConfig::RESOURCE.at(self.configs.key(&config.name))).is_some();
                if (is_refused || planned < MAX_PLANNED)
                    && decisions.wanted.contains_key(&config.name)
                    && left_out.insert(&config.name)
                {
                    planned += usize::from(!is_refused);
                    pass.writes.push(self.configs.write(config, &view.caches.configs));
                }
            }
            pass.writes.extend(later.remove(gateway.node.key()).unwrap_or_default());
        }
    }

    /// Deletes each AuthConfig a grace period after nothing points to it, since proxies lag.
    ///
    /// The filters of the `current` Gateways point only to those that are wanted.
    fn collect(&mut self, current: &HashSet<&Key>, view: &View<'_>, pass: &mut Pass<'_>) {
        // Kuadrant's filter may point to any of Kuadrant's, in ways that we cannot read.
        let kuadrant_is_gone = view.topology.gateways().all(|node| !view.filters.is_kuadrants(node));
        let is_kuadrants = |meta: &Meta| {
            KUADRANT.into_iter().all(|label| meta.has_label(label))
                && meta.name.len() == 64
                && meta.name.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let all = view.caches.configs.all();
        let ours =
            self.configs.unwanted(&all).filter(|meta| meta.is_ours() || (kuadrant_is_gone && is_kuadrants(meta)));
        let unwanted: Vec<_> = ours.filter(|meta| meta.deletion_timestamp.is_none()).collect();
        if !unwanted.is_empty() {
            let in_use = view.filters.in_use_on(view.topology.gateways().filter(|node| !current.contains(node.key())));
            for meta in unwanted.into_iter().filter(|meta| !in_use.has_scope(&meta.name)) {
                if !self.unused.lasts(meta.key(), pass) {
                    pass.writes.push(Write::delete(AuthConfig::RESOURCE, meta));
                }
            }
        }
        self.unused.sweep();
    }
}
