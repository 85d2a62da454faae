//! What a check says of a request's connection. Each attribute costs a call into Envoy and one back, which together are
//! a good part of the filter's time. So they are read once for each connection.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crate::{Proxy, Request};

/// The most connections to remember.
const MAX_CONNECTIONS: usize = 4096;

/// The longest `X-Forwarded-For` to remember.
const MAX_FORWARDED_FOR: usize = 256;

#[derive(Debug)]
pub(crate) struct Connection {
    /// Absent if a request's headers may change it.
    peer: Option<Peer>,
    pub(crate) destination: String,
    pub(crate) protocol: String,
}

/// Envoy may take the source from `X-Forwarded-For`, so the address holds only for requests with the same one.
#[derive(Debug)]
struct Peer {
    address: String,
    forwarded_for: String,
}

#[derive(Debug, Default)]
pub(crate) struct Connections(RefCell<HashMap<i64, Rc<Connection>>>);

impl Connections {
    /// A request's source address, and its connection.
    pub(crate) fn of(&self, request: &Request, proxy: &dyn Proxy) -> (String, Rc<Connection>) {
        let read = |path: [&str; 2]| proxy.text(&path).unwrap_or_default();
        let (id, forwarded_for) =
            (proxy.number(&["connection", "id"]), request.header("x-forwarded-for").unwrap_or_default());
        let mut all = self.0.borrow_mut();
        if let Some(known) = id.and_then(|id| all.get(&id)) {
            let peer = known.peer.as_ref().filter(|peer| peer.forwarded_for == forwarded_for);
            return (peer.map_or_else(|| read(["source", "address"]), |peer| peer.address.clone()), known.clone());
        }
        let source = read(["source", "address"]);
        // Envoy appends the peer only where no other header names the source. An address from a header has port 0.
        let is_peer = source.rsplit_once(':').is_some_and(|(ip, port)| {
            port != "0" && forwarded_for.rsplit(',').next().map(str::trim) == Some(ip.trim_matches(['[', ']']))
        });
        let peer = (is_peer && forwarded_for.len() <= MAX_FORWARDED_FOR)
            .then(|| Peer { address: source.clone(), forwarded_for: forwarded_for.into() });
        let connection = Rc::new(Connection {
            peer,
            destination: read(["destination", "address"]),
            protocol: read(["request", "protocol"]),
        });
        if all.len() >= MAX_CONNECTIONS {
            all.clear();
        }
        all.extend(id.map(|id| (id, connection.clone())));
        (source, connection)
    }
}
