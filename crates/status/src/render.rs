//! The one function that builds a whole status, and keeps what in the stored one is not ours.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use statute_object::Digest;

use crate::{
    AncestorRef, AncestorStatus, Condition, ConditionType, Health, MAX_TARGETS, MergeStrategy, MissingRef, Phase,
    PolicyStatus, Reason, Rivalry, Verdict,
    api::{MAX_MISSING, MAX_RIVALS},
    clip::clip,
    conditions::{self, Finding},
    controller_name, message, parent,
    tally::{Rivals, Tally},
    verdict::Claim,
};

/// Kuadrant's condition. A leftover one is removed, since nobody keeps it true.
pub(crate) const LEGACY: &str = "Enforced";

/// The conditions that Flux and other users of kstatus read. Each is there only while it holds.
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";

/// The most bytes of a name that may be another tenant's. Without a limit, one could make this status too large to store.
const MAX_NAME: usize = 512;

/// What every condition of one status is stamped with.
#[derive(Clone, Copy)]
struct Stamp {
    generation: i64,
    now: Timestamp,
}

impl<R> Verdict<R> {
    /// The status of this policy, whose kind is `kind`. It equals `stored` when there is nothing to write.
    ///
    /// Transition times, and the conditions and ancestor entries of other controllers, are taken over from `stored`.
    pub fn status(&self, kind: &str, stored: Option<&PolicyStatus>, now: Timestamp) -> PolicyStatus {
        let blank = PolicyStatus::default();
        let stored = stored.unwrap_or(&blank);
        let policy = &self.policy;
        // The API server keeps whole seconds.
        let stamp =
            Stamp { generation: policy.meta.generation, now: Timestamp::from_second(now.as_second()).unwrap_or(now) };
        let tally = Tally::new(self, None);
        let (mut missing, mut findings) = (self.missing(&tally), self.findings(&tally));
        findings.extend(conditions::rollout(&tally));
        let child = self
            .child
            .as_deref()
            .filter(|child| !tally.places.is_empty() && parent::relay(&mut findings, &child.conditions));
        let mut causes: Vec<_> = missing.values().cloned().collect();
        if let Some(child) = child.filter(|child| child.missing_refs.iter().any(|other| !missing.contains_key(other))) {
            missing.extend(child.missing_refs.iter().map(|other| (other.clone(), String::new())));
            causes.extend(child.condition(ConditionType::ResolvedRefs).map(|found| found.message.clone()));
        }
        findings.push(conditions::resolved_refs(causes));
        findings.sort_by_key(|(reason, _)| reason.condition().0);
        let has_scope = !tally.places.is_empty() && child.is_none_or(|child| child.phase != Some(Phase::Unscheduled));
        let phase = conditions::phase(&findings, has_scope, policy.mode);

        let (ancestors, left_out) = self.ancestors(kind, &tally, &stored.ancestors, stamp);
        if let Some((_, accepted)) = findings.first_mut().filter(|_| left_out > 0) {
            *accepted = format!(
                "{left_out} of the targets have no entry in status.ancestors, which other controllers have filled; {accepted}"
            );
        }
        let status = PolicyStatus {
            observed_generation: Some(stamp.generation),
            phase: Some(phase),
            merge_strategy: Some(policy.strategy),
            health: Some(if missing.is_empty() { Health::OK } else { Health::Warning }),
            conditions: stamp.conditions(findings, &stored.conditions),
            ancestors,
            overridden_by: child.map_or_else(|| rivalries(kind, &tally.lost), |child| child.overridden_by.clone()),
            overriding: child.map_or_else(|| rivalries(kind, &tally.won), |child| child.overriding.clone()),
            missing_refs: missing.into_keys().map(short).sorted().dedup().take(MAX_MISSING).collect(),
            confirmed: match tally.live.rules.first() {
                Some(_) if tally.is_confirmed() => Some(Digest::of(&self.content()).to_string()),
                Some(_) => stored.confirmed.clone(),
                None => None,
            },
        };
        // The status may have no room for all its rivals.
        let has_lost_to_override = || tally.lost.keys().any(|(_, strategy)| !is_default(*strategy));
        let unhealthy = match phase {
            Phase::ActiveMonitor | Phase::ActiveProtect => return status,
            Phase::Overridden if status.is_replaced_default() && !tally.has_lost_to_peer && !has_lost_to_override() => {
                return status;
            }
            Phase::Overridden | Phase::Rejected => STALLED,
            Phase::Unscheduled | Phase::Scheduled | Phase::Pending => RECONCILING,
        };
        status.with_summary(unhealthy, true, phase.as_str(), Some(stored), now)
    }

    /// The first four conditions at the top level.
    fn findings(&self, tally: &Tally<'_>) -> Vec<Finding> {
        let policy = &self.policy;
        let claims = policy.targets.iter().zip(&self.claims);
        let (held, refused): (Vec<_>, Vec<_>) = claims.partition(|(_, claim)| matches!(claim, Claim::Held { .. }));
        let mut findings = vec![conditions::accepted(policy, held.first().or(refused.first()).copied())];
        if let Some((remark, (Reason::Accepted, message))) = self.remark.as_ref().zip(findings.first_mut()) {
            message.extend(["; ", remark]);
        }
        if policy.rules.is_ok() && !held.is_empty() {
            let targets: Vec<_> = held.iter().map(|(target, _)| *target).collect();
            let refused: Vec<_> =
                refused.into_iter().map(|claim| conditions::accepted(policy, Some(claim)).1).collect();
            findings.extend(conditions::effect(policy, tally, &targets, &refused));
        }
        findings
    }

    /// What is missing, each with a clause that says so.
    fn missing(&self, tally: &Tally<'_>) -> BTreeMap<MissingRef, String> {
        let claims = self.policy.targets.iter().zip(&self.claims);
        let targets = claims
            .filter(|(_, claim)| **claim == Claim::NotFound)
            .map(|(target, _)| (target.into(), format!("{target} does not exist")));
        let others =
            tally.blocked.keys().filter_map(|obstacle| Some((obstacle.missing.clone()?, obstacle.cause.clone())));
        targets.chain(others).collect()
    }

    /// All ancestor entries, and how many of ours found no room. `whole` is the tally of every scope.
    fn ancestors(
        &self,
        kind: &str,
        whole: &Tally<'_>,
        stored: &[AncestorStatus],
        stamp: Stamp,
    ) -> (Vec<AncestorStatus>, usize) {
        let policy = &self.policy;
        let us = controller_name(kind);
        let room = MAX_TARGETS.saturating_sub(stored.iter().filter(|entry| entry.controller_name != us).count());
        let mut ours = policy.targets.iter().zip(&self.claims).take(room).map(|(target, claim)| {
            let accepted = conditions::accepted(policy, Some((target, claim)));
            let effect = (accepted.0 == Reason::Accepted).then(|| {
                let own = (policy.targets.len() > 1).then(|| Tally::new(self, Some(target)));
                conditions::effect(policy, own.as_ref().unwrap_or(whole), &[target], &[])
            });
            let ancestor_ref = AncestorRef::from(target);
            let earlier = stored.iter().find(|entry| entry.controller_name == us && entry.ancestor_ref == ancestor_ref);
            let mut findings = std::iter::once(accepted).chain(effect.into_iter().flatten()).collect();
            let mut entries = self.child.iter().flat_map(|child| &child.ancestors);
            if let Some(child) = entries
                .find(|entry| entry.ancestor_ref == ancestor_ref && entry.controller_name.starts_with("kuadrant.io/"))
            {
                parent::relay(&mut findings, &child.conditions);
            }
            let conditions = stamp.conditions(findings, earlier.map_or(&[], |entry| &entry.conditions));
            AncestorStatus { ancestor_ref, controller_name: us.clone(), conditions }
        });
        // Foreign entries keep their positions. Moving them could start an endless exchange with their writer.
        let keep = |entry: &AncestorStatus| if entry.controller_name == us { ours.next() } else { Some(entry.clone()) };
        let mut all: Vec<_> = stored.iter().filter_map(keep).collect();
        all.extend(ours);
        (all, policy.targets.len().saturating_sub(room))
    }
}

impl PolicyStatus {
    /// The same with Kuadrant's `Enforced`, for scripts that wait on that. It holds exactly in the phase `ActiveProtect`.
    pub fn with_enforced(self, stored: Option<&Self>, now: Timestamp) -> Self {
        let reason = self.phase.filter(|phase| *phase != Phase::ActiveProtect).map_or(LEGACY, Phase::as_str);
        let holds = self.phase == Some(Phase::ActiveProtect);
        self.with_summary(LEGACY, holds, reason, stored, now)
    }

    /// The same with a further condition, whose message explains the phase.
    fn with_summary(mut self, r#type: &str, holds: bool, reason: &str, stored: Option<&Self>, now: Timestamp) -> Self {
        let unflipped = stored
            .into_iter()
            .flat_map(|stored| &stored.conditions)
            .find(|old| old.r#type == r#type && old.status == holds.into());
        self.conditions.push(Condition {
            r#type: r#type.into(),
            status: holds.into(),
            reason: reason.into(),
            message: self.summary().into(),
            observed_generation: self.observed_generation,
            last_transition_time: unflipped
                .map_or(Timestamp::from_second(now.as_second()).unwrap_or(now), |old| old.last_transition_time),
        });
        self
    }

    /// Whether it is a default above routes that has lost everything, and only to narrower policies. That is the usual life
    /// of a deny-all, and no fault.
    pub fn is_replaced_default(&self) -> bool {
        let is_route =
            |entry: &AncestorStatus| entry.ancestor_ref.kind.as_deref().is_some_and(|kind| kind.ends_with("Route"));
        self.phase == Some(Phase::Overridden)
            && self.merge_strategy.is_some_and(is_default)
            && self.overridden_by.iter().all(|rival| is_default(rival.strategy))
            && !self.ancestors.iter().any(is_route)
            && self.conditions.iter().all(|condition| &*condition.r#type != STALLED)
    }

    /// Only what other controllers have written, on a policy of this kind.
    pub fn foreign(&self, kind: &str) -> Self {
        Self {
            conditions: self.conditions.iter().filter(|condition| !is_ours(condition)).cloned().collect(),
            ancestors: self
                .ancestors
                .iter()
                .filter(|entry| entry.controller_name != controller_name(kind))
                .cloned()
                .collect(),
            ..Self::default()
        }
    }
}

fn is_ours(condition: &Condition) -> bool {
    [LEGACY, RECONCILING, STALLED].contains(&&*condition.r#type) || ConditionType::parse(&condition.r#type).is_some()
}

impl Stamp {
    fn conditions(self, findings: Vec<Finding>, stored: &[Condition]) -> Vec<Condition> {
        let mut ours = findings.into_iter().map(|(reason, message)| {
            let (r#type, holds) = reason.condition();
            let unflipped = stored.iter().find(|old| old.r#type == r#type.as_str() && old.status == holds.into());
            Condition {
                r#type: r#type.to_string(),
                status: holds.into(),
                reason: reason.to_string(),
                message: clip(&message, message::MAX_LENGTH - 1).into_owned(),
                observed_generation: Some(self.generation),
                last_transition_time: unflipped.map_or(self.now, |old| old.last_transition_time),
            }
        });

        let mut all: Vec<_> =
            stored.iter().filter_map(|old| if is_ours(old) { ours.next() } else { Some(old.clone()) }).collect();
        all.extend(ours);
        all
    }
}

fn short(missing: MissingRef) -> MissingRef {
    MissingRef { name: clip(&missing.name, MAX_NAME).into_owned(), ..missing }
}

fn is_default(strategy: MergeStrategy) -> bool {
    matches!(strategy, MergeStrategy::AtomicDefaults | MergeStrategy::PatchDefaults)
}

fn rivalries(kind: &str, rivals: &Rivals<'_>) -> Vec<Rivalry> {
    let entries = rivals.iter().take(MAX_RIVALS).map(|((other, strategy), extent)| Rivalry {
        kind: kind.into(),
        namespace: other.namespace.to_string(),
        name: other.name.to_string(),
        strategy: *strategy,
        rules: extent.rules.iter().take(MAX_RIVALS).map(|rule| clip(rule.as_str(), MAX_NAME).into_owned()).collect(),
    });
    entries.collect()
}
