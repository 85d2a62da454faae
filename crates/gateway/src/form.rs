//! Whether a Gateway runs wasm-shim or Statute's own filter, and when it goes from one to the other.
//!
//! Each source publishes for the module that is serving, and for the one that it wants. The wanted one gets the higher
//! number. A Gateway switches once every source that it uses wants that, so no share is ever missing. And after a
//! switch the other format's fragments are below the filter's record, so that no composer takes them for fresh.

use std::{collections::BTreeMap, sync::Arc};

use crate::{Backend, Exports, Fragment, Source, native::fragment::NativeFragment};

/// The module that a filter runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    /// wasm-shim, from fragments of format 1.
    #[default]
    Shim,
    /// Statute's own, from fragments of format 2.
    Native,
}

impl Form {
    pub(crate) const ALL: [Self; 2] = [Self::Shim, Self::Native];
}

/// The modules for which a controller must lay out a Gateway's actions. The default is wasm-shim alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forms {
    /// That of the filter, or where there is none, the wanted one.
    pub(crate) serving: Form,
    pub(crate) wanted: Form,
}

impl Forms {
    /// Whether the Gateway runs Statute's own filter, or will start with it.
    pub fn is_native(self) -> bool {
        self.serving == Form::Native
    }

    /// Whether one of them is wasm-shim.
    pub fn has_shim(self) -> bool {
        self.include(Form::Shim)
    }

    pub(crate) fn include(self, form: Form) -> bool {
        [self.serving, self.wanted].contains(&form)
    }
}

/// What one source has published for one Gateway.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Published<'a> {
    pub(crate) shim: Option<&'a Fragment>,
    pub(crate) native: Option<&'a NativeFragment>,
}

/// What matters of a fragment, whichever its format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub(crate) form: Form,
    pub(crate) sequence: u64,
    pub(crate) is_empty: bool,
}

impl<'a> Published<'a> {
    pub(crate) fn summary(&self, form: Form) -> Option<Summary> {
        match form {
            Form::Shim => self.shim.map(|own| Summary { form, sequence: own.sequence, is_empty: own.table.is_empty() }),
            Form::Native => {
                self.native.map(|own| Summary { form, sequence: own.sequence, is_empty: own.table.is_empty() })
            }
        }
    }

    pub(crate) fn newest(&self) -> Option<Summary> {
        [Form::Native, Form::Shim].into_iter().filter_map(|form| self.summary(form)).max_by_key(|own| own.sequence)
    }

    /// The backend and the exports of the newest.
    fn latest(&self) -> Option<(Option<&'a Backend>, &'a Arc<Exports>)> {
        match self.newest()?.form {
            Form::Shim => self.shim.map(|own| (own.backend.as_ref(), &own.exports)),
            Form::Native => self.native.map(|own| (own.backend.as_ref(), &own.exports)),
        }
    }

    pub(crate) fn backend(&self) -> Option<&'a Backend> {
        self.latest()?.0
    }

    pub(crate) fn exports(&self) -> Arc<Exports> {
        self.latest().map(|(_, exports)| exports.clone()).unwrap_or_default()
    }
}

/// What every source has published for one Gateway.
#[derive(Debug, Default)]
pub(crate) struct Fragments<'a>(pub(crate) BTreeMap<Source, Published<'a>>);

impl<'a> Fragments<'a> {
    pub(crate) fn of(&self, source: Source) -> Published<'a> {
        self.0.get(&source).copied().unwrap_or_default()
    }

    /// Those of format 1.
    pub(crate) fn shim(&self) -> BTreeMap<Source, &'a Fragment> {
        self.0.iter().filter_map(|(source, own)| Some((*source, own.shim?))).collect()
    }

    /// Whether a source other than `asking` has actions that it will publish only for wasm-shim, as an earlier release does.
    pub(crate) fn need_shim(&self, asking: Source, recorded: impl Fn(Source) -> Option<u64>) -> bool {
        self.0.iter().filter(|(source, _)| **source != asking).any(|(source, own)| {
            own.shim.is_some_and(|shim| !shim.offers_format_2 && Some(shim.sequence) >= recorded(*source))
                && own.newest().is_some_and(|newest| newest.form == Form::Shim && !newest.is_empty)
        })
    }

    /// Whether a filter should take this form: some source wants it, and so does each that has or needs a share.
    pub(crate) fn agree_on(
        &self,
        form: Form,
        recorded: impl Fn(Source) -> Option<u64>,
        is_served: impl Fn(Source) -> bool,
    ) -> bool {
        let wishes = Source::ALL.into_iter().filter_map(|source| {
            match self.of(source).newest().filter(|newest| Some(newest.sequence) >= recorded(source)) {
                Some(newest) => (!newest.is_empty).then_some(newest.form == form),
                None => is_served(source).then_some(false),
            }
        });
        wishes.reduce(|all, wish| all && wish).unwrap_or(false)
    }
}
