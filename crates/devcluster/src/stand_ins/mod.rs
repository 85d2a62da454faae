//! Stand-ins for the backends. Each writes the status that the real one would.

mod authorino;
mod gateway;
mod identity_provider;
mod limitador;

use std::{collections::BTreeMap, net::SocketAddr, path::Path, pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Client, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
    runtime::watcher::{self, Event},
};
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinSet};

pub use self::{
    authorino::tokens::token,
    gateway::{Gateways, PromptProxies},
    identity_provider::{IdentityProvider, Quirks},
};
use crate::{Cluster, Port, Process, Server, cluster::api};

const WRITERS: usize = 8;
const RETRY: Duration = Duration::from_millis(250);

/// How a stand-in behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StandInMode {
    /// It confirms at once.
    #[default]
    Prompt,
    /// It does nothing, and catches up afterwards.
    Paused,
    /// It reports failure.
    Refusing,
}

/// Sets a stand-in's mode.
#[derive(Clone, Debug, Default)]
pub struct Switch(watch::Sender<StandInMode>);

impl Switch {
    /// From now on the stand-in behaves so.
    pub fn set(&self, mode: StandInMode) {
        self.0.send_replace(mode);
    }
}

/// All the stand-ins. They stop when this is dropped.
#[derive(Default)]
pub struct StandIns {
    /// Limitador's operator, which reports on the Limitador object.
    pub limitador_operator: Switch,
    /// Limitador's one pod, which loads the limits, lists them over HTTP, and counts over gRPC.
    pub limitador_pod: Switch,
    /// Authorino, which loads AuthConfigs, reports on them, and answers checks.
    pub authorino: Switch,
    /// cert-manager, which reports on Certificates and issuers.
    pub cert_manager: Switch,
    /// dns-operator, which reports on DNSRecords.
    pub dns_operator: Switch,
    /// Any gateway's controller. It gives each Gateway an address and routes, and accepts the routes that Statute makes.
    pub gateway: Switch,
    /// Envoy Gateway, which reports on its policies. Istio writes no status on its own.
    pub envoy_gateway: Switch,
    tasks: JoinSet<anyhow::Result<()>>,
    authorino_service: Option<Server>,
    limitador_service: Option<Server>,
    real_authorino: Option<(Process, Port)>,
}

/// What a stand-in's status is made from.
struct Subject<'a> {
    object: &'a DynamicObject,
    /// False if the stand-in is refusing.
    succeeds: bool,
}

impl StandIns {
    /// Starts them, and creates the Limitador and Authorino objects in `kuadrant-system` if their CRDs are installed.
    pub async fn start(cluster: &Cluster) -> anyhow::Result<Self> {
        let mut all = Self::default();
        limitador::start(cluster, &mut all).await?;
        authorino::start(cluster, &mut all).await?;
        for kind in ["Certificate", "Issuer", "ClusterIssuer"] {
            all.tasks.spawn(follow(cluster.client(), kind, all.cert_manager.clone(), |subject| {
                Some(cert_manager_status(subject))
            }));
        }
        for (kind, types) in
            [("EnvoyExtensionPolicy", &["Accepted"][..]), ("EnvoyPatchPolicy", &["Accepted", "Programmed"])]
        {
            all.tasks.spawn(follow(cluster.client(), kind, all.envoy_gateway.clone(), |subject| {
                envoy_gateway_status(subject, types)
            }));
        }
        all.tasks.spawn(follow(cluster.client(), "DNSRecord", all.dns_operator.clone(), |subject| {
            Some(dns_operator_status(subject))
        }));
        for kind in ["Gateway", "ListenerSet"] {
            all.tasks.spawn(follow(cluster.client(), kind, all.gateway.clone(), gateway::status::gateway_status));
        }
        all.tasks.spawn(follow(cluster.client(), "HTTPRoute", all.gateway.clone(), gateway::status::route_status));
        for kind in ["Limitador", "Authorino"] {
            if cluster.list(kind).await.is_ok() {
                all.create(cluster, kind).await?;
            }
        }
        Ok(all)
    }

    /// Has a real Authorino take the place of its stand-in, for the [`Gateways`] that start afterwards.
    pub fn use_real_authorino(&mut self, cluster: &Cluster, program: &Path) -> anyhow::Result<()> {
        self.authorino.set(StandInMode::Paused);
        self.real_authorino = Some(authorino::start_real(cluster, program)?);
        Ok(())
    }

    /// Ends Limitador's gRPC service, as if the proxies could no longer reach it.
    pub fn disconnect_limitador(&mut self) {
        self.limitador_service = None;
    }

    /// The same for Authorino's.
    pub fn disconnect_authorino(&mut self) {
        self.authorino_service = None;
    }

    /// Those of Authorino and Limitador.
    fn grpc_addresses(&self) -> Option<[SocketAddr; 2]> {
        let real = self.real_authorino.as_ref().map(|(_, port)| port.address());
        Some([real.unwrap_or(self.authorino_service.as_ref()?.address()), self.limitador_service.as_ref()?.address()])
    }

    /// Creates the Limitador or the Authorino object.
    pub async fn create(&self, cluster: &Cluster, kind: &str) -> anyhow::Result<()> {
        cluster.apply_yaml(if kind == "Limitador" { limitador::LIMITADOR } else { authorino::AUTHORINO }).await
    }
}

impl Subject<'_> {
    fn condition_without_generation(&self, r#type: &str, failure: &str) -> Value {
        let mut condition = self.condition(r#type, failure);
        condition.as_object_mut().map(|condition| condition.remove("observedGeneration"));
        condition
    }

    fn condition(&self, r#type: &str, failure: &str) -> Value {
        let (status, reason, message) =
            if self.succeeds { ("True", r#type, "") } else { ("False", failure, "the stand-in refuses") };
        json!({
            "type": r#type,
            "status": status,
            "reason": reason,
            "message": message,
            "observedGeneration": self.object.metadata.generation,
            "lastTransitionTime": self.object.metadata.creation_timestamp,
        })
    }
}

/// The patch that makes a Pod stand for a server in this process, or for a child of it.
pub(crate) fn ready_on_loopback() -> Value {
    json!({"status": {"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}})
}

fn cert_manager_status(subject: &Subject<'_>) -> Value {
    json!({"conditions": [subject.condition("Ready", "DoesNotExist")]})
}

/// It keeps to the first provider that it has tried, and to the zone once it has found one. For a delegated record it is on
/// a secondary cluster.
fn dns_operator_status(subject: &Subject<'_>) -> Value {
    let (data, generation) = (&subject.object.data, subject.object.metadata.generation);
    let conditions = [subject.condition("Ready", "ProviderError")];
    if data.pointer("/spec/delegate") == Some(&Value::Bool(true)) {
        return json!({"conditions": conditions, "remoteRecordStatuses": {"primary": {"conditions": conditions}}});
    }
    let provider = data.pointer("/status/providerRef").or(data.pointer("/spec/providerRef")).cloned();
    let zone = data.pointer("/status/zoneID").and_then(Value::as_str).unwrap_or_default();
    json!({
        "conditions": conditions,
        "observedGeneration": generation,
        "providerRef": provider.unwrap_or(json!({"name": "default"})),
        "zoneID": if subject.succeeds { "zone" } else { zone },
    })
}

fn envoy_gateway_status(subject: &Subject<'_>, types: &[&str]) -> Option<Value> {
    let data = &subject.object.data;
    let gateway = data.pointer("/spec/targetRef/name").or(data.pointer("/spec/targetRefs/0/name"))?;
    Some(json!({"ancestors": [{
        "ancestorRef": {"group": "gateway.networking.k8s.io", "kind": "Gateway", "namespace": subject.object.namespace(), "name": gateway},
        "controllerName": "gateway.envoyproxy.io/gatewayclass-controller",
        "conditions": types.iter().map(|r#type| subject.condition(r#type, "Invalid")).collect::<Vec<_>>(),
    }]}))
}

/// Shows `react` each version of each object of a kind, and all of them again when the mode changes. A status that it
/// returns is written if it differs.
async fn follow(
    client: Client,
    kind: &'static str,
    switch: Switch,
    mut react: impl FnMut(&Subject<'_>) -> Option<Value>,
) -> anyhow::Result<()> {
    let mut mode = switch.0.subscribe();
    let mut events = pin!(watcher::watcher(api(client.clone(), kind, "")?, watcher::Config::default()));
    let (mut objects, mut writes) = (BTreeMap::new(), JoinSet::new());
    loop {
        let due = tokio::select! {
            Ok(()) = mode.changed() => objects.values().cloned().collect(),
            Some(event) = events.next() => match event {
                Ok(Event::Apply(object) | Event::InitApply(object)) => {
                    objects.insert(object.uid(), object.clone());
                    vec![object]
                }
                Ok(Event::Delete(object)) => {
                    objects.remove(&object.uid());
                    continue;
                }
                Ok(Event::Init | Event::InitDone) => continue,
                // The CRD may be installed later.
                Err(_) => {
                    tokio::time::sleep(RETRY).await;
                    continue;
                }
            },
        };
        for object in due {
            let now = *mode.borrow();
            let status = (now != StandInMode::Paused)
                .then(|| react(&Subject { object: &object, succeeds: now == StandInMode::Prompt }))
                .flatten();
            let Some(status) = status.filter(|status| object.data.get("status") != Some(status)) else { continue };
            let patch = json!({"metadata": {"resourceVersion": object.resource_version()}, "status": status});
            let api = api(client.clone(), kind, &object.namespace().unwrap_or_default())?;
            let name = object.name_any();
            while writes.try_join_next().is_some() || (writes.len() >= WRITERS && writes.join_next().await.is_some()) {}
            writes.spawn(async move {
                let (parameters, patch) = (PatchParams::default().validation_strict(), Patch::Merge(patch));
                loop {
                    match api.patch_status(&name, &parameters, &patch).await {
                        // The watch brings whatever came between.
                        Ok(_) => return,
                        Err(kube::Error::Api(status)) if [404, 405, 409].contains(&status.code) => return,
                        Err(kube::Error::Api(status)) if status.is_invalid() || status.code == 400 => {
                            return eprintln!("the stand-in for {kind} cannot write: {status}");
                        }
                        Err(_) => tokio::time::sleep(RETRY).await,
                    }
                }
            });
        }
    }
}
