//! A running local cluster, and a kubectl-like way to use it.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Context, anyhow, ensure};
use futures::{TryFutureExt, future::try_join_all};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams},
    core::GroupVersion,
};
use serde_json::Value;
use statute_object::Resource;

use crate::{control_plane::ControlPlane, crds, etcd::Entry, eventually};

/// A control plane with Statute's namespace and all CRDs. Dropping it stops its processes and removes its files.
pub struct Cluster {
    pub(crate) plane: ControlPlane,
}

/// Reading the real CRDs takes a while, and every test starts a cluster.
fn definitions() -> anyhow::Result<&'static [Value]> {
    static ALL: OnceLock<anyhow::Result<Vec<Value>>> = OnceLock::new();
    ALL.get_or_init(crds::all).as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

impl Cluster {
    /// Starts a cluster, with the CRDs of all kinds but `without`.
    pub async fn start(without: &[&str]) -> anyhow::Result<Self> {
        static VALIDATED: OnceLock<Vec<Entry>> = OnceLock::new();
        let cluster = Self { plane: ControlPlane::start().await? };
        let install = async |definition| {
            let (kind, name) = (text(definition, "/spec/names/kind"), text(definition, "/metadata/name"));
            match VALIDATED.get().into_iter().flatten().find(|entry| entry.defines(name)) {
                _ if without.contains(&kind) => Ok(()),
                Some(entry) => cluster.plane.etcd.put(entry).and_then(|()| cluster.until_served(definition)).await,
                None => cluster.install(kind).await,
            }
        };
        try_join_all(definitions()?.iter().map(install)).await?;
        if without.is_empty() && VALIDATED.get().is_none() {
            drop(VALIDATED.set(cluster.plane.etcd.definitions().await?));
        }
        cluster.apply_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: statute-system}}").await?;
        Ok(cluster)
    }

    /// Starts kube-controller-manager, for garbage collection and the deletion of namespaces.
    pub fn start_controller_manager(&mut self) -> anyhow::Result<()> {
        self.plane.start_controller_manager()
    }

    /// Installs a kind's CRD, and waits until it is served.
    pub async fn install(&self, kind: &str) -> anyhow::Result<()> {
        let definition = definitions()?
            .iter()
            .find(|definition| text(definition, "/spec/names/kind") == kind)
            .with_context(|| format!("no CRD for {kind}"))?;
        self.define(definition.clone()).await
    }

    /// Installs a CRD that admits anything, so that a test can store an object that our types cannot decode.
    pub async fn install_permissive(&self, resource: Resource) -> anyhow::Result<()> {
        self.define(crds::minimal(resource)).await
    }

    /// Installs any CRD, and waits until it is served.
    pub async fn define(&self, mut definition: Value) -> anyhow::Result<()> {
        let kind = text(&definition, "/spec/names/kind").to_owned();
        crds::without_descriptions(&mut definition);
        let object = serde_json::from_value(definition.clone())?;
        self.api("CustomResourceDefinition", "")?
            .create(&PostParams::default(), &object)
            .await
            .with_context(|| format!("cannot install the CRD of {kind}"))?;
        self.until_served(&definition).await
    }

    /// A type can be listed before its CRD is established. A copy of the CRD from that moment would never be, and the
    /// garbage collector would never learn of the type. Discovery shows only those that are.
    async fn until_served(&self, definition: &Value) -> anyhow::Result<()> {
        let (group, kind) = (text(definition, "/spec/group"), text(definition, "/spec/names/kind"));
        let first_version = |_| format!("{group}/{}", text(definition, "/spec/versions/0/name"));
        let gvk = api_version(kind).unwrap_or_else(first_version).parse::<GroupVersion>()?.with_kind(kind);
        let resource = ApiResource::from_gvk_with_plural(&gvk, text(definition, "/spec/names/plural"));
        let (api_version, api) = (&resource.api_version, Api::<DynamicObject>::all_with(self.client(), &resource));
        let is_served = async || {
            let found = self.client().list_api_group_resources(api_version).await?;
            ensure!(found.resources.iter().any(|resource| resource.kind == kind), "discovery does not show it");
            Ok(api.list(&ListParams::default()).await.map(drop)?)
        };
        eventually(&format!("the CRD of {kind}"), is_served).await
    }

    /// An administrator's client.
    pub fn client(&self) -> Client {
        self.plane.client.clone()
    }

    /// Kills the API server, starts it again, and waits until it is ready.
    pub async fn restart_api_server(&mut self) -> anyhow::Result<()> {
        self.plane.restart_api_server().await
    }

    /// The process IDs of etcd and the API server.
    pub fn server_ids(&self) -> Vec<u32> {
        self.plane.ids()
    }

    /// An administrator's token.
    pub fn admin_token(&self) -> &str {
        &self.plane.token
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.plane.kubeconfig()
    }

    /// The folder with the cluster's data and logs.
    pub fn folder(&self) -> &Path {
        self.plane.folder()
    }

    /// The objects of a kind in a namespace, or with an empty one, in all.
    pub fn api(&self, kind: &str, namespace: &str) -> anyhow::Result<Api<DynamicObject>> {
        api(self.client(), kind, namespace)
    }

    /// Applies each object of some YAML in turn.
    pub async fn apply_yaml(&self, yaml: &str) -> anyhow::Result<()> {
        for manifest in statute::parse("the manifest", yaml.into())? {
            self.apply(&manifest.object).await?;
        }
        Ok(())
    }

    /// Applies an object, with strict field validation, and returns it as it is stored.
    pub async fn apply(&self, object: &Value) -> anyhow::Result<Value> {
        let (kind, name) = (text(object, "/kind"), text(object, "/metadata/name"));
        let (api, parameters) = (
            self.api(kind, text(object, "/metadata/namespace"))?,
            PatchParams::apply("devcluster").force().validation_strict(),
        );
        let applied = api
            .patch(name, &parameters, &Patch::Apply(object))
            .await
            .with_context(|| format!("cannot apply {kind} {name}"))?;
        Ok(serde_json::to_value(applied)?)
    }

    /// Every object of a kind.
    pub async fn list(&self, kind: &str) -> anyhow::Result<Vec<Value>> {
        let objects = self.api(kind, "")?.list(&ListParams::default()).await?;
        Ok(objects.into_iter().map(serde_json::to_value).collect::<Result<_, _>>()?)
    }
}

fn api_version(kind: &str) -> anyhow::Result<String> {
    Ok(match kind {
        "Namespace" | "Pod" | "ConfigMap" | "Secret" | "Service" | "ServiceAccount" => "v1".into(),
        "Deployment" => "apps/v1".into(),
        "EndpointSlice" => "discovery.k8s.io/v1".into(),
        "ReferenceGrant" => "gateway.networking.k8s.io/v1beta1".into(),
        "HTTPRouteFilter" | "EnvoyProxy" => "gateway.envoyproxy.io/v1alpha1".into(),
        "CertificateRequest" => "cert-manager.io/v1".into(),
        "Kuadrant" => "kuadrant.io/v1beta1".into(),
        "PodDisruptionBudget" => "policy/v1".into(),
        "NetworkPolicy" => "networking.k8s.io/v1".into(),
        "SubjectAccessReview" => "authorization.k8s.io/v1".into(),
        "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding" => "rbac.authorization.k8s.io/v1".into(),
        "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding" => "admissionregistration.k8s.io/v1".into(),
        "Event" => "events.k8s.io/v1".into(),
        "Lease" => "coordination.k8s.io/v1".into(),
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1".into(),

        _ if let Some(resource) = crds::THIRD_PARTY.iter().find(|resource| resource.kind == kind) => {
            resource.api_version()
        }
        _ => {
            let ours = definitions()?.iter().find(|definition| text(definition, "/spec/names/kind") == kind);
            let ours = ours.with_context(|| format!("the local cluster has no kind {kind:?}"))?;
            format!("{}/{}", text(ours, "/spec/group"), text(ours, "/spec/versions/0/name"))
        }
    })
}

pub(crate) fn api(client: Client, kind: &str, namespace: &str) -> anyhow::Result<Api<DynamicObject>> {
    let gvk: GroupVersionKind = api_version(kind)?.parse::<GroupVersion>()?.with_kind(kind);
    let resource = ApiResource::from_gvk(&gvk);
    Ok(if namespace.is_empty() {
        Api::all_with(client, &resource)
    } else {
        Api::namespaced_with(client, namespace, &resource)
    })
}
