//! The fields that we read of the Limitador object.

use std::sync::Arc;

use serde::Deserialize;
use statute_gateway::Backend;
use statute_object::{Body, Key, Reports, Resource};

use crate::LimitEntry;

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Limitador {
    pub(crate) spec: Option<LimitadorSpec>,
    pub(crate) status: LimitadorStatus,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LimitadorSpec {
    pub(crate) limits: Vec<Arc<LimitEntry>>,
    listener: Listener,
    pub(crate) rate_limit_headers: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Listener {
    grpc: Port,
    http: Port,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
struct Port {
    port: Option<u16>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LimitadorStatus {
    pub(crate) observed_generation: i64,
    pub(crate) conditions: Reports,
    service: Service,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Service {
    host: Option<String>,
    ports: Ports,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
struct Ports {
    grpc: Option<u16>,
    http: Option<u16>,
}

impl Body for Limitador {
    const RESOURCE: Resource = Resource::new("limitador.kuadrant.io", "v1alpha1", "Limitador", "limitadors");
    const WRITTEN: bool = true;
}

impl Limitador {
    /// The address that the operator reports, or until then the one that it will. It takes every domain for `cluster.local`.
    pub(crate) fn backend(&self, key: &Key, cluster_domain: &str) -> Backend {
        let Service { host, ports } = &self.status.service;
        let usual = format!("{}.{}.svc.", workload(key).name, key.namespace);
        let other = host.clone().filter(|host| host.strip_prefix(&usual) != Some("cluster.local"));
        let host = other.unwrap_or(usual + cluster_domain);
        Backend {
            host,
            port: ports.grpc.or(self.spec.as_ref().and_then(|spec| spec.listener.grpc.port)).unwrap_or(8081),
        }
    }

    pub(crate) fn http_port(&self) -> u16 {
        self.status.service.ports.http.or(self.spec.as_ref().and_then(|spec| spec.listener.http.port)).unwrap_or(8080)
    }
}

/// The Deployment and the Service that the operator makes for a Limitador.
pub(crate) fn workload(limitador: &Key) -> Key {
    limitador.sibling(format!("limitador-{}", limitador.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_in_the_clusters_domain() {
        for (reported, expected) in [
            (None, "limitador-l.n.svc.corp"),
            (Some("limitador-l.n.svc.cluster.local"), "limitador-l.n.svc.corp"),
            (Some("elsewhere.test"), "elsewhere.test"),
        ] {
            let mut limitador = Limitador::default();
            limitador.status.service.host = reported.map(Into::into);
            assert_eq!(limitador.backend(&Key::new("n", "l"), "corp").host, expected);
        }
    }
}
