//! Where a change would weaken auth.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Serialize;
use statute_auth::Opening;
use statute_gateway::{FilterOverride, Unsupported};
use statute_policy::Role;
use statute_status::{ConditionType, Obstacle, Phase, Reason, ScopePath};
use statute_topology::GatewayNode;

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
    /// Whether a policy that has a say there is broken. Its last auth then stays, or requests are denied.
    is_broken: bool,
    has_displaced_default: bool,
}

/// The policies before the change, or after it.
struct Side<'a> {
    judgement: &'a Judgement<'a>,
    /// The scopes in which a broken AuthPolicy has a say.
    held: BTreeSet<Path>,
}

impl<'a> Side<'a> {
    fn new(judgement: &'a Judgement<'a>) -> Self {
        let held = (!judgement.troubled.is_empty())
            .then(|| statute_auth::held_scopes(&judgement.topology, audit::auth_policies(judgement)));
        Self { judgement, held: held.unwrap_or_default() }
    }

    fn guard(&self, scope: &Path) -> Guard<'a> {
        let Self { judgement, held } = self;
        let effects = judgement.effects.get(scope).into_iter().flatten();
        let enforced = effects.filter(|effect| effect.kind == "AuthPolicy" && effect.monitored_by.is_none());
        let aiming = scope.iter().filter_map(|target| judgement.troubled.get(&target.into())).flatten();
        let has_broken_login = aiming.filter_map(|position| judgement.policies.get(*position)).any(|policy| {
            policy.kind == "OIDCPolicy"
                && (policy.status.reason(ConditionType::Accepted) == Some(Reason::Invalid)
                    || policy.status.phase == Some(Phase::Scheduled))
        });
        let rules: Vec<_> = enforced.clone().flat_map(|effect| &effect.rules).collect();
        let is_blocked = !rules.is_empty() && rules.iter().all(|kept| kept.blocked_by.is_some());
        Guard {
            has_displaced_default: enforced.clone().any(|effect| effect.displaced.is_some()),
            rules,
            is_broken: has_broken_login || is_blocked || held.contains(scope),
        }
    }

    /// By scope. `unsupported` says why the filter cannot run on a Gateway.
    fn open(&self, unsupported: impl Fn(&GatewayNode) -> Option<Arc<Obstacle>>) -> BTreeMap<&'a Path, audit::Open<'a>> {
        let judgement = self.judgement;
        let all = audit::open(judgement, |node| (unsupported(node), FilterOverride::in_store(node, &judgement.store)));
        all.into_iter().filter_map(|open| Some((judgement.effects.get_key_value(&open.scope)?.0, open))).collect()
    }

    /// The rules that are open before and after a change. On a cluster, the controllers may have flags that add a class, so an
    /// unknown one counts only where a Gateway moves to it from a known one.
    fn open_with(&self, after: &Self) -> [BTreeMap<&'a Path, audit::Open<'a>>; 2] {
        let [old, new] =
            [self, after].map(|side| Unsupported::in_store(&side.judgement.topology, &side.judgement.store));
        let was_supported =
            |node: &GatewayNode| self.judgement.topology.gateway(node.key()).is_some_and(|node| old.of(node).is_none());
        [
            self.open(|node| self.judgement.unsupported(node)),
            after.open(|node| {
                after.judgement.unsupported(node).or_else(|| new.of(node).filter(|_| was_supported(node)))
            }),
        ]
    }
}

impl Guard<'_> {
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

/// At most one for each scope, the worst first.
pub(crate) fn warnings<'a>(before: &'a Judgement<'_>, after: &'a Judgement<'_>) -> Vec<AuthWarning<'a>> {
    let (old, new) = (Side::new(before), Side::new(after));
    let is_guarded = |scope: &Path| !old.guard(scope).is_open();
    let gone = before.effects.keys().filter(|scope| !after.effects.contains_key(*scope) && is_guarded(scope));
    let routes_with_a_guarded_rule_gone: BTreeSet<_> = gone.map(|scope| scope.route()).collect();
    let mut warnings = BTreeMap::new();
    for scope in after.effects.keys().filter(|scope| scope.route().is_some()) {
        let guard = new.guard(scope);
        // It may be that rule under a new name.
        let is_renamed =
            !before.effects.contains_key(scope) && routes_with_a_guarded_rule_gone.contains(&scope.route());
        let regression = old
            .guard(scope)
            .regression_to(&guard)
            .or((is_renamed && guard.is_open()).then_some(AuthRegression::LosesAuth));
        warnings.extend(regression.map(|regression| (scope, AuthWarning { regression, scope, reroute: None })));
    }
    for (scope, reroute) in reroutes(before, after, is_guarded) {
        if let Some(regression) = old.guard(scope).regression_to(&new.guard(reroute.taken_by))
            && !warnings.contains_key(reroute.taken_by)
            && warnings.get(scope).is_none_or(|other| regression < other.regression)
        {
            warnings.insert(scope, AuthWarning { regression, scope, reroute: Some(reroute) });
        }
    }
    let takers: BTreeSet<_> = warnings.values().filter_map(|one| Some(one.reroute.as_ref()?.taken_by)).collect();
    let [were_open, open] = old.open_with(&new);
    for (scope, open) in open {
        // A held scope keeps its last auth, whatever the valid policies ask for.
        let was_open = |reason: &Opening| *reason == Opening::FilterOff || !old.held.contains(scope);
        let earlier = were_open.get(scope).map(|open| open.reason).filter(was_open);
        let regression = match open.reason {
            _ if !before.effects.contains_key(scope) => {
                if open.public.is_some() || takers.contains(scope) {
                    continue;
                }
                AuthRegression::NewAndOpen
            }
            Opening::FilterOff if is_guarded(scope) && earlier != Some(Opening::FilterOff) => AuthRegression::LosesAuth,
            _ if earlier.is_some() || new.held.contains(scope) => continue,
            Opening::Anonymous => AuthRegression::AdmitsAnonymous,
            Opening::When => AuthRegression::Narrowed,
            _ => AuthRegression::LosesAuth,
        };
        // A warning that is there already says more of the cause, unless no auth would run at all.
        let has_no_auth = regression == AuthRegression::LosesAuth || open.reason == Opening::FilterOff;
        if warnings.get(scope).is_none_or(|other| has_no_auth && other.regression != AuthRegression::LosesAuth) {
            warnings.insert(scope, AuthWarning { regression, scope, reroute: None });
        }
    }
    let mut warnings: Vec<_> = warnings.into_values().collect();
    warnings.sort_by_key(|warning| warning.regression);
    warnings
}
