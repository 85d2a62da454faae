//! An AuthConfig is rewritten in place. A route that is leaving one must never get its new rules.

use serde::Deserialize;
use statute_filter_core::table::Action;

use crate::{
    manifests::policy,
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
