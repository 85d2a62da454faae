//! Weighs what Authorino says of an AuthConfig, and how far a Gateway's filter has come.

use std::{collections::BTreeMap, sync::Arc};

use statute_object::{Body, Pass};
use statute_policy::{Coverage, Judged};
use statute_status::{Evidence, Findings, Gap, Mode, Replicas};

use crate::{
    AuthRule,
    auth_config::{AuthConfig, is_intact, is_live, written},
    decide::Decisions,
    stored::StoredConfigs,
};

/// How far one Gateway's AuthConfigs and its filter have come.
#[derive(PartialEq)]
pub(crate) struct Progress {
    pub(crate) decisions: Arc<Decisions>,
    /// What Authorino lacks, by the position of the scope.
    pub(crate) configs: BTreeMap<usize, Gap>,
    /// What is lacking before all of its replicas are current.
    pub(crate) rollout: Option<Gap>,
    pub(crate) filter: Option<Gap>,
    /// What is lacking before every proxy serves it.
    pub(crate) proxies: Option<Gap>,
    /// What is lacking for monitor policies alone.
    pub(crate) monitors: Option<Gap>,
}

impl Judged<AuthRule> for Progress {
    fn judge(&self, last: Option<&Findings<AuthRule>>) -> Findings<AuthRule> {
        let outcomes = self.decisions.scopes.iter().map(|scope| &scope.outcome);
        Findings::new(last, outcomes, |position, part| self.evidence(position, part.policy.mode))
    }

    fn coverage(&self) -> Coverage {
        self.decisions.coverage
    }
}

impl Progress {
    fn evidence(&self, position: usize, mode: Mode) -> Evidence {
        let scope = self.decisions.scopes.get(position);
        if let Some(gap) = scope.and_then(|scope| scope.no_room.clone()) {
            return Evidence::everywhere(Some(gap));
        }
        if scope.is_none_or(|scope| scope.config.is_none()) {
            return Evidence {
                configuration: Some(Gap::absence("no AuthConfig serves this scope")),
                ..Evidence::served()
            };
        }
        let own = self.configs.get(&position).cloned();
        let filter = Gap::worse(self.filter.clone(), self.monitors.clone().filter(|_| mode == Mode::Monitor));
        let behind = Gap::worse(Gap::worse(own.clone(), self.rollout.clone()), self.proxies.clone());
        Evidence {
            configuration: Gap::worse(own, filter),
            replicas: behind.map_or(Replicas::Current, Replicas::Behind),
        }
    }
}

/// Authorino's reasons for an AuthConfig that it has not finished with. Its status can come before it has begun.
const LOADING: [&str; 2] = ["Reconciling", "Unknown"];

impl StoredConfigs {
    /// What is lacking before Authorino serves an AuthConfig as it is wanted, or if it is not, as it was last written.
    ///
    /// A neighbour's change is only a lag, for as long as the AuthConfig that is `called` serves its earlier content.
    pub(crate) fn awaited(&self, name: &Arc<str>, called: Option<&Arc<str>>, pass: &Pass<'_>) -> Option<Gap> {
        let (address, stored) = (AuthConfig::RESOURCE.at(self.key(name)), self.get(name).map(AsRef::as_ref));
        let (digest, wanted, refusal) = (stored.and_then(written), self.wanted(name), pass.refusal(&address));
        let serves = |called: &Arc<str>| {
            self.served(called).is_some_and(|served| called != name || Some(served) != wanted.or(digest))
        };
        let gap = if called.is_some_and(serves) { Gap::lag } else { Gap::absence };
        let current = stored.filter(|stored| is_intact(stored) && wanted.is_none_or(|wanted| digest == Some(wanted)));
        Some(match (stored, current, refusal) {
            (_, Some(current), _) if is_live(current) => return None,
            (_, Some(current), _) => match current.readable().and_then(|body| body.unready.as_ref()) {
                Some(ready) if !LOADING.contains(&&*ready.reason) => gap(format!("{address} says {ready}")).refused(),
                Some(ready) if called.is_some() => Gap::lag(format!("{address} says {ready}")),
                Some(ready) => Gap::absence(format!("{address} says {ready}")),
                None => gap(format!("waiting for Authorino to load {address}")),
            },
            (Some(stored), None, _) if !stored.meta.is_ours() => {
                Gap::absence(format!("{address} is not Statute's, and holds the name that is needed; delete it"))
                    .refused()
            }
            (_, None, Some(refusal)) => gap(format!("the API server refused {address}: {refusal}")).refused(),
            (Some(stored), None, None) if !is_intact(stored) => {
                Gap::absence(format!("{address} has been edited by hand"))
            }
            (_, None, None) => gap(format!("waiting for {address} to be written")),
        })
    }
}
