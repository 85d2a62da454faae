//! What belongs to the filter as a whole. It is in one ConfigMap, since flags could differ between the controllers.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use statute_object::{Body, Object, Resource};
use statute_policy::go_duration;

use crate::native::module::Module;

/// The ConfigMap's name, in Statute's namespace.
pub(crate) const NAME: &str = "filter-settings";

/// Where wasm-shim comes from, unless the settings name another image.
pub const SHIM_IMAGE: &str = "quay.io/kuadrant/wasm-shim:v0.14.1";

/// The filter's settings. The fields are the ConfigMap's keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    image: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    image_pull_secret: String,
    pub(crate) auth_timeout: Timeout,
    pub(crate) auth_failure_mode: FailureMode,
    pub(crate) limit_timeout: Timeout,
    pub(crate) limit_failure_mode: FailureMode,
    pub(crate) istio_mtls: Mtls,
    /// What a later release has recorded in a filter. It is carried along, so that two releases do not fight.
    #[serde(flatten)]
    unknown: BTreeMap<String, String>,
}

impl Settings {
    /// Whether wasm-shim comes from this image.
    pub(crate) fn has_image(&self, image: &str) -> bool {
        self.image.trim_start_matches("oci://") == image.trim_start_matches("oci://")
    }

    /// wasm-shim.
    pub(crate) fn shim(&self) -> Module {
        Module::Image {
            image: self.image.trim_start_matches("oci://").into(),
            image_pull_secret: Some(self.image_pull_secret.clone()).filter(|name| !name.is_empty()),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            image: SHIM_IMAGE.into(),
            image_pull_secret: String::new(),
            auth_timeout: Timeout(200),
            auth_failure_mode: FailureMode::Deny,
            limit_timeout: Timeout(100),
            limit_failure_mode: FailureMode::Allow,
            istio_mtls: Mtls::None,
            unknown: BTreeMap::new(),
        }
    }
}

/// What happens to a request when its backend does not answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FailureMode {
    Allow,
    Deny,
}

/// The backends that an Istio gateway reaches by the mesh's mutual TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mtls {
    None,
    Authorino,
    Limitador,
    All,
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Timeout(u128);

impl Timeout {
    pub(crate) fn milliseconds(self) -> u32 {
        self.0.try_into().unwrap_or(u32::MAX)
    }
}

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let milliseconds = go_duration(&text)?.as_millis();
        if (1..=60_000).contains(&milliseconds) {
            Ok(Self(milliseconds))
        } else {
            Err("must be from 1ms to 60s".into())
        }
    }
}

impl From<Timeout> for String {
    fn from(timeout: Timeout) -> Self {
        timeout.to_string()
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}ms", self.0)
    }
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct SettingsMap {
    #[serde(default, deserialize_with = "without_typos")]
    data: Settings,
}

fn without_typos<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Settings, D::Error> {
    let settings = Settings::deserialize(deserializer)?;
    match settings.unknown.keys().next() {
        Some(key) => Err(D::Error::custom(format!("there is no setting {key}"))),
        None => Ok(settings),
    }
}

impl Body for SettingsMap {
    const RESOURCE: Resource = Resource::CONFIG_MAP;
    /// We do not write it, but we need its version.
    const WRITTEN: bool = true;
}

/// The settings with their sequence number. A ConfigMap has no generation, but its `resourceVersion` rises.
pub(crate) fn numbered(map: &Object<SettingsMap>) -> Option<(u64, Settings)> {
    Some((map.meta.resource_version.parse().ok()?, map.readable()?.data.clone()))
}
