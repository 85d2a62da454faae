//! The merge in one scope, and who is to blame for each lost rule.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{MergeStrategy, MissingRef, Mode, Policy, Rule, RuleName, Scope};

/// A rule of one contender, by position: the contender's layer (0 is the widest), then the rule's place in it.
type Slot = (usize, usize);

/// What became of every rule in one scope.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome<R> {
    scope: Scope,
    layers: Vec<Arc<Policy<R>>>,
    /// The layer of the monitor policy that this is a preview for.
    monitored: Option<usize>,
    kept: Vec<(Slot, Option<Arc<Obstacle>>)>,
    lost: Vec<Lost>,
}

impl<R> Clone for Outcome<R> {
    fn clone(&self) -> Self {
        let Self { scope, layers, monitored, kept, lost } = self;
        Self {
            scope: scope.clone(),
            layers: layers.clone(),
            monitored: *monitored,
            kept: kept.clone(),
            lost: lost.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Lost {
    rule: Slot,
    to: usize,
    strategy: MergeStrategy,
}

/// Something that keeps a rule from being programmed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    /// Why, as a clause: "Issuer shop/acme does not exist".
    pub cause: String,
    /// What would clear it by appearing, if anything.
    pub missing: Option<MissingRef>,
}

impl Obstacle {
    /// An object that does not exist.
    pub fn absent(missing: MissingRef) -> Arc<Self> {
        Arc::new(Self { cause: format!("{missing} does not exist"), missing: Some(missing) })
    }

    /// An obstacle that no new object would clear.
    pub fn because(cause: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { cause: cause.into(), missing: None })
    }
}

/// A rule of the effective policy.
#[derive(Debug)]
pub struct Kept<'a, R> {
    /// The policy that it came from.
    pub source: &'a Arc<Policy<R>>,
    /// The rule.
    pub rule: &'a Rule<R>,
    /// The top-level `when` that applies to it. One from below never applies to an override's rules.
    pub guard: Option<&'a Rule<R>>,
    /// What keeps it from being programmed.
    pub obstacle: Option<&'a Obstacle>,
    pub(crate) layer: usize,
}

/// A lost rule and a policy that is to blame. A rule may be lost to several.
#[derive(Debug)]
pub struct Loss<'a, R> {
    /// The policy that lost it.
    pub loser: &'a Policy<R>,
    /// The rule.
    pub rule: &'a RuleName,
    /// A policy that is in effect in this scope.
    pub winner: &'a Policy<R>,
    /// The strategy of the step at which the winner won.
    pub strategy: MergeStrategy,
}

impl<R> Loss<'_, R> {
    /// The winner's own. Where a default gives way, that of the step is the default's.
    pub fn winners_strategy(&self) -> MergeStrategy {
        self.winner.strategy.across_levels()
    }

    /// Whether the two have a target in common, so that their ages put them in order.
    pub fn is_between_peers(&self) -> bool {
        self.loser.targets.iter().any(|target| self.winner.targets.contains(target))
    }
}

/// One policy's share of an [`Outcome`].
#[derive(Debug)]
pub struct Part<'a, R> {
    /// The outcome in the scope.
    pub outcome: &'a Outcome<R>,
    /// The policy.
    pub policy: &'a Arc<Policy<R>>,
    pub(crate) layer: usize,
}

impl<R> Clone for Part<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Part<'_, R> {}

impl<'a, R> Part<'a, R> {
    /// The policy's kept rules.
    pub fn kept(self) -> impl Iterator<Item = Kept<'a, R>> {
        self.outcome.kept().filter(move |kept| kept.layer == self.layer)
    }

    /// Those that nothing blocks, which are the ones to program.
    pub fn live(self) -> impl Iterator<Item = Kept<'a, R>> {
        self.kept().filter(|kept| kept.obstacle.is_none())
    }
}

impl<R> Outcome<R> {
    /// Merges a scope's contenders, given the widest first.
    ///
    /// The fold starts from the most specific and takes in each wider policy under that one's strategy. Folding from
    /// the top would let a route escape a Gateway's override whenever a third policy stood between them.
    pub(crate) fn merge(scope: Scope, mut layers: Vec<Arc<Policy<R>>>) -> Self {
        let mut held: BTreeMap<&RuleName, Slot> = BTreeMap::new();
        let mut displaced: Vec<(Slot, Vec<Slot>, MergeStrategy)> = Vec::new();
        for (layer, policy) in layers.iter().enumerate().rev() {
            let strategy = policy.strategy.across_levels();
            let own: BTreeMap<_, _> =
                policy.rules().iter().enumerate().map(|(at, rule)| (&rule.name, (layer, at))).collect();
            let (mut winners, losers) = if strategy.overrides() { (own, held) } else { (held, own) };
            let all: Vec<Slot> = if strategy.is_atomic() { winners.values().copied().collect() } else { Vec::new() };
            let displacing =
                policy.rules().iter().enumerate().filter(|(_, rule)| rule.displaces_when && strategy.overrides());
            let displacing: Vec<Slot> = displacing.map(|(at, _)| (layer, at)).collect();
            for (name, slot) in losers {
                match winners.get(name) {
                    _ if !all.is_empty() => displaced.push((slot, all.clone(), strategy)),
                    Some(winner) => displaced.push((slot, vec![*winner], strategy)),
                    None if *name == RuleName::When && !displacing.is_empty() => {
                        displaced.push((slot, displacing.clone(), strategy));
                    }
                    None => drop(winners.insert(name, slot)),
                }
            }
            held = winners;
        }
        let mut kept: Vec<_> = held.into_values().map(|slot| (slot, None)).collect();
        kept.sort();
        kept.shrink_to_fit();
        layers.shrink_to_fit();
        let monitored = layers.iter().position(|policy| policy.mode == Mode::Monitor);
        Self { scope, kept, lost: blame(displaced), layers, monitored }
    }

    /// The scope.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The monitor policy that this is a preview for, if it is one.
    pub fn monitored(&self) -> Option<&Arc<Policy<R>>> {
        self.layers.get(self.monitored?)
    }

    /// The rules of the effective policy, those of the widest policy first.
    pub fn kept(&self) -> impl Iterator<Item = Kept<'_, R>> {
        let when = self.kept.iter().find_map(|(slot, _)| {
            self.rule(*slot).filter(|(_, rule)| rule.name == RuleName::When).map(|(_, rule)| (slot.0, rule))
        });
        self.kept.iter().filter_map(move |(slot, obstacle)| {
            let (source, rule) = self.rule(*slot)?;
            let applies = |(layer, _): &(usize, _)| {
                rule.name != RuleName::When && !(source.strategy.overrides() && *layer > slot.0)
            };
            let guard = when.filter(applies).map(|(_, when)| when);
            Some(Kept { source, rule, guard, obstacle: obstacle.as_deref(), layer: slot.0 })
        })
    }

    /// The lost rules.
    pub fn losses(&self) -> impl Iterator<Item = Loss<'_, R>> {
        self.lost.iter().filter_map(|lost| {
            let (loser, rule) = self.rule(lost.rule)?;
            Some(Loss { loser, rule: &rule.name, winner: self.layers.get(lost.to)?, strategy: lost.strategy })
        })
    }

    /// Each contender's share of the outcome. A preview is the monitor policy's alone.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_, R>> {
        self.layers
            .iter()
            .enumerate()
            .filter(|(layer, _)| self.monitored.is_none_or(|monitored| monitored == *layer))
            .map(|(layer, policy)| Part { outcome: self, policy, layer })
    }

    /// Blocks the kept rules for which `find` names an obstacle. A rule keeps the first obstacle that it is given.
    ///
    /// A blocked `when` blocks all that it guards, and a `when` that guards only blocked rules is blocked with them.
    pub fn block(&mut self, mut find: impl FnMut(&Kept<'_, R>) -> Option<Arc<Obstacle>>) {
        let mut found: Vec<_> =
            self.kept().zip(&self.kept).map(|(kept, (_, known))| known.clone().or_else(|| find(&kept))).collect();
        if let Some(when) = self.kept().position(|kept| kept.rule.name == RuleName::When) {
            let own = found.get(when).cloned().flatten();
            let mut guarded: Vec<_> =
                self.kept().zip(&mut found).filter_map(|(kept, found)| kept.guard.map(|_| found)).collect();
            for obstacle in guarded.iter_mut().filter(|obstacle| obstacle.is_none()) {
                (**obstacle).clone_from(&own);
            }
            let shared = guarded
                .first()
                .filter(|_| guarded.iter().all(|obstacle| obstacle.is_some()))
                .and_then(|first| (**first).clone());
            if let Some(obstacle) = found.get_mut(when) {
                *obstacle = own.or(shared);
            }
        }
        for ((_, obstacle), found) in self.kept.iter_mut().zip(found) {
            *obstacle = found;
        }
    }

    fn rule(&self, (layer, at): Slot) -> Option<(&Arc<Policy<R>>, &Rule<R>)> {
        let policy = self.layers.get(layer)?;
        Some((policy, policy.rules().get(at)?))
    }
}

/// Passes the blame on from each winner that was later lost itself, so that only policies in effect are named.
fn blame(displaced: Vec<(Slot, Vec<Slot>, MergeStrategy)>) -> Vec<Lost> {
    let mut blamed_for: BTreeMap<Slot, BTreeSet<(usize, MergeStrategy)>> = BTreeMap::new();
    // A winner can only be lost at a later step, so going backwards finds its own blame already settled.
    for (loser, winners, strategy) in displaced.into_iter().rev() {
        let mut blamed = BTreeSet::new();
        for winner in winners {
            match blamed_for.get(&winner) {
                Some(inherited) => blamed.extend(inherited),
                None => drop(blamed.insert((winner.0, strategy))),
            }
        }
        blamed_for.insert(loser, blamed);
    }
    let losses =
        |(rule, blamed): (Slot, BTreeSet<_>)| blamed.into_iter().map(move |(to, strategy)| Lost { rule, to, strategy });
    blamed_for.into_iter().flat_map(losses).collect()
}
