//! A real Prometheus, scraping the controllers and the gateways' proxies.

use std::{fs, net::SocketAddr, process::Command};

use anyhow::ensure;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Cluster, Controller, Port, eventually, http_get, process::Process, tool, workspace};

/// Its process. Dropping it kills it.
pub struct Prometheus {
    address: SocketAddr,
    _process: Process,
    _port: Port,
}

impl Prometheus {
    /// Starts one on loopback that scrapes, and evaluates these rules, every second.
    pub async fn start(cluster: &Cluster, controllers: &[Controller], rules: &str) -> anyhow::Result<Self> {
        Self::with_proxies(cluster, controllers, &[], rules).await
    }

    /// The same, and it scrapes the filter's statistics from these proxies too, relabelled as in `deploy/prometheus`.
    pub async fn with_proxies(
        cluster: &Cluster,
        controllers: &[Controller],
        proxies: &[SocketAddr],
        rules: &str,
    ) -> anyhow::Result<Self> {
        let relabeling = fs::read_to_string(workspace().join("deploy/prometheus/proxy-relabeling.yaml"))?;
        let of_proxies = json!({
            "job_name": "proxies",
            "metrics_path": "/stats/prometheus",
            "params": {"filter": ["statute_filter_"]},
            "static_configs": [{"targets": proxies}],
            "metric_relabel_configs": serde_saphyr::from_str::<Value>(&relabeling)?,
        });
        let (folder, port) = (cluster.folder(), Port::reserve()?);
        let targets: Vec<_> = controllers.iter().map(Controller::address).collect();
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [{"job_name": "statute", "static_configs": [{"targets": targets}]}, of_proxies],
        });
        fs::write(folder.join("rules.yaml"), rules)?;
        fs::write(folder.join("prometheus.yml"), config.to_string())?;
        let address = port.address();
        let mut command = Command::new(tool("prometheus")?);
        command
            .current_dir(folder)
            .args(["--storage.tsdb.path=prometheus", &format!("--web.listen-address={address}")]);
        let process = Process::start(command, folder.join("prometheus.log"))?;
        let ready = eventually("Prometheus", async || {
            ensure!(
                http_get(address, "/-/ready").await.is_ok_and(|(status, _)| status.is_success()),
                "{}",
                process.log()
            );
            Ok(())
        });
        ready.await?;
        Ok(Self { address, _process: process, _port: port })
    }

    /// Where it serves.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The result of an instant query.
    pub async fn query(&self, query: &str) -> anyhow::Result<Vec<Value>> {
        self.get(&format!("query?query={}", utf8_percent_encode(query, NON_ALPHANUMERIC)), "/data/result").await
    }

    /// The alerts that are pending or firing.
    pub async fn alerts(&self) -> anyhow::Result<Vec<Value>> {
        self.get("alerts", "/data/alerts").await
    }

    async fn get(&self, path: &str, pointer: &str) -> anyhow::Result<Vec<Value>> {
        let (status, body) = http_get(self.address, &format!("/api/v1/{path}")).await?;
        ensure!(status.is_success(), "Prometheus answers {body}");
        Ok(serde_json::from_str::<Value>(&body)?
            .pointer(pointer)
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default())
    }
}
