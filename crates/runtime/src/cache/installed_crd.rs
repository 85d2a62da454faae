//! Reads a CustomResourceDefinition.

use std::{collections::BTreeMap, time::Duration};

use futures::TryStreamExt;
use kube::{
    Client,
    api::{GetParams, ListParams, ObjectList, WatchEvent, WatchParams},
    core::Request,
};
use serde::{Deserialize, de::IgnoredAny};
use statute_object::Resource;
use tokio::time;

const DEADLINE: Duration = Duration::from_secs(30);

/// How often to look for a CRD where it cannot be watched.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Clone, Deserialize)]
struct Definition {
    spec: Spec,
}

#[derive(Clone, Deserialize)]
struct Spec {
    versions: Vec<Version>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Version {
    name: String,
    served: bool,
    #[serde(default)]
    schema: BTreeMap<String, Node<Node<IgnoredAny>>>,
}

#[derive(Clone, Deserialize)]
struct Node<T> {
    #[serde(default = "BTreeMap::new")]
    properties: BTreeMap<String, T>,
}

impl Definition {
    fn serving(self, resource: Resource) -> Option<Version> {
        self.spec.versions.into_iter().find(|version| version.served && version.name == resource.version)
    }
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
    let request = Request::new(DEFINITIONS).get(&resource.definition(), &GetParams::default()).ok()?;
    match time::timeout(DEADLINE, client.request::<Definition>(request)).await.ok()? {
        Ok(found) => Some(found.serving(resource)),
        Err(kube::Error::Api(status)) if status.is_not_found() => Some(None),
        Err(error) => {
            tracing::warn!(crd = resource.definition(), %error, "cannot tell whether it is installed");
            None
        }
    }
}

/// Waits until a type may be served, or for at most some seconds.
pub(crate) async fn until_served(client: &Client, resource: Resource, seconds: u32) {
    let watch = async {
        // A watch from no version needs an etcd that reports its progress. So it starts from a list's.
        let (definitions, named) = (Request::new(DEFINITIONS), format!("metadata.name={}", resource.definition()));
        let list: ObjectList<Definition> =
            client.request(definitions.list(&ListParams::default().fields(&named))?).await?;
        if list.items.into_iter().any(|found| found.serving(resource).is_some()) {
            return Ok(true);
        }
        let version = list.metadata.resource_version.unwrap_or_default();
        let request = definitions.watch(&WatchParams::default().fields(&named).timeout(seconds), &version)?;
        let mut events = std::pin::pin!(client.request_events::<Definition>(request).await?);
        while let Some(event) = events.try_next().await? {
            if let WatchEvent::Added(found) | WatchEvent::Modified(found) = event
                && found.serving(resource).is_some()
            {
                return anyhow::Ok(true);
            }
        }
        Ok(false)
    };
    let earliest = time::sleep(LOOK_AGAIN);
    if !matches!(time::timeout(Duration::from_secs(seconds.into()), watch).await, Ok(Ok(true))) {
        earliest.await;
    }
}
