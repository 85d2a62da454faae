//! Reads the objects from files or from a cluster.

use std::path::PathBuf;

use crate::{
    cluster::Cluster,
    input::{Input, Loaded, Reach},
    read,
};

impl Input {
    pub(crate) fn load(&self, reach: Reach) -> anyhow::Result<Loaded> {
        if self.files.is_empty() {
            let loaded = Cluster::connect(self, reach, false)?.next()?;
            Ok(Loaded { manifests: self.with_usual_names(loaded.manifests), ..loaded })
        } else {
            Ok(Loaded { reach, ..self.load_files(&self.files)? })
        }
    }

    pub(crate) fn load_files(&self, files: &[PathBuf]) -> anyhow::Result<Loaded> {
        anyhow::ensure!(
            self.context.is_none() && self.kubeconfig.is_none(),
            "files are judged without a cluster, so --context and --kubeconfig have no use here"
        );
        let namespace = self.namespace.clone().unwrap_or_else(|| "default".into());
        Ok(Loaded {
            manifests: self.with_usual_names(read(files)?),
            namespace,
            is_narrowed: false,
            is_live: false,
            reach: Reach::Whole,
            unseen: Vec::new(),
        })
    }
}
