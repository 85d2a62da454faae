//! What requests must get from Statute's own filter. These run on the gateways' stand-in, and on the real gateways.

use std::collections::BTreeMap;

use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};

use serde_json::json;
use statute_devcluster::{client::get, eventually};

use crate::{
    manifests::policy,
    offline_cases,
    random::{number, picker},
    rig::{HOST, Rig},
    routes::{HOSTS, KEY_RULE, MATCHES, METHODS, any_route, guard, named, route, rule},
    test_env::{AUTH, RATE_LIMIT},
};

/// The spec of an AuthPolicy that lets anybody in, and tells the backend its name in `x-auth`.
fn signing(name: &str) -> String {
    format!(
        "rules: {{authentication: {{any: {{anonymous: {{}}}}}}, response: {{success: {{headers: {{x-auth: {{plain: {{value: {name}}}}}}}}}}}}}"
    )
}

/// What a rule's requests should get.
#[derive(Debug)]
struct Expected {
    auth: Option<String>,
    is_limited: bool,
    /// As `statute test` names it.
    target: String,
}

/// A random route, its policies, and what follows for each of its rules.
fn random_route(
    name: &str,
    place: &str,
    default: Option<&str>,
    pick: &mut impl FnMut(usize) -> usize,
) -> (Vec<String>, BTreeMap<String, Expected>) {
    let kind = if pick(5) == 0 { "GRPCRoute" } else { "HTTPRoute" };
    let (mut manifests, mut rules, mut expected) = (Vec::new(), Vec::new(), BTreeMap::new());
    let of_route = (pick(3) == 0).then_some(name);
    manifests.extend(of_route.map(|name| policy(AUTH, name, &format!("{kind}/{name}"), &signing(name))));
    for index in 0..=pick(3) {
        let id = format!("{name}-{index}");
        let mut own = match kind {
            "GRPCRoute" => rule(&id, &format!("method: {{{}}}", METHODS[pick(METHODS.len())]), 81),
            _ => rule(&id, MATCHES[pick(MATCHES.len())], 80),
        };
        // Every route chooses from the same few names.
        let section = if pick(2) == 0 { format!("n{index}") } else { format!("rule-{}", index + 1) };
        if section.starts_with('n') {
            own = own.replacen('{', &format!("{{name: {section}, "), 1);
        }
        let (target, has_auth, is_limited) = (format!("{kind}/{name}#{section}"), pick(3) == 0, pick(3) == 0);
        manifests.extend(has_auth.then(|| policy(AUTH, &id, &target, &signing(&id))));
        let limit = "limits: {closed: {rates: [{limit: 0, window: 1h}], when: [{predicate: \"'x-limited' in request.headers\"}]}}";
        manifests.extend(is_limited.then(|| policy(RATE_LIMIT, &id, &target, limit)));
        let auth = has_auth.then_some(&*id).or(of_route).or(default).map(Into::into);
        expected.insert(id, Expected { auth, is_limited, target });
        rules.push(own);
    }
    manifests.push(any_route(kind, name, place, &rules.join(", ")));
    (manifests, expected)
}

/// `STATUTE_REQUESTS` gives the number of requests that a rule must serve.
pub(crate) async fn random_requests_get_the_policies_of_the_rule_that_serves(rig: &impl Rig) {
    let (mut pick, wanted) = (picker(), number("STATUTE_REQUESTS", 450));
    let (mut served, mut gateways, mut in_doubt, mut foretold, mut unjudged) = (0, 0, 0, 0, 0);
    while served < wanted {
        rig.reset().await;
        let first = pick(HOSTS.len());
        let hosts = [first, (first + 1 + pick(HOSTS.len() - 1)) % HOSTS.len()];
        let port = [80, 443][pick(2)];
        let listeners = [0, 1].map(|index| format!("l{index} {} {port}", HOSTS[hosts[index]]));
        rig.gateway(&listeners.each_ref().map(String::as_str)).await;
        let default = (pick(2) == 0).then_some("listener");
        let mut manifests = Vec::from_iter(default.map(|name| policy(AUTH, name, "Gateway/gw#l0", &signing(name))));
        // Envoy refuses two virtual hosts of one name, which Envoy Gateway would make of one hostname on both listeners.
        let (home, mut expected) = (HOSTS.map(|_| pick(2)), BTreeMap::new());
        for index in 0..8 {
            let host = pick(HOSTS.len());
            let listener = if host == 0 { pick(2) } else { home[host] };
            let place = if host == 0 { format!("l{listener}") } else { format!("l{listener} {}", HOSTS[host]) };
            let (own, rules) = random_route(&format!("r{index}"), &place, default.filter(|_| listener == 0), &mut pick);
            manifests.extend(own);
            expected.extend(rules);
        }
        rig.serve(&manifests.iter().map(String::as_str).collect::<Vec<_>>()).await;
        let (mut routed, mut tests) = (Vec::new(), Vec::new());
        for _ in 0..(wanted / 40).clamp(120, 400) {
            let names = ["other.test", "www.example.com", "y.a.example.com", "x.a.example.com"];
            let (host, path) = (names[pick(4)], ["/", "/a", "/a/", "/a/b", "/a/c?k=1", "/aa/b", "/a/../a/b"][pick(7)]);
            let authority = [host.to_owned(), host.to_uppercase(), format!("{host}:{port}")][pick(3)].clone();
            let (method, version, mut sni) = (["GET", "POST"][pick(2)], pick(3).to_string(), host);
            let mut call = get(&authority, path).method(method).header("x-v", &version);
            if port == 443 {
                sni = if pick(3) == 0 { names[pick(4)] } else { host };
                if !hosts.iter().any(|host| crate::shim::covers(HOSTS[*host], sni)) {
                    continue;
                }
                call = call.tls(sni);
            }
            let reply = rig.send(&call).await;
            assert!([200, 404, 421].contains(&reply.status), "{call:?} got {reply:?}");
            let rule = reply.echoed("x-rule").map_or("none", |rule| &expected[&rule].target);
            let request = format!("{method} {}://{authority}{path}", if port == 443 { "https" } else { "http" });
            let test = json!({"request": request, "headers": {"x-v": version}, "expect": {"rule": rule, "status": reply.status}});
            tests.extend(
                (sni == host && hosts.iter().any(|own| crate::shim::covers(HOSTS[*own], host))).then_some(test),
            );
            routed.extend(reply.echoed("x-rule").map(|rule| (call, rule, reply)));
        }
        // The oldest route wins a tie, so the files must have the ages.
        let mut stored = Vec::new();
        for kind in ["HTTPRoute", "GRPCRoute", AUTH] {
            let all = rig.env().cluster.list(kind).await.unwrap().into_iter();
            stored.extend(all.filter(|object| object["metadata"]["name"] != "probe").map(|object| object.to_string()));
        }
        let files = offline_cases::as_files(rig, &listeners.each_ref().map(String::as_str), &stored);
        (foretold, unjudged) = (foretold + tests.len(), unjudged + offline_cases::unjudged(&tests, &files));
        let doubts = rig.counter("in_doubt_total").await;
        for (call, rule, reply) in routed {
            let is_limited = rig.send(&call.clone().header("x-limited", "1")).await.status == 429;
            let Expected { auth, is_limited: should_be, .. } = &expected[&rule];
            assert!(
                (&reply.echoed("x-auth"), is_limited) == (auth, *should_be),
                "{call:?} reaches {rule} with {:?} and a limit: {is_limited}, under {listeners:?} {manifests:#?}",
                reply.echoed("x-auth")
            );
            served += 1;
        }
        in_doubt += rig.counter("in_doubt_total").await - doubts;
        gateways += 1;
    }
    println!(
        "rules of {gateways} Gateways served {served} requests; {in_doubt} requests met the auth of a second scope"
    );
    println!("statute test was asked about {foretold} requests, and did not judge {unjudged}");
    assert!(in_doubt == 0 && unjudged < foretold / 2);
}

/// The route has an open rule for `/` and a guarded one for `/admin`, whatever else changes.
pub(crate) async fn no_edit_of_a_route_lets_a_request_skip_auth(rig: &impl Rig) {
    let (mut pick, key) = (picker(), format!("rules: {{{KEY_RULE}}}"));
    for (is_on_gateway, is_auth_up) in [(true, true), (true, false), (false, true), (false, false)] {
        rig.reset().await;
        rig.gateway(&["web * 80"]).await;
        let (section, rules) = if is_on_gateway { ("public", signing("public")) } else { ("admin", key.clone()) };
        let policies = ["a", "b"].map(|name| policy(AUTH, name, &format!("HTTPRoute/{name}#{section}"), &rules));
        let default = policy(AUTH, "default", "Gateway/gw#web", &key);
        let mut version = |name: &str, step: usize| {
            let admin = rule(&format!("{step}"), "path: {value: /admin}", 80);
            let admin = if is_on_gateway && pick(2) == 0 { admin } else { named("admin", &admin) };
            let mut rules = vec![named("public", &rule("public", "", 80))];
            rules.insert(pick(2), admin);
            for extra in 0..pick(3) {
                rules.insert(pick(rules.len() + 1), rule("extra", &format!("path: {{value: /extra{extra}}}"), 80));
            }
            any_route("HTTPRoute", name, "web", &rules.join(", "))
        };
        // The listener never loses its last route.
        let mut first = vec![version("a", 0), route("other", "web other.test", "")];
        first.extend(policies.into_iter().chain(is_on_gateway.then_some(default)));
        rig.serve(&first.iter().map(String::as_str).collect::<Vec<_>>()).await;
        rig.set_running(AUTH, is_auth_up).await;
        let edits = async || {
            for step in 1..=number("STATUTE_EDITS", 8) {
                let [before, name] = [step - 1, step].map(|step| ["a", "b"][step / 3 % 2]);
                rig.env().apply(&[&version(name, step)]).await;
                if name != before {
                    rig.env().delete(&format!("HTTPRoute shop/{before}")).await;
                }
                let is_served = async || {
                    let reply = rig.try_send(&get(HOST, "/admin").keyed()).await?;
                    anyhow::ensure!(reply.echoed("x-rule") == Some(step.to_string()), "{reply:?}");
                    Ok(())
                };
                eventually("the edit", is_served).await.unwrap();
            }
        };
        let [keyless] = rig.under_load(&[get(HOST, "/admin")], edits).await;
        rig.set_running(AUTH, true).await;
        println!("on the Gateway: {is_on_gateway}, controller up: {is_auth_up}, without a key: {keyless:?}");
        assert!(keyless.contains_key(&401) && !keyless.contains_key(&200), "{keyless:?}");
    }
}

/// Istio gives all three the one name `main`.
pub(crate) async fn rules_that_share_a_name_get_only_their_own_auth(rig: &impl Rig) {
    rig.gateway(&["web * 80"]).await;
    let tenant = |name: &str, route_match| route(name, "web", route_match).replace("{matches", "{name: main, matches");
    let never = "rules: {authorization: {never: {patternMatching: {patterns: [{predicate: 'false'}]}}}}";
    rig.serve(&[
        &tenant("wide", ""),
        &policy(AUTH, "wide", "HTTPRoute/wide", never),
        &tenant("keyed", "path: {value: /keyed}"),
        &guard("keyed", ""),
        &tenant("open", "path: {value: /keyed/open}"),
        &tenant("canary", "path: {value: /keyed}, headers: [{name: x-canary, type: RegularExpression, value: .}]"),
        &tenant("long", "path: {value: /keyed/open}, headers: [{name: x-id, type: RegularExpression, value: '.{8,}'}]"),
        &guard("long", ""),
    ])
    .await;
    let before = rig.counter("in_doubt_total").await;
    let [wide, keyed, open] = ["/", "/keyed", "/keyed/open"].map(|path| get(HOST, path));
    rig.expect(&[(wide.keyed(), 403), (keyed.clone(), 401), (keyed.keyed(), 200), (open, 200)]).await;
    let canary = |value: &[u8]| get(HOST, "/keyed").header("x-canary", value);
    rig.expect(&[(canary(b"e"), 200)]).await;
    assert_eq!(rig.counter("in_doubt_total").await, before);
    // To Envoy this is two characters, so the guarded rule serves it.
    rig.expect(&[(canary("é".as_bytes()), 401)]).await;
    let id = |value: &str| get(HOST, "/keyed/open").header("x-id", value.as_bytes());
    rig.expect(&[(id("éé"), 200), (id("éééé"), 401)]).await;
    assert_eq!(rig.send(&id("éééé").keyed()).await.echoed("x-rule").as_deref(), Some("long"));
}

/// Each round closes another path. Every fifth starts with no filter at all. `STATUTE_ROUNDS` gives their number.
pub(crate) async fn the_first_request_after_programmed_gets_the_new_policy(rig: &impl Rig) {
    let env = rig.env();
    rig.gateway(&["web * 80"]).await;
    rig.serve(&[&route("a", "web", "")]).await;
    for round in 0..number("STATUTE_ROUNDS", 7) {
        if round % 5 == 0 {
            env.delete_all(&[AUTH, RATE_LIMIT], &["shop"], "").await;
            env.until_none(if rig.is_istio() { "WasmPlugin" } else { "EnvoyExtensionPolicy" }).await;
            for earlier in round.saturating_sub(2)..round {
                rig.until(&get(HOST, &format!("/{earlier}")), 200).await;
            }
        }
        let when = format!("when: [{{predicate: \"request.path == '/{round}'\"}}]");
        let (kind, rules, status) = match round % 2 {
            0 => (AUTH, format!("rules: {{{KEY_RULE}}}"), 401),
            _ => (RATE_LIMIT, "limits: {closed: {rates: [{limit: 0, window: 1h}]}}".into(), 429),
        };
        env.apply(&[&policy(kind, "a", "HTTPRoute/a", &format!("{when}, {rules}"))]).await;
        let only = watcher::Config::default().fields("metadata.name=a");
        let versions = watcher(env.cluster.api(kind, "shop").unwrap(), only).default_backoff().applied_objects();
        let mut programmed = Box::pin(versions.filter(|policy| {
            std::future::ready(policy.as_ref().is_ok_and(|policy| {
                let status = &policy.data["status"];
                status["phase"] == "ActiveProtect"
                    && status["observedGeneration"].as_i64() == policy.metadata.generation
            }))
        }));
        tokio::select! {
            biased;
            _ = programmed.next() => {}
            // This one only gives up in time, and says why.
            _ = async { env.active(&format!("{kind} shop/a")).await } => {}
        }
        let reply = rig.send(&get(HOST, &format!("/{round}"))).await;
        assert_eq!(reply.status, status, "round {round}: {reply:?}");
    }
}

/// Whatever Envoy makes of a Host, the rule that serves gives the auth.
pub(crate) async fn no_host_gets_past_auth(rig: &impl Rig) {
    rig.gateway(&["web * 80", "any * 443", "wild *.example.com 443", "www www.example.com 443"]).await;
    let places = [
        ("guarded-any", "web"),
        ("guarded-wild", "web *.a.example.com"),
        ("open", "web www.example.com"),
        ("guarded-tls", "any"),
        ("guarded-tls-wild", "wild"),
        ("open-tls", "www"),
    ];
    let guards = places.iter().filter(|(name, _)| name.starts_with("guarded")).map(|(name, _)| guard(name, ""));
    let manifests: Vec<_> = places.iter().map(|(name, place)| route(name, place, "")).chain(guards).collect();
    rig.serve(&manifests.iter().map(String::as_str).collect::<Vec<_>>()).await;
    rig.until(&get(HOST, "/").tls(HOST), 200).await;
    let hosts = [
        HOST,
        "WWW.example.com:80",
        "www.example.com.",
        "www.example.com:1:2",
        "x$www.example.com",
        "x:.a.example.com:80",
        "X.a.example.com",
        ".a.example.com",
        "[2001:DB8::1]:80",
    ];
    let mut rules = Vec::new();
    for plain in hosts.map(|host| get(host, "/")) {
        for call in [HOST, "x.example.com", "other.test"].map(|sni| plain.clone().tls(sni)).into_iter().chain([plain]) {
            let Some(rule) = rig.send(&call.clone().keyed()).await.echoed("x-rule") else { continue };
            let status = rig.send(&call).await.status;
            assert_eq!(status, if rule.starts_with("open") { 200 } else { 401 }, "{call:?} goes to {rule}");
            rules.push(rule);
        }
    }
    assert!(places.iter().all(|(name, _)| rules.iter().any(|rule| rule == name)), "{rules:?}");
}

/// Setting a header makes Envoy choose the route again.
pub(crate) async fn a_header_that_auth_sets_opens_no_other_rule(rig: &impl Rig) {
    rig.gateway(&["web * 80"]).await;
    rig.serve(&[
        &route("open", "web", ""),
        &policy(AUTH, "open", "HTTPRoute/open", &signing("open")),
        &route("guarded", "web", "headers: [{name: x-auth, value: open}]"),
        &guard("guarded", ""),
        &policy(RATE_LIMIT, "guarded", "HTTPRoute/guarded", "limits: {rerouted: {rates: [{limit: 3, window: 1h}]}}"),
    ])
    .await;
    rig.expect(&[(get(HOST, "/"), 401)]).await;
    // The limit of the rule that serves counts too, once auth has ended.
    assert_eq!(rig.statuses(&get(HOST, "/").keyed()).await, [200, 200, 200, 429]);
}

pub(crate) async fn each_decision_is_counted_and_any_header_is_survived(rig: &impl Rig) {
    rig.gateway(&["web * 80"]).await;
    let limits = "limits: {two: {rates: [{limit: 2, window: 1h}]}, fails: {rates: [{limit: 9, window: 1h}], counters: [{expression: \"request.headers['x-absent']\"}]}}";
    let trial = "mode: monitor, overrides: {strategy: merge, limits: {one: {rates: [{limit: 1, window: 1h}]}}}";
    rig.serve(&[
        &route("counted", "web", ""),
        &guard("counted", ""),
        &policy(RATE_LIMIT, "counted", "HTTPRoute/counted", limits),
        &policy(RATE_LIMIT, "trial", "Gateway/gw#web", trial),
    ])
    .await;
    let odd = get(HOST, "/").header("x-text", [0xE9]);
    rig.expect(&[(odd.clone(), 401), (odd.clone().keyed(), 200), (odd.keyed(), 429)]).await;
    for (name, count) in [
        ("denied__AuthPolicy__shop__counted__", 1),
        ("allowed__AuthPolicy__shop__counted__", 1),
        ("allowed__RateLimitPolicy__shop__counted__two", 2),
        ("denied__RateLimitPolicy__shop__counted__two", 1),
        ("error__RateLimitPolicy__shop__counted__fails", 3),
        ("would_deny__RateLimitPolicy__shop__trial__one", 2),
    ] {
        assert_eq!(rig.counter(&format!("decisions__{name}")).await, count, "{name} in {}", rig.stats().await);
    }
}
