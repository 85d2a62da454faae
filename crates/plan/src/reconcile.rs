//! One pass from PlanPolicies to children, tiers and verdicts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_gateway::{
    Exports,
    tiers::{SharedMap, Tiers},
};
use statute_object::{Body, Key, Objects, Pass, Resource, Write};
use statute_owned::{ChildKind, Children, PolicyReport};
use statute_policy::{Coverage, Policies, PolicyKind, Report};
use statute_status::{Evidence, Gap, MissingRef, Obstacle, Part, Policy, PolicyIndex, PolicyStatus, Scope};
use statute_topology::Topology;

use crate::{Plan, PlanPolicy};

/// The children: RateLimitPolicies.
#[derive(Debug, PartialEq, Eq)]
pub struct Limits;

impl ChildKind for Limits {
    const RESOURCE: Resource = Resource::new("kuadrant.io", "v1", "RateLimitPolicy", "ratelimitpolicies");
    const PARENT: Resource = PlanPolicy::RESOURCE;
    type Status = PolicyStatus;
}

/// What one pass reads.
pub struct PlanInputs<'a> {
    /// Statute's own namespace.
    pub namespace: &'a str,
    /// The Gateways and routes.
    pub topology: &'a Topology,
    /// Absent if their CRD is not installed.
    pub children: Option<Children<Limits>>,
    /// The ConfigMaps in that namespace.
    pub maps: Arc<Objects<SharedMap>>,
    /// By Gateway, what the AuthPolicy controller has confirmed.
    pub exports: BTreeMap<Key, Arc<Exports>>,
}

/// How far one policy has come.
struct Progress {
    /// Where limits find the tier.
    path: String,
    id: String,
    /// A refusal of the tiers' ConfigMap.
    refusal: Option<Gap>,
    child: Result<PolicyReport, Gap>,
}

impl PlanInputs<'_> {
    /// Plans the writes, and judges every policy.
    pub fn reconcile(&self, policies: Policies<PlanPolicy>, pass: &mut Pass<'_>) -> Report<PlanPolicy> {
        let name_is_free = |policy: &Policy<Plan>| {
            self.children.as_ref().map_or(Ok(()), |children| children.get(policy, &policy.key.name).map(drop))
        };
        let checked = policies.into_iter().map(|policy| Policy::provided(&policy, name_is_free(&policy)));
        let policy_index = self.topology.policy_index(checked);
        let mut published = BTreeSet::new();
        let present = policy_index.policies().filter(|policy| policy.meta.deletion_timestamp.is_none());
        let progress: BTreeMap<_, _> = present
            .filter_map(|policy| Some((&policy.key, self.program(policy, &policy_index, &mut published, pass)?)))
            .collect();
        let unwanted =
            self.maps.values().filter(|map| Tiers::are_in(&map.meta) && !published.contains(&*map.meta.name));
        pass.writes.extend(unwanted.map(|map| Write::delete(SharedMap::RESOURCE, &map.meta)));

        let mut outcomes = Vec::new();
        for scope in self.topology.gateways().flat_map(|node| node.scopes()) {
            for mut outcome in [policy_index.outcome(&scope)].into_iter().chain(policy_index.previews(&scope)) {
                outcome.block(|kept| self.obstacle(&scope, progress.get(&kept.source.key)));
                outcomes.push(Arc::new(outcome));
            }
        }
        let mut without_auth = BTreeSet::new();
        let mut verdicts = policy_index.verdicts(&outcomes, |part: Part<'_, Plan>| {
            let (scope, progress) = (part.outcome.scope(), progress.get(&part.policy.key));
            let exported = self.exports(scope).and_then(|exports| exports.at(scope));
            without_auth.extend(exported.is_none().then(|| part.policy.key.clone()));
            let tiers = exported.zip(progress).filter(|(exported, progress)| !exported.tiers.contains(&progress.id));
            let tiers = tiers.map(|(_, progress)| progress.refusal.clone().unwrap_or_else(|| Gap::absence("waiting for the AuthPolicy controller to confirm the tiers; the AuthPolicy's status says if it is held up")));
            Evidence::everywhere(Gap::worse(progress.and_then(|progress| progress.child.as_ref().err().cloned()), tiers))
        });
        for (key, verdict) in &mut verdicts {
            let Some(Progress { path, child: Ok(child), .. }) = progress.get(key) else { continue };
            // The child misses the tier until it is confirmed, which is no missing AuthPolicy.
            let missing = &child.status.missing_refs;
            let misses_only_tier = !missing.is_empty() && missing.iter().all(|missing| missing.name == *path);
            if misses_only_tier && !without_auth.contains(key) {
                verdict
                    .withhold_confirmation(&Gap::absence(format!("waiting for the tiers to reach {}", child.address)));
            } else {
                verdict.follow(child.status.clone());
            }
        }
        Report::new(verdicts, Coverage::of(&outcomes))
    }

    /// An invalid policy's child is left out as if it were invalid itself, which keeps its counters.
    fn program(
        &self,
        policy: &Policy<Plan>,
        policy_index: &PolicyIndex<Plan>,
        published: &mut BTreeSet<String>,
        pass: &mut Pass<'_>,
    ) -> Option<Progress> {
        let (children, name, targets) = (self.children.as_ref()?, &policy.key.name, policy_index.uncontested(policy));
        let Some(plan) = policy.rules().first().map(|rule| &rule.body) else {
            children.suspend(policy, name, pass);
            return None;
        };
        if targets.is_empty() {
            children.remove(policy, name, pass);
            return None;
        }
        let tiers = Tiers::new(policy, targets.clone(), plan.tiers.clone());
        published.insert(tiers.name());
        let write = tiers.write(self.namespace, &self.maps);
        let refusal = write
            .as_ref()
            .filter(|write| pass.refusal(&write.address).is_some())
            .map(|write| Gap::unwritten(&write.address, pass));
        pass.writes.extend(write);
        let path = format!("auth.{}.plan", tiers.key());
        let child = children
            .put(policy, name, &plan.child(&targets, policy.mode, &path), pass)
            .and_then(|child| children.report(child));
        Some(Progress { path, id: tiers.id(), refusal, child })
    }

    fn exports(&self, scope: &Scope) -> Option<&Arc<Exports>> {
        self.exports.get(&scope.gateway()?.object)
    }

    fn obstacle(&self, scope: &Scope, progress: Option<&Progress>) -> Option<Arc<Obstacle>> {
        if self.children.is_none() {
            return Some(Obstacle::absent(MissingRef::definition(Limits::RESOURCE)));
        }
        let (exported, root) = (self.exports(scope)?.at(scope)?, progress?.path.strip_suffix(".plan")?);
        let is_taken = exported
            .paths
            .iter()
            .any(|path| path != &format!("{root}.plan") && (path == root || path.starts_with(&format!("{root}."))));
        is_taken.then(|| {
            Obstacle::because(format!(
                "the AuthPolicy has a success filter that exports {root}, where the tier belongs"
            ))
        })
    }
}
