//! Runs kustomize.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use serde_json::json;

/// What a folder builds to. A kustomization of ours around it has each object say which file it came from, as
/// seen from the folder that is returned with it.
pub(super) fn build(folder: &Path) -> anyhow::Result<(Vec<u8>, PathBuf)> {
    let (target, temporary) = (folder.canonicalize()?, tempfile::tempdir()?);
    ensure!(is_kustomization(&target), "it has no kustomization.yaml; give it with -f");
    // kustomize takes no absolute path for a folder.
    let (own, is_name) =
        (temporary.path().canonicalize()?, |part: &Component<'_>| matches!(part, Component::Normal(_)));
    let up = own.components().filter(is_name).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(target.components().filter(is_name)).collect();
    let around = json!({"resources": [relative], "buildMetadata": ["originAnnotations"]});
    fs::write(own.join("kustomization.yaml"), around.to_string())?;

    let run = |program, verb| Command::new(program).arg(verb).arg(&own).stdin(Stdio::null()).output();
    let output = match run("kustomize", "build") {
        Err(error) if error.kind() == io::ErrorKind::NotFound => run("kubectl", "kustomize"),
        output => output,
    };
    let output = output.context("-k needs kustomize or kubectl")?;
    ensure!(
        output.status.success(),
        "it does not build; for further flags, run: kustomize build {} | statute check -f -; {}",
        folder.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok((output.stdout, own))
}

pub(super) fn is_kustomization(folder: &Path) -> bool {
    ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| folder.join(name).is_file())
}
