//! Leader election on a Lease.
//!
//! Every write to the Lease carries its `resourceVersion`, so of two contenders only one wins. No clocks are compared:
//! a standby times how long the Lease has stood unchanged, and the leader times from before its last renewal was sent.

use std::time::Duration;

use futures::TryStreamExt;
use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams, WatchEvent, WatchParams},
};
use tokio::{
    sync::watch,
    time::{self, Instant},
};

use crate::{cache::watcher::WATCH_SECONDS, leader::claim::Claim};

/// How often a standby looks at the Lease where it cannot watch it.
const POLL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Elector {
    api: Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
    /// The Lease as last seen, and since when it has been so.
    seen: Option<(Lease, Instant)>,
}

impl Elector {
    pub(crate) fn new(client: Client, namespace: &str, name: &str, identity: String, duration: Duration) -> Self {
        Self { api: Api::namespaced(client, namespace), name: name.into(), identity, duration, seen: None }
    }

    /// Contends for ever. A claim that cannot be renewed is not withdrawn: it runs out by itself.
    pub(crate) async fn run(mut self, claims: watch::Sender<Option<Claim>>) {
        let mut failing = false;
        loop {
            let result = time::timeout(self.duration / 3, self.contend()).await;
            let mut pause = time::sleep(POLL.min(self.duration / 5));
            match result
                .map_err(|_| "no answer in time".to_owned())
                .and_then(|result| result.map_err(|error| error.to_string()))
            {
                Ok(claim) => {
                    failing = false;
                    claims.send_if_modified(|held| std::mem::replace(held, claim) != claim);
                    if claim.is_some() {
                        pause = time::sleep(self.duration / 5);
                    } else if self.watch().await.is_some() {
                        continue;
                    }
                }
                Err(error) if !std::mem::replace(&mut failing, true) => {
                    tracing::warn!(lease = self.name, error, "cannot read or write the Lease");
                }
                Err(_) => {}
            }
            pause.await;
        }
    }

    /// Lets a standby take over at once. Call it only when no write is under way.
    pub(crate) async fn release(mut self) -> kube::Result<()> {
        self.look().await?;
        if let Some((mut lease, _)) = self.seen.take().filter(|(lease, _)| holder(lease) == Some(&self.identity)) {
            lease.spec.get_or_insert_default().holder_identity = None;
            self.api.replace(&self.name, &PostParams::default(), &lease).await?;
        }
        Ok(())
    }

    async fn contend(&mut self) -> kube::Result<Option<Claim>> {
        loop {
            if !self.is_mine() {
                self.look().await?;
            }
            if !self.is_mine() && !self.is_free() {
                return Ok(None);
            }
            let sent = Instant::now();
            let (lease, term) = self.renewed();
            let written = match self.seen {
                Some(_) => self.api.replace(&self.name, &PostParams::default(), &lease).await,
                None => self.api.create(&PostParams::default(), &lease).await,
            };
            match written {
                Ok(lease) => {
                    self.seen = Some((lease, Instant::now()));
                    return Ok(Some(Claim::new(term, sent, self.duration)));
                }
                Err(kube::Error::Api(status)) if status.code == 409 || (status.code == 404 && self.seen.is_some()) => {
                    time::sleep(POLL / 10).await;
                    self.look().await?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn look(&mut self) -> kube::Result<()> {
        let found = self.api.get_opt(&self.name).await?;
        if found.as_ref() != self.seen.as_ref().map(|(lease, _)| lease) {
            self.seen = found.map(|lease| (lease, Instant::now()));
        }
        Ok(())
    }

    /// Follows another's Lease until it may be free. Nothing if the watch has ended before that.
    async fn watch(&mut self) -> Option<()> {
        let parameters = WatchParams::default().fields(&format!("metadata.name={}", self.name)).timeout(WATCH_SECONDS);
        let version = self.seen.as_ref()?.0.metadata.resource_version.clone()?;
        let (api, until) = (self.api.clone(), self.held_until()?);
        let mut events = std::pin::pin!(time::timeout_at(until, api.watch(&parameters, &version)).await.ok()?.ok()?);
        while let Some(until) = self.held_until() {
            let Ok(event) = time::timeout_at(until, events.try_next()).await else { break };
            match event.ok()?? {
                WatchEvent::Modified(lease) => self.seen = Some((lease, Instant::now())),
                WatchEvent::Bookmark(_) => {}
                _ => return None,
            }
        }
        Some(())
    }

    fn is_mine(&self) -> bool {
        self.seen.as_ref().is_some_and(|(lease, _)| holder(lease) == Some(&self.identity))
    }

    fn is_free(&self) -> bool {
        self.held_until().is_none_or(|until| Instant::now() >= until)
    }

    fn held_until(&self) -> Option<Instant> {
        let (lease, since) = self.seen.as_ref().filter(|(lease, _)| holder(lease).is_some())?;
        let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
        Some(*since + seconds.and_then(|seconds| seconds.try_into().ok()).map_or(self.duration, Duration::from_secs))
    }

    /// The Lease as it should be now that we hold it, and the number of the term.
    fn renewed(&self) -> (Lease, i32) {
        let new =
            || Lease { metadata: ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() }, spec: None };
        let mut lease = self.seen.as_ref().map_or_else(new, |(lease, _)| lease.clone());
        let now = Some(MicroTime(Timestamp::now()));
        let spec: &mut LeaseSpec = lease.spec.get_or_insert_default();
        if !self.is_mine() {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = self.duration.as_secs().try_into().ok();
        let term = spec.lease_transitions.unwrap_or_default();
        (lease, term)
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}
