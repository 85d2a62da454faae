//! An OIDCPolicy with `spec.login`, through a real Envoy and the real login service, with the test as the browser.

use std::{collections::BTreeMap, net::SocketAddr};

use futures::future::join_all;
use prost::Message;
use serde_json::{Value, json};
use statute_devcluster::{
    Controller, IdentityProvider, Port, Quirks, Signal,
    client::{Call, Reply, get},
};
use statute_filter_core::backend::login::{Cookie, LoginRequest, LoginResponse};
use statute_status::Phase;

use crate::{
    manifests::policy,
    rig::Rig,
    routes::{any_route, route, rule},
    test_env::{AUTH, OIDC, RATE_LIMIT, controller, missing, statute, until_metric},
    traffic::Traffic,
};

const POLICY: &str = "OIDCPolicy shop/staff";
const KEYS: &str = "Secret statute-system/oidcpolicy-login-keys";
const APP: &str = "app.example.com";
const OTHER: &str = "other.example.com";
const SECRET: &str = "s3cret-of-the-client";

struct Site {
    rig: Traffic,
    provider: IdentityProvider,
}

/// Its cookies, on one host.
#[derive(Clone)]
struct Browser<'a> {
    site: &'a Site,
    host: &'static str,
    cookies: Vec<(String, String)>,
}

fn location(reply: &Reply) -> &str {
    assert_eq!(reply.status, 302, "{reply:?}");
    reply.headers["location"].to_str().unwrap()
}

fn query(url: &str) -> BTreeMap<String, String> {
    form_urlencoded::parse(url.split_once('?').unwrap().1.as_bytes()).into_owned().collect()
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Site {
    async fn start(class: &'static str) -> Self {
        let rig = Traffic::start(class, &[AUTH, OIDC, RATE_LIMIT]).await;
        rig.gateway(&["web * 80", "tls *.example.com 443"]).await;
        Self { rig, provider: IdentityProvider::start().await.unwrap() }
    }

    async fn service(&self, address: SocketAddr) -> Controller {
        let mut command = controller(OIDC);
        command.arg("--allowed-providers=http://127.0.0.1:*").arg("--shutdown-delay=1h");
        Controller::login_service(&self.rig.env.cluster, command, address).await.unwrap()
    }

    fn policy(&self, target: &str, of_provider: &str, rest: &str) -> String {
        let provider =
            format!("provider: {{issuerURL: '{}', clientID: office, {of_provider}}}", self.provider.issuer());
        policy(OIDC, "staff", target, &format!("{provider}, {rest}"))
    }

    fn browser(&self, host: &'static str) -> Browser<'_> {
        Browser { site: self, host, cookies: Vec::new() }
    }

    /// The provider's next tokens have these claims.
    fn issue(&self, claims: Value) {
        self.provider.set(Quirks { claims: serde_json::from_value(claims).unwrap(), ..Quirks::default() });
    }
}

impl Browser<'_> {
    fn script(&self, path: &str) -> Call {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        get(self.host, path).tls(self.host).header("cookie", format!("theme=dark; {}", cookies.join("; ")))
    }

    async fn send(&mut self, call: Call) -> Reply {
        let reply = self.site.rig.send(&call).await;
        for cookie in reply.headers.get_all("set-cookie").iter().map(|value| value.to_str().unwrap()) {
            let is_safe = ["HttpOnly", "SameSite=Lax", "Secure"].iter().all(|attribute| cookie.contains(attribute));
            assert!(
                is_safe && cookie.starts_with("__Host-") && cookie.len() <= 4096 && !cookie.contains("opaque"),
                "{cookie}"
            );
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.retain(|(own, _)| own != name);
            self.cookies.extend((!value.is_empty()).then(|| (name.into(), value.into())));
        }
        reply
    }

    async fn open(&mut self, path: &str) -> Reply {
        self.send(self.script(path).header("sec-fetch-mode", "navigate")).await
    }

    /// Opens a page, goes to the provider, and returns the path of the callback that it is sent to.
    async fn begin(&mut self, path: &str) -> String {
        let away = self.open(path).await;
        let (address, rest) = location(&away).strip_prefix("http://").unwrap().split_once('/').unwrap();
        let back =
            get(address, &format!("/{rest}")).port(address.parse::<SocketAddr>().unwrap().port()).send().await.unwrap();
        location(&back).strip_prefix(&format!("https://{}", self.host)).unwrap().into()
    }

    async fn log_in(&mut self, path: &str) -> Reply {
        let callback = self.begin(path).await;
        self.open(&callback).await
    }

    async fn expect(&mut self, status: u16) -> Reply {
        let reply = self.send(self.script("/app")).await;
        assert_eq!(reply.status, status, "{reply:?}");
        reply
    }

    fn cookie(&mut self, suffix: &str) -> &mut String {
        &mut self.cookies.iter_mut().find(|(name, _)| name.ends_with(suffix)).unwrap().1
    }

    /// Asks a replica of the service itself to renew the token.
    async fn refresh_at(&self, replica: SocketAddr) -> String {
        let (name, value) = self.cookies.iter().find(|(name, _)| name.ends_with("-r0")).unwrap().clone();
        let request = LoginRequest {
            policy: "shop/staff".into(),
            host: self.host.into(),
            is_https: true,
            cookie_prefix: name.replace("-r0", "-"),
            cookies: vec![Cookie { name: "r0".into(), value }],
            ..LoginRequest::default()
        };
        let frame =
            [&[0][..], &u32::try_from(request.encoded_len()).unwrap().to_be_bytes(), &request.encode_to_vec()].concat();
        let call = get("login", "/statute.login.v1.Login/Refresh").port(replica.port()).http2().post(frame);
        let body = http_body_util::BodyExt::collect(call.open().await.unwrap().into_body()).await.unwrap().to_bytes();
        LoginResponse::decode(&body[5..]).unwrap().token
    }
}

async fn logins_finish_in_every_tab_and_on_every_host(site: &Site) {
    let mut browser = site.browser(APP);
    let asked = query(location(
        &browser.send(browser.script("/app").header("accept", "text/html").header("x-request-id", "mine")).await,
    ));
    assert_eq!((&*asked["scope"], &*asked["code_challenge_method"]), ("openid email offline_access", "S256"));
    assert!(asked["state"].len() >= 22 && asked["nonce"].len() >= 22 && asked["state"] != asked["nonce"], "{asked:?}");
    let pages = ["/app/a?q=%22x%22&r=[1]", "/app/b"];
    let callbacks = [browser.begin(pages[0]).await, browser.begin(pages[1]).await];
    for (callback, page) in callbacks.iter().zip(pages) {
        assert_eq!(location(&browser.open(callback).await), format!("https://{APP}{page}"));
    }
    let forged = browser.script("/app").header("x-email", "boss@example.com").header("x-absent", "1");
    let served = browser.send(forged).await;
    let seen = ["x-email", "x-groups", "x-absent", "cookie", "x-statute-session"]
        .map(|name| served.echoed(name).unwrap_or_default());
    assert_eq!(seen, ["ann@example.com", "staff,sales", "", "theme=dark", ""]);
    assert_eq!(site.rig.statuses(&browser.script("/app/limited")).await, [200, 429]);

    let mut other = site.browser(OTHER);
    other.expect(401).await;
    let grpc = other.script("/app").method("POST").header("content-type", "application/grpc");
    assert_eq!(other.send(grpc).await.headers["grpc-status"], "16");
    for _ in 0..12 {
        other.open("/app").await;
    }
    assert_eq!(other.cookies.len(), 8);
    assert_eq!(location(&other.log_in("/app").await), format!("https://{OTHER}/app"));
    other.expect(200).await;

    let from_elsewhere = browser.script("/auth/logout").header("sec-fetch-site", "cross-site");
    assert_eq!(browser.send(from_elsewhere).await.status, 403);
    let token = browser.cookie("-t0").clone();
    let away = browser.open("/auth/logout").await;
    assert!(
        location(&away).starts_with(&format!("{}/logout?", site.provider.issuer()))
            && query(location(&away))["id_token_hint"] == token
    );
    browser.expect(401).await;
}

async fn what_is_forged_is_refused(site: &Site) {
    for claims in [
        json!({"nonce": "another"}),
        json!({"nonce": null}),
        json!({"iss": "http://127.0.0.1:1"}),
        json!({"aud": "another"}),
        json!({"aud": ["office", "another"], "azp": "another"}),
        json!({"exp": now() - 5}),
    ] {
        site.issue(claims.clone());
        let mut browser = site.browser(APP);
        assert_eq!((browser.log_in("/app").await.status, browser.cookies.len()), (403, 0), "{claims}");
    }
    site.provider.set(Quirks { is_unsigned: true, ..Quirks::default() });
    assert_eq!(site.browser(APP).log_in("/app").await.status, 403);
    // It may have been signed with a new key, and another try may show that.
    site.provider.set(Quirks { is_unsigned: true, withholds_keys: true, ..Quirks::default() });
    assert_eq!(site.browser(APP).log_in("/app").await.status, 503);
    site.issue(json!({"groups": ["guests"]}));
    let mut guest = site.browser(APP);
    guest.log_in("/app").await;
    guest.expect(403).await;

    site.issue(json!({}));
    let mut browser = site.browser(APP);
    let (callback, strangers) = (browser.begin("/app").await, site.browser(APP).begin("/app").await);
    let state = &query(&callback)["state"];
    let injected = callback.replace(&query(&callback)["code"], &query(&strangers)["code"]);
    for wrong in [
        &callback.replace(state, "wrong"),
        &strangers,
        &injected,
        &callback.replace("iss=http", "iss=https"),
        "/auth/callback",
    ] {
        assert_eq!(browser.clone().open(wrong).await.status, 403, "{wrong}");
    }
    assert_eq!(Browser { host: OTHER, ..browser.clone() }.open(&callback).await.status, 403);
    let mut replaying = browser.clone();
    assert_eq!((browser.open(&callback).await.status, replaying.open(&callback).await.status), (302, 403));

    let token = browser.cookie("-t0");
    token.replace_range(token.len() - 8.., "AAAAAAAA");
    assert_eq!(browser.open("/app").await.status, 401, "no circle of logins");
    let for_another = json!({"aud": ["office", "another"], "azp": "another", "groups": "staff"});
    *browser.cookie("-t0") = statute_devcluster::token(&site.provider.issuer(), for_another).unwrap();
    browser.expect(403).await;
    browser.cookies.retain(|(name, _)| name.ends_with("-r0"));
    Browser { host: OTHER, ..browser.clone() }.expect(401).await;
    browser.cookie("-r0").replace_range(20..28, "AAAAAAAA");
    browser.expect(401).await;

    for path in ["//evil.test/a", "/\\evil.test"] {
        assert_eq!(location(&site.browser(APP).log_in(path).await), format!("https://{APP}/"), "{path}");
    }
}

async fn a_session_outlives_its_token(site: &Site, replicas: [SocketAddr; 2], services: &[Controller]) {
    // A session with no token is due for a new one.
    let expiring = async || {
        site.issue(json!({}));
        let mut browser = site.browser(APP);
        browser.log_in("/app").await;
        browser.cookies.retain(|(name, _)| name.ends_with("-r0"));
        site.issue(json!({"padding": "x".repeat(9000)}));
        browser
    };
    let (mut browser, before) = (expiring().await, site.provider.grants("refresh_token"));
    let post = browser.script("/app").post("order");
    let (replies, tokens) = futures::join!(
        join_all([(); 8].map(|()| site.rig.send(&post))),
        join_all(replicas.map(|at| browser.refresh_at(at)))
    );
    assert!(replies.iter().all(|reply| reply.status == 200 && reply.body.contains("order")), "{replies:?}");
    assert!(tokens[0].len() > 12_000 && tokens[0] == tokens[1]);
    assert_eq!(browser.expect(200).await.headers["cache-control"], "no-store");
    assert!(!browser.expect(200).await.headers.contains_key("set-cookie"));
    assert_eq!((browser.cookies.len(), site.provider.grants("refresh_token")), (5, before + 1));

    // A new key seals, and the old one opens until it is taken away.
    let until_keys = |count| {
        join_all(
            services
                .iter()
                .map(move |service| until_metric(service, "statute_login_cookie_keys", move |found| found == count)),
        )
    };
    let (mut renewed, mut idle) = (expiring().await, expiring().await);
    site.rig.env.patch(KEYS, json!({"stringData": {"0002": "a-new-key-of-at-least-thirty-two-bytes\n"}})).await;
    until_keys(2).await;
    renewed.expect(200).await;
    site.rig.env.patch(KEYS, json!({"data": {"0001": null}})).await;
    until_keys(1).await;
    renewed.cookies.retain(|(name, _)| name.ends_with("-r0"));
    renewed.expect(200).await;
    idle.expect(401).await;

    let hold = std::sync::Arc::new(tokio::sync::Notify::new());
    site.provider.set(Quirks { hold: Some(hold.clone()), ..Quirks::default() });
    let (mut slow, exchanges) = (site.browser(APP), site.provider.grants("authorization_code"));
    let callback = slow.begin("/app").await;
    let meanwhile = async {
        let has_begun = async || {
            anyhow::Context::context(
                (site.provider.grants("authorization_code") > exchanges).then_some(()),
                "it has not",
            )
        };
        statute_devcluster::eventually("the exchange", has_begun).await.unwrap();
        site.issue(json!({}));
        site.browser(OTHER).log_in("/app").await;
        browser.expect(200).await;
    };
    let login = slow.open(&callback);
    let futures::future::Either::Right(((), login)) =
        futures::future::select(Box::pin(login), Box::pin(meanwhile)).await
    else {
        panic!("the others waited for it");
    };
    hold.notify_one();
    assert_eq!(login.await.status, 302);
}

#[tokio::test]
async fn a_login_from_start_to_logout() {
    let (site, second) = (Site::start("envoy").await, Port::reserve().unwrap());
    let (env, replicas) = (&site.rig.env, [site.rig.gateways.login_address(), second.address()]);
    let mut services = [site.service(replicas[0]).await, site.service(replicas[1]).await];
    let login = "login: {headers: {X-Email: email, x-groups: groups, x-absent: a.b}, exports: {user: sub}}, auth: {claims: {groups: staff}}";
    let limit = "limits: {user: {when: [{predicate: \"request.path == '/app/limited' && auth.login.user == 'ann'\"}], rates: [{limit: 1, window: 1h}]}}";
    let office = any_route("HTTPRoute", "office", &format!("tls {APP}', '{OTHER}"), &rule("office", "", 80));
    env.apply(&[
        &office,
        &site.policy("HTTPRoute/office", "", login),
        &policy(RATE_LIMIT, "user", "HTTPRoute/office", limit),
    ])
    .await;
    for policy in [POLICY, "RateLimitPolicy shop/user"] {
        env.active(policy).await;
    }
    site.rig.serve(&[&office]).await;
    assert_eq!(
        env.get(POLICY).await["status"]["callbackURLs"],
        json!([APP, OTHER].map(|host| format!("https://{host}/auth/callback")))
    );
    logins_finish_in_every_tab_and_on_every_host(&site).await;
    what_is_forged_is_refused(&site).await;
    a_session_outlives_its_token(&site, replicas, &services).await;

    let phases = env.phases(POLICY).await;
    site.rig.set_running(OIDC, false).await;
    site.rig.set_running(OIDC, true).await;
    env.barrier(OIDC).await;
    env.active(POLICY).await;
    assert_eq!(env.phases(POLICY).await, phases, "a restart keeps the confirmation");

    // A replica serves on while its pod leaves the Service.
    services[0].signal(Signal::TERM).unwrap();
    let is_stopping =
        async || anyhow::Context::context(services[0].log().contains("stopping").then_some(()), "it is not");
    statute_devcluster::eventually("the replica", is_stopping).await.unwrap();
    let mut browser = site.browser(APP);
    browser.log_in("/app").await;
    drop(services);
    browser.expect(200).await;
    assert_eq!(site.browser(APP).open("/app").await.status, 503);
}

#[tokio::test]
async fn the_status_says_what_keeps_a_login_from_working() {
    let site = Site::start("istio").await;
    let (env, on_gateway) = (&site.rig.env, |of_provider| site.policy("Gateway/gw#tls", of_provider, "login: {}"));
    let (app, other) =
        (route("app", &format!("tls {APP}"), "path: {value: /app}"), route("other", &format!("tls {OTHER}"), ""));
    env.apply(&[&app, &other, &on_gateway("")]).await;
    env.phase(POLICY, Phase::Pending, "the login service oidcpolicy-login has no ready pod").await;
    let service = site.service(site.rig.gateways.login_address()).await;
    let (issuer, unused) = (site.provider.issuer(), Port::reserve().unwrap());
    for (url, cause) in [
        (format!("http://{}", unused.address()), "cannot be reached"),
        (format!("{issuer}/"), "the provider says that its issuer is"),
        (format!("{issuer}/realm"), "answers 404"),
        (issuer.replace("127.0.0.1", "localhost"), "is not among the login service's --allowed-providers"),
    ] {
        env.apply(&[&on_gateway("").replace(&issuer, &url)]).await;
        env.phase(POLICY, Phase::Pending, cause).await;
    }

    let secret = |namespace| {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "client", "namespace": namespace}, "stringData": {"secret": format!("{SECRET}\r\n")}}).to_string()
    };
    env.apply(&[&secret("kuadrant-system"), &on_gateway("clientSecretRef: {name: client, key: secret}")]).await;
    assert_eq!(missing(&env.phase(POLICY, Phase::Scheduled, "does not exist").await), ["Secret shop/client"]);
    env.apply(&[&secret("shop")]).await;
    env.active(POLICY).await;
    site.rig.serve(&[&app]).await;
    assert_eq!(site.browser(APP).log_in("/app").await.status, 503);
    site.provider.set(Quirks { credentials: Some(format!("office:{SECRET}")), ..Quirks::default() });
    let mut browser = site.browser(APP);
    assert_eq!(browser.log_in("/app").await.status, 302, "{}", service.log());
    browser.expect(200).await;
    for kind in [OIDC, AUTH, "AuthConfig", "WasmPlugin", "ConfigMap"] {
        assert!(!format!("{:?} {}", env.cluster.list(kind).await.unwrap(), service.log()).contains(SECRET), "{kind}");
    }

    env.apply(&[&route("taker", &format!("tls {OTHER}"), "path: {type: Exact, value: /auth/callback}, method: GET")])
        .await;
    env.phase(POLICY, Phase::ActiveProtect, "HTTPRoute shop/taker takes other.example.com/auth/callback").await;

    // Without its Secret the service cannot revoke the grant, and still ends the session.
    site.rig.set_running(OIDC, false).await;
    env.delete("Secret shop/client").await;
    location(&browser.open("/auth/logout").await);
    browser.expect(401).await;
}

#[test]
fn a_path_that_another_policy_has_is_named() {
    let base = [crate::manifests::BASE, &crate::routes::gateway("istio", &["web app.test 80"])].join("\n---\n");
    let login = |name: &str, more: &str| {
        let provider = format!("provider: {{issuerURL: 'https://id.test', clientID: a, {more}}}, login: {{}}");
        let own = route(name, "web", &format!("path: {{value: /{name}}}"));
        format!("{own}\n---\n{}", policy(OIDC, name, &format!("HTTPRoute/{name}"), &provider))
    };
    let input = [base, login("a", ""), login("b", "redirectURI: 'http://app.test/auth/other'")].join("\n---\n");
    let printed = String::from_utf8(statute(&["status", "-f", "-"], input).stdout).unwrap();
    assert!(printed.contains("holds the logout path app.test/auth/logout"), "{printed}");
}

#[test]
fn files_show_a_callback_that_is_taken_and_mistakes_in_a_login() {
    let taker = route("app", "web", "path: {type: Exact, value: /auth/callback}");
    let base = [crate::manifests::BASE, &crate::routes::gateway("istio", &["web app.test 80"]), &taker].join("\n---\n");
    for (command, rest, message) in [
        ("status", "", "HTTPRoute shop/app takes app.test/auth/callback"),
        ("status", "login: {}", "HTTPRoute shop/app takes app.test/auth/callback"),
        ("check", "", "add spec.login: {}"),
        ("status", "login: {scopes: ['a b']}", "spec.login.scopes: give at most 32"),
        ("status", "login: {logoutPath: /auth/callback}", "spec.login.logoutPath: must be a plain path of its own"),
        ("status", "login: {sessionLifetime: 0s}", "must be from 1s to 8760h"),
        ("status", "login: {headers: {Host: sub}}", "spec.login.headers.Host: is no header"),
        ("status", "login: {exports: {a-b: sub}}", "spec.login.exports.a-b: must be a letter"),
    ] {
        let login = policy(
            OIDC,
            "staff",
            "HTTPRoute/app",
            &format!("provider: {{issuerURL: 'https://id.test', clientID: a}}, {rest}"),
        );
        let printed =
            String::from_utf8(statute(&[command, "-f", "-"], format!("{base}\n---\n{login}")).stdout).unwrap();
        assert!(printed.contains(message), "{rest} gives {printed}");
    }
}
