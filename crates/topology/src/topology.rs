//! All Gateways, each with what is attached to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Body, Key, Object};
use statute_status::{Policy, PolicyIndex, Target};

use crate::{
    Extensions, Gateway, GatewayNode, Inventory, ListenerSet, Namespace, RouteKind,
    attach::{Parent, RouteCandidate},
    inventory::{StoredRoute, changed},
    listener_set,
};

/// Which routes attach to which listeners.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    inventory: Inventory,
    extensions: Extensions,
    nodes: BTreeMap<Key, Arc<GatewayNode>>,
    /// For each ListenerSet that some Gateway has taken.
    gateway_of_set: Arc<BTreeMap<Key, Key>>,
    unreadable_routes: BTreeSet<Target>,
}

impl Topology {
    /// Attaches every route.
    pub fn new(inventory: &Inventory) -> Self {
        Self::with_extensions(inventory, &Extensions::default())
    }

    /// The same, through ListenerSets too.
    pub fn with_extensions(inventory: &Inventory, extensions: &Extensions) -> Self {
        Self::default().revised(&inventory.rekeyed(), extensions)
    }

    /// The topology of later objects, each under its own key. A Gateway that no change bears on keeps its node.
    pub fn revised(&self, inventory: &Inventory, extensions: &Extensions) -> Self {
        let differs_only_in_routes =
            (self.inventory.without_routes(), &self.extensions) == (inventory.without_routes(), extensions);
        let mut next = if differs_only_in_routes { self.clone() } else { self.with_parents(inventory, extensions) };
        let earlier = std::mem::replace(&mut next.inventory, inventory.clone());
        for (kind, key) in inventory.routes_changed_since(&earlier) {
            earlier.route(kind, &key).into_iter().for_each(|route| next.detach(route));
            inventory.route(kind, &key).into_iter().for_each(|route| next.attach(route, |_| true));
        }
        next.nodes.values_mut().filter_map(Arc::get_mut).for_each(|node| node.attachments.shrink_to_fit());
        next
    }

    /// The names of the routes, Gateways and ListenerSets that have changed.
    pub(crate) fn targets_changed_since(&self, earlier: &Self) -> BTreeSet<Key> {
        let routes = self.inventory.routes_changed_since(&earlier.inventory).into_iter().map(|(_, key)| key);
        routes
            .chain(changed(&earlier.inventory.gateways, &self.inventory.gateways))
            .chain(changed(&earlier.extensions.listener_sets, &self.extensions.listener_sets))
            .collect()
    }

    /// The same routes, among later objects of every other kind.
    fn with_parents(&self, inventory: &Inventory, extensions: &Extensions) -> Self {
        let mut next = Self::without_routes(inventory, extensions);
        // How a route attaches depends on its namespace's labels, and on the HTTPRouteFilters there.
        let filters = changed(&self.extensions.route_filters, &extensions.route_filters).map(|key| key.namespace);
        let namespaces: BTreeSet<_> =
            changed(&self.inventory.namespaces, &inventory.namespaces).map(|key| key.name).chain(filters).collect();
        let routes = namespaces.iter().flat_map(|namespace| self.inventory.routes_in(namespace));
        let mut outdated: BTreeSet<_> = routes.flat_map(|route| next.gateways_of(RouteCandidate::new(route))).collect();
        for (key, node) in &mut next.nodes {
            let is_alike =
                |old: &&Arc<GatewayNode>| (&old.gateway, &old.controller) == (&node.gateway, &node.controller);
            match self.nodes.get(key).filter(is_alike) {
                Some(old) if !outdated.contains(key) => node.clone_from(old),
                _ => drop(outdated.insert(key.clone())),
            }
        }
        if outdated.is_empty() && self.extensions.listener_sets == extensions.listener_sets {
            next.unreadable_routes.clone_from(&self.unreadable_routes);
        } else {
            self.inventory.routes().for_each(|route| next.attach(route, |gateway| outdated.contains(gateway)));
        }
        next.inventory = self.inventory.clone();
        next
    }

    fn without_routes(inventory: &Inventory, extensions: &Extensions) -> Self {
        let node = |(key, gateway): (&Key, &Arc<Object<Gateway>>)| {
            let class = gateway.readable().and_then(|body| inventory.classes.get(&Key::cluster(body.class().clone())));
            let controller = class.and_then(|class| class.readable()).map(|class| class.spec.controller_name.clone());
            let target = Target::new(Gateway::RESOURCE.kind, key.clone());
            let mut gateway = gateway.clone();
            let added = gateway
                .readable()
                .map(|body| listener_set::added_listeners(key, body, &extensions.listener_sets, &inventory.namespaces));
            if let Some(added) = added.filter(|added| !added.is_empty())
                && let Ok(body) = &mut Arc::make_mut(&mut gateway).body
            {
                body.added_listeners = added;
            }
            (key.clone(), Arc::new(GatewayNode { target, gateway, controller, attachments: Vec::new() }))
        };
        let nodes: BTreeMap<_, _> = inventory.gateways.iter().map(node).collect();
        let gateway_of_set: BTreeMap<_, _> = nodes
            .iter()
            .flat_map(|(key, node)| node.added_listeners().iter().map(move |listener| (listener, key)))
            .filter_map(|(listener, gateway)| Some((listener.listener_set()?.0.clone(), gateway.clone())))
            .collect();
        Self {
            inventory: inventory.without_routes(),
            extensions: extensions.clone(),
            nodes,
            gateway_of_set: gateway_of_set.into(),
            unreadable_routes: BTreeSet::new(),
        }
    }

    fn detach(&mut self, route: StoredRoute<'_>) {
        let key = route.meta.key();
        self.unreadable_routes.remove(&Target::new(route.kind.as_str(), key.clone()));
        for gateway in self.gateways_of(RouteCandidate::new(route)) {
            let Some(node) = self.nodes.get_mut(&gateway).map(Arc::make_mut) else { continue };
            node.attachments.drain(node.positions_of(route.kind, &key));
        }
    }

    fn attach(&mut self, route: StoredRoute<'_>, is_due: impl Fn(&Key) -> bool) {
        let (key, candidate) = (route.meta.key(), RouteCandidate::new(route));
        if candidate.is_none_or(|own| own.parents().any(|parent| self.is_unreadable_set(&parent))) {
            self.unreadable_routes.insert(Target::new(route.kind.as_str(), key.clone()));
        }
        for gateway in self.gateways_of(candidate).into_iter().filter(is_due) {
            let Some(node) = self.nodes.get_mut(&gateway).map(Arc::make_mut) else { continue };
            let (namespaces, filters) = (&self.inventory.namespaces, &self.extensions.route_filters);
            let attach = |listener| candidate?.attach(node, listener, namespaces, filters);
            let attached: Vec<_> = node.http_listeners().filter_map(attach).collect();
            node.attachments.splice(node.positions_of(route.kind, &key), attached);
        }
    }

    fn gateways_of(&self, route: Option<RouteCandidate<'_>>) -> BTreeSet<Key> {
        let gateways = route.iter().flat_map(RouteCandidate::parents).filter_map(|parent| match parent {
            Parent::Gateway(gateway) => Some(gateway),
            Parent::ListenerSet(set) => self.gateway_of_set.get(&set).cloned(),
        });
        gateways.collect()
    }

    fn is_unreadable_set(&self, parent: &Parent) -> bool {
        let Parent::ListenerSet(key) = parent else { return false };
        self.extensions.listener_sets.get(key).is_some_and(|set| set.body.is_err())
    }

    /// Every Gateway, by namespace and name.
    pub fn gateways(&self) -> impl Iterator<Item = &Arc<GatewayNode>> {
        self.nodes.values()
    }

    /// One Gateway.
    pub fn gateway(&self, gateway: &Key) -> Option<&Arc<GatewayNode>> {
        self.nodes.get(gateway)
    }

    /// The routes that cannot be decoded, or whose ListenerSet cannot. What was programmed for them must stay.
    pub fn unreadable_routes(&self) -> &BTreeSet<Target> {
        &self.unreadable_routes
    }

    /// Some route that needs a Gateway or a ListenerSet which is not here, and that object.
    pub fn missing_parent(&self) -> Option<(Target, Target)> {
        let gateway = |key: Key| (!self.nodes.contains_key(&key)).then(|| Target::new(Gateway::RESOURCE.kind, key));
        let missing = |parent| match parent {
            Parent::Gateway(key) => gateway(key),
            Parent::ListenerSet(key) => match self.extensions.listener_sets.get(&key) {
                None => Some(Target::new(ListenerSet::RESOURCE.kind, key)),
                Some(set) => gateway(set.readable()?.gateway(&key)?),
            },
        };
        self.inventory.routes().find_map(|route| {
            let parent = RouteCandidate::new(route)?.parents().find_map(missing)?;
            Some((Target::new(route.kind.as_str(), route.meta.key()), parent))
        })
    }

    /// Some route or ListenerSet that a selector would judge by the labels of a Namespace which is not here, and that Namespace.
    pub fn missing_namespace(&self) -> Option<(Target, Target)> {
        let namespaces = &self.inventory.namespaces;
        let set = self.extensions.listener_sets.iter().find_map(|(key, set)| {
            let gateway = self.nodes.get(&set.readable()?.gateway(key)?)?.gateway.readable()?;
            let is_unknown = gateway.allowed_listeners.as_ref()?.needs_labels_of(&key.namespace, namespaces);
            is_unknown.then(|| Target::new(ListenerSet::RESOURCE.kind, key.clone()))
        });
        let route = self.inventory.routes().find_map(|route| {
            let candidate = RouteCandidate::new(route)?;
            let mut nodes = self.gateways_of(Some(candidate)).into_iter().filter_map(|key| self.nodes.get(&key));
            nodes
                .any(|node| node.http_listeners().any(|listener| candidate.needs_namespace(node, listener, namespaces)))
                .then(|| Target::new(route.kind.as_str(), route.meta.key()))
        });
        let object = set.or(route)?;
        let namespace = Target::new(Namespace::RESOURCE.kind, Key::cluster(object.object.namespace.clone()));
        Some((object, namespace))
    }

    /// Whether a Gateway or a ListenerSet exists and cannot be decoded.
    pub fn is_unreadable(&self, parent: &Target) -> bool {
        if parent.kind == ListenerSet::RESOURCE.kind {
            return self.is_unreadable_set(&Parent::ListenerSet(parent.object.clone()));
        }
        self.nodes.get(&parent.object).is_some_and(|node| node.gateway.body.is_err())
    }

    /// Indexes the policies of one kind by the targets that are here.
    pub fn policy_index<R>(&self, policies: impl IntoIterator<Item = Arc<Policy<R>>>) -> PolicyIndex<R> {
        PolicyIndex::new(policies, |target| self.contains(target))
    }

    /// Whether a target's object and section exist. An unreadable object is taken to have every section.
    pub fn contains(&self, target: &Target) -> bool {
        let is_section = |name: &Arc<str>| target.section.as_ref() == Some(name);
        let whole = target.section.is_none();
        if target.kind == Gateway::RESOURCE.kind {
            let node = self.nodes.get(&target.object);
            node.is_some_and(|node| {
                whole
                    || node.gateway.body.is_err()
                    || node.listeners().iter().any(|listener| is_section(&listener.name))
            })
        } else if target.kind == ListenerSet::RESOURCE.kind {
            self.extensions.listener_sets.get(&target.object).is_some_and(|set| {
                set.readable().zip(target.section.as_ref()).is_none_or(|(set, section)| set.has_listener(section))
            })
        } else {
            let route = RouteKind::named(target.kind).and_then(|kind| self.inventory.route(kind, &target.object));
            route.is_some_and(|StoredRoute { kind, body, .. }| {
                whole || body.is_none_or(|route| route.rules(kind).iter().any(|rule| is_section(&rule.name)))
            })
        }
    }
}
