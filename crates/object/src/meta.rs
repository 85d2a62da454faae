use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Key, Labels, Resource};

/// The label and value that mark an object as Statute's.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "statute");

/// The part of an object's metadata that Statute uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    /// The object's name.
    pub name: Arc<str>,
    /// Empty for a cluster-scoped object.
    #[serde(default, deserialize_with = "nullable")]
    pub namespace: Arc<str>,
    /// Empty for an object that is not stored.
    #[serde(default, deserialize_with = "nullable", skip_serializing)]
    pub uid: Arc<str>,
    /// The precondition of any write that is based on this object.
    #[serde(default, deserialize_with = "nullable", skip_serializing)]
    pub resource_version: String,
    /// Rises with each change of the spec.
    #[serde(default, deserialize_with = "nullable", skip_serializing)]
    pub generation: i64,
    /// Absent for an object that is not stored.
    #[serde(default, skip_serializing)]
    pub creation_timestamp: Option<Timestamp>,
    /// Set while a finalizer holds up the object's deletion.
    #[serde(default, skip_serializing)]
    pub deletion_timestamp: Option<Timestamp>,
    /// All labels.
    #[serde(default, deserialize_with = "nullable")]
    pub labels: Labels,
    /// All annotations, of an object that we write.
    #[serde(default, deserialize_with = "nullable")]
    pub annotations: Labels,
    /// All owners.
    #[serde(default, deserialize_with = "nullable")]
    pub owner_references: Vec<Owner>,
    /// What holds up its deletion.
    #[serde(default, deserialize_with = "nullable", skip_serializing)]
    pub finalizers: Vec<String>,
}

/// An owner reference. The garbage collector deletes an object when its last owner is gone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields of Kubernetes' OwnerReference")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: Arc<str>,
    #[serde(default)]
    pub uid: Arc<str>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub controller: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub block_owner_deletion: bool,
}

impl Meta {
    /// The metadata of a new object of ours.
    pub fn ours(key: &Key) -> Self {
        Self { name: key.name.clone(), namespace: key.namespace.clone(), ..Self::default() }.claimed()
    }

    /// The same, marked as ours.
    pub fn claimed(mut self) -> Self {
        self.labels.insert(MANAGED_BY.0.into(), MANAGED_BY.1.into());
        self
    }

    /// The owner that controls the object.
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    /// Makes `owner` the one that controls the object, in place of any other.
    pub fn set_controller(&mut self, owner: Owner) {
        let own = owner.as_set_in(self);
        self.owner_references.retain(|other| !other.controller && other.uid != own.uid);
        self.owner_references.push(own);
    }

    /// Whether the object is marked as ours.
    pub fn is_ours(&self) -> bool {
        self.has_label(MANAGED_BY)
    }

    /// Whether the object has this label with this value.
    pub fn has_label(&self, (label, value): (&str, &str)) -> bool {
        self.labels.get(label).is_some_and(|found| found == value)
    }

    /// The namespace and name.
    pub fn key(&self) -> Key {
        Key::new(self.namespace.clone(), self.name.clone())
    }

    /// Sorts the oldest first. Objects that are not stored yet are the youngest, and tie.
    pub fn age(&self) -> Timestamp {
        self.creation_timestamp.unwrap_or(Timestamp::MAX)
    }

    /// A reference to this object, which is of type `resource`, as an owner.
    pub fn as_owner(&self, resource: Resource, controller: bool) -> Owner {
        Owner {
            api_version: resource.api_version(),
            kind: resource.kind.into(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller,
            block_owner_deletion: false,
        }
    }
}

impl Owner {
    /// The same, still blocking its deletion if somebody has made the reference in `object` do so.
    pub fn as_set_in(self, object: &Meta) -> Self {
        let blocks = |present: &Self| present.uid == self.uid && present.block_owner_deletion;
        Self { block_owner_deletion: object.owner_references.iter().any(blocks), ..self }
    }
}

fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
