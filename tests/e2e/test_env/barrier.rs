//! Waits until the controllers have nothing more to write.

use std::sync::atomic::Ordering;

use anyhow::Context;
use statute_devcluster::{Call, eventually};

use super::{AUTH, DNS, OIDC, PLAN, TLS, TestEnv};

impl TestEnv {
    /// Returns once the controller has seen all that has been stored so far, and has nothing more to write about it.
    ///
    /// Each round waits until every watch has been sent its events, and then has the controller make a pass. That is
    /// repeated until a round goes by in which no controller changes anything.
    pub(crate) async fn barrier(&self, kind: &str) {
        let mut changes = self.proxy.until_caught_up().await.unwrap();
        for _ in 0..50 {
            self.until_pass(kind).await;
            let now = self.proxy.until_caught_up().await.unwrap();
            if std::mem::replace(&mut changes, now) == now {
                return;
            }
        }
        panic!("the controllers do not come to rest: {:#?}", self.take_writes());
    }

    /// Once the controller has settled, its further passes write nothing.
    pub(crate) async fn assert_no_more_writes(&self, kind: &str) {
        self.barrier(kind).await;
        self.take_writes();
        self.barrier(kind).await;
        assert_eq!(self.take_writes(), [""; 0]);
    }

    /// Applies a policy without a target and waits for that one's Event, which starts after every other write.
    async fn until_pass(&self, kind: &str) {
        let name = format!("barrier-{}", self.barriers.fetch_add(1, Ordering::Relaxed));
        let body = match kind {
            TLS => "issuerRef: {name: any}",
            AUTH => "rules: {response: {}}",
            DNS => "delegate: false",
            OIDC => "provider: {clientID: ''}",
            PLAN => "plans: []",
            _ => "limits: {any: {}}",
        };
        self.apply(&[&crate::manifests::policy(kind, &name, "Gateway/absent", body)
            .replace("namespace: shop", "namespace: statute-system")])
            .await;
        let has_event = async || {
            let events = self.cluster.list("Event").await?;
            events
                .iter()
                .any(|event| event["regarding"]["name"] == *name && event["regarding"]["kind"] == kind)
                .then_some(())
                .context("there is none")
        };
        eventually("the barrier's Event", has_event).await.unwrap();
    }

    /// The paths written through the proxy since this was last asked, barriers and Events aside.
    pub(crate) fn take_writes(&self) -> Vec<String> {
        let calls = self.proxy.take_calls().into_iter().filter(Call::is_write);
        let paths = calls.map(|call| format!("{} {}", call.method, call.uri.split('?').next().unwrap()));
        paths.filter(|path| !path.contains("/barrier-") && !path.ends_with("/events")).collect()
    }
}
