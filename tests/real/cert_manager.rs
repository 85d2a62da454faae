//! The real cert-manager, with a CA issuer. Its webhook does not run.

use std::{process::Command, sync::LazyLock};

use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, CertifiedKey, IsCa, KeyPair};
use serde_json::json;
use statute_devcluster::StandInMode;
use statute_object::Resource;

use crate::{
    lifecycle_steps::{self, Backend, TLS_CASE},
    manifests::ISSUER,
    operator::Operator,
    stack::program,
    test_env::TestEnv,
};

pub(crate) static AUTHORITY: LazyLock<CertifiedKey<KeyPair>> = LazyLock::new(|| {
    let (mut parameters, signing_key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedKey { cert: parameters.self_signed(&signing_key).unwrap(), signing_key }
});

#[derive(Default)]
pub(crate) struct CertManager(Operator);

impl CertManager {
    /// With the Issuer `shop/ca`. `controllers` is as its flag takes it.
    pub(crate) async fn run(&self, env: &TestEnv, controllers: &str) {
        env.stand_ins.cert_manager.set(StandInMode::Paused);
        for resource in [
            Resource::new("cert-manager.io", "v1", "CertificateRequest", "certificaterequests"),
            Resource::new("acme.cert-manager.io", "v1", "Order", "orders"),
            Resource::new("acme.cert-manager.io", "v1", "Challenge", "challenges"),
        ] {
            if env.find(&format!("CustomResourceDefinition {}", resource.definition())).await.is_none() {
                env.cluster.install_permissive(resource).await.unwrap();
            }
        }
        let data = json!({"tls.crt": AUTHORITY.cert.pem(), "tls.key": AUTHORITY.signing_key.serialize_pem()});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "ca", "namespace": "shop"}, "stringData": data});
        env.apply(&[&secret.to_string(), &ISSUER.replace("selfSigned: {}", "ca: {secretName: ca}")]).await;
        let mut command = Command::new(program("cert-manager"));
        command.args(["--leader-elect=false", "--metrics-listen-address=127.0.0.1:0", "--controllers", controllers]);
        self.0.start(env, command);
    }
}

impl Backend for CertManager {
    async fn start(&self, env: &TestEnv) {
        self.run(env, "*").await;
    }

    fn set(&self, mode: StandInMode) -> StandInMode {
        self.0.set(mode)
    }

    async fn assert_done(&self, env: &TestEnv, digit: &str) {
        let status = env.get("Certificate shop/gw-web").await["status"].take();
        let [from, until] =
            ["notBefore", "notAfter"].map(|field| status[field].as_str().unwrap().parse::<Timestamp>().unwrap());
        // A new Certificate takes the key pair that an earlier one has left, if that has the right names. Then it has no revision.
        let hours = until.duration_since(from).as_hours().to_string();
        assert!(if status["revision"].is_null() { until > Timestamp::now() } else { hours == digit }, "{status}");
    }
}

#[tokio::test]
#[ignore = "needs STATUTE_REAL_PROGRAMS"]
async fn lifecycle() {
    Box::pin(lifecycle_steps::run(TLS_CASE, false, CertManager::default())).await;
}
