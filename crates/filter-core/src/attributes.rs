//! The values of the attributes that expressions read.

use std::collections::HashMap;

use cel::{Value, objects::Key};
use chrono::{DateTime, TimeDelta};
use prost_types::{Struct, value::Kind};

use crate::{Proxy, Request, body::Usage, proxy::lossy};

/// The variables that an expression can read from.
pub(crate) const ROOTS: [&str; 6] = ["request", "source", "destination", "metadata", "auth", "usage"];

/// Whether reading an attribute that the request lacks is an error. A null for these would turn auth's `when` off.
pub(crate) fn is_required(path: &[String]) -> bool {
    matches!(path, [root, name, ..] if root == "request" && (name == "grpc" || name == "model"))
}

pub(crate) struct Attributes<'a> {
    pub(crate) request: &'a Request,
    /// What auth has exported.
    pub(crate) auth: Option<&'a Struct>,
    /// Absent until it is known.
    pub(crate) model: Option<&'a str>,
    /// Absent until the response has ended.
    pub(crate) usage: Option<Usage>,
    pub(crate) proxy: &'a dyn Proxy,
}

impl Attributes<'_> {
    /// The value at a path such as `["request", "method"]`, unless the request has none.
    pub(crate) fn get(&self, path: &[&str]) -> Option<Value> {
        let Self { request, proxy, .. } = self;
        match path {
            ["request", "headers"] => {
                Some(map(request.headers.iter().map(|header| (&*header.key, header.value.as_str().into()))))
            }
            ["request", "headers", name] => request.header(name).map(Into::into),
            ["request", "model"] => self.model.map(Into::into),
            ["usage", name] => {
                let Usage { input, output, cached_input, total, .. } = self.usage?;
                let all = [("input", input), ("output", output), ("cachedInput", cached_input), ("total", total)];
                i64::try_from(all.into_iter().find(|(own, _)| own == name)?.1).ok().map(Into::into)
            }
            ["request", "method"] => Some(request.method().into()),
            ["request", "host"] => Some(request.host().into()),
            ["request", "path"] => Some(request.path().into()),
            ["request", "url_path"] => Some(request.url_path().into()),
            ["request", "query"] => Some(request.query().into()),
            ["request", "scheme"] => request.header(":scheme").map(Into::into),
            ["request", "id"] => request.header("x-request-id").map(Into::into),
            ["request", "referer"] => request.header("referer").map(Into::into),
            ["request", "useragent"] => request.header("user-agent").map(Into::into),
            ["request", "grpc"] => {
                request.grpc().map(|(service, method)| map([("service", service.into()), ("method", method.into())]))
            }
            ["request", "grpc", "service"] => Some(request.grpc()?.0.into()),
            ["request", "grpc", "method"] => Some(request.grpc()?.1.into()),
            ["request", "time"] => Some(Value::Timestamp(DateTime::from_timestamp_nanos(proxy.number(path)?).into())),
            ["request", "duration"] => Some(Value::Duration(TimeDelta::nanoseconds(proxy.number(path)?))),
            ["request", "size" | "total_size"] | ["source" | "destination", "port"] => {
                proxy.number(path).map(Into::into)
            }
            ["request", "protocol"] | ["source" | "destination", "address"] => proxy.text(path).map(Into::into),
            ["source", "remote_address"] => {
                Some(proxy.text(&["source", "address"])?.rsplit_once(':')?.0.trim_matches(['[', ']']).into())
            }
            ["metadata", _, ..] => proxy.property(path).map(from_metadata),
            ["auth", outer @ .., last] => {
                let parent = outer.iter().try_fold(self.auth?, |parent, name| match &parent.fields.get(*name)?.kind {
                    Some(Kind::StructValue(inner)) => Some(inner),
                    _ => None,
                });
                parent?.fields.get(*last).map(from_protobuf)
            }
            _ => None,
        }
    }
}

fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    entries.into_iter().map(|(name, value)| (Key::from(name), value)).collect::<HashMap<_, _>>().into()
}

fn from_protobuf(value: &prost_types::Value) -> Value {
    match &value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::NumberValue(number)) => (*number).into(),
        Some(Kind::StringValue(text)) => text.as_str().into(),
        Some(Kind::BoolValue(holds)) => (*holds).into(),
        Some(Kind::StructValue(inner)) => map(inner.fields.iter().map(|(name, value)| (&**name, from_protobuf(value)))),
        Some(Kind::ListValue(list)) => list.values.iter().map(from_protobuf).collect::<Vec<_>>().into(),
    }
}

/// Envoy hands over a bool as one byte and a number as eight, and does not say which they are. A string may hold JSON of any shape.
fn from_metadata(bytes: Vec<u8>) -> Value {
    let is_text = str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0'));
    match (bytes.as_slice(), bytes.as_array()) {
        ([flag @ (0 | 1)], _) => (*flag == 1).into(),
        (_, Some(number)) if !is_text => f64::from_le_bytes(*number).into(),
        _ => match serde_json::from_slice::<serde_json::Value>(&bytes) {
            Ok(json) => cel::to_value(json).unwrap_or(Value::Null),
            Err(_) => lossy(bytes).into(),
        },
    }
}
