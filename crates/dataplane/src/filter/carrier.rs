//! Reads the gateways' own objects that carry the filter and its clusters.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use statute_object::{Body, Canonical, Digest, Key, Meta, Object, Reports, Resource};
use statute_runtime::{Cache, Watches};

use super::{Config, Record, switched_off::Extension, takeover::Calls};

/// What we need of any such object, whoever wrote it.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub(super) struct Content {
    /// Of the whole spec, fields that we do not know included.
    pub(super) digest: Digest,
    /// The spec itself, of an object of ours that is not a filter as its record describes it.
    pub(super) spec: Option<Canonical>,
    /// What it takes over, if it is an EnvoyExtensionPolicy.
    pub(super) extension: Extension,
    /// The shim's configuration, if the object holds one that we understand.
    pub(super) config: Option<Config>,
    /// Its calls, if it is not one that we composed.
    pub(super) calls: Option<Calls>,
    /// Whether it adds a cluster that speaks TLS.
    pub(super) has_tls: bool,
    pub(super) ancestors: Vec<Ancestor>,
}

/// What Envoy Gateway says of one of its policies on one Gateway.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ancestor {
    #[serde(rename = "ancestorRef")]
    pub(super) gateway: AncestorRef,
    pub(super) controller_name: Arc<str>,
    #[serde(default)]
    pub(super) conditions: Reports,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct AncestorRef {
    pub(super) name: Arc<str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Meta,
    /// Untyped, since the digest must cover whatever is there.
    spec: Canonical,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    ancestors: Vec<Ancestor>,
}

/// The places in a spec that may hold a configuration.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    plugin_config: Option<&'a RawValue>,
    wasm: Vec<Wasm<'a>>,
    /// Envoy's own configuration, in any of its shapes.
    config_patches: Vec<Value>,
}

#[derive(Deserialize)]
struct Wasm<'a> {
    #[serde(borrow)]
    config: Option<&'a RawValue>,
}

impl From<Manifest> for Content {
    fn from(Manifest { metadata, spec, status }: Manifest) -> Self {
        let places: Spec<'_> = spec.read().unwrap_or_default();
        let has_tls =
            places.config_patches.first().and_then(|patch| patch.pointer("/patch/value/transport_socket")).is_some();
        let calls = (!metadata.is_ours()).then(|| places.configuration()).flatten();
        let (digest, config) = (spec.digest(), places.configuration());
        let is_as_recorded = Record::of(&metadata).is_some_and(|record| record.digest == digest.to_string());
        let extension = (!metadata.is_ours()).then(|| spec.read()).flatten().unwrap_or_default();
        let spec = (metadata.is_ours() && !is_as_recorded).then_some(spec);
        Self { digest, spec, extension, config, calls, has_tls, ancestors: status.ancestors }
    }
}

impl Spec<'_> {
    fn configuration<T: DeserializeOwned>(&self) -> Option<T> {
        let own = self.plugin_config.into_iter().chain(self.wasm.first().and_then(|wasm| wasm.config));
        let in_kuadrants_envoy_filter = self
            .config_patches
            .iter()
            .filter_map(|patch| patch.pointer("/patch/value/typed_config/value/config/configuration/value")?.as_str());
        own.map(RawValue::get).chain(in_kuadrants_envoy_filter).find_map(|json| serde_json::from_str(json).ok())
    }
}

/// A stored object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Carrier {
    pub(super) meta: Meta,
    pub(super) content: Arc<Content>,
}

/// Defines the four types, which differ only in where they are served, and one cache for each.
macro_rules! carriers {
    ($($field:ident: $kind:ident = $constant:ident($group:literal, $version:literal, $plural:literal),)+) => {
        $(
            pub(super) const $constant: Resource = Resource::new($group, $version, stringify!($kind), $plural);

            #[derive(Debug, PartialEq, Eq, Deserialize)]
            struct $kind(Arc<Content>);

            impl Body for $kind {
                const RESOURCE: Resource = $constant;
                const WRITTEN: bool = true;
            }
        )+

        /// Foreign objects are watched too, so that we know when one holds a name that we need.
        pub(super) struct Carriers {
            $($field: Cache<Object<$kind>>,)+
        }

        impl Carriers {
            pub(super) fn watch(watches: &mut Watches) -> Self {
                Self { $($field: watches.all(),)+ }
            }

            pub(super) fn is_installed(&self, resource: Resource) -> bool {
                $((resource == $constant && self.$field.is_installed()))||+
            }

            pub(super) fn get(&self, resource: Resource, key: &Key) -> Option<Carrier> {
                $(if resource == $constant {
                    let object = self.$field.get(key)?;
                    let content = object.readable().map(|body| body.0.clone()).unwrap_or_default();
                    return Some(Carrier { meta: object.meta.clone(), content });
                })+
                None
            }
        }
    };
}

carriers! {
    wasm_plugins: WasmPlugin = WASM_PLUGIN("extensions.istio.io", "v1alpha1", "wasmplugins"),
    envoy_filters: EnvoyFilter = ENVOY_FILTER("networking.istio.io", "v1alpha3", "envoyfilters"),
    extension_policies: EnvoyExtensionPolicy = EXTENSION_POLICY("gateway.envoyproxy.io", "v1alpha1", "envoyextensionpolicies"),
    patch_policies: EnvoyPatchPolicy = PATCH_POLICY("gateway.envoyproxy.io", "v1alpha1", "envoypatchpolicies"),
}

impl Carriers {
    /// Every EnvoyExtensionPolicy.
    pub(super) fn extension_policies(&self) -> Vec<Carrier> {
        self.extension_policies.all().keys().filter_map(|key| self.get(EXTENSION_POLICY, key)).collect()
    }
}
