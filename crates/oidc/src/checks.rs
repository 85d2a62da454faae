//! What the pods of the login service say of each policy, and what that means for its status.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use statute_filter_core::backend::login::NAME;
use statute_object::Object;
use statute_policy::{Cache, Selection};
use statute_probe::{Answers, Loaded, Pod, Replica};
use statute_status::{Evidence, Gap, MissingRef, Obstacle, Policy, Replicas};

use crate::Login;

/// The one subject that a pod is asked about, and its path.
pub(crate) const POLICIES: &str = "/policies";

/// The pods of the login service.
pub(crate) fn login_pods(namespace: &str) -> Selection {
    Selection::labelled(namespace, format!("app.kubernetes.io/name={NAME}"))
}

/// Those that are ready, at their port of this name.
pub(crate) fn replicas(pods: &Cache<Object<Pod>>, port: &str) -> Vec<Replica> {
    pods.all().values().filter_map(|pod| Replica::of(pod, pod.readable()?.port(port)?)).collect()
}

/// By `namespace/name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checks(pub(crate) BTreeMap<String, Check>);

/// What a pod has found when it tried a policy's provider and Secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) uid: Arc<str>,
    pub(crate) generation: i64,
    pub(crate) problem: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Problem {
    NoSecret,
    Other(String),
}

impl Loaded for Checks {
    fn path(subject: &str) -> String {
        subject.into()
    }

    fn parse(_: &str, body: &[u8]) -> anyhow::Result<Self> {
        serde_json::from_slice(body).ok().context("its answer is not a list of policies")
    }
}

/// Every ready pod must be able to serve the policy as it is now.
pub(crate) fn evidence(
    policy: &Policy<Login>,
    ready: &[Replica],
    answers: &Answers<Checks>,
) -> Result<Evidence, Arc<Obstacle>> {
    let absent = ready.is_empty().then(|| {
        Gap::absence(format!(
            "the login service {NAME} has no ready pod; the chart installs it with login.enabled=true"
        ))
    });
    let (mut configuration, mut replicas) = (absent, None);
    for replica in ready {
        let pod = format!("the login service's pod {}", replica.name());
        let check = match answers.get(replica).and_then(|answers| answers.get(POLICIES)).map(|answer| &answer.loaded) {
            Some(Ok(Checks(all))) => all.get(&policy.key.to_string()),
            Some(Err(cause)) => {
                replicas = Gap::worse(replicas, Some(Gap::lag(format!("cannot ask {pod}: {cause}"))));
                continue;
            }
            None => None,
        };
        match check.filter(|check| (&check.uid, check.generation) == (&policy.meta.uid, policy.meta.generation)) {
            Some(Check { problem: None, .. }) => {}
            Some(Check { problem: Some(Problem::NoSecret), .. }) => {
                let secret = policy.rules().first().and_then(|rule| rule.body.secret.as_ref());
                let name = secret.map(|secret| secret.name.as_str()).unwrap_or_default();
                return Err(Obstacle::absent(MissingRef::new("Secret", &policy.key.sibling(name))));
            }
            Some(Check { problem: Some(Problem::Other(cause)), .. }) => {
                configuration = Gap::worse(configuration, Some(Gap::absence(cause.as_str()).refused()));
            }
            None => {
                replicas = Gap::worse(replicas, Some(Gap::lag(format!("waiting for {pod} to try the provider"))));
            }
        }
    }
    Ok(Evidence { configuration, replicas: replicas.map_or(Replicas::Current, Replicas::Behind) })
}
