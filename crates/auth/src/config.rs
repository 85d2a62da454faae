//! The AuthConfig of one chain of policies.
//!
//! The policies that keep a rule in a scope, in their order, decide all of the effective policy there. So every scope with
//! that chain shares one AuthConfig, named after the chain, and editing a rule changes no name that the filter holds.
//! Only a chain with a `cache` has one for each route rule, since Authorino keeps one cache for each AuthConfig.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_with::skip_serializing_none;
use statute_gateway::{Exported, tiers::Tiers};
use statute_object::{Canonical, Digest, Key, Labels, Meta};
use statute_status::Outcome;

use crate::{
    AuthRule,
    api::{Authentication, Authorization, Callback, Comparison, Denial, Metadata, Named, Output},
    authorino::{DIGEST, Outline},
    denial, headers,
    rule::Unit,
    tiers,
};

/// The annotation with an AuthConfig's [`Chain`].
const POLICIES: &str = "statute.kuadrant.io/policies";

/// The annotation that names the monitor policy that an AuthConfig tries out.
const MONITORS: &str = "statute.kuadrant.io/monitors";

/// Kuadrant's labels. Ours carry them too, for an Authorino that selects by them.
pub(crate) const KUADRANT: [(&str, &str); 2] = [("kuadrant.io/managed", "true"), ("kuadrant.io/auth", "true")];

/// Each policy as `namespace/name`, with the digest of its content.
pub(crate) type Chain = Labels;

/// An AuthConfig as it should be.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Config {
    /// Also its first host, by which the gateway asks for it.
    pub(crate) name: Arc<str>,
    pub(crate) spec: Canonical,
    pub(crate) digest: Digest,
    pub(crate) exports: Exported,
    chain: Chain,
    monitors: Option<Key>,
}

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
        if outcome.kept().any(|kept| kept.rule.body.caches_by_route()) {
            return format!("{name}-in-{}", Digest::of(outcome.scope().path())).into();
        }
        name.into()
    }

    pub(crate) fn new(name: Arc<str>, outcome: &Outcome<AuthRule>, plans: &[Arc<Tiers>]) -> Self {
        let items: Vec<_> = plans.iter().flat_map(|plan| tiers::items(plan)).collect();
        let monitors = outcome.monitored().map(|policy| policy.key.clone());
        let mut spec = Spec::new(outcome.kept().map(|kept| (kept.rule.name.as_str(), &kept.rule.body.unit)));
        for (name, item) in &items {
            spec.success().dynamic_metadata.get_or_insert_default().insert(name, item);
        }
        spec.callbacks.take_if(|_| monitors.is_some());
        // An AuthConfig has no observed generation. Authorino does list the hosts of the spec that it has loaded.
        spec.hosts = vec![name.to_string(), format!("{name}-{}", Digest::of(&spec))];
        let spec = Canonical::of(&spec);
        let chain = outcome.kept().map(|kept| (kept.source.key.to_string(), kept.source.content.to_string())).collect();
        Self { name, digest: spec.digest(), exports: Outline::of(&spec).exports(), spec, chain, monitors }
    }

    /// Whether a stored AuthConfig was made of the same policies.
    pub(crate) fn has_chain(&self, other: &Chain) -> bool {
        self.chain.keys().eq(other.keys())
    }

    /// Whether an AuthConfig's metadata is as [`Self::meta`] would leave it.
    pub(crate) fn is_described_by(&self, meta: &Meta) -> bool {
        KUADRANT.into_iter().all(|label| meta.has_label(label))
            && self.annotations().all(|(name, value)| meta.annotations.get(name) == Some(&value))
    }

    fn annotations(&self) -> impl Iterator<Item = (&'static str, String)> {
        let chain = serde_json::to_string(&self.chain).unwrap_or_default();
        let monitors = self.monitors.as_ref().map(|policy| (MONITORS, policy.to_string()));
        [(POLICIES, chain), (DIGEST, self.digest.to_string())].into_iter().chain(monitors)
    }

    /// `meta` with our labels and annotations.
    pub(crate) fn meta(&self, meta: Meta) -> Meta {
        let mut meta = meta.claimed();
        meta.labels.extend(KUADRANT.map(|(label, value)| (label.into(), value.into())));
        meta.annotations.extend(self.annotations().map(|(name, value)| (name.into(), value)));
        meta
    }
}

impl<'a> Spec<'a> {
    fn new(units: impl Iterator<Item = (&'a str, &'a Unit)>) -> Self {
        fn put<'a, T>(section: &mut Option<Section<'a, T>>, name: &'a str, entry: &'a T) {
            section.get_or_insert_default().insert(name, entry);
        }
        let (mut spec, mut headers, mut unauthenticated, mut unauthorized) = (Self::default(), None, None, None);
        for (name, unit) in units {
            match unit {
                // The gateway evaluates the top-level `when`.
                Unit::When(_) | Unit::Broken => {}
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
