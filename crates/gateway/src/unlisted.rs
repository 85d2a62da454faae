//! Denies the requests of routes and listeners that a table has no room to list.
//!
//! The filter does not know such a request, and gives it what the closest listener gives to all that it does not know.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_topology::{Hostname, Listener};

use crate::{Action, Layout, Refused};

/// The listeners that are left out, though they or their routes have auth.
pub(crate) struct Unlisted<'a>(pub(crate) Vec<&'a Listener>);

impl<'a> Layout<'a> {
    /// Takes out what is unlisted, and has each listener that could take its requests deny them.
    pub(crate) fn leave_out(&mut self, refused: &Refused) -> Unlisted<'a> {
        let (mut denying, mut unlisted) = (BTreeSet::new(), BTreeMap::new());
        let denies = |actions: &[Action]| actions.iter().any(Action::is_auth);
        for ((attachment, _), actions) in self.site.rules().zip(&mut self.rules).filter(|(_, own)| denies(own)) {
            let listener = &*attachment.listener;
            unlisted.extend(refused.omits_listener(listener).then_some((&listener.name, listener)));
            if refused.omits_route(attachment) {
                denying.insert(&listener.name);
                *actions = Arc::default();
            }
        }
        self.listeners.retain(|(listener, actions)| {
            let is_omitted = refused.omits_listener(listener);
            unlisted.extend((is_omitted && denies(actions)).then_some((&listener.name, *listener)));
            !is_omitted
        });
        let hosts: Vec<_> = unlisted.values().map(|listener| listener.hosts()).collect();
        let wider: BTreeSet<_> = hosts.iter().flat_map(Hostname::and_wider).collect();
        for (listener, actions) in &mut self.listeners {
            if denying.contains(&listener.name) || wider.contains(&listener.hosts()) {
                *actions = [Action::unavailable()].into();
            }
        }
        Unlisted(unlisted.into_values().collect())
    }
}
