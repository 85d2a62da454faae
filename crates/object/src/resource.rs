use std::fmt;

use crate::Key;

/// A type of object, as the API server names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    /// Empty for the core group.
    pub group: &'static str,
    /// The version that we read and write.
    pub version: &'static str,
    /// Such as `HTTPRoute`.
    pub kind: &'static str,
    /// Such as `httproutes`.
    pub plural: &'static str,
}

impl Resource {
    /// ConfigMaps.
    pub const CONFIG_MAP: Self = Self::new("", "v1", "ConfigMap", "configmaps");

    /// Names a resource.
    pub const fn new(group: &'static str, version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { group, version, kind, plural }
    }

    /// The `apiVersion` of its objects.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_owned() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The name of the CustomResourceDefinition that serves it.
    pub fn definition(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// One object of this type.
    pub fn at(self, key: Key) -> Address {
        Address { resource: self, key }
    }
}

/// One object in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// Its type.
    pub resource: Resource,
    /// Its namespace and name.
    pub key: Key,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource.kind, self.key)
    }
}
