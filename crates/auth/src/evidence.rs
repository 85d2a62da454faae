//! Weighs what Authorino says of an AuthConfig, and how far a Gateway's filter has come.

use std::{collections::BTreeMap, sync::Arc};

use statute_object::{Address, Digest, Key, Object, Objects};
use statute_status::{Gap, Mode};

use crate::{
    authorino::{AuthConfig, is_intact, is_live, written},
    decide::Decisions,
};

/// How far one Gateway's filter has come.
pub(crate) struct Progress<'a> {
    pub(crate) decisions: &'a Decisions,
    pub(crate) filter: Option<Gap>,
    /// What is lacking before every proxy serves it.
    pub(crate) proxies: Option<Gap>,
    /// What is lacking for monitor policies alone.
    pub(crate) monitors: Option<Gap>,
}

impl Progress<'_> {
    /// What is lacking before the filter has the table.
    pub(crate) fn gap(&self, mode: Mode) -> Option<Gap> {
        Gap::worse(self.filter.clone(), self.monitors.clone().filter(|_| mode == Mode::Monitor))
    }
}

/// Authorino's reasons for an AuthConfig that it has not finished with. Its status can come before it has begun.
const LOADING: [&str; 2] = ["Reconciling", "Unknown"];

/// The content that each AuthConfig was last seen to serve. Authorino goes on with that after a bad update.
#[derive(Default)]
pub(crate) struct ServedConfigs(BTreeMap<Key, Digest>);

impl ServedConfigs {
    pub(crate) fn observe(&mut self, configs: &Objects<AuthConfig>) {
        self.0.retain(|key, _| configs.contains_key(key));
        let live = configs.iter().filter(|(_, stored)| is_live(stored));
        self.0.extend(live.filter_map(|(key, stored)| Some((key.clone(), written(stored)?))));
    }

    /// What is lacking before Authorino serves an AuthConfig as `wanted`, or with none wanted, as it was last written.
    ///
    /// A neighbour's change is only a lag, for as long as the AuthConfig that is `called` serves its earlier content.
    pub(crate) fn awaited(
        &self,
        address: &Address,
        stored: Option<&Object<AuthConfig>>,
        wanted: Option<Digest>,
        refusal: Option<&str>,
        called: Option<&Arc<str>>,
    ) -> Option<Gap> {
        let digest = stored.and_then(written);
        let serves = |called: &Arc<str>| {
            self.0
                .get(&address.key.sibling(called.clone()))
                .is_some_and(|served| *called != address.key.name || Some(*served) != wanted.or(digest))
        };
        let gap = if called.is_some_and(serves) { Gap::lag } else { Gap::absence };
        let current = stored.filter(|stored| is_intact(stored) && wanted.is_none_or(|wanted| digest == Some(wanted)));
        Some(match (stored, current, refusal) {
            (_, Some(current), _) if is_live(current) => return None,
            (_, Some(current), _) => {
                match current.readable().and_then(|body| body.ready.as_ref()).filter(|ready| !ready.holds()) {
                    Some(ready) if LOADING.contains(&&*ready.reason) && called.is_some() => {
                        Gap::lag(format!("{address} says {ready}"))
                    }
                    Some(ready) if LOADING.contains(&&*ready.reason) => gap(format!("{address} says {ready}")),
                    Some(ready) => gap(format!("{address} says {ready}")).refused(),
                    None => gap(format!("waiting for Authorino to load {address}")),
                }
            }
            (Some(stored), None, _) if !stored.meta.is_ours() => {
                Gap::absence(format!("{address} is not Statute's, and holds the name that is needed; delete it"))
                    .refused()
            }
            (_, None, Some(refusal)) => gap(format!("the API server refused {address}: {refusal}")).refused(),
            (Some(stored), None, None) if !is_intact(stored) => {
                Gap::absence(format!("{address} has been edited by hand"))
            }
            (_, None, None) => gap(format!("waiting for {address} to be written")),
        })
    }
}
