//! A PlanPolicy's tiers in an AuthConfig.
//!
//! CEL cannot catch an error, so in one expression a predicate that fails would leave the caller with no tier at all. Each
//! tier is therefore an item of its own. They run in order, and each is skipped once an earlier one has answered.

use statute_expr::quote;
use statute_gateway::tiers::Tiers;

use crate::api::{Common, Condition, Dynamic, Json, Output};

const PREFIX: &str = "tier-";

/// The success items, by name.
pub(crate) fn items(tiers: &Tiers) -> impl Iterator<Item = (String, Output)> {
    let prefix = format!("{PREFIX}{}-", tiers.id());
    let is_first = format!("!has(auth.response) || !auth.response.exists(k, k.startsWith({}))", quote(&prefix));
    tiers.tiers.iter().zip(0..).map(move |(tier, priority)| {
        let when = [&is_first, &tier.predicate]
            .map(|predicate| Condition { predicate: Some(predicate.clone()), ..Condition::default() });
        let plan = Dynamic::text(&tier.name);
        let output = Output {
            common: Common { when: Some(when.into()), priority, metrics: false, cache: None },
            key: Some(tiers.key()),
            json: Some(Json { properties: [("plan".into(), plan)].into() }),
            plain: None,
            wristband: None,
        };
        (format!("{prefix}{priority}"), output)
    })
}

/// The [`Tiers::id`] that an item's name holds, if it is the first of some tiers.
pub(crate) fn id(item: &str) -> Option<&str> {
    item.strip_prefix(PREFIX)?.strip_suffix("-0")
}
