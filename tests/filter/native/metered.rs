//! Plays a request to the mock of the LLM APIs through the filter.

use std::{collections::BTreeMap, fmt, rc::Rc};

use prost::Message;
use serde_json::{Value, json};
use statute_devcluster::llm;
use statute_filter_core::{Answer, Effect, Filter, ResponseHead, backend::proto::RateLimitRequest};

use super::{Envoy, allow, config, load, request, run, table};

pub(super) const CHAT: &str = "/a/v1/chat/completions";

/// Token limits, and no auth.
pub(super) fn with_actions(actions: &Value) -> Rc<Filter> {
    load(&config(&[table(&json!([])), table(actions)]))
}

/// One limit for each figure of `usage`. With `readsModel`, one counts by the model.
pub(super) fn priced(options: &Value) -> Rc<Filter> {
    let limit = |name| json!({"id": name, "options": {"cost": format!("usage.{name}")}});
    let counters = Vec::from_iter(options.get("readsModel").map(|_| ["model", "request.model"]));
    let limits = [limit("input"), limit("output"), limit("cachedInput"), json!({"id": "total", "counters": counters})];
    with_actions(&json!([{"type": "limits", "namespace": "n", "unit": "tokens", "limits": limits, "options": options}]))
}

pub(super) fn by_event(bytes: &[u8]) -> Vec<&[u8]> {
    str::from_utf8(bytes).unwrap().split_inclusive("\n\n").map(str::as_bytes).collect()
}

pub(super) type Edit = Rc<dyn Fn(Vec<u8>) -> Vec<u8>>;

#[derive(Clone, Default)]
pub(super) struct Wire {
    pub(super) path: String,
    pub(super) prompt: Vec<u8>,
    /// In the place of the mock's.
    pub(super) head: Option<ResponseHead>,
    pub(super) edit_reply: Option<Edit>,
    /// Whether the caller goes before the reply's end.
    pub(super) hangs_up: bool,
}

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.prompt.escape_ascii())
    }
}

#[derive(Debug, Default)]
pub(super) struct Played {
    pub(super) status: u16,
    /// What the backend got.
    pub(super) sent: Vec<u8>,
    /// What the caller got.
    pub(super) received: Vec<u8>,
    /// The input, the output, the cached input and the total.
    pub(super) charged: [u32; 4],
    pub(super) model: Option<String>,
    pub(super) is_estimate: bool,
}

impl Wire {
    pub(super) fn new(path: &str, prompt: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), prompt: prompt.into(), ..Self::default() }
    }

    /// Each API, as JSON and as a stream.
    pub(super) fn all() -> Vec<Self> {
        let prompt = |more| format!(r#"{{"messages": [{{"content": "\"}}"}}], {more} "model": "m"}} "#);
        let streams = ["", r#""stream": true,"#, r#""stream_options": {"include_usage": true}, "stream": true,"#];
        let with_flag = ["chat/completions", "completions", "responses", "messages"]
            .into_iter()
            .flat_map(|api| streams.map(|more| (api, more)));
        let by_path = [
            "embeddings",
            "models/m:generateContent",
            "models/m:streamGenerateContent",
            "models/m:streamGenerateContent?alt=sse",
        ];
        with_flag
            .chain(by_path.map(|api| (api, "")))
            .map(|(api, more)| Self::new(&format!("/a/v1/{api}"), prompt(more)))
            .collect()
    }

    pub(super) fn replying(self, edit: impl Fn(Vec<u8>) -> Vec<u8> + 'static) -> Self {
        Self { edit_reply: Some(Rc::new(edit)), ..self }
    }

    /// What the backend answers to a prompt.
    pub(super) fn reply(&self, prompt: &[u8]) -> (ResponseHead, Vec<u8>) {
        let reply = llm::reply(&self.path, &serde_json::from_slice(prompt).unwrap_or_default(), 1).unwrap();
        let head = ResponseHead { status: 200, content_type: reply.content_type.into(), content_encoding: Vec::new() };
        let body = reply.parts.concat().into_bytes();
        (self.head.clone().unwrap_or(head), self.edit_reply.iter().fold(body, |body, edit| edit(body)))
    }

    pub(super) fn whole(&self, filter: &Rc<Filter>) -> Played {
        self.play(filter, &|bytes| vec![bytes])
    }

    pub(super) fn play(&self, filter: &Rc<Filter>, split: &dyn Fn(&[u8]) -> Vec<&[u8]>) -> Played {
        let headers = vec![(":path".into(), self.path.clone().into()), (":method".into(), "POST".into())];
        let (envoy, mut played) = (Envoy::new(), Played::default());
        let (status, _, mut exchange) = run(filter, request(headers).with_body(true), &envoy, allow);
        assert_eq!(status, 200);
        for (chunk, is_end) in split(&self.prompt).into_iter().map(|chunk| (chunk, false)).chain([(&[][..], true)]) {
            let (passed, mut effect) = exchange.on_request_body(chunk, is_end, &envoy);
            while let Effect::Call(call) = effect {
                assert!(is_end && serde_json::from_slice::<Value>(&played.sent).is_err(), "the backend need not wait");
                effect = exchange.on_answer(Answer::Reply(&allow(&call).unwrap()), &envoy);
            }
            if let Effect::Respond(response) = effect {
                assert!(exchange.on_end(&envoy).is_empty());
                return Played { status: response.status, ..played };
            }
            played.sent.extend(passed.as_deref().unwrap_or(chunk));
        }
        let (head, reply) = self.reply(&played.sent);
        played.status = head.status;
        if head.status > 0 {
            exchange.on_response_headers(|| head, &envoy).unwrap();
        }
        let end = (!self.hangs_up).then_some((&[][..], true));
        for (chunk, is_end) in split(&reply).into_iter().map(|chunk| (chunk, false)).chain(end) {
            let edit = exchange.on_response_body(chunk, is_end);
            played.received.extend(edit.iter().flat_map(|edit| &*edit.with));
            played.received.extend(&chunk[edit.map_or(0, |edit| edit.length)..]);
        }
        let mut charged = BTreeMap::new();
        for report in exchange.on_end(&envoy) {
            let RateLimitRequest { mut descriptors, hits_addend, .. } =
                RateLimitRequest::decode(&*report.message).unwrap();
            for entry in descriptors.remove(0).entries {
                played.model = (entry.key == "model").then_some(entry.value).or(played.model);
                assert_eq!(charged.insert(entry.key, hits_addend), None);
            }
        }
        played.charged =
            ["input", "output", "cachedInput", "total"].map(|name| charged.get(name).copied().unwrap_or(0));
        played.is_estimate = envoy.counted.borrow().contains(&"statute_filter_estimated_total".into());
        played
    }
}
