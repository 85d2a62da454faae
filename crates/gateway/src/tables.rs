//! One controller's actions on one Gateway, in the form of each module that needs them.

use std::{collections::BTreeSet, sync::Arc};

use statute_object::json_size;
use statute_status::Target;
use statute_topology::{Attachment, GatewayNode, Listener, RouteRule};

use crate::{
    Action, Call, Exports, Fragment, Layout, Origin, Provider, Table,
    form::{Form, Forms},
    native::{fragment::packed, table::PackedTable},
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

impl Layout<'_> {
    /// The tables. What `earlier` has for `unreadable` routes stays, since those routes are still being served.
    pub fn tables(
        self,
        mut forms: Forms,
        earlier: &Tables,
        unreadable: &BTreeSet<Target>,
        origin: &dyn Fn(&Call) -> Origin,
    ) -> Tables {
        // Neither form can be made from the other, so a switch would drop such routes.
        if earlier.has_any_of(unreadable) {
            forms.wanted = forms.serving;
        }
        let native =
            forms.include(Form::Native).then(|| self.native_table(earlier.native.as_deref(), unreadable, origin));
        Tables {
            native: native.map(|table| Arc::new(PackedTable::new(&table))),
            shim: forms.include(Form::Shim).then(|| Arc::new(self.table(earlier.shim.as_deref(), unreadable))),
            serving: forms.serving,
        }
    }
}

impl Tables {
    /// The same, with a malformed Host refused on wasm-shim. Statute's own filter does not go by the Host.
    pub fn guarded(self) -> Self {
        Self { shim: self.shim.map(|table| Arc::new(Arc::unwrap_or_clone(table).guarded())), ..self }
    }

    /// Every call.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let native = self.serving_native().into_iter().flat_map(PackedTable::actions).filter_map(Action::call);
        self.serving_shim().into_iter().flat_map(Table::calls).chain(native)
    }

    /// The bytes that they take in a fragment, with its exports if it has any.
    pub fn size(&self, exports: Option<&Exports>) -> usize {
        let plain = exports.map_or(0, json_size);
        match (self.serving_native(), exports) {
            // Packing takes time, so it is done only where it decides.
            (Some(table), Some(exports)) if table.size() + plain > Fragment::BUDGET => {
                table.size() + packed(exports).len()
            }
            (Some(table), _) => table.size() + plain,
            (None, _) => json_size(&self.shim) + plain,
        }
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

    /// The actions for what no route of a listener takes.
    pub fn actions_of_listener(&self, node: &GatewayNode, provider: Provider, listener: &Listener) -> Vec<&Action> {
        let rows = self.serving_shim().into_iter().flat_map(|table| rows_of_listener(table, node, provider, listener));
        let native = self.serving_native().into_iter().flat_map(|table| table.actions_of_listener(&listener.name));
        rows.flat_map(|row| &*row.actions).chain(native).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shim.as_ref().is_none_or(|table| table.is_empty())
            && self.native.as_ref().is_none_or(|table| table.is_empty())
    }

    fn has_any_of(&self, routes: &BTreeSet<Target>) -> bool {
        let in_shim = |route: &Target| self.serving_shim().is_some_and(|table| table.has_route(&route.to_string()));
        routes.iter().any(in_shim)
            || self.serving_native().is_some_and(|table| table.routes_of(routes).next().is_some())
    }

    fn serving_shim(&self) -> Option<&Table> {
        self.shim.as_deref().filter(|_| self.serving == Form::Shim)
    }

    fn serving_native(&self) -> Option<&PackedTable> {
        self.native.as_deref().filter(|_| self.serving == Form::Native)
    }
}

impl From<Arc<Table>> for Tables {
    fn from(table: Arc<Table>) -> Self {
        Self { shim: Some(table), native: None, serving: Form::Shim }
    }
}
