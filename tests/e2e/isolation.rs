//! Whatever one namespace writes, another's statuses, requests and time to `Programmed` stay as they are.

use serde_json::{Value, json};
use statute_filter_core::{Effect, Exchange, Filter, Proxy, stats::Counter};
use statute_object::{Key, stored_size};
use statute_simulator::passes::WATCHED;
use statute_status::{ConditionType, Phase, PolicyStatus};

use crate::{
    hostile::{self, ABUSES},
    manifests::{auth, entries, limit, policy},
    random::picker,
    routes::gateway,
    shim::{Loaded, Request},
    test_env::{AUTH, RATE_LIMIT, yaml},
    world::World,
};

/// All that the namespace `shop` can observe.
#[derive(Debug, PartialEq)]
struct Observed {
    statuses: Vec<Option<PolicyStatus>>,
    actions: Vec<Value>,
    entries: Vec<String>,
}

/// Istio's Envoy, serving a route that no table has, on a host and a port.
struct UnknownRoute(String);

impl Proxy for UnknownRoute {
    fn property(&self, path: &[&str]) -> Option<Vec<u8>> {
        Some(if path == ["xds", "virtual_host_name"] { self.0.clone().into() } else { Vec::new() })
    }

    fn now(&self) -> std::time::SystemTime {
        std::time::UNIX_EPOCH
    }

    fn count(&self, _: Counter<'_>) {}

    fn set_filter_state(&self, _: &str, _: &str) {}
}

impl World {
    /// Whether a request to a listener is checked or denied, whatever its route.
    fn guards(&self, listener: &Value) -> bool {
        let config = self.find("WasmPlugin", "shop/kuadrant-gw")["spec"]["pluginConfig"].take();
        let host = listener["hostname"].as_str().unwrap();
        if config["sources"].is_null() {
            return Request { host: host.into(), ..Request::get("/") }.auth(&Loaded(config)).is_some();
        }
        let request =
            statute_filter_core::Request::new([(":authority".into(), host.into()), (":path".into(), "/".into())]);
        let (filter, proxy) =
            (Filter::new(config.to_string().as_bytes()), UnknownRoute(format!("{host}:{}", listener["port"])));
        !matches!(Exchange::start(filter.into(), request, &proxy).1, Effect::Forward(_))
    }

    fn observe(&self) -> Observed {
        let all = entries(&self.find("Limitador", "kuadrant-system/limitador"));
        Observed {
            statuses: WATCHED[..3].iter().map(|kind| self.status(kind, "shop/a")).collect(),
            actions: ["a", "b"]
                .map(|name| self.actions(&format!(" shop/{name}"), "web.test", &format!("/{name}")))
                .into(),
            entries: all.into_iter().filter(|entry| entry.starts_with("shop/")).collect(),
        }
    }

    /// How many rounds new policies on the route `b` take to be programmed. They are deleted again.
    fn rounds_to_programmed(&mut self) -> usize {
        self.apply([auth("b", "true"), limit("b", 1)].iter().map(|text| yaml(text)));
        let rounds = (1..60).find(|_| {
            self.round();
            [AUTH, RATE_LIMIT].iter().all(|kind| self.status(kind, "shop/b").is_some_and(|status| status.is_active()))
        });
        for kind in [AUTH, RATE_LIMIT] {
            self.store.remove(kind, &Key::new("shop", "b"));
        }
        self.settle();
        rounds.unwrap_or_else(|| panic!("{:#?}", [AUTH, RATE_LIMIT].map(|kind| self.status(kind, "shop/b"))))
    }
}

fn nothing_of_a_neighbour_changes(is_native: bool, flags: &[&str]) {
    let (mut world, mut pick) = (World::new(is_native, flags), picker());
    let (before, rounds) = (world.observe(), world.rounds_to_programmed());
    assert!(before.statuses.iter().flatten().filter(|status| status.is_active()).count() == 3, "{before:#?}");
    let (mut abuses, mut refusals) = (Vec::from(ABUSES), 0);
    while !abuses.is_empty() {
        let ((abuse, make), name) = (abuses.swap_remove(pick(abuses.len())), format!("x{}", abuses.len()));
        println!("{abuse}");
        let objects = make(&name);
        let kind = objects.last().unwrap()["kind"].as_str().unwrap().to_owned();
        world.apply(objects);
        while world.round() {
            assert_eq!(world.observe().actions, before.actions, "{abuse}");
        }
        assert_eq!(world.observe(), before, "{abuse}");

        let status = world.status(&kind, &format!("evil/{name}")).unwrap();
        println!("  {:?}: {}", status.phase, status.summary());
        let refusal = status
            .condition(ConditionType::ConfigurationUpToDate)
            .filter(|found| found.reason == "ConfigurationRejected");
        refusals += refusal
            .inspect(|found| assert!(found.message.contains("the namespace evil needs"), "{found:?}"))
            .iter()
            .count();
        let own = world.actions(&format!(" evil/{name}"), hostile::HOST, &format!("/{name}/0")).to_string();
        assert!(
            kind != AUTH || ["auth", "denyWith", "unavailable"].iter().any(|word| own.contains(word)),
            "{abuse}: {own}"
        );
    }
    assert!(refusals >= 2, "only {refusals} were refused");
    assert_eq!(world.rounds_to_programmed(), rounds);
    for _ in 0..3 {
        world.clock += 120;
        world.settle();
    }
    world.clock += 120;
    assert!(!world.round(), "what is refused is tried again and again");
}

#[test]
fn on_wasm_shim() {
    nothing_of_a_neighbour_changes(false, &[]);
}

#[test]
fn on_statutes_filter() {
    nothing_of_a_neighbour_changes(true, &[]);
}

#[test]
fn with_shares_that_the_platform_team_has_set() {
    nothing_of_a_neighbour_changes(true, &["--namespace-shares=*=10"]);
}

#[test]
fn a_gateways_own_policy_comes_first_though_it_is_the_newest_and_the_other_kind_has_the_room() {
    let mut world = World::new(true, &[]);
    world.apply(ABUSES[2].1("full"));
    world.settle();
    let rates = (1..=32).map(|hours| format!("{{limit: 9, window: {hours}h}}")).collect::<Vec<_>>().join(", ");
    let limits = ["x", "y", "z"].map(|name| format!("{name}: {{rates: [{rates}]}}")).join(", ");
    world.apply([yaml(&policy(
        RATE_LIMIT,
        "all",
        "Gateway/gw",
        &format!("overrides: {{strategy: merge, limits: {{{limits}}}}}"),
    ))]);
    world.settle();
    let status = world.status(RATE_LIMIT, "shop/all").unwrap();
    assert_eq!(status.condition(ConditionType::Programmed).unwrap().reason, "Programmed", "{status:#?}");
    assert!(world.actions(" evil/full", hostile::HOST, "/full/0").to_string().contains("shop/all"));
}

#[test]
fn a_namespace_that_outgrows_its_share_by_ordinary_routes_loses_only_its_newest() {
    for is_native in [false, true] {
        let mut world =
            World::new(is_native, &[if is_native { "--namespace-shares=evil=1" } else { "--namespace-shares=evil=5" }]);
        let before = world.observe();
        let names: Vec<_> = (0..40).map(|number| format!("r{number}")).collect();
        for name in &names {
            let exact = |number| json!({"path": {"type": "Exact", "value": format!("/{name}/{}", statute_object::Digest::of(&(name, number)))}});
            let route = hostile::route(name, (4, 4), |number| if number == 0 { Value::Null } else { exact(number) });
            world.apply([route, yaml(&auth(name, "true").replace("shop", "evil"))]);
        }
        world.settle();
        let are_active: Vec<_> =
            names.iter().map(|name| world.status(AUTH, &format!("evil/{name}")).unwrap().is_active()).collect();
        let active = are_active.iter().take_while(|is_active| **is_active).count();
        assert!((3..35).contains(&active) && !are_active[active..].contains(&true), "{are_active:?}");
        assert_eq!(world.observe().statuses, before.statuses);
        for (name, is_active) in names.iter().zip(are_active) {
            let actions = world.actions(&format!(" evil/{name}"), hostile::HOST, &format!("/{name}/0")).to_string();
            let is_denied = actions.contains("denyWith") || actions.contains("unavailable");
            assert_eq!((actions.contains("statute-"), is_denied), (is_active, !is_active), "{name}: {actions}");
        }
    }
}

#[test]
fn listeners_past_a_share_are_denied_and_take_no_room_from_a_neighbour() {
    for (is_native, own) in
        [false, true].into_iter().flat_map(|one| ["web * 80", "web web.test 80"].map(|own| (one, own)))
    {
        let mut world = World::new(is_native, &["--namespace-shares=evil=5"]);
        world.apply([yaml(&gateway("istio", &[own]))]);
        world.settle();
        let before = world.observe();
        let sets: Vec<_> =
            (0..5).map(|at| hostile::listener_set(&format!("s{at}"), if at == 4 { 81 } else { 80 })).collect();
        world.apply(sets.concat());
        world.settle();
        assert_eq!(world.observe(), before, "{own}");
        let size = stored_size(&world.find("WasmPlugin", "shop/kuadrant-gw")["spec"]);
        assert!(size < 65_000, "{own}: {size}");
        assert!(world.status(AUTH, "evil/s4").unwrap().summary().contains("the namespace evil needs"));
        for listener in sets.iter().flat_map(|[set, _]| [0, 63].map(|at| &set["spec"]["listeners"][at])) {
            assert!(world.guards(listener), "{is_native}, {own}: {listener}");
        }
    }
}

#[test]
fn one_namespaces_auth_takes_no_room_from_anothers_limits() {
    let mut world = World::new(true, &[]);
    let wide = |name: &str, bytes| {
        let headers = |at| json!({"headers": [{"name": "x", "value": hostile::noise(&format!("{name}{at}"), bytes)}]});
        hostile::route(name, (16, 8), headers)
    };
    let mut own = wide("c", 4000);
    own["metadata"]["namespace"] = "shop".into();
    own["spec"]["hostnames"] = json!(["c.test"]);
    world.apply([own, yaml(&limit("c", 1))]);
    for name in ["w", "x", "z"] {
        world.apply([wide(name, 3600), yaml(&auth(name, "true").replace("shop", "evil"))]);
    }
    world.settle();
    assert!(!world.status(AUTH, "evil/z").unwrap().is_active());
    assert!(world.status(RATE_LIMIT, "shop/c").unwrap().is_active());
    let filter = world.find("WasmPlugin", "shop/kuadrant-gw");
    let size = |source: &str| filter["spec"]["pluginConfig"]["sources"][source]["table"].as_str().unwrap().len();
    assert!(size("auth") <= 600_000 && size("ratelimit") > 350_000, "{:?}", ["auth", "ratelimit"].map(size));
}

#[test]
fn regular_expressions_that_the_limit_controller_has_not_seen_cost_no_limits() {
    let mut world = World::new(false, &[]);
    let regexes = |edit: &str| {
        let regex = |number| json!({"path": {"type": "RegularExpression", "value": format!("/{edit}/{number}/.*")}});
        hostile::route("x", (16, 8), regex)
    };
    let own = [auth("x", "true"), limit("x", 1)].map(|text| yaml(&text.replace("shop", "evil")));
    world.apply([regexes("one")].into_iter().chain(own));
    world.settle();
    let before = world.observe();
    world.processes.truncate(1);
    world.apply([regexes("two")]);
    world.settle();
    assert_eq!(world.observe().actions, before.actions);
    assert!(world.actions("", hostile::HOST, "/two/7/a").to_string().contains("auth-service"));
}

#[test]
fn a_number_at_the_end_of_the_range_or_from_before_a_restore_holds_nothing_up() {
    const RECORD: &str = "statute.kuadrant.io/composition";
    for (is_native, map, file) in
        [(false, "auth.shop.gw", "fragment.json"), (true, "auth-v2.shop.gw", "fragment-v2.json")]
    {
        let mut world = World::new(is_native, &[]);
        let settings = |timeout| json!({"kind": "ConfigMap", "metadata": {"namespace": "statute-system", "name": "filter-settings"}, "data": {"authTimeout": timeout}});
        world.apply([settings("1s")]);
        world.settle();
        let edit = |text: &mut Value, pointer: &str, value: u64| {
            let mut tree: Value = serde_json::from_str(text.as_str().unwrap()).unwrap();
            *tree.pointer_mut(pointer).unwrap() = value.into();
            *text = tree.to_string().into();
        };
        let (mut fragment, mut filter) =
            (world.find("ConfigMap", &format!("statute-system/{map}")), world.find("WasmPlugin", "shop/kuadrant-gw"));
        edit(&mut fragment["data"][file], "/sequence", u64::MAX);
        edit(&mut filter["metadata"]["annotations"][RECORD], "/sequences/auth", u64::MAX);
        edit(&mut filter["metadata"]["annotations"][RECORD], "/settings/0", 9_000_000);
        world.apply([fragment, filter, settings("7777ms"), yaml(&auth("b", "true"))]);
        world.settle();
        assert_eq!(world.status(AUTH, "shop/b").unwrap().phase, Some(Phase::ActiveProtect));
        assert!(world.actions(" shop/b", "web.test", "/b").to_string().contains("statute-"));
        assert!(world.find("WasmPlugin", "shop/kuadrant-gw")["spec"].to_string().contains("7777"));
    }
}
