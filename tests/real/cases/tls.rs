//! A TLSPolicy ends in a handshake.

use std::sync::Arc;

use serde_json::json;
use statute_devcluster::{StandInMode, client::get, eventually};
use statute_status::Phase;
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    rustls::{ClientConfig, RootCertStore},
};

use crate::{
    cert_manager::{AUTHORITY, CertManager},
    manifests::tls,
    rig::Rig,
    routes::{gateway, route},
    stack::Stack,
};

const POLICY: &str = "TLSPolicy shop/all";

/// By a client that trusts only the issuer, and checks the name.
async fn handshake(stack: &Stack, name: &'static str) -> anyhow::Result<()> {
    let mut roots = RootCertStore::empty();
    roots.add(AUTHORITY.cert.der().clone())?;
    #[expect(deprecated, reason = "it takes the provider that kube has")]
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let stream = TcpStream::connect(("127.0.0.1", stack.at_proxy(&get(name, "/").tls(name)).await?.port)).await?;
    Ok(TlsConnector::from(Arc::new(config)).connect(name.try_into()?, stream).await.map(drop)?)
}

pub(crate) async fn listeners_that_share_a_secret_are_served_one_certificate(stack: &Stack) {
    let (env, cert_manager) = (&stack.env, CertManager::default());
    cert_manager.run(env, "*,-certificaterequests-approver").await;
    let listeners = ["a a.example.com 443", "b b.example.com 443", "probe probe.test 8999"];
    let gateway = gateway(stack.class(), &listeners).replace("name: tls", "name: issued");
    env.apply(&[&gateway, &route("a", "a", ""), &route("b", "b", ""), &tls("all", "gw", "2h")]).await;
    let request = "CertificateRequest shop/gw-a-1";
    env.until(request, |_| true).await;
    let denied = json!({"type": "Denied", "status": "True", "reason": "policy.test", "message": "not on a Friday"});
    env.patch(request, json!({"status": {"conditions": [denied]}})).await;
    env.phase(POLICY, Phase::Pending, "not on a Friday").await;

    cert_manager.run(env, "*").await;
    env.apply(&[&tls("all", "gw", "3h")]).await;
    env.active(POLICY).await;
    assert_eq!(env.cluster.list("Certificate").await.unwrap().len(), 1);
    for name in ["a.example.com", "b.example.com"] {
        eventually(name, async || handshake(stack, name).await).await.unwrap();
        stack.until(&get(name, "/").tls(name), 200).await;
    }
    env.delete(POLICY).await;
    env.until_none("Certificate").await;
    env.stand_ins.cert_manager.set(StandInMode::Prompt);
}
