//! What counting tokens adds to a stream, beside the same policy counting requests.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures::future::try_join_all;
use http_body_util::BodyExt;
use serde_json::json;
use statute_devcluster::{Server, client::Call, envoy};

use super::{CONNECTIONS, Proxy, allow, configs::Means};
use crate::usage;

const TURNS: usize = 16;
const FIRST_TOKENS: usize = 25;

/// The mock's text has three pieces, so a stream has about 1,000 events.
const REPEATS: usize = 333;

pub(crate) async fn measure() -> anyhow::Result<()> {
    let (module, echo) = (envoy::module()?, Server::echo().await?);
    let backends = Server::grpc(|path, _| std::future::ready(Some(allow(path)))).await?;
    let start = |means, is_tls| Proxy::start(means, 1, is_tls, [echo.address(), backends.address()]);
    for (title, is_tls) in [("Plain HTTP", false), ("TLS from the caller", true)] {
        println!("### {title}\n");
        let proxies = [start(Means::Statute(&module), is_tls).await?, start(Means::Tokens(&module), is_tls).await?];
        compare(&proxies).await?;
        let [_, counting_tokens] = &proxies;
        report_memory(counting_tokens).await?;
    }
    Ok(())
}

async fn compare(proxies: &[Proxy<'_>; 2]) -> anyhow::Result<()> {
    println!("| Stream | Measure | Counting requests | Counting tokens |\n{}|", "|---".repeat(4));
    let (paced, burst) = (format!("paced,repeats={REPEATS}"), format!("repeats={REPEATS}"));
    for (name, api, asks) in [
        ("OpenAI chat", "chat/completions", false),
        ("The same with usage", "chat/completions", true),
        ("Anthropic", "messages", false),
    ] {
        let mut body =
            json!({"model": "mock", "stream": true, "messages": [{"role": "user", "content": "word ".repeat(200)}]});
        body.as_object_mut()
            .context("it is an object")?
            .extend(asks.then(|| ("stream_options".into(), json!({"include_usage": true}))));
        let mut results = [(); 2].map(|()| (Vec::new(), Duration::ZERO, Duration::ZERO));
        let to = |proxy: &Proxy<'_>, quirks: &str| {
            proxy.call(&format!("/v1/{api}")).post(body.to_string()).header("x-mock", quirks)
        };
        for _ in 0..TURNS {
            for _ in 0..FIRST_TOKENS {
                for (proxy, (firsts, ..)) in proxies.iter().zip(&mut results) {
                    firsts.push(first_token(&to(proxy, "")).await?);
                }
            }
            // Side by side, so that both meet the same noise.
            let cpu = |quirks| try_join_all(proxies.iter().map(move |proxy| cpu_for_streams(proxy, to(proxy, quirks))));
            let turn = cpu(&paced).await?.into_iter().zip(cpu(&burst).await?);
            for ((_, slow, fast), (of_paced, of_burst)) in results.iter_mut().zip(turn) {
                (*slow, *fast) = (*slow + of_paced, *fast + of_burst);
            }
        }
        let streams = u32::try_from(TURNS * CONNECTIONS)?;
        let [[first, slow, fast], [first_counted, slow_counted, fast_counted]] =
            results.map(|(firsts, slow, fast)| [usage::median(firsts), slow / streams, fast / streams]);
        println!("| {name} | To the first token, p50 | {first:.2?} | {first_counted:.2?} |");
        for (measure, without, with) in [("paced", slow, slow_counted), ("all at once", fast, fast_counted)] {
            let added = 100.0 * (with.div_duration_f64(without) - 1.0);
            println!("| | CPU for a stream, {measure} | {without:.2?} | {with:.2?} ({added:+.1}%) |");
        }
    }
    Ok(())
}

async fn report_memory(proxy: &Proxy<'_>) -> anyhow::Result<()> {
    let call = proxy.call("/v1/chat/completions");
    println!("\nEnvoy's resident memory is {}.", usage::memory(proxy.envoy.id())?);
    for (streams, repeats) in [(true, 150_000), (false, 1_600_000)] {
        let call =
            call.clone().header("x-mock", format!("repeats={repeats}")).post(json!({"stream": streams}).to_string());
        let bytes = call.send().await?.body.len();
        println!("After a reply of {bytes} bytes it is {}.", usage::memory(proxy.envoy.id())?);
    }
    println!();
    Ok(())
}

async fn first_token(call: &Call) -> anyhow::Result<Duration> {
    let started = Instant::now();
    let mut body = call.open().await?.into_body();
    body.frame().await.context("the stream is empty")??;
    let elapsed = started.elapsed();
    body.collect().await?;
    Ok(elapsed)
}

async fn cpu_for_streams(proxy: &Proxy<'_>, call: Call) -> anyhow::Result<Duration> {
    let before = usage::cpu(proxy.envoy.id())?;
    let replies = try_join_all((0..CONNECTIONS).map(|_| call.send())).await?;
    ensure!(replies.iter().all(|reply| reply.status == 200), "a stream failed");
    Ok(usage::cpu(proxy.envoy.id())?.saturating_sub(before))
}
