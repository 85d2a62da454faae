//! A kind that is none of the seven, from `examples/bannerpolicy`: on the command line, and on the runtime.

use std::{fs::File, process::Command};

use anyhow::ensure;
use bannerpolicy::BannerPolicy;
use http::StatusCode;
use kube::{
    Api,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams},
};
use statute::Kind;
use statute_devcluster::{Controller, Launch, eventually, http_get};
use statute_policy::PolicyKind;
use statute_status::{Phase, PolicyStatus};

use crate::{
    manifests::shop,
    test_env::{TestEnv, binary, checked, yaml},
};

const MAP: &str = "ConfigMap shop/banner-gw";

fn banner(name: &str, text: &str) -> String {
    let spec = format!("{{targetRef: {{group: gateway.networking.k8s.io, kind: Gateway, name: gw}}, text: '{text}'}}");
    format!(
        "{{apiVersion: example.kuadrant.io/v1, kind: BannerPolicy, metadata: {{namespace: shop, name: {name}}}, spec: {spec}}}"
    )
}

struct Banners {
    api: Api<DynamicObject>,
    controller: Controller,
    env: TestEnv,
}

impl Banners {
    async fn start(mut command: Command) -> Self {
        let (env, resource) = (TestEnv::new().await, BannerPolicy::RESOURCE);
        let crd = binary("bannerpolicy-controller").arg("crd").output().unwrap().stdout;
        env.cluster.define(yaml(str::from_utf8(&crd).unwrap())).await.unwrap();
        env.apply(&[&shop("istio")]).await;
        let kind = GroupVersionKind::gvk(resource.group, resource.version, resource.kind);
        let resource = ApiResource::from_gvk_with_plural(&kind, resource.plural);
        let controller = Launch::without_chart(&env.cluster, command.arg("--namespace=shop")).start().await.unwrap();
        Self { api: Api::namespaced_with(env.cluster.client(), "shop", &resource), controller, env }
    }

    async fn apply(&self, name: &str, text: &str) {
        self.api.patch(name, &PatchParams::apply("test"), &Patch::Apply(yaml(&banner(name, text)))).await.unwrap();
    }

    async fn phase(&self, name: &str, phase: Phase) -> PolicyStatus {
        let status = eventually("the phase", async || {
            let policy = self.api.get(name).await?;
            let status = &policy.data["status"];
            ensure!(status["phase"] == phase.as_str(), "{status}");
            ensure!(status["observedGeneration"].as_i64() == policy.metadata.generation, "{status}");
            Ok(checked(status))
        });
        status.await.unwrap()
    }

    async fn until_probe(&self, path: &str, wanted: StatusCode) -> String {
        let answer = eventually(path, async || {
            let (status, text) = http_get(self.controller.address(), path).await?;
            ensure!(status == wanted, "{status}: {text}");
            Ok(text)
        });
        answer.await.unwrap()
    }
}

#[tokio::test]
async fn an_eighth_kind_takes_one_crate_and_one_entry_in_the_list_of_kinds() {
    let kinds = [statute::KINDS, &[Kind::of::<BannerPolicy>()]].concat();
    let policies = [("a", "Back at noon"), ("b", "Closed"), ("c", "")];
    let documents = policies.map(|(name, text)| banner(name, text)).join("\n---\n");
    let manifests = statute::parse("banners", format!("{}\n---\n{documents}", shop("istio"))).unwrap();
    let judged = statute::judge_kinds(&kinds, &manifests, "shop").unwrap();
    let phases: Vec<_> = judged.iter().map(|policy| policy.status.phase.unwrap()).collect();
    assert_eq!(phases, [Phase::ActiveProtect, Phase::Rejected, Phase::Rejected]);

    let banners = Banners::start(binary("bannerpolicy-controller")).await;
    for (name, text) in policies {
        banners.apply(name, text).await;
    }
    for (policy, phase) in judged.iter().zip(phases) {
        assert_eq!(banners.phase(&policy.key.name, phase).await.summary(), policy.status.summary());
    }
    assert_eq!(banners.env.get(MAP).await["data"]["text"], "Back at noon");

    banners.api.delete("a", &DeleteParams::default()).await.unwrap();
    banners.phase("b", Phase::ActiveProtect).await;
    assert_eq!(banners.env.get(MAP).await["data"]["text"], "Closed");
    banners.api.delete("b", &DeleteParams::default()).await.unwrap();
    banners.env.until_gone(MAP).await;
}

#[tokio::test]
async fn a_long_pass_keeps_its_lease_and_fails_healthz() {
    const LEASE: &str = "Lease shop/blocking-controller";
    let lock = tempfile::NamedTempFile::new().unwrap();
    let mut command = binary("blocking-controller");
    command.args(["--pass-deadline=1s", "--pass-lock"]).arg(lock.path());
    let banners = Banners::start(command).await;
    banners.apply("a", "first").await;
    banners.phase("a", Phase::ActiveProtect).await;

    let held = File::open(lock.path()).unwrap();
    held.lock().unwrap();
    banners.apply("a", "second").await;
    let why = banners.until_probe("/healthz", StatusCode::SERVICE_UNAVAILABLE).await;
    assert_eq!(why, "a pass has been running for more than 1s (--pass-deadline)\n");
    banners.apply("a", "third").await;
    // Six renewals span more than the Lease's duration.
    let first = banners.env.get(LEASE).await;
    let mut last = first.clone();
    for _ in 0..6 {
        last = banners.env.until(LEASE, |lease| lease["spec"]["renewTime"] != last["spec"]["renewTime"]).await;
    }
    assert_eq!(last["spec"]["acquireTime"], first["spec"]["acquireTime"]);
    banners.until_probe("/readyz", StatusCode::OK).await;
    assert_eq!(banners.env.get(MAP).await["data"]["text"], "first");

    drop(held);
    banners.phase("a", Phase::ActiveProtect).await;
    assert_eq!(banners.env.get(MAP).await["data"]["text"], "third");
    banners.until_probe("/healthz", StatusCode::OK).await;
    assert!(!banners.controller.log().contains("standing by"), "{}", banners.controller.log());
}
