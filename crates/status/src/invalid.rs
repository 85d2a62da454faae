//! The error of a spec that cannot work.

use statute_object::DecodeError;

/// Why a spec cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct Invalid {
    /// The field at fault, such as `spec.limits.a.when[0].predicate`.
    pub field: String,
    /// What is wrong with it.
    pub cause: String,
}

impl Invalid {
    /// Blames a field.
    pub fn new(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { field: field.into(), cause: cause.into() }
    }

    /// Blames a field, unless all is well.
    pub fn unless(holds: bool, field: &str, cause: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(field, cause)) }
    }
}

impl From<DecodeError> for Invalid {
    fn from(error: DecodeError) -> Self {
        Self::new(if error.field.is_empty() { "spec".to_owned() } else { error.field }, error.cause)
    }
}
