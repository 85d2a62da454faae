//! Reads a CustomResourceDefinition.

use std::{collections::BTreeMap, time::Duration};

use kube::{Client, api::GetParams, core::Request};
use serde::{Deserialize, de::IgnoredAny};
use statute_object::Resource;
use tokio::time;

const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Definition {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    versions: Vec<Version>,
}

#[derive(Deserialize)]
pub(crate) struct Version {
    name: String,
    served: bool,
    #[serde(default)]
    schema: BTreeMap<String, Node<Node<IgnoredAny>>>,
}

#[derive(Deserialize)]
struct Node<T> {
    #[serde(default = "BTreeMap::new")]
    properties: BTreeMap<String, T>,
}

impl Version {
    /// A schema that says nothing of the status is taken to keep anything.
    pub(crate) fn keeps_our_status(&self) -> bool {
        let status = self.schema.values().find_map(|root| root.properties.get("status"));
        status.is_none_or(|status| status.properties.contains_key("phase"))
    }
}

/// Our version of a type, if a CRD serves it. Nothing if the API server will not say.
pub(crate) async fn served(client: &Client, resource: Resource) -> Option<Option<Version>> {
    let definitions = Request::new("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    let request = definitions.get(&resource.definition(), &GetParams::default()).ok()?;
    match time::timeout(DEADLINE, client.request::<Definition>(request)).await.ok()? {
        Ok(found) => {
            Some(found.spec.versions.into_iter().find(|version| version.served && version.name == resource.version))
        }
        Err(kube::Error::Api(status)) if status.is_not_found() => Some(None),
        Err(error) => {
            tracing::warn!(crd = resource.definition(), %error, "cannot tell whether it is installed");
            None
        }
    }
}
