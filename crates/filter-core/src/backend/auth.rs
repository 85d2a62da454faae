//! Authorino.

use prost::Message;
use prost_types::Struct;

use super::{
    call, header,
    login::TOKEN_HEADER,
    proto::{
        self, Address, AttributeContext, CheckRequest, CheckResponse, HeaderValue, HttpRequest, Peer, SocketAddress,
    },
};
use crate::{Call, Proxy, Request, Response, filter::Loaded, table::Auth};

pub(crate) enum Verdict {
    Allowed { headers: Vec<(String, String)>, exports: Option<Struct> },
    Denied(Response),
}

/// The request is lent to the message, which spares a copy of its headers.
pub(crate) fn check(
    loaded: &Loaded,
    auth: &Auth,
    request: &mut Request,
    token: Option<String>,
    proxy: &dyn Proxy,
) -> Call {
    // The address keeps its port, as in wasm-shim's call. Policies are written to that.
    let peer = |address: String| {
        let port_value = address.rsplit_once(':').and_then(|(_, port)| port.parse().ok()).unwrap_or(0);
        Peer { address: Address { socket_address: SocketAddress { address, port_value } } }
    };
    let (source, connection) = loaded.connections.of(request, proxy);
    if auth.session.is_some() {
        request.set(TOKEN_HEADER, token);
    }
    let http = HttpRequest {
        method: request.method().into(),
        path: request.path().into(),
        host: request.host().into(),
        scheme: request.header(":scheme").unwrap_or_default().into(),
        protocol: connection.protocol.clone(),
        headers: std::mem::take(&mut request.headers),
    };
    let message = CheckRequest {
        attributes: AttributeContext {
            source: peer(source),
            destination: peer(connection.destination.clone()),
            request: proto::Request { time: Some(proxy.now().into()), http },
            context_extensions: vec![HeaderValue { key: "host".into(), value: auth.config.to_string() }],
            metadata_context: proto::Metadata {},
        },
    };
    let encoded = message.encode_to_vec();
    request.headers = message.attributes.request.http.headers;
    if auth.session.is_some() {
        request.set(TOKEN_HEADER, None);
    }
    call(&loaded.auth.with(auth.call), proto::AUTHORIZATION, "Check", encoded)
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
        let response = Response::new(status.unwrap_or(403), unescaped(&denial.body));
        return Some(Verdict::Denied(Response { headers: headers.collect(), ..response }));
    }
    let headers = ok_response?.headers.into_iter().filter_map(|option| header(option.header));
    Some(Verdict::Allowed { headers: headers.collect(), exports: dynamic_metadata })
}

/// An AuthConfig serves wasm-shim too, for which each `\` and `'` of a denial is escaped.
fn unescaped(text: &str) -> String {
    text.split(r"\\").map(|part| part.replace(r"\x27", "'")).collect::<Vec<_>>().join(r"\")
}
