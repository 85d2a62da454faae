//! Finds the control plane's programs, and fetches them on first use.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};

use crate::{micromamba, progress::progress};

const PACKAGES: [&str; 10] = [
    "kubernetes-server=1.34.3",
    "kubernetes-client=1.34.3",
    "etcd=3.4.16",
    "kubernetes-helm=4.2.0",
    "kustomize=5.8.1",
    "prometheus=2.34.0",
    "actionlint=1.7.12",
    "lua=5.5.0",
    "python=3.13",
    "pip",
];

/// The path of a program of those packages, such as `etcd` or `helm`.
///
/// One in `KUBEBUILDER_ASSETS` is preferred. Such folders often lack the controller manager, so each is looked for alone.
pub fn tool(name: &str) -> anyhow::Result<PathBuf> {
    if let Some(assets) = variable("KUBEBUILDER_ASSETS") {
        ensure!(assets.is_dir(), "KUBEBUILDER_ASSETS names {}, which is not a folder", assets.display());
        if assets.join(name).is_file() {
            return Ok(assets.join(name));
        }
    }
    let search: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    Ok(install(&cache()?, &search, micromamba::Release::pinned)?.join(name))
}

/// The path in a variable, unless that is unset or empty.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder of the tools, which is ours alone while the file is open.
pub(crate) fn locked_cache() -> anyhow::Result<(PathBuf, File)> {
    let cache = cache()?;
    lock(&cache).map(|lock| (cache, lock))
}

/// Tests start in parallel.
fn lock(cache: &Path) -> anyhow::Result<File> {
    fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn cache() -> anyhow::Result<PathBuf> {
    let of_user = || {
        variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache"))).map(|cache| cache.join("statute"))
    };
    variable("STATUTE_CACHE_DIR")
        .or_else(of_user)
        .context("there is no home folder to keep tools in; set STATUTE_CACHE_DIR")
}

/// Installs the packages unless they are there, and returns the folder of their programs.
pub(crate) fn install(
    cache: &Path,
    search: &[PathBuf],
    release: impl FnOnce() -> anyhow::Result<micromamba::Release>,
) -> anyhow::Result<PathBuf> {
    let prefix = cache.join(format!("tools-{}", statute_object::Digest::of(&PACKAGES).short()));
    let complete = prefix.join(".complete");
    let _lock = lock(cache)?;
    if !complete.exists() {
        let on_path = ["micromamba", "mamba", "conda"]
            .into_iter()
            .flat_map(|name| search.iter().map(move |folder| folder.join(name)))
            .find(|path| path.is_file());
        let installer = on_path.map_or_else(|| release()?.fetch(cache), Ok)?;
        progress(&format!(
            "Fetching {} from conda-forge into {}. This happens once.",
            PACKAGES.join(", "),
            prefix.display()
        ));
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let mut command = Command::new(&installer);
        command
            .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .args(PACKAGES);
        if env::var_os("MAMBA_ROOT_PREFIX").is_none() {
            command.env("MAMBA_ROOT_PREFIX", cache.join("mamba"));
        }
        let status =
            command.stdout(io::stderr()).status().with_context(|| format!("cannot run {}", installer.display()))?;
        ensure!(
            status.success(),
            "{} could not install the tools ({status}); KUBEBUILDER_ASSETS can name a folder that has them",
            installer.display()
        );
        File::create(&complete)?;
    }
    Ok(prefix.join("bin"))
}
