//! Keeps caches filled, through relists and CRDs that come and go.

use std::{pin::pin, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::StreamExt;
use kube::{
    Api, Client,
    runtime::watcher::{self, Event},
};
use prometheus::IntCounter;
use statute_policy::{
    Selection,
    cache::{Update, Watch},
};
use tokio::time::{self, Instant};

use crate::cache::{
    installed_crd,
    raw_object::{Raw, api_resource},
};

/// The server ends each watch after so many seconds, and one that is silent for 5 more is given up. That finds a dead
/// connection where there is no HTTP/2 to ping it.
pub(crate) const WATCH_SECONDS: u32 = 50;

/// The client has no read timeout, and kube's watcher sets none on a list.
const LIST_DEADLINE: Duration = Duration::from_mins(1);

/// A watch that has lasted this long has worked, though it brought nothing, so its back-off starts afresh.
const STEADY: Duration = Duration::from_secs(30);

/// A page is held as JSON until it is decoded, so this bounds the peak of memory.
const PAGE_SIZE: u32 = 100;

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(5))
    .without_max_times();

/// Runs one watch.
pub(crate) struct Watcher {
    watch: Watch,
    client: Client,
    errors: IntCounter,
    backoff: ExponentialBackoff,
}

/// Why a list and watch ended.
#[derive(PartialEq)]
enum Ended {
    NotFound,
    ListTimedOut,
}

impl Watcher {
    pub(crate) fn new(watch: Watch, client: Client, errors: IntCounter) -> Self {
        Self { watch, client, errors, backoff: BACKOFF.build() }
    }

    pub(crate) async fn run(mut self) {
        let resource = self.watch.resource;
        loop {
            let ended =
                if self.watch.metadata_only { self.follow::<true>().await } else { self.follow::<false>().await };
            // An API server that is starting can answer 404 for a type that it has. Only the CRD's absence is proof.
            let mut absent = false;
            while ended == Ended::NotFound && matches!(installed_crd::served(&self.client, resource).await, Some(None))
            {
                if !std::mem::replace(&mut absent, true) {
                    tracing::info!(crd = resource.definition(), "not installed; it will be picked up when it is");
                    self.watch.update(Update::NotInstalled);
                }
                installed_crd::until_served(&self.client, resource, WATCH_SECONDS).await;
            }
            match ended {
                _ if absent => {}
                Ended::NotFound => self.back_off("the list was not found").await,
                Ended::ListTimedOut => self.back_off("the list timed out").await,
            }
        }
    }

    /// Lists and watches. Faults other than those of [`Ended`] are retried here.
    async fn follow<const METADATA_ONLY: bool>(&mut self) -> Ended {
        let Selection { namespace, name, labels } = self.watch.selection.clone();
        let (client, resource) = (self.client.clone(), api_resource(self.watch.resource));
        let api: Api<Raw<METADATA_ONLY>> = match namespace {
            Some(namespace) => Api::namespaced_with(client, &namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let config = watcher::Config {
            label_selector: labels,
            field_selector: name.map(|name| format!("metadata.name={name}")),
            page_size: Some(PAGE_SIZE),
            timeout: Some(WATCH_SECONDS),
            ..Default::default()
        };
        let mut events = pin!(watcher::watcher(api, config));
        let mut listing = false;
        loop {
            let asked = Instant::now();
            let next = if listing {
                time::timeout(LIST_DEADLINE, events.next()).await.ok().flatten()
            } else {
                events.next().await
            };
            // A list that works does not show that watching does: permissions can allow one without the other.
            if (!listing && asked.elapsed() > STEADY) || matches!(next, Some(Ok(Event::Apply(_) | Event::Delete(_)))) {
                self.backoff = BACKOFF.build();
            }
            match next {
                None => return Ended::ListTimedOut,
                Some(Ok(event)) => {
                    listing = matches!(event, Event::Init | Event::InitApply(_));
                    self.deliver(event);
                    // A page arrives at once. The Lease must still be renewed while it is decoded.
                    tokio::task::coop::consume_budget().await;
                }
                Some(Err(
                    watcher::Error::InitialListFailed(kube::Error::Api(status))
                    | watcher::Error::WatchStartFailed(kube::Error::Api(status)),
                )) if status.code == 404 => return Ended::NotFound,
                Some(Err(watcher::Error::WatchError(status))) if status.code == 410 => {
                    tracing::debug!(resource = resource.plural, "the watch has fallen behind; listing again");
                }
                Some(Err(error)) => self.back_off(&error.to_string()).await,
            }
        }
    }

    fn deliver<const METADATA_ONLY: bool>(&self, event: Event<Raw<METADATA_ONLY>>) {
        match event {
            Event::Init => self.watch.update(Update::Listing),
            Event::InitApply(raw) => self.watch.update(Update::Listed(raw.meta, raw.json.get())),
            Event::InitDone => self.watch.update(Update::ListComplete),
            Event::Apply(raw) => self.watch.update(Update::Changed(raw.meta, raw.json.get())),
            Event::Delete(raw) => self.watch.update(Update::Deleted(raw.meta.key())),
        }
    }

    async fn back_off(&mut self, error: &str) {
        self.errors.inc();
        tracing::warn!(resource = self.watch.resource.plural, error, "cannot watch; trying again");
        time::sleep(self.backoff.next().unwrap_or_default()).await;
    }
}
