//! One HTTP stream: its events go to an [`Exchange`], and the effects to Envoy.

use std::rc::Rc;

use proxy_wasm::{
    hostcalls,
    traits::{Context, HttpContext},
    types::{Action, GrpcStatusCode, MapType},
};
use statute_filter_core::{Answer, Effect, Exchange, Filter, Request, Response, ResponseHead, backend::MAX_REPLY};

use crate::host::{self, Envoy};

pub(crate) struct Stream {
    filter: Rc<Filter>,
    exchange: Option<Exchange>,
    /// The token of the call that the request is held for.
    awaited: Option<u32>,
    /// Whether a part of the request's body has been sent on.
    has_passed_body: bool,
    /// Its last part, while that is held behind others that have been.
    last_part: Option<Vec<u8>>,
}

impl Stream {
    pub(crate) fn new(filter: Rc<Filter>) -> Self {
        Self { filter, exchange: None, awaited: None, has_passed_body: false, last_part: None }
    }

    fn perform(&mut self, mut effect: Effect) -> Action {
        loop {
            match effect {
                Effect::Call(call) => {
                    self.awaited = host::dispatch(&call);
                    match &mut self.exchange {
                        Some(exchange) if self.awaited.is_none() => {
                            effect = exchange.on_answer(Answer::Failure, &Envoy);
                        }
                        _ => return Action::Pause,
                    }
                }
                Effect::Respond(response) => {
                    self.respond(&response);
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

    fn respond(&self, response: &Response) {
        let headers = response.headers.iter().map(|(name, value)| (&**name, &**value));
        if response.is_grpc_exhausted {
            let metadata = headers.map(|(name, value)| (name, value.as_bytes())).collect();
            let message = str::from_utf8(response.body.trim_ascii_end()).ok();
            self.send_grpc_response(GrpcStatusCode::ResourceExhausted, message, metadata);
        } else {
            self.send_http_response(response.status.into(), headers.collect(), Some(&response.body));
        }
    }

    fn reads_bodies(&self) -> bool {
        self.exchange.as_ref().is_some_and(Exchange::reads_bodies)
    }

    fn end(&mut self) {
        for report in self.exchange.iter_mut().flat_map(|exchange| exchange.on_end(&Envoy)) {
            host::dispatch(&report);
        }
    }
}

fn response_head() -> ResponseHead {
    let header =
        |name| hostcalls::get_map_value_bytes(MapType::HttpResponseHeaders, name).ok().flatten().unwrap_or_default();
    ResponseHead {
        status: str::from_utf8(&header(":status")).ok().and_then(|status| status.parse().ok()).unwrap_or(200),
        content_type: header("content-type"),
        content_encoding: header("content-encoding"),
    }
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _: usize, is_end: bool) -> Action {
        let request = Request::new(self.get_http_request_headers_bytes()).with_body(!is_end);
        let (exchange, effect) = Exchange::start(self.filter.clone(), request, &Envoy);
        self.exchange = Some(exchange);
        self.perform(effect)
    }

    fn on_http_request_body(&mut self, size: usize, is_end: bool) -> Action {
        if !self.reads_bodies() {
            return Action::Continue;
        }
        let chunk = self.get_http_request_body(0, size).unwrap_or_default();
        let Some(exchange) = &mut self.exchange else { return Action::Continue };
        let (passed, effect) = exchange.on_request_body(&chunk, is_end, &Envoy);
        if let Some(passed) = &passed {
            self.set_http_request_body(0, size, passed);
        }
        let action = self.perform(effect);
        if std::mem::replace(&mut self.has_passed_body, true) && self.awaited.is_some() {
            // Envoy would add it to the router's copy of the earlier parts, and answer 413 if the two fill its buffer.
            let last_part = passed.unwrap_or(chunk);
            self.set_http_request_body(0, last_part.len(), &[]);
            self.last_part = Some(last_part);
        }
        action
    }

    fn on_http_request_trailers(&mut self, _: usize) -> Action {
        let effect = self.exchange.as_mut().map(|exchange| exchange.on_request_trailers(&Envoy));
        effect.map_or(Action::Continue, |effect| self.perform(effect))
    }

    fn on_http_response_headers(&mut self, _: usize, is_end: bool) -> Action {
        // Envoy answers by itself when a request that is held times out. A late reply must not send that on.
        self.awaited = None;
        let Some(exchange) = &mut self.exchange else { return Action::Continue };
        match exchange.on_response_headers(response_head, &Envoy) {
            Ok(changes) => {
                for (name, value) in &changes {
                    self.set_http_response_header(name, value.as_deref());
                }
            }
            Err(response) => return self.perform(Effect::Respond(response)),
        }
        for cookie in self.exchange.as_mut().map(Exchange::take_cookies).unwrap_or_default() {
            self.add_http_response_header("set-cookie", &cookie);
        }
        if is_end {
            self.end();
        }
        Action::Continue
    }

    fn on_http_response_body(&mut self, size: usize, is_end: bool) -> Action {
        if self.reads_bodies() {
            let chunk = self.get_http_response_body(0, size).unwrap_or_default();
            if let Some(edit) = self.exchange.as_mut().and_then(|exchange| exchange.on_response_body(&chunk, is_end)) {
                self.set_http_response_body(0, edit.length, &edit.with);
            }
            if is_end {
                self.end();
            }
        }
        Action::Continue
    }

    fn on_http_response_trailers(&mut self, _: usize) -> Action {
        self.end();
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
        let answer = match &reply {
            Some(reply) => Answer::Reply(reply),
            None if status == GrpcStatusCode::Unimplemented as u32 => Answer::Unimplemented,
            None => Answer::Failure,
        };
        let effect = self.exchange.as_mut().map(|exchange| exchange.on_answer(answer, &Envoy));
        if effect.is_some_and(|effect| self.perform(effect) == Action::Continue) {
            // For retries, Envoy's router keeps what it has sent in the buffer that holds the last part. All would be sent again.
            if let Some(last_part) = self.last_part.take() {
                self.set_http_request_body(0, i32::MAX as usize, &last_part);
            }
            self.resume_http_request();
        }
    }

    /// A caller who hangs up is charged too.
    fn on_done(&mut self) -> bool {
        self.end();
        true
    }
}
