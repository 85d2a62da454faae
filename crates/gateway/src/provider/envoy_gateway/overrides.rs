//! Someone else's EnvoyExtensionPolicy on a listener or a route replaces ours there, even if it holds only Lua.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, de::IgnoredAny};
use statute_object::{Address, Body, Key, Labels, Meta, Objects, Resource};
use statute_status::Obstacle;
use statute_topology::{Attachment, GatewayNode, RouteRule, Selector};

use super::{resources::EnvoyExtensionPolicy, status};
use crate::{
    FilterOverride,
    resource::{Ancestor, ResourceKind, Status},
};

/// An EnvoyExtensionPolicy, as far as it may displace another.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(super) struct ExtensionTargets {
    spec: Extension,
    status: Status,
}

impl ExtensionTargets {
    pub(super) fn ancestors(&self) -> &[Ancestor] {
        &self.status.ancestors
    }
}

impl Body for ExtensionTargets {
    const RESOURCE: Resource = EnvoyExtensionPolicy::RESOURCE;
}

/// What an EnvoyExtensionPolicy attaches to, and whether it leaves the Gateway's `wasm` list in place there.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "ExtensionSpec")]
struct Extension {
    targets: Vec<TargetRef>,
    selectors: Vec<TargetSelector>,
    keeps_wasm: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExtensionSpec {
    target_ref: Option<TargetRef>,
    target_refs: Vec<TargetRef>,
    target_selectors: Vec<TargetSelector>,
    merge_type: Option<IgnoredAny>,
    wasm: Option<IgnoredAny>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetRef {
    kind: String,
    name: Arc<str>,
    section_name: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct TargetSelector {
    kind: String,
    namespaces: Option<SelectedNamespaces>,
    #[serde(flatten)]
    labels: Selector,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct SelectedNamespaces {
    from: String,
}

impl Extension {
    /// Whether the policy `own` is on other Gateways alone.
    fn is_for_other_than(&self, gateway: &Key, own: &Key) -> bool {
        let is_other = |target: &TargetRef| target.kind == "Gateway" && own.sibling(target.name.clone()) != *gateway;
        self.selectors.is_empty() && self.targets.iter().all(is_other)
    }
}

impl From<ExtensionSpec> for Extension {
    fn from(spec: ExtensionSpec) -> Self {
        Self {
            targets: spec.target_ref.into_iter().chain(spec.target_refs).collect(),
            selectors: spec.target_selectors,
            keeps_wasm: spec.merge_type.is_some() && spec.wasm.is_none(),
        }
    }
}

/// Someone else's EnvoyExtensionPolicy.
#[derive(Clone, Copy)]
struct ForeignPolicy<'a> {
    key: &'a Key,
    extension: &'a Extension,
    /// Whether its selectors may count in other namespaces. That takes a grant, which only Envoy Gateway's reports show.
    may_reach_out: bool,
}

impl ForeignPolicy<'_> {
    /// The same, where Envoy Gateway does or does not report that ours has lost.
    fn where_ours_has_lost(self, has_lost: bool) -> Self {
        Self { may_reach_out: self.may_reach_out && has_lost, ..self }
    }

    /// Whether it targets an object as a whole, or with `section` given, that part of it.
    fn targets(&self, kind: &str, object: &Key, labels: &Labels, section: Option<&Arc<str>>) -> bool {
        let is_beside = object.namespace == self.key.namespace;
        let by_name = |target: &TargetRef| {
            is_beside && target.kind == kind && target.name == object.name && target.section_name.as_ref() == section
        };
        let by_labels = |selector: &TargetSelector| {
            let reaches_out =
                self.may_reach_out && selector.namespaces.as_ref().is_some_and(|only| only.from != "Same");
            (is_beside || reaches_out) && selector.kind == kind && selector.labels.selects(labels.iter())
        };
        self.extension.targets.iter().any(by_name)
            || (section.is_none() && self.extension.selectors.iter().any(by_labels))
    }

    fn is_on_route(&self, route: &Attachment, rule: Option<&RouteRule>) -> bool {
        self.targets(route.kind.as_str(), &route.key, route.labels(), rule.map(|rule| &rule.name))
    }
}

/// The places that Envoy Gateway names when it reports that ours is overridden or merged into. With none, it is everywhere.
struct Reported {
    routes: Vec<Key>,
    listener_sets: Vec<Key>,
    listeners: Vec<String>,
}

impl Reported {
    /// From "... for these listeners: [edge/gw/web] and these routes: [shop/cart]".
    fn parse(message: &str) -> Self {
        let listed = |label| {
            message.split(label).skip(1).filter_map(|rest| rest.split(']').next()).flat_map(str::split_whitespace)
        };
        let keys = |label| listed(label).filter_map(|key| key.parse().ok()).collect();
        Self {
            routes: keys("routes: ["),
            listener_sets: keys("listenersets: ["),
            listeners: listed("listeners: [").map(Into::into).collect(),
        }
    }

    fn names(&self, gateway: &Key, route: &Attachment) -> bool {
        let (parent, section) =
            route.listener.listener_set().map_or((gateway, &route.listener.name), |(set, _, section)| (set, section));
        let names = [route.listener.name.to_string(), format!("{parent}/{section}")];
        (self.routes.is_empty() && self.listener_sets.is_empty() && self.listeners.is_empty())
            || self.routes.contains(&route.key)
            || route.listener.listener_set().is_some_and(|(set, ..)| self.listener_sets.contains(set))
            || self.listeners.iter().any(|listener| names.contains(listener))
    }
}

/// Judges by all EnvoyExtensionPolicies, and by what Envoy Gateway says of `ours`, which is at `filter`.
pub(super) fn find(
    node: &GatewayNode,
    filter: &Address,
    ours: Option<(&Meta, &[Ancestor])>,
    all: &Objects<ExtensionTargets>,
) -> Option<FilterOverride> {
    // The last report counts even if it is of an earlier generation: our own edits do not end an override.
    let of_ours = |r#type| ours.and_then(|(_, ancestors)| status::reports(ancestors, node)?.get(r#type));
    let is_conflicted = of_ours("Accepted").is_some_and(|accepted| accepted.reason == "Conflicted");
    let mut others = Vec::new();
    for (key, policy) in all.iter().filter(|(key, _)| **key != filter.key) {
        // Anybody can copy our label, so it counts only on what could be the filter of another Gateway.
        let is_other_filter =
            |body: &ExtensionTargets| policy.meta.is_ours() && body.spec.is_for_other_than(node.key(), key);
        let Some(body) = policy.readable().filter(|body| !is_other_filter(body)) else { continue };
        let reports = status::reports(&body.status.ancestors, node);
        let foreign = ForeignPolicy { key, extension: &body.spec, may_reach_out: reports.is_some() };
        // Of two on a whole Gateway, the older wins.
        let is_older = ours.is_none_or(|(ours, _)| (policy.meta.age(), key) < (ours.age(), &filter.key));
        if is_older
            && foreign.where_ours_has_lost(is_conflicted).targets(
                "Gateway",
                node.key(),
                &node.gateway.meta.labels,
                None,
            )
        {
            let obstacle = Obstacle::because(format!(
                "the older EnvoyExtensionPolicy {key} holds Gateway {}, and Envoy Gateway takes only one there, so {filter} \
                 does not run; delete it, or move it to routes and give it a mergeType",
                node.key()
            ));
            return FilterOverride::find(node, |_, _| Some(obstacle.clone()));
        }
        let accepted = reports.and_then(|reports| reports.current("Accepted", policy.meta.generation));
        if accepted.is_none_or(|accepted| accepted.reason != "Conflicted") {
            others.push(foreign);
        }
    }
    let [reported, merged] = ["Overridden", "Merged"]
        .map(|r#type| of_ours(r#type).filter(|report| report.holds()).map(|report| Reported::parse(&report.message)));
    if reported.is_none() && others.is_empty() {
        return None;
    }
    let mut by_target: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for foreign in &others {
        let Extension { targets, selectors, .. } = foreign.extension;
        let named = targets.iter().map(|target| Some(foreign.key.sibling(target.name.clone())));
        for target in named.chain(selectors.first().map(|_| None)) {
            by_target.entry(target).or_default().push(foreign);
        }
    }
    let inputs = OverrideInputs { filter, gateway: node.key(), by_target, reported, merged };
    FilterOverride::find(node, |route, rule| inputs.obstacle(route, rule))
}

struct OverrideInputs<'a> {
    filter: &'a Address,
    gateway: &'a Key,
    /// By the objects that they name. Those with selectors are also under `None`.
    by_target: BTreeMap<Option<Key>, Vec<&'a ForeignPolicy<'a>>>,
    reported: Option<Reported>,
    /// A policy that is merged into ours replaces its `wasm` list, if it has one.
    merged: Option<Reported>,
}

impl OverrideInputs<'_> {
    fn obstacle(&self, route: &Attachment, rule: &RouteRule) -> Option<Arc<Obstacle>> {
        let Self { filter, gateway, by_target, reported, merged } = self;
        let parent = route.listener.listener_set().map_or(*gateway, |(set, ..)| set);
        let near = [Some(parent.clone()), Some(route.key.clone()), None];
        let [is_named, is_merged] =
            [reported, merged].map(|report| report.as_ref().is_some_and(|report| report.names(gateway, route)));
        let others = near.iter().filter_map(|target| by_target.get(target)).flatten();
        let mut others: Vec<_> = others.map(|foreign| foreign.where_ours_has_lost(is_named || is_merged)).collect();
        others.sort_by_key(|foreign| foreign.key);
        let on_listener = others.iter().find(|foreign| match route.listener.listener_set() {
            Some((set, labels, section)) => {
                [None, Some(section)].into_iter().any(|section| foreign.targets("ListenerSet", set, labels, section))
            }
            None => foreign.targets("Gateway", gateway, &Labels::default(), Some(&route.listener.name)),
        });
        // One on the rule takes the place of one on the route.
        let on_route = [Some(rule), None].into_iter().find_map(|rule| {
            let mut found = others.iter().filter(|foreign| foreign.is_on_route(route, rule)).peekable();
            found.peek().is_some().then(|| found.find(|foreign| !foreign.extension.keeps_wasm))
        });
        if let Some(foreign) = on_listener.or(on_route.flatten()) {
            return Some(Obstacle::because(format!(
                "another EnvoyExtensionPolicy overrides {filter} here, so the filter does not run: {}; on a route, \
                 one with a mergeType and no wasm list would not",
                foreign.key
            )));
        }
        // The report names a whole route for a policy on one of its rules.
        let is_explained =
            |foreign: &ForeignPolicy<'_>| route.rules().iter().any(|rule| foreign.is_on_route(route, Some(rule)));
        (is_named && !others.iter().any(is_explained)).then(|| {
            Obstacle::because(format!("Envoy Gateway reports that another EnvoyExtensionPolicy overrides {filter}"))
        })
    }
}
