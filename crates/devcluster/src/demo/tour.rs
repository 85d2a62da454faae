//! Requests to the examples' Gateways.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use statute_devcluster::{
    Cluster, Gateways, Prometheus,
    client::{API_KEY, Call, get},
    eventually, token,
};
use statute_object::Key;

const STORE: &str = "store.example.com";

const OVERRIDE: &str = "
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: {name: emergency, namespace: edge}
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: public}
  overrides: {limits: {per-address: {rates: [{limit: 2, window: 1m}]}}}
";

pub(crate) struct Tour<'a> {
    cluster: &'a Cluster,
    catalog: Call,
    search: Call,
    order: Call,
}

impl<'a> Tour<'a> {
    /// Gives a partner an API key, and a customer a token.
    pub(crate) async fn new(cluster: &'a Cluster, gateways: &Gateways) -> anyhow::Result<Self> {
        let labels = json!({"authorino.kuadrant.io/managed-by": "authorino", "audience": "partners"});
        let metadata = json!({"name": "partner", "namespace": "kuadrant-system", "labels": labels});
        cluster.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"api_key": API_KEY}})).await?;
        let token = token("https://id.example.com", json!({"sub": "ann", "email_verified": true}))?;
        let public = gateways.port(&Key::new("edge", "public"), 443).await?;
        let store = |path| get(STORE, path).tls(STORE).port(public);
        Ok(Self {
            cluster,
            catalog: get("partners.example.com", "/shop.Catalog/List")
                .port(gateways.port(&Key::new("edge", "partners"), 80).await?),
            search: store("/search"),
            order: store("/basket/order")
                .method("POST")
                .header("x-session", "1")
                .header("authorization", format!("Bearer {token}")),
        })
    }

    pub(crate) async fn run(&self, prometheus: &Prometheus) -> anyhow::Result<()> {
        println!("\nThe AuthPolicy edge/api-keys asks partners for a key:\n");
        show(&self.catalog, 401).await?;
        let keyed = self.catalog.clone().keyed();
        eventually("Authorino to know the key", async || first(&keyed, 200, 1).await).await?;
        show(&keyed, 200).await?;

        println!("\nThe RateLimitPolicy edge/per-address allows each address 100 requests in 10 s:\n");
        let sent = first(&self.search, 429, 1000).await?;
        println!("  {}\n  429 after {sent} requests", self.search.as_curl());

        println!("\nThe platform team overrides every limit on edge/public:\n{OVERRIDE}");
        self.cluster.apply_yaml(OVERRIDE).await?;
        self.until("edge", "emergency", "ActiveProtect").await?;
        for status in [200, 200, 429] {
            show(&self.search, status).await?;
        }
        let names_it = |alert: &&Value| alert.pointer("/labels/policy").is_some_and(|policy| policy == "orders");
        let alert = eventually("the alert", async || {
            prometheus.alerts().await?.iter().find(names_it).cloned().context("there is none")
        })
        .await?;
        let text = |pointer| alert.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        println!("\nPrometheus has the alert {}: {}", text("/labels/alertname"), text("/annotations/summary"));

        println!("\nThe override is deleted again.");
        self.cluster.api("RateLimitPolicy", "edge")?.delete("emergency", &kube::api::DeleteParams::default()).await?;
        self.until("shop", "orders", "ActiveProtect").await
    }

    /// Only Authorino's stand-in takes the customer's token.
    pub(crate) fn print_calls(&self, has_tokens: bool) {
        for call in [&self.catalog, &self.catalog.clone().keyed(), &self.search] {
            println!("  {}", call.as_curl());
        }
        if has_tokens {
            println!("  {}    # the sixth in a minute gets a 429", self.order.as_curl());
        }
    }

    async fn until(&self, namespace: &str, policy: &str, phase: &str) -> anyhow::Result<()> {
        let has_reached = async || {
            let found = self.cluster.api("RateLimitPolicy", namespace)?.get(policy).await?.data;
            ensure!(found.pointer("/status/phase").is_some_and(|found| found == phase), "it is {found}");
            Ok(())
        };
        eventually(policy, has_reached).await?;
        println!("  RateLimitPolicy {namespace}/{policy} is {phase}");
        Ok(())
    }
}

async fn show(call: &Call, status: u16) -> anyhow::Result<()> {
    let reply = call.send().await?;
    println!("  {}\n  {}", call.as_curl(), reply.status);
    ensure!(reply.status == status, "it should have been {status}: {reply:?}");
    Ok(())
}

/// How many requests go before the first that gets a status.
async fn first(call: &Call, status: u16, most: usize) -> anyhow::Result<usize> {
    for sent in 0..most {
        if call.send().await?.status == status {
            return Ok(sent);
        }
    }
    anyhow::bail!("none of {most} requests got a {status}")
}
