//! What is charged for each API, and for each way of trying not to pay.

use std::io::Read;

use flate2::{
    Compression,
    read::{GzEncoder, ZlibEncoder},
};
use serde_json::{Value, json};
use statute_filter_core::ResponseHead;

use super::metered::{CHAT, Wire, by_event, priced, with_actions};

const EXACT: [u32; 4] = [25, 15, 10, 40];

/// It has 28 bytes, so its estimate is 7.
const STREAM: &str = r#"{"model":"m","stream":true} "#;

fn head(status: u16, content_type: &str, content_encoding: &str) -> ResponseHead {
    ResponseHead { status, content_type: content_type.into(), content_encoding: content_encoding.into() }
}

#[test]
fn every_api_is_counted_and_unchanged_wherever_a_chunk_ends() {
    let filter = priced(&json!({"readsModel": true}));
    for wire in Wire::all() {
        let (_, direct) = wire.reply(&wire.prompt);
        let expected = if wire.path.ends_with("embeddings") { [25, 0, 0, 25] } else { EXACT };
        let halves = (0..direct.len() + 400)
            .map(|at| wire.play(&filter, &|bytes| <[_; 2]>::from(bytes.split_at(at.min(bytes.len()))).into()));
        let bytes = wire.play(&filter, &|bytes| bytes.chunks(1).collect());
        let events = wire.play(&filter, &by_event);
        for played in halves.chain([bytes, events]) {
            assert_eq!(
                (played.charged, played.is_estimate, played.model.as_deref()),
                (expected, false, Some("m")),
                "{wire:?}"
            );
            assert!(played.received == direct, "{wire:?} gives {}", played.received.escape_ascii());
        }
    }
}

#[test]
fn a_stream_is_asked_for_its_usage_and_nothing_else_changes() {
    let filter = priced(&json!({}));
    let asked = json!({"include_usage": true});
    for (prompt, options) in [
        (r#"{"stream":true}"#, asked.clone()),
        (r#"{"stream":true,"stream_options":null}"#, asked.clone()),
        (r#"{"stream_options":null,"stream":true}"#, asked.clone()),
        (r#"{"stream_options":{"include_usage":false},"str\u0065am":true}"#, asked.clone()),
        (r#"{"stream":true,"stream_options":{"x":[1]},"n":1}"#, json!({"include_usage": true, "x": [1]})),
        (r#"{"stream":false,"stream_options":null}"#, Value::Null),
        (r#"{"messages":[{"stream":true}]}"#, Value::Null),
    ] {
        let wire = Wire::new(CHAT, prompt);
        let mut expected: Value = serde_json::from_str(prompt).unwrap();
        if !options.is_null() {
            expected["stream_options"] = options;
        }
        for size in 1..=prompt.len() {
            let played = wire.play(&filter, &|bytes| bytes.chunks(size).collect());
            assert_eq!(
                serde_json::from_slice::<Value>(&played.sent).unwrap(),
                expected,
                "{prompt} in chunks of {size}"
            );
            assert_eq!((played.charged, played.received), (EXACT, wire.reply(prompt.as_bytes()).1), "{prompt}");
        }
    }
    let padded = format!(r#"{{"stream":true,"stream_options":{{{}}}}}"#, " ".repeat(1025));
    for prompt in [
        r#"{"stream":true,"Stream":false}"#,
        r#"{"stream":1}"#,
        r#"{"stream":true,"Stream_Options":{"include_usage":true}}"#,
        r#"{"stream":true,"stream_options":{"include_usage":true},"stream_options":null}"#,
        "\u{feff}{\"stream\":true}",
        &padded,
    ] {
        assert_eq!(Wire::new(CHAT, prompt).whole(&filter).status, 400, "{prompt}");
    }
    for ending in ["\r\n", "\r"] {
        let wire = Wire::new(CHAT, STREAM)
            .replying(move |reply| String::from_utf8(reply).unwrap().replace('\n', ending).into());
        let played = wire.play(&filter, &|bytes| bytes.chunks(1).collect());
        assert_eq!((played.charged, played.received), (EXACT, wire.reply(STREAM.as_bytes()).1), "{ending:?}");
    }
}

/// Byte by byte no event is whole, so none is taken for a repeat of the last.
#[test]
fn an_event_like_the_last_counts_as_it_would_alone() {
    const SHAPES: &[&str] = &[
        r#"data: {"choices":[{"delta":{"content":"TEXT"}}],"usage":null,"obfuscation":"TEXT"}"#,
        r#"data: {"usage":null,"choices":[{"delta":{"content":"TEXT"}}]}"#,
        r#"data: {"id":1,"usage":null,"choices":[{"delta":{"content":"TEXT"}}]}"#,
        r#"data: {"choices":[{"delta":{"content":"TEXT"}},{"delta":{"content":"second"}}]}"#,
        r#"data: {"choices":[{"delta":{"content":"TEXT"}}],"usage":{"completion_tokens":3}}"#,
        r#"data: {"delta":"a","n":"TEXT"}"#,
        "event: e\ndata: {\"delta\":\ndata: \"TEXT\"}\nid: 1",
        r#"data: {"usage":{"completion_tokens":3,"#,
    ];
    const TEXTS: &[&str] =
        &["word", "", "12", r#"a \"long\" one\\"#, r#"","usage":{"total_tokens":9},"x":""#, "a\n\nb", "\\"];
    let filter = priced(&json!({"extraction": {"total": [], "input": [], "output": ["/n"], "cached": []}}));
    let pairs = |all: &'static [&str]| all.iter().flat_map(move |one| all.iter().map(move |other| [*one, *other]));
    for ([shape, other], [one, two]) in pairs(SHAPES).flat_map(|shapes| pairs(TEXTS).map(move |texts| (shapes, texts)))
    {
        let events = [(shape, one), (shape, two), (other, one), (shape, two), (shape, "last")];
        let stream = events.map(|(shape, text)| shape.replace("TEXT", text) + "\n\n").concat();
        let reply = stream.clone();
        let wire = Wire::new(CHAT, STREAM).replying(move |_| reply.clone().into());
        let alone = wire.play(&filter, &|bytes| bytes.chunks(1).collect());
        for played in [wire.play(&filter, &by_event), wire.whole(&filter)] {
            assert_eq!((played.charged, &played.received), (alone.charged, &alone.received), "{stream}");
        }
    }
}

#[test]
fn a_caller_who_hangs_up_pays_an_estimate() {
    let filter = priced(&json!({}));
    // The first two pieces of text are written in 9 and 49 bytes, which make 15 tokens.
    for (path, cut_before, charged) in [
        (CHAT, "data: end.", [7, 15, 0, 22]),
        ("/a/v1/responses", "data: end.", [7, 15, 0, 22]),
        ("/a/v1/messages", "data: end.", [25, 16, 10, 41]),
        ("/a/models/m:streamGenerateContent?alt=sse", "data: end.", [25, 15, 0, 40]),
        ("/a/v1/responses", "event: response.output_text", [7, 0, 0, 7]),
        (CHAT, "data: [DONE]", EXACT),
    ] {
        let cut = move |reply| String::from_utf8(reply).unwrap().split(cut_before).next().unwrap().into();
        let played = Wire { hangs_up: true, ..Wire::new(path, STREAM).replying(cut) }.whole(&filter);
        assert_eq!((played.charged, played.is_estimate), (charged, charged != EXACT), "{path} before {cut_before}");
    }
    let image = json!({"messages": [{"content": [{"image_url": {"url": "A".repeat(256_000)}}]}]});
    for (prompt, input) in [(STREAM.into(), 7), (image.to_string(), 1014)] {
        let unanswered = Wire { head: Some(head(0, "", "")), hangs_up: true, ..Wire::new(CHAT, prompt) };
        assert_eq!(unanswered.whole(&filter).charged, [input, 0, 0, input]);
    }
}

#[test]
fn other_replies_cost_what_they_report_or_an_estimate_and_errors_nothing() {
    let (json, events) = ("application/json", "Text/Event-Stream");
    let custom = json!({"total": [], "input": ["/in~1put/1", "/n"], "output": ["/out"], "cached": []});
    let filter = priced(&json!({"extraction": custom}));
    for (status, content_type, body, charged) in [
        (200, json, r#"{"usage": {"details": {"total_tokens": 1}, "total_tokens" : 42 }}"#, [0, 42, 0, 42]),
        (200, json, r#"{"usage": {"total_tokens": 99999999999}}"#, [0, u32::MAX, 0, u32::MAX]),
        (200, json, r#"{"usage": {"total_tokens": -5}}"#, [7, 8, 0, 15]),
        (
            200,
            json,
            r#"{"choices": [{"message": {"content": "12345678"}, "usage": {"total_tokens": 1}}]}"#,
            [7, 2, 0, 9],
        ),
        (200, json, r#"{"n": 1, "in/put": [2, 30], "out": "4", "usage": {"total_tokens": 1}}"#, [30, 4, 0, 34]),
        (200, "application/x-ndjson", "{\"word\": \"a\"}\n{\"n\": 3, \"out\": 2}\n", [3, 2, 0, 5]),
        (200, "text/plain", "12345678", [7, 2, 0, 9]),
        (
            200,
            events,
            "data: {\"a\": \"\r\n\r\n: x\ndata:{\"usage\":\r\ndata:{\"total_tokens\":5}}\r\n\r\n",
            [0, 5, 0, 5],
        ),
        (200, events, "data: {\"n\": 3}\n\ndata: {\"delta\": {\"a\": \"text\"}}\n\n", [3, 9, 0, 12]),
        (
            200,
            events,
            "data: {\"interaction\": {\"usage\": {\"total_input_tokens\": 3, \"total_thought_tokens\": 2}}}",
            [3, 2, 0, 5],
        ),
        (
            200,
            json,
            r#"{"usage": {"input_tokens": 1, "output_tokens": 1, "iterations": [{"input_tokens": 90, "output_tokens": 8}, {"input_tokens": 1, "output_tokens": 1}]}}"#,
            [91, 9, 0, 100],
        ),
        (101, "", r#"{"usage": {"total_tokens": 1}}"#, [7, 8, 0, 15]),
        (200, events, "data: {\"type\": \"error\", \"message\": \"Sorry\"}\n\n", [0; 4]),
        (429, json, r#"{"usage": {"total_tokens": 42}}"#, [0; 4]),
        (307, "", "", [0; 4]),
        (200, events, "event: error\ndata: {\"error\": {\"type\": \"overloaded_error\"}}\n\n", [0; 4]),
        (200, events, "data: {\"delta\": \"12345678\"}\n\ndata: {\"error\": {}}\n\n", [7, 2, 0, 9]),
    ] {
        let wire = Wire {
            head: Some(head(status, content_type, "")),
            ..Wire::new("/a/v1/messages", STREAM).replying(move |_| body.into())
        };
        assert_eq!(wire.play(&filter, &|bytes| bytes.chunks(1).collect()).charged, charged, "{body}");
    }
}

#[test]
fn a_figure_that_a_server_leaves_at_zero_or_out_makes_nothing_free() {
    let filter = priced(&json!({}));
    let (start, text) =
        (r#"{"message": {"usage": {"input_tokens": 0, "output_tokens": 0}}}"#, r#"{"delta": "12345678"}"#);
    for (events, charged, is_estimate) in [
        (
            &[r#"{"usage": {"prompt_tokens": 10, "completion_tokens": 79, "input_tokens": 0, "output_tokens": 0}}"#][..],
            [10, 79, 0, 89],
            false,
        ),
        (&[r#"{"usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 0}}"#], [10, 5, 0, 15], false),
        (&[r#"{"usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 40}}"#], [10, 30, 0, 40], false),
        (
            &[
                r#"{"usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 65, "prompt_tokens_details": {"cached_tokens": 0}, "cache_creation_input_tokens": 50}}"#,
            ],
            [10, 5, 0, 65],
            false,
        ),
        (&[r#"{"usage": {"completion_tokens": 5, "total_tokens": 40}}"#], [35, 5, 0, 40], false),
        (&[r#"{"usage": {"input_tokens": 10, "output_tokens": 0}}"#], [10, 0, 0, 10], false),
        (&[start, text], [7, 2, 0, 9], true),
        (&[text, r#"{"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}"#], [7, 2, 0, 9], true),
        (
            &[r#"{"usage": {"input_tokens": 9}}"#, text, r#"{"usage": {"input_tokens": 0, "output_tokens": 3}}"#],
            [9, 3, 0, 12],
            false,
        ),
        (
            &[
                r#"{"usage": {"input_tokens": 9}}"#,
                r#"{"usage": {"input_tokens": 0, "cache_read_input_tokens": 8, "output_tokens": 3}}"#,
            ],
            [8, 3, 8, 11],
            false,
        ),
        (
            &[r#"{"instructions": "no output", "output": [], "parallel_tool_calls": true, "usage": null}"#],
            [7, 0, 0, 7],
            true,
        ),
        (&[r#"{"output": [{"content": [{"text": "12345678"}]}], "usage": null}"#], [7, 2, 0, 9], true),
    ] {
        let stream = events.iter().flat_map(|event| ["data: ", event, "\n\n"]).collect::<String>();
        let played =
            Wire::new("/a/v1/messages", STREAM).replying(move |_| stream.clone().into()).play(&filter, &by_event);
        assert_eq!((played.charged, played.is_estimate), (charged, is_estimate), "{events:?}");
    }
}

#[test]
fn a_pointer_to_the_usual_total_changes_no_charge() {
    let total = ["/usage/total_tokens", "/usageMetadata/totalTokenCount"];
    let filters = [json!({}), json!({"extraction": {"total": total, "input": [], "output": [], "cached": []}})]
        .map(|options| priced(&options));
    let cut = |reply| String::from_utf8(reply).unwrap().split("data: end.").next().unwrap().into();
    let hanging_up =
        Wire { hangs_up: true, ..Wire::new("/a/models/m:streamGenerateContent?alt=sse", STREAM).replying(cut) };
    let zero = |_| r#"{"usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 0}}"#.into();
    for wire in Wire::all().into_iter().chain([hanging_up, Wire::new(CHAT, "{}").replying(zero)]) {
        let [usual, own] = filters.each_ref().map(|filter| wire.whole(filter));
        assert_eq!((own.charged, own.is_estimate), (usual.charged, usual.is_estimate), "{wire:?}");
    }
}

#[test]
fn a_response_in_the_background_is_refused_only_for_a_model_that_has_a_limit() {
    let limits = [json!({"id": "total", "when": ["request.model == 'big'"]})];
    let filter = with_actions(
        &json!([{"type": "limits", "namespace": "n", "unit": "tokens", "limits": limits, "options": {"readsModel": true}}]),
    );
    for (model, status) in [("big", 400), ("cheap", 200)] {
        let prompt = json!({"background": true, "model": model}).to_string();
        assert_eq!(Wire::new("/a/v1/responses", prompt).whole(&filter).status, status, "{model}");
    }
}

#[test]
fn a_reply_that_is_compressed_all_the_same_is_counted() {
    let filter = priced(&json!({}));
    let packed = |coding: &'static str| {
        let pack = move |plain: Vec<u8>| {
            let (mut packed, level) = (Vec::new(), Compression::fast());
            match coding {
                "GZIP" => GzEncoder::new(&*plain, level).read_to_end(&mut packed).map(|_| packed).unwrap(),
                "deflate" => ZlibEncoder::new(&*plain, level).read_to_end(&mut packed).map(|_| packed).unwrap(),
                _ => vec![0xFF; 400],
            }
        };
        Wire {
            head: Some(head(200, "text/event-stream", coding)),
            ..Wire::new("/a/v1/messages", STREAM).replying(pack)
        }
    };
    for (coding, charged) in [("GZIP", EXACT), ("deflate", EXACT), ("br", [7, 100, 0, 107])] {
        for size in [1, 7, 4096] {
            assert_eq!(
                packed(coding).play(&filter, &|bytes| bytes.chunks(size).collect()).charged,
                charged,
                "{coding}"
            );
        }
    }
    assert!(packed("gzip").whole(&filter).is_estimate);
}

#[test]
fn an_event_too_long_to_hold_passes_as_it_comes() {
    let long = format!("data: {{\"choices\": [{{\"delta\": {{\"content\": \"{}", "a".repeat(100_000));
    let wire = Wire { hangs_up: true, ..Wire::new(CHAT, STREAM).replying(move |_| long.clone().into()) };
    let played = wire.play(&priced(&json!({})), &|bytes| bytes.chunks(4096).collect());
    assert!(played.received == wire.reply(b"").1);
    assert_eq!(played.charged[3], 7 + 25_000);
}

#[test]
fn the_model_is_the_one_that_any_backend_would_read() {
    let filter = priced(&json!({"readsModel": true}));
    let long = format!(r#"{{"model": "{}"}}"#, "m".repeat(257));
    for (path, prompt, model) in [
        (CHAT, r#"{"tools": [{"model": "cheap"}], "x": "\"model\":\"cheap\"", "model": "big"}"#, Some("big")),
        (CHAT, " \n{\"mod\\u0065l\": \"b\\u0069g\"}\n", Some("big")),
        (CHAT, r#"{"model": "big", "background": "auto"}"#, Some("big")),
        (CHAT, r#"{"model": "big", "background": true}"#, None),
        (CHAT, r#"{"MODEL": "big"}"#, None),
        (CHAT, r#"{"model": "cheap", "model": "big"}"#, None),
        (CHAT, r#"{"model": null}"#, Some("")),
        (CHAT, "{}", Some("")),
        (CHAT, "--form\r\n\r\n--form--", Some("")),
        ("/a/models/b%69g:generateContent", r#"{"model": "cheap"}"#, Some("big")),
        ("/a/tunedModels/own:generateContent", "{}", Some("own")),
        (CHAT, r#"{"model": "cheap", "Model": "big"}"#, None),
        (CHAT, r#"{"model": "cheap"} {"model": "big"}"#, None),
        (CHAT, r#"{"model": ["big"]}"#, None),
        (CHAT, r#"{model: "big"}"#, None),
        (CHAT, r#"{/* " */ "model": "big"}"#, None),
        (CHAT, "\u{feff}{\"model\": \"big\"}", None),
        (CHAT, "{\0\"\0m\0", None),
        (CHAT, r#"{"model": "big""#, None),
        (CHAT, &long, None),
    ] {
        for size in [1, 2, 5, 4096] {
            let played = Wire::new(path, prompt).play(&filter, &|bytes| bytes.chunks(size).collect());
            assert_eq!(
                (played.status, played.model.as_deref()),
                (if model.is_some() { 200 } else { 400 }, model),
                "{prompt}"
            );
            assert!(model.is_none() || played.sent == prompt.as_bytes(), "{prompt}");
        }
    }
}
