//! `cargo demo`, as a new user would run it.

use std::{fs, net::SocketAddr, process::Command};

use anyhow::Context;
use serde_json::Value;
use statute_devcluster::{Process, client::get, eventually};
use tokio::net::TcpListener;

use crate::test_env::{BUILD_FLAGS, binary};

fn demo() -> Command {
    // The demo builds the module too. Waiting for it to start must not include that.
    statute_devcluster::envoy::module().unwrap();
    let mut command = binary("statute-demo");
    command.env_remove("STATUTE_REAL_PROGRAMS").arg(format!("--build={}", BUILD_FLAGS.join(",")));
    command
}

#[test]
fn the_examples_get_a_401_a_200_a_429_and_an_alert() {
    let output = demo().arg("--once").output().unwrap();
    let (mut rest, errors) = (str::from_utf8(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{rest}{errors}");
    let readme = include_str!("../../README.md").split_once("$ cargo demo\n").unwrap().1.split_once("```").unwrap().0;
    for line in readme.lines().filter(|line| !line.contains('…') && !line.contains("429 after")) {
        assert!(rest.contains(line), "the README has {line:?}, and the demo prints {rest}");
    }
    for words in ["  401\n", "  200\n", "  429 after", "RateLimitPolicy shop/orders is wholly overridden", "  curl -i"]
    {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words:?} in {rest}")).1;
    }
}

/// They lack a namespace and a class, have a kind that the cluster lacks, and were saved on Windows.
const MANIFESTS: &str = "\u{feff}apiVersion: gateway.networking.k8s.io/v1\r
kind: Gateway\r
metadata: {name: gw}\r
spec: {gatewayClassName: eg, listeners: [{name: http, port: 80, protocol: HTTP}]}\r
---\r
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api}
spec:
  parentRefs: [{name: gw}]
  rules:
  - {matches: [{path: {value: /own}}], backendRefs: [{name: own, port: 80}]}
  - {name: rest, backendRefs: [{name: other, port: 80}]}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
---
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: {name: api}
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: api, sectionName: rest}
  limits: {one: {rates: [{limit: 1, window: 1h}]}}
";

#[tokio::test]
async fn a_users_manifests_are_served_once_the_ready_file_is_there() {
    let (folder, backend) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let [manifests, ready, log] = ["own.yaml", "ready.json", "log"].map(|name| folder.path().join(name));
    fs::write(&manifests, MANIFESTS).unwrap();
    let mut command = demo();
    command.arg("-f").arg(manifests).arg("--ready-file").arg(&ready);
    command.arg(format!("--backend=default/own={}", backend.local_addr().unwrap()));
    tokio::spawn(statute_runtime::serve(backend, |_| (http::StatusCode::OK, "our own".into())));
    let process = Process::start(command, log).unwrap();
    let ready = eventually("the ready file", async || fs::read(&ready).with_context(|| process.log())).await.unwrap();

    let ready: Value = serde_json::from_slice(&ready).unwrap();
    assert!(fs::read_to_string(ready["kubeconfig"].as_str().unwrap()).unwrap().contains("127.0.0.1"));
    let address: SocketAddr = ready["listeners"]["default/gw/http"].as_str().unwrap().parse().unwrap();
    let send = async |path| get("any.test", path).port(address.port()).header("x-test", "1").send().await.unwrap();
    assert_eq!(send("/own").await.body, "our own");
    assert_eq!(send("/").await.echoed("x-test").as_deref(), Some("1"));
    assert_eq!(send("/").await.status, 429);
    process.stop().await.unwrap();
}
