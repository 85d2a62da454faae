//! AuthPolicy: who may make which requests, decided by Authorino and enforced by the gateway's filter.
//!
//! ```text
//! Spec --> units --> Demands (what each scope should have) --> AuthConfigs --> Authorino
//!                       |                                                         |
//!                       +--> Decisions (what it gets now) <---- confirmed? -------+
//!                                |
//!                                +--> the filter's fragment
//! ```
//!
//! A mistake here lets the wrong person in. So a scope that should have auth always has an action: the call that its
//! policies ask for once Authorino has confirmed it, until then the call that it had, and failing both a denial.

mod api;
mod authorino;
mod check;
mod config;
mod controller;
mod decide;
mod demand;
mod denial;
mod evidence;
mod headers;
mod read;
mod rule;
mod tiers;

use std::{collections::BTreeMap, sync::Arc};

use statute_dataplane::{
    filter::{Exported, Exports},
    tiers::SharedMap,
};
use statute_object::{Key, Meta, Objects, Resource};
use statute_runtime::{NoDetails, Policies, PolicyKind, Reading};
use statute_status::{Evidence, MergeStrategy, Verdicts};
use statute_topology::Topology;

pub use api::AuthSpec;
pub use controller::AuthController;
pub use rule::{AuthRule, Role};

use crate::demand::{Circumstances, Demand, Demands, Rosters};

/// The kind.
#[derive(Debug)]
pub struct AuthPolicy;

impl PolicyKind for AuthPolicy {
    const RESOURCE: Resource = Resource::new("kuadrant.io", "v1", "AuthPolicy", "authpolicies");
    const DESCRIPTION: &'static str =
        "Says who may make which requests to a Gateway, a listener, a route or a route rule.";
    const TARGETS: &'static [&'static str] = &["Gateway", "HTTPRoute", "GRPCRoute"];
    const STRATEGY: MergeStrategy = MergeStrategy::AtomicDefaults;
    const HAS_MODE: bool = true;

    type Spec = AuthSpec;
    type Rule = AuthRule;
    type Details = NoDetails;

    fn read(_: &Meta, spec: &AuthSpec) -> Reading<AuthRule> {
        read::read(spec)
    }
}

/// Judges policies as if Authorino and every Secret existed and confirmed at once, and says what limits can read on
/// each Gateway.
pub fn judge(
    topology: &Topology,
    policies: Policies<AuthPolicy>,
    maps: &Objects<SharedMap>,
) -> (Verdicts<AuthRule>, BTreeMap<Key, Arc<Exports>>) {
    let rosters = Rosters::new(policies, maps, topology);
    let all: BTreeMap<_, _> = topology
        .sites()
        .map(|site| (site.key(), Demands::new(&Circumstances::new(site, &rosters), &rosters)))
        .collect();
    let exports = all.iter().map(|(gateway, demands)| {
        let mut exports = Exports::default();
        for place in &demands.rules {
            let call = match &place.demand {
                Demand::Nothing => None,
                Demand::Call(call) => Some(call),
                Demand::Hold(hold) => hold.without.as_ref(),
            };
            exports.set(
                place.outcome.scope(),
                call.map(|call| Exported { config: Some(call.config.name.clone()), ..call.config.exports.clone() }),
            );
        }
        ((*gateway).clone(), Arc::new(exports))
    });
    let places = all.values().flat_map(|demands| &demands.rules);
    let outcomes =
        places.flat_map(|place| [&place.outcome].into_iter().chain(place.previews.iter().map(|(outcome, _)| outcome)));
    (rosters.valid.verdicts(outcomes, |_| Evidence::served()), exports.collect())
}
