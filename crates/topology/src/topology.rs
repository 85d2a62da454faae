//! All Gateways, each with what is attached to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Body, Key, Object, Objects};
use statute_status::{Digest, Policy, PolicyIndex, Scope, Target};

use crate::{
    Attachment, Gateway, GatewayClass, GrpcRoute, HttpRoute, HttpRouteFilter, Listener, ListenerSet, Namespace, Route,
    RouteKind, RouteRule,
    attach::{Parent, RouteCandidate},
    listener_set,
};

/// The objects that a topology is built from. A kind that acts on listeners needs only `gateways`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each field holds the objects of its type")]
pub struct Inventory {
    pub namespaces: Arc<Objects<Namespace>>,
    pub classes: Arc<Objects<GatewayClass>>,
    pub gateways: Arc<Objects<Gateway>>,
    pub http_routes: Arc<Objects<HttpRoute>>,
    pub grpc_routes: Arc<Objects<GrpcRoute>>,
}

/// The objects of optional types that a topology is built from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extensions {
    listener_sets: Arc<Objects<ListenerSet>>,
    route_filters: Arc<Objects<HttpRouteFilter>>,
}

impl Extensions {
    /// A type that is not installed has no objects.
    pub fn new(listener_sets: Arc<Objects<ListenerSet>>, route_filters: Arc<Objects<HttpRouteFilter>>) -> Self {
        Self { listener_sets, route_filters }
    }
}

/// A Gateway and the routes that attach to it.
#[derive(Debug, PartialEq, Eq)]
pub struct GatewayNode {
    /// The Gateway as a target.
    pub target: Target,
    /// The Gateway. If it is unreadable it has no listeners here.
    pub gateway: Arc<Object<Gateway>>,
    /// The controller of its class, if the class exists.
    pub controller: Option<Arc<str>>,
    /// By route, then by listener.
    pub attachments: Vec<Attachment>,
}

impl GatewayNode {
    /// The Gateway's namespace and name.
    pub fn key(&self) -> &Key {
        &self.target.object
    }

    /// The Gateway's own listeners.
    pub fn listeners(&self) -> &[Arc<Listener>] {
        self.gateway.readable().map_or(&[], Gateway::listeners)
    }

    /// Those, and then the listeners of its ListenerSets.
    pub fn all_listeners(&self) -> impl Iterator<Item = &Arc<Listener>> {
        self.listeners().iter().chain(self.added_listeners())
    }

    /// Those of [`Self::all_listeners`] that can take HTTPRoutes and GRPCRoutes.
    pub fn http_listeners(&self) -> impl Iterator<Item = &Arc<Listener>> {
        self.all_listeners().filter(|listener| listener.speaks_http())
    }

    fn added_listeners(&self) -> &[Arc<Listener>] {
        self.gateway.readable().map_or(&[], |gateway| &gateway.added_listeners)
    }

    /// A listener as a scope, without regard to any route.
    pub fn scope(&self, listener: &Listener) -> Scope {
        Scope::new(listener.path(&self.target), Digest::default())
    }

    /// Each rule of each attachment.
    pub fn rules(&self) -> impl Iterator<Item = (&Attachment, &RouteRule)> {
        self.attachments.iter().flat_map(|attachment| attachment.rules().iter().map(move |rule| (attachment, rule)))
    }

    /// The scope of each of those.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.rules().map(|(attachment, rule)| attachment.scope(&self.target, rule))
    }

    /// Whether a target's object is the Gateway, or is under it.
    pub(crate) fn has(&self, Target { kind, object, .. }: &Target) -> bool {
        let route = [RouteKind::Http, RouteKind::Grpc].into_iter().find(|route| route.as_str() == *kind);
        match route {
            Some(kind) => self.attachments.binary_search_by(|one| (one.kind, &one.key).cmp(&(kind, object))).is_ok(),
            None if *kind == self.target.kind => object == self.key(),
            None => self.added_listeners().iter().filter_map(|one| one.listener_set()).any(|(set, ..)| set == object),
        }
    }

    /// The policies on the Gateway or on anything under it. While these and the node are the same, so is every outcome.
    pub fn policies<R>(&self, policy_index: &PolicyIndex<R>) -> Vec<Arc<Policy<R>>> {
        let listeners = self.all_listeners().flat_map(|listener| listener.path(&self.target).into_iter().skip(1));
        let rules = self.rules().map(|(attachment, rule)| attachment.target().section(rule.name.clone()));
        let targets = [self.target.clone()]
            .into_iter()
            .chain(listeners)
            .chain(self.attachments.iter().map(Attachment::target))
            .chain(rules);
        targets.flat_map(|target| policy_index.claimants(&target)).cloned().collect()
    }
}

/// Which routes attach to which listeners.
#[derive(Debug, Default)]
pub struct Topology {
    nodes: BTreeMap<Key, Arc<GatewayNode>>,
    routes: BTreeMap<Target, (RouteKind, Arc<Route>)>,
    listener_sets: Arc<Objects<ListenerSet>>,
    unreadable_routes: BTreeSet<Target>,
    missing_parent: Option<(Target, Target)>,
    /// Its address tells this topology from every other.
    pub(crate) identity: Arc<()>,
}

impl Topology {
    /// Attaches every route.
    pub fn new(inventory: &Inventory) -> Self {
        Self::with_extensions(inventory, &Extensions::default())
    }

    /// The same, through ListenerSets too.
    pub fn with_extensions(inventory: &Inventory, extensions: &Extensions) -> Self {
        let http = inventory
            .http_routes
            .values()
            .map(|route| (RouteKind::Http, &route.meta, route.readable().map(|body| &body.0)));
        let grpc = inventory
            .grpc_routes
            .values()
            .map(|route| (RouteKind::Grpc, &route.meta, route.readable().map(|body| &body.0)));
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
            (key.clone(), GatewayNode { target, gateway, controller, attachments: Vec::new() })
        };
        let mut nodes: BTreeMap<_, _> = inventory.gateways.iter().map(node).collect();
        let gateway_of_set: BTreeMap<_, _> = nodes
            .iter()
            .flat_map(|(key, node)| node.added_listeners().iter().map(move |listener| (listener, key)))
            .filter_map(|(listener, gateway)| Some((listener.listener_set()?.0.clone(), gateway.clone())))
            .collect();
        let mut topology = Self { listener_sets: extensions.listener_sets.clone(), ..Self::default() };
        let mut routes = Vec::new();
        for (kind, meta, route) in http.chain(grpc) {
            let target = Target::new(kind.as_str(), meta.key());
            let Some(route) = route else {
                topology.unreadable_routes.insert(target);
                continue;
            };
            let candidate = RouteCandidate { kind, meta, route, filters: &extensions.route_filters };
            let is_unreadable = |set: &Key| extensions.listener_sets.get(set).is_some_and(|set| set.body.is_err());
            if candidate.parents().any(|parent| matches!(parent, Parent::ListenerSet(set) if is_unreadable(&set))) {
                topology.unreadable_routes.insert(target.clone());
            }
            let missing = candidate.parents().find_map(|parent| match parent {
                Parent::Gateway(key) => (!nodes.contains_key(&key)).then(|| Target::new(Gateway::RESOURCE.kind, key)),
                Parent::ListenerSet(key) => match extensions.listener_sets.get(&key) {
                    None => Some(Target::new(ListenerSet::RESOURCE.kind, key)),
                    Some(set) => {
                        let gateway = set.readable()?.gateway(&key).filter(|gateway| !nodes.contains_key(gateway))?;
                        Some(Target::new(Gateway::RESOURCE.kind, gateway))
                    }
                },
            });
            topology.missing_parent = topology.missing_parent.or(missing.map(|parent| (target.clone(), parent)));
            routes.push((target, (kind, route.clone())));
            let gateways = candidate.parents().filter_map(|parent| match parent {
                Parent::Gateway(gateway) => Some(gateway),
                Parent::ListenerSet(set) => gateway_of_set.get(&set).cloned(),
            });
            for gateway in gateways.collect::<BTreeSet<_>>() {
                let Some(node) = nodes.get_mut(&gateway) else { continue };
                let attach =
                    |listener| candidate.attach(&gateway, node.controller.as_deref(), listener, &inventory.namespaces);
                let attached: Vec<_> = node.http_listeners().filter_map(attach).collect();
                node.attachments.extend(attached);
            }
        }
        for node in nodes.values_mut() {
            node.attachments.shrink_to_fit();
        }
        topology.routes = routes.into_iter().collect();
        topology.nodes = nodes.into_iter().map(|(key, node)| (key, Arc::new(node))).collect();
        topology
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
    pub fn missing_parent(&self) -> Option<&(Target, Target)> {
        self.missing_parent.as_ref()
    }

    /// Whether a Gateway or a ListenerSet exists and cannot be decoded.
    pub fn is_unreadable(&self, parent: &Target) -> bool {
        if parent.kind == ListenerSet::RESOURCE.kind {
            return self.listener_sets.get(&parent.object).is_some_and(|set| set.body.is_err());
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
            self.listener_sets.get(&target.object).is_some_and(|set| {
                set.readable().zip(target.section.as_ref()).is_none_or(|(set, section)| set.has_listener(section))
            })
        } else {
            let route = Target::new(target.kind, target.object.clone());
            match self.routes.get(&route) {
                Some((kind, route)) => whole || route.rules(*kind).iter().any(|rule| is_section(&rule.name)),
                None => self.unreadable_routes.contains(&route),
            }
        }
    }
}
