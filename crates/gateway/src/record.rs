//! The annotation in which a filter says what it was composed from.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use statute_object::Meta;

use crate::{Settings, Source, compose::COMPOSER, numbering::is_plausible};

/// What a filter says of how it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The version of `compose` that made it.
    pub composer: u32,
    /// The sequence number of each fragment in it. Nobody lowers one.
    #[serde(deserialize_with = "known_sequences")]
    pub sequences: BTreeMap<Source, u64>,
    /// The settings that it was made with, and their number. They stay until newer ones can be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<(u64, Settings)>,
    /// How many of the things that can give way there was no room for.
    #[serde(default)]
    pub shed: usize,
    /// The shares that may differ from their fragments, having been carried over from an edited or trimmed filter.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty", deserialize_with = "known_sources")]
    pub doubtful: BTreeSet<Source>,
    /// The digest of its spec, by which a hand edit shows.
    pub digest: String,
}

/// What is left out of a filter that is too large, in this order: monitor policies, then whole shares. On wasm-shim
/// the first step also takes the limits of the largest namespaces, if that is enough. Each limit
/// controller trims its own share to fit, so this is for when one cannot, as while it is down.
pub(crate) const SHED_ORDER: [Option<Source>; 3] = [None, Some(Source::TokenRateLimit), Some(Source::RateLimit)];

impl Record {
    /// The annotation that holds it.
    pub(crate) const ANNOTATION: &str = "statute.kuadrant.io/composition";

    /// A filter's record, if it has one.
    pub(crate) fn of(filter: &Meta) -> Option<Self> {
        // A record that we cannot read may be a later release's, over auth that we cannot read either.
        let unreadable = |_| Self { sequences: [(Source::Auth, 0)].into(), ..Self::default() };
        filter.annotations.get(Self::ANNOTATION).map(|json| serde_json::from_str(json).unwrap_or_else(unreadable))
    }

    /// What a composition starts from, given the settings that are `known`.
    pub(crate) fn next(&self, known: Option<&(u64, Settings)>) -> Self {
        Self {
            composer: COMPOSER,
            sequences: self.sequences.clone(),
            settings: self.newest(known).cloned(),
            ..Self::default()
        }
    }

    /// Whether there was no room for a controller's share, or with none given, for monitor policies.
    pub(crate) fn has_shed(&self, source: Option<Source>) -> bool {
        SHED_ORDER.iter().take(self.shed).any(|shed| *shed == source)
    }

    /// The newer of the recorded settings and `known`.
    pub(crate) fn newest<'a>(&'a self, known: Option<&'a (u64, Settings)>) -> Option<&'a (u64, Settings)> {
        known.into_iter().chain(&self.settings).max_by_key(|(number, _)| number)
    }
}

fn known_sequences<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Source, u64>, D::Error> {
    let all = BTreeMap::<String, u64>::deserialize(deserializer)?;
    Ok(all
        .into_iter()
        .filter_map(|(name, sequence)| Some((Source::named(&name)?, if is_plausible(sequence) { sequence } else { 0 })))
        .collect())
}

fn known_sources<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<Source>, D::Error> {
    Ok(Vec::<String>::deserialize(deserializer)?.iter().filter_map(|name| Source::named(name)).collect())
}

/// What a record says of the sources that only another release knows. It is written back with ours, or the two releases
/// would undo each other's writes for ever.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct UnknownSources {
    sequences: BTreeMap<String, u64>,
}

impl UnknownSources {
    pub(crate) fn of(filter: &Meta) -> Self {
        let annotation = filter.annotations.get(Record::ANNOTATION);
        let mut sources: Self = annotation.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        sources.sequences.retain(|name, _| Source::named(name).is_none());
        sources
    }

    /// The name of one, if there is any.
    pub(crate) fn first(&self) -> Option<&String> {
        self.sequences.keys().next()
    }

    /// The annotation for `record`, with these sources too. We cannot be sure of having kept all of their shares, so they
    /// become doubtful: a release that knows them then composes once more, and we find nothing to change in its result.
    pub(crate) fn annotation(&self, record: &Record) -> String {
        if self.sequences.is_empty() {
            return serde_json::to_string(record).unwrap_or_default();
        }
        let known = record.sequences.iter().map(|(source, sequence)| (source.to_string(), *sequence));
        let sequences: BTreeMap<_, _> = known.chain(self.sequences.clone()).collect();
        let doubtful: Vec<_> =
            record.doubtful.iter().map(Source::to_string).chain(self.sequences.keys().cloned()).collect();
        let mut annotation = json!(record);
        if let Value::Object(fields) = &mut annotation {
            fields.extend([("sequences".into(), json!(sequences)), ("doubtful".into(), json!(doubtful))]);
        }
        annotation.to_string()
    }
}
