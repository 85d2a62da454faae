//! One object as it was given, and where.

use std::{fmt, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::Value;
use statute_object::{Address, Meta, Resource};

use crate::{
    InputError,
    files::{locate::Excerpt, origin, source::Source},
    resources::{CLUSTER_SCOPED, with_policies},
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

    pub(crate) fn given(object: Value, source: Arc<Source>, document: u64, steps: Vec<String>) -> Self {
        Self { object, source: Some(source), document, steps }
    }

    /// A top-level string, or nothing.
    pub fn text(&self, field: &str) -> &str {
        self.object.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    /// Its type, in any version, if that is one that we read.
    pub(crate) fn resource(&self, policies: &[Resource]) -> Option<Resource> {
        let group = self.text("apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
        with_policies(policies).find(|resource| (group, self.text("kind")) == (resource.group, resource.kind))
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
            Some(at) => InputError::new(at.file, Some(at.line), format!("{cause}{}", self.advice())),
            None => InputError::new("the cluster", None, cause),
        }
    }

    /// How to go on without its file. It ends a message.
    pub(crate) fn advice(&self) -> String {
        self.source.as_ref().map(|source| source.advice()).unwrap_or_default()
    }

    /// The line of the field that `steps` lead to, or of the nearest on the way.
    pub(crate) fn excerpt(&self, steps: &[String]) -> Option<Excerpt> {
        let rendered = self.as_read(steps)?;
        Some(origin::relocate(self.source.as_ref()?, &self.object, steps, &rendered).unwrap_or(rendered))
    }

    /// The same in the text that was read, even if that names another file as its source.
    pub(crate) fn as_read(&self, steps: &[String]) -> Option<Excerpt> {
        Some(Excerpt::at(self.source.as_ref()?, self.document, self.steps.iter().chain(steps)))
    }
}

/// The API server drops a field that is `null`.
pub(crate) struct WithoutNulls<'a>(pub(crate) &'a Value);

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
