//! What concerns one gateway alone.

use serde_json::json;
use statute_devcluster::client::get;
use statute_status::Phase;

use crate::{
    manifests::{object, policy},
    rig::{HOST, Rig},
    routes::{KEY_RULE, any_route, guard, listener, route, rule},
    stack::Stack,
    test_env::AUTH,
};

const A: &str = "AuthPolicy shop/a";

pub(crate) async fn another_extension_policy_shows_in_the_status(stack: &Stack) {
    const THEIRS: &str = "EnvoyExtensionPolicy shop/theirs";
    let theirs = |target: &str, rest: &str| {
        let spec = format!("targetRefs: [{{group: gateway.networking.k8s.io, {target}}}], {rest}");
        object("gateway.envoyproxy.io/v1alpha1", "EnvoyExtensionPolicy", "theirs", &spec)
    };
    let module = format!(
        "wasm: [{{rootID: kuadrant_wasm_shim, code: {{type: Image, image: {{url: '{}'}}}}, config: {{services: {{}}, actionSets: []}}}}]",
        crate::servers::IMAGE
    );
    let on_route = "kind: HTTPRoute, name: a";
    stack.gateway(&["web * 80"]).await;
    stack.serve(&[&route("a", "web", ""), &guard("a", "")]).await;
    for switching_off in [
        theirs("kind: Gateway, name: gw, sectionName: web", ""),
        theirs(on_route, ""),
        theirs(on_route, &format!("mergeType: StrategicMerge, {module}")),
    ] {
        stack.serve(&[&switching_off]).await;
        stack.env.phase(A, Phase::Scheduled, "so the filter does not run: shop/theirs").await;
        stack.until(&get(HOST, "/"), 200).await;
        stack.env.delete(THEIRS).await;
        stack.env.active(A).await;
        stack.until(&get(HOST, "/"), 401).await;
    }
    stack.serve(&[&theirs(on_route, "mergeType: StrategicMerge")]).await;
    stack.env.active(A).await;
    stack.expect(&[(get(HOST, "/"), 401)]).await;

    // Ours is made again, and is then the younger. Of two that were made in one second, `a` comes first.
    stack.env.delete(THEIRS).await;
    stack.env.apply(&[&theirs("kind: Gateway, name: gw", "").replace("theirs", "a")]).await;
    stack.env.delete("EnvoyExtensionPolicy shop/kuadrant-gw").await;
    stack.env.phase(A, Phase::Scheduled, "the older EnvoyExtensionPolicy shop/a holds Gateway shop/gw").await;
    stack.until(&get(HOST, "/"), 200).await;
}

pub(crate) async fn a_cookie_filter_opens_no_wider_rule(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let filter = |name, spec| object("gateway.envoyproxy.io/v1alpha1", "HTTPRouteFilter", name, spec);
    let using = |name: &str| {
        let reference = format!("{{group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: {name}}}");
        route(name, "web", &format!("path: {{value: /{name}}}"))
            .replace("filters: [", &format!("filters: [{{type: ExtensionRef, extensionRef: {reference}}}, "))
    };
    let cookie = filter("beta", "matches: [{cookies: [{name: beta, value: '1'}]}]");
    let plain = filter("health", "directResponse: {statusCode: 204}");
    stack.serve(&[&cookie, &plain, &using("beta"), &using("health"), &route("a", "web", ""), &guard("a", "")]).await;
    assert_eq!(stack.send(&get(HOST, "/beta").keyed()).await.echoed("x-rule").as_deref(), Some("a"));
    stack.expect(&[(get(HOST, "/beta"), 401), (get(HOST, "/health"), 204)]).await;
}

/// The filter cannot see the cookie, and tells the two rules apart by the section name in the route's metadata.
pub(crate) async fn a_rule_that_takes_a_cookie_rules_place_keeps_its_auth(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let spec = "matches: [{cookies: [{name: beta, value: '1'}]}]";
    let cookie = object("gateway.envoyproxy.io/v1alpha1", "HTTPRouteFilter", "beta", spec);
    let filter =
        "{type: ExtensionRef, extensionRef: {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: beta}}";
    let named = |name: &str| crate::routes::named(name, &rule(name, "", 80));
    let (beta, main) = (named("beta").replace("filters: [", &format!("filters: [{filter}, ")), named("main"));
    let policy = policy(AUTH, "a", "HTTPRoute/a#main", &format!("rules: {{{KEY_RULE}}}"));
    stack.serve(&[&cookie, &any_route("HTTPRoute", "a", "web", &format!("{beta}, {main}")), &policy]).await;
    let with_cookie = get(HOST, "/").header("cookie", "beta=1");
    stack.expect(&[(with_cookie.clone(), 200), (get(HOST, "/"), 401)]).await;

    stack.set_running(AUTH, false).await;
    stack.env.apply(&[&any_route("HTTPRoute", "a", "web", &main)]).await;
    stack.until(&with_cookie, 401).await;
    stack.expect(&[(get(HOST, "/"), 401), (get(HOST, "/").keyed(), 200)]).await;
    stack.set_running(AUTH, true).await;
}

pub(crate) async fn a_pod_without_the_label_shows_in_the_status(stack: &Stack) {
    let address = "addresses: [{type: Hostname, value: manual-istio.shop.svc.cluster.local}]";
    let spec = format!("gatewayClassName: istio, {address}, listeners: [{}]", listener("web * 80"));
    let gateway = object("gateway.networking.k8s.io/v1", "Gateway", "manual", &spec);
    stack.serve(&[&gateway, &route("a", "web", "").replace("name: gw", "name: manual"), &guard("a", "")]).await;
    let envoy = stack.envoy("shop/manual", &json!({"app": "manual"})).await;
    stack.until(&get(HOST, "/"), 200).await;
    stack.env.phase(A, Phase::Scheduled, "none in its namespace has the label").await;

    drop(envoy);
    let _envoy = stack.envoy("shop/manual", &json!({"app": "manual", crate::istio::LABEL: "manual"})).await;
    stack.env.active(A).await;
    stack.until(&get(HOST, "/"), 401).await;
}

/// The recipe in `docs/authpolicy.md`.
pub(crate) async fn a_preflight_passes_by_the_recipe(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let cors = "{type: CORS, cors: {allowOrigins: ['https://app.example.com'], allowMethods: [POST], allowHeaders: [x-api-key]}}";
    let api = rule("api", "", 80)
        .replace("{matches", "{name: api, matches")
        .replace("filters: [", &format!("filters: [{cors}, "));
    let present = ["origin", "access-control-request-method"]
        .map(|name| format!("{{name: {name}, type: RegularExpression, value: .+}}"));
    let preflight = rule("preflight", &format!("method: OPTIONS, headers: [{}]", present.join(", ")), 80)
        .replace("filters: [", &format!("filters: [{cors}, "));
    let policy = policy(AUTH, "a", "HTTPRoute/a#api", &format!("rules: {{{KEY_RULE}}}"));
    let asking = |origin| {
        get(HOST, "/").method("OPTIONS").header("origin", origin).header("access-control-request-method", "POST")
    };

    stack.serve(&[&any_route("HTTPRoute", "a", "web", &api), &policy]).await;
    stack.expect(&[(asking("https://app.example.com"), 401)]).await;
    stack.serve(&[&any_route("HTTPRoute", "a", "web", &format!("{api}, {preflight}"))]).await;
    let reply = stack.send(&asking("https://app.example.com")).await;
    assert_eq!(
        (reply.status, &reply.headers["access-control-allow-origin"]),
        (200, &"https://app.example.com".parse().unwrap())
    );
    for call in [asking("https://app.example.com"), asking("https://other.test"), get(HOST, "/").method("OPTIONS")] {
        assert_eq!(stack.send(&call).await.echoed("host"), None, "{call:?} reaches the backend");
    }
    stack.expect(&[(get(HOST, "/").method("POST"), 401)]).await;
}

pub(crate) async fn a_crashed_module_is_reloaded(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    stack.serve(&[&route("a", "web", ""), &guard("a", "")]).await;
    stack.expect(&[(get(HOST, "/").header("x-text", [0xE9]), 503)]).await;
    stack.until(&get(HOST, "/").keyed(), 200).await;
    stack.expect(&[(get(HOST, "/"), 401)]).await;
}
