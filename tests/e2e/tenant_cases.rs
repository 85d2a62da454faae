//! What requests must get on a Gateway that tenants share. These run on the gateways' stand-in, and on the real gateways.

use statute_devcluster::{IdentityProvider, client::get};
use statute_status::Phase;

use crate::{
    hostile::{self, ABUSES},
    manifests::{limit, object, policy},
    rig::{HOST, Rig},
    routes::{KEY_RULE, guard, listener, route},
    test_env::{AUTH, OIDC, RATE_LIMIT},
};

pub(crate) async fn a_listener_set_stands_between_its_gateway_and_its_listeners(rig: &impl Rig) {
    let names = ["one", "two", "three"];
    let listeners = names.map(|name| listener(&format!("{name} {name}.example.com 80"))).join(", ");
    let set = object(
        "gateway.networking.k8s.io/v1",
        "ListenerSet",
        "team",
        &format!("parentRef: {{name: gw}}, listeners: [{listeners}]"),
    );
    let [one, two, three] =
        names.map(|name| route(name, name, "").replace("{name: gw,", "{kind: ListenerSet, name: team,"));
    let answer = |name: &str, target, code| {
        policy(AUTH, name, target, &format!("rules: {{{KEY_RULE}, response: {{unauthenticated: {{code: {code}}}}}}}"))
    };
    let policies = [
        answer("gateway", "Gateway/gw", 410),
        answer("set", "ListenerSet/team", 411),
        answer("listener", "ListenerSet/team#two", 412),
        answer("route", "HTTPRoute/three", 413),
        policy(RATE_LIMIT, "set", "ListenerSet/team#one", "limits: {set: {rates: [{limit: 2, window: 1h}]}}"),
    ];
    rig.gateway(&["web www.example.com 80"]).await;
    let routes = [set, one, two, three, route("own", "web", "")];
    rig.serve(&routes.iter().chain(&policies).map(String::as_str).collect::<Vec<_>>()).await;
    let at = |name: &str| get(&format!("{name}.example.com"), "/");
    rig.until(&at("three").keyed(), 200).await;
    rig.expect(&[(get(HOST, "/"), 410), (at("one"), 411), (at("two"), 412), (at("three"), 413)]).await;
    assert_eq!(rig.statuses(&at("one").keyed()).await, [200, 429]);
    rig.env().phase("AuthPolicy shop/set", Phase::ActiveProtect, "overridden by shop/listener").await;

    let overriding = answer("gateway", "Gateway/gw", 410).replace("rules: {", "overrides: {rules: {");
    rig.env().apply(&[&overriding.replace("410}", "410}}")]).await;
    for name in ["two", "three"] {
        rig.until(&at(name), 410).await;
    }
    rig.env().phase("AuthPolicy shop/listener", Phase::Overridden, "shop/gateway").await;
    rig.env().delete("ListenerSet shop/team").await;
    rig.env().phase("AuthPolicy shop/set", Phase::Unscheduled, "ListenerSet shop/team").await;
}

pub(crate) async fn a_tenant_past_its_share_is_denied_and_its_neighbour_is_served(rig: &impl Rig) {
    let env = rig.env();
    rig.gateway(&["web * 80"]).await;
    env.apply(&["{apiVersion: v1, kind: Namespace, metadata: {name: evil}}"]).await;
    for (name, abuse) in [("rates", 1), ("surplus", 1), ("matches", 5), ("more", 5)] {
        for object in ABUSES[abuse].1(name) {
            env.cluster.apply(&object).await.unwrap();
        }
    }
    for policy in ["RateLimitPolicy evil/surplus", "AuthPolicy evil/more"] {
        env.phase(policy, Phase::Pending, "the namespace evil needs").await;
    }
    env.apply(&[
        &route("late", "web www.example.com", ""),
        &guard("late", ""),
        &limit("late", 1)
            .replace("limits: {late: {", "limits: {late: {when: [{predicate: \"'x-api-key' in request.headers\"}], "),
    ])
    .await;
    for policy in ["RateLimitPolicy shop/late", "AuthPolicy shop/late"] {
        env.active(policy).await;
    }
    rig.until(&get(HOST, "/"), 401).await;
    assert_eq!(rig.statuses(&get(HOST, "/").keyed()).await, [200, 429]);
    rig.expect(&[(get(hostile::HOST, "/more/0"), 500)]).await;
    env.delete_all(&[AUTH, RATE_LIMIT, "HTTPRoute"], &["evil"], "").await;
}

/// The OIDC controller must be running.
pub(crate) async fn no_tenant_gets_a_caller_past_a_gateways_login(rig: &impl Rig) {
    let (env, provider) = (rig.env(), IdentityProvider::start().await.unwrap());
    let issuer = provider.issuer();
    let claims = format!("overrides: {{iss: {{value: '{issuer}'}}, aud: {{value: office}}}}");
    let rules = format!(
        "rules: {{authentication: {{anyone: {{anonymous: {{}}, {claims}}}}}, response: {{success: {{headers: {{x-team: {{plain: {{value: ours}}}}}}}}}}}}"
    );
    let team = |name: &str| {
        let own = route(name, "web", &format!("path: {{value: /{name}}}"));
        format!("{own}\n---\n{}", policy(AUTH, name, &format!("HTTPRoute/{name}"), &rules))
    };
    rig.gateway(&["web www.example.com 80"]).await;
    rig.serve(&[
        "{apiVersion: v1, kind: Namespace, metadata: {name: evil}}",
        &team("own"),
        &team("tenant").replace("namespace: shop", "namespace: evil"),
        &policy(OIDC, "staff", "Gateway/gw#web", &format!("provider: {{issuerURL: '{issuer}', clientID: office}}")),
    ])
    .await;
    env.active("OIDCPolicy shop/staff").await;
    env.phase(
        "AuthPolicy evil/tenant",
        Phase::ActiveProtect,
        "could supply the claims that the OIDCPolicy shop/staff checks",
    )
    .await;
    rig.until(&get(HOST, "/tenant"), 302).await;
    rig.expect(&[(get(HOST, "/own"), 200)]).await;
    // A cache would give the first caller's identity to all.
    let cached = format!(
        "rules: {{authentication: {{cached: {{jwt: {{issuerUrl: '{issuer}'}}, cache: {{key: {{value: all}}}}}}}}}}"
    );
    env.apply(&[&policy(AUTH, "tenant", "HTTPRoute/tenant", &cached).replace("namespace: shop", "namespace: evil")])
        .await;
    env.phase("AuthPolicy evil/tenant", Phase::Scheduled, "of evil/tenant could supply the claims").await;
    env.delete_all(&[OIDC, AUTH, "HTTPRoute"], &["evil"], "").await;
    env.delete("OIDCPolicy shop/staff").await;
}

/// The auth controller must have `--confine-secrets`.
pub(crate) async fn a_policy_uses_only_the_secrets_that_are_granted_to_it(rig: &impl Rig) {
    let env = rig.env();
    let secret = |place: &str, grant: &str| {
        let (namespace, name) = place.split_once('/').unwrap();
        let labels = format!(
            "{{authorino.kuadrant.io/managed-by: authorino, audience: all, secrets.statute.kuadrant.io/{grant}: 'true'}}"
        );
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, namespace: {namespace}, labels: {labels}}}, stringData: {{api_key: {name}}}}}"
        )
    };
    let secrets = [
        secret("kuadrant-system/granted", "shop"),
        secret("shop/own", "shop"),
        secret("kuadrant-system/theirs", "other"),
        secret("default/far", "default"),
    ];
    env.apply(&secrets.each_ref().map(String::as_str)).await;
    let everywhere = guard("keys", "").replace("apiKey: {", "apiKey: {allNamespaces: true, ");
    let send = |name| {
        let call = format!(
            "{{when: [{{predicate: 'false'}}], http: {{url: 'http://127.0.0.1:1', sharedSecretRef: {{name: {name}, key: api_key}}}}}}"
        );
        guard("named", &format!("metadata: {{leak: {call}}}"))
    };
    rig.gateway(&["web * 80"]).await;
    let [keys, named] = ["keys", "named"].map(|name| route(name, "web", &format!("path: {{value: /{name}}}")));
    rig.serve(&[&keys, &named, &everywhere, &send("granted")]).await;
    let with = |path, key: &str| get(HOST, path).header("x-api-key", key);
    rig.until(&with("/keys", "own"), 200).await;
    let table =
        [("/keys", "granted", 200), ("/keys", "theirs", 401), ("/keys", "far", 401), ("/named", "granted", 200)];
    rig.expect(&table.map(|(path, key, status)| (with(path, key), status))).await;

    for change in [send("theirs"), format!("{}\n---\n{}", send("granted"), secret("kuadrant-system/granted", "other"))]
    {
        env.apply(&[&change]).await;
        env.phase("AuthPolicy shop/named", Phase::Scheduled, "lacks the label secrets.statute.kuadrant.io/shop=true")
            .await;
        rig.until(&with("/named", "granted"), 500).await;
    }
    rig.until(&with("/keys", "granted"), 401).await;

    // Nor does a policy keep a Secret by being broken.
    env.apply(&[&secret("kuadrant-system/granted", "shop")]).await;
    env.active("AuthPolicy shop/named").await;
    env.apply(&[&send("granted").replace("'false'", "typo")]).await;
    env.phase("AuthPolicy shop/named", Phase::Rejected, "typo").await;
    rig.until(&with("/named", "granted"), 200).await;
    env.apply(&[&secret("kuadrant-system/granted", "other")]).await;
    rig.until(&with("/named", "granted"), 500).await;
    for name in ["kuadrant-system/granted", "shop/own", "kuadrant-system/theirs", "default/far"] {
        env.delete(&format!("Secret {name}")).await;
    }
}
