//! TLSPolicy and its Certificates.

use http::StatusCode;
use serde_json::{Value, json};
use statute_devcluster::StandInMode;
use statute_status::{ConditionType, Phase};

use crate::{
    manifests::{BASE, ISSUER, gateway, object, policy, shop, tls},
    test_env::{TLS, TestEnv, assert_calm, missing, reason, yaml},
};

const ALL: &str = "TLSPolicy shop/all";
const WEB: &str = "Certificate shop/gw-web";

/// The owners' names, the controller's marked with a star.
fn owners(certificate: &Value) -> String {
    let owner = |owner: &Value| {
        format!("{}{}", owner["name"].as_str().unwrap(), if owner["controller"] == true { "*" } else { "" })
    };
    certificate["metadata"]["ownerReferences"].as_array().unwrap().iter().map(owner).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_policy_is_programmed_only_once_its_current_certificate_is_ready() {
    let env = TestEnv::without(&["Certificate"]).await;
    let _controller = env.start(TLS, &[]).await;
    env.apply(&[&shop("istio"), &tls("all", "gw", "90m")]).await;
    env.phase(ALL, Phase::Scheduled, "CustomResourceDefinition certificates.cert-manager.io does not exist").await;
    env.cluster.install("Certificate").await.unwrap();
    assert_eq!(missing(&env.phase(ALL, Phase::Scheduled, "Issuer").await), ["Issuer shop/ca"]);

    env.proxy.fail(|call| (call.is_write() && call.uri.contains("/certificates")).then_some(StatusCode::BAD_REQUEST));
    env.stand_ins.cert_manager.set(StandInMode::Refusing);
    env.apply(&[ISSUER]).await;
    let status = env.phase(ALL, Phase::Pending, "the API server refused Certificate shop/gw-web: injected").await;
    assert_eq!(reason(&status, ConditionType::ConfigurationUpToDate), "ConfigurationRejected");
    env.proxy.fail(|_| None);
    env.phase(
        ALL,
        Phase::Pending,
        "Issuer shop/ca says Ready=False DoesNotExist: the stand-in refuses; Certificate shop/gw-web says Ready=False",
    )
    .await;
    env.stand_ins.cert_manager.set(StandInMode::Prompt);
    assert_eq!(reason(&env.active(ALL).await, ConditionType::UniquelyReachable), "-");
    let spec = yaml(
        "{dnsNames: [web.test], secretName: web-tls, issuerRef: {name: ca}, duration: 1h30m0s, usages: [digital signature, key encipherment]}",
    );
    assert_eq!(env.get(WEB).await["spec"], spec);

    env.patch(WEB, json!({"spec": {"isCA": true}})).await;
    env.until(WEB, |certificate| certificate["spec"] == spec).await;
    env.delete(WEB).await;
    env.until(WEB, |certificate| certificate["status"].is_object()).await;

    // The old `Ready` must not pass for the new spec's.
    env.stand_ins.cert_manager.set(StandInMode::Paused);
    env.apply(&[&tls("all", "gw", "3h")]).await;
    env.phase(ALL, Phase::Pending, "waiting for cert-manager to report on Certificate shop/gw-web").await;
    env.stand_ins.cert_manager.set(StandInMode::Prompt);
    env.active(ALL).await;

    let working = env.get(WEB).await;
    env.delete("Issuer shop/ca").await;
    env.phase(ALL, Phase::Scheduled, "Issuer shop/ca does not exist").await;
    env.barrier(TLS).await;
    assert_eq!(env.get(WEB).await, working);
}

#[tokio::test]
async fn a_denial_shows_and_neither_an_added_default_nor_an_external_issuer_keeps_a_policy_pending() {
    let env = TestEnv::without(&["Certificate"]).await;
    let open = "type: object, x-kubernetes-preserve-unknown-fields: true";
    let schema = format!(
        "{open}, properties: {{spec: {{{open}, properties: {{revisionHistoryLimit: {{type: integer, default: 7}}}}}}}}"
    );
    let definition = format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: certificates.cert-manager.io}}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {{kind: Certificate, plural: certificates}}
  versions: [{{name: v1, served: true, storage: true, subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{{schema}}}}}}}]"
    );
    env.cluster.define(yaml(&definition)).await.unwrap();
    env.stand_ins.cert_manager.set(StandInMode::Paused);
    let _controller = env.start(TLS, &[]).await;
    let issuer = "issuerRef: {name: ca, kind: AWSPCAClusterIssuer, group: awspca.cert-manager.io}";
    env.apply(&[&shop("istio"), &policy(TLS, "all", "Gateway/gw", issuer)]).await;
    env.phase(ALL, Phase::Pending, "waiting for cert-manager").await;

    let denied = yaml(
        "{type: Issuing, status: 'False', reason: policy.cert-manager.io, message: denied, observedGeneration: 1}",
    );
    env.patch(WEB, json!({"status": {"conditions": [denied]}})).await;
    let status = env.phase(ALL, Phase::Pending, "Issuing=False policy.cert-manager.io: denied").await;
    assert_eq!(reason(&status, ConditionType::ConfigurationUpToDate), "ConfigurationRejected");
    env.stand_ins.cert_manager.set(StandInMode::Prompt);
    env.active(ALL).await;
    env.assert_no_more_writes(TLS).await;

    env.patch(WEB, json!({"spec": {"revisionHistoryLimit": 2}})).await;
    env.until(WEB, |certificate| certificate["spec"]["revisionHistoryLimit"] == 7).await;
}

#[tokio::test]
async fn a_certificate_passes_between_policies_and_is_never_made_again() {
    let mut env = TestEnv::new().await;
    env.cluster.start_controller_manager().unwrap();
    let controller = env.start(TLS, &["--grace-period=1h"]).await;
    env.apply(&[&shop("istio"), ISSUER, &tls("all", "gw", "2h")]).await;
    let uid = env.until(WEB, |certificate| owners(certificate) == "all*").await["metadata"]["uid"].take();
    let follows = async |expected: &str, duration: &str| {
        let found = env
            .until(WEB, |certificate| owners(certificate) == expected && certificate["spec"]["duration"] == duration)
            .await;
        assert_eq!(found["metadata"]["uid"], uid);
    };

    env.apply(&[&tls("one", "gw#web", "3h"), &tls("two", "gw#web", "4h")]).await;
    follows("all one* two", "3h0m0s").await;
    env.phase(ALL, Phase::Overridden, "overridden by shop/one (Atomic defaults)").await;
    env.phase("TLSPolicy shop/two", Phase::Rejected, "shop/one came first").await;

    env.apply(&[&tls("one", "gw#typo", "3h")]).await;
    env.phase("TLSPolicy shop/two", Phase::Scheduled, "stays with shop/one, whose target is missing").await;
    env.apply(&[&tls("one", "gw#web", "90d")]).await;
    env.phase("TLSPolicy shop/one", Phase::Rejected, r#"spec.duration: "90d" is not a duration"#).await;
    env.phase("TLSPolicy shop/two", Phase::Scheduled, "stays with shop/one, which is invalid").await;
    follows("all one* two", "3h0m0s").await;

    // The garbage collector gets there first, and only takes the deleted owner off.
    assert_calm(&controller);
    drop(controller);
    env.delete("TLSPolicy shop/one").await;
    follows("all two", "3h0m0s").await;
    let controller = env.start(TLS, &["--grace-period=1h"]).await;
    follows("all two*", "4h0m0s").await;
    env.delete("TLSPolicy shop/two").await;
    follows("all*", "2h0m0s").await;

    env.delete("Gateway shop/gw").await;
    env.phase(ALL, Phase::Unscheduled, "Gateway shop/gw does not exist").await;
    env.barrier(TLS).await;
    follows("all*", "2h0m0s").await;
    drop(controller);
    let _controller = env.start(TLS, &["--grace-period=1s"]).await;
    env.until_gone(WEB).await;
}

#[tokio::test]
async fn kuadrants_certificate_is_adopted_and_a_users_is_left_alone() {
    let env = TestEnv::new().await;
    let certificate = |listener: &str, managed_by: &str| {
        let issuer = "issuerRef: {name: ca, kind: Issuer, group: cert-manager.io}, usages: [digital signature, key encipherment]";
        let spec = format!("dnsNames: [{listener}.test], secretName: {listener}-tls, duration: 120m, {issuer}");
        let mut certificate = yaml(&object("cert-manager.io/v1", "Certificate", &format!("gw-{listener}"), &spec));
        certificate["metadata"]["labels"] = json!({"app": "kuadrant", "app.kubernetes.io/managed-by": managed_by});
        certificate
    };
    env.apply(&[BASE, ISSUER, &gateway("gw", "istio", &["web:spare,web-tls", "own:own-tls"]), &tls("all", "gw", "2h")])
        .await;
    let before = env.cluster.apply(&certificate("web", "kuadrant-operator")).await.unwrap();
    let own = env.cluster.apply(&certificate("own", "helm")).await.unwrap();
    let _controller = env.start(TLS, &["--grace-period=0s"]).await;

    env.phase(ALL, Phase::Pending, "Certificate shop/gw-own is neither Statute's nor Kuadrant's").await;
    let after = env.until(WEB, |certificate| certificate["metadata"]["ownerReferences"].is_array()).await;
    assert_eq!(
        (&after["spec"], &after["metadata"]["generation"], owners(&after)),
        (&before["spec"], &json!(1), "all*".into())
    );

    env.delete(ALL).await;
    env.until_gone(WEB).await;
    env.barrier(TLS).await;
    let left = env.get("Certificate shop/gw-own").await;
    assert_eq!((&left["spec"], &left["metadata"]["labels"]), (&own["spec"], &own["metadata"]["labels"]));
}

#[tokio::test]
async fn every_secret_gets_a_certificate_whose_name_then_stays() {
    let env = TestEnv::new().await;
    let _controller = env.start(TLS, &["--grace-period=0s"]).await;
    let long = "g".repeat(62);
    let listener = format!("{0}.{0}.{0}.x", "l".repeat(63));
    let gateways = [("a-b", "c:one,two"), ("a", "b-c:three"), (long.as_str(), &format!("{listener}:four"))];
    env.apply(&[BASE, ISSUER]).await;
    for (name, listener) in gateways {
        env.apply(&[
            &gateway(name, "istio", &[listener]),
            &policy(TLS, name, &format!("Gateway/{name}"), "issuerRef: {name: ca}, usages: []"),
        ])
        .await;
        env.active(&format!("TLSPolicy shop/{name}")).await;
    }
    let names = async || {
        let certificates = env.cluster.list("Certificate").await.unwrap();
        let by_secret = certificates.iter().map(|found| {
            [&found["spec"]["secretName"], &found["metadata"]["name"]]
                .map(|text| text.as_str().unwrap().to_owned())
                .into()
        });
        by_secret.collect::<std::collections::BTreeMap<String, String>>()
    };
    let mut before = names().await;
    assert_eq!((before.len(), before["one"].as_str(), before["four"].len()), (4, "a-b-c", 253));
    assert!(env.get("Certificate shop/a-b-c").await["spec"]["usages"].is_null());

    env.apply(&[&gateway("a-b", "istio", &["c:two"])]).await;
    env.until_gone("Certificate shop/a-b-c").await;
    env.barrier(TLS).await;
    before.remove("one");
    assert_eq!(names().await, before);

    // A listener that comes to share a Secret adds its name to the Certificate that is there.
    let name = format!("Certificate shop/{}", before["two"]);
    let blocking = json!({"metadata": {"ownerReferences": [env.get(&name).await["metadata"]["ownerReferences"][0]]}});
    env.patch(
        &name,
        yaml(&blocking.to_string().replace(r#""controller":true"#, r#""controller":true,"blockOwnerDeletion":true"#)),
    )
    .await;
    env.apply(&[&tls("own", "a-b#d", "2h")]).await;
    env.phase("TLSPolicy shop/own", Phase::Unscheduled, "").await;
    env.apply(&[&gateway("a-b", "istio", &["a:two", "c:two", "d:two"])]).await;
    env.phase("TLSPolicy shop/own", Phase::Scheduled, "shop/a-b fills the Secret shop/two with another certificate")
        .await;
    let found = env.until(&name, |found| found["spec"]["dnsNames"] == json!(["c.test", "a.test"])).await;
    assert_eq!(found["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], true);
    env.delete("TLSPolicy shop/own").await;
    env.until(&name, |found| found["spec"]["dnsNames"] == json!(["c.test", "a.test", "d.test"])).await;
    env.active("TLSPolicy shop/a-b").await;
    assert_eq!(names().await, before);

    // Its Certificate keeps its name when the listener that has it gets another hostname.
    env.apply(&[&gateway("a-b", "istio", &["a:two", "c:two", "d:two"]).replace("c.test", "new.test")]).await;
    env.until(&name, |found| found["spec"]["dnsNames"] == json!(["new.test", "a.test", "d.test"])).await;
    env.barrier(TLS).await;
    assert_eq!(names().await, before);
}

#[tokio::test]
async fn a_slip_takes_no_name_out_of_a_shared_certificate() {
    let env = TestEnv::new().await;
    let controller = env.start(TLS, &[]).await;
    let spelled_out = tls("b", "gw#b", "2h").replace("{name: ca", "{kind: Issuer, group: cert-manager.io, name: ca");
    env.apply(&[BASE, ISSUER, &gateway("gw", "istio", &["a:both", "b:both"]), &tls("a", "gw#a", "2h")]).await;
    env.active("TLSPolicy shop/a").await;
    for (policy, phase) in [
        (spelled_out, Phase::ActiveProtect),
        (tls("b", "gw#b", "1s"), Phase::Rejected),
        (tls("b", "gw#typo", "2h"), Phase::Unscheduled),
        (tls("b", "gw#b", "3h"), Phase::Scheduled),
    ] {
        env.apply(&[&policy]).await;
        env.phase("TLSPolicy shop/b", phase, "").await;
        env.barrier(TLS).await;
        assert_eq!(
            env.get("Certificate shop/gw-a").await["spec"]["dnsNames"],
            json!(["a.test", "b.test"]),
            "{phase:?}"
        );
    }
    // A target that stays lost keeps it for no longer than the grace period.
    drop(controller);
    env.apply(&[&tls("b", "gw#typo", "2h")]).await;
    let _controller = env.start(TLS, &["--grace-period=1s"]).await;
    env.until("Certificate shop/gw-a", |found| found["spec"]["dnsNames"] == json!(["a.test"])).await;
}
