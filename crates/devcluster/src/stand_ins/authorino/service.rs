//! The stand-in's gRPC service, which answers the filter's checks from the AuthConfigs that it has loaded.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::body::Bytes;
use kube::{
    Client, ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde_json::Value;
use statute_simulator::authorino::{ApiKey, AuthConfig, Check, Jwt, Sources, Verdict};
use tokio::sync::watch;

use super::{NAMESPACE, tokens};
use crate::{Server, cluster::api};

/// The spec that serves each host.
pub(super) type Loaded = BTreeMap<String, Value>;

pub(super) async fn start(client: Client, loaded: watch::Receiver<Loaded>) -> anyhow::Result<Server> {
    Server::grpc(move |path, message| {
        let (is_check, client, loaded) = (path.ends_with("Authorization/Check"), client.clone(), loaded.clone());
        async move { if is_check { answer(client, loaded, message).await.ok() } else { None } }
    })
    .await
}

async fn answer(client: Client, loaded: watch::Receiver<Loaded>, message: Bytes) -> anyhow::Result<Vec<u8>> {
    let Check { config, attributes } = Check::decode(&message)?;
    let Some(spec) = loaded.borrow().get(&config).cloned() else {
        let mut unknown = Verdict::default();
        unknown.denial = Some(404);
        return Ok(unknown.encode());
    };
    // They are read for each check, so that a key counts from the moment that it is stored.
    let mut secrets = Vec::new();
    if spec.to_string().contains(r#""apiKey""#) {
        let watched = ListParams::default().labels("authorino.kuadrant.io/managed-by=authorino");
        secrets = api(client, "Secret", "")?.list(&watched).await?.items;
    }
    tokio::task::spawn_blocking(move || Ok(AuthConfig::new(&spec)?.check(&attributes, &Secrets(secrets)).encode()))
        .await?
}

struct Secrets(Vec<DynamicObject>);

impl Sources for Secrets {
    fn api_key(&self, entry: &ApiKey, key: &str) -> Option<Value> {
        let encoded = BASE64_STANDARD.encode(key);
        let holder = self.0.iter().find(|secret| {
            (entry.all_namespaces || secret.namespace().as_deref() == Some(NAMESPACE))
                && entry.selector.selects(secret.labels())
                && secret.data.pointer("/data/api_key").is_some_and(|stored| *stored == encoded)
        });
        serde_json::to_value(holder?).ok()
    }

    fn jwt(&self, entry: &Jwt, token: &str) -> Option<Value> {
        tokens::verify(entry, token).ok()
    }
}
