//! The objects that we write on Envoy Gateway.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use statute_object::{Canonical, Resource};

use crate::resource::ResourceKind;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct EnvoyExtensionPolicy;

impl ResourceKind for EnvoyExtensionPolicy {
    const RESOURCE: Resource =
        Resource::new("gateway.envoyproxy.io", "v1alpha1", "EnvoyExtensionPolicy", "envoyextensionpolicies");

    fn configuration(spec: &Canonical) -> Option<Cow<'_, str>> {
        #[derive(Deserialize)]
        struct Spec<'a> {
            #[serde(borrow)]
            wasm: Vec<Wasm<'a>>,
        }
        #[derive(Deserialize)]
        struct Wasm<'a> {
            #[serde(borrow)]
            config: Option<&'a RawValue>,
        }
        Some(spec.read::<Spec<'_>>()?.wasm.first()?.config?.get().into())
    }

    fn image(spec: &Canonical) -> Option<String> {
        Some(spec.read::<Value>()?.pointer("/wasm/0/code/image/url")?.as_str()?.into())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct EnvoyPatchPolicy;

impl ResourceKind for EnvoyPatchPolicy {
    const RESOURCE: Resource =
        Resource::new("gateway.envoyproxy.io", "v1alpha1", "EnvoyPatchPolicy", "envoypatchpolicies");
}
