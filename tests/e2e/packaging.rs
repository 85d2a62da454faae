//! The charts, the generated files, the release script and the workflows.

use std::{
    env, fs,
    path::Path,
    process::{Command, Output},
};

use kube::api::PostParams;
use serde_json::json;
use statute_devcluster::{Cluster, render, tool, workspace};

use crate::{
    manifests::{BASE, limit},
    test_env::{AUTH, KINDS, RATE_LIMIT, TestEnv},
};

/// Runs a program in a folder, with the fetched tools on its path.
fn run(folder: &Path, words: &[&str]) -> Output {
    let tools = ["helm", "kubectl"].map(|name| tool(name).unwrap().parent().unwrap().to_owned());
    let path = env::join_paths(tools.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let program = if words[0].contains('/') { folder.join(words[0]) } else { words[0].into() };
    Command::new(program).args(&words[1..]).current_dir(folder).env("PATH", path).output().unwrap()
}

fn succeeds(folder: &Path, words: &[&str]) -> String {
    let output = run(folder, words);
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{words:?}: {stdout}{stderr}");
    stdout
}

#[test]
fn generated_files_are_current_and_the_tools_accept_what_is_meant_for_them() {
    let made = tempfile::tempdir().unwrap();
    succeeds(workspace(), &["cp", "-RP", "charts", "deploy", "scripts", made.path().to_str().unwrap()]);
    succeeds(made.path(), &["scripts/generate"]);
    for folder in ["charts", "deploy"] {
        let differences = run(workspace(), &["diff", "-rq", folder, made.path().join(folder).to_str().unwrap()]).stdout;
        assert_eq!(String::from_utf8(differences).unwrap(), "", "run `just generate`");
    }
    assert_eq!(succeeds(workspace(), &["find", "charts", "deploy", "-type", "l"]), "");
    let migrating = succeeds(workspace(), &["helm", "template", "charts/statute", "--values", "deploy/migration.yaml"]);
    for flag in ["--read-only=true", "--legacy-enforced=true", "--mark-affected=all"] {
        assert_eq!(migrating.matches(flag).count(), KINDS.len(), "{flag}");
    }
    for kind in KINDS.map(str::to_lowercase) {
        assert!(succeeds(workspace(), &["kustomize", "build", &format!("deploy/{kind}")]).contains("kind: Deployment"));
    }
    succeeds(
        workspace(),
        &["actionlint", ".github/workflows/ci.yaml", ".github/workflows/release.yaml", "deploy/github/policies.yaml"],
    );
    assert!(render("tlspolicy", &["replicaz=2"]).unwrap_err().to_string().contains("replicaz"));
}

#[test]
fn a_release_changes_one_crate_and_its_chart() {
    let (copy, before) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for folder in [&copy, &before] {
        succeeds(
            workspace(),
            &["cp", "-RP", "Cargo.lock", "charts", "crates", "deploy", "scripts", folder.path().to_str().unwrap()],
        );
    }
    assert!(!run(copy.path(), &["scripts/release", "tls", "two"]).status.success());
    succeeds(copy.path(), &["scripts/release", "tls", "9.8.7"]);
    let differences = String::from_utf8(
        run(copy.path(), &["diff", "-rq", "--no-dereference", ".", before.path().to_str().unwrap()]).stdout,
    )
    .unwrap();
    let changed: Vec<_> = differences.lines().map(|line| line.split(' ').nth(1).unwrap()).collect();
    assert_eq!(
        changed,
        [
            "./Cargo.lock",
            "./charts/statute/charts/tlspolicy/Chart.yaml",
            "./charts/tlspolicy/Chart.yaml",
            "./crates/tls/Cargo.toml",
            "./deploy/tlspolicy/controller.yaml"
        ]
    );
    assert!(changed.iter().all(|file| fs::read_to_string(copy.path().join(file)).unwrap().contains("9.8.7")));
    assert!(succeeds(copy.path(), &["scripts/release", "filter", "6.5.4"]).contains("filter-v6.5.4"));
    for file in ["Cargo.lock", "crates/filter-wasm/Cargo.toml"] {
        assert!(fs::read_to_string(copy.path().join(file)).unwrap().contains("6.5.4"));
    }
}

/// There is no container engine here. So this runs the shell of the Dockerfile's `module` stage itself, in a copy of
/// what `.dockerignore` admits, and then what the workflow does with the result.
#[test]
fn the_filters_image_and_release_carry_the_module() {
    let (module, folder) = (statute_devcluster::envoy::module().unwrap(), tempfile::tempdir().unwrap());
    let (context, read) = (folder.path(), |file| fs::read_to_string(workspace().join(file)).unwrap());
    for admitted in read(".dockerignore").lines().filter_map(|line| line.strip_prefix('!')) {
        succeeds(workspace(), &["cp", "-a", "--parents", admitted, context.to_str().unwrap()]);
    }
    let dockerfile = read("deploy/Dockerfile").replace("\\\n", "");
    let stage = dockerfile.split_once(" AS module\n").unwrap().1.lines().next().unwrap();
    let commands = stage.split_whitespace().skip(1).skip_while(|word| word.starts_with("--mount"));
    let commands = commands.collect::<Vec<_>>().join(" ").replace(" /image", " image");
    // What is built already is not built again. Cargo would notice a source file that the copy lacks.
    let built = module.ancestors().nth(3).unwrap();
    fs::create_dir(context.join("target")).unwrap();
    for part in ["module", "wasm32-wasip1/module"] {
        succeeds(built, &["cp", "-a", "--parents", part, context.join("target").to_str().unwrap()]);
    }
    fs::remove_file(context.join("target").join(module.strip_prefix(built).unwrap())).unwrap();
    succeeds(context, &["env", "-u", "CARGO_TARGET_DIR", "sh", "-c", &commands]);
    assert_eq!(succeeds(context, &["ls", "image"]), "LICENSE\nplugin.wasm\n");
    assert!(fs::read(context.join("image/plugin.wasm")).unwrap().starts_with(b"\0asm"));

    let workflow = crate::test_env::yaml(&read(".github/workflows/release.yaml"));
    let [check, extract] = [1, 2].map(|step| workflow["jobs"]["filter"]["steps"][step]["run"].as_str().unwrap());
    let docker = r#"docker() { if [[ $* == *--output* ]]; then cp -R image "$RUNNER_TEMP/filter"; fi; }"#;
    let script = format!("REGISTRY=r.test GITHUB_ENV=env RUNNER_TEMP=$PWD; {docker}\n{check}\n. ./env\n{extract}");
    let release = |tag: &str| run(context, &["env", &format!("GITHUB_REF_NAME={tag}"), "bash", "-ec", &script]);
    let manifest = read("crates/filter-wasm/Cargo.toml");
    let version = manifest.lines().find_map(|line| line.strip_prefix("version = ")).unwrap().trim_matches('"');
    assert!(!release("filter-v99.0.0").status.success() && release(&format!("filter-v{version}")).status.success());
    assert_eq!(succeeds(context, &["cat", "env"]), format!("IMAGE=r.test/statute/filter:{version}\n"));
    succeeds(&context.join("filter"), &["sha256sum", "--check", "statute_filter.wasm.sha256"]);
}

#[test]
fn a_controllers_objects_take_common_metadata_and_its_pods_their_own_settings() {
    let values = [
        "installCRD=false",
        "login.enabled=true",
        "commonLabels.team=edge",
        r"commonLabels.app\.kubernetes\.io/part-of=other",
        "commonAnnotations.owner=platform",
        "podSecurityContext.runAsUser=1000",
        "securityContext.readOnlyRootFilesystem=false",
        "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey=rack",
    ];
    let objects = render("oidcpolicy", &values).unwrap();
    for metadata in objects.iter().map(|object| &object["metadata"]) {
        let labels = &metadata["labels"];
        let found = [&labels["team"], &labels["app.kubernetes.io/part-of"], &metadata["annotations"]["owner"]];
        assert_eq!(found, ["edge", "statute", "platform"], "{metadata}");
    }
    let pods: Vec<_> = objects.iter().filter_map(|object| object.pointer("/spec/template/spec")).collect();
    assert_eq!(pods.len(), 2);
    for pod in pods {
        let (own, container) = (&pod["securityContext"], &pod["containers"][0]["securityContext"]);
        assert_eq!((&own["runAsUser"], &own["runAsNonRoot"]), (&json!(1000), &json!(true)));
        assert_eq!([&container["readOnlyRootFilesystem"], &container["allowPrivilegeEscalation"]], [false, false]);
        assert!(pod["affinity"]["podAntiAffinity"].is_object());
    }
}

#[test]
fn the_chart_names_a_module_only_when_it_is_given_one() {
    let data = |values: &[&str]| {
        let objects = statute_devcluster::render("statute", values).ok()?;
        Some(objects.into_iter().find(|object| object["metadata"]["name"] == "filter-module").unwrap()["data"].take())
    };
    assert_eq!([data(&[]), data(&["filter.module=null"])], [const { Some(serde_json::Value::Null) }; 2]);
    assert_eq!(
        data(&["filter.module.image=r.test/filter:1", "filter.module.gateways={a/b,c/d}"]),
        Some(serde_json::json!({"image": "r.test/filter:1", "gateways": "a/b,c/d"}))
    );
    assert_eq!(data(&["filter.module.url=https://r.test/filter.wasm"]), None);
}

#[test]
fn argo_cd_is_told_the_health_of_the_current_generation() {
    let conditions = "conditions = {{type = 'Programmed', status = 'False', message = 'why'}}";
    let table = [
        ("nil", "Progressing Waiting for the controller to judge this generation"),
        (
            "{observedGeneration = 1, phase = 'ActiveProtect'}",
            "Progressing Waiting for the controller to judge this generation",
        ),
        ("{observedGeneration = 2, phase = 'ActiveProtect'}", "Healthy ActiveProtect"),
        ("{observedGeneration = 2, phase = 'ActiveMonitor'}", "Healthy ActiveMonitor"),
        ("{observedGeneration = 2, phase = 'Pending'}", "Progressing Pending"),
        ("{observedGeneration = 2, phase = 'Scheduled'}", "Progressing Scheduled"),
        ("{observedGeneration = 2, phase = 'Unscheduled'}", "Progressing Unscheduled"),
        ("{observedGeneration = 2, phase = 'Rejected'}", "Degraded Rejected"),
        (&format!("{{observedGeneration = 2, phase = 'Overridden', {conditions}}}"), "Degraded Overridden: why"),
        ("{observedGeneration = 2, phase = 'Overridden', mergeStrategy = 'Atomic defaults'}", "Healthy Overridden"),
        (
            "{observedGeneration = 2, phase = 'Overridden', mergeStrategy = 'Atomic defaults', conditions = {{type = 'Stalled'}}}",
            "Degraded Overridden",
        ),
    ];
    for (status, expected) in table {
        let script = format!(
            "obj = {{metadata = {{generation = 2}}, status = {status}}}; h = dofile('deploy/argocd/health.lua'); io.write(h.status, ' ', h.message)"
        );
        assert_eq!(succeeds(workspace(), &["lua", "-e", &script]), expected);
    }
}

#[tokio::test]
async fn a_chart_is_installed_upgraded_rolled_back_and_uninstalled_and_the_policies_stay() {
    let cluster = Cluster::start(&[RATE_LIMIT]).await.unwrap();
    cluster
        .apply_yaml(&format!("{BASE}\n---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: kuadrant-system}}}}"))
        .await
        .unwrap();
    let kubeconfig = cluster.kubeconfig();
    let helm = |words: &str| {
        succeeds(
            workspace(),
            &format!("helm --kubeconfig {} -n statute-system {words}", kubeconfig.display())
                .split(' ')
                .collect::<Vec<_>>(),
        )
    };
    let replicas = async || {
        cluster
            .list("Deployment")
            .await
            .unwrap()
            .iter()
            .map(|found| found["spec"]["replicas"].clone())
            .collect::<Vec<_>>()
    };
    helm("install limits charts/ratelimitpolicy");
    statute_devcluster::eventually("the CRD", async || cluster.apply_yaml(&limit("a", 1)).await).await.unwrap();
    helm("upgrade limits charts/ratelimitpolicy --set replicas=3");
    assert_eq!(replicas().await, [3]);
    helm("rollback limits");
    assert_eq!(replicas().await, [2]);
    helm("uninstall limits");
    assert_eq!((replicas().await.len(), cluster.list(RATE_LIMIT).await.unwrap().len()), (0, 1));

    let given = kubeconfig.to_str().unwrap();
    let kubectl = |words: &str| {
        succeeds(
            workspace(),
            &["kubectl", "--kubeconfig", given].into_iter().chain(words.split(' ')).collect::<Vec<_>>(),
        )
    };
    let crd = "crd ratelimitpolicies.kuadrant.io";
    let phase = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/phase";
    kubectl(&format!(r#"patch {crd} --type=json -p [{{"op":"remove","path":"{phase}"}}]"#));
    kubectl(&format!("annotate {crd} helm.sh/resource-policy-"));
    helm("install heir charts/ratelimitpolicy --set readOnly=true");
    let adopt = "upgrade heir charts/ratelimitpolicy --reuse-values --set readOnly=false --take-ownership";
    let words = ["helm", "--kubeconfig", given, "-n", "statute-system"].into_iter().chain(adopt.split(' '));
    let refused = run(workspace(), &words.collect::<Vec<_>>());
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("a rollback could delete"));
    kubectl(&format!("annotate {crd} helm.sh/resource-policy=keep"));
    kubectl("apply --server-side --force-conflicts --field-manager=helm -f deploy/crds/ratelimitpolicies.yaml");
    helm(adopt);
    assert!(crate::test_env::yaml(&kubectl(&format!("get {crd} -o json"))).pointer(phase).is_some());
    assert_eq!((replicas().await, cluster.list(RATE_LIMIT).await.unwrap().len()), (vec![json!(2)], 1));
}

#[tokio::test]
async fn every_pod_is_restricted_and_no_role_reaches_further_than_its_job() {
    let env = TestEnv::new().await;
    env.patch(
        "Namespace statute-system",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    )
    .await;
    let objects = render("statute", &["global.installCRD=false", "global.networkPolicy.enabled=true"]).unwrap();
    let pods = env.cluster.api("Pod", "statute-system").unwrap();
    for object in &objects {
        env.cluster.apply(object).await.unwrap();
        assert!(!object["rules"].to_string().contains('*'), "{object}");
        if object["kind"] == "Deployment" {
            let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": object["metadata"]["name"]}, "spec": object["spec"]["template"]["spec"]});
            pods.create(&PostParams::default(), &serde_json::from_value(pod).unwrap()).await.unwrap();
        }
    }
    let _controller = env.start(AUTH, &[]).await;
    for kind in KINDS {
        let allows = async |attributes| {
            env.cluster.allows(&format!("{}-controller", kind.to_lowercase()), &attributes).await.unwrap()
        };
        for other in statute::KINDS.iter().map(|kind| kind.resource) {
            let status = json!({"group": other.group, "resource": other.plural, "subresource": "status", "verb": "patch", "namespace": "shop"});
            assert_eq!(allows(status).await, other.kind == kind, "{kind} on {}", other.kind);
        }
        for (namespace, verb) in [
            ("", "list"),
            ("shop", "list"),
            ("shop", "get"),
            ("statute-system", "list"),
            ("kuadrant-system", "get"),
            ("kuadrant-system", "list"),
        ] {
            let is_needed = (kind, namespace, verb) == (AUTH, "kuadrant-system", "list");
            assert_eq!(
                allows(json!({"resource": "secrets", "verb": verb, "namespace": namespace})).await,
                is_needed,
                "{kind} {verb} {namespace}"
            );
        }
    }
}
