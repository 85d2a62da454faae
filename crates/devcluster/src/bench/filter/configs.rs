//! Envoy's configuration for routes that each have their own auth and one limit, by each means.

use std::{net::SocketAddr, path::Path, sync::Arc};

use serde_json::{Value, json};
use statute_devcluster::envoy::{cluster, connection_manager, socket_address, tls_socket, wasm_filter};
use statute_filter_core::{
    Expression,
    config::{Backend, Config, FORMAT, Naming, Share},
    table::{Action, Auth, Limit, Limits, Listener, Match, PathMatch, Route, Table, Unit, pack},
};
use statute_object::Digest;

pub(super) const HOST: &str = "www.example.com";
const BACKENDS: &str = "backends";
const LIMIT: &str = "limit.per_user__0a1b2c3d";
const COUNTER: &str = "request.headers['x-user']";

/// What does the auth and the limit.
#[derive(Clone, Copy, Debug)]
pub(super) enum Means<'a> {
    /// Envoy's `ext_authz` and `ratelimit` filters.
    Envoy,
    Statute(&'a Path),
    /// The same, with the limit on tokens.
    Tokens(&'a Path),
    Shim(&'a Path),
}

pub(super) fn path(route: usize) -> String {
    format!("/route-{route}")
}

fn auth_config(route: usize) -> String {
    format!("statute-{}", Digest::of(&route))
}

/// The listener comes from a file, so that it can be replaced.
pub(super) fn bootstrap(listeners: &Path, echo: SocketAddr, backends: SocketAddr) -> Value {
    json!({
        "node": {"id": "bench", "cluster": "bench"},
        "dynamic_resources": {"lds_config": {"path_config_source": {"path": listeners}}},
        "static_resources": {"clusters": [cluster("echo", echo, false), cluster(BACKENDS, backends, true)]},
    })
}

/// The routes have Istio's names, and come from a file of their own, as they do from a gateway.
pub(super) fn routes(count: usize, means: Means<'_>) -> Value {
    let route = |route| {
        let mut action = json!({"cluster": "echo"});
        let mut per_filter = json!({});
        if let Means::Envoy = means {
            let entries = [
                json!({"generic_key": {"descriptor_key": LIMIT, "descriptor_value": "1"}}),
                json!({"request_headers": {"descriptor_key": COUNTER, "header_name": "x-user"}}),
            ];
            action = json!({"cluster": "echo", "rate_limits": [{"actions": entries}]});
            per_filter = json!({"auth": {
                "@type": "type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute",
                "check_settings": {"context_extensions": {"host": auth_config(route)}},
            }});
        }
        json!({"name": format!("shop.route-{route}.0"), "match": {"path_separated_prefix": path(route)}, "route": action, "typed_per_filter_config": per_filter})
    };
    let hosts =
        [json!({"name": format!("{HOST}:80"), "domains": [HOST], "routes": (0..count).map(route).collect::<Value>()})];
    json!({"resources": [{"@type": "type.googleapis.com/envoy.config.route.v3.RouteConfiguration", "name": "routes", "virtual_hosts": hosts}]})
}

/// `tls` is the folder with a certificate.
pub(super) fn listeners(address: SocketAddr, routes: &Path, filters: &[Value], tls: Option<&Path>) -> Value {
    let rds = json!({"route_config_name": "routes", "config_source": {"path_config_source": {"path": routes}}});
    json!({"resources": [{
        "@type": "type.googleapis.com/envoy.config.listener.v3.Listener",
        "name": "web",
        "address": socket_address(address),
        "filter_chains": [{"transport_socket": tls.map(tls_socket), "filters": [connection_manager(("rds", rds), filters)]}],
    }]})
}

pub(super) fn filters(count: usize, means: Means<'_>, sequence: u64) -> anyhow::Result<Vec<Value>> {
    let wasm = |module, config: &Value| vec![json!({"name": "wasm", "typed_config": wasm_filter(module, config)})];
    let service = json!({"envoy_grpc": {"cluster_name": BACKENDS}, "timeout": "10s"});
    Ok(match means {
        Means::Statute(module) => wasm(module, &serde_json::to_value(statute(count, sequence, Unit::Requests)?)?),
        Means::Tokens(module) => wasm(module, &serde_json::to_value(statute(count, sequence, Unit::Tokens)?)?),
        Means::Shim(module) => wasm(module, &shim(count)),
        Means::Envoy => vec![
            json!({"name": "limits", "typed_config": {
                "@type": "type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit",
                "domain": "shop/route", "timeout": "10s", "failure_mode_deny": true, "rate_limit_service": {"grpc_service": service},
            }}),
            json!({"name": "auth", "typed_config": {
                "@type": "type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz", "grpc_service": service,
            }}),
        ],
    })
}

fn statute(count: usize, sequence: u64, unit: Unit) -> anyhow::Result<Config> {
    let share = |action: &dyn Fn(usize) -> Action| {
        let route = |route| Route {
            object: format!("HTTPRoute shop/route-{route}").into(),
            rule: "rule-1".into(),
            envoy_name: format!("shop.route-{route}.0"),
            hosts: vec![HOST.into()],
            r#match: Match { path: PathMatch::Prefix(path(route)), ..Match::default() },
            actions: Some(route),
            ..Route::default()
        };
        let table = Table {
            listeners: vec![Listener {
                name: "web".into(),
                hostname: "*".into(),
                ports: vec![80],
                ..Listener::default()
            }],
            routes: (0..count).map(route).collect(),
            actions: (0..count).map(|route| vec![Arc::new(action(route))]).collect(),
        };
        anyhow::Ok(Share { sequence, table: pack(&serde_json::to_vec(&table)?).into() })
    };
    let name = |route| format!("shop/route-{route}");
    let auth = |route| {
        Action::Auth(Auth { config: auth_config(route).into(), policies: vec![name(route)], ..Auth::default() })
    };
    let limits = |route| {
        let limit = Limit {
            id: LIMIT.into(),
            counters: vec![(COUNTER.into(), Expression::new(COUNTER.into()))],
            ..Limit::default()
        };
        Action::Limits(Limits {
            namespace: name(route).into(),
            policy: name(route),
            limits: vec![limit],
            unit,
            ..Limits::default()
        })
    };
    let backend = Backend { cluster: BACKENDS.into(), timeout_ms: 10_000, fail_open: false };
    let sources = [("auth".into(), share(&auth)?), ("ratelimit".into(), share(&limits)?)].into();
    Ok(Config { format: FORMAT, gateway: Naming::Istio, auth: backend.clone(), limits: backend, sources })
}

fn shim(count: usize) -> Value {
    let service = |r#type| json!({"type": r#type, "endpoint": BACKENDS, "failureMode": "deny", "timeout": "10s"});
    let data =
        [(LIMIT, "1"), (COUNTER, COUNTER)].map(|(key, value)| json!({"expression": {"key": key, "value": value}}));
    let set = |route| {
        let predicate = format!("request.url_path == '{0}' || request.url_path.startsWith('{0}/')", path(route));
        json!({"name": path(route), "routeRuleConditions": {"hostnames": [HOST], "predicates": [predicate]}, "actions": [
            {"service": "limits", "scope": format!("shop/route-{route}"), "conditionalData": [{"data": data}]},
            {"service": "auth", "scope": auth_config(route)},
        ]})
    };
    json!({"services": {"auth": service("auth"), "limits": service("ratelimit")}, "actionSets": (0..count).map(set).collect::<Value>()})
}
