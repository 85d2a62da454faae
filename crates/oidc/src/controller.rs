//! Gives the pass what the watches have seen.

use std::sync::{Mutex, PoisonError};

use statute_object::{Object, Pass};
use statute_owned::{Child, Children};
use statute_policy::{Cache, Controller, Flags, NoFlags, Policies, Report, TopologyCache, Watches};
use statute_probe::{Pod, Prober};

use crate::{
    Auth, OidcInputs, OidcPolicyWithUrls, Routes,
    checks::{self, Checks, POLICIES, login_pods, replicas},
};

/// Programs AuthPolicies and callback routes.
#[derive(Debug)]
pub struct OidcControllerWithUrls;

/// What the controller watches.
pub struct OidcCaches {
    retiring: bool,
    topology: TopologyCache,
    policies: Cache<Object<Child<Auth>>>,
    routes: Cache<Object<Child<Routes>>>,
    pods: Cache<Object<Pod>>,
    prober: Mutex<Prober<Checks>>,
}

impl Controller for OidcControllerWithUrls {
    type Kind = OidcPolicyWithUrls;
    type Flags = NoFlags;
    type Caches = OidcCaches;

    fn watch(_: NoFlags, flags: &Flags, watches: &mut Watches) -> OidcCaches {
        OidcCaches {
            retiring: flags.retiring,
            topology: TopologyCache::routes(watches),
            policies: watches.all(),
            routes: watches.all(),
            pods: watches.some(login_pods(&flags.namespace)),
            prober: Prober::new(watches.waker()).into(),
        }
    }

    fn lead(_: &OidcCaches) -> Self {
        Self
    }

    fn reconcile(
        &mut self,
        caches: &OidcCaches,
        policies: Policies<OidcPolicyWithUrls>,
        pass: &mut Pass<'_>,
    ) -> Report<OidcPolicyWithUrls> {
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
        let served = policies.iter().filter(|policy| policy.rules().iter().any(|rule| rule.body.session.is_some()));
        // An edit changes this, which has the pods asked again at once.
        let edits = served.map(|policy| policy.meta.generation).reduce(i64::wrapping_add);
        let (ready, mut prober) =
            (replicas(&caches.pods, "metrics"), caches.prober.lock().unwrap_or_else(PoisonError::into_inner));
        prober.retain(|replica, _| edits.is_some() && ready.contains(replica));
        prober.ask(
            ready.iter().filter_map(|replica| Some((replica.clone(), [(POLICIES.into(), edits?)].into()))).collect(),
        );
        let answers = prober.answers().0;
        inputs.reconcile_with(&|policy| checks::evidence(policy, &ready, &answers), &policies, pass)
    }
}
