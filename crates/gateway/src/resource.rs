//! Reads the gateways' own objects that carry the filter and its clusters.

use std::{any::Any, borrow::Cow, fmt::Debug, marker::PhantomData, sync::Arc};

use serde::Deserialize;
use statute_filter_core::config::{Config as NativeConfig, FORMAT};
use statute_object::{Address, Body, Canonical, Digest, Key, Meta, Object, Objects, Reports, Resource, within};
use statute_policy::{Cache, Selection, Watches};
use statute_probe::Pod;

use crate::{
    Config, Record,
    record::UnknownSources,
    takeover::{self, Calls},
};

/// A provider's resource type, such as WasmPlugin.
pub(crate) trait ResourceKind: Debug + Eq + Send + Sync + 'static {
    const RESOURCE: Resource;

    /// The module's configuration in a spec, as JSON.
    fn configuration(_spec: &Canonical) -> Option<Cow<'_, str>> {
        None
    }

    /// The image of the module in a spec.
    fn image(_spec: &Canonical) -> Option<String> {
        None
    }

    /// Whether a spec adds a cluster that speaks TLS.
    fn has_tls(_spec: &Canonical) -> bool {
        false
    }
}

/// What we need of any such object, whoever wrote it.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Content {
    /// Of the whole spec, fields that we do not know included.
    pub(crate) digest: Digest,
    /// The spec itself, of an object of ours that is not a filter as its record describes it.
    pub(crate) spec: Option<Canonical>,
    /// The shim's configuration, if the object holds one that we understand.
    pub(crate) config: Option<Config>,
    /// The configuration of Statute's own filter, likewise.
    pub(crate) native: Option<NativeConfig>,
    /// Its calls, if it is not one that we composed.
    pub(crate) calls: Option<Calls>,
    /// Its module's image, likewise.
    pub(crate) image: Option<String>,
    /// Whether it adds a cluster that speaks TLS.
    pub(crate) has_tls: bool,
    pub(crate) ancestors: Vec<Ancestor>,
}

/// One entry of a policy's `status.ancestors`.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ancestor {
    #[serde(rename = "ancestorRef")]
    pub(crate) gateway: AncestorRef,
    pub(crate) controller_name: Arc<str>,
    #[serde(default)]
    pub(crate) conditions: Reports,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct AncestorRef {
    pub(crate) namespace: Option<Arc<str>>,
    pub(crate) name: Arc<str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Meta,
    /// Untyped, since the digest must cover whatever is there.
    spec: Canonical,
    status: Status,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    pub(crate) ancestors: Vec<Ancestor>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest", bound = "K: ResourceKind")]
struct Decoded<K>(Arc<Content>, PhantomData<K>);

impl<K: ResourceKind> Body for Decoded<K> {
    const RESOURCE: Resource = K::RESOURCE;
    const WRITTEN: bool = true;
}

impl<K: ResourceKind> From<Manifest> for Decoded<K> {
    fn from(Manifest { metadata, spec, status }: Manifest) -> Self {
        let (digest, has_tls, json) = (spec.digest(), K::has_tls(&spec), K::configuration(&spec));
        let calls = json.as_ref().filter(|_| !metadata.is_ours()).and_then(|json| serde_json::from_str(json).ok());
        let native = json.as_ref().and_then(|json| serde_json::from_str::<NativeConfig>(json).ok());
        let native = native.filter(|config| config.format == FORMAT);
        let config = json.filter(|_| native.is_none()).and_then(|json| match UnknownSources::of(&metadata).first() {
            Some(_) => Config::parse_with_unknown_sources(&json),
            None if !metadata.is_ours() => takeover::without_logging(&json),
            None => serde_json::from_str(&json).ok(),
        });
        let image = (!metadata.is_ours()).then(|| K::image(&spec)).flatten();
        let is_as_recorded = Record::of(&metadata).is_some_and(|record| record.digest == digest.to_string());
        let spec = (metadata.is_ours() && !is_as_recorded).then_some(spec);
        Self(
            Arc::new(Content { digest, spec, config, native, calls, image, has_tls, ancestors: status.ancestors }),
            PhantomData,
        )
    }
}

/// A stored object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GatewayResource {
    pub(crate) meta: Meta,
    pub(crate) content: Arc<Content>,
}

/// One version of a stored object, which is told from another without reading either.
pub(crate) struct Version(Arc<dyn Any + Send + Sync>);

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The cache of a [`ResourceKind`], whichever that is.
trait ResourceCache: Send + Sync {
    fn is_installed(&self) -> bool;
    fn get(&self, key: &Key) -> Option<GatewayResource>;
    fn version(&self, key: &Key) -> Option<Version>;
}

impl<K: ResourceKind> ResourceCache for Cache<Object<Decoded<K>>> {
    fn is_installed(&self) -> bool {
        Cache::is_installed(self)
    }

    fn get(&self, key: &Key) -> Option<GatewayResource> {
        let object = Cache::get(self, key)?;
        let content = object.readable().map(|body| body.0.clone()).unwrap_or_default();
        Some(GatewayResource { meta: object.meta.clone(), content })
    }

    fn version(&self, key: &Key) -> Option<Version> {
        Some(Version(Cache::get(self, key)?))
    }
}

/// The cache of any other type.
trait OtherCache: Any + Send + Sync {
    fn revision(&self) -> u64;
}

impl<T: Body> OtherCache for Cache<Object<T>> {
    fn revision(&self) -> u64 {
        Cache::revision(self)
    }
}

/// All that the providers watch.
#[derive(Default)]
pub(crate) struct ProviderCaches {
    resources: Vec<(Resource, Box<dyn ResourceCache>)>,
    /// What a provider reads for purposes of its own. Each is a `Cache<Object<T>>`.
    others: Vec<Box<dyn OtherCache>>,
    /// The gateways' pods, by the label that they are watched by.
    pods: Vec<(&'static str, Cache<Object<Pod>>)>,
}

impl ProviderCaches {
    /// Foreign objects are watched too, so that we know when one holds a name that we need.
    pub(crate) fn watch<K: ResourceKind>(&mut self, watches: &mut Watches) {
        self.resources.push((K::RESOURCE, Box::new(watches.all::<Decoded<K>>())));
    }

    pub(crate) fn watch_other<T: Body>(&mut self, watches: &mut Watches, selection: Selection) {
        self.others.push(Box::new(watches.some::<T>(selection)));
    }

    pub(crate) fn watch_pods(&mut self, watches: &mut Watches, label: &'static str) {
        self.pods.push((label, watches.some(Selection { labels: Some(label.into()), ..Selection::default() })));
    }

    /// The pods in a namespace whose `label` has this value.
    pub(crate) fn pods(&self, namespace: &Arc<str>, (label, value): (&str, &str)) -> Vec<Arc<Object<Pod>>> {
        let all =
            self.pods.iter().find(|(watched, _)| *watched == label).map(|(_, pods)| pods.all()).unwrap_or_default();
        within(&all, namespace).map(|(_, pod)| pod).filter(|pod| pod.meta.has_label((label, value))).cloned().collect()
    }

    pub(crate) fn is_installed(&self, resource: Resource) -> bool {
        self.cache(resource).is_some_and(ResourceCache::is_installed)
    }

    pub(crate) fn get(&self, resource: Resource, key: &Key) -> Option<GatewayResource> {
        self.cache(resource)?.get(key)
    }

    pub(crate) fn version(&self, address: &Address) -> Option<Version> {
        self.cache(address.resource)?.version(&address.key)
    }

    /// The objects of a type that was given to [`Self::watch_other`].
    pub(crate) fn others<T: Body>(&self) -> Arc<Objects<T>> {
        self.others.iter().find_map(|cache| (&**cache as &dyn Any).downcast_ref()).map(Cache::all).unwrap_or_default()
    }

    /// Changes with all that can be read here, except through [`Self::get`].
    pub(crate) fn revisions(&self) -> Vec<u64> {
        let installed = self.resources.iter().map(|(_, cache)| cache.is_installed().into());
        let pods = self.pods.iter().map(|(_, pods)| pods.revision());
        installed.chain(self.others.iter().map(|cache| cache.revision())).chain(pods).collect()
    }

    fn cache(&self, resource: Resource) -> Option<&dyn ResourceCache> {
        self.resources.iter().find(|(watched, _)| *watched == resource).map(|(_, cache)| &**cache)
    }
}
