//! The shim must pick the rule that the gateway picks. The gateway here is written apart from the product's code.

use std::{cmp::Reverse, collections::BTreeSet};

use proptest::{collection::vec, option, prelude::*, sample::select};
use regex::Regex;
use statute_gateway::{Action, Call, Layout, Provider, Service, Table};

use super::{
    shim::{Request, covers, load, specificity},
    *,
};

const HOSTS: [&str; 5] = ["a.test", "x.a.test", "*.a.test", "*.test", "*"];

#[derive(Clone, Debug)]
struct Matcher {
    path: (&'static str, &'static str),
    method: Option<&'static str>,
    header: Option<(&'static str, &'static str)>,
    query: Option<(&'static str, &'static str)>,
}

/// A rule's matches, and its policy: none, one of a few that rules share, or one that differs by listener.
type Rule = (Vec<Matcher>, Option<u8>);

#[derive(Clone, Debug)]
struct Route {
    host: &'static str,
    listener: Option<usize>,
    age: u8,
    rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub(crate) struct Gateway {
    provider: Provider,
    listeners: Vec<(&'static str, u16)>,
    routes: Vec<Route>,
}

pub(crate) fn gateways() -> impl Strategy<Value = Gateway> {
    const PREFIX: &str = "PathPrefix";
    const REGEX: &str = "RegularExpression";
    let paths = vec![
        (PREFIX, "/"),
        (PREFIX, "/a"),
        (PREFIX, "/a/"),
        (PREFIX, "/a/b"),
        (PREFIX, "/it's"),
        ("Exact", "/a"),
        ("Exact", "/a/b"),
        (REGEX, "/a|/b"),
        (REGEX, r"/a/\w+"),
    ];
    let values =
        || option::weighted(0.3, select(vec![("Exact", "1"), ("Exact", r#"'"\"#), (REGEX, "^[12]$"), (REGEX, r"\d*")]));
    let matcher = (select(paths), option::weighted(0.3, select(vec!["GET", "POST"])), values(), values());
    let matcher = matcher.prop_map(|(path, method, header, query)| Matcher { path, method, header, query });
    let route = (
        select(&HOSTS[..]),
        option::weighted(0.4, 0..3_usize),
        0..2_u8,
        vec((vec(matcher, 1..=2), option::weighted(0.7, 0..6_u8)), 1..=3),
    );
    let routes = vec(route.prop_map(|(host, listener, age, rules)| Route { host, listener, age, rules }), 1..=5);
    let listeners = prop::collection::btree_set((select(&HOSTS[..]), select(vec![80, 8443])), 1..=3);
    (select(vec![Provider::Istio, Provider::EnvoyGateway]), listeners, routes).prop_map(
        |(provider, listeners, routes)| Gateway { provider, listeners: listeners.into_iter().collect(), routes },
    )
}

pub(crate) fn requests() -> impl Strategy<Value = Vec<Request>> {
    let hosts = select(vec!["a.test", "x.a.test", "y.a.test", "b.test", "other"]);
    let paths = select(vec!["/", "/a", "/a/", "/ab", "/a/b", "/a/b/c", "/b", "/x/b", "/it's"]);
    let header = option::of(select(vec!["1", "2", "12", r#"'"\"#]));
    let query = option::of(select(vec!["k=1", "k=2&k=1", "j=1&k=1", "kk=1", "k", "k=12", r#"k='"\"#]));
    let request = (hosts, select(vec![80, 8443]), select(vec!["GET", "POST"]), paths, header, query).prop_map(
        |(host, port, method, path, header, query)| Request {
            host: host.into(),
            port,
            method,
            path: path.into(),
            query,
            headers: header.map(|value| ("x-v", value)).into_iter().collect(),
            ..Request::get("/")
        },
    );
    vec(request, 40)
}

fn fits((r#type, value): (&str, &str), found: &str) -> bool {
    match r#type {
        "Exact" => found == value,
        "PathPrefix" => format!("{found}/").starts_with(&format!("{}/", value.trim_end_matches('/'))),
        _ => Regex::new(&format!("^(?:{value})$")).unwrap().is_match(found),
    }
}

impl Matcher {
    fn takes(&self, request: &Request) -> bool {
        let pairs = request
            .query
            .into_iter()
            .flat_map(|query| query.split('&'))
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let parameter = pairs.into_iter().find(|(name, _)| *name == "k").map(|(_, value)| value);
        fits(self.path, &request.path)
            && self.method.is_none_or(|method| method == request.method)
            && self.header.is_none_or(|wanted| request.headers.get("x-v").is_some_and(|found| fits(wanted, found)))
            && self.query.is_none_or(|wanted| parameter.is_some_and(|found| fits(wanted, found)))
    }

    fn rank(&self, provider: Provider) -> Vec<usize> {
        let exact = |value: Option<(&str, _)>| usize::from(value.is_some_and(|(r#type, _)| r#type == "Exact"));
        let [method, header, query] =
            [self.method.is_some(), self.header.is_some(), self.query.is_some()].map(usize::from);
        let (order, rest) = match provider {
            Provider::Istio => (["RegularExpression", "PathPrefix", "Exact"], vec![method, header, query]),
            Provider::EnvoyGateway => (
                ["PathPrefix", "RegularExpression", "Exact"],
                vec![method + header, method + exact(self.header), query, exact(self.query)],
            ),
        };
        let ignores_slash = (provider, self.path.0) == (Provider::Istio, "PathPrefix");
        let length = if ignores_slash { self.path.1.trim_end_matches('/') } else { self.path.1 }.len();
        [vec![order.iter().position(|r#type| *r#type == self.path.0).unwrap(), length], rest].concat()
    }

    fn takes_all(&self) -> bool {
        self.path == ("PathPrefix", "/") && self.method.is_none() && self.header.or(self.query).is_none()
    }

    fn manifest(&self) -> Value {
        let values = |name, value: Option<(&str, &str)>| {
            value
                .map(|(r#type, value)| json!({"name": name, "type": r#type, "value": value}))
                .into_iter()
                .collect::<Value>()
        };
        json!({"path": {"type": self.path.0, "value": self.path.1}, "method": self.method, "headers": values("X-V", self.header), "queryParams": values("k", self.query)})
    }
}

fn scope(policy: u8, listener: usize) -> String {
    if policy < 4 { format!("policy-{policy}") } else { format!("policy-{policy}-on-{listener}") }
}

pub(crate) fn action(service: Service, scope: &str) -> Action {
    Action::Call(Call::new(service, scope.into()))
}

impl Gateway {
    /// Each route with a listener and the name of its virtual host there, for those that could take the request.
    fn virtual_hosts(&self, request: &Request) -> Vec<(usize, usize, &'static str)> {
        let on_port = || self.listeners.iter().enumerate().filter(|(_, (_, port))| *port == request.port);
        let mut found = Vec::new();
        for (listener, (served, _)) in on_port().filter(|(_, (host, _))| covers(host, &request.host)) {
            for (name, route) in self.routes.iter().enumerate() {
                let host = std::cmp::max_by_key(route.host, *served, |host| specificity(host));
                let is_anothers = on_port().any(|(_, (other, _))| match self.provider {
                    Provider::Istio => specificity(other) > specificity(served) && covers(other, host),
                    Provider::EnvoyGateway => other != served && *other == host,
                });
                if route.listener.is_none_or(|named| named == listener)
                    && covers(route.host, &request.host)
                    && !is_anothers
                {
                    found.push((name, listener, host));
                }
            }
        }
        let key =
            |(_, listener, host): &(usize, usize, &str)| (specificity(host), specificity(self.listeners[*listener].0));
        let best = found.iter().map(key).max();
        found.retain(|one| Some(key(one)) == best);
        found
    }

    /// The scope of each rule that the proxy may pick. Istio joins the rules of routes whose own hostnames differ in an
    /// order that is not modelled.
    fn picks(&self, request: &Request) -> Vec<Option<String>> {
        let mut best = std::collections::BTreeMap::new();
        for (name, listener, _) in self.virtual_hosts(request) {
            let route = &self.routes[name];
            for (position, (matchers, policy)) in route.rules.iter().enumerate() {
                for matcher in matchers.iter().filter(|matcher| matcher.takes(request)) {
                    let rank = (matcher.rank(self.provider), Reverse((route.age, name, position)));
                    let pick = Some((rank, matcher.takes_all(), policy.map(|policy| scope(policy, listener))));
                    let so_far: &mut Option<_> =
                        best.entry((self.provider == Provider::Istio).then_some(route.host)).or_default();
                    *so_far = so_far.take().max(pick);
                }
            }
        }
        let picks: Vec<_> = best.into_values().flatten().collect();
        let all_take_all = picks.iter().all(|(_, takes_all, _)| *takes_all);
        picks.into_iter().filter(|(_, takes_all, _)| all_take_all || !takes_all).map(|(.., scope)| scope).collect()
    }

    /// Whether nothing leaves room for doubt: no other listener could have the request, and its rules are in one list.
    fn is_plain_for(&self, request: &Request) -> bool {
        let listeners =
            self.listeners.iter().filter(|(host, port)| *port == request.port && covers(host, &request.host));
        let lists: BTreeSet<_> = self.virtual_hosts(request).iter().map(|(name, ..)| self.routes[*name].host).collect();
        listeners.count() == 1 && (self.provider == Provider::EnvoyGateway || lists.len() == 1)
    }

    pub(crate) fn table(&self, service: Service) -> Table {
        let named = |host: &'static str| (host != "*").then_some(host);
        let listeners = self.listeners.iter().enumerate().map(|(name, (host, port))| json!({"name": name.to_string(), "hostname": named(host), "port": port, "protocol": "HTTP"}));
        let routes = self.routes.iter().enumerate().map(|(name, route)| {
            let rules: Value = route.rules.iter().map(|(matchers, _)| json!({"matches": matchers.iter().map(Matcher::manifest).collect::<Value>()})).collect();
            json!({
                "metadata": {"namespace": "ns", "name": name.to_string(), "creationTimestamp": format!("2026-01-01T00:00:0{}Z", route.age)},
                "spec": {"parentRefs": [{"name": "gw", "sectionName": route.listener.map(|name| name.to_string())}], "hostnames": Vec::from_iter(named(route.host)), "rules": rules},
            })
        });
        let topology = topology(&listeners.collect(), routes.collect(), Vec::new());
        let node = topology.gateways().next().unwrap();
        let actions = node.attachments.iter().flat_map(|attachment| {
            let rules = self.routes[attachment.key.name.parse::<usize>().unwrap()].rules.iter();
            rules.map(|(_, policy)| {
                policy
                    .iter()
                    .map(|policy| action(service, &scope(*policy, attachment.listener.name.parse().unwrap())))
                    .collect()
            })
        });
        // Auth also covers the routes to come, which must not change what any known route gets.
        let catch_all = |listener| (listener, [action(service, "catch-all")].into());
        let listeners =
            node.http_listeners().filter(|_| service == Service::Auth).map(AsRef::as_ref).map(catch_all).collect();
        Layout { site: node, provider: self.provider, rules: actions.collect(), listeners }
            .table(None, &BTreeSet::new())
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_shim_picks_the_rule_that_the_gateway_picks(gateway in gateways(), requests in requests(), service in select(vec![Service::RateLimit, Service::Auth])) {
        let table = gateway.table(service);
        prop_assert_eq!(&serde_json::from_str::<Table>(&serde_json::to_string(&table).unwrap()).unwrap(), &table);
        let config = load(&config(&table));
        for request in requests {
            let (picks, is_plain) = (gateway.picks(&request), gateway.is_plain_for(&request));
            let moved = gateway.provider == Provider::EnvoyGateway && request.port < 1024;
            let at_proxy = Request { port: request.port + if moved { 10_000 } else { 0 }, ..request };
            let found = at_proxy.scopes(&config);
            for pick in picks {
                if is_plain {
                    prop_assert_eq!(&found, &Vec::from_iter(pick), "{:?}", at_proxy);
                } else if let (Some(scope), Service::Auth) = (pick, service) {
                    prop_assert!(found.contains(&scope), "{:?} lacks {} in {:?}", at_proxy, scope, found);
                }
            }
        }
    }
}

/// Each rule's action has the scope `<route>/<rule>`.
fn labelled(topology: &Topology, earlier: Option<&Table>) -> Table {
    let node = topology.gateways().next().unwrap();
    let labels = node
        .attachments
        .iter()
        .flat_map(|attachment| attachment.rules().iter().map(|rule| format!("{}/{}", attachment.key.name, rule.name)));
    let rules = labels.map(|label| [action(Service::RateLimit, &label)].into()).collect();
    Layout { site: node, provider: Provider::Istio, rules, listeners: Vec::new() }
        .table(earlier, topology.unreadable_routes())
}

fn assert_picks(table: &Table, expected: &[(&str, &str)]) {
    let config = load(&config(table));
    for (path, scope) in expected {
        assert_eq!(Request::get(path).scopes(&config).join(" "), *scope, "{path}");
    }
}

#[test]
fn grpc_calls_are_ranked_by_service_and_then_method() {
    let rule = |name, method| json!({"name": name, "matches": [{"method": method}]});
    let rules = json!([
           {"name": "any"},
           rule("method", json!({"method": "Get"})),
           rule("service", json!({"service": "shop.Cart"})),
           rule("both", json!({"service": "shop.Cart", "method": "Add"})),
           rule("long", json!({"type": "RegularExpression", "service": r"shop\.(Cart|Order)", "method": "Add"})),
    rule("regex", json!({"type": "RegularExpression", "service": "a|b", "method": "^Put|Post$"})),
       ]);
    let table = labelled(&topology(&one_listener(), Vec::new(), vec![route("g", &rules)]), None);
    let expected = [
        ("/shop.Cart/Add", "g/both"),
        ("/shop.Cart/Get", "g/service"),
        ("/shop.Carts/Get", "g/method"),
        // Istio makes `/a|b/^Put|Post$` of it.
        ("/b/Put", "g/any"),
        ("/a", "g/regex"),
        ("/a/Other", "g/any"),
        ("/ab/Post", "g/any"),
    ];
    assert_picks(&table, &expected);
}

fn prefix(name: &str, r#type: &str, path: &str) -> Value {
    route(name, &json!([{"matches": [{"path": {"type": r#type, "value": path}}]}]))
}

#[test]
fn a_regex_that_the_shim_cannot_compile_breaks_no_other_route() {
    for broken in ["(", "/x)|(.*", "(?x)#"] {
        let table = labelled(
            &topology(
                &one_listener(),
                vec![prefix("bad", "RegularExpression", broken), prefix("good", "Exact", "/a")],
                Vec::new(),
            ),
            None,
        );
        assert_picks(&table, &[("/a", "good/rule-1"), ("/b", "")]);
    }
}

#[test]
fn an_unreadable_route_keeps_its_rows_in_their_place() {
    let table_of = |routes, earlier| labelled(&topology(&one_listener(), routes, Vec::new()), earlier);
    let (narrow, wide) = (prefix("narrow", "PathPrefix", "/a/b"), prefix("wide", "PathPrefix", "/"));
    let before = table_of(vec![narrow.clone(), prefix("middle", "PathPrefix", "/a"), wide.clone()], None);
    let routes = vec![narrow, prefix("middle", "Unheard", "/a"), wide, prefix("new", "Exact", "/new")];
    let after = table_of(routes.clone(), Some(&before));
    assert_picks(
        &after,
        &[("/a/b", "narrow/rule-1"), ("/a/c", "middle/rule-1"), ("/new", "new/rule-1"), ("/c", "wide/rule-1")],
    );
    assert_eq!(table_of(routes, Some(&after)), after);
}
