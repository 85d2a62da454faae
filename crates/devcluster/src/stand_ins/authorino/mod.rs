//! Stand-ins for Authorino and for its Deployment.

mod service;
pub(super) mod tokens;

use std::{path::Path, process::Command};

use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{StandIns, Subject, follow};
use crate::{Cluster, Port, Process};

const NAMESPACE: &str = "kuadrant-system";

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: authorino, namespace: kuadrant-system}
spec:
  selector: {matchLabels: {authorino-resource: authorino}}
  template: {metadata: {labels: {authorino-resource: authorino}}, spec: {containers: [{name: authorino, image: stand-in}]}}
";

pub(super) const AUTHORINO: &str = "
apiVersion: operator.authorino.kuadrant.io/v1beta1
kind: Authorino
metadata: {name: authorino, namespace: kuadrant-system}
spec: {listener: {tls: {enabled: false}}, oidcServer: {tls: {enabled: false}}}
";

pub(super) async fn start(cluster: &Cluster, all: &mut StandIns) -> anyhow::Result<()> {
    cluster.apply_yaml(DEPLOYMENT).await?;
    let rolled_out = json!({"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1, "updatedReplicas": 1});
    let patch = Patch::Merge(json!({"status": rolled_out}));
    cluster.api("Deployment", NAMESPACE)?.patch_status("authorino", &PatchParams::default(), &patch).await?;

    let (load, loaded) = watch::channel(service::Loaded::new());
    all.authorino_service = Some(service::start(cluster.client(), loaded).await?);
    all.tasks.spawn(follow(cluster.client(), "AuthConfig", all.authorino.clone(), move |subject| {
        // After a bad update it goes on with what it has.
        let spec = subject.object.data.get("spec").filter(|_| subject.succeeds);
        let host = spec.and_then(|spec| spec.pointer("/hosts/0")?.as_str());
        load.send_modify(|loaded| loaded.extend(host.map(Into::into).zip(spec.cloned())));
        Some(status(subject))
    }));
    Ok(())
}

/// It has no flag for an address, so its gRPC port is open on every interface.
pub(super) fn start_real(cluster: &Cluster, program: &Path) -> anyhow::Result<(Process, Port)> {
    let (grpc, mut command) = (Port::reserve()?, Command::new(program));
    command.args(["server", "--allow-superseding-host-subsets", "--metrics-addr=0", "--health-probe-addr=0"]);
    command.args([
        "--ext-auth-http-port=0",
        "--oidc-http-port=0",
        &format!("--ext-auth-grpc-port={}", grpc.address().port()),
    ]);
    command.env("KUBECONFIG", cluster.kubeconfig());
    Ok((Process::start(command, cluster.folder().join("authorino.log"))?, grpc))
}

/// Nothing in it tells the generation, and after a failed load no host is listed.
fn status(subject: &Subject<'_>) -> Value {
    let hosts = subject.object.data.pointer("/spec/hosts").filter(|_| subject.succeeds).cloned().unwrap_or(json!([]));
    json!({
        "conditions": [subject.condition_without_generation("Ready", "Invalid")],
        "summary": {
            "ready": subject.succeeds,
            "hostsReady": hosts,
            "numHostsReady": if subject.succeeds { "2/2" } else { "0/2" },
            "numIdentitySources": 0,
            "numMetadataSources": 0,
            "numAuthorizationPolicies": 0,
            "numResponseItems": 0,
            "festivalWristbandEnabled": false,
        },
    })
}
