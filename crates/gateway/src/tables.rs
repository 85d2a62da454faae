//! One controller's actions on one Gateway, in the form of each module that needs them.

use std::{collections::BTreeSet, sync::Arc};

use statute_status::Target;
use statute_topology::{Attachment, GatewayNode, Listener, Match, MatchType, RouteRule, ValueMatch};

use crate::{
    Action, Call, Exports, Origin, Provider, Refused, Table,
    form::{Form, Forms},
    native::{action::lifted_with_origin, table::PackedTable},
    rows_of_listener, rows_of_rule,
};

/// A controller's tables for one Gateway. The default has no action.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tables {
    pub(crate) shim: Option<Arc<Table>>,
    pub(crate) native: Option<Arc<PackedTable>>,
    /// The one that the questions below are about.
    pub(crate) serving: Form,
}

/// What each rule and each listener of a Gateway should do.
pub struct Layout<'a> {
    /// The Gateway.
    pub site: &'a GatewayNode,
    /// Whose order of routes to follow.
    pub provider: Provider,
    /// One entry for each of [`GatewayNode::rules`].
    pub rules: Vec<Arc<[Action]>>,
    /// For the requests that no known route of a listener takes, so that a new route is covered from its first.
    pub listeners: Vec<(&'a Listener, Arc<[Action]>)>,
}

impl Layout<'_> {
    /// The tables. What `earlier` has for `unreadable` routes stays, since those routes are still being served.
    ///
    /// Of a route that is `refused`, only the rules that have an action are listed, and those by shorter matches.
    pub fn tables(
        mut self,
        mut forms: Forms,
        earlier: &Tables,
        unreadable: &BTreeSet<Target>,
        refused: &Refused,
        origin: &dyn Fn(&Call) -> Origin,
    ) -> Tables {
        // Neither form can be made from the other, so a switch would drop such routes.
        if earlier.has_any_of(unreadable) {
            forms.wanted = forms.serving;
        }
        let unlisted = self.leave_out(refused);
        let native = forms
            .include(Form::Native)
            .then(|| self.native_table(earlier.native.as_deref(), unreadable, (refused, &unlisted), origin));
        Tables {
            native: native.map(|table| Arc::new(PackedTable::new(&table))),
            shim: forms
                .include(Form::Shim)
                .then(|| Arc::new(self.shim_table(earlier.shim.as_deref(), unreadable, (refused, &unlisted)))),
            serving: forms.serving,
        }
    }
}

impl Tables {
    /// The same, with a malformed Host refused on wasm-shim. Statute's own filter does not go by the Host.
    pub fn guarded(self) -> Self {
        Self { shim: self.shim.map(|table| Arc::new(Arc::unwrap_or_clone(table).guarded())), ..self }
    }

    /// A copy to ask about rules. What it unpacks for that goes with it, and does not stay in a cache.
    pub fn detached(&self) -> Self {
        Self {
            native: self.native.as_ref().map(|table| Arc::new(PackedTable::stored(table.packed().clone()))),
            ..self.clone()
        }
    }

    /// Every call.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let native = self.serving_native().into_iter().flat_map(PackedTable::actions).filter_map(Action::call);
        self.serving_shim().into_iter().flat_map(Table::calls).chain(native)
    }

    /// The bytes that they take in a fragment of format 2.
    pub(crate) fn size(&self, exports: &Exports) -> usize {
        /// Packing takes time, so smaller exports count as they are.
        const SMALL: usize = 50_000;
        let plain = Some(statute_object::json_size(exports)).filter(|size| *size < SMALL);
        self.serving_native().map_or(0, PackedTable::size) + plain.unwrap_or_else(|| exports.packed_size())
    }

    /// The actions that a rule's requests get.
    pub fn actions_of_rule(
        &self,
        node: &GatewayNode,
        provider: Provider,
        attachment: &Attachment,
        rule: &RouteRule,
    ) -> Vec<&Action> {
        let rows =
            self.serving_shim().into_iter().flat_map(|table| rows_of_rule(table, node, provider, attachment, rule));
        let native =
            self.serving_native().into_iter().flat_map(|table| table.actions_of_rule(provider, attachment, rule));
        rows.flat_map(|row| &*row.actions).chain(native).collect()
    }

    /// The calls of limits that a rule has in Statute's own filter, with what it takes to lay them out again.
    pub fn limits_of_rule(&self, attachment: &Attachment, rule: &RouteRule) -> Vec<(Call, Origin)> {
        let actions = self.serving_native().into_iter().flat_map(|table| table.stored_actions(attachment, rule));
        actions.filter_map(|action| lifted_with_origin(action)).collect()
    }

    /// The actions for what no route of a listener takes.
    pub fn actions_of_listener(&self, node: &GatewayNode, provider: Provider, listener: &Listener) -> Vec<&Action> {
        let rows = self.serving_shim().into_iter().flat_map(|table| rows_of_listener(table, node, provider, listener));
        let native = self.serving_native().into_iter().flat_map(|table| table.actions_of_listener(&listener.name));
        rows.flat_map(|row| &*row.actions).chain(native).collect()
    }

    /// Whether no request has an action.
    pub fn is_empty(&self) -> bool {
        self.shim.as_ref().is_none_or(|table| table.is_empty())
            && self.native.as_ref().is_none_or(|table| table.is_empty())
    }

    fn has_any_of(&self, routes: &BTreeSet<Target>) -> bool {
        let in_shim = |route: &Target| self.serving_shim().is_some_and(|table| table.has_route(&route.to_string()));
        routes.iter().any(in_shim)
            || self.serving_native().is_some_and(|table| table.routes_of(routes).next().is_some())
    }

    pub(crate) fn serving_shim(&self) -> Option<&Table> {
        self.shim.as_deref().filter(|_| self.serving == Form::Shim)
    }

    pub(crate) fn serving_native(&self) -> Option<&PackedTable> {
        self.native.as_deref().filter(|_| self.serving == Form::Native)
    }
}

/// The namespace in a name such as `HTTPRoute shop/cart`.
pub(crate) fn namespace_in(route: &str) -> Option<&str> {
    Some(route.split_once(' ')?.1.split_once('/')?.0)
}

/// A short match that takes all the requests of another: its path and method, and that its first header is there.
pub(crate) fn enclosing(route_match: &Match) -> Match {
    let is_there = |header: &ValueMatch| ValueMatch {
        r#type: MatchType::RegularExpression,
        name: header.name.clone(),
        value: ".*".into(),
    };
    let Match { path, method, grpc, headers, .. } = route_match;
    let headers = headers.first().map(is_there).into_iter().collect();
    Match { path: path.clone(), method: method.clone(), grpc: grpc.clone(), headers, query: Vec::new() }
}

impl From<Arc<Table>> for Tables {
    fn from(table: Arc<Table>) -> Self {
        Self { shim: Some(table), native: None, serving: Form::Shim }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use statute_object::{Digest, Store};
    use statute_topology::{Inventory, Topology};

    use super::*;
    use crate::{Exported, Fragment, Service};

    const NATIVE: Forms = Forms { serving: Form::Native, wanted: Form::Native };

    fn topology(routes: impl Iterator<Item = (usize, Value)>) -> Topology {
        let mut store = Store::default();
        let listener = json!({"name": "web", "port": 80, "protocol": "HTTP"});
        let spec = json!({"gatewayClassName": "c", "listeners": [listener]});
        store.put("Gateway", &json!({"metadata": {"namespace": "shop", "name": "gw"}, "spec": spec})).unwrap();
        for (number, rules) in routes {
            let name = format!("service-{}", Digest::of(&number).short());
            let spec =
                json!({"parentRefs": [{"name": "gw"}], "hostnames": [format!("{name}.example.com")], "rules": rules});
            store.put("HTTPRoute", &json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec})).unwrap();
        }
        Topology::new(&Inventory { gateways: store.objects(), http_routes: store.objects(), ..Inventory::default() })
    }

    /// Each route has an AuthConfig of its own.
    fn tables(topology: &Topology, forms: Forms, earlier: &Tables) -> (Tables, Exports) {
        let (site, mut exports) = (topology.gateways().next().unwrap(), Exports::default());
        let rules = site.rules().map(|(attachment, rule)| {
            let config: Arc<str> = format!("statute-{}", Digest::of(&attachment.key)).into();
            exports.set(
                &attachment.scope(&site.target, rule),
                Some(Exported { config: Some(config.clone()), ..Exported::default() }),
            );
            [Action::Call(Call::new(Service::Auth, config))].into()
        });
        let layout = Layout { site, provider: Provider::EnvoyGateway, rules: rules.collect(), listeners: Vec::new() };
        let origin = |call: &Call| Origin {
            policies: vec![format!("shop/{}", Digest::of(call).short())],
            headers: Vec::new(),
            ..Origin::default()
        };
        (layout.tables(forms, earlier, topology.unreadable_routes(), &Refused::default(), &origin), exports)
    }

    fn sound(number: usize) -> (usize, Value) {
        (number, json!([{"matches": [{"path": {"value": format!("/api/{number}")}}]}]))
    }

    #[test]
    fn ten_thousand_routes_with_their_own_auth_fit_a_fragment() {
        let (tables, exports) = tables(&topology((0..10_000).map(sound)), NATIVE, &Tables::default());
        assert_eq!(tables.calls().count(), 10_000);
        assert!(tables.size(&exports) < Fragment::BUDGET, "{}", tables.size(&exports));
    }

    #[test]
    fn a_route_that_cannot_be_read_keeps_its_auth_and_holds_up_a_switch() {
        let (earlier, _) = tables(&topology((0..2).map(sound)), NATIVE, &Tables::default());
        let damaged = topology([sound(0), (1, json!("no list"))].into_iter());
        let (now, _) = tables(&damaged, Forms { wanted: Form::Shim, ..NATIVE }, &earlier);
        let configs = |tables: &Tables| tables.calls().map(|call| call.scope.clone()).collect::<BTreeSet<_>>();
        assert_eq!((configs(&now), now.shim.is_some()), (configs(&earlier), false));
        assert_eq!(tables(&damaged, NATIVE, &now).0, now);
    }
}
