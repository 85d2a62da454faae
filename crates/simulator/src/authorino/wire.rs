//! The messages of `ext_authz`.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use prost::Message;
use prost_types::{ListValue, Struct, value::Kind};
use serde_json::{Map, Value, json};
use statute_filter_core::backend::proto::{
    CheckRequest, CheckResponse, DeniedHttpResponse, HeaderValue, HeaderValueOption, HttpRequest, OkHttpResponse, Peer,
    Status,
};

use super::Verdict;

/// What a gateway asks.
#[derive(Debug)]
pub struct Check {
    /// The host of the `AuthConfig`.
    pub config: String,
    /// `request`, `source` and `destination`, as Authorino's expressions see them.
    pub attributes: Value,
}

impl Check {
    /// Reads a `CheckRequest`.
    pub fn decode(message: &[u8]) -> anyhow::Result<Self> {
        let given = CheckRequest::decode(message)?.attributes;
        let HttpRequest { method, headers, path, host, scheme, protocol } = given.request.http;
        let by_key = |all: Vec<HeaderValue>| {
            all.into_iter().map(|HeaderValue { key, value }| (key, value)).collect::<BTreeMap<_, _>>()
        };
        let (headers, mut extensions) = (by_key(headers), by_key(given.context_extensions));
        let (url_path, query) = path.split_once('?').unwrap_or((&path, ""));
        let is_grpc = headers.get("content-type").is_some_and(|r#type| r#type.starts_with("application/grpc"));
        let grpc = url_path.strip_prefix('/').and_then(|rest| rest.split_once('/')).filter(|_| is_grpc);
        let mut request = json!({
            "id": headers.get("x-request-id"), "time": {"seconds": given.request.time.map(|time| time.seconds)},
            "method": method, "headers": headers, "path": path, "query": query, "host": host, "scheme": scheme,
            "url_path": percent_decode_str(url_path).decode_utf8_lossy(), "protocol": protocol,
            "context_extensions": extensions, "referer": headers.get("referer"), "user_agent": headers.get("user-agent"),
            "grpc": grpc.map(|(service, method)| json!({"service": service, "method": method})),
        });
        // Authorino leaves out what is empty.
        request.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, one| !one.is_null() && *one != ""));
        let peer = |Peer { address }| json!({"address": address.socket_address.address, "port": address.socket_address.port_value});
        Ok(Self {
            config: extensions.remove("host").unwrap_or_default(),
            attributes: json!({"request": request, "source": peer(given.source), "destination": peer(given.destination)}),
        })
    }
}

impl Verdict {
    /// As a `CheckResponse`.
    pub fn encode(self) -> Vec<u8> {
        const PERMISSION_DENIED: i32 = 7;
        let Self { denial, headers, body, exports, .. } = self;
        let headers =
            headers.into_iter().map(|(key, value)| HeaderValueOption { header: HeaderValue { key, value } }).collect();
        let response = match denial {
            Some(status) => CheckResponse {
                status: Some(Status { code: PERMISSION_DENIED }),
                denied_response: Some(DeniedHttpResponse {
                    status: Some(Status { code: status.into() }),
                    headers,
                    body,
                }),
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
