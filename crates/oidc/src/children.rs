//! A policy's AuthPolicies and routes, and how far they have come.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use statute_object::{Body, Key, Pass, Reports, Resource};
use statute_owned::{ChildKind, PolicyReport};
use statute_policy::PolicyKind;
use statute_status::{Evidence, Gap, Obstacle, Policy, PolicyStatus, Target, TargetRef};
use statute_topology::HttpRoute;

use crate::{
    Login, OidcInputs, OidcPolicy,
    flow::{self, Flow},
    rules,
    session::Session,
    sites::{self, Site, SiteId},
};

/// The most callback routes of one policy, which is the most that an AuthPolicy can target.
const MAX_ROUTES: usize = 16;

/// The children that are AuthPolicies.
#[derive(Debug, PartialEq, Eq)]
pub struct Auth;

impl ChildKind for Auth {
    const RESOURCE: Resource = Resource::new("kuadrant.io", "v1", "AuthPolicy", "authpolicies");
    const PARENT: Resource = OidcPolicy::RESOURCE;
    type Status = PolicyStatus;
}

/// The children that are HTTPRoutes.
#[derive(Debug, PartialEq, Eq)]
pub struct Routes;

impl ChildKind for Routes {
    const RESOURCE: Resource = HttpRoute::RESOURCE;
    const PARENT: Resource = OidcPolicy::RESOURCE;
    type Status = RouteStatus;
}

/// What gateways say of a route.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct RouteStatus {
    parents: Vec<ParentStatus>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
struct ParentStatus {
    conditions: Reports,
}

/// How far one policy has come.
pub(crate) struct Progress<'a> {
    pub(crate) guard: Option<Arc<PolicyStatus>>,
    /// All that it needs besides: the callback's routes and policies, and the login service.
    pub(crate) rest: Result<Evidence, Arc<Obstacle>>,
    /// Where a login cannot finish, though it can elsewhere.
    pub(crate) blocked: BTreeMap<SiteId<'a>, Arc<Obstacle>>,
}

/// The names of the policy on the targets, of the callback's route and policy, and of the policy of the failure page.
pub(crate) fn names(policy: &Policy<Login>) -> [String; 3] {
    ["", "-callback", "-failed"].map(|suffix| format!("{}{suffix}", policy.key.name))
}

fn route_names(policy: &Policy<Login>) -> impl Iterator<Item = String> {
    let [_, first, _] = names(policy);
    [first.clone()].into_iter().chain((2..=MAX_ROUTES).map(move |number| format!("{first}-{number}")))
}

fn route_target(policy: &Policy<Login>, name: &str) -> Target {
    Target::new(Routes::RESOURCE.kind, policy.key.sibling(name))
}

impl Progress<'_> {
    fn new(
        guard: Result<PolicyReport, Gap>,
        routes: Option<Gap>,
        helpers: impl IntoIterator<Item = Result<PolicyReport, Gap>>,
    ) -> Self {
        let own = Evidence::everywhere(Gap::worse(guard.as_ref().err().cloned(), routes));
        let rest = helpers.into_iter().try_fold(own, |evidence, helper| {
            let found = helper.map_or_else(
                |gap| Ok(Evidence::everywhere(Some(gap))),
                |PolicyReport { address, status }| status.as_evidence(&address),
            );
            found.map(|found| evidence.and(found))
        });
        Self { guard: guard.ok().map(|report| report.status), rest, blocked: BTreeMap::new() }
    }
}

impl OidcInputs<'_> {
    /// Whether a route is some OIDCPolicy's.
    pub(crate) fn is_callback(&self, route: &Key) -> bool {
        self.routes.all.get(route).is_some_and(|route| route.meta.is_ours())
    }

    /// Why a browser would not reach a policy's callback on a site, if it would not.
    pub(crate) fn taken(&self, policy: &Policy<Login>, site: &Site<'_>, path: &str) -> Option<Arc<Obstacle>> {
        let is_own = |route: &Key| {
            route.namespace == policy.key.namespace
                && self.routes.get(policy, &route.name).is_ok_and(|own| own.is_some())
        };
        // A broken policy keeps its routes. The guard of a whole listener answers on those too, if it has a session.
        let answers_anywhere = site.is_under(policy) && policy.rules().iter().any(|rule| rule.body.session.is_some());
        let route =
            site.taken_by(path, is_own, |route| is_own(route) || (answers_anywhere && self.is_callback(route)))?;
        Some(Obstacle::because(format!("{} takes {}{path}, which the login needs", route.target(), site.host)))
    }

    /// For a policy without `spec.login`.
    pub(crate) fn program<'a>(
        &self,
        policy: &Policy<Login>,
        flow: &Flow<'_>,
        targets: &[TargetRef],
        pass: &mut Pass<'_>,
    ) -> Progress<'a> {
        let [guard, callback, failure] = names(policy);
        let route = route_target(policy, &callback);
        let guard = self.put_policy(policy, &guard, targets, &flow.guard(), pass);
        let helpers = [
            self.put_policy(policy, &callback, &[(&route.section("rule-1")).into()], &flow.exchange(), pass),
            self.put_policy(policy, &failure, &[(&route.section("rule-2")).into()], &flow::failure(), pass),
        ];
        let progress = Progress::new(guard, self.put_routes(policy, [&flow.callback.route()], pass), helpers);
        let taken = self.taken(policy, &flow.callback.site, &flow.callback.url.path);
        Progress { rest: taken.map_or(progress.rest, Err), ..progress }
    }

    /// For a policy with `spec.login`.
    pub(crate) fn program_session<'a>(
        &self,
        policy: &Policy<Login>,
        (login, session): (&Login, &Session),
        sites: &[Site<'a>],
        targets: &[TargetRef],
        pass: &mut Pass<'_>,
    ) -> Progress<'a> {
        let ([guard, callback, failure], name) = (names(policy), &policy.key.name);
        let routes = sites::routes(sites, [&session.callback_path, &session.logout_path]);
        // The guard of a whole listener answers the callback too, and would override a policy on its route.
        let unguarded = routes
            .iter()
            .zip(route_names(policy))
            .filter(|((_, sites), _)| !sites.iter().all(|site| site.is_under(policy)));
        let unguarded: Vec<TargetRef> = unguarded.map(|(_, name)| (&route_target(policy, &name)).into()).collect();
        let guard = self.put_policy(policy, &guard, targets, &rules::session_guard(name, login, session), pass);
        let helper = if unguarded.is_empty() {
            self.policies.remove(policy, &callback, pass);
            None
        } else {
            Some(self.put_policy(policy, &callback, &unguarded, &rules::session_callback(name, login, session), pass))
        };
        self.policies.remove(policy, &failure, pass);
        let mut progress =
            Progress::new(guard, self.put_routes(policy, routes.iter().map(|(spec, _)| spec), pass), helper);
        let too_many =
            Obstacle::because(format!("its hosts need {} callback routes; the most is {MAX_ROUTES}", routes.len()));
        progress.blocked.extend(
            routes.iter().skip(MAX_ROUTES).flat_map(|(_, sites)| sites).map(|site| (site.id(), too_many.clone())),
        );
        progress
    }

    fn put_policy(
        &self,
        policy: &Policy<Login>,
        name: &str,
        targets: &[TargetRef],
        rules: &Value,
        pass: &mut Pass<'_>,
    ) -> Result<PolicyReport, Gap> {
        self.policies.report(self.policies.put(policy, name, &rules::spec(targets, rules), pass)?)
    }

    /// Makes a policy's routes be these, and returns what is lacking before the gateways have accepted them.
    fn put_routes<'a>(
        &self,
        policy: &Policy<Login>,
        specs: impl IntoIterator<Item = &'a Value>,
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        let mut specs = specs.into_iter();
        let gaps = route_names(policy).map(|name| {
            let Some(spec) = specs.next() else {
                self.routes.remove(policy, &name, pass);
                return None;
            };
            let (stored, route) = match self.routes.put(policy, &name, spec, pass) {
                Ok(stored) => (stored, route_target(policy, &name)),
                Err(gap) => return Some(gap),
            };
            let parents = stored
                .readable()
                .and_then(|route| route.status.as_ref())
                .into_iter()
                .flat_map(|status| &status.parents);
            let reports = parents.filter_map(|parent| parent.conditions.current("Accepted", stored.meta.generation));
            match reports.min_by_key(|accepted| accepted.holds()) {
                Some(accepted) if accepted.holds() => None,
                Some(refused) => Some(Gap::absence(format!("{route} says {refused}")).refused()),
                None => Some(Gap::absence(format!("waiting for the gateway to accept {route}"))),
            }
        });
        gaps.fold(None, Gap::worse)
    }

    /// A policy that cannot offer a login keeps the children that it has. With none on its targets, it denies everything.
    pub(crate) fn close(&self, policy: &Policy<Login>, targets: &[TargetRef], pass: &mut Pass<'_>) {
        let [guard, ..] = names(policy);
        let has_guard = self.policies.get(policy, &guard).is_ok_and(|stored| {
            stored.and_then(|stored| stored.readable()).is_some_and(|stored| stored.targets == targets)
        });
        if !has_guard && !targets.is_empty() {
            drop(self.policies.put(policy, &guard, &rules::spec(targets, &rules::closed()), pass));
        }
    }

    pub(crate) fn remove(&self, policy: &Policy<Login>, pass: &mut Pass<'_>) {
        for name in names(policy) {
            self.policies.remove(policy, &name, pass);
        }
        self.put_routes(policy, [], pass);
    }
}
