//! From applying an AuthPolicy to the first request that a running filter denies, beside any other change of that filter.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::{Value, json};
use statute_devcluster::{Gateways, client::get};
use statute_object::Key;

use crate::{run, testbed::Testbed, workload};

const KINDS: [&str; 1] = ["AuthPolicy"];
const ROUTES: usize = 10;
const TURNS: usize = 9;

pub(crate) async fn measure() -> anyhow::Result<()> {
    let (binaries, testbed) = (run::build(&KINDS)?, Testbed::start().await?);
    testbed.apply(&workload::objects(ROUTES, ROUTES, 1, 0)).await?;
    testbed.apply(&[workload::route(ROUTES, "g0", true)]).await?;
    let gateways = Gateways::start(&testbed.cluster, &testbed.stand_ins, BTreeMap::new()).await?;
    let mut controllers = run::start(run::prepare(&testbed, &binaries, &KINDS).await?).await?;
    testbed.reach((ROUTES, 0), None).await?;
    let call = get(&format!("r{ROUTES}.shop.test"), &format!("/r{ROUTES}"))
        .port(gateways.port(&Key::new("shop", "g0"), 80).await?);
    let until = async |is_reached: fn(u16) -> bool, since: Instant| {
        while !is_reached(call.send().await?.status) {
            ensure!(since.elapsed() < Duration::from_mins(1), "the answer has not changed");
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(since.elapsed())
    };
    let (policies, filters) = (testbed.cluster.api("AuthPolicy", "shop")?, testbed.cluster.api("WasmPlugin", "shop")?);
    let spec = async || filters.get("kuadrant-g0").await?.data.get("spec").cloned().context("the filter has no spec");

    let (mut denied, mut challenged, mut floors, mut specs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::<[Value; 2]>::new());
    for _ in 0..TURNS {
        run::rest(&controllers).await?;
        let (open, started) = (spec().await?, Instant::now());
        let policy = testbed.cluster.apply(&workload::auth(ROUTES)).await?;
        denied.push(until(|status| status != 200, started).await?);
        challenged.push(until(|status| status == 401, started).await?);
        testbed.reach((ROUTES + 1, 0), Some(&policy)).await?;
        specs.push([open, spec().await?]);
        policies.delete(&format!("r{ROUTES}"), &DeleteParams::default()).await?;
        until(|status| status == 200, Instant::now()).await?;
    }
    controllers.clear();
    for [open, guarded] in specs {
        let put = async |spec| {
            filters.patch("kuadrant-g0", &PatchParams::default(), &Patch::Merge(json!({"spec": spec}))).await
        };
        tokio::time::sleep(Duration::from_millis(500)).await;
        let started = Instant::now();
        put(guarded).await?;
        floors.push(until(|status| status != 200, started).await?);
        put(open).await?;
        until(|status| status == 200, Instant::now()).await?;
    }
    let [denied, challenged, floor] = [denied, challenged, floors].map(crate::usage::median);
    println!("| To the first denial | To the first 401 | A filter that is written directly |\n|---|---|---|");
    println!("| {denied:.0?} | {challenged:.0?} | {floor:.0?} |");
    Ok(())
}
