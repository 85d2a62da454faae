//! Asks Limitador's pods which limits they have loaded. Nothing in the cluster's objects can tell that.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use futures::{StreamExt, future::join_all, stream};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use statute_object::Digest;
use statute_policy::Waker;
use tokio::{sync::watch, task::JoinSet, time};

use crate::{LimitEntry, entry::effect};

const DEADLINE: Duration = Duration::from_secs(3);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();
const CALLS_PER_POD: usize = 4;
const MAX_ANSWER: usize = 4 << 20;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// A ready pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Replica {
    pub(crate) name: Arc<str>,
    pub(crate) uid: Arc<str>,
    pub(crate) address: SocketAddr,
}

/// For each pod, the Limitador namespaces to ask about, and the Limitador's generation when that was decided.
pub(crate) type Questions = BTreeMap<Replica, BTreeMap<Arc<str>, i64>>;

pub(crate) type Answers = BTreeMap<Replica, BTreeMap<Arc<str>, Answer>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Answer {
    /// It says nothing of entries that came after this generation.
    pub(crate) generation: i64,
    /// The effect of each limit by its identifier, or why the pod did not say.
    pub(crate) loaded: Result<Vec<(String, Digest)>, Arc<str>>,
}

/// Keeps asking the open questions, and asks for a pass when an answer changes. It stops when it is dropped.
pub(crate) struct Prober {
    questions: watch::Sender<Questions>,
    answers: Arc<Mutex<Arc<Answers>>>,
    _task: JoinSet<()>,
}

impl Prober {
    pub(crate) fn start(waker: Waker) -> Self {
        let (questions, receiver) = watch::channel(Questions::new());
        let answers = Arc::<Mutex<Arc<Answers>>>::default();
        let mut task = JoinSet::new();
        task.spawn(run(receiver, answers.clone(), waker));
        Self { questions, answers, _task: task }
    }

    /// The answers of these pods about these namespaces. Others are forgotten. No lock is kept, since a long pass would
    /// block the prober, and with it the thread that renews the Lease.
    pub(crate) fn answers(&self, ready: &[Replica], namespaces: &BTreeSet<&Arc<str>>) -> Arc<Answers> {
        let mut latest = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answers = Arc::make_mut(&mut latest);
        answers.retain(|replica, _| ready.contains(replica));
        for of_replica in answers.values_mut() {
            of_replica.retain(|namespace, _| namespaces.contains(namespace));
        }
        latest.clone()
    }

    /// Replaces the open questions.
    pub(crate) fn ask(&self, questions: Questions) {
        if *self.questions.borrow() != questions {
            self.questions.send_replace(questions);
        }
    }
}

type Http = Client<HttpConnector, Empty<Bytes>>;

async fn run(mut questions: watch::Receiver<Questions>, answers: Arc<Mutex<Arc<Answers>>>, waker: Waker) {
    let mut backoff = BACKOFF.build();
    loop {
        let open = questions.borrow_and_update().clone();
        // A client for each round leaves no idle connection to a pod.
        let client = Client::builder(TokioExecutor::new()).build_http();
        let found =
            join_all(open.iter().map(|(replica, namespaces)| query_replica(&client, replica, namespaces))).await;
        drop(client);
        for (replica, found) in open.keys().zip(found) {
            let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
            let known = Arc::make_mut(&mut answers).entry(replica.clone()).or_default();
            if found.iter().any(|(namespace, answer)| known.get(namespace) != Some(answer)) {
                known.extend(found);
                waker.wake();
            }
        }
        tokio::select! {
            Ok(()) = questions.changed() => backoff = BACKOFF.build(),
            () = time::sleep(backoff.next().unwrap_or_default()), if !open.is_empty() => {}
            else => return,
        }
    }
}

/// After one failure the other questions get the same answer, so that a dead pod costs one deadline and not many.
async fn query_replica(
    client: &Http,
    replica: &Replica,
    namespaces: &BTreeMap<Arc<str>, i64>,
) -> Vec<(Arc<str>, Answer)> {
    let address = replica.address;
    let call = |namespace: Arc<str>| async move {
        time::timeout(DEADLINE, loaded(client, address, &namespace))
            .await
            .unwrap_or_else(|_| Err(anyhow!("no answer in time")))
    };
    let mut results = stream::iter(namespaces.keys().cloned().collect::<Vec<_>>()).map(call).buffered(CALLS_PER_POD);
    let mut failure: Option<Arc<str>> = None;
    let mut answers = Vec::with_capacity(namespaces.len());
    for (namespace, generation) in namespaces {
        let loaded = match &failure {
            Some(failure) => Err(failure.clone()),
            None => results
                .next()
                .await
                .unwrap_or(Ok(Vec::new()))
                .map_err(|error| failure.insert(error.root_cause().to_string().into()).clone()),
        };
        answers.push((namespace.clone(), Answer { generation: *generation, loaded }));
    }
    answers
}

async fn loaded(client: &Http, address: SocketAddr, namespace: &str) -> anyhow::Result<Vec<(String, Digest)>> {
    let response =
        client.get(format!("http://{address}/limits/{}", utf8_percent_encode(namespace, RESERVED)).parse()?).await?;
    ensure!(response.status() == http::StatusCode::OK, "it answers {}", response.status());
    let body =
        Limited::new(response.into_body(), MAX_ANSWER).collect().await.map_err(|error| anyhow!(error))?.to_bytes();
    let entries: Vec<LimitEntry> = serde_json::from_slice(&body).ok().context("its answer is not a list of limits")?;
    let mut limits: BTreeMap<&str, Vec<&LimitEntry>> = BTreeMap::new();
    for entry in &entries {
        limits.entry(entry.identifier().unwrap_or_default()).or_default().push(entry);
    }
    Ok(limits.into_iter().map(|(identifier, entries)| (identifier.into(), effect(entries))).collect())
}
