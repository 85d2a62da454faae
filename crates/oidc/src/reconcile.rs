//! One pass from OIDCPolicies to children and verdicts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Key, Pass};
use statute_owned::{ChildKind, Children};
use statute_policy::{Coverage, Policies, Report};
use statute_status::{Evidence, Gap, Invalid, MissingRef, Obstacle, Policy, PolicyIndex, TargetRef};
use statute_topology::{RouteKind, Topology};

use crate::{
    Auth, Login, OidcDetails, OidcPolicy, OidcPolicyWithUrls, Routes,
    callback::Callback,
    children::{Progress, names},
    flow::Flow,
    session::Session,
    sites::{Site, SiteId},
};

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

/// What the login service says of a policy.
pub(crate) type ServiceEvidence<'a> = &'a dyn Fn(&Policy<Login>) -> Result<Evidence, Arc<Obstacle>>;

/// Where a policy wants its callback.
enum Wanted<'a> {
    One(Callback<'a>),
    Each(Vec<Site<'a>>),
}

/// Which policy has each path. They claim theirs by age.
#[derive(Default)]
struct Holders<'a> {
    on_sites: BTreeMap<(SiteId<'a>, String), Key>,
    /// A policy without `spec.login` has its host and path on every Gateway.
    anywhere: BTreeMap<(String, String), Key>,
}

/// A policy that has a path first, and that path.
type Rival = (Key, String);

impl<'a> Holders<'a> {
    /// `paths` are the callback's, and then any logout's.
    fn claim(&mut self, policy: &Key, site: &Site<'a>, paths: &[&String]) -> Result<(), Rival> {
        let keys = || paths.iter().map(|path| (site.id(), (*path).clone()));
        let mut named = keys().zip(["callback", "logout path"]);
        if let Some((holder, (_, path), noun)) =
            named.find_map(|(key, noun)| Some((self.on_sites.get(&key)?, key, noun)))
        {
            return Err((holder.clone(), format!("the {noun} {}{path}", site.host)));
        }
        self.on_sites.extend(keys().map(|key| (key, policy.clone())));
        Ok(())
    }

    fn claim_one(&mut self, policy: &Key, Callback { url, site }: &Callback<'a>) -> Result<(), Rival> {
        let key = (url.host.clone(), url.path.clone());
        if let Some(holder) = self.anywhere.get(&key) {
            return Err((holder.clone(), format!("the callback {}{}", url.host, url.path)));
        }
        self.claim(policy, site, &[&url.path])?;
        self.anywhere.insert(key, policy.clone());
        Ok(())
    }
}

impl<'a> OidcInputs<'a> {
    /// Plans the writes, and judges every policy as if the login service had confirmed it.
    pub fn reconcile(&self, policies: &Policies<OidcPolicy>, pass: &mut Pass<'_>) -> Report<OidcPolicy> {
        let report = self.reconcile_with(&|_| Ok(Evidence::everywhere(None)), policies, pass);
        Report::new(report.verdicts, report.coverage)
    }

    pub(crate) fn reconcile_with(
        &self,
        service: ServiceEvidence<'_>,
        policies: &Policies<OidcPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<OidcPolicyWithUrls> {
        let mut wanted = BTreeMap::new();
        let checked = policies.iter().map(|policy| {
            let found = self.wanted(policy).map(|found| wanted.extend(found.map(|found| (&policy.key, found))));
            Policy::provided(policy, found)
        });
        let mut policy_index = self.topology.policy_index(checked);
        let by_age: Vec<_> =
            policy_index.policies().filter(|policy| policy.meta.deletion_timestamp.is_none()).cloned().collect();
        let (mut holders, mut progress, mut details) = (Holders::default(), BTreeMap::new(), BTreeMap::new());
        for policy in by_age.iter().filter(|_| self.is_installed) {
            let targets = policy_index.uncontested(policy);
            if targets.is_empty() && policy.rules.is_ok() {
                self.remove(policy, pass);
                continue;
            }
            let Some((login, wanted)) = policy.rules().first().map(|rule| &rule.body).zip(wanted.get(&policy.key))
            else {
                self.close(policy, &targets, pass);
                continue;
            };
            let programmed = match (wanted, &login.session) {
                (Wanted::One(callback), _) => holders.claim_one(&policy.key, callback).map(|()| {
                    let flow = Flow { policy: &policy.key, login, callback };
                    (self.program(policy, &flow, &targets, pass), vec![callback.url.text.clone()])
                }),
                (Wanted::Each(sites), Some(session)) => self
                    .program_sites(policy, (login, session), sites, &targets, &mut holders, pass)
                    .map(|(mut own, urls)| {
                        own.rest = own.rest.and_then(|evidence| Ok(evidence.and(service(policy)?)));
                        (own, urls)
                    }),
                (Wanted::Each(_), None) => continue,
            };
            match programmed {
                Ok((own, callback_urls)) => {
                    progress.insert(&policy.key, own);
                    details.insert(policy.key.clone(), OidcDetails { callback_urls });
                }
                Err((holder, path)) => {
                    policy_index.defeat(policy, &holder, path);
                    self.close(policy, &targets, pass);
                }
            }
        }
        Report { details, ..self.judge(&policy_index, &progress) }
    }

    /// Where a valid policy wants its callback, once it is known that its children's names are free.
    fn wanted(&self, policy: &Policy<Login>) -> Result<Option<Wanted<'a>>, Invalid> {
        let Some(login) = policy.rules().first().map(|rule| &rule.body) else { return Ok(None) };
        let names @ [_, route, _] = &names(policy);
        names.iter().try_for_each(|name| self.policies.get(policy, name).map(drop))?;
        self.routes.get(policy, route)?;
        let route = policy.key.sibling(route.as_str());
        if login.session.is_none() {
            return Ok(Callback::find(policy, login, &route, self.topology)?.map(Wanted::One));
        }
        Ok(Some(Wanted::Each(Site::all(policy, self.topology, |other| *other == route || self.is_callback(other)))))
    }

    /// A host on which the paths are not to be had blocks only itself, so that one tenant cannot end a Gateway's login.
    fn program_sites(
        &self,
        policy: &Policy<Login>,
        (login, session): (&Login, &Session),
        sites: &[Site<'a>],
        targets: &[TargetRef],
        holders: &mut Holders<'a>,
        pass: &mut Pass<'_>,
    ) -> Result<(Progress<'a>, Vec<String>), Rival> {
        let (paths, mut held, mut blocked) =
            ([&session.callback_path, &session.logout_path], Vec::new(), BTreeMap::new());
        let mut rival = None;
        for site in sites {
            if let Err((holder, path)) = holders.claim(&policy.key, site, &paths) {
                blocked.insert(site.id(), Obstacle::because(format!("the OIDCPolicy {holder} has {path}")));
                rival = Some((holder, path)).filter(|_| !site.is_under(policy)).or(rival);
            } else {
                blocked.extend(
                    paths.iter().find_map(|path| self.taken(policy, site, path)).map(|taken| (site.id(), taken)),
                );
                held.push(site.clone());
            }
        }
        if let Some(rival) = rival.filter(|_| held.is_empty()) {
            return Err(rival);
        }
        let mut progress = self.program_session(policy, (login, session), &held, targets, pass);
        progress.blocked.extend(blocked);
        let url = |site: &Site<'_>| format!("{}{}", site.origin(login.redirect.as_ref()), session.callback_path);
        Ok((progress, sites.iter().map(url).collect::<BTreeSet<_>>().into_iter().take(256).collect()))
    }

    fn judge(
        &self,
        policy_index: &PolicyIndex<Login>,
        progress: &BTreeMap<&Key, Progress<'a>>,
    ) -> Report<OidcPolicyWithUrls> {
        let (mut outcomes, mut covering) = (Vec::new(), Vec::new());
        for node in self.topology.gateways() {
            for (route, rule) in
                node.rules().filter(|(route, _)| route.kind == RouteKind::Http && !self.is_callback(&route.key))
            {
                let scope = route.scope(&node.target, rule);
                covering.push(Arc::new(policy_index.outcome(&scope)));
                // The children do the merging.
                for mut outcome in policy_index.apart(&scope) {
                    outcome.block(|kept| match progress.get(&kept.source.key) {
                        Some(Progress { rest, blocked, .. }) => Site::of(node, route)
                            .find_map(|site| blocked.get(&site.id()).cloned())
                            .or(rest.clone().err()),
                        None => Some(Obstacle::absent(MissingRef::definition(Auth::RESOURCE))),
                    });
                    outcomes.push(Arc::new(outcome));
                }
            }
        }
        let unknown = || Evidence::everywhere(Some(Gap::absence("the policy has no children")));
        let mut verdicts = policy_index.verdicts(&outcomes, |part| {
            progress.get(&part.policy.key).and_then(|progress| progress.rest.clone().ok()).unwrap_or_else(unknown)
        });
        for (key, verdict) in &mut verdicts {
            if let Some(guard) = progress.get(key).and_then(|progress| progress.guard.clone()) {
                verdict.follow(guard);
            }
        }
        Report::new(verdicts, Coverage::of(&covering))
    }
}
