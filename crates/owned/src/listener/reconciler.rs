//! Decides which policy owns each object, and when an object is deleted.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use statute_object::{Grace, Key, Meta, Pass, Write};
use statute_policy::Coverage;
use statute_status::{Evidence, Gap, Obstacle, Part, Policy, PolicyIndex, Verdicts};

use super::{
    ListenerInputs, ListenerObjects, ListenerResource, ListenerTarget,
    naming::{self, LISTENER, Placed},
    objects::foreign_policy,
};

/// Judges policies as if each listener's objects were confirmed at once.
pub fn judge<R>(policy_index: &PolicyIndex<R>, listener_targets: &[ListenerTarget<'_>]) -> Verdicts<R> {
    let outcomes: Vec<_> =
        listener_targets.iter().map(|listener_target| policy_index.outcome(&listener_target.scope).into()).collect();
    policy_index.verdicts(&outcomes, |_| Evidence::confirmed())
}

/// Decides who has each object, and when one goes.
#[derive(Debug)]
pub struct ListenerReconciler {
    vanished: Grace<Key>,
}

impl ListenerReconciler {
    /// Objects will outlive their listeners by `grace_period`.
    pub fn new(grace_period: Duration) -> Self {
        Self { vanished: Grace::new(grace_period) }
    }

    /// One pass. `program` plans a listener's objects for the policy in effect and its one rule, and returns what is
    /// lacking before they are live, or what blocks the policy.
    pub fn reconcile<R, W: ListenerResource>(
        &mut self,
        inputs: &ListenerInputs<'_, R, W>,
        listener_targets: &[ListenerTarget<'_>],
        pass: &mut Pass<'_>,
        mut program: impl FnMut(
            &ListenerObjects<'_, R, W>,
            &Policy<R>,
            &R,
            &mut Pass<'_>,
        ) -> Result<Option<Gap>, Arc<Obstacle>>,
    ) -> (Verdicts<R>, Coverage) {
        let policy_index = inputs.roster;
        let (mut reached, mut outcomes) = (Vec::new(), Vec::new());
        for listener in listener_targets {
            let outcome = policy_index.outcome(&listener.scope);
            let policy = outcome.kept().next().map(|kept| kept.source.key.clone());
            match policy.as_ref().map(|policy| if W::IS_BESIDE_POLICY { policy } else { listener.parent() }) {
                Some(beside) => reached.push(Placed { listener, namespace: beside.namespace.clone() }),
                None => outcomes.push(Arc::new(outcome)),
            }
        }
        let (mut gaps, mut wanted) = (HashMap::new(), BTreeSet::new());
        for (Placed { listener: listener_target, .. }, names) in
            reached.iter().zip(naming::assign(&reached, inputs.stored))
        {
            wanted.extend(names.iter().cloned());
            let objects = ListenerObjects { post: listener_target, names, inputs };
            let mut outcome = policy_index.outcome(&listener_target.scope);
            let blocker = objects.last_owners().find_map(|last_owner| self.holds_back(last_owner, &objects, pass));
            let result = outcome
                .kept()
                .next()
                .map(|kept| blocker.map_or_else(|| program(&objects, kept.source, &kept.rule.body, pass), Err));
            // What another namespace's policy has made serves until this one's can.
            if matches!(result, Some(Err(_))) || !objects.are_taken_up() {
                wanted.extend(objects.claimed().map(Meta::key));
            }
            match result.transpose() {
                Ok(gap) => drop(gaps.insert(listener_target.scope.path(), gap.flatten())),
                Err(obstacle) => {
                    outcome.block(|_| Some(obstacle.clone()));
                    objects.hold(pass);
                }
            }
            outcomes.push(Arc::new(outcome));
        }
        for meta in inputs.stored.iter().filter(|(key, _)| !wanted.contains(key)).map(|(_, stored)| &stored.meta) {
            // The label alone could have been copied to a user's own object.
            let is_ours =
                meta.is_ours() && meta.annotations.contains_key(LISTENER) && meta.deletion_timestamp.is_none();
            if is_ours && !self.stays(meta, inputs, pass) {
                pass.writes.push(Write::delete(W::RESOURCE, meta));
            }
        }
        self.vanished.sweep();
        let evidence = |part: Part<'_, R>| Evidence {
            configuration: gaps.get(part.outcome.scope().path()).cloned().flatten(),
            ..Evidence::confirmed()
        };
        (policy_index.verdicts(&outcomes, evidence), Coverage::of(&outcomes))
    }

    /// Why a listener's objects must stay as `last_owner` left them, if they must. A mistake in its spec or in its target's name
    /// would otherwise have them changed twice: once for the next policy, and once when it is mended.
    fn holds_back<R, W: ListenerResource>(
        &mut self,
        last_owner: &Policy<R>,
        objects: &ListenerObjects<'_, R, W>,
        pass: &mut Pass<'_>,
    ) -> Option<Arc<Obstacle>> {
        let lost_its_target = last_owner.targets.iter().any(|target| !objects.inputs.topology.contains(target))
            && objects.claimants().all(|policy| policy.key != last_owner.key);
        let cause = match &last_owner.rules {
            Err(_) => "which is invalid",
            Ok(_) if lost_its_target && self.vanished.lasts(objects.names.first()?.clone(), pass) => {
                "whose target is missing, for the grace period"
            }
            Ok(_) => return None,
        };
        Some(Obstacle::because(format!("the listener's {} stays with {}, {cause}", W::RESOURCE.kind, last_owner.key)))
    }

    /// Whether an object that no policy asks for stays: it does while its policy is invalid or its listener unreadable,
    /// and for the grace period once its listener has vanished.
    fn stays<R, W>(&mut self, object: &Meta, inputs: &ListenerInputs<'_, R, W>, pass: &mut Pass<'_>) -> bool {
        let is_owner = |policy: &&Arc<Policy<R>>| {
            let mut owners = object.owner_references.iter().map(|owner| &*owner.uid).chain(foreign_policy(object));
            policy.meta.deletion_timestamp.is_none() && owners.any(|owner| *owner == *policy.meta.uid)
        };
        let mut owners = inputs.roster.by_name().filter(is_owner).peekable();
        owners.peek().is_some()
            && (naming::parent_of(object).is_some_and(|parent| inputs.topology.is_unreadable(&parent))
                || owners.any(|owner| owner.rules.is_err())
                || self.vanished.lasts(object.key(), pass))
    }
}
