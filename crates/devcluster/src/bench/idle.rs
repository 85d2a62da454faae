//! The controllers on an empty cluster.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Context;
use futures::future::try_join_all;
use statute_devcluster::{Controller, Proxy, Signal};
use tokio::time;

use crate::{
    run::{Binaries, binary, build, prepare, start, until_leading},
    testbed::Testbed,
    usage,
};

/// Prints each controller's memory on an empty cluster, how long a standby takes to lead, and what they ask meanwhile.
pub(crate) async fn measure(quiet: Duration) -> anyhow::Result<()> {
    let kinds: Vec<_> = statute::KINDS.iter().map(|kind| kind.resource.kind).collect();
    let binaries = &build(&kinds)?;
    let testbed = Testbed::start().await?;
    let mut controllers = start(prepare(&testbed, binaries, &kinds).await?).await?;
    for (controller, kind) in controllers.iter().zip(&kinds) {
        until_leading(controller).await?;
        println!("{kind}: {}", usage::peak_memory(controller.id())?);
    }
    controllers.truncate(1);
    for (signal, name) in [(Signal::TERM, "SIGTERM"), (Signal::KILL, "SIGKILL")] {
        let standby = start(prepare(&testbed, binaries, &["AuthPolicy"]).await?).await?;
        time::sleep(Duration::from_secs(2)).await;
        let (mut leaders, started) = (std::mem::replace(&mut controllers, standby), Instant::now());
        leaders.iter_mut().try_for_each(|leader| leader.signal(signal))?;
        try_join_all(controllers.iter().map(until_leading)).await?;
        println!("A standby leads {:.2?} after {name}.", started.elapsed());
    }
    drop((controllers, testbed));
    requests_while_idle(binaries, &kinds, quiet).await
}

/// Of two replicas of each controller. Whichever starts first leads.
async fn requests_while_idle(binaries: &Binaries, kinds: &[&str], quiet: Duration) -> anyhow::Result<()> {
    let (testbed, mut replicas) = (Testbed::start().await?, Vec::new());
    for kind in kinds.iter().flat_map(|kind| [kind; 2]) {
        let (proxy, binary) =
            (Proxy::start(&testbed.cluster).await?, binaries.get(&binary(kind)).context("it was not built")?);
        let controller = Controller::start(&testbed.cluster, Command::new(binary), Some(&proxy)).await?;
        replicas.push((kind, proxy, controller));
    }
    time::sleep(Duration::from_secs(5)).await;
    for (_, proxy, _) in &replicas {
        proxy.take_calls();
    }
    time::sleep(quiet).await;
    for (kind, proxy, _) in &replicas {
        println!("A replica for {kind} made {} requests in {quiet:?}.", proxy.take_calls().len());
    }
    Ok(())
}
