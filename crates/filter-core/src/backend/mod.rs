//! The calls to Authorino, Limitador and the login service, and what their answers mean.

pub mod login;
pub mod proto;

pub(crate) mod auth;
pub(crate) mod limits;

use std::time::Duration;

use self::proto::HeaderValue;
use crate::{Call, config::Backend};

/// The most bytes of a backend's answer. A longer one counts as a failure.
pub const MAX_REPLY: usize = 1 << 20;

/// Any answer to it shows that the proxy reaches the backend, even that there is no such service.
pub(crate) fn health_check(backend: &Backend) -> Call {
    Call { timeout: Duration::from_secs(2), ..call(backend, "grpc.health.v1.Health", "Check", Vec::new()) }
}

fn call(backend: &Backend, service: &'static str, method: &'static str, message: Vec<u8>) -> Call {
    let timeout = Duration::from_millis(backend.timeout_ms.into());
    Call { cluster: backend.cluster.clone(), service, method, message, timeout }
}

/// Whether a header's name, in lower case, is valid in HTTP and changes neither the message's framing nor its virtual host.
pub fn may_set_header(name: &str) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !name.is_empty() && name.bytes().all(is_token) && !["host", "content-length", "transfer-encoding"].contains(&name)
}

/// A backend's header, if it may be set.
pub(crate) fn header(HeaderValue { mut key, value }: HeaderValue) -> Option<(String, String)> {
    key.make_ascii_lowercase();
    let is_valid = may_set_header(&key) && value.bytes().all(|byte| byte == b'\t' || !byte.is_ascii_control());
    is_valid.then_some((key, value))
}
