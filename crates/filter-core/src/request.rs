//! A request's headers.

use std::collections::BTreeMap;

use crate::{backend::proto::HeaderValue, proxy::lossy};

/// Headers to set, or with no value, to remove.
pub type HeaderChanges = BTreeMap<String, Option<String>>;

/// The headers of a request, pseudo-headers included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Each name once. Envoy admits few, and a list is quicker than a map to make, to search and to encode.
    pub(crate) headers: Vec<HeaderValue>,
    has_body: bool,
}

impl Request {
    /// Names are in lower case, as Envoy has them. The values of a repeated header are joined.
    pub fn new(given: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let given = given.into_iter();
        let mut headers = Vec::<HeaderValue>::with_capacity(given.size_hint().0);
        for (key, value) in given {
            match headers.iter_mut().find(|earlier| earlier.key == key) {
                None => headers.push(HeaderValue { key, value: lossy(value) }),
                Some(earlier) => earlier.value.extend([if key == "cookie" { "; " } else { "," }, &lossy(value)]),
            }
        }
        Self { headers, has_body: false }
    }

    /// The same, with more to come after the headers, or not.
    pub fn with_body(self, has_body: bool) -> Self {
        Self { has_body, ..self }
    }

    /// What follows a GET is a WebSocket's frames.
    pub(crate) fn has_prompt(&self) -> bool {
        self.has_body && self.method() != "GET"
    }

    /// Whether Envoy would answer it in gRPC's form.
    pub(crate) fn is_grpc(&self) -> bool {
        let suffix = self.header("content-type").and_then(|r#type| r#type.strip_prefix("application/grpc"));
        suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('+'))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.key == name).map(|header| &*header.value)
    }

    pub(crate) fn host(&self) -> &str {
        self.header(":authority").unwrap_or_default()
    }

    pub(crate) fn method(&self) -> &str {
        self.header(":method").unwrap_or_default()
    }

    /// The path and the query.
    pub(crate) fn path(&self) -> &str {
        self.header(":path").unwrap_or_default()
    }

    pub(crate) fn url_path(&self) -> &str {
        let path = self.path();
        memchr::memchr2(b'?', b'#', path.as_bytes()).and_then(|end| path.get(..end)).unwrap_or(path)
    }

    pub(crate) fn query(&self) -> &str {
        self.path().split_once('?').and_then(|(_, query)| query.split('#').next()).unwrap_or_default()
    }

    /// The service and the method, if it is a gRPC call.
    pub(crate) fn grpc(&self) -> Option<(&str, &str)> {
        self.header("content-type").filter(|r#type| r#type.starts_with("application/grpc"))?;
        let (service, method) = self.url_path().strip_prefix('/')?.split_once('/')?;
        (!service.is_empty() && !method.is_empty() && !method.contains('/')).then_some((service, method))
    }

    pub(crate) fn apply(&mut self, changes: &HeaderChanges) {
        for (name, value) in changes {
            self.set(name, value.clone());
        }
    }

    /// With no value, it is removed.
    pub(crate) fn set(&mut self, name: &str, value: Option<String>) {
        self.headers.retain(|header| header.key != name);
        self.headers.extend(value.map(|value| HeaderValue { key: name.into(), value }));
    }
}
