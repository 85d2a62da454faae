//! One term as leader: passes, and the writes that they lead to, in order of importance.

use std::{collections::BTreeMap, future, time::Duration};

use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use jiff::Timestamp;
use statute_object::{Key, Meta, Pass, Resource, Write};
use statute_policy::{Controller, PolicyKind, Report};
use statute_status::Gap;
use tokio::{
    sync::watch,
    time::{self, Instant},
};
use tracing::Span;

use crate::{
    leader::claim::Claim,
    reconcile::{listed::ListedPolicies, state::ProcessState},
    status::{
        affected::AffectedConditions,
        events::{EventQueue, Notice},
        queue::{StatusQueue, StatusWrite},
        startup_delay::StartupDelay,
    },
    write::{
        backoff::{NextAttempt, WriteBackoff},
        expectations::WriteExpectations,
        outcome::WriteOutcome,
    },
};

/// The most writes under way at once.
const WRITERS: usize = 16;

/// The most of those that go to backends, which get a free place first. A retry starts only below the second number. So
/// writes that hang on one backend leave room for new ones, and for the statuses that report them.
const BACKEND_WRITERS: usize = 12;
const RETRY_WRITERS: usize = 8;

/// The most of those that may be marks and Events, which nobody waits for.
const EVENT_WRITERS: usize = 2;

const WRITE_DEADLINE: Duration = Duration::from_secs(10);

/// How long the first event of a burst waits for the others.
const GATHER: Duration = Duration::from_millis(2);

/// Well within the time for which a write that is done waits to be seen in a pass.
const LONGEST_REST: Duration = Duration::from_secs(1);

/// How long a status gives way to backend writes. Without a limit, steady churn would starve it.
const ENFORCEMENT_FIRST: Duration = Duration::from_millis(500);

/// How long the writes under way may take to end at shutdown.
const DRAIN: Duration = Duration::from_secs(1);

enum QueuedWrite {
    Backend(Write, Span),
    Status(Box<StatusWrite>),
    Mark(Write),
    Event(Write),
}

pub(crate) struct LeaderLoop<'a, C: Controller> {
    state: &'a ProcessState<C>,
    controller: C,
    listed: ListedPolicies<C::Kind>,
    /// When the next pass is due, the earliest that it may be, and the earliest while writes are under way.
    pass_due: Option<Instant>,
    rested: Instant,
    rested_for_writes: Instant,
    /// The backend writes that the last pass asked for, and that pass.
    wanted: Vec<Write>,
    cause: Span,
    backoff: WriteBackoff,
    expectations: WriteExpectations,
    statuses: StatusQueue<C::Kind>,
    affected: AffectedConditions<'a>,
    startup_delay: StartupDelay,
    /// Whether the last pass, if there was one, found nothing to write or to wait for.
    at_rest: bool,
    has_judged: bool,
    events: EventQueue,
    /// The cause for each ConfigMap whose settings the last pass ignored.
    ignored_settings: BTreeMap<Key, String>,
    in_flight: FuturesUnordered<LocalBoxFuture<'a, (QueuedWrite, WriteOutcome)>>,
}

impl<'a, C: Controller> LeaderLoop<'a, C> {
    pub(crate) fn new(state: &'a ProcessState<C>) -> Self {
        Self {
            state,
            controller: C::lead(&state.caches),
            listed: ListedPolicies::default(),
            pass_due: Some(Instant::now()),
            rested: Instant::now(),
            rested_for_writes: Instant::now(),
            wanted: Vec::new(),
            cause: Span::none(),
            backoff: WriteBackoff::default(),
            expectations: WriteExpectations::default(),
            statuses: StatusQueue::new(state.policies.clone(), state.flags.legacy_enforced),
            affected: AffectedConditions::new(
                C::Kind::RESOURCE.kind,
                state.flags.mark_affected,
                &state.target_statuses,
            ),
            startup_delay: StartupDelay::new(Instant::now()),
            at_rest: false,
            has_judged: false,
            events: EventQueue::default(),
            ignored_settings: BTreeMap::new(),
            in_flight: FuturesUnordered::new(),
        }
    }

    /// Leads for as long as the claim on `term` holds. Dropping the loop abandons the writes under way.
    ///
    /// Only a run of `retire` ends with a result.
    pub(crate) async fn run(
        &mut self,
        term: i32,
        claims: &mut watch::Receiver<Option<Claim>>,
    ) -> Option<anyhow::Result<()>> {
        if let Some(reason) = self.state.flags.retiring.then(|| C::objects_to_retiring(&self.state.caches)).flatten() {
            return Some(Err(anyhow::anyhow!(reason)));
        }
        let waker = self.state.watches.waker();
        loop {
            let (now, running) = (Instant::now(), self.state.passes.start());
            if waker.take() {
                self.schedule_pass(now + GATHER);
            }
            if self.next_pass().is_some_and(|due| due <= now) {
                self.pass();
            }
            // After the pass, which takes time.
            let claim =
                claims.borrow_and_update().filter(|claim| claim.term == term && Instant::now() < claim.start_by);
            let claim = claim?;
            let next_write = self.start_writes(claim);
            if self.state.flags.retiring
                && self.at_rest
                && self.pass_due.or(next_write).is_none()
                && self.in_flight.is_empty()
            {
                return Some(Ok(()));
            }
            let alarm = [self.next_pass(), next_write].into_iter().flatten().fold(claim.start_by, Instant::min);
            drop(running);
            let (in_flight, passes) = (&mut self.in_flight, &self.state.passes);
            let next_ended = future::poll_fn(|context| {
                let _running = passes.start();
                in_flight.poll_next_unpin(context)
            });
            tokio::select! {
                Some((queued, outcome)) = next_ended => self.finish(queued, &outcome),
                () = waker.woken() => {}
                Ok(()) = claims.changed() => {}
                () = time::sleep_until(alarm) => {}
            }
        }
    }

    /// Waits for the writes under way, and returns whether they all ended.
    pub(crate) async fn drain(self) -> bool {
        time::timeout(DRAIN, self.in_flight.count()).await.is_ok()
    }

    fn schedule_pass(&mut self, due: Instant) {
        self.pass_due = Some(self.pass_due.map_or(due, |earlier| earlier.min(due)));
    }

    fn next_pass(&self) -> Option<Instant> {
        let rested = if self.in_flight.is_empty() { self.rested } else { self.rested_for_writes };
        self.pass_due.map(|due| due.max(rested))
    }

    fn pass(&mut self) {
        (self.pass_due, self.wanted) = (None, Vec::new());
        let _snapshot = self.state.watches.snapshot();
        if self.state.readiness.reason_not_ready().is_some() {
            (self.at_rest, self.has_judged) = (false, false);
            return;
        }
        let started = Instant::now();
        let (cache, retiring) = (&self.state.policies, self.state.flags.retiring);
        self.listed.update(cache);
        let policies = if retiring { &[][..] } else { &self.listed.policies };
        self.cause =
            tracing::info_span!(parent: None, "reconcile", kind = C::Kind::RESOURCE.kind, policies = policies.len());
        let refusals = self.backoff.refusals();
        let mut pass = Pass::new(Timestamp::now(), &refusals);
        let mut report =
            self.cause.in_scope(|| self.controller.reconcile_changes(&self.state.caches, policies, &mut pass));
        if retiring {
            pass.writes.extend(cache.all().values().filter_map(|stored| stored.retraction()));
        } else {
            pass.writes.extend(
                self.listed.with_finalizer.iter().filter_map(|key| cache.get(key)?.release.as_deref().cloned()),
            );
        }
        self.report_ignored_settings(&pass);
        self.defer_if_cache_stale(&mut report, &pass.writes, started);
        let (coverage, gauges) = (report.coverage, pass.take_gauges());
        self.statuses.record(report, &mut self.affected, &self.cause, started);
        self.statuses.keep_only(if retiring { &[] } else { &self.listed.policies }, &mut self.affected);
        (self.at_rest, self.has_judged) = (pass.writes.is_empty(), true);
        self.backoff.keep_only(&pass.writes);
        self.wanted = pass.writes;
        if self.wanted.is_empty() {
            self.cause = Span::none();
        }

        let took = started.elapsed();
        self.state.writer.metrics.observe_pass(took, coverage, gauges);
        // Resting as long as the pass took leaves half of the time to writes, however fast events come.
        // In a backlog the writes are what everybody waits for, so they get more.
        let now = Instant::now();
        let longer = if self.statuses.has_backlog(now) { (took * 10).min(LONGEST_REST) } else { Duration::ZERO };
        (self.rested, self.rested_for_writes) = (now + took, now + took.max(longer));
        if self.backoff.refusals() != refusals {
            self.schedule_pass(started);
        }
        if let Some(delay) = pass.again_in {
            self.schedule_pass(Instant::now() + delay);
        }
    }

    /// Each new cause gets an Event.
    fn report_ignored_settings(&mut self, pass: &Pass<'_>) {
        let now = pass.ignored_settings().map(|(map, cause)| (map.key(), cause.into())).collect();
        let before = std::mem::replace(&mut self.ignored_settings, now);
        if before == self.ignored_settings {
            return;
        }
        self.state.writer.metrics.set_settings_ignored(self.ignored_settings.keys().map(|key| &*key.name));
        for (map, cause) in pass.ignored_settings() {
            if before.get(&map.key()).is_none_or(|known| known != cause) {
                self.queue_event(Notice::settings_ignored(cause), (&Resource::CONFIG_MAP, map));
            }
        }
    }

    fn queue_event(&mut self, notice: Notice, regarding: (&'static Resource, &Meta)) {
        if !self.events.push(notice, regarding, Timestamp::now()) {
            self.state.writer.metrics.count_dropped_event();
        }
    }

    /// Keeps a pass from confirming anything new if it went by an object that we have changed since.
    fn defer_if_cache_stale(&mut self, report: &mut Report<C::Kind>, wanted: &[Write], now: Instant) {
        let Some(address) = self.expectations.stale_object(wanted, |write| self.state.watches.hold_base_of(write), now)
        else {
            return;
        };
        let gap = Gap::lag(format!("waiting to see {address} as it was last written"));
        if !report.verdicts.is_empty() {
            self.controller.retract();
        }
        report.verdicts.values_mut().for_each(|verdict| verdict.defer(&gap));
        self.schedule_pass(now + LONGEST_REST);
    }

    /// Starts what may start, and returns when something that may not yet will be able to.
    fn start_writes(&mut self, claim: Claim) -> Option<Instant> {
        // Until there has been a pass on sound caches, every status and mark would look unwanted.
        if !self.has_judged {
            return None;
        }
        let now = Instant::now();
        let mut alarms = Vec::new();
        let (mut enforcing, mut waiting) = (false, 0);
        for (position, write) in self.wanted.iter().enumerate() {
            if self.in_flight.len() >= WRITERS || self.backoff.under_way() >= BACKEND_WRITERS {
                (enforcing, waiting) = (true, waiting + self.wanted.len() - position);
                break;
            }
            let room = if self.backoff.is_retry(write) { RETRY_WRITERS } else { BACKEND_WRITERS };
            match self.backoff.next_attempt(write, now) {
                NextAttempt::Now if self.backoff.under_way() < room => {
                    self.backoff.start(write);
                    self.expectations.start(write, now);
                    self.start(QueuedWrite::Backend(write.clone(), self.cause.clone()), claim);
                    enforcing = true;
                }
                NextAttempt::Now => waiting += 1,
                NextAttempt::Busy => enforcing = true,
                NextAttempt::At(later) => alarms.push(later),
            }
        }

        waiting += alarms.len();

        self.statuses.notice_changes(now);
        let delay = if enforcing { ENFORCEMENT_FIRST } else { Duration::ZERO };
        while self.in_flight.len() < WRITERS {
            let Some(status) =
                now.checked_sub(delay).and_then(|cutoff| self.statuses.next(cutoff, now, Timestamp::now()))
            else {
                alarms.extend(self.statuses.due().map(|due| due + delay));
                break;
            };
            self.start(QueuedWrite::Status(Box::new(status)), claim);
        }

        let has_backlog = self.statuses.has_backlog(now);
        if has_backlog {
            self.startup_delay.note_backlog(now);
        }
        let startup_delay = self.startup_delay.end(now);
        alarms.extend(startup_delay);
        let idle =
            !enforcing && !has_backlog && startup_delay.is_none() && self.statuses.due().is_none_or(|due| now < due);
        self.affected.notice_changes();
        let reporter = (C::Kind::RESOURCE.kind, &*self.state.identity);
        while idle && self.in_flight.len() < EVENT_WRITERS {
            let Some(queued) = self
                .affected
                .next(now)
                .map(QueuedWrite::Mark)
                .or_else(|| self.events.next(reporter).map(QueuedWrite::Event))
            else {
                alarms.extend(self.affected.due());
                break;
            };
            self.start(queued, claim);
        }
        self.state.writer.metrics.set_queue_depth(waiting + self.statuses.depth() + self.events.len());
        alarms.into_iter().min()
    }

    fn start(&self, queued: QueuedWrite, claim: Claim) {
        let writer = &self.state.writer;
        let deadline = claim.finish_by.min(Instant::now() + WRITE_DEADLINE);
        let send = async move {
            let outcome = match &queued {
                QueuedWrite::Backend(write, cause) => writer.send(write, deadline, cause).await,
                QueuedWrite::Status(status) => writer.send(&status.write, deadline, &status.cause).await,
                QueuedWrite::Mark(write) | QueuedWrite::Event(write) => {
                    writer.send(write, deadline, &Span::none()).await
                }
            };
            (queued, outcome)
        };
        self.in_flight.push(send.boxed_local());
    }

    fn finish(&mut self, queued: QueuedWrite, outcome: &WriteOutcome) {
        let (now, _running) = (Instant::now(), self.state.passes.start());
        match queued {
            QueuedWrite::Backend(write, _) => {
                self.expectations.finish(&write, outcome);
                if *outcome == WriteOutcome::Done {
                    self.statuses.note_progress(now);
                }
                if self.backoff.finish(&write, outcome, now)
                    || *outcome == WriteOutcome::Stale
                    || self.state.flags.retiring
                {
                    self.schedule_pass(now);
                }
            }
            QueuedWrite::Status(status) => {
                let metrics = &self.state.writer.metrics;
                if let Some(took) = self.statuses.finish(&status, outcome, now) {
                    metrics.observe_programmed(took);
                }
                let Some(event) = status.event.filter(|_| *outcome == WriteOutcome::Done) else { return };
                self.queue_event(event, (&C::Kind::RESOURCE, &status.policy));
            }
            QueuedWrite::Mark(write) => self.affected.finish(&write, outcome, now),
            QueuedWrite::Event(_) => {}
        }
    }
}
