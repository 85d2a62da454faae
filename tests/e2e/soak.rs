//! The requests that flow through a real Envoy while [`crate::faults`] breaks things, and the manifests that they tell apart.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures::StreamExt;
use kube::{
    Api,
    api::DynamicObject,
    runtime::{WatchStreamExt, watcher},
};
use statute_devcluster::{
    Gateways,
    client::{API_KEY, Call, Reply, get},
};
use statute_object::Key;
use tokio::task::JoinSet;

use crate::{
    manifests::policy,
    routes::{self, api_key, guard},
    test_env::{AUTH, RATE_LIMIT, TestEnv},
};

const HOST: &str = "web.test";

pub(crate) fn route(name: &str) -> String {
    routes::route(name, "web", &format!("path: {{value: /{name}}}"))
}

/// It asks for the key, and tells the backend its number.
pub(crate) fn auth(route: &str, number: u32) -> String {
    let check = format!("authorization: {{check: {{patternMatching: {{patterns: [{{predicate: '{number} > 0'}}]}}}}}}");
    guard(route, &format!("{check}, response: {{success: {{headers: {{x-edit: {{plain: {{value: '{number}'}}}}}}}}}}"))
}

/// It denies the requests whose `x-edit` is its number or less, and counts no other.
pub(crate) fn limit(kind: &str, route: &str, number: u32) -> String {
    let when = format!("'x-edit' in request.headers && int(request.headers['x-edit']) <= {number}");
    let rates = |most| format!("{{rates: [{{limit: {most}, window: 1m}}]}}");
    let further = if kind == RATE_LIMIT {
        format!("when: [{{predicate: {when:?}}}]")
    } else {
        "when: [{predicate: 'false'}]".into()
    };
    let spec = format!("{further}, limits: {{{route}: {}, none: {}}}", rates(number), rates(0));
    policy(kind, route, &format!("HTTPRoute/{route}"), &spec)
}

const NO_ANSWER: &str = "no answer";

#[derive(Default)]
struct Results {
    /// How often each sort of request has had each result.
    counts: Mutex<BTreeMap<(&'static str, String), u64>>,
    /// It rises when Envoy is stopped, and again when it is back.
    restarts: AtomicU64,
}

impl Results {
    async fn send(&self, sort: &'static str, call: &Call, describe: impl FnOnce(&Reply) -> String) {
        let before = self.restarts.load(Ordering::SeqCst);
        let result = match call.send().await {
            Ok(reply) => describe(&reply),
            Err(_) if before % 2 == 1 || before != self.restarts.load(Ordering::SeqCst) => "Envoy is restarting".into(),
            Err(error) => {
                println!("{sort}: {error:#}");
                NO_ANSWER.into()
            }
        };
        *self.counts.lock().unwrap().entry((sort, result)).or_default() += 1;
    }
}

fn status(reply: &Reply) -> String {
    reply.status.to_string()
}

pub(crate) struct Requests {
    gateways: Gateways,
    results: Arc<Results>,
    _tasks: JoinSet<()>,
}

impl Requests {
    pub(crate) async fn prepare(env: &TestEnv) -> Gateways {
        env.apply(&[&api_key("key", API_KEY, "all")]).await;
        env.gateways().await
    }

    pub(crate) async fn start(env: &TestEnv, gateways: Gateways) -> Self {
        let port = gateways.port(&Key::new("shop", "gw"), 443).await.unwrap();
        let (results, mut tasks) = (Arc::<Results>::default(), JoinSet::new());
        let [a, b] = ["/a", "/b"].map(|path| get(HOST, path).tls(HOST).port(port));
        tasks.spawn(keep_sending([a.clone(), b], results.clone()));
        for kind in [AUTH, RATE_LIMIT] {
            tasks.spawn(test_each_status(
                kind,
                env.cluster.api(kind, "shop").unwrap(),
                a.clone().keyed(),
                results.clone(),
            ));
        }
        Self { gateways, results, _tasks: tasks }
    }

    pub(crate) async fn restart_envoy(&self) {
        self.results.restarts.fetch_add(1, Ordering::SeqCst);
        self.gateways.restart(&Key::new("shop", "gw")).await.unwrap();
        self.gateways.until_current().await.unwrap();
        self.results.restarts.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn check(&self) {
        let results = self.results.counts.lock().unwrap();
        println!("{results:?}");
        let count = |sort, result: &str| results.get(&(sort, result.into())).copied().unwrap_or_default();
        assert_eq!([count("keyless", "200"), count(AUTH, "outdated"), count(RATE_LIMIT, "200")], [0; 3]);
        assert_eq!(["keyless", AUTH, RATE_LIMIT].map(|sort| count(sort, NO_ANSWER)), [0; 3]);
        assert!(count("keyless", "401") > 0 && count(AUTH, "200") > 0 && count(RATE_LIMIT, "429") > 0);
    }
}

async fn keep_sending(keyless: [Call; 2], results: Arc<Results>) {
    for call in keyless.iter().cycle() {
        tokio::time::sleep(Duration::from_millis(20)).await;
        results.send("keyless", call, status).await;
    }
}

/// Whenever the policy `a` says that an edit is in force, a request must meet that edit or a later one.
async fn test_each_status(kind: &'static str, api: Api<DynamicObject>, call: Call, results: Arc<Results>) {
    let mut versions =
        watcher(api, watcher::Config::default().fields("metadata.name=a")).default_backoff().applied_objects().boxed();
    while let Some(version) = versions.next().await {
        let Ok(DynamicObject { metadata, data, .. }) = version else { continue };
        if data["status"]["phase"] != "ActiveProtect"
            || data["status"]["observedGeneration"].as_i64() != metadata.generation
        {
            continue;
        }
        if kind == AUTH {
            let number = |text: &str| text.parse::<u32>().ok();
            let edit = data["spec"]["rules"]["response"]["success"]["headers"]["x-edit"]["plain"]["value"]
                .as_str()
                .and_then(number);
            let describe = |reply: &Reply| match reply.status {
                200 if reply.echoed("x-edit").as_deref().and_then(number) < edit => "outdated".into(),
                _ => status(reply),
            };
            results.send(kind, &call, describe).await;
        } else {
            let edit = data["spec"]["limits"]["a"]["rates"][0]["limit"].to_string();
            results.send(kind, &call.clone().header("x-edit", edit), status).await;
        }
    }
}
