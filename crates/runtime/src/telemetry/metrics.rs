//! The Prometheus metrics.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, Result, TextEncoder,
    core::Collector, exponential_buckets,
};
use statute_object::{Change, Gauges, Key, Resource, Write};
use statute_policy::Coverage;
use statute_status::{ConditionStatus, Mode, Phase, Reason};

use crate::{cache::stored_policy::StatusSummary, status::events::EVENTS, write::outcome::WriteOutcome};

/// The most series of `statute_policy_not_in_effect`.
const MAX_NAMED: usize = 1000;

pub(crate) struct Metrics {
    kind: &'static str,
    modes: &'static [Mode],
    registry: Registry,
    writes: IntCounterVec,
    watch_errors: IntCounterVec,
    reconcile_duration: Histogram,
    time_to_programmed: Histogram,
    queue_depth: IntGauge,
    leader: IntGauge,
    settings_ignored: IntGaugeVec,
    /// Absent unless this process leads and has made a pass.
    last_pass: Mutex<Option<(Coverage, Gauges)>>,
}

fn register<C: Collector + Clone + 'static>(registry: &Registry, collector: Result<C>) -> Result<C> {
    let collector = collector?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

impl Metrics {
    pub(crate) fn new(policies: Resource, has_mode: bool, version: &str) -> Result<Self> {
        let kind = policies.kind;
        let registry = Registry::new();
        let opts = |name: &str, help: &str| Opts::new(name, help).const_label("kind", kind);
        let histogram = |name, help, first| {
            register(
                &registry,
                Histogram::with_opts(
                    HistogramOpts::from(opts(name, help)).buckets(exponential_buckets(first, 2.0, 16)?),
                ),
            )
        };
        let counters = |name, help, labels: &[&str]| register(&registry, IntCounterVec::new(opts(name, help), labels));
        let gauge = |opts| register(&registry, IntGauge::with_opts(opts));

        gauge(opts("statute_build_info", "The controller's version.").const_label("version", version))?.set(1);
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let writes = counters(
            "statute_api_writes_total",
            "Writes to the API server, the Lease aside.",
            &["resource", "outcome"],
        )?;
        for outcome in WriteOutcome::LABELS {
            writes.with_label_values(&[format!("{}/status", policies.plural).as_str(), outcome]);
        }
        Ok(Self {
            kind,
            modes: if has_mode { &[Mode::Protect, Mode::Monitor] } else { &[Mode::Protect] },
            writes,
            watch_errors: counters("statute_watch_errors_total", "Failed lists and watches.", &["resource"])?,
            reconcile_duration: histogram("statute_reconcile_duration_seconds", "How long a pass computes.", 0.0005)?,
            time_to_programmed: histogram(
                "statute_time_to_programmed_seconds",
                "From first seeing a generation of a policy to reporting it as programmed.",
                0.01,
            )?,
            queue_depth: gauge(opts("statute_queue_depth", "Writes that are waiting their turn."))?,
            leader: gauge(opts("statute_leader", "1 while this replica leads."))?,
            settings_ignored: register(
                &registry,
                IntGaugeVec::new(
                    opts("statute_settings_ignored", "1 for each ConfigMap whose settings are not in force."),
                    &["configmap"],
                ),
            )?,
            last_pass: Mutex::default(),
            registry,
        })
    }

    pub(crate) fn watch_errors(&self, resource: Resource) -> IntCounter {
        self.watch_errors.with_label_values(&[resource.plural])
    }

    pub(crate) fn count_write(&self, write: &Write, outcome: &WriteOutcome) {
        let subresource = if write.change == Change::Status { "/status" } else { "" };
        let resource = format!("{}{subresource}", write.address.resource.plural);
        self.writes.with_label_values(&[resource.as_str(), outcome.label()]).inc();
    }

    pub(crate) fn count_dropped_event(&self) {
        self.writes.with_label_values(&[EVENTS.plural, "dropped"]).inc();
    }

    pub(crate) fn observe_pass(&self, took: Duration, coverage: Coverage, gauges: Gauges) {
        self.reconcile_duration.observe(took.as_secs_f64());
        *self.last_pass.lock().unwrap_or_else(PoisonError::into_inner) = Some((coverage, gauges));
    }

    pub(crate) fn set_settings_ignored<'a>(&self, maps: impl Iterator<Item = &'a str>) {
        self.settings_ignored.reset();
        maps.for_each(|name| self.settings_ignored.with_label_values(&[name]).set(1));
    }

    pub(crate) fn observe_programmed(&self, took: Duration) {
        self.time_to_programmed.observe(took.as_secs_f64());
    }

    pub(crate) fn set_queue_depth(&self, depth: usize) {
        self.queue_depth.set(depth.try_into().unwrap_or(i64::MAX));
    }

    pub(crate) fn set_leading(&self, leading: bool) {
        self.leader.set(leading.into());
        self.queue_depth.set(0);
        self.settings_ignored.reset();
        *self.last_pass.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// The exposition. Policies are counted here, from their stored statuses, so the counts cannot drift from those.
    pub(crate) fn render<'a>(
        &self,
        statuses: impl Iterator<Item = (&'a Key, Mode, &'a StatusSummary)>,
    ) -> Result<String> {
        let mut families = self.registry.gather();
        if let Some((coverage, gauges)) = &*self.last_pass.lock().unwrap_or_else(PoisonError::into_inner) {
            families.extend(self.policy_gauges(statuses, *coverage)?.gather());
            families.extend(self.pass_gauges(gauges)?.gather());
        }
        TextEncoder::new().encode_to_string(&families)
    }

    fn pass_gauges(&self, gauges: &Gauges) -> Result<Registry> {
        let registry = Registry::new();
        for (gauge, series) in gauges {
            let opts = Opts::new(gauge.name, gauge.help).const_label("kind", self.kind);
            let all = register(&registry, IntGaugeVec::new(opts, gauge.labels))?;
            for (labels, value) in series {
                all.get_metric_with_label_values(labels)?.set((*value).try_into().unwrap_or(i64::MAX));
            }
        }
        Ok(registry)
    }

    fn policy_gauges<'a>(
        &self,
        statuses: impl Iterator<Item = (&'a Key, Mode, &'a StatusSummary)>,
        coverage: Coverage,
    ) -> Result<Registry> {
        let registry = Registry::new();
        let gauges = |name: &str, help: &str, labels: &[&str]| {
            register(&registry, IntGaugeVec::new(Opts::new(name, help).const_label("kind", self.kind), labels))
        };
        let conditions = gauges(
            "statute_policy_conditions",
            "Policies with this top-level condition.",
            &["mode", "type", "status", "reason"],
        )?;
        let phases = gauges("statute_policies", "Policies in this phase.", &["phase"])?;
        let named = gauges(
            "statute_policy_not_in_effect",
            "1 for each protect policy that is not active.",
            &["policy_namespace", "policy", "phase"],
        )?;
        let replaced = gauges(
            "statute_replaced_default",
            "1 for each overridden default that only narrower policies replace.",
            &["policy_namespace", "policy"],
        )?;
        let lost =
            gauges("statute_overridden_policies", "Wholly overridden protect policies, replaced defaults aside.", &[])?;
        let lost = lost.with_label_values::<&str>(&[]);
        let scopes = gauges("statute_scopes", "Scopes with and without a policy of the kind in effect.", &["covered"])?;
        let with_reason = |mode: Mode, reason: Reason| {
            let (r#type, holds) = reason.condition();
            conditions.with_label_values(&[
                mode.to_string().as_str(),
                r#type.as_str(),
                &ConditionStatus::from(holds).to_string(),
                reason.as_str(),
            ])
        };

        let (covered, uncovered) = coverage.counts();
        scopes.with_label_values(&["true"]).set(covered.into());
        scopes.with_label_values(&["false"]).set(uncovered.into());
        let all = self.modes.iter().flat_map(|mode| Reason::ALL.iter().map(|reason| (*mode, *reason)));
        let by_reason: HashMap<_, _> = all.map(|(mode, reason)| ((mode, reason), with_reason(mode, reason))).collect();
        for phase in Phase::ALL {
            phases.with_label_values(&[phase.as_str()]);
        }
        let mut inactive = Vec::new();
        for (key, mode, status) in statuses {
            status.reasons.iter().filter_map(|reason| by_reason.get(&(mode, *reason))).for_each(IntGauge::inc);
            let Some(phase) = status.phase else { continue };
            phases.with_label_values(&[phase.as_str()]).inc();
            if mode == Mode::Protect && !phase.is_active() {
                inactive.push((status.is_replaced_default, phase, key));
                lost.add((phase == Phase::Overridden && !status.is_replaced_default).into());
            }
        }
        // Past the cap, many briefly `Pending` policies must not hide a rejected or overridden one.
        inactive.sort_unstable();
        for (is_replaced_default, phase, key) in inactive.into_iter().take(MAX_NAMED) {
            named.with_label_values(&[&*key.namespace, &*key.name, phase.as_str()]).set(1);
            if is_replaced_default {
                replaced.with_label_values(&[&*key.namespace, &*key.name]).set(1);
            }
        }
        Ok(registry)
    }
}
