//! A configuration, loaded.

use crate::{
    Call,
    backend::health_check,
    config::{AUTH_SOURCE, Backend, Config, FORMAT, Naming},
    connection::Connections,
    routing::index::Index,
    table::{Action, Table, unpack},
};

/// All that requests are handled by until the next configuration.
#[derive(Debug, Default)]
pub struct Filter {
    /// Absent if auth may apply and it is not known where, so that every request is denied.
    pub(crate) loaded: Option<Loaded>,
    faults: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Loaded {
    pub(crate) naming: Naming,
    pub(crate) auth: Backend,
    pub(crate) limits: Backend,
    pub(crate) sources: Vec<Source>,
    pub(crate) connections: Connections,
}

#[derive(Debug)]
pub(crate) struct Source {
    name: String,
    /// Absent if some of its actions are a later release's.
    sequence: Option<u64>,
    pub(crate) index: Index,
}

impl Source {
    pub(crate) fn is_auth(&self) -> bool {
        self.name == AUTH_SOURCE
    }
}

impl Filter {
    /// Loads a configuration. A table of limits that cannot be read is left out. Anything else that cannot denies.
    pub fn new(json: &[u8]) -> Self {
        let denying = |fault| Self { loaded: None, faults: vec![format!("{fault}; every request gets a 500")] };
        let config = match serde_json::from_slice::<Config>(json) {
            Ok(config) if config.format == FORMAT => config,
            Ok(Config { format, .. }) => return denying(format!("this module cannot read format {format}")),
            Err(error) => return denying(format!("the configuration cannot be read: {error}")),
        };
        let (mut sources, mut faults) = (Vec::new(), Vec::new());
        for (name, share) in config.sources {
            let table = unpack::<Table>(&share.table).map_err(|error| error.to_string());
            match table.and_then(|table| table.is_whole().then_some(table).ok_or("it refers to what it lacks".into())) {
                Ok(table) => {
                    let is_known = !table.actions.iter().flatten().any(|action| **action == Action::Unknown);
                    faults
                        .extend((!is_known).then(|| format!("the {name} table has actions that need a later module")));
                    let index = Index::new(table, config.gateway);
                    sources.push(Source { name, sequence: is_known.then_some(share.sequence), index });
                }
                Err(cause) if name == AUTH_SOURCE => {
                    return denying(format!("the {name} table cannot be read: {cause}"));
                }
                Err(cause) => faults.push(format!("the {name} table cannot be read: {cause}; it is left out")),
            }
        }
        Self {
            loaded: Some(Loaded {
                naming: config.gateway,
                auth: config.auth,
                limits: config.limits,
                sources,
                connections: Connections::default(),
            }),
            faults,
        }
    }

    /// What could not be loaded, and what follows from that.
    pub fn faults(&self) -> &[String] {
        &self.faults
    }

    /// Each source that is loaded whole, with its sequence number and a call that shows whether its backend is reached.
    pub fn sources(&self) -> impl Iterator<Item = (&str, u64, Call)> {
        self.loaded.iter().flat_map(|loaded| {
            loaded.sources.iter().filter_map(|source| {
                let backend = if source.is_auth() { &loaded.auth } else { &loaded.limits };
                Some((&*source.name, source.sequence?, health_check(backend)))
            })
        })
    }
}
