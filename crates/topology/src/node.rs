//! One Gateway, with what is attached to it.

use std::{ops::Range, sync::Arc};

use statute_object::{Key, Object};
use statute_status::{Digest, Policy, PolicyIndex, Scope, Target};

use crate::{Attachment, Gateway, Listener, RouteKind, RouteRule};

/// A Gateway and the routes that attach to it.
#[derive(Clone, Debug, PartialEq, Eq)]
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

    pub(crate) fn added_listeners(&self) -> &[Arc<Listener>] {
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

    /// For each of [`Self::rules`], its position among those of `earlier`, if it is attached there in just the same way.
    pub fn positions_in<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = Option<usize>> {
        let (mut known, mut passed) = (earlier.attachments.iter().peekable(), 0);
        let is_itself = std::ptr::eq(self, earlier);
        self.attachments.iter().flat_map(move |own| {
            let mut first = None;
            while first.is_none()
                && let Some(old) = known.next_if(|old| is_itself || old.route_id() <= own.route_id())
            {
                first = (is_itself || old == own).then_some(passed);
                passed += old.rules().len();
            }
            (0..own.rules().len()).map(move |rule| Some(first? + rule))
        })
    }

    /// Where a route's attachments are, or would be.
    pub(crate) fn positions_of(&self, kind: RouteKind, route: &Key) -> Range<usize> {
        let start = self.attachments.partition_point(|one| one.route_id() < (kind, route));
        start..start + self.attachments.iter().skip(start).take_while(|one| one.route_id() == (kind, route)).count()
    }

    /// Whether a target's object is the Gateway, or is under it.
    pub(crate) fn has(&self, Target { kind, object, .. }: &Target) -> bool {
        match RouteKind::named(kind) {
            Some(kind) => !self.positions_of(kind, object).is_empty(),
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
