//! Joins the fragments into one filter. Every controller runs this, so it must be safe to run on stale input.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use statute_object::{Meta, json_size};

use super::{Config, Fragment, Settings, Source, Table};

/// Rises with each release that composes differently. It only breaks ties, so two releases never fight.
const COMPOSER: u32 = 2;

/// What a filter says of how it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The version of `compose` that made it.
    pub composer: u32,
    /// The sequence number of each fragment in it. Nobody lowers one.
    pub sequences: BTreeMap<Source, u64>,
    /// The settings that it was made with, and their number. They stay until newer ones can be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<(u64, Settings)>,
    /// How many of the things that can give way there was no room for.
    #[serde(default)]
    pub shed: usize,
    /// The shares that may differ from their fragments, having been carried over from an edited or trimmed filter.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub doubtful: BTreeSet<Source>,
    /// The digest of its spec, by which a hand edit shows.
    pub digest: String,
}

/// What is left out of a filter that is too large, in this order: monitor policies, then whole shares. Each limit
/// controller trims its own share to fit, so this is for when one cannot, as while it is down.
const GIVING_WAY: [Option<Source>; 3] = [None, Some(Source::TokenRateLimit), Some(Source::RateLimit)];

impl Record {
    /// The annotation that holds it.
    pub(super) const ANNOTATION: &str = "statute.kuadrant.io/composition";

    /// A filter's record, if it has one.
    pub(super) fn of(filter: &Meta) -> Option<Self> {
        // A record that we cannot read may be a later release's, over auth that we cannot read either.
        let unreadable = |_| Self { sequences: [(Source::Auth, 0)].into(), ..Self::default() };
        filter.annotations.get(Self::ANNOTATION).map(|json| serde_json::from_str(json).unwrap_or_else(unreadable))
    }

    /// Whether there was no room for a controller's share, or with none given, for monitor policies.
    pub(super) fn has_shed(&self, source: Option<Source>) -> bool {
        GIVING_WAY.iter().take(self.shed).any(|shed| *shed == source)
    }

    /// The newer of the recorded settings and `known`.
    pub(super) fn newest<'a>(&'a self, known: Option<&'a (u64, Settings)>) -> Option<&'a (u64, Settings)> {
        known.into_iter().chain(&self.settings).max_by_key(|(number, _)| number)
    }
}

/// The filter as it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Present<'a> {
    /// Its record.
    pub record: &'a Record,
    /// Its configuration, if we understand all of it.
    pub config: Option<&'a Config>,
    /// Whether it is still as its composer left it.
    pub intact: bool,
}

/// What to do about a filter.
#[derive(Debug, PartialEq, Eq)]
pub enum Composed {
    /// It has all that we know of.
    Current,
    /// It cannot be rewritten without losing this controller's share.
    Stuck(Source),
    /// No request has an action, so there should be no filter.
    Empty,
    /// It should be this. The record's digest is left to the writer.
    New(Config, Box<Record>),
}

/// Composes the readable fragments with the present filter.
///
/// A share is replaced only on its own controller's word. Where a fragment is missing, unreadable or older than the
/// record, the filter keeps what it has from that controller.
pub fn compose(
    fragments: &BTreeMap<Source, &Fragment>,
    settings: Option<&(u64, Settings)>,
    present: Option<Present<'_>>,
) -> Composed {
    let before = present.map(|present| present.record.clone()).unwrap_or_default();
    let fresh: BTreeMap<_, _> = fragments
        .iter()
        .filter(|(source, fragment)| Some(&fragment.sequence) >= before.sequences.get(source))
        .collect();
    let mut record = Record {
        composer: COMPOSER,
        sequences: before.sequences.clone(),
        settings: before.newest(settings).cloned(),
        ..Record::default()
    };
    record.sequences.extend(fresh.iter().map(|(source, fragment)| (**source, fragment.sequence)));
    let has_news = (&record.sequences, &record.settings) != (&before.sequences, &before.settings)
        || before.doubtful.iter().any(|source| fresh.contains_key(source));
    if present.is_some_and(|present| present.intact && !has_news && before.composer >= COMPOSER) {
        return Composed::Current;
    }

    let was_whole = present.is_none_or(|present| present.intact) && before.shed == 0;
    let carried = before.sequences.keys().filter(|source| !fresh.contains_key(source));
    record.doubtful = carried.filter(|source| !was_whole || before.doubtful.contains(source)).copied().collect();
    let mut shares = Vec::new();
    for source in Source::ALL {
        match (fresh.get(&source), present.map(|present| present.config)) {
            (Some(fragment), _) => shares.push((source, fragment.table.clone())),
            (None, Some(Some(config))) if config.serves(source) => shares.push((source, config.share(source).into())),
            (None, Some(None)) if before.sequences.contains_key(&source) => return Composed::Stuck(source),

            (None, _) => {}
        }
    }
    let settings = record.settings.clone().map(|(_, settings)| settings).unwrap_or_default();
    loop {
        let kept = shares.iter().filter(|(source, _)| !record.has_shed(Some(*source)));
        let table = kept.fold(Table::default(), |table, (_, share)| {
            if record.has_shed(None) { table.and(&share.without_monitors()) } else { table.and(share) }
        });
        if table.is_empty() && record.shed == 0 {
            return Composed::Empty;
        }
        let config = Config::new(&table, &settings);
        if record.shed >= GIVING_WAY.len() || json_size(&config) <= Config::BUDGET {
            return Composed::New(config, Box::new(record));
        }
        record.shed += 1;
    }
}
