//! What `statute check` finds, and that it refuses what the API server does.

use futures::{StreamExt, stream};
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};
use statute_devcluster::{Cluster, workspace};

use crate::{
    manifests::{auth, limit, policy, shop},
    offline_cases::REGO,
    test_env::{AUTH, KINDS, PLAN, RATE_LIMIT, TLS, data, said},
};

/// Each as `<severity> <sort> <policy>`.
fn findings(policies: &[String]) -> Vec<String> {
    let all = data(&["check", "-f", "-"], &[&[shop("istio")], policies].concat().join("\n---\n"));
    let words = |one: &Value| {
        [&one["severity"], &one["sort"], &one["policy"]["name"]].map(|word| word.as_str().unwrap().to_owned())
    };
    all.as_array().unwrap().iter().map(|one| words(one).join(" ")).collect()
}

fn waiving(manifest: &str, waivers: &str) -> String {
    manifest.replacen("shop}", &format!("shop, annotations: {{statute.kuadrant.io/waive: '{waivers}'}}}}"), 1)
}

#[test]
fn each_finding_has_its_sort() {
    let closed = policy(
        AUTH,
        "closed",
        "Gateway/gw",
        "defaults: {rules: {authorization: {never: {opa: {rego: 'allow = false'}}}}}",
    );
    let merging = policy(
        AUTH,
        "above",
        "Gateway/gw",
        "overrides: {strategy: merge, rules: {authentication: {any: {anonymous: {}}}}}",
    );
    let plan = policy(PLAN, "plans", "HTTPRoute/a", "plans: [{tier: gold, predicate: 'true'}]");
    let of_tier = |test: &str| {
        let limits = format!("limits: {{x: {{when: [{{predicate: {test:?}}}], rates: [{{limit: 1, window: 1s}}]}}}}");
        vec![auth("a", "true"), plan.clone(), policy(RATE_LIMIT, "x", "HTTPRoute/a#rule-1", &limits)]
    };
    let typos = limit("a", 1).replace("rates:", "counter: [], wen: [], rates:");
    let dated = |manifest: &str, year| {
        manifest.replacen("shop}", &format!("shop, creationTimestamp: '{year}-01-01T00:00:00Z'}}"), 1)
    };
    let twins = [limit("a", 1), limit("a", 2).replacen("name: a", "name: twin", 1)];
    let table: [(Vec<String>, &[&str]); 17] = [
        (vec![typos.clone()], &["error schema a", "error schema a"]),
        (vec![waiving(&typos, "schema=spec.limits.a.wen")], &["error schema a"]),
        (vec![waiving(&typos, "age, schema")], &[]),
        (vec![waiving(&limit("a", 1), "all")], &["warning trap a"]),
        (vec![limit("a", 1).replace("kuadrant.io/v1", "kuadrant.io/v1beta2")], &["error schema a"]),
        (vec![limit("a", 1).replacen("shop}", "shop, labels: {a: on, b: 'on'}}", 1)], &["error schema a"]),
        (vec![closed.clone(), auth("a", "true"), auth("b", "true")], &[]),
        (
            vec![closed.clone(), merging.replace("above", "later")],
            &["error overridden closed", "warning age closed", "warning trap later"],
        ),
        (vec![closed.clone(), merging.clone()], &["warning age closed", "warning trap above"]),
        (vec![closed.replace("defaults: {", "defaults: {strategy: merge, "), merging], &[]),
        (twins.to_vec(), &["error overridden a", "warning age a", "warning age twin"]),
        (vec![dated(&twins[0], 2025), dated(&twins[1], 2024)], &["error overridden twin"]),
        (
            ["p", "q"].map(|name| policy(TLS, name, "Gateway/gw", "issuerRef: {name: ca}")).into(),
            &["error rejected q", "warning age p", "warning age q"],
        ),
        (of_tier("auth.kuadrant.plan == 'glod'"), &["error tier x", "error overridden plans"]),
        (of_tier("auth.kuadrant.plan in ['gold', \"glod\"]"), &["error tier x", "error overridden plans"]),
        (of_tier("'glod' != auth.kuadrant.plan"), &["error tier x", "error overridden plans"]),
        (of_tier("auth.kuadrant.plan == 'go' + 'ld' || auth.kuadrant.plan == 'gold'"), &["error overridden plans"]),
    ];
    for (policies, expected) in table {
        let (mut found, mut expected) = (findings(&policies), expected.to_vec());
        found.sort();
        expected.sort_unstable();
        assert_eq!(found, expected, "{policies:#?}");
    }
    for (rego, parses) in REGO {
        let body = format!("rules: {{authorization: {{a: {{opa: {{rego: {rego:?}}}}}}}}}");
        assert_eq!(
            findings(&[policy(AUTH, "p", "HTTPRoute/a", &body)]),
            ["error rego p"][..usize::from(!parses)],
            "{rego}"
        );
    }
}

#[test]
fn a_default_that_gives_way_is_told_its_winners_strategy() {
    let default = policy(RATE_LIMIT, "default", "Gateway/gw", "limits: {a: {}}");
    let later = policy(RATE_LIMIT, "later", "Gateway/gw", "overrides: {strategy: merge, limits: {b: {}}}");
    let answer = said(&["status", "-f", "-"], &[shop("istio"), default, later].join("\n---\n"));
    assert!(
        answer.contains("by shop/later (Patch overrides) on") && answer.contains("since Atomic defaults give way"),
        "{answer}"
    );
}

#[test]
fn sarif_has_a_rule_and_a_place_for_each_result() {
    let output = crate::test_env::statute(&["check", "-f", "examples", "-o", "sarif"], "");
    let run = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["runs"][0];
    let (result, rules) = (&run["results"][0], run["tool"]["driver"]["rules"].as_array().unwrap());
    assert!(result["level"] == "error" && rules.iter().any(|rule| rule["id"] == result["ruleId"]), "{run}");
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "examples/10-ratelimit.yaml");
}

/// The object with each of its fields in turn left out, misspelt, or given another value.
fn mutations(node: &Value) -> Vec<Value> {
    let mut all = match node {
        Value::String(_) => vec![json!(""), json!("Not a_Name"), json!("x".repeat(300)), json!(1)],
        Value::Number(_) => vec![json!(-1), json!(1.5), json!(1_u64 << 40), json!("1")],
        Value::Array(items) => vec![json!([]), json!([&items[..], items].concat()), json!({})],
        _ => vec![json!({}), json!("text")],
    };
    for (name, field) in node.as_object().into_iter().flatten() {
        let with = |name: &str, new: Option<Value>, old: &str| {
            let mut fields = node.as_object().unwrap().clone();
            fields.remove(old);
            fields.extend(new.map(|new| (name.into(), new)));
            Value::from(fields)
        };
        all.extend([with(name, None, name), with(&format!("{name}s"), Some(field.clone()), name)]);
        all.extend(mutations(field).into_iter().map(|new| with(name, Some(new), name)));
    }
    all.extend(node.get(0).into_iter().flat_map(mutations).map(|first| json!([first])));
    all
}

#[tokio::test]
async fn what_the_api_server_refuses_is_an_error_and_nothing_else_is_said_to_be_refused() {
    let cluster = Cluster::start(&[]).await.unwrap();
    let examples = statute::read(&[workspace().join("examples")]).unwrap();
    let mut all = Vec::new();
    for kind in KINDS {
        let policies =
            examples.iter().filter(|manifest| manifest.text("kind") == kind).map(|manifest| &manifest.object);
        let mut policy = policies.max_by_key(|policy| policy.to_string().len()).unwrap().clone();
        let metadata = json!({"labels": {"a.test/b": "c"}});
        let specs = mutations(&policy["spec"]).into_iter().map(|spec| (metadata.clone(), spec));
        let labels = ["a b", "a/b/c", "-a", "A.test/b"].map(|key| json!({"labels": {key: "c"}}));
        let others =
            labels.into_iter().chain([json!({"labels": {"a": "b c"}}), json!({"annotations": {"A.test/b": "c d"}})]);
        for (mut metadata, spec) in
            specs.chain(others.map(|metadata| (metadata, policy["spec"].clone()))).collect::<Vec<_>>()
        {
            (metadata["name"], metadata["namespace"]) = (format!("p{}", all.len()).into(), "default".into());
            (policy["metadata"], policy["spec"]) = (metadata, spec);
            all.push(policy.clone());
        }
    }
    let findings = data(&["check", "-f", "-"], &json!(all).to_string());
    let compare = async |policy: &Value| {
        let (name, options) =
            (policy["metadata"]["name"].as_str().unwrap(), PatchParams::apply("test").validation_strict().dry_run());
        let api: kube::Api<DynamicObject> = cluster.api(policy["kind"].as_str().unwrap(), "default").unwrap();
        let refusal = api.patch(name, &options, &Patch::Apply(policy)).await.err();
        let has =
            |sort| findings.as_array().unwrap().iter().any(|one| one["policy"]["name"] == name && one["sort"] == sort);
        let agrees = if refusal.is_some() { has("schema") || has("rejected") } else { !has("schema") };
        (refusal.is_some(), (!agrees).then(|| format!("{policy}: {refusal:?}")))
    };
    let results: Vec<_> = stream::iter(&all).map(compare).buffer_unordered(4).collect().await;
    let refused = results.iter().filter(|(is_refused, _)| *is_refused).count();
    println!("the API server refused {refused} of {}", all.len());
    assert!(refused > 100 && refused < all.len());
    assert_eq!(results.into_iter().filter_map(|(_, difference)| difference).collect::<Vec<_>>(), [""; 0]);
}
