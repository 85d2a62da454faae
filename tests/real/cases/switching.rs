//! A Gateway goes from one module to the other, or from Kuadrant to Statute, while it serves.

use std::collections::BTreeMap;

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use statute_devcluster::{client::get, eventually, http_get};

use crate::{
    manifests::policy,
    rig::{HOST, Rig},
    routes::{guard, route},
    servers::{MODULE, MODULE_IMAGE, MODULE_URL},
    stack::{Module, Stack},
    test_env::{AUTH, RATE_LIMIT, TOKENS},
};

const QUOTA: u64 = 1_000_000;

/// Runs `work` under load on a route with a key and a quota. No keyless request passes, no good one fails, and each
/// is counted once.
async fn while_serving(stack: &Stack, name: &str, work: impl AsyncFnOnce()) {
    // It is not the first listener, which alone would wait for a module.
    stack.gateway(&["first * 443", "web * 80"]).await;
    let quota = policy(
        RATE_LIMIT,
        name,
        &format!("HTTPRoute/{name}"),
        &format!("limits: {{all: {{rates: [{{limit: {QUOTA}, window: 1h}}]}}}}"),
    );
    stack.serve(&[&route("first", "first", ""), &route(name, "web", ""), &guard(name, ""), &quota]).await;
    let [keyless, keyed] = stack.under_load(&[get(HOST, "/"), get(HOST, "/").keyed()], work).await;
    println!("without a key: {keyless:?}, with one: {keyed:?}");
    let sent = keyed.values().sum();
    assert_eq!((keyless, keyed), (BTreeMap::from([(401, sent)]), BTreeMap::from([(200, sent)])));
    let (_, counters) = http_get(([127, 0, 0, 1], 9280).into(), &format!("/counters/shop%2F{name}")).await.unwrap();
    assert_eq!(serde_json::from_str::<Value>(&counters).unwrap()[0]["remaining"], QUOTA - 2 * sent);
}

pub(crate) async fn a_gateway_switches_either_way_under_load(stack: &Stack) {
    let switches = async || {
        for module in [Module::Shim, Module::Native, Module::Shim, Module::Native] {
            stack.set_module(module).await;
            stack.until_running(module).await;
        }
    };
    while_serving(stack, "switched", switches).await;
}

pub(crate) async fn a_module_comes_from_a_url_under_load(stack: &Stack) {
    let changes = async || {
        let sha256 = hex::encode(digest(&SHA256, &std::fs::read(&*MODULE).unwrap()));
        let setting =
            async |data| stack.env.patch("ConfigMap statute-system/filter-module", json!({"data": data})).await;
        setting(json!({"image": "", "url": MODULE_URL, "sha256": sha256})).await;
        let has_url =
            |filter: &Value| filter["spec"].to_string().contains(MODULE_URL) && filter["spec"]["wasm"][1].is_null();
        stack.env.until(&stack.filter(), has_url).await;
        stack.serve(&[]).await;
        stack.env.active("AuthPolicy shop/fetched").await;
        setting(json!({"image": MODULE_IMAGE, "url": null, "sha256": null})).await;
        stack.until_running(Module::Native).await;
    };
    while_serving(stack, "fetched", changes).await;
}

/// The folder `released` among the programs has the controllers of a release that knows only wasm-shim.
pub(crate) async fn an_earlier_release_keeps_its_gateway_on_wasm_shim(stack: &Stack) {
    let releases = async || {
        // A rollback as the manual has it, and the upgrade after it.
        stack.set_module(Module::Shim).await;
        stack.until_running(Module::Shim).await;
        for kind in [RATE_LIMIT, AUTH] {
            stack.run_released(kind).await;
        }
        // Only a status of the new generation shows that the earlier release is at work.
        stack.env.apply(&[&guard("mixed", "authorization: {any: {opa: {rego: 'allow = true'}}}")]).await;
        stack.env.active("AuthPolicy shop/mixed").await;
        for kind in [RATE_LIMIT, AUTH] {
            stack.set_running(kind, false).await;
            stack.set_running(kind, true).await;
        }
        stack.set_module(Module::Native).await;
        stack.until_running(Module::Native).await;
        // One with no policy does not hold the Gateway back, and does not fight over it.
        stack.run_released(TOKENS).await;
        stack.until_running(Module::Native).await;
        stack.run_released(RATE_LIMIT).await;
        stack.until_running(Module::Shim).await;
        stack.env.active("RateLimitPolicy shop/mixed").await;
        for kind in [RATE_LIMIT, TOKENS] {
            stack.set_running(kind, false).await;
            stack.set_running(kind, true).await;
        }
        stack.until_running(Module::Native).await;
    };
    while_serving(stack, "mixed", releases).await;
}

/// Kuadrant's filter is played by ours for wasm-shim, with its name and labels and none of our own marks.
pub(crate) async fn a_filter_is_taken_over_under_load(stack: &Stack) {
    let env = &stack.env;
    let takeover = async || {
        stack.set_module(Module::Shim).await;
        stack.until_running(Module::Shim).await;
        for kind in [AUTH, RATE_LIMIT, TOKENS] {
            stack.set_running(kind, false).await;
        }
        let labels = json!({"app.kubernetes.io/managed-by": null});
        env.patch(&stack.filter(), json!({"metadata": {"annotations": null, "labels": labels}})).await;
        env.delete_all(
            &["ConfigMap"],
            &["statute-system"],
            "metadata.name!=filter-settings,metadata.name!=filter-module",
        )
        .await;
        stack.set_module(Module::Native).await;
        let flags = ["--take-over-lossy-filters"];
        let auth = env.start(AUTH, &flags).await;
        let stays = async || {
            let status = env.get("AuthPolicy shop/taken").await["status"].to_string();
            anyhow::ensure!(status.contains("until Statute's ratelimit controller has published"), "{status}");
            Ok(())
        };
        eventually("Kuadrant's filter to stay", stays).await.unwrap();
        let limits = env.start(RATE_LIMIT, &flags).await;
        stack.until_running(Module::Native).await;
        drop((auth, limits));
        for kind in [AUTH, RATE_LIMIT, TOKENS] {
            stack.set_running(kind, true).await;
        }
    };
    while_serving(stack, "taken", takeover).await;
}
