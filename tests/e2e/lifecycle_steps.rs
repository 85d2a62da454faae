//! The steps of a policy's life, with stand-ins or with its real backend.

use std::cell::Cell;

use serde_json::{Value, json};
use statute_devcluster::{Controller, Gateways, StandInMode, Switch, client::get, eventually};
use statute_object::Key;
use statute_status::{
    ConditionType::{ConfigurationUpToDate, UniquelyReachable},
    Health, Phase, PolicyStatus,
};

use crate::{
    manifests::{AUTHORINO, BASE, ISSUER, LIMITADOR, entries, gateway, policy, route},
    metrics::metrics_equal_statuses,
    routes::api_key,
    test_env::{AUTH, DNS, OIDC, PLAN, RATE_LIMIT, TLS, TOKENS, TestEnv, checked, kstatus, missing, reason, yaml},
};

const LIMITS: &str = "limits: {a: {rates: [{limit: 0, window: Nm}], when: [{predicate: \"request.path == '/a/N'\"}]}}";
const KEYS: &str = "rules: {authentication: {key: {apiKey: {selector: {matchLabels: {audience: 'N'}}}}}}";

/// What the steps need to know of one kind.
pub(crate) struct KindCase {
    pub(crate) kind: &'static str,
    /// The controllers of the kinds that it acts through.
    pub(crate) helpers: &'static [&'static str],
    pub(crate) target: &'static str,
    /// `N` stands for a digit that edits change.
    pub(crate) body: &'static str,
    /// What it depends on, and how `missingRefs` names that.
    pub(crate) backend: &'static str,
    pub(crate) missed_as: &'static str,
    /// The kind of what it programs, and a hand edit of that.
    pub(crate) product: &'static str,
    pub(crate) damage: &'static str,
}

pub(crate) const fn limits(kind: &'static str) -> KindCase {
    let damage = "spec: {limits: []}";
    KindCase {
        kind,
        helpers: &[],
        target: "HTTPRoute/a",
        body: LIMITS,
        backend: LIMITADOR,
        missed_as: LIMITADOR,
        product: "Limitador",
        damage,
    }
}

pub(crate) const AUTH_CASE: KindCase = KindCase {
    body: KEYS,
    backend: AUTHORINO,
    missed_as: AUTHORINO,
    product: "AuthConfig",
    damage: "spec: {authentication: null}",
    ..limits(AUTH)
};

pub(crate) const TLS_CASE: KindCase = KindCase {
    target: "Gateway/gw",
    body: "issuerRef: {name: ca}, duration: Nh",
    backend: "Issuer shop/ca",
    missed_as: "Issuer shop/ca",
    product: "Certificate",
    damage: "spec: {isCA: true}",
    ..limits(TLS)
};

pub(crate) const DNS_CASE: KindCase = KindCase {
    target: "Gateway/gw",
    body: "loadBalancing: {geo: EU, defaultGeo: true, weight: N}",
    backend: "CustomResourceDefinition dnsrecords.kuadrant.io",
    missed_as: "CustomResourceDefinition dnsrecords.kuadrant.io",
    product: "DNSRecord",
    damage: "spec: {endpoints: []}",
    ..limits(DNS)
};

/// The program that acts on what a kind programs. The defaults are for its stand-in.
pub(crate) trait Backend {
    /// The listener's hostname.
    const HOST: &str = "web.test";

    /// Runs it, now that [`KindCase::backend`] is there.
    async fn start(&self, _env: &TestEnv) {}

    /// Pauses it or lets it go on, and returns the mode of the stand-ins meanwhile.
    fn set(&self, mode: StandInMode) -> StandInMode {
        mode
    }

    /// Checks that it has done what the policy with this digit asks.
    async fn assert_done(&self, _env: &TestEnv, _digit: &str) {}

    /// Lets go of what would keep the namespace from being deleted.
    async fn release(&self, _env: &TestEnv) {}
}

struct Lifecycle<B> {
    backend: B,
    case: KindCase,
    policy: String,
    controller: Option<Controller>,
    _helpers: Vec<Controller>,
    /// The digit of the policy as it was last applied.
    digit: Cell<&'static str>,
    gateways: Option<Gateways>,
    env: TestEnv,
}

impl<B: Backend> Lifecycle<B> {
    fn manifest(&self, name: &str, digit: &'static str) -> String {
        if name == "p" {
            self.digit.set(digit);
        }
        policy(self.case.kind, name, self.case.target, &self.case.body.replace('N', digit))
    }

    /// Whether requests are handled as the policy with this digit says.
    async fn enforces(&self, gateways: &Gateways, digit: &str) -> anyhow::Result<bool> {
        let port = gateways.port(&Key::new("shop", "gw"), 443).await?;
        let call = |path: &str, key: &str| {
            get("web.test", path).tls("web.test").port(port).header("authorization", format!("Bearer {key}"))
        };
        let (own, other) = (call(&format!("/a/{digit}"), "N").send().await?, call("/a", digit).send().await?);
        Ok(match self.case.kind {
            AUTH => (own.status, other.status) == (401, 200),
            OIDC => own
                .headers
                .get("location")
                .is_some_and(|url| url.to_str().unwrap().contains(&format!("client_id=c{digit}"))),
            _ => own.status == 429 && call("/a", "N").send().await?.status == 200,
        })
    }

    /// A policy that is active must be enforced at once. No status says when one has stopped being so.
    async fn assert_true(&self, phase: Phase) {
        if phase == Phase::ActiveProtect {
            self.backend.assert_done(&self.env, self.digit.get()).await;
        }
        let Some(gateways) = &self.gateways else { return };
        let (digit, other) = (self.digit.get(), if self.digit.get() == "1" { "2" } else { "1" });
        match phase {
            Phase::ActiveProtect => {
                let found =
                    [self.enforces(gateways, digit).await.unwrap(), self.enforces(gateways, other).await.unwrap()];
                assert_eq!(found, [true, false], "{}", self.env.get(&self.policy).await["status"]);
            }
            Phase::ActiveMonitor => assert!(!self.enforces(gateways, digit).await.unwrap()),
            Phase::Overridden => self.until_lifted(gateways).await,
            _ => {}
        }
    }

    async fn until_lifted(&self, gateways: &Gateways) {
        let is_lifted = async || {
            anyhow::ensure!(!self.enforces(gateways, self.digit.get()).await?, "it is enforced");
            Ok(())
        };
        eventually("the policy to be lifted", is_lifted).await.unwrap();
    }

    /// Waits for a phase, checks it by requests, and waits for the metrics to count it.
    async fn reaches(&self, phase: Phase, because: &str) -> PolicyStatus {
        let status = self.env.phase(&self.policy, phase, because).await;
        self.assert_true(phase).await;
        let expected = match phase {
            Phase::ActiveMonitor | Phase::ActiveProtect => "Current",
            Phase::Rejected | Phase::Overridden => "Failed",
            Phase::Unscheduled | Phase::Scheduled | Phase::Pending => "InProgress",
        };
        assert_eq!(
            kstatus(&json!({"metadata": {"generation": status.observed_generation}, "status": status})),
            expected
        );
        metrics_equal_statuses(&self.env, self.controller.as_ref().unwrap(), self.case.kind).await;
        status
    }

    async fn start(&mut self) {
        self.controller = Some(self.env.start(self.case.kind, &["--grace-period=0s"]).await);
    }

    /// The stand-ins that report on what it programs.
    fn set_reporters(&self, mode: StandInMode) {
        let (all, mode) = (&self.env.stand_ins, self.backend.set(mode));
        let switches: [&Switch; 4] = [&all.authorino, &all.limitador_operator, &all.cert_manager, &all.dns_operator];
        for switch in switches {
            switch.set(mode);
        }
    }

    /// Keeps an old replica of the backend serving, or lets it go.
    async fn set_old_replica(&self, serves: bool) {
        if self.case.backend == AUTHORINO {
            self.env
                .patch("Deployment kuadrant-system/authorino", json!({"status": {"replicas": 1 + u8::from(serves)}}))
                .await;
        }
        self.env.stand_ins.limitador_pod.set(if serves { StandInMode::Paused } else { StandInMode::Prompt });
    }

    async fn restore_backend(&self) {
        let (kind, name) = self.case.backend.split_once(' ').unwrap();
        match kind {
            "CustomResourceDefinition" => self.env.cluster.install(self.case.product).await.unwrap(),
            "Issuer" => self.env.apply(&[ISSUER]).await,
            AUTH => self.env.apply(&[&policy(AUTH, "keys", "HTTPRoute/a", KEYS)]).await,
            _ => self
                .env
                .stand_ins
                .create(&self.env.cluster, kind)
                .await
                .unwrap_or_else(|error| panic!("{name}: {error}")),
        }
        self.backend.start(&self.env).await;
    }

    async fn product(&self) -> (String, Value) {
        let all = self.env.cluster.list(self.case.product).await.unwrap();
        let is_monitors = |object: &Value| object["metadata"]["name"].as_str().unwrap().contains("monitor");
        let object = all.into_iter().find(|object| !is_monitors(object)).unwrap();
        let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap());
        (format!("{} {namespace}/{name}", self.case.product), object)
    }

    async fn waits_for_its_target_and_backend(&self) {
        let Self { env, case, .. } = self;
        env.apply(&[BASE, &self.manifest("p", "1")]).await;
        assert_eq!(self.reaches(Phase::Unscheduled, "does not exist").await.health, Some(Health::Warning));
        env.apply(&[&gateway("gw", "istio", &["web:tls"]).replace("web.test", B::HOST), &route("a")]).await;
        let status = self.reaches(Phase::Scheduled, "").await;
        assert_eq!((status.health, missing(&status)), (Some(Health::Warning), vec![case.missed_as.into()]));
    }

    async fn is_confirmed_step_by_step(&self) {
        self.restore_backend().await;
        let status = self.reaches(Phase::Pending, "").await;
        assert_eq!(
            (status.health, reason(&status, ConfigurationUpToDate)),
            (Some(Health::OK), "ConfigurationVersionMismatch")
        );
        self.set_reporters(StandInMode::Prompt);
        let has_replicas = ![TLS, DNS].contains(&self.case.kind);
        if has_replicas {
            // A parent's children come this far one by one.
            let awaits_only_replicas = |policy: &Value| {
                let status = checked(&policy["status"]);
                [ConfigurationUpToDate, UniquelyReachable].map(|r#type| reason(&status, r#type))
                    == ["ConfigurationVersionMatch", "LatestReplicaSetIsNotUniquelyReachable"]
            };
            self.env.until(&self.policy, awaits_only_replicas).await;
            self.reaches(Phase::Pending, if self.case.backend == AUTHORINO { "rolling out" } else { "has not loaded" })
                .await;
        }
        self.set_old_replica(false).await;
        let status = self.reaches(Phase::ActiveProtect, "").await;
        assert_eq!(
            reason(&status, UniquelyReachable),
            if has_replicas { "LatestReplicaSetIsUniquelyReachable" } else { "-" }
        );
    }

    async fn shows_a_change_only_once_it_is_served(&self, manifest: &str, phase: Phase) {
        self.set_reporters(StandInMode::Paused);
        self.env.apply(&[manifest]).await;
        self.reaches(Phase::Pending, "").await;
        self.set_reporters(StandInMode::Prompt);
        self.reaches(phase, "").await;
    }

    async fn meets_a_rival(&self) {
        let Self { env, case, .. } = self;
        let (_, before) = self.product().await;
        let rival = match case.kind {
            TLS | DNS => self.manifest("rival", "3").replace("name: gw", "name: gw, sectionName: web"),
            PLAN | OIDC => {
                let (kind, body) =
                    if case.kind == PLAN { (RATE_LIMIT, LIMITS.replace('N', "3")) } else { (AUTH, KEYS.into()) };
                policy(kind, "rival", "Gateway/gw", &format!("overrides: {{{body}}}"))
            }
            _ => self.manifest("rival", "3"),
        };
        env.apply(&[&rival]).await;
        assert_eq!(self.reaches(Phase::Overridden, "shop/rival").await.overridden_by[0].name, "rival");
        env.delete(&format!("{} shop/rival", yaml(&rival)["kind"].as_str().unwrap())).await;
        self.reaches(Phase::ActiveProtect, "").await;
        if [TLS, DNS].contains(&case.kind) {
            assert_eq!(self.product().await.1["metadata"]["uid"], before["metadata"]["uid"]);
        }
    }

    async fn repairs_what_it_programmed(&self) {
        let env = &self.env;
        let (name, before) = if self.case.kind == AUTH && self.gateways.is_none() {
            let config = env.auth_config("/a").await;
            (format!("AuthConfig kuadrant-system/{}", config["metadata"]["name"].as_str().unwrap()), config)
        } else {
            self.product().await
        };
        env.patch(&name, yaml(self.case.damage)).await;
        env.until(&name, |found| found["spec"] == before["spec"]).await;
        let name = if name == LIMITADOR { crate::test_env::PLUGIN } else { &name };
        env.delete(name).await;
        env.until(name, |_| true).await;
        for kind in self.case.helpers.iter().chain([&self.case.kind]).filter(|_| self.gateways.is_some()) {
            env.barrier(kind).await;
            env.delete_all(&[kind], &["statute-system"], "").await;
        }
        self.reaches(Phase::ActiveProtect, "").await;
    }

    async fn outlives_its_backend(&self) {
        self.env.delete(self.case.backend).await;
        self.reaches(Phase::Scheduled, "").await;
        if self.case.kind == DNS {
            self.env.until_gone(self.case.backend).await;
        }
        self.restore_backend().await;
        self.reaches(Phase::ActiveProtect, "").await;
    }

    async fn leaves_nothing_behind(&mut self, while_down: bool) {
        self.env.apply(&[&self.manifest("p", "2")]).await;
        self.reaches(Phase::ActiveProtect, "").await;
        let mark = format!("kuadrant.io/{}Affected", self.case.kind);
        let target = self.case.target.replace('/', " shop/");
        self.env.until(&target, |found| found["status"].to_string().contains(&mark)).await;
        self.controller.take_if(|_| while_down);
        self.env.delete(&self.policy).await;
        self.env.until_gone(&self.policy).await;
        if while_down {
            self.start().await;
        }
        let Self { env, case, .. } = &*self;
        env.until(&target, |found| !found["status"].to_string().contains(&mark)).await;
        env.until_gone("HTTPRoute shop/p-callback").await;
        env.until_gone("ConfigMap statute-system/plan.shop.p").await;
        if case.backend == LIMITADOR || case.kind == PLAN {
            env.until(LIMITADOR, |limitador| entries(limitador).is_empty()).await;
        }
        if let Some(gateways) = &self.gateways {
            self.until_lifted(gateways).await;
        }
        let shared = ["WasmPlugin", "EnvoyFilter", "AuthConfig"].into_iter().filter(|_| case.kind != PLAN);
        for kind in shared.chain([case.product]).filter(|kind| *kind != "Limitador") {
            env.until_none(kind).await;
        }
        metrics_equal_statuses(env, self.controller.as_ref().unwrap(), case.kind).await;
    }
}

pub(crate) async fn run(case: KindCase, has_proxies: bool, backend: impl Backend) {
    let mut env = TestEnv::without(if case.kind == DNS { &["DNSRecord"] } else { &[] }).await;
    env.cluster.start_controller_manager().unwrap();
    if [LIMITADOR, AUTHORINO].contains(&case.backend) {
        env.delete(case.backend).await;
    }
    let mut gateways = None;
    if has_proxies {
        gateways = Some(env.gateways().await);
        env.apply(&[&["1", "2", "N"]
            .map(|key| api_key(&format!("key-{}", key.to_lowercase()), key, key))
            .join("\n---\n")])
            .await;
    }
    let helpers =
        futures::future::join_all(case.helpers.iter().map(|kind| env.start(kind, &["--grace-period=0s"]))).await;
    let mut lifecycle = Lifecycle {
        backend,
        policy: format!("{} shop/p", case.kind),
        case,
        controller: None,
        _helpers: helpers,
        digit: Cell::new(""),
        gateways,
        env,
    };
    lifecycle.start().await;
    lifecycle.set_reporters(StandInMode::Paused);
    lifecycle.set_old_replica(true).await;

    lifecycle.waits_for_its_target_and_backend().await;
    lifecycle.is_confirmed_step_by_step().await;
    if [AUTH, RATE_LIMIT, TOKENS, PLAN].contains(&lifecycle.case.kind) {
        for (mode, phase) in [("monitor", Phase::ActiveMonitor), ("protect", Phase::ActiveProtect)] {
            let manifest = lifecycle.manifest("p", "1").replace("targetRef:", &format!("mode: {mode}, targetRef:"));
            lifecycle.shows_a_change_only_once_it_is_served(&manifest, phase).await;
        }
    }
    lifecycle.shows_a_change_only_once_it_is_served(&lifecycle.manifest("p", "2"), Phase::ActiveProtect).await;
    lifecycle.meets_a_rival().await;
    lifecycle.repairs_what_it_programmed().await;
    lifecycle.outlives_its_backend().await;
    lifecycle.leaves_nothing_behind(false).await;
    lifecycle.leaves_nothing_behind(true).await;

    lifecycle.env.apply(&[&lifecycle.manifest("p", "1")]).await;
    lifecycle.reaches(Phase::ActiveProtect, "").await;
    lifecycle.backend.release(&lifecycle.env).await;
    lifecycle.env.delete("Namespace shop").await;
    lifecycle.env.until_gone("Namespace shop").await;
}
