//! One HTTP stream: its events go to an [`Exchange`], and the effects to Envoy.

use std::rc::Rc;

use proxy_wasm::{
    traits::{Context, HttpContext},
    types::{Action, GrpcStatusCode},
};
use statute_filter_core::{Effect, Exchange, Filter, Request, backend::MAX_REPLY};

use crate::host::{self, Envoy};

pub(crate) struct Stream {
    filter: Rc<Filter>,
    exchange: Option<Exchange>,
    /// The token of the call that the request is held for.
    awaited: Option<u32>,
}

impl Stream {
    pub(crate) fn new(filter: Rc<Filter>) -> Self {
        Self { filter, exchange: None, awaited: None }
    }

    fn perform(&mut self, mut effect: Effect) -> Action {
        loop {
            match effect {
                Effect::Call(call) => {
                    self.awaited = host::dispatch(&call);
                    match &mut self.exchange {
                        Some(exchange) if self.awaited.is_none() => effect = exchange.on_reply(None, &Envoy),
                        _ => return Action::Pause,
                    }
                }
                Effect::Respond(response) => {
                    let headers = response.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
                    self.send_http_response(response.status.into(), headers, Some(&response.body));
                    return Action::Pause;
                }
                Effect::Forward(changes) => {
                    for (name, value) in &changes {
                        self.set_http_request_header(name, value.as_deref());
                    }
                    return Action::Continue;
                }
            }
        }
    }

    fn end_response(&mut self) {
        for report in self.exchange.iter_mut().flat_map(Exchange::on_response_end) {
            host::dispatch(&report);
        }
    }
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        let request = Request::new(self.get_http_request_headers_bytes());
        let (exchange, effect) = Exchange::start(self.filter.clone(), request, &Envoy);
        self.exchange = Some(exchange);
        self.perform(effect)
    }

    fn on_http_response_headers(&mut self, _: usize, _: bool) -> Action {
        // Envoy answers by itself when a request that is held times out. A late reply must not send that on.
        self.awaited = None;
        let is_read = self.exchange.as_ref().is_some_and(Exchange::reads_response);
        let content_type =
            is_read.then(|| self.get_http_response_header_bytes("content-type")).flatten().unwrap_or_default();
        let added = self.exchange.as_mut().map(|exchange| exchange.on_response_headers(&content_type));
        for (name, value) in added.unwrap_or_default() {
            self.set_http_response_header(&name, Some(&value));
        }
        Action::Continue
    }

    fn on_http_response_body(&mut self, size: usize, is_end: bool) -> Action {
        if self.exchange.as_ref().is_some_and(Exchange::reads_response) {
            let chunk = self.get_http_response_body(0, size).unwrap_or_default();
            self.exchange.iter_mut().for_each(|exchange| exchange.on_response_body(&chunk));
            if is_end {
                self.end_response();
            }
        }
        Action::Continue
    }

    fn on_http_response_trailers(&mut self, _: usize) -> Action {
        self.end_response();
        Action::Continue
    }
}

impl Context for Stream {
    fn on_grpc_call_response(&mut self, token: u32, status: u32, size: usize) {
        if self.awaited.take_if(|awaited| *awaited == token).is_none() {
            return;
        }
        let is_usable = status == GrpcStatusCode::Ok as u32 && (1..=MAX_REPLY).contains(&size);
        let reply = is_usable.then(|| self.get_grpc_call_response_body(0, size)).flatten();
        let effect = self.exchange.as_mut().map(|exchange| exchange.on_reply(reply.as_deref(), &Envoy));
        if effect.is_some_and(|effect| self.perform(effect) == Action::Continue) {
            self.resume_http_request();
        }
    }

    /// A caller who hangs up after the usage has passed is charged too.
    fn on_done(&mut self) -> bool {
        self.end_response();
        true
    }
}
