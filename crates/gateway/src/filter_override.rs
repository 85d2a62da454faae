//! Where a Gateway's proxies do not run the filter, though it is written.

use std::{collections::BTreeMap, sync::Arc};

use statute_object::{Key, Resource, Store};
use statute_status::Obstacle;
use statute_topology::{Attachment, GatewayNode, RouteKind, RouteRule};

use crate::Provider;

/// The route rules of one Gateway on which the filter does not run, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterOverride(Arc<BTreeMap<RuleOnListener, Arc<Obstacle>>>);

/// A route, its rule's name, and a listener's name.
type RuleOnListener = (RouteKind, Key, Arc<str>, Arc<str>);

fn place(route: &Attachment, rule: &RouteRule) -> RuleOnListener {
    (route.kind, route.key.clone(), rule.name.clone(), route.listener.name.clone())
}

impl FilterOverride {
    /// The type of object with which someone else can displace the filter.
    pub fn resource() -> Resource {
        Provider::EnvoyGateway.implementation().filter_resource()
    }

    /// What such objects in a store do to a Gateway.
    pub fn in_store(node: &GatewayNode, store: &Store) -> Option<Self> {
        let mut possible =
            Provider::ALL.into_iter().filter(|one| Provider::presumed(node).is_none_or(|own| own == *one));
        possible.find_map(|one| one.implementation().filter_override_in(node, &one.filter_address(node.key()), store))
    }

    /// Nothing if `cause` finds none for any rule.
    pub(crate) fn find(
        node: &GatewayNode,
        cause: impl Fn(&Attachment, &RouteRule) -> Option<Arc<Obstacle>>,
    ) -> Option<Self> {
        let found =
            node.rules().filter_map(|(route, rule)| cause(route, rule).map(|cause| (place(route, rule), cause)));
        Some(Self(Arc::new(found.collect()))).filter(|found| !found.0.is_empty())
    }

    /// Why the filter does not run for this attachment, or for one of its rules, if it does not.
    pub fn obstacle(&self, attachment: &Attachment) -> Option<Arc<Obstacle>> {
        attachment.rules().iter().find_map(|rule| self.obstacle_to(attachment, rule))
    }

    /// Why the filter does not run for one rule, if it does not.
    pub fn obstacle_to(&self, route: &Attachment, rule: &RouteRule) -> Option<Arc<Obstacle>> {
        self.0.get(&place(route, rule)).cloned()
    }
}
