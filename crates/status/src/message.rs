//! The phrases that messages are made of.

use std::{collections::BTreeSet, fmt::Display};

use crate::{
    Gap, Mode, RuleName,
    clip::clip,
    tally::{Extent, Tally},
};

/// Every message is shorter than this, in bytes.
pub(crate) const MAX_LENGTH: usize = 1024;

/// How many entries of a list are spelled out.
const SHOWN: usize = 3;

/// "a, b, c and 4 more".
pub fn list(items: impl IntoIterator<Item = impl Display, IntoIter: ExactSizeIterator>) -> String {
    let items = items.into_iter();
    let hidden = items.len().saturating_sub(SHOWN);
    let mut words: Vec<_> = items.take(SHOWN).map(|item| item.to_string()).collect();
    if hidden > 0 {
        words.push(format!("{hidden} more"));
    }
    match words.pop() {
        Some(last) if words.is_empty() => last,
        Some(last) => format!("{} and {last}", words.join(", ")),
        None => String::new(),
    }
}

/// "a; b; c; and 4 more". The count comes before any cut, so it survives long clauses.
pub(crate) fn clauses(items: impl ExactSizeIterator<Item = String>) -> String {
    let total = items.len();
    let room = (MAX_LENGTH - 200) / total.clamp(1, SHOWN);
    let mut clauses: Vec<_> = items.take(SHOWN).map(|clause| clip(&clause, room).into_owned()).collect();
    if total > SHOWN {
        clauses.push(format!("and {} more, {total} in all", total - SHOWN));
    }
    clauses.join("; ")
}

fn is(count: usize) -> &'static str {
    if count == 1 { "is" } else { "are" }
}

impl Extent<'_> {
    /// `limit "a" and limit "b" are`
    fn subject(&self) -> String {
        format!("{} {}", list(&self.rules), is(self.rules.len()))
    }

    /// `HTTPRoute shop/cart, rule "checkout" and 2 other places`
    fn whereabouts(&self) -> String {
        let first = self.places.first().map(ToString::to_string).unwrap_or_default();
        match self.places.len() {
            0 | 1 => first,
            2 => format!("{first} and 1 other place"),
            count => format!("{first} and {} other places", count - 1),
        }
    }
}

impl Tally<'_> {
    /// What is said of the policy's rules that are being served.
    pub(crate) fn served(&self) -> &'static str {
        if self.mode == Mode::Monitor { "being monitored" } else { "in effect" }
    }
}

pub(crate) fn in_effect(tally: &Tally<'_>) -> String {
    let would = if tally.mode == Mode::Monitor { "; what would be denied is only counted" } else { "" };
    format!("{} {} on {}{would}", tally.live.subject(), tally.served(), tally.live.whereabouts())
}

pub(crate) fn losses(tally: &Tally<'_>) -> String {
    clauses(tally.lost.iter().map(|((winner, strategy), extent)| {
        let subject =
            if tally.mode == Mode::Monitor { format!("{} would be", list(&extent.rules)) } else { extent.subject() };
        let own = extent.winner.unwrap_or(*strategy);
        let step = if own == *strategy { String::new() } else { format!(", since {strategy} give way") };
        format!("{subject} overridden by {winner} ({own}) on {}{step}", extent.whereabouts())
    }))
}

/// What is left to a policy that lost some rules.
pub(crate) fn remainder(tally: &Tally<'_>) -> String {
    let was_lost = |rule: &RuleName| tally.lost.values().any(|extent| extent.rules.contains(rule));
    let noun = |rule: &RuleName| match rule {
        RuleName::Named { noun, .. } => Some(*noun),
        RuleName::When | RuleName::Spec => None,
    };
    let others: Vec<_> = tally.kept.iter().filter(|rule| !was_lost(rule)).collect();
    let nouns: BTreeSet<_> = others.iter().map(|rule| noun(rule).unwrap_or("rule")).collect();
    let noun = nouns.first().filter(|_| nouns.len() == 1).unwrap_or(&"rule");
    let state = if tally.is_confirmed() && tally.blocked.is_empty() { tally.served() } else { "kept" };
    match others.len() {
        0 => format!("the policy is {state} elsewhere"),
        1 => format!("1 other {noun} is {state}"),
        count => format!("{count} other {noun}s are {state}"),
    }
}

pub(crate) fn wins(tally: &Tally<'_>) -> String {
    let verb = if tally.mode == Mode::Monitor { "would override" } else { "overrides" };
    clauses(tally.won.iter().map(|((loser, strategy), extent)| {
        format!("{verb} {} of {loser} ({strategy}) on {}", list(&extent.rules), extent.whereabouts())
    }))
}

pub(crate) fn blocks(tally: &Tally<'_>) -> String {
    clauses(tally.blocked.iter().map(|(obstacle, extent)| {
        format!("{}, so {} blocked on {}", obstacle.cause, extent.subject(), extent.whereabouts())
    }))
}

/// Refusals come first: they are what a person can act on.
pub(crate) fn gaps(gaps: &BTreeSet<&Gap>) -> String {
    let messages: BTreeSet<_> = gaps.iter().map(|gap| (!gap.refused, &gap.message)).collect();
    clauses(messages.into_iter().map(|(_, message)| message.to_string()))
}
