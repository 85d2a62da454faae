//! `just bench`: the controllers against a real API server, each figure beside its floor.
//!
//! A run is a list of steps. It is played twice, each time on a new cluster: once with the controllers, noting which
//! objects they end up having changed, and once with a plain client that writes each of those once.

mod churn;
mod denial;
mod files;
mod filter;
mod floor;
mod gateway;
mod idle;
mod run;
mod testbed;
mod usage;
mod workload;

use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::{
    run::{Cost, Measured},
    workload::Workload,
};

/// Measures the controllers. Build it with --release
#[derive(Parser)]
struct Arguments {
    /// The numbers of routes to measure with
    #[arg(long, value_delimiter = ',', default_value = "300,3000,10000")]
    routes: Vec<usize>,

    /// What to measure
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "scale,listeners,denial,files,idle,filter,tokens,gateway"
    )]
    parts: Vec<Part>,

    /// The numbers of routes to measure the filter with
    #[arg(long, value_delimiter = ',', default_value = "10,1000,10000")]
    filter_routes: Vec<usize>,

    /// Over how many requests to watch Envoy's memory
    #[arg(long, default_value_t = 1_000_000)]
    requests: usize,

    /// Measure the controllers on wasm-shim
    #[arg(long)]
    wasm_shim: bool,

    /// How many seconds the churn lasts
    #[arg(long, default_value_t = 3600)]
    churn: u64,

    /// How many seconds of quiet follow the failover
    #[arg(long, default_value_t = 60)]
    quiet: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// A cold start, new policies, an override and a failover, at each number of routes
    Scale,
    /// One Gateway with 63 listeners, and one with up to 500 ListenerSets
    Listeners,
    /// One Gateway with 2,500 routes
    Crowd,
    /// From a new policy to the first request that it denies
    Denial,
    /// Memory under churn, at the last number of routes
    Churn,
    /// The command line on files
    Files,
    /// Idle processes, and failover
    Idle,
    /// Envoy with the filter, beside its own filters and wasm-shim
    Filter,
    /// Envoy with a limit on tokens, beside one on requests
    Tokens,
    /// One Gateway on Statute's own filter, with an AuthPolicy for each route
    Gateway,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let play = async |workload, quiet| play(&Workload { on_shim: arguments.wasm_shim, ..workload }, quiet).await;

    for part in &arguments.parts {
        println!("\n## {}\n", part.to_possible_value().and_then(|value| value.get_help().cloned()).unwrap_or_default());
        match part {
            Part::Scale => {
                for routes in &arguments.routes {
                    println!("\n### {routes} routes\n");
                    play(Workload::scale(*routes), Some(Duration::from_secs(arguments.quiet))).await?;
                }
            }
            Part::Listeners => {
                play(Workload::listeners(), None).await?;
                for count in [125, 250, 500] {
                    println!("\n### {count} ListenerSets\n");
                    play(Workload::listener_sets(count), None).await?;
                }
            }
            Part::Denial => denial::measure().await?,
            Part::Churn => {
                churn::measure(
                    arguments.routes.last().copied().unwrap_or_default(),
                    Duration::from_secs(arguments.churn),
                )
                .await?;
            }
            Part::Crowd => play(Workload::crowd(2500), None).await?,
            Part::Files => files::measure()?,
            Part::Filter => filter::measure(&arguments.filter_routes, arguments.requests).await?,
            Part::Tokens => filter::tokens::measure().await?,
            Part::Gateway => gateway::measure(&arguments.filter_routes).await?,
            Part::Idle => idle::measure(Duration::from_secs(arguments.quiet)).await?,
        }
    }
    Ok(())
}

async fn play(workload: &Workload, quiet: Option<Duration>) -> anyhow::Result<()> {
    let (measured, notes) = run::controllers(workload, quiet).await?;
    let floors = floor::replay(workload, &measured).await?;
    println!(
        "| Step | Time | Floor | Ratio | Status writes | Policies written | Other writes | Then marks and Events | CPU | Peak memory, auth and limits | CPU of the servers |"
    );
    println!("{}|", "|---".repeat(11));
    let rows: Vec<_> = workload.steps.iter().zip(measured.iter().zip(floors)).collect();
    // Of steps with one name, the median stands for all.
    for alike in rows.chunk_by(|one, next| one.0.name == next.0.name) {
        let mut times: Vec<_> = alike.iter().map(|(step, (measured, _))| (step.name, *measured)).collect();
        let mut floors: Vec<_> = alike.iter().map(|(_, (_, floor))| *floor).collect();
        times.sort_by_key(|(_, measured)| measured.took);
        floors.sort();
        let Some(((name, Measured { took, cost, servers, peaks, later, policies, .. }), floor)) =
            times.get(times.len() / 2).zip(floors.get(floors.len() / 2))
        else {
            continue;
        };
        let Cost { statuses, others, cpu, .. } = cost;
        let ratio = took.as_secs_f64() / floor.as_secs_f64();
        println!(
            "| {name} | {took:.2?} | {floor:.2?} | {ratio:.2} | {statuses} | {policies} | {others} | {later} | {cpu:.2?} | {peaks} | {servers:.2?} |"
        );
    }
    println!("\n{}", notes.join("\n"));
    Ok(())
}
