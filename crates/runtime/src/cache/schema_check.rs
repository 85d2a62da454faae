//! Tells our CRD from Kuadrant's of the same name.
//!
//! Kuadrant's would prune most of the status, and `spec.mode` too, so that a monitor policy would be enforced.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering},
    },
    time::Duration,
};

use kube::Client;
use statute_object::Resource;
use statute_policy::Waker;
use tokio::time;

use crate::cache::installed_crd;

/// Until the CRD has been read, it is neither.
const OURS: u8 = 1;
const FOREIGN: u8 = 2;

/// What is known of the installed schema.
#[derive(Clone, Default)]
pub(crate) struct SchemaCheck(Arc<AtomicU8>);

impl SchemaCheck {
    /// Why nothing may be written, if that is so.
    pub(crate) fn reason_not_ready(&self, resource: Resource) -> Option<String> {
        let crd = resource.definition();
        match self.0.load(Ordering::Relaxed) {
            OURS => None,
            FOREIGN => Some(format!(
                "the CRD {crd} has Kuadrant's schema, so nothing is written; apply the one that the crd subcommand prints, or run with --read-only"
            )),
            _ => Some(format!("the CRD {crd} has not been read yet")),
        }
    }

    /// Looks at the CRD for ever: often while it is not ours, and seldom once it is.
    pub(crate) async fn follow(self, client: Client, resource: Resource, waker: Waker) {
        loop {
            if let Some(Some(version)) = installed_crd::served(&client, resource).await {
                let found = if version.keeps_our_status() { OURS } else { FOREIGN };
                if self.0.swap(found, Ordering::Relaxed) != found {
                    self.reason_not_ready(resource).inspect(|reason| tracing::error!("{reason}"));
                    waker.wake();
                }
            }
            time::sleep(Duration::from_secs(if self.reason_not_ready(resource).is_some() { 1 } else { 15 })).await;
        }
    }
}
