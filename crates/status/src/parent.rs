//! A policy that acts through a child policy, and reports what happens to that.

use std::sync::Arc;

use statute_object::Address;

use crate::{
    Condition, ConditionStatus, ConditionType, Evidence, Gap, Obstacle, Phase, PolicyStatus, Reason, Replicas, Verdict,
    api::MAX_RIVALS, conditions::Finding,
};

impl<R> Verdict<R> {
    /// Has the policy report the effect of its child, which has the same targets.
    ///
    /// What the verdict itself says of acceptance, obstacles and evidence still counts: the worse of the two is reported.
    pub fn follow(&mut self, child: Arc<PolicyStatus>) {
        self.child = Some(child);
    }

    /// Withholds confirmation in every scope.
    pub fn withhold_confirmation(&mut self, gap: &Gap) {
        for evidence in self.presences.iter_mut().filter_map(|presence| presence.evidence.as_mut()) {
            *evidence = evidence.clone().and(Evidence::everywhere(Some(gap.clone())));
        }
    }
}

impl PolicyStatus {
    /// The status of two children as one, where this one has kept some rule and the other has `lost` all.
    pub fn beside_overridden(&self, lost: &Self) -> Self {
        let mut both = self.clone();
        note_loss(&mut both.conditions, &lost.conditions);
        for own in &mut both.ancestors {
            let other = lost.ancestors.iter().find(|other| other.ancestor_ref == own.ancestor_ref);
            note_loss(&mut own.conditions, other.map_or(&[], |other| &other.conditions));
        }
        both.overridden_by.extend(lost.overridden_by.iter().cloned());
        both.overridden_by
            .sort_by(|a, b| (&a.namespace, &a.name, a.strategy).cmp(&(&b.namespace, &b.name, b.strategy)));
        both.overridden_by.dedup_by(|a, b| (&a.namespace, &a.name, a.strategy) == (&b.namespace, &b.name, b.strategy));
        both.overridden_by.truncate(MAX_RIVALS);
        both
    }

    /// What this status means for a parent that needs the policy at `address` to be wholly in effect.
    pub fn as_evidence(&self, address: &Address) -> Result<Evidence, Arc<Obstacle>> {
        let lack = |r#type| {
            let found = self.condition(r#type).filter(|found| found.status != ConditionStatus::True)?;
            let gap = Gap::absence(found.message.as_str());
            Some(if found.reason == Reason::ConfigurationRejected.as_str() { gap.refused() } else { gap })
        };
        let cause = format!("{address} is not wholly in effect ({})", self.summary());
        match (self.phase, self.reason(ConditionType::Programmed)) {
            (Some(Phase::Pending), _) | (_, Some(Reason::Programmed)) => Ok(Evidence {
                configuration: lack(ConditionType::ConfigurationUpToDate),
                replicas: lack(ConditionType::UniquelyReachable).map_or(Replicas::Current, Replicas::Behind),
            }),
            (Some(Phase::Unscheduled), _) => Ok(Evidence::everywhere(Some(Gap::absence(cause)))),
            _ => Err(Arc::new(Obstacle { cause, missing: self.missing_refs.first().cloned() })),
        }
    }
}

fn note_loss(own: &mut [Condition], lost: &[Condition]) {
    let is_loss = |found: &&Condition| {
        found.r#type == ConditionType::Overridden.as_str() && found.status == ConditionStatus::True
    };
    let Some(cause) = lost.iter().find(is_loss) else { return };
    for condition in own {
        let (reason, message) = match Reason::parse(&condition.reason) {
            Some(Reason::Programmed) => (Reason::PartiallyProgrammed, format!("partly in effect: {}", cause.message)),
            Some(Reason::NotOverridden) => (Reason::PartiallyOverridden, cause.message.clone()),
            _ => continue,
        };
        (condition.status, condition.reason, condition.message) =
            (ConditionStatus::True, reason.as_str().into(), message);
    }
}

/// Puts a child's conditions in the place of its parent's own. Returns false, and changes nothing, if the parent has
/// no effect of its own accord or the child is not accepted.
pub(crate) fn relay(own: &mut Vec<Finding>, child: &[Condition]) -> bool {
    let ours = |r#type| own.iter().find(|(reason, _)| reason.condition().0 == r#type).cloned();
    let theirs = |r#type: ConditionType| {
        let condition = child.iter().find(|condition| condition.r#type == r#type.as_str())?;
        Some((Reason::parse(&condition.reason)?, condition.message.clone()))
    };
    let (Some(mine), Some(childs)) = (ours(ConditionType::Programmed), theirs(ConditionType::Programmed)) else {
        return false;
    };
    if mine.0 == Reason::Overridden {
        return false;
    }
    let rollout = [ConditionType::ConfigurationUpToDate, ConditionType::UniquelyReachable];
    let (is_idle, child_is_idle) = (rollout.map(ours) == [None, None], rollout.map(theirs) == [None, None]);
    let programmed = match (mine.0, childs.0) {
        (_, Reason::Overridden) => childs,
        (Reason::Reconciling, Reason::Reconciling) if child_is_idle && !is_idle => childs,
        (Reason::Reconciling, _) | (Reason::PartiallyProgrammed, Reason::Programmed) => mine,
        _ => childs,
    };
    let is_false = |finding: &Finding| !finding.0.condition().1;
    let choose = |r#type| match r#type {
        ConditionType::Accepted | ConditionType::ResolvedRefs => ours(r#type),
        ConditionType::Programmed => Some(programmed.clone()),
        ConditionType::Overridden => theirs(r#type),
        ConditionType::Overriding => {
            ours(r#type).filter(|(reason, _)| *reason == Reason::WonConflict).or(theirs(r#type))
        }
        _ if is_idle || child_is_idle => None,
        _ => ours(r#type).filter(is_false).or(theirs(r#type)),
    };
    *own = ConditionType::ALL.iter().copied().filter_map(choose).collect();
    true
}
