//! Limitador as one term of a leader knows it: its list, what is wanted there, and what its replicas have confirmed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Key, Pass};
use statute_policy::Waker;
use statute_probe::{Answers, Prober, Questions};
use statute_status::Gap;

use crate::{
    admission::OverBudget,
    entry::LimitId,
    evidence::{LimitEvidence, ReplicaCheck},
    limit_list::{LimitList, WantedLimits, in_namespace},
    limitador::{self, StoredLimitador},
    open::OpenLimits,
    probe::LoadedLimits,
    progress::LimitadorProgress,
};

/// One Limitador object, for as long as it exists and can be read.
pub(crate) struct Backend {
    pub(crate) list: LimitList,
    pub(crate) open: OpenLimits,
    prober: Prober<LoadedLimits>,
    replicas: ReplicaCheck,
    /// Those that the pass under way goes by.
    answers: Arc<Answers<LoadedLimits>>,
}

/// Of one Gateway's limits, those that Limitador may not count yet.
#[derive(Default)]
pub(crate) struct Lacking {
    /// The list does not have them.
    pub(crate) absent: BTreeSet<LimitId>,
    /// Some replica may not. Those that cannot be replacing another are left out.
    pub(crate) uncounted: BTreeSet<LimitId>,
}

impl Backend {
    pub(crate) fn new(
        object: &Arc<StoredLimitador>,
        prefix: &'static str,
        wanted: &WantedLimits,
        waker: Waker,
    ) -> Self {
        let list = LimitList::new(object, prefix);
        Self {
            open: OpenLimits::of(&list, wanted),
            list,
            prober: Prober::new(waker),
            replicas: ReplicaCheck::Rollout(None),
            answers: Arc::default(),
        }
    }

    /// Takes in the object and its replicas as they are now, and the limits that are wanted differently.
    pub(crate) fn observe(
        &mut self,
        object: &Arc<StoredLimitador>,
        replicas: ReplicaCheck,
        wanted: &WantedLimits,
        changed: BTreeSet<LimitId>,
    ) {
        let ready = if let ReplicaCheck::Pods(ready) = &replicas { ready.as_slice() } else { &[] };
        let has_other_replicas = replicas != self.replicas;
        if has_other_replicas || changed.iter().any(|id| wanted.get(id).is_none()) {
            self.prober
                .retain(|pod, namespace| ready.contains(pod) && in_namespace(wanted, namespace).next().is_some());
        }
        self.open.ids.extend(changed.into_iter().chain(self.list.update(object)));
        self.open.observe(wanted, &self.list, has_other_replicas);
        let (answers, answered) = self.prober.answers();
        self.open.ids.extend(answered.iter().flat_map(|namespace| in_namespace(wanted, namespace)).cloned());
        (self.replicas, self.answers) = (replicas, answers);
    }

    pub(crate) fn evidence<'a>(&'a self, pass: &Pass<'a>) -> LimitEvidence<'a> {
        let address = limitador::RESOURCE.at(self.list.meta().key());
        LimitEvidence {
            refusal: pass.refusal(&address),
            address,
            limit_list: &self.list,
            replica_check: &self.replicas,
            answers: &self.answers,
            questions: BTreeMap::new(),
        }
    }

    /// By Gateway.
    pub(crate) fn lacking(&self, wanted: &WantedLimits, evidence: &mut LimitEvidence<'_>) -> BTreeMap<Key, Lacking> {
        let mut all = BTreeMap::<_, Lacking>::new();
        for id in &self.open.ids {
            for (gateway, own) in wanted.all(id) {
                let Lacking { absent, uncounted } = all.entry(gateway.clone()).or_default();
                absent.extend((!self.list.can_count(id, own)).then(|| id.clone()));
                uncounted.extend((self.list.may_replace(id, own) && !evidence.is_counted(id, own)).then(|| id.clone()));
            }
        }
        all
    }

    /// How far each of some Gateways' limits have come.
    pub(crate) fn progress<'a>(
        &self,
        gateways: impl Iterator<Item = &'a Key>,
        (wanted, over_budget): (&WantedLimits, &OverBudget),
        evidence: &mut LimitEvidence<'_>,
    ) -> BTreeMap<&'a Key, LimitadorProgress> {
        let cause =
            format!("for rateLimitHeaders, set spec.rateLimitHeaders of {} to DRAFT_VERSION_03", evidence.address);
        let headers = (!self.list.gives_headers()).then(|| Gap::absence(cause).refused());
        let none = LimitadorProgress { gaps: BTreeMap::new(), over_budget: OverBudget::new(), headers };
        let mut all: BTreeMap<_, _> = gateways.map(|gateway| (gateway, none.clone())).collect();
        for id in self.open.ids.iter().chain(over_budget.keys().filter(|id| !self.open.ids.contains(id))) {
            let (Some(own), no_room) = (wanted.get(id), over_budget.get(id)) else { continue };
            let gaps = Some(evidence.gaps(id, own, no_room)).filter(|gaps| *gaps != (None, None));
            for (gateway, _) in wanted.all(id) {
                let Some(progress) = all.get_mut(gateway) else { continue };
                progress.gaps.extend(gaps.clone().map(|gaps| (id.clone(), gaps)));
                progress.over_budget.extend(no_room.map(|cause| (id.clone(), cause.clone())));
            }
        }
        all
    }

    /// Ends a pass. What lacks nothing, and is no leftover, is closed.
    pub(crate) fn sweep<'a>(
        &mut self,
        wanted: &WantedLimits,
        progress: impl Iterator<Item = &'a LimitadorProgress>,
        questions: Questions,
    ) {
        let leftovers = self.open.ids.iter().filter(|id| self.list.has_leftover(id, wanted.get(id)));
        self.open.ids = leftovers.cloned().chain(progress.flat_map(|own| own.gaps.keys().cloned())).collect();
        self.answers = Arc::default();
        self.prober.ask(questions);
    }
}
