//! `statute explain --request`.

use anstyle::Style;
use serde::Serialize;
use statute_auth::AuthPolicy;
use statute_filter_core::stats::Outcome::{Denied, Error};
use statute_policy::Offline;
use statute_simulator::{Call, Outcome, Routed, Simulation, limitador::Counters};
use statute_status::{ScopePath, list};

use crate::{
    effect::{Effect, Kept, Name, Path, describe},
    judge::Judgement,
    output::{BAD, GOOD, HEADING, TextOutput, WARNING},
    policy_summary::PolicySummary,
    request,
};

/// What one Gateway does with a request.
#[derive(Serialize)]
pub(crate) struct RequestTrace<'a> {
    /// It ends at the listener if no route takes the request.
    scope: Path,
    steps: Vec<Step<'a>>,
    troubles: Vec<PolicySummary>,
    verdict: Verdict<'a>,
}

#[derive(Serialize)]
struct Step<'a> {
    topic: &'static str,
    monitored: bool,
    /// False if the request is denied before it comes so far.
    reached: bool,
    rules: Vec<&'a Kept>,
}

/// With all counters at zero.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict<'a> {
    /// Absent if it is not judged.
    status: Option<u16>,
    denied_by: Vec<&'a Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_judged: Option<String>,
}

/// The order in which a request meets things, which from the third on is that of the filter's actions.
fn rank(effect: &Effect, kept: &Kept) -> u8 {
    match (effect.kind, effect.monitored_by.is_some(), kept.traits.after_auth) {
        ("DNSPolicy", ..) => 0,
        ("TLSPolicy", ..) => 1,
        (_, true, false) => 2,
        ("TokenRateLimitPolicy", false, false) => 3,
        ("RateLimitPolicy", false, false) => 4,
        ("AuthPolicy", false, _) => 5,
        (_, true, true) => 6,
        ("RateLimitPolicy", ..) => 7,
        _ => 8,
    }
}

pub(crate) fn traces<'a>(
    call: &Call,
    judgement: &'a Judgement<'_>,
    is_live: bool,
) -> anyhow::Result<Vec<RequestTrace<'a>>> {
    let mut simulation = Simulation::new(&judgement.store, &judgement.topology)?;
    let all = request::route(&mut simulation, call, judgement)?;
    Ok(all.iter().map(|routed| trace(&simulation, routed, call, judgement, is_live)).collect())
}

fn trace<'a>(
    simulation: &Simulation<'_>,
    routed: &Routed,
    call: &Call,
    judgement: &'a Judgement<'_>,
    is_live: bool,
) -> RequestTrace<'a> {
    let (outcome, unhindered) =
        (simulation.send(routed, call, &mut Counters::default()), simulation.send_unhindered(routed, call));
    let all = request::rules(routed, judgement);
    let denying = all
        .iter()
        .filter(|(effect, kept)| request::outcomes(effect, kept, &outcome.decisions).any(|one| one == Denied));
    let denied_at = denying.clone().map(|(effect, kept)| rank(effect, kept)).min();
    let mut denied_by: Vec<_> = denying.map(|(_, kept)| &kept.source).collect();
    denied_by.dedup();

    let is_reached = |rank| denied_at.is_none_or(|last| rank <= last);
    let rules = all.iter().map(|&(effect, kept)| (rank(effect, kept), effect, kept));
    let mut rules: Vec<_> = rules
        .filter(|(rank, effect, kept)| {
            applies(effect, kept, if is_reached(*rank) { &outcome } else { &unhindered }, is_reached(*rank))
        })
        .collect();
    rules.sort_by_key(|(rank, ..)| *rank);
    let steps = rules.chunk_by(|one, next| (one.0, one.1) == (next.0, next.1)).filter_map(|step| {
        let (rank, effect, _) = step.first()?;
        let rules = step.iter().map(|(.., kept)| *kept).collect();
        Some(Step { topic: effect.topic, monitored: effect.monitored_by.is_some(), reached: is_reached(*rank), rules })
    });
    let kept_auth = (is_live && outcome.status == 500)
        .then(|| "a broken AuthPolicy keeps its last auth, which is not read here".into());
    let not_judged = outcome.doubt.clone().or(kept_auth);
    let (scope, status) = (Path::from(routed.scope.path()), not_judged.is_none().then_some(outcome.status));
    denied_by.retain(|_| status.is_some());
    RequestTrace {
        steps: steps.collect(),
        troubles: PolicySummary::troubles(judgement, &scope),
        scope,
        verdict: Verdict { status, denied_by, not_judged },
    }
}

/// Whether a rule's `when` holds, or may. Past a denial, a limit that reads the caller's identity cannot be evaluated.
fn applies(effect: &Effect, kept: &Kept, outcome: &Outcome, is_reached: bool) -> bool {
    let noun = kept.rule.split('"').next().unwrap_or_default();
    let is_skipped =
        outcome.skipped.iter().any(|(section, name)| *name == kept.name && noun.contains(section.as_str()));
    let awaits_caller =
        !is_reached && kept.summary.split_once(" when ").is_some_and(|(_, when)| when.contains("auth."));
    let mut outcomes = request::outcomes(effect, kept, &outcome.decisions);
    match effect.kind {
        _ if kept.blocked_by.is_some() || awaits_caller => true,
        "AuthPolicy" => outcomes.next().is_some() && !is_skipped,
        "RateLimitPolicy" | "TokenRateLimitPolicy" => outcomes.any(|one| one != Error || !is_reached),
        _ => true,
    }
}

pub(crate) fn text(traces: &[RequestTrace<'_>]) -> String {
    let mut out = TextOutput::default();
    for RequestTrace { scope, steps, troubles, verdict } in traces {
        out.gap();
        let is_routed = scope.route().is_some();
        out.line(
            0,
            HEADING,
            format!("{} {}", if is_routed { "Taken by" } else { "No route takes it on" }, describe(scope)),
        );
        for (step, number) in steps.iter().zip(1..) {
            out.line(
                1,
                Style::new(),
                format!(
                    "{number}. {}{}{}",
                    step.topic,
                    if step.monitored { ", only monitored" } else { "" },
                    if step.reached { "" } else { ", if it came so far" }
                ),
            );
            for kept in &step.rules {
                kept.write(&mut out, 3, "", Style::new());
            }
        }
        if is_routed && !steps.iter().any(|step| step.topic == AuthPolicy::TOPIC && !step.monitored) {
            out.line(1, WARNING, "No AuthPolicy checks it.");
        }
        for trouble in troubles {
            trouble.write(&mut out, 1);
        }
        match verdict {
            Verdict { status: None, not_judged, .. } => {
                out.line(0, WARNING, format!("Not judged: {}", not_judged.as_deref().unwrap_or_default()));
            }
            Verdict { status: Some(200), .. } => out.line(0, GOOD, "Verdict: 200, it goes on to the backend"),
            Verdict { status: Some(status), denied_by, .. } if denied_by.is_empty() => {
                out.line(0, BAD, format!("Verdict: {status}"));
            }
            Verdict { status: Some(status), denied_by, .. } => {
                out.line(0, BAD, format!("Verdict: {status}, from {}", list(denied_by)));
            }
        }
    }
    out.0
}
