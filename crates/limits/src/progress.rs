//! How far one policy's limits have come in one scope, through Limitador and the Gateway's filter.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_gateway::{InUse, namespace_of};
use statute_policy::{Coverage, Judged};
use statute_status::{Evidence, Findings, Gap, Kept, Mode, Obstacle, Outcome, Part, Replicas, Scope};

use crate::{
    Assessment, LimitRule, admission::OverBudget, assess::LimitPolicy, entry::LimitId, evidence::Gaps, share::Share,
};

/// How far one Gateway's limits have come.
#[derive(PartialEq)]
pub(crate) struct Progress {
    pub(crate) assessment: Arc<Assessment>,
    /// Absent if Limitador cannot be read.
    pub(crate) limitador: Option<LimitadorProgress>,
    /// Absent if that or the Gateway cannot be read.
    pub(crate) filter: Option<FilterProgress>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct LimitadorProgress {
    /// The limits that something is lacking for.
    pub(crate) gaps: BTreeMap<LimitId, Gaps>,
    pub(crate) over_budget: OverBudget,
    /// What is lacking for a policy that shows its limits in headers.
    pub(crate) headers: Option<Gap>,
}

#[derive(PartialEq)]
pub(crate) struct FilterProgress {
    pub(crate) gap: Option<Gap>,
    /// What is lacking before every proxy serves it.
    pub(crate) proxies: Option<Gap>,
    pub(crate) share: Arc<Share>,
    /// What is lacking for monitor policies alone.
    pub(crate) monitors: Option<Gap>,
    /// What the filter holds, if its composer had to leave some limits out.
    pub(crate) trimmed: Option<InUse>,
}

fn id_of(kept: &Kept<'_, LimitRule>, scope: &Scope) -> Option<LimitId> {
    Some(LimitId::new(kept.source, kept.rule.body.counted()?, &scope.route()?.object))
}

impl Judged<LimitRule> for Progress {
    fn judge(&self, last: Option<&Findings<LimitRule>>) -> Findings<LimitRule> {
        let scopes = self.assessment.scopes.iter().enumerate();
        let all = scopes.flat_map(|(scope, assessed)| assessed.outcomes.iter().map(move |outcome| (scope, outcome)));
        let (scopes, outcomes): (Vec<_>, Vec<_>) =
            all.map(|(scope, outcome)| (scope, self.with_imposed_blocked(outcome))).unzip();
        let open = self.limitador.iter().flat_map(|limitador| limitador.gaps.keys());
        let open: BTreeSet<_> =
            open.filter_map(|id| self.assessment.limits.get(id)).flat_map(|own| &own.scopes).collect();
        Findings::new(last, &outcomes, |position, part| {
            let scope = scopes.get(position).copied().unwrap_or_default();
            self.evidence(part, scope, open.contains(&scope))
        })
    }

    fn coverage(&self) -> Coverage {
        self.assessment.coverage
    }
}

impl Progress {
    /// Another namespace's policy is not held up by one that is past its share. It is blocked there, and active elsewhere.
    fn with_imposed_blocked(&self, outcome: &Arc<Outcome<LimitRule>>) -> Arc<Outcome<LimitRule>> {
        let has_room = self.limitador.as_ref().is_none_or(|own| own.over_budget.is_empty())
            && self.filter.as_ref().is_none_or(|filter| filter.share.refused.is_empty());
        if has_room {
            return outcome.clone();
        }
        let scope = outcome.scope();
        let cause = |kept: &Kept<'_, LimitRule>| {
            let is_imposed = kept.source.key.namespace != namespace_of(scope);
            let of_list = || {
                Some(format!(
                    "Limitador has no room: {}",
                    self.limitador.as_ref()?.over_budget.get(&id_of(kept, scope)?)?
                ))
            };
            is_imposed.then(|| self.no_room(scope, kept.source).or_else(of_list)).flatten()
        };
        let mut outcome = outcome.clone();
        if outcome.kept().any(|kept| cause(&kept).is_some()) {
            Arc::make_mut(&mut outcome).block(|kept| cause(kept).map(Obstacle::because));
        }
        outcome
    }

    /// `has_gaps` says whether Limitador lacks anything for some limit of the scope at `position`.
    fn evidence(&self, part: Part<'_, LimitRule>, position: usize, has_gaps: bool) -> Evidence {
        let scope = part.outcome.scope();
        let Some((limitador, filter)) = self.limitador.as_ref().zip(self.filter.as_ref()) else {
            return Evidence {
                configuration: Some(Gap::absence("Limitador or the Gateway cannot be read")),
                replicas: Replicas::NotApplicable,
            };
        };
        let (mut configuration, mut replicas, mut is_trimmed) = (None, None, false);
        let may_lack = has_gaps || filter.trimmed.is_some();
        for id in may_lack.then(|| part.live()).into_iter().flatten().filter_map(|kept| id_of(&kept, scope)) {
            let gaps = limitador.gaps.get(&id).cloned().unwrap_or_default();
            is_trimmed |=
                gaps.0.is_none() && filter.trimmed.as_ref().is_some_and(|left| !left.has_scope(&id.namespace));
            (configuration, replicas) = (Gap::worse(configuration, gaps.0), Gap::worse(replicas, gaps.1));
        }
        let shows_headers =
            |kept: Kept<'_, LimitRule>| kept.rule.body.counted().is_some_and(|own| own.options.headers == Some(true));
        if self.assessment.shows_headers && part.policy.mode == Mode::Protect && part.live().any(shows_headers) {
            configuration = Gap::worse(configuration, limitador.headers.clone());
        }
        let waiting = filter
            .share
            .waiting
            .contains_key(&position)
            .then(|| Gap::lag("the earlier limits stay until Limitador serves those that replace them"));
        let no_room = self.no_room(scope, part.policy).map(|cause| Gap::absence(cause).refused());
        let shed = match part.policy.mode {
            Mode::Monitor => filter.monitors.clone(),
            Mode::Protect => {
                is_trimmed.then(|| Gap::absence("the Gateway's filter has no room for these limits").refused())
            }
        };
        Evidence {
            configuration: [no_room, configuration, waiting, filter.gap.clone(), shed]
                .into_iter()
                .fold(None, Gap::worse),
            replicas: Gap::worse(replicas, filter.proxies.clone()).map_or(Replicas::Current, Replicas::Behind),
        }
    }

    fn no_room(&self, scope: &Scope, policy: &LimitPolicy) -> Option<String> {
        let excess = self.filter.as_ref()?.share.refusal(scope, policy)?;
        Some(format!("the filter of {} has no room for this policy's limits: {excess}", scope.gateway()?))
    }
}
