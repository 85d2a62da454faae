//! Joins the fragments into one filter. Every controller runs this, so it must be safe to run on stale input.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::stored_size;

use crate::{Config, Fragment, Record, Settings, Source, Table, record::SHED_ORDER};

/// Rises with each release that composes differently. It only breaks ties, so two releases never fight.
pub(crate) const COMPOSER: u32 = 2;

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
/// A share is replaced only by its own controller's fragment. Where a fragment is missing, unreadable or older than the
/// record, the filter keeps what it has from that controller. So it does with the actions of a source that this release
/// does not know.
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
    let mut record = before.next(settings);
    record.sequences.extend(fresh.iter().map(|(source, fragment)| (**source, fragment.sequence)));
    let is_outdated = (&record.sequences, &record.settings) != (&before.sequences, &before.settings)
        || before.doubtful.iter().any(|source| fresh.contains_key(source));
    if present.is_some_and(|present| present.intact && !is_outdated && before.composer >= COMPOSER) {
        return Composed::Current;
    }

    let was_whole = present.is_none_or(|present| present.intact) && before.shed == 0;
    let carried = before.sequences.keys().filter(|source| !fresh.contains_key(source));
    record.doubtful = carried.filter(|source| !was_whole || before.doubtful.contains(source)).copied().collect();
    let mut shares = Vec::new();
    for source in Source::ALL {
        match (fresh.get(&source), present.map(|present| present.config)) {
            (Some(fragment), _) => shares.push((source, fragment.table.clone())),
            (None, Some(Some(config))) if config.serves(source) => {
                shares.push((source, config.share(Some(source)).into()));
            }
            (None, Some(None)) if before.sequences.contains_key(&source) => return Composed::Stuck(source),
            (None, _) => {}
        }
    }
    let settings = record.settings.clone().map(|(_, settings)| settings).unwrap_or_default();
    let unknown = present.and_then(|present| present.config).filter(|config| config.has_unknown_sources());
    let later = unknown.map(|earlier| Arc::new(earlier.share(None)));
    let config = |table: &Table| Config::new(table, &settings).with_unknown_services_of(unknown);
    let fitting = |table: &Table| Some(config(table)).filter(|config| stored_size(config) <= Config::BUDGET);
    loop {
        let kept = shares
            .iter()
            .filter(|(source, _)| !record.has_shed(Some(*source)))
            .map(|(_, share)| if record.has_shed(None) { Arc::new(share.without_monitors()) } else { share.clone() });
        let kept: Vec<_> = kept.chain(later.clone()).collect();
        let exact = kept.iter().try_fold(Table::default(), |table, share| table.try_and(share));
        let found = match exact {
            Some(table) if table.is_empty() && record.shed == 0 => return Composed::Empty,
            _ if record.shed >= SHED_ORDER.len() => {
                Some(config(&kept.iter().fold(Table::default(), |table, share| table.and(share))))
            }
            exact => exact.as_ref().and_then(fitting),
        };
        if let Some(config) = found.or_else(|| (record.shed == 1).then(|| trimmed(&kept, config)).flatten()) {
            return Composed::New(config, Box::new(record));
        }
        record.shed += 1;
    }
}

/// A filter that fits, without the limits of the namespaces that take the most. Nothing if none would be left.
fn trimmed(shares: &[Arc<Table>], config: impl Fn(&Table) -> Config) -> Option<Config> {
    let mut left_out = BTreeSet::new();
    loop {
        let kept = shares.iter().map(|share| share.without_limits_in(&left_out));
        let table = kept.fold(Table::default(), |table, share| table.and_roughly(&share));
        let (config, mut namespaces) = (config(&table), table.limited_namespaces());
        let mut excess = stored_size(&config).saturating_sub(Config::BUDGET);
        if excess == 0 || namespaces.is_empty() {
            return (!namespaces.is_empty()).then_some(config);
        }
        while excess > 0
            && let Some((namespace, bytes)) = namespaces.pop()
        {
            left_out.insert(namespace);
            excess = excess.saturating_sub(bytes);
        }
    }
}
