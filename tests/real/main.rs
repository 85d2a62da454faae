//! Requests through the real Envoy with either module, and the real Authorino and Limitador, set up by the real Envoy Gateway and istiod.
//! Certificates from the real cert-manager, and names from the real dns-operator.
//!
//! `just test-real` runs these. The tests of one gateway share its programs, and run one at a time.
#![cfg(test)]

mod backends;
mod cases;
mod cert_manager;
mod dns_operator;
mod envoy_gateway;
#[path = "../e2e/filter_cases.rs"]
mod filter_cases;
#[path = "../e2e/hostile.rs"]
#[expect(dead_code, reason = "shared with the end-to-end tests")]
mod hostile;
mod istio;
#[path = "../e2e/lifecycle_steps.rs"]
#[expect(dead_code, reason = "shared with the end-to-end tests")]
mod lifecycle_steps;
#[path = "../e2e/manifests.rs"]
#[expect(dead_code, reason = "shared with the end-to-end tests")]
mod manifests;
#[path = "../e2e/metrics.rs"]
mod metrics;
#[path = "../e2e/offline_cases.rs"]
mod offline_cases;
mod operator;
#[path = "../e2e/quota_cases.rs"]
mod quota_cases;
#[path = "../e2e/random.rs"]
mod random;
#[path = "../e2e/rig.rs"]
mod rig;
#[path = "../e2e/routes.rs"]
mod routes;
mod servers;
#[path = "../filter/shim.rs"]
mod shim;
mod stack;
#[path = "../e2e/tenant_cases.rs"]
mod tenant_cases;
#[path = "../e2e/test_env/mod.rs"]
#[expect(dead_code, reason = "shared with the end-to-end tests")]
mod test_env;

#[test]
#[ignore = "needs STATUTE_REAL_PROGRAMS"]
fn the_programs_are_there() {
    let names = [
        "envoy",
        "wasm_shim.wasm",
        "authorino",
        "limitador-server",
        "envoy-gateway",
        "pilot-discovery",
        "cert-manager",
        "dns-operator",
        "python/bin/python",
        "node/bin/node",
        "chromium",
    ];
    assert!(names.into_iter().all(|name| stack::program(name).is_file()));
    assert!(std::env::var_os("UPSTREAM_CRDS").is_some(), "the gateways need the real CRDs; set UPSTREAM_CRDS");
    // The other tests have no network to fetch with.
    statute_devcluster::tool("etcd").unwrap();
    assert!(servers::MODULE.is_file() && stack::program("released/authpolicy-controller").is_file());
    drop(test_env::binary("statute"));
}

#[tokio::test]
#[ignore = "needs a network of its own"]
async fn the_unspecified_address_serves_ipv4_and_ipv6() {
    stack::assert_isolated();
    let env = test_env::TestEnv::new().await;
    let controller = env.start(test_env::TLS, &["--metrics-addr=0.0.0.0:0"]).await;
    for ip in ["127.0.0.1", "::1"] {
        let address = (ip.parse::<std::net::IpAddr>().unwrap(), controller.address().port()).into();
        assert!(statute_devcluster::http_get(address, "/healthz").await.unwrap().0.is_success());
    }
}
