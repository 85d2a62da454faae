//! Installs a controller's Helm chart. No pod runs, so its binary is started here with the pod's arguments and identity.

use std::{ffi::OsStr, process::Command};

use anyhow::{Context, ensure};
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};

use crate::{Cluster, cluster::text, eventually, tool, workspace};

const NAMESPACE: &str = statute_policy::DEFAULT_NAMESPACE;

/// What a controller's pod would be given.
pub(crate) struct Pod {
    pub(crate) arguments: Vec<String>,
    pub(crate) token: String,
}

/// The objects of a chart in `charts/`, with values as `--set` takes them.
pub fn render(chart: &str, values: &[&str]) -> anyhow::Result<Vec<Value>> {
    let mut helm = Command::new(tool("helm")?);
    helm.args(["template", "statute", "--namespace", NAMESPACE]).arg(workspace().join("charts").join(chart));
    let output = helm.args(values.iter().map(|value| format!("--set={value}"))).output()?;
    ensure!(output.status.success(), "helm cannot render {chart}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(statute::parse(chart, String::from_utf8(output.stdout)?)?.into_iter().map(|manifest| manifest.object).collect())
}

impl Cluster {
    /// Installs the chart of a binary, with the permissions that these of its arguments call for.
    pub(crate) async fn install_chart<'a>(
        &self,
        binary: &str,
        arguments: impl Iterator<Item = &'a OsStr>,
    ) -> anyhow::Result<Pod> {
        let values = arguments.filter_map(|argument| match argument.to_str()? {
            "--verify-limits=false" => Some("verifyLimits=false"),
            "--read-only" => Some("readOnly=true"),
            _ => None,
        });
        self.install_workload(binary.trim_end_matches("-controller"), values, binary).await
    }

    /// Installs a chart, and gives what the pods of one of its Deployments would get.
    pub(crate) async fn install_workload(
        &self,
        chart: &str,
        values: impl Iterator<Item = &str>,
        workload: &str,
    ) -> anyhow::Result<Pod> {
        let objects = render(chart, &values.chain(["installCRD=false"]).collect::<Vec<_>>())?;
        for object in &objects {
            self.apply(object).await?;
        }
        // The API server learns of each role a moment after it has stored it.
        let is_own =
            |role: &&Value| text(role, "/kind").ends_with("Role") && text(role, "/metadata/name").contains(workload);
        for role in objects.iter().filter(is_own) {
            let [group, resource, verb, name] = ["apiGroups", "resources", "verbs", "resourceNames"]
                .map(|list| text(role, &format!("/rules/0/{list}/0")));
            let attributes = json!({"group": group, "resource": resource, "verb": verb, "name": name, "namespace": text(role, "/metadata/namespace")});
            eventually("a role to take effect", async || {
                self.allows(workload, &attributes).await?.then_some(()).context("it has not")
            })
            .await?;
        }
        let arguments = objects
            .iter()
            .filter(|object| text(object, "/metadata/name") == workload)
            .find_map(|object| object.pointer("/spec/template/spec/containers/0/args"))
            .context("the chart has no Deployment")?;
        Ok(Pod { arguments: serde_json::from_value(arguments.clone())?, token: self.token(workload).await? })
    }

    /// Whether a ServiceAccount in Statute's namespace may do something, given as `resourceAttributes`.
    pub async fn allows(&self, account: &str, attributes: &Value) -> anyhow::Result<bool> {
        let spec =
            json!({"user": format!("system:serviceaccount:{NAMESPACE}:{account}"), "resourceAttributes": attributes});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}, "spec": spec});
        let answer = self
            .api("SubjectAccessReview", "")?
            .create(&PostParams::default(), &serde_json::from_value(review)?)
            .await?;
        Ok(answer.data.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }

    /// A token of a ServiceAccount in Statute's namespace.
    pub async fn token(&self, account: &str) -> anyhow::Result<String> {
        let body = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": 7 * 24 * 3600}});
        let request = http::Request::post(format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token"))
            .header("content-type", "application/json");
        let answer: DynamicObject = self.client().request(request.body(body.to_string().into_bytes())?).await?;
        Ok(text(&answer.data, "/status/token").into())
    }
}
