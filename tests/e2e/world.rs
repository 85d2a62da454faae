//! The filter's three controllers on a store in memory, with backends that confirm at once.

use jiff::Timestamp;
use serde_json::{Value, json};
use statute_filter_core::table::{Table, unpack};
use statute_object::{Key, Record, Resource, Store, stored_size};
use statute_simulator::passes::{self, Process, Statuses, WATCHED, authorino_confirms};
use statute_status::PolicyStatus;

use crate::{
    manifests::{BASE, auth, limit, route, tokens},
    routes::gateway,
    shim::{Loaded, Request},
    test_env::yaml,
};

pub(crate) struct World {
    pub(crate) store: Store,
    pub(crate) processes: Vec<Process>,
    statuses: [Statuses; 3],
    pub(crate) clock: i64,
}

impl World {
    pub(crate) fn new(is_native: bool, flags: &[&str]) -> Self {
        let statuses = [(); 3].map(|()| Box::new(|_: &Key| None) as Statuses);
        let mut world = Self { store: Store::default(), processes: Vec::new(), statuses, clock: 1_800_000_000 };
        world.restart(flags);
        let rolled_out = "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}";
        let ready = "spec: {}, status: {observedGeneration: 1000000, conditions: [{type: Ready, status: 'True'}]}";
        let backends = [
            ("Limitador", "limitador", ready),
            ("Authorino", "authorino", ""),
            ("Deployment", "authorino", rolled_out),
            ("Deployment", "limitador-limitador", rolled_out),
        ]
        .map(|(kind, name, rest)| {
            format!("{{kind: {kind}, metadata: {{namespace: kuadrant-system, name: {name}}}, {rest}}}")
        });
        let image = if is_native { "r.test/filter" } else { "" };
        let module = format!(
            "{{kind: ConfigMap, metadata: {{namespace: statute-system, name: filter-module}}, data: {{image: '{image}'}}}}"
        );
        let own = [
            module,
            gateway("istio", &["web * 80"]),
            route("a"),
            route("b"),
            auth("a", "true"),
            limit("a", 1),
            tokens("a", 1),
        ];
        world.apply(BASE.split("---").chain(backends.iter().chain(&own).map(String::as_str)).map(yaml));
        world.settle();
        world
    }

    /// New controllers, which remember nothing.
    pub(crate) fn restart(&mut self, flags: &[&str]) {
        self.processes = passes::start_all(&[flags, &["--verify-proxies=false"]].concat()).unwrap().into();
    }

    pub(crate) fn apply(&mut self, objects: impl IntoIterator<Item = Value>) {
        for mut object in objects {
            self.clock += 1;
            object["metadata"]["creationTimestamp"] = Timestamp::from_second(self.clock).unwrap().to_string().into();
            self.store.put(object["kind"].as_str().unwrap(), &object).unwrap();
        }
    }

    /// Authorino loads all that there is, and the controllers [`Self::pass`].
    pub(crate) fn round(&mut self) -> bool {
        authorino_confirms(&mut self.store).unwrap();
        self.pass()
    }

    /// One pass of each controller. Returns whether any wrote. What the API server could not store is a failure.
    pub(crate) fn pass(&mut self) -> bool {
        self.pass_losing(|_| false)
    }

    /// The same, where the writes to some types of object never arrive.
    pub(crate) fn pass_losing(&mut self, is_lost: impl Fn(Resource) -> bool) -> bool {
        let mut has_written = false;
        for (process, statuses) in self.processes.iter_mut().zip(&mut self.statuses) {
            let (writes, judged) = process(&[&self.store; WATCHED.len()], Timestamp::from_second(self.clock).unwrap());
            for write in writes.iter().filter(|write| !is_lost(write.address.resource)) {
                assert!(self.store.apply(write));
                let Some(stored) = self.store.get(write.address.resource.kind, &write.address.key).map(Record::tree)
                else {
                    continue;
                };
                let data: usize = stored["data"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(_, text)| text.as_str().unwrap().len())
                    .sum();
                assert!(
                    data <= 1 << 20 && (data > 0 || stored_size(&stored) < 1_500_000),
                    "{} is too large",
                    write.address
                );
            }
            (*statuses, has_written) = (judged, has_written || !writes.is_empty());
        }
        has_written
    }

    pub(crate) fn settle(&mut self) {
        assert!((0..60).any(|_| !self.round()), "the controllers do not come to rest");
    }

    pub(crate) fn status(&self, kind: &str, policy: &str) -> Option<PolicyStatus> {
        self.statuses[WATCHED.iter().position(|watched| *watched == kind).unwrap()](&policy.parse().unwrap())
    }

    pub(crate) fn find(&self, kind: &str, key: &str) -> Value {
        self.store.get(kind, &key.parse().unwrap()).unwrap().tree()
    }

    /// What the filter does with a request that this route takes.
    pub(crate) fn actions(&self, route: &str, host: &str, path: &str) -> Value {
        let config = self.find("WasmPlugin", "shop/kuadrant-gw")["spec"]["pluginConfig"].take();
        let Some(sources) = config["sources"].as_object() else {
            return Request { host: host.into(), ..Request::get(path) }.actions(&Loaded(config)).into();
        };
        let own = sources.values().filter_map(|share| {
            let table: Table = unpack(share["table"].as_str().unwrap()).unwrap();
            let found = table.routes.iter().find(|found| found.object.ends_with(route));
            Some(json!(table.actions[found.map_or(table.listeners[0].actions, |found| found.actions)?]))
        });
        own.collect()
    }
}
