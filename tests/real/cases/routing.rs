//! The filter must pick the rule that the gateway picks, or ask for the auth of both.

use statute_devcluster::client::{Call, get};

use crate::{
    manifests::policy,
    random::picker,
    rig::Rig,
    routes::{HOSTS, KEY_RULE, MATCHES, METHODS, any_route, guard, route, rule},
    stack::{Provider, Stack},
    test_env::AUTH,
};

fn grpc_route(name: &str, place: &str, method: &str) -> String {
    any_route("GRPCRoute", name, place, &rule(name, &format!("method: {{{method}}}"), 81))
}

impl Stack {
    /// The rule that serves a request which has the key, and whether it is served without one too.
    async fn served(&self, call: &Call) -> Option<(String, bool)> {
        let rule = self.send(&call.clone().keyed()).await.echoed("x-rule")?;
        Some((rule, self.send(call).await.status == 200))
    }

    /// A rule whose name starts with `guarded` must need the key. With `exactly`, no other may.
    async fn assert_guarded(&self, call: &Call, exactly: bool) {
        let (rule, is_open) = self.served(call).await.unwrap_or_else(|| panic!("nothing serves {call:?}"));
        let is_guarded = rule.starts_with("guarded");
        assert!(if is_guarded { !is_open } else { is_open || !exactly }, "{call:?} goes to {rule}; open: {is_open}");
    }
}

/// Each pair is tried twice, with either of its two routes as the guarded one.
pub(crate) async fn the_rule_that_serves_gives_the_auth(stack: &Stack) {
    stack.backend("shop-admin").await;
    stack.gateway(&["web * 80", "wild *.a.example.com 80", "named named.example.com 80"]).await;
    for names in [["guarded", "open"], ["open", "guarded"]] {
        let [one, other] = [0, 1].map(|side| move |pair: &str| format!("{}-{pair}", names[side]));
        let regex = |service, method| format!("type: RegularExpression, service: '{service}', method: '{method}'");
        let routes = [
            route(&one("tie"), "web tie.test", "").replace("namespace: shop}", "namespace: shop-admin}"),
            route(&other("tie"), "web tie.test", ""),
            grpc_route(&one("grpc"), "web grpc.test", &regex("shop[.].*", "Add")),
            grpc_route(&other("grpc"), "web grpc.test", "service: shop.Cart"),
            grpc_route(&one("either"), "web either.test", &regex("a|b", "Put")),
            route(&other("either"), "web either.test", "path: {type: RegularExpression, value: '/.*'}"),
            route(&one("exact"), "web x.a.example.com", ""),
            route(&other("exact"), "wild", ""),
            route(&one("bare"), "named", "path: {value: /api}"),
            route(&other("bare"), "named named.example.com", "path: {value: /api/x}"),
            route(&one("slash"), "web slash.test", "path: {value: /api/}"),
            route(&other("slash"), "web slash.test", "path: {value: /api}, method: POST"),
        ];
        let guards = routes.iter().map(|route| crate::test_env::yaml(route)).filter_map(|route| {
            let (name, namespace) = (route["metadata"]["name"].as_str()?, route["metadata"]["namespace"].as_str()?);
            let guard =
                policy(AUTH, name, &format!("{}/{name}", route["kind"].as_str()?), &format!("rules: {{{KEY_RULE}}}"));
            name.starts_with("guarded").then(|| guard.replace("namespace: shop}", &format!("namespace: {namespace}}}")))
        });
        let all: Vec<_> = routes.iter().cloned().chain(guards).collect();
        stack.serve(&all.iter().map(String::as_str).collect::<Vec<_>>()).await;
        let exact = [
            get("tie.test", "/"),
            get("grpc.test", "/shop.Cart/Add"),
            get("either.test", "/a"),
            get("either.test", "/b/Put"),
            get("either.test", "/a/Put"),
            get("x.a.example.com", "/"),
            get("slash.test", "/api/x").method("POST"),
        ];
        for call in exact {
            stack.assert_guarded(&call, true).await;
        }
        stack.assert_guarded(&get("named.example.com", "/api/x"), stack.provider == Provider::EnvoyGateway).await;
        stack.reset().await;
        stack.gateway(&["web * 80", "wild *.a.example.com 80", "named named.example.com 80"]).await;
    }
}

pub(crate) async fn a_dropped_rule_opens_nothing(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let unknown = "filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Unknown, name: x}}, ";
    let invalid = "path: {type: RegularExpression, value: '/never(?=x)'}";
    let two_rules = [rule("open", "path: {value: /partial}", 80), rule("open", invalid, 80)].join(", ");
    stack
        .serve(&[
            &route("guarded", "web", ""),
            &guard("guarded", ""),
            &route("filtered", "web", "path: {value: /filtered}").replace("filters: [", unknown),
            &route("twin", "web", "path: {value: /twin}"),
            &grpc_route("twin", "web", "service: shop.Twin"),
            &any_route("HTTPRoute", "partial", "web", &two_rules),
        ])
        .await;
    for path in ["/filtered", "/twin", "/shop.Twin/Get", "/partial"] {
        let served = stack.served(&get("www.example.com", path)).await;
        assert_ne!(served, Some(("guarded".into(), true)), "{path}");
    }
    let dropped = stack.served(&get("www.example.com", "/filtered")).await;
    assert_eq!(dropped, (stack.provider == Provider::Istio).then(|| ("guarded".into(), false)));
}

/// `STATUTE_SOAK` gives the number of Gateways, and `STATUTE_SEED` others.
pub(crate) async fn random_routes_never_give_the_weaker_auth(stack: &Stack) {
    let mut pick = picker();
    let (mut served, mut denied_in_doubt) = (0, 0);
    for _ in 0..crate::random::number("STATUTE_SOAK", 6) {
        stack.reset().await;
        let first = pick(HOSTS.len());
        let hosts = [first, (first + 1 + pick(HOSTS.len() - 1)) % HOSTS.len()];
        let port = [80, 443][pick(2)];
        let listeners = [0, 1].map(|index| format!("l{index} {} {port}", HOSTS[hosts[index]]));
        stack.gateway(&listeners.each_ref().map(String::as_str)).await;
        // Envoy refuses two virtual hosts of one name, which Envoy Gateway would make of one hostname on both listeners.
        let home = HOSTS.map(|_| pick(2));
        let mut manifests = Vec::new();
        for index in 0..10 {
            let (name, host) = (format!("{}-{index}", ["open", "guarded"][pick(2)]), pick(HOSTS.len()));
            let place = if host == 0 { format!("l{}", pick(2)) } else { format!("l{} {}", home[host], HOSTS[host]) };
            let kind = if pick(5) == 0 { "GRPCRoute" } else { "HTTPRoute" };
            manifests.push(match kind {
                "GRPCRoute" => grpc_route(&name, &place, METHODS[pick(METHODS.len())]),
                _ => route(&name, &place, MATCHES[pick(MATCHES.len())]),
            });
            let guard = policy(AUTH, &name, &format!("{kind}/{name}"), &format!("rules: {{{KEY_RULE}}}"));
            manifests.extend(name.starts_with("guarded").then_some(guard));
        }
        stack.serve(&manifests.iter().map(String::as_str).collect::<Vec<_>>()).await;
        for _ in 0..60 {
            let names = ["other.test", "www.example.com", "y.a.example.com", "x.a.example.com"];
            let (host, path) = (names[pick(4)], ["/", "/a", "/a/", "/a/b", "/a/c?k=1", "/aa/b"][pick(6)]);
            let mut call = get(host, path).method(["GET", "POST"][pick(2)]).header("x-v", pick(3).to_string());
            if port == 443 {
                let sni = if pick(3) == 0 { names[pick(4)] } else { host };
                if !hosts.iter().any(|host| crate::shim::covers(HOSTS[*host], sni)) {
                    continue;
                }
                call = call.tls(sni);
            }
            let Some((rule, is_open)) = stack.served(&call).await else { continue };
            assert!(
                !(is_open && rule.starts_with("guarded")),
                "{call:?} reaches {rule} under {listeners:?} {manifests:#?}"
            );
            served += 1;
            denied_in_doubt += usize::from(!is_open && rule.starts_with("open"));
        }
    }
    println!("of {served} requests that a rule served, {denied_in_doubt} needed the key of another");
    assert!(served > 0);
}
