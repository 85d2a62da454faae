//! `statute status` on files, beside the time that it takes to parse them.

use std::time::{Duration, Instant};

use crate::workload;

const RUNS: usize = 5;

pub(crate) fn measure() -> anyhow::Result<()> {
    println!("| Routes | Parsing | Parsing, judging and the table | Ratio |\n|---|---|---|---|");
    for routes in [1000, 10_000] {
        let documents = workload::objects(routes, 500, 1, routes)
            .iter()
            .map(serde_saphyr::to_string)
            .collect::<Result<Vec<_>, _>>()?;
        let runs = (0..RUNS).map(|_| run(documents.join("---\n"))).collect::<anyhow::Result<Vec<_>>>()?;
        let (parsing, all): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let [parsing, all] = [parsing, all].map(crate::usage::median);
        println!("| {routes} | {parsing:.2?} | {all:.2?} | {:.2} |", all.as_secs_f64() / parsing.as_secs_f64());
    }
    Ok(())
}

/// How long it is until the text is parsed, and until the table is ready to print.
fn run(text: String) -> anyhow::Result<(Duration, Duration)> {
    let started = Instant::now();
    let manifests = statute::parse("the workload", text)?;
    let parsing = started.elapsed();
    let judged = statute::judge(&manifests, "default")?;
    std::hint::black_box(statute::table(&judged));
    Ok((parsing, started.elapsed()))
}
