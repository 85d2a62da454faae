//! The metrics that follow from the stored statuses.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde_json::Value;
use statute_devcluster::{Controller, eventually};
use statute_status::{ConditionType, Phase, Reason};

use crate::test_env::{DNS, OIDC, TLS, TestEnv, checked};

/// The series that count these policies.
fn series(kind: &str, policies: &[Value]) -> BTreeMap<String, u32> {
    let condition = |mode: &str, r#type: &str, status: &str, reason: &str| {
        format!(
            r#"statute_policy_conditions{{kind="{kind}",mode="{mode}",reason="{reason}",status="{status}",type="{type}"}}"#
        )
    };
    let in_phase = |phase: &Phase| format!(r#"statute_policies{{kind="{kind}",phase="{phase}"}}"#);
    let modes = if [TLS, DNS, OIDC].contains(&kind) { &["protect"][..] } else { &["protect", "monitor"] };
    let reasons =
        modes.iter().flat_map(|mode| Reason::ALL.iter().map(move |reason| (mode, reason))).map(|(mode, reason)| {
            condition(
                mode,
                reason.condition().0.as_str(),
                if reason.condition().1 { "True" } else { "False" },
                reason.as_str(),
            )
        });
    let mut expected: BTreeMap<_, u32> =
        reasons.chain(Phase::ALL.iter().map(in_phase)).map(|series| (series, 0)).collect();
    for policy in policies.iter().filter(|policy| policy["status"].is_object()) {
        let status = checked(&policy["status"]);
        let (phase, mode) = (status.phase.unwrap(), policy["spec"]["mode"].as_str().unwrap_or("protect"));
        let (name, namespace) = (&policy["metadata"]["name"], &policy["metadata"]["namespace"]);
        let named = format!(
            r#"statute_policy_not_in_effect{{kind="{kind}",phase="{phase}",policy={name},policy_namespace={namespace}}}"#
        );
        let conditions = status
            .conditions
            .iter()
            .filter(|one| ConditionType::parse(&one.r#type).is_some())
            .map(|one| condition(mode, &one.r#type, &one.status.to_string(), &one.reason));
        for series in
            conditions.chain([in_phase(&phase)]).chain((mode == "protect" && !phase.is_active()).then_some(named))
        {
            *expected.entry(series).or_default() += 1;
        }
    }
    expected
}

pub(crate) async fn metrics_equal_statuses(env: &TestEnv, controller: &Controller, kind: &str) {
    let attempt = async || {
        let expected = series(kind, &env.cluster.list(kind).await?);
        let metrics = controller.metrics().await?;
        let lines =
            metrics.lines().filter(|line| line.starts_with("statute_polic")).filter_map(|line| line.rsplit_once(' '));
        let found: BTreeMap<_, u32> =
            lines.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect();
        ensure!(found == expected, "they are {found:#?}");
        Ok(())
    };
    eventually("the metrics", attempt).await.unwrap();
}
