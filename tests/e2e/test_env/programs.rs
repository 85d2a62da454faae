//! The workspace's binaries: running them, and what a running controller shows.

use std::{
    collections::BTreeMap,
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::LazyLock,
};

use anyhow::ensure;
use serde_json::Value;
use statute_devcluster::{Controller, build, eventually};

pub(crate) const BUILD_FLAGS: [&str; 4] = ["--bins", "--examples", "--test", env!("CARGO_CRATE_NAME")];

pub(crate) fn binary(name: &str) -> Command {
    static BINARIES: LazyLock<BTreeMap<String, PathBuf>> = LazyLock::new(|| build(&BUILD_FLAGS).unwrap());
    let mut command = Command::new(&BINARIES[name]);
    command.current_dir(statute_devcluster::workspace());
    command
}

pub(crate) fn controller(kind: &str) -> Command {
    binary(&format!("{}-controller", kind.to_lowercase()))
}

/// Runs the command line.
pub(crate) fn statute(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut child = binary("statute")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap()
}

/// The exit code and all that it prints.
pub(crate) fn said(arguments: &[&str], input: &str) -> String {
    let Output { status, stdout, stderr } = statute(arguments, input);
    format!("exit {}\n{}", status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

/// What it prints with `-o json`.
pub(crate) fn data(arguments: &[&str], input: &str) -> Value {
    let output = statute(&[arguments, &["-o", "json"]].concat(), input);
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// A folder with some files, each by its path.
pub(crate) fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("statute").tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// Waits until the sum of the series that begin with `series` meets a condition.
pub(crate) async fn until_metric(controller: &Controller, series: &str, holds: impl Fn(u64) -> bool) {
    let attempt = async || {
        let metrics = controller.metrics().await?;
        let values: Vec<u64> = metrics
            .lines()
            .filter(|line| line.starts_with(series))
            .filter_map(|line| line.rsplit(' ').next()?.parse().ok())
            .collect();
        ensure!(!values.is_empty() && holds(values.iter().sum()), "it is {values:?}");
        Ok(())
    };
    eventually(series, attempt).await.unwrap();
}

/// The controller has logged nothing above `INFO`.
pub(crate) fn assert_calm(controller: &Controller) {
    let log = controller.log();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok_and(|line| line["level"] == "INFO")),
        "{log}"
    );
}
