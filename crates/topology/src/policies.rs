//! The policies of one kind on a topology, kept up to date as either changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Key, apply_differences, differences};
use statute_status::{Policy, PolicyIndex, Scope, Target};

use crate::{GatewayNode, Topology};

/// An index of policies, and those of each Gateway.
#[derive(Debug)]
pub struct AttachedPolicies<R> {
    /// The last one.
    topology: Topology,
    /// Those of the index, where they are quicker to compare.
    sorted: Vec<Arc<Policy<R>>>,
    index: PolicyIndex<R>,
    by_gateway: BTreeMap<Key, GatewayPolicies<R>>,
}

/// The policies on a Gateway or on anything under it, by name. While these and the node are the same, so is every outcome.
#[derive(Debug, PartialEq, Eq)]
pub struct GatewayPolicies<R>(Arc<Vec<Arc<Policy<R>>>>);

impl<R> Default for AttachedPolicies<R> {
    fn default() -> Self {
        Self {
            topology: Topology::default(),
            sorted: Vec::new(),
            index: PolicyIndex::default(),
            by_gateway: BTreeMap::new(),
        }
    }
}

impl<R: Eq> AttachedPolicies<R> {
    /// Takes in all policies, sorted by their keys. Returns those that have changed, or whose claim to a target may have.
    pub fn update<'a>(
        &mut self,
        topology: &Topology,
        policies: impl IntoIterator<Item = &'a Arc<Policy<R>>>,
    ) -> BTreeSet<Key>
    where
        R: 'a,
    {
        let mut changes = differences(&self.sorted, policies, |policy| policy.key.clone());
        let earlier = std::mem::replace(&mut self.topology, topology.clone());
        let objects = topology.targets_changed_since(&earlier);
        if !objects.is_empty() {
            let is_outdated = |policy: &&Arc<Policy<R>>| {
                let mut targets = policy.targets.iter().filter(|target| objects.contains(&target.object));
                targets.any(|target| self.index.has_found(&policy.key, target) != topology.contains(target))
            };
            let outdated = self.sorted.iter().filter(is_outdated).map(|policy| (None, Some(policy.clone())));
            changes.splice(..0, outdated);
        }
        apply_differences(&mut self.sorted, &changes, |policy| policy.key.clone());
        for (old, new) in &changes {
            let Some(key) = new.as_ref().or(old.as_ref()).map(|policy| &policy.key) else { continue };

            self.index.remove(key);
            if let Some(new) = new {
                self.index.insert(new.clone(), |target| topology.contains(target));
            }
        }
        let versions = || changes.iter().flat_map(|(old, new)| old.iter().chain(new));
        let targets: BTreeSet<_> = versions().flat_map(|policy| &policy.targets).collect();
        self.by_gateway.retain(|gateway, _| topology.gateway(gateway).is_some());
        let is_affected = |node: &&Arc<GatewayNode>| {
            earlier.gateway(node.key()) != Some(node) || targets.iter().any(|target| node.has(target))
        };
        for node in topology.gateways().filter(is_affected) {
            self.by_gateway.insert(node.key().clone(), GatewayPolicies::new(node, &self.index));
        }
        let rivals = targets.iter().flat_map(|target| self.index.claimants(target));
        versions().chain(rivals).map(|policy| policy.key.clone()).collect()
    }

    /// All policies.
    pub fn index(&self) -> &PolicyIndex<R> {
        &self.index
    }

    /// Those of one Gateway.
    pub fn on(&self, node: &GatewayNode) -> GatewayPolicies<R> {
        GatewayPolicies(self.by_gateway.get(node.key()).map(|own| own.0.clone()).unwrap_or_default())
    }
}

impl<R: Eq> GatewayPolicies<R> {
    /// Looks them up.
    pub fn new(node: &GatewayNode, index: &PolicyIndex<R>) -> Self {
        let mut all = if index.by_name().next().is_some() { node.policies(index) } else { Vec::new() };
        all.sort_by(|one, other| one.key.cmp(&other.key));
        all.dedup_by(|one, other| Arc::ptr_eq(one, other));
        Self(Arc::new(all))
    }

    /// All of their rules.
    pub fn rules(&self) -> impl Iterator<Item = &R> {
        self.0.iter().flat_map(|policy| policy.rules()).map(|rule| &rule.body)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tells the scopes that have the same policies as they had in `earlier`.
    pub fn unchanged_since(&self, earlier: &Self) -> impl Fn(&Scope) -> bool + use<R> {
        let changes = differences(earlier.0.iter(), self.0.iter(), |policy| policy.key.clone());
        let versions = changes.iter().flat_map(|(old, new)| old.iter().chain(new));
        let targets: BTreeSet<Target> = versions.flat_map(|policy| &policy.targets).cloned().collect();
        move |scope| !scope.path().iter().any(|target| targets.contains(target))
    }
}
