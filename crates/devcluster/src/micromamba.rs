//! Fetches micromamba from its makers, for a machine that has no conda-family installer.

use std::{
    env::consts::{ARCH, OS},
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use sha2::{Digest, Sha256};

use crate::progress::progress;

const RELEASE: &str = "https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0";

const MAX_BYTES: u64 = 100 << 20;

pub(crate) struct Release {
    url: String,
    sha256: String,
}

impl Release {
    pub(crate) fn pinned() -> anyhow::Result<Self> {
        let (platform, sha256) = match (OS, ARCH) {
            ("linux", "x86_64") => ("linux-64", "9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b"),
            ("linux", "aarch64") => {
                ("linux-aarch64", "0289350c2c89f7410554041e25b444cce30df326b227e70ead3e4a1e0b316286")
            }
            ("macos", "aarch64") => ("osx-arm64", "aa23d0e01d6f492f43aa86720c0f4c8db91978b81f8af46a852f6c4fcf6737d5"),
            _ => bail!("no micromamba is pinned for {OS} on {ARCH}; put micromamba, mamba or conda on PATH"),
        };
        Ok(Self { url: format!("{RELEASE}/micromamba-{platform}"), sha256: sha256.into() })
    }

    /// Downloads the program into `cache`. Nothing is kept unless its checksum is the pinned one.
    pub(crate) fn fetch(&self, cache: &Path) -> anyhow::Result<PathBuf> {
        let Self { url, sha256 } = self;
        progress(&format!("No micromamba, mamba or conda is on PATH. Downloading {url}"));
        let agent: ureq::Agent =
            ureq::Agent::config_builder().timeout_global(Some(Duration::from_mins(10))).build().into();
        let download = || agent.get(url).call()?.body_mut().with_config().limit(MAX_BYTES).read_to_vec();
        let bytes = download()
            .with_context(|| format!("cannot download {url}; put micromamba, mamba or conda on PATH instead"))?;
        let found = hex::encode(Sha256::digest(&bytes));
        ensure!(found == *sha256, "{url} has the SHA-256 {found}, and {sha256} is pinned; it was not run");

        let mut file = tempfile::NamedTempFile::new_in(cache)?;
        file.write_all(&bytes)?;
        fs::set_permissions(&file, fs::Permissions::from_mode(0o755))?;
        let path = cache.join("micromamba");
        file.persist(&path)?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::*;
    use crate::tools::install;

    /// Stands in for micromamba: it notes its arguments in the prefix that it is asked to create.
    const INSTALLER: &str = "#!/bin/sh\nmkdir -p \"$7/bin\" && echo \"$@\" >> \"$7/bin/arguments\"\n";

    #[tokio::test]
    async fn a_bare_machine_gets_a_verified_micromamba_and_installs_once() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = listener.local_addr().unwrap();
        tokio::spawn(statute_runtime::serve(listener, |path| match path {
            "/genuine" => (StatusCode::OK, INSTALLER.into()),
            "/tampered" => (StatusCode::OK, format!("{INSTALLER}# and more\n")),
            _ => (StatusCode::NOT_FOUND, String::new()),
        }));
        let attempts = move || {
            let cache = tempfile::tempdir().unwrap();
            let from = |path| {
                install(cache.path(), &[], || {
                    Ok(Release {
                        url: format!("http://{server}/{path}"),
                        sha256: hex::encode(Sha256::digest(INSTALLER)),
                    })
                })
            };

            assert!(from("absent").unwrap_err().to_string().starts_with("cannot download"));
            assert!(from("tampered").unwrap_err().to_string().ends_with("is pinned; it was not run"));
            assert!(!cache.path().join("micromamba").exists());

            let programs = from("genuine").unwrap();
            assert_eq!(from("absent").unwrap(), programs);
            let arguments = fs::read_to_string(programs.join("arguments")).unwrap();
            assert_eq!(arguments.lines().count(), 1);
            assert!(arguments.contains("--channel conda-forge") && arguments.contains("etcd=3.4.16"), "{arguments}");
        };
        tokio::task::spawn_blocking(attempts).await.unwrap();
    }
}
