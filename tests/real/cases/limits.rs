//! What limits count, and what happens when they cannot.

use serde_json::json;
use statute_devcluster::client::get;
use statute_status::Phase;

use crate::{
    manifests::{limit, policy},
    rig::{HOST, Rig},
    routes::{guard, route},
    stack::{Backend, Provider, Stack},
    test_env::RATE_LIMIT,
};

pub(crate) async fn each_limit_fails_alone(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let limits = "limits: {
        everyone: {rates: [{limit: 2, window: 1h}]},
        keyed: {rates: [{limit: 10, window: 1h}], when: [{predicate: \"request.headers['x-key'] != ''\"}]},
        counted: {rates: [{limit: 10, window: 1h}], counters: [{expression: \"request.headers['x-key']\"}]},
        typo: {rates: [{limit: 0, window: 1h}], when: [{predicate: \"request.methd != 'PUT'\"}]}}";
    stack.serve(&[&route("alone", "web", ""), &policy(RATE_LIMIT, "alone", "HTTPRoute/alone", limits)]).await;
    stack.env.phase("RateLimitPolicy shop/alone", Phase::ActiveProtect, "request.methd, an attribute that Envoy").await;
    assert_eq!(stack.statuses(&get(HOST, "/")).await, [200, 200, 429, 429]);
}

pub(crate) async fn every_form_of_literal_means_what_it_says(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let literals = [
        (r"'''it's'''", "it's"),
        (r#""""say "hi" """"#, r#"say "hi""#),
        (r#"'a\"b'"#, r#"a"b"#),
        (r#""c\'d""#, "c'd"),
        (r"r'e\d'", r"e\d"),
        (r"string(b'''f'g''')", "f'g"),
        (r"'\X68\151'", "hi"),
    ];
    let limits = literals.iter().enumerate().map(|(index, (literal, _))| {
        let predicate = format!("request.headers['x-text'] == ({literal}).trim()");
        (format!("l{index}"), json!({"rates": [{"limit": 1, "window": "1h"}], "when": [{"predicate": predicate}]}))
    });
    let limits = format!("limits: {}", json!(limits.collect::<serde_json::Map<_, _>>()));
    stack.serve(&[&route("texts", "web", ""), &policy(RATE_LIMIT, "texts", "HTTPRoute/texts", &limits)]).await;
    stack.env.active("RateLimitPolicy shop/texts").await;
    for (literal, text) in literals {
        assert_eq!(stack.statuses(&get(HOST, "/").header("x-text", text)).await, [200, 429], "{literal}");
    }
}

pub(crate) async fn ipv6_callers_have_counters_of_their_own(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    // Both gateways listen on IPv4 alone here, so the caller's address comes from a proxy in front that Envoy trusts.
    let limits =
        "limits: {address: {rates: [{limit: 1, window: 1h}], counters: [{expression: source.remote_address}]}}";
    stack.trust_forwarded_for().await;
    stack.serve(&[&route("six", "web", ""), &policy(RATE_LIMIT, "six", "HTTPRoute/six", limits)]).await;
    for caller in ["2001:db8::1", "2001:db8::2", "192.0.2.7"] {
        assert_eq!(stack.statuses(&get(HOST, "/").header("x-forwarded-for", caller)).await, [200, 429], "{caller}");
    }
}

pub(crate) async fn a_silent_backend_gives_its_failure_mode(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let [guarded, limited] =
        ["guarded", "limited"].map(|name| route(name, "web", &format!("path: {{value: /{name}}}")));
    stack.serve(&[&guarded, &limited, &guard("guarded", ""), &limit("limited", 0)]).await;
    stack.env.active("RateLimitPolicy shop/limited").await;
    for (path, refused) in [("/guarded", 401), ("/limited", 429)] {
        assert_eq!(stack.send(&get(HOST, path)).await.status, refused, "{path}");
    }
    for (backend, path, silent, answering) in
        [(Backend::Authorino, "/guarded", 500, 200), (Backend::Limitador, "/limited", 200, 429)]
    {
        let call = get(HOST, path).keyed();
        assert_eq!(Box::pin(stack.while_stopped(backend, stack.send(&call))).await.status, silent, "{path}");
        stack.until(&call, answering).await;
    }
}

impl Stack {
    async fn trust_forwarded_for(&self) {
        let patch = match self.provider {
            Provider::Istio => crate::manifests::object(
                "networking.istio.io/v1alpha3",
                "EnvoyFilter",
                "forwarded-for",
                "configPatches: [{applyTo: NETWORK_FILTER, match: {context: GATEWAY, listener: {filterChain: {filter: {name: envoy.filters.network.http_connection_manager}}}},
                  patch: {operation: MERGE, value: {typed_config: {xff_num_trusted_hops: 1,
                    '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager}}}}]",
            ),
            Provider::EnvoyGateway => crate::manifests::object(
                "gateway.envoyproxy.io/v1alpha1",
                "EnvoyPatchPolicy",
                "forwarded-for",
                "targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: gw}, type: JSONPatch,
                 jsonPatches: [{type: type.googleapis.com/envoy.config.listener.v3.Listener, name: shop/gw/web,
                   operation: {op: add, path: /default_filter_chain/filters/0/typed_config/xff_num_trusted_hops, value: 1}}]",
            ),
        };
        self.env.apply(&[&patch]).await;
    }
}
