//! The controller of a limit kind: one pass from policies to writes and verdicts.

use std::{cell::OnceCell, marker::PhantomData, sync::Arc, time::Duration};

use clap::{ArgAction, Args};
use statute_gateway::{FilterCaches, Filters, Offer, ProviderFlags, Source, Tables};
use statute_object::{Grace, Key, Memo, Object, Pass};
use statute_policy::{
    Cache, Controller, Deployment, Flags, Policies, PolicyKind, Report, Reporter, Selection, Shares, TopologyCache,
    Waker, Watches, by_key,
};
use statute_probe::{Pod, Replica};
use statute_status::{MissingRef, Obstacle};
use statute_topology::{AttachedPolicies, GatewayNode, Topology};

use crate::{
    Assessment, AssessmentInputs, LimitRule,
    admission::{self, OverBudget},
    assess::LimitPolicy,
    backend::{Backend, Lacking},
    evidence::ReplicaCheck,
    leftovers::{LeftoverInputs, Leftovers},
    limit_list::{LimitList, WantedLimits},
    limitador::{self, Limitador, StoredLimitador, workload},
    progress::{FilterProgress, Progress},
    share::{Share, ShareInputs},
};

/// How long a fragment waits for its new limits to be written to Limitador's list. After that it goes ahead without them, so
/// that a refused limit holds up no other.
const WRITING: Duration = Duration::from_secs(2);

/// A policy kind whose rules are limits.
pub trait LimitKind: PolicyKind<Rule = LimitRule> {
    /// How its identifiers begin, which also marks its entries in Limitador.
    const PREFIX: &'static str;
    /// Its name among the filter's contributors.
    const SOURCE: Source;
}

/// The flags of a limit controller.
#[derive(Clone, Debug, Args)]
pub struct LimitFlags {
    /// The Limitador object that holds the limits
    #[arg(long, env = "STATUTE_LIMITADOR", default_value = "kuadrant-system/limitador", value_name = "NAMESPACE/NAME")]
    limitador: Key,

    /// The cluster's DNS domain, for the address of Limitador's Service
    #[arg(long, env = "STATUTE_CLUSTER_DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,

    /// Confirm limits by asking Limitador's pods. Turn it off if a mesh or network policy blocks the call
    #[arg(long, env = "STATUTE_VERIFY_LIMITS", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    verify_limits: bool,

    #[command(flatten)]
    providers: ProviderFlags,

    #[command(flatten)]
    shares: Shares,
}

/// What a limit controller watches.
pub struct LimitCaches {
    key: Key,
    cluster_domain: String,
    grace_period: Duration,
    read_only: bool,
    shares: Shares,
    waker: Waker,
    topology: TopologyCache,
    limitador: Cache<StoredLimitador>,
    workload: Workload,
    filters: FilterCaches,
}

enum Workload {
    Pods(Cache<Object<Pod>>),
    Deployment(Cache<Object<Deployment>>),
}

/// Programs Limitador and the gateways' filters.
pub struct LimitController<K> {
    policies: AttachedPolicies<LimitRule>,
    assessments: Memo<Key, AssessmentInputs, Assessment>,
    wanted: WantedLimits,
    backend: Option<Backend>,
    leftovers: Leftovers,
    publisher: Publisher,
    reporter: Reporter<LimitRule, Progress>,
    kind: PhantomData<K>,
}

/// Gives each Gateway's filter the limits that Limitador has.
struct Publisher {
    shares: Memo<Key, ShareInputs, Share>,
    writing: Grace<Key>,
    /// How long each Gateway's scopes have kept their earlier limits, with so many in all still to come.
    handover: Grace<(Key, usize)>,
}

/// What one pass reads.
struct View<'a> {
    caches: &'a LimitCaches,
    topology: Arc<Topology>,
    filters: Filters<'a>,
}

impl<K: LimitKind> Controller for LimitController<K> {
    type Kind = K;
    type Flags = LimitFlags;
    type Caches = LimitCaches;

    fn watch(own: LimitFlags, common: &Flags, watches: &mut Watches) -> LimitCaches {
        let key = own.limitador;
        let workload =
            if own.verify_limits {
                Workload::Pods(watches.some(Selection::labelled(
                    &key.namespace,
                    format!("app=limitador,limitador-resource={}", key.name),
                )))
            } else {
                Workload::Deployment(watches.some(Selection::one(&workload(&key))))
            };
        LimitCaches {
            grace_period: common.grace_period,
            read_only: common.read_only,
            shares: own.shares,
            cluster_domain: own.cluster_domain,
            waker: watches.waker(),
            topology: TopologyCache::routes(watches),
            limitador: watches.add(limitador::RESOURCE, Selection::one(&key)),
            filters: FilterCaches::watch(own.providers, common, watches),
            workload,
            key,
        }
    }

    fn lead(caches: &LimitCaches) -> Self {
        Self {
            policies: AttachedPolicies::default(),
            assessments: Memo::default(),
            wanted: WantedLimits::default(),
            backend: None,
            leftovers: Leftovers::new(caches.grace_period),
            publisher: Publisher {
                shares: Memo::default(),
                writing: Grace::new(WRITING),
                handover: Grace::new(caches.grace_period),
            },
            reporter: Reporter::default(),
            kind: PhantomData,
        }
    }

    fn objects_to_retiring(caches: &LimitCaches) -> Option<String> {
        caches.filters.objects_to_retiring(&caches.topology.current())
    }

    fn reconcile(&mut self, caches: &LimitCaches, policies: Policies<K>, pass: &mut Pass<'_>) -> Report<K> {
        self.reporter = Reporter::default();
        self.reconcile_changes(caches, &by_key(policies), pass)
    }

    fn reconcile_changes(&mut self, caches: &LimitCaches, policies: &[LimitPolicy], pass: &mut Pass<'_>) -> Report<K> {
        let view = View { caches, topology: caches.topology.current(), filters: caches.filters.as_seen_by(K::SOURCE) };
        let changed = self.policies.update(&view.topology, policies);
        let object = caches.limitador();
        let assessments = self.assess(object.as_ref().err(), &view);
        self.observe(object.ok(), &assessments, &view);
        let mut over_budget = self.plan_list(&assessments, &view, pass);

        let backend = self.backend.as_ref();
        let mut evidence = backend.map(|backend| backend.evidence(pass));
        let mut lacking = backend
            .zip(evidence.as_mut())
            .map(|(own, evidence)| own.lacking(&self.wanted, evidence))
            .unwrap_or_default();
        let to_come = lacking.values().map(|own| own.uncounted.len()).sum();
        // An unreadable Gateway or Limitador is still serving, so the filter stays as it is.
        let is_readable = caches.limitador.get(&caches.key).is_none_or(|limitador| limitador.0.body.is_ok());
        let program = |(node, assessment): (&Arc<GatewayNode>, _)| {
            let (list, own) = (backend.map(|backend| &backend.list), lacking.remove(node.key()).unwrap_or_default());
            (is_readable && node.gateway.body.is_ok())
                .then(|| self.publisher.program(node, assessment, (list, own, to_come), &view, pass))
        };
        let filters: Vec<_> = view.topology.gateways().zip(&assessments).map(program).collect();
        view.filters.sweep(&view.topology, pass);
        self.publisher.sweep();

        // The limits that they replace will make room for these.
        for id in filters.iter().flatten().flat_map(|filter| filter.share.waiting.values()).flatten() {
            over_budget.remove(id);
        }
        let gateways = || view.topology.gateways().map(|node| node.key());
        let progress = backend
            .zip(evidence.as_mut())
            .map(|(own, evidence)| own.progress(gateways(), (&self.wanted, &over_budget), evidence));
        let (mut progress, questions) = (progress.unwrap_or_default(), evidence.map(|evidence| evidence.questions));
        if let Some((backend, questions)) = self.backend.as_mut().zip(questions) {
            backend.sweep(&self.wanted, progress.values(), questions);
        }
        let all = gateways().zip(assessments).zip(filters);
        let all = all.map(|((gateway, assessment), filter)| {
            (gateway, Progress { assessment, limitador: progress.remove(gateway), filter })
        });
        self.reporter.changes(self.policies.index(), changed, all)
    }
}

impl<K: LimitKind> LimitController<K> {
    /// One for each Gateway. `obstacle` is why there is no Limitador, if there is none.
    fn assess(
        &mut self,
        obstacle: Option<&Arc<Obstacle>>,
        View { caches, topology, filters }: &View<'_>,
    ) -> Vec<Arc<Assessment>> {
        let assess = |node: &Arc<GatewayNode>| {
            let obstacle = obstacle.cloned().or_else(|| filters.provider(node).err());
            let exports = (!caches.read_only).then(|| filters.exports(node));
            let inputs = AssessmentInputs::of(K::SOURCE, node, self.policies.on(node), exports).with(
                obstacle,
                filters.filter_override(node),
                filters.forms(node).has_shim(),
            );
            self.assessments
                .revise(node.key(), inputs, |inputs, last| Assessment::revise(inputs, last, self.policies.index()))
        };
        let all = topology.gateways().map(assess).collect();
        self.assessments.sweep();
        all
    }

    fn observe(&mut self, object: Option<Arc<StoredLimitador>>, assessments: &[Arc<Assessment>], view: &View<'_>) {
        let wanted =
            view.topology.gateways().zip(assessments).map(|(node, own)| (node.key().clone(), own.limits.clone()));
        let changed = self.wanted.update(wanted.collect());
        self.backend.take_if(|known| object.as_ref().is_none_or(|object| object.0.meta.uid != known.list.meta().uid));
        let Some(object) = object else { return };
        let backend = self.backend.get_or_insert_with(|| Backend::new(&object, K::PREFIX, view.caches.waker.clone()));
        backend.observe(&object, view.caches.replicas(object.0.readable()), &self.wanted, changed);
    }

    fn plan_list(&mut self, assessments: &[Arc<Assessment>], view: &View<'_>, pass: &mut Pass<'_>) -> OverBudget {
        let inputs = LeftoverInputs {
            prefix: K::PREFIX,
            topology: &view.topology,
            policy_index: self.policies.index(),
            assessments,
            wanted: &self.wanted,
            filters: &view.filters,
            index: OnceCell::new(),
        };
        let plan = self.backend.as_ref().map(|Backend { list, open, .. }| {
            for (mode, size) in &list.sizes {
                admission::budget(*mode).report(&format!("limitador-{mode}"), None, *size, pass);
            }
            list.plan((&self.wanted, &open.ids), &view.caches.shares, |id, entry| {
                self.leftovers.stays(id, entry, &inputs, pass)
            })
        });
        self.leftovers
            .sweep(&inputs, |id| self.backend.as_ref().is_some_and(|backend| backend.list.ours.contains_key(id)));
        let plan = plan.unwrap_or_default();
        pass.writes.extend(plan.write);
        plan.over_budget
    }
}

impl Publisher {
    /// `to_come` is the number of limits on all Gateways that are `uncounted`.
    fn program(
        &mut self,
        node: &Arc<GatewayNode>,
        assessment: &Arc<Assessment>,
        (list, Lacking { absent, mut uncounted }, to_come): (Option<&LimitList>, Lacking, usize),
        View { caches, topology, filters }: &View<'_>,
        pass: &mut Pass<'_>,
    ) -> FilterProgress {
        let forms = filters.forms(node);
        if forms.has_shim() || uncounted.is_empty() || !self.handover.lasts((node.key().clone(), to_come), pass) {
            uncounted.clear();
        }
        let is_coming = pass.writes.iter().any(|write| write.address.resource == limitador::RESOURCE);
        // Beside Kuadrant's filter, a share that lacks limits for a moment could be the one that replaces it.
        let is_early =
            filters.is_kuadrants(node) && (filters.awaits_auth(node) || list.is_none() || !absent.is_empty());
        if is_early
            || (!absent.is_empty() && uncounted.is_empty() && is_coming && self.writing.lasts(node.key().clone(), pass))
        {
            let gap = filters.offer(node, None, pass);
            return FilterProgress { gap, proxies: filters.unserved(node), ..FilterProgress::default() };
        }
        let (unreadable_routes, room) = (topology.unreadable_routes().clone(), filters.room_on(node, &caches.shares));
        let has_past = !unreadable_routes.is_empty() || !uncounted.is_empty();
        let inputs = ShareInputs {
            node: node.clone(),
            provider: filters.order(node),
            forms,
            room: room.clone(),
            shares: caches.shares.clone(),
            assessment: assessment.clone(),
            earlier: if has_past { filters.published_tables(node) } else { Tables::default() },
            absent,
            uncounted,
            unreadable_routes,
        };
        let share = self.shares.get(node.key(), inputs, ShareInputs::share);
        room.report(node.key(), share.size, pass);
        let backend = list.and_then(|list| Some(list.limitador()?.backend(&caches.key, &caches.cluster_domain)));
        FilterProgress {
            gap: filters.offer(node, Some(Offer::new(share.tables.clone(), backend, Arc::default())), pass),
            proxies: filters.unserved(node),
            share,
            monitors: filters.monitors_shed(node),
            trimmed: filters.trimmed(node),
        }
    }

    fn sweep(&mut self) {
        self.shares.sweep();
        self.writing.sweep();
        self.handover.sweep();
    }
}

impl LimitCaches {
    /// The object, or why there is none that can be read.
    fn limitador(&self) -> Result<Arc<StoredLimitador>, Arc<Obstacle>> {
        let Some(object) = self.limitador.get(&self.key) else {
            return Err(Obstacle::absent(if self.limitador.is_installed() {
                MissingRef::new(limitador::RESOURCE.kind, &self.key)
            } else {
                MissingRef::definition(limitador::RESOURCE)
            }));
        };
        match &object.0.body {
            Ok(_) => Ok(object),
            Err(error) => Err(Obstacle::because(format!("Limitador {} cannot be read ({error})", self.key))),
        }
    }

    fn replicas(&self, limitador: Option<&Limitador>) -> ReplicaCheck {
        match &self.workload {
            Workload::Pods(pods) => ReplicaCheck::Pods(
                pods.all().values().filter_map(|pod| Replica::of(pod, limitador?.http_port())).collect(),
            ),
            Workload::Deployment(deployments) => {
                let key = workload(&self.key);
                ReplicaCheck::Rollout(Deployment::awaited(&key, deployments.get(&key).as_deref()))
            }
        }
    }
}
