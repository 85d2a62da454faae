//! Reads the objects from files or from a cluster.

use crate::{
    Manifest,
    cluster::Cluster,
    files::Files,
    input::{Input, Loaded, Reach},
    output,
};

impl Input {
    pub(crate) fn load(&self, reach: Reach) -> anyhow::Result<Loaded> {
        if self.files().is_empty() {
            self.load_cluster(reach)
        } else {
            Ok(Loaded { reach, ..self.load_files(self.files())? })
        }
    }

    pub(crate) fn load_cluster(&self, reach: Reach) -> anyhow::Result<Loaded> {
        self.next(&mut Cluster::connect(self, reach, false)?)
    }

    /// What a cluster holds, once that is known or has changed.
    pub(crate) fn next(&self, cluster: &mut Cluster) -> anyhow::Result<Loaded> {
        let loaded = cluster.next()?;
        Ok(Loaded { manifests: self.with_usual_names(loaded.manifests), ..loaded })
    }

    /// Says what it has passed over.
    pub(crate) fn read(&self, files: Files<'_>) -> anyhow::Result<Vec<Manifest>> {
        let reading = files.read()?;
        reading.notes()?.iter().for_each(output::note);
        Ok(self.with_usual_names(reading.manifests))
    }

    pub(crate) fn load_files(&self, files: Files<'_>) -> anyhow::Result<Loaded> {
        anyhow::ensure!(
            self.context.is_none() && self.kubeconfig.is_none(),
            "files are judged without a cluster, so --context and --kubeconfig have no use here"
        );
        let namespace = self.namespace.clone().unwrap_or_else(|| "default".into());
        Ok(Loaded {
            manifests: self.read(files)?,
            namespace,
            is_narrowed: false,
            is_live: false,
            reach: Reach::Whole,
            unseen: Vec::new(),
        })
    }
}
