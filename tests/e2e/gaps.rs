//! Requests get what the status says, in rare cases too.

use serde_json::{Value, json};
use statute_object::Resource;
use statute_status::Phase;

use crate::{
    authorino::{Provider, check},
    manifests::{BASE, auth, gateway, limit, object, policy, route, shop},
    test_env::{AUTH, PLUGIN, RATE_LIMIT, TestEnv, assert_calm, statute, until_metric, yaml},
};

const A: &str = "AuthPolicy shop/a";
const B: &str = "AuthPolicy shop/b";

#[tokio::test]
async fn a_caller_supplies_no_success_header_and_no_denial_crashes_the_shim() {
    const TEXT: &str = r"it's \p";
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let response = json!({
        "unauthenticated": {"body": {"value": TEXT}, "headers": {"location": {"expression": "request.headers['x-user'] // why"}}},
        "success": {"headers": {
            "X-User": {"plain": {"value": "ann"}},
            "team": {"key": "X-Team", "plain": {"expression": "auth.identity.absent"}},
        }},
    });
    let rules =
        format!("rules: {{authentication: {{sso: {{jwt: {{issuerUrl: 'https://id.test'}}}}}}, response: {response}}}");
    env.apply(&[&shop("istio"), &policy(AUTH, "a", "HTTPRoute/a", &rules)]).await;
    env.active(A).await;
    assert_eq!(env.get(PLUGIN).await["spec"]["failStrategy"], "FAIL_RELOAD");
    let config = env.auth_config("/a").await;
    let provider = Provider { verify: &|token| (token == "good").then(|| json!({})), post: &|_, _| None };
    let send = |token: &str| {
        let headers = json!({"authorization": format!("Bearer {token}"), "x-user": TEXT, "x-team": "forged"});
        check(&config, &json!({"headers": headers}), &provider)
    };
    assert_eq!(json!(send("good").headers), json!({"x-user": "ann", "x-team": ""}));
    let denied = send("e30.eA.eA");
    assert_eq!([denied.reason, denied.body, denied.location], ["Unauthenticated", TEXT, TEXT]);

    env.apply(&[&policy(AUTH, "b", "HTTPRoute/b", "rules: {authentication: {\"it's\": {anonymous: {}}}}")]).await;
    env.active(B).await;
    let challenge =
        env.auth_config("/b").await["spec"]["response"]["unauthenticated"]["headers"]["WWW-Authenticate"].take();
    assert_eq!(crate::shim::relayed(challenge["value"].as_str().unwrap()), r#"Bearer realm="it's""#);
}

#[tokio::test]
async fn a_when_that_can_never_hold_closes_its_route_and_a_cache_is_kept_to_one() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let typo = auth("a", "true").replace("rules:", "when: [{predicate: \"request.methd == 'GET'\"}], rules:");
    let skipped = auth("b", "false")
        .replace("{patternMatching", "{when: [{predicate: \"request.useragent != ''\"}], patternMatching");
    env.apply(&[&shop("istio"), &typo, &skipped]).await;
    env.phase(A, Phase::Scheduled, "it reads request.methd, an attribute that Envoy does not have").await;
    env.phase(B, Phase::Scheduled, "reads request.useragent, an attribute that Authorino does not have").await;
    env.barrier(AUTH).await;
    assert_eq!([env.auth("/a").await.unwrap(), env.auth("/b").await.unwrap()], ["500", "500"]);

    let cached =
        "overrides: {rules: {authorization: {check: {cache: {key: {value: one}}, opa: {rego: 'allow = true'}}}}}";
    env.apply(&[&policy(AUTH, "all", "Gateway/gw", cached)]).await;
    env.active("AuthPolicy shop/all").await;
    assert_ne!(env.auth_config("/a").await["metadata"]["name"], env.auth_config("/b").await["metadata"]["name"]);
}

#[test]
fn check_names_an_attribute_that_envoy_lacks() {
    let typo = limit("a", 1).replace("rates:", "when: [{predicate: \"request.methd == 'GET'\"}], rates:");
    let output = statute(&["check", "-f", "-"], [shop("istio"), typo].join("\n---\n"));
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{printed}");
    assert!(
        printed.contains("error: RateLimitPolicy shop/a: it reads request.methd, an attribute that Envoy"),
        "{printed}"
    );
}

#[tokio::test]
async fn no_key_number_or_default_stops_a_list_or_starts_a_loop() {
    const ODD: &str = r#"{"$serde_json::private::RawValue": "x"}"#;
    let kinds = [
        Resource::new("authorino.kuadrant.io", "v1beta3", "AuthConfig", "authconfigs"),
        Resource::new("extensions.istio.io", "v1alpha1", "WasmPlugin", "wasmplugins"),
        Resource::new("networking.istio.io", "v1alpha3", "EnvoyFilter", "envoyfilters"),
    ];
    let env = TestEnv::without(&kinds.map(|resource| resource.kind)).await;
    for resource in kinds {
        // As a later release of the backend would: a field that we do not write gets a default.
        env.install_with_field(resource, "version", json!({"type": "string", "default": "v0"})).await;
    }
    let theirs = object("extensions.istio.io/v1alpha1", "WasmPlugin", "theirs", &format!("pluginConfig: {ODD}"));
    let exporting = |name: &str, value: &str| {
        let rules = format!("rules: {{response: {{success: {{filters: {{odd: {{plain: {{value: {value}}}}}}}}}}}}}");
        policy(AUTH, name, &format!("HTTPRoute/{name}"), &rules)
    };
    env.apply(&[&shop("istio"), &exporting("a", "0.9999999999999999")]).await;
    env.create_verbatim("/apis/extensions.istio.io/v1alpha1/namespaces/shop/wasmplugins", theirs).await;
    env.create_verbatim("/apis/kuadrant.io/v1/namespaces/shop/authpolicies", exporting("b", ODD)).await;
    let controller = env.start(AUTH, &[]).await;
    for phase in ["ActiveProtect", "Rejected"] {
        let series = format!(r#"statute_policies{{kind="AuthPolicy",phase="{phase}"}}"#);
        until_metric(&controller, &series, |count| count == 1).await;
    }
    let kubeconfig = env.cluster.kubeconfig().display().to_string();
    let printed = String::from_utf8(statute(&["status", "-A", "--kubeconfig", &kubeconfig], "").stdout).unwrap();
    assert!(printed.contains("has the key $serde_json::private::RawValue"), "{printed}");
    let delete = http::Request::delete("/apis/kuadrant.io/v1/namespaces/shop/authpolicies/b").body(Vec::new());
    env.cluster.client().request_text(delete.unwrap()).await.unwrap();
    env.assert_no_more_writes(AUTH).await;
    assert_calm(&controller);
}

#[tokio::test]
async fn an_istio_that_cannot_reload_gets_the_filter_without_that() {
    let env = TestEnv::without(&["WasmPlugin"]).await;
    let plugins = Resource::new("extensions.istio.io", "v1alpha1", "WasmPlugin", "wasmplugins");
    env.install_with_field(plugins, "failStrategy", json!({"type": "string", "enum": ["FAIL_CLOSE", "FAIL_OPEN"]}))
        .await;
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.apply(&[&shop("istio"), &limit("a", 1)]).await;
    env.active("RateLimitPolicy shop/a").await;
    assert_eq!(env.get(PLUGIN).await["spec"].get("failStrategy"), None);
}

#[tokio::test]
async fn the_status_names_the_extension_policy_that_switches_the_filter_off() {
    const THEIRS: &str = "EnvoyExtensionPolicy shop/a";
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let theirs = |spec: &str| object("gateway.envoyproxy.io/v1alpha1", "EnvoyExtensionPolicy", "a", spec);
    let on = |target: &str| format!("targetRefs: [{{group: gateway.networking.k8s.io, {target}}}]");
    env.apply(&[&shop("envoy"), &theirs(&on("kind: Gateway, name: gw")), &auth("a", "true"), &auth("b", "true")]).await;
    env.phase(A, Phase::Scheduled, "the older EnvoyExtensionPolicy shop/a holds Gateway shop/gw").await;
    env.patch("HTTPRoute shop/a", yaml("metadata: {labels: {team: one}}")).await;

    let on_route = on("kind: HTTPRoute, name: a");
    let module = "wasm: [{code: {type: Image, image: {url: example.com/theirs}}}]";
    for (spec, filter_override) in [
        (on("kind: Gateway, name: gw, sectionName: web"), [true, true]),
        (format!("{on_route}, mergeType: StrategicMerge, {module}"), [true, false]),
        (format!("{on_route}, mergeType: StrategicMerge"), [false, false]),
        ("targetSelectors: [{kind: HTTPRoute, matchLabels: {team: one}}]".into(), [true, false]),
    ] {
        env.delete(THEIRS).await;
        env.active(A).await;
        env.apply(&[&theirs(&spec)]).await;
        env.barrier(AUTH).await;
        for (policy, is_off) in [A, B].into_iter().zip(filter_override) {
            let (phase, because) =
                if is_off { (Phase::Scheduled, "does not run: shop/a") } else { (Phase::ActiveProtect, "") };
            env.phase(policy, phase, because).await;
        }
        let kubeconfig = env.cluster.kubeconfig().display().to_string();
        let answer = crate::test_env::said(
            &["explain", "--request", "https://web.test/a", "-A", "--kubeconfig", &kubeconfig],
            "",
        );
        assert_eq!(answer.contains("does not run"), filter_override[0], "{answer}");
    }

    // A tenant's selector has no grant here, though Envoy Gateway reports on it for the tenant's own route.
    env.delete(THEIRS).await;
    let everywhere = theirs("targetSelectors: [{kind: HTTPRoute, matchLabels: {team: one}, namespaces: {from: All}}]");
    let evil = "{apiVersion: v1, kind: Namespace, metadata: {name: evil}}";
    env.apply(&[evil, &everywhere.replace("namespace: shop", "namespace: evil")]).await;
    let ours = env.until("EnvoyExtensionPolicy shop/kuadrant-gw", |found| found["status"].is_object()).await;
    env.patch("EnvoyExtensionPolicy evil/a", json!({"status": ours["status"]})).await;
    env.barrier(AUTH).await;
    env.active(A).await;
}

#[tokio::test]
async fn an_istio_gateway_by_hand_needs_a_labelled_pod_and_a_listener_set_gets_its_auth() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    let by_hand =
        "addresses: [{type: Hostname, value: ingress}], allowedListeners: {namespaces: {from: Same}}, listeners:";
    let listeners = "parentRef: {name: gw}, listeners: [{name: team, hostname: team.test, port: 80, protocol: HTTP}]";
    let set = object("gateway.networking.k8s.io/v1", "ListenerSet", "team", listeners);
    let on_set = route("a").replace("{name: gw}", "{kind: ListenerSet, name: team}");
    let all = auth("a", "true").replace("kind: HTTPRoute, name: a", "kind: Gateway, name: gw");
    env.apply(&[BASE, &gateway("gw", "istio", &["web:tls"]).replace("listeners:", by_hand), &set, &on_set, &all]).await;
    env.phase(A, Phase::Scheduled, "has the label gateway.networking.k8s.io/gateway-name=gw").await;

    let pod = object("v1", "Pod", "ingress", "containers: [{name: proxy, image: proxy}]");
    env.apply(&[&pod.replace("shop}", "shop, labels: {gateway.networking.k8s.io/gateway-name: gw}}")]).await;
    env.phase(A, Phase::ActiveProtect, r#"listener "web" and 1 other place"#).await;
    let request = crate::shim::Request { host: "team.test".into(), ..crate::shim::Request::get("/a") };
    assert!(request.auth(&env.filter().await).unwrap().starts_with("statute-"));
}

#[tokio::test]
async fn a_wildcard_tls_listener_refuses_the_hosts_of_a_narrower_one() {
    let env = TestEnv::new().await;
    let _controller = env.start(AUTH, &[]).await;
    for (class, patches, pointer, expected) in [
        (
            "istio",
            "EnvoyFilter",
            "/spec/configPatches/1/patch/value/typed_config/default_source_code/inline_string",
            r#"[\"443\"] = {\"web.test\"}"#,
        ),
        ("envoy", "EnvoyPatchPolicy", "/spec/jsonPatches/1/operation/value/domains", r#"["web.test"]"#),
    ] {
        let listeners = gateway("gw", class, &["web:tls", "wild:tls"]).replace("wild.test", "'*.test'");
        env.apply(&[BASE, &listeners, &route("a"), &auth("a", "true")]).await;
        let has_patch =
            |found: &Value| found.pointer(pointer).is_some_and(|patch| patch.to_string().contains(expected));
        env.until(&format!("{patches} shop/kuadrant-auth-gw"), has_patch).await;
    }
}

impl TestEnv {
    /// Installs a CRD that admits anything, but has a schema for one field of the spec.
    async fn install_with_field(&self, resource: Resource, field: &str, schema: Value) {
        let open = |name: &str, schema| json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {name: schema}});
        let mut definition = statute_devcluster::permissive_crd(resource);
        definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = open("spec", open(field, schema));
        self.cluster.define(definition).await.unwrap();
    }

    /// The test's own JSON trees could not hold such an object.
    async fn create_verbatim(&self, path: &str, manifest: String) {
        let request =
            http::Request::post(path).header("content-type", "application/yaml").body(manifest.into()).unwrap();
        self.cluster.client().request_text(request).await.unwrap();
    }
}
