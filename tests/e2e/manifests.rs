//! Small manifests, all in the namespace `shop`.

use crate::test_env::{AUTH, RATE_LIMIT, TLS, TOKENS};

/// The namespace, the two classes, and the issuer.
pub(crate) const BASE: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: istio}, spec: {controllerName: istio.io/gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: envoy}, spec: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}}
";

pub(crate) const ISSUER: &str =
    "{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: ca, namespace: shop}, spec: {selfSigned: {}}}";

pub(crate) const AUTHORINO: &str = "Authorino kuadrant-system/authorino";
pub(crate) const LIMITADOR: &str = "Limitador kuadrant-system/limitador";

pub(crate) fn object(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, namespace: shop}}, spec: {{{spec}}}}}"
    )
}

/// A Gateway whose listeners each terminate TLS for `<listener>.test`. Each is given as `<name>:<secret>,<secret>`.
pub(crate) fn gateway(name: &str, class: &str, listeners: &[&str]) -> String {
    let listener = |listener: &&str| {
        let (name, secrets) = listener.split_once(':').unwrap();
        let secrets: Vec<_> = secrets.split(',').map(|secret| format!("{{name: {secret}}}")).collect();
        format!(
            "{{name: {name}, hostname: {name}.test, port: 443, protocol: HTTPS, tls: {{certificateRefs: [{}]}}}}",
            secrets.join(", ")
        )
    };
    let listeners: Vec<_> = listeners.iter().map(listener).collect();
    object(
        "gateway.networking.k8s.io/v1",
        "Gateway",
        name,
        &format!("gatewayClassName: {class}, listeners: [{}]", listeners.join(", ")),
    )
}

/// A route on the Gateway `gw` that takes `/<name>`.
pub(crate) fn route(name: &str) -> String {
    object(
        "gateway.networking.k8s.io/v1",
        "HTTPRoute",
        name,
        &format!("parentRefs: [{{name: gw}}], rules: [{{matches: [{{path: {{value: /{name}}}}}]}}]"),
    )
}

/// [`BASE`], the Gateway `gw` of a class, and the routes `a` and `b`.
pub(crate) fn shop(class: &str) -> String {
    [BASE.into(), gateway("gw", class, &["web:web-tls"]), route("a"), route("b")].join("\n---\n")
}

/// `target` is `<kind>/<name>` or `<kind>/<name>#<section>`.
pub(crate) fn policy(kind: &str, name: &str, target: &str, body: &str) -> String {
    let target = target.replace('/', ", name: ").replace('#', ", sectionName: ");
    object(
        &statute::KINDS.iter().find(|known| known.resource.kind == kind).unwrap().resource.api_version(),
        kind,
        name,
        &format!("targetRef: {{group: gateway.networking.k8s.io, kind: {target}}}, {body}"),
    )
}

/// A policy named after its route, with one limit of that name.
pub(crate) fn limit(route: &str, most: u32) -> String {
    policy(
        RATE_LIMIT,
        route,
        &format!("HTTPRoute/{route}"),
        &format!("limits: {{{route}: {{rates: [{{limit: {most}, window: 1m}}]}}}}"),
    )
}

pub(crate) fn tokens(route: &str, most: u32) -> String {
    limit(route, most).replace(&format!("v1, kind: {RATE_LIMIT}"), &format!("v1alpha1, kind: {TOKENS}"))
}

/// A policy named after its route, which allows what `predicate` does.
pub(crate) fn auth(route: &str, predicate: &str) -> String {
    let check = format!("{{patternMatching: {{patterns: [{{predicate: {predicate:?}}}]}}}}");
    policy(AUTH, route, &format!("HTTPRoute/{route}"), &format!("rules: {{authorization: {{check: {check}}}}}"))
}

pub(crate) fn tls(name: &str, target: &str, duration: &str) -> String {
    policy(TLS, name, &format!("Gateway/{target}"), &format!("issuerRef: {{name: ca}}, duration: {duration}"))
}

/// Limitador's entries, each as `<namespace> <name> <max_value>`.
pub(crate) fn entries(limitador: &serde_json::Value) -> Vec<String> {
    let entries = limitador["spec"]["limits"].as_array().into_iter().flatten();
    entries
        .map(|entry| {
            format!(
                "{} {} {}",
                entry["namespace"].as_str().unwrap(),
                entry["name"].as_str().unwrap_or("-"),
                entry["max_value"]
            )
        })
        .collect()
}
