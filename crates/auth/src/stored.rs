//! The AuthConfigs that are stored, beside those that are wanted.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

use statute_object::{Body, Digest, Key, Memo, Meta, Object, Objects, Union, Write, differences};
use statute_policy::Cache;

use crate::{
    auth_config::{AuthConfig, is_live, written},
    budget::OverBudget,
    config::Config,
    demand::Demands,
};

pub(crate) type Stored = Arc<Object<AuthConfig>>;

/// By name.
pub(crate) type Configs = BTreeMap<Arc<str>, Arc<Config>>;

/// The AuthConfigs in Authorino's namespace.
pub(crate) struct StoredConfigs {
    namespace: Arc<str>,
    /// That of the cache when it was last taken in. Only the cache has the versions to base a write on.
    revision: Option<u64>,
    all: BTreeMap<Arc<str>, Seen>,
    wanted: Union<Arc<str>, Arc<Config>>,
    /// What each of those takes of the budget, and all of them.
    bytes: BTreeMap<Arc<str>, usize>,
    pub(crate) wanted_bytes: usize,
    unwanted: BTreeSet<Arc<str>>,
    /// Those that the last pass asked for.
    writes: Memo<Arc<str>, (Arc<Config>, Option<Stored>), Write>,
}

struct Seen {
    stored: Stored,
    /// The content that it was last seen to serve. Authorino goes on with that after a bad update.
    served: Option<Digest>,
    /// What this version has been found to be, in full and live.
    serves: Weak<Config>,
}

/// How far Authorino is with the AuthConfigs that one Gateway's policies ask for.
#[derive(PartialEq, Eq)]
pub(crate) struct Loading {
    /// Those that it serves as they should be.
    pub(crate) confirmed: Arc<BTreeMap<Arc<str>, Stored>>,
    /// Those that are about to be given other content.
    pub(crate) rewritten: Vec<Arc<str>>,
    /// Those that need a write.
    pub(crate) unwritten: Vec<Arc<Config>>,
}

impl StoredConfigs {
    pub(crate) fn new(namespace: Arc<str>) -> Self {
        Self {
            namespace,
            revision: None,
            all: BTreeMap::new(),
            wanted: Union::default(),
            bytes: BTreeMap::new(),
            wanted_bytes: 0,
            unwanted: BTreeSet::new(),
            writes: Memo::default(),
        }
    }

    /// Takes in the cache, and returns the names of those that have changed.
    pub(crate) fn observe(&mut self, cache: &Cache<Object<AuthConfig>>) -> BTreeSet<Arc<str>> {
        let mut changed = BTreeSet::new();
        if self.revision.replace(cache.revision()) == Some(cache.revision()) {
            return changed;
        }
        let now = cache.all();
        for (old, new) in differences(self.all.values().map(|seen| &seen.stored), now.values(), |one| one.meta.key()) {
            let Some(name) = new.as_ref().or(old.as_ref()).map(|stored| stored.meta.name.clone()) else { continue };
            let served = self.all.remove(&name).and_then(|seen| seen.served);
            if let Some(new) = new {
                let served = if is_live(&new) { written(&new) } else { served };
                self.all.insert(name.clone(), Seen { stored: new, served, serves: Weak::new() });
            }
            self.note(&name);
            changed.insert(name);
        }
        changed
    }

    /// Takes in those that each Gateway wants.
    pub(crate) fn want(&mut self, by_gateway: BTreeMap<Key, Arc<Configs>>) {
        for name in self.wanted.update(by_gateway) {
            self.note(&name);
            self.wanted_bytes -= self.bytes.remove(&name).unwrap_or(0);
            if let Some(config) = self.wanted.get(&name) {
                self.wanted_bytes += config.claim.1.bytes;
                self.bytes.insert(name, config.claim.1.bytes);
            }
        }
    }

    pub(crate) fn key(&self, name: &Arc<str>) -> Key {
        Key::new(self.namespace.clone(), name.clone())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Stored> {
        self.all.get(name).map(|seen| &seen.stored)
    }

    pub(crate) fn served(&self, name: &str) -> Option<Digest> {
        self.all.get(name)?.served
    }

    pub(crate) fn wanted(&self, name: &Arc<str>) -> Option<Digest> {
        self.wanted.get(name).map(|config| config.digest)
    }

    /// Those that no Gateway wants, be they ours or not, each in its latest version.
    pub(crate) fn unwanted<'a>(&'a self, all: &'a Objects<AuthConfig>) -> impl Iterator<Item = &'a Meta> {
        self.unwanted.iter().filter_map(|name| Some(&all.get(&self.key(name))?.meta))
    }

    pub(crate) fn loading(&mut self, demands: &Demands, over_budget: &OverBudget) -> Loading {
        let (mut confirmed, mut rewritten, mut unwritten) = (Vec::new(), Vec::new(), Vec::new());
        for (name, config) in &demands.configs {
            let Some(Seen { stored, serves, .. }) = self.all.get_mut(name) else {
                unwritten.extend((!over_budget.contains_key(name)).then(|| config.clone()));
                continue;
            };
            let is_known = serves.as_ptr() == Arc::as_ptr(config);
            let is_current = is_known || written(stored) == Some(config.digest);
            let is_loaded = is_known || (is_current && is_live(stored));
            let is_described = is_known || (is_current && config.is_described_by(&stored.meta));
            confirmed.extend(is_loaded.then(|| (name.clone(), stored.clone())));
            rewritten.extend((!is_current).then(|| name.clone()));
            if is_loaded && is_described {
                *serves = Arc::downgrade(config);
            } else if !is_described && !over_budget.contains_key(name) && stored.meta.is_ours() {
                unwritten.push(config.clone());
            }
        }
        Loading { confirmed: Arc::new(confirmed.into_iter().collect()), rewritten, unwritten }
    }

    /// For one of [`Loading::unwritten`], based on the version in the cache.
    pub(crate) fn write(&mut self, config: &Arc<Config>, cache: &Cache<Object<AuthConfig>>) -> Write {
        let key = self.key(&config.name);
        let write = self.writes.get(&config.name, (config.clone(), cache.get(&key)), |(config, stored)| {
            let stored = stored.as_deref();
            let meta = config.meta(stored.map_or_else(|| Meta::ours(&key), |stored| stored.meta.clone()));
            if stored.and_then(written) == Some(config.digest) {
                return Write::metadata(AuthConfig::RESOURCE, &meta);
            }
            let (spec, altered) = (config.spec(), stored.and_then(|stored| stored.readable()?.altered.as_ref()));
            Write::put(AuthConfig::RESOURCE, &meta.noting_defaults(&spec, altered), "spec", &spec)
        });
        Write::clone(&write)
    }

    /// Ends a pass.
    pub(crate) fn sweep(&mut self) {
        self.writes.sweep();
    }

    fn note(&mut self, name: &Arc<str>) {
        if self.all.contains_key(name) && self.wanted.get(name).is_none() {
            self.unwanted.insert(name.clone());
        } else {
            self.unwanted.remove(name);
        }
    }
}
