//! One pass from OIDCPolicies to children and verdicts.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use statute_object::{Body, Pass, Reports, Resource};
use statute_owned::{ChildKind, Children, PolicyReport};
use statute_policy::{Coverage, Policies, PolicyKind, Report};
use statute_status::{Evidence, Gap, Invalid, MissingRef, Obstacle, Policy, PolicyStatus, Target, TargetRef};
use statute_topology::{HttpRoute, Topology};

use crate::{
    Login, OidcPolicy,
    callback::Callback,
    flow::{self, Flow},
};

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

/// What one pass reads.
pub struct OidcInputs<'a> {
    /// The Gateways and routes.
    pub topology: &'a Topology,
    /// Empty if their CRD is not installed.
    pub policies: Children<Auth>,
    /// Whether it is.
    pub is_installed: bool,
    /// The routes, once more.
    pub routes: Children<Routes>,
}

/// How far one policy has come.
struct Progress {
    guard: Option<Arc<PolicyStatus>>,
    /// All that it needs besides: the callback's route and policies.
    rest: Result<Evidence, Arc<Obstacle>>,
}

/// The names of the policy on the targets, of the callback's route and policy, and of the policy of the failure page.
fn names(policy: &Policy<Login>) -> [String; 3] {
    ["", "-callback", "-failed"].map(|suffix| format!("{}{suffix}", policy.key.name))
}

impl OidcInputs<'_> {
    /// Plans the writes, and judges every policy.
    pub fn reconcile(&self, policies: &Policies<OidcPolicy>, pass: &mut Pass<'_>) -> Report<OidcPolicy> {
        let mut callbacks = BTreeMap::new();
        let checked = policies.iter().map(|policy| {
            let found = self.callback(policy).map(|found| callbacks.extend(found.map(|found| (&policy.key, found))));
            Policy::provided(policy, found)
        });
        let mut policy_index = self.topology.policy_index(checked);
        let by_age: Vec<_> =
            policy_index.policies().filter(|policy| policy.meta.deletion_timestamp.is_none()).cloned().collect();
        let (mut holders, mut progress) = (BTreeMap::new(), BTreeMap::new());
        for policy in by_age.iter().filter(|_| self.is_installed) {
            let targets = policy_index.uncontested(policy);
            let login = policy.rules().first().map(|rule| &rule.body).zip(callbacks.get(&policy.key));
            match login {
                _ if targets.is_empty() && policy.rules.is_ok() => self.remove(policy, pass),
                Some((login, callback)) => {
                    let holder = *holders.entry((&callback.url.host, &callback.url.path)).or_insert(&policy.key);
                    if *holder == policy.key {
                        progress.insert(
                            &policy.key,
                            self.program(policy, &Flow { policy: &policy.key, login, callback }, &targets, pass),
                        );
                    } else {
                        policy_index.defeat(
                            policy,
                            holder,
                            format!("the callback {}{}", callback.url.host, callback.url.path),
                        );
                        self.close(policy, &targets, pass);
                    }
                }
                None => self.close(policy, &targets, pass),
            }
        }

        let is_callback = |route: &Target| self.routes.all.get(&route.object).is_some_and(|route| route.meta.is_ours());
        let scopes = self.topology.gateways().flat_map(|node| node.scopes());
        let scopes = scopes.filter(|scope| {
            scope.route().is_some_and(|route| route.kind == Routes::RESOURCE.kind && !is_callback(route))
        });
        let (mut outcomes, mut covering) = (Vec::new(), Vec::new());
        for scope in scopes {
            covering.push(Arc::new(policy_index.outcome(&scope)));
            // The children do the merging.
            for mut outcome in policy_index.apart(&scope) {
                outcome.block(|kept| match progress.get(&kept.source.key) {
                    Some(progress) => progress.rest.clone().err(),
                    None => Some(Obstacle::absent(MissingRef::definition(Auth::RESOURCE))),
                });
                outcomes.push(Arc::new(outcome));
            }
        }
        let unknown = || Evidence::everywhere(Some(Gap::absence("the policy has no children")));
        let mut verdicts = policy_index.verdicts(&outcomes, |part| {
            progress.get(&part.policy.key).and_then(|progress| progress.rest.clone().ok()).unwrap_or_else(unknown)
        });
        for (key, verdict) in &mut verdicts {
            progress
                .get(key)
                .and_then(|progress| progress.guard.clone())
                .into_iter()
                .for_each(|guard| verdict.follow(guard));
        }
        Report::new(verdicts, Coverage::of(&covering))
    }

    /// A valid policy's callback, once it is known that its children's names are free.
    fn callback(&self, policy: &Policy<Login>) -> Result<Option<Callback<'_>>, Invalid> {
        let Some(login) = policy.rules().first().map(|rule| &rule.body) else { return Ok(None) };
        let names @ [_, route, _] = &names(policy);
        names.iter().try_for_each(|name| self.policies.get(policy, name).map(drop))?;
        self.routes.get(policy, route)?;
        Callback::find(policy, login, &policy.key.sibling(route.as_str()), self.topology)
    }

    fn program(&self, policy: &Policy<Login>, flow: &Flow<'_>, targets: &[TargetRef], pass: &mut Pass<'_>) -> Progress {
        let [guard, callback, failure] = names(policy);
        let route = Target::new(Routes::RESOURCE.kind, policy.key.sibling(callback.as_str()));
        let mut put = |name: &str, targets: &[TargetRef], rules| {
            self.policies
                .put(policy, name, &flow::spec(targets, &rules), pass)
                .and_then(|child| self.policies.report(child))
        };
        let guard = put(&guard, targets, flow.guard());
        let helpers = [
            put(&callback, &[(&route.section("rule-1")).into()], flow.exchange()),
            put(&failure, &[(&route.section("rule-2")).into()], flow::failure()),
        ];
        let route = self.routes.put(policy, &callback, &flow.callback.route(), pass).map_or_else(Some, |stored| {
            let parents = stored
                .readable()
                .and_then(|route| route.status.as_ref())
                .into_iter()
                .flat_map(|status| &status.parents);
            match parents
                .filter_map(|parent| parent.conditions.current("Accepted", stored.meta.generation))
                .min_by_key(|accepted| accepted.holds())
            {
                Some(accepted) if accepted.holds() => None,
                Some(refused) => Some(Gap::absence(format!("{route} says {refused}")).refused()),
                None => Some(Gap::absence(format!("waiting for the gateway to accept {route}"))),
            }
        });
        let own = Evidence::everywhere(Gap::worse(guard.as_ref().err().cloned(), route));
        let rest = helpers.into_iter().try_fold(own, |evidence, helper| {
            let found = helper.map_or_else(
                |gap| Ok(Evidence::everywhere(Some(gap))),
                |PolicyReport { address, status }| status.as_evidence(&address),
            );
            found.map(|found| evidence.and(found))
        });
        Progress { guard: guard.ok().map(|report| report.status), rest }
    }

    /// A policy that cannot offer a login keeps the children that it has. With none on its targets, it denies everything.
    fn close(&self, policy: &Policy<Login>, targets: &[TargetRef], pass: &mut Pass<'_>) {
        let [guard, ..] = names(policy);
        let has_guard = self.policies.get(policy, &guard).is_ok_and(|stored| {
            stored.and_then(|stored| stored.readable()).is_some_and(|stored| stored.targets == targets)
        });
        if !has_guard && !targets.is_empty() {
            drop(self.policies.put(policy, &guard, &flow::spec(targets, &flow::closed()), pass));
        }
    }

    fn remove(&self, policy: &Policy<Login>, pass: &mut Pass<'_>) {
        let names @ [_, route, _] = &names(policy);
        for name in names {
            self.policies.remove(policy, name, pass);
        }
        self.routes.remove(policy, route, pass);
    }
}
