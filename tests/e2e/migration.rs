//! The way in from Kuadrant, and the way out.

use std::collections::BTreeMap;

use futures::future::join_all;
use http::StatusCode;
use serde_json::{Value, json};
use statute_devcluster::{Controller, eventually, http_get, workspace};
use statute_status::Phase;

use crate::{
    manifests::{BASE, ISSUER, LIMITADOR, auth, entries, limit, policy, shop, tls},
    recorder::{Recorder, filters, name},
    shim::Request,
    test_env::{AUTH, DNS, KINDS, OIDC, PLAN, RATE_LIMIT, TLS, TOKENS, TestEnv, controller, until_metric},
};

/// Owners come before what they own.
const ORDER: [&str; 20] = [
    "Namespace",
    "ClusterIssuer",
    "Gateway",
    OIDC,
    PLAN,
    "HTTPRoute",
    "GRPCRoute",
    AUTH,
    RATE_LIMIT,
    TOKENS,
    TLS,
    DNS,
    "Limitador",
    "AuthConfig",
    "EnvoyFilter",
    "EnvoyExtensionPolicy",
    "EnvoyPatchPolicy",
    "Certificate",
    "DNSRecord",
    "ConfigMap",
];
const KEPT: [&str; 2] = ["Certificate", "DNSRecord"];

/// A request that has auth, on a Gateway.
pub(crate) struct Probe(pub(crate) &'static str, pub(crate) &'static str, pub(crate) &'static str);

/// Stores objects that come from another cluster, with this one's UIDs and ID.
async fn transplant(env: &TestEnv, objects: &[Value]) {
    let id = |namespace: &Value| format!("{}-", statute_dns::code(namespace["metadata"]["uid"].as_str().unwrap()));
    let is_system = |object: &&Value| object["metadata"]["name"] == "kube-system";
    let (theirs, ours) = (objects.iter().find(is_system).map(id), id(&env.get("Namespace kube-system").await));
    let mut uids = BTreeMap::new();
    for object in ORDER
        .iter()
        .flat_map(|kind| objects.iter().filter(move |object| object["kind"] == *kind))
        .filter(|object| !is_system(object))
    {
        let mut object: Value =
            serde_json::from_str(&object.to_string().replace(theirs.as_ref().unwrap_or(&ours), &ours)).unwrap();
        let (kind, status) =
            (object["kind"].as_str().unwrap().to_owned(), object.as_object_mut().unwrap().remove("status"));
        let meta = object["metadata"].as_object_mut().unwrap();
        meta.retain(|field, _| {
            !["uid", "generation", "creationTimestamp", "resourceVersion"].contains(&field.as_str())
        });
        if let Some(owners) = meta.get_mut("ownerReferences").and_then(Value::as_array_mut) {
            owners.retain_mut(|owner| {
                uids.get(&format!("{}{}", owner["kind"], owner["name"]))
                    .map(|uid: &Value| owner["uid"] = uid.clone())
                    .is_some()
            });
        }
        // Kuadrant sorts the endpoints by their names, which hold the ID.
        if let Some(endpoints) = object.pointer_mut("/spec/endpoints").and_then(Value::as_array_mut) {
            endpoints.sort_by_key(|one| {
                format!("{}{}", one["dnsName"].as_str().unwrap(), one["setIdentifier"].as_str().unwrap_or_default())
            });
        }
        let stored = env.cluster.apply(&object).await.unwrap();
        uids.insert(format!("{}{}", stored["kind"], stored["metadata"]["name"]), stored["metadata"]["uid"].clone());
        if let Some(status) = status.filter(|_| kind == "Gateway" || KINDS.contains(&kind.as_str())) {
            env.patch(&name(&kind, &stored), json!({"status": status})).await;
        }
    }
}

/// Starts the controllers one after another on what Kuadrant has left, and checks every state on the way.
pub(crate) async fn migrate(objects: &[Value], probes: &[Probe], order: [&str; 7]) {
    let env = TestEnv::new().await;
    env.apply(&[&BASE.replace("name: envoy", "name: eg"), ISSUER]).await;
    transplant(&env, objects).await;
    let recorder = Recorder::start(
        &env,
        &["Limitador", "AuthConfig", "EnvoyFilter", "WasmPlugin", "EnvoyExtensionPolicy", KEPT[0], KEPT[1]],
    )
    .await;
    let since = recorder.catch_up(&env).await;
    let mut controllers = Vec::new();
    for kind in order {
        controllers.push(env.start(kind, &["--grace-period=1s"]).await);
        env.barrier(kind).await;
    }
    for policy in objects.iter().filter(|object| KINDS.iter().any(|kind| object["kind"] == *kind)) {
        let policy = name(policy["kind"].as_str().unwrap(), policy);
        env.active(&policy).await;
        env.until(&policy, |found| found["metadata"]["finalizers"].is_null()).await;
    }
    for config in objects.iter().filter(|object| object["kind"] == "AuthConfig") {
        env.until_gone(&name("AuthConfig", config)).await;
    }
    recorder.catch_up(&env).await;

    let (mut first, mut tiered) = (None, BTreeMap::new());
    recorder.play(since, |state, changed| {
        let kept = state.iter().filter(|(name, _)| KEPT.iter().any(|kind| name.starts_with(kind)));
        let kept: Vec<_> =
            kept.map(|(_, object)| [&object["metadata"]["uid"], &object["spec"]].map(Value::clone)).collect();
        let mut limits = state[LIMITADOR]["spec"]["limits"].as_array().unwrap().clone();
        limits.sort_by_key(Value::to_string);
        assert_eq!(*first.get_or_insert_with(|| (kept.clone(), limits.clone())), (kept, limits), "after {changed}");
        for Probe(gateway, host, path) in probes {
            let (request, filters) = (Request { host: (*host).into(), ..Request::get(path) }, filters(state, gateway));
            assert!(!filters.is_empty(), "{gateway} has no filter after {changed}");
            for filter in filters {
                let config =
                    state.get(&format!("AuthConfig kuadrant-system/{}", request.auth(&filter).unwrap_or_default()));
                let exports = config
                    .unwrap_or_else(|| panic!("{host}{path} has {:?} after {changed}", request.auth(&filter)))["spec"]
                    ["response"]
                    .to_string();
                let has_tier = json!(request.actions(&filter)).to_string().contains("auth.kuadrant.plan")
                    && exports.contains(r#""kuadrant""#);
                assert_eq!(
                    *tiered.entry((host, path)).or_insert(has_tier),
                    has_tier,
                    "the tier on {host}{path}, after {changed}"
                );
            }
        }
    });
    assert!(tiered.into_values().any(|has_tier| has_tier));
}

fn left_by_kuadrant() -> Vec<Value> {
    statute::read(&[workspace().join("tests/e2e/left-behind.yaml")])
        .unwrap()
        .into_iter()
        .map(|manifest| manifest.object)
        .collect()
}

#[tokio::test]
async fn nothing_lapses_in_whichever_order_the_controllers_start() {
    let (objects, probes) = (left_by_kuadrant(), [Probe("shop/gw", "web.test", "/a")]);
    let orders = [[AUTH, RATE_LIMIT, TOKENS, TLS, DNS, OIDC, PLAN], [PLAN, DNS, TLS, RATE_LIMIT, OIDC, TOKENS, AUTH]];
    for order in orders {
        migrate(&objects, &probes, order).await;
    }
}

async fn retire(env: &TestEnv, kind: &str) -> (bool, String) {
    let mut command = controller(kind);
    command.args(["--leader-elect=false", "retire"]);
    let mut retiring = Controller::start(&env.cluster, command, None).await.unwrap();
    (retiring.ended().await.unwrap().success(), retiring.log())
}

#[tokio::test]
async fn on_kuadrants_schema_a_controller_writes_nothing_and_a_read_only_one_counts() {
    const CRD: &str = "CustomResourceDefinition ratelimitpolicies.kuadrant.io";
    let env = TestEnv::new().await;
    env.apply(&[&BASE.replace("name: envoy", "name: eg"), ISSUER]).await;
    transplant(&env, &left_by_kuadrant()).await;
    let (has_retired, log) = retire(&env, RATE_LIMIT).await;
    assert!(!has_retired && log.contains("Kuadrant's filter is still on Gateway shop/gw"), "{log}");

    let ours = env.get(CRD).await["spec"]["versions"].take();
    let mut theirs = ours.clone();
    theirs[0]["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]
        .as_object_mut()
        .unwrap()
        .remove("phase");
    env.patch(CRD, json!({"spec": {"versions": theirs}})).await;
    let writer = env.start(RATE_LIMIT, &[]).await;
    let refuses = async || {
        let (status, text) = http_get(writer.address(), "/readyz").await?;
        anyhow::ensure!(status == StatusCode::SERVICE_UNAVAILABLE && text.contains("has Kuadrant's schema"), "{text}");
        Ok(())
    };
    eventually("the refusal", refuses).await.unwrap();
    drop(writer);

    let reader = env.start(RATE_LIMIT, &["--read-only"]).await;
    let counts = async |phase: Phase, count| {
        until_metric(&reader, &format!(r#"statute_policies{{kind="RateLimitPolicy",phase="{phase}"}}"#), |found| {
            found == count
        })
        .await;
    };
    counts(Phase::ActiveProtect, 1).await;
    env.apply(&[&policy(
        RATE_LIMIT,
        "cap",
        "Gateway/gw",
        "overrides: {limits: {cap: {rates: [{limit: 1, window: 1s}]}}}",
    )])
    .await;
    counts(Phase::Overridden, 1).await;
    counts(Phase::Pending, 1).await;
    assert!(env.proxy.take_calls().iter().all(|call| call.method == http::Method::GET));
}

#[tokio::test]
async fn retire_removes_what_one_controller_programmed_and_nothing_else() {
    let env = TestEnv::new().await;
    let kinds = [OIDC, PLAN, DNS, TLS, RATE_LIMIT, AUTH];
    let controllers = join_all(kinds.map(|kind| env.start(kind, &[]))).await;
    let login = policy(OIDC, "login", "HTTPRoute/b", "provider: {issuerURL: 'https://id.test', clientID: c}");
    let plan = policy(PLAN, "plan", "HTTPRoute/b", "plans: [{tier: all, predicate: 'true', limits: {daily: 1}}]");
    env.apply(&[
        &shop("istio"),
        ISSUER,
        &auth("a", "true"),
        &limit("a", 1),
        &tls("a", "gw", "2h"),
        &policy(DNS, "a", "Gateway/gw", ""),
        &login,
        &plan,
    ])
    .await;
    let names = ["login", "plan", "a", "a", "a", "a"];
    for (kind, name) in kinds.iter().zip(names) {
        env.active(&format!("{kind} shop/{name}")).await;
    }
    drop(controllers);
    for (kind, name) in kinds.iter().zip(names) {
        assert!(env.auth("/a").await.is_some());
        let (has_retired, log) = retire(&env, kind).await;
        assert!(has_retired, "{log}");
        assert_eq!(env.get(&format!("{kind} shop/{name}")).await["status"], json!({}));
    }
    for kind in ["AuthConfig", "WasmPlugin", "EnvoyFilter", "Certificate", "DNSRecord"] {
        assert_eq!(env.cluster.list(kind).await.unwrap(), [""; 0], "{kind}");
    }
    assert_eq!(entries(&env.get(LIMITADOR).await), [""; 0]);
    for (kind, trace) in [
        ("ConfigMap", "fragment"),
        ("HTTPRoute", "Affected"),
        ("Gateway", "Affected"),
        ("HTTPRoute", "callback"),
        (AUTH, "login"),
        (RATE_LIMIT, "plan"),
    ] {
        assert!(!json!(env.cluster.list(kind).await.unwrap()).to_string().contains(trace), "{kind} {trace}");
    }
}
