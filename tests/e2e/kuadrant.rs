//! Comparisons with Kuadrant v1.5.2, whose files are not in this repository. CI runs them where it has those.

use std::{env, path::PathBuf};

use serde_json::Value;
use statute::Manifest;
use statute_devcluster::workspace;

use crate::{
    manifests::{BASE, LIMITADOR, policy},
    test_env::{AUTH, KINDS, RATE_LIMIT, TLS, TOKENS, TestEnv, checked, statute},
};

fn read(variable: &str, file: &str) -> Vec<Manifest> {
    let folder = PathBuf::from(env::var_os(variable).unwrap_or_else(|| panic!("set {variable}")));
    statute::read(&[workspace().join(folder).join(file)]).unwrap()
}

fn of_kind<'a>(manifests: &'a [Manifest], kinds: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    manifests.iter().filter(|manifest| kinds.contains(&manifest.text("kind"))).map(|manifest| &manifest.object)
}

#[tokio::test]
#[ignore = "needs KUADRANT_RUN, a folder with a cluster's given.yaml and the left.yaml that Kuadrant made of it"]
async fn limits_records_and_certificates_equal_what_kuadrant_wrote() {
    let (given, left) = (read("KUADRANT_RUN", "given.yaml"), read("KUADRANT_RUN", "left.yaml"));
    let env = TestEnv::new().await;
    let controllers = futures::future::join_all(KINDS.map(|kind| env.start(kind, &[]))).await;
    env.apply(&[&BASE.replace("name: envoy", "name: eg")]).await;
    for object in
        of_kind(&given, &[&["Namespace", "ClusterIssuer", "Gateway", "HTTPRoute", "GRPCRoute"][..], &KINDS].concat())
    {
        env.cluster.apply(object).await.unwrap();
    }

    let sorted =
        |entries: Vec<&Value>| entries.iter().map(ToString::to_string).collect::<std::collections::BTreeSet<_>>();

    let theirs = of_kind(&left, &["Limitador"]).flat_map(|limitador| limitador["spec"]["limits"].as_array().unwrap());
    let theirs = sorted(theirs.collect());
    assert_eq!(theirs.len(), 10);
    env.until(LIMITADOR, |ours| {
        ours["spec"]["limits"]
            .as_array()
            .is_some_and(|ours| ours.len() == 10 && sorted(ours.iter().collect()) == theirs)
    })
    .await;

    // The cluster's ID is the first six characters of a name under klb.
    let anywhere = |record: &Value| {
        let mut endpoints: Vec<_> = record["spec"]["endpoints"]
            .as_array()
            .unwrap()
            .iter()
            .map(|endpoint| {
                regex::Regex::new(r#""\w{6}(-\w{6}\.klb)"#)
                    .unwrap()
                    .replace_all(&endpoint.to_string(), "$1")
                    .into_owned()
            })
            .collect();
        endpoints.sort();
        (endpoints, ["rootHost", "providerRef", "healthCheck", "delegate"].map(|field| record["spec"][field].clone()))
    };
    assert_eq!(of_kind(&left, &["DNSRecord"]).count(), 3);
    for theirs in of_kind(&left, &["DNSRecord"]) {
        let [namespace, name] = ["namespace", "name"].map(|field| theirs["metadata"][field].as_str().unwrap());
        env.until(&format!("DNSRecord {namespace}/{name}"), |ours| anywhere(ours) == anywhere(theirs)).await;
    }

    let certificates: Vec<_> = of_kind(&left, &["Certificate"])
        .map(|found| (format!("Certificate edge/{}", found["metadata"]["name"].as_str().unwrap()), found))
        .collect();
    for (name, theirs) in &certificates {
        env.until(name, |ours| ours["spec"] == theirs["spec"]).await;
    }
    assert_eq!((certificates.len(), env.cluster.list("Certificate").await.unwrap().len()), (2, 2));

    // Now with Kuadrant's own Certificates in place, one of which names the wrong owner.
    drop(controllers);
    for (name, theirs) in &certificates {
        env.delete(name).await;
        let mut theirs = (*theirs).clone();
        theirs["metadata"]
            .as_object_mut()
            .unwrap()
            .retain(|field, _| ["name", "namespace", "labels", "ownerReferences"].contains(&field.as_str()));
        env.cluster.apply(&theirs).await.unwrap();
    }
    let _controller = env.start(TLS, &[]).await;
    for ((name, _), owner) in certificates.iter().zip(["short-lived", "certificates"]) {
        let adopted =
            env.until(name, |found| found["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "statute").await;
        let controller = adopted["metadata"]["ownerReferences"]
            .as_array()
            .unwrap()
            .iter()
            .find(|owner| owner["controller"] == true)
            .unwrap();
        assert_eq!((&adopted["metadata"]["generation"], &controller["name"]), (&1.into(), &owner.into()));
    }
}

/// Each field of `theirs` is in `ours`, with the same type and default, and admits at least as much.
fn assert_admits(ours: &Value, theirs: &Value, path: &str) {
    for keyword in
        ["type", "default", "maxLength", "maxItems", "maxProperties", "minimum", "maximum", "minLength", "minItems"]
    {
        assert_eq!(ours[keyword], theirs[keyword], "{keyword} of {path}");
    }
    let list = |schema: &Value, keyword: &str| schema[keyword].as_array().cloned().unwrap_or_default();
    assert!(
        list(theirs, "enum").iter().all(|value| list(ours, "enum").contains(value))
            && ours["enum"].is_null() == theirs["enum"].is_null(),
        "enum of {path}"
    );
    assert!(list(ours, "required").iter().all(|field| list(theirs, "required").contains(field)), "required of {path}");
    // Ours for a section's name is the looser: it does not mind where the dots are.
    assert!(
        ours["pattern"].is_null() || ours["pattern"] == theirs["pattern"] || path.ends_with(".sectionName"),
        "pattern of {path}"
    );
    for (field, schema) in theirs["properties"].as_object().into_iter().flatten() {
        assert_admits(&ours["properties"][field], schema, &format!("{path}.{field}"));
    }
    for keyword in ["items", "additionalProperties"].into_iter().filter(|keyword| theirs[keyword].is_object()) {
        assert_admits(&ours[keyword], &theirs[keyword], &format!("{path}[]"));
    }
}

#[test]
#[ignore = "needs UPSTREAM_CRDS, with Kuadrant's CRDs in its folder kuadrant"]
fn our_schemas_admit_all_that_kuadrants_do() {
    let theirs = read("UPSTREAM_CRDS", "kuadrant");
    for ours in statute::read(&[workspace().join("deploy/crds")]).unwrap().iter().map(|manifest| &manifest.object) {
        let theirs = theirs
            .iter()
            .map(|manifest| &manifest.object)
            .find(|theirs| theirs["metadata"]["name"] == ours["metadata"]["name"])
            .unwrap();
        assert!(theirs["metadata"]["labels"].is_null() || ours["metadata"]["labels"] == theirs["metadata"]["labels"]);
        for same in ["/spec/names", "/spec/scope", "/spec/versions/0/name"] {
            assert_eq!(ours.pointer(same), theirs.pointer(same));
        }
        let [ours, theirs] =
            [ours, theirs].map(|definition| &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        assert_eq!(ours["required"], theirs["required"]);
        assert_admits(&ours["properties"]["spec"], &theirs["properties"]["spec"], "spec");
    }
}

/// The cells of each row of the table under a heading.
fn rows<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    section.lines().filter(|line| line.starts_with("| ")).skip(1).map(|line| line.split(" | ").collect()).collect()
}

#[test]
#[ignore = "needs KUADRANT_RUN, with the survey of expressions in kinds/cel.md beside it"]
fn expressions_are_accepted_and_rejected_as_the_survey_lists_them() {
    let page = std::fs::read_to_string(workspace().join(env::var_os("KUADRANT_RUN").unwrap()).join("../kinds/cel.md"))
        .unwrap();
    for (heading, count) in [("Must be accepted", 24), ("Must be rejected", 14)] {
        assert_eq!(rows(&page, heading).len(), count);
        for row in rows(&page, heading) {
            let (field, code) = (row[1].replace('`', ""), Value::from(row[2].trim_matches('`')));
            let when = format!("when: [{{predicate: {code}}}]");
            let limits = if field.starts_with("TRLP") { TOKENS } else { RATE_LIMIT };
            let (kind, body) = match field.split([' ', ',']).next().unwrap() {
                "RLP" | "TRLP" if field.contains("counter") => {
                    (limits, format!("limits: {{a: {{counters: [{{expression: {code}}}]}}}}"))
                }
                "RLP" | "TRLP" => (limits, format!("limits: {{a: {{{when}}}}}")),
                "AuthPolicy" => (AUTH, format!("{when}, rules: {{authentication: {{a: {{anonymous: {{}}}}}}}}")),
                "plan" => (crate::test_env::PLAN, format!("plans: [{{tier: a, predicate: {code}}}]")),
                "urlExpression" => (AUTH, format!("rules: {{metadata: {{a: {{http: {{urlExpression: {code}}}}}}}}}")),
                "filter" | "header" => (
                    AUTH,
                    format!("rules: {{response: {{success: {{headers: {{a: {{plain: {{expression: {code}}}}}}}}}}}}}"),
                ),
                _ => (AUTH, format!("rules: {{authorization: {{a: {{opa: {{rego: a}}, {when}}}}}}}")),
            };
            let output = statute(&["status", "-f", "-", "-o", "json"], policy(kind, "p", "Gateway/gw", &body));
            let status = checked(&serde_json::from_slice::<Value>(&output.stdout).unwrap()["items"][0]["status"]);
            // One that only lacks an AuthPolicy is a missing reference.
            let is_valid = heading.ends_with("accepted") || field.contains("no AuthPolicy");
            assert_eq!(status.summary().contains(": at 1:"), !is_valid, "{code}: {}", status.summary());
            assert_eq!(status.phase == Some(statute_status::Phase::Unscheduled), is_valid, "{code}");
        }
    }
}

#[tokio::test]
#[ignore = "needs KUADRANT_RUN, a folder with a cluster's given.yaml and the left.yaml that Kuadrant made of it"]
async fn nothing_lapses_on_the_way_in_from_what_kuadrant_left() {
    use crate::{
        migration::{Probe, migrate},
        test_env::{DNS, OIDC, PLAN},
    };
    let (given, left) = (read("KUADRANT_RUN", "given.yaml"), read("KUADRANT_RUN", "left.yaml"));
    let objects: Vec<_> = of_kind(&given, &["Namespace", "ClusterIssuer"])
        .chain(left.iter().map(|manifest| &manifest.object))
        .cloned()
        .collect();
    let probes = [
        Probe("edge/prod-web", "api.example.com", "/cart"),
        Probe("edge/prod-web", "blog.apps.example.com", "/"),
        Probe("edge/prod-web", "stock.apps.example.com", "/shop.Stock/Reserve"),
        Probe("shop/portal", "portal.example.com", "/"),
        Probe("ai/llm", "chat.example.com", "/v1/chat"),
    ];
    let orders = [[RATE_LIMIT, TOKENS, AUTH, TLS, DNS, OIDC, PLAN], [PLAN, OIDC, DNS, TLS, AUTH, TOKENS, RATE_LIMIT]];
    for order in orders {
        migrate(&objects, &probes, order).await;
    }
}
