//! Fragments from controllers that see different routes, or are down.

use std::collections::BTreeMap;

use proptest::prelude::*;
use statute_gateway::{Composed, Config, Fragment, Present, Record, Service, Source, Table, compose};

use super::{
    routing::{gateways, requests},
    shim::{Request, load},
    *,
};

fn composed(fragments: &[(Source, &Fragment)], present: Option<&(Config, Record)>, intact: bool) -> Composed {
    let present = present.map(|(config, record)| Present { record, config: Some(config), intact });
    compose(&fragments.iter().copied().collect(), None, present)
}

fn filter(composed: Composed) -> (Config, Record) {
    match composed {
        Composed::New(config, record) => (config, *record),
        Composed::Empty => (config(&Table::default()), Record::default()),
        other => panic!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn each_request_gets_what_each_fragment_alone_would_give_it(auth in gateways(), limits in gateways(), later in gateways(), requests in requests()) {
        let [auth, limits, later] = [(1, auth, Service::Auth), (1, limits, Service::RateLimit), (2, later, Service::RateLimit)]
            .map(|(sequence, gateway, service)| Fragment::new(sequence, None, gateway.table(service).into()));
        let both = filter(composed(&[(Source::Auth, &auth), (Source::RateLimit, &limits)], None, true));
        let auth_missing = filter(composed(&[(Source::RateLimit, &later)], Some(&both), true));
        for (config, limits) in [(both.0, limits), (auth_missing.0, later)] {
            let [config, limits, auth] = [config, super::config(&limits.table), super::config(&auth.table)].each_ref().map(load);
            for request in &requests {
                prop_assert_eq!(request.actions(&config), [request.actions(&limits), request.actions(&auth)].concat(), "{:?}", request);
            }
        }
    }
}

/// Format 1, spelled out. Every later release must read this.
fn fragment(sequence: u64, service: &str, scope: &str, after_auth: bool) -> Fragment {
    let action = json!({"service": service, "scope": scope, "afterAuth": after_auth});
    let row =
        json!({"hosts": ["*"], "when": ["request.method == 'GET'"], "actions": [action], "route": "HTTPRoute ns/r"});
    Fragment::parse(
        &json!({"format": 1, "sequence": sequence, "backend": {"host": "backend", "port": 8081}, "table": [row]})
            .to_string(),
    )
    .unwrap()
}

#[test]
fn sequence_numbers_only_rise() {
    let limit = |sequence, scope| fragment(sequence, "ratelimit-service", scope, true);
    let auth = fragment(7, "auth-service", "auth", false);
    let present = filter(composed(&[(Source::RateLimit, &limit(5, "new"))], None, true));
    assert_eq!(composed(&[(Source::RateLimit, &limit(5, "new"))], Some(&present), true), Composed::Current);
    assert_eq!(composed(&[(Source::RateLimit, &limit(4, "stale"))], Some(&present), true), Composed::Current);

    let (config, record) =
        filter(composed(&[(Source::RateLimit, &limit(4, "stale")), (Source::Auth, &auth)], Some(&present), true));
    assert_eq!(Request::get("/").scopes(&load(&config)), ["new", "auth"]);
    assert_eq!(record.sequences, BTreeMap::from([(Source::Auth, 7), (Source::RateLimit, 5)]));

    let (config, _) = filter(composed(&[(Source::RateLimit, &limit(6, "newer"))], Some(&(config, record)), true));
    assert_eq!(Request::get("/").scopes(&load(&config)), ["auth", "newer"]);
}

#[test]
fn versions_only_break_ties_and_a_hand_edit_is_undone() {
    let limit = |sequence| fragment(sequence, "ratelimit-service", "limit", false);
    let (config, record) = filter(composed(&[(Source::RateLimit, &limit(5))], None, true));
    for (composer, sequence, intact, writes) in
        [(2, 5, true, false), (2, 6, true, true), (0, 5, true, true), (2, 5, false, true)]
    {
        let present = (config.clone(), Record { composer, ..record.clone() });
        let result = composed(&[(Source::RateLimit, &limit(sequence))], Some(&present), intact);
        assert_eq!(matches!(result, Composed::New(..)), writes, "{composer} {sequence} {intact}");
    }
}

#[test]
fn what_cannot_be_read_is_never_dropped() {
    assert_eq!(Fragment::parse(r#"{"format": 2, "sequence": 1, "table": []}"#), None);
    let record = Record { sequences: [(Source::Auth, 1)].into(), ..Record::default() };
    let limit = fragment(1, "ratelimit-service", "limit", false);
    let result = compose(
        &[(Source::RateLimit, &limit)].into(),
        None,
        Some(Present { record: &record, config: None, intact: true }),
    );
    assert_eq!(result, Composed::Stuck(Source::Auth));
}

#[test]
fn a_share_carried_over_from_an_edited_filter_is_made_again_from_its_fragment() {
    let (auth, limit) = (fragment(7, "auth-service", "auth", false), fragment(5, "ratelimit-service", "limit", false));
    let both = [(Source::Auth, &auth), (Source::RateLimit, &limit)];
    let (whole, record) = filter(composed(&both, None, true));
    let edited = (config(&limit.table), record);
    let half_mended = filter(composed(&both[1..], Some(&edited), false));
    assert_eq!(composed(&both[1..], Some(&half_mended), true), Composed::Current);
    assert_eq!(filter(composed(&both, Some(&half_mended), true)).0, whole);
}

#[test]
fn limits_give_way_to_auth_and_come_back() {
    let large = |sequence, service, bytes| fragment(sequence, service, &"x".repeat(bytes), false);
    let limit = large(1, "ratelimit-service", 700_000);
    let both = [(Source::Auth, &large(1, "auth-service", 1)), (Source::RateLimit, &limit)];
    let room = 1_400_001 - serde_json::to_vec(&filter(composed(&both, None, true)).0).unwrap().len();
    let mut present = None;
    for (sequence, bytes, actions) in [(1, room, 2), (2, room + 1, 1), (3, room, 2)] {
        let auth = large(sequence, "auth-service", bytes);
        let (config, _) = present.insert(filter(composed(
            &[(Source::Auth, &auth), (Source::RateLimit, &limit)],
            present.clone().as_ref(),
            true,
        )));
        assert_eq!(
            (Request::get("/").actions(&load(config)).len(), Request::get("/").auth(&load(config)).unwrap().len()),
            (actions, bytes)
        );
    }
}

#[test]
fn a_later_releases_settings_survive_in_the_record() {
    let record: Record = serde_json::from_value(
        json!({"composer": 2, "sequences": {}, "digest": "", "settings": [9, {"image": "own", "later": "yes"}]}),
    )
    .unwrap();
    let limit = fragment(1, "ratelimit-service", "limit", false);
    let (_, next) = filter(composed(&[(Source::RateLimit, &limit)], Some(&(config(&Table::default()), record)), true));
    let settings = &json!(next)["settings"][1];
    assert_eq!([&settings["image"], &settings["later"]], ["own", "yes"]);
}

#[test]
fn a_carried_share_gets_no_row_from_the_host_guard() {
    let (auth, limit) = (fragment(7, "auth-service", "auth", false), fragment(5, "ratelimit-service", "limit", false));
    let guarded = Fragment::new(7, None, Table::clone(&auth.table).guarded().into());
    let present = filter(composed(&[(Source::Auth, &guarded), (Source::RateLimit, &limit)], None, true));
    let withdrawn = Fragment::new(8, None, Table::default().into());
    assert_eq!(filter(composed(&[(Source::Auth, &withdrawn)], Some(&present), true)).0, config(&limit.table));
}
