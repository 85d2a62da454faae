//! What the cases need of a gateway, be it the stand-in or a real one.

use std::{cell::Cell, collections::BTreeMap};

use statute_devcluster::{
    client::{Call, Reply},
    eventually,
};

use crate::test_env::TestEnv;

pub(crate) const HOST: &str = "www.example.com";

/// The Gateway `shop/gw` with a proxy, the controllers and their backends.
pub(crate) trait Rig {
    fn env(&self) -> &TestEnv;

    fn is_istio(&self) -> bool;

    /// Gives the Gateway listeners, as [`crate::routes::listener`] takes them.
    async fn gateway(&self, listeners: &[&str]);

    /// Removes every route and policy.
    async fn reset(&self);

    /// Applies manifests, and waits until the proxy has what follows from them.
    async fn serve(&self, manifests: &[&str]);

    /// A call to one of the Gateway's ports, as it must be sent here.
    async fn at_proxy(&self, call: &Call) -> anyhow::Result<Call>;

    /// The proxy's exposition.
    async fn stats(&self) -> String;

    async fn set_running(&self, kind: &'static str, is_running: bool);

    async fn try_send(&self, call: &Call) -> anyhow::Result<Reply> {
        self.at_proxy(call).await?.send().await
    }

    async fn send(&self, call: &Call) -> Reply {
        self.try_send(call).await.unwrap()
    }

    /// The statuses of a request that is sent several times.
    async fn statuses<const N: usize>(&self, call: &Call) -> [u16; N] {
        let mut statuses = [0; N];
        for status in &mut statuses {
            *status = self.send(call).await.status;
        }
        statuses
    }

    async fn expect(&self, table: &[(Call, u16)]) {
        for (call, status) in table {
            let reply = self.send(call).await;
            assert_eq!(reply.status, *status, "{call:?} got {reply:?}");
        }
    }

    async fn until(&self, call: &Call, status: u16) {
        let attempt = async || {
            let reply = self.try_send(call).await?;
            anyhow::ensure!(reply.status == status, "it is {reply:?}");
            Ok(())
        };
        eventually(&format!("{status} for {call:?}"), attempt).await.unwrap();
    }

    /// One of the filter's counters, without its prefix.
    async fn counter(&self, name: &str) -> u64 {
        let (stats, series) = (self.stats().await, format!("statute_filter_{name}{{"));
        stats
            .lines()
            .find(|line| line.starts_with(&series))
            .map_or(0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
    }

    /// Sends some calls in turn for as long as `work` runs, and counts each one's statuses. A failure counts as 0.
    async fn under_load<const N: usize>(&self, calls: &[Call; N], work: impl AsyncFnOnce()) -> [BTreeMap<u16, u64>; N] {
        let (is_done, mut counts) = (Cell::new(false), [const { BTreeMap::new() }; N]);
        let load = async {
            while !is_done.get() {
                for (call, counts) in calls.iter().zip(&mut counts) {
                    *counts.entry(self.try_send(call).await.map_or(0, |reply| reply.status)).or_default() += 1;
                }
            }
        };
        let work = async {
            Box::pin(work()).await;
            is_done.set(true);
        };
        futures::join!(load, work);
        counts
    }
}
