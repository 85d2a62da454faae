//! Ways past an AuthPolicy, and ways to take a Gateway down with one.

use serde_json::json;
use statute_devcluster::client::get;
use statute_status::Phase;

use crate::{
    manifests::{limit, policy, tokens},
    offline_cases::REGO,
    rig::{HOST, Rig},
    routes::{KEY_RULE, guard, route},
    stack::Stack,
    test_env::{AUTH, yaml},
};

pub(crate) async fn a_token_limit_lets_nobody_past_auth(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let routes = ["llm", "tried"].map(|name| route(name, "web", &format!("path: {{value: /{name}}}")));
    let monitor = tokens("tried", 1).replace("limits:", "mode: monitor, limits:");
    let policies = [guard("llm", ""), tokens("llm", 70), guard("tried", ""), monitor, limit("tried", 12)];
    stack.serve(&routes.iter().chain(&policies).map(String::as_str).collect::<Vec<_>>()).await;
    let [llm, tried] = ["/llm", "/tried"].map(|path| get(HOST, path).method("POST"));
    assert_eq!([stack.statuses(&llm).await, stack.statuses(&tried).await], [[401; 10]; 2]);
    // Each reply costs 40 tokens, and the request limit has counted the ten.
    assert_eq!([stack.statuses(&llm.keyed()).await, stack.statuses(&tried.keyed()).await], [[200, 200, 429]; 2]);
}

pub(crate) async fn a_malformed_host_is_refused(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let routes =
        [route("any", "web", ""), route("wild", "web *.a.example.com", ""), route("www", "web www.example.com", "")];
    stack.serve(&[&routes[0], &routes[1], &routes[2], &guard("any", ""), &guard("wild", "")]).await;
    let table = [
        (
            400,
            &["x:.a.example.com:80", "x$www.example.com", "www.example.com:1:2", "X.a.example.com", ".a.example.com"][..],
        ),
        (
            401,
            &[
                "x.a.example.com",
                "x.a.example.com:80",
                "other",
                "www.example.com.",
                "192.0.2.1:80",
                "[::1]",
                "[2001:DB8::1]:80",
            ],
        ),
        (200, &[HOST, "www.example.com:80"]),
    ];
    for (status, hosts) in table {
        stack.expect(&hosts.iter().map(|host| (get(host, "/"), status)).collect::<Vec<_>>()).await;
    }
}

pub(crate) async fn a_host_of_another_tls_listener_is_refused(stack: &Stack) {
    stack.gateway(&["any * 443", "wild *.example.com 443", "www www.example.com 443"]).await;
    let routes = ["any", "wild", "www"].map(|name| route(name, name, ""));
    stack.serve(&[&routes[0], &routes[1], &routes[2], &guard("any", ""), &guard("wild", "")]).await;
    stack.until(&get(HOST, "/").tls(HOST), 200).await;
    stack
        .expect(&[
            (get(HOST, "/").tls("x.example.com"), 421),
            (get("www.example.com:443", "/").tls("other.test"), 421),
            (get("x.example.com", "/").tls("other.test").keyed(), 421),
            (get("y.example.com", "/").tls("x.example.com"), 401),
            (get("y.example.com", "/").tls("x.example.com").keyed(), 200),
            (get("other.test", "/").tls("other.test").keyed(), 200),
        ])
        .await;
}

pub(crate) async fn a_caller_cannot_supply_a_success_header(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let headers = "response: {success: {headers: {
        X-User: {plain: {value: ann}},
        team: {key: X-Team, priority: 1, plain: {expression: auth.identity.absent}},
        x-admin: {when: [{predicate: 'false'}], plain: {value: 'yes'}}}}}";
    stack.serve(&[&route("a", "web", ""), &guard("a", headers)]).await;
    let names = ["x-user", "x-team", "x-admin"];
    let forged = names.into_iter().fold(get(HOST, "/").keyed(), |call, name| call.header(name, "forged"));
    let (forged, honest) = (stack.send(&forged).await, stack.send(&get(HOST, "/").keyed()).await);
    assert_eq!(names.map(|name| forged.echoed(name).unwrap_or_default()), ["ann", "", ""], "{forged:?}");
    assert_eq!(names.map(|name| honest.echoed(name)), [Some("ann".into()), None, None]);
}

pub(crate) async fn no_denial_crashes_the_module(stack: &Stack) {
    const TEXT: &str = r#"it's "\p" ''' é"#;
    stack.gateway(&["web * 80"]).await;
    let without_backslashes = TEXT.replace('\\', "");
    let table = [
        (json!({"value": TEXT}), TEXT.to_owned()),
        (json!({"value": {"error": TEXT}}), json!({"error": TEXT}).to_string()),
        (json!({"expression": "request.headers['x-text'] // the caller's"}), TEXT.to_owned()),
        (json!({"expression": "{'path': request.path}"}), r#"{"path":"/d3"}"#.to_owned()),
        (json!({"expression": "{'text': request.headers['x-text']}"}), String::new()),
        (json!({"selector": "request.headers.x-plain"}), without_backslashes.clone()),
        (json!({"selector": r"it's \\p \{ {request.headers.x-plain}!"}), format!(r"it's \p {{ {without_backslashes}!")),
        (json!({"selector": "request.headers.x-text"}), r#"it's ""#.to_owned()),
    ];
    let jwt = "rules: {authentication: {\"it's\": {jwt: {issuerUrl: 'https://id.example.com'}}}}";
    let mut manifests = vec![route("jwt", "web", ""), policy(AUTH, "jwt", "HTTPRoute/jwt", jwt)];
    for (index, (value, _)) in table.iter().enumerate() {
        let denial = json!({"unauthenticated": {"body": value, "message": value, "headers": {"x-why": value}}});
        let name = format!("d{index}");
        manifests.extend([
            route(&name, "web", &format!("path: {{value: /{name}}}")),
            guard(&name, &format!("response: {denial}")),
        ]);
    }
    stack.serve(&manifests.iter().map(String::as_str).collect::<Vec<_>>()).await;
    stack.expect(&[(get(HOST, "/").header("authorization", "Bearer e30.eA.eA"), 401)]).await;
    for (index, (value, expected)) in table.iter().enumerate() {
        let call = get(HOST, &format!("/d{index}")).header("x-text", TEXT).header("x-plain", &without_backslashes);
        let reply = stack.send(&call).await;
        let header = reply.headers.get("x-why").map_or(&[][..], |value| value.as_bytes());
        assert_eq!((reply.status, &reply.body, header), (401, expected, expected.as_bytes()), "{value}");
    }
    stack.expect(&[(get(HOST, "/d0").keyed(), 200)]).await;
}

pub(crate) async fn odd_values_reach_authorino(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let value = json!([0.999_999_999_999_999_9, 1e21, {"none": null}]);
    let headers =
        format!("response: {{success: {{headers: {{x-odd: {{json: {{properties: {{odd: {{value: {value}}}}}}}}}}}}}}}");
    stack.serve(&[&route("a", "web", ""), &guard("a", &headers)]).await;
    stack.env.active("AuthPolicy shop/a").await;
    assert_eq!(
        stack.send(&get(HOST, "/").keyed()).await.echoed("x-odd").map(|json| yaml(&json)),
        Some(json!({"odd": value}))
    );
}

pub(crate) async fn a_when_that_could_never_hold_opens_nothing(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let never = |when: &str| {
        format!("authorization: {{never: {{when: [{{predicate: {when:?}}}], opa: {{rego: 'allow = false'}}}}}}")
    };
    let typo = format!("when: [{{predicate: \"request.methd == 'GET'\"}}], rules: {{{KEY_RULE}}}");
    let names = ["typo", "time", "agent", "mended"];
    let routes = names.map(|name| route(name, "web", &format!("path: {{value: /{name}}}")));
    let policies = [
        policy(AUTH, "typo", "HTTPRoute/typo", &typo),
        guard("time", &never("request.time.getHours() >= 0")),
        guard("agent", &never("source.remote_address != ''")),
        guard("mended", &never("timestamp(int(request.time.seconds)).getHours() >= 0")),
    ];
    stack.serve(&routes.iter().chain(&policies).map(String::as_str).collect::<Vec<_>>()).await;
    stack.env.phase("AuthPolicy shop/typo", Phase::Scheduled, "request.methd, an attribute that Envoy does not").await;
    stack.env.phase("AuthPolicy shop/time", Phase::Rejected, "write timestamp(int(request.time.seconds))").await;
    stack.env.phase("AuthPolicy shop/agent", Phase::Scheduled, "an attribute that Authorino does not").await;
    let calls = names.map(|name| get(HOST, &format!("/{name}")).keyed());
    stack.expect(&calls.into_iter().zip([500, 500, 500, 403]).collect::<Vec<_>>()).await;
}

pub(crate) async fn a_cached_verdict_stays_with_its_route(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    let check = yaml(
        "{cache: {key: {expression: auth.identity.metadata.name}}, patternMatching: {patterns: [{predicate: \"request.path == '/public'\"}]}}",
    );
    let shared =
        policy(AUTH, "both", "Gateway/gw#web", &format!("rules: {{{KEY_RULE}, authorization: {{path: {check}}}}}"));
    let routes = ["public", "admin"].map(|name| route(name, "web", &format!("path: {{value: /{name}}}")));
    stack.serve(&[&routes[0], &routes[1], &shared]).await;
    stack.expect(&[(get(HOST, "/public").keyed(), 200), (get(HOST, "/admin").keyed(), 403)]).await;
}

pub(crate) async fn authorino_takes_the_rego_that_check_does(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    for (index, (rego, is_taken)) in REGO.into_iter().enumerate() {
        let (name, body) =
            (format!("rego{index}"), format!("rules: {{authorization: {{a: {{opa: {{rego: {rego:?}}}}}}}}}"));
        let route = route(&name, "web", &format!("path: {{value: /{name}}}"));
        stack.env.apply(&[&route, &policy(AUTH, &name, &format!("HTTPRoute/{name}"), &body)]).await;
        let is_decided = |policy: &serde_json::Value| {
            policy["status"]["phase"] == "ActiveProtect"
                || policy["status"].to_string().contains("ConfigurationRejected")
        };
        let status = stack.env.until(&format!("AuthPolicy shop/{name}"), is_decided).await["status"].take();
        assert_eq!(status["phase"] == "ActiveProtect", is_taken, "{rego}: {status}");
    }
}
