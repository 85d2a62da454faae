//! The stand-in's gRPC service, which answers the filter's checks from the AuthConfigs that it has loaded.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::body::Bytes;
use kube::{
    Client, ResourceExt,
    api::{DynamicObject, ListParams},
    core::{Selector, SelectorExt},
};
use prost::Message;
use prost_types::{ListValue, Struct, value::Kind};
use serde_json::{Map, Value, json};
use statute_filter_core::backend::proto::{
    CheckRequest, CheckResponse, DeniedHttpResponse, HeaderValue, HeaderValueOption, HttpRequest, OkHttpResponse,
    Status,
};
use tokio::sync::watch;

use super::{
    NAMESPACE,
    model::{self, ApiKey, Jwt, Sources, Verdict},
    tokens,
};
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
    let attributes = CheckRequest::decode(message)?.attributes;
    let spec = attributes.context_extensions.get("host").and_then(|host| loaded.borrow().get(host).cloned());
    let Some(spec) = spec else { return Ok(response(Verdict { denial: Some(404), ..Verdict::default() })) };
    let HttpRequest { method, headers, path, host, scheme, protocol } = attributes.request.http;
    let (url_path, query) = path.split_once('?').unwrap_or((&path, ""));
    let request = json!({
        "id": headers.get("x-request-id"), "time": {"seconds": attributes.request.time.map(|time| time.seconds)},
        "method": method, "headers": headers, "path": path, "url_path": url_path, "query": query, "host": host,
        "scheme": scheme, "protocol": protocol,
    });
    // They are read for each check, so that a key counts from the moment that it is stored.
    let mut secrets = Vec::new();
    if spec.to_string().contains(r#""apiKey""#) {
        let watched = ListParams::default().labels("authorino.kuadrant.io/managed-by=authorino");
        secrets = api(client, "Secret", "")?.list(&watched).await?.items;
    }
    Ok(response(tokio::task::spawn_blocking(move || model::check(&spec, &request, &Secrets(secrets))).await??))
}

struct Secrets(Vec<DynamicObject>);

impl Sources for Secrets {
    fn api_key(&self, entry: &ApiKey, key: &str) -> Option<Value> {
        let (selector, encoded) = (Selector::try_from(entry.selector.clone()).ok()?, BASE64_STANDARD.encode(key));
        let holder = self.0.iter().find(|secret| {
            (entry.all_namespaces || secret.namespace().as_deref() == Some(NAMESPACE))
                && selector.matches(secret.labels())
                && secret.data.pointer("/data/api_key").is_some_and(|stored| *stored == encoded)
        });
        serde_json::to_value(holder?).ok()
    }

    fn jwt(&self, entry: &Jwt, token: &str) -> Option<Value> {
        tokens::verify(entry, token).ok()
    }
}

fn response(Verdict { denial, headers, body, exports }: Verdict) -> Vec<u8> {
    const PERMISSION_DENIED: i32 = 7;
    let headers =
        headers.into_iter().map(|(key, value)| HeaderValueOption { header: HeaderValue { key, value } }).collect();
    let response = match denial {
        Some(status) => CheckResponse {
            status: Some(Status { code: PERMISSION_DENIED }),
            denied_response: Some(DeniedHttpResponse { status: Some(Status { code: status.into() }), headers, body }),
            ..CheckResponse::default()
        },
        None => CheckResponse {
            status: Some(Status::default()),
            ok_response: Some(OkHttpResponse { headers }),
            dynamic_metadata: Some(to_struct(exports)),
            ..CheckResponse::default()
        },
    };
    response.encode_to_vec()
}

fn to_struct(fields: Map<String, Value>) -> Struct {
    Struct { fields: fields.into_iter().map(|(name, field)| (name, to_protobuf(field))).collect() }
}

fn to_protobuf(value: Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(holds) => Kind::BoolValue(holds),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
        Value::String(text) => Kind::StringValue(text),
        Value::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(to_protobuf).collect() }),
        Value::Object(fields) => Kind::StructValue(to_struct(fields)),
    };
    kind.into()
}
