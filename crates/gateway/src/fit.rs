//! Makes one controller's tables for a Gateway fit their budget, at the cost of the namespaces that pass their share.
//!
//! What a route or a policy adds to a table cannot be known ahead: rows are shared, dropped and packed. So claims are
//! estimates, and each namespace's are scaled to what its part of the table is measured to take.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use statute_filter_core::table::MAX_UNPACKED;
use statute_object::Body;
use statute_policy::{Budget, Claim, Excess, Shares};
use statute_status::{Mode, Policy, Scope, Target};
use statute_topology::{Attachment, GatewayNode, Listener, ListenerSet, RouteRule};

/// After this many tries, a namespace that still takes more than it was admitted for loses all.
const ROUNDS: usize = 8;

/// The most bytes of the rows that deny one namespace's refused routes, and as many for its listeners. Its further ones are
/// not listed at all.
const MAX_DENIALS: usize = 20_000;

/// A row without its names and its match.
const ROW: usize = 100;

/// Bytes by namespace.
pub type Usage = BTreeMap<Arc<str>, usize>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    /// A ListenerSet's listener.
    Listener(Target),
    /// Its matches, and what the Gateway's own policies do there.
    Route(Target),
    /// What a name stands for in one namespace: a policy, or an AuthConfig.
    Named(Arc<str>, Arc<str>),
}

/// The lowest is admitted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_tenants: bool,
    mode: Mode,
    age: Timestamp,
}

/// What each route and policy of one Gateway asks of a table. Most tables fit, so they are only listed until one does not.
pub struct Claims {
    /// Each with its bytes, and whether it is imposed.
    items: Vec<(Item, Rank, usize, bool)>,
    denials: Vec<(Item, usize)>,
    on_sets: Vec<(Item, Item)>,
}

/// The same, summed for each item.
struct Summed {
    items: BTreeMap<Item, (Rank, usize, bool)>,
    /// What it takes to deny the requests of each route and listener.
    denials: BTreeMap<Item, usize>,
    /// Each route that is on a ListenerSet's listener, with that listener.
    on_sets: BTreeSet<(Item, Item)>,
}

/// What there is no room for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refused {
    items: BTreeMap<Item, Excess>,
    /// The routes and listeners that there is not even room to list.
    unlisted: BTreeSet<Item>,
}

/// A controller's tables for one Gateway, or something that holds them.
pub trait Measured {
    /// The bytes that they take.
    fn size(&self) -> usize;
    /// Whose those are. It need not add up.
    fn usage(&self) -> Usage;
}

/// Whose share a scope counts against: its route's, or else its listener's.
pub fn namespace_of(scope: &Scope) -> Arc<str> {
    scope.route().or(scope.listener()).map(|target| target.object.namespace.clone()).unwrap_or_default()
}

/// Whether a policy is one of those of a scope's Gateway.
pub fn is_gateways<R>(policy: &Policy<R>, scope: &Scope) -> bool {
    let is_on =
        |gateway: &Target| policy.targets.iter().any(|own| (own.kind, &own.object) == (gateway.kind, &gateway.object));
    scope.gateway().is_some_and(is_on)
}

impl Item {
    /// A Gateway's own listeners are nobody's, and are never refused.
    fn listener(listener: &Listener) -> Option<Self> {
        let (set, _, section) = listener.listener_set()?;
        Some(Self::Listener(Target::new(ListenerSet::RESOURCE.kind, set.clone()).section(section.clone())))
    }

    /// A scope's route, or else its listener.
    fn place(scope: &Scope) -> Option<Self> {
        scope.route().cloned().map(Self::Route).or_else(|| scope.listener().cloned().map(Self::Listener))
    }

    fn namespace(&self) -> &Arc<str> {
        match self {
            Self::Listener(target) | Self::Route(target) => &target.object.namespace,
            Self::Named(namespace, _) => namespace,
        }
    }
}

impl Claims {
    /// Those of a Gateway's routes and ListenerSets, before any policy.
    pub fn new(node: &GatewayNode) -> Self {
        let mut claims = Self { items: Vec::new(), denials: Vec::new(), on_sets: Vec::new() };
        for (item, listener) in node.http_listeners().filter_map(|one| Some((Item::listener(one)?, one))) {
            let bytes = ROW + listener.name.len() + listener.hosts().as_str().len();
            claims.denials.push((item.clone(), bytes));
            claims.add(item, Rank { is_tenants: true, mode: Mode::Protect, age: Timestamp::MAX }, bytes, false);
        }
        node.rules().for_each(|(attachment, rule)| claims.add_rule(attachment, rule));
        claims
    }

    fn add_rule(&mut self, attachment: &Attachment, rule: &RouteRule) {
        let hosts: usize = attachment.hostnames.iter().map(|host| host.as_str().len()).sum();
        let bytes = rule.matches.iter().map(|route_match| {
            let values = route_match.headers.iter().chain(&route_match.query);
            ROW + hosts
                + route_match.path.value.len()
                + values.map(|one| one.name.len() + one.value.len()).sum::<usize>()
        });
        let denials = rule.matches.iter().map(|route_match| ROW + hosts + route_match.path.value.len());
        let route = Item::Route(attachment.target());
        self.denials.push((route.clone(), denials.sum()));
        self.on_sets.extend(Item::listener(&attachment.listener).map(|listener| (route.clone(), listener)));
        let rank = Rank { is_tenants: true, mode: Mode::Protect, age: attachment.age };
        self.add(route, rank, bytes.sum(), false);
    }

    /// Notes what one of the Gateway's own policies does in a scope. `is_imposed` is as in [`Claim`].
    pub fn add_gateways(&mut self, scope: &Scope, bytes: usize, is_imposed: bool) {
        let Some(route) = scope.route() else { return };
        let rank = Rank { is_tenants: false, mode: Mode::Protect, age: Timestamp::MAX };
        self.add(Item::Route(route.clone()), rank, bytes, is_imposed);
    }

    /// Notes what any other does, under the name by which [`Refused::of`] is asked.
    pub fn add_named<R>(&mut self, scope: &Scope, name: &Arc<str>, policy: &Policy<R>, bytes: usize) {
        let rank = Rank { is_tenants: true, mode: policy.mode, age: policy.meta.age() };
        self.add(Item::Named(namespace_of(scope), name.clone()), rank, bytes, false);
        scope.route().into_iter().for_each(|route| self.add(Item::Route(route.clone()), rank, 0, false));
    }

    /// Lays out tables without what is refused, until they fit. Returns them with that, and with their size.
    pub fn fit<T: Measured>(
        self,
        budget: Budget,
        shares: &Shares,
        lay_out: impl Fn(&Refused) -> T,
    ) -> (T, Refused, usize) {
        let measured = |refused: &Refused| {
            let tables = lay_out(refused);
            (tables.size(), tables)
        };
        let is_small = self.items.iter().map(|(.., bytes, _)| bytes).sum::<usize>() <= MAX_UNPACKED;
        match is_small.then(|| measured(&Refused::default())) {
            Some((size, tables)) if size <= budget.room.min(shares.least(budget)) => (tables, Refused::default(), size),
            first => Summed::from(self).fit(budget, shares, first, measured),
        }
    }

    fn add(&mut self, item: Item, rank: Rank, bytes: usize, is_imposed: bool) {
        self.items.push((item, rank, bytes, is_imposed));
    }
}

impl From<Claims> for Summed {
    fn from(Claims { items, denials, on_sets }: Claims) -> Self {
        let mut summed =
            Self { items: BTreeMap::new(), denials: BTreeMap::new(), on_sets: on_sets.into_iter().collect() };
        for (item, rank, bytes, is_imposed) in items {
            let (best, total, imposed) = summed.items.entry(item).or_insert((rank, 0, false));
            *best = Rank { age: best.age.min(rank.age), ..rank.min(*best) };
            (*total, *imposed) = (*total + bytes, *imposed || is_imposed);
        }
        for (item, bytes) in denials {
            *summed.denials.entry(item).or_default() += bytes;
        }
        summed
    }
}

impl Summed {
    /// `first` is what `lay_out` gives with nothing refused, if that has been tried.
    fn fit<T: Measured>(
        &self,
        budget: Budget,
        shares: &Shares,
        mut first: Option<(usize, T)>,
        lay_out: impl Fn(&Refused) -> (usize, T),
    ) -> (T, Refused, usize) {
        let mut claims = self.in_order();
        // Laying out takes time and memory, so what could never be stored is refused unseen.
        let unseen = Shares::default().refuse(Budget::of(MAX_UNPACKED), &claims);
        claims.retain(|claim| !unseen.contains_key(&claim.key));
        let mut refused = self.refused(unseen.clone());
        let mut round = 0;
        loop {
            let (size, tables) = first.take().unwrap_or_else(|| lay_out(&refused));
            if size <= budget.room.min(shares.least(budget)) {
                return (tables, refused, size);
            }
            let usage = if size > budget.room { spread(tables.usage(), size) } else { tables.usage() };
            let admitted = refused.admitted(&claims);
            let is_over = |(namespace, (all, imposed)): (&Arc<str>, &(usize, usize))| {
                all > imposed && usage.get(namespace).is_some_and(|used| *used > shares.most(namespace, budget))
            };
            if (size <= budget.room && !admitted.iter().any(is_over)) || round > 2 * ROUNDS {
                return (tables, refused, size);
            }
            for claim in &mut claims {
                let (all, _) = admitted.get(&claim.namespace).copied().unwrap_or_default();
                let used = usage.get(&claim.namespace).copied().unwrap_or_default();
                claim.bytes = rescaled(claim.bytes, all, used, round);
            }
            let of_refused = usage.iter().filter(|(namespace, _)| !admitted.contains_key(*namespace));
            let room = budget.room.saturating_sub(of_refused.map(|(_, used)| used).sum());
            refused = self
                .refused(shares.refuse(Budget { room, ..budget }, &claims).into_iter().chain(unseen.clone()).collect());
            round += 1;
        }
    }

    fn refused(&self, mut items: BTreeMap<Item, Excess>) -> Refused {
        let mut unlisted = self.past_denials(items.keys().filter(|item| matches!(item, Item::Listener(_))));
        // The filter could take such a route's requests for those on another of its listeners.
        for (route, listener) in self.on_sets.iter().filter(|(_, listener)| unlisted.contains(listener)) {
            let Some(excess) = items.get(listener).cloned() else { continue };
            items.entry(route.clone()).or_insert(excess);
        }
        unlisted.append(&mut self.past_denials(items.keys().filter(|item| matches!(item, Item::Route(_)))));
        Refused { items, unlisted }
    }

    fn past_denials<'a>(&self, refused: impl Iterator<Item = &'a Item>) -> BTreeSet<Item> {
        let (mut spent, mut past) = (Usage::new(), BTreeSet::new());
        for item in refused {
            let spent = spent.entry(item.namespace().clone()).or_default();
            match self.denials.get(item).map(|bytes| *spent + bytes).filter(|total| *total <= MAX_DENIALS) {
                Some(total) => *spent = total,
                None => drop(past.insert(item.clone())),
            }
        }
        past
    }

    /// A listener comes just before the first of its routes.
    fn in_order(&self) -> Vec<Claim<Item>> {
        let mut items = self.items.clone();
        for (route, listener) in &self.on_sets {
            if let Some(((own, ..), (of_route, ..))) = items.get_mut(listener).zip(self.items.get(route)) {
                *own = *of_route.min(own);
            }
        }
        let mut all: Vec<_> = items.into_iter().collect();
        all.sort_by_key(|(_, (rank, ..))| *rank);
        let claim = |(key, (_, bytes, is_imposed)): (Item, _)| Claim {
            namespace: key.namespace().clone(),
            key,
            bytes,
            is_imposed,
        };
        all.into_iter().map(claim).collect()
    }
}

/// Charges the bytes that are nobody's in proportion, so that they do not come off everybody's room alike.
fn spread(mut usage: Usage, size: usize) -> Usage {
    let total = usage.values().sum::<usize>().clamp(1, size.max(1));
    for used in usage.values_mut() {
        *used = (*used * size).div_ceil(total);
    }
    usage
}

/// A claim's size, given that its namespace's admitted ones, `estimated` in all, have been measured as `used`.
///
/// After the first measure it only grows, and by more in each round, so that the search ends.
fn rescaled(bytes: usize, estimated: usize, used: usize, round: usize) -> usize {
    let scaled = (bytes * used).checked_div(estimated).map_or(bytes, |scaled| scaled + 1);
    match round {
        0 => scaled,
        _ if used <= estimated => bytes,
        1..ROUNDS => scaled + (scaled << round) / 256,
        _ => MAX_UNPACKED,
    }
}

impl Refused {
    /// Whether there is room for everything.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Why a scope does not get what a name stands for, if it does not.
    pub fn of(&self, scope: &Scope, name: &Arc<str>) -> Option<&Excess> {
        if self.items.is_empty() {
            return None;
        }
        self.of_place(scope).or_else(|| self.items.get(&Item::Named(namespace_of(scope), name.clone())))
    }

    /// Why a scope's route is left out, if it is, or where it has none, its listener.
    pub fn of_place(&self, scope: &Scope) -> Option<&Excess> {
        self.items.get(&Item::place(scope)?)
    }

    /// Whether that cannot even be listed in order to deny its requests.
    pub fn is_unlisted(&self, scope: &Scope) -> bool {
        Item::place(scope).is_some_and(|place| self.unlisted.contains(&place))
    }

    pub(crate) fn omits_route(&self, attachment: &Attachment) -> bool {
        !self.unlisted.is_empty() && self.unlisted.contains(&Item::Route(attachment.target()))
    }

    pub(crate) fn omits_listener(&self, listener: &Listener) -> bool {
        !self.unlisted.is_empty() && Item::listener(listener).is_some_and(|item| self.unlisted.contains(&item))
    }

    pub(crate) fn has_route(&self, attachment: &Attachment) -> bool {
        !self.items.is_empty() && self.items.contains_key(&Item::Route(attachment.target()))
    }

    /// By namespace, the bytes of the other claims, and of those among them that are imposed.
    fn admitted(&self, claims: &[Claim<Item>]) -> BTreeMap<Arc<str>, (usize, usize)> {
        let mut admitted = BTreeMap::<_, (usize, usize)>::new();
        for claim in claims.iter().filter(|claim| !self.items.contains_key(&claim.key)) {
            let (all, imposed) = admitted.entry(claim.namespace.clone()).or_default();
            *all += claim.bytes;
            *imposed += if claim.is_imposed { claim.bytes } else { 0 };
        }
        admitted
    }
}
