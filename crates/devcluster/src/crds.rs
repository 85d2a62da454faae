//! The CRDs of the local cluster.

use std::{env, path::PathBuf};

use anyhow::Context;
use serde_json::{Value, json};
use statute_object::Resource;

use crate::workspace;

const GATEWAY_API: &str = "gateway.networking.k8s.io";

/// Other projects' types that the controllers use.
pub(crate) const THIRD_PARTY: [Resource; 16] = [
    Resource::new(GATEWAY_API, "v1", "GatewayClass", "gatewayclasses"),
    Resource::new(GATEWAY_API, "v1", "Gateway", "gateways"),
    Resource::new(GATEWAY_API, "v1", "ListenerSet", "listenersets"),
    Resource::new(GATEWAY_API, "v1", "HTTPRoute", "httproutes"),
    Resource::new(GATEWAY_API, "v1", "GRPCRoute", "grpcroutes"),
    Resource::new("limitador.kuadrant.io", "v1alpha1", "Limitador", "limitadors"),
    Resource::new("operator.authorino.kuadrant.io", "v1beta1", "Authorino", "authorinos"),
    Resource::new("authorino.kuadrant.io", "v1beta3", "AuthConfig", "authconfigs"),
    Resource::new("kuadrant.io", "v1alpha1", "DNSRecord", "dnsrecords"),
    Resource::new("extensions.istio.io", "v1alpha1", "WasmPlugin", "wasmplugins"),
    Resource::new("networking.istio.io", "v1alpha3", "EnvoyFilter", "envoyfilters"),
    Resource::new("gateway.envoyproxy.io", "v1alpha1", "EnvoyExtensionPolicy", "envoyextensionpolicies"),
    Resource::new("gateway.envoyproxy.io", "v1alpha1", "EnvoyPatchPolicy", "envoypatchpolicies"),
    Resource::new("cert-manager.io", "v1", "Certificate", "certificates"),
    Resource::new("cert-manager.io", "v1", "Issuer", "issuers"),
    Resource::new("cert-manager.io", "v1", "ClusterIssuer", "clusterissuers"),
];

/// Statute's CRDs, and those of [`THIRD_PARTY`]: the real ones if `UPSTREAM_CRDS` names a folder, else minimal ones.
pub(crate) fn all() -> anyhow::Result<Vec<Value>> {
    let mut definitions: Vec<_> =
        statute::read(&[workspace().join("deploy/crds")])?.into_iter().map(|manifest| manifest.object).collect();
    let Some(folder) = env::var_os("UPSTREAM_CRDS").filter(|folder| !folder.is_empty()) else {
        definitions.extend(THIRD_PARTY.map(minimal));
        return Ok(definitions);
    };
    // Tests run in their own crate's folder, and a relative path was meant from the workspace.
    let folder: PathBuf = workspace().join(folder);
    let upstream = statute::read(std::slice::from_ref(&folder))?;
    for resource in THIRD_PARTY {
        let found = upstream.iter().find(|manifest| {
            manifest.object.pointer("/metadata/name").is_some_and(|name| *name == resource.definition())
        });
        definitions.push(
            found
                .with_context(|| format!("{} (UPSTREAM_CRDS) has no CRD {}", folder.display(), resource.definition()))?
                .object
                .clone(),
        );
    }
    Ok(definitions)
}

/// Descriptions are most of a CRD, and the API server spends seconds on them at each start.
pub(crate) fn without_descriptions(node: &mut Value) {
    match node {
        Value::Object(fields) => {
            fields.retain(|name, field| name != "description" || !field.is_string());
            fields.values_mut().for_each(without_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(without_descriptions),
        _ => {}
    }
}

/// A CRD that admits any content.
pub fn minimal(resource: Resource) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        // The API server demands this of any group under k8s.io.
        "metadata": {"name": resource.definition(), "annotations": {"api-approved.kubernetes.io": "unapproved, for local testing"}},
        "spec": {
            "group": resource.group,
            "scope": if ["GatewayClass", "ClusterIssuer"].contains(&resource.kind) { "Cluster" } else { "Namespaced" },
            "names": {"kind": resource.kind, "plural": resource.plural},
            "versions": [{
                "name": resource.version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}
