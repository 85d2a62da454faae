//! What a route gets while Authorino loads its AuthConfig. No time passes unless a test moves the clock.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use statute_filter_core::table::Action;
use statute_object::Key;
use statute_simulator::passes::{WATCHED, authorino_confirms_some};
use statute_status::Phase;

use crate::{
    manifests::{auth, route},
    test_env::{AUTH, yaml},
    world::World,
};

impl World {
    fn apply_yaml<const N: usize>(&mut self, manifests: [String; N]) {
        self.apply(manifests.map(|text| yaml(&text)));
    }

    /// The controllers come to rest, and Authorino does nothing.
    fn settle_without_authorino(&mut self) {
        assert!((0..10).any(|_| !self.pass()), "the controllers do not come to rest");
    }

    /// Authorino loads the AuthConfig of one policy.
    fn load(&mut self, policy: &str) {
        let is_own = |config: &Value| config["metadata"]["annotations"].to_string().contains(&format!("shop/{policy}"));
        authorino_confirms_some(&mut self.store, is_own).unwrap();
    }

    /// What a route's requests get, and the phase of the AuthPolicy of its name.
    fn state(&self, name: &str) -> (&'static str, Option<Phase>) {
        let name = format!("shop/{name}");
        let effect = match Vec::<Vec<Action>>::deserialize(self.actions(&name, "", "")).unwrap().concat().first() {
            Some(Action::Auth(_)) => "checked",
            Some(Action::Unavailable) => "denied",
            _ => "open",
        };
        (effect, self.status(AUTH, &name).and_then(|status| status.phase))
    }
}

const ACTIVE: (&str, Option<Phase>) = ("checked", Some(Phase::ActiveProtect));
const DENIED: (&str, Option<Phase>) = ("denied", Some(Phase::Pending));

#[test]
fn a_known_route_is_denied_only_if_authorino_is_late_with_its_new_policy() {
    for (is_late, expected) in [(false, ACTIVE), (true, DENIED)] {
        let mut world = World::new(true, &[]);
        world.apply_yaml([auth("b", "true")]);
        world.settle_without_authorino();
        assert_eq!([world.state("a"), world.state("b")], [ACTIVE, ("open", None)]);
        if is_late {
            world.clock += 1;
        } else {
            world.load("b");
        }
        world.settle_without_authorino();
        assert_eq!([world.state("a"), world.state("b")], [ACTIVE, expected]);
    }
}

#[test]
fn further_policies_do_not_keep_a_route_open_any_longer() {
    let mut world = World::new(true, &[]);
    world.apply_yaml([route("c")]);
    world.settle();
    for name in ["b", "c"] {
        world.apply_yaml([auth(name, "true")]);
        world.settle_without_authorino();
    }
    assert_eq!([world.state("b"), world.state("c")], [DENIED; 2]);
}

#[test]
fn a_new_route_and_one_whose_policy_is_broken_are_denied_at_once() {
    for (name, predicate) in [("c", "true"), ("b", "typo")] {
        let mut world = World::new(true, &[]);
        world.apply_yaml([route(name), auth(name, predicate)]);
        world.settle_without_authorino();
        assert_eq!(world.state(name).0, "denied", "{name}");
    }
}

#[test]
fn a_route_whose_policy_is_replaced_is_not_opened_by_a_write_that_was_lost() {
    let mut world = World::new(true, &[]);
    world.store.remove(AUTH, &Key::new("shop", "a"));
    let (lost, _) = world.processes[0](&[&world.store; WATCHED.len()], Timestamp::from_second(world.clock).unwrap());
    assert!(!lost.is_empty());
    world.apply_yaml([auth("a", "true").replacen("name: a", "name: next", 1)]);
    world.settle_without_authorino();
    assert_eq!(world.state("a").0, "checked");
}

#[test]
fn an_edited_policy_is_judged_at_once_though_a_new_one_comes_with_it() {
    let mut world = World::new(true, &[]);
    world.apply_yaml([
        auth("b", "true"),
        auth("a", "true").replace("kind: HTTPRoute, name: a", "kind: HTTPRoute, name: c"),
    ]);
    world.settle_without_authorino();
    assert_eq!([world.state("a"), world.state("b")], [("open", Some(Phase::Unscheduled)), DENIED]);
}

#[test]
fn a_loaded_policy_waits_for_the_others_only_while_authorino_keeps_loading() {
    let mut world = World::new(true, &[]);
    world.apply_yaml([route("c"), route("d"), auth("c", "true"), auth("d", "true")]);
    world.settle_without_authorino();
    world.clock += 1;
    world.load("c");
    world.settle_without_authorino();
    assert_eq!(["a", "c", "d"].map(|name| world.state(name)), [ACTIVE, DENIED, DENIED]);

    world.clock += 1;
    world.settle_without_authorino();
    assert_eq!(["a", "c", "d"].map(|name| world.state(name)), [ACTIVE, ACTIVE, DENIED]);
}

#[test]
fn a_loaded_policy_waits_no_more_than_a_second_however_many_others_follow() {
    let mut world = World::new(true, &[]);
    let names = ["c", "d", "e"];
    world.apply(names.into_iter().flat_map(|name| [route(name), auth(name, "true")]).map(|text| yaml(&text)));
    world.settle_without_authorino();
    for name in ["c", "d"] {
        world.clock += 1;
        world.load(name);
        world.settle_without_authorino();
    }
    assert_eq!(names.map(|name| world.state(name)), [ACTIVE, ACTIVE, DENIED]);
}
