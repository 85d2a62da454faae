//! Plays the steps with a plain client, which knows the result and writes each object of it once.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::json;
use statute_devcluster::{Cluster, text};

use crate::{
    run::{Changed, Measured, PRODUCTS},
    testbed::{KINDS, Testbed, WRITERS},
    workload::Workload,
};

async fn write(cluster: &Cluster, Changed { kind, object, is_new }: &Changed) -> anyhow::Result<()> {
    let (api, name) = (cluster.api(kind, text(object, "/metadata/namespace"))?, text(object, "/metadata/name"));
    let field = if object.get("data").is_some() { "data" } else { "spec" };
    if KINDS.contains(kind) {
        api.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": object.get("status")}))).await?;
    } else if *is_new {
        let metadata = json!({"name": name, "labels": object.pointer("/metadata/labels"), "annotations": object.pointer("/metadata/annotations")});
        let manifest = json!({"apiVersion": object.get("apiVersion").unwrap_or(&json!("v1")), "kind": kind, "metadata": metadata, field: object.get(field)});
        api.create(&PostParams::default(), &serde_json::from_value(manifest)?).await?;
    } else {
        api.patch(name, &PatchParams::default(), &Patch::Merge(json!({field: object.get(field)}))).await?;
    }
    Ok(())
}

/// The time of each step. The client waits for no backend's confirmation, though the stand-ins are at work.
pub(crate) async fn replay(
    Workload { objects, steps, on_shim }: &Workload,
    measured: &[Measured],
) -> anyhow::Result<Vec<Duration>> {
    let (testbed, mut floors) = (Testbed::with(objects, *on_shim).await?, Vec::new());
    for (step, measured) in steps.iter().zip(measured) {
        tokio::time::sleep(Duration::from_millis(500)).await;
        let started = Instant::now();
        let changed = match &step.change {
            Some(change) => Some(testbed.cluster.apply(change).await?),
            None => None,
        };
        for kind in PRODUCTS.into_iter().chain(KINDS) {
            let objects = stream::iter(measured.changed.iter().filter(|changed| changed.kind == kind));
            objects.map(Ok).try_for_each_concurrent(WRITERS, |object| write(&testbed.cluster, object)).await?;
        }
        testbed.reach(step.expected, changed.as_ref()).await?;
        floors.push(started.elapsed());
    }
    Ok(floors)
}
