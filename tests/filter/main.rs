//! The data plane's configuration, checked by evaluating it.
#![cfg(test)]

mod composition;
mod expressions;
mod guards;
mod limits;
mod native;
mod routing;
mod shim;

use std::sync::Arc;

use proptest::{prelude::ProptestConfig, test_runner::RngSeed};
use serde_json::{Value, json};
use statute_gateway::{Config, Settings, Table};
use statute_object::{Body, Object, Objects};
use statute_topology::{Inventory, Topology};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(713), failure_persistence: None, ..ProptestConfig::default() }
}

fn objects<T: Body>(manifests: impl IntoIterator<Item = Value>) -> Arc<Objects<T>> {
    let objects = manifests.into_iter().map(|manifest| Object::<T>::parse(&manifest.to_string()).unwrap());
    Arc::new(objects.map(|object| (object.meta.key(), Arc::new(object))).collect())
}

/// The Gateway `ns/gw` with these listeners and routes.
fn topology(listeners: &Value, http: Vec<Value>, grpc: Vec<Value>) -> Topology {
    let gateway = json!({"metadata": {"namespace": "ns", "name": "gw"}, "spec": {"gatewayClassName": "c", "listeners": listeners}});
    Topology::new(&Inventory {
        gateways: objects([gateway]),
        http_routes: objects(http),
        grpc_routes: objects(grpc),
        ..Inventory::default()
    })
}

fn one_listener() -> Value {
    json!([{"name": "web", "port": 80, "protocol": "HTTP"}])
}

fn route(name: &str, rules: &Value) -> Value {
    json!({"metadata": {"namespace": "ns", "name": name}, "spec": {"parentRefs": [{"name": "gw"}], "rules": rules}})
}

fn config(table: &Table) -> Config {
    Config::new(table, &Settings::default())
}
