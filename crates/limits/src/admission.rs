//! Which limits Limitador's list has room for.
//!
//! Limitador deletes the counters of an entry that is absent for even one reload. So what is there is evicted only from a
//! namespace that is past its share, or for a Gateway's own policy.

use std::{collections::BTreeMap, sync::Arc};

use statute_policy::{Budget, Claim, Shares};
use statute_status::Mode;

use crate::{LimitEntry, assess::Wanted, entry::LimitId, entry::mode_of};

/// How far the list may pass its budget while the other limit controller has yet to evict what is past a share.
const OVERDRAFT: usize = 20_000;

/// The most bytes of the list's entries of one mode. The operator copies it into a ConfigMap, which holds 1 MiB, and
/// checks no size. Monitor policies have a part of their own, so that they never take a protect policy's room.
pub(crate) fn budget(mode: Mode) -> Budget {
    Budget::of(if mode == Mode::Monitor { 200_000 } else { 800_000 })
}

/// The limits that the list has no room for as they are wanted, and why.
pub(crate) type OverBudget = BTreeMap<LimitId, String>;

/// One limit that is in the list, or should be.
pub(crate) struct Request<'a, 'p> {
    pub(crate) id: &'a LimitId,
    /// Absent for one that is only being kept for now.
    pub(crate) wanted: Option<&'p Wanted>,
    /// Whether it still serves a route only until a Gateway's own limit does. It then takes room, but of nobody's share.
    pub(crate) is_giving_way: bool,
    /// The bytes that it has, and those that it should have.
    pub(crate) held: usize,
    pub(crate) next: usize,
}

/// In the order in which a namespace's claims are admitted, after those of a Gateway's own policies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    OtherKind,
    Held,
    Leftover,
    Growth,
}

/// Whether lists of these sizes are sure to have no namespace past its share.
pub(crate) fn all_fit(sizes: &BTreeMap<Mode, usize>, shares: &Shares) -> bool {
    sizes.iter().all(|(mode, size)| *size <= shares.least(budget(*mode)))
}

/// The limits to evict, and those that do not get what they should have.
pub(crate) fn admit<'a>(
    requests: Vec<Request<'a, '_>>,
    others: &[Arc<LimitEntry>],
    shares: &Shares,
) -> (Vec<&'a LimitId>, OverBudget) {
    let (mut evicted, mut over_budget) = (Vec::new(), OverBudget::new());
    let (monitors, protect): (Vec<_>, _) =
        requests.into_iter().partition(|request| mode_of(&request.id.namespace) == Mode::Monitor);
    for (mode, mut requests) in [(Mode::Protect, protect), (Mode::Monitor, monitors)] {
        requests.sort_by_key(|request| request.wanted.map(|wanted| wanted.source.seniority()));
        let others: Vec<_> = others.iter().filter(|entry| mode_of(&entry.namespace) == mode).collect();
        let mut total =
            others.iter().map(|entry| entry.size()).chain(requests.iter().map(|one| one.held)).sum::<usize>();
        let strangers: usize = others.iter().filter(|one| one.route_namespace().is_none()).map(|one| one.size()).sum();
        // A list that was found larger than we would make it is evidently stored and served.
        let bytes = Some(total).filter(|total| *total > budget(mode).bytes + OVERDRAFT).unwrap_or(budget(mode).bytes);
        let refused =
            shares.refuse(Budget { bytes, room: bytes.saturating_sub(strangers) }, &claims(&requests, &others));
        let ceiling = total.max(budget(mode).bytes + OVERDRAFT);

        let mut growing = Vec::new();
        for (position, request) in requests.iter().enumerate() {
            let lost = [Need::Held, Need::Leftover].into_iter().find_map(|need| refused.get(&(need, position)));
            match lost.or(refused.get(&(Need::Growth, position))) {
                Some(excess) => drop(over_budget.insert(request.id.clone(), excess.to_string())),
                None => growing.push(request),
            }
            if lost.is_some() {
                evicted.push(request.id);
                total -= request.held;
            }
        }
        growing.sort_by_key(|request| request.next > request.held);
        for Request { id, held, next, .. } in growing {
            if total + next - held <= ceiling {
                total = total + next - held;
            } else {
                let cause = format!(
                    "it needs {next} bytes, and the other limit controller has yet to free its part of {bytes}"
                );
                over_budget.insert((*id).clone(), cause);
            }
        }
    }
    (evicted, over_budget)
}

fn claims(requests: &[Request<'_, '_>], others: &[&Arc<LimitEntry>]) -> Vec<Claim<(Need, usize)>> {
    let mut all = Vec::new();
    for (position, entry) in others.iter().enumerate() {
        let Some(namespace) = entry.route_namespace() else { continue };
        let key = (Need::OtherKind, position);
        all.push((true, Claim { key, namespace: namespace.into(), bytes: entry.size(), is_imposed: false }));
    }
    for (position, Request { id, wanted, held, next, .. }) in
        requests.iter().enumerate().filter(|(_, one)| !one.is_giving_way)
    {
        let (namespace, of_gateway) = (id.route_namespace(), wanted.filter(|wanted| wanted.is_gateways));
        let is_imposed = of_gateway.is_some_and(|wanted| *wanted.source.key.namespace != *namespace);
        let kept = if wanted.is_some() { Need::Held } else { Need::Leftover };
        for (need, bytes) in [(kept, *held.min(next)), (Need::Growth, next.saturating_sub(*held))] {
            let claim = || Claim { key: (need, position), namespace: namespace.into(), bytes, is_imposed };
            all.extend((bytes > 0).then(|| (of_gateway.is_none(), claim())));
        }
    }
    all.sort_by_key(|(is_tenants, claim)| (!claim.is_imposed, *is_tenants, claim.key));
    all.into_iter().map(|(_, claim)| claim).collect()
}
