//! One gateway's real programs, the seven controllers, and the Gateway `shop/gw`.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fs,
    io::Write,
    net::SocketAddr,
    path::PathBuf,
    process::Command,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::{Context, ensure};
use futures::future::join_all;
use serde_json::{Value, json};
use statute_devcluster::{
    Controller, Launch, Port, Process, Proxy, Server, Signal, StandInMode,
    client::{API_KEY, Call, get},
    envoy::socket_address,
    eventually, http_get, real_program,
};
use tokio::runtime::Runtime;

use crate::{
    backends, envoy_gateway, istio,
    manifests::{BASE, object, policy},
    rig::Rig,
    routes,
    servers::{self, BACKEND, CERTIFICATE, IMAGE, ISSUER, MODULE_IMAGE},
    test_env::{AUTH, KINDS, TestEnv},
};

const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    Istio,
    EnvoyGateway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Module {
    Shim,
    Native,
}

/// By its position among the programs.
#[derive(Clone, Copy)]
pub(crate) enum Backend {
    Authorino,
    Limitador,
}

pub(crate) struct Stack {
    pub(crate) module: Cell<Module>,
    pub(crate) provider: Provider,
    pub(crate) envoy: Option<Envoy>,
    programs: RefCell<Vec<Process>>,
    controllers: RefCell<BTreeMap<&'static str, Controller>>,
    _istios_proxy: Proxy,
    _echoes: [Server; 2],
    probes: Cell<u32>,
    pub(crate) env: TestEnv,
}

pub(crate) struct Envoy {
    process: Process,
    admin: SocketAddr,
    _port: Port,
}

pub(crate) fn program(name: &str) -> PathBuf {
    real_program(name).unwrap_or_else(|| panic!("STATUTE_REAL_PROGRAMS must name a folder that has {name}"))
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
    statute_devcluster::envoy::cluster(name, ([127, 0, 0, 1], port).into(), true)
}

pub(crate) fn assert_isolated() {
    assert!(
        std::env::var_os("STATUTE_ISOLATED").is_some(),
        "these programs need a network of their own: run `just test-real`"
    );
}

/// Runs a test on a gateway's stack, which is started unless the last test left it running.
pub(crate) fn with(provider: Provider, module: Module, test: impl AsyncFnOnce(&Stack)) {
    static RUNNING: Mutex<Option<(Stack, Runtime)>> = Mutex::new(None);
    assert_isolated();
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    running.take_if(|(stack, _)| stack.provider != provider);
    let (stack, runtime) = running.get_or_insert_with(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        (runtime.block_on(Stack::start(provider)), runtime)
    });
    runtime.block_on(async {
        stack.reset().await;
        stack.set_module(module).await;
        join_all(KINDS.map(|kind| stack.set_running(kind, true))).await;
        stack.serve(&[]).await;
        stack.until_running(module).await;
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
        let echoes = servers::start().await;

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
        let programs = vec![backends::authorino(&env), backends::limitador(&env), gateway];
        let mut stack = Self {
            provider,
            envoy: None,
            programs: programs.into(),
            module: Module::Shim.into(),
            controllers: RefCell::default(),
            _istios_proxy: proxy,
            _echoes: echoes,
            probes: Cell::new(0),
            env,
        };
        stack.api_key("key", API_KEY, "all").await;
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
        let port = Port::reserve().unwrap();
        let admin = SocketAddr::from((
            [192, 0, 2, 2 + u8::try_from(port.address().port() % 200).unwrap()],
            port.address().port(),
        ));
        let mut bootstrap = match self.provider {
            Provider::Istio => istio::bootstrap(&self.env, gateway, admin, labels).await,
            Provider::EnvoyGateway => envoy_gateway::bootstrap(&self.env, gateway, admin).await,
        };
        for name in ["lds_config", "cds_config"] {
            bootstrap["dynamic_resources"][name] = json!({"ads": {}, "initial_fetch_timeout": "0s"});
        }
        bootstrap["admin"] = json!({"address": socket_address(admin)});
        bootstrap["layered_runtime"] =
            json!({"layers": [{"name": "static", "static_layer": {"re2.max_program_size.error_level": 32768}}]});
        let mut command = Command::new(program("envoy"));
        command.args([
            "--concurrency",
            "1",
            "--disable-hot-restart",
            "--drain-time-s",
            "15",
            "--config-yaml",
            &bootstrap.to_string(),
        ]);
        Envoy { process: run(&self.env, command), admin, _port: port }
    }

    pub(crate) async fn api_key(&self, name: &str, key: &str, audience: &str) {
        self.env.apply(&[&routes::api_key(name, key, audience)]).await;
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

    /// Runs `work` while Authorino or Limitador answers nothing.
    pub(crate) async fn while_stopped<T>(&self, backend: Backend, work: impl Future<Output = T>) -> T {
        let signal = |signal| self.programs.borrow_mut()[backend as usize].signal(signal).unwrap();
        signal(Signal::STOP);
        let result = work.await;
        signal(Signal::CONT);
        result
    }

    pub(crate) async fn set_module(&self, module: Module) {
        let image = if module == Module::Native { MODULE_IMAGE } else { "" };
        let metadata = "{name: filter-module, namespace: statute-system}";
        self.env
            .apply(&[&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}, data: {{image: '{image}'}}}}")])
            .await;
        self.module.set(module);
    }

    /// The object that carries the filter.
    pub(crate) fn filter(&self) -> String {
        format!("{} shop/kuadrant-gw", if self.is_istio() { "WasmPlugin" } else { "EnvoyExtensionPolicy" })
    }

    /// Waits until the filter is for a module, and Envoy serves it.
    pub(crate) async fn until_running(&self, module: Module) {
        let image = if module == Module::Native { MODULE_IMAGE } else { IMAGE };
        let runs_it =
            |filter: &Value| filter["spec"].to_string().contains(image) && filter["spec"]["wasm"][1].is_null();
        self.env.until(&self.filter(), runs_it).await;
        self.serve(&[]).await;
    }

    /// Replaces a controller with that of an earlier release.
    pub(crate) async fn run_released(&self, kind: &'static str) {
        self.set_running(kind, false).await;
        let mut command = Command::new(program(&format!("released/{}-controller", kind.to_lowercase())));
        command.arg("--leader-elect=false");
        let controller = Launch::without_chart(&self.env.cluster, &command).start().await.unwrap();
        self.controllers.borrow_mut().insert(kind, controller);
    }
}

impl Rig for Stack {
    fn env(&self) -> &TestEnv {
        &self.env
    }

    fn is_istio(&self) -> bool {
        self.provider == Provider::Istio
    }

    async fn gateway(&self, listeners: &[&str]) {
        self.env.apply(&[&routes::gateway(self.class(), &[listeners, &["probe probe.test 8999"]].concat())]).await;
    }

    /// The probe stays, and keeps the module loaded.
    async fn reset(&self) {
        let others = ["HTTPRoute", "GRPCRoute", "ListenerSet", "EnvoyExtensionPolicy", "Gateway"];
        let kinds: Vec<_> = KINDS.into_iter().rev().chain(others).collect();
        let theirs = "metadata.name!=probe,metadata.name!=gw,metadata.name!=kuadrant-gw";
        self.env.delete_all(&kinds, &["shop", "shop-admin", "edge"], theirs).await;
        self.gateway(&[]).await;
    }

    /// No status says that Envoy has a route, or on wasm-shim, a policy. So a probe's route and policy are changed last,
    /// and a request shows when both have arrived.
    async fn serve(&self, manifests: &[&str]) {
        if !manifests.is_empty() {
            self.env.apply(manifests).await;
        }
        for program in self.programs.borrow_mut().iter_mut() {
            assert!(program.exit().is_none(), "a program has ended: {}", last_words(program));
        }
        for kind in KINDS {
            self.env.until_settled(kind).await;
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
    async fn at_proxy(&self, call: &Call) -> anyhow::Result<Call> {
        let moved = self.provider == Provider::EnvoyGateway && call.port < 1024;
        Ok(call.clone().port(call.port + if moved { 10_000 } else { 0 }))
    }

    async fn stats(&self) -> String {
        self.envoy.as_ref().unwrap().get("/stats/prometheus?filter=statute_filter_").await.unwrap()
    }

    async fn set_running(&self, kind: &'static str, is_running: bool) {
        if !is_running {
            self.controllers.borrow_mut().remove(kind);
        } else if !self.controllers.borrow().contains_key(kind) {
            let controller = self.env.start(kind, &["--grace-period=5s"]).await;
            self.controllers.borrow_mut().insert(kind, controller);
        }
    }
}

impl Envoy {
    pub(crate) async fn get(&self, path: &str) -> anyhow::Result<String> {
        Ok(http_get(self.admin, path).await?.1)
    }

    async fn is_warm(&self) -> anyhow::Result<()> {
        let stats = self.get("/stats?filter=total_listeners_warming|warming_clusters").await?;
        ensure!(stats.lines().all(|line| line.ends_with(": 0")), "{stats}");
        Ok(())
    }
}

/// Makes a pod that is ready, and serves its statistics at `admin`.
pub(crate) async fn pod(env: &TestEnv, metadata: Value, mut spec: Value, (port, admin): (&str, SocketAddr)) {
    let name = format!("Pod {}/{}", metadata["namespace"].as_str().unwrap(), metadata["name"].as_str().unwrap());
    if env.find(&name).await.is_some() {
        env.delete(&name).await;
    }
    spec["containers"] =
        json!([{"name": "proxy", "image": "envoy", "ports": [{"name": port, "containerPort": admin.port()}]}]);
    env.cluster.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await.unwrap();
    let ready = json!({"phase": "Running", "podIP": admin.ip(), "conditions": [{"type": "Ready", "status": "True"}]});
    env.patch(&name, json!({"status": ready})).await;
}

fn last_words(program: &Process) -> String {
    let log = program.log();
    let lines: Vec<_> = log.lines().collect();
    // A Go program that crashes gives the cause first, and then every goroutine's stack.
    let crash = lines.iter().position(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
    lines.iter().skip(crash.unwrap_or(lines.len().saturating_sub(3))).take(20).copied().collect::<Vec<_>>().join("\n")
}
