//! One pass from TLSPolicies to Certificates and verdicts.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use statute_object::{Address, Body, Grace, Key, Meta, Object, Pass, Reports};
use statute_owned::listener::{ListenerInputs, ListenerReconciler};
use statute_policy::{Cache, Controller, Flags, NoFlags, Policies, PolicyKind, Report, TopologyCache, Watches};
use statute_status::{Gap, MissingRef, Obstacle, Policy};
use statute_topology::Hostname;

use crate::{
    Template, TlsPolicy,
    certificate::{Certificate, ClusterIssuer, Issuer},
    listeners,
    secrets::Secrets,
};

/// Programs cert-manager's Certificates.
#[derive(Debug)]
pub struct TlsController {
    listeners: ListenerReconciler,
    /// By Secret and hostname, how long a shared Certificate has had a name that no policy asks for.
    unclaimed: Grace<(Key, Hostname)>,
}

/// What the controller watches.
pub struct TlsCaches {
    grace_period: Duration,
    topology: TopologyCache,
    certificates: Cache<Object<Certificate>>,
    issuers: Cache<Object<Issuer>>,
    cluster_issuers: Cache<Object<ClusterIssuer>>,
}

impl Controller for TlsController {
    type Kind = TlsPolicy;
    type Flags = NoFlags;
    type Caches = TlsCaches;

    fn watch(_: NoFlags, common: &Flags, watches: &mut Watches) -> TlsCaches {
        TlsCaches {
            grace_period: common.grace_period,
            topology: TopologyCache::all_listeners(watches),
            certificates: watches.all(),
            issuers: watches.all(),
            cluster_issuers: watches.all(),
        }
    }

    fn lead(caches: &TlsCaches) -> Self {
        Self { listeners: ListenerReconciler::new(caches.grace_period), unclaimed: Grace::new(caches.grace_period) }
    }

    fn reconcile(
        &mut self,
        caches: &TlsCaches,
        policies: Policies<TlsPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<TlsPolicy> {
        let topology = caches.topology.current();
        let policy_index = topology.policy_index(policies);
        let certificates = caches.certificates.all();
        let inputs = ListenerInputs {
            kind: TlsPolicy::RESOURCE,
            roster: &policy_index,
            topology: &topology,
            stored: &certificates,
        };
        let is_in_grace = |secret: &Key, name: &Hostname| self.unclaimed.lasts((secret.clone(), name.clone()), pass);
        let (secrets, listeners) = Secrets::new(&topology, &policy_index, &certificates, is_in_grace);
        self.unclaimed.sweep();
        let mut gaps = BTreeMap::new();
        let (verdicts, coverage) =
            self.listeners.reconcile(&inputs, &listeners, pass, |objects, policy, template, pass| {
                let listener = objects.post;
                let clash = || {
                    listeners::filled_by_another(listener, &certificates)
                        .filter(|_| policy.key.namespace != listener.parent().namespace)
                };
                secrets.obstacle(listener, policy).or_else(clash).map_or(Ok(()), Err)?;
                let (trouble, mut worst) = (caches.issuer(policy, template)?, None);
                for (name, secret) in objects.names.iter().zip(&listener.parts) {
                    let key = listener.parent().sibling(*secret);
                    let spec = template.for_secret(secret, secrets.names(&key));
                    let stored = objects.put(name, policy, &spec, |found| found.spec.means(&spec), pass);
                    let gap = stored.map_or_else(Some, |(address, meta, found)| {
                        awaited(&address, meta.generation, found, trouble.as_deref())
                    });
                    worst = Gap::worse(worst, gap.clone());
                    gaps.insert(key, gap);
                }
                secrets.borrowed(listener).iter().try_fold(worst, |worst, key| {
                    let blocked = || Obstacle::because(format!("the listener that fills the Secret {key} is blocked"));
                    Ok(Gap::worse(worst, gaps.get(key).ok_or_else(blocked)?.clone()))
                })
            });
        Report::new(verdicts, coverage)
    }
}

/// A Certificate has no `observedGeneration` of its own. Each condition carries one.
fn awaited(address: &Address, generation: i64, certificate: &Certificate, issuer_trouble: Option<&str>) -> Option<Gap> {
    let current = |r#type| certificate.status.conditions.current(r#type, generation);
    // The reason of a failure is the request's, which its issuer or approver words freely.
    let message = match (current("Ready"), current("Issuing").filter(|issuing| !issuing.holds())) {
        // A renewal that fails leaves a valid certificate in place.
        (Some(ready), _) if ready.holds() => return None,
        (_, Some(failed)) => return Some(Gap::absence(format!("{address} says {failed}")).refused()),
        (Some(ready), None) => format!("{address} says {ready}"),
        (None, None) => format!("waiting for cert-manager to report on {address}"),
    };
    Some(Gap::absence(issuer_trouble.map_or(message.clone(), |trouble| format!("{trouble}; {message}"))))
}

impl TlsCaches {
    /// What keeps a policy's issuer from being used, or else what is wrong with it, if anything.
    fn issuer(&self, policy: &Policy<Template>, template: &Template) -> Result<Option<String>, Arc<Obstacle>> {
        if !self.certificates.is_installed() {
            return Err(Obstacle::absent(MissingRef::definition(Certificate::RESOURCE)));
        }
        let reference = template.issuer();
        if reference.is_external() {
            return Ok(None);
        }
        let not_ready = |conditions: Option<&Reports>, meta: &Meta| match conditions
            .and_then(|conditions| conditions.current("Ready", meta.generation))
        {
            Some(ready) if ready.holds() => None,
            Some(ready) => Some(format!("{} {} says {ready}", reference.kind(), meta.key())),
            None => Some(format!("{} {} is not ready yet", reference.kind(), meta.key())),
        };
        let name = reference.name.as_str();
        let (key, found) = if reference.kind() == ClusterIssuer::RESOURCE.kind {
            let key = Key::cluster(name);
            (
                key.clone(),
                self.cluster_issuers
                    .get(&key)
                    .map(|found| not_ready(found.readable().map(|body| &body.0.status.conditions), &found.meta)),
            )
        } else {
            let key = policy.key.sibling(name);
            (
                key.clone(),
                self.issuers
                    .get(&key)
                    .map(|found| not_ready(found.readable().map(|body| &body.status.conditions), &found.meta)),
            )
        };
        found.ok_or_else(|| Obstacle::absent(MissingRef::new(reference.kind(), &key)))
    }
}
