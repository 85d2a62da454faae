//! The latest verdict on each policy, and the queue of statuses that may need writing.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use statute_object::{Digest, Key, Meta, Write};
use statute_policy::{Cache, FullStatus, PolicyKind, Report};
use statute_status::{ConditionType, Confirmed, Phase, Policy, PolicyStatus, Reason, Verdict};
use tokio::time::Instant;
use tracing::Span;

use crate::{
    cache::stored_policy::StoredPolicy,
    status::{affected::AffectedConditions, due_queue::DueQueue, events::Notice},
    telemetry::logs_and_traces::PER_POLICY,
    write::{
        backoff::{NextAttempt, WriteBackoff},
        outcome::WriteOutcome,
    },
};

/// A status that stays `Pending` is rewritten at most this often. With prompt backends the steps on the way to
/// `Programmed` then cost no write.
const PENDING_INTERVAL: Duration = Duration::from_secs(1);

/// There is a backlog while so many statuses wait, and the work has moved on within this time. `Pending` is then held back, for
/// at most the last, since writing it would only keep the API server from what ends it.
const BACKLOG: usize = 32;
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_HOLD: Duration = Duration::from_mins(1);

pub(crate) struct StatusQueue<K: PolicyKind> {
    stored: Cache<StoredPolicy<K>>,
    entries: BTreeMap<Key, Box<StatusEntry<K>>>,
    legacy_enforced: bool,
    queue: DueQueue<Key>,
    backoff: WriteBackoff,
    started: Instant,
    progressed: Instant,
}

struct StatusEntry<K: PolicyKind> {
    verdict: Verdict<K::Rule>,
    details: K::Details,
    confirmed: Confirmed,
    /// The span in which the verdict was reached, until its status is written.
    cause: Span,
    written: Option<Instant>,
    /// The digest of the status that was last sent for this verdict.
    sent: Option<Digest>,
    /// The time in that status, until it is stored. With a later one, a retry would pass for a new write.
    sent_time: Option<Timestamp>,
    hold: Option<Hold>,
    /// When this generation was first seen, until it is reported as programmed.
    unprogrammed_since: Option<Instant>,
}

/// A backlog is keeping a status back.
#[derive(Clone, Copy)]
struct Hold {
    since: Instant,
    /// Whether it is known that the verdict and the stored status still let it wait.
    is_checked: bool,
}

/// A status write, and what follows if it succeeds.
pub(crate) struct StatusWrite {
    pub(crate) write: Write,
    pub(crate) cause: Span,
    pub(crate) policy: Meta,
    pub(crate) event: Option<Notice>,
    active: bool,
}

impl<K: PolicyKind> StatusEntry<K> {
    fn new(verdict: Verdict<K::Rule>, details: K::Details, confirmed: Confirmed) -> Self {
        Self {
            verdict,
            details,
            confirmed,
            cause: Span::none(),
            written: None,
            sent: None,
            sent_time: None,
            hold: None,
            unprogrammed_since: None,
        }
    }

    /// Takes in another verdict. If that differs, returns what has happened to the policy.
    fn update(&mut self, mut verdict: Verdict<K::Rule>, details: K::Details) -> Option<&'static str> {
        self.confirmed.apply(&mut verdict);
        let (old, old_details) =
            (std::mem::replace(&mut self.verdict, verdict), std::mem::replace(&mut self.details, details));
        if old == self.verdict && old_details == self.details {
            return None;
        }
        (self.sent, self.sent_time) = (None, None);
        self.recheck_hold();
        Some(if old.policy().meta.generation == self.verdict.policy().meta.generation { "affected" } else { "edited" })
    }

    fn recheck_hold(&mut self) {
        self.hold.iter_mut().for_each(|hold| hold.is_checked = false);
    }

    fn status(&self, old: Option<&PolicyStatus>, legacy_enforced: bool, time: Timestamp) -> PolicyStatus {
        let mut new = self.verdict.status(K::RESOURCE.kind, old, time);
        new.conditions.retain(|condition| !K::LEFTOVER_CONDITIONS.contains(&condition.r#type.as_str()));
        if legacy_enforced { new.with_enforced(old, time) } else { new }
    }

    /// When `new` may replace `old`, if that is not at once.
    fn earliest(&self, old: &PolicyStatus, new: &PolicyStatus, started: Instant) -> Option<Instant> {
        if new.phase != Some(Phase::Pending) || old.observed_generation != new.observed_generation {
            return None;
        }
        // A new leader has not heard from the backends' replicas yet, so an active status gets that time too.
        let awaits_replicas =
            new.reason(ConditionType::ConfigurationUpToDate) == Some(Reason::ConfigurationVersionMatch);
        let since =
            if old.phase == new.phase { self.written } else { (old.is_active() && awaits_replicas).then_some(started) };
        since.map(|since| since + PENDING_INTERVAL)
    }
}

impl<K: PolicyKind> StatusQueue<K> {
    pub(crate) fn new(stored: Cache<StoredPolicy<K>>, legacy_enforced: bool) -> Self {
        Self {
            stored,
            legacy_enforced,
            entries: BTreeMap::new(),
            queue: DueQueue::new(),
            backoff: WriteBackoff::default(),
            started: Instant::now(),
            progressed: Instant::now(),
        }
    }

    /// Takes in the verdicts of a pass, and queues those that are new.
    pub(crate) fn record(
        &mut self,
        mut report: Report<K>,
        affected: &mut AffectedConditions<'_>,
        cause: &Span,
        now: Instant,
    ) {
        for (key, mut verdict) in report.verdicts {
            let (details, policy) = (report.details.remove(&key).unwrap_or_default(), verdict.policy().clone());
            let meta = &policy.meta;
            let event = if let Some(entry) =
                self.entries.get_mut(&key).filter(|entry| entry.verdict.policy().meta.uid == meta.uid)
            {
                entry.update(verdict, details)
            } else {
                let status = self.stored.get(&key).and_then(|stored| stored.status());
                let mut confirmed = Confirmed::recall(&verdict, status.as_ref());
                confirmed.apply(&mut verdict);
                self.entries.insert(key.clone(), Box::new(StatusEntry::new(verdict, details, confirmed)));
                Some("seen")
            };
            let Some((event, entry)) = event.zip(self.entries.get_mut(&key)) else { continue };
            let generation = meta.generation;
            if event != "affected" {
                let judged = self.stored.get(&key).and_then(|stored| stored.summary.observed_generation);
                entry.unprogrammed_since = (judged != Some(generation)).then_some(now);
            }
            entry.cause = tracing::debug_span!(target: PER_POLICY, parent: cause, "judge", policy = %K::RESOURCE.at(key.clone()), generation, event);
            affected.update(&key, Some(&entry.verdict));
            self.progressed = Instant::now();
            self.enqueue(key, now);
        }
    }

    /// Forgets every policy but these, which are sorted by their keys. While the verdict on a new one is withheld, one that
    /// is gone may stay as long.
    pub(crate) fn keep_only(&mut self, policies: &[Arc<Policy<K::Rule>>], affected: &mut AffectedConditions<'_>) {
        if self.entries.len() <= policies.len() {
            return;
        }
        let is_gone = |key: &Key, _: &mut _| policies.binary_search_by(|policy| policy.key.cmp(key)).is_err();
        for (key, _) in self.entries.extract_if(.., is_gone) {
            affected.update::<K::Rule>(&key, None);
            self.backoff.forget(&K::RESOURCE.at(key));
        }
    }

    /// Queues the policies whose stored status may have changed.
    pub(crate) fn notice_changes(&mut self, now: Instant) {
        for key in self.stored.take_changes() {
            self.entries.get_mut(&key).into_iter().for_each(|entry| entry.recheck_hold());
            self.enqueue(key, now);
        }
    }

    /// When the first policy in the queue is due.
    pub(crate) fn due(&self) -> Option<Instant> {
        self.queue.due()
    }

    pub(crate) fn depth(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn note_progress(&mut self, now: Instant) {
        self.progressed = now;
    }

    pub(crate) fn has_backlog(&self, now: Instant) -> bool {
        self.queue.len() >= BACKLOG && now < self.progressed + PROGRESS_TIMEOUT
    }

    /// The next status to write, of those that were due by `cutoff`. `time` is for the conditions that change.
    pub(crate) fn next(&mut self, cutoff: Instant, now: Instant, time: Timestamp) -> Option<StatusWrite> {
        while let Some(key) = self.queue.pop(cutoff) {
            let Some(planned) = self.plan(&key, now, time) else { continue };
            match self.backoff.next_attempt(&planned.write, now) {
                NextAttempt::Now => {
                    self.backoff.start(&planned.write);
                    return Some(planned);
                }
                NextAttempt::At(later) => self.enqueue(key, later),
                // It is queued again when the write under way ends.
                NextAttempt::Busy => {}
            }
        }
        None
    }

    /// Notes how a write ended. If it first reported a generation as programmed, returns how long that took.
    pub(crate) fn finish(&mut self, sent: &StatusWrite, outcome: &WriteOutcome, now: Instant) -> Option<Duration> {
        let key = &sent.write.address.key;
        self.backoff.finish(&sent.write, outcome, now);
        self.enqueue(key.clone(), now);
        let Some(entry) = self.entries.get_mut(key) else {
            self.backoff.forget(&sent.write.address);
            return None;
        };
        if *outcome != WriteOutcome::Done {
            return None;
        }
        entry.written = Some(now);
        if sent.active {
            self.progressed = now;
        }
        let current = entry.verdict.policy().meta.generation == sent.policy.generation;
        entry.unprogrammed_since.take_if(|_| sent.active && current).map(|since| now - since)
    }

    fn enqueue(&mut self, key: Key, due: Instant) {
        if self.entries.contains_key(&key) {
            self.queue.push(key, due);
        }
    }

    fn plan(&mut self, key: &Key, now: Instant, time: Timestamp) -> Option<StatusWrite> {
        let (has_backlog, again) = (self.has_backlog(now), self.progressed + PROGRESS_TIMEOUT);
        let entry = self.entries.get_mut(key)?;
        let may_hold = has_backlog && entry.hold.is_none_or(|hold| now < hold.since + LONGEST_HOLD);
        if let Some(hold) = &mut entry.hold {
            hold.is_checked &= may_hold;
        }
        if entry.hold.is_some_and(|hold| hold.is_checked) {
            self.enqueue(key.clone(), again);
            return None;
        }
        // A verdict on another generation is about to be replaced by the next pass.
        let stored = self.stored.get(key).filter(|stored| stored.policy.meta == entry.verdict.policy().meta)?;
        let old = stored.status();
        let old = old.as_ref();
        // Making a status takes as long as the policy has scopes, so the one that the watch brings back is not made again.
        let echo = old.filter(|old| entry.sent.is_some_and(|sent| sent == Digest::of(old)));
        let time = entry.sent_time.unwrap_or(time);
        let new = echo.map_or_else(|| Cow::Owned(entry.status(old, self.legacy_enforced, time)), Cow::Borrowed);
        let none = K::Details::default();
        let details =
            if new.reason(ConditionType::Accepted) == Some(Reason::Accepted) { &entry.details } else { &none };
        // The status and the generation come from one version of the policy. So a status that claims a later generation
        // is not a newer one to give way to: it was restored from a backup.
        if old == Some(&*new) && stored.details() == *details {
            let address = K::RESOURCE.at(key.clone());
            (entry.cause, entry.hold, entry.sent_time) = (Span::none(), None, None);
            // Its write has landed, and the answer was lost.
            entry.unprogrammed_since.take_if(|_| new.is_active() && !self.backoff.is_under_way(&address));
            self.backoff.forget(&address);
            return None;
        }
        // A status that says this generation is in force must not stand once it is not.
        let misleads = old.is_some_and(|old| old.is_active() && old.observed_generation == new.observed_generation);
        if may_hold && new.phase == Some(Phase::Pending) && !misleads {
            entry.hold = Some(Hold { since: entry.hold.map_or(now, |hold| hold.since), is_checked: true });
            self.enqueue(key.clone(), again);
            return None;
        }
        if let Some(later) = old.and_then(|old| entry.earliest(old, &new, self.started)).filter(|later| now < *later) {
            self.enqueue(key.clone(), later);
            return None;
        }
        let policy = stored.meta();
        let write = Write::status(K::RESOURCE, &policy, &FullStatus::new(&new, details));
        (entry.sent, entry.sent_time) = (Some(Digest::of(&new)), Some(time));
        Some(StatusWrite {
            write,
            cause: entry.cause.clone(),
            policy,
            event: Notice::between(old, &new),
            active: new.is_active(),
        })
    }
}

#[cfg(test)]
mod tests {
    use bannerpolicy::BannerPolicy;
    use serde_json::json;
    use statute_object::Store;
    use statute_policy::{Coverage, MarkAffected, Selection, Watches};
    use statute_status::{Evidence, Gap, PolicyIndex, Scope};

    use super::*;

    const KIND: &str = BannerPolicy::RESOURCE.kind;
    const TIME: Timestamp = Timestamp::UNIX_EPOCH;

    /// Some policies that have been judged, each on a Gateway of its own.
    struct Fixture {
        store: Store,
        watches: Watches,
        queue: StatusQueue<BannerPolicy>,
        now: Instant,
    }

    impl Fixture {
        fn new(count: usize, gap: Option<&Gap>) -> Self {
            let mut watches = Watches::default();
            let queue = StatusQueue::new(watches.add(BannerPolicy::RESOURCE, Selection::default()), false);
            let mut own = Self { store: Store::default(), watches, queue, now: Instant::now() };
            (0..count).for_each(|number| own.put(number, None));
            let policies: Vec<_> = own.queue.stored.all().values().map(|stored| stored.policy.clone()).collect();
            let index = PolicyIndex::new(policies.clone(), |_| true);
            let scopes = policies.iter().map(|policy| Scope::new(policy.targets.clone(), Digest::default()));
            let outcomes: Vec<_> = scopes.map(|scope| Arc::new(index.outcome(&scope))).collect();
            let report =
                Report::new(index.verdicts(&outcomes, |_| Evidence::everywhere(gap.cloned())), Coverage::default());
            let targets = Vec::new();
            own.queue.record(
                report,
                &mut AffectedConditions::new(KIND, MarkAffected::None, &targets),
                &Span::none(),
                own.now,
            );
            own
        }

        fn put(&mut self, number: usize, status: Option<&PolicyStatus>) {
            let name = format!("p{number}");
            let spec = json!({"targetRef": {"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": name}, "text": "a"});
            let policy = json!({"metadata": {"namespace": "n", "name": name}, "spec": spec, "status": status});
            self.store.put(KIND, &policy).unwrap();
            self.watches.fill(KIND, &self.store);
            self.queue.notice_changes(self.now);
        }

        fn next(&mut self, time: Timestamp) -> Option<StatusWrite> {
            self.queue.next(self.now, self.now, time)
        }

        fn active() -> PolicyStatus {
            Self::new(1, None).queue.entries[&Key::new("n", "p0")].status(None, false, TIME)
        }
    }

    #[test]
    fn a_status_that_is_held_back_goes_at_once_if_an_active_one_lands_meanwhile() {
        let mut own = Fixture::new(2 * BACKLOG, Some(&Gap::absence("no ready pod")));
        assert!(own.next(TIME).is_none());
        own.put(0, Some(&Fixture::active()));
        assert_eq!(own.next(TIME).map(|sent| sent.policy.key()), Some(Key::new("n", "p0")));
    }

    #[test]
    fn a_throttled_status_waits_though_the_clock_has_moved_on() {
        let (mut own, pause) = (Fixture::new(1, None), Duration::from_secs(8));
        let sent = own.next(TIME).unwrap();
        own.queue.finish(&sent, &WriteOutcome::Throttled(pause), own.now);
        assert!(own.next(TIME + Duration::from_secs(1)).is_none());
        assert_eq!(own.queue.due(), Some(own.now + pause));
    }

    #[test]
    fn the_time_to_programmed_is_not_taken_from_a_later_write_if_the_first_ones_answer_was_lost() {
        let mut own = Fixture::new(1, None);
        let sent = own.next(TIME).unwrap();
        own.queue.finish(&sent, &WriteOutcome::TimedOut, own.now);
        own.put(0, Some(&Fixture::active()));
        assert!(own.next(TIME).is_none());
        own.put(0, None);
        let later = own.next(TIME).unwrap();
        assert_eq!(own.queue.finish(&later, &WriteOutcome::Done, own.now), None);
    }
}
