//! The AuthConfig of one chain of policies.
//!
//! The policies that keep a rule in a scope, in their order, decide all of the effective policy there. So every scope with
//! that chain shares one AuthConfig, named after the chain, and editing a rule changes no name that the filter holds.
//! Only a chain with a `cache` has one for each route rule, since Authorino keeps one cache for each AuthConfig.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_with::skip_serializing_none;
use statute_expr::Expression;
use statute_gateway::{Exported, namespace_of, tiers::Tiers};
use statute_object::{Canonical, Digest, Key, Labels, Meta};
use statute_policy::Claim;
use statute_status::{Outcome, Rule};

use crate::{
    AuthRule,
    api::{Authentication, Authorization, Callback, Comparison, Denial, Metadata, Named, Output},
    auth_config::{DIGEST, Outline},
    budget,
    calling::{self, Calling},
    demand::Auth,
    denial, headers, login,
    rule::Unit,
    secrets, tiers,
};

/// The annotation with an AuthConfig's [`Chain`].
const POLICIES: &str = "statute.kuadrant.io/policies";

/// The annotation that names the monitor policy that an AuthConfig tries out.
const MONITORS: &str = "statute.kuadrant.io/monitors";

/// The annotation on an AuthConfig that uses only Secrets which are granted to its policies.
const CONFINED: &str = "statute.kuadrant.io/secrets-confined";

/// The annotation with the grants that such an AuthConfig relies on, each as `<policy's namespace>/<Secret>`, between commas.
const GRANTS: &str = "statute.kuadrant.io/secret-grants";

/// Kuadrant's labels. Ours carry them too, for an Authorino that selects by them.
pub(crate) const KUADRANT: [(&str, &str); 2] = [("kuadrant.io/managed", "true"), ("kuadrant.io/auth", "true")];

/// Each policy as `namespace/name`, with the digest of its content.
pub(crate) type Chain = Labels;

/// An AuthConfig as it should be.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Config {
    /// Also its first host, by which the gateway asks for it.
    pub(crate) name: Arc<str>,

    pub(crate) digest: Digest,
    pub(crate) exports: Exported,
    /// The top-level `when`, which the gateway evaluates.
    pub(crate) when: Vec<String>,
    /// What it asks of the budget of all AuthConfigs. Within a namespace, the lowest rank is admitted first.
    pub(crate) claim: (Rank, Claim<Arc<str>>),
    /// The rules in effect, each as its policy and its position there. The spec is made from them whenever it is written.
    rules: Box<[(Auth, usize)]>,
    plans: Box<[Arc<Tiers>]>,
    monitors: Option<Key>,
    is_confined: bool,
    call: Calling,
}

/// Whether it is a tenant's, whether it is a monitor's, and the age of its most specific policy.
pub(crate) type Rank = (bool, bool, Option<Timestamp>);

type Section<'a, T> = BTreeMap<&'a str, &'a T>;

#[skip_serializing_none]
#[derive(Default, Serialize)]
struct Spec<'a> {
    hosts: Vec<String>,
    patterns: Option<Section<'a, Vec<Comparison>>>,
    authentication: Option<Section<'a, Authentication>>,
    metadata: Option<Section<'a, Metadata>>,
    authorization: Option<Section<'a, Authorization>>,
    response: Response<'a>,
    callbacks: Option<Section<'a, Callback>>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
struct Response<'a> {
    unauthenticated: Option<Denial>,
    unauthorized: Option<Denial>,
    success: Option<Success<'a>>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Success<'a> {
    headers: Option<Named<Output>>,
    dynamic_metadata: Option<Section<'a, Output>>,
}

impl Config {
    /// The name of the AuthConfig for an outcome. It changes with the tiers, so that a plan which Authorino refuses cannot
    /// spoil an AuthConfig that is serving.
    pub(crate) fn name(outcome: &Outcome<AuthRule>, plans: &[Arc<Tiers>]) -> Arc<str> {
        let mut chain: Vec<_> = outcome.kept().map(|kept| &kept.source.key).collect();
        chain.dedup();
        let name = match outcome.monitored() {
            None if plans.is_empty() => format!("statute-{}", Digest::of(&chain)),
            None => format!("statute-{}", Digest::of(&(chain, plans.iter().map(|plan| plan.id()).collect::<Vec<_>>()))),
            Some(policy) => format!("statute-monitor-{}", Digest::of(&(chain, &policy.key))),
        };
        if caches_by_route(outcome) {
            return format!("{name}-in-{}", Digest::of(outcome.scope().path())).into();
        }
        name.into()
    }

    pub(crate) fn with_spec(mut self, plans: Vec<Arc<Tiers>>, confines: bool) -> Self {
        /// What even the smallest costs, with its metadata and status.
        const LEAST: usize = 2000;
        (self.plans, self.is_confined) = (plans.into(), confines);
        let spec = self.spec();
        self.claim.1.bytes = spec.as_str().len().max(LEAST);
        let when = self
            .rules()
            .flat_map(|(_, rule)| if let Unit::When(when) = &rule.body.unit { when.as_slice() } else { &[] });
        let when = when.map(Expression::code).map(Into::into).collect();
        Self { digest: spec.digest(), exports: Outline::of(&spec).exports(), when, ..self }
    }

    pub(crate) fn spec(&self) -> Canonical {
        let items: Vec<_> = self.plans.iter().flat_map(|plan| tiers::items(plan)).collect();
        let narrowed = self.rules().filter(|_| self.is_confined).filter_map(|(policy, rule)| {
            let Unit::Authentication(entry) = &rule.body.unit else { return None };
            Some((rule.name.as_str(), secrets::confined(entry, &policy.key.namespace)?))
        });
        let narrowed: Vec<_> = narrowed.collect();
        let mut spec = Spec::new(self.rules().map(|(_, rule)| (rule.name.as_str(), &rule.body.unit)));
        for (name, entry) in &narrowed {
            spec.authentication.get_or_insert_default().insert(name, entry);
        }
        for (name, item) in &items {
            spec.success().dynamic_metadata.get_or_insert_default().insert(name, item);
        }
        spec.callbacks.take_if(|_| self.monitors.is_some());
        // An AuthConfig has no observed generation. Authorino does list the hosts of the spec that it has loaded.
        let content =
            if self.call == Calling::default() { Digest::of(&spec) } else { Digest::of(&(&spec, &self.call)) };
        spec.hosts = vec![self.name.to_string(), format!("{}-{content}", self.name)];
        Canonical::of(&spec)
    }

    /// One that has yet to be built. It stays so if its namespace has used up the whole budget, and is then always refused.
    pub(crate) fn without_spec(name: Arc<str>, outcome: &Outcome<AuthRule>) -> Self {
        let monitors = outcome.monitored().map(|policy| policy.key.clone());
        let narrowest = budget::narrowest(outcome);
        let (of_gateway, of_scope) = (budget::is_all_gateways(outcome), namespace_of(outcome.scope()));
        let of_policy = narrowest.map(|policy| policy.key.namespace.clone()).unwrap_or_default();
        let namespace = if caches_by_route(outcome) { of_scope } else { of_policy.clone() };
        let is_imposed = of_gateway && namespace != of_policy;
        let claim = Claim { key: name.clone(), namespace, bytes: budget::CONFIGS.bytes + 1, is_imposed };
        Self {
            claim: ((!of_gateway, monitors.is_some(), narrowest.map(|policy| policy.meta.age())), claim),
            rules: login::included(outcome)
                .filter_map(|kept| Some((kept.source.clone(), kept.source.rules().element_offset(kept.rule)?)))
                .collect(),
            plans: Box::default(),
            digest: Digest::default(),
            exports: Exported::default(),
            when: Vec::new(),
            is_confined: false,
            call: Calling::new(outcome),
            monitors,
            name,
        }
    }

    /// Whether a stored AuthConfig was made of the same policies.
    pub(crate) fn has_chain(&self, other: &Chain) -> bool {
        self.chain().keys().eq(other.keys())
    }

    /// Whether an AuthConfig's metadata is as [`Self::meta`] would leave it.
    pub(crate) fn is_described_by(&self, meta: &Meta) -> bool {
        KUADRANT.into_iter().all(|label| meta.has_label(label))
            && is_confined(meta) == self.is_confined
            && meta.annotations.contains_key(GRANTS) == self.grants().is_some()
            && self.annotations().all(|(name, value)| meta.annotations.get(name) == Some(&value))
    }

    fn rules(&self) -> impl Iterator<Item = (&Auth, &Rule<AuthRule>)> {
        self.rules.iter().filter_map(|(policy, position)| Some((policy, policy.rules().get(*position)?)))
    }

    fn chain(&self) -> Chain {
        self.rules.iter().map(|(policy, _)| (policy.key.to_string(), policy.content.to_string())).collect()
    }

    fn grants(&self) -> Option<String> {
        let rules = self.rules().filter(|_| self.is_confined);
        let all = rules.flat_map(|(policy, rule)| rule.body.secrets().map(|name| policy.key.sibling(name).to_string()));
        Some(all.sorted().dedup().join(",")).filter(|grants| !grants.is_empty())
    }

    fn annotations(&self) -> impl Iterator<Item = (&'static str, String)> {
        let chain = serde_json::to_string(&self.chain()).unwrap_or_default();
        let monitors = self.monitors.as_ref().map(|policy| (MONITORS, policy.to_string()));
        let call = serde_json::to_string(&self.call).ok().filter(|_| self.call != Calling::default());
        [(POLICIES, chain), (DIGEST, self.digest.to_string())]
            .into_iter()
            .chain(monitors)
            .chain(call.map(|call| (calling::ANNOTATION, call)))
            .chain(self.is_confined.then(|| (CONFINED, "true".into())))
            .chain(self.grants().map(|grants| (GRANTS, grants)))
    }

    /// `meta` with our labels and annotations.
    pub(crate) fn meta(&self, meta: Meta) -> Meta {
        let mut meta = meta.claimed();
        meta.labels.extend(KUADRANT.map(|(label, value)| (label.into(), value.into())));
        meta.annotations.remove(CONFINED);
        meta.annotations.remove(GRANTS);
        meta.annotations.remove(calling::ANNOTATION);
        meta.annotations.extend(self.annotations().map(|(name, value)| (name.into(), value)));
        meta
    }
}

fn caches_by_route(outcome: &Outcome<AuthRule>) -> bool {
    outcome.kept().any(|kept| kept.rule.body.caches_by_route())
}

impl<'a> Spec<'a> {
    fn new(units: impl Iterator<Item = (&'a str, &'a Unit)>) -> Self {
        fn put<'a, T>(section: &mut Option<Section<'a, T>>, name: &'a str, entry: &'a T) {
            section.get_or_insert_default().insert(name, entry);
        }
        let (mut spec, mut headers, mut unauthenticated, mut unauthorized) = (Self::default(), None, None, None);
        for (name, unit) in units {
            match unit {
                // The gateway evaluates the top-level `when`, and sees to sessions.
                Unit::When(_) | Unit::Session(_) | Unit::Broken => {}
                Unit::Pattern(comparisons) => put(&mut spec.patterns, name, comparisons),
                Unit::Authentication(entry) => put(&mut spec.authentication, name, entry),
                Unit::Metadata(entry) => put(&mut spec.metadata, name, entry),
                Unit::Authorization(entry) => put(&mut spec.authorization, name, entry),
                Unit::Callback(entry) => put(&mut spec.callbacks, name, entry),
                Unit::Unauthenticated(denial) => unauthenticated = Some(&**denial),
                Unit::Unauthorized(denial) => unauthorized = Some(&**denial),
                Unit::Header(output) => put(&mut headers, name, &**output),
                Unit::Filter(output) => put(&mut spec.success().dynamic_metadata, name, output),
            }
        }
        if let Some(headers) = headers {
            spec.success().headers = Some(headers::entries(&headers));
        }
        spec.response.unauthenticated = Some(denial::unauthenticated(unauthenticated, spec.authentication.as_ref()));
        spec.response.unauthorized = Some(denial::escaped(unauthorized, "Unauthorized"));
        spec
    }

    fn success(&mut self) -> &mut Success<'a> {
        self.response.success.get_or_insert_default()
    }
}

/// The policies that a stored AuthConfig stands for: the monitor policy that it tries out, or else its chain.
pub(crate) fn policies_of(meta: &Meta, is_monitor: bool) -> Vec<String> {
    match meta.annotations.get(MONITORS).filter(|_| is_monitor) {
        Some(policy) => vec![policy.clone()],
        None => chain_of(meta).iter().flat_map(|chain| chain.keys()).cloned().collect(),
    }
}

/// The chain that a stored AuthConfig was made from.
pub(crate) fn chain_of(meta: &Meta) -> Option<Chain> {
    serde_json::from_str(meta.annotations.get(POLICIES)?).ok()
}

/// The Secrets that a stored AuthConfig names, each under the namespace that it was granted to.
pub(crate) fn grants_of(meta: &Meta) -> impl Iterator<Item = Key> {
    meta.annotations.get(GRANTS).into_iter().flat_map(|all| all.split(',')).filter_map(|grant| grant.parse().ok())
}

/// Whether a stored AuthConfig was made while Secrets were confined.
pub(crate) fn is_confined(meta: &Meta) -> bool {
    meta.annotations.contains_key(CONFINED)
}
