//! Owner references.

use statute_object::{Owner, Resource};

/// Whether an owner is of a type, in any version.
pub(crate) fn is_of(owner: &Owner, resource: Resource) -> bool {
    owner.kind == resource.kind && owner.api_version.split('/').next() == Some(resource.group)
}
