//! The Deployment of a backend, as evidence that no old replica is left.

use serde::Deserialize;
use statute_object::{Body, Key, Object, Resource};
use statute_status::Gap;

/// The fields that we read of a Deployment.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Deployment {
    spec: DeploymentSpec,
    status: DeploymentStatus,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
struct DeploymentSpec {
    replicas: Option<i32>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeploymentStatus {
    observed_generation: i64,
    replicas: i32,
    updated_replicas: i32,
    available_replicas: i32,
}

impl Body for Deployment {
    const RESOURCE: Resource = Resource::new("apps", "v1", "Deployment", "deployments");
}

impl Deployment {
    /// What is lacking before the Deployment `key` is rolled out, as `kubectl rollout status` judges it.
    pub fn awaited(key: &Key, found: Option<&Object<Self>>) -> Option<Gap> {
        let found = found.and_then(|found| Some((found.meta.generation, found.readable()?)));
        let Some((generation, Self { spec, status })) = found.filter(|(_, found)| found.status.available_replicas > 0)
        else {
            return Some(Gap::absence(format!("Deployment {key} has no available replica")));
        };
        let is_rolled_out = status.observed_generation >= generation
            && status.updated_replicas >= spec.replicas.unwrap_or(1).max(status.replicas)
            && status.available_replicas >= status.updated_replicas;
        (!is_rolled_out).then(|| Gap::lag(format!("Deployment {key} is still rolling out")))
    }
}
