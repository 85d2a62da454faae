//! BannerPolicy: an example of a kind. It keeps a text for each Gateway in the ConfigMap `banner-<gateway>`.
//!
//! ```yaml
//! apiVersion: example.kuadrant.io/v1
//! kind: BannerPolicy
//! metadata: {name: maintenance}
//! spec:
//!   targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}
//!   text: Back at noon
//! ```

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statute_object::{Body, Digest, Key, Meta, Object, Pass, Resource, Write};
use statute_policy::{
    Cache, Controller, Coverage, Flags, NoDetails, NoFlags, Offline, OfflineInputs, Policies, PolicyKind, Reading,
    Report, RuleSummary, Selection, TopologyCache, Watches,
};
use statute_status::{Evidence, Gap, Invalid, MergeStrategy, Outcome, PolicyIndex, Scope, Verdicts};
use statute_topology::Topology;

/// The label on the ConfigMaps of this kind.
const LABEL: &str = "example.kuadrant.io/banner";

/// The kind.
pub struct BannerPolicy;

/// A banner.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Banner {
    /// What it says.
    text: String,
}

impl PolicyKind for BannerPolicy {
    const RESOURCE: Resource = Resource::new("example.kuadrant.io", "v1", "BannerPolicy", "bannerpolicies");
    const DESCRIPTION: &'static str = "Keeps a text for a Gateway in a ConfigMap.";
    const TARGETS: &'static [&'static str] = &["Gateway"];
    const STRATEGY: MergeStrategy = MergeStrategy::None;

    type Spec = Banner;
    type Rule = Banner;
    type Details = NoDetails;

    fn read(_: &Meta, Banner { text }: &Banner) -> Reading<Banner> {
        let checked = Invalid::unless(!text.is_empty(), "spec.text", "must not be empty");
        Reading::whole(checked.map(|()| Banner { text: text.clone() }))
    }
}

/// Its scopes are whole Gateways.
fn outcomes(topology: &Topology, index: &PolicyIndex<Banner>) -> Vec<Arc<Outcome<Banner>>> {
    let scopes = topology.gateways().map(|node| Scope::new(vec![node.target.clone()], Digest::default()));
    scopes.map(|scope| index.outcome(&scope).into()).collect()
}

impl Offline for BannerPolicy {
    fn judge(policies: Policies<Self>, inputs: &mut OfflineInputs<'_>, _: &mut Pass<'_>) -> Verdicts<Banner> {
        let index = inputs.topology.policy_index(policies);
        index.verdicts(&outcomes(inputs.topology, &index), |_| Evidence::confirmed())
    }

    fn summarize(rule: &Banner) -> RuleSummary {
        RuleSummary::new(&rule.text)
    }
}

/// The fields that we read of a ConfigMap.
#[derive(PartialEq, Eq, Deserialize)]
pub struct ConfigMap {
    data: Banner,
}

impl Body for ConfigMap {
    const RESOURCE: Resource = Resource::new("", "v1", "ConfigMap", "configmaps");
    const WRITTEN: bool = true;
}

fn config_map_of(scope: &Scope) -> Option<Key> {
    let gateway = &scope.gateway()?.object;
    Some(gateway.sibling(format!("banner-{}", gateway.name)))
}

/// Writes the ConfigMaps.
pub struct BannerController;

impl Controller for BannerController {
    type Kind = BannerPolicy;
    type Flags = NoFlags;
    type Caches = (TopologyCache, Cache<Object<ConfigMap>>);

    fn watch(_: NoFlags, _: &Flags, watches: &mut Watches) -> Self::Caches {
        let ours = Selection { labels: Some(LABEL.into()), ..Selection::default() };
        (TopologyCache::listeners(watches), watches.some(ours))
    }

    fn lead(_: &Self::Caches) -> Self {
        Self
    }

    fn reconcile(
        &mut self,
        (topology, maps): &Self::Caches,
        policies: Policies<BannerPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<BannerPolicy> {
        let (topology, stored) = (topology.current(), maps.all());
        let index = topology.policy_index(policies);
        let outcomes = outcomes(&topology, &index);
        let wanted: BTreeMap<_, _> = outcomes
            .iter()
            .filter_map(|outcome| Some((config_map_of(outcome.scope())?, &outcome.kept().next()?.rule.body)))
            .collect();

        let mut gaps = BTreeMap::new();
        for (key, banner) in &wanted {
            let found = stored.get(key);
            if found.and_then(|map| map.readable()).is_none_or(|map| map.data != **banner) {
                let mut meta = found.map_or_else(|| Meta::ours(key), |map| map.meta.clone());
                meta.labels.insert(LABEL.into(), "true".into());
                let write = Write::put(ConfigMap::RESOURCE, &meta, "data", banner);
                gaps.insert(key, Gap::unwritten(&write.address, pass));
                pass.writes.push(write);
            }
        }
        let unwanted = stored.iter().filter(|(key, map)| map.meta.is_ours() && !wanted.contains_key(key));
        pass.writes.extend(unwanted.map(|(_, map)| Write::delete(ConfigMap::RESOURCE, &map.meta)));

        let verdicts = index.verdicts(&outcomes, |part| Evidence {
            configuration: config_map_of(part.outcome.scope()).and_then(|key| gaps.get(&key).cloned()),
            ..Evidence::confirmed()
        });
        Report::new(verdicts, Coverage::of(&outcomes))
    }
}
