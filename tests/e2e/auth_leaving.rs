//! An AuthConfig is rewritten in place. A route that is leaving one must never get its new rules.

use serde::Deserialize;
use serde_json::json;
use statute_filter_core::table::Action;
use statute_object::Record;

use crate::{
    hostile,
    manifests::{policy, route},
    test_env::{AUTH, yaml},
    world::World,
};

/// A policy that is told by the name of its one rule.
fn auth(name: &str, target: &str, rule: &str) -> String {
    policy(AUTH, name, target, &format!("rules: {{authentication: {{{rule}: {{anonymous: {{}}}}}}}}"))
}

impl World {
    /// The rule of the AuthConfig that the filter calls for a route, as that is stored now.
    fn rule_of(&self, route: &str) -> Option<String> {
        let actions = Vec::<Vec<Action>>::deserialize(self.actions(&format!("shop/{route}"), "", "")).unwrap().concat();
        let config = match actions.first() {
            Some(Action::Auth(call)) => self.find("AuthConfig", &format!("kuadrant-system/{}", call.config)),
            Some(Action::Unavailable) => return None,
            _ => panic!("{route} is open"),
        };
        config["spec"]["authentication"].as_object().unwrap().keys().next().cloned()
    }
}

#[test]
fn a_route_that_awaits_its_own_auth_does_not_follow_an_edit_of_the_gateways() {
    let mut world = World::new(true, &[]);
    world.apply([yaml(&auth("all", "Gateway/gw", "strict"))]);
    world.settle();
    world.apply([auth("b", "HTTPRoute/b", "own"), auth("all", "Gateway/gw", "loose")].map(|text| yaml(&text)));
    while world.pass() {
        assert_ne!(world.rule_of("b").as_deref(), Some("loose"));
    }
    world.settle();
    assert_eq!(world.rule_of("b").as_deref(), Some("own"));
}

#[test]
fn a_policy_that_moves_is_rewritten_only_once_its_old_route_has_left_it_even_across_a_restart() {
    let mut world = World::new(true, &[]);
    world.apply([auth("all", "Gateway/gw", "wide"), auth("a", "HTTPRoute/a", "strict")].map(|text| yaml(&text)));
    world.settle();
    world.apply([yaml(&auth("a", "HTTPRoute/b", "loose"))]);
    for step in 0..6 {
        if step == 3 {
            world.restart(&[]);
        }
        world.pass_losing(|resource| resource.kind == "WasmPlugin");
        assert_eq!(world.rule_of("a").as_deref(), Some("strict"), "in step {step}");
    }
    world.settle();
    assert_eq!(["a", "b"].map(|route| world.rule_of(route).unwrap()), ["wide", "loose"]);
}

#[test]
fn a_route_that_the_filter_has_no_room_for_holds_up_no_edit() {
    let mut world = World::new(true, &[]);
    world.apply([yaml(&auth("all", "Gateway/gw", "old"))]);
    world.apply(["first", "second", "large"].map(|name| hostile::matches(name).remove(0)));
    world.settle();
    assert_eq!(world.actions(" evil/large", "", ""), json!([[Action::Unavailable]]));
    world.apply([yaml(&auth("all", "Gateway/gw", "new"))]);
    world.settle();
    assert_eq!(world.rule_of("b").as_deref(), Some("new"));
}

#[test]
fn a_route_keeps_the_gateways_auth_if_that_is_rewritten_with_no_edit() {
    let mut world = World::new(true, &[]);
    world.apply([yaml(&auth("all", "Gateway/gw", "wide"))]);
    world.settle();
    let mut config =
        world.store.all("AuthConfig").map(Record::tree).find(|one| one.to_string().contains("wide")).unwrap();
    config["spec"]["response"].take();
    world.apply([config, yaml(&auth("b", "HTTPRoute/b", "own"))]);
    while world.pass() {
        assert_eq!(world.rule_of("b").as_deref(), Some("wide"));
    }
}

#[test]
fn a_filter_that_is_stuck_holds_a_new_leaders_edits_only_for_the_grace_period() {
    let mut world = World::new(true, &[]);
    let pass = |world: &mut World| (0..3).for_each(|_| _ = world.pass_losing(|resource| resource.kind == "WasmPlugin"));
    world.apply([yaml(&auth("a", "HTTPRoute/a", "old"))]);
    world.settle();
    world.apply([yaml(&route("c"))]);
    pass(&mut world);
    world.apply([yaml(&auth("a", "HTTPRoute/a", "new"))]);
    world.restart(&[]);
    for rule in ["old", "new"] {
        pass(&mut world);
        assert_eq!(world.rule_of("a").as_deref(), Some(rule));
        world.clock += 60;
    }
}
