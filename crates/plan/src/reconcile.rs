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
use statute_status::{
    ConditionType, Evidence, Gap, MissingRef, Obstacle, Part, Phase, Policy, PolicyIndex, PolicyStatus, Reason, Scope,
};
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

/// The children for quotas of tokens: TokenRateLimitPolicies.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TokenLimits;

impl ChildKind for TokenLimits {
    const RESOURCE: Resource =
        Resource::new("kuadrant.io", "v1alpha1", "TokenRateLimitPolicy", "tokenratelimitpolicies");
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
    /// Two children count as one.
    child: Result<PolicyReport, Gap>,
}

impl PlanInputs<'_> {
    /// Plans the writes, and judges every policy, as on a cluster with no TokenRateLimitPolicy CRD.
    pub fn reconcile(&self, policies: Policies<PlanPolicy>, pass: &mut Pass<'_>) -> Report<PlanPolicy> {
        self.reconcile_with(None, policies, pass)
    }

    pub(crate) fn reconcile_with(
        &self,
        token_children: Option<&Children<TokenLimits>>,
        policies: Policies<PlanPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<PlanPolicy> {
        let name_is_free = |policy: &Policy<Plan>| {
            let has_tokens = policy.rules().iter().any(|rule| !rule.body.tokens.is_empty());
            token_children
                .filter(|_| has_tokens)
                .map_or(Ok(()), |children| children.get(policy, &policy.key.name).map(drop))?;
            self.children.as_ref().map_or(Ok(()), |children| children.get(policy, &policy.key.name).map(drop))
        };
        let checked = policies.into_iter().map(|policy| Policy::provided(&policy, name_is_free(&policy)));
        let policy_index = self.topology.policy_index(checked);
        let mut published = BTreeSet::new();
        let present = policy_index.policies().filter(|policy| policy.meta.deletion_timestamp.is_none());
        let progress: BTreeMap<_, _> = present
            .filter_map(|policy| {
                Some((&policy.key, self.program(policy, &policy_index, token_children, &mut published, pass)?))
            })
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
        token_children: Option<&Children<TokenLimits>>,
        published: &mut BTreeSet<String>,
        pass: &mut Pass<'_>,
    ) -> Option<Progress> {
        let (children, name, targets) = (self.children.as_ref()?, &policy.key.name, policy_index.uncontested(policy));
        let Some(plan) = policy.rules().first().map(|rule| &rule.body) else {
            children.suspend(policy, name, pass);
            token_children.inspect(|children| children.suspend(policy, name, pass));
            return None;
        };
        let mut token_targets = targets.clone();
        token_targets.retain(|target| !plan.tokens.is_empty() && &*target.kind != "GRPCRoute");
        if let Some(children) = token_children.filter(|_| token_targets.is_empty()) {
            children.remove(policy, name, pass);
        }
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
        let spec = plan.child(&plan.requests, &targets, policy.mode, &path);
        let mut child = children.put(policy, name, &spec, pass).and_then(|child| children.report(child));
        if !token_targets.is_empty() {
            let spec = plan.child(&plan.tokens, &token_targets, policy.mode, &path);
            let absent =
                || Gap::absence(format!("{} does not exist", MissingRef::definition(TokenLimits::RESOURCE))).refused();
            let tokens =
                token_children.ok_or_else(absent).and_then(|own| own.report(own.put(policy, name, &spec, pass)?));
            child = together(child, tokens);
        }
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

/// The child that has come less far. One that has lost everywhere is waiting for nothing, and makes the other partial.
fn together(one: Result<PolicyReport, Gap>, other: Result<PolicyReport, Gap>) -> Result<PolicyReport, Gap> {
    let is_lost = |child: &PolicyReport| child.status.phase == Some(Phase::Overridden);
    let how_far = |child: &PolicyReport| {
        (child.status.is_active(), child.status.reason(ConditionType::Programmed) == Some(Reason::Programmed))
    };
    Ok(match (one?, other?) {
        (mut kept, lost) | (lost, mut kept) if is_lost(&lost) && !is_lost(&kept) => {
            kept.status = kept.status.beside_overridden(&lost.status).into();
            kept
        }
        (one, other) => std::cmp::min_by_key(one, other, how_far),
    })
}
