//! What the policies ask for in each scope of one Gateway, whatever has been programmed so far.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_expr::Expression;
use statute_gateway::{
    CallSpec, Provider, needs_own_filter,
    tiers::{SharedMap, Tiers},
};
use statute_object::{Key, Objects};
use statute_policy::by_key;
use statute_status::{Kept, MergeStrategy, MissingRef, Mode, Obstacle, Outcome, Part, Policy, RuleName, Scope};
use statute_topology::{AttachedPolicies, GatewayNode, GatewayPolicies, Topology};

use crate::{
    AuthRule, budget,
    config::Config,
    headers, login,
    read::rule,
    rule::{Reference, Unit},
    secrets::Secrets,
};

pub(crate) type Auth = Arc<Policy<AuthRule>>;

#[derive(Default)]
pub(crate) struct PolicyIndexes {
    pub(crate) valid: AttachedPolicies<AuthRule>,
    /// The same, with a placeholder for each invalid protect policy, if there is any.
    intended: Option<AttachedPolicies<AuthRule>>,
    /// By policy.
    placeholders: BTreeMap<Key, Auth>,
    plans: AttachedPolicies<Arc<Tiers>>,
}

impl PolicyIndexes {
    pub(crate) fn new(policies: Vec<Auth>, maps: &Objects<SharedMap>, topology: &Topology) -> Self {
        let mut indexes = Self::default();
        indexes.update(&by_key(policies), maps, topology);
        indexes
    }

    /// As [`AttachedPolicies::update`].
    pub(crate) fn update(
        &mut self,
        policies: &[Auth],
        maps: &Objects<SharedMap>,
        topology: &Topology,
    ) -> BTreeSet<Key> {
        let changed = self.valid.update(topology, policies);
        for key in &changed {
            match self.valid.index().get(key).filter(|policy| policy.rules.is_err() && policy.mode == Mode::Protect) {
                Some(broken) => self.placeholders.insert(key.clone(), placeholder(broken)),
                None => self.placeholders.remove(key),
            };
        }
        if self.placeholders.is_empty() {
            self.intended = None;
        } else {
            let placeholder = |policy: &Auth| policy.rules.is_err().then(|| self.placeholders.get(&policy.key))?;
            let intended = policies.iter().map(|policy| placeholder(policy).unwrap_or(policy));
            self.intended.get_or_insert_default().update(topology, intended);
        }
        self.plans.update(topology, &by_key(Tiers::policies(maps).collect()));
        changed
    }
}

/// A policy with the names of an invalid one's rules. If not even those are known, it wins wherever it can.
fn placeholder(policy: &Policy<AuthRule>) -> Auth {
    let (names, strategy) = match policy.outline.as_slice() {
        [] => (&[RuleName::Spec][..], MergeStrategy::PatchOverrides),
        names => (names, policy.strategy),
    };
    let rules = names.iter().map(|name| rule(name.clone(), AuthRule::new(Unit::Broken))).collect();
    Arc::new(Policy::new(policy.meta.clone(), policy.targets.clone(), strategy, policy.content, Ok(rules)))
}

/// All that [`Demands`] depend on.
#[derive(PartialEq)]
pub(crate) struct DemandInputs {
    node: Arc<GatewayNode>,
    /// They are read through the indexes, and stand here so that a change shows.
    policies: GatewayPolicies<AuthRule>,
    plans: GatewayPolicies<Arc<Tiers>>,
    /// Without a cluster, every Secret is taken to exist and to be granted.
    pub(crate) secrets: Option<Secrets>,
    pub(crate) has_shim: bool,
}

impl DemandInputs {
    pub(crate) fn new(node: &Arc<GatewayNode>, indexes: &PolicyIndexes) -> Self {
        Self {
            node: node.clone(),
            policies: indexes.intended.as_ref().unwrap_or(&indexes.valid).on(node),
            plans: indexes.plans.on(node),
            secrets: None,
            has_shim: false,
        }
    }

    fn differs_only_in_policies_and_routes(&self, other: &Self) -> bool {
        let Self { node, policies: _, plans, secrets, has_shim } = self;
        (&node.gateway, plans, has_shim) == (&other.node.gateway, &other.plans, &other.has_shim)
            && secrets.iter().zip(&other.secrets).all(|(own, other)| own.agree_with(other))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Demands {
    /// One for each rule of each attachment, in that order.
    pub(crate) rules: Vec<Arc<Place>>,
    /// One for each listener that takes routes: what a route that we have not seen yet would get.
    pub(crate) listeners: Vec<Arc<Place>>,
    pub(crate) configs: BTreeMap<Arc<str>, Arc<Config>>,
    /// What those ask of their budget.
    pub(crate) bytes: usize,
    pub(crate) has_plans: bool,
    pub(crate) has_holds: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// Among the valid protect policies.
    pub(crate) outcome: Arc<Outcome<AuthRule>>,
    pub(crate) demand: Demand,
    /// One for each monitor policy, with a call if it has anything to try.
    pub(crate) previews: Vec<(Arc<Outcome<AuthRule>>, Option<Call>)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Nothing,
    Call(Call),
    /// The scope should have auth, and what that should be cannot be worked out.
    Hold(Box<Hold>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub(crate) config: Arc<Config>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Hold {
    /// The policies that are invalid or lack a reference.
    pub(crate) broken_policies: BTreeSet<Key>,
    /// The merge as it would be if the invalid ones were valid.
    pub(crate) intent: Arc<Outcome<AuthRule>>,
    /// What the valid policies ask for without them.
    pub(crate) without: Option<Call>,
    /// Whether a Secret is withheld, so that the earlier auth must not go on using it.
    pub(crate) is_revoked: bool,
}

impl Demand {
    /// What the valid policies ask for.
    pub(crate) fn call(&self) -> Option<&Call> {
        match self {
            Self::Nothing => None,
            Self::Call(call) => Some(call),
            Self::Hold(hold) => hold.without.as_ref(),
        }
    }
}

impl Place {
    fn calls(&self) -> impl Iterator<Item = &Call> {
        self.demand.call().into_iter().chain(self.previews.iter().filter_map(|(_, call)| call.as_ref()))
    }

    /// That of the protect policies, then each preview.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = &Arc<Outcome<AuthRule>>> {
        [&self.outcome].into_iter().chain(self.previews.iter().map(|(outcome, _)| outcome))
    }
}

/// For each of a Gateway's listeners that take routes, whether it is a scope: it has none, and yet runs the filter.
pub(crate) fn bare_listeners(node: &GatewayNode, provider: Option<Provider>) -> impl Iterator<Item = bool> {
    let routed: BTreeSet<_> = node.attachments.iter().map(|route| &route.listener.name).collect();
    let is_filtered = provider.is_some_and(Provider::filters_bare_listeners);
    node.http_listeners().map(move |listener| is_filtered && !routed.contains(&listener.name))
}

impl Demands {
    /// The places of `last` are kept wherever neither a policy nor the route has changed.
    pub(crate) fn new(inputs: &DemandInputs, last: Option<(&DemandInputs, &Self)>, indexes: &PolicyIndexes) -> Self {
        let node = &inputs.node;
        // Past the budget, some AuthConfigs were never built.
        let last = last.filter(|(known, last)| {
            inputs.differs_only_in_policies_and_routes(known) && last.bytes <= budget::CONFIGS.bytes
        });
        let mut kept = last.into_iter().flat_map(|(known, last)| {
            let has_same_policies = inputs.policies.unchanged_since(&known.policies);
            let rules = node.positions_in(&known.node).map(|position| last.rules.get(position?));
            let all = rules.chain(last.listeners.iter().map(Some));
            all.map(move |place| place.filter(|place| has_same_policies(place.outcome.scope())))
        });
        let mut builder = Builder { inputs, indexes, configs: BTreeMap::new(), built: BTreeMap::new() };
        let rules = node.rules().map(|(attachment, rule)| match kept.next().flatten() {
            Some(place) => builder.keep(place),
            None => builder.place(&attachment.scope(&node.target, rule), || statute_gateway::inexpressible(rule)),
        });
        let rules: Vec<_> = rules.collect();
        let listeners = node.http_listeners().map(|listener| match kept.next().flatten() {
            Some(place) => builder.keep(place),
            None => builder.place(&node.scope(listener), || None),
        });
        let listeners: Vec<_> = listeners.collect();
        Self {
            has_holds: rules.iter().chain(&listeners).any(|place| matches!(place.demand, Demand::Hold(_))),
            has_plans: !inputs.plans.is_empty(),
            bytes: builder.configs.values().map(|config| config.claim.1.bytes).sum(),
            configs: builder.configs,
            rules,
            listeners,
        }
    }
}

struct Builder<'a> {
    inputs: &'a DemandInputs,
    indexes: &'a PolicyIndexes,
    configs: BTreeMap<Arc<str>, Arc<Config>>,
    /// Their bytes, by the namespace that they are charged to.
    built: BTreeMap<Arc<str>, usize>,
}

impl Builder<'_> {
    fn place(&mut self, scope: &Scope, unmatchable: impl FnOnce() -> Option<Arc<Obstacle>>) -> Arc<Place> {
        let mut outcome = self.indexes.valid.index().outcome(scope);
        login::block_excluded(&mut outcome);
        let lacking = self.block_on_references(&mut outcome);
        let call = lacking.is_empty().then(|| self.call(&outcome)).flatten();
        let mut previews: Vec<_> =
            self.indexes.valid.index().previews(scope).map(|preview| self.preview(preview)).collect();

        // The action stays, for whichever of the rule's requests the filter can still catch.
        let unmatchable = (call.is_some() || !previews.is_empty()).then(unmatchable).flatten();
        for outcome in previews.iter_mut().map(|(preview, _)| preview).chain([&mut outcome]) {
            outcome.block(|kept| {
                unmatchable.clone().or_else(|| headers::obstacle(kept).filter(|_| !self.inputs.has_shim))
            });
        }
        let outcome = Arc::new(outcome);
        let intent = self
            .indexes
            .intended
            .as_ref()
            .map_or_else(|| outcome.clone(), |intended| Arc::new(intended.index().outcome(scope)));
        let broken =
            intent.kept().filter(|kept| kept.rule.body.unit == Unit::Broken).map(|kept| kept.source.key.clone());
        let broken_policies: BTreeSet<_> = broken.chain(lacking).collect();
        let demand = if broken_policies.is_empty() {
            call.map_or(Demand::Nothing, Demand::Call)
        } else {
            let is_revoked = self.withholds_secret(&outcome);
            Demand::Hold(Hold { broken_policies, intent, without: call, is_revoked }.into())
        };
        let previews = previews.into_iter().map(|(preview, call)| (Arc::new(preview), call)).collect();
        Arc::new(Place { outcome, demand, previews })
    }

    /// Takes over a place that is as it was.
    fn keep(&mut self, place: &Arc<Place>) -> Arc<Place> {
        for Call { config } in place.calls() {
            if self.configs.insert(config.name.clone(), config.clone()).is_none() {
                *self.built.entry(config.claim.1.namespace.clone()).or_default() += config.claim.1.bytes;
            }
        }
        place.clone()
    }

    fn preview(&mut self, mut preview: Outcome<AuthRule>) -> (Outcome<AuthRule>, Option<Call>) {
        login::block_excluded(&mut preview);
        self.block_on_references(&mut preview);
        let has_a_say = preview.parts().any(|part| part.live().next().is_some());
        let call = has_a_say.then(|| self.call(&preview)).flatten();
        (preview, call)
    }

    fn call(&mut self, outcome: &Outcome<AuthRule>) -> Option<Call> {
        outcome.kept().next()?;
        let plans = self.plans(outcome);
        let name = Config::name(outcome, &plans);
        let config = self.configs.entry(name.clone()).or_insert_with(|| {
            let bare = Config::without_spec(name, outcome);
            let built = self.built.entry(bare.claim.1.namespace.clone()).or_default();
            if *built > budget::CONFIGS.bytes {
                return Arc::new(bare);
            }
            let confines = self.inputs.secrets.as_ref().is_some_and(|secrets| secrets.are_confined);
            let config = bare.with_spec(plans, confines);
            *built += config.claim.1.bytes;
            Arc::new(config)
        });
        Some(Call { config: config.clone() })
    }

    fn withholds_secret(&self, outcome: &Outcome<AuthRule>) -> bool {
        let Some(secrets) = &self.inputs.secrets else { return false };
        login::included(outcome)
            .any(|kept| kept.rule.body.secrets().any(|name| secrets.is_withheld(&kept.source.key, name)))
    }

    /// The tiers to work out in a scope. They never displace a success filter of the same key.
    fn plans(&self, outcome: &Outcome<AuthRule>) -> Vec<Arc<Tiers>> {
        if self.inputs.plans.is_empty() || outcome.monitored().is_some() {
            return Vec::new();
        }
        let (plans, scope) = (self.indexes.plans.index(), outcome.scope());
        let is_taken = |key: &str| {
            outcome.kept().any(|Kept { rule, .. }| matches!(&rule.body.unit, Unit::Filter(filter) if filter.key_or(rule.name.as_str()) == key))
        };
        let kept = [plans.outcome(scope)]
            .into_iter()
            .chain(plans.previews(scope))
            .filter_map(|plan| Some(plan.parts().flat_map(Part::kept).next()?.rule.body.clone()));
        kept.filter(|tiers| !is_taken(&tiers.key())).collect()
    }

    /// Authorino takes a scope's rules as one, so one missing reference blocks them all. Returns the policies that have one.
    fn block_on_references(&self, outcome: &mut Outcome<AuthRule>) -> BTreeSet<Key> {
        let found: Vec<_> =
            outcome.kept().map(|kept| (kept.source.key.clone(), self.missing(&kept, outcome))).collect();
        let Some(first) = found.iter().find_map(|(_, missing)| missing.clone()) else { return BTreeSet::new() };
        let mut own = found.iter().map(|(_, missing)| missing.clone());
        outcome.block(|_| own.next().flatten().or_else(|| Some(first.clone())));
        found.into_iter().filter_map(|(policy, missing)| missing.map(|_| policy)).collect()
    }

    /// Names are looked up in the merged policy: a pattern may come from another one.
    fn missing(&self, kept: &Kept<'_, AuthRule>, outcome: &Outcome<AuthRule>) -> Option<Arc<Obstacle>> {
        let has = |name: &str, is_such: fn(&Unit) -> bool| {
            login::included(outcome).any(|other| other.rule.name.as_str() == name && is_such(&other.rule.body.unit))
        };
        let undefined = |kind: &str, noun: &str, name: &str| {
            let cause = format!("{} refers to the {noun} {name:?}, which no policy in effect defines", kept.source.key);
            Arc::new(Obstacle { cause, missing: Some(MissingRef::new(kind, &kept.source.key.sibling(name))) })
        };
        login::exclusion(kept, outcome).is_none().then_some(())?;
        let field = matches!(kept.rule.body.unit, Unit::Session(_)).then_some("login");
        if let Some(field) = field.or(CallSpec::field_of(kept.rule.body.call)).filter(|_| self.inputs.has_shim) {
            return Some(needs_own_filter(&format!("the {field} of {}", kept.source.key)));
        }
        if let Unit::When(when) = &kept.rule.body.unit {
            return when.iter().find_map(Expression::obstacle);
        }
        kept.rule.body.references.iter().find_map(|reference| match reference {
            Reference::Attribute(path) => Some(Obstacle::because(format!(
                "a when of {} reads {path}, an attribute that Authorino does not have, so that check would be skipped",
                kept.source.key
            ))),
            Reference::Pattern(name) => {
                (!has(name, |unit| matches!(unit, Unit::Pattern(_)))).then(|| undefined("Pattern", "pattern", name))
            }
            Reference::IdentitySource(name) => (!has(name, |unit| matches!(unit, Unit::Authentication(_))))
                .then(|| undefined("IdentitySource", "identity source", name)),
            Reference::Secret(name) => self.inputs.secrets.as_ref()?.obstacle(&kept.source.key, name),
        })
    }
}
