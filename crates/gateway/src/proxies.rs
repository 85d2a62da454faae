//! Asks a Gateway's pods whether they serve the filter.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use statute_probe::{Answers, Prober, Questions, Replica};
use statute_status::{Gap, Target};

use crate::{
    Source,
    native::proof::{self, ProxyReport},
};

/// One pass's dealings with the prober.
pub(crate) struct Proxies<'a> {
    prober: &'a RefCell<Prober<ProxyReport>>,
    source: Source,
    answers: Arc<Answers<ProxyReport>>,
    seen: RefCell<BTreeSet<Replica>>,
    questions: RefCell<Questions>,
}

impl<'a> Proxies<'a> {
    pub(crate) fn new(prober: &'a RefCell<Prober<ProxyReport>>, source: Source) -> Self {
        let answers = prober.borrow().answers();
        Self { prober, source, answers, seen: RefCell::default(), questions: RefCell::default() }
    }

    /// What is lacking before every ready pod of a Gateway serves our share of this number.
    pub(crate) fn awaited(&self, gateway: &Target, ready: Vec<Replica>, sequence: u64) -> Option<Gap> {
        let subject: Arc<str> = self.source.to_string().into();
        let mut worst = ready.is_empty().then(|| Gap::absence(format!("{gateway} has no ready pod")));
        for replica in &ready {
            let answer = self.answers.get(replica).and_then(|answers| answers.get(&subject));
            let gap = proof::awaited(replica, answer, self.source, sequence);
            if gap.is_some() {
                let question = [(subject.clone(), sequence.cast_signed())];
                self.questions.borrow_mut().insert(replica.clone(), question.into());
            }
            worst = Gap::worse(worst, gap);
        }
        self.seen.borrow_mut().extend(ready);
        worst
    }

    /// Whether one of some pods has said that it lacks this number.
    pub(crate) fn lag(&self, ready: &[Replica], sequence: u64) -> bool {
        let answers = ready.iter().filter_map(|replica| self.answers.get(replica)).flat_map(|answers| answers.values());
        answers.filter_map(|answer| answer.loaded.as_ref().ok()).any(|report| !report.has_loaded(sequence))
    }

    /// Ends the pass: its questions replace the open ones, and the pods that it did not meet are forgotten.
    pub(crate) fn sweep(&self) {
        let (mut prober, seen) = (self.prober.borrow_mut(), self.seen.borrow());
        prober.retain(|replica, _| seen.contains(replica));
        prober.ask(self.questions.take());
    }
}
