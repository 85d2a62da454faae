//! The fields that we read of the Limitador object.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use statute_gateway::Backend;
use statute_object::{DecodeError, Key, Meta, Object, Reports, Resource, decode};
use statute_policy::cache::Entry;

use crate::LimitEntry;

pub(crate) const RESOURCE: Resource = Resource::new("limitador.kuadrant.io", "v1alpha1", "Limitador", "limitadors");

/// The object as the cache holds it.
#[derive(PartialEq, Eq)]
pub(crate) struct StoredLimitador(pub(crate) Object<Limitador>);

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(bound = "E: Deserialize<'de>")]
pub(crate) struct Limitador<E = Arc<Listed>> {
    #[serde(default)]
    pub(crate) spec: Option<LimitadorSpec<E>>,
    #[serde(default)]
    pub(crate) status: LimitadorStatus,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", bound = "E: Deserialize<'de>")]
pub(crate) struct LimitadorSpec<E> {
    #[serde(default)]
    limits: Vec<E>,
    #[serde(default)]
    listener: Listener,
    pub(crate) rate_limit_headers: Option<String>,
}

/// An entry of the list. Its text tells the next version what it need not decode, and is what is written back.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) entry: Arc<LimitEntry>,
    pub(crate) json: Box<RawValue>,
}

impl PartialEq for Listed {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry
    }
}

impl Eq for Listed {}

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

impl Entry for StoredLimitador {
    fn decode(meta: Meta, json: &str, previous: Option<&Self>) -> Self {
        let known = previous.and_then(|previous| previous.0.readable()).map_or(&[][..], Limitador::entries);
        let body = Limitador::decode(json, known).map_err(|error| {
            let unplaced = DecodeError { field: String::new(), steps: Vec::new(), cause: error.to_string() };
            let error = decode::<Limitador<LimitEntry>>(json).err().unwrap_or(unplaced);
            tracing::warn!(object = %RESOURCE.at(meta.key()), %error, "cannot decode; what was programmed for it stays");
            error
        });
        Self(Object { meta, body })
    }

    fn version(&self) -> Option<&str> {
        Some(&self.0.meta.resource_version)
    }
}

/// How many items two lists have in common at their start, and then at their end.
pub(crate) fn common_ends<A, B>(one: &[A], other: &[B], is_same: impl Fn(&A, &B) -> bool) -> (usize, usize) {
    let start = one.iter().zip(other).take_while(|(one, other)| is_same(one, other)).count();
    let rest = one.iter().skip(start).rev().zip(other.iter().skip(start).rev());
    (start, rest.take_while(|(one, other)| is_same(one, other)).count())
}

impl Limitador {
    /// The list is sorted, so most edits leave both of its ends as they were.
    fn decode(json: &str, known: &[Arc<Listed>]) -> serde_json::Result<Self> {
        let Limitador::<&RawValue> { spec, status } = serde_json::from_str(json)?;
        let Some(LimitadorSpec { limits, listener, rate_limit_headers }) = spec else {
            return Ok(Self { spec: None, status });
        };
        let (start, end) = common_ends(known, &limits, |known, json| known.json.get() == json.get());
        let mut entries: Vec<_> = known.iter().take(start).cloned().collect();
        for json in limits.iter().take(limits.len() - end).skip(start) {
            entries.push(Arc::new(Listed { entry: serde_json::from_str(json.get())?, json: (*json).to_owned() }));
        }
        entries.extend(known.iter().skip(known.len() - end).cloned());
        Ok(Self { spec: Some(LimitadorSpec { limits: entries, listener, rate_limit_headers }), status })
    }

    pub(crate) fn entries(&self) -> &[Arc<Listed>] {
        self.spec.as_ref().map_or(&[], |spec| &spec.limits)
    }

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
            let mut limitador = Limitador { spec: None, status: LimitadorStatus::default() };
            limitador.status.service.host = reported.map(Into::into);
            assert_eq!(limitador.backend(&Key::new("n", "l"), "corp").host, expected);
        }
    }

    #[test]
    fn a_version_that_is_decoded_with_the_help_of_another_equals_one_that_is_not() {
        let json = |values: &[u8]| {
            let entry =
                |most| format!(r#"{{"namespace":"n","conditions":[],"variables":[],"seconds":1,"max_value":{most}}}"#);
            format!(r#"{{"spec":{{"limits":[{}]}}}}"#, values.iter().map(entry).collect::<Vec<_>>().join(","))
        };
        let lists: [&[u8]; 7] = [&[], &[1], &[1, 1], &[1, 2, 1], &[1, 2, 3], &[1, 3], &[3, 2, 1]];
        for (old, new) in lists.iter().flat_map(|old| lists.map(|new| (old, new))) {
            let known = Limitador::decode(&json(old), &[]).unwrap();
            let found = Limitador::decode(&json(new), known.entries()).unwrap();
            assert_eq!(found, Limitador::decode(&json(new), &[]).unwrap(), "{old:?} to {new:?}");
        }
    }
}
