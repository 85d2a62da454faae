//! Gives each Gateway's filter the limits that Limitador has.

use std::{sync::Arc, time::Duration};

use statute_gateway::{Filters, Offer, Tables};
use statute_object::{Grace, Key, Memo, Pass};
use statute_topology::GatewayNode;

use crate::{
    Assessment,
    backend::Lacking,
    caches::View,
    handover::HandoverTimers,
    limit_list::LimitList,
    limitador,
    progress::FilterProgress,
    share::{Share, ShareInputs},
};

/// How long a fragment waits for its new limits to be written to Limitador's list. After that it goes ahead without them, so
/// that a refused limit holds up no other.
const WRITING: Duration = Duration::from_secs(2);

pub(crate) struct Publisher {
    shares: Memo<Key, ShareInputs, Share>,
    writing: Grace<Key>,
    pub(crate) handover: HandoverTimers,
}

impl Publisher {
    pub(crate) fn new(grace_period: Duration) -> Self {
        Self { shares: Memo::default(), writing: Grace::new(WRITING), handover: HandoverTimers::new(grace_period) }
    }

    pub(crate) fn program(
        &mut self,
        node: &Arc<GatewayNode>,
        assessment: &Arc<Assessment>,
        (list, Lacking { absent, mut uncounted }): (Option<&LimitList>, Lacking),
        View { caches, topology, filters }: &View<'_>,
        pass: &mut Pass<'_>,
    ) -> FilterProgress {
        let forms = filters.forms(node);
        if forms.has_shim() {
            uncounted.clear();
        }
        let is_coming = pass.writes.iter().any(|write| write.address.resource == limitador::RESOURCE);
        // Beside Kuadrant's filter, a share that lacks limits for a moment could be the one that replaces it.
        let is_early =
            filters.is_kuadrants(node) && (filters.awaits_auth(node) || list.is_none() || !absent.is_empty());
        let waits = is_early
            || (!absent.is_empty()
                && uncounted.is_empty()
                && is_coming
                && self.writing.lasts(node.key().clone(), pass));
        // A share that is not offered is needed only to go on saying what there is no room for.
        if waits && self.shares.peek(node.key()).is_none_or(|(_, last)| last.refused.is_empty()) {
            return progress(node, None, Arc::default(), filters, pass);
        }
        let (unreadable_routes, room) = (topology.unreadable_routes().clone(), filters.room_on(node, &caches.shares));
        let has_past = !unreadable_routes.is_empty() || !uncounted.is_empty();
        let inputs = ShareInputs {
            node: node.clone(),
            provider: filters.order(node),
            forms,
            room: room.clone(),
            shares: caches.shares.clone(),
            assessment: assessment.clone(),
            earlier: if has_past { filters.published_tables(node) } else { Tables::default() },
            absent,
            uncounted,
            unreadable_routes,
        };
        let share = self.shares.get(node.key(), inputs, ShareInputs::share);
        room.report(node.key(), share.size, pass);
        let backend = list.and_then(|list| Some(list.limitador()?.backend(&caches.key, &caches.cluster_domain)));
        let offer = (!waits).then(|| Offer::new(share.tables.clone(), backend, Arc::default()));
        progress(node, offer, share, filters, pass)
    }

    pub(crate) fn sweep(&mut self) {
        self.shares.sweep();
        self.writing.sweep();
    }
}

fn progress(
    node: &GatewayNode,
    offer: Option<Offer>,
    share: Arc<Share>,
    filters: &Filters<'_>,
    pass: &mut Pass<'_>,
) -> FilterProgress {
    FilterProgress {
        gap: filters.offer(node, offer, pass),
        proxies: filters.unserved(node),
        share,
        monitors: filters.monitors_shed(node),
        trimmed: filters.trimmed(node),
    }
}
