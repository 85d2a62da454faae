//! The room that one controller's tables have in a Gateway's fragment and filter, and what they take of it.

use std::sync::Arc;

use statute_object::{Key, Pass, json_size, stored_size};
use statute_policy::Budget;
use statute_topology::GatewayNode;

use crate::{
    Config, Exports, Fragment, Measured, Settings, Source, Table, Tables, Usage, form::Form, fragment,
    native::table::PackedTable,
};

/// The most that auth may take of wasm-shim's filter, so that some is left for limits.
const SHIM_AUTH: usize = 1_200_000;

/// What limits on requests leave for limits on tokens.
const TOKEN_RESERVE: usize = 50_000;

/// One controller's room on one Gateway.
///
/// Each source has a fixed part of the filter, so that one namespace's auth never takes the room of another's limits. On
/// wasm-shim that holds only if shares are set, so that no filter which fitted ceases to. Without them auth and unknown
/// sources come first there, then limits on requests, then on tokens.
#[derive(Clone, Debug)]
pub struct Room {
    pub(crate) source: Source,
    pub(crate) form: Form,
    pub(crate) has_shares: bool,
    /// The bytes of the filter that come first.
    pub(crate) taken: usize,
    /// Their tables, on wasm-shim, whose filter repeats an action for each row of theirs that it meets.
    pub(crate) ahead: Vec<Arc<Table>>,
}

/// Two are equal if any tables fare alike in them. On Statute's own filter, another source's size seldom matters.
impl PartialEq for Room {
    fn eq(&self, other: &Self) -> bool {
        (self.source, self.form, self.budget()) == (other.source, other.form, other.budget())
            && (self.form == Form::Native || (self.taken, &self.ahead) == (other.taken, &other.ahead))
    }
}

impl Eq for Room {}

/// Tables in their room.
pub struct Placed<'a> {
    room: &'a Room,
    node: &'a GatewayNode,
    tables: &'a Tables,
    exports: &'a Exports,
}

impl Room {
    /// The budget of the tables, and what is left of it.
    pub fn budget(&self) -> Budget {
        let (bytes, reserve) = match self.source {
            source if self.form == Form::Native || self.has_shares => (part(source), 0),
            source @ Source::RateLimit => (most_on_shim(source), TOKEN_RESERVE),
            source => (most_on_shim(source), 0),
        };
        Budget { bytes, room: Config::BUDGET.saturating_sub(self.taken + reserve).min(bytes) }
    }

    /// Some tables here, to be measured.
    pub fn place<'a>(&'a self, node: &'a GatewayNode, tables: &'a Tables, exports: &'a Exports) -> Placed<'a> {
        Placed { room: self, node, tables, exports }
    }

    /// Exports what tables of this size leave of the fragment and of the filter.
    pub fn report(&self, gateway: &Key, size: usize, pass: &mut Pass<'_>) {
        Budget::of(self.budget().bytes).report("fragment", Some(gateway), size, pass);
        Budget::of(Config::BUDGET).report("filter", Some(gateway), self.taken + size, pass);
    }
}

impl Placed<'_> {
    /// wasm-shim's filter with a table of limits in it, unless that is sure to fit.
    fn composed(&self, table: &Table, size: usize) -> Option<Table> {
        let Room { ahead, taken, .. } = self.room;
        (table.most_when_composed(ahead, taken + size) > Config::BUDGET).then(|| {
            let ahead = ahead.iter().fold(Table::default(), |all, next| all.and_at_most(&next.without_monitors()));
            ahead.and_at_most(table)
        })
    }
}

/// These add up to [`Config::BUDGET`].
fn part(source: Source) -> usize {
    match source {
        Source::Auth => 600_000,
        Source::RateLimit | Source::TokenRateLimit => 400_000,
    }
}

pub(crate) fn most_on_shim(source: Source) -> usize {
    if source == Source::Auth { SHIM_AUTH } else { Fragment::BUDGET }
}

/// What a table for wasm-shim takes of [`most_on_shim`], by itself.
pub(crate) fn shim_size(source: Source, table: &Table, exports: &Exports) -> usize {
    if source == Source::Auth {
        filter_size(table).max(fragment::size(table, exports) * SHIM_AUTH / Fragment::BUDGET)
    } else {
        stored_size(table)
    }
}

fn filter_size(table: &Table) -> usize {
    stored_size(&Config::new(table, &Settings::default()))
}

impl Measured for Placed<'_> {
    fn size(&self) -> usize {
        let Some(table) = self.tables.serving_shim() else {
            // The exports are in the fragment alone.
            let of_fragment = self.tables.size(self.exports) * part(self.room.source) / Fragment::BUDGET;
            return self.tables.serving_native().map_or(0, PackedTable::size).max(of_fragment);
        };
        let size = shim_size(self.room.source, table, self.exports);
        let may_grow = self.room.source != Source::Auth && size <= 2 * Config::BUDGET;
        let composed = may_grow.then(|| self.composed(table, size)).flatten();
        composed.map_or(size, |all| filter_size(&all).saturating_sub(self.room.taken).max(json_size(table)))
    }

    fn usage(&self) -> Usage {
        let mut usage = match (self.tables.serving_shim(), self.tables.serving_native()) {
            (Some(table), _) => {
                let mut usage = table.usage(self.node, None);
                let composed = (self.room.source != Source::Auth).then(|| self.composed(table, stored_size(table)));
                for (namespace, bytes) in
                    composed.flatten().iter().flat_map(|all| all.usage(self.node, Some(self.room.source)))
                {
                    usage.entry(namespace).and_modify(|own| *own = bytes.max(*own)).or_insert(bytes);
                }
                usage
            }
            (None, table) => table.map(PackedTable::usage).unwrap_or_default(),
        };
        for (namespace, bytes) in self.exports.usage() {
            *usage.entry(namespace).or_default() += bytes;
        }
        usage
    }
}
