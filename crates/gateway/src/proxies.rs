//! Asks a Gateway's pods whether they serve the filter.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::Key;
use statute_policy::Waker;
use statute_probe::{Answer, Answers, Prober, Questions, Replica};
use statute_status::{Gap, Target};

use crate::{
    Source,
    native::proof::{self, Needed, ProxyReport},
};

/// What is remembered of the proxies from pass to pass.
pub(crate) struct ProxyState {
    waker: Waker,
    prober: Prober<ProxyReport>,
    /// The pods that an update has been asked for, each with its count of failed loads and the number that it had.
    updated: BTreeMap<Replica, (u64, u64)>,
    /// By Gateway, the UID of its filter while that is intact, and the number that our fragment had when it last was not.
    filters: BTreeMap<Key, (Option<Arc<str>>, Option<u64>)>,
}

impl ProxyState {
    pub(crate) fn new(waker: Waker) -> Self {
        Self { prober: Prober::new(waker.clone()), waker, updated: BTreeMap::new(), filters: BTreeMap::new() }
    }

    /// Forgets the answers too. The rest stays, so that a later term repeats no update and misses no deleted filter.
    pub(crate) fn stop_asking(&mut self) {
        self.prober = Prober::new(self.waker.clone());
    }
}

/// One pass's dealings with the prober.
pub(crate) struct Proxies<'a> {
    state: &'a RefCell<ProxyState>,
    source: Source,
    answers: Arc<Answers<ProxyReport>>,
    seen: RefCell<BTreeSet<Replica>>,
    questions: RefCell<Questions>,
}

impl<'a> Proxies<'a> {
    pub(crate) fn new(state: &'a RefCell<ProxyState>, source: Source) -> Self {
        let (answers, _) = state.borrow().prober.answers();
        Self { state, source, answers, seen: RefCell::default(), questions: RefCell::default() }
    }

    /// What is lacking before every ready pod of a Gateway serves our share.
    pub(crate) fn awaited(&self, gateway: &Target, ready: Vec<Replica>, needed: Needed) -> Option<Gap> {
        let subject: Arc<str> = self.source.to_string().into();
        let mut worst = ready.is_empty().then(|| Gap::absence(format!("{gateway} has no ready pod")));
        for replica in &ready {
            let answer = self.answers.get(replica).and_then(|answers| answers.get(&subject));
            let gap = proof::awaited(replica, answer, self.source, needed);
            if gap.is_some() {
                let question = [(subject.clone(), needed.sequence.cast_signed())];
                self.questions.borrow_mut().insert(replica.clone(), question.into());
            }
            worst = Gap::worse(worst, gap);
        }
        self.seen.borrow_mut().extend(ready);
        worst
    }

    /// Whether one of some pods has said that it lacks this number, or has yet to be heard. One that cannot be asked holds nothing up.
    pub(crate) fn lag(&self, ready: &[Replica], sequence: u64) -> bool {
        let lacks =
            |answer: &Answer<ProxyReport>| answer.loaded.as_ref().is_ok_and(|report| !report.has_loaded(sequence));
        ready.iter().any(|replica| self.answers.get(replica).is_none_or(|answers| answers.values().any(lacks)))
    }

    /// Whether one of some pods has this number, and listeners that only another update will give the module.
    ///
    /// An update drains every pod's connections, so the same failures never lead to a second one for one module.
    pub(crate) fn need_update(&self, ready: &[Replica], Needed { sequence, module_since }: Needed) -> bool {
        let updated = &mut self.state.borrow_mut().updated;
        let needing = ready.iter().filter(|replica| {
            let report = self.answers.get(replica).and_then(|answers| answers.values().next()?.loaded.as_ref().ok());
            report.filter(|report| report.has_loaded(sequence) && report.failed_loads > 0).is_some_and(|report| {
                let asked = updated.entry((*replica).clone()).or_default();
                if asked.0 != report.failed_loads || asked.1 < module_since {
                    *asked = (report.failed_loads, sequence);
                }
                asked.1 == sequence
            })
        });
        needing.count() > 0
    }

    /// Whether a filter has been deleted or edited by hand since our fragment got this number. A gauge would not show that.
    pub(crate) fn outlasted_filter(&self, gateway: &Key, intact: Option<&Arc<str>>, sequence: u64) -> bool {
        let filters = &mut self.state.borrow_mut().filters;
        let (known, outlasting) = filters.entry(gateway.clone()).or_default();
        if std::mem::replace(known, intact.cloned()).is_some_and(|known| Some(&known) != intact) {
            *outlasting = Some(sequence);
        }
        *outlasting == Some(sequence)
    }

    /// Ends the pass: its questions replace the open ones, and the pods that it did not meet are forgotten.
    pub(crate) fn sweep(&self, has_fragment: impl Fn(&Key) -> bool) {
        let (ProxyState { prober, updated, filters, .. }, seen) = (&mut *self.state.borrow_mut(), self.seen.borrow());
        filters.retain(|gateway, _| has_fragment(gateway));
        updated.retain(|replica, _| seen.contains(replica));
        prober.retain(|replica, _| seen.contains(replica));
        prober.ask(self.questions.take());
    }
}
