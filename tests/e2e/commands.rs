//! What each subcommand prints for people, and that a cluster gives the same answers as its files.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use insta::assert_snapshot;
use serde_json::json;
use statute_devcluster::{tool, workspace};

use crate::{
    manifests::{BASE, auth, gateway, limit, policy, route, shop},
    test_env::{AUTH, RATE_LIMIT, TestEnv, binary, data, said, statute},
};

const TRAPS: &str = "tests/e2e/traps.yaml";

#[test]
fn explain() {
    let explain = |arguments: &[&str]| said(&[&["explain", "-f", "examples"], arguments].concat(), "");
    assert_snapshot!("explain_route", explain(&["httproute/basket"]));
    assert_snapshot!("explain_gateway", explain(&["gateways/edge/partners"]));
    assert_snapshot!("explain_section_with_an_invalid_policy", explain(&["HTTPRoute/search#rule-1", "-n", "shop"]));
    assert_snapshot!("explain_policy", explain(&["ratelimitpolicy/partner-trial"]));
    assert_snapshot!("explain_request", explain(&["--request", "POST https://Store.example.com/assistant/ask?a=b"]));
    let known = r#"{"sub": "ann", "email_verified": true, "subscription": "plus"}"#;
    assert_snapshot!(
        "explain_caller",
        explain(&["--request", "https://store.example.com/assistant", "--identity", known])
    );
    let mistakes: [&[&str]; 6] = [
        &["cart"],
        &["service/cart"],
        &["httproute/cart"],
        &["httproute/edge/basket"],
        &["gateway/public#x"],
        &["--request", "GET http://a.test/"],
    ];
    assert_snapshot!("explain_mistakes", mistakes.map(explain).concat());
}

#[test]
fn a_request_is_taken_by_the_rule_that_the_gateway_would_pick() {
    let rules = "rules: [{name: any}, {name: versioned, matches: [{headers: [{name: X-V, value: '2'}]}]}, {name: asked, matches: [{path: {value: /q}, queryParams: [{name: k, value: v}]}]}]";
    let input = format!(
        "{}\n---\n{}",
        shop("istio"),
        crate::manifests::object(
            "gateway.networking.k8s.io/v1",
            "HTTPRoute",
            "c",
            &format!("parentRefs: [{{name: gw}}], {rules}")
        )
    );
    for (path, header, expected) in [
        ("/a/x", "x-v: 2", "rule-1"),
        ("/ax", "x-v: 1", "any"),
        ("/ax", "X-V:2", "versioned"),
        ("/q?j=1&k=v", "a: b", "asked"),
        ("/q?k=w&k=v", "a: b", "any"),
    ] {
        let ways = data(&["explain", "-f", "-", "--request", &format!("https://web.test{path}"), "-H", header], &input);
        assert_eq!(ways[0]["scope"][3]["section"], expected, "{path} {header}");
    }
    let explain = |url| said(&["explain", "-f", "-", "--request", url, "-H", "Host: web.test"], &input);
    assert!(explain("https://192.0.2.1/a").starts_with("exit 0\nTaken by HTTPRoute shop/a"));
    assert!(explain("https://web.test:99999/a").contains("has no valid port"));
}

#[test]
fn diff() {
    let diff = |change: &str| said(&["diff", "--base", "examples", "-f", "-"], change);
    let cap = "overrides: {strategy: merge, limits: {per-session: {rates: [{limit: 1, window: 1s}]}}}";
    let moved = policy(AUTH, "customers", "HTTPRoute/basket#view", "rules: {authentication: {any: {anonymous: {}}}}");
    assert_snapshot!("diff_auth", diff(&moved));
    assert_snapshot!("diff_typo", diff(&moved.replace("anonymous", "anonymus").replace("sectionName: view", "")));
    assert_snapshot!("diff_override", diff(&policy(RATE_LIMIT, "cap", "HTTPRoute/basket", cap)));
    assert_eq!(
        said(&["diff", "--base", "examples", "-f", "examples", "--prune"], ""),
        "exit 0\nNo policy's status and no scope's rules would change.\n"
    );
    let as_format = |format| said(&["diff", "--base", "examples", "-f", "-", "-o", format], &moved);
    assert_snapshot!("diff_formats", ["github", "markdown"].map(as_format).concat());
    let pruned = data(&["diff", "--base", "examples", "-f", "examples/00-gateways.yaml", "--prune"], "");
    assert_eq!((pruned["auth"].as_array().unwrap().len(), &pruned["auth"][0]["harm"]), (4, &json!("LosesAuth")));
    assert!(diff("a: [").starts_with("exit 2\nstatute: <stdin>:1:"));
}

#[test]
fn diff_raises_an_alarm_for_each_way_of_weakening_auth() {
    let rules =
        "rules: {authentication: {sso: {jwt: {issuerUrl: 'https://a.test'}}}, authorization: {z: {opa: {rego: x}}}}";
    let guard = |rules: &str| policy(AUTH, "a", "HTTPRoute/a#rule-1", rules);
    let reroute =
        |name, rules: &str| route(name).replace(&format!("{{matches: [{{path: {{value: /{name}}}}}]}}"), rules);
    let [a, any] = ["{matches: [{path: {value: /a}}]}", "{}"];
    let broken = policy(AUTH, "broken", "Gateway/gw", "rules: {}");
    let closed = policy(
        AUTH,
        "closed",
        "Gateway/gw",
        "defaults: {rules: {authorization: {no: {opa: {rego: 'allow = false'}}}}}",
    );
    let above = closed
        .replace("closed", "above")
        .replace("defaults: {", "overrides: {strategy: merge, ")
        .replace("false", "true");
    let above = above.replace("{no:", "{yes:");
    let anonymous = rules.replace("jwt: {issuerUrl: 'https://a.test'}", "anonymous: {}");
    let anyone = policy(AUTH, "anyone", "Gateway/gw", &anonymous);
    let weak = policy(AUTH, "weak", "Gateway/gw", "rules: {authentication: {typo: {}}}");
    let held = format!("{anyone}\n---\n{}", policy(AUTH, "b", "HTTPRoute/b", "rules: {}"));
    let only_get = reroute("c", "{matches: [{method: GET}]}");
    let copied = guard(&anonymous).replacen("{name: a,", "{name: copy, creationTimestamp: '2020-01-01T00:00:00Z',", 1);
    let cilium = "{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: cilium}, spec: {controllerName: io.cilium/gw}}";

    let table = [
        (
            "",
            reroute("a", &format!("{{matches: [{{path: {{value: /pub}}}}]}}, {a}")),
            "WOULD LOSE",
            "GET https://web.test/a would",
        ),
        ("", reroute("c", &a.replace("/a", "/a/users")), "WOULD LOSE", "/a/users would go to HTTPRoute shop/c"),
        ("", reroute("c", &a.replace("}}]", "}, method: PUT}]")), "WOULD LOSE", "PUT https://web.test/a would"),
        ("", reroute("a", &a.replace("/a", "/moved")), "WOULD LOSE", "/a would go to HTTPRoute shop/b"),
        (
            "",
            reroute("a", &a.replace("value:", "type: Exact, value:")),
            "WOULD LOSE",
            "/a/any would go to HTTPRoute shop/b",
        ),
        ("", reroute("a", &a.replace("}}]", "}, method: GET}]")), "WOULD LOSE", "POST https://web.test/a would"),
        ("", format!("{weak}\n---\n{}", guard(&anonymous)), "WOULD NO LONGER ASK", "shop/a"),
        (&anyone, guard("rules: {}"), "WOULD HAVE A BROKEN", "shop/a"),
        (
            &closed,
            policy(AUTH, "b", "HTTPRoute/b", "rules: {authorization: {z: {opa: {rego: x}}}}"),
            "WOULD NO LONGER ASK",
            "shop/b",
        ),
        (cilium, gateway("gw", "cilium", &["web:tls"]), "WOULD LOSE ITS AUTH", "shop/a"),
        (
            &only_get,
            reroute("a", &a.replace("value:", "type: Exact, value:")),
            "WOULD LOSE",
            "GET https://web.test/a/any",
        ),
        (&held, policy(AUTH, "b", "HTTPRoute/b", &anonymous), "WOULD NO LONGER ASK", "shop/b"),
        ("", copied, "WOULD NO LONGER ASK", "shop/a"),
        ("", route("c"), "WOULD BE NEW, AND OPEN", "HTTPRoute shop/c"),
        ("", route("c").replace("shop}", "shop, annotations: {statute.kuadrant.io/public: why}}"), "No policy", ""),
        (&closed, above, "WOULD LOSE ITS DEFAULT", "HTTPRoute shop/b"),
        (&broken, guard(&anonymous), "WOULD NO LONGER ASK", "shop/a"),
        ("", guard(&format!("when: [{{predicate: 'false'}}], {rules}")), "MAY CHECK FEWER", "shop/a"),
        ("", guard(&rules.replace("opa:", "when: [{predicate: 'false'}], opa:")), "MAY CHECK FEWER", "shop/a"),
        ("", guard(&rules.replace("{z: {opa: {rego: x}}}", "{}")), "WOULD LOSE ALL ITS AUTHORIZATION", "shop/a"),
        (
            "",
            guard(&rules.replace("a.test", "b.test")),
            "HTTPRoute",
            r#"jwt.issuerUrl: "https://a.test" -> "https://b.test""#,
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    let base = folder.path().join("base.yaml");
    for (more, change, heading, detail) in table {
        let manifests =
            [BASE, &gateway("gw", "istio", &["web:tls"]), &route("a"), &reroute("b", any), &guard(rules), more];
        std::fs::write(&base, manifests.join("\n---\n")).unwrap();
        let answer = said(&["diff", "--base", base.to_str().unwrap(), "-f", "-"], &change);
        assert!(answer.lines().nth(1).unwrap().starts_with(heading) && answer.contains(detail), "{change}\n{answer}");
    }
}

#[test]
fn check_finds_what_protects_nothing_and_marks_the_right_line() {
    let target = |kind| format!("  - {{group: gateway.networking.k8s.io, kind: {kind}, name: a}}\n");
    let two = format!(
        "apiVersion: kuadrant.io/v1\nkind: RateLimitPolicy\nmetadata: {{name: a, namespace: shop}}\nspec:\n  limits: {{a: {{}}}}\n  targetRefs:\n{}{}",
        target("HTTPRoute"),
        target("GRPCRoute")
    );
    for (input, expected) in [
        (two, "line=8"),
        (format!("{}\n---\n{}", route("c").replace("gw", "absent"), limit("c", 1)), "nothing to program"),
        (limit("a", 1).replace("spec:", "mode: monitor, spec:"), "there is no field mode"),
        (limit("a", 1).replace("namespace:", "lables: {}, namespace:"), "did you mean labels?"),
    ] {
        let answer = said(&["check", "-f", "-", "-o", "github"], &format!("{input}\n---\n{}", shop("istio")));
        assert!(answer.contains(expected), "{answer}");
    }
    assert_eq!(said(&["check", "-f", "-"], "# nothing"), "exit 2\nstatute: the input has no objects\n");
}

#[test]
fn check() {
    assert_snapshot!("check", said(&["check", "-f", "examples", "-f", TRAPS], ""));
    assert_snapshot!(
        "check_github",
        said(&["check", "-f", "examples", "-o", "github", "--fail-on", "missing,trap"], "")
    );
    let findings = data(&["check", "-f", "examples", "-f", TRAPS, "--fail-on", "trap"], "");
    assert_eq!((&findings[0]["severity"], &findings[0]["file"]), (&json!("error"), &json!(TRAPS)));
}

#[test]
fn graph() {
    assert_snapshot!("graph_dot", said(&["graph", "-f", "examples"], ""));
    let files =
        ["-f", "examples/00-gateways.yaml", "-f", "examples/10-ratelimit.yaml", "-f", "examples/50-monitor.yaml"];
    assert_snapshot!("graph_mermaid", said(&[&["graph", "-o", "mermaid"], &files[..]].concat(), ""));
}

#[test]
fn it_behaves_as_a_shell_expects() {
    let colored = |variables: &[(&str, &str)]| {
        let mut command = binary("statute");
        command.args(["check", "-f", "examples"]).env_remove("NO_COLOR").envs(variables.iter().copied());
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        [colored(&[]), colored(&[("CLICOLOR_FORCE", "1")]), colored(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])],
        [false, true, false]
    );

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = binary("statute").args(["status", "-f", "examples"]).stdout(writer).output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr.len()), (Some(0), 0));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(binary("statute").args(["status", "-f", "absent"]).stderr(writer).status().unwrap().code(), Some(2));
    assert!(said(&["completion", "zsh"], "").starts_with("exit 0\n#compdef statute"));

    let plugin = binary("kubectl-statute");
    let mut kubectl = Command::new(tool("kubectl").unwrap());
    kubectl
        .args(["statute", "status", "-f", "examples"])
        .current_dir(workspace())
        .env("PATH", std::path::Path::new(plugin.get_program()).parent().unwrap());
    assert_eq!(kubectl.output().unwrap().stdout, statute(&["status", "-f", "examples"], "").stdout);
}

#[tokio::test]
async fn a_cluster_is_read_whole_or_not_at_all_and_never_written() {
    let env = TestEnv::without(&["DNSPolicy"]).await;
    let manifests = [shop("istio"), auth("a", "true"), limit("a", 1), limit("b", 2)].join("\n---\n");
    env.apply(&[&manifests]).await;
    let kubeconfig = env.proxy.kubeconfig(env.cluster.admin_token()).unwrap().display().to_string();
    let live = async |arguments: &'static str, input: String| {
        let arguments = format!("{arguments} --kubeconfig {kubeconfig} --context local");
        tokio::task::spawn_blocking(move || said(&arguments.split(' ').collect::<Vec<_>>(), &input)).await.unwrap()
    };

    // As on plain Kuadrant: its `Enforced` is the confirmation.
    let enforced = json!({"type": "Enforced", "status": "True", "reason": "Enforced", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    for policy in ["AuthPolicy shop/a", "RateLimitPolicy shop/a"] {
        env.patch(policy, json!({"status": {"observedGeneration": 1, "conditions": [enforced]}})).await;
    }
    assert_snapshot!("status_live", live("status -A", String::new()).await);
    assert_eq!(
        live("status", String::new()).await,
        "exit 0\nThere is no policy in the namespace default; -A shows all.\n"
    );
    assert_eq!(
        live("explain httproute/a -n shop", String::new()).await,
        said(&["explain", "httproute/a", "-f", "-"], &manifests)
    );
    assert_eq!(live("check -A", String::new()).await, "exit 0\n0 errors and 0 warnings in 3 policies.\n");
    assert!(live("graph -n shop", String::new()).await.contains(r"RateLimitPolicy\nshop/b\nPending"));
    assert!(
        live("diff -f -", auth("a", "true").replace("HTTPRoute, name: a", "HTTPRoute, name: b"))
            .await
            .starts_with("exit 1\nWOULD LOSE ITS AUTH\n  HTTPRoute shop/a")
    );
    assert!(env.proxy.take_calls().iter().all(|call| call.method == http::Method::GET));

    let mut watch = binary("statute")
        .args(["status", "-A", "--watch", "--kubeconfig", &kubeconfig])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (sender, mut lines) = tokio::sync::mpsc::unbounded_channel();
    let stdout = BufReader::new(watch.stdout.take().unwrap());
    std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
    let mut shows = async |text: &str| {
        let read = async { while !lines.recv().await.unwrap().contains(text) {} };
        tokio::time::timeout(std::time::Duration::from_mins(2), read).await.unwrap();
    };
    shows("KIND").await;
    let _controller = env.start(RATE_LIMIT, &[]).await;
    env.apply(&[&route("c"), &limit("c", 3)]).await;
    shows("shop/c  HTTPRoute/c  ActiveProtect").await;
    env.delete("RateLimitPolicy shop/c").await;
    shows("shop/c  deleted").await;
    watch.kill().unwrap();
    watch.wait().unwrap();

    let crd = "CustomResourceDefinition planpolicies.extensions.kuadrant.io";
    let mut versions = env.get(crd).await["spec"]["versions"].take();
    let ours = versions.clone();
    versions.as_array_mut().unwrap().push(ours[0].clone());
    (versions[0]["served"], versions[1]["storage"], versions[1]["name"]) = (false.into(), false.into(), "v2".into());
    for (versions, expected) in
        [(versions, "exit 2\nstatute: cannot read planpolicies: the cluster serves them as v2"), (ours, "exit 0")]
    {
        env.patch(crd, json!({"spec": {"versions": versions}})).await;
        let says = async || {
            let answer = live("status -A", String::new()).await;
            anyhow::ensure!(answer.starts_with(expected), "{answer}");
            Ok(())
        };
        statute_devcluster::eventually(expected, says).await.unwrap();
    }

    env.proxy.fail(|call| call.uri.contains("/tlspolicies").then_some(http::StatusCode::FORBIDDEN));
    let refusal = "exit 2\nstatute: cannot read tlspolicies in all namespaces, and without them the answer could be wrong: injected by the proxy\n";
    assert_eq!(live("status -A", String::new()).await, refusal);
    // Dropping the listener before any connection is made leaves a port that refuses.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = std::fs::read_to_string(&kubeconfig).unwrap();
    let server = regex::Regex::new(r"127\.0\.0\.1:\d+").unwrap();
    std::fs::write(&kubeconfig, &*server.replace(&config, closed.to_string())).unwrap();
    let unreachable = live("status -A", String::new()).await;
    assert!(
        unreachable.starts_with("exit 2\nstatute: cannot reach http://127.0.0.1:") && unreachable.lines().count() == 2,
        "{unreachable}"
    );
}

#[test]
fn diff_raises_an_alarm_where_the_filter_is_newly_displaced() {
    let spec =
        "targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: a}], lua: [{type: Inline, inline: x}]";
    let lua = crate::manifests::object("gateway.envoyproxy.io/v1alpha1", "EnvoyExtensionPolicy", "lua", spec);
    let guarded = [shop("envoy"), auth("a", "false")].join("\n---\n");
    for (base, expected) in
        [(guarded.clone(), "exit 1\nWOULD LOSE ITS AUTH"), (format!("{guarded}\n---\n{lua}"), "exit 0")]
    {
        let folder = crate::test_env::folder(&[("base.yaml", &base)]);
        let answer = said(&["diff", "--base", folder.path().to_str().unwrap(), "-f", "-"], &lua);
        assert!(answer.starts_with(expected), "{answer}");
    }
}

#[test]
fn a_header_that_the_filter_cannot_set_is_blocked() {
    for (name, is_blocked) in [("x-user", false), ("Host", true), ("':path'", true), ("'x user'", true)] {
        let header =
            format!("rules: {{response: {{success: {{headers: {{one: {{key: {name}, plain: {{value: a}}}}}}}}}}}}");
        let answer = said(
            &["status", "-f", "-"],
            &format!("{}\n---\n{}", shop("istio"), policy(AUTH, "a", "HTTPRoute/a", &header)),
        );
        assert_eq!(answer.contains("the filter cannot set a header named"), is_blocked, "{answer}");
    }
}
