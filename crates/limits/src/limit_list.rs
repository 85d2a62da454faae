//! Our entries in Limitador's one shared list: which are there and since when, and what the list should be.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Serialize;
use serde_json::value::RawValue;
use statute_object::{Digest, Meta, Union, Write};
use statute_policy::Shares;
use statute_status::Mode;

use crate::{
    LimitEntry,
    admission::{self, OverBudget, Request},
    assess::Wanted,
    entry::{LimitId, SHARED, effect, mode_of},
    leftovers::Stay,
    limitador::{self, Limitador, Listed, StoredLimitador, common_ends},
};

type Entries = Vec<Arc<LimitEntry>>;

/// The limits that some Gateway wants.
pub(crate) type WantedLimits = Union<LimitId, Wanted>;

/// The wanted limits of one Limitador namespace.
pub(crate) fn in_namespace<'a>(wanted: &'a WantedLimits, namespace: &'a Arc<str>) -> impl Iterator<Item = &'a LimitId> {
    let first = LimitId { namespace: namespace.clone(), identifier: Arc::default() };
    wanted.keys(first..).take_while(move |id| id.namespace == *namespace)
}

/// `Limitador.spec.limits`, with our entries by their limits.
pub(crate) struct LimitList {
    object: Arc<StoredLimitador>,
    /// Entries whose identifiers begin with this and a dot are ours.
    prefix: &'static str,
    pub(crate) ours: BTreeMap<LimitId, StoredLimit>,
    /// The bytes of each mode's entries.
    pub(crate) sizes: BTreeMap<Mode, usize>,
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
    pub(crate) over_budget: OverBudget,
}

impl LimitList {
    pub(crate) fn new(object: &Arc<StoredLimitador>, prefix: &'static str) -> Self {
        let sizes = [(Mode::Protect, 0), (Mode::Monitor, 0)].into();
        let mut list = Self { object: object.clone(), prefix, ours: BTreeMap::new(), sizes };
        list.replace(&[], entries(object));
        list
    }

    /// Takes in a later version of the same object, and returns the limits whose entries have changed.
    pub(crate) fn update(&mut self, object: &Arc<StoredLimitador>) -> Vec<LimitId> {
        let earlier = std::mem::replace(&mut self.object, object.clone());
        if Arc::ptr_eq(&earlier, object) {
            return Vec::new();
        }
        let (old, new) = (entries(&earlier), entries(object));
        let (start, end) = common_ends(old, new, PartialEq::eq);
        let middle = |all: &'_ [Arc<Listed>]| start..all.len() - end;
        self.replace(old.get(middle(old)).unwrap_or_default(), new.get(middle(new)).unwrap_or_default())
    }

    fn replace(&mut self, removed: &[Arc<Listed>], added: &[Arc<Listed>]) -> Vec<LimitId> {
        let mut touched: BTreeMap<LimitId, Entries> = BTreeMap::new();
        for (listed, is_added) in removed.iter().map(|one| (one, false)).chain(added.iter().map(|one| (one, true))) {
            let (entry, total) = (&listed.entry, self.sizes.entry(mode_of(&listed.entry.namespace)).or_default());
            *total = if is_added { *total + entry.size() } else { total.saturating_sub(entry.size()) };
            let Some(id) = self.id_of(entry) else { continue };
            let entries = touched.entry(id).or_insert_with_key(|id| self.held(id).to_vec());
            if is_added {
                entries.push(entry.clone());
            } else if let Some(position) = entries.iter().position(|held| held == entry) {
                entries.remove(position);
            }
        }
        let mut changed = Vec::new();
        for (id, mut entries) in touched {
            sort(&mut entries);
            entries.shrink_to_fit();
            if entries == self.held(&id) {
                continue;
            }
            if entries.is_empty() {
                self.ours.remove(&id);
            } else {
                let (effect, generation) = (effect(entries.iter().map(AsRef::as_ref)), self.meta().generation);
                self.ours.insert(id.clone(), StoredLimit { entries, effect, generation });
            }
            changed.push(id);
        }
        changed
    }

    fn id_of(&self, entry: &LimitEntry) -> Option<LimitId> {
        let identifier =
            entry.identifier().filter(|own| own.split_once('.').is_some_and(|(found, _)| found == self.prefix))?;
        Some(LimitId { namespace: entry.namespace.clone(), identifier: identifier.into() })
    }

    fn held(&self, id: &LimitId) -> &[Arc<LimitEntry>] {
        self.ours.get(id).map_or(&[], |held| &held.entries)
    }

    pub(crate) fn meta(&self) -> &Meta {
        &self.object.0.meta
    }

    pub(crate) fn limitador(&self) -> Option<&Limitador> {
        self.object.0.readable()
    }

    pub(crate) fn gives_headers(&self) -> bool {
        let spec = self.limitador().and_then(|limitador| limitador.spec.as_ref());
        spec.and_then(|spec| spec.rate_limit_headers.as_deref()).is_some_and(|form| form != "NONE")
    }

    /// Whether the list has entries of a limit that is no longer wanted, or not with those counters.
    pub(crate) fn has_leftover(&self, id: &LimitId, wanted: Option<&Wanted>) -> bool {
        self.held(id).iter().any(|entry| wanted.is_none_or(|wanted| !wanted.counts_as(entry)))
    }

    /// Whether a route that gets this limit could have another of the list's so far.
    pub(crate) fn may_replace(&self, id: &LimitId, wanted: &Wanted) -> bool {
        let from = |namespace: Arc<str>| {
            self.ours.range(LimitId { namespace, identifier: Arc::default() }..).map(|(id, _)| id)
        };
        let mut beside = from(id.namespace.clone()).take_while(|other| other.namespace == id.namespace);
        beside.any(|other| other != id)
            || self.has_leftover(id, Some(wanted))
            || [Some(id), from(SHARED.into()).next()].into_iter().flatten().any(|one| one.namespace.starts_with(SHARED))
    }

    /// Whether a Gateway's own limit has come to a route since this one did.
    fn precedes_gateways(&self, id: &LimitId, wanted: &WantedLimits) -> bool {
        let generation = |id| self.ours.get(id).map_or(i64::MAX, |held| held.generation);
        in_namespace(wanted, &id.namespace)
            .any(|other| wanted.get(other).is_some_and(|own| own.is_gateways) && generation(other) >= generation(id))
    }

    /// Whether the gateway can refer to this limit: the list has it, with these counters.
    pub(crate) fn can_count(&self, id: &LimitId, wanted: &Wanted) -> bool {
        self.held(id).iter().any(|entry| wanted.counts_as(entry))
    }

    /// Plans the list, given every limit that may not be stored as it is wanted. Of our entries that are not wanted, those
    /// stay for which `stays` says so.
    pub(crate) fn plan(
        &self,
        (wanted, open): (&WantedLimits, &BTreeSet<LimitId>),
        shares: &Shares,
        mut stays: impl FnMut(&LimitId, &LimitEntry) -> Option<Stay>,
    ) -> Plan {
        let (mut changes, mut next, mut sizes) = (BTreeMap::new(), BTreeMap::new(), self.sizes.clone());
        let mut serving = BTreeSet::new();
        for id in open {
            // An entry with other counters is a different limit to Limitador, and the filter may still use it.
            let (held, wanted) = (self.held(id), wanted.get(id));
            let left = held.iter().filter(|entry| wanted.is_none_or(|wanted| !wanted.counts_as(entry)));
            let staying = left.filter(|entry| {
                stays(id, entry).inspect(|stay| serving.extend((*stay == Stay::Serving).then_some(id))).is_some()
            });
            let mut entries: Vec<_> =
                staying.chain(wanted.iter().flat_map(|wanted| &*wanted.entries)).cloned().collect();
            sort(&mut entries);
            if entries != held {
                *sizes.entry(mode_of(&id.namespace)).or_default() += size(&entries).saturating_sub(size(held));
                if wanted.is_some() { &mut next } else { &mut changes }.insert(id, entries);
            }
        }
        let (mut evicted, mut over_budget) = (Vec::new(), OverBudget::new());
        if !admission::all_fit(&sizes, shares) {
            let ids = self.ours.keys().chain(wanted.keys(..).filter(|id| !self.ours.contains_key(id)));
            let requests = ids.map(|id| {
                let held = size(changes.get(id).map_or(self.held(id), Vec::as_slice));
                let is_giving_way =
                    wanted.get(id).is_none() && serving.contains(id) && self.precedes_gateways(id, wanted);
                Request {
                    id,
                    wanted: wanted.get(id),
                    is_giving_way,
                    held,
                    next: next.get(id).map_or(held, |entries| size(entries)),
                }
            });
            let all = entries(&self.object).iter().map(|listed| &listed.entry);
            let others: Vec<_> = all.filter(|entry| self.id_of(entry).is_none()).cloned().collect();
            (evicted, over_budget) = admission::admit(requests.collect(), &others, shares);
        }
        changes.extend(next.into_iter().filter(|(id, _)| !over_budget.contains_key(id)));
        changes.extend(evicted.into_iter().map(|id| (id, Vec::new())));
        Plan { write: (!changes.is_empty()).then(|| self.write(&changes)), over_budget }
    }

    fn write(&self, changes: &BTreeMap<&LimitId, Entries>) -> Write {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Item<'a> {
            Stored(&'a RawValue),
            New(&'a LimitEntry),
        }
        let namespaces: BTreeSet<_> = changes.keys().map(|id| &id.namespace).collect();
        let is_replaced = |entry: &LimitEntry| {
            namespaces.contains(&entry.namespace) && self.id_of(entry).is_some_and(|id| changes.contains_key(&id))
        };
        let kept = entries(&self.object).iter().filter(|listed| !is_replaced(&listed.entry));
        let new = changes.values().flatten().map(|entry| (entry, Item::New(entry)));
        let mut list: Vec<_> = kept.map(|listed| (&listed.entry, Item::Stored(&listed.json))).chain(new).collect();
        list.sort_by(|(one, _), (other, _)| one.position().cmp(&other.position()));
        let list: Vec<_> = list.into_iter().map(|(_, item)| item).collect();
        // A patch cannot add a field to a spec that is not there.
        if self.limitador().is_some_and(|limitador| limitador.spec.is_some()) {
            Write::replace(limitador::RESOURCE, self.meta(), "/spec/limits", &list)
        } else {
            Write::replace(limitador::RESOURCE, self.meta(), "/spec", &BTreeMap::from([("limits", list)]))
        }
    }
}

fn entries(object: &StoredLimitador) -> &[Arc<Listed>] {
    object.0.readable().map_or(&[], Limitador::entries)
}

fn size(entries: &[Arc<LimitEntry>]) -> usize {
    entries.iter().map(|entry| entry.size()).sum()
}

fn sort(entries: &mut [Arc<LimitEntry>]) {
    entries.sort_by(|one, other| one.position().cmp(&other.position()));
}
