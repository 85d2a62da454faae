//! Sets the sources' tables side by side. Every controller runs this, so it must be safe to run on stale input.

use statute_filter_core::config::{Backend, Config, FORMAT, Naming, Share};

use crate::{
    Config as ShimConfig, Record, Settings, Source,
    form::Fragments,
    record::SHED_ORDER,
    settings::{FailureMode, Timeout},
};

/// The configuration that a filter should have, or the source whose share would be lost by rewriting it.
///
/// `before` is the present filter's record, with `present` as its configuration if that can be read. A share is replaced
/// only by its own controller's fragment, and that of a source which this release does not know stays.
pub(crate) fn compose(
    fragments: &Fragments<'_>,
    naming: Naming,
    settings: Option<&(u64, Settings)>,
    before: &Record,
    present: Option<&Config>,
) -> Result<(Config, Record), Source> {
    let mut sources = present.map(|config| config.sources.clone()).unwrap_or_default();
    let mut record = before.next(settings);
    for source in Source::ALL {
        let (own, recorded) = (fragments.of(source), before.sequences.get(&source).copied());
        let is_fresh = |sequence| Some(sequence) >= recorded;
        let newest = own.newest().filter(|newest| is_fresh(newest.sequence));
        if let Some(newest) = newest.filter(|newest| newest.is_empty) {
            sources.remove(&source.to_string());
            record.sequences.insert(source, newest.sequence);
        } else if let Some(own) = own.native.filter(|own| is_fresh(own.sequence) && !own.table.is_empty()) {
            sources.insert(source.to_string(), Share { sequence: own.sequence, table: own.table.packed().clone() });
            record.sequences.insert(source, own.sequence);
        } else if present.is_none() && recorded.is_some() {
            return Err(source);
        }
    }
    for (position, source) in SHED_ORDER.iter().enumerate().filter_map(|(position, shed)| Some((position, (*shed)?))) {
        if sources.values().map(|share| share.table.len()).sum::<usize>() > ShimConfig::BUDGET {
            sources.remove(&source.to_string());
            record.shed = position + 1;
        }
    }
    let settings = record.settings.clone().map(|(_, settings)| settings).unwrap_or_default();
    let backend = |source: Source, timeout: Timeout, failure_mode| Backend {
        cluster: source.cluster().name.into(),
        timeout_ms: timeout.milliseconds(),
        fail_open: failure_mode == FailureMode::Allow,
    };
    let config = Config {
        format: FORMAT,
        gateway: naming,
        auth: backend(Source::Auth, settings.auth_timeout, settings.auth_failure_mode),
        limits: backend(Source::RateLimit, settings.limit_timeout, settings.limit_failure_mode),
        sources,
    };
    Ok((config, record))
}
