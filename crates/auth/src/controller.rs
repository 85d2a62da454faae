//! One pass from AuthPolicies to AuthConfigs, fragments and verdicts.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ptr,
    sync::Arc,
    time::Duration,
};

use clap::{ArgAction, Args};
use statute_filter_core::backend::login;
use statute_gateway::{Backend, FilterCaches, Filters, Offer, ProviderFlags, Source, tiers::SharedMap};
use statute_object::{Body, Grace, Key, Memo, Meta, Object, Objects, Pass, Write};
use statute_policy::{
    Cache, Controller, Coverage, Deployment, Flags, Policies, Report, Selection, Shares, TopologyCache, Watches,
};
use statute_status::{Evidence, Gap, MissingRef, Obstacle, Part, Replicas};
use statute_topology::{GatewayNode, Topology};

use crate::{
    AuthPolicy, AuthRule,
    authorino::{AuthConfig, Authorino, Secret, written},
    budget::{self, OverBudget},
    config::{Config, KUADRANT},
    decide::{DecisionInputs, Decisions},
    demand::{DemandInputs, Demands, PolicyIndexes},
    evidence::{Progress, ServedConfigs},
    exposure::{self, Exposure},
    secrets::Secrets,
};

/// The flags of this controller alone.
#[derive(Debug, Args)]
pub struct AuthFlags {
    /// The Authorino object. Its namespace holds the AuthConfigs and the Secrets that policies name
    #[arg(long, env = "STATUTE_AUTHORINO", default_value = "kuadrant-system/authorino", value_name = "NAMESPACE/NAME")]
    authorino: Key,

    /// The cluster's DNS domain, for the address of Authorino's Service
    #[arg(long, env = "STATUTE_CLUSTER_DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,

    /// Refuse a Host that the gateway and the filter would read differently: 400 if malformed, 421 if of another TLS listener
    #[arg(long, env = "STATUTE_HOST_GUARD", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    host_guard: bool,

    /// Let a policy use only the Secrets that have the label secrets.statute.kuadrant.io/NAMESPACE=true, for its own namespace
    #[arg(long, env = "STATUTE_CONFINE_SECRETS", default_value_t = false, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    confine_secrets: bool,

    #[command(flatten)]
    providers: ProviderFlags,

    #[command(flatten)]
    shares: Shares,
}

/// What the controller watches.
pub struct AuthCaches {
    namespace: String,
    flags: AuthFlags,
    grace_period: Duration,
    topology: TopologyCache,
    authorino: Cache<Object<Authorino>>,
    deployment: Cache<Object<Deployment>>,
    configs: Cache<Object<AuthConfig>>,
    secrets: Cache<Object<Secret>>,
    filters: FilterCaches,
    tiers: Cache<Object<SharedMap>>,
}

/// Programs Authorino and the gateways' filters.
pub struct AuthController {
    demands: Memo<Key, DemandInputs, Demands>,
    decisions: Memo<Key, DecisionInputs, Decisions>,
    unused: Grace<Key>,
    /// By Gateway, the AuthConfigs that must not change before its filter has caught up.
    frozen: BTreeMap<Key, BTreeSet<Arc<str>>>,
    served: ServedConfigs,
}

/// What one pass reads.
struct View<'a> {
    caches: &'a AuthCaches,
    topology: Arc<Topology>,
    indexes: PolicyIndexes,
    filters: Filters<'a>,
    configs: Arc<Objects<AuthConfig>>,
}

impl Controller for AuthController {
    type Kind = AuthPolicy;
    type Flags = AuthFlags;
    type Caches = AuthCaches;

    fn watch(flags: AuthFlags, common: &Flags, watches: &mut Watches) -> AuthCaches {
        let beside = Selection::within(&flags.authorino.namespace);
        AuthCaches {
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

    fn lead(caches: &AuthCaches) -> Self {
        Self {
            demands: Memo::default(),
            decisions: Memo::default(),
            unused: Grace::new(caches.grace_period),
            frozen: BTreeMap::new(),
            served: ServedConfigs::default(),
        }
    }

    fn objects_to_retiring(caches: &AuthCaches) -> Option<String> {
        caches.filters.objects_to_retiring(&caches.topology.current())
    }

    fn reconcile(
        &mut self,
        caches: &AuthCaches,
        policies: Policies<AuthPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<AuthPolicy> {
        let topology = caches.topology.current();
        let view = View {
            caches,
            indexes: PolicyIndexes::new(policies, &caches.tiers.all(), &topology),
            topology,
            filters: caches.filters.as_seen_by(Source::Auth),
            configs: caches.configs.all(),
        };
        // An unreadable Gateway is still being served, so its filter stays as it is.
        let nodes = view.topology.gateways().filter(|node| node.gateway.body.is_ok());
        let demanded: Vec<_> = nodes.map(|node| (node, self.demand(node, &view))).collect();
        let configs = demanded.iter().flat_map(|(_, demands)| demands.configs.values());
        let over_budget = budget::over_budget(configs.clone(), &caches.flags.shares, pass);
        let rewritten = configs
            .filter(|config| view.stored(&config.name).is_some_and(|stored| written(stored) != Some(config.digest)))
            .map(|config| &config.name)
            .collect();
        let decided: Vec<_> = demanded
            .iter()
            .map(|(node, demands)| (*node, self.decide(node, demands, (&rewritten, &over_budget), &view)))
            .collect();
        view.report_open_routes(&demanded, pass);
        for (node, decisions) in &decided {
            view.filters.room_on(node, &caches.flags.shares).report(node.key(), decisions.size, pass);
        }

        self.frozen.retain(|gateway, _| view.topology.gateway(gateway).is_some_and(|node| view.filters.lags(node)));
        for (node, decisions) in decided.iter().filter(|(_, decisions)| !decisions.frozen.is_empty()) {
            self.frozen.entry(node.key().clone()).or_default().extend(decisions.frozen.iter().cloned());
        }
        let wanted: BTreeMap<_, _> = decided.iter().flat_map(|(_, decisions)| &decisions.wanted).collect();
        let is_frozen = |name| self.frozen.values().any(|frozen| frozen.contains(name));
        let writable = wanted.iter().filter(|(name, _)| caches.configs.is_installed() && !is_frozen(**name));
        pass.writes.extend(writable.filter_map(|(_, config)| view.write(config)));
        let progress: Vec<_> = decided
            .iter()
            .map(|(node, decisions)| Progress {
                decisions,
                filter: view.filters.offer(node, view.offer(node, decisions), pass),
                proxies: view.filters.unserved(node),
                monitors: view.filters.monitors_shed(node),
            })
            .collect();
        view.filters.sweep(&view.topology, pass);
        self.collect(&view, |name| wanted.contains_key(name), pass);

        self.served.observe(&view.configs);
        let deployment = caches.deployment.get(&caches.flags.authorino);
        let rollout = Deployment::awaited(&caches.flags.authorino, deployment.as_deref());
        let scopes = || {
            progress.iter().flat_map(|progress| progress.decisions.scopes.iter().map(move |scope| (scope, progress)))
        };
        let by_outcome: HashMap<_, _> = scopes().map(|found| (Arc::as_ptr(&found.0.outcome), found)).collect();
        let evidence = |part: Part<'_, AuthRule>| {
            let found = by_outcome.get(&ptr::from_ref(part.outcome));
            if let Some(gap) = found.and_then(|(scope, _)| scope.no_room.clone()) {
                return Evidence::everywhere(Some(gap));
            }
            let Some((name, (scope, progress))) = found.and_then(|found| Some((found.0.config.as_ref()?, found)))
            else {
                return Evidence {
                    configuration: Some(Gap::absence("no AuthConfig serves this scope")),
                    ..Evidence::served()
                };
            };
            let address = AuthConfig::RESOURCE.at(view.key(name));
            let own = self.served.awaited(
                &address,
                view.stored(name).map(AsRef::as_ref),
                wanted.get(name).map(|config| config.digest),
                pass.refusal(&address),
                scope.called.as_ref(),
            );
            let behind = Gap::worse(Gap::worse(own.clone(), rollout.clone()), progress.proxies.clone());
            let replicas = behind.map_or(Replicas::Current, Replicas::Behind);
            Evidence { configuration: Gap::worse(own, progress.gap(part.policy.mode)), replicas }
        };
        let outcomes = || scopes().map(|(scope, _)| &scope.outcome);
        self.demands.sweep();
        self.decisions.sweep();
        let coverage = Coverage::of(outcomes().filter(|outcome| outcome.scope().route().is_some()));
        Report::new(view.indexes.valid.verdicts(outcomes(), evidence), coverage)
    }
}

impl AuthController {
    fn demand(&mut self, node: &Arc<GatewayNode>, view: &View<'_>) -> Arc<Demands> {
        let mut inputs = DemandInputs::new(node, &view.indexes);
        let AuthCaches { flags, secrets, .. } = view.caches;
        inputs.has_shim = view.filters.forms(node).has_shim();
        inputs.secrets = Some(Secrets {
            namespace: flags.authorino.namespace.clone(),
            all: secrets.all(),
            are_confined: flags.confine_secrets,
        });
        self.demands.get(node.key(), inputs, |inputs| Demands::new(inputs, &view.indexes))
    }

    fn decide(
        &mut self,
        node: &Arc<GatewayNode>,
        demands: &Arc<Demands>,
        (rewritten, over_budget): (&BTreeSet<&Arc<str>>, &OverBudget),
        view: &View<'_>,
    ) -> Arc<Decisions> {
        let earlier = view.filters.published_tables(node);
        let names = demands.configs.keys().chain(earlier.calls().map(|call| &call.scope));
        let inputs = DecisionInputs {
            node: node.clone(),
            provider: view.filters.order(node),
            is_supported: view.filters.provider(node).is_ok(),
            forms: view.filters.forms(node),
            room: view.filters.room_on(node, &view.caches.flags.shares),
            shares: view.caches.flags.shares.clone(),
            over_budget: over_budget
                .clone()
                .into_iter()
                .filter(|(name, _)| demands.configs.contains_key(name))
                .collect(),
            unfiltered: view.filters.unfiltered(node),
            stored: names.filter_map(|name| Some((name.clone(), view.stored(name)?.clone()))).collect(),
            unreadable_routes: view.topology.unreadable_routes().clone(),
            obstacle: view.obstacle().or_else(|| view.filters.provider(node).err()),
            filter_override: view.filters.filter_override(node),
            confines_secrets: view.caches.flags.confine_secrets,
            host_guard: view.caches.flags.host_guard,
            rewritten: earlier
                .calls()
                .map(|call| &call.scope)
                .filter(|name| rewritten.contains(name))
                .cloned()
                .collect(),
            filter_lags: demands.has_plans && view.filters.lags(node),
            earlier_exports: view.filters.exports(node),
            demands: demands.clone(),
            earlier,
        };
        self.decisions.get(node.key(), inputs, DecisionInputs::decide)
    }

    /// Deletes each AuthConfig a grace period after nothing points to it, since proxies lag.
    fn collect(&mut self, view: &View<'_>, is_wanted: impl Fn(&Arc<str>) -> bool, pass: &mut Pass<'_>) {
        // Kuadrant's filter may point to any of Kuadrant's, in ways that we cannot read.
        let kuadrant_is_gone = view.topology.gateways().all(|node| !view.filters.is_kuadrants(node));
        let is_kuadrants = |meta: &Meta| {
            KUADRANT.into_iter().all(|label| meta.has_label(label))
                && meta.name.len() == 64
                && meta.name.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let ours = view
            .configs
            .values()
            .map(|config| &config.meta)
            .filter(|meta| meta.is_ours() || (kuadrant_is_gone && is_kuadrants(meta)));
        let unwanted: Vec<_> =
            ours.filter(|meta| !is_wanted(&meta.name) && meta.deletion_timestamp.is_none()).collect();
        if !unwanted.is_empty() {
            let in_use = view.filters.in_use(&view.topology);
            for meta in unwanted.into_iter().filter(|meta| !in_use.has_scope(&meta.name)) {
                if !self.unused.lasts(meta.key(), pass) {
                    pass.writes.push(Write::delete(AuthConfig::RESOURCE, meta));
                }
            }
        }
        self.unused.sweep();
    }
}

impl View<'_> {
    fn report_open_routes(&self, demanded: &[(&Arc<GatewayNode>, Arc<Demands>)], pass: &mut Pass<'_>) {
        let gateways = demanded.iter().map(|(node, demands)| Exposure {
            node,
            demands: demands.clone(),
            unsupported: self.filters.provider(node).err(),
            filter_override: self.filters.filter_override(node),
        });
        exposure::report(&exposure::open_rules(gateways, &self.indexes.valid, &self.topology), pass);
    }

    fn key(&self, name: &Arc<str>) -> Key {
        self.caches.flags.authorino.sibling(name.clone())
    }

    fn stored(&self, name: &Arc<str>) -> Option<&Arc<Object<AuthConfig>>> {
        self.configs.get(&self.key(name))
    }

    fn obstacle(&self) -> Option<Arc<Obstacle>> {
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

    fn backend(&self) -> Backend {
        let AuthCaches { flags, authorino, .. } = self.caches;
        let found = authorino.get(&flags.authorino);
        found
            .as_deref()
            .and_then(Object::readable)
            .unwrap_or(&Authorino::default())
            .backend(&flags.authorino, &flags.cluster_domain)
    }

    fn write(&self, config: &Config) -> Option<Write> {
        let stored = self.stored(&config.name);
        let meta =
            || config.meta(stored.map_or_else(|| Meta::ours(&self.key(&config.name)), |stored| stored.meta.clone()));
        match stored {
            Some(stored) if !stored.meta.is_ours() => None,
            Some(stored) if written(stored) == Some(config.digest) => {
                (!config.is_described_by(&stored.meta)).then(|| Write::metadata(AuthConfig::RESOURCE, &meta()))
            }
            _ => {
                let altered = stored.and_then(|stored| stored.readable()?.altered.as_ref());
                Some(Write::put(
                    AuthConfig::RESOURCE,
                    &meta().noting_defaults(&config.spec, altered),
                    "spec",
                    &config.spec,
                ))
            }
        }
    }

    /// Nothing while Kuadrant's filter is still serving and ours would have to deny somewhere.
    fn offer(&self, node: &GatewayNode, decisions: &Decisions) -> Option<Offer> {
        if decisions.provisional && self.filters.is_kuadrants(node) {
            return None;
        }
        let AuthCaches { flags, namespace, .. } = self.caches;
        let login = decisions.has_sessions.then(|| Backend {
            host: format!("{}.{namespace}.svc.{}", login::NAME, flags.cluster_domain),
            port: login::PORT,
        });
        Some(
            Offer::new(decisions.tables.clone(), Some(self.backend()), Arc::new(decisions.exports.clone()))
                .with_login(login),
        )
    }
}
