//! The route rules that admit a caller without credentials, and why.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use statute_gateway::FilterOverride;
use statute_object::{Gauge, Key, Pass};
use statute_status::{Kept, Mode, Obstacle, Outcome, PolicyIndex, Target};
use statute_topology::{Attachment, GatewayNode, RouteKind, RouteRule};

use crate::{
    AuthRule,
    api::Authorization,
    demand::{Demand, Demands, Place},
    login,
    rule::Unit,
};

/// The most series of [`OPEN`].
const MAX_SERIES: usize = 1000;

static OPEN: Gauge = Gauge::new(
    "statute_open_route",
    "1 for each route rule that admits a caller without credentials.",
    &["route_kind", "route_namespace", "route", "rule", "reason", "public"],
);

/// Why a rule is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub enum Opening {
    /// No AuthPolicy reaches it.
    NoPolicy,
    /// None does, and one that may have been meant for it names a target that does not exist.
    LostTarget,
    /// Only monitor policies do.
    MonitorOnly,
    /// The gateway does not run the filter there.
    FilterOff,
    /// Its policy takes anyone.
    Anonymous,
    /// Its policy checks only the requests that meet a top-level `when`.
    When,
}

/// One open rule on one listener.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpenRule<'a> {
    /// Its Gateway.
    pub node: &'a GatewayNode,
    /// Its route there.
    pub attachment: &'a Attachment,
    /// The rule.
    pub rule: &'a RouteRule,
    /// Why it is open.
    pub opening: Opening,
    /// The policy or the object that is the cause, in words.
    pub cause: Option<String>,
}

/// What one Gateway's policies ask for, and what keeps its filter from running.
#[derive(PartialEq)]
pub(crate) struct Exposure {
    pub(crate) demands: Arc<Demands>,
    pub(crate) lost: Arc<LostTargets>,
    pub(crate) unsupported: Option<Arc<Obstacle>>,
    pub(crate) filter_override: Option<FilterOverride>,
}

impl Exposure {
    pub(crate) fn open_rules<'a>(&self, node: &'a GatewayNode) -> Vec<OpenRule<'a>> {
        let Self { demands, lost, unsupported, filter_override } = self;
        let open = node.rules().zip(&demands.rules).filter_map(|((attachment, rule), place)| {
            let off = || unsupported.clone().or_else(|| filter_override.as_ref()?.obstacle_to(attachment, rule));
            let (opening, cause) = match &place.demand {
                Demand::Nothing => without_auth(place, lost),
                _ if let Some(obstacle) = off() => (Opening::FilterOff, Some(obstacle.cause.clone())),
                // While a policy is broken, what the others ask for may be the auth that stays.
                Demand::Hold(hold) if hold.without.is_none() => return None,
                Demand::Call(_) | Demand::Hold(_) => {
                    loophole(&place.outcome).map(|(opening, cause)| (opening, Some(cause)))?
                }
            };
            Some(OpenRule { node, attachment, rule, opening, cause })
        });
        open.collect()
    }
}

/// The protect policies' targets that do not exist, by namespace and kind. Each has its policy, the oldest first.
pub(crate) type LostTargets = BTreeMap<(Arc<str>, &'static str), Vec<(Key, Target)>>;

pub(crate) fn lost_targets(policies: &PolicyIndex<AuthRule>) -> Arc<LostTargets> {
    let mut all: Vec<_> = policies.lost_targets().filter(|(policy, _)| policy.mode == Mode::Protect).collect();
    all.sort_by_key(|(policy, _)| policy.meta.age());
    let mut lost = LostTargets::new();
    for (policy, target) in all {
        lost.entry((target.object.namespace.clone(), target.kind))
            .or_default()
            .push((policy.key.clone(), target.clone()));
    }
    lost.into()
}

fn without_auth(place: &Place, lost: &LostTargets) -> (Opening, Option<String>) {
    if let Some(monitor) = place.previews.iter().find_map(|(preview, _)| preview.monitored()) {
        return (Opening::MonitorOnly, Some(format!("{} is in monitor mode", monitor.key)));
    }
    let mut nearby = place.outcome.scope().path().iter().rev().filter_map(|own| {
        let all = lost.get(&(own.object.namespace.clone(), own.kind))?;
        // One that misses only a section of another object was not meant for this one.
        all.iter()
            .find(|(_, target)| target.object == own.object)
            .or(all.iter().find(|(_, target)| target.section.is_none()))
    });
    nearby.next().map_or((Opening::NoPolicy, None), |(policy, target)| {
        (Opening::LostTarget, Some(format!("{policy} targets {target}, which does not exist")))
    })
}

fn loophole(outcome: &Outcome<AuthRule>) -> Option<(Opening, String)> {
    let find = |is_such: fn(&Unit) -> bool| outcome.kept().find(|kept| is_such(&kept.rule.body.unit));
    let has_claims = login::included(outcome).any(|kept| {
        matches!(&kept.rule.body.unit, Unit::Authentication(entry) if entry.anonymous.is_some() && login::adds_claims(entry))
    });
    if !outcome.kept().any(|kept| stops_anonymous(&kept, has_claims)) {
        if let Some(kept) = find(|unit| matches!(unit, Unit::Authentication(entry) if entry.anonymous.is_some())) {
            return Some((Opening::Anonymous, format!("{} of {} takes anyone", kept.rule.name, kept.source.key)));
        }
        if find(|unit| matches!(unit, Unit::Authentication(_))).is_none() {
            let policy = &outcome.kept().last()?.source.key;
            return Some((Opening::Anonymous, format!("{policy} has no authentication rule")));
        }
    }
    let when = find(|unit| matches!(unit, Unit::When(_)))?;
    Some((Opening::When, format!("{} checks only requests with {}", when.source.key, when.rule.body)))
}

/// An OIDCPolicy does by its audience, unless an anonymous caller `has_claims`. Of other rules, only one that denies all is known to.
fn stops_anonymous(kept: &Kept<'_, AuthRule>, has_claims: bool) -> bool {
    let Unit::Authorization(entry) = &kept.rule.body.unit else { return false };
    entry.common.when.as_ref().is_none_or(Vec::is_empty)
        && ((login::is_logins(kept) && !has_claims) || denies_all(entry))
}

fn denies_all(Authorization { pattern_matching, opa, .. }: &Authorization) -> bool {
    let mut predicates =
        pattern_matching.iter().flat_map(|all| &all.patterns).filter_map(|one| one.predicate.as_deref());
    let rego = opa.as_ref().and_then(|opa| opa.rego.as_deref()).map(|rego| rego.replace([' ', '\n', ':'], ""));
    predicates.any(|predicate| predicate.trim() == "false") || rego.is_some_and(|rego| rego == "allow=false")
}

/// The labels of one series of [`OPEN`].
pub(crate) struct Series {
    is_public: bool,
    route: Key,
    kind: RouteKind,
    rule: Arc<str>,
    opening: Opening,
}

impl From<OpenRule<'_>> for Series {
    fn from(OpenRule { attachment, rule, opening, .. }: OpenRule<'_>) -> Self {
        let (is_public, route) = (attachment.public_reason().is_some(), attachment.key.clone());
        Self { is_public, route, kind: attachment.kind, rule: rule.name.clone(), opening }
    }
}

/// Past the cap, the rules that are not meant to be public come first, and the namespaces take turns.
pub(crate) fn report<'a>(open: impl Iterator<Item = &'a Series>, pass: &mut Pass<'_>) {
    let mut by_namespace = BTreeMap::<_, BTreeMap<_, _>>::new();
    for Series { is_public, route, kind, rule, opening } in open {
        let own = by_namespace.entry((*is_public, &route.namespace)).or_default();
        own.entry((kind, &route.name, rule)).or_insert(opening);
    }
    let mut all: Vec<_> = by_namespace
        .into_iter()
        .flat_map(|((is_public, namespace), own)| {
            own.into_iter().enumerate().map(move |(turn, rule)| (is_public, turn, namespace, rule))
        })
        .collect();
    all.sort_unstable();
    for (is_public, _, namespace, ((kind, route, rule), opening)) in all.into_iter().take(MAX_SERIES) {
        let labels = [kind.as_str(), namespace, route, rule, &format!("{opening:?}"), &is_public.to_string()];
        pass.set_gauge(&OPEN, labels.map(Into::into).into(), 1);
    }
}
