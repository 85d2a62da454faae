//! The limits' share of one Gateway's filter, within the size that a fragment may have.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use statute_gateway::{
    Action, Call, Claims, Exports, Forms, Layout, Measured, Origin, Provider, Refused, Room, Tables, Usage, is_gateways,
};
use statute_policy::{Excess, Shares};
use statute_status::{Mode, Scope, Target};
use statute_topology::GatewayNode;

use crate::{Assessment, assess::LimitPolicy, entry::LimitId, handover};

/// All that a [`Share`] depends on.
#[derive(PartialEq)]
pub(crate) struct ShareInputs {
    pub(crate) node: Arc<GatewayNode>,
    pub(crate) provider: Provider,
    pub(crate) forms: Forms,
    pub(crate) assessment: Arc<Assessment>,
    pub(crate) room: Room,
    pub(crate) shares: Shares,
    /// The limits that Limitador lacks. The filter does not refer to them.
    pub(crate) absent: BTreeSet<LimitId>,
    /// Those that some replica may lack, while a scope that would get one may keep the limits that it has.
    pub(crate) uncounted: BTreeSet<LimitId>,
    pub(crate) unreadable_routes: BTreeSet<Target>,
    /// What is published, if there are such limits, or unreadable routes whose rows must be taken from it.
    pub(crate) earlier: Tables,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Share {
    pub(crate) tables: Tables,
    pub(crate) size: usize,
    pub(crate) refused: Refused,
    /// By position, the scopes that keep their earlier limits, each with the new ones that it waits for.
    pub(crate) waiting: BTreeMap<usize, Vec<LimitId>>,
}

/// What the scopes that are waiting do meanwhile.
#[derive(Default)]
struct Meanwhile {
    actions: HashMap<usize, Arc<[Action]>>,
    origins: HashMap<Call, Origin>,
}

struct Attempt<'a> {
    inputs: &'a ShareInputs,
    tables: Tables,
}

impl Measured for Attempt<'_> {
    fn size(&self) -> usize {
        self.inputs.room.place(&self.inputs.node, &self.tables, &Exports::default()).size()
    }

    fn usage(&self) -> Usage {
        self.inputs.room.place(&self.inputs.node, &self.tables, &Exports::default()).usage()
    }
}

fn refusal<'a>(refused: &'a Refused, scope: &Scope, policy: &LimitPolicy) -> Option<&'a Excess> {
    if refused.is_empty() { None } else { refused.of(scope, &policy.key.to_string().into()) }
}

impl Share {
    /// Why a policy's limits are left out in a scope, if they are.
    pub(crate) fn refusal(&self, scope: &Scope, policy: &LimitPolicy) -> Option<&Excess> {
        refusal(&self.refused, scope, policy)
    }
}

impl ShareInputs {
    /// A namespace that is past its share loses its monitor policies, and then its newest.
    pub(crate) fn share(&self) -> Share {
        let (waiting, meanwhile) = self.handover();
        let lay_out = |refused: &Refused| Attempt { inputs: self, tables: self.tables(refused, &meanwhile) };
        let (Attempt { tables, .. }, refused, size) = self.claims().fit(self.room.budget(), &self.shares, lay_out);
        Share { tables, size, refused, waiting }
    }

    fn handover(&self) -> (BTreeMap<usize, Vec<LimitId>>, Meanwhile) {
        let (mut waiting, mut meanwhile) = (BTreeMap::new(), Meanwhile::default());
        let earlier = self.earlier.detached();
        let scopes =
            self.node.rules().zip(&self.assessment.scopes).enumerate().take_while(|_| !self.uncounted.is_empty());
        for (position, ((attachment, rule), assessed)) in scopes {
            let old = earlier.limits_of_rule(attachment, rule);
            let awaited = handover::awaited(
                old.iter().map(|(call, _)| call),
                assessed.calls.iter().map(|(_, call)| call),
                &self.uncounted,
            );
            if !awaited.is_empty() {
                waiting.insert(position, awaited);
                meanwhile.actions.insert(position, old.iter().map(|(call, _)| Action::Call(call.clone())).collect());
                meanwhile.origins.extend(old);
            }
        }
        (waiting, meanwhile)
    }

    fn claims(&self) -> Claims {
        let (mut claims, mut sizes) = (Claims::new(&self.node), HashMap::new());
        for ((attachment, rule), assessed) in self.node.rules().zip(&self.assessment.scopes) {
            let Some(scope) = assessed.scope() else { continue };
            for (source, call) in &*assessed.calls {
                // Statute's filter holds a call once, and wasm-shim's once for each match.
                let mut is_new = false;
                let size = *sizes.entry(std::ptr::from_ref(call)).or_insert_with(|| {
                    is_new = true;
                    self.without_absent(call.clone()).as_ref().and_then(Action::call).map_or(0, Call::size)
                });
                let bytes = size * if self.forms.has_shim() { rule.matches.len() } else { is_new.into() };
                if is_gateways(source, scope) && source.mode == Mode::Protect {
                    claims.add_gateways(scope, bytes, source.key.namespace != attachment.key.namespace);
                } else {
                    claims.add_named(scope, &source.key.to_string().into(), source, bytes);
                }
            }
        }
        claims
    }

    fn tables(&self, refused: &Refused, meanwhile: &Meanwhile) -> Tables {
        let mut known = HashMap::<_, Arc<[Action]>>::new();
        let actions = self.assessment.scopes.iter().enumerate().map(|(position, assessed)| {
            let is_admitted = |source| assessed.scope().is_some_and(|scope| refusal(refused, scope, source).is_none());
            if let Some(earlier) = meanwhile
                .actions
                .get(&position)
                .filter(|_| assessed.calls.iter().all(|(source, _)| is_admitted(source)))
            {
                return earlier.clone();
            }
            let admitted = assessed.calls.iter().filter(|(source, _)| is_admitted(source));
            let addresses: Vec<_> = admitted.clone().map(std::ptr::from_ref).collect();
            let actions = || admitted.filter_map(|(_, call)| self.without_absent(call.clone())).collect();
            known.entry(addresses).or_insert_with(actions).clone()
        });
        let layout =
            Layout { site: &self.node, provider: self.provider, rules: actions.collect(), listeners: Vec::new() };
        let origin = |call: &Call| meanwhile.origins.get(call).cloned().unwrap_or_else(|| self.assessment.origin(call));
        layout.tables(self.forms, &self.earlier, &self.unreadable_routes, refused, &origin)
    }

    fn without_absent(&self, mut action: Call) -> Option<Action> {
        if !self.absent.is_empty() {
            let is_there = |item: &_| LimitId::of(&action.scope, item).is_none_or(|id| !self.absent.contains(&id));
            action.conditional_data = action.conditional_data.into_iter().filter(is_there).collect();
        }
        (!action.conditional_data.is_empty()).then_some(Action::Call(action))
    }
}
