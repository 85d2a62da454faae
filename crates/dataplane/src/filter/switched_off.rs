//! Where a Gateway's proxies do not run the filter, though it is written.

use std::sync::Arc;

use serde::{Deserialize, de::IgnoredAny};
use statute_object::{Address, Key, Labels};
use statute_status::Obstacle;
use statute_topology::{Attachment, RouteRule, Selector, Site};

use super::{carrier::Carrier, provider::GATEWAY_NAME, standing};

/// What an EnvoyExtensionPolicy attaches to, and whether it leaves the Gateway's `wasm` list in place there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "ExtensionSpec")]
pub(super) struct Extension {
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
#[derive(Clone, Debug, PartialEq, Eq)]
struct Rival {
    key: Key,
    extension: Extension,
    /// Whether Envoy Gateway reports on it for this Gateway.
    is_reported: bool,
}

impl Rival {
    /// Whether it targets an object as a whole, or with `section` given, that part of it.
    fn targets(&self, kind: &str, object: &Key, labels: &Labels, section: Option<&Arc<str>>) -> bool {
        let is_beside = object.namespace == self.key.namespace;
        let by_name = |target: &TargetRef| {
            is_beside && target.kind == kind && target.name == object.name && target.section_name.as_ref() == section
        };
        let by_labels = |selector: &TargetSelector| {
            // To reach another namespace it needs a grant, which Envoy Gateway's report shows that it has.
            let reaches_out = self.is_reported && selector.namespaces.as_ref().is_some_and(|only| only.from != "Same");
            (is_beside || reaches_out)
                && selector.kind == kind
                && selector.labels.selects(|label| labels.get(label).map(String::as_str))
        };
        self.extension.targets.iter().any(by_name)
            || (section.is_none() && self.extension.selectors.iter().any(by_labels))
    }

    fn is_on_route(&self, route: &Attachment, rule: Option<&RouteRule>) -> bool {
        self.targets(route.kind.as_str(), &route.key, route.labels(), rule.map(|rule| &rule.name))
    }
}

/// Where the filter does not run. On Envoy Gateway, someone else's EnvoyExtensionPolicy on a listener or a route replaces
/// ours there, even if it holds only Lua.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SwitchedOff(Reach);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Reach {
    Everywhere(Arc<Obstacle>),
    InPart { filter: Address, gateway: Key, rivals: Vec<Rival>, reported: Option<Reported> },
}

/// The places that Envoy Gateway names when it reports that ours is overridden. With none, it is everywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Reported {
    routes: Vec<Key>,
    listeners: Vec<String>,
}

impl Reported {
    /// From "... for these listeners: [edge/gw/web] and these routes: [shop/cart]".
    fn parse(message: &str) -> Self {
        let listed = |label| {
            message.split(label).skip(1).filter_map(|rest| rest.split(']').next()).flat_map(str::split_whitespace)
        };
        let routes = listed("routes: [").filter_map(|route| route.parse().ok()).collect();
        Self { routes, listeners: listed("listeners: [").map(Into::into).collect() }
    }

    fn names(&self, gateway: &Key, route: &Attachment) -> bool {
        let names = [route.listener.name.to_string(), format!("{gateway}/{}", route.listener.name)];
        (self.routes.is_empty() && self.listeners.is_empty())
            || self.routes.contains(&route.key)
            || self.listeners.iter().any(|listener| names.contains(listener))
    }
}

impl SwitchedOff {
    /// For an Istio Gateway whose pods were deployed by hand.
    pub(super) fn for_want_of_label(gateway: &Key) -> Self {
        Self(Reach::Everywhere(Obstacle::because(format!(
            "Gateway {gateway} has pods that were deployed by hand, and none in its namespace has the label \
             {GATEWAY_NAME}={}, without which Istio gives a pod no filter",
            gateway.name
        ))))
    }

    /// Judges by all EnvoyExtensionPolicies, and by what Envoy Gateway says of `ours`, which is at `filter`.
    pub(super) fn by_policies(filter: &Address, ours: Option<&Carrier>, all: &[Carrier], site: &Site) -> Option<Self> {
        let mut rivals = Vec::new();
        for policy in all.iter().filter(|policy| policy.meta.key() != filter.key && !policy.meta.is_ours()) {
            let reports = standing::reports(policy, site);
            let (key, extension) = (policy.meta.key(), policy.content.extension.clone());
            let rival = Rival { key, extension, is_reported: reports.is_some() };
            // Of two on a whole Gateway, the older wins.
            let is_older = ours.is_none_or(|ours| (policy.meta.age(), &rival.key) < (ours.meta.age(), &filter.key));
            if is_older && rival.targets("Gateway", site.key(), &site.gateway.meta.labels, None) {
                return Some(Self(Reach::Everywhere(Obstacle::because(format!(
                    "the older EnvoyExtensionPolicy {} holds Gateway {}, and Envoy Gateway takes only one there, so {filter} \
                     does not run; delete it, or move it to routes and give it a mergeType",
                    rival.key,
                    site.key()
                )))));
            }
            let accepted = reports.and_then(|reports| reports.current("Accepted", policy.meta.generation));
            if accepted.is_none_or(|accepted| accepted.reason != "Conflicted") {
                rivals.push(rival);
            }
        }
        // The last report counts even if it is of an earlier generation: our own edits do not end the override.
        let overridden = ours.and_then(|ours| standing::reports(ours, site)?.get("Overridden"));
        let reported = overridden.filter(|report| report.holds()).map(|report| Reported::parse(&report.message));
        (reported.is_some() || !rivals.is_empty())
            .then(|| Self(Reach::InPart { filter: filter.clone(), gateway: site.key().clone(), rivals, reported }))
    }

    /// Why the filter does not run for this attachment, or for one of its rules, if it does not.
    pub fn obstacle(&self, attachment: &Attachment) -> Option<Arc<Obstacle>> {
        attachment.rules().iter().find_map(|rule| self.obstacle_to(attachment, rule))
    }

    /// Why the filter does not run for one rule, if it does not.
    pub fn obstacle_to(&self, route: &Attachment, rule: &RouteRule) -> Option<Arc<Obstacle>> {
        let (filter, gateway, rivals, reported) = match &self.0 {
            Reach::Everywhere(obstacle) => return Some(obstacle.clone()),
            Reach::InPart { filter, gateway, rivals, reported } => (filter, gateway, rivals, reported),
        };
        let on_listener = rivals.iter().find(|rival| match route.listener.listener_set() {
            Some((set, labels, section)) => {
                [None, Some(section)].into_iter().any(|section| rival.targets("ListenerSet", set, labels, section))
            }
            None => rival.targets("Gateway", gateway, &Labels::default(), Some(&route.listener.name)),
        });
        // One on the rule takes the place of one on the route.
        let on_route = [Some(rule), None].into_iter().find_map(|rule| {
            let mut found = rivals.iter().filter(|rival| rival.is_on_route(route, rule)).peekable();
            found.peek().is_some().then(|| found.find(|rival| !rival.extension.keeps_wasm))
        });
        if let Some(rival) = on_listener.or(on_route.flatten()) {
            return Some(Obstacle::because(format!(
                "another EnvoyExtensionPolicy overrides {filter} here, so the filter does not run: {}; on a route, \
                 one with a mergeType and no wasm list would not",
                rival.key
            )));
        }
        // The report names a whole route for a policy on one of its rules.
        let is_explained = |rival: &Rival| route.rules().iter().any(|rule| rival.is_on_route(route, Some(rule)));
        reported.as_ref().filter(|reported| reported.names(gateway, route) && !rivals.iter().any(is_explained))?;
        Some(Obstacle::because(format!("Envoy Gateway reports that another EnvoyExtensionPolicy overrides {filter}")))
    }
}
