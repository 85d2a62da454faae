//! One Gateway on Statute's own filter, whose routes each have an AuthPolicy, from a cold start to denied requests.

use std::{collections::BTreeMap, time::Instant};

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use statute_devcluster::{Gateways, client::get};
use statute_object::{Key, json_size};

use crate::{
    run,
    testbed::{Testbed, WRITERS},
    usage, workload,
};

const KINDS: [&str; 1] = ["AuthPolicy"];

pub(crate) async fn measure(counts: &[usize]) -> anyhow::Result<()> {
    let binaries = run::build(&KINDS)?;
    println!(
        "| Routes | Until all are `Programmed` | Controller's CPU | Its peak memory | Filter |\n{}|",
        "|---".repeat(5)
    );
    for &routes in counts {
        let testbed = Testbed::start().await?;
        testbed.apply(&workload::objects(routes, routes, 1, 0)).await?;
        let gateways = Gateways::start(&testbed.cluster, &testbed.stand_ins, BTreeMap::new()).await?;
        gateways.until_current().await?;

        let (launches, started) = (run::prepare(&testbed, &binaries, &KINDS).await?, Instant::now());
        let controller = run::start(launches).await?.pop().context("no controller has started")?;
        testbed.reach((routes, 0), None).await?;
        let (took, cpu, peak) = (started.elapsed(), usage::cpu(controller.id())?, usage::peak_memory(controller.id())?);

        let port = gateways.port(&Key::new("shop", "g0"), 80).await?;
        let is_denied = async |number| {
            let reply = get(&format!("r{number}.shop.test"), &format!("/r{number}")).port(port).send().await?;
            ensure!(reply.status == 401, "route {number} answers {} to a request with no key", reply.status);
            Ok(())
        };
        stream::iter(0..routes).map(Ok).try_for_each_concurrent(WRITERS, is_denied).await?;
        let filters = testbed.cluster.list("WasmPlugin").await?;
        let size: usize = filters.iter().map(|filter| json_size(&filter.pointer("/spec/pluginConfig"))).sum();
        println!("| {routes} | {took:.1?} | {cpu:.1?} | {peak} | {size} bytes |");
    }
    Ok(())
}
