//! What the scopes of a Gateway ask of its fragment, and all Gateways of Authorino.

use std::{collections::BTreeMap, sync::Arc};

use statute_gateway::{Claims, is_gateways};
use statute_object::json_size;
use statute_policy::{Budget, Claim, Excess, Shares};
use statute_status::Outcome;
use statute_topology::GatewayNode;

use crate::{
    AuthRule,
    demand::{Auth, Call, Demand, Demands, Place},
};

/// For the specs of all AuthConfigs, which etcd and each replica of Authorino hold.
pub(crate) const CONFIGS: Budget = Budget::of(50_000_000);

/// The AuthConfigs that there is no room for.
pub(crate) type OverBudget = BTreeMap<Arc<str>, Excess>;

pub(crate) fn over_budget(demands: &[Arc<Demands>], shares: &Shares) -> OverBudget {
    if demands.iter().map(|own| own.bytes).sum::<usize>() <= shares.least(CONFIGS) {
        return OverBudget::new();
    }
    let mut all: Vec<_> = demands.iter().flat_map(|own| own.configs.values()).map(|config| &config.claim).collect();
    all.sort_unstable_by(|(_, one), (_, other)| one.key.cmp(&other.key));
    all.dedup_by(|(_, one), (_, other)| one.key == other.key);
    all.sort_by_key(|(rank, _)| *rank);
    shares.refuse(CONFIGS, &all.iter().map(|(_, claim)| Claim::clone(claim)).collect::<Vec<_>>())
}

/// Whether all that holds in a scope comes from its Gateway's own protect policies.
pub(crate) fn is_all_gateways(outcome: &Outcome<AuthRule>) -> bool {
    outcome.monitored().is_none() && outcome.kept().all(|kept| is_gateways(kept.source, outcome.scope()))
}

/// The policy that a call is charged to: the monitor policy, or else the most specific in effect.
pub(crate) fn narrowest(outcome: &Outcome<AuthRule>) -> Option<&Auth> {
    outcome.monitored().or_else(|| Some(outcome.kept().last()?.source))
}

pub(crate) fn claims(node: &GatewayNode, demands: &Demands) -> Claims {
    let mut claims = Claims::new(node);
    node.rules().zip(&demands.rules).for_each(|((_, rule), place)| add(&mut claims, place, rule.matches.len()));
    demands.listeners.iter().for_each(|place| add(&mut claims, place, 1));
    claims
}

fn add(claims: &mut Claims, place: &Place, rows: usize) {
    /// A call with no `when`.
    const CALL: usize = 80;
    let own = if let Demand::Call(call) = &place.demand { Some(call) } else { None };
    let previews = place.previews.iter().filter_map(|(preview, call)| Some((preview, call.as_ref()?)));
    for (outcome, Call { config }) in own.map(|call| (&place.outcome, call)).into_iter().chain(previews) {
        match narrowest(outcome).filter(|_| !is_all_gateways(outcome)) {
            Some(policy) => {
                let bytes =
                    (CALL + config.when.iter().map(String::len).sum::<usize>()) * rows + json_size(&config.exports);
                claims.add_named(outcome.scope(), &config.name, policy, bytes);
            }
            None => claims.add_gateways(outcome.scope(), CALL, false),
        }
    }
}
