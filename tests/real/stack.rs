//! One gateway's real programs, the seven controllers, and the Gateway `shop/gw`.

use std::{
    cell::{Cell, RefCell},
    fs,
    io::Write,
    path::PathBuf,
    process::Command,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::{Context, ensure};
use futures::future::join_all;
use kube::api::{DeleteParams, ListParams};
use serde_json::{Value, json};
use statute_devcluster::{Controller, Port, Process, Proxy, StandInMode, eventually, http_get};
use tokio::runtime::Runtime;

use crate::{
    backends,
    client::{Call, Reply, get},
    envoy_gateway, istio,
    manifests::{BASE, object, policy},
    servers::{self, BACKEND, CERTIFICATE, IMAGE, ISSUER},
    test_env::{AUTH, KINDS, TestEnv},
};

const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    Istio,
    EnvoyGateway,
}

pub(crate) struct Stack {
    pub(crate) provider: Provider,
    pub(crate) envoy: Option<Envoy>,
    programs: RefCell<Vec<Process>>,
    _controllers: Vec<Controller>,
    _istios_proxy: Proxy,
    probes: Cell<u32>,
    pub(crate) env: TestEnv,
}

pub(crate) struct Envoy {
    process: Process,
    admin: Port,
}

pub(crate) fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("STATUTE_REAL_PROGRAMS").expect("STATUTE_REAL_PROGRAMS must name a folder");
    let path = statute_devcluster::workspace().join(folder).join(name);
    assert!(path.is_file(), "there is no {}", path.display());
    path
}

/// Starts a program. `STATUTE_REAL_LOGS` names a folder in which its log outlasts the test.
pub(crate) fn run(env: &TestEnv, command: Command) -> Process {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let folder = std::env::var_os("STATUTE_REAL_LOGS").map_or_else(|| env.cluster.folder().into(), PathBuf::from);
    let name = PathBuf::from(command.get_program());
    let log = format!("{}-{}.log", name.file_name().unwrap().display(), STARTED.fetch_add(1, Ordering::Relaxed));
    Process::start(command, folder.join(log)).unwrap()
}

/// An Envoy cluster for a gRPC server on loopback.
pub(crate) fn cluster(name: &str, port: u16) -> Value {
    let endpoint = json!({"endpoint": {"address": {"socket_address": {"address": "127.0.0.1", "port_value": port}}}});
    let assignment = json!({"cluster_name": name, "endpoints": [{"lb_endpoints": [endpoint]}]});
    json!({"name": name, "type": "STATIC", "http2_protocol_options": {}, "load_assignment": assignment})
}

/// Runs a test on a gateway's stack, which is started unless the last test left it running.
pub(crate) fn with(provider: Provider, test: impl AsyncFnOnce(&Stack)) {
    static RUNNING: Mutex<Option<(Stack, Runtime)>> = Mutex::new(None);
    assert!(
        std::env::var_os("STATUTE_ISOLATED").is_some(),
        "these programs need a network of their own: run `just test-real`"
    );
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    running.take_if(|(stack, _)| stack.provider != provider);
    let (stack, runtime) = running.get_or_insert_with(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        (runtime.block_on(Stack::start(provider)), runtime)
    });
    runtime.block_on(async {
        stack.reset().await;
        test(stack).await;
    });
}

impl Stack {
    async fn start(provider: Provider) -> Self {
        let mut hosts = fs::OpenOptions::new().append(true).open("/etc/hosts").unwrap();
        writeln!(hosts, "\n127.0.0.1 {}\n{} {}", backends::HOSTS, ISSUER.0, ISSUER.1).unwrap();
        let (certificate, key) = (CERTIFICATE.cert.pem(), CERTIFICATE.signing_key.serialize_pem());
        for (name, content) in [("ca.crt", &certificate), ("tls.crt", &certificate), ("tls.key", &key)] {
            fs::write(format!("/certs/{name}"), content).unwrap();
        }
        servers::start();

        let env = TestEnv::new().await;
        let upstream =
            statute::read(&[statute_devcluster::workspace().join(std::env::var_os("UPSTREAM_CRDS").unwrap())]).unwrap();
        let grants = upstream.into_iter().find(|crd| crd.object["spec"]["names"]["kind"] == "ReferenceGrant").unwrap();
        env.cluster.define(grants.object).await.unwrap();
        env.stand_ins.gateway.set(StandInMode::Paused);
        env.stand_ins.envoy_gateway.set(StandInMode::Paused);
        // A backend that is slow on a busy machine must not pass for one that denies, or allows.
        let settings = format!("{{image: '{IMAGE}', authTimeout: 10s, limitTimeout: 10s}}");
        let metadata = "{name: filter-settings, namespace: statute-system}";
        env.apply(&[BASE, &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}, data: {settings}}}")])
            .await;
        let proxy = Proxy::start(&env.cluster).await.unwrap();
        let gateway = match provider {
            Provider::Istio => istio::start(&env, &proxy).await,
            Provider::EnvoyGateway => envoy_gateway::start(&env).await,
        };
        let programs = vec![gateway, backends::authorino(&env), backends::limitador(&env)];
        let controllers = join_all(KINDS.map(|kind| env.start(kind, &["--grace-period=5s"]))).await;
        let mut stack = Self {
            provider,
            envoy: None,
            programs: programs.into(),
            _controllers: controllers,
            _istios_proxy: proxy,
            probes: Cell::new(0),
            env,
        };
        stack.api_key("key", "secret", "all").await;
        stack.backend("shop").await;
        stack.certificate("shop", "tls").await;
        stack.gateway(&[]).await;
        stack.envoy = Some(stack.envoy("shop/gw", &json!({istio::LABEL: "gw"})).await);
        stack
    }

    pub(crate) fn class(&self) -> &'static str {
        if self.provider == Provider::Istio { "istio" } else { "envoy" }
    }

    /// Starts an Envoy in the place of a Gateway's pod, which on Istio has these labels.
    pub(crate) async fn envoy(&self, gateway: &str, labels: &Value) -> Envoy {
        let admin = Port::reserve().unwrap();
        let mut bootstrap = match self.provider {
            Provider::Istio => {
                let address = format!("192.0.2.{}", 2 + admin.address().port() % 200);
                istio::bootstrap(&self.env, gateway, &address, labels).await
            }
            Provider::EnvoyGateway => envoy_gateway::bootstrap(gateway),
        };
        for name in ["lds_config", "cds_config"] {
            bootstrap["dynamic_resources"][name] = json!({"ads": {}, "initial_fetch_timeout": "0s"});
        }
        bootstrap["admin"] =
            json!({"address": {"socket_address": {"address": "127.0.0.1", "port_value": admin.address().port()}}});
        bootstrap["layered_runtime"] =
            json!({"layers": [{"name": "static", "static_layer": {"re2.max_program_size.error_level": 32768}}]});
        let mut command = Command::new(program("envoy"));
        command.args([
            "--concurrency",
            "1",
            "--disable-hot-restart",
            "--drain-time-s",
            "1",
            "--config-yaml",
            &bootstrap.to_string(),
        ]);
        Envoy { process: run(&self.env, command), admin }
    }

    pub(crate) async fn api_key(&self, name: &str, key: &str, audience: &str) {
        let labels = json!({"authorino.kuadrant.io/managed-by": "authorino", "audience": audience});
        let metadata = json!({"name": name, "namespace": "kuadrant-system", "labels": labels});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"api_key": key}});
        self.env.cluster.apply(&secret).await.unwrap();
    }

    pub(crate) async fn certificate(&self, namespace: &str, name: &str) {
        let data = json!({"tls.crt": CERTIFICATE.cert.pem(), "tls.key": CERTIFICATE.signing_key.serialize_pem()});
        let metadata = json!({"name": name, "namespace": namespace});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": metadata, "stringData": data});
        self.env.cluster.apply(&secret).await.unwrap();
    }

    /// The Service `shop` in a namespace, which echoes: on port 80, and for gRPC on port 81.
    pub(crate) async fn backend(&self, namespace: &str) {
        let metadata = format!("{{name: shop, namespace: {namespace}, labels: {{kubernetes.io/service-name: shop}}}}");
        let ports = |http, grpc| {
            format!("[{{name: http, port: {http}}}, {{name: grpc, port: {grpc}, appProtocol: kubernetes.io/h2c}}]")
        };
        let endpoints =
            format!("addressType: IPv4, endpoints: [{{addresses: [{BACKEND}], conditions: {{ready: true}}}}]");
        self.env
            .apply(&[
                &format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}"),
                &format!("{{apiVersion: v1, kind: Service, metadata: {metadata}, spec: {{ports: {}}}}}", ports(80, 81)),
                &format!("{{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {metadata}, {endpoints}, ports: {}}}", ports(9080, 9081)),
            ])
            .await;
    }

    /// Gives `shop/gw` listeners, each as `<name> <hostname> <port>`. Port 443 is HTTPS, and `*` is no hostname.
    pub(crate) async fn gateway(&self, listeners: &[&str]) {
        let all: Vec<_> = listeners.iter().chain(&["probe probe.test 8999"]).map(|one| listener(one)).collect();
        let sets = "allowedListeners: {namespaces: {from: All}}";
        let spec = format!("gatewayClassName: {}, {sets}, listeners: [{}]", self.class(), all.join(", "));
        self.env.apply(&[&object(GATEWAY_API, "Gateway", "gw", &spec)]).await;
    }

    /// Removes what a test has made. The probe stays, and keeps the module loaded.
    pub(crate) async fn reset(&self) {
        let others = ["HTTPRoute", "GRPCRoute", "ListenerSet", "EnvoyExtensionPolicy", "Gateway"];
        let theirs = ListParams::default().fields("metadata.name!=probe,metadata.name!=gw,metadata.name!=kuadrant-gw");
        for kind in KINDS.into_iter().rev().chain(others) {
            for namespace in ["shop", "shop-admin", "edge"] {
                let api = self.env.cluster.api(kind, namespace).unwrap();
                api.delete_collection(&DeleteParams::default(), &theirs).await.unwrap();
            }
        }
        self.gateway(&[]).await;
    }

    /// Applies manifests, and waits until Envoy has what follows from them.
    ///
    /// No status says that. So a probe's route and policy are changed last, and a request shows when both have arrived.
    pub(crate) async fn serve(&self, manifests: &[&str]) {
        if !manifests.is_empty() {
            self.env.apply(manifests).await;
        }
        for kind in KINDS {
            let is_settled = async || {
                for program in self.programs.borrow_mut().iter_mut() {
                    assert!(program.exit().is_none(), "a program has ended: {}", last_words(program));
                }
                let policies = self.env.cluster.list(kind).await?;
                let waiting = policies.iter().find(|policy| {
                    policy["status"]["observedGeneration"] != policy["metadata"]["generation"]
                        || policy["status"]["phase"] == "Pending"
                });
                waiting.map_or(Ok(()), |policy| {
                    anyhow::bail!("{} is {}", policy["metadata"]["name"], policy["status"]["conditions"])
                })
            };
            eventually(kind, is_settled).await.unwrap();
        }
        let number = self.probes.replace(self.probes.get() + 1);
        let mark = format!(
            "{{type: RequestHeaderModifier, requestHeaderModifier: {{set: [{{name: x-rule, value: '{number}'}}]}}}}"
        );
        let spec = format!(
            "parentRefs: [{{name: gw, sectionName: probe}}], rules: [{{filters: [{mark}], backendRefs: [{{name: shop, port: 80}}]}}]"
        );
        let guard = format!(
            "overrides: {{when: [{{predicate: \"request.path == '/{number}'\"}}], rules: {{authorization: {{never: {{opa: {{rego: 'allow = false'}}}}}}}}}}"
        );
        self.env
            .apply(&[
                &object(GATEWAY_API, "HTTPRoute", "probe", &spec),
                &policy(AUTH, "probe", "Gateway/gw#probe", &guard),
            ])
            .await;
        let envoy = self.envoy.as_ref().unwrap();
        let has_arrived = async || {
            let probe = async |path: &str| {
                get("probe.test", path).port(8999).send().await.with_context(|| last_words(&envoy.process))
            };
            let (guarded, open) = (probe(&format!("/{number}")).await?, probe("/").await?);
            ensure!(
                guarded.status == 403 && open.echoed("x-rule") == Some(number.to_string()),
                "{guarded:?} and {open:?}"
            );
            envoy.is_warm().await
        };
        eventually("the probe", has_arrived).await.unwrap();
    }

    /// Envoy Gateway has its Envoy listen on privileged ports plus 10,000.
    fn at_proxy(&self, call: &Call) -> Call {
        let moved = self.provider == Provider::EnvoyGateway && call.port < 1024;
        call.clone().port(call.port + if moved { 10_000 } else { 0 })
    }

    pub(crate) async fn send(&self, call: &Call) -> Reply {
        self.at_proxy(call).send().await.unwrap()
    }

    /// The statuses of a request that is sent several times.
    pub(crate) async fn statuses<const N: usize>(&self, call: &Call) -> [u16; N] {
        let mut statuses = [0; N];
        for status in &mut statuses {
            *status = self.send(call).await.status;
        }
        statuses
    }

    pub(crate) async fn expect(&self, table: &[(Call, u16)]) {
        for (call, status) in table {
            let reply = self.send(call).await;
            assert_eq!(reply.status, *status, "{call:?} got {reply:?}");
        }
    }

    pub(crate) async fn until(&self, call: &Call, status: u16) {
        let attempt = async || {
            let reply = self.at_proxy(call).send().await?;
            ensure!(reply.status == status, "it is {reply:?}");
            Ok(())
        };
        eventually(&format!("{status} for {call:?}"), attempt).await.unwrap();
    }
}

impl Envoy {
    async fn is_warm(&self) -> anyhow::Result<()> {
        let (_, stats) =
            http_get(self.admin.address(), "/stats?filter=total_listeners_warming|warming_clusters").await?;
        ensure!(stats.lines().all(|line| line.ends_with(": 0")), "{stats}");
        Ok(())
    }
}

fn last_words(program: &Process) -> String {
    program.log().lines().rev().take(3).collect::<Vec<_>>().join("\n")
}

/// A listener that is given as `<name> <hostname> <port>`.
pub(crate) fn listener(given: &str) -> String {
    let [name, hostname, port] = given.split(' ').collect::<Vec<_>>()[..] else { panic!("{given}") };
    let hostname = if hostname == "*" { String::new() } else { format!("hostname: '{hostname}', ") };
    let protocol = if port == "443" { "HTTPS, tls: {certificateRefs: [{name: tls}]}" } else { "HTTP" };
    format!(
        "{{name: {name}, {hostname}port: {port}, protocol: {protocol}, allowedRoutes: {{namespaces: {{from: All}}}}}}"
    )
}
