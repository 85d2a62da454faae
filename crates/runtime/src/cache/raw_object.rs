//! Any type of object, as kube's client sees it.

use std::{borrow::Cow, fmt};

use kube::{
    api::{ApiResource, GroupVersionKind, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{
    Deserialize, Deserializer,
    de::{Error as _, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;
use statute_object::{Meta, Resource};

pub(crate) fn api_resource(Resource { group, version, kind, plural }: Resource) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

/// Any object, with only its metadata decoded. So no object's content can break the watch that brings it.
#[derive(Clone, Debug)]
pub(crate) struct Raw<const METADATA_ONLY: bool> {
    pub(crate) meta: Meta,
    /// Only the version, by which kube's watcher resumes.
    position: ObjectMeta,
    pub(crate) json: Box<RawValue>,
}

impl<'de, const METADATA_ONLY: bool> Deserialize<'de> for Raw<METADATA_ONLY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let meta = leading_metadata(json.get()).map_or_else(|| Meta::of(json.get()), Ok).map_err(D::Error::custom)?;
        let position = ObjectMeta { resource_version: Some(meta.resource_version.clone()), ..ObjectMeta::default() };
        Ok(Self { meta, position, json })
    }
}

/// The metadata, read without going over the rest, which can take a megabyte.
fn leading_metadata(json: &str) -> Option<Meta> {
    struct UpToMetadata<'a>(&'a mut Option<Meta>);

    impl<'de> Visitor<'de> for UpToMetadata<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while fields.next_key::<&str>()?.is_some_and(|name| name != "metadata") {
                fields.next_value::<IgnoredAny>()?;
            }
            *self.0 = Some(fields.next_value()?);
            Ok(())
        }
    }

    let mut meta = None;
    // It reports the fields that are left as an error.
    drop(serde_json::Deserializer::from_str(json).deserialize_map(UpToMetadata(&mut meta)));
    meta
}

impl<const METADATA_ONLY: bool> kube::Resource for Raw<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.position
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.position
    }
}
