//! What every controller does alike: watching, writing status and leading.

use http::{Method, StatusCode};
use serde_json::json;
use statute_devcluster::{Call, Controller, Proxy, StandInMode, http_get};
use statute_status::Phase;

use crate::{
    manifests::{ISSUER, LIMITADOR, auth, entries, limit, route, shop, tls},
    recorder::Recorder,
    test_env::{AUTH, RATE_LIMIT, TLS, TestEnv, assert_calm, controller, until_metric, yaml},
};

const A: &str = "RateLimitPolicy shop/a";
const B: &str = "RateLimitPolicy shop/b";
const NOTHING: [&str; 0] = [];

#[tokio::test]
async fn a_settled_cluster_sees_no_write_also_across_a_restart() {
    let env = TestEnv::new().await;
    let mut controllers = [env.start(RATE_LIMIT, &[]).await, env.start(TLS, &[]).await];
    env.apply(&[&shop("envoy"), ISSUER, &limit("a", 1), &limit("b", 2), &tls("all", "gw", "2h")]).await;
    for policy in [A, B, "TLSPolicy shop/all"] {
        env.active(policy).await;
    }
    for kind in [RATE_LIMIT, TLS] {
        env.barrier(kind).await;
    }
    assert!(
        env.proxy
            .take_calls()
            .iter()
            .filter(|call| call.is_write())
            .all(|call| call.uri.contains("fieldValidation=Strict"))
    );

    // The second time, Limitador is behind on a neighbour's account, so only the stored digest can confirm.
    for lagging in [false, true] {
        if lagging {
            env.stand_ins.limitador_operator.set(StandInMode::Paused);
            env.patch(LIMITADOR, json!({"spec": {"replicas": 2}})).await;
        }
        for (controller, kind) in controllers.iter_mut().zip([RATE_LIMIT, TLS]) {
            env.barrier(kind).await;
            assert!(controller.stop().await.unwrap().success());
            assert_calm(controller);
            *controller = env.start(kind, &[]).await;
            until_metric(controller, "statute_reconcile_duration_seconds_count", |passes| passes > 0).await;
            env.barrier(kind).await;
        }
        assert_eq!(env.take_writes(), NOTHING);
    }
}

#[tokio::test]
async fn conflicts_are_routine_and_what_others_wrote_survives() {
    let env = TestEnv::new().await;
    env.apply(&[&shop("istio"), &limit("a", 1)]).await;
    let condition = |r#type| json!({"type": r#type, "status": "True", "reason": "Fine", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let foreign = json!({"ancestorRef": {"name": "elsewhere", "port": 80}, "controllerName": "example.com/other", "conditions": [condition("Accepted")]});
    env.patch(A, json!({"status": {"ancestors": [foreign], "conditions": [condition("Enforced"), condition("example.com/Seen")]}})).await;

    // Two in every three writes to each object.
    let mut attempts = std::collections::HashMap::new();
    env.proxy.fail(move |call| {
        let count = attempts.entry(call.uri.split('?').next()?.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        (call.is_write() && *count % 3 != 0).then_some(StatusCode::CONFLICT)
    });
    let controller = env.start(RATE_LIMIT, &[]).await;
    env.active(A).await;
    env.apply(&[&limit("a", 2)]).await;
    let status = serde_json::to_value(env.active(A).await).unwrap();
    assert_eq!((&status["ancestors"][0], &status["conditions"][1]), (&foreign, &condition("example.com/Seen")));
    assert_eq!(entries(&env.get(LIMITADOR).await), ["shop/a a 2"]);
    until_metric(&controller, r#"statute_api_writes_total{kind="RateLimitPolicy",outcome="conflict""#, |count| {
        count >= 10
    })
    .await;
    assert_calm(&controller);

    env.patch(A, json!({"status": {"phase": null}})).await;
    env.active(A).await;
}

#[tokio::test]
async fn a_failed_list_is_not_an_empty_one_and_a_relist_finds_deletions() {
    let env = TestEnv::new().await;
    let first = env.start(RATE_LIMIT, &["--grace-period=0s"]).await;
    env.apply(&[&shop("istio"), &limit("a", 1), &limit("b", 2)]).await;
    env.active(A).await;
    env.active(B).await;
    env.barrier(RATE_LIMIT).await;
    drop(first);
    env.take_writes();

    let reads = |call: &Call, resource: &str| call.method == Method::GET && call.uri.contains(&format!("/{resource}?"));
    let mut codes =
        [StatusCode::INTERNAL_SERVER_ERROR, StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].into_iter().cycle();
    env.proxy.fail(move |call| reads(call, "httproutes").then(|| codes.next()).flatten());
    let controller = env.start(RATE_LIMIT, &["--grace-period=0s"]).await;
    until_metric(&controller, "statute_watch_errors_total", |errors| errors >= 4).await;
    assert_eq!(
        http_get(controller.address(), "/readyz").await.unwrap(),
        (StatusCode::SERVICE_UNAVAILABLE, "not listed yet: httproutes\n".into())
    );
    assert_eq!(http_get(controller.address(), "/healthz").await.unwrap().0, StatusCode::OK);
    env.proxy.fail(|_| None);
    env.barrier(RATE_LIMIT).await;
    assert_eq!(http_get(controller.address(), "/readyz").await.unwrap().0, StatusCode::OK);
    assert_eq!(env.take_writes(), NOTHING);

    // The deletion happens while the watch is down, and the watch then turns out to have expired.
    env.proxy.fail(move |call| reads(call, "ratelimitpolicies").then_some(StatusCode::SERVICE_UNAVAILABLE));
    env.proxy.cut();
    until_metric(
        &controller,
        r#"statute_watch_errors_total{kind="RateLimitPolicy",resource="ratelimitpolicies"}"#,
        |errors| errors >= 2,
    )
    .await;
    env.delete(B).await;
    let mut expired = Some(StatusCode::GONE);
    env.proxy.fail(move |call| expired.take_if(|_| reads(call, "ratelimitpolicies")));
    env.until(LIMITADOR, |limitador| entries(limitador) == ["shop/a a 1"]).await;
}

#[tokio::test]
async fn an_object_that_we_have_changed_confirms_nothing_until_its_watch_catches_up() {
    const CERTIFICATE: &str = "Certificate shop/gw-web";
    const POLICIES: [&str; 2] = ["AuthPolicy shop/a", "TLSPolicy shop/all"];
    let env = TestEnv::new().await;
    let controllers = [env.start(AUTH, &["--grace-period=0s"]).await, env.start(TLS, &[]).await];
    env.apply(&[&shop("istio"), ISSUER, &auth("a", "true"), &tls("all", "gw", "2h")]).await;
    for policy in POLICIES {
        env.active(policy).await;
    }
    let resources = ["authconfigs", "certificates"];
    env.proxy.fail(move |call| {
        let is_read = call.method == Method::GET && resources.iter().any(|resource| call.uri.contains(resource));
        is_read.then_some(StatusCode::SERVICE_UNAVAILABLE)
    });
    env.proxy.cut();
    for ((controller, kind), resource) in controllers.iter().zip([AUTH, TLS]).zip(resources) {
        let series = format!(r#"statute_watch_errors_total{{kind="{kind}",resource="{resource}"}}"#);
        until_metric(controller, &series, |errors| errors >= 2).await;
    }

    // Each is changed and changed back, so that what the caches still hold is just what is wanted.
    env.delete("HTTPRoute shop/a").await;
    env.apply(&[&tls("all", "gw", "3h")]).await;
    env.until_none("AuthConfig").await;
    env.until(CERTIFICATE, |certificate| certificate["spec"]["duration"] == "3h0m0s").await;
    env.apply(&[&route("a"), &tls("all", "gw", "2h")]).await;
    for policy in POLICIES {
        env.phase(policy, Phase::Pending, "as it was last written").await;
    }

    env.proxy.fail(|_| None);
    for policy in POLICIES {
        env.active(policy).await;
    }
    assert_eq!(env.cluster.list("AuthConfig").await.unwrap().len(), 1);
    assert_eq!(env.get(CERTIFICATE).await["spec"]["duration"], "2h0m0s");
}

#[tokio::test]
async fn only_the_leader_writes_and_counts_and_one_that_cannot_renew_stops() {
    const LEASE: &str = "Lease statute-system/ratelimitpolicy-controller";
    let env = TestEnv::new().await;
    let replica = async |proxy: &Proxy, lease: &str| {
        let mut command = controller(RATE_LIMIT);
        command.args(["--lease-duration", lease]);
        Controller::start(&env.cluster, command, Some(proxy)).await.unwrap()
    };
    let leads = async |replica: &Controller, leads: bool| {
        until_metric(replica, "statute_leader", |found| found == u64::from(leads)).await;
    };
    let other = Proxy::start(&env.cluster).await.unwrap();
    let mut first = replica(&env.proxy, "15s").await;
    leads(&first, true).await;
    let mut second = replica(&other, "1h").await;
    env.apply(&[&shop("istio"), &limit("a", 1)]).await;
    env.active(A).await;
    assert!(!other.take_calls().iter().any(|call| call.method != Method::GET));
    assert!(
        first.metrics().await.unwrap().contains("statute_policies{")
            && !second.metrics().await.unwrap().contains("statute_polic")
    );

    // The first has a write that it keeps trying, and can reach everything but the Lease.
    env.proxy.fail(|call| (call.method != Method::GET).then_some(StatusCode::INTERNAL_SERVER_ERROR));
    let holder = env.get(LEASE).await["spec"]["holderIdentity"].take();
    env.apply(&[&limit("b", 2)]).await;
    env.until(LEASE, |lease| lease["spec"]["holderIdentity"] != holder).await;
    assert!(first.log().contains("the Lease was not renewed in time"), "{}", first.log());
    assert_ne!(env.take_writes(), NOTHING);
    env.proxy.fail(|_| None);
    env.active(B).await;
    assert_eq!(env.take_writes(), NOTHING);
    assert!(!first.metrics().await.unwrap().contains("statute_polic"));

    // The second's lease would last an hour, so the first can only be leading because it was released.
    assert!(second.stop().await.unwrap().success());
    leads(&first, true).await;

    // After SIGKILL a standby waits out the lease, finds nothing to write, and counts each policy once.
    let third = replica(&other, "15s").await;
    env.barrier(RATE_LIMIT).await;
    first.signal(statute_devcluster::Signal::KILL).unwrap();
    let before = env.get(A).await;
    until_metric(&third, r#"statute_policies{kind="RateLimitPolicy",phase="ActiveProtect"}"#, |count| count == 2).await;
    env.barrier(RATE_LIMIT).await;
    assert_eq!(env.get(A).await, before);
    let phases = env.phases(A).await;
    assert_eq!(phases.strip_prefix(&[Phase::Pending]).unwrap_or(&phases), [Phase::ActiveProtect]);
}

#[tokio::test]
async fn neither_a_proxy_variable_nor_a_bad_collector_nor_throttling_stops_a_controller() {
    let env = TestEnv::new().await;
    for endpoint in ["https://127.0.0.1:1", "127.0.0.1:1", "not an address"] {
        let mut command = controller(TLS);
        command.arg("--leader-elect=false").env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
        command.env("HTTPS_PROXY", "http://127.0.0.1:1").env("NO_PROXY", "127.0.0.1");
        let mut controller = Controller::start(&env.cluster, command, None).await.unwrap();
        assert!(controller.stop().await.unwrap().success(), "{endpoint}");
    }

    let mut throttled = 0..4;
    env.proxy.fail(move |call| {
        (call.is_write() && call.uri.contains("/certificates") && throttled.next().is_some())
            .then_some(StatusCode::TOO_MANY_REQUESTS)
    });
    let recorder = Recorder::start(&env, &[TLS]).await;
    let _controller = env.start(TLS, &[]).await;
    env.apply(&[&shop("istio"), ISSUER, &tls("all", "gw", "2h")]).await;
    env.active("TLSPolicy shop/all").await;
    recorder.catch_up(&env).await;
    recorder.play(0, |state, name| assert!(!state[name].to_string().contains("ConfigurationRejected")));
}

#[test]
fn bad_settings_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let kubeconfig = folder.path().join("kubeconfig");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let cluster = format!(
        "{{current-context: c, contexts: [{{name: c, context: {{cluster: c}}}}], clusters: [{{name: c, cluster: {{server: 'http://{address}'}}}}]}}"
    );
    std::fs::write(&kubeconfig, yaml(&cluster).to_string()).unwrap();
    let absent = folder.path().join("absent").display().to_string();
    let table = [
        ("STATUTE_GRACE_PERIOD", "1d", "--grace-period"),
        ("STATUTE_LEADER_ELECT", "maybe", "--leader-elect"),
        ("STATUTE_LOG_FORMAT", "xml", "--log-format"),
        ("STATUTE_LIMITADOR", "limitador", "expected NAMESPACE/NAME"),
        ("STATUTE_METRICS_ADDR", &address, "cannot listen on"),
        ("KUBECONFIG", &absent, "found no cluster"),
    ];
    for (variable, value, expected) in table {
        let mut command = controller(RATE_LIMIT);
        command
            .env_remove("KUBERNETES_SERVICE_HOST")
            .env("KUBECONFIG", &kubeconfig)
            .env("STATUTE_METRICS_ADDR", &address);
        let output = command.env(variable, value).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && error.contains(expected), "{variable}: {error}");
    }
}
