//! The fields that we read of the Authorino object.

use serde::Deserialize;
use statute_gateway::Backend;
use statute_object::{Body, Canonical, Key, Resource};

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Authorino {
    spec: AuthorinoSpec,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct AuthorinoSpec {
    listener: Listener,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Listener {
    port: Option<u16>,
    ports: Ports,
    tls: Tls,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
struct Ports {
    grpc: Option<u16>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tls {
    enabled: Option<bool>,
    cert_secret_ref: Option<Canonical>,
}

impl Body for Authorino {
    const RESOURCE: Resource = Resource::new("operator.authorino.kuadrant.io", "v1beta1", "Authorino", "authorinos");
}

impl Authorino {
    /// The Service that the operator makes for it.
    pub(crate) fn backend(&self, key: &Key, cluster_domain: &str) -> Backend {
        let Listener { port, ports, .. } = &self.spec.listener;
        let host = format!("{}-authorino-authorization.{}.svc.{cluster_domain}", key.name, key.namespace);
        Backend { host, port: ports.grpc.or(*port).unwrap_or(50051) }
    }

    /// Whether its listener speaks TLS itself, which the gateway's cluster for it does not.
    pub(crate) fn needs_tls(&self) -> bool {
        let Tls { enabled, cert_secret_ref } = &self.spec.listener.tls;
        enabled.unwrap_or(cert_secret_ref.is_some())
    }
}
