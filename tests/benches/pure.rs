//! The steps that need no cluster, on one Gateway whose routes each have their own auth and limit.
#![expect(clippy::unwrap_used, reason = "the input is fixed")]

use std::{collections::BTreeSet, sync::Arc};

use divan::Bencher;
use serde_json::json;
use statute_expr::Expression;
use statute_gateway::{Action, Call, Fragment, Layout, Provider, Service, Source, Table, compose};
use statute_limits::LimitKind;
use statute_object::Store;
use statute_policy::{Policies, read_policy};
use statute_ratelimit::RateLimitPolicy;
use statute_topology::{Inventory, Topology};

const ROUTES: [usize; 2] = [500, 2500];

fn main() {
    divan::main();
}

fn store(routes: usize) -> Store {
    let mut store = Store::default();
    let mut put = |kind, name: &str, spec| {
        store.put(kind, &json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec})).unwrap();
    };
    put(
        "Gateway",
        "gw",
        json!({"gatewayClassName": "istio", "listeners": [{"name": "web", "port": 80, "protocol": "HTTP"}]}),
    );
    for name in (0..routes).map(|number| format!("r{number}")) {
        put(
            "HTTPRoute",
            &name,
            json!({"parentRefs": [{"name": "gw"}], "rules": [{"matches": [{"path": {"value": format!("/{name}")}}]}]}),
        );
        let target = json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": name});
        put(
            "RateLimitPolicy",
            &name,
            json!({"targetRef": target, "limits": {"all": {"rates": [{"limit": 1, "window": "1s"}]}}}),
        );
    }
    store
}

fn inventory(store: &Store) -> Inventory {
    Inventory { gateways: store.objects(), http_routes: store.objects(), ..Inventory::default() }
}

fn policies(store: &Store) -> Policies<RateLimitPolicy> {
    store
        .all("RateLimitPolicy")
        .map(|record| read_policy::<RateLimitPolicy>(record.meta.clone(), &record.json).into())
        .collect()
}

fn table(topology: &Topology, service: Service) -> Table {
    let node = topology.gateways().next().unwrap();
    let rules =
        node.rules().map(|(route, _)| [Action::Call(Call::new(service, route.key.name.clone()))].into()).collect();
    Layout { site: node, provider: Provider::Istio, rules, listeners: Vec::new() }.table(None, &BTreeSet::new())
}

#[divan::bench]
fn check_an_expression() -> bool {
    Expression::predicate(divan::black_box("request.method == 'POST' && request.url_path.startsWith('/cart')")).is_ok()
}

#[divan::bench(args = ROUTES, sample_count = 10)]
fn read_policies(bencher: Bencher<'_, '_>, routes: usize) {
    let store = store(routes);
    bencher.bench(|| policies(&store));
}

#[divan::bench(args = ROUTES, sample_count = 10)]
fn attach_routes(bencher: Bencher<'_, '_>, routes: usize) {
    let inventory = inventory(&store(routes));
    bencher.bench(|| Topology::new(&inventory));
}

#[divan::bench(args = ROUTES, sample_count = 10)]
fn merge_and_judge(bencher: Bencher<'_, '_>, routes: usize) {
    let store = store(routes);
    let (topology, policies) = (Topology::new(&inventory(&store)), policies(&store));
    bencher.bench(|| statute_limits::judge(RateLimitPolicy::SOURCE, &topology, policies.clone(), &[].into()));
}

#[divan::bench(args = ROUTES, sample_count = 10)]
fn lay_out_a_table(bencher: Bencher<'_, '_>, routes: usize) {
    let topology = Topology::new(&inventory(&store(routes)));
    bencher.bench(|| table(&topology, Service::Auth));
}

#[divan::bench(args = ROUTES, sample_count = 10)]
fn compose_a_filter(bencher: Bencher<'_, '_>, routes: usize) {
    let topology = Topology::new(&inventory(&store(routes)));
    let [auth, limits] =
        [Service::Auth, Service::RateLimit].map(|service| Fragment::new(1, None, Arc::new(table(&topology, service))));
    bencher.bench(|| compose(&[(Source::Auth, &auth), (Source::RateLimit, &limits)].into(), None, None));
}
