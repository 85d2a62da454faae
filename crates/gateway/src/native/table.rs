//! A table as it is stored. Only the controller that wrote it ever needs to unpack it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_with::{DefaultOnError, serde_as};
use statute_filter_core::table::{self, Listener, MAX_UNPACKED, Route, Table};
use statute_status::Target;
use statute_topology::{Attachment, RouteRule};

use crate::{
    Action, Fragment, Provider, Usage,
    native::{action::lifted, routing::typed_match},
    tables::namespace_in,
};

#[derive(Debug, Default)]
pub(crate) struct PackedTable {
    /// Empty if the table has no action.
    packed: Arc<str>,
    /// The bytes of its JSON, if it was packed here.
    json_size: usize,
    /// One for each of its lists. They are asked for far more often than the routes, and take less memory.
    actions: OnceLock<Vec<Box<[Action]>>>,
    unpacked: OnceLock<Unpacked>,
}

#[derive(Debug, Default)]
struct Unpacked {
    table: Table,
    /// One for each of the table's lists.
    actions: Vec<Box<[Action]>>,
    /// The positions of each HTTPRoute's and GRPCRoute's routes.
    objects: HashMap<Arc<str>, Vec<usize>>,
    /// The positions of the routes with each path.
    paths: HashMap<String, Vec<usize>>,
}

impl PackedTable {
    pub(crate) fn new(table: &Table) -> Self {
        if table.actions.is_empty() {
            return Self::default();
        }
        let json = serde_json::to_vec(table).unwrap_or_default();
        Self { json_size: json.len(), ..Self::stored(table::pack(&json).into()) }
    }

    pub(crate) fn stored(packed: Arc<str>) -> Self {
        Self { packed, ..Self::default() }
    }

    pub(crate) fn packed(&self) -> &Arc<str> {
        &self.packed
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.packed.is_empty()
    }

    pub(crate) fn size(&self) -> usize {
        packed_size(&self.packed, self.json_size)
    }

    /// What each namespace's routes and listeners would take in a table of their own.
    pub(crate) fn usage(&self) -> Usage {
        let table = &self.unpacked().table;
        let mut own = BTreeMap::<_, (Vec<&Listener>, Vec<&Route>, BTreeMap<_, _>)>::new();
        let actions = |position: Option<usize>| position.map(|position| (position, table.actions.get(position)));
        for (listener, (namespace, _)) in
            table.listeners.iter().filter_map(|one| Some((one, one.name.split_once('/')?)))
        {
            let (listeners, _, lists) = own.entry(namespace).or_default();
            listeners.push(listener);
            lists.extend(actions(listener.actions));
        }
        for (route, namespace) in table.routes.iter().filter_map(|route| Some((route, namespace_in(&route.object)?))) {
            let (_, routes, lists) = own.entry(namespace).or_default();
            routes.push(route);
            lists.extend(actions(route.actions));
        }
        let size = |json: Vec<u8>| packed_size(&table::pack(&json), json.len());
        own.into_iter()
            .map(|(namespace, own)| (namespace.into(), size(serde_json::to_vec(&own).unwrap_or_default())))
            .collect()
    }

    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        #[serde_as]
        #[derive(Default, Deserialize)]
        struct Lists {
            #[serde_as(deserialize_as = "Vec<Vec<DefaultOnError>>")]
            actions: Vec<Vec<Arc<table::Action>>>,
        }
        let read = || lifted_lists(&table::unpack::<Lists>(&self.packed).unwrap_or_default().actions);
        self.actions.get_or_init(read).iter().flatten()
    }

    /// What a rule's requests get: the actions of that rule, or else of those with one of its matches, or else of its
    /// listener.
    pub(crate) fn actions_of_rule(
        &self,
        provider: Provider,
        attachment: &Attachment,
        rule: &RouteRule,
    ) -> Vec<&Action> {
        let (unpacked, listener) = (self.unpacked(), &*attachment.listener.name);
        let mut routes = Vec::from_iter(unpacked.route_of(attachment, rule));
        let is_own = |host: &String| attachment.hostnames.iter().any(|own| own.as_str() == host);
        for r#match in rule.matches.iter().map(|route_match| typed_match(provider, route_match)) {
            let mut alike = unpacked.routes_on(listener, unpacked.paths.get(r#match.path.prefix()));
            routes.extend(alike.find(|route| route.r#match == r#match && route.hosts.iter().any(is_own)));
        }
        if routes.is_empty() {
            return self.actions_of_listener(listener);
        }
        routes.into_iter().flat_map(|route| unpacked.at(route.actions)).collect()
    }

    /// The actions of that very rule, as they are stored.
    pub(crate) fn stored_actions(&self, attachment: &Attachment, rule: &RouteRule) -> &[Arc<table::Action>] {
        let unpacked = self.unpacked();
        let position = unpacked.route_of(attachment, rule).and_then(|route| route.actions);
        position.and_then(|position| unpacked.table.actions.get(position)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn actions_of_listener(&self, name: &str) -> Vec<&Action> {
        let unpacked = self.unpacked();
        let listener = unpacked.table.listeners.iter().find(|listener| &*listener.name == name);
        unpacked.at(listener.and_then(|listener| listener.actions)).iter().collect()
    }

    /// The routes of some HTTPRoutes and GRPCRoutes, each with its listener and its actions.
    pub(crate) fn routes_of<'a>(
        &'a self,
        objects: &'a BTreeSet<Target>,
    ) -> impl Iterator<Item = (&'a Listener, &'a Route, Option<&'a Vec<Arc<table::Action>>>)> {
        let positions = objects.iter().filter_map(|object| self.unpacked().objects.get(&*object.to_string()));
        positions.flatten().rev().filter_map(|position| {
            let table = &self.unpacked().table;
            let route = table.routes.get(*position)?;
            Some((table.listeners.get(route.listener)?, route, route.actions.and_then(|own| table.actions.get(own))))
        })
    }

    fn unpacked(&self) -> &Unpacked {
        self.unpacked.get_or_init(|| table::unpack(&self.packed).map(Unpacked::new).unwrap_or_default())
    }
}

/// The bytes that some packed JSON takes. What would be too large to unpack counts as too large for a fragment.
pub(crate) fn packed_size(packed: &str, json_size: usize) -> usize {
    packed.len().max(json_size.div_ceil(MAX_UNPACKED / Fragment::BUDGET))
}

fn lifted_lists(lists: &[Vec<Arc<table::Action>>]) -> Vec<Box<[Action]>> {
    lists.iter().map(|list| list.iter().filter_map(|action| lifted(action)).collect()).collect()
}

impl Unpacked {
    fn new(table: Table) -> Self {
        let (mut objects, mut paths) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (position, route) in table.routes.iter().enumerate() {
            objects.entry(route.object.clone()).or_default().push(position);
            paths.entry(route.r#match.path.prefix().into()).or_default().push(position);
        }
        Self { actions: lifted_lists(&table.actions), table, objects, paths }
    }

    fn route_of(&self, attachment: &Attachment, rule: &RouteRule) -> Option<&Route> {
        let positions = self.objects.get(&*attachment.target().to_string());
        self.routes_on(&attachment.listener.name, positions).find(|route| route.rule == rule.name)
    }

    fn routes_on<'a>(
        &'a self,
        listener: &str,
        positions: Option<&'a Vec<usize>>,
    ) -> impl Iterator<Item = &'a Route> + use<'a> {
        let listener = self.table.listeners.iter().position(|found| &*found.name == listener);
        let routes = positions.into_iter().flatten().filter_map(|position| self.table.routes.get(*position));
        routes.filter(move |route| Some(route.listener) == listener)
    }

    fn at(&self, position: Option<usize>) -> &[Action] {
        position.and_then(|position| self.actions.get(position)).map_or(&[], AsRef::as_ref)
    }
}

impl PartialEq for PackedTable {
    fn eq(&self, other: &Self) -> bool {
        self.packed == other.packed
    }
}

impl Eq for PackedTable {}

impl Serialize for PackedTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.packed.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PackedTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let packed = Arc::<str>::deserialize(deserializer)?;
        let is_sound = packed.is_empty() || table::is_sound(&packed);
        is_sound.then(|| Self::stored(packed)).ok_or_else(|| D::Error::custom("the table is damaged"))
    }
}
