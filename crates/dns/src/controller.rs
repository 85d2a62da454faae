//! One pass from DNSPolicies to DNSRecords and verdicts.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use statute_object::{Body, Key, Object, Objects, Pass, Write};
use statute_owned::listener::{ListenerInputs, ListenerObjects, ListenerReconciler, ListenerTarget};
use statute_policy::{Cache, Controller, Flags, Policies, PolicyKind, Report, Selection, TopologyCache, Watches};
use statute_status::{ConditionStatus, Gap, MissingRef, Obstacle, Policy};
use statute_topology::Namespace;

use crate::{
    DnsDetails, DnsPolicy, Publication,
    endpoints::Origin,
    evidence::awaited,
    exposure::{Exposure, SetExposure},
    health_check, listeners,
    record::{DnsRecord, RecordSpec},
};

/// Its UID stands for the cluster in load-balanced names.
const KUBE_SYSTEM: &str = "kube-system";

/// Programs dns-operator's DNSRecords.
#[derive(Debug)]
pub struct DnsController(ListenerReconciler);

/// The flags of this controller alone.
#[derive(Debug, clap::Args)]
pub struct DnsFlags {
    /// How long resolvers may keep a Gateway's addresses
    #[arg(long, env = "DNS_DEFAULT_TTL", default_value_t = 60, value_name = "SECONDS")]
    ttl: u32,
    /// How long they may keep the aliases that lead to a region
    #[arg(long, env = "DNS_DEFAULT_LB_TTL", default_value_t = 300, value_name = "SECONDS")]
    lb_ttl: u32,
}

/// What the controller watches.
pub struct DnsCaches {
    flags: DnsFlags,
    grace_period: Duration,
    topology: TopologyCache,
    exposures: Cache<Object<Exposure>>,
    set_exposures: Cache<Object<SetExposure>>,
    records: Cache<Object<DnsRecord>>,
    kube_system: Cache<Object<Namespace>>,
}

impl Controller for DnsController {
    type Kind = DnsPolicy;
    type Flags = DnsFlags;
    type Caches = DnsCaches;

    fn watch(flags: DnsFlags, common: &Flags, watches: &mut Watches) -> DnsCaches {
        DnsCaches {
            flags,
            grace_period: common.grace_period,
            topology: TopologyCache::all_listeners(watches),
            exposures: watches.all(),
            set_exposures: watches.all(),
            records: watches.all(),
            kube_system: watches.some(Selection { name: Some(KUBE_SYSTEM.into()), ..Selection::default() }),
        }
    }

    fn lead(caches: &DnsCaches) -> Self {
        Self(ListenerReconciler::new(caches.grace_period))
    }

    fn reconcile(
        &mut self,
        caches: &DnsCaches,
        policies: Policies<DnsPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<DnsPolicy> {
        let (topology, records) = (caches.topology.current(), caches.records.all());
        let policy_index = topology.policy_index(policies);
        let exposed = listeners::named(&topology).filter(|listener_target| {
            let outcome = policy_index.outcome(&listener_target.scope);
            !caches.addresses(listener_target, outcome.kept().next().map(|kept| &kept.rule.body)).is_empty()
        });
        let inputs =
            ListenerInputs { kind: DnsPolicy::RESOURCE, roster: &policy_index, topology: &topology, stored: &records };
        let program = |objects: &ListenerObjects<'_, _, _>, policy: &_, rule: &_, pass: &mut Pass<'_>| {
            caches.program(objects, policy, rule, pass)
        };
        let exposed: Vec<_> = exposed.collect();
        let (mut verdicts, coverage) = self.0.reconcile(&inputs, &exposed, pass, program);
        health_check::remark(&mut verdicts, &exposed, |listener, publication| {
            caches.addresses(listener, Some(publication))
        });
        Report { verdicts, coverage, details: details(&records) }
    }
}

impl DnsCaches {
    /// Where a listener can be reached. One without routes has nothing to offer.
    fn addresses(&self, listener_target: &ListenerTarget<'_>, publication: Option<&Publication>) -> Vec<String> {
        let (gateway, set) =
            (self.exposures.get(listener_target.site.key()), self.set_exposures.get(listener_target.parent()));
        let gateway = gateway.as_deref().and_then(Object::readable);
        let parent =
            if listener_target.is_of_set() { set.as_deref().and_then(|set| Some(&set.readable()?.0)) } else { gateway };
        let has_routes = parent.is_some_and(|parent| parent.has_routes(listener_target.section()));
        let all = gateway.into_iter().filter(|_| has_routes).flat_map(Exposure::addresses);
        all.filter(|address| publication.is_none_or(|publication| !publication.excludes(address)))
            .map(Into::into)
            .collect()
    }

    fn spec(
        &self,
        listener_target: &ListenerTarget<'_>,
        publication: &Publication,
    ) -> Result<RecordSpec, Arc<Obstacle>> {
        let key = Key::cluster(KUBE_SYSTEM);
        let cluster = self
            .kube_system
            .get(&key)
            .ok_or_else(|| Obstacle::absent(MissingRef::new(Namespace::RESOURCE.kind, &key)))?;
        let origin = Origin { cluster: &cluster.meta.uid, ttl: self.flags.ttl, balancer_ttl: self.flags.lb_ttl };
        let addresses = self.addresses(listener_target, Some(publication));
        let mut addresses: Vec<_> = addresses.iter().map(String::as_str).collect();
        addresses.retain(|address| !publication.cannot_probe(listener_target.hostname, address));
        if addresses.is_empty() {
            return Err(Obstacle::because(
                "the Gateway has only IPv6 addresses, which dns-operator cannot probe; remove healthCheck",
            ));
        }
        Ok(RecordSpec {
            root_host: listener_target.hostname.clone(),
            provider_ref: publication.provider.clone(),
            delegate: publication.delegate,
            health_check: publication.health_check.clone(),
            endpoints: origin.endpoints(
                listener_target.site.key(),
                listener_target.hostname.as_str(),
                &addresses,
                publication.balancing.as_ref(),
            ),
        })
    }

    fn program(
        &self,
        objects: &ListenerObjects<'_, Publication, DnsRecord>,
        policy: &Policy<Publication>,
        publication: &Publication,
        pass: &mut Pass<'_>,
    ) -> Result<Option<Gap>, Arc<Obstacle>> {
        let Some(name) = objects.names.first().filter(|_| self.records.is_installed()) else {
            return Err(Obstacle::absent(MissingRef::definition(DnsRecord::RESOURCE)));
        };
        let spec = self.spec(objects.post, publication)?;
        if let Ok(Some(stored)) = objects.stored(name)
            && stored.readable().is_some_and(|record| record.cannot_become(&spec))
        {
            let write = Write::delete(DnsRecord::RESOURCE, &stored.meta);
            let gap = Gap::absence(format!("{} cannot be changed in place, and is being made again", write.address));
            pass.writes.push(write);
            return Ok(Some(gap));
        }
        match objects.put(name, policy, &spec, |record| record.spec.means(&spec), pass) {
            Ok((address, meta, record)) => awaited(&address, meta.generation, record, &self.records.all()),
            Err(gap) => Ok(Some(gap)),
        }
    }
}

/// By policy, the records that it controls.
fn details(records: &Objects<DnsRecord>) -> BTreeMap<Key, DnsDetails> {
    let mut all: BTreeMap<_, DnsDetails> = BTreeMap::new();
    for (key, stored) in records {
        let Some(owner) = stored.meta.controller().filter(|owner| owner.kind == DnsPolicy::RESOURCE.kind) else {
            continue;
        };
        let details = all.entry(key.sibling(owner.name.clone())).or_default();
        *details.total_records.get_or_insert(0) += 1;
        let Some(DnsRecord { spec, status }) = stored.readable() else { continue };
        for condition in status.conditions.iter().filter(|condition| condition.status != ConditionStatus::True) {
            details.record_conditions.entry(spec.root_host.to_string()).or_default().push(condition.clone());
        }
    }
    all
}
