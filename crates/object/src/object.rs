use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, de::DeserializeOwned};
use serde_path_to_error::Segment;

use crate::{Key, Labels, Meta, Resource};

/// The fields that we use of one type of object, metadata aside.
pub trait Body: DeserializeOwned + Eq + Send + Sync + 'static {
    /// The type of object.
    const RESOURCE: Resource;

    /// Whether we write such objects. Only then do their version and annotations matter; for the others they are
    /// dropped, so that an update which touches nothing we read compares equal and causes no work.
    const WRITTEN: bool = false;

    /// Whether the API server should send only the metadata.
    const METADATA_ONLY: bool = false;
}

/// An object, cut down. One that cannot be decoded still exists, and is never taken for deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object<T> {
    /// Its metadata.
    pub meta: Meta,
    /// The rest.
    pub body: Result<T, DecodeError>,
}

/// All objects of one type.
pub type Objects<T> = BTreeMap<Key, Arc<Object<T>>>;

/// Those of one namespace.
pub fn within<'a, T>(
    objects: &'a Objects<T>,
    namespace: &'a Arc<str>,
) -> impl Iterator<Item = (&'a Key, &'a Arc<Object<T>>)> {
    objects.range(Key::new(namespace.clone(), "")..).take_while(move |(key, _)| key.namespace == *namespace)
}

impl<T: Body> Object<T> {
    /// Decodes an object whose metadata has been read already.
    pub fn new(mut meta: Meta, json: &str) -> Self {
        if !T::WRITTEN {
            meta.resource_version = String::new();
            meta.annotations = Labels::default();
        }
        Self { meta, body: decode(json) }
    }

    /// Decodes a whole object. It fails only if the metadata is unreadable.
    pub fn parse(json: &str) -> Result<Self, DecodeError> {
        Ok(Self::new(Meta::of(json)?, json))
    }
}

impl<T> Object<T> {
    /// The body, if it could be decoded.
    pub fn readable(&self) -> Option<&T> {
        self.body.as_ref().ok()
    }
}

impl Meta {
    /// Reads the metadata of a whole object.
    pub fn of(json: &str) -> Result<Self, DecodeError> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Meta,
        }
        decode(json).map(|head: Head| head.metadata)
    }
}

/// Why a field could not be decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{cause}", .field, if .field.is_empty() { "" } else { ": " })]
pub struct DecodeError {
    /// The field, such as `spec.listeners[0].port`. Empty for the object as a whole.
    pub field: String,
    /// The same, as the keys and indexes that lead there.
    pub steps: Vec<String>,
    /// What is wrong there.
    pub cause: String,
}

/// Decodes JSON, naming the field at fault.
pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T, DecodeError> {
    // Tracking the path allocates for every field, so it is done only once decoding has failed.
    serde_json::from_str(json).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
            let step = |segment: &Segment| match segment {
                Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            };
            let steps: Vec<_> = error.path().iter().map(step).collect();
            // The position is in JSON that no user has seen, and it moves whenever the metadata does.
            let cause = error.inner().to_string();
            let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause).to_owned();
            DecodeError { field: if steps.is_empty() { String::new() } else { error.path().to_string() }, steps, cause }
        })
    })
}
