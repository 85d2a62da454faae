//! OIDCPolicy: its children, and the login that they make up.

use std::cell::RefCell;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde_json::{Value, json};
use statute_status::{ConditionType, Phase};

use crate::{
    authorino::{Answer, Provider, check},
    manifests::{gateway, policy, route, shop},
    test_env::{AUTH, OIDC, TestEnv, missing, reason, yaml},
};

const LOGIN: &str = "OIDCPolicy shop/login";
const STATE: &str = "0f8dd813-b76c-45c9-8291-8bcbd5c77a40";
const PROVIDER: &str = "provider: {issuerURL: 'https://id.test/', clientID: shop}";
const FAILED: &str = "https://web.test/auth/callback/failed";
const NOW: u64 = 1_800_000_000;

/// A token for the client, with these claims changed.
fn token(changes: &Value) -> String {
    let mut claims = json!({"iss": "https://id.test/", "aud": "shop", "exp": NOW + 900, "nonce": STATE, "verified": true, "realm": {"roles": ["a'\"\\b"]}});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("e30.{}.signed", BASE64.encode(claims.to_string()))
}

fn verify(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(token.strip_prefix("e30.")?.strip_suffix(".signed")?).ok()?).ok()
}

struct Browser<'a> {
    env: &'a TestEnv,
    /// What the token endpoint answers, and the bodies that it has been sent.
    grant: RefCell<Value>,
    exchanges: RefCell<Vec<String>>,
}

impl Browser<'_> {
    async fn get(&self, path: &str, headers: Value) -> Answer {
        let mut request = json!({"id": STATE, "path": path, "headers": headers, "time": {"seconds": NOW}});
        if let Some((_, query)) = path.split_once('?') {
            request["query"] = query.into();
        }
        let post = |http: &Value, body: &str| {
            self.exchanges.borrow_mut().push(format!("{} {body}", http["url"].as_str().unwrap()));
            Some(self.grant.borrow().clone())
        };
        let answer = check(
            &self.env.auth_config(path.split('?').next().unwrap()).await,
            &request,
            &Provider { verify: &verify, post: &post },
        );
        assert!(!format!("{}{}", answer.location, answer.cookie).contains(['\'', '"', '\\', '\n']), "{answer:?}");
        answer
    }

    async fn returns(&self, query: &str, cookie: &str) -> Answer {
        self.get(&format!("/auth/callback?{query}"), json!({"cookie": format!("other=1; {cookie}")})).await
    }
}

#[tokio::test]
async fn a_login_on_a_gateway_ends_where_it_began_and_nothing_else_gets_in() {
    let env = TestEnv::new().await;
    let _controllers = [env.start(OIDC, &[]).await, env.start(AUTH, &[]).await];
    let demands =
        r#"auth: {tokenSource: {authorizationHeader: {}}, claims: {verified: "true", realm.roles: "a'\"\\b"}}"#;
    env.apply(&[&shop("istio"), &policy(OIDC, "login", "Gateway/gw", &format!("{PROVIDER}, {demands}"))]).await;
    assert_eq!(reason(&env.active(LOGIN).await, ConditionType::Programmed), "Programmed");
    let good = token(&json!({}));
    let browser = Browser { env: &env, grant: json!({"id_token": good}).into(), exchanges: RefCell::default() };
    let (client, attributes) = (
        "client_id=shop&redirect_uri=https%3A%2F%2Fweb.test%2Fauth%2Fcallback",
        "Path=/; HttpOnly; SameSite=Lax; Secure",
    );

    let away = browser.get("/a/cart?item=7", json!({})).await;
    let authorize =
        format!("https://id.test/oauth/authorize?{client}&response_type=code&scope=openid&state={STATE}&nonce={STATE}");
    assert_eq!((away.status, &away.location), (302, &authorize));
    let (started, rest) = away.cookie.split_once("; ").unwrap();
    assert!(started.starts_with("__Host-login-") && rest == format!("{attributes}; Max-Age=600"), "{}", away.cookie);
    let query = format!("state={STATE}&code=abc");
    let back = browser.returns(&query, started).await;
    assert_eq!((back.status, back.location.as_str()), (302, "https://web.test/a/cart?item=7"));
    assert_eq!(back.cookie, format!("jwt={good}; {attributes}; Max-Age=900"));
    assert_eq!(
        browser.exchanges.take(),
        [format!("https://id.test/oauth/token code=abc&{client}&grant_type=authorization_code")]
    );

    let tokens = [
        (json!({}), 200),
        (json!({"aud": ["other", "shop"]}), 200),
        (json!({"aud": "account", "azp": "shop"}), 200),
        (json!({"aud": "other"}), 403),
        (json!({"iss": "https://evil.test/"}), 403),
        (json!({"verified": false}), 403),
        (json!({"realm": "none"}), 403),
    ];
    for (changes, status) in tokens {
        for headers in [
            json!({"cookie": format!("jwt={}", token(&changes))}),
            json!({"authorization": format!("Bearer {}", token(&changes))}),
        ] {
            assert_eq!(browser.get("/a", headers).await.status, status, "{changes}");
        }
    }

    // A forged or empty state, an error of the provider, and a code that would add a parameter: none is exchanged.
    let forged = format!("state={}&code=abc", STATE.replace('0', "1"));
    for (query, cookie) in [
        (&*forged, started),
        (&query, ""),
        ("state=&code=abc", started),
        (&format!("state={STATE}&error=denied"), started),
        (&format!("{query}\"x"), started),
    ] {
        let answer = browser.returns(query, cookie).await;
        assert_eq!(
            (answer.location.as_str(), answer.cookie.starts_with("jwt="), browser.exchanges.take().len()),
            (FAILED, false, 0),
            "{query}"
        );
    }
    assert_eq!(browser.get("/auth/callback/failed", json!({})).await.status, 403);

    for planted in ["//evil.test", "@evil.test", ".evil.test", "/\\evil.test", "/'''"] {
        assert_eq!(
            browser.returns(&query, &started.replace("/a/cart?item=7", planted)).await.location,
            "https://web.test/",
            "{planted}"
        );
    }
    assert!(browser.get("/a/x;Domain=evil.test'", json!({})).await.cookie.contains(&format!("={STATE}/; Path")));

    for grant in [
        json!({"error": "invalid_grant"}),
        json!({"id_token": token(&json!({"nonce": "another"}))}),
        json!({"id_token": "a;b"}),
    ] {
        *browser.grant.borrow_mut() = grant;
        let answer = browser.returns(&query, started).await;
        assert_eq!((answer.location.as_str(), answer.cookie.ends_with("Max-Age=0")), (FAILED, true));
    }
}

#[tokio::test]
async fn a_login_that_cannot_work_keeps_its_children_or_closes_its_routes() {
    let env = TestEnv::new().await;
    let _controllers = [env.start(OIDC, &[]).await, env.start(AUTH, &[]).await];
    let login = |name, target, provider: &str| {
        policy(OIDC, name, target, &PROVIDER.replace("clientID", &format!("{provider} clientID")))
    };
    let listeners = gateway("gw", "istio", &["web:tls"])
        .replace("listeners: [", "listeners: [{name: plain, hostname: web.test, port: 80, protocol: HTTP}, ");
    let mine = policy(AUTH, "taken", "HTTPRoute/c", "rules: {authentication: {any: {anonymous: {}}}}");
    env.apply(&[
        &shop("istio"),
        &listeners,
        &route("c"),
        &mine,
        &login("login", "HTTPRoute/a", ""),
        &login("taken", "HTTPRoute/c", ""),
    ])
    .await;
    env.active(LOGIN).await;
    assert_eq!(env.get("HTTPRoute shop/login-callback").await["spec"]["parentRefs"][0]["sectionName"], "web");
    env.phase("OIDCPolicy shop/taken", Phase::Rejected, "AuthPolicy shop/taken is not this policy's").await;
    assert_eq!(env.get("AuthPolicy shop/taken").await["metadata"]["generation"], 1);

    env.apply(&[&login("second", "HTTPRoute/b", "")]).await;
    env.phase(
        "OIDCPolicy shop/second",
        Phase::Rejected,
        "shop/login came first and holds the callback web.test/auth/callback",
    )
    .await;
    env.active("AuthPolicy shop/second").await;
    assert_eq!(
        env.auth_config("/b").await["spec"]["authorization"]["oidc"]["patternMatching"],
        yaml("patterns: [{predicate: 'false'}]")
    );
    env.apply(&[&login(
        "second",
        "HTTPRoute/b",
        "redirectURI: 'https://web.test/back', clientSecretRef: {name: client, key: basic},",
    )])
    .await;
    assert_eq!(
        missing(&env.phase("OIDCPolicy shop/second", Phase::Scheduled, "").await),
        ["Secret kuadrant-system/client"]
    );

    let child = env.get("AuthPolicy shop/login").await["spec"].take();
    for (provider, cause) in [
        ("redirectURI: 'https://other.test/back',", "no target of the policy is served at other.test"),
        ("tokenEndpoint: 'https://id.test/{x}',", "tokenEndpoint: must be an absolute"),
    ] {
        env.apply(&[&login("login", "HTTPRoute/a", provider)]).await;
        env.phase(LOGIN, Phase::Rejected, cause).await;
    }
    env.patch(LOGIN, json!({"metadata": {"finalizers": ["kuadrant.io/extensions", "example.com/own"]}})).await;
    env.until(LOGIN, |found| found["metadata"]["finalizers"] == json!(["example.com/own"])).await;
    assert_eq!(env.get("AuthPolicy shop/login").await["spec"], child);

    // The broken one keeps its route, which is the older.
    env.apply(&[&login("second", "HTTPRoute/b", "")]).await;
    env.phase("OIDCPolicy shop/second", Phase::Scheduled, "HTTPRoute shop/login-callback takes web.test/auth/callback")
        .await;
}
