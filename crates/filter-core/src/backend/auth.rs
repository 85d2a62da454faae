//! Authorino.

use prost::Message;
use prost_types::{Struct, Timestamp};

use super::{
    call, header,
    proto::{
        self, Address, AttributeContext, CheckRequest, CheckResponse, HeaderValue, HttpRequest, Peer, SocketAddress,
    },
};
use crate::{Call, Proxy, Request, Response, config::Backend};

pub(crate) enum Verdict {
    Allowed { headers: Vec<(String, String)>, exports: Option<Struct> },
    Denied(Response),
}

/// The request is lent to the message, which spares a copy of its headers.
pub(crate) fn check(backend: &Backend, config: &str, request: &mut Request, proxy: &dyn Proxy) -> Call {
    const NANOSECONDS: i64 = 1_000_000_000;
    // The address keeps its port, as in wasm-shim's call. Policies are written to that.
    let peer = |name| {
        let address = proxy.text(&[name, "address"]).unwrap_or_default();
        let port_value = address.rsplit_once(':').and_then(|(_, port)| port.parse().ok()).unwrap_or(0);
        Peer { address: Address { socket_address: SocketAddress { address, port_value } } }
    };
    let time = proxy.number(&["request", "time"]).map(|time| Timestamp {
        seconds: time.div_euclid(NANOSECONDS),
        nanos: time.rem_euclid(NANOSECONDS).try_into().unwrap_or(0),
    });
    let http = HttpRequest {
        method: request.method().into(),
        path: request.path().into(),
        host: request.host().into(),
        scheme: request.header(":scheme").unwrap_or_default().into(),
        protocol: proxy.text(&["request", "protocol"]).unwrap_or_default(),
        headers: std::mem::take(&mut request.headers),
    };
    let message = CheckRequest {
        attributes: AttributeContext {
            source: peer("source"),
            destination: peer("destination"),
            request: proto::Request { time, http },
            context_extensions: [("host".into(), config.into())].into(),
            metadata_context: proto::Metadata {},
        },
    };
    let encoded = message.encode_to_vec();
    request.headers = message.attributes.request.http.headers;
    call(backend, proto::AUTHORIZATION, "Check", encoded)
}

/// What an answer says, unless it is nonsense.
pub(crate) fn verdict(reply: &[u8]) -> Option<Verdict> {
    let CheckResponse { status, denied_response, ok_response, dynamic_metadata } = CheckResponse::decode(reply).ok()?;
    let is_refusal = status.is_some_and(|status| status.code != 0);
    if let Some(denial) = denied_response.or_else(|| is_refusal.then(Default::default)) {
        let status =
            denial.status.and_then(|status| status.code.try_into().ok()).filter(|code| (200..600).contains(code));
        let headers = denial.headers.into_iter().map(|option| option.header);
        let headers = headers.filter_map(|HeaderValue { key, value }| {
            header(HeaderValue { key: unescaped(&key), value: unescaped(&value) })
        });
        let body = unescaped(&denial.body).into();
        return Some(Verdict::Denied(Response { status: status.unwrap_or(403), headers: headers.collect(), body }));
    }
    let headers = ok_response?.headers.into_iter().filter_map(|option| header(option.header));
    Some(Verdict::Allowed { headers: headers.collect(), exports: dynamic_metadata })
}

/// An AuthConfig serves wasm-shim too, for which each `\` and `'` of a denial is escaped.
fn unescaped(text: &str) -> String {
    text.split(r"\\").map(|part| part.replace(r"\x27", "'")).collect::<Vec<_>>().join(r"\")
}
