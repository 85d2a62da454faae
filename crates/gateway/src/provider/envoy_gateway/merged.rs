//! Under `mergeGateways` all Gateways of a class share their proxies, which take no patch that is meant for one of them.

use serde::Deserialize;
use statute_object::{Body, Key, Objects, Resource};
use statute_topology::GatewayClass;

/// The parameters of a GatewayClass.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct Class {
    spec: ClassSpec,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClassSpec {
    parameters_ref: Option<Reference>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
struct Reference {
    kind: String,
    #[serde(default)]
    namespace: String,
    name: String,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(super) struct EnvoyProxy {
    spec: ProxySpec,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProxySpec {
    merge_gateways: bool,
}

impl Body for Class {
    const RESOURCE: Resource = GatewayClass::RESOURCE;
}

impl Body for EnvoyProxy {
    const RESOURCE: Resource = Resource::new("gateway.envoyproxy.io", "v1alpha1", "EnvoyProxy", "envoyproxies");
}

/// The rest of a sentence about a class, if its Gateways are merged.
pub(super) fn fault(class: &Key, classes: &Objects<Class>, proxies: &Objects<EnvoyProxy>) -> Option<String> {
    let reference = classes.get(class)?.readable()?.spec.parameters_ref.as_ref();
    let Reference { namespace, name, .. } = reference.filter(|found| found.kind == EnvoyProxy::RESOURCE.kind)?;
    let key = Key::new(namespace.as_str(), name.as_str());
    proxies
        .get(&key)?
        .readable()?
        .spec
        .merge_gateways
        .then(|| format!("has mergeGateways in the EnvoyProxy {key}, under which the filter cannot run"))
}
