//! What a gateway itself does to requests while its listeners change.

use std::time::Instant;

use serde_json::json;
use statute_devcluster::{client::get, eventually};
use statute_status::Phase;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    manifests::{limit, policy},
    random::number,
    rig::{HOST, Rig},
    routes::{self, KEY_RULE, guard, route},
    stack::Stack,
    test_env::AUTH,
};

/// Envoy Gateway adds the filter to a listener with its first route, and the route may reach Envoy first. That is only
/// measured. With any route there already, nothing may pass.
pub(crate) async fn a_new_route_is_guarded_from_its_first_request(stack: &Stack) {
    let default = policy(AUTH, "default", "Gateway/gw#web", &format!("rules: {{{KEY_RULE}}}"));
    let placeholder = route("placeholder", "web placeholder.test", "");
    for earlier in [&[&*default][..], &[&default, &placeholder]] {
        let mut passed = Vec::new();
        for _ in 0..number("STATUTE_ROUNDS", 5) {
            stack.reset().await;
            stack.gateway(&["web * 80"]).await;
            stack.serve(earlier).await;
            let new_route = async || {
                stack.env.apply(&[&route("new", "web", "")]).await;
                stack.until(&get(HOST, "/").keyed(), 200).await;
                stack.serve(&[]).await;
            };
            let [keyless] = stack.under_load(&[get(HOST, "/")], new_route).await;
            passed.extend(keyless.get(&200).copied());
        }
        let is_first = earlier.len() == 1;
        println!("the listener's first: {is_first}; keyless requests that passed, in the rounds with any: {passed:?}");
        assert!(passed.is_empty() || (is_first && !stack.is_istio()));
    }
}

/// Where Envoy fetches the module, its second listener comes too early for it.
pub(crate) async fn every_listener_of_a_new_pod_serves_once_it_is_programmed(stack: &Stack) {
    let gateway = routes::gateway(stack.class(), &["one one.example.com 443", "two two.example.com 443"])
        .replace("name: gw", "name: fresh");
    let default = policy(AUTH, "default", "Gateway/fresh", &format!("rules: {{{KEY_RULE}}}"));
    let [one, two] = ["one", "two"].map(|name| route(name, name, "").replace("name: gw", "name: fresh"));
    stack.env.apply(&[&gateway, &one, &two, &default]).await;
    stack.env.phase("AuthPolicy shop/default", Phase::Pending, "has no ready pod").await;
    let _envoy = stack.envoy("shop/fresh", &json!({crate::istio::LABEL: "fresh"})).await;
    stack.env.active("AuthPolicy shop/default").await;
    stack.expect(&["one.example.com", "two.example.com"].map(|host| (get(host, "/").tls(host), 401))).await;
}

/// Envoy Gateway has the filter's configuration inside the listener, so there an edit ends a stream when the drain does.
pub(crate) async fn a_stream_outlasts_an_edit(stack: &Stack) {
    stack.gateway(&["web * 80"]).await;
    stack.serve(&[&route("long", "web", ""), &guard("long", ""), &limit("long", 100)]).await;
    let open = async || {
        let mut stream =
            TcpStream::connect(("127.0.0.1", stack.at_proxy(&get(HOST, "/")).await.unwrap().port)).await.unwrap();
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
