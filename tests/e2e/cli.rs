//! `statute status`, which needs no cluster.

use serde_json::{Value, json};
use statute_status::Phase;

use crate::{
    manifests::{gateway, limit, policy, route, shop},
    test_env::{TLS, checked, statute, yaml},
};

fn judged(arguments: &[&str], input: impl AsRef<[u8]>) -> Vec<Value> {
    let output = statute(&[&["status", "-f", "-", "-o", "json"], arguments].concat(), input);
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr)), (Some(0), "".into()));
    let list: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&list["apiVersion"], &list["kind"]), (&json!("v1"), &json!("List")));
    list["items"].as_array().unwrap().clone()
}

#[test]
fn the_table_has_problems_first() {
    insta::assert_snapshot!("status", crate::test_env::said(&["status", "-f", "examples"], ""));
}

#[test]
fn policies_come_back_as_given_with_a_status() {
    let given = limit("a", 1).replace(", namespace: shop", ", labels: {team: 'on'}, creationTimestamp: null");
    let input = format!(
        "{}\n---\n{given}\n---\n{{apiVersion: example.com/v1, kind: RateLimitPolicy, spec: 5}}\n---\nreplicas: 3",
        shop("any")
    );
    for (arguments, phase) in [(&["-n", "shop"][..], Phase::ActiveProtect), (&[], Phase::Unscheduled)] {
        let [mut policy] = judged(arguments, &input).try_into().unwrap();
        assert_eq!(checked(&policy.as_object_mut().unwrap().remove("status").unwrap()).phase, Some(phase));
        assert_eq!(policy, yaml(&given));
    }
    let as_yaml = statute(&["status", "-f", "-", "-o", "yaml"], &input).stdout;
    assert_eq!(yaml(&String::from_utf8(as_yaml).unwrap())["items"][0]["metadata"], yaml(&given)["metadata"]);
}

#[test]
fn the_form_of_the_input_makes_no_difference() {
    let documents = [gateway("gw", "any", &["web:tls"]), route("a"), limit("a", 1)];
    let plain = documents.join("\n---\n");
    let forms: [Vec<u8>; 8] = [
        format!(
            "---\n# Source: shop/templates/all.yaml\n{}\n...\n",
            plain.replace("\n---\n", "\n---\n# Source: shop/templates/all.yaml\n\n")
        )
        .into(),
        plain.replace("limits: {a: {rates:", "when: &none [], limits: {a: {<<: {when: *none}, rates:").into(),
        format!("---\n# nothing\n---\n{plain}\n---\n").replace('\n', "\r\n").into(),
        format!("\u{feff}{plain}").into(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json!({"apiVersion": "v1", "kind": "List", "items": documents.each_ref().map(|document| yaml(document))})
            .to_string()
            .into(),
        format!("{plain}\n---\n{plain}").into(),
        plain.replace("k8s.io/v1", "k8s.io/v1beta1").replace("rules:", "hostnames: null, rules:").into(),
    ];
    for form in forms {
        let [policy] = judged(&[], &form).try_into().unwrap();
        assert_eq!(checked(&policy["status"]).phase, Some(Phase::ActiveProtect), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn what_cannot_be_judged_gets_its_file_line_and_cause() {
    let gateway = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: gw}\nspec:\n  gatewayClassName: c\n  listeners:\n  - name: web\n    protocol: HTTP\n";
    let bomb = (1..12).fold("a0: &a0 [x, x]\n".to_owned(), |bomb, level| {
        format!("{bomb}a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9))
    });
    let table: [(Vec<u8>, &str); 14] = [
        ("a: 1\n---\nb: [1\n".into(), "<stdin>:3: "),
        ("a: 1\nb: 2\na: 3\n".into(), "<stdin>:3: duplicate mapping key"),
        (
            format!("a: 1\n---\n{gateway}    port: http\n").into(),
            "<stdin>:11: Gateway default/gw: spec.listeners[0].port: invalid type: string",
        ),
        (
            format!("{gateway}    port: 80\n---\n{gateway}    port: 81\n").into(),
            "<stdin>:11: Gateway default/gw is also given at <stdin>:1, with other content",
        ),
        (
            "apiVersion: kuadrant.io/v1\nkind: TLSPolicy\nmetadata:\n  namespace: a\n".into(),
            "<stdin>:3: metadata: missing field `name`",
        ),
        ("kind: TLSPolicy\nspec: {}\n".into(), "<stdin>:1: the object needs both apiVersion and kind"),
        ("kind: List\nitems:\n- {}\n- text\n".into(), "<stdin>:4: expected a Kubernetes object"),
        (b"a: 1\nb: \xe9\n".into(), "<stdin>:2: this is not UTF-8"),
        (
            "apiVersion: kuadrant.io/v1\nkind: RatelimitPolicy\n".into(),
            "<stdin>:2: there is no kind RatelimitPolicy in kuadrant.io/v1; did you mean RateLimitPolicy in",
        ),
        (
            "apiVersion: kuadrant.io/v1\nkind: PlanPolicy\n".into(),
            "<stdin>:2: there is no kind PlanPolicy in kuadrant.io/v1; did you mean PlanPolicy in extensions.kuadrant.io",
        ),
        (
            "apiVersion: kudrant.io/v1\nkind: AuthPolcy\n".into(),
            "<stdin>:2: there is no kind AuthPolcy in kudrant.io/v1",
        ),
        (
            "apiVersion: kuadrant.io\nkind: AuthPolicy\n".into(),
            "<stdin>:2: there is no kind AuthPolicy in kuadrant.io;",
        ),
        ("apiVersion: kuadrant.io/v1\nkind: ＴＬＳPolicy\n".into(), "<stdin>:2: the kind ＴＬＳPolicy has characters"),
        (bomb.into(), "<stdin>:"),
    ];
    for (input, expected) in table {
        let output = statute(&["status", "-f", "-"], &input);
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2)
                && output.stdout.is_empty()
                && error.starts_with(&format!("statute: {expected}")),
            "{expected}\n{error}"
        );
    }
    let output = statute(&["status", "-f", "no-such.yaml"], "");
    assert!(output.status.code() == Some(2) && output.stderr.starts_with(b"statute: no-such.yaml: No such file"));
}

#[test]
fn a_tls_policy_that_cert_manager_would_refuse_is_invalid() {
    let table = [
        (
            "duration: 1h, renewBefore: 59m59.5s, revisionHistoryLimit: 1, privateKey: {algorithm: Ed25519, size: 7}",
            "Unscheduled",
        ),
        ("duration: 59m", "spec.duration: must be at least 1h"),
        ("duration: -2h", "spec.duration: \"-2h\" is not a duration"),
        ("duration: 99999999h", "spec.duration: \"99999999h\" is not a duration"),
        ("renewBefore: 4m", "spec.renewBefore: must be at least 5m"),
        ("renewBefore: 2160h", "spec.renewBefore: must be less than the duration, 2160h0m0s"),
        (&format!("commonName: {}", "é".repeat(33)), "spec.commonName: must be at most 64 bytes"),
        ("revisionHistoryLimit: 0", "spec.revisionHistoryLimit: must be at least 1"),
        ("privateKey: {size: 1024}", "spec.privateKey.size: must be from 2048 to 8192 for RSA"),
        ("privateKey: {algorithm: ECDSA, size: 2048}", "spec.privateKey.size: must be 256, 384 or 521"),
        ("privateKey: {algorithm: DSA}", "spec.privateKey.algorithm: unknown variant `DSA`"),
        ("usages: [any, some]", "spec.usages[1]: is not a key usage"),
    ];
    for (fields, expected) in table {
        let status = checked(
            &judged(&[], policy(TLS, "p", "Gateway/gw", &format!("issuerRef: {{name: ca}}, {fields}")))[0]["status"],
        );
        let found =
            if status.phase == Some(Phase::Rejected) { status.summary() } else { status.phase.unwrap().as_str() };
        assert!(found.starts_with(expected), "{fields}: {found}");
    }
}

#[test]
fn only_an_eligible_listener_is_a_scope() {
    let eligible = gateway("gw", "any", &["web:tls"]);
    let table = [
        ("{name: tls}", "{name: tls, group: core, kind: Secret, namespace: shop}", Phase::ActiveProtect),
        ("protocol: HTTPS", "protocol: TLS", Phase::ActiveProtect),
        ("hostname: web.test, ", "", Phase::Unscheduled),
        ("tls: {", "tls: {mode: Passthrough, ", Phase::Unscheduled),
        ("{name: tls}", "", Phase::Unscheduled),
        ("{name: tls}", "{name: tls}, {name: far, namespace: other}", Phase::Unscheduled),
        ("{name: tls}", "{name: tls, kind: ConfigMap}", Phase::Unscheduled),
    ];
    for (from, to, phase) in table {
        let input =
            format!("{}\n---\n{}", eligible.replace(from, to), policy(TLS, "p", "Gateway/gw", "issuerRef: {name: ca}"));
        assert_eq!(checked(&judged(&[], &input)[0]["status"]).phase, Some(phase), "{input}");
    }
}

#[test]
fn an_auth_policy_that_authorino_would_refuse_is_invalid() {
    let check = |predicate: &str| {
        format!("authorization: {{a: {{patternMatching: {{patterns: [{{any: [{{predicate: {predicate:?}}}]}}]}}}}}}")
    };
    let table = [
        ("authentication: {a: {}}", "spec.rules.authentication.a: give exactly one of apiKey, jwt"),
        ("authentication: {a: {anonymous: {}, plain: {selector: a}}}", "spec.rules.authentication.a: give exactly one"),
        ("authentication: {a: {plain: {}}}", "authentication.a.plain: give exactly one of selector, expression"),
        ("authentication: {a: {jwt: {issuerUrl: id.test}}}", "a.jwt.issuerUrl: must be a URL"),
        ("authentication: {a: {anonymous: {}, when: [{}]}}", "a.when[0]: give exactly one of patternRef"),
        (
            "authentication: {a: {anonymous: {}, credentials: {cookie: {name: a}, queryString: {name: a}}}}",
            "a.credentials: give only one",
        ),
        ("metadata: {a: {http: {}}}", "metadata.a.http: give exactly one of url, urlExpression"),
        ("metadata: {a: {http: {urlExpression: '1'}}}", "a.http.urlExpression: at 1:1: a URL must be a string"),
        (
            "callbacks: {a: {http: {url: u, body: {}, bodyParameters: {}}}}",
            "a.http: give only one of body, bodyParameters",
        ),
        ("authorization: {'a.b': {opa: {}}}", r#"authorization["a.b"].opa: give exactly one of rego, externalPolicy"#),
        ("authorization: {a: {kubernetesSubjectAccessReview: {groups: []}}}", "groups: must not be empty"),
        ("response: {unauthorized: {code: 200}}", "response.unauthorized.code: must be from 300 to 599"),
        (&check("context.request == 1"), "patterns[0].any[0].predicate: at 1:1: Authorino cannot evaluate it"),
        (&check(&format!("{}true{}", "(".repeat(1000), ")".repeat(1000))), "nested more than 32 deep"),
        (&check(&"a".repeat(500_000)), "has 500000 bytes; the most is 8192"),
    ];
    for (rules, expected) in table {
        let status =
            checked(&judged(&[], policy("AuthPolicy", "p", "Gateway/gw", &format!("rules: {{{rules}}}")))[0]["status"]);
        assert!(
            status.phase == Some(Phase::Rejected) && status.summary().contains(expected),
            "{rules:.80}: {}",
            status.summary()
        );
    }
}
