//! What is applied, and what must follow.

use serde_json::{Value, json};
use statute_devcluster::text;

use crate::testbed::KINDS;

const GATEWAY_API: &str = "gateway.networking.k8s.io";
pub(crate) const ROUTES_PER_GATEWAY: usize = 500;

/// As many of these limits as Limitador's list holds.
pub(crate) const MOST_LIMITS: usize = 4_890;

/// The routes that get their policies later, one by one, and as many that come after their AuthPolicy.
const ADDED: usize = 9;

pub(crate) struct Workload {
    /// Applied before the controllers start.
    pub(crate) objects: Vec<Value>,
    /// The first is the cold start.
    pub(crate) steps: Vec<Step>,
    pub(crate) on_shim: bool,
}

pub(crate) struct Step {
    pub(crate) name: &'static str,
    /// Applied once the clock runs.
    pub(crate) change: Option<Value>,
    /// Whether it changes so few objects that a watch can still tell which.
    pub(crate) is_small: bool,
    /// How many policies end up active, and how many overridden.
    pub(crate) expected: (usize, usize),
}

fn object(api_version: &str, kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

fn gateway(name: &str, listeners: usize) -> Value {
    let listener = |number| json!({"name": format!("l{number}"), "port": 80, "protocol": "HTTP", "hostname": if listeners == 1 { "*.shop.test".into() } else { format!("l{number}.shop.test") }});
    object(
        &format!("{GATEWAY_API}/v1"),
        "Gateway",
        name,
        &json!({"gatewayClassName": "istio", "listeners": (0..listeners).map(listener).collect::<Value>()}),
    )
}

pub(crate) fn route(number: usize, gateway: &str, has_host: bool) -> Value {
    let hostnames = Vec::from_iter(has_host.then(|| format!("r{number}.shop.test")));
    let spec = json!({"parentRefs": [{"name": gateway}], "hostnames": hostnames, "rules": [{"matches": [{"path": {"value": format!("/r{number}")}}]}]});
    object(&format!("{GATEWAY_API}/v1"), "HTTPRoute", &format!("r{number}"), &spec)
}

fn target(kind: &str, name: &str) -> Value {
    json!({"group": GATEWAY_API, "kind": kind, "name": name})
}

fn limits(most: usize) -> Value {
    json!({"requests": {"rates": [{"limit": most, "window": "1m"}]}})
}

pub(crate) fn limit(number: usize) -> Value {
    let name = format!("r{number}");
    object(
        "kuadrant.io/v1",
        "RateLimitPolicy",
        &name,
        &json!({"targetRef": target("HTTPRoute", &name), "limits": limits(100)}),
    )
}

pub(crate) fn auth(number: usize) -> Value {
    let name = format!("r{number}");
    let rules = json!({"authentication": {"key": {"apiKey": {"selector": {"matchLabels": {"route": name}}}}}});
    object("kuadrant.io/v1", "AuthPolicy", &name, &json!({"targetRef": target("HTTPRoute", &name), "rules": rules}))
}

/// Routes, each with its own auth, and the first so many with their own limit.
pub(crate) fn objects(routes: usize, per_gateway: usize, listeners: usize, limits: usize) -> Vec<Value> {
    let class = json!({"apiVersion": format!("{GATEWAY_API}/v1"), "kind": "GatewayClass", "metadata": {"name": "istio"}, "spec": {"controllerName": "istio.io/gateway-controller"}});
    let gateways = (0..routes.div_ceil(per_gateway)).map(|number| gateway(&format!("g{number}"), listeners));
    let routes = (0..routes).flat_map(|number| {
        let own = [route(number, &format!("g{}", number / per_gateway), listeners == 1), auth(number)];
        own.into_iter().chain((number < limits).then(|| limit(number)))
    });
    [class].into_iter().chain(gateways).chain(routes).collect()
}

impl Workload {
    fn cold_start(objects: Vec<Value>) -> Self {
        let policies = objects.iter().filter(|object| KINDS.contains(&text(object, "/kind"))).count();
        let step = Step { name: "Cold start", change: None, is_small: false, expected: (policies, 0) };
        Self { objects, steps: vec![step], on_shim: false }
    }

    /// The override comes only where Limitador's list has room for a limit on every route.
    pub(crate) fn scale(routes: usize) -> Self {
        let (limited, added) = (routes.min(MOST_LIMITS - ADDED), routes..routes + ADDED);
        let mut objects = objects(routes, ROUTES_PER_GATEWAY, 1, limited);
        objects.extend(added.clone().map(|number| route(number, "g0", true)));
        let (mut workload, late) = (Self::cold_start(objects), added.end..added.end + ADDED);
        workload.objects.extend(late.clone().map(auth));
        let new = added.clone().map(|number| ("One new RateLimitPolicy", limit(number)));
        let new = new.chain(added.map(|number| ("One new AuthPolicy", auth(number))));
        let new = new.chain(late.map(|number| ("One new route for a waiting AuthPolicy", route(number, "g0", true))));
        workload.steps.extend(new.zip(routes + limited + 1..).map(|((name, object), active)| Step {
            name,
            change: Some(object),
            is_small: true,
            expected: (active, 0),
        }));

        let gateways: Vec<_> =
            (0..routes.div_ceil(ROUTES_PER_GATEWAY)).map(|number| target("Gateway", &format!("g{number}"))).collect();
        let edits = (60..65).map(|most| ("That override is edited", most));
        let overriding = [("A Gateway override lands", 50)].into_iter().chain(edits).map(|(name, most)| {
            let spec = json!({"targetRefs": gateways, "overrides": {"limits": limits(most)}});
            let change = Some(object("kuadrant.io/v1", "RateLimitPolicy", "all", &spec));
            Step { name, change, is_small: false, expected: (routes + 2 * ADDED + 1, routes + ADDED) }
        });
        workload.steps.extend(overriding.filter(|_| limited == routes));
        workload
    }

    pub(crate) fn listeners() -> Self {
        Self::cold_start(objects(63, 63, 63, 63))
    }

    /// One Gateway, and a route on each set's listener.
    pub(crate) fn listener_sets(count: usize) -> Self {
        let mut objects = objects(count, count, 1, count);
        for object in &mut objects {
            let (kind, name) = (text(object, "/kind").to_owned(), text(object, "/metadata/name").to_owned());
            let Some(spec) = object.get_mut("spec").and_then(Value::as_object_mut) else { continue };
            match &*kind {
                "Gateway" => spec.insert("allowedListeners".into(), json!({"namespaces": {"from": "Same"}})),
                "HTTPRoute" => spec.insert("parentRefs".into(), json!([target("ListenerSet", &name)])),
                _ => None,
            };
        }
        objects.extend((0..count).map(|number| {
            let listener =
                json!({"name": "web", "port": 80, "protocol": "HTTP", "hostname": format!("r{number}.shop.test")});
            let spec = json!({"parentRef": {"name": "g0"}, "listeners": [listener]});
            object(&format!("{GATEWAY_API}/v1"), "ListenerSet", &format!("r{number}"), &spec)
        }));
        Self::cold_start(objects)
    }

    pub(crate) fn crowd(routes: usize) -> Self {
        Self::cold_start(objects(routes, routes, 1, routes))
    }
}
