//! What a gateway itself does to requests while its listeners change.

use std::time::Instant;

use statute_devcluster::{client::get, eventually};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    filter_cases::{HOST, Rig},
    manifests::{limit, policy},
    routes::{KEY_RULE, guard, route},
    stack::Stack,
    test_env::AUTH,
};

pub(crate) async fn a_listeners_first_route_is_guarded_from_its_first_request(stack: &Stack) {
    let default = policy(AUTH, "default", "Gateway/gw#web", &format!("rules: {{{KEY_RULE}}}"));
    let mut passed = Vec::new();
    for _ in 0..10 {
        stack.reset().await;
        stack.gateway(&["web * 80"]).await;
        stack.serve(&[&default]).await;
        let first_route = async || {
            stack.env.apply(&[&route("first", "web", "")]).await;
            stack.until(&get(HOST, "/").keyed(), 200).await;
            stack.serve(&[]).await;
        };
        let [keyless] = stack.under_load(&[get(HOST, "/")], first_route).await;
        passed.push(keyless.get(&200).copied().unwrap_or(0));
    }
    assert_eq!(passed, [0; 10], "keyless requests that passed, in each round");
}

/// Envoy Gateway has the filter's configuration inside the listener, so there an edit ends a stream when the drain does.
pub(crate) async fn a_stream_outlasts_an_edit(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    stack.serve(&[&route("long", "web", ""), &guard("long", ""), &limit("long", 100)]).await;
    let open = async || {
        let mut stream = TcpStream::connect(("127.0.0.1", stack.at_proxy(&get(HOST, "/")).port)).await.unwrap();
        let head = format!("POST / HTTP/1.1\r\nhost: {HOST}\r\nx-api-key: secret\r\ncontent-length: 1\r\n\r\n");
        stream.write_all(head.as_bytes()).await.unwrap();
        stream
    };
    let finish = async |mut stream: TcpStream| {
        let mut status = [0; 12];
        let exchanged = async { stream.write_all(b"x").await.and(stream.read_exact(&mut status).await) };
        exchanged.await.is_ok() && &status == b"HTTP/1.1 200"
    };
    let (short, long) = (open().await, open().await);
    let edited = Instant::now();
    stack.env.apply(&[&limit("long", 100).replace("limits:", "when: [{predicate: 'true'}], limits:")]).await;
    stack.env.active("RateLimitPolicy shop/long").await;
    assert!(finish(short).await);
    let has_drained = async || {
        let stats = stack.envoy.as_ref().unwrap().get("/stats?filter=total_(filter_chains|listeners)_draining").await?;
        anyhow::ensure!(stats.lines().all(|line| line.ends_with(": 0")), "{stats}");
        Ok(())
    };
    eventually("the drain", has_drained).await.unwrap();
    println!("no listener drains {:.1?} after the edit", edited.elapsed());
    assert_eq!(finish(long).await, stack.is_istio());
}
