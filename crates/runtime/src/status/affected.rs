//! The `kuadrant.io/<Kind>Affected` conditions on Gateways, ListenerSets and routes. They are best effort, and hold up nothing else.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use jiff::Timestamp;

use statute_object::{Body, Digest, Key, Meta, Resource, Write};
use statute_policy::{Cache, MarkAffected, PolicyKind, Selection, Watches, cache::Entry};
use statute_status::{Mode, ScopePath, Target, Verdict};
use statute_topology::{Gateway, GrpcRoute, HttpRoute, ListenerSet};
use tokio::time::Instant;

use crate::{
    cache::packed::{Dictionary, Packed, status_of},
    status::{
        affected_edit::{ConditionEditor, Place, Wanted},
        due_queue::DueQueue,
    },
    write::outcome::WriteOutcome,
};

/// After writing the same marks this often, we leave the object alone until they or its spec change. Envoy Gateway wipes
/// them whenever it writes, and on a route leaves a copy of its own entry each time.
const ATTEMPTS: u32 = 5;
/// The wait before the second attempt. Each later one is four times as long.
const FIRST_WAIT: Duration = Duration::from_secs(1);

/// The status of a Gateway or a route.
pub(crate) struct TargetStatus {
    resource_version: String,
    generation: i64,
    status: Packed,
}

impl PartialEq for TargetStatus {
    fn eq(&self, other: &Self) -> bool {
        self.resource_version == other.resource_version
    }
}

impl Entry for TargetStatus {
    const LOGS_CHANGES: bool = true;
    const WAKES: bool = false;

    fn decode(meta: Meta, json: &str, _previous: Option<&Self>) -> Self {
        static DICTIONARY: Dictionary = Dictionary::new();
        let status = status_of(json).unwrap_or("{}");
        let status = Packed::new(status, &DICTIONARY, status.contains("\"parents\"") && status.contains("Affected"));
        Self { resource_version: meta.resource_version, generation: meta.generation, status }
    }
}

/// The objects that a kind may mark.
pub(crate) type TargetStatuses = Vec<(Resource, Cache<TargetStatus>)>;

pub(crate) fn watch<K: PolicyKind>(mark_affected: MarkAffected, watches: &mut Watches) -> TargetStatuses {
    let all = [Gateway::RESOURCE, ListenerSet::RESOURCE, HttpRoute::RESOURCE, GrpcRoute::RESOURCE].into_iter();
    let marked = all.filter(|resource| mark_affected != MarkAffected::None && K::TARGETS.contains(&resource.kind));
    marked.map(|resource| (resource, watches.add(resource, Selection::default()))).collect()
}

/// An object, with the position of its type among the [`TargetStatuses`].
type Address = (usize, Key);

type ConditionPlace = Rc<(Address, Place)>;

struct Attempts {
    /// Of the marks, and the object's generation.
    aim: Digest,
    count: u32,
    next: Instant,
}

pub(crate) struct AffectedConditions<'a> {
    condition: String,
    kind: &'static str,
    mark_affected: MarkAffected,
    objects: &'a TargetStatuses,
    by_policy: BTreeMap<Key, Box<[ConditionPlace]>>,
    by_object: BTreeSet<(ConditionPlace, Key)>,
    /// The objects to look at as soon as there is time, and those that wait for another attempt.
    changed: BTreeSet<Address>,
    retries: DueQueue<Address>,
    attempts: BTreeMap<Address, Attempts>,
}

impl<'a> AffectedConditions<'a> {
    pub(crate) fn new(kind: &'static str, mark_affected: MarkAffected, objects: &'a TargetStatuses) -> Self {
        let all = objects.iter().enumerate().flat_map(|(position, (_, cache))| {
            cache.all().keys().map(|key| (position, key.clone())).collect::<Vec<_>>()
        });
        Self {
            condition: format!("kuadrant.io/{kind}Affected"),
            kind,
            mark_affected,
            objects,
            by_policy: [].into(),
            by_object: [].into(),
            changed: all.collect(),
            retries: DueQueue::new(),
            attempts: [].into(),
        }
    }

    /// Takes in a policy's new verdict, or its deletion. A mark that is there outlasts an edit that is being confirmed.
    pub(crate) fn update<R>(&mut self, policy: &Key, verdict: Option<&Verdict<R>>) {
        let before = BTreeSet::from_iter(self.by_policy.remove(policy).unwrap_or_default());
        let mut now = BTreeSet::new();
        if let Some(verdict) = verdict.filter(|verdict| verdict.policy().mode == Mode::Protect) {
            for (path, confirmed) in verdict.programs() {
                let positions = self.positions(&verdict.policy().targets, path);
                now.extend(
                    positions.filter_map(|position| before.get(&position).cloned().or(confirmed.then_some(position))),
                );
            }
        }
        for position in before.symmetric_difference(&now) {
            let mark = (position.clone(), policy.clone());
            if now.contains(position) {
                self.by_object.insert(mark);
            } else {
                self.by_object.remove(&mark);
            }
            self.changed.insert(position.0.clone());
        }
        self.by_policy.extend((!now.is_empty()).then(|| (policy.clone(), now.into_iter().collect())));
    }

    fn positions<'b>(&'b self, targets: &'b [Target], path: &'b [Target]) -> impl Iterator<Item = ConditionPlace> + 'b {
        let route = path.route().filter(|_| self.mark_affected == MarkAffected::All);
        path.iter().filter(|target| targets.contains(target)).chain(route).filter_map(|target| {
            let position = self.objects.iter().position(|(resource, _)| resource.kind == target.kind)?;
            let place = if target.is_route() {
                Place::Under(path.gateway()?.object.clone())
            } else {
                target.section.clone().map_or(Place::Whole, Place::Listener)
            };
            Some(Rc::new(((position, target.object.clone()), place)))
        })
    }

    pub(crate) fn notice_changes(&mut self) {
        for (position, (_, cache)) in self.objects.iter().enumerate() {
            self.changed.extend(cache.take_changes().into_iter().map(|key| (position, key)));
        }
    }

    /// When to ask [`Self::next`] again, once it has had nothing.
    pub(crate) fn due(&self) -> Option<Instant> {
        self.retries.due()
    }

    /// The next write that is due.
    pub(crate) fn next(&mut self, now: Instant) -> Option<Write> {
        while let Some(address) = self.changed.pop_first().or_else(|| self.retries.pop(now)) {
            if let Some(write) = self.plan(&address, now) {
                return Some(write);
            }
        }
        None
    }

    /// A conflict or a throttled write counts as no attempt. After a success, the watch brings the object back to the queue.
    pub(crate) fn finish(&mut self, write: &Write, outcome: &WriteOutcome, now: Instant) {
        let position = self.objects.iter().position(|(resource, _)| *resource == write.address.resource);
        let address = (position.unwrap_or_default(), write.address.key.clone());
        let Some(attempts) = self.attempts.get_mut(&address).filter(|_| *outcome != WriteOutcome::Done) else {
            return;
        };
        let pause = match outcome {
            WriteOutcome::Stale => Some(FIRST_WAIT / 10),
            WriteOutcome::Throttled(pause) => Some(*pause),
            _ => None,
        };
        if let Some(pause) = pause {
            (attempts.count, attempts.next) = (attempts.count.saturating_sub(1), now + pause);
        }
        self.retries.push(address, attempts.next);
    }

    fn wanted(&self, address: &Address) -> Wanted {
        let affected = self.by_object.range((Rc::new((address.clone(), Place::Whole)), Key::default())..);
        let mut wanted = Wanted::new();
        for (position, policy) in affected.take_while(|(position, _)| position.0 == *address) {
            wanted.entry(position.1.clone()).or_default().insert(policy.clone());
        }
        wanted
    }

    fn plan(&mut self, address: &Address, now: Instant) -> Option<Write> {
        let (resource, cache) = self.objects.get(address.0)?;
        let stored = cache.get(&address.1).map(|stored| (stored.status.json(), stored));
        let wanted = self.wanted(address);
        let Some((status, stored)) =
            stored.filter(|(status, _)| !wanted.is_empty() || status.contains(&self.condition))
        else {
            self.attempts.remove(address);
            return None;
        };
        let editor = ConditionEditor {
            condition: &self.condition,
            kind: self.kind,
            generation: stored.generation,
            now: Timestamp::now(),
        };
        let status = editor.edit(&status, &wanted)?;

        let aim = Digest::of(&(wanted.iter().collect::<Vec<_>>(), stored.generation));
        let attempts = self.attempts.entry(address.clone()).or_insert(Attempts { aim, count: 0, next: now });
        if attempts.aim != aim {
            *attempts = Attempts { aim, count: 0, next: now };
        }
        if attempts.count >= ATTEMPTS {
            return None;
        }
        if now < attempts.next {
            self.retries.push(address.clone(), attempts.next);
            return None;
        }
        attempts.next = now + FIRST_WAIT * 4_u32.pow(attempts.count);
        attempts.count += 1;
        let meta = Meta { resource_version: stored.resource_version.clone(), ..Meta::ours(&address.1) };
        Some(Write::status(*resource, &meta, &status))
    }
}
