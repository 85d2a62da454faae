//! The AuthConfigs that are stored, beside those that are wanted.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use statute_object::{Body, Digest, Key, Meta, Object, Objects, Union, Write, differences};
use statute_policy::Cache;

use crate::{
    authorino::{AuthConfig, is_live, written},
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
    /// Each with the content that it was last seen to serve. Authorino goes on with that after a bad update.
    all: BTreeMap<Arc<str>, (Stored, Option<Digest>)>,
    wanted: Union<Arc<str>, Arc<Config>>,
    /// What each of those takes of the budget, and all of them.
    bytes: BTreeMap<Arc<str>, usize>,
    pub(crate) wanted_bytes: usize,
    unwanted: BTreeSet<Arc<str>>,
}

/// How far Authorino is with the AuthConfigs that one Gateway's policies ask for.
#[derive(PartialEq, Eq)]
pub(crate) struct Loading {
    /// Those that it serves as they should be.
    pub(crate) confirmed: Arc<BTreeMap<Arc<str>, Stored>>,
    /// Those that are about to be given other content.
    pub(crate) rewritten: Vec<Arc<str>>,
    /// Those that need a write, with that write if it is based on no version.
    pub(crate) unwritten: Vec<(Arc<Config>, Option<Write>)>,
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
        }
    }

    /// Takes in the cache, and returns the names of those that have changed.
    pub(crate) fn observe(&mut self, cache: &Cache<Object<AuthConfig>>) -> BTreeSet<Arc<str>> {
        let mut changed = BTreeSet::new();
        if self.revision.replace(cache.revision()) == Some(cache.revision()) {
            return changed;
        }
        let now = cache.all();
        for (old, new) in differences(self.all.values().map(|(stored, _)| stored), now.values(), |one| one.meta.key()) {
            let Some(name) = new.as_ref().or(old.as_ref()).map(|stored| stored.meta.name.clone()) else { continue };
            let served = self.all.remove(&name).and_then(|(_, served)| served);
            if let Some(new) = new {
                let served = if is_live(&new) { written(&new) } else { served };
                self.all.insert(name.clone(), (new, served));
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
        self.all.get(name).map(|(stored, _)| stored)
    }

    pub(crate) fn served(&self, name: &str) -> Option<Digest> {
        self.all.get(name)?.1
    }

    pub(crate) fn wanted(&self, name: &Arc<str>) -> Option<Digest> {
        self.wanted.get(name).map(|config| config.digest)
    }

    /// Those that no Gateway wants, be they ours or not, each in its latest version.
    pub(crate) fn unwanted<'a>(&'a self, all: &'a Objects<AuthConfig>) -> impl Iterator<Item = &'a Meta> {
        self.unwanted.iter().filter_map(|name| Some(&all.get(&self.key(name))?.meta))
    }

    pub(crate) fn loading(&self, demands: &Demands, over_budget: &OverBudget) -> Loading {
        let (mut confirmed, mut rewritten, mut unwritten) = (Vec::new(), Vec::new(), Vec::new());
        for (name, config) in &demands.configs {
            let stored = self.get(name);
            let current = stored.filter(|stored| written(stored) == Some(config.digest));
            confirmed.extend(current.filter(|current| is_live(current)).map(|live| (name.clone(), live.clone())));
            rewritten.extend((stored.is_some() && current.is_none()).then(|| name.clone()));
            if !over_budget.contains_key(name)
                && stored.is_none_or(|stored| stored.meta.is_ours())
                && current.is_none_or(|current| !config.is_described_by(&current.meta))
            {
                unwritten.push((config.clone(), stored.is_none().then(|| self.write(config, None))));
            }
        }
        Loading { confirmed: Arc::new(confirmed.into_iter().collect()), rewritten, unwritten }
    }

    /// For one of [`Loading::unwritten`]. `stored` is the version to base it on.
    pub(crate) fn write(&self, config: &Config, stored: Option<&Object<AuthConfig>>) -> Write {
        let key = self.key(&config.name);
        let meta = config.meta(stored.map_or_else(|| Meta::ours(&key), |stored| stored.meta.clone()));
        if stored.and_then(written) == Some(config.digest) {
            return Write::metadata(AuthConfig::RESOURCE, &meta);
        }
        let altered = stored.and_then(|stored| stored.readable()?.altered.as_ref());
        Write::put(AuthConfig::RESOURCE, &meta.noting_defaults(&config.spec, altered), "spec", &config.spec)
    }

    fn note(&mut self, name: &Arc<str>) {
        if self.all.contains_key(name) && self.wanted.get(name).is_none() {
            self.unwanted.insert(name.clone());
        } else {
            self.unwanted.remove(name);
        }
    }
}
