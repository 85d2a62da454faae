//! Stand-ins for Limitador's operator and for one Limitador pod, which counts with the real `limitador` crate.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use http::StatusCode;
use kube::api::{Patch, PatchParams};
use limitador::{RateLimiter, limit::Limit};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};

use super::{StandIns, Subject, follow, ready_on_loopback};
use crate::{Cluster, Server, cluster::text};

/// The entries, by their namespace.
type Loaded = HashMap<String, Vec<Value>>;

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

    let pod = Arc::new(Pod { limiter: RateLimiter::new(100_000), gives_headers: false.into() });
    let (counting, listing) = (pod.clone(), pod.clone());
    let service = Server::grpc(move |path, message| std::future::ready(counting.answer(path, &message)));
    all.limitador_service = Some(service.await?);

    let (load, loaded) = watch::channel(Loaded::new());
    all.tasks.spawn(follow(cluster.client(), "Limitador", all.limitador_operator.clone(), move |subject| {
        Some(status(subject, port))
    }));
    let mut file = None;
    all.tasks.spawn(follow(cluster.client(), "Limitador", all.limitador_pod.clone(), move |subject| {
        // A pod loads its file only when that has changed. One that cannot goes on with the limits that it has.
        let version = (subject.object.metadata.uid.clone(), subject.object.metadata.generation);
        if subject.succeeds && file.replace(version.clone()) != Some(version) {
            let entries =
                subject.object.data.pointer("/spec/limits").and_then(Value::as_array).cloned().unwrap_or_default();
            let limits = entries.iter().filter_map(|entry| Limit::deserialize(entry).ok());
            pod.limiter.configure_with(limits).ok()?;
            pod.gives_headers.store(subject.object.data.pointer("/spec/rateLimitHeaders").is_some(), Ordering::Relaxed);
            let mut loaded = Loaded::new();
            for entry in entries {
                loaded.entry(text(&entry, "/namespace").into()).or_default().push(entry);
            }
            load.send_replace(loaded);
        }
        None
    }));
    all.tasks.spawn(async move {
        statute_runtime::serve(listener, move |path| {
            listing.counters(path).unwrap_or_else(|| list(path, &loaded.borrow()))
        })
        .await;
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
fn list(path: &str, loaded: &Loaded) -> (StatusCode, String) {
    let Some(namespace) = path.strip_prefix("/limits/").filter(|namespace| !namespace.contains('/')) else {
        return (StatusCode::NOT_FOUND, String::new());
    };
    let namespace = percent_decode_str(namespace).decode_utf8_lossy();
    let limits = loaded.get(&*namespace).into_iter().flatten();
    (StatusCode::OK, limits.cloned().collect::<Value>().to_string())
}

struct Pod {
    limiter: RateLimiter,
    gives_headers: AtomicBool,
}

impl Pod {
    /// `GET /counters/<namespace>`.
    fn counters(&self, path: &str) -> Option<(StatusCode, String)> {
        let namespace = percent_decode_str(path.strip_prefix("/counters/")?).decode_utf8_lossy();
        let counters = self.limiter.get_counters(&(*namespace).into()).ok()?.into_iter().map(|counter| {
            let (limit, seconds) = (counter.limit(), counter.expires_in().map(|left| left.as_secs()));
            let limit = json!({
                "namespace": namespace, "max_value": limit.max_value(), "seconds": limit.seconds(), "name": limit.name(),
                "conditions": limit.conditions(), "variables": limit.variables(),
            });
            json!({"limit": limit, "set_variables": counter.set_variables(), "remaining": counter.remaining(), "expires_in_seconds": seconds})
        });
        Some((StatusCode::OK, counters.collect::<Value>().to_string()))
    }

    fn answer(&self, path: &str, message: &[u8]) -> Option<Vec<u8>> {
        let gives_headers = self.gives_headers.load(Ordering::Relaxed);
        statute_simulator::limitador::answer(&self.limiter, path.rsplit('/').next()?, message, gives_headers)
    }
}
