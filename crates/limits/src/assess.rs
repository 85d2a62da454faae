//! What the limit policies amount to on one Gateway.

use std::{collections::BTreeMap, sync::Arc};

use statute_expr::Expression;
use statute_gateway::{Action, Call, Exports, FilterOverride, Source, inexpressible, needs_own_filter};
use statute_object::Key;
use statute_policy::Coverage;
use statute_status::{Kept, MissingRef, Obstacle, Outcome, Policy, PolicyIndex, Scope, Target};
use statute_topology::{Attachment, GatewayNode, GatewayPolicies, RouteKind, RouteRule};

use crate::{Limit, LimitEntry, LimitRule, calls::calls, entry::LimitId, expansion::Expansion};

pub(crate) type LimitPolicy = Arc<Policy<LimitRule>>;

/// All that an [`Assessment`] depends on.
#[derive(Debug, PartialEq)]
pub struct AssessmentInputs {
    source: Source,
    node: Arc<GatewayNode>,
    /// They are read through the index, and stand here so that a change shows.
    policies: GatewayPolicies<LimitRule>,
    /// Absent if all is taken to be exported.
    exports: Option<Arc<Exports>>,
    /// What blocks every limit on the Gateway.
    obstacle: Option<Arc<Obstacle>>,
    filter_override: Option<FilterOverride>,
    has_shim: bool,
}

impl AssessmentInputs {
    /// A Gateway with nothing in its way, as the controller `source` sees it.
    pub fn new(
        source: Source,
        node: &Arc<GatewayNode>,
        policy_index: &PolicyIndex<LimitRule>,
        exports: Option<Arc<Exports>>,
    ) -> Self {
        Self::of(source, node, GatewayPolicies::new(node, policy_index), exports)
    }

    pub(crate) fn of(
        source: Source,
        node: &Arc<GatewayNode>,
        policies: GatewayPolicies<LimitRule>,
        exports: Option<Arc<Exports>>,
    ) -> Self {
        Self { source, node: node.clone(), policies, exports, obstacle: None, filter_override: None, has_shim: false }
    }

    pub(crate) fn with(
        self,
        obstacle: Option<Arc<Obstacle>>,
        filter_override: Option<FilterOverride>,
        has_shim: bool,
    ) -> Self {
        Self { obstacle, filter_override, has_shim, ..self }
    }

    /// Tells the scopes of an assessment for `other` that are the same for these, provided that their routes are.
    fn unchanged_since(&self, other: &Self) -> Option<impl Fn(&Assessed) -> bool> {
        let Self { source, node: _, policies, exports, obstacle, filter_override, has_shim } = self;
        let is_alike = (source, obstacle, filter_override, has_shim)
            == (&other.source, &other.obstacle, &other.filter_override, &other.has_shim);
        let (has_same_policies, has_same_exports) =
            (is_alike.then(|| policies.unchanged_since(&other.policies))?, *exports == other.exports);
        let needs_exports =
            |kept: Kept<'_, LimitRule>| kept.rule.body.expressions().flat_map(Expression::needs).next().is_some();
        Some(move |assessed: &Assessed| {
            assessed.scope().is_some_and(&has_same_policies)
                && (has_same_exports || !assessed.outcomes.iter().flat_map(|outcome| outcome.kept()).any(needs_exports))
        })
    }

    /// Why the Gateway's filter cannot do what a rule says.
    fn unsupported(&self, rule: &LimitRule) -> Option<Arc<Obstacle>> {
        let reads_model = rule.expressions().any(Expression::reads_model);
        if reads_model && self.source != Source::TokenRateLimit {
            return Some(Obstacle::because("it reads request.model, which only a TokenRateLimitPolicy can"));
        }
        let field = reads_model.then_some("request.model").or_else(|| rule.counted()?.native_field());
        field
            .filter(|_| self.has_shim)
            .map(needs_own_filter)
            .or_else(|| rule.expressions().find_map(Expression::obstacle))
    }

    /// A rule that reads `auth.*` needs an AuthPolicy in effect that exports it.
    fn unexported(&self, kept: &Kept<'_, LimitRule>, scope: &Scope, attachment: &Attachment) -> Option<Arc<Obstacle>> {
        let path = kept
            .rule
            .body
            .expressions()
            .flat_map(Expression::needs)
            .filter(|path| self.exports.as_ref().is_some_and(|exports| !exports.provide(scope, path)))
            .min()?;
        let missing = MissingRef::new("AuthPolicy", &attachment.key.sibling(path.as_str()));
        Some(Arc::new(Obstacle {
            cause: format!("no AuthPolicy in effect exports {path} (see response.success.filters)"),
            missing: Some(missing),
        }))
    }
}

/// The outcome in each scope of one Gateway, and the limits that follow.
#[derive(Debug, PartialEq, Eq)]
pub struct Assessment {
    /// One for each of [`GatewayNode::rules`].
    pub(crate) scopes: Vec<Assessed>,
    /// Blocked limits are among these, so that their counters outlast the obstacle.
    pub(crate) limits: Arc<BTreeMap<LimitId, Wanted>>,
    pub(crate) coverage: Coverage,
    /// Whether some limit is to be shown in headers.
    pub(crate) shows_headers: bool,
    /// Whether some policy turns into too much.
    has_too_large: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Assessed {
    /// That of the protect policies, then each preview. None where the kind does not reach.
    pub(crate) outcomes: Vec<Arc<Outcome<LimitRule>>>,
    /// What the gateway should do, and for which policy.
    pub(crate) calls: Calls,
}

impl Assessed {
    pub(crate) fn scope(&self) -> Option<&Scope> {
        Some(self.outcomes.first()?.scope())
    }
}

/// The scopes of a route share these wherever they are equal.
pub(crate) type Calls = Arc<[(LimitPolicy, Call)]>;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Wanted {
    pub(crate) source: LimitPolicy,
    /// Whether that is one of the Gateway's own policies.
    pub(crate) is_gateways: bool,
    pub(crate) entries: Arc<[Arc<LimitEntry>]>,
    /// Where it is kept, as positions among the assessment's scopes.
    pub(crate) scopes: Vec<usize>,
    /// Its position among its policy's rules.
    rule: usize,
}

impl Wanted {
    /// Whether an entry has its counters.
    pub(crate) fn counts_as(&self, entry: &LimitEntry) -> bool {
        self.entries.first().is_some_and(|first| first.variables == entry.variables)
    }

    pub(crate) fn limit(&self) -> Option<&Limit> {
        self.source.rules().get(self.rule)?.body.counted()
    }
}

impl Assessment {
    /// Assesses a Gateway.
    pub fn new(inputs: &AssessmentInputs, policy_index: &PolicyIndex<LimitRule>) -> Self {
        Self::revise(inputs, None, policy_index)
    }

    /// The same, keeping the scopes of `last` in which nothing has changed.
    pub(crate) fn revise(
        inputs: &AssessmentInputs,
        last: Option<(&AssessmentInputs, &Self)>,
        policy_index: &PolicyIndex<LimitRule>,
    ) -> Self {
        let last = last.filter(|(_, last)| !last.has_too_large);
        let unchanged = last.and_then(|(known, last)| Some((inputs.unchanged_since(known)?, &known.node, last)));
        let mut kept = unchanged.iter().flat_map(|(is_unchanged, node, last)| {
            inputs
                .node
                .positions_in(node)
                .map(|position| last.scopes.get(position?).filter(|known| is_unchanged(known)))
        });
        let mut builder = Builder {
            inputs,
            policy_index,
            last: last.map(|(_, last)| last),
            expansion: Expansion::default(),
            scopes: Vec::new(),
            limits: BTreeMap::new(),
            has_too_large: false,
        };
        for (attachment, rule) in inputs.node.rules() {
            let assessed = kept
                .next()
                .flatten()
                .and_then(|known| builder.keep(known, &attachment.key))
                .unwrap_or_else(|| builder.assess(attachment, rule));
            builder.scopes.push(assessed);
        }
        let Builder { scopes, limits, has_too_large, .. } = builder;
        Self {
            coverage: Coverage::of(scopes.iter().flat_map(|scope| &scope.outcomes)),
            shows_headers: limits.values().filter_map(Wanted::limit).any(|limit| limit.options.headers == Some(true)),
            scopes,
            limits: limits.into(),
            has_too_large,
        }
    }

    /// The entries that Limitador needs.
    pub fn entries(&self) -> impl Iterator<Item = &LimitEntry> {
        self.limits.values().flat_map(|wanted| &*wanted.entries).map(AsRef::as_ref)
    }

    /// The actions of each scope, as [`statute_gateway::Layout`] takes them.
    pub fn actions(&self) -> Vec<Arc<[Action]>> {
        self.scopes
            .iter()
            .map(|scope| scope.calls.iter().map(|(_, call)| Action::Call(call.clone())).collect())
            .collect()
    }

    pub(crate) fn outcomes(&self) -> impl Iterator<Item = &Arc<Outcome<LimitRule>>> {
        self.scopes.iter().flat_map(|scope| &scope.outcomes)
    }

    /// The scopes in which a limit is kept.
    pub(crate) fn scopes_of(&self, id: &LimitId) -> impl Iterator<Item = &[Target]> {
        let positions = self.limits.get(id).into_iter().flat_map(|wanted| &wanted.scopes);
        positions.filter_map(|position| Some(self.scopes.get(*position)?.scope()?.path()))
    }
}

struct Builder<'a> {
    inputs: &'a AssessmentInputs,
    policy_index: &'a PolicyIndex<LimitRule>,
    last: Option<&'a Assessment>,
    expansion: Expansion,
    scopes: Vec<Assessed>,
    limits: BTreeMap<LimitId, Wanted>,
    has_too_large: bool,
}

impl Builder<'_> {
    /// Takes over a scope that is as it was, unless the scopes before it have left it no room.
    fn keep(&mut self, known: &Assessed, route: &Key) -> Option<Assessed> {
        known.outcomes.iter().all(|outcome| self.expansion.admit(route, outcome).is_empty()).then(|| {
            known.outcomes.iter().for_each(|outcome| self.want(outcome, route, |_| true));
            known.clone()
        })
    }

    fn assess(&mut self, attachment: &Attachment, rule: &RouteRule) -> Assessed {
        let (inputs, policy_index) = (self.inputs, self.policy_index);
        let AssessmentInputs { source, node, obstacle, filter_override, .. } = inputs;
        let scope = attachment.scope(&node.target, rule);
        // Tokens are read from a JSON response.
        let is_reached = *source != Source::TokenRateLimit || attachment.kind == RouteKind::Http;
        let mut outcomes = Vec::with_capacity(1);
        for mut outcome in
            [policy_index.outcome(&scope)].into_iter().chain(policy_index.previews(&scope)).filter(|_| is_reached)
        {
            let too_large = self.expansion.admit(&attachment.key, &outcome);
            outcome.block(|kept| {
                let own = too_large.get(&kept.source.key).or(obstacle.as_ref()).cloned();
                own.or_else(|| inputs.unsupported(&kept.rule.body))
                    .or_else(|| inputs.unexported(kept, &scope, attachment))
            });
            self.has_too_large |= !too_large.is_empty();
            self.want(&outcome, &attachment.key, |policy| !too_large.contains_key(policy));
            outcomes.push(outcome);
        }
        let calls = self.expansion.calls(&outcomes, || {
            outcomes.iter().flat_map(|outcome| calls(*source, outcome, &attachment.key)).collect()
        });
        // These come after the calls, which must stay: for the rule's other matches, and so that the filter
        // and its report do not go.
        let outcomes = outcomes.into_iter().map(|mut outcome| {
            let partial = outcome.kept().next().and_then(|_| {
                let overridden = filter_override.as_ref().and_then(|found| found.obstacle_to(attachment, rule));
                overridden.or_else(|| inexpressible(rule))
            });
            outcome.block(|_| partial.clone());
            Arc::new(outcome)
        });
        let mut outcomes: Vec<_> = outcomes.collect();
        outcomes.shrink_to_fit();
        Assessed { outcomes, calls }
    }

    fn want(&mut self, outcome: &Outcome<LimitRule>, route: &Key, fits: impl Fn(&Key) -> bool) {
        for (kept, limit) in limits(outcome).filter(|(kept, _)| fits(&kept.source.key)) {
            let id = LimitId::new(kept.source, limit, route);
            let new = |id: &LimitId| {
                let known = self
                    .last
                    .and_then(|last| last.limits.get(id))
                    .filter(|known| Arc::ptr_eq(&known.source, kept.source));
                Wanted {
                    source: kept.source.clone(),
                    is_gateways: statute_gateway::is_gateways(kept.source, outcome.scope()),
                    entries: known.map_or_else(|| limit.entries(&id.namespace).into(), |known| known.entries.clone()),
                    rule: kept.source.rules().element_offset(kept.rule).unwrap_or_default(),
                    scopes: Vec::with_capacity(1),
                }
            };
            self.limits.entry(id).or_insert_with_key(new).scopes.push(self.scopes.len());
        }
    }
}

/// The limits to count. In a preview they are the monitor policy's alone, since the others are counted already.
pub(crate) fn limits(outcome: &Outcome<LimitRule>) -> impl Iterator<Item = (Kept<'_, LimitRule>, &Limit)> {
    outcome
        .parts()
        .flat_map(statute_status::Part::kept)
        .filter_map(|kept| kept.rule.body.counted().map(|limit| (kept, limit)))
}
