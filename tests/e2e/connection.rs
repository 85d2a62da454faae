//! The connection to the API server.

use std::{cell::RefCell, future, sync::Arc};

use anyhow::ensure;
use http::Method;
use statute_devcluster::{Controller, eventually};
use tokio::{
    io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::Notify,
};

use crate::{
    manifests::{ISSUER, shop, tls},
    test_env::{AUTH, TLS, TestEnv, controller, until_metric},
};

/// One connection to a proxy that knows only `CONNECT`. Once it is told to, it passes nothing on, and stays open.
async fn tunnel(stream: TcpStream, silence: Arc<Notify>) -> anyhow::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let target = head.split(' ').nth(1).unwrap_or_default();
    ensure!(target.starts_with("127.0.0.1:") && head.contains("Basic YW5uOnB3"), "{head}");
    let mut server = TcpStream::connect(target).await?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::select! {
        ended = io::copy_bidirectional(&mut stream, &mut server) => Ok(ended.map(drop)?),
        () = silence.notified() => future::pending().await,
    }
}

#[tokio::test]
async fn all_calls_share_one_connection_through_a_proxy_and_its_silent_death_is_noticed() {
    let (env, listener) = (TestEnv::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (mut command, silence) = (controller(TLS), Arc::new(Notify::new()));
    command.arg("--leader-elect=false").env("NO_PROXY", "").env("no_proxy", "");
    command.env("HTTPS_PROXY", format!("http://ann:pw@{}", listener.local_addr().unwrap()));
    let shared = silence.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(tunnel(stream, shared.clone()));
        }
    });
    let controller = Controller::start(&env.cluster, command, None).await.unwrap();
    env.apply(&[&shop("istio"), ISSUER, &tls("all", "gw", "2h")]).await;
    env.active("TLSPolicy shop/all").await;
    let is_one = async || {
        let open = Arc::strong_count(&silence) - 2;
        ensure!(open == 1, "there are {open}");
        Ok(())
    };
    eventually("one connection", is_one).await.unwrap();

    silence.notify_waiters();
    env.apply(&[&tls("all", "gw", "3h")]).await;
    env.active("TLSPolicy shop/all").await;
    until_metric(&controller, "statute_watch_errors_total", |errors| errors > 0).await;
}

#[tokio::test]
async fn an_idle_controller_keeps_one_watch_for_each_crd_that_is_absent() {
    let env = TestEnv::without(&["EnvoyExtensionPolicy", "EnvoyPatchPolicy", "ListenerSet"]).await;
    let leader = Controller::start(&env.cluster, controller(AUTH), Some(&env.proxy)).await.unwrap();
    until_metric(&leader, "statute_scopes", |_| true).await;
    let calls = RefCell::new(Vec::new());
    let has_renewed = async || {
        calls.borrow_mut().extend(env.proxy.take_calls());
        ensure!(calls.borrow().iter().filter(|call| call.method == Method::PUT).count() > 3, "it has not");
        Ok(())
    };
    eventually("some renewals of the Lease", has_renewed).await.unwrap();
    let mut watches: Vec<_> =
        calls.take().into_iter().map(|call| call.uri).filter(|uri| uri.contains("definitions?")).collect();
    watches.sort();
    assert!(watches.len() >= 3 && watches.windows(2).all(|pair| pair[0] != pair[1]), "{watches:#?}");
}
