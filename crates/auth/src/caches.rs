//! What the controller is told, and what it watches.

use std::{sync::Arc, time::Duration};

use clap::{ArgAction, Args};
use statute_filter_core::backend::login;
use statute_gateway::{Backend, FilterCaches, Filters, Offer, ProviderFlags, tiers::SharedMap};
use statute_object::{Body, Key, Meta, Object};
use statute_policy::{Cache, Deployment, Flags, Selection, Shares, TopologyCache, Watches};
use statute_status::{MissingRef, Obstacle};
use statute_topology::{GatewayNode, Topology};

use crate::{
    auth_config::AuthConfig,
    authorino::Authorino,
    config::grants_of,
    decide::Decisions,
    secrets::{Secret, is_granted},
};

/// The flags of this controller alone.
#[derive(Debug, Args)]
pub struct AuthFlags {
    /// The Authorino object. Its namespace holds the AuthConfigs and the Secrets that policies name
    #[arg(long, env = "STATUTE_AUTHORINO", default_value = "kuadrant-system/authorino", value_name = "NAMESPACE/NAME")]
    pub(crate) authorino: Key,

    /// The cluster's DNS domain, for the address of Authorino's Service
    #[arg(long, env = "STATUTE_CLUSTER_DOMAIN", default_value = "cluster.local")]
    pub(crate) cluster_domain: String,

    /// Refuse a Host that the gateway and the filter would read differently: 400 if malformed, 421 if of another TLS listener
    #[arg(long, env = "STATUTE_HOST_GUARD", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(crate) host_guard: bool,

    /// Let a policy use only the Secrets that have the label secrets.statute.kuadrant.io/NAMESPACE=true, for its own namespace
    #[arg(long, env = "STATUTE_CONFINE_SECRETS", default_value_t = false, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(crate) confine_secrets: bool,

    #[command(flatten)]
    pub(crate) providers: ProviderFlags,

    #[command(flatten)]
    pub(crate) shares: Shares,
}

/// What the controller watches.
pub struct AuthCaches {
    pub(crate) namespace: String,
    pub(crate) flags: AuthFlags,
    pub(crate) grace_period: Duration,
    pub(crate) topology: TopologyCache,
    pub(crate) authorino: Cache<Object<Authorino>>,
    pub(crate) deployment: Cache<Object<Deployment>>,
    pub(crate) configs: Cache<Object<AuthConfig>>,
    pub(crate) secrets: Cache<Object<Secret>>,
    pub(crate) filters: FilterCaches,
    pub(crate) tiers: Cache<Object<SharedMap>>,
}

impl AuthCaches {
    pub(crate) fn watch(flags: AuthFlags, common: &Flags, watches: &mut Watches) -> Self {
        let beside = Selection::within(&flags.authorino.namespace);
        Self {
            namespace: common.namespace.clone(),
            grace_period: common.grace_period,
            topology: TopologyCache::routes(watches),
            authorino: watches.some(Selection::one(&flags.authorino)),
            deployment: watches.some(Selection::one(&flags.authorino)),
            configs: watches.some(beside.clone()),
            secrets: watches.some(beside),
            tiers: watches.some(Selection::within(&common.namespace)),
            filters: FilterCaches::watch(flags.providers.clone(), common, watches),
            flags,
        }
    }
}

/// What one pass reads.
pub(crate) struct View<'a> {
    pub(crate) caches: &'a AuthCaches,
    pub(crate) topology: Arc<Topology>,
    pub(crate) filters: Filters<'a>,
}

impl View<'_> {
    pub(crate) fn obstacle(&self) -> Option<Arc<Obstacle>> {
        let AuthCaches { flags, authorino, configs, .. } = self.caches;
        let definitions =
            [(authorino.is_installed(), Authorino::RESOURCE), (configs.is_installed(), AuthConfig::RESOURCE)];
        if let Some((_, resource)) = definitions.into_iter().find(|(installed, _)| !installed) {
            return Some(Obstacle::absent(MissingRef::definition(resource)));
        }
        let Some(found) = authorino.get(&flags.authorino) else {
            return Some(Obstacle::absent(MissingRef::new(Authorino::RESOURCE.kind, &flags.authorino)));
        };
        let cause = format!(
            "Authorino {} has spec.listener.tls enabled, which the gateway's filter does not speak",
            flags.authorino
        );
        found.readable().is_some_and(Authorino::needs_tls).then(|| Obstacle::because(cause))
    }

    /// Whether a stored AuthConfig names a Secret whose grant has been taken away since.
    pub(crate) fn is_revoked(&self, config: &Meta) -> bool {
        let AuthCaches { flags, secrets, .. } = self.caches;
        let is_withheld = |Key { namespace, name }| {
            secrets.get(&flags.authorino.sibling(name)).is_some_and(|secret| !is_granted(&secret, &namespace))
        };
        flags.confine_secrets && grants_of(config).any(is_withheld)
    }

    fn backend(&self) -> Backend {
        let AuthCaches { flags, authorino, .. } = self.caches;
        let found = authorino.get(&flags.authorino);
        found
            .as_deref()
            .and_then(Object::readable)
            .unwrap_or(&Authorino::default())
            .backend(&flags.authorino, &flags.cluster_domain)
    }

    /// Nothing while only Kuadrant's filter is serving and ours would have to deny somewhere.
    pub(crate) fn offer(&self, node: &GatewayNode, decisions: &Decisions) -> Option<Offer> {
        if decisions.provisional && self.filters.is_kuadrants_alone(node) {
            return None;
        }
        let AuthCaches { flags, namespace, .. } = self.caches;
        let login = decisions.has_sessions.then(|| Backend {
            host: format!("{}.{namespace}.svc.{}", login::NAME, flags.cluster_domain),
            port: login::PORT,
        });
        Some(Offer::new(decisions.tables.clone(), Some(self.backend()), decisions.exports.clone()).with_login(login))
    }
}
