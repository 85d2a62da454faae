//! Random input. `STATUTE_FUZZ` gives each test so many seconds.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use prost::Message;
use serde_json::json;
use statute_filter_core::{
    Call, Filter,
    backend::proto::{
        CheckResponse, DeniedHttpResponse, HeaderValue, HeaderValueOption, OkHttpResponse, RateLimitResponse, Status,
    },
};

use super::{
    Envoy, allow, config, load,
    metered::{CHAT, Wire, by_event, priced},
    request, run, tables,
};
use crate::seeded;

/// Runs a test on seeded input, and then on further seeds for as long as it is asked to.
fn fuzz<S: Strategy>(strategy: &S, test: impl Fn(S::Value)) {
    let seconds = std::env::var("STATUTE_FUZZ").map_or(0, |text| text.parse().unwrap());
    let (end, mut config) = (Instant::now() + Duration::from_secs(seconds), seeded(300));
    for seed in 1.. {
        config.rng_seed = RngSeed::Fixed(seed);
        let passes = |input| {
            test(input);
            Ok(())
        };
        TestRunner::new(config.clone()).run(strategy, passes).unwrap();
        if Instant::now() >= end {
            return println!("{} inputs", seed * u64::from(config.cases));
        }
    }
}

/// Changes to some bytes: each puts a piece in the place of up to 7.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    const PIECES: [&str; 24] = [
        "",
        "0",
        "9",
        "-1",
        "18446744073709551616",
        "null",
        "[]",
        "{}",
        "\\u0000",
        "é",
        "(",
        ")",
        "*",
        "/",
        ".",
        "?",
        " + ",
        " / 0",
        "[0]",
        "''",
        "request",
        "duration('1h')",
        "\n\n",
        "data:",
    ];
    let piece = prop_oneof![3 => select(&PIECES[..]).prop_map(Vec::from), 1 => vec(any::<u8>(), 0..4)];
    vec((any::<Index>(), 0..8_usize, piece), 1..4)
}

fn edited(bytes: impl Into<Vec<u8>>, edits: &[(Index, usize, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = bytes.into();
    for (index, length, piece) in edits {
        let start = index.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + length), piece.iter().copied());
    }
    bytes
}

#[test]
fn fuzzed_configurations() {
    let (sound, whole) = (tables(), config(&tables()).to_string());
    fuzz(&(0..4_usize, edits()), |(part, edits)| {
        let mut all = sound.clone().map(String::into_bytes);
        let json = match all.get_mut(part) {
            Some(table) => {
                *table = edited(table.clone(), &edits);
                config(&all).to_string().into()
            }
            None => edited(&*whole, &edits),
        };
        let (status, calls, _) = run(&Rc::new(Filter::new(&json)), request(Vec::new()), &Envoy::new(), allow);
        assert!([200, 500].contains(&status));
        // Whatever becomes of a table of limits, auth stays.
        assert!(![1, 2].contains(&part) || calls.iter().any(|call| call.method == "Check"));
    });
}

#[test]
fn fuzzed_headers() {
    let filter = load(&config(&tables()));
    let names = select(&[":authority", ":path", ":method", "x-user", "cookie", "content-type", "x-forwarded-for"][..]);
    let usual = select(&["/a/é?k=1&k#", "/b/c", "web.test:80", "aaa", "application/grpc", "192.0.2.7", ""][..]);
    let value = (usual, edits()).prop_map(|(text, edits)| edited(text, &edits));
    let of_envoy =
        (select(&["xds.route_name", "xds.virtual_host_name", "source.address", "connection.id"][..]), edits());
    fuzz(&(vec((names.prop_map(String::from), value), 0..6), of_envoy), |(headers, (property, edits))| {
        let mut envoy = Envoy::new();
        envoy.properties.entry(property).and_modify(|value| *value = edited(value.clone(), &edits));
        let (status, calls, _) = run(&filter, request(headers), &envoy, allow);
        assert_eq!((status, calls.first().map(|call| call.method)), (200, Some("Check")));
    });
}

#[test]
fn fuzzed_replies() {
    let filter = load(&config(&tables()));
    let header = HeaderValue { key: "x-user".into(), value: r"a\\b\x27".into() };
    let headers = vec![HeaderValueOption { header: header.clone() }];
    let user = prost_types::Value::from(vec![prost_types::Value::from(1.5)]);
    let denial =
        DeniedHttpResponse { status: Some(Status { code: 401 }), headers: headers.clone(), body: "'''".into() };
    let sound = [
        CheckResponse { status: Some(Status { code: 16 }), denied_response: Some(denial), ..CheckResponse::default() }
            .encode_to_vec(),
        CheckResponse {
            ok_response: Some(OkHttpResponse { headers }),
            dynamic_metadata: Some(prost_types::Struct { fields: [("user".into(), user)].into() }),
            ..CheckResponse::default()
        }
        .encode_to_vec(),
        RateLimitResponse { overall_code: RateLimitResponse::OVER_LIMIT, response_headers_to_add: vec![header] }
            .encode_to_vec(),
    ];
    fuzz(&(0..3_usize, 0..3_usize, edits()), |(turn, reply, edits)| {
        let mut turns = 0..;
        let answer = |call: &Call| {
            if turns.next() == Some(turn) { Some(edited(sound[reply].clone(), &edits)) } else { allow(call) }
        };
        let (status, ..) = run(&filter, request(Vec::new()), &Envoy::new(), answer);
        assert!((200..600).contains(&status));
    });
}

#[test]
fn fuzzed_bodies() {
    let filter = priced(
        &json!({"readsModel": true, "extraction": {"total": [], "input": [], "output": [], "cached": ["/a/0/b"]}}),
    );
    fuzz(
        &(select(Wire::all()), edits(), edits(), 0..3_usize, 1..40_usize),
        |(mut wire, of_prompt, of_reply, part, size)| {
            if part > 0 {
                wire.edit_reply = Some(Rc::new(move |reply| edited(reply, &of_reply)));
            }
            if part != 1 {
                wire.prompt = edited(wire.prompt, &of_prompt);
            }
            let [whole, split] =
                [usize::MAX, size].map(|size| wire.play(&filter, &|bytes| bytes.chunks(size).collect()));
            assert_eq!((split.status, split.charged), (whole.status, whole.charged));
            assert!(whole.status != 200 || (split.sent, split.received) == (whole.sent, whole.received));
        },
    );
}

#[test]
fn events_that_repeat_each_other_cost_the_same_whole_as_byte_by_byte() {
    let openings = [r#"{"choices":[{"delta":{"content":"#, r#"{"choices":[{"text":"a"},{"delta":{"content":"#];
    let texts = [r#""""#, r#""some words""#, r#""\"}""#, "null"];
    let closings = [
        "}}]",
        r#"}}],"usage":null"#,
        r#"},"text":"more"}]"#,
        r#"}}],"usage":{"completion_tokens":50}"#,
        r#"}}],"type":"error""#,
        r#"}}],"open":"\"#,
        "}",
    ];
    let ends = ["}", r#","obfuscation":"aZ9"}"#, r#","obfuscation":""}"#, r#","obfuscation":"a"#, ""];
    let event = (select(openings.to_vec()), select(texts.to_vec()), select(closings.to_vec()), select(ends.to_vec()));
    let filter = priced(&json!({}));
    fuzz(&vec((event, 1..4_usize), 1..8), |events| {
        let written = |((opening, text, closing, end), times): &(_, usize)| {
            format!("data: {opening}{text}{closing}{end}\n\n").repeat(*times)
        };
        let stream: String = events.iter().map(written).collect();
        let wire = Wire::new(CHAT, r#"{"stream":true}"#).replying(move |_| stream.clone().into());
        let [whole, bytes] = [wire.play(&filter, &by_event), wire.play(&filter, &|bytes| bytes.chunks(1).collect())];
        assert_eq!((whole.charged, whole.received), (bytes.charged, bytes.received));
    });
}
