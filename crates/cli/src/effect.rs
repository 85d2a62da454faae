//! What the policies of one kind amount to in one scope, without the kind's own types.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;
use serde_json::Value;
use statute_object::{Key, Resource};
use statute_policy::{Offline, Role};
use statute_status::{Loss, MergeStrategy, Outcome, Policy, ScopePath, Target};

/// A policy of any kind. A child goes under its parent's name, since that is what somebody wrote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Name {
    pub(crate) kind: String,
    #[serde(flatten)]
    pub(crate) key: Key,
}

impl Name {
    pub(crate) fn of<R>(kind: &str, policy: &Policy<R>, policy_types: &[Resource]) -> Self {
        match policy.meta.controller().filter(|owner| policy_types.iter().any(|known| known.kind == owner.kind)) {
            Some(parent) => Self { kind: parent.kind.clone(), key: policy.key.sibling(parent.name.clone()) },
            None => Self { kind: kind.into(), key: policy.key.clone() },
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Effect {
    pub(crate) kind: &'static str,
    /// The monitor policy that this is a preview for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) monitored_by: Option<Name>,
    pub(crate) rules: Vec<Kept>,
    pub(crate) lost: Vec<Lost>,
    /// A default that has given way, with nothing below it, to a merging override on its own target; and that override.
    #[serde(skip)]
    pub(crate) displaced: Option<(Name, Name)>,
    /// What it is about. The rules of OIDCPolicies and PlanPolicies are among those of auth and of rate limits.
    #[serde(skip)]
    pub(crate) topic: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Kept {
    pub(crate) rule: String,
    /// The name alone.
    #[serde(skip)]
    pub(crate) name: String,
    /// The policy that the backends know it by, which may be a child.
    #[serde(skip)]
    pub(crate) policy: Key,
    /// What it says, in a few words.
    pub(crate) summary: String,
    pub(crate) source: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) blocked_by: Option<String>,
    #[serde(skip)]
    pub(crate) traits: Traits,
}

/// What the subcommands need to know of a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Traits {
    /// Differs whenever the rule does.
    pub(crate) content: statute_object::Digest,
    /// Whether it runs only once the caller is known.
    pub(crate) after_auth: bool,
    pub(crate) is_limit: bool,
    pub(crate) role: Option<Role>,
    /// Stands for the conditions outside which it lets requests pass unchecked.
    pub(crate) condition: Option<statute_object::Digest>,
    /// By their paths, the values that its summary leaves out.
    pub(crate) details: BTreeMap<String, String>,
    /// Whether its policy overrides.
    pub(crate) overrides: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Lost {
    pub(crate) rule: String,
    pub(crate) source: Name,
    pub(crate) winner: Name,
    /// That of the step.
    pub(crate) strategy: MergeStrategy,
    #[serde(skip)]
    pub(crate) winners_strategy: MergeStrategy,
}

/// A scope, as the targets that lead to it.
pub(crate) type Path = Vec<Target>;

/// `HTTPRoute shop/cart, rule "checkout", on Gateway edge/public, listener "web"`.
pub(crate) fn describe(path: &Path) -> String {
    [path.rule(), path.listener().or(path.gateway())]
        .into_iter()
        .flatten()
        .map(Target::to_string)
        .collect::<Vec<_>>()
        .join(", on ")
}

fn leaves(path: &str, node: &Value) -> Vec<(String, String)> {
    match node {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, field)| leaves(&format!("{path}.{name}"), field)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| leaves(&format!("{path}[{index}]"), item)).collect()
        }
        _ => vec![(path.trim_start_matches('.').into(), node.to_string())],
    }
}

impl Effect {
    pub(crate) fn new<K: Offline>(outcome: &Outcome<K::Rule>, policy_types: &[Resource]) -> Self {
        let kind = K::RESOURCE.kind;
        let name = |policy: &Policy<K::Rule>| Name::of(kind, policy, policy_types);
        let rules = outcome.parts().flat_map(statute_status::Part::kept).map(|kept| {
            let summary = K::summarize(&kept.rule.body);
            let traits = Traits {
                content: statute_object::Digest::of(&format!("{:?}", kept.rule.body)),
                after_auth: summary.after_auth || kept.guard.is_some_and(|guard| K::summarize(&guard.body).after_auth),
                is_limit: summary.is_limit,
                role: summary.role,
                condition: summary.condition,
                details: summary.manifest.iter().flat_map(|manifest| leaves("", manifest)).collect(),
                overrides: kept.source.strategy.overrides(),
            };
            let blocked_by = kept.obstacle.map(|obstacle| obstacle.cause.clone());
            Kept {
                rule: kept.rule.name.to_string(),
                name: kept.rule.name.as_str().into(),
                policy: kept.source.key.clone(),
                summary: summary.text,
                source: name(kept.source),
                blocked_by,
                traits,
            }
        });
        let monitor = outcome.monitored();
        let losses = outcome
            .losses()
            .filter(|loss| monitor.is_none_or(|monitor| [&loss.loser.key, &loss.winner.key].contains(&&monitor.key)));
        let lost = losses.map(|loss| Lost {
            rule: loss.rule.to_string(),
            source: name(loss.loser),
            winner: name(loss.winner),
            strategy: loss.strategy,
            winners_strategy: loss.winners_strategy(),
        });
        let is_displacement = |loss: &Loss<'_, K::Rule>| {
            (loss.strategy, loss.winner.strategy) == (MergeStrategy::AtomicDefaults, MergeStrategy::PatchOverrides)
                && outcome.losses().all(|other| other.loser.key != loss.loser.key || other.is_between_peers())
        };
        let displaced = outcome.losses().find(is_displacement).filter(|_| monitor.is_none());
        Self {
            kind,
            monitored_by: monitor.map(|policy| name(policy)),
            rules: rules.collect(),
            lost: lost.collect(),
            displaced: displaced.map(|loss| (name(loss.loser), name(loss.winner))),
            topic: K::TOPIC,
        }
    }

    /// Whether a policy has a rule here, kept or lost.
    pub(crate) fn involves(&self, policy: &Name) -> bool {
        self.rules
            .iter()
            .map(|kept| &kept.source)
            .chain(self.lost.iter().map(|lost| &lost.source))
            .any(|source| source == policy)
    }
}
