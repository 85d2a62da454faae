//! A loopback proxy between a controller and the API server, which records calls and can fail them.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use futures::{StreamExt, future::try_join_all};
use http::{Method, Request, Response, StatusCode, header::HOST};
use http_body_util::{BodyExt, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    body::{Bytes, Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use kube::{Client, client::Body};
use serde_json::json;
use statute_object::Digest;
use tokio::{
    net::TcpListener,
    sync::{Notify, watch},
    task::JoinSet,
};

use crate::{Cluster, control_plane::write_kubeconfig, eventually, watches::Position};

/// A call that came to the proxy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// Its method.
    pub method: Method,
    /// Its path and query.
    pub uri: String,
}

impl Call {
    /// Whether it would change something other than the Lease.
    pub fn is_write(&self) -> bool {
        self.method != Method::GET && !self.uri.contains("/leases")
    }
}

type Fault = Box<dyn FnMut(&Call) -> Option<StatusCode> + Send>;

#[derive(Default)]
struct State {
    calls: Mutex<Vec<Call>>,
    fault: Mutex<Option<Fault>>,
    cut: Notify,
    stalled: watch::Sender<bool>,
    watches: Mutex<Vec<Weak<Mutex<Position>>>>,
    /// Each write that is under way holds a clone.
    writing: Arc<()>,
    changes: AtomicUsize,
    token: Mutex<Option<String>>,
    substitutions: Mutex<Vec<Substitution>>,
}

#[derive(Clone)]
struct Substitution {
    resource: &'static str,
    from: String,
    to: String,
}

/// The proxy. It stops when it is dropped.
pub struct Proxy {
    address: SocketAddr,
    folder: PathBuf,
    admin: Client,
    state: Arc<State>,
    _server: JoinSet<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Proxy {
    /// Starts a proxy that passes each caller's credentials on.
    pub async fn start(cluster: &Cluster) -> anyhow::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;

        let state = Arc::<State>::default();
        let mut server = JoinSet::new();
        server.spawn(serve(listener, cluster.plane.anonymous.clone(), state.clone()));
        Ok(Self { address, folder: cluster.folder().into(), admin: cluster.client(), state, _server: server })
    }

    /// A kubeconfig that leads through the proxy.
    pub fn kubeconfig(&self, token: &str) -> anyhow::Result<PathBuf> {
        let path = self.folder.join(format!("kubeconfig-{}", Digest::of(&(self.address, token))));
        write_kubeconfig(&path, &json!({"server": format!("http://{}", self.address)}), token)
    }

    /// Holds back what the API server sends, on open watches too, or lets it through again.
    pub fn stall(&self, is_stalled: bool) {
        self.state.stalled.send_replace(is_stalled);
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut lock(&self.state.calls))
    }

    /// From now on, answers each call for which `fault` gives a status with that, and does not pass it on.
    pub fn fail(&self, fault: impl FnMut(&Call) -> Option<StatusCode> + Send + 'static) {
        *lock(&self.state.fault) = Some(Box::new(fault));
    }

    /// Makes every call with this token, for a caller that sends none without TLS.
    pub fn act_as(&self, token: &str) {
        *lock(&self.state.token) = Some(token.into());
    }

    /// Replaces some text in all that is read of a resource.
    pub fn substitute(&self, resource: &'static str, from: String, to: String) {
        lock(&self.state.substitutions).push(Substitution { resource, from, to });
    }

    /// Waits until no write is under way and each open watch has been sent every change.
    ///
    /// Returns how many writes have succeeded so far, Events and objects named `barrier-*` aside.
    pub async fn until_caught_up(&self) -> anyhow::Result<usize> {
        let attempt = async || {
            let changes = self.state.changes.load(Ordering::SeqCst);
            anyhow::ensure!(Arc::strong_count(&self.state.writing) == 1, "a write is under way");
            let open = lock(&self.state.watches).iter().filter_map(Weak::upgrade).collect::<Vec<_>>();
            let positions: BTreeSet<_> = open.into_iter().map(|position| lock(&position).clone()).collect();
            try_join_all(positions.iter().map(|position| position.is_current(&self.admin))).await?;
            Ok(changes)
        };
        eventually("the watches to catch up", attempt).await
    }

    /// Closes every open connection, and so every watch.
    pub fn cut(&self) {
        self.state.cut.notify_one();
    }
}

async fn serve(listener: TcpListener, client: Client, state: Arc<State>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => {
                let (client, state) = (client.clone(), state.clone());
                let service = service_fn(move |request| forward(request, client.clone(), state.clone()));
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
            () = state.cut.notified() => connections.abort_all(),
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn forward(
    request: Request<Incoming>,
    client: Client,
    state: Arc<State>,
) -> anyhow::Result<Response<UnsyncBoxBody<Bytes, kube::Error>>> {
    let (mut head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let call = Call { method: head.method.clone(), uri: head.uri.to_string() };
    let fault = lock(&state.fault).as_mut().and_then(|fault| fault(&call));
    let writing = (call.is_write() && fault.is_none()).then(|| state.writing.clone());
    let is_barriers = call.uri.contains("barrier-") || String::from_utf8_lossy(&body).contains(r#""name":"barrier-"#);
    let is_change = call.is_write() && !is_barriers && !call.uri.contains("/events");
    lock(&state.calls).push(call);
    let Some(code) = fault else {
        head.headers.remove(HOST);
        if let Some(token) = lock(&state.token).as_ref() {
            head.headers.insert(http::header::AUTHORIZATION, format!("Bearer {token}").try_into()?);
        }
        let position = Position::of(&head.uri).map(|position| Arc::new(Mutex::new(position)));
        let mut substitutions = lock(&state.substitutions).clone();
        substitutions.retain(|one| head.uri.path().ends_with(one.resource));
        lock(&state.watches).retain(|watch| watch.strong_count() > 0);
        lock(&state.watches).extend(position.as_ref().map(Arc::downgrade));
        if !substitutions.is_empty() {
            head.headers.remove(http::header::ACCEPT_ENCODING);
        }
        let mut response = client.send(Request::from_parts(head, body.into())).await?;
        state.changes.fetch_add(usize::from(is_change && response.status().is_success()), Ordering::SeqCst);
        drop(writing);
        if !substitutions.is_empty() {
            response.headers_mut().remove(http::header::CONTENT_LENGTH);
        }
        let mut lines = Lines { position, substitutions, unfinished: Vec::new() };
        let paced = move |data| {
            let mut stalled = state.stalled.subscribe();
            async move {
                stalled.wait_for(|is_stalled| !is_stalled).await.map(drop).ok();
                data
            }
        };
        return Ok(response.map(|body| {
            let frames =
                body.into_data_stream().then(paced).map(move |data| data.map(|data| Frame::data(lines.pass(data))));
            StreamBody::new(frames).boxed_unsync()
        }));
    };
    let reason = code.canonical_reason().unwrap_or_default().replace(' ', "");
    let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": "injected by the proxy"});
    // A watch that has expired is told so in its stream.
    let (code, body) = if code == StatusCode::GONE {
        (StatusCode::OK, json!({"type": "ERROR", "object": status}))
    } else {
        (code, status)
    };
    Ok(Response::builder().status(code).body(Body::from(format!("{body}\n").into_bytes()).boxed_unsync())?)
}

/// Reads an answer by lines, where it has to. The API server ends each object in JSON with a line break.
struct Lines {
    position: Option<Arc<Mutex<Position>>>,
    substitutions: Vec<Substitution>,
    unfinished: Vec<u8>,
}

impl Lines {
    fn pass(&mut self, data: Bytes) -> Bytes {
        if self.position.is_none() && self.substitutions.is_empty() {
            return data;
        }
        self.unfinished.extend(&data);
        let end = self.unfinished.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let lines: Vec<_> = self.unfinished.drain(..end).collect();
        if let Some(position) = &self.position {
            lines.split(|byte| *byte == b'\n').for_each(|line| lock(position).advance(line));
        }
        if self.substitutions.is_empty() {
            return data;
        }
        let text = String::from_utf8_lossy(&lines).into_owned();
        self.substitutions.iter().fold(text, |text, Substitution { from, to, .. }| text.replace(from, to)).into()
    }
}
