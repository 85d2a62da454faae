//! The writes that bring one source's fragments for one Gateway up to date.

use std::sync::Arc;

use statute_object::{Body, Key, Meta, Object, Pass, Write};
use statute_status::Gap;

use crate::{
    Backend, Exports, Fragment, Source, Tables,
    form::{Form, Published},
    fragment::{self, FragmentMap},
    native::fragment::NativeFragment,
    numbering::{Numbering, Stored},
    room,
};

/// What a controller wants done on one Gateway, for each module that needs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub(crate) tables: Tables,
    backend: Option<Backend>,
    login: Option<Backend>,
    exports: Arc<Exports>,
}

impl Offer {
    /// The actions, where they go, and what they make known to limits.
    pub fn new(tables: Tables, backend: Option<Backend>, exports: Arc<Exports>) -> Self {
        Self { backend: backend.filter(|_| !tables.is_empty()), login: None, tables, exports }
    }

    /// The same, with the login service if an action calls it.
    pub fn with_login(self, login: Option<Backend>) -> Self {
        Self { login, ..self }
    }

    pub(crate) fn fits_shim(&self, source: Source) -> bool {
        self.tables
            .shim
            .as_ref()
            .is_none_or(|table| room::shim_size(source, table, &self.exports) <= room::most_on_shim(source))
    }
}

/// The ConfigMap for one fragment.
pub(crate) struct Slot<'a> {
    pub(crate) key: Key,
    pub(crate) map: Option<&'a Object<FragmentMap>>,
}

pub(crate) struct Publication<'a> {
    pub(crate) source: Source,
    pub(crate) shim: Slot<'a>,
    pub(crate) native: Slot<'a>,
    pub(crate) stored: Published<'a>,
    /// The highest number that a filter's record has for the source.
    pub(crate) recorded: u64,
    /// Whether the setting asks for Statute's module.
    pub(crate) wants_module: bool,
    /// For [`NativeFragment::module`].
    pub(crate) module: String,
    /// A number that must be left behind though nothing has changed, so that the proxies get an update.
    pub(crate) to_renumber: Option<u64>,
}

impl Publication<'_> {
    pub(crate) fn withdraw(&self, pass: &mut Pass<'_>) {
        self.shim.delete(pass);
        self.native.delete(pass);
    }

    /// Returns what is lacking before the fragment for the serving module is stored. `keeps_shim` says whether a fragment
    /// of format 1 that is no longer needed should stay for now.
    pub(crate) fn publish(
        &self,
        Offer { tables, backend, login, exports }: Offer,
        first: impl FnOnce() -> u64,
        keeps_shim: bool,
        pass: &mut Pass<'_>,
    ) -> Option<Gap> {
        let mut shim = tables.shim.map(|table| Fragment::new(0, backend.clone(), table));
        if let Some(shim) = &mut shim {
            (shim.exports, shim.offers_format_2) = (exports.clone(), self.wants_module);
        }
        let module = self.module.clone();
        let mut native = tables.native.map(|table| NativeFragment::new(module, backend, login, table, exports.clone()));
        self.number(shim.as_mut(), native.as_mut(), tables.serving, first);
        if let Some(native) = &mut native {
            let same = self.stored.native.filter(|stored| stored.module == native.module);
            native.module_since = same.map_or(native.sequence, |stored| stored.module_since);
        }

        let shim_gap = match (shim.or_else(|| self.remainder(&exports, keeps_shim)), self.shim.fragment()) {
            (Some(shim), stored) if stored != Some(&shim) || !self.shim.is_labelled(Form::Shim, self.source) => {
                let gap = self.shim.put(Form::Shim, self.source, &shim, pass);
                stored.is_none_or(|stored| stored.sequence != shim.sequence).then_some(gap)
            }
            (Some(_), _) => None,
            (None, _) => self.shim.delete(pass),
        };
        let native_gap = match (native, self.stored.native) {
            (Some(native), stored)
                if stored != Some(&native) || !self.native.is_labelled(Form::Native, self.source) =>
            {
                let gap = self.native.put(Form::Native, self.source, &native, pass);
                stored.is_none_or(|stored| stored.sequence != native.sequence).then_some(gap)
            }
            (Some(_), _) => None,
            (None, _) => self.native.delete(pass),
        };
        if tables.serving == Form::Native { native_gap } else { shim_gap }
    }

    fn number(
        &self,
        shim: Option<&mut Fragment>,
        native: Option<&mut NativeFragment>,
        serving: Form,
        first: impl FnOnce() -> u64,
    ) {
        let stored_shim = self.stored.shim.map(|stored| Stored {
            sequence: stored.sequence,
            is_current: shim
                .as_ref()
                .is_some_and(|shim| (&shim.table, &shim.backend) == (&stored.table, &stored.backend)),
        });
        let stored_native = self.stored.native.map(|stored| Stored {
            sequence: stored.sequence,
            is_current: native.as_ref().is_some_and(|native| native.does_the_same(stored))
                && self.to_renumber != Some(stored.sequence),
        });
        let wants_native = native.is_some() && (shim.is_none() || serving == Form::Shim);
        let mut both =
            [(shim.map(|own| &mut own.sequence), stored_shim), (native.map(|own| &mut own.sequence), stored_native)];
        if wants_native {
            both.reverse();
        }
        let [(wanted_number, wanted), (other_number, other)] = both;
        let numbering = Numbering { wanted, other, keeps_other: other_number.is_some(), recorded: self.recorded };
        let numbers = numbering.numbers(first);
        for (field, number) in wanted_number.zip(Some(numbers.0)).into_iter().chain(other_number.zip(numbers.1)) {
            *field = number;
        }
    }

    /// What stays of format 1 once no filter is made from it: the exports, for the PlanPolicy controller and earlier releases.
    fn remainder(&self, exports: &Exports, keeps_shim: bool) -> Option<Fragment> {
        let exports = exports.without_configs();
        let kept = self.stored.shim.filter(|_| keeps_shim).cloned();
        let mut fragment = kept.or_else(|| (!exports.is_empty()).then(Fragment::exports_only))?;
        fragment.exports = exports.clone();
        Some(fragment)
    }
}

impl Slot<'_> {
    fn fragment(&self) -> Option<&Fragment> {
        self.map?.readable()?.fragment.as_ref()
    }

    fn is_labelled(&self, form: Form, source: Source) -> bool {
        self.map.is_some_and(|map| map.meta.has_label((fragment::LABEL, &source.label(form))))
    }

    fn put(&self, form: Form, source: Source, fragment: &impl serde::Serialize, pass: &mut Pass<'_>) -> Gap {
        let meta = self.map.map_or_else(|| Meta::ours(&self.key), |map| map.meta.clone());
        let write = fragment::write(form, source, fragment, meta);
        let gap = match pass.refusal(&write.address) {
            Some(refusal) => Gap::lag(format!("the API server refused {}: {refusal}", write.address)).refused(),
            None => Gap::lag(format!("waiting for {} to be written", write.address)),
        };
        pass.writes.push(write);
        gap
    }

    /// Nobody waits for this.
    fn delete(&self, pass: &mut Pass<'_>) -> Option<Gap> {
        pass.writes.extend(self.map.map(|map| Write::delete(FragmentMap::RESOURCE, &map.meta)));
        None
    }
}
