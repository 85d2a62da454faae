//! One object as it was given, and where.

use std::{fmt, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::Value;
use statute_object::{Address, Meta, Resource};

use crate::{
    InputError,
    locate::Excerpt,
    resources::{CLUSTER_SCOPED, with_policies},
    source::Source,
};

/// One object of the input.
#[derive(Debug)]
pub struct Manifest {
    /// The object as it was given. It may be of any kind, and is given back unchanged.
    pub object: Value,
    /// Absent for an object of a cluster.
    source: Option<Arc<Source>>,
    /// The line on which its document starts, and the way from there to the object.
    document: u64,
    steps: Vec<String>,
}

impl Manifest {
    pub(crate) fn live(object: Value) -> Self {
        Self { object, source: None, document: 0, steps: Vec::new() }
    }

    pub(crate) fn collect(
        source: &Arc<Source>,
        document: u64,
        steps: Vec<String>,
        object: Value,
        policies: &[Resource],
        into: &mut Vec<Self>,
    ) -> Result<(), InputError> {
        let mut manifest = Self { object, source: Some(source.clone()), document, steps };
        let kind = manifest.text("kind").to_owned();
        match manifest
            .object
            .get_mut("items")
            .filter(|_| kind.ends_with("List"))
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
        {
            Some(items) => {
                for (index, mut item) in items.into_iter().enumerate() {
                    // The API server leaves these out of the items of a typed list.
                    if let Some(item) = item.as_object_mut().filter(|_| kind != "List") {
                        item.entry("kind").or_insert_with(|| kind.trim_end_matches("List").into());
                        item.entry("apiVersion").or_insert_with(|| manifest.text("apiVersion").into());
                    }
                    Self::collect(
                        source,
                        document,
                        [manifest.steps.clone(), vec!["items".into(), index.to_string()]].concat(),
                        item,
                        policies,
                        into,
                    )?;
                }
            }
            None if manifest.object.is_null() => {}
            None if !manifest.object.is_object() => {
                return Err(manifest.error(&[], "expected a Kubernetes object, with apiVersion and kind"));
            }
            // Something with a spec was meant as an object. Other documents, such as a chart's values, are passed over.
            None if (kind.is_empty() || manifest.text("apiVersion").is_empty())
                && manifest.object.get("spec").is_some() =>
            {
                return Err(manifest.error(&[], "the object needs both apiVersion and kind"));
            }
            None if !kind.is_ascii() && !manifest.text("apiVersion").is_empty() => {
                return Err(manifest.error(&["kind".into()], format!("the kind {kind} has characters beyond ASCII")));
            }
            None if let Some(meant) = manifest.misspelling(policies) => {
                let cause = format!(
                    "there is no kind {kind} in {}; did you mean {} in {}?",
                    manifest.text("apiVersion"),
                    meant.kind,
                    meant.api_version()
                );
                return Err(manifest.error(&["kind".into()], cause));
            }
            None => into.push(manifest),
        }
        Ok(())
    }

    /// A top-level string, or nothing.
    pub fn text(&self, field: &str) -> &str {
        self.object.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    /// Its type, in any version, if that is one that we read.
    fn resource(&self, policies: &[Resource]) -> Option<Resource> {
        let group = self.text("apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
        with_policies(policies).find(|resource| (group, self.text("kind")) == (resource.group, resource.kind))
    }

    /// The type that it misses by a letter, or by taking another of our groups. Passing it over would hide a policy.
    fn misspelling(&self, policies: &[Resource]) -> Option<Resource> {
        let is_near =
            |given: &str, known: &str| strsim::damerau_levenshtein(&given.to_lowercase(), &known.to_lowercase()) <= 1;
        let group = self.text("apiVersion").split('/').next().unwrap_or_default();
        let mut known = with_policies(policies).filter(|resource| !resource.group.is_empty());
        let is_misspelt = self.resource(policies).is_none() && known.any(|resource| is_near(group, resource.group));
        is_misspelt
            .then(|| with_policies(policies).find(|resource| is_near(self.text("kind"), resource.kind)))
            .flatten()
    }

    /// Its type and name, if the type is one that we read.
    pub(crate) fn address(&self, namespace: &str, policies: &[Resource]) -> Result<Option<Address>, InputError> {
        Ok(self.stored(namespace, policies)?.map(|(resource, meta, _)| resource.at(meta.key())))
    }

    /// The type, and the metadata and JSON that an API server would hold: with a namespace, and with no `null` fields.
    pub(crate) fn stored(
        &self,
        namespace: &str,
        policies: &[Resource],
    ) -> Result<Option<(Resource, Meta, String)>, InputError> {
        let Some(resource) = self.resource(policies) else { return Ok(None) };
        let namespace = (!CLUSTER_SCOPED.contains(&resource)).then_some(namespace);
        let json = serde_json::to_string(&WithoutNulls(&self.object)).unwrap_or_default();
        let mut meta = Meta::of(&json).map_err(|error| self.error(&error.steps, &error))?;
        if namespace.is_none() || meta.namespace.is_empty() {
            meta.namespace = namespace.unwrap_or_default().into();
        }
        meta.generation = meta.generation.max(1);
        Ok(Some((resource, meta, json)))
    }

    /// The file and line of the object.
    pub(crate) fn place(&self) -> String {
        self.excerpt(&[]).map_or_else(|| "the cluster".into(), |excerpt| format!("{}:{}", excerpt.file, excerpt.line))
    }

    /// An error at the field that `steps` lead to.
    pub(crate) fn error(&self, steps: &[String], cause: impl fmt::Display) -> InputError {
        match self.excerpt(steps) {
            Some(excerpt) => InputError::new(excerpt.file, Some(excerpt.line), cause),
            None => InputError::new("the cluster", None, cause),
        }
    }

    /// The line of the field that `steps` lead to, or of the nearest on the way.
    pub(crate) fn excerpt(&self, steps: &[String]) -> Option<Excerpt> {
        Some(Excerpt::at(self.source.as_ref()?, self.document, self.steps.iter().chain(steps)))
    }
}

struct WithoutNulls<'a>(&'a Value);

impl Serialize for WithoutNulls<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(fields) => serializer.collect_map(
                fields.iter().filter(|(_, field)| !field.is_null()).map(|(name, field)| (name, Self(field))),
            ),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Self)),
            other => other.serialize(serializer),
        }
    }
}
