//! When Kuadrant's filter may be replaced by ours.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{ConditionalData, Config, Fragment, Service, Settings, Source, settings};

/// The calls of a configuration that may hold much else that we do not know.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Calls {
    action_sets: Vec<Set>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
struct Set {
    actions: Vec<Step>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
enum Step {
    #[serde(rename_all = "camelCase")]
    Limits {
        service: Service,
        scope: String,
        conditional_data: Vec<ConditionalData>,
    },
    Known {
        service: Service,
    },
    Other {},
}

impl Calls {
    pub(crate) fn serves(&self, source: Source) -> bool {
        self.action_sets.iter().flat_map(|set| &set.actions).any(
            |step| matches!(step, Step::Limits { service, .. } | Step::Known { service } if service.source() == source),
        )
    }
}

/// Kuadrant's configuration. Its `observability` only sets what the module logs, unless it has `tracing`.
pub(crate) fn without_logging(json: &str) -> Option<Config> {
    let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_str(json).ok()?;
    let observability = fields.remove("observability").map_or("{}", RawValue::get);
    let is_tracing = serde_json::from_str::<BTreeMap<&str, &RawValue>>(observability).ok()?.contains_key("tracing");
    serde_json::from_str(&serde_json::to_string(&fields).ok().filter(|_| !is_tracing)?).ok()
}

pub(crate) struct Takeover<'a> {
    /// Kuadrant's calls, and its whole configuration if we understand all of it.
    pub(crate) calls: Option<&'a Calls>,
    pub(crate) config: Option<&'a Config>,
    pub(crate) fragments: &'a BTreeMap<Source, &'a Fragment>,
    pub(crate) settings: &'a Settings,
    /// The image that it runs, if it names one and ours would run wasm-shim too.
    pub(crate) image: Option<&'a str>,
    /// Whether one of its clusters speaks mTLS where ours would not.
    pub(crate) loses_tls: bool,
    pub(crate) accept_loss: bool,
}

/// Each limit of a call: its route, its identifier, and whether it reads a plan's tier.
fn limits<'a>(scope: &'a str, items: &'a [ConditionalData]) -> impl Iterator<Item = (&'a str, &'a str, bool)> {
    items.iter().filter_map(move |item| {
        Some((
            scope,
            item.data.first()?.expression.key.as_str(),
            item.predicates.iter().any(|code| code.contains("auth.kuadrant.plan")),
        ))
    })
}

impl Takeover<'_> {
    /// The end of a sentence that says why Kuadrant's filter stays, if it must.
    pub(crate) fn blocker(&self) -> Option<String> {
        const FLAG: &str = "--take-over-lossy-filters goes ahead regardless";
        let map = settings::NAME;
        let Some(calls) = self.calls else { return Some("since it cannot be read".into()) };
        if self.loses_tls {
            return Some(format!("since it uses mTLS and istioMtls in the ConfigMap {map} does not say so"));
        }
        if let Some(source) =
            Source::ALL.into_iter().find(|source| calls.serves(*source) && !self.fragments.contains_key(source))
        {
            return Some(format!("until Statute's {source} controller has published its share"));
        }
        // One of ours is in a fragment only once all that it reads is exported.
        let ours: BTreeSet<_> = self
            .fragments
            .values()
            .flat_map(|fragment| fragment.table.calls())
            .flat_map(|call| limits(&call.scope, &call.conditional_data))
            .collect();
        let theirs = calls.action_sets.iter().flat_map(|set| &set.actions).filter_map(|step| {
            if let Step::Limits { scope, conditional_data, .. } = step {
                Some(limits(scope, conditional_data))
            } else {
                None
            }
        });
        let lost: Vec<_> = theirs.flatten().filter(|limit| !ours.contains(limit)).collect();
        if let Some((route, ..)) = lost.iter().find(|(.., reads_tier)| *reads_tier) {
            return Some(format!("until the tiers of the PlanPolicy on {route} have been handed over"));
        }
        if self.accept_loss {
            return None;
        }
        let is_plain = |config: &&Config| config.actions().all(|action| action.call().is_some());
        let Some(config) = self.config.filter(is_plain) else {
            return Some(format!("since it holds tracing or extensions that Statute would drop ({FLAG})"));
        };
        if !config.agrees_with(self.settings) {
            return Some(format!(
                "since its timeouts or failure modes differ from those in the ConfigMap {map} ({FLAG})"
            ));
        }
        if let Some(image) = self.image.filter(|image| !self.settings.has_image(image)) {
            return Some(format!("since it runs {image}, and image in the ConfigMap {map} names another ({FLAG})"));
        }
        let (route, identifier, _) = lost.first()?;
        Some(format!(
            "since its limit {identifier} on {route} is invalid, blocked or gone, and would be dropped ({FLAG})"
        ))
    }
}
