//! Stand-ins for Limitador's operator and for one Limitador pod, which counts with the real `limitador` crate.

use std::sync::Arc;

use http::StatusCode;
use kube::api::{Patch, PatchParams};
use limitador::{
    RateLimiter,
    limit::{Context, Limit},
};
use percent_encoding::percent_decode_str;
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use statute_filter_core::backend::proto::{RateLimitRequest, RateLimitResponse};
use tokio::{net::TcpListener, sync::watch};

use super::{StandIns, Subject, follow, ready_on_loopback};
use crate::{Cluster, Server};

const POD: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: kuadrant-system}}
---
apiVersion: v1
kind: Pod
metadata: {name: limitador-stand-in, namespace: kuadrant-system, labels: {app: limitador, limitador-resource: limitador}}
spec: {containers: [{name: limitador, image: stand-in}]}
";

pub(super) const LIMITADOR: &str = "
apiVersion: limitador.kuadrant.io/v1alpha1
kind: Limitador
metadata: {name: limitador, namespace: kuadrant-system}
spec: {}
";

pub(super) async fn start(cluster: &Cluster, all: &mut StandIns) -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let port = listener.local_addr()?.port();
    cluster.apply_yaml(POD).await?;
    cluster
        .api("Pod", "kuadrant-system")?
        .patch_status("limitador-stand-in", &PatchParams::default(), &Patch::Merge(ready_on_loopback()))
        .await?;

    let limiter = Arc::new(RateLimiter::new(100_000));
    let counting = limiter.clone();
    let service = Server::grpc(move |path, message| std::future::ready(count(&counting, path, &message)));
    all.limitador_service = Some(service.await?);

    let (load, loaded) = watch::channel(Vec::new());
    all.tasks.spawn(follow(cluster.client(), "Limitador", all.limitador_operator.clone(), move |subject| {
        Some(status(subject, port))
    }));
    all.tasks.spawn(follow(cluster.client(), "Limitador", all.limitador_pod.clone(), move |subject| {
        // A pod that cannot load a file goes on with the limits that it has.
        let entries =
            subject.object.data.pointer("/spec/limits").and_then(Value::as_array).cloned().unwrap_or_default();
        if subject.succeeds {
            let limits = entries.iter().filter_map(|entry| Limit::deserialize(entry).ok());
            limiter.configure_with(limits).ok()?;
            load.send_replace(entries);
        }
        None
    }));
    all.tasks.spawn(async move {
        statute_runtime::serve(listener, move |path| list(path, &loaded.borrow())).await;
        Ok(())
    });
    Ok(())
}

fn status(subject: &Subject<'_>, port: u16) -> Value {
    json!({
        "observedGeneration": subject.object.metadata.generation,
        "conditions": [subject.condition_without_generation("Ready", "ReconcilliationError")],
        "service": {"host": "limitador-limitador.kuadrant-system.svc.cluster.local", "ports": {"grpc": 8081, "http": port}},
    })
}

/// `GET /limits/<namespace>`, where the namespace is one segment of the path.
fn list(path: &str, loaded: &[Value]) -> (StatusCode, String) {
    let Some(namespace) = path.strip_prefix("/limits/").filter(|namespace| !namespace.contains('/')) else {
        return (StatusCode::NOT_FOUND, String::new());
    };
    let namespace = percent_decode_str(namespace).decode_utf8_lossy();
    let limits = loaded.iter().filter(|limit| limit.get("namespace").is_some_and(|found| *found == *namespace));
    (StatusCode::OK, limits.cloned().collect::<Value>().to_string())
}

fn count(limiter: &RateLimiter, path: &str, message: &[u8]) -> Option<Vec<u8>> {
    let RateLimitRequest { domain, descriptors, hits_addend } = RateLimitRequest::decode(message).ok()?;
    let entries =
        descriptors.into_iter().map(|one| one.entries.into_iter().map(|entry| (entry.key, entry.value)).collect());
    let (namespace, hits, mut context) = (domain.into(), hits_addend.max(1).into(), Context::default());
    context.list_binding("descriptors".into(), entries.collect());
    let is_limited = match path.rsplit('/').next()? {
        "ShouldRateLimit" => limiter.check_rate_limited_and_update(&namespace, &context, hits).ok()?.limited,
        "CheckRateLimit" => limiter.is_rate_limited(&namespace, &context, 1).ok()?.limited,
        "Report" => limiter.update_counters(&namespace, &context, hits).map(|()| false).ok()?,
        _ => return None,
    };
    let overall_code = if is_limited { RateLimitResponse::OVER_LIMIT } else { RateLimitResponse::OK };
    Some(RateLimitResponse { overall_code, ..RateLimitResponse::default() }.encode_to_vec())
}
