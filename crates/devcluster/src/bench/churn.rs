//! The controllers' memory while routes and policies come and go, each under a name that has not been used.

use std::time::{Duration, Instant};

use kube::api::DeleteParams;
use statute_devcluster::text;

use crate::{
    run,
    testbed::{KINDS, Testbed},
    usage,
    workload::{self, MOST_LIMITS, ROUTES_PER_GATEWAY},
};

const SAMPLES: u32 = 6;

/// What is deleted stays in Limitador's list for the grace period.
const SPARE_LIMITS: usize = 100;

pub(crate) async fn measure(routes: usize, duration: Duration) -> anyhow::Result<()> {
    let (binaries, limits) = (run::build(&KINDS)?, routes.min(MOST_LIMITS - SPARE_LIMITS));
    let testbed = Testbed::with(&workload::objects(routes, ROUTES_PER_GATEWAY, 1, limits), false).await?;
    let controllers = run::start(run::prepare(&testbed, &binaries, &KINDS).await?).await?;
    testbed.reach((routes + limits, 0), None).await?;
    println!("| After | Routes come and gone | Resident memory, auth and limits |\n|---|---|---|");
    let (started, mut number) = (Instant::now(), routes);
    for sample in 1..=SAMPLES {
        while started.elapsed() < duration * sample / SAMPLES {
            let gateway = format!("g{}", number % routes.div_ceil(ROUTES_PER_GATEWAY));
            let objects = [workload::route(number, &gateway, true), workload::auth(number), workload::limit(number)];
            testbed.apply(&objects).await?;
            testbed.reach((routes + limits + 2, 0), None).await?;
            for object in &objects {
                let api = testbed.cluster.api(text(object, "/kind"), "shop")?;
                api.delete(text(object, "/metadata/name"), &DeleteParams::default()).await?;
            }
            testbed.reach((routes + limits, 0), None).await?;
            tokio::time::sleep(Duration::from_secs(3)).await;
            number += 1;
        }
        let sizes =
            controllers.iter().map(|controller| usage::memory(controller.id())).collect::<Result<Vec<_>, _>>()?;
        println!("| {:.0?} | {} | {} |", started.elapsed(), number - routes, sizes.join(" and "));
    }
    Ok(())
}
