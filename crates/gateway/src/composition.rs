//! What one Gateway's filter should hold next, whichever module runs it. It has no I/O.

use serde::Serialize;
use statute_filter_core::config::{self as native, Naming};

use crate::{
    Composed, Config, Present, Record, Settings, Source, Table, compose,
    compose::COMPOSER,
    form::{Form, Fragments},
    native::{self as own, module::NumberedModule},
};

/// A module's configuration.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Plugin {
    Shim(Config),
    Native {
        #[serde(flatten)]
        config: native::Config,
        #[serde(skip)]
        module: NumberedModule,
    },
}

impl Plugin {
    /// Absent for wasm-shim, whose image is among the filter's settings.
    pub(crate) fn module(&self) -> Option<&NumberedModule> {
        match self {
            Self::Shim(_) => None,
            Self::Native { module, .. } => Some(module),
        }
    }

    /// One for the same module, with no action.
    pub(crate) fn idle(&self) -> Self {
        match self {
            Self::Shim(_) => Self::Shim(Config::new(&Table::default(), &Settings::default())),
            Self::Native { config, module } => {
                Self::Native { config: native::Config { sources: [].into(), ..config.clone() }, module: module.clone() }
            }
        }
    }
}

pub(crate) enum Composition {
    /// It has all that we know of.
    Current,
    /// It cannot be rewritten without losing this controller's share.
    Stuck(Source),
    /// No request has an action, so there should be no filter.
    Empty,
    /// It should be this. The record's digest is left to the writer.
    New(Plugin, Box<Record>),
}

/// A filter of ours, as it is stored.
#[derive(Clone, Copy)]
pub(crate) struct StoredFilter<'a> {
    /// Its configuration is absent if that is not wasm-shim's.
    pub(crate) present: Present<'a>,
    pub(crate) native: Option<&'a native::Config>,
    pub(crate) module: Option<&'a NumberedModule>,
    pub(crate) has_unknown_sources: bool,
}

impl StoredFilter<'_> {
    /// An earlier release that goes back to wasm-shim leaves the module's annotation in place.
    pub(crate) fn form(&self) -> Form {
        let is_native = self.native.is_some() || (self.present.config.is_none() && self.module.is_some());
        if is_native { Form::Native } else { Form::Shim }
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.native.is_some() || self.present.config.is_some()
    }

    pub(crate) fn share(&self, source: Source) -> Option<&'_ native::Share> {
        self.native?.sources.get(&source.to_string())
    }

    pub(crate) fn unknown_source_may_use(&self, cluster: &str) -> bool {
        (self.native.is_some() && self.has_unknown_sources)
            || self.present.config.is_some_and(|config| config.unknown_source_uses(cluster))
    }

    /// Whether it has, or may have, actions of a source.
    pub(crate) fn may_serve(&self, source: Source) -> bool {
        !self.is_readable()
            || self.share(source).is_some()
            || self.present.config.is_some_and(|config| config.serves(source))
    }
}

pub(crate) struct Composer<'a> {
    pub(crate) fragments: &'a Fragments<'a>,
    pub(crate) filter: Option<StoredFilter<'a>>,
    /// The filter's form, or where there is none, the one to start with.
    pub(crate) form: Form,
    pub(crate) naming: Naming,
    pub(crate) settings: Option<&'a (u64, Settings)>,
    /// Without one there can be no native filter.
    pub(crate) module: Option<&'a NumberedModule>,
}

impl Composer<'_> {
    pub(crate) fn compose(&self) -> Composition {
        self.switch().unwrap_or_else(|| self.stay(false))
    }

    /// The filter in its present form. With `rewrite`, it is never [`Composition::Current`].
    pub(crate) fn stay(&self, rewrite: bool) -> Composition {
        let mut filter = self.filter;
        if let Some(filter) = &mut filter {
            filter.present.intact &= !rewrite;
        }
        match self.form {
            Form::Shim => compose(&self.fragments.shim(), self.settings, filter.map(|filter| filter.present)).into(),
            Form::Native => {
                Composer { filter, ..*self }.native(&self.record(), filter.and_then(|filter| filter.native))
            }
        }
    }

    /// The filter in its other form, if every source is ready for that and all of it fits.
    fn switch(&self) -> Option<Composition> {
        let before = self.record();
        let other = if self.form == Form::Shim { Form::Native } else { Form::Shim };
        let recorded = |source| before.sequences.get(&source).copied();
        let is_served =
            |source| recorded(source).is_some() && self.filter.is_some_and(|filter| filter.may_serve(source));
        if self.filter.is_some_and(|filter| filter.has_unknown_sources)
            || !self.fragments.agree_on(other, recorded, is_served)
        {
            return None;
        }
        let newest = Source::ALL.into_iter().filter_map(|source| {
            let own = self.fragments.of(source);
            Some((source, own, own.newest().filter(|newest| Some(newest.sequence) >= recorded(source))?))
        });
        let wanting = Fragments(
            newest.clone().filter(|(.., newest)| newest.form == other).map(|(source, own, _)| (source, own)).collect(),
        );
        let settings = before.newest(self.settings);
        let composed = match other {
            Form::Shim => compose(&wanting.shim(), settings, None).into(),
            Form::Native => {
                Composer { fragments: &wanting, filter: None, settings, ..*self }.native(&Record::default(), None)
            }
        };
        let Composition::New(plugin, mut record) = composed else { return None };
        record.sequences = before.sequences.clone();
        record.sequences.extend(newest.map(|(source, _, newest)| (source, newest.sequence)));
        (record.shed == 0).then_some(Composition::New(plugin, record))
    }

    fn native(&self, before: &Record, present: Option<&native::Config>) -> Composition {
        let (config, record) = match own::compose::compose(self.fragments, self.naming, self.settings, before, present)
        {
            Ok((config, record)) if config.sources.is_empty() && record.shed == 0 => return Composition::Empty,
            Ok(composed) => composed,
            Err(source) => return Composition::Stuck(source),
        };
        let is_current = self.filter.is_some_and(|filter| filter.present.intact && filter.module == self.module)
            && (&record.sequences, &record.settings) == (&before.sequences, &before.settings)
            && before.composer >= COMPOSER
            && present.is_some_and(|present| present.sources == config.sources);
        match self.module {
            _ if is_current => Composition::Current,
            Some(module) => Composition::New(Plugin::Native { config, module: module.clone() }, Box::new(record)),
            None => Composition::Stuck(Source::Auth),
        }
    }

    fn record(&self) -> Record {
        self.filter.map(|filter| filter.present.record.clone()).unwrap_or_default()
    }
}

impl From<Composed> for Composition {
    fn from(composed: Composed) -> Self {
        match composed {
            Composed::Current => Self::Current,
            Composed::Stuck(source) => Self::Stuck(source),
            Composed::Empty => Self::Empty,
            Composed::New(config, record) => Self::New(Plugin::Shim(config), record),
        }
    }
}
