//! Gives the pass what the watches have seen.

use statute_object::{Object, Pass};
use statute_owned::{Child, Children};
use statute_policy::{Cache, Controller, Flags, NoFlags, Policies, Report, TopologyCache, Watches};

use crate::{Auth, OidcInputs, OidcPolicy, Routes};

/// Programs AuthPolicies and callback routes.
#[derive(Debug)]
pub struct OidcController;

/// What the controller watches.
pub struct OidcCaches {
    retiring: bool,
    topology: TopologyCache,
    policies: Cache<Object<Child<Auth>>>,
    routes: Cache<Object<Child<Routes>>>,
}

impl Controller for OidcController {
    type Kind = OidcPolicy;
    type Flags = NoFlags;
    type Caches = OidcCaches;

    fn watch(_: NoFlags, flags: &Flags, watches: &mut Watches) -> OidcCaches {
        OidcCaches {
            retiring: flags.retiring,
            topology: TopologyCache::routes(watches),
            policies: watches.all(),
            routes: watches.all(),
        }
    }

    fn lead(_: &OidcCaches) -> Self {
        Self
    }

    fn reconcile(
        &mut self,
        caches: &OidcCaches,
        policies: Policies<OidcPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<OidcPolicy> {
        let inputs = OidcInputs {
            topology: &caches.topology.current(),
            policies: Children::from(caches.policies.all()),
            is_installed: caches.policies.is_installed(),
            routes: Children::from(caches.routes.all()),
        };
        if caches.retiring {
            inputs.policies.remove_all(pass);
            inputs.routes.remove_all(pass);
        }
        inputs.reconcile(&policies, pass)
    }
}
