//! All that preflight reads of a cluster.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use statute_gateway::Unsupported;
use statute_object::{Meta, Resource};

use crate::{
    Manifest,
    cluster::Cluster,
    input::{Input, Reach},
    kinds::POLICY_TYPES,
};

const DEFINITION: Resource =
    Resource::new("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions");
const DEPLOYMENT: Resource = Resource::new("apps", "v1", "Deployment", "deployments");

const KUADRANT: Resource = Resource::new("kuadrant.io", "v1beta1", "Kuadrant", "kuadrants");
const TELEMETRY: Resource = Resource::new("extensions.kuadrant.io", "v1alpha1", "TelemetryPolicy", "telemetrypolicies");
pub(super) const AUTHORINO: Resource =
    Resource::new("operator.authorino.kuadrant.io", "v1beta1", "Authorino", "authorinos");
pub(super) const LIMITADOR: Resource = Resource::new("limitador.kuadrant.io", "v1alpha1", "Limitador", "limitadors");

pub(super) struct Facts {
    /// The policies, and all that they are judged by.
    pub(super) manifests: Vec<Manifest>,
    pub(super) definitions: Vec<String>,
    /// Those of the policies, with their schemas.
    pub(super) policy_definitions: Vec<Found>,
    pub(super) authorinos: Vec<Found>,
    pub(super) limitadors: Vec<Found>,
    pub(super) envoy_gateway_configs: Vec<Found>,
    pub(super) kuadrants: Vec<Found>,
    pub(super) operators: Vec<Found>,
    pub(super) portals: Vec<Found>,
    pub(super) telemetry_policies: Vec<Found>,
}

/// Another project's object, of which a check reads a field or two.
pub(super) struct Found {
    pub(super) meta: Meta,
    pub(super) object: Value,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: Option<String>,
}

impl Found {
    pub(super) fn flag(&self, pointer: &str) -> Option<bool> {
        self.object.pointer(pointer)?.as_bool()
    }

    pub(super) fn text(&self, pointer: &str) -> &str {
        self.object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// Those of a Deployment's first container.
    pub(super) fn variables(&self) -> BTreeMap<String, String> {
        let list = self.object.pointer("/spec/template/spec/containers/0/env");
        let all = list.and_then(|list| Vec::<Variable>::deserialize(list).ok()).unwrap_or_default();
        all.into_iter().filter_map(|Variable { name, value }| Some((name, value?))).collect()
    }

    pub(super) fn is_running(&self) -> bool {
        self.object.pointer("/spec/replicas").is_none_or(|replicas| *replicas != 0)
    }
}

impl Facts {
    pub(super) fn read(input: &Input) -> anyhow::Result<Self> {
        let mut cluster = Cluster::connect(input, Reach::Whole, false)?;
        let mut manifests = input.next(&mut cluster)?.manifests;
        let list = |resource: Resource, name: Option<&str>| {
            let found = |object: Value| Ok(Found { meta: Meta::of(&object.to_string())?, object });
            cluster.list(resource, name)?.into_iter().map(found).collect::<anyhow::Result<Vec<_>>>()
        };
        for resource in Unsupported::resources() {
            manifests.extend(cluster.list(resource, None)?.into_iter().map(Manifest::live));
        }
        let mut policy_definitions = Vec::new();
        for policies in &*POLICY_TYPES {
            policy_definitions.extend(list(DEFINITION, Some(&policies.definition()))?);
        }
        Ok(Self {
            manifests,
            definitions: cluster.names(DEFINITION)?,
            policy_definitions,
            authorinos: list(AUTHORINO, None)?,
            limitadors: list(LIMITADOR, None)?,
            envoy_gateway_configs: list(Resource::CONFIG_MAP, Some("envoy-gateway-config"))?,
            kuadrants: list(KUADRANT, None)?,
            operators: list(DEPLOYMENT, Some("kuadrant-operator-controller-manager"))?,
            portals: list(DEPLOYMENT, Some("developer-portal-controller"))?,
            telemetry_policies: list(TELEMETRY, None)?,
        })
    }

    pub(super) fn has_definition(&self, name: &str) -> bool {
        self.definitions.iter().any(|found| found == name)
    }
}
