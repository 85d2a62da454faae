//! The decision table: from a tally to each condition's reason and message, and from those to the phase.

use crate::{
    Mode, Phase, Policy, Reason, Target,
    clip::clip,
    message,
    tally::{Rivals, Tally},
    verdict::Claim,
};

/// A condition before it is stamped with a generation and a time. The reason implies its type and status.
pub(crate) type Finding = (Reason, String);

pub(crate) fn accepted<R>(policy: &Policy<R>, claim: Option<(&Target, &Claim)>) -> Finding {
    match (&policy.rules, claim) {
        (Err(invalid), _) => (Reason::Invalid, format!("{}: {}", clip(&invalid.field, 256), invalid.cause)),
        (_, None) => (Reason::TargetNotFound, "the policy has no target".into()),
        (_, Some((target, Claim::NotFound))) => (Reason::TargetNotFound, format!("{target} does not exist")),
        (_, Some((_, Claim::Conflicted { winner, over: Some(what) }))) => {
            (Reason::Conflicted, format!("{winner} came first and holds {what}"))
        }
        (_, Some((target, Claim::Conflicted { winner, over: None }))) => (
            Reason::Conflicted,
            format!("{winner} came first and holds {target} (strategy None allows one policy there)"),
        ),
        (_, Some((_, Claim::Held { .. }))) if policy.remarks.is_empty() => {
            (Reason::Accepted, "the policy is accepted".into())
        }
        (_, Some((_, Claim::Held { .. }))) => {
            (Reason::Accepted, format!("the policy is accepted; {}", message::clauses(policy.remarks.iter().cloned())))
        }
    }
}

/// `Programmed`, `Overridden` and `Overriding`, over the scopes under `targets`. `refused` explains those left out.
pub(crate) fn effect<R>(
    policy: &Policy<R>,
    tally: &Tally<'_>,
    targets: &[&Target],
    refused: &[String],
) -> [Finding; 3] {
    let programmed = if policy.meta.deletion_timestamp.is_some() {
        (Reason::Reconciling, "the policy is being deleted, and is no longer in effect".into())
    } else if tally.places.is_empty() {
        let targets = message::list(targets);
        (Reason::Reconciling, format!("nothing to program: no attached route or eligible listener is under {targets}"))
    } else {
        programmed(tally, refused)
    };
    [programmed, overridden(tally), overriding(tally)]
}

fn programmed(tally: &Tally<'_>, refused: &[String]) -> Finding {
    if tally.kept.is_empty() {
        return (Reason::Overridden, message::losses(tally));
    }
    if tally.live.rules.is_empty() {
        return (Reason::Reconciling, message::blocks(tally));
    }
    if let Some(gaps) = tally.awaited() {
        return (Reason::Reconciling, message::gaps(gaps));
    }
    let exceptions = [message::blocks(tally), message::clauses(refused.iter().cloned()), message::losses(tally)];
    let exceptions: Vec<_> = exceptions.into_iter().filter(|exception| !exception.is_empty()).collect();
    if exceptions.is_empty() {
        (Reason::Programmed, message::in_effect(tally))
    } else {
        (Reason::PartiallyProgrammed, format!("partly {}: {}", tally.served(), exceptions.join("; ")))
    }
}

fn overridden(tally: &Tally<'_>) -> Finding {
    if tally.lost.is_empty() {
        (Reason::NotOverridden, "no rule is lost to another policy".into())
    } else if !tally.kept.is_empty() {
        (Reason::PartiallyOverridden, format!("{}; {}", message::losses(tally), message::remainder(tally)))
    } else if all_atomic(&tally.lost) {
        (Reason::AtomicallyReplaced, message::losses(tally))
    } else {
        (Reason::FullyOverridden, message::losses(tally))
    }
}

fn overriding(tally: &Tally<'_>) -> Finding {
    if !tally.conflicted.is_empty() {
        let also = if tally.won.is_empty() { String::new() } else { format!("; {}", message::wins(tally)) };
        (Reason::WonConflict, format!("holds its target against {} (None){also}", message::list(&tally.conflicted)))
    } else if tally.won.is_empty() {
        (Reason::NotOverriding, "no other policy loses a rule to this one".into())
    } else if tally.loser_survives {
        (Reason::PartiallyOverriding, message::wins(tally))
    } else if all_atomic(&tally.won) {
        (Reason::AtomicallyReplacing, message::wins(tally))
    } else {
        (Reason::FullyOverriding, message::wins(tally))
    }
}

fn all_atomic(rivals: &Rivals<'_>) -> bool {
    rivals.keys().all(|(_, strategy)| strategy.is_atomic())
}

pub(crate) fn resolved_refs(causes: Vec<String>) -> Finding {
    if causes.is_empty() {
        (Reason::ResolvedRefs, "no reference is missing".into())
    } else {
        (Reason::RefNotFound, message::clauses(causes.into_iter()))
    }
}

/// `ConfigurationUpToDate` and `UniquelyReachable`, as far as they apply.
pub(crate) fn rollout(tally: &Tally<'_>) -> impl Iterator<Item = Finding> {
    let configuration = (!tally.live.rules.is_empty()).then(|| match &tally.configuration {
        gaps if gaps.is_empty() => {
            (Reason::ConfigurationVersionMatch, "the backends report this policy's current content".into())
        }
        gaps if gaps.iter().any(|gap| gap.refused) => (Reason::ConfigurationRejected, message::gaps(gaps)),
        gaps => (Reason::ConfigurationVersionMismatch, message::gaps(gaps)),
    });
    let replicas = tally.replicas.as_ref().map(|gaps| {
        if gaps.is_empty() {
            (Reason::LatestReplicaSetIsUniquelyReachable, "every replica serves this policy's current content".into())
        } else {
            (Reason::LatestReplicaSetIsNotUniquelyReachable, message::gaps(gaps))
        }
    });
    configuration.into_iter().chain(replicas)
}

/// The top-level conditions in one word. `Reconciling` covers three phases; a policy with a scope and nothing to
/// program is waiting for a reference.
pub(crate) fn phase(findings: &[Finding], has_scope: bool, mode: Mode) -> Phase {
    let has = |wanted: &[Reason]| findings.iter().any(|(reason, _)| wanted.contains(reason));
    if has(&[Reason::Invalid, Reason::Conflicted]) {
        Phase::Rejected
    } else if has(&[Reason::TargetNotFound]) || !has_scope {
        Phase::Unscheduled
    } else if has(&[Reason::Overridden]) {
        Phase::Overridden
    } else if !has(&[
        Reason::ConfigurationRejected,
        Reason::ConfigurationVersionMismatch,
        Reason::ConfigurationVersionMatch,
    ]) {
        Phase::Scheduled
    } else if has(&[Reason::Reconciling]) {
        Phase::Pending
    } else if mode == Mode::Monitor {
        Phase::ActiveMonitor
    } else {
        Phase::ActiveProtect
    }
}
