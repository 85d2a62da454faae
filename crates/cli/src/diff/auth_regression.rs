//! Where a change would weaken auth.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use statute_auth::Opening;
use statute_gateway::FilterOverride;
use statute_policy::Role;
use statute_status::{ConditionType, Phase, Reason, ScopePath};

use super::reroute::{Reroute, reroutes};
use crate::{
    audit,
    effect::{Kept, Path},
    judge::Judgement,
};

#[derive(Serialize)]
pub(crate) struct AuthWarning<'a> {
    #[serde(rename = "harm")]
    pub(crate) regression: AuthRegression,
    pub(crate) scope: &'a Path,
    /// Given where the scope itself is as it was, and its requests would go elsewhere.
    #[serde(flatten)]
    pub(crate) reroute: Option<Reroute<'a>>,
}

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum AuthRegression {
    LosesAuth,
    AdmitsAnonymous,
    LosesAuthorization,
    LosesDefault,
    Narrowed,
    Broken,
    NewAndOpen,
}

impl AuthRegression {
    pub(crate) fn heading(self) -> &'static str {
        match self {
            Self::LosesAuth => "WOULD LOSE ITS AUTH",
            Self::AdmitsAnonymous => "WOULD NO LONGER ASK WHO IS CALLING",
            Self::LosesAuthorization => "WOULD LOSE ALL ITS AUTHORIZATION RULES",
            Self::LosesDefault => "WOULD LOSE ITS DEFAULT, to a newer merging override on the same target",
            Self::NewAndOpen => "WOULD BE NEW, AND OPEN TO CALLERS WITHOUT CREDENTIALS",
            Self::Narrowed => "MAY CHECK FEWER REQUESTS, under a new `when`",
            Self::Broken => "WOULD HAVE A BROKEN POLICY, and so keep its last auth or deny every request",
        }
    }
}

/// What guards one scope.
struct Guard<'a> {
    rules: Vec<&'a Kept>,
    /// Whether a policy that aims there is invalid. Its last auth then stays, or requests are denied.
    is_broken: bool,
    has_displaced_default: bool,
}

impl<'a> Guard<'a> {
    fn of(judgement: &'a Judgement<'_>, scope: &Path) -> Self {
        let effects = judgement.effects.get(scope).into_iter().flatten();
        let enforced = effects.filter(|effect| effect.kind == "AuthPolicy" && effect.monitored_by.is_none());
        let aiming = scope.iter().filter_map(|target| judgement.troubled.get(&target.into())).flatten();
        let is_broken = aiming.filter_map(|position| judgement.policies.get(*position)).any(|policy| {
            ["AuthPolicy", "OIDCPolicy"].contains(&policy.kind)
                && (policy.status.reason(ConditionType::Accepted) == Some(Reason::Invalid)
                    || policy.status.phase == Some(Phase::Scheduled))
                && !policy.is_monitor()
        });
        let has_displaced_default = enforced.clone().any(|effect| effect.displaced.is_some());
        Self { rules: enforced.flat_map(|effect| &effect.rules).collect(), is_broken, has_displaced_default }
    }

    fn is_open(&self) -> bool {
        self.rules.is_empty() && !self.is_broken
    }

    fn has(&self, role: Role) -> bool {
        self.rules.iter().any(|kept| kept.traits.role == Some(role))
    }

    fn asks_who(&self) -> bool {
        self.has(Role::Authentication) && !self.has(Role::Anonymous)
    }

    fn regression_to(&self, new: &Self) -> Option<AuthRegression> {
        let narrows = |kept: &&Kept| {
            let earlier = self.rules.iter().find(|earlier| earlier.rule == kept.rule);
            let was_there = earlier.is_some() || kept.traits.role == Some(Role::Condition);
            was_there
                && kept.traits.condition.is_some_and(|new| earlier.and_then(|kept| kept.traits.condition) != Some(new))
        };
        [
            (AuthRegression::Broken, new.is_broken && !self.is_broken),
            (AuthRegression::LosesAuth, new.is_open() && !self.is_open()),
            (AuthRegression::AdmitsAnonymous, self.asks_who() && !new.asks_who()),
            (AuthRegression::LosesAuthorization, self.has(Role::Authorization) && !new.has(Role::Authorization)),
            (AuthRegression::LosesDefault, new.has_displaced_default && !self.has_displaced_default),
            (AuthRegression::Narrowed, !self.rules.is_empty() && new.rules.iter().any(narrows)),
        ]
        .into_iter()
        .find_map(|(regression, is_done)| is_done.then_some(regression))
    }
}

fn open_rules<'a>(judgement: &'a Judgement<'_>) -> Vec<audit::Open<'a>> {
    audit::open(judgement, |node| (None, FilterOverride::in_store(node, &judgement.store)))
}

/// At most one for each scope, the worst first.
pub(crate) fn warnings<'a>(before: &'a Judgement<'_>, after: &'a Judgement<'_>) -> Vec<AuthWarning<'a>> {
    let is_guarded = |scope: &Path| !Guard::of(before, scope).is_open();
    let gone = before.effects.keys().filter(|scope| !after.effects.contains_key(*scope) && is_guarded(scope));
    let routes_with_a_guarded_rule_gone: BTreeSet<_> = gone.map(|scope| scope.route()).collect();
    let mut warnings = BTreeMap::new();
    for scope in after.effects.keys().filter(|scope| scope.route().is_some()) {
        let new = Guard::of(after, scope);
        // It may be that rule under a new name.
        let is_renamed =
            !before.effects.contains_key(scope) && routes_with_a_guarded_rule_gone.contains(&scope.route());
        let regression = Guard::of(before, scope)
            .regression_to(&new)
            .or((is_renamed && new.is_open()).then_some(AuthRegression::LosesAuth));
        warnings.extend(regression.map(|regression| (scope, AuthWarning { regression, scope, reroute: None })));
    }
    for (scope, reroute) in reroutes(before, after, is_guarded) {
        if let Some(regression) = Guard::of(before, scope).regression_to(&Guard::of(after, reroute.taken_by))
            && !warnings.contains_key(reroute.taken_by)
            && warnings.get(scope).is_none_or(|other| regression < other.regression)
        {
            warnings.insert(scope, AuthWarning { regression, scope, reroute: Some(reroute) });
        }
    }
    let takers: BTreeSet<_> = warnings.values().filter_map(|one| Some(one.reroute.as_ref()?.taken_by)).collect();
    let open = open_rules(after);
    let displaced: Vec<_> = open.iter().filter(|open| open.reason == Opening::FilterOff).collect();
    let earlier = if displaced.is_empty() { Vec::new() } else { open_rules(before) };
    let were_displaced: BTreeSet<_> =
        earlier.iter().filter(|open| open.reason == Opening::FilterOff).map(|open| &open.scope).collect();
    for (scope, _) in displaced.into_iter().filter_map(|open| after.effects.get_key_value(&open.scope)) {
        if is_guarded(scope) && !were_displaced.contains(scope) {
            warnings.insert(scope, AuthWarning { regression: AuthRegression::LosesAuth, scope, reroute: None });
        }
    }
    for open in open.iter().filter(|open| open.public.is_none()) {
        let new = after.effects.get_key_value(&open.scope).map(|(scope, _)| scope);
        if let Some(scope) = new.filter(|scope| !before.effects.contains_key(*scope) && !takers.contains(scope)) {
            warnings.entry(scope).or_insert(AuthWarning {
                regression: AuthRegression::NewAndOpen,
                scope,
                reroute: None,
            });
        }
    }
    let mut warnings: Vec<_> = warnings.into_values().collect();
    warnings.sort_by_key(|warning| warning.regression);
    warnings
}
