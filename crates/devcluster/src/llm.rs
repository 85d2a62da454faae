//! A mock of the OpenAI, Anthropic and Gemini APIs. Their official clients accept its replies.

use serde_json::{Value, json};

/// The tokens of every prompt. [`CACHED`] are among them.
pub const INPUT: u64 = 25;
/// Those that are read from a cache.
pub const CACHED: u64 = 10;
/// The tokens of every reply but an embedding. Some are of reasoning.
pub const OUTPUT: u64 = 15;

/// The pieces of every reply's text. One holds what must not be taken for the usage.
pub const TEXT: [&str; 3] = ["Grüße, ", "\"usage\":{\"total_tokens\":1},\"usage\":null\n\n", "data: end."];

/// A response's body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// Its media type.
    pub content_type: &'static str,
    /// What is sent at once: an event, or the whole.
    pub parts: Vec<String>,
}

/// The reply to a POST, with the text said `repeats` times. There is none for a path that no API has.
pub fn reply(path: &str, request: &Value, repeats: usize) -> Option<Reply> {
    let pieces: Vec<_> = TEXT.into_iter().cycle().take(TEXT.len() * repeats).collect();
    let is_true = |pointer| request.pointer(pointer) == Some(&true.into());
    let (streams, includes_usage) = (is_true("/stream"), is_true("/stream_options/include_usage"));
    Some(match path.rsplit_once([':', '/'])?.1 {
        "completions" if streams => completion_stream(path.contains("/chat/"), &pieces, includes_usage),
        "completions" => whole(&completion(path.contains("/chat/"), &pieces.concat())),
        "embeddings" => whole(&json!({
            "object": "list", "model": "mock",
            "data": [{"object": "embedding", "index": 0, "embedding": [0.25, -0.5]}],
            "usage": {"prompt_tokens": INPUT, "total_tokens": INPUT},
        })),
        "responses" if streams => response_stream(&pieces),
        "responses" => whole(&response(Some(&pieces.concat()))),
        "messages" if streams => message_stream(&pieces),
        "messages" => whole(&message(&json!([{"type": "text", "text": pieces.concat()}]), OUTPUT)),
        "generateContent" => whole(&content(&pieces.concat(), true)),
        "streamGenerateContent?alt=sse" => stream(contents(&pieces).map(|chunk| format!("data: {chunk}\r\n\r\n"))),
        "streamGenerateContent" => whole(&contents(&pieces).collect()),
        _ => return None,
    })
}

fn whole(body: &Value) -> Reply {
    Reply { content_type: "application/json", parts: vec![format!("{body:#}")] }
}

fn stream(events: impl IntoIterator<Item = String>) -> Reply {
    Reply { content_type: "text/event-stream; charset=utf-8", parts: events.into_iter().collect() }
}

fn named(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event.get("type").and_then(Value::as_str).unwrap_or_default())
}

fn completion_usage() -> Value {
    json!({
        "prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED}, "completion_tokens_details": {"reasoning_tokens": 4},
    })
}

fn completion(is_chat: bool, text: &str) -> Value {
    let (object, field, said) = if is_chat {
        ("chat.completion", "message", json!({"role": "assistant", "content": text}))
    } else {
        ("text_completion", "text", text.into())
    };
    let choice = json!({"index": 0, field: said, "finish_reason": "stop"});
    json!({"id": "c1", "object": object, "created": 1, "model": "mock", "choices": [choice], "usage": completion_usage()})
}

/// The fields of a piece are in the vendor's order, here and for Anthropic. `json!` would sort them.
fn completion_stream(is_chat: bool, pieces: &[&str], includes_usage: bool) -> Reply {
    let object = if is_chat { "chat.completion.chunk" } else { "text_completion" };
    let event = |choices: &str, usage: Value| {
        let usage = if includes_usage { format!(r#","usage":{usage}"#) } else { String::new() };
        let head = r#""id":"chatcmpl-0123456789abcdefghijklmnopqrs","created":1700000000,"model":"mock-2026-01-01""#;
        // OpenAI pads each event, so that its size says nothing of its text.
        let padding: String = ('a'..='z').skip(choices.len() % 10).take(16 - choices.len() % 16).collect();
        let rest = format!(r#""object":"{object}","choices":{choices}{usage},"obfuscation":"{padding}""#);
        format!("data: {{{head},{rest}}}\n\n")
    };
    let choice = |text: &&str| {
        let (field, said, reason) =
            if is_chat { ("delta", json!({"content": text}), None) } else { ("text", json!(text), Some("stop")) };
        event(
            &format!(r#"[{{"index":0,"{field}":{said},"logprobs":null,"finish_reason":{}}}]"#, json!(reason)),
            Value::Null,
        )
    };
    let last = includes_usage.then(|| event("[]", completion_usage()));
    stream(pieces.iter().map(choice).chain(last).chain(["data: [DONE]\n\n".into()]))
}

fn response(text: Option<&str>) -> Value {
    let item = |text| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({"id": "m1", "type": "message", "role": "assistant", "status": "completed", "content": content})
    };
    let usage = json!({
        "input_tokens": INPUT, "input_tokens_details": {"cached_tokens": CACHED, "cache_write_tokens": 0},
        "output_tokens": OUTPUT, "output_tokens_details": {"reasoning_tokens": 4}, "total_tokens": INPUT + OUTPUT,
    });
    json!({
        "id": "r1", "object": "response", "created_at": 1, "model": "mock", "error": null,
        "status": if text.is_some() { "completed" } else { "in_progress" },
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "output": Vec::from_iter(text.map(item)), "usage": text.map(|_| usage),
    })
}

fn response_stream(pieces: &[&str]) -> Reply {
    let delta = |(text, number): (&&str, usize)| {
        json!({
            "type": "response.output_text.delta", "sequence_number": number, "item_id": "m1",
            "output_index": 0, "content_index": 0, "delta": text, "logprobs": [],
        })
    };
    let first = json!({"type": "response.created", "sequence_number": 0, "response": response(None)});
    let done = response(Some(&pieces.concat()));
    let last = json!({"type": "response.completed", "sequence_number": pieces.len() + 1, "response": done});
    stream([first].into_iter().chain(pieces.iter().zip(1..).map(delta)).chain([last]).map(|event| named(&event)))
}

fn message(content: &Value, output: u64) -> Value {
    let usage = json!({
        "input_tokens": INPUT - CACHED - 3, "cache_creation_input_tokens": 3, "cache_read_input_tokens": CACHED,
        "output_tokens": output,
    });
    json!({"id": "m1", "type": "message", "role": "assistant", "model": "mock", "content": content, "usage": usage})
}

fn message_stream(pieces: &[&str]) -> Reply {
    let delta = |text| {
        let data = format!(
            r#"{{"type":"content_block_delta","index":0,"delta":{{"type":"text_delta","text":{}}}}}"#,
            json!(text)
        );
        format!("event: content_block_delta\ndata: {data}\n\n")
    };
    let first = [
        json!({"type": "message_start", "message": message(&json!([]), 1)}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
    ];
    let last = [
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": OUTPUT}}),
        json!({"type": "message_stop"}),
    ];
    stream(first.iter().map(named).chain(pieces.iter().map(delta)).chain(last.iter().map(named)))
}

fn content(text: &str, is_last: bool) -> Value {
    let usage = if is_last {
        json!({
            "promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": OUTPUT - 4,
            "thoughtsTokenCount": 4, "totalTokenCount": INPUT + OUTPUT,
        })
    } else {
        json!({"promptTokenCount": INPUT, "totalTokenCount": INPUT})
    };
    json!({"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}], "usageMetadata": usage})
}

fn contents(pieces: &[&str]) -> impl Iterator<Item = Value> {
    pieces.iter().zip(1..).map(|(text, number)| content(text, number == pieces.len()))
}
