//! Judges the policies among some manifests, with the controllers' own passes.

use std::{collections::BTreeMap, sync::Arc};

use statute_gateway::Unsupported;
use statute_object::{Address, Body, Store};
use statute_status::{AncestorRef, Obstacle, Phase};
use statute_topology::{GatewayClass, GatewayNode, Topology};

use crate::{
    InputError, Judged, KINDS, Kind, Manifest,
    effect::{Effect, Path},
    evaluator::{Depth, Evaluator},
    kinds::types_of,
    manifest_store::ManifestStore,
};

pub(crate) struct Judgement<'a> {
    /// In the order given.
    pub(crate) policies: Vec<Judged<'a>>,
    /// By target, the positions of the policies that are not serving, other than for having lost.
    pub(crate) troubled: BTreeMap<AncestorRef, Vec<usize>>,
    /// All that was given.
    pub(crate) objects: Vec<Address>,
    /// The same, with the children that parents would make.
    pub(crate) store: Store,
    pub(crate) topology: Topology,
    /// Every route rule on every listener is here, and each listener that has a policy.
    pub(crate) effects: BTreeMap<Path, Vec<Effect>>,
    /// Absent if every class was taken to be supported.
    unsupported: Option<Unsupported>,
}

/// Judges every policy, and returns them in the order given. Objects with no namespace are in `namespace`.
pub fn judge<'a>(manifests: &'a [Manifest], namespace: &str) -> Result<Vec<Judged<'a>>, InputError> {
    judge_kinds(KINDS, manifests, namespace)
}

/// The same, for other kinds than [`KINDS`].
pub fn judge_kinds<'a>(
    kinds: &[Kind],
    manifests: &'a [Manifest],
    namespace: &str,
) -> Result<Vec<Judged<'a>>, InputError> {
    Ok(Judgement::new(kinds, manifests, namespace, Depth::default())?.policies)
}

pub(crate) fn filter_is_off(class: &str) -> Arc<Obstacle> {
    Obstacle::because(format!("the filter does not run under the GatewayClass {class}"))
}

impl<'a> Judgement<'a> {
    pub(crate) fn new(
        kinds: &[Kind],
        manifests: impl IntoIterator<Item = &'a Manifest>,
        namespace: &str,
        depth: Depth,
    ) -> Result<Self, InputError> {
        let policy_types = types_of(kinds);
        let others =
            Unsupported::resources().chain(depth.filters.then(crate::resources::filters).into_iter().flatten());
        let read: Vec<_> = policy_types.iter().copied().chain(others).collect();
        let mut evaluator = Evaluator::new(ManifestStore::new(manifests, namespace, &read)?, policy_types, depth)?;
        let (mut parents, others): (Vec<&Kind>, Vec<_>) = kinds.iter().partition(|kind| kind.has_children);
        parents.retain(|kind| evaluator.has(kind.resource));
        for kind in &parents {
            (kind.write_children)(&mut evaluator);
        }
        if !parents.is_empty() {
            evaluator.accept_child_routes()?;
        }
        for kind in others.into_iter().chain(parents) {
            if evaluator.has(kind.resource) {
                (kind.judge)(&mut evaluator);
            }
        }
        let Evaluator { manifests, topology, judged, mut effects, mut shared, .. } = evaluator;
        let policies: Vec<_> = judged.into_values().collect();
        for scope in topology.gateways().filter(|_| depth.effects).flat_map(|node| node.scopes()) {
            effects.entry(scope.path().into()).or_default().sort_by_key(|effect| effect.monitored_by.is_some());
        }
        let mut troubled: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (position, policy) in policies.iter().enumerate().filter(|(_, policy)| {
            matches!(policy.status.phase, Some(Phase::Rejected | Phase::Scheduled | Phase::Pending))
        }) {
            for ancestor in &policy.status.ancestors {
                troubled.entry(ancestor.ancestor_ref.clone()).or_default().push(position);
            }
        }
        Ok(Self {
            policies,
            troubled,
            objects: manifests.given.into_keys().collect(),
            store: manifests.store,
            topology,
            effects,
            unsupported: shared.remove(),
        })
    }

    /// Why the filter cannot run on a Gateway, if it cannot. Only the controllers know which classes their flags add, so on a
    /// cluster their statuses tell.
    pub(crate) fn unsupported(&self, node: &GatewayNode) -> Option<Arc<Obstacle>> {
        if let Some(in_files) = &self.unsupported {
            return in_files.of(node);
        }
        let class = node.gateway.readable()?.class();
        let mut missing = self.policies.iter().flat_map(|policy| &policy.status.missing_refs);
        missing.any(|one| one.kind == GatewayClass::RESOURCE.kind && *one.name == **class).then(|| filter_is_off(class))
    }
}
