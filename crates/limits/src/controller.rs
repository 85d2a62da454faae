//! The controller of a limit kind: one pass from policies to writes and verdicts.

use std::{marker::PhantomData, sync::Arc};

use statute_expr::Expression;
use statute_gateway::Source;
use statute_object::{Key, Memo, Pass};
use statute_policy::{Controller, Flags, Policies, PolicyKind, Report, Reporter, Watches, by_key};
use statute_status::Obstacle;
use statute_topology::{AttachedPolicies, GatewayNode, GatewayPolicies};

use crate::{
    Assessment, AssessmentInputs, LimitRule,
    admission::{self, OverBudget},
    assess::LimitPolicy,
    backend::Backend,
    caches::{LimitCaches, LimitFlags, View},
    leftovers::{Indexes, LeftoverInputs, Leftovers},
    limit_list::WantedLimits,
    limitador::StoredLimitador,
    progress::Progress,
    publisher::Publisher,
};

/// A policy kind whose rules are limits.
pub trait LimitKind: PolicyKind<Rule = LimitRule> {
    /// How its identifiers begin, which also marks its entries in Limitador.
    const PREFIX: &'static str;
    /// Its name among the filter's contributors.
    const SOURCE: Source;
}

/// Programs Limitador and the gateways' filters.
pub struct LimitController<K> {
    policies: AttachedPolicies<LimitRule>,
    /// Only where some limit does can a change of auth matter.
    reads_auth: Memo<Key, GatewayPolicies<LimitRule>, bool>,
    assessments: Memo<Key, AssessmentInputs, Assessment>,
    wanted: WantedLimits,
    backend: Option<Backend>,
    leftovers: Leftovers,
    publisher: Publisher,
    reporter: Reporter<LimitRule, Progress>,
    kind: PhantomData<K>,
}

impl<K: LimitKind> Controller for LimitController<K> {
    type Kind = K;
    type Flags = LimitFlags;
    type Caches = LimitCaches;

    fn watch(own: LimitFlags, common: &Flags, watches: &mut Watches) -> LimitCaches {
        LimitCaches::watch(own, common, watches)
    }

    fn lead(caches: &LimitCaches) -> Self {
        Self {
            policies: AttachedPolicies::default(),
            reads_auth: Memo::default(),
            assessments: Memo::default(),
            wanted: WantedLimits::default(),
            backend: None,
            leftovers: Leftovers::new(caches.grace_period),
            publisher: Publisher::new(caches.grace_period),
            reporter: Reporter::default(),
            kind: PhantomData,
        }
    }

    fn stand_by(caches: &LimitCaches) {
        caches.filters.end_term();
    }

    fn objects_to_retiring(caches: &LimitCaches) -> Option<String> {
        caches.filters.objects_to_retiring(&caches.topology.current())
    }

    fn reconcile(&mut self, caches: &LimitCaches, policies: Policies<K>, pass: &mut Pass<'_>) -> Report<K> {
        self.reporter = Reporter::default();
        self.reconcile_changes(caches, &by_key(policies), pass)
    }

    fn retract(&mut self) {
        self.reporter.retract();
    }

    fn reconcile_changes(&mut self, caches: &LimitCaches, policies: &[LimitPolicy], pass: &mut Pass<'_>) -> Report<K> {
        let topology = caches.topology.current();
        let view = View { caches, filters: caches.filters.as_seen_on(&topology, K::SOURCE), topology };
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
        self.publisher.handover.give_up(lacking.values_mut().map(|own| &mut own.uncounted).collect(), pass);
        // An unreadable Gateway or Limitador is still serving, so the filter stays as it is.
        let is_readable = caches.limitador.get(&caches.key).is_none_or(|limitador| limitador.0.body.is_ok());
        let program = |(node, assessment): (&Arc<GatewayNode>, _)| {
            let (list, own) = (backend.map(|backend| &backend.list), lacking.remove(node.key()).unwrap_or_default());
            (is_readable && node.gateway.body.is_ok())
                .then(|| self.publisher.program(node, assessment, (list, own), &view, pass))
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
            let reads_auth = self.reads_auth.get(node.key(), self.policies.on(node), |policies| {
                policies.rules().flat_map(LimitRule::expressions).flat_map(Expression::needs).next().is_some()
            });
            let exports = (*reads_auth && !caches.read_only).then(|| filters.exports(node));
            let inputs = AssessmentInputs::of(K::SOURCE, node, self.policies.on(node), exports).with(
                obstacle,
                filters.filter_override(node),
                filters.forms(node).has_shim(),
            );
            self.assessments
                .revise(node.key(), inputs, |inputs, last| Assessment::revise(inputs, last, self.policies.index()))
        };
        let all = topology.gateways().map(assess).collect();
        self.reads_auth.sweep();
        self.assessments.sweep();
        all
    }

    fn observe(&mut self, object: Option<Arc<StoredLimitador>>, assessments: &[Arc<Assessment>], view: &View<'_>) {
        let wanted =
            view.topology.gateways().zip(assessments).map(|(node, own)| (node.key().clone(), own.limits.clone()));
        let changed = self.wanted.update(wanted.collect());
        self.backend.take_if(|known| object.as_ref().is_none_or(|object| object.0.meta.uid != known.list.meta().uid));
        let Some(object) = object else { return };
        let backend = self
            .backend
            .get_or_insert_with(|| Backend::new(&object, K::PREFIX, &self.wanted, view.caches.waker.clone()));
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
            indexes: Indexes::default(),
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
