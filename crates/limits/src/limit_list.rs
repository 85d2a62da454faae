//! Our entries in Limitador's one shared list: which are there and since when, and what the list should be.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Body, Digest, Object, Write};
use statute_status::Mode;

use crate::{
    LimitEntry,
    assess::{Wanted, mode_of},
    entry::{LimitId, effect},
    limitador::Limitador,
};

/// The most bytes of the list's entries of one mode. The operator copies it into a ConfigMap, which holds 1 MiB, and
/// checks no size. Monitor policies have a part of their own, so that they never take a protect policy's room.
pub(crate) fn budget(mode: Mode) -> usize {
    if mode == Mode::Monitor { 200_000 } else { 800_000 }
}

type Entries = Vec<Arc<LimitEntry>>;

/// `Limitador.spec.limits`, split into our entries and other writers'.
pub(crate) struct LimitList {
    pub(crate) object: Arc<Object<Limitador>>,
    pub(crate) ours: BTreeMap<LimitId, StoredLimit>,
    others: Entries,
}

pub(crate) struct StoredLimit {
    pub(crate) entries: Entries,
    pub(crate) effect: Digest,
    /// The generation in which we first saw these entries as they are.
    pub(crate) generation: i64,
}

/// What to do about the list.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) write: Option<Write>,
    /// The limits that would take it past its budget.
    pub(crate) over_budget: BTreeSet<LimitId>,
}

impl LimitList {
    /// Splits a version of the list. Entries whose identifiers begin with `prefix` and a dot are ours.
    pub(crate) fn new(object: Arc<Object<Limitador>>, prefix: &str, previous: Option<Self>) -> Self {
        let previous = previous.filter(|previous| previous.object.meta.uid == object.meta.uid);
        let mut earlier = match previous {
            Some(previous) if previous.object.meta.generation == object.meta.generation => {
                return Self { object, ..previous };
            }
            previous => previous.map(|previous| previous.ours).unwrap_or_default(),
        };
        let mut groups: BTreeMap<LimitId, Entries> = BTreeMap::new();
        let mut others = Vec::new();
        for entry in
            object.readable().and_then(|limitador| limitador.spec.as_ref()).into_iter().flat_map(|spec| &spec.limits)
        {
            match entry
                .identifier()
                .filter(|identifier| identifier.split_once('.').is_some_and(|(found, _)| found == prefix))
            {
                Some(identifier) => groups
                    .entry(LimitId { namespace: entry.namespace.clone(), identifier: identifier.into() })
                    .or_default()
                    .push(entry.clone()),
                None => others.push(entry.clone()),
            }
        }
        let ours = groups.into_iter().map(|(id, mut entries)| {
            sort(&mut entries);
            let (effect, generation) = match earlier.remove(&id) {
                Some(held) if held.entries == entries => (held.effect, held.generation),
                _ => (effect(entries.iter().map(AsRef::as_ref)), object.meta.generation),
            };
            (id, StoredLimit { entries, effect, generation })
        });
        Self { ours: ours.collect(), others, object }
    }

    /// Whether the gateway can refer to this limit: the list has it, with these counters.
    pub(crate) fn can_count(&self, id: &LimitId, wanted: &Wanted) -> bool {
        let mut held = self.ours.get(id).into_iter().flat_map(|held| &held.entries);
        held.any(|entry| wanted.entries.first().is_some_and(|first| first.variables == entry.variables))
    }

    /// Plans the list. Of our entries that are not wanted, those stay for which `stays` says so.
    ///
    /// Limitador deletes the counters of an entry that is absent for even one reload. So what is there is never
    /// evicted to make room, and new limits are admitted oldest policy first.
    pub(crate) fn plan(
        &self,
        wanted: &BTreeMap<&LimitId, &Wanted>,
        mut stays: impl FnMut(&LimitId, &LimitEntry) -> bool,
    ) -> Plan {
        let held = |id: &LimitId| self.ours.get(id).map_or(&[][..], |held| &held.entries);
        let mut changes: BTreeMap<&LimitId, Entries> = BTreeMap::new();
        for (id, held) in self.ours.iter().filter(|(id, _)| !wanted.contains_key(id)) {
            let staying: Vec<_> = held.entries.iter().filter(|entry| stays(id, entry)).collect();
            if staying.len() < held.entries.len() {
                changes.insert(id, staying.into_iter().cloned().collect());
            }
        }
        let mut differing: Vec<_> = wanted.iter().filter(|(id, wanted)| wanted.entries != held(id)).collect();
        if differing.is_empty() && changes.is_empty() {
            return Plan { write: None, over_budget: BTreeSet::new() };
        }

        let size = |entries: &[Arc<LimitEntry>]| entries.iter().map(|entry| entry.size()).sum::<usize>();
        let mut totals: BTreeMap<Mode, usize> = BTreeMap::new();
        for entry in
            self.others.iter().chain(self.ours.iter().flat_map(|(id, held)| changes.get(id).unwrap_or(&held.entries)))
        {
            *totals.entry(mode_of(&entry.namespace)).or_default() += entry.size();
        }
        let mut over_budget = BTreeSet::new();
        differing.sort_by_key(|(_, wanted)| wanted.source.seniority());
        for (id, wanted) in differing {
            // An entry with other counters is a different limit to Limitador, and the filter may still use it.
            let is_other = |entry: &&Arc<LimitEntry>| wanted.entries.iter().all(|new| new.variables != entry.variables);
            let mut entries: Vec<_> = held(id)
                .iter()
                .filter(is_other)
                .filter(|entry| stays(id, entry))
                .chain(&wanted.entries)
                .cloned()
                .collect();
            sort(&mut entries);
            let total = totals.entry(mode_of(&id.namespace)).or_default();
            let grown = *total + size(&entries) - size(held(id));

            if grown > budget(wanted.source.mode).max(*total) {
                over_budget.insert((*id).clone());
            } else if entries != held(id) {
                *total = grown;
                changes.insert(id, entries);
            }
        }
        Plan { write: (!changes.is_empty()).then(|| self.write(&changes)), over_budget }
    }

    fn write(&self, changes: &BTreeMap<&LimitId, Entries>) -> Write {
        let unchanged =
            self.ours.iter().filter(|(id, _)| !changes.contains_key(id)).flat_map(|(_, held)| &held.entries);
        let mut list: Vec<_> = self.others.iter().chain(unchanged).chain(changes.values().flatten()).collect();
        list.sort_by_key(|entry| entry.position());
        // A patch cannot add a field to a spec that is not there.
        if self.object.readable().is_some_and(|limitador| limitador.spec.is_some()) {
            Write::replace(Limitador::RESOURCE, &self.object.meta, "/spec/limits", &list)
        } else {
            Write::replace(Limitador::RESOURCE, &self.object.meta, "/spec", &BTreeMap::from([("limits", list)]))
        }
    }
}

fn sort(entries: &mut [Arc<LimitEntry>]) {
    entries.sort_by(|one, other| one.position().cmp(&other.position()));
}
