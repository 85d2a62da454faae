//! An OIDCPolicy's logins: with a real browser and a real provider, and without `spec.login`, with the test as both.

use std::process::{Command, Stdio};

use serde_json::json;
use statute_devcluster::{
    Controller,
    client::{Reply, get},
};

use crate::{
    manifests::policy,
    rig::{HOST, Rig},
    routes::{any_route, route, rule},
    stack::{Stack, program},
    test_env::{OIDC, controller},
};

pub(crate) async fn a_login_ends_on_the_page_that_was_wanted(stack: &Stack) {
    stack.gateway(&["web www.example.com 80"]).await;
    let login = "provider: {issuerURL: 'https://id.example.com', clientID: office}, auth: {claims: {groups: staff}}";
    stack.serve(&[&route("office", "web", ""), &policy("OIDCPolicy", "staff", "HTTPRoute/office", login)]).await;
    stack.env.active("OIDCPolicy shop/staff").await;
    stack.serve(&[]).await;

    let (provider, started) = redirect(&stack.send(&get(HOST, "/orders?page=2")).await);
    assert!(provider.starts_with("https://id.example.com/oauth/authorize?client_id=office&"), "{provider}");
    let state = provider.rsplit_once("&nonce=").unwrap().1;
    let callback = |code: &str| get(HOST, &format!("/auth/callback?code={code}&state={state}"));

    let (page, session) = redirect(&stack.send(&callback(state).header("cookie", &started)).await);
    assert_eq!(page, "http://www.example.com/orders?page=2");
    stack.expect(&[(get(HOST, "/orders?page=2").header("cookie", &session), 200)]).await;

    for failing in [callback(state), callback("of-another-login").header("cookie", &started)] {
        let (page, cookie) = redirect(&stack.send(&failing).await);
        assert_eq!((&*page, cookie.ends_with('=')), ("http://www.example.com/auth/callback/failed", true));
    }
    stack.expect(&[(get(HOST, "/auth/callback/failed"), 403)]).await;
}

impl Stack {
    pub(crate) async fn login_service(&self) -> Controller {
        let mut command = controller(OIDC);
        command.arg("--provider-ca-file=/certs/ca.crt");
        Controller::login_service(&self.env.cluster, command, ([127, 0, 0, 1], 8090).into()).await.unwrap()
    }
}

pub(crate) async fn a_browser_logs_in_stays_and_logs_out(stack: &Stack) {
    const ISSUER: &str = "https://other.test:9443";
    let port = stack.at_proxy(&get(HOST, "/").tls(HOST)).await.unwrap().port;
    let origins = ["app", "stock"].map(|name| format!("https://{name}.example.com:{port}").replace(":443", ""));
    let mut node = Command::new(program("node/bin/node"));
    node.current_dir(program("node/bin/node").ancestors().nth(2).unwrap())
        .env("CHROMIUM", program("chromium"))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let node = node
        .args(["--input-type=module", "--eval", include_str!("browser.mjs"), ISSUER])
        .args(&origins)
        .spawn()
        .unwrap();

    let _service = stack.login_service().await;
    stack.gateway(&["tls *.example.com 443"]).await;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "client", "namespace": "shop"}, "stringData": {"secret": "as+the/provider=issued it"}});
    let login = format!(
        "provider: {{issuerURL: '{ISSUER}', clientID: office, clientSecretRef: {{name: client, key: secret}}}}, auth: {{claims: {{groups: staff}}}},
         login: {{headers: {{x-email: email}}, postLogoutRedirectURI: '{}/bye'}}",
        origins[0]
    );
    let office = any_route("HTTPRoute", "office", "tls app.example.com', 'stock.example.com", &rule("office", "", 80));
    stack.env.apply(&[&secret.to_string(), &office, &policy(OIDC, "staff", "HTTPRoute/office", &login)]).await;
    stack.env.active("OIDCPolicy shop/staff").await;
    stack.serve(&[]).await;
    let output = tokio::task::spawn_blocking(|| node.wait_with_output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Where a redirect leads, and the cookie that it sets.
fn redirect(reply: &Reply) -> (String, String) {
    assert_eq!(reply.status, 302, "{reply:?}");
    let [location, cookie] = ["location", "set-cookie"].map(|name| reply.headers[name].to_str().unwrap());
    (location.into(), cookie.split(';').next().unwrap().into())
}
