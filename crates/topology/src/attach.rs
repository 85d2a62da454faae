//! Whether a route attaches to a listener, as Gateway API specifies it.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use statute_object::{Body, Key, Labels, Meta, Objects};
use statute_status::{Digest, GATEWAY_API, Scope, Target};

use crate::{
    GatewayNode, Hostname, HttpRouteFilter, Listener, Namespace, Route, RouteKind, RouteRule,
    inventory::StoredRoute,
    route::{ATTACHMENT_REASONS, ParentGroup, ParentKind, ParentRef},
};

/// A route on one listener.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The listener.
    pub listener: Arc<Listener>,
    /// The route's kind.
    pub kind: RouteKind,
    /// Its namespace and name.
    pub key: Key,
    /// When it was made. An older route wins a tie.
    pub age: Timestamp,
    /// The names that both the listener and the route serve. There is at least one.
    pub hostnames: BTreeSet<Hostname>,
    route: Arc<Route>,
    labels: Labels,
    /// The rules that an HTTPRouteFilter narrows.
    narrowed: Box<[Arc<str>]>,
}

impl Attachment {
    /// The route's labels.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// Why the route is meant to be open to anyone, if its annotation [`crate::PUBLIC`] says so.
    pub fn public_reason(&self) -> Option<&str> {
        self.route.public_reason.as_deref()
    }

    /// The route's own hostnames that give it one of [`Self::hostnames`]. A route that has none has `*`.
    pub fn route_hostnames_for<'a>(&'a self, host: &'a Hostname) -> impl Iterator<Item = Hostname> + 'a {
        let (own, served) = (&self.route.hostnames, self.listener.hosts());
        let giving = own.iter().filter(move |name| served.intersection(name) == Some(host));
        giving.cloned().chain(own.is_empty().then(Hostname::any))
    }

    /// Whether a gateway has reported a fault for which it may leave out some of the route's rules.
    pub fn is_faulted(&self) -> bool {
        self.route.is_faulted
    }

    /// Whether a rule has a filter that not every gateway implements, such as an `ExtensionRef`.
    pub fn has_extension_filter(&self) -> bool {
        !self.route.extensions.is_empty()
    }

    /// Whether an HTTPRouteFilter adds conditions to a rule's matches.
    pub fn is_narrowed(&self, rule: &RouteRule) -> bool {
        self.narrowed.contains(&rule.name)
    }

    /// The route's rules.
    pub fn rules(&self) -> &[RouteRule] {
        self.route.rules(self.kind)
    }

    /// The position of one of [`Self::rules`], counted from 0.
    pub fn position(&self, rule: &RouteRule) -> usize {
        self.rules().element_offset(rule).unwrap_or_default()
    }

    /// Whether one of [`Self::rules`] has a name of its own.
    pub fn is_named(&self, rule: &RouteRule) -> bool {
        self.route.named.contains(&self.position(rule))
    }

    /// By this, a Gateway's attachments are in order.
    pub(crate) fn route_id(&self) -> (RouteKind, &Key) {
        (self.kind, &self.key)
    }

    /// The route as a target.
    pub fn target(&self) -> Target {
        Target::new(self.kind.as_str(), self.key.clone())
    }

    /// The scope of one of the route's rules on this listener of `gateway`.
    pub fn scope(&self, gateway: &Target, rule: &RouteRule) -> Scope {
        let route = self.target();
        let mut path = self.listener.path(gateway);
        path.reserve_exact(2);
        path.extend([route.clone(), route.section(rule.name.clone())]);
        Scope::new(path, Digest::of(&(&self.hostnames, self.listener.port, &rule.matches)))
    }
}

/// A readable route that is looking for listeners.
#[derive(Clone, Copy)]
pub(crate) struct RouteCandidate<'a> {
    kind: RouteKind,
    meta: &'a Meta,
    route: &'a Arc<Route>,
}

/// What a route can attach to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Parent {
    Gateway(Key),
    ListenerSet(Key),
}

impl<'a> RouteCandidate<'a> {
    pub(crate) fn new(StoredRoute { kind, meta, body }: StoredRoute<'a>) -> Option<Self> {
        Some(Self { kind, meta, route: body? })
    }

    /// The parents that the route names.
    pub(crate) fn parents(&self) -> impl Iterator<Item = Parent> {
        self.route.parents.iter().filter_map(|parent| self.resolve(parent))
    }

    /// The route on this listener, if it attaches.
    pub(crate) fn attach(
        &self,
        node: &GatewayNode,
        listener: &Arc<Listener>,
        namespaces: &Objects<Namespace>,
        filters: &Objects<HttpRouteFilter>,
    ) -> Option<Attachment> {
        let namespace = listener.listener_set().map_or(&node.key().namespace, |(set, ..)| &set.namespace);
        let attaches = self.asks_for(node, listener)
            && listener.allowed_routes.namespaces.admits(namespace, &self.meta.namespace, namespaces);
        let hostnames = attaches.then(|| self.hostnames_on(listener)).filter(|hostnames| !hostnames.is_empty())?;
        Some(Attachment {
            listener: listener.clone(),
            kind: self.kind,
            key: self.meta.key(),
            age: self.meta.age(),
            hostnames,
            route: self.route.clone(),
            labels: self.meta.labels.clone(),
            narrowed: self.narrowed_rules(filters).collect(),
        })
    }

    /// Whether it might attach to this listener, if its Namespace were here.
    pub(crate) fn needs_namespace(
        &self,
        node: &GatewayNode,
        listener: &Listener,
        namespaces: &Objects<Namespace>,
    ) -> bool {
        listener.allowed_routes.namespaces.needs_labels_of(&self.meta.namespace, namespaces)
            && self.asks_for(node, listener)
            && !self.hostnames_on(listener).is_empty()
    }

    /// Whether it names this listener, and is of a kind for it.
    fn asks_for(&self, node: &GatewayNode, listener: &Listener) -> bool {
        let (holder, name) = match listener.listener_set() {
            Some((set, _, section)) => (Parent::ListenerSet(set.clone()), section),
            None => (Parent::Gateway(node.key().clone()), &listener.name),
        };
        let names_listener = |parent: &ParentRef| {
            parent.section_name.as_ref().is_none_or(|section| section == name)
                && parent.port.is_none_or(|port| port == listener.port)
                && self.resolve(parent).as_ref() == Some(&holder)
        };
        let controller = node.controller.as_deref();
        self.route.parents.iter().any(|parent| names_listener(parent) && !self.is_refused(parent, controller))
            && self.kind_suits(listener)
    }

    fn narrowed_rules(&self, filters: &Objects<HttpRouteFilter>) -> impl Iterator<Item = Arc<str>> {
        self.route.extensions.iter().filter_map(|(rule, filter)| {
            let reference =
                filter.extension_ref.as_ref().filter(|found| found.kind == HttpRouteFilter::RESOURCE.kind)?;
            let filter = filters.get(&self.meta.key().sibling(reference.name.clone()))?;
            filter.readable().is_none_or(|filter| filter.has_matches).then(|| rule.clone())
        })
    }

    fn resolve(&self, parent: &ParentRef) -> Option<Parent> {
        let key = Key::new(parent.namespace.as_ref().unwrap_or(&self.meta.namespace).clone(), parent.name.clone());
        match (parent.group, parent.kind) {
            (Some(ParentGroup::Other), _) | (_, Some(ParentKind::Other)) => None,
            (_, None | Some(ParentKind::Gateway)) => Some(Parent::Gateway(key)),
            (_, Some(ParentKind::ListenerSet)) => Some(Parent::ListenerSet(key)),
        }
    }

    /// A route with no status yet is not refused, so that it is protected before it serves.
    fn is_refused(&self, parent: &ParentRef, controller: Option<&str>) -> bool {
        self.route.refusals.iter().any(|refusal| {
            controller.is_none_or(|controller| controller == refusal.controller)
                && refusal.generation == Some(self.meta.generation)
                && !ATTACHMENT_REASONS.contains(&refusal.reason.as_str())
                && (&refusal.parent.section_name, refusal.parent.port) == (&parent.section_name, parent.port)
                && self.resolve(&refusal.parent) == self.resolve(parent)
        })
    }

    fn kind_suits(&self, listener: &Listener) -> bool {
        let kinds = &listener.allowed_routes.kinds;
        let listed = kinds.iter().any(|allowed| {
            allowed.kind == self.kind.as_str() && allowed.group.as_deref().is_none_or(|group| group == GATEWAY_API)
        });
        listener.speaks_http() && (kinds.is_empty() || listed)
    }

    fn hostnames_on(&self, listener: &Listener) -> BTreeSet<Hostname> {
        let served = listener.hosts();
        if self.route.hostnames.is_empty() {
            return [served].into();
        }
        self.route.hostnames.iter().filter_map(|name| served.intersection(name)).cloned().collect()
    }
}
