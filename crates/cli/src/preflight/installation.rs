//! What any installation needs of a cluster.

use std::collections::BTreeMap;

use statute_gateway::{Provider, Unsupported};
use statute_object::{Key, Resource};
use statute_status::Phase;

use super::{
    Finding,
    Severity::{self, Blocker, Step},
    facts::{AUTHORINO, Facts, Found, LIMITADOR},
};
use crate::{KINDS, evaluator::Depth, judge::Judgement};

const OF_AUTH: &[&str] = &["AuthPolicy", "OIDCPolicy", "PlanPolicy"];
const OF_LIMITS: &[&str] = &["RateLimitPolicy", "TokenRateLimitPolicy", "PlanPolicy"];

/// A CRD, the project that brings it, and the kinds that need it.
const BACKENDS: [(&str, &str, &[&str]); 4] = [
    ("authorinos.operator.authorino.kuadrant.io", "Authorino's operator", OF_AUTH),
    ("limitadors.limitador.kuadrant.io", "Limitador's operator", OF_LIMITS),
    ("certificates.cert-manager.io", "cert-manager", &["TLSPolicy"]),
    ("dnsrecords.kuadrant.io", "dns-operator", &["DNSPolicy"]),
];

pub(super) fn findings(facts: &Facts, authorino: &Key, limitador: &Key) -> anyhow::Result<Vec<Finding>> {
    let judgement = Judgement::new(KINDS, &facts.manifests, "default", Depth { effects: true, ..Depth::default() })?;
    let if_used = |kinds: &[&str]| {
        if judgement.policies.iter().any(|policy| kinds.contains(&policy.kind)) { Blocker } else { Step }
    };
    let mut findings = Vec::new();
    if !facts.has_definition("gateways.gateway.networking.k8s.io") {
        findings.push(Blocker.of("Gateway API", "its CRDs are not installed", "Install its standard channel."));
    }
    for (_, project, kinds) in BACKENDS.into_iter().filter(|(definition, ..)| !facts.has_definition(definition)) {
        let message = format!("it is not installed, and {} cannot work without it", kinds.join(", "));
        findings.push(if_used(kinds).of(project, message, "Install it, or disable those controllers."));
    }
    for (resource, key, all, kinds) in
        [(AUTHORINO, authorino, &facts.authorinos, OF_AUTH), (LIMITADOR, limitador, &facts.limitadors, OF_LIMITS)]
    {
        findings.extend(
            absent(resource, key, all, if_used(kinds)).filter(|_| facts.has_definition(&resource.definition())),
        );
    }
    let own = facts.authorinos.iter().find(|found| found.meta.key() == *authorino);
    findings.extend(own.and_then(|own| listener_tls(own, if_used(OF_AUTH))));
    findings.extend(gateways(facts, &judgement, if_used(&[OF_AUTH, OF_LIMITS].concat())));
    findings.extend(facts.policy_definitions.iter().filter_map(adoption));
    let rules = judgement.effects.values().flatten().flat_map(|effect| &effect.rules);
    let blocked: BTreeMap<_, _> = rules.filter_map(|kept| Some((&kept.source, kept.blocked_by.as_deref()?))).collect();
    for policy in &judgement.policies {
        let is_void = matches!(policy.status.phase, Some(Phase::Rejected | Phase::Scheduled));
        let Some(cause) = is_void.then(|| policy.status.summary()).or(blocked.get(&policy.name()).copied()) else {
            continue;
        };
        let remedy = format!(
            "Mend that. See: statute explain {}/{} -n {}",
            policy.kind.to_lowercase(),
            policy.key.name,
            policy.key.namespace
        );
        findings.push(Blocker.of(policy.name(), cause, remedy));
    }
    Ok(findings)
}

fn absent(resource: Resource, key: &Key, all: &[Found], severity: Severity) -> Option<Finding> {
    let name = resource.kind.to_lowercase();
    let remedy = match all.first() {
        Some(other) => format!("Set global.{name}={}, and give that here as --{name}.", other.meta.key()),
        None => format!("Set {name}.create=true."),
    };
    all.iter()
        .all(|found| found.meta.key() != *key)
        .then(|| severity.of(resource.at(key.clone()), "it does not exist", remedy))
}

fn listener_tls(authorino: &Found, severity: Severity) -> Option<Finding> {
    let has_certificate = authorino.object.pointer("/spec/listener/tls/certSecretRef").is_some();
    authorino.flag("/spec/listener/tls/enabled").unwrap_or(has_certificate).then(|| {
        let message = "its listener speaks TLS, which the gateway's filter does not";
        severity.of(AUTHORINO.at(authorino.meta.key()), message, "Set its spec.listener.tls.enabled to false.")
    })
}

fn gateways(facts: &Facts, judgement: &Judgement<'_>, if_used: Severity) -> Vec<Finding> {
    let unsupported = Unsupported::in_store(&judgement.topology, &judgement.store);
    let faults = judgement.topology.gateways().filter_map(|node| {
        Some(Step.of(
            &node.target,
            &unsupported.of(node)?.cause,
            "Until then it gets TLS and DNS, but no auth and no limits.",
        ))
    });
    let has_envoy_gateway =
        judgement.topology.gateways().any(|node| Provider::presumed(node) == Some(Provider::EnvoyGateway));
    let refusing = facts.envoy_gateway_configs.iter().filter(|map| {
        let config =
            serde_saphyr::from_str::<serde_json::Value>(map.text("/data/envoy-gateway.yaml")).unwrap_or_default();
        has_envoy_gateway
            && config.pointer("/extensionApis/enableEnvoyPatchPolicy").is_none_or(|is_enabled| *is_enabled != true)
    });
    let refusing = refusing.map(|map| {
        let message = "Envoy Gateway takes no EnvoyPatchPolicy, so its proxies cannot reach Authorino or Limitador";
        let remedy = "Set extensionApis.enableEnvoyPatchPolicy to true there, and restart Envoy Gateway.";
        if_used.of(format!("ConfigMap {}", map.meta.key()), message, remedy)
    });
    faults.chain(refusing).collect()
}

fn adoption(definition: &Found) -> Option<Finding> {
    let is_ours = definition
        .object
        .pointer("/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/phase")
        .is_some();
    let is_kept = definition.meta.annotations.get("helm.sh/resource-policy").is_some_and(|policy| policy == "keep");
    let annotate = format!("kubectl annotate crd {} helm.sh/resource-policy=keep", definition.meta.name);
    let (message, remedy) = match (is_ours, is_kept) {
        (true, true) => return None,
        (true, false) => ("the chart will not adopt it yet", format!("Run: {annotate}")),
        (false, _) => (
            "it has Kuadrant's schema, on which the controllers write nothing",
            format!("Install with deploy/migration.yaml. Before you replace the CRD, run: {annotate}"),
        ),
    };
    Some(Step.of(format!("CustomResourceDefinition {}", definition.meta.name), message, remedy))
}
