//! The guides, one after another on one cluster, as a new user would follow them.
//!
//! A `yaml` block that begins with a file's name is saved. Each command of a `console` block is run, and must print what
//! follows it there. An `sh` block needs nodes or the internet, and is not run.

use std::{env, fs, path::Path, process::Command};

use statute_devcluster::{Gateways, tool, workspace};
use statute_object::Key;

use crate::{
    manifests::{AUTHORINO, LIMITADOR},
    test_env::{AUTH, KINDS, RATE_LIMIT, TestEnv, binary, folder},
};

const GUIDES: [&str; 4] = [
    include_str!("../../docs/getting-started.md"),
    include_str!("../../docs/onboarding.md"),
    include_str!("../../docs/rollout.md"),
    include_str!("../../docs/ci.md"),
];

async fn shell(env: &TestEnv, folder: &Path, gateway: Option<u16>, line: &str) -> String {
    let tools = [tool("kubectl").unwrap(), tool("helm").unwrap(), binary("statute").get_program().into()];
    let folders = tools.iter().map(|tool| tool.parent().unwrap().to_owned());
    let path = env::join_paths(folders.chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut command = Command::new("bash");
    command.args(["-c", line]).current_dir(folder).env("PATH", path).env("KUBECONFIG", env.cluster.kubeconfig());
    command
        .env("REGISTRY", "registry.example.com")
        .env("TAG", "4821937")
        .env("no_proxy", "*")
        .env("STATUTE", workspace());
    command.envs(gateway.map(|port| ("GATEWAY", format!("127.0.0.1:{port}"))));
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    assert!(
        output.status.success() || line.starts_with("statute"),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn each_command_prints_what_its_guide_says() {
    let (env, folder) = (TestEnv::without(&KINDS).await, folder(&[]));
    env.delete(AUTHORINO).await;
    env.delete(LIMITADOR).await;
    let (mut running, mut commands) = (None::<(Gateways, _)>, 0);
    for block in GUIDES.iter().flat_map(|guide| guide.split("```").skip(1).step_by(2)) {
        if let Some((name, text)) = block.strip_prefix("yaml\n# ").and_then(|block| block.split_once('\n')) {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), format!("# {name}\n{text}")).unwrap();
        }
        let session = block.strip_prefix("console").unwrap_or_default().replace("\\\n", "");
        for (line, expected) in session.split("\n$ ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, ""))) {
            let mut port = None;
            if let Some((gateways, _)) = running.as_ref().filter(|_| line.contains("curl")) {
                gateways.until_current().await.unwrap();
                port = Some(gateways.port(&Key::new("edge", "public"), 80).await.unwrap());
            }
            let printed = shell(&env, folder.path(), port, line).await;
            assert!(expected.trim().is_empty() || printed.trim() == expected.trim(), "{line} prints\n{printed}");
            // There are no nodes to run what the chart has made, and no registry with the module.
            if line.starts_with("helm install") {
                env.delete("ConfigMap statute-system/filter-module").await;
                let controllers = [env.start(AUTH, &["--confine-secrets"]).await, env.start(RATE_LIMIT, &[]).await];
                running = Some((env.gateways().await, controllers));
            }
            commands += 1;
        }
    }
    assert!(commands > 20);
}

#[test]
fn each_link_of_the_docs_leads_to_a_file_and_a_heading() {
    let (link, root) = (regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap(), workspace());
    let anchor = |heading: &str| {
        let kept =
            heading.trim_start_matches('#').trim().chars().filter(|one| one.is_alphanumeric() || " -_".contains(*one));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for page in
        fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")])
    {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: &str| {
                fs::read_to_string(&target).unwrap().lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|heading| has(heading.as_str())),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
