//! The fields that we read of an AuthConfig.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use statute_gateway::Exported;
use statute_object::{Body, Canonical, Digest, Meta, Object, Reported, Reports, Resource};

use crate::tiers;

/// The annotation with the digest of an AuthConfig's spec, by which a hand edit shows even when no policy could mend it.
pub(crate) const DIGEST: &str = "statute.kuadrant.io/digest";

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub(crate) struct AuthConfig {
    /// Of the whole spec, fields that we do not know included.
    digest: Digest,
    /// The spec itself, if it is ours and differs from what we wrote.
    pub(crate) altered: Option<Canonical>,
    pub(crate) exports: Exported,
    /// The request headers that it may set.
    pub(crate) headers: Vec<String>,
    /// Its `Ready`, if that does not hold.
    pub(crate) unready: Option<Box<Reported>>,
    /// Whether that holds, and Authorino lists every host of the present spec.
    is_loaded: bool,
}

impl Body for AuthConfig {
    const RESOURCE: Resource = Resource::new("authorino.kuadrant.io", "v1beta3", "AuthConfig", "authconfigs");
    const WRITTEN: bool = true;
}

/// Whether an AuthConfig is as we wrote it, and Authorino has loaded just that.
pub(crate) fn is_live(stored: &Object<AuthConfig>) -> bool {
    stored.readable().is_some_and(|body| body.is_loaded && is_intact(stored))
}

pub(crate) fn is_intact(stored: &Object<AuthConfig>) -> bool {
    written(stored).is_some()
}

/// The digest of the spec that we wrote, unless the AuthConfig has been edited since.
pub(crate) fn written(stored: &Object<AuthConfig>) -> Option<Digest> {
    let written = stored.meta.annotations.get(DIGEST)?.parse().ok()?;
    stored.meta.stores(written, stored.readable()?.digest).then_some(written)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Meta,
    spec: Canonical,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Reports,
    summary: Summary,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    hosts_ready: Option<Vec<String>>,
}

impl From<Manifest> for AuthConfig {
    fn from(Manifest { metadata, spec, status }: Manifest) -> Self {
        let outline = Outline::of(&spec);
        let listed = status.summary.hosts_ready.unwrap_or_default();
        let ready = status.conditions.get("Ready");
        let has_hosts = outline.hosts.as_ref().is_some_and(|hosts| hosts.iter().all(|host| listed.contains(host)));
        let digest = spec.digest();
        let is_altered = metadata.annotations.get(DIGEST).is_some_and(|written| *written != digest.to_string());
        Self {
            digest,
            altered: is_altered.then_some(spec),
            exports: outline.exports(),
            headers: outline.headers(),
            unready: ready.filter(|ready| !ready.holds()).cloned().map(Box::new),
            is_loaded: has_hosts && ready.is_some_and(Reported::holds),
        }
    }
}

/// What we read of an AuthConfig's spec.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    hosts: Option<Vec<String>>,
    response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    success: Success,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Success {
    headers: BTreeMap<String, Item>,
    dynamic_metadata: BTreeMap<String, Item>,
}

#[derive(Deserialize)]
struct Item {
    key: Option<String>,
    json: Option<Json>,
}

impl Item {
    fn key<'a>(&'a self, name: &'a str) -> &'a str {
        self.key.as_deref().filter(|key| !key.is_empty()).unwrap_or(name)
    }
}

#[derive(Deserialize)]
struct Json {
    properties: Option<BTreeMap<String, Canonical>>,
}

impl Outline {
    pub(crate) fn of(spec: &Canonical) -> Self {
        spec.read().unwrap_or_default()
    }

    fn headers(&self) -> Vec<String> {
        let names = self.response.success.headers.iter().map(|(name, item)| item.key(name).to_ascii_lowercase());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Its tiers, and the paths that it puts under `auth`. What lies below one of them cannot be known.
    pub(crate) fn exports(&self) -> Exported {
        let items = &self.response.success.dynamic_metadata;
        let paths = items.iter().flat_map(|(name, item)| {
            let key = item.key(name);
            match item.json.as_ref().and_then(|json| json.properties.as_ref()) {
                Some(properties) => properties.keys().map(|property| format!("auth.{key}.{property}")).collect(),
                None => vec![format!("auth.{key}")],
            }
        });
        let tiers = items.keys().filter_map(|name| tiers::id(name)).map(Into::into).collect();
        Exported { config: None, paths: paths.collect::<BTreeSet<_>>().into_iter().collect(), tiers }
    }
}
