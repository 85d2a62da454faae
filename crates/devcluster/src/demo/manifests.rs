//! Applies manifests as a real cluster would take them, and makes what such a cluster would have already.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use statute::Manifest;
use statute_devcluster::Cluster;

const CLUSTER_SCOPED: [&str; 6] =
    ["Namespace", "GatewayClass", "ClusterIssuer", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition"];

pub(crate) async fn apply(cluster: &Cluster, manifests: &[Manifest]) -> anyhow::Result<()> {
    let texts = |kind: &str, pointer: &str| -> BTreeSet<&str> {
        let of_kind = manifests.iter().filter(|manifest| kind.is_empty() || manifest.text("kind") == kind);
        of_kind.filter_map(|manifest| manifest.object.pointer(pointer)?.as_str()).collect()
    };
    for name in texts("", "/metadata/namespace") {
        cluster.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await?;
    }
    for name in &texts("Gateway", "/spec/gatewayClassName") - &texts("GatewayClass", "/metadata/name") {
        let controller = if name.contains("istio") {
            "istio.io/gateway-controller"
        } else {
            "gateway.envoyproxy.io/gatewayclass-controller"
        };
        println!("  The GatewayClass {name} is not among the manifests, and is taken to be {controller}'s.");
        let (api_version, spec) = ("gateway.networking.k8s.io/v1", json!({"controllerName": controller}));
        cluster
            .apply(
                &json!({"apiVersion": api_version, "kind": "GatewayClass", "metadata": {"name": name}, "spec": spec}),
            )
            .await?;
    }
    // Policies go last, in the order given, so that none is reported without a target that is about to come.
    let (policies, others): (Vec<_>, Vec<_>) = manifests
        .iter()
        .partition(|manifest| statute::KINDS.iter().any(|kind| kind.resource.kind == manifest.text("kind")));
    for manifest in others.into_iter().chain(policies) {
        let kind = manifest.text("kind");
        if cluster.api(kind, "").is_err() {
            println!("  The local cluster has no kind {kind}, so one of those is left out.");
            continue;
        }
        let mut object = manifest.object.clone();
        if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
            // What `kubectl get` prints of another cluster's bookkeeping would be refused.
            metadata.retain(|field, _| ["name", "namespace", "labels", "annotations"].contains(&field.as_str()));
            if !CLUSTER_SCOPED.contains(&kind) {
                metadata.entry("namespace").or_insert("default".into());
            }
        }
        cluster.apply(&object).await?;
    }
    Ok(())
}
