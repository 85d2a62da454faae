//! A topology that follows its objects one change at a time, beside one that is built from them afresh.
#![cfg(test)]

use std::sync::Arc;

use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};
use serde_json::{Value, json};
use statute_object::{Key, Meta, Store};
use statute_status::{Digest, MergeStrategy, Policy, Target};
use statute_topology::{AttachedPolicies, Extensions, GatewayPolicies, Inventory, Topology};

const ROUTES: [&str; 3] = ["a", "b", "c"];
const KINDS: [&str; 2] = ["HTTPRoute", "GRPCRoute"];

/// An object's kind and name, and its spec unless it is deleted. A Namespace has its labels in place of that.
type Edit = (&'static str, &'static str, Option<Value>);

fn gateway(ports: &[u16]) -> Value {
    let labelled = json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"open": "yes"}}}});
    let listeners = ports.iter().map(|port| {
        let allowed = if *port == 81 { &labelled } else { &json!({}) };
        json!({"name": format!("l{port}"), "port": port, "protocol": "HTTP", "allowedRoutes": allowed})
    });
    json!({"gatewayClassName": "c", "listeners": listeners.collect::<Value>(), "allowedListeners": labelled})
}

fn edit() -> impl Strategy<Value = Edit> {
    let parents =
        vec![json!({"name": "one"}), json!({"name": "two", "port": 81}), json!({"name": "set", "kind": "ListenerSet"})];
    let filter = json!({"type": "ExtensionRef", "extensionRef": {"group": "gateway.envoyproxy.io", "kind": "HTTPRouteFilter", "name": "f"}});
    let rules = select(vec![json!([{}]), json!([{"name": "x"}, {"name": "y", "filters": [filter]}]), json!("no list")]);
    let route = (subsequence(parents, 0..=3), rules)
        .prop_map(|(parents, rules)| json!({"parentRefs": parents, "rules": rules}));
    let set = |parent| {
        Some(json!({"parentRef": {"name": parent}, "listeners": [{"name": "own", "port": 82, "protocol": "HTTP"}]}))
    };
    prop_oneof![
        6 => (select(&KINDS[..]), select(&ROUTES[..]), prop::option::weighted(0.8, route)),
        1 => (Just("Gateway"), select(vec!["one", "two"]), select(vec![None, Some(gateway(&[81])), Some(gateway(&[80, 81]))])),
        2 => (Just("ListenerSet"), Just("set"), select(vec![None, set("one"), set("two"), Some(json!("no spec"))])),
        2 => (Just("Namespace"), select(vec!["shop", "other"]), prop::option::weighted(0.7, Just(json!({"open": "yes"})))),
        1 => (Just("GatewayClass"), Just("c"), prop::option::of(Just(json!({"controllerName": "x.test/c"})))),
        1 => (Just("HTTPRouteFilter"), Just("f"), select(vec![None, Some(json!({})), Some(json!({"matches": [{}]}))])),
    ]
}

fn apply(store: &mut Store, (kind, name, spec): Edit) -> (Inventory, Extensions) {
    let namespace = if ["Namespace", "GatewayClass"].contains(&kind) { "" } else { "shop" };
    let metadata =
        json!({"namespace": namespace, "name": name, "labels": spec.as_ref().filter(|_| kind == "Namespace")});
    match spec {
        Some(spec) => store.put(kind, &json!({"metadata": metadata, "spec": spec})).unwrap(),
        None => store.remove(kind, &Key::new(namespace, name)),
    }
    let (namespaces, classes, gateways) = (store.objects(), store.objects(), store.objects());
    let inventory =
        Inventory { namespaces, classes, gateways, http_routes: store.objects(), grpc_routes: store.objects() };
    (inventory, Extensions::new(store.objects(), store.objects()))
}

/// One on each route, Gateway and ListenerSet, and one on a section of each.
fn policies() -> Vec<Arc<Policy<()>>> {
    let routes = KINDS.into_iter().flat_map(|kind| ROUTES.map(|name| Target::new(kind, Key::new("shop", name))));
    let parents = [("Gateway", "one", "l80"), ("Gateway", "two", "l80"), ("ListenerSet", "set", "own")]
        .map(|(kind, name, section)| (Target::new(kind, Key::new("shop", name)), section));
    let objects = routes.map(|route| (route, "x")).chain(parents);
    let targets = objects.flat_map(|(object, section)| [object.clone(), object.section(section)]);
    let policy = |(number, target)| {
        let meta = Meta::ours(&Key::new("shop", format!("p{number:02}")));
        Arc::new(Policy::new(meta, vec![target], MergeStrategy::AtomicDefaults, Digest::default(), Ok(Vec::new())))
    };
    targets.enumerate().map(policy).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(713), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_revised_topology_and_its_policies_equal_new_ones(edits in prop::collection::vec(edit(), 30)) {
        let (mut store, mut topology) = (Store::default(), Topology::default());
        let (policies, mut attached) = (policies(), AttachedPolicies::default());
        for edit in ["one", "two"].map(|name| ("Gateway", name, Some(gateway(&[80, 81])))).into_iter().chain(edits) {
            let (inventory, extensions) = apply(&mut store, edit);
            let (earlier, fresh) = (topology.clone(), Topology::with_extensions(&inventory, &extensions));
            topology = earlier.revised(&inventory, &extensions);
            prop_assert!(topology.gateways().eq(fresh.gateways()));
            prop_assert_eq!(topology.unreadable_routes(), fresh.unreadable_routes());

            attached.update(&topology, &policies);
            let index = fresh.policy_index(policies.clone());
            prop_assert!(attached.index().lost_targets().eq(index.lost_targets()));
            for node in topology.gateways() {
                prop_assert_eq!(attached.on(node), GatewayPolicies::new(node, &index));
                let Some(old) = earlier.gateway(node.key()) else { continue };
                for (rule, position) in node.rules().zip(node.positions_in(old)) {
                    prop_assert!(position.is_none_or(|position| old.rules().nth(position) == Some(rule)));
                }
            }
        }
    }
}

#[test]
fn a_new_route_leaves_the_other_gateway_and_the_other_routes_as_they_were() {
    let (mut store, mut topologies) = (Store::default(), vec![Topology::default()]);
    let route = |gateway| Some(json!({"parentRefs": [{"name": gateway}], "rules": [{}, {}]}));
    for edit in [
        ("Gateway", "one", Some(gateway(&[80]))),
        ("Gateway", "two", Some(gateway(&[80]))),
        ("HTTPRoute", "a", route("one")),
        ("HTTPRoute", "c", route("one")),
        ("HTTPRoute", "d", route("two")),
        ("HTTPRoute", "b", route("one")),
    ] {
        let (inventory, extensions) = apply(&mut store, edit);
        topologies.insert(0, topologies[0].revised(&inventory, &extensions));
    }
    let [now, before] = [0, 1].map(|age| topologies[age].gateways().collect::<Vec<_>>());
    assert!(Arc::ptr_eq(now[1], before[1]));
    assert_eq!(now[0].positions_in(before[0]).collect::<Vec<_>>(), [Some(0), Some(1), None, None, Some(2), Some(3)]);
}

#[test]
fn a_gateway_keeps_its_node_when_another_gateway_or_a_namespace_without_routes_changes() {
    let mut store = Store::default();
    apply(&mut store, ("Gateway", "one", Some(gateway(&[80]))));
    let (inventory, extensions) = apply(&mut store, ("HTTPRoute", "a", Some(json!({"parentRefs": [{"name": "one"}]}))));
    let (before, one) = (Topology::with_extensions(&inventory, &extensions), Key::new("shop", "one"));
    for edit in [("Gateway", "two", Some(gateway(&[80]))), ("Namespace", "other", Some(json!({})))] {
        let (inventory, extensions) = apply(&mut store, edit);
        let now = before.revised(&inventory, &extensions);
        assert!(Arc::ptr_eq(now.gateway(&one).unwrap(), before.gateway(&one).unwrap()));
    }
}

#[test]
fn a_route_is_attached_under_its_own_name_whatever_its_key_in_the_inventory() {
    let mut store = Store::default();
    apply(&mut store, ("Gateway", "one", Some(gateway(&[80]))));
    let (mut inventory, _) = apply(&mut store, ("HTTPRoute", "a", Some(json!({"parentRefs": [{"name": "one"}]}))));
    inventory.http_routes =
        Arc::new(inventory.http_routes.values().map(|route| (Key::default(), route.clone())).collect());
    let topology = Topology::new(&inventory);
    let attached = topology.gateways().flat_map(|node| &node.attachments).map(|route| route.key.to_string());
    assert_eq!(attached.collect::<Vec<_>>(), ["shop/a"]);
}
