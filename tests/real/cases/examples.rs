//! `examples/`, from `kubectl apply` to requests.

use std::{fs, process::Command};

use serde_json::json;
use statute_devcluster::client::get;
use statute_devcluster::{tool, workspace};

use crate::{
    istio::LABEL,
    rig::Rig,
    servers::token,
    stack::{Module, Stack},
};

pub(crate) async fn the_examples_serve_deny_and_limit(stack: &Stack) {
    const STORE: &str = "store.example.com";
    // They have a Gateway of each class. Here both are of the one that runs.
    let class = regex::Regex::new("gatewayClassName: .*").unwrap();
    let (login, _service) = (regex::Regex::new("  login:\n.*\n").unwrap(), stack.login_service().await);
    let folder = tempfile::tempdir().unwrap();
    for file in
        fs::read_dir(workspace().join("examples")).unwrap().map(Result::unwrap).filter(|file| file.path().is_file())
    {
        let text = fs::read_to_string(file.path()).unwrap();
        let text = class.replace_all(&text, format!("gatewayClassName: {}", stack.class()));
        let text = if stack.module.get() == Module::Shim { login.replace(&text, "").into_owned() } else { text.into() };
        fs::write(folder.path().join(file.file_name()), text).unwrap();
    }
    stack.serve(&[]).await;
    let mut kubectl = Command::new(tool("kubectl").unwrap());
    let applied = kubectl
        .env("KUBECONFIG", stack.env.cluster.kubeconfig())
        .args(["apply", "-f"])
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(applied.status.success(), "{}", String::from_utf8_lossy(&applied.stderr));
    for name in ["store-tls", "payments-tls"] {
        stack.certificate("edge", name).await;
    }
    stack.api_key("partner", "partners-secret", "partners").await;
    let _envoys = [
        stack.envoy("edge/public", &json!({LABEL: "public"})).await,
        stack.envoy("edge/partners", &json!({LABEL: "partners"})).await,
    ];
    let policies = [
        "AuthPolicy edge/api-keys",
        "AuthPolicy shop/customers",
        "RateLimitPolicy shop/orders",
        "OIDCPolicy shop/staff",
        "PlanPolicy shop/questions",
        "TokenRateLimitPolicy shop/allowance",
    ];
    for policy in policies {
        stack.env.active(policy).await;
    }

    let store = |path| get(STORE, path).tls(STORE);
    let as_user = |path, name: &str, is_verified| {
        let token = token(json!({"sub": name, "email_verified": is_verified}));
        store(path).method("POST").header("authorization", format!("Bearer {token}"))
    };
    let catalog = get("partners.example.com", "/shop.Catalog/List");
    stack.until(&get("pay.example.com", "/").tls("pay.example.com").header("accept", "text/html"), 302).await;
    stack.until(&as_user("/basket", "ann", true), 200).await;
    stack.until(&catalog, 401).await;
    stack.until(&catalog.header("x-api-key", "partners-secret"), 200).await;
    stack.expect(&[(store("/search"), 200), (store("/basket"), 401), (as_user("/basket", "bob", false), 403)]).await;

    // Nothing tells when Envoy has the limits, so each is tried with new callers until it does.
    let mut attempts = 0;
    let limited = async || {
        attempts += 1;
        let caller = format!("caller-{attempts}");
        let order = as_user("/basket/order", &caller, true).header("x-session", &caller);
        let found = [stack.statuses(&order).await, stack.statuses(&as_user("/assistant", &caller, true)).await];
        anyhow::ensure!(found == [[200, 200, 200, 200, 200, 429]; 2], "{found:?}");
        Ok(())
    };
    statute_devcluster::eventually("the limit on orders, and the free plan's", limited).await.unwrap();
}
