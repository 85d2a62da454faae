//! The controller of a limit kind: one pass from policies to writes and verdicts.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    marker::PhantomData,
    sync::Arc,
    time::Duration,
};

use clap::{ArgAction, Args};
use statute_gateway::{FilterCaches, Filters, Offer, ProviderFlags, Source, Tables};
use statute_object::{Body, Grace, Key, Memo, Object, Pass};
use statute_policy::{
    Cache, Controller, Coverage, Deployment, Flags, Policies, PolicyKind, Report, Selection, Shares, TopologyCache,
    Waker, Watches,
};
use statute_probe::{Pod, Prober, Replica};
use statute_status::{MissingRef, Obstacle, PolicyIndex};
use statute_topology::{GatewayNode, Topology};

use crate::{
    Assessment, AssessmentInputs, LimitRule, admission,
    evidence::{LimitEvidence, ReplicaCheck},
    leftovers::{LeftoverInputs, Leftovers},
    limit_list::LimitList,
    limitador::{Limitador, workload},
    probe::LoadedLimits,
    progress::{Backends, Progress},
    share::{Share, ShareInputs},
};

/// How long a fragment waits for Limitador to take its new limits, so that one limit replaces another with no gap.
/// After that it goes ahead without them, so that a refused limit holds up no other.
const HANDOVER: Duration = Duration::from_secs(2);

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
    limitador: Cache<Object<Limitador>>,
    workload: Workload,
    filters: FilterCaches,
}

enum Workload {
    Pods(Cache<Object<Pod>>),
    Deployment(Cache<Object<Deployment>>),
}

/// Programs Limitador and the gateways' filters.
pub struct LimitController<K> {
    assessments: Memo<Key, AssessmentInputs, Assessment>,
    shares: Memo<Key, ShareInputs, Share>,
    limit_list: Option<LimitList>,
    leftovers: Leftovers,
    handover: Grace<Key>,
    prober: Prober<LoadedLimits>,
    kind: PhantomData<K>,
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
            limitador: watches.some(Selection::one(&key)),
            filters: FilterCaches::watch(own.providers, common, watches),
            workload,
            key,
        }
    }

    fn lead(caches: &LimitCaches) -> Self {
        Self {
            assessments: Memo::default(),
            shares: Memo::default(),
            limit_list: None,
            leftovers: Leftovers::new(caches.grace_period),
            handover: Grace::new(HANDOVER),
            prober: Prober::new(caches.waker.clone()),
            kind: PhantomData,
        }
    }

    fn objects_to_retiring(caches: &LimitCaches) -> Option<String> {
        caches.filters.objects_to_retiring(&caches.topology.current())
    }

    fn reconcile(&mut self, caches: &LimitCaches, policies: Policies<K>, pass: &mut Pass<'_>) -> Report<K> {
        let topology = caches.topology.current();
        let filters = caches.filters.as_seen_by(K::SOURCE);
        let policy_index = topology.policy_index(policies);
        let obstacle = self.refresh_limit_list(caches).err();

        let assess = |node: &Arc<GatewayNode>| {
            let obstacle = obstacle.clone().or_else(|| filters.provider(node).err());
            let inputs = AssessmentInputs::new(
                K::SOURCE,
                node,
                &policy_index,
                (!caches.read_only).then(|| filters.exports(node)),
            )
            .with(obstacle, filters.filter_override(node), filters.forms(node).has_shim());
            self.assessments.get(node.key(), inputs, |inputs| Assessment::new(inputs, &policy_index))
        };
        let assessments: Vec<_> = topology.gateways().map(assess).collect();
        let wanted: BTreeMap<_, _> = assessments.iter().flat_map(|assessment| &assessment.limits).collect();

        let inputs = LeftoverInputs {
            prefix: K::PREFIX,
            topology: &topology,
            policy_index: &policy_index,
            assessments: &assessments,
            filters: &filters,
            index: OnceCell::new(),
        };
        let plan = self
            .limit_list
            .as_ref()
            .map(|limit_list| {
                limit_list.plan(&wanted, &caches.shares, |id, entry| self.leftovers.stays(id, entry, &inputs, pass))
            })
            .unwrap_or_default();
        pass.writes.extend(plan.write);
        for (mode, size) in self.limit_list.iter().flat_map(|limit_list| &limit_list.sizes) {
            admission::budget(*mode).report(&format!("limitador-{mode}"), None, *size, pass);
        }

        // An unreadable Gateway or Limitador is still serving, so the filter stays as it is.
        let readable = caches.limitador.get(&caches.key).is_none_or(|limitador| limitador.body.is_ok());
        let nodes = topology.gateways().zip(&assessments).filter(|(node, _)| readable && node.gateway.body.is_ok());
        let progress = nodes
            .map(|(node, assessment)| (node.key(), self.program(node, assessment, &topology, (&filters, caches), pass)))
            .collect();
        filters.sweep(&topology, pass);

        let verdicts = self.judge(
            caches,
            &policy_index,
            &assessments,
            &Backends { wanted, over_budget: plan.over_budget, progress },
            pass,
        );
        self.assessments.sweep();
        self.shares.sweep();
        self.leftovers
            .sweep(&inputs, |id| self.limit_list.as_ref().is_some_and(|limit_list| limit_list.ours.contains_key(id)));
        self.handover.sweep();
        Report::new(verdicts, Coverage::of(assessments.iter().flat_map(|assessment| assessment.outcomes())))
    }
}

impl<K: LimitKind> LimitController<K> {
    /// Reads Limitador's list again, or says why there is none.
    fn refresh_limit_list(&mut self, caches: &LimitCaches) -> Result<(), Arc<Obstacle>> {
        let previous = self.limit_list.take();
        let Some(object) = caches.limitador.get(&caches.key) else {
            let installed = caches.limitador.is_installed();
            return Err(Obstacle::absent(if installed {
                MissingRef::new(Limitador::RESOURCE.kind, &caches.key)
            } else {
                MissingRef::definition(Limitador::RESOURCE)
            }));
        };
        if let Err(error) = &object.body {
            return Err(Obstacle::because(format!("Limitador {} cannot be read ({error})", caches.key)));
        }
        if previous.as_ref().is_none_or(|previous| previous.object.meta.uid != object.meta.uid) {
            self.prober = Prober::new(caches.waker.clone());
        }
        self.limit_list = Some(LimitList::new(object, K::PREFIX, previous));
        Ok(())
    }

    /// Publishes the limits that Limitador has, and composes the Gateway's filter.
    fn program(
        &mut self,
        node: &Arc<GatewayNode>,
        assessment: &Arc<Assessment>,
        topology: &Topology,
        (filters, LimitCaches { shares, cluster_domain, .. }): (&Filters<'_>, &LimitCaches),
        pass: &mut Pass<'_>,
    ) -> Progress {
        let limit_list = self.limit_list.as_ref();
        let absent = assessment
            .limits
            .iter()
            .filter(|(id, wanted)| limit_list.is_some_and(|limit_list| !limit_list.can_count(id, wanted)));
        let absent: BTreeSet<_> = absent.map(|(id, _)| id.clone()).collect();
        let is_coming = |limit_list: &LimitList| {
            pass.writes.iter().any(|write| write.address == Limitador::RESOURCE.at(limit_list.object.meta.key()))
        };
        // Beside Kuadrant's filter, a share that lacks limits for a moment could be the one that replaces it.
        let is_early =
            filters.is_kuadrants(node) && (filters.awaits_auth(node) || limit_list.is_none() || !absent.is_empty());
        if is_early
            || (!absent.is_empty()
                && limit_list.is_some_and(is_coming)
                && self.handover.lasts(node.key().clone(), pass))
        {
            let gap = filters.offer(node, None, pass);
            return Progress {
                gap,
                proxies: filters.unserved(node),
                share: Arc::default(),
                monitors: None,
                trimmed: None,
            };
        }
        let unreadable_routes = topology.unreadable_routes().clone();
        let room = filters.room_on(node, shares);
        let inputs = ShareInputs {
            node: node.clone(),
            provider: filters.order(node),
            forms: filters.forms(node),
            room: room.clone(),
            shares: shares.clone(),
            assessment: assessment.clone(),
            earlier: if unreadable_routes.is_empty() { Tables::default() } else { filters.published_tables(node) },
            absent,
            unreadable_routes,
        };
        let share = self.shares.get(node.key(), inputs, ShareInputs::share);
        room.report(node.key(), share.size, pass);
        let backend = limit_list.and_then(|limit_list| {
            Some(limit_list.object.readable()?.backend(&limit_list.object.meta.key(), cluster_domain))
        });
        let gap = filters.offer(node, Some(Offer::new(share.tables.clone(), backend, Arc::default())), pass);
        Progress {
            gap,
            proxies: filters.unserved(node),
            share,
            monitors: filters.monitors_shed(node),
            trimmed: filters.trimmed(node),
        }
    }

    fn judge(
        &mut self,
        caches: &LimitCaches,
        policy_index: &PolicyIndex<LimitRule>,
        assessments: &[Arc<Assessment>],
        backends: &Backends<'_>,
        pass: &Pass<'_>,
    ) -> statute_status::Verdicts<LimitRule> {
        let address = Limitador::RESOURCE.at(caches.key.clone());
        let answers;
        let replica_check = match &caches.workload {
            Workload::Pods(pods) => {
                let ready = self.ready(pods);
                let namespaces: BTreeSet<_> = backends.wanted.keys().map(|id| &id.namespace).collect();
                self.prober.retain(|replica, namespace| ready.contains(replica) && namespaces.contains(namespace));
                answers = self.prober.answers();
                ReplicaCheck::Pods { ready, answers: &answers }
            }
            Workload::Deployment(deployments) => {
                let key = workload(&caches.key);
                ReplicaCheck::Rollout(Deployment::awaited(&key, deployments.get(&key).as_deref()))
            }
        };
        let mut evidence = self.limit_list.as_ref().map(|limit_list| LimitEvidence {
            address: &address,
            limit_list,
            over_budget: &backends.over_budget,
            refusal: pass.refusal(&address),
            replica_check,
            questions: BTreeMap::new(),
        });
        let outcomes = assessments.iter().flat_map(|assessment| assessment.outcomes());
        let outcomes: Vec<_> = outcomes.map(|outcome| backends.with_imposed_blocked(outcome)).collect();
        let verdicts = policy_index.verdicts(&outcomes, |part| backends.evidence(part, evidence.as_mut()));
        self.prober.ask(evidence.map(|evidence| evidence.questions).unwrap_or_default());
        verdicts
    }

    fn ready(&self, pods: &Cache<Object<Pod>>) -> Vec<Replica> {
        let Some(port) =
            self.limit_list.as_ref().and_then(|limit_list| limit_list.object.readable()).map(Limitador::http_port)
        else {
            return Vec::new();
        };
        pods.all().values().filter_map(|pod| Replica::of(pod, port)).collect()
    }
}
