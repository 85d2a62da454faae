//! Envoy's CPU and latency for a request with auth and a limit. The backends allow everything at once.

mod configs;
pub(crate) mod tokens;

use std::{
    fs,
    net::SocketAddr,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures::future::try_join_all;
use http_body_util::{BodyExt, Empty};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use prost::Message;
use serde_json::Value;
use statute_devcluster::{
    Envoy, Port, Server,
    client::{Call, get},
    envoy, eventually, real_program,
};
use statute_filter_core::backend::proto::{CheckResponse, OkHttpResponse, RateLimitResponse, Status};
use tempfile::TempDir;
use tokio::net::TcpStream;

use self::configs::{HOST, Means};
use crate::usage;

const CONNECTIONS: usize = 8;

/// The means take turns, so that each meets the same noise.
const TURNS: usize = 48;
const TURN: usize = 1000;

/// wasm-shim tries every route in turn, so it gets fewer requests, and no Gateway larger than its filter can hold.
const SHIM_TURN: usize = 24;
const SHIM_ROUTES: usize = 1000;

struct Proxy<'a> {
    means: Means<'a>,
    routes: usize,
    is_tls: bool,
    envoy: Envoy,
    port: Port,
    folder: TempDir,
    sent: usize,
    cpu: Duration,
    latencies: Vec<Duration>,
}

pub(crate) async fn measure(counts: &[usize], requests: usize) -> anyhow::Result<()> {
    let (module, shim, echo) = (envoy::module()?, real_program("wasm_shim.wasm"), Server::echo().await?);
    let backends = Server::grpc(|path, _| std::future::ready(Some(allow(path)))).await?;
    println!("The module has {} bytes.\n", fs::metadata(&module)?.len());
    println!(
        "| Routes | Filter | CPU for a request | Ratio | p50 | p99 | Start to first request | New configuration |\n{}|",
        "|---".repeat(8)
    );
    for &routes in counts {
        let shim = shim.as_deref().filter(|_| routes <= SHIM_ROUTES).map(Means::Shim);
        let mut proxies = Vec::new();
        for means in [Means::Envoy, Means::Statute(&module)].into_iter().chain(shim) {
            let started = Instant::now();
            let proxy = Proxy::start(means, routes, false, [echo.address(), backends.address()]).await?;
            proxies.push((proxy, started.elapsed()));
        }
        // The first turns warm up, and reach every route.
        let warm_up = routes.div_ceil(TURN) + 8;
        for turn in 0..warm_up + TURNS {
            for (proxy, _) in &mut proxies {
                proxy
                    .load(if matches!(proxy.means, Means::Shim(_)) { SHIM_TURN } else { TURN }, turn >= warm_up)
                    .await?;
            }
        }
        let floor = proxies.first().map(|(proxy, _)| proxy.cpu_for_one()).unwrap_or_default();
        for (proxy, start) in &mut proxies {
            proxy.latencies.sort();
            let [p50, p99] = [50, 99]
                .map(|percent| proxy.latencies.get(proxy.latencies.len() * percent / 100).copied().unwrap_or_default());
            let (name, update) = match proxy.means {
                Means::Envoy => ("Envoy's own", String::new()),
                Means::Statute(_) | Means::Tokens(_) => ("Statute's", format!("{:.0?}", proxy.update().await?)),
                Means::Shim(_) => ("wasm-shim", String::new()),
            };
            let (cpu, ratio) = (proxy.cpu_for_one().as_micros(), proxy.cpu_for_one().div_duration_f64(floor));
            println!("| {routes} | {name} | {cpu} µs | {ratio:.2} | {p50:.1?} | {p99:.1?} | {start:.1?} | {update} |");
        }
    }
    let mut proxy = Proxy::start(Means::Statute(&module), 1000, false, [echo.address(), backends.address()]).await?;
    println!("\nEnvoy's resident memory at 1,000 routes:\n");
    for _ in 0..if requests > 0 { 5 } else { 0 } {
        proxy.load(requests / 5, false).await?;
        println!("- {} after {} requests", usage::memory(proxy.envoy.id())?, proxy.sent);
    }
    Ok(())
}

fn allow(path: &str) -> Vec<u8> {
    if path.contains("RateLimitService") {
        return RateLimitResponse { overall_code: RateLimitResponse::OK, ..RateLimitResponse::default() }
            .encode_to_vec();
    }
    CheckResponse {
        status: Some(Status::default()),
        ok_response: Some(OkHttpResponse::default()),
        ..CheckResponse::default()
    }
    .encode_to_vec()
}

impl<'a> Proxy<'a> {
    async fn start(
        means: Means<'a>,
        routes: usize,
        is_tls: bool,
        [echo, backends]: [SocketAddr; 2],
    ) -> anyhow::Result<Self> {
        let (folder, port) = (tempfile::tempdir()?, Port::reserve()?);
        let table = put(&folder, "routes.json", &configs::routes(routes, means))?;
        let tls = is_tls.then(|| folder.path());
        tls.map(envoy::write_certificate).transpose()?;
        let listeners = configs::listeners(port.address(), &table, &configs::filters(routes, means, 1)?, tls);
        let bootstrap = configs::bootstrap(&put(&folder, "listeners.json", &listeners)?, echo, backends);
        let envoy = Envoy::start(bootstrap, &folder.path().join("envoy.log"))?;
        let proxy =
            Self { means, routes, is_tls, envoy, port, folder, sent: 0, cpu: Duration::ZERO, latencies: Vec::new() };
        let serves = async || {
            let status = proxy.call("").send().await?.status;
            ensure!(status == 200, "a request got {status}");
            Ok(())
        };
        eventually("Envoy", async || serves().await.with_context(|| proxy.envoy.log())).await?;
        Ok(proxy)
    }

    /// A request for a path under the first route.
    fn call(&self, path: &str) -> Call {
        let call = get(HOST, &format!("{}{path}", configs::path(0))).header("x-user", "ann");
        if self.is_tls { call.tls(HOST) } else { call }.port(self.port.address().port())
    }

    /// The requests go to all routes alike.
    async fn load(&mut self, requests: usize, is_measured: bool) -> anyhow::Result<()> {
        /// A prime, so that the steps reach every route.
        const STRIDE: usize = 7919;
        let (before, numbers) = (usage::cpu(self.envoy.id())?, self.sent..self.sent + requests);
        let share = |connection| {
            numbers.clone().skip(connection).step_by(CONNECTIONS).map(|number| number * STRIDE % self.routes)
        };
        let latencies =
            try_join_all((0..CONNECTIONS).map(|connection| send(self.port.address(), share(connection)))).await?;
        self.sent += requests;
        if is_measured {
            self.cpu += usage::cpu(self.envoy.id())?.saturating_sub(before);
            self.latencies.extend(latencies.concat());
        }
        Ok(())
    }

    fn cpu_for_one(&self) -> Duration {
        self.cpu.checked_div(self.latencies.len().try_into().unwrap_or(0)).unwrap_or_default()
    }

    /// From the file's change until the module reports the new configuration.
    async fn update(&self) -> anyhow::Result<Duration> {
        let filters = configs::filters(self.routes, self.means, 2)?;
        let (table, tls) = (self.folder.path().join("routes.json"), self.is_tls.then(|| self.folder.path()));
        let listeners = configs::listeners(self.port.address(), &table, &filters, tls);
        put(&self.folder, "listeners.json", &listeners)?;
        let started = Instant::now();
        while !self.envoy.get("/stats?filter=statute_filter_serving_auth").await?.ends_with(": 2\n") {
            ensure!(started.elapsed() < Duration::from_mins(1), "Envoy did not take it: {}", self.envoy.log());
        }
        Ok(started.elapsed())
    }
}

fn put(folder: &TempDir, name: &str, content: &Value) -> anyhow::Result<PathBuf> {
    let [next, path] = ["next", name].map(|name| folder.path().join(name));
    fs::write(&next, content.to_string())?;
    fs::rename(next, &path)?;
    Ok(path)
}

/// One request after another on one connection, and how long each took.
async fn send(address: SocketAddr, routes: impl Iterator<Item = usize>) -> anyhow::Result<Vec<Duration>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let mut latencies = Vec::new();
    for route in routes {
        let request =
            http::Request::get(configs::path(route)).header("host", HOST).header("user-agent", "statute-bench");
        let request = request.header("accept", "*/*").header("x-api-key", "0123456789abcdef").header("x-user", "ann");
        let started = Instant::now();
        sender.ready().await?;
        let response = sender.send_request(request.body(Empty::<Bytes>::new())?).await?;
        ensure!(response.status().is_success(), "a request got {}", response.status());
        response.into_body().collect().await?;
        latencies.push(started.elapsed());
    }
    Ok(latencies)
}
