//! What one route rule or listener gets now: its own auth, the auth that it had, or a denial.

use std::sync::Arc;

use statute_expr::Expression;
use statute_gateway::{Action, Exported, Exports, Refused, Service, namespace_of};
use statute_object::Key;
use statute_status::{Gap, Obstacle, Outcome};

use super::{Decision, DecisionInputs, Decisions};
use crate::{
    AuthRule,
    auth_config::is_live,
    config::{Chain, chain_of, is_confined},
    demand::{Call, Demand, Hold, Place},
    login,
    stored::Stored,
};

impl Decision {
    /// Another namespace's policy is not held up by one that is past its share. It is blocked there, and active elsewhere.
    fn refused(outcome: &Arc<Outcome<AuthRule>>, cause: &str) -> Self {
        let (mut outcome, namespace) = (Outcome::clone(outcome), namespace_of(outcome.scope()));
        outcome.block(|kept| (kept.source.key.namespace != namespace).then(|| Obstacle::because(cause)));
        Self { outcome: outcome.into(), config: None, called: None, no_room: Some(Gap::absence(cause).refused()) }
    }
}

/// The call that some requests get so far.
struct Earlier<'a> {
    action: &'a Action,
    name: &'a Arc<str>,
    /// Whether it was meant for them, and not for another scope whose row happens to take them.
    own: bool,
}

impl DecisionInputs {
    /// Why there is no room for a scope's route, or for a call there.
    fn no_room(&self, outcome: &Outcome<AuthRule>, call: Option<&Call>, refused: &Refused) -> Option<String> {
        let (scope, name) = (outcome.scope(), call.map(|call| &call.config.name));
        let in_filter = name.map_or_else(|| refused.of_place(scope), |name| refused.of(scope, name));
        let (holder, excess) = match in_filter {
            Some(excess) => (format!("the filter of {}", self.node.target), excess),
            None => ("Authorino".into(), self.over_budget.get(name?)?),
        };
        let meanwhile = match outcome.monitored() {
            Some(_) => "",
            None if refused.is_unlisted(scope) && !self.forms.is_native() => {
                ", so requests get a 500, or the auth of a wider rule on their host"
            }
            None => ", so requests get a 500",
        };
        Some(format!("{holder} has no room for this policy{meanwhile}: {excess}"))
    }

    /// The actions of one place, and the decision on its outcome and on each preview. `before` finds what it had,
    /// and `exports` are the earlier ones.
    pub(super) fn settle<'a>(
        &self,
        place: &Place,
        (before, exports): (&impl Fn() -> Vec<&'a Action>, &Exports),
        refused: &Refused,
        all: &mut Decisions,
    ) -> (Arc<[Action]>, Vec<Decision>) {
        let asked = if let Demand::Call(call) = &place.demand { Some(call) } else { None };
        // One that the filter has no room for stays all the same. Without it the scope would fit again, and ask anew.
        let calls = asked.into_iter().chain(place.previews.iter().filter_map(|(_, call)| call.as_ref()));
        calls.for_each(|call| self.want(call, all));
        let (action, decision) = match self.no_room(&place.outcome, asked, refused) {
            Some(cause) => {
                let denial = (place.demand != Demand::Nothing).then(Action::unavailable);
                if refused.of_place(place.outcome.scope()).is_none() {
                    Arc::make_mut(&mut all.exports).set(place.outcome.scope(), Some(Exported::default()));
                }
                (denial, Decision::refused(&place.outcome, &cause))
            }
            None => self.protect(place, before, &|| exports.at(place.outcome.scope()), all),
        };
        // Until the proxies have this table, the scope would get whatever its earlier AuthConfig is rewritten to.
        if action.is_some() && !self.rewritten.is_empty() {
            let [old, new] = [exports, &all.exports].map(|own| own.at(place.outcome.scope())?.config.clone());
            all.frozen.extend(old.filter(|old| self.rewritten.contains(old) && new.as_ref() != Some(old)));
        }
        let (mut actions, mut decisions) = (Vec::from_iter(action), vec![decision]);
        for (preview, call) in &place.previews {
            if let Some(cause) = self.no_room(preview, call.as_ref(), refused) {
                decisions.push(Decision::refused(preview, &cause));
                continue;
            }
            let action = call.as_ref().and_then(|call| {
                let has_it = |action: &&Action| action.call().is_some_and(|old| old.scope == call.config.name);
                if self.is_confirmed(call) {
                    Some(call.action(Service::AuthMonitor))
                } else {
                    before().into_iter().find(has_it).cloned()
                }
            });
            decisions.push(Decision {
                outcome: preview.clone(),
                config: call.as_ref().map(|call| call.config.name.clone()),
                called: action.as_ref().and_then(Action::call).map(|call| call.scope.clone()),
                no_room: None,
            });
            actions.extend(action);
        }
        (actions.into(), decisions)
    }

    fn want(&self, Call { config }: &Call, all: &mut Decisions) {
        if !self.over_budget.contains_key(&config.name) {
            Arc::make_mut(&mut all.wanted).insert(config.name.clone(), config.clone());
        }
    }

    /// The action and the decision of the protect policies. `had` finds what the place last exported.
    fn protect<'a, 'e>(
        &self,
        place: &Place,
        before: &impl Fn() -> Vec<&'a Action>,
        had: &impl Fn() -> Option<&'e Exported>,
        all: &mut Decisions,
    ) -> (Option<Action>, Decision) {
        let (mut outcome, scope) = (place.outcome.clone(), place.outcome.scope());

        let (action, call) = match &place.demand {
            Demand::Nothing => (None, None),
            Demand::Call(call) if self.is_confirmed(call) => (Some(call.action(Service::Auth)), Some(call)),
            Demand::Call(call) => {
                all.provisional = true;
                let before = before();
                all.closes_scopes |= before.is_empty();
                let usable =
                    self.earlier_call(&before, had(), all).filter(|old| self.may_stand_in(old, call, &place.outcome));
                let meanwhile = usable.map(|old| old.action.clone()).or_else(|| self.monitored_call(&before, call));
                (Some(meanwhile.unwrap_or_else(Action::unavailable)), Some(call))
            }
            Demand::Hold(hold) => {
                (all.provisional, all.closes_scopes) = (true, true);
                let old = self.earlier_call(&before(), had(), all);
                let stays =
                    old.as_ref().filter(|old| self.chain(old).is_some_and(|chain| hold.is_unchanged_since(&chain)));
                all.frozen.extend(old.as_ref().filter(|old| old.own && stays.is_none()).map(|old| old.name.clone()));
                let without =
                    hold.without.as_ref().filter(|call| stays.is_some_and(|old| *old.name == call.config.name));
                if without.is_none() {
                    hold.block(Arc::make_mut(&mut outcome), stays.is_some());
                }
                (Some(stays.map_or_else(Action::unavailable, |old| old.action.clone())), without)
            }
        };
        let called = action.as_ref().and_then(Action::call).map(|called| called.scope.clone());

        Arc::make_mut(&mut all.exports).set(scope, action.as_ref().map(|_| self.exported(called.as_ref(), had)));

        let config = call.map(|call| call.config.name.clone()).or(called.clone());
        if let Some(call) = call {
            self.want(call, all);
        }
        (action, Decision { outcome, config, called, no_room: None })
    }

    /// What to tell the other controllers of a scope that gets this call. While Authorino loads an edit, what was last exported stays.
    fn exported<'e>(&self, called: Option<&Arc<str>>, had: &impl Fn() -> Option<&'e Exported>) -> Exported {
        let Some(name) = called else { return Exported::default() };
        let live = self.confirmed.get(name).or_else(|| self.stored.get(name).filter(|stored| is_live(stored)));
        let live = live.and_then(|stored| stored.readable());
        let mut exported = live.map(|live| live.exports.clone()).or_else(|| had().cloned()).unwrap_or_default();
        // A limit is confirmed through the filter anyway. For a tier, this is the only confirmation.
        let is_in_filter = |had: &Exported| !self.filter_lags && had.config.as_ref() == called;
        exported.tiers.retain(|id| had().is_some_and(|had| is_in_filter(had) || had.tiers.contains(id)));
        Exported { config: Some(name.clone()), ..exported }
    }

    /// The AuthConfig with which these very policies were being monitored. It serves while their own is loaded, so that
    /// switching to protect denies nobody in between.
    fn monitored_call(&self, before: &[&Action], call: &Call) -> Option<Action> {
        let calls = before.iter().copied().filter_map(Action::call);
        let is_same = |stored: &Stored| {
            is_live(stored) && chain_of(&stored.meta).is_some_and(|chain| call.config.has_chain(&chain))
        };
        let old = calls
            .filter(|old| old.service == Service::AuthMonitor)
            .find(|old| self.stored(&old.scope).is_some_and(is_same))?;
        Some(Action::Call(statute_gateway::Call { service: Service::Auth, ..old.clone() }))
    }

    fn is_confirmed(&self, call: &Call) -> bool {
        self.confirmed.contains_key(&call.config.name)
    }

    fn chain(&self, old: &Earlier<'_>) -> Option<Chain> {
        // What was made before Secrets were confined must not outlast that.
        Some(&self.stored(old.name)?.meta).filter(|meta| !self.confines_secrets || is_confined(meta)).and_then(chain_of)
    }

    /// The call among the actions that a place's requests get. The one that it `had` by right is preferred.
    fn earlier_call<'a>(
        &self,
        before: &[&'a Action],
        had: Option<&Exported>,
        all: &mut Decisions,
    ) -> Option<Earlier<'a>> {
        let calls = before.iter().filter_map(|action| {
            let call =
                action.call().filter(|call| call.service == Service::Auth && !self.revoked.contains(&call.scope))?;
            let is_sound = all.sound_whens.entry(call.scope.clone()).or_insert_with(|| has_sound_when(call));
            let name = is_sound.then_some(&call.scope)?;
            Some(Earlier { action, name, own: had.is_some_and(|had| had.config.as_ref() == Some(name)) })
        });
        calls.min_by_key(|earlier| !earlier.own)
    }

    /// Whether an earlier call may serve a scope until `call` is loaded. Another route's auth is no substitute for its own.
    /// Nor is any that is about to get edited rules for the scopes that stay with it.
    fn may_stand_in(&self, old: &Earlier<'_>, call: &Call, outcome: &Outcome<AuthRule>) -> bool {
        let stays = !self.rewritten.contains(old.name);
        let is_here = |(name, content): (&String, &String)| {
            let mut policies = outcome.parts().map(|part| part.policy);
            policies.any(|policy| policy.key.to_string() == *name && (stays || policy.content.to_string() == *content))
        };
        *old.name == call.config.name
            || (old.own && stays)
            || self.chain(old).is_some_and(|chain| call.config.has_chain(&chain) || chain.iter().all(is_here))
    }
}

/// A `when` that reads an attribute which Envoy lacks may never hold, and then there was no auth to keep.
fn has_sound_when(call: &statute_gateway::Call) -> bool {
    call.predicates.iter().filter_map(|code| Expression::before_auth(code).ok()).all(|when| when.obstacle().is_none())
}

impl Call {
    fn action(&self, service: Service) -> Action {
        Action::Call(statute_gateway::Call {
            predicates: self.config.when.clone(),
            ..statute_gateway::Call::new(service, self.config.name.clone())
        })
    }
}

impl Hold {
    /// Whether, the broken ones aside, an AuthConfig was made of just the policies that are here now, as they are now.
    fn is_unchanged_since(&self, chain: &Chain) -> bool {
        let is_broken = |policy: &Key| self.broken_policies.contains(policy);
        let is_here = |(name, content): (&String, &String)| {
            self.intent.parts().any(|part| {
                part.policy.key.to_string() == *name
                    && (is_broken(&part.policy.key) || part.policy.content.to_string() == *content)
            })
        };
        !self.is_revoked
            && chain.iter().all(is_here)
            && login::included(&self.intent)
                .all(|kept| is_broken(&kept.source.key) || chain.contains_key(&kept.source.key.to_string()))
    }

    /// Blocks the valid rules that are not being served: all of them, or if the old auth stays, those that it lacks.
    fn block(&self, outcome: &mut Outcome<AuthRule>, stays: bool) {
        let broken_policies: Vec<_> = self.broken_policies.iter().take(3).map(Key::to_string).collect();
        let meanwhile = if stays { "the auth that was last confirmed stays" } else { "requests get a 500" };
        let obstacle = Obstacle::because(format!(
            "{} must be mended first, and meanwhile {meanwhile}",
            broken_policies.join(" and ")
        ));
        outcome.block(|kept| {
            let is_served = stays
                && self
                    .intent
                    .kept()
                    .any(|intended| intended.source.key == kept.source.key && intended.rule.name == kept.rule.name);
            (!is_served).then(|| obstacle.clone())
        });
    }
}
