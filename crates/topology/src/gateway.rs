//! The fields that we read of Gateways, their classes, and Namespaces.

use std::sync::Arc;

use serde::Deserialize;
use statute_object::{Body, Key, Labels, Objects, Reports, Resource};
use statute_status::{GATEWAY_API, Target};

use crate::{Hostname, ListenerSet, selector::Selector};

/// A Namespace. Only its labels matter.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Namespace {}

impl Body for Namespace {
    const RESOURCE: Resource = Resource::new("", "v1", "Namespace", "namespaces");
}

/// A GatewayClass.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct GatewayClass {
    pub(crate) spec: ClassSpec,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClassSpec {
    pub(crate) controller_name: Arc<str>,
}

impl Body for GatewayClass {
    const RESOURCE: Resource = Resource::new(GATEWAY_API, "v1", "GatewayClass", "gatewayclasses");
}

/// A Gateway.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Manifest")]
pub struct Gateway {
    class: Arc<str>,
    listeners: Vec<Arc<Listener>>,
    /// Those of its ListenerSets, in a [`crate::Topology`].
    pub(crate) added_listeners: Vec<Arc<Listener>>,
    pub(crate) allowed_listeners: Option<AllowedNamespaces>,
    names_its_service: bool,
}

#[derive(Deserialize)]
struct Manifest {
    spec: GatewaySpec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GatewaySpec {
    gateway_class_name: Arc<str>,
    listeners: Vec<Listener>,
    #[serde(default)]
    allowed_listeners: AllowedListeners,
    #[serde(default)]
    addresses: Vec<GatewayAddress>,
}

#[derive(Default, Deserialize)]
struct AllowedListeners {
    namespaces: Option<AllowedNamespaces>,
}

#[derive(Deserialize)]
struct GatewayAddress {
    r#type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    pub(crate) listeners: Vec<ListenerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ListenerStatus {
    name: String,
    conditions: Reports,
}

impl Status {
    /// Whether the gateway has found a fault in a listener, such as a missing certificate.
    pub(crate) fn faults(&self, listener: &str) -> bool {
        let is_fault = |conditions: &Reports| {
            let faults = [("Accepted", "False"), ("ResolvedRefs", "False"), ("Conflicted", "True")];
            faults
                .into_iter()
                .any(|(r#type, status)| conditions.get(r#type).is_some_and(|found| found.status == status))
        };
        self.listeners.iter().any(|status| status.name == listener && is_fault(&status.conditions))
    }
}

impl From<Manifest> for Gateway {
    fn from(Manifest { spec, status }: Manifest) -> Self {
        let listeners = spec.listeners.into_iter();
        let listeners =
            listeners.map(|listener| Listener { may_be_unserved: status.faults(&listener.name), ..listener });
        let is_named = |address: &GatewayAddress| address.r#type.as_ref().is_some_and(|r#type| r#type != "IPAddress");
        Self {
            class: spec.gateway_class_name,
            listeners: listeners.map(Arc::new).collect(),
            added_listeners: Vec::new(),
            allowed_listeners: spec.allowed_listeners.namespaces,
            names_its_service: spec.addresses.len() > 1 || spec.addresses.iter().any(is_named),
        }
    }
}

impl Body for Gateway {
    const RESOURCE: Resource = Resource::new(GATEWAY_API, "v1", "Gateway", "gateways");
}

impl Gateway {
    /// The name of its GatewayClass.
    pub fn class(&self) -> &Arc<str> {
        &self.class
    }

    /// Its listeners.
    pub fn listeners(&self) -> &[Arc<Listener>] {
        &self.listeners
    }

    /// Whether its `addresses` are such that Istio deploys no pods for it, and uses those of an existing Service.
    pub fn names_its_service(&self) -> bool {
        self.names_its_service
    }

    /// Whether a Gateway in the namespace `own` takes the ListenerSets of `namespace`.
    pub(crate) fn allows_listeners(&self, own: &str, namespace: &Arc<str>, namespaces: &Objects<Namespace>) -> bool {
        self.allowed_listeners.as_ref().is_some_and(|allowed| allowed.admits(own, namespace, namespaces))
    }
}

/// One listener of a Gateway.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listener {
    /// Its section name, or for a ListenerSet's, `<namespace>/<set>/<listener>`.
    pub name: Arc<str>,
    /// The names that it serves. Absent for all.
    pub hostname: Option<Hostname>,
    /// Its port.
    pub port: u16,
    /// How it handles TLS, if it does.
    pub tls: Option<ListenerTls>,
    protocol: String,
    #[serde(default)]
    pub(crate) allowed_routes: AllowedRoutes,
    #[serde(skip)]
    pub(crate) may_be_unserved: bool,
    #[serde(skip)]
    pub(crate) membership: Option<Membership>,
}

impl Listener {
    /// The ListenerSet that adds it, if one does, with that set's labels and its section name there.
    pub fn listener_set(&self) -> Option<(&Key, &Labels, &Arc<str>)> {
        self.membership.as_ref().map(|Membership { set, labels, section }| (set, labels, section))
    }

    /// The targets that lead to it on its Gateway, the widest first.
    pub fn path(&self, gateway: &Target) -> Vec<Target> {
        let Some(Membership { set, section, .. }) = &self.membership else {
            return vec![gateway.clone(), gateway.section(self.name.clone())];
        };
        let set = Target::new(ListenerSet::RESOURCE.kind, set.clone());
        vec![gateway.clone(), set.clone(), set.section(section.clone())]
    }

    /// The [`Self::name`] of the listener that a target stands for. A ListenerSet's is `<namespace>/<set>/<listener>`.
    pub fn name_of(target: &Target) -> String {
        let section = target.section.as_deref().unwrap_or_default();
        if target.kind == ListenerSet::RESOURCE.kind { format!("{}/{section}", target.object) } else { section.into() }
    }

    /// Whether the two protocols can be on one port. TLS and HTTPS are told apart by the handshake.
    pub(crate) fn shares_port_with(&self, other: &Self) -> bool {
        self.protocol == other.protocol || [self, other].iter().all(|one| matches!(&*one.protocol, "HTTPS" | "TLS"))
    }

    pub(crate) fn is_udp(&self) -> bool {
        self.protocol == "UDP"
    }

    /// Whether the gateway may have left it out, so that a wider listener gets its requests.
    pub fn may_be_unserved(&self) -> bool {
        self.may_be_unserved
    }

    pub(crate) fn speaks_http(&self) -> bool {
        matches!(self.protocol.as_str(), "HTTP" | "HTTPS")
    }

    /// Whether its protocol is HTTPS.
    pub fn is_https(&self) -> bool {
        self.protocol == "HTTPS"
    }

    /// The names that it serves.
    pub fn hosts(&self) -> Hostname {
        self.hostname.clone().filter(|name| !name.as_str().is_empty()).unwrap_or_else(Hostname::any)
    }
}

/// A listener's TLS settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerTls {
    /// Whether the gateway terminates TLS.
    pub mode: TlsMode,
    /// Where its certificates are.
    pub certificate_refs: Vec<CertificateRef>,
}

/// Whether a gateway terminates TLS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum TlsMode {
    /// It does.
    #[default]
    Terminate,
    /// It passes the connection on.
    Passthrough,
}

/// A reference to a listener's certificate.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct CertificateRef {
    /// Absent for the core group.
    pub group: Option<String>,
    /// Absent for a Secret.
    pub kind: Option<String>,
    /// Absent for the Gateway's own.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct AllowedRoutes {
    pub(crate) namespaces: AllowedNamespaces,
    pub(crate) kinds: Vec<AllowedKind>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct AllowedNamespaces {
    from: FromNamespaces,
    selector: Option<Selector>,
}

/// The one label that every Namespace has.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

impl AllowedNamespaces {
    /// Whether an object in the namespace `own` admits those of the namespace `name`.
    pub(crate) fn admits(&self, own: &str, name: &Arc<str>, namespaces: &Objects<Namespace>) -> bool {
        match self.from {
            FromNamespaces::Same => **name == *own,
            FromNamespaces::All => true,
            FromNamespaces::None => false,
            FromNamespaces::Selector => self.selector.as_ref().is_some_and(|selector| {
                let namespace = namespaces.get(&Key::cluster(name.clone()));
                let labels = namespace.into_iter().flat_map(|namespace| namespace.meta.labels.iter());
                selector.selects(labels.chain([(&NAME_LABEL.into(), &name.to_string())]))
            }),
        }
    }

    /// Whether it might admit the namespace `name`, if that Namespace were here with its labels.
    pub(crate) fn needs_labels_of(&self, name: &Arc<str>, namespaces: &Objects<Namespace>) -> bool {
        self.from == FromNamespaces::Selector
            && !namespaces.contains_key(&Key::cluster(name.clone()))
            && self.selector.as_ref().is_some_and(|selector| !selector.tests_only(NAME_LABEL))
            && !self.admits("", name, namespaces)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
enum FromNamespaces {
    #[default]
    Same,
    All,
    Selector,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct AllowedKind {
    pub(crate) group: Option<String>,
    pub(crate) kind: String,
}

/// A listener's place in a ListenerSet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Membership {
    pub(crate) set: Key,
    pub(crate) section: Arc<str>,
    pub(crate) labels: Labels,
}
