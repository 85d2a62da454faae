//! AuthPolicies without a cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_gateway::{Exported, Exports, ExportsByGateway, FilterOverride, Provider, Unsupported, tiers::SharedMap};
use statute_object::{Objects, Pass};
use statute_policy::{Offline, OfflineInputs, Policies, RuleSummary};
use statute_status::{Evidence, Obstacle, Target, Verdicts};
use statute_topology::{GatewayNode, Topology};

use crate::{
    AuthPolicy, AuthRule,
    demand::{Demand, DemandInputs, Demands, PolicyIndexes, bare_listeners},
    exposure::{self, Exposure, OpenRule},
};

impl Offline for AuthPolicy {
    const TOPIC: &'static str = "Auth";

    fn judge(policies: Policies<Self>, inputs: &mut OfflineInputs<'_>, _: &mut Pass<'_>) -> Verdicts<AuthRule> {
        let (verdicts, exports) = judge_with(inputs.topology, policies, &inputs.store.objects(), inputs.shared.get());
        inputs.shared.insert(exports);
        verdicts
    }

    fn summarize(rule: &AuthRule) -> RuleSummary {
        let mut summary = RuleSummary::new(rule);
        (summary.role, summary.condition, summary.manifest) = (rule.role(), rule.condition(), Some(rule.manifest()));
        summary
    }
}

/// Judges policies as if Authorino and every Secret existed and confirmed at once, and says what limits can read on
/// each Gateway.
pub fn judge(
    topology: &Topology,
    policies: Policies<AuthPolicy>,
    maps: &Objects<SharedMap>,
) -> (Verdicts<AuthRule>, ExportsByGateway) {
    judge_with(topology, policies, maps, None)
}

fn judge_with(
    topology: &Topology,
    policies: Policies<AuthPolicy>,
    maps: &Objects<SharedMap>,
    unsupported: Option<&Unsupported>,
) -> (Verdicts<AuthRule>, ExportsByGateway) {
    let indexes = PolicyIndexes::new(policies, maps, topology);
    let all: BTreeMap<_, _> = topology
        .gateways()
        .map(|node| (node.key(), Demands::new(&DemandInputs::new(node, &indexes), None, &indexes)))
        .collect();
    let exports = all.iter().map(|(gateway, demands)| {
        let mut exports = Exports::default();
        for place in &demands.rules {
            let call = place.demand.call();
            exports.set(
                place.outcome.scope(),
                call.map(|call| Exported { config: Some(call.config.name.clone()), ..call.config.exports.clone() }),
            );
        }
        ((*gateway).clone(), Arc::new(exports))
    });
    let mut outcomes = Vec::new();
    for (node, demands) in topology.gateways().zip(all.values()) {
        let obstacle = unsupported.and_then(|all| all.of(node));
        let bare = demands.listeners.iter().zip(bare_listeners(node, Provider::presumed(node)));
        let places = demands.rules.iter().chain(bare.filter_map(|(place, is_scope)| is_scope.then_some(place)));
        for mut outcome in places.flat_map(|place| place.outcomes()).cloned() {
            if obstacle.is_some() {
                Arc::make_mut(&mut outcome).block(|_| obstacle.clone());
            }
            outcomes.push(outcome);
        }
    }
    (indexes.valid.index().verdicts(&outcomes, |_| Evidence::served()), exports.collect())
}

/// The route rules that admit a caller without credentials. `filter` says why a Gateway's filter runs nowhere, if it
/// does, and where it is displaced.
pub fn open_rules(
    topology: &Topology,
    policies: Policies<AuthPolicy>,
    filter: impl Fn(&GatewayNode) -> (Option<Arc<Obstacle>>, Option<FilterOverride>),
) -> Vec<OpenRule<'_>> {
    let indexes = PolicyIndexes::new(policies, &Objects::new(), topology);
    let lost = exposure::lost_targets(indexes.valid.index());
    let of = |node| {
        let (demands, (unsupported, filter_override)) =
            (Demands::new(&DemandInputs::new(node, &indexes), None, &indexes), filter(node));
        let exposure = Exposure { demands: demands.into(), lost: lost.clone(), unsupported, filter_override };
        exposure.open_rules(node)
    };
    topology.gateways().flat_map(of).collect()
}

/// The paths of the route rules that keep their last auth, or deny every request, since a broken policy has a say there.
pub fn held_scopes(topology: &Topology, policies: Policies<AuthPolicy>) -> BTreeSet<Vec<Target>> {
    let indexes = PolicyIndexes::new(policies, &Objects::new(), topology);
    let places =
        topology.gateways().flat_map(|node| Demands::new(&DemandInputs::new(node, &indexes), None, &indexes).rules);
    places
        .filter(|place| matches!(place.demand, Demand::Hold(_)))
        .map(|place| place.outcome.scope().path().to_vec())
        .collect()
}
