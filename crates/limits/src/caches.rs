//! What a limit controller is told, and what it watches.

use std::{sync::Arc, time::Duration};

use clap::{ArgAction, Args};
use statute_gateway::{FilterCaches, Filters, ProviderFlags};
use statute_object::{Key, Object};
use statute_policy::{Cache, Deployment, Flags, Selection, Shares, TopologyCache, Waker, Watches};
use statute_probe::{Pod, Replica};
use statute_status::{MissingRef, Obstacle};
use statute_topology::Topology;

use crate::{
    evidence::ReplicaCheck,
    limitador::{self, Limitador, StoredLimitador, workload},
};

/// The flags of a limit controller.
#[derive(Clone, Debug, Args)]
pub struct LimitFlags {
    /// The Limitador object that holds the limits
    #[arg(long, env = "STATUTE_LIMITADOR", default_value = "kuadrant-system/limitador", value_name = "NAMESPACE/NAME")]
    limitador: Key,

    /// The cluster's DNS domain, for the address of Limitador's Service
    #[arg(long, env = "STATUTE_CLUSTER_DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,

    /// Confirm limits by asking Limitador's pods. Turn it off if a mesh or network policy blocks the call
    #[arg(long, env = "STATUTE_VERIFY_LIMITS", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    verify_limits: bool,

    #[command(flatten)]
    providers: ProviderFlags,

    #[command(flatten)]
    shares: Shares,
}

/// What a limit controller watches.
pub struct LimitCaches {
    pub(crate) key: Key,
    pub(crate) cluster_domain: String,
    pub(crate) grace_period: Duration,
    pub(crate) read_only: bool,
    pub(crate) shares: Shares,
    pub(crate) waker: Waker,
    pub(crate) topology: TopologyCache,
    pub(crate) limitador: Cache<StoredLimitador>,
    workload: Workload,
    pub(crate) filters: FilterCaches,
}

enum Workload {
    Pods(Cache<Object<Pod>>),
    Deployment(Cache<Object<Deployment>>),
}

/// What one pass reads.
pub(crate) struct View<'a> {
    pub(crate) caches: &'a LimitCaches,
    pub(crate) topology: Arc<Topology>,
    pub(crate) filters: Filters<'a>,
}

impl LimitCaches {
    pub(crate) fn watch(own: LimitFlags, common: &Flags, watches: &mut Watches) -> Self {
        let key = own.limitador;
        let workload =
            if own.verify_limits {
                Workload::Pods(watches.some(Selection::labelled(
                    &key.namespace,
                    format!("app=limitador,limitador-resource={}", key.name),
                )))
            } else {
                Workload::Deployment(watches.some(Selection::one(&workload(&key))))
            };
        Self {
            grace_period: common.grace_period,
            read_only: common.read_only,
            shares: own.shares,
            cluster_domain: own.cluster_domain,
            waker: watches.waker(),
            topology: TopologyCache::routes(watches),
            limitador: watches.add(limitador::RESOURCE, Selection::one(&key)),
            filters: FilterCaches::watch(own.providers, common, watches),
            workload,
            key,
        }
    }

    /// The object, or why there is none that can be read.
    pub(crate) fn limitador(&self) -> Result<Arc<StoredLimitador>, Arc<Obstacle>> {
        let Some(object) = self.limitador.get(&self.key) else {
            return Err(Obstacle::absent(if self.limitador.is_installed() {
                MissingRef::new(limitador::RESOURCE.kind, &self.key)
            } else {
                MissingRef::definition(limitador::RESOURCE)
            }));
        };
        match &object.0.body {
            Ok(_) => Ok(object),
            Err(error) => Err(Obstacle::because(format!("Limitador {} cannot be read ({error})", self.key))),
        }
    }

    pub(crate) fn replicas(&self, limitador: Option<&Limitador>) -> ReplicaCheck {
        match &self.workload {
            Workload::Pods(pods) => ReplicaCheck::Pods(
                pods.all().values().filter_map(|pod| Replica::of(pod, limitador?.http_port())).collect(),
            ),
            Workload::Deployment(deployments) => {
                let key = workload(&self.key);
                ReplicaCheck::Rollout(Deployment::awaited(&key, deployments.get(&key).as_deref()))
            }
        }
    }
}
