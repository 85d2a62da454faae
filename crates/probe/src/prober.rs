//! Keeps asking each pod its open questions.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{anyhow, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use statute_policy::Waker;
use tokio::{sync::watch, task::JoinSet, time};

use crate::Replica;

const DEADLINE: Duration = Duration::from_secs(3);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_factor(1.4)
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();
const CALLS_PER_POD: usize = 4;
const MAX_ANSWER: usize = 4 << 20;

/// What a pod has loaded of one subject, such as a Limitador namespace.
pub trait Loaded: Clone + PartialEq + Send + Sync + 'static {
    /// The path and query to ask for.
    fn path(subject: &str) -> String;

    /// Reads the body of the answer.
    fn parse(subject: &str, body: &[u8]) -> anyhow::Result<Self>;
}

/// Each subject to ask about, with the generation of what is awaited.
type Subjects = BTreeMap<Arc<str>, i64>;

/// What to ask each pod.
pub type Questions = BTreeMap<Replica, Subjects>;

/// What each pod has last said of each subject.
pub type Answers<L> = BTreeMap<Replica, BTreeMap<Arc<str>, Answer<L>>>;

/// What one pod has said of one subject.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer<L> {
    /// That of the question. It says nothing of what came after.
    pub generation: i64,
    /// What the pod has loaded, or why it did not say.
    pub loaded: Result<L, Arc<str>>,
}

/// Asks for a pass when an answer changes. Each pod has a task of its own, so a dead one holds up no other.
pub struct Prober<L> {
    waker: Waker,
    answers: Arc<Mutex<Arc<Answers<L>>>>,
    /// Dropping one ends its task.
    asking: BTreeMap<Replica, (watch::Sender<Subjects>, JoinSet<()>)>,
}

impl<L: Loaded> Prober<L> {
    /// One with no questions yet.
    pub fn new(waker: Waker) -> Self {
        Self { waker, answers: Arc::default(), asking: BTreeMap::new() }
    }

    /// The answers so far. No lock is kept, since a long pass would block the tasks, and with them the thread that renews
    /// the Lease.
    pub fn answers(&self) -> Arc<Answers<L>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Forgets every answer but those that a pod and a subject are still of interest for.
    pub fn retain(&self, is_kept: impl Fn(&Replica, &Arc<str>) -> bool) {
        let mut latest = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::make_mut(&mut latest).retain(|replica, answers| {
            answers.retain(|subject, _| is_kept(replica, subject));
            !answers.is_empty()
        });
    }

    /// Replaces the open questions.
    pub fn ask(&mut self, questions: Questions) {
        self.asking.retain(|replica, _| questions.contains_key(replica));
        for (replica, subjects) in questions {
            let (open, _) = self.asking.entry(replica.clone()).or_insert_with(|| {
                let ((open, receiver), mut task) = (watch::channel(Subjects::new()), JoinSet::new());
                task.spawn(keep_asking(replica, receiver, self.answers.clone(), self.waker.clone()));
                (open, task)
            });
            if *open.borrow() != subjects {
                open.send_replace(subjects);
            }
        }
    }
}

async fn keep_asking<L: Loaded>(
    replica: Replica,
    mut subjects: watch::Receiver<Subjects>,
    answers: Arc<Mutex<Arc<Answers<L>>>>,
    waker: Waker,
) {
    let mut backoff = BACKOFF.build();
    loop {
        let open = subjects.borrow_and_update().clone();
        let found = ask_all(replica.address, open).await;
        {
            let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
            let known = Arc::make_mut(&mut answers).entry(replica.clone()).or_default();
            if found.iter().any(|(subject, answer)| known.get(subject) != Some(answer)) {
                known.extend(found);
                waker.wake();
            }
        }
        tokio::select! {
            Ok(()) = subjects.changed() => backoff = BACKOFF.build(),
            () = time::sleep(backoff.next().unwrap_or_default()) => {}
        }
    }
}

/// After one failure the other questions get the same answer, so that a dead pod costs one deadline and not many.
async fn ask_all<L: Loaded>(address: SocketAddr, subjects: Subjects) -> Vec<(Arc<str>, Answer<L>)> {
    // A client for each round leaves no idle connection to a pod.
    let client = &Client::builder(TokioExecutor::new()).build_http();
    let call = |subject: Arc<str>| async move {
        let answer = time::timeout(DEADLINE, ask(client, address, &subject)).await;
        answer.unwrap_or_else(|_| Err(anyhow!("no answer in time")))
    };
    let mut results = stream::iter(subjects.keys().cloned().collect::<Vec<_>>()).map(call).buffered(CALLS_PER_POD);
    let mut failure: Option<Arc<str>> = None;
    let mut answers = Vec::with_capacity(subjects.len());
    for (subject, generation) in subjects {
        let loaded = if let Some(failure) = &failure {
            Err(failure.clone())
        } else {
            let Some(result) = results.next().await else { break };
            result.map_err(|error| failure.insert(error.root_cause().to_string().into()).clone())
        };
        answers.push((subject, Answer { generation, loaded }));
    }
    answers
}

async fn ask<L: Loaded>(
    client: &Client<HttpConnector, Empty<Bytes>>,
    address: SocketAddr,
    subject: &str,
) -> anyhow::Result<L> {
    let response = client.get(format!("http://{address}{}", L::path(subject)).parse()?).await?;
    ensure!(response.status() == http::StatusCode::OK, "it answers {}", response.status());
    let body = Limited::new(response.into_body(), MAX_ANSWER).collect().await.map_err(|error| anyhow!(error))?;
    L::parse(subject, &body.to_bytes())
}
