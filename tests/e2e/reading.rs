//! Repositories as they are: what is passed over, what is an error, and where a finding points.

use serde_json::json;
use statute_devcluster::tool;

use crate::{
    manifests::{limit, shop},
    test_env::{binary, data, folder, said, yaml},
};

const POLICY: &str = "apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata:
  name: a
  namespace: shop
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: a}
  limits:
    a:
      counter: []
";

/// Runs the command line in a folder.
fn within(folder: &tempfile::TempDir, words: &str) -> String {
    let mut command = binary("statute");
    command.args(words.split(' ')).current_dir(folder).env("PATH", tool("kustomize").unwrap().parent().unwrap());
    let output = command.output().unwrap();
    format!(
        "exit {}\n{}",
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    )
}

#[test]
fn what_is_not_ours_is_passed_over_and_counted() {
    let own = [shop("istio"), limit("a", 1)].join("\n---\n").replacen(
        "{name: shop}",
        "{name: shop, labels: {commit: 1234e567}}",
        1,
    );
    let repository = folder(&[
        (
            "app/templates/all.yaml",
            &format!(
                "kind: ConfigMap\napiVersion: v1\ndata: {{a: 1, a: \"{{{{ x }}}}\"}}\n---\n{own}\n---\n- {{op: add, path: /a}}\n"
            ),
        ),
        ("app/mesh.yaml", "apiVersion: networking.istio.io/v1\nkind: Gateway\nspec: [\n"),
        ("app/values.yaml", "spec: {replicas: 2}\n"),
        ("app/hosts.yaml", "{apiVersion: a.test/v1, kind: AllowList, items: [a, b]}"),
        (
            "play.yml",
            "- hosts: all\n  tasks:\n  - k8s:\n      definition: {apiVersion: kuadrant.io/v1, kind: AuthPolicy, x: {{ y }}: [}\n",
        ),
        ("tsconfig.json", "{\n  // no JSON\n  \"a\": [1,,]\n}"),
        ("notes.yaml", "only words"),
        ("chart/templates/policy.yaml", &POLICY.replace("name: a\n", "name: {{ .Release.Name }}\n")),
        ("chart/templates/service.yaml", "{{- if .Values.on }}\nkind: Service\n{{- end }}\n"),
        ("roles/policy.yaml", &POLICY.replace("name: a\n", "name: \"{{ name }}\"\n")),
    ]);
    std::fs::write(repository.path().join("latin.yaml"), b"name: caf\xe9\n").unwrap();
    std::os::unix::fs::symlink("absent", repository.path().join("dangling.yaml")).unwrap();
    std::os::unix::fs::symlink(".", repository.path().join("app/circle")).unwrap();
    assert_eq!(
        within(&repository, "check -f ."),
        "exit 0\n0 errors and 0 warnings in 1 policy.\nstatute: passed over 10 documents with nothing of ours\n\
         statute: passed over 2 templates with objects of ours, such as ./chart/templates/policy.yaml; render and give them, as in: \
         helm template CHART | statute check -f -\n"
    );
    assert!(
        within(&repository, "check -f chart")
            .starts_with("exit 2\nstatute: found no policy, and passed over 1 template")
    );
    assert!(
        within(&repository, "check -f chart/templates/policy.yaml").contains("if this is a template, give it rendered")
    );
}

#[test]
fn a_fault_in_an_object_of_ours_ends_the_run_and_names_the_way_on() {
    for (text, place) in [
        (format!("a: 1\n---\n{POLICY}  limits: {{}}\n"), "13: duplicate mapping key"),
        (POLICY.replace("kind: Rate", " kind: Rate"), "2: "),
        (format!("{}\n{{\"apiVersion\": \"kuadrant.io/v1\", \"kind\": \"TLSPolicy\",]", yaml(POLICY)), "2: "),
        (format!("apiVersion: v1\nkind: Service\n{POLICY}"), "3: duplicate mapping key"),
        ("- apiVersion: kuadrant.io/v1\n  kind: TLSPolicy\n  spec: [\n".into(), ""),
        (format!("{POLICY}  note: \"{{{{ a }}}}\"\n  limits: {{}}\n"), "12: duplicate mapping key"),
        (POLICY.replace("kuadrant.io/v1", "v1"), "2: there is no kind RateLimitPolicy in v1"),
        (
            POLICY.replace("RateLimit", "RateLimiting"),
            "2: there is no kind RateLimitingPolicy in kuadrant.io/v1; did you mean RateLimitPolicy",
        ),
        (POLICY.replace("kind: RateLimitPolicy\n", ""), "1: the object needs both"),
    ] {
        let repository = folder(&[("old/bad.yaml", &text), ("new.yaml", &shop("istio"))]);
        let answer = within(&repository, "check -f .");
        assert!(answer.starts_with(&format!("exit 2\nstatute: ./old/bad.yaml:{place}")), "{answer}");
        let named = answer.trim_end().rsplit_once("give ").unwrap().1;
        for exclusion in [named, "--exclude old/", "--exclude bad.*", "--exclude **/bad.yaml"] {
            assert!(within(&repository, &format!("check -f . {exclusion}")).starts_with("exit 0"), "{exclusion}");
        }
    }
}

#[test]
fn json_values_may_follow_one_another() {
    let objects: Vec<_> = shop("istio").split("\n---\n").chain([POLICY]).map(yaml).collect();
    let forms = [
        objects.iter().map(|object| format!("{object:#}\n")).collect::<Vec<_>>().concat(),
        objects.iter().map(ToString::to_string).collect(),
        format!("{:#}", json!(objects)),
    ];
    for form in forms {
        let line = form.lines().position(|line| line.contains("\"counter\"")).unwrap() + 1;
        assert_eq!(data(&["check", "-f", "-"], &form)[0]["line"], line, "{form}");
    }
}

#[test]
fn overlays_are_built_and_findings_point_to_their_sources() {
    let repository = folder(&[
        ("base/kustomization.yaml", "resources: [shop.yaml, policy.yaml]"),
        ("base/shop.yaml", &shop("istio")),
        ("base/policy.yaml", &format!("# A comment\n{POLICY}")),
        ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]"),
        ("prod/patch.yaml", &POLICY.replace("counter: []", "rates: [{limit: 5, window: 1m}]")),
    ]);
    let refusal = within(&repository, "check -f .");
    assert!(refusal.starts_with("exit 2") && refusal.contains("give -k ./prod;"), "{refusal}");
    let answer = within(&repository, "check -k prod -o github");
    assert!(answer.starts_with("exit 1\n::error file=base/policy.yaml,line=11,col=7,"), "{answer}");
    assert!(within(&repository, "diff --base-kustomize base -k prod --prune").contains("+ limit \"a\": 5 per 1m"));
    assert!(within(&repository, "check -k .").contains("it has no kustomization.yaml"));

    let patched = POLICY.replace("counter", "wen");
    std::fs::write(repository.path().join("prod/patch.yaml"), patched).unwrap();
    assert!(within(&repository, "check -k prod").contains("--> <kustomize prod>:"));
    let rendered = format!("# Source: tlspolicy/values.yaml\n{POLICY}");
    assert!(said(&["check", "-f", "-"], &rendered).contains("/tlspolicy/values.yaml:1:"));

    let chart = folder(&[("policy.yaml", &format!("{{{{- if .Values.on }}}}\n{POLICY}{{{{- end }}}}\n"))]);
    let template = chart.path().join("policy.yaml").display().to_string();
    for (source, line) in [(&*template, 11), ("absent/policy.yaml", 1)] {
        let rendered = format!("---\n# Source: other.yaml\n{}\n---\n# Source: {source}\n{POLICY}", shop("istio"));
        let answer = said(&["check", "-f", "-"], &rendered);
        assert!(answer.contains(&format!("--> {source}:{line}:")), "{answer}");
    }
}
