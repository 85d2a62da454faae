//! Builds the workspace's binaries, so that what runs is never older than the source.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use serde::Deserialize;

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    let this = Path::new(env!("CARGO_MANIFEST_DIR"));
    this.ancestors().nth(2).unwrap_or(this)
}

/// Builds the targets that some flags of cargo select, in the profile of the calling program, and returns the binaries by name.
///
/// A test also names itself, so that features are resolved as in its own build and nothing is
/// compiled twice.
pub fn build(targets: &[&str]) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let profile = (!cfg!(debug_assertions)).then_some("--release");
    let artifacts = cargo(&[&["build", "--workspace"], targets, profile.as_slice()].concat())?;
    let executables = artifacts.into_iter().filter_map(|artifact| artifact.executable);
    Ok(executables.filter_map(|path| Some((path.file_name()?.to_str()?.to_owned(), path))).collect())
}

/// Another project's program, if the folder that `STATUTE_REAL_PROGRAMS` names has it.
pub fn real_program(name: &str) -> Option<PathBuf> {
    Some(workspace().join(crate::tools::variable("STATUTE_REAL_PROGRAMS")?).join(name)).filter(|path| path.is_file())
}

/// What cargo has built of one target.
#[derive(Deserialize)]
pub(crate) struct Artifact {
    executable: Option<PathBuf>,
    pub(crate) filenames: Vec<PathBuf>,
}

pub(crate) fn cargo(arguments: &[&str]) -> anyhow::Result<Vec<Artifact>> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace()).args(arguments).arg("--message-format=json-render-diagnostics");
    // These describe the calling crate. Some build scripts would run again on seeing them.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| {
            ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|prefix| name.starts_with(prefix))
        }) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the binaries did not build");
    Ok(output.stdout.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
