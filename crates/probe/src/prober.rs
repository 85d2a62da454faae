//! Keeps asking each pod its open questions.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::StatusCode;
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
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
    latest: Arc<Mutex<Latest<L>>>,
    /// Dropping one ends its task.
    asking: BTreeMap<Replica, (watch::Sender<Subjects>, JoinSet<()>)>,
}

struct Latest<L> {
    answers: Arc<Answers<L>>,
    /// The subjects with a new answer that nobody has taken yet.
    changed: BTreeSet<Arc<str>>,
}

impl<L: Loaded> Prober<L> {
    /// One with no questions yet.
    pub fn new(waker: Waker) -> Self {
        let latest = Latest { answers: Arc::default(), changed: BTreeSet::new() };
        Self { waker, latest: Arc::new(latest.into()), asking: BTreeMap::new() }
    }

    /// The answers so far, and the subjects that have a new one since the last call.
    ///
    /// No lock is kept, since a long pass would block the tasks, and with them the thread that renews the Lease. Drop the
    /// answers after the pass: while they are held, a new one has them all copied.
    pub fn answers(&self) -> (Arc<Answers<L>>, BTreeSet<Arc<str>>) {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        (latest.answers.clone(), std::mem::take(&mut latest.changed))
    }

    /// Forgets every answer but those that a pod and a subject are still of interest for.
    pub fn retain(&self, is_kept: impl Fn(&Replica, &Arc<str>) -> bool) {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::make_mut(&mut latest.answers).retain(|replica, answers| {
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
                task.spawn(keep_asking(replica, receiver, self.latest.clone(), self.waker.clone()));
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
    latest: Arc<Mutex<Latest<L>>>,
    waker: Waker,
) {
    let mut backoff = BACKOFF.build();
    loop {
        let open = subjects.borrow_and_update().clone();
        for (subject, answer) in ask_all(replica.address, open).await {
            let Latest { answers, changed } = &mut *latest.lock().unwrap_or_else(PoisonError::into_inner);
            if answers.get(&replica).and_then(|known| known.get(&subject)) != Some(&answer) {
                Arc::make_mut(answers).entry(replica.clone()).or_default().insert(subject.clone(), answer);
                changed.insert(subject);
                waker.wake();
            }
        }
        tokio::select! {
            Ok(()) = subjects.changed() => backoff = BACKOFF.build(),
            () = time::sleep(backoff.next().unwrap_or_default()) => {}
        }
    }
}

/// Once the pod gives no answer the other questions fail alike, so that a dead pod costs one deadline and not many.
async fn ask_all<L: Loaded>(address: SocketAddr, subjects: Subjects) -> Vec<(Arc<str>, Answer<L>)> {
    // A client for each round leaves no idle connection to a pod.
    let client = &Client::builder(TokioExecutor::new()).build_http();
    let call = |subject: Arc<str>| async move {
        let answer = time::timeout(DEADLINE, ask(client, address, &L::path(&subject))).await;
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
            let cause = |error: anyhow::Error| Arc::from(error.root_cause().to_string());
            match result {
                Ok(response) => read(&subject, &response).map_err(cause),
                Err(error) => Err(failure.insert(cause(error)).clone()),
            }
        };
        answers.push((subject, Answer { generation, loaded }));
    }
    answers
}

async fn ask(
    client: &Client<HttpConnector, Empty<Bytes>>,
    address: SocketAddr,
    path: &str,
) -> anyhow::Result<Response> {
    let (head, body) = client.get(format!("http://{address}{path}").parse()?).await?.into_parts();
    match Limited::new(body, MAX_ANSWER).collect().await {
        Ok(body) => Ok((head.status, Some(body.to_bytes()))),
        Err(error) if error.is::<LengthLimitError>() => Ok((head.status, None)),
        Err(error) => Err(anyhow!(error)),
    }
}

/// A body that is too long is left out.
type Response = (StatusCode, Option<Bytes>);

fn read<L: Loaded>(subject: &str, (status, body): &Response) -> anyhow::Result<L> {
    ensure!(*status == StatusCode::OK, "it answers {status}");
    L::parse(subject, body.as_ref().with_context(|| format!("its answer has more than {MAX_ANSWER} bytes"))?)
}
