//! Requests that once got past auth. `tests/real` sends the same through the real gateways.

use std::collections::BTreeSet;

use statute_gateway::{Action, Composed, Fragment, Layout, Present, Provider, Record, Service, Source, compose};
use statute_topology::Extensions;

use super::{
    routing::action,
    shim::{Loaded, Request, load},
    *,
};

const BOTH: &[Provider] = &[Provider::Istio, Provider::EnvoyGateway];

/// Routes and rules whose names start with `guarded` have auth, under their own name.
fn filter(topology: &Topology, provider: Provider) -> Loaded {
    let node = topology.gateways().next().unwrap();
    let auth = |name: &str| name.starts_with("guarded").then(|| action(Service::Auth, name));
    let rules: Vec<Arc<[Action]>> = node
        .rules()
        .map(|(route, rule)| auth(&route.key.name).or_else(|| auth(&rule.name)).into_iter().collect())
        .collect();
    load(&config(
        &Layout { site: node, provider, rules, listeners: Vec::new() }.table(None, &BTreeSet::new()).guarded(),
    ))
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// A route is given as `<namespace>/<name>`, the rest of its spec, and perhaps its status.
fn routed(key: &str, spec: &str) -> Value {
    let (namespace, name) = key.split_once('/').unwrap_or(("ns", key));
    let mut route = json!({"metadata": {"namespace": namespace, "name": name}, "spec": yaml(&format!("{{{spec}}}"))});
    let section = route["spec"].as_object_mut().unwrap().remove("listener");
    route["spec"]["parentRefs"] = json!([{"name": "gw", "namespace": "ns", "sectionName": section}]);
    route["status"] = route["spec"].as_object_mut().unwrap().remove("status").unwrap_or(json!({}));
    route
}

fn listeners(hostnames: &[&str]) -> Value {
    let listener = |(index, hostname): (usize, &&str)| {
        let all = json!({"namespaces": {"from": "All"}});
        json!({"name": format!("l{index}"), "hostname": hostname, "port": 80, "protocol": "HTTP", "allowedRoutes": all})
    };
    hostnames.iter().enumerate().map(listener).collect()
}

fn to(host: &str, path: &str) -> Request {
    Request { host: host.into(), ..Request::get(path) }
}

#[test]
fn only_a_well_formed_host_is_admitted() {
    let routes = [
        routed("guarded", ""),
        routed("guarded-wild", "hostnames: ['*.a.test']"),
        routed("www", "hostnames: [www.test]"),
    ];
    let filter = filter(&topology(&listeners(&[""]), routes.into(), Vec::new()), Provider::Istio);
    let table = [
        (
            Some("400"),
            &["x:.a.test:80", "x$www.test", "www.test:1:2", "WWW.test", ".a.test", "www.test:", "[::1]x"][..],
        ),
        (Some("guarded"), &["other", "a_b-c.test.", "192.0.2.1:80", "[::1]", "[2001:DB8::1]:8080"]),
        (Some("guarded-wild"), &["x.a.test:80"]),
        (None, &["www.test", "www.test:80"]),
    ];
    for (expected, host) in
        table.into_iter().flat_map(|(expected, hosts)| hosts.iter().map(move |host| (expected, host)))
    {
        assert_eq!(to(host, "/").auth(&filter).as_deref(), expected, "{host}");
    }
    let guards = filter.0["actionSets"].as_array().unwrap().iter().filter(|set| set["actions"][0]["type"] == "deny");
    assert_eq!(guards.count(), 1);
}

#[test]
fn the_guarded_rule_keeps_its_auth_wherever_it_may_serve() {
    let [istio, envoy] = [&BOTH[..1], &BOTH[1..]];
    let on = |route_match: &str| format!("rules: [{{matches: [{{{route_match}}}]}}]");
    let reports = |condition: &str| {
        format!("status: {{parents: [{{parentRef: {{name: gw}}, controllerName: c, conditions: [{condition}]}}]}}")
    };
    let (api, everything) = (on("path: {value: /api}"), || routed("guarded", ""));
    let extension = "rules: [{matches: [{path: {value: /api}}], filters: [{type: ExtensionRef}]}]";
    let partial = format!("{api}, {}", reports("{type: PartiallyInvalid, status: 'True'}"));
    let regex = on("method: {type: RegularExpression, service: 'api.*', method: x}");
    let table = [
        (BOTH, &[""][..], vec![routed("shop/guarded", ""), routed("shop-admin/open", "")], vec![]),
        (envoy, &[""], vec![], vec![routed("guarded", &regex), routed("open", &on("method: {service: api}"))]),
        (istio, &[""], vec![], vec![routed("open", &regex), routed("guarded", &on("method: {service: api}"))]),
        (
            envoy,
            &["", "*.test"],
            vec![routed("guarded", "listener: l0, hostnames: [a.test]"), routed("open", "listener: l1")],
            vec![],
        ),
        (
            istio,
            &["a.test"],
            vec![
                routed("guarded", &api),
                routed("open", &format!("hostnames: [a.test], {}", on("path: {value: /api/x}"))),
            ],
            vec![],
        ),
        (
            istio,
            &[""],
            vec![
                routed("open", &on("path: {value: /api/}")),
                routed("guarded", &on("path: {value: /api}, method: GET")),
            ],
            vec![],
        ),
        (istio, &[""], vec![routed("open", extension), everything()], vec![]),
        (
            istio,
            &[""],
            vec![routed("twin", &on("path: {value: /other}")), everything()],
            vec![routed("twin", &on("method: {service: api}"))],
        ),
        (BOTH, &[""], vec![routed("open", &partial), everything()], vec![]),
        (
            BOTH,
            &["", "a.test"],
            vec![routed("open", "listener: l0, hostnames: [a.test]"), routed("guarded", "listener: l0")],
            vec![],
        ),
    ];
    for (row, (providers, hostnames, http, grpc)) in table.into_iter().enumerate() {
        let topology = topology(&listeners(hostnames), http, grpc);
        for provider in providers {
            assert_eq!(
                to("a.test", "/api/x").auth(&filter(&topology, *provider)).as_deref(),
                Some("guarded"),
                "{row} on {provider:?}"
            );
        }
    }
}

#[test]
fn a_rule_that_is_surely_served_needs_no_auth_but_its_own() {
    let health = "rules: [{matches: [{path: {value: /health}}], filters: [{type: URLRewrite}]}], hostnames: [a.test]";
    let lost_backend = "status: {parents: [{parentRef: {name: gw}, controllerName: c, conditions: [{type: ResolvedRefs, status: 'False', reason: BackendNotFound}]}]}";
    let routes = vec![routed("open", &format!("{health}, {lost_backend}")), routed("guarded", "")];
    let topology = topology(&listeners(&["a.test"]), routes, Vec::new());
    for provider in BOTH {
        assert_eq!(to("a.test", "/health").auth(&filter(&topology, *provider)), None);
    }
}

/// The recipe in `docs/authpolicy.md`.
#[test]
fn a_preflight_passes_by_the_recipe_and_nothing_else_does() {
    let asking = [("origin", "https://app.test"), ("access-control-request-method", "POST")];
    let present = asking.map(|(name, _)| format!("{{name: {name}, type: RegularExpression, value: .+}}")).join(", ");
    let (api, cors) = ("name: guarded-api", "filters: [{type: CORS}]");
    let preflight = format!("name: preflight, matches: [{{method: OPTIONS, headers: [{present}]}}]");
    let route = routed("shop", &format!("rules: [{{{api}, {cors}}}, {{{preflight}, {cors}}}]"));
    let filter = filter(&topology(&one_listener(), vec![route], Vec::new()), Provider::Istio);
    for (method, headers, expected) in [
        ("OPTIONS", &asking[..], None),
        ("OPTIONS", &asking[..1], Some("guarded-api")),
        ("OPTIONS", &[], Some("guarded-api")),
        ("POST", &asking[..], Some("guarded-api")),
    ] {
        let request = Request { method, headers: headers.iter().copied().collect(), ..Request::get("/") };
        assert_eq!(request.auth(&filter).as_deref(), expected, "{method} with {headers:?}");
    }
}

#[test]
fn a_listener_set_and_a_cookie_filter_count() {
    let named = |name: &str, spec: Value| json!({"metadata": {"namespace": "ns", "name": name}, "spec": spec});
    let mut on_set = routed("guarded-team", "");
    on_set["spec"]["parentRefs"] = json!([{"kind": "ListenerSet", "name": "team"}]);
    let using = |name: &str| {
        let filter = format!("{{type: ExtensionRef, extensionRef: {{kind: HTTPRouteFilter, name: {name}}}}}");
        routed(name, &format!("rules: [{{matches: [{{path: {{value: /{name}}}}}], filters: [{filter}]}}]"))
    };
    for (from, expected) in [("Same", Some("guarded-team")), ("None", None)] {
        let gateway = json!({"gatewayClassName": "c", "listeners": listeners(&["a.test"]), "allowedListeners": {"namespaces": {"from": from}}});
        let inventory = Inventory {
            gateways: objects([named("gw", gateway)]),
            http_routes: objects([on_set.clone(), routed("guarded", ""), using("cookie"), using("rewrite")]),
            ..Inventory::default()
        };
        let sets =
            objects([named("team", json!({"parentRef": {"name": "gw"}, "listeners": listeners(&["team.test"])}))]);
        let filters = objects([named("cookie", json!({"matches": [{}]})), named("rewrite", json!({}))]);
        let filter =
            filter(&Topology::with_extensions(&inventory, &Extensions::new(sets, filters)), Provider::EnvoyGateway);
        let found = [to("team.test", "/"), to("a.test", "/cookie"), to("a.test", "/rewrite")]
            .map(|request| request.auth(&filter));
        assert_eq!(found.each_ref().map(Option::as_deref), [expected, Some("guarded"), None]);
    }
}

#[test]
fn a_filter_with_a_token_report_ahead_of_auth_is_mended_by_any_controller() {
    for report in ["ratelimit-report-service", "ratelimit-report-monitor-service"] {
        let calls = ["ratelimit-check-service", report, "ratelimit-service", "auth-service"]
            .map(|service| json!({"service": service, "scope": service}));
        let set = json!({"name": "0", "routeRuleConditions": {"hostnames": ["*"]}, "actions": calls});
        let stored: Config = serde_json::from_value(json!({"services": {}, "actionSets": [set]})).unwrap();
        assert_eq!(Request::get("/").auth(&load(&stored)), None);

        let sources = [Source::Auth, Source::RateLimit, Source::TokenRateLimit];
        let record = Record { composer: 1, sequences: sources.map(|source| (source, 1)).into(), ..Record::default() };
        let tokens = json!({"format": 1, "sequence": 1, "table": [{"hosts": ["*"], "actions": calls[..2]}]});
        let tokens = Fragment::parse(&tokens.to_string()).unwrap();
        for fragments in [[].into(), [(Source::TokenRateLimit, &tokens)].into()] {
            let present = Present { record: &record, config: Some(&stored), intact: true };
            let Composed::New(mended, _) = compose(&fragments, None, Some(present)) else { panic!("it stays") };
            let order = ["ratelimit-check-service", "ratelimit-service", "auth-service", report];
            assert_eq!(Request::get("/").scopes(&load(&mended)), order);
        }
    }
}
