//! The objects that we read on Istio.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use statute_object::{Canonical, Resource};

use crate::resource::ResourceKind;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct WasmPlugin;

impl ResourceKind for WasmPlugin {
    const RESOURCE: Resource = Resource::new("extensions.istio.io", "v1alpha1", "WasmPlugin", "wasmplugins");

    fn configuration(spec: &Canonical) -> Option<Cow<'_, str>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec<'a> {
            #[serde(borrow)]
            plugin_config: &'a RawValue,
        }
        Some(spec.read::<Spec<'_>>()?.plugin_config.get().into())
    }

    fn image(spec: &Canonical) -> Option<String> {
        Some(spec.read::<Value>()?.get("url")?.as_str()?.into())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct EnvoyFilter;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct EnvoyFilterSpec {
    /// Envoy's own configuration, in any of its shapes.
    config_patches: Vec<Value>,
}

impl ResourceKind for EnvoyFilter {
    const RESOURCE: Resource = Resource::new("networking.istio.io", "v1alpha3", "EnvoyFilter", "envoyfilters");

    /// Kuadrant's.
    fn configuration(spec: &Canonical) -> Option<Cow<'_, str>> {
        let EnvoyFilterSpec { config_patches } = spec.read()?;
        let place = "/patch/value/typed_config/value/config/configuration/value";
        config_patches.iter().find_map(|patch| Some(patch.pointer(place)?.as_str()?.to_owned().into()))
    }

    fn has_tls(spec: &Canonical) -> bool {
        let EnvoyFilterSpec { config_patches } = spec.read().unwrap_or_default();
        config_patches.first().is_some_and(|patch| patch.pointer("/patch/value/transport_socket").is_some())
    }
}
