//! A controller works only on what has changed. It must end where a new one would begin, and leave no route open on the way.

use serde_json::{Value, json};
use statute_filter_core::table::{Action, Table, unpack};
use statute_object::Key;
use statute_simulator::passes::WATCHED;
use statute_status::Phase;

use crate::{
    manifests::{auth, entries, limit, policy, route},
    random::{number, picker},
    routes::gateway,
    test_env::{AUTH, RATE_LIMIT, TOKENS, yaml},
    world::World,
};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn random_object(pick: &mut impl FnMut(usize) -> usize) -> Value {
    let (name, kind, most) = (NAMES[pick(4)], [AUTH, RATE_LIMIT, TOKENS, "HTTPRoute", "Gateway"][pick(5)], pick(3));
    let rules = match kind {
        "Gateway" => {
            let listeners = &["web * 80", "more * 81"][..=pick(2)];
            return yaml(&gateway("istio", listeners).replace("name: gw", ["name: gw", "name: other"][pick(2)]));
        }
        "HTTPRoute" => {
            return yaml(
                &route(name)
                    .replace("{name: gw}", ["{name: gw}", "{name: other}", "{name: gw}, {name: other}"][pick(3)]),
            );
        }
        AUTH => {
            let exported = format!("{{plain: {{expression: '{}'}}}}", ["1", "2", "not CEL"][most]);
            format!("rules: {{response: {{success: {{filters: {{{}: {exported}}}}}}}}}", NAMES[pick(2)])
        }
        _ => {
            let further =
                ["", "shared: true", "counters: [{expression: auth.a}]", "counters: [{expression: not CEL}]"][pick(4)];
            format!("limits: {{{}: {{rates: [{{limit: {most}, window: 1m}}], {further}}}}}", NAMES[pick(2)])
        }
    };
    let body = match pick(5) {
        0 => format!("overrides: {{{rules}}}"),
        1 => format!("defaults: {{strategy: merge, {rules}}}"),
        2 => format!("mode: monitor, {rules}"),
        _ => rules,
    };
    let target = ["Gateway/gw", "Gateway/other#more", "HTTPRoute/a", "HTTPRoute/b", "HTTPRoute/c#rule-1"][pick(5)];
    yaml(&policy(kind, name, target, &body))
}

#[test]
fn after_any_edits_nothing_stays_pending_and_a_new_controller_judges_alike_and_has_nothing_to_write() {
    let mut pick = picker();
    for run in 0..number("STATUTE_RUNS", 12) {
        let mut world = World::new(run % 3 > 0, &[]);
        for _ in 0..25 {
            let object = random_object(&mut pick);
            if pick(4) == 0 && object["kind"] != "Gateway" {
                let key = Key::new("shop", object["metadata"]["name"].as_str().unwrap());
                world.store.remove(object["kind"].as_str().unwrap(), &key);
            } else {
                world.apply([object]);
            }
            for _ in 0..pick(4) {
                world.round();
            }
        }
        for _ in 0..3 {
            world.clock += 120;
            world.settle();
        }
        let statuses = |world: &World| {
            NAMES.map(|name| {
                WATCHED[..3].iter().map(|kind| world.status(kind, &format!("shop/{name}"))).collect::<Vec<_>>()
            })
        };
        let before = statuses(&world);
        let pending = before.iter().flatten().flatten().find(|status| status.phase == Some(Phase::Pending));
        assert_eq!(pending, None, "in run {run}");
        world.restart(&[]);
        assert!(!world.round(), "in run {run} a new controller writes");
        assert_eq!(statuses(&world), before, "in run {run}");
    }
}

/// How many routes have a limit in the filter that Limitador's list has too.
fn limited_routes(world: &World) -> usize {
    let config = world.find("WasmPlugin", "shop/kuadrant-gw")["spec"]["pluginConfig"].take();
    let table: Table = unpack(config["sources"]["ratelimit"]["table"].as_str().unwrap()).unwrap();
    let list = world.find("Limitador", "kuadrant-system/limitador")["spec"]["limits"].take();
    let is_counted = |action: &Action| {
        let Action::Limits(call) = action else { return false };
        let is_entry = |entry: &Value| {
            entry["namespace"] == *call.namespace && entry["conditions"].to_string().contains(&call.limits[0].id)
        };
        list.as_array().unwrap().iter().any(is_entry)
    };
    table.routes.iter().filter(|route| route.actions.is_some_and(|own| is_counted(&table.actions[own][0]))).count()
}

#[test]
fn an_override_that_does_not_fit_beside_the_limits_it_replaces_leaves_no_route_without() {
    const ROUTES: usize = 80;
    let large = |limit: &str| {
        limit.replace(
            "rates:",
            &format!("counters: [{{expression: \"request.headers['{}']\"}}], rates:", "x".repeat(7500)),
        )
    };
    let mut world = World::new(true, &[]);
    let names = (2..ROUTES).map(|number| format!("r{number}")).chain(["b".into()]);
    world.apply(names.flat_map(|name| [route(&name), large(&limit(&name, 1))]).map(|text| yaml(&text)));
    world.settle();
    assert_eq!(limited_routes(&world), ROUTES);

    let all = "overrides: {limits: {all: {rates: [{limit: 2, window: 1m}]}}}";
    world.apply([yaml(&policy(RATE_LIMIT, "all", "Gateway/gw", &large(all)))]);
    let mut rounds = 0;
    while world.round() {
        assert_eq!(limited_routes(&world), ROUTES, "after {rounds} rounds");
        let status = world.status(RATE_LIMIT, "shop/all").unwrap();
        assert!(!json!(status).to_string().contains("no room"), "{status:#?}");
        rounds += 1;
        if rounds == 4 {
            world.restart(&[]);
        }
    }
    let all = entries(&world.find("Limitador", "kuadrant-system/limitador"));
    assert_eq!(all.iter().filter(|entry| entry.ends_with(" all 2")).count(), ROUTES);
    assert!(rounds > 8, "it took {rounds} rounds, so all fitted at once");
    assert_eq!(world.status(RATE_LIMIT, "shop/all").unwrap().phase, Some(Phase::ActiveProtect));
}

#[test]
fn a_route_keeps_a_shared_limit_that_others_still_use_until_its_own_is_served() {
    let mut world = World::new(true, &[]);
    let all = "defaults: {limits: {all: {shared: true, rates: [{limit: 2, window: 1m}]}}}";
    world.apply([route("c"), policy(RATE_LIMIT, "all", "Gateway/gw", all)].map(|text| yaml(&text)));
    world.settle();
    let report = |world: &mut World, available: u8| {
        let mut rollout = world.find("Deployment", "kuadrant-system/limitador-limitador");
        rollout["status"]["updatedReplicas"] = available.into();
        world.apply([rollout]);
        world.settle();
        world.actions(" shop/b", "web.test", "/b").to_string()
    };
    world.apply([yaml(&limit("b", 1))]);
    assert!(report(&mut world, 0).contains("limit.all__"));
    assert_eq!(world.status(RATE_LIMIT, "shop/b").unwrap().phase, Some(Phase::Pending));
    assert!(report(&mut world, 1).contains("limit.b__"));
}

#[test]
fn a_policy_that_the_filter_has_no_room_for_keeps_its_status_while_a_new_limit_is_written() {
    let mut world = World::new(false, &["--namespace-shares=shop=1"]);
    let predicates =
        ["x", "y", "z"].map(|text| json!({"predicate": format!("request.path != '{}'", text.repeat(4000))}));
    let when = format!("when: {}, rates:", json!(predicates));
    world.apply([route("c"), limit("b", 1).replace("rates:", &when)].map(|text| yaml(&text)));
    world.settle();
    let reasons = |world: &World| {
        let conditions = world.status(RATE_LIMIT, "shop/b").unwrap().conditions;
        conditions.into_iter().map(|condition| condition.reason).collect::<Vec<_>>()
    };
    let before = reasons(&world);
    assert!(before.iter().any(|reason| reason == "ConfigurationRejected"), "{before:?}");

    world.apply([yaml(&limit("c", 1))]);
    while world.round() {
        assert_eq!(reasons(&world), before);
    }
    assert_eq!(world.status(RATE_LIMIT, "shop/c").unwrap().phase, Some(Phase::ActiveProtect));
}

#[test]
fn a_fragment_is_left_to_its_own_controller_at_first_and_composed_by_another_if_that_is_down() {
    let mut world = World::new(true, &[]);
    world.apply([yaml(&auth("b", "true"))]);
    world.pass();
    world.clock += 1;
    world.pass();
    drop(world.processes.remove(0));
    world.settle();
    assert_eq!(world.actions("shop/b", "", ""), json!([]));

    world.clock += 1;
    world.settle();
    assert_eq!(world.actions("shop/b", "", ""), json!([[Action::Unavailable]]));
}
