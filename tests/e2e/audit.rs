//! What is open: from files, from a cluster, and as a metric.

use std::collections::BTreeSet;

use serde_json::Value;
use statute_devcluster::{eventually, workspace};
use statute_status::Phase;

use crate::{
    manifests::{BASE, gateway, policy, route, shop},
    test_env::{AUTH, OIDC, TestEnv, said, statute, until_metric},
};

const PROVIDER: &str = "provider: {issuerURL: 'https://id.test', clientID: c}";
const OPEN: &str = "tests/e2e/open-routes.yaml";

#[test]
fn each_open_rule_is_listed_with_its_reason_and_only_an_unmeant_one_fails() {
    let output = statute(&["audit", "-f", OPEN], "");
    insta::assert_snapshot!("audit", String::from_utf8(output.stdout).unwrap());
    let login = |target| [shop("istio"), policy(OIDC, "staff", target, PROVIDER)].join("\n---\n");
    let marked =
        login("HTTPRoute/a").replace("{name: b,", "{name: b, annotations: {statute.kuadrant.io/public: docs},");
    let elsewhere = login("Gateway/gw").replace("istio.io/gateway-controller", "example.com/other");
    let claims = "rules: {authentication: {any: {anonymous: {}, overrides: {aud: {value: c}}}}}";
    let claimed = [login("Gateway/gw"), policy(AUTH, "a", "HTTPRoute/a", claims)].join("\n---\n");
    let exits = [login("Gateway/gw"), login("HTTPRoute/a"), marked, String::new(), route("a"), elsewhere, claimed];
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(exits.map(|input| statute(&["audit", "-f", "-"], input).status.code().unwrap()), [0, 1, 0, 2, 2, 1, 1]);
}

#[test]
fn a_selector_from_another_namespace_counts_where_envoy_gateway_says_so() {
    let extension = |name: &str, spec: &str, condition: &str| {
        let ancestor =
            "ancestorRef: {name: gw, namespace: shop}, controllerName: gateway.envoyproxy.io/gatewayclass-controller";
        let (namespace, name) = name.split_once('/').unwrap();
        format!(
            "{{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: EnvoyExtensionPolicy, metadata: {{name: {name}, namespace: {namespace}, labels: {{app.kubernetes.io/managed-by: statute}}}}, \
             spec: {{{spec}}}, status: {{ancestors: [{{{ancestor}, conditions: [{{status: 'True', {condition}}}]}}]}}}}"
        )
    };
    let waf = "mergeType: JSONMerge, wasm: [], targetSelectors: [{kind: HTTPRoute, namespaces: {from: All}}]";
    for (r#type, places, open) in [
        ("Accepted", "", 0),
        ("Merged", "these routes: [shop/a]", 1),
        ("Overridden", "these routes: [shop/a]", 1),
        ("Overridden", "these gateway listeners: [shop/gw/web]", 4),
        ("Overridden", "these listenersets: [team/set]", 0),
    ] {
        let ours = extension("shop/kuadrant-gw", "", &format!("type: {type}, message: '{places}'"));
        let input = [
            shop("envoy"),
            policy(OIDC, "staff", "Gateway/gw", PROVIDER),
            extension("team/waf", waf, "type: Accepted"),
            ours,
        ];
        let answer = said(&["audit", "-f", "-"], &input.join("\n---\n"));
        assert_eq!(answer.matches("FilterOff").count(), open, "{places}\n{answer}");
    }
}

#[test]
fn files_that_leave_a_route_in_doubt_are_refused() {
    let (by_label, by_name) = ("{matchLabels: {shared: 'yes'}}", "{matchLabels: {kubernetes.io/metadata.name: other}}");
    let selecting = |selector| {
        let allowed = format!("allowedRoutes: {{namespaces: {{from: Selector, selector: {selector}}}}}, port:");
        [gateway("gw", "istio", &["web:tls"]).replace("port:", &allowed), route("a")].join("\n---\n")
    };
    let labelled = BASE.replace("{name: shop}", "{name: shop, labels: {shared: 'yes'}}");
    let public = route("a").replace("{name: a,", "{name: a, annotations: {statute.kuadrant.io/public: docs},");
    for (input, expected) in [
        (selecting(by_label), "exit 2\nstatute: HTTPRoute shop/a needs Namespace shop, which is not in the input"),
        (selecting(by_name), "exit 0\nOf 0 rules"),
        (format!("{BASE}---\n{}", selecting(by_label)), "exit 0\nOf 0 rules"),
        (format!("{labelled}---\n{}", selecting(by_label)), "exit 1\nOpen"),
        (format!("{public}\n---\n{}", shop("istio")), "with other content"),
    ] {
        let answer = said(&["audit", "-f", "-"], &input);
        assert!(answer.contains(expected), "{input}\n{answer}");
    }
}

#[tokio::test]
async fn a_cluster_and_its_metric_say_what_its_files_do() {
    let env = TestEnv::new().await;
    for manifest in statute::read(&[workspace().join(OPEN)]).unwrap() {
        env.cluster.apply(&manifest.object).await.unwrap();
    }
    let controller = env.start(AUTH, &[]).await;
    env.until_settled(AUTH).await;
    let kubeconfig = env.cluster.kubeconfig().display().to_string();
    let [files, live] = [&["-f", OPEN][..], &["-A", "--kubeconfig", &kubeconfig]].map(|input| {
        serde_json::from_slice::<Value>(&statute(&[&["audit", "-o", "json"], input].concat(), "").stdout).unwrap()
    });
    assert_eq!(files, live);
    let series = files["open"].as_array().unwrap().iter().map(|open| {
        let (route, reason, is_public) = (&open["scope"][2]["object"], &open["reason"], open["public"].is_string());
        format!(
            r#"statute_open_route{{kind="AuthPolicy",public="{is_public}",reason={reason},route={},route_kind="HTTPRoute",route_namespace={},rule="rule-1"}} 1"#,
            route["name"], route["namespace"]
        )
    });
    let expected: BTreeSet<_> = series.collect();
    let agrees = async || {
        let metrics = controller.metrics().await?;
        let found: BTreeSet<_> =
            metrics.lines().filter(|line| line.starts_with("statute_open_route")).map(String::from).collect();
        anyhow::ensure!(found == expected, "{found:#?} is not {expected:#?}");
        Ok(())
    };
    eventually("the metric", agrees).await.unwrap();
}

#[tokio::test]
async fn a_listener_with_no_route_is_guarded_where_the_gateway_runs_the_filter_there() {
    let env = TestEnv::new().await;
    let controller = env.start(AUTH, &[]).await;
    let shut = policy(AUTH, "shut", "Gateway/gw", "rules: {authorization: {nobody: {opa: {rego: 'allow = false'}}}}");
    for (class, phase) in [("istio", Phase::ActiveProtect), ("envoy", Phase::Unscheduled)] {
        let manifests = [gateway("gw", class, &["web:tls"]), shut.clone()].join("\n---\n");
        env.apply(&[BASE, &manifests]).await;
        env.phase("AuthPolicy shop/shut", phase, "").await;
        until_metric(&controller, "statute_scopes", |scopes| scopes == 0).await;
        let said = |arguments: &[&str]| {
            String::from_utf8(statute(&[arguments, &["-f", "-"]].concat(), &manifests).stdout).unwrap()
        };
        assert!(said(&["status"]).contains(phase.as_str()));
        assert_eq!(said(&["explain", "--request", "https://web.test/"]).contains("shop/shut"), class == "istio");
    }
}
