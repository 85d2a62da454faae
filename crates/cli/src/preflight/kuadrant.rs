//! What a takeover from Kuadrant would lose, or be undone by.

use super::{
    Finding,
    Severity::Step,
    facts::{Facts, Found},
};

/// A variable of Kuadrant's operator, the chart's value that takes its place, and the default of that.
const SETTINGS: [(&str, &str, &str); 7] = [
    ("RELATED_IMAGE_WASMSHIM", "filter.settings.image", statute_gateway::SHIM_IMAGE),
    ("AUTH_SERVICE_TIMEOUT", "filter.settings.authTimeout", "200ms"),
    ("AUTH_SERVICE_FAILURE_MODE", "filter.settings.authFailureMode", "deny"),
    ("DNS_DEFAULT_TTL", "global.ttl", "60"),
    ("DNS_DEFAULT_LB_TTL", "global.lbTtl", "300"),
    ("ISTIO_GATEWAY_CONTROLLER_NAMES", "global.istioControllerNames", ""),
    ("ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES", "global.envoyGatewayControllerNames", ""),
];

/// The same for the variables that Kuadrant has for each of Limitador's services, by the end of their names.
const LIMIT_SETTINGS: [(&str, &str, &str); 2] = [
    ("TIMEOUT", "filter.settings.limitTimeout", "100ms"),
    ("FAILURE_MODE", "filter.settings.limitFailureMode", "allow"),
];

const KEEP_BOTH: &str =
    "Keep global.legacyEnforced=true and global.markAffected=all, as deploy/migration.yaml has them.";

pub(super) fn findings(facts: &Facts) -> Vec<Finding> {
    let mut findings: Vec<_> = facts.operators.iter().flat_map(operator).collect();
    findings.extend(facts.kuadrants.iter().flat_map(kuadrant));
    findings.extend(facts.portals.iter().filter(|portal| portal.is_running()).map(|portal| {
        let message = "the developer portal deletes the API keys of an AuthPolicy that is not Enforced";
        Step.of(deployment(portal), message, format!("Scale it to 0 until every policy is active. {KEEP_BOTH}"))
    }));
    if facts.definitions.iter().any(|name| name.ends_with(".opendatahub.io")) {
        findings.push(Step.of("Open Data Hub", "it waits for Enforced, and for marks on routes", KEEP_BOTH));
    }
    findings.extend(facts.telemetry_policies.iter().map(|policy| {
        let (subject, message) =
            (format!("TelemetryPolicy {}", policy.meta.key()), "Statute has no such kind, so it holds up the takeover");
        Step.of(subject, message, "Delete it while Kuadrant's operator still runs.")
    }));
    findings
}

fn deployment(found: &Found) -> String {
    format!("Deployment {}", found.meta.key())
}

fn operator(found: &Found) -> Vec<Finding> {
    let (variables, namespace) = (found.variables(), &found.meta.namespace);
    let settings = SETTINGS.into_iter().filter_map(|(variable, value, default)| {
        let given = variables.get(variable).filter(|given| *given != default)?;
        let given = if value.ends_with("Names") { format!("{{{given}}}") } else { given.clone() };
        Some(Step.of(deployment(found), format!("it sets {variable}"), format!("Set {value}={given}")))
    });
    let of_limits = LIMIT_SETTINGS.into_iter().filter_map(|(end, value, default)| {
        let names = ["", "_CHECK", "_REPORT"].map(|service| format!("RATELIMIT{service}_SERVICE_{end}"));
        let [requests, check, report] =
            names.each_ref().map(|name| variables.get(name.as_str()).map_or(default, String::as_str));
        let variable = names.iter().find(|name| variables.get(name.as_str()).is_some_and(|given| given != default))?;
        let remedy = if [check, report] == [requests; 2] {
            format!("Set {value}={requests}")
        } else {
            format!(
                "{value} is one value for request limits, now {requests}, and token limits, now {check} and {report}. \
                 Set it, and while Kuadrant's operator runs, give that value to each kind that you use."
            )
        };
        Some(Step.of(deployment(found), format!("it sets {variable}"), remedy))
    });
    let stop = match found.meta.owner_references.iter().find(|owner| owner.kind == "ClusterServiceVersion") {
        Some(version) => Some((
            "OLM starts Kuadrant's operator again if it is scaled down",
            format!(
                "Delete its Subscription, and then: kubectl -n {namespace} delete clusterserviceversion {}",
                version.name
            ),
        )),
        None => found.is_running().then(|| {
            let scale = format!("kubectl -n {namespace} scale deployment {} --replicas=0", found.meta.name);
            ("Kuadrant's operator would undo Statute's writes", format!("Before Statute writes, run: {scale}"))
        }),
    };
    settings.chain(of_limits).chain(stop.map(|(message, remedy)| Step.of(deployment(found), message, remedy))).collect()
}

fn kuadrant(found: &Found) -> impl Iterator<Item = Finding> {
    let subject = format!("Kuadrant {}", found.meta.key());
    let has_mtls = |backend| {
        found.flag("/spec/mtls/enable") == Some(true) && found.flag(&format!("/spec/mtls/{backend}")) != Some(false)
    };
    let mtls = match ["authorino", "limitador"].map(has_mtls) {
        [true, true] => Some("all"),
        [true, false] => Some("authorino"),
        [false, true] => Some("limitador"),
        [false, false] => None,
    };
    let is_tracing = !found.text("/spec/observability/tracing/defaultEndpoint").is_empty()
        && found.object.pointer("/spec/observability/dataPlane").is_some();
    [
        Some(("deleting it would delete Authorino and Limitador", "Take its owner references off them first.".to_owned())),
        mtls.map(|which| ("it turns on mutual TLS", format!("Set filter.settings.istioMtls={which}"))),
        is_tracing.then(|| {
            let remedy = "Remove spec.observability.tracing while its operator still runs, or set global.takeOverLossyFilters=true.";
            ("its filters export traces, which holds up their takeover", remedy.into())
        }),
    ]
    .into_iter()
    .flatten()
    .map(move |(message, remedy)| Step.of(&subject, message, remedy))
}
