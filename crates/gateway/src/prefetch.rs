//! Has a Gateway's proxies fetch a module before the filter changes to it.
//!
//! Where Envoy fetches a module itself, only the first listener that needs it waits. The others answer 503 until they
//! are next updated. And the one that waits may get the module that was last fetched for that place in the list, with the
//! new configuration. So the coming module first runs beside the present one, with nothing to do and failing open.

use std::{cell::RefCell, time::Duration};

use statute_object::{Digest, Grace, Key, Pass};

use crate::{
    composition::{Composer, Composition, Plugin},
    form::Form,
    installation::Installation,
    native::module::{Module, NumberedModule},
};

/// The annotation with the digest of the module that is being fetched.
pub(crate) const ANNOTATION: &str = "statute.kuadrant.io/prefetch";

/// How long the proxies get to fetch a module from their gateway, once that has it.
pub(crate) const PERIOD: Duration = Duration::from_secs(2);

/// A module that is to be fetched and not yet used.
#[derive(Debug)]
pub(crate) struct Prefetch {
    pub(crate) module: Module,
    /// A configuration with no action.
    pub(crate) idle: Plugin,
}

impl Prefetch {
    pub(crate) fn annotation(&self) -> String {
        Digest::of(&self.module).to_string()
    }
}

impl Installation<'_> {
    /// What the filter should hold next, and the module to fetch beside it.
    pub(crate) fn next_step(
        &self,
        composer: &Composer<'_>,
        timers: &RefCell<Grace<Key>>,
        pass: &mut Pass<'_>,
    ) -> (Composition, Option<Prefetch>) {
        let present = composer.filter.and_then(|filter| filter.module).filter(|_| composer.form == Form::Native);
        let staying = |rewrite| Composer { module: present, ..*composer }.stay(rewrite);
        let composition = composer.compose();
        let annotation = self.filter().and_then(|filter| filter.meta.annotations.get(ANNOTATION));
        let Some(next) = self.to_fetch(&composition, present) else {
            let is_left_over = annotation.is_some() && matches!(composition, Composition::Current);
            return (if is_left_over { staying(true) } else { composition }, None);
        };
        let is_written = annotation == Some(&next.annotation());
        if is_written && self.unaccepted().is_none() && !timers.borrow_mut().lasts(self.node.key().clone(), pass) {
            return (composition, None);
        }
        (staying(!is_written), Some(next))
    }

    fn to_fetch(&self, composition: &Composition, present: Option<&NumberedModule>) -> Option<Prefetch> {
        let Composition::New(plugin, _) = composition else { return None };
        let is_serving = self.stored().map_or(self.is_kuadrants(), |filter| filter.is_readable());
        let is_needed = self.implementation().proxies_fetch_modules() && self.node.http_listeners().next().is_some();
        let module = self.address_of(plugin.module());
        (is_serving && is_needed && module != self.address_of(present))
            .then(|| Prefetch { module, idle: plugin.idle() })
    }
}
