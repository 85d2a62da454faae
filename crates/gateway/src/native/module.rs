//! The setting that names the filter's module. It has a ConfigMap of its own, since to a release that knows only format 1
//! a new key would void `filter-settings`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use statute_object::{Body, Key, Meta, Object, Resource};

/// The ConfigMap's name, in Statute's namespace.
pub(crate) const NAME: &str = "filter-module";

/// Where a gateway gets a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum Module {
    Image {
        /// Without a scheme.
        image: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        image_pull_secret: Option<String>,
    },
    Url {
        url: String,
        sha256: String,
    },
}

/// The module of a filter, with the number of the setting that named it. It stays until a newer setting can be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NumberedModule {
    pub(crate) sequence: u64,
    #[serde(flatten)]
    pub(crate) module: Module,
}

impl NumberedModule {
    /// The annotation in which a filter records it.
    pub(crate) const ANNOTATION: &str = "statute.kuadrant.io/module";

    pub(crate) fn of(filter: &Meta) -> Option<Self> {
        serde_json::from_str(filter.annotations.get(Self::ANNOTATION)?).ok()
    }
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct ModuleMap {
    #[serde(default)]
    data: ModuleSetting,
}

impl Body for ModuleMap {
    const RESOURCE: Resource = Resource::CONFIG_MAP;
    /// We do not write it, but we need its version.
    const WRITTEN: bool = true;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Keys")]
pub(crate) struct ModuleSetting {
    /// Absent for wasm-shim.
    module: Option<Module>,
    /// The Gateways that get it. With none, all do.
    gateways: BTreeSet<Key>,
}

impl ModuleSetting {
    /// The setting with its number, which is its ConfigMap's `resourceVersion`.
    pub(crate) fn numbered(map: &Object<ModuleMap>) -> Option<(u64, Self)> {
        Some((map.meta.resource_version.parse().ok()?, map.readable()?.data.clone()))
    }

    pub(crate) fn module_of(&self, gateway: &Key) -> Option<&Module> {
        self.module.as_ref().filter(|_| self.gateways.is_empty() || self.gateways.contains(gateway))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Keys {
    image: String,
    image_pull_secret: String,
    url: String,
    sha256: String,
    gateways: String,
}

impl TryFrom<Keys> for ModuleSetting {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        let [image, secret, url, sha256] = [&keys.image, &keys.image_pull_secret, &keys.url, &keys.sha256]
            .map(|value| Some(value.trim()).filter(|value| !value.is_empty()));
        let is_digest = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let module = match (image, url, sha256) {
            (None, None, None) => None,
            (Some(_), Some(_), _) => return Err("give image or url, not both".into()),
            (_, None, Some(_)) => return Err("sha256 goes with url; an image takes its digest after an @".into()),
            (Some(image), None, None) => Some(Module::Image {
                image: image.trim_start_matches("oci://").into(),
                image_pull_secret: secret.map(Into::into),
            }),
            (None, Some(url), _) if !url.starts_with("https://") && !url.starts_with("http://") => {
                return Err("url must begin with https:// or http://".into());
            }
            (None, Some(url), Some(sha256)) if is_digest(sha256) => {
                Some(Module::Url { url: url.into(), sha256: sha256.to_ascii_lowercase() })
            }
            (None, Some(_), _) => return Err("url needs sha256, as 64 hexadecimal digits".into()),
        };
        let names = keys.gateways.split(|letter: char| letter == ',' || letter.is_whitespace());
        let gateways = names
            .filter(|name| !name.is_empty())
            .map(|name| name.parse().map_err(|_| format!("gateways has {name:?}, which is not <namespace>/<name>")));
        Ok(Self { module, gateways: gateways.collect::<Result<_, _>>()? })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(keys: Value) -> Result<Option<Module>, String> {
        let setting = serde_json::from_value::<ModuleSetting>(keys).map_err(|error| error.to_string())?;
        Ok(setting.module_of(&Key::new("edge", "public")).cloned())
    }

    #[test]
    fn a_module_is_named_by_image_or_by_url() {
        let image = Module::Image { image: "r.test/filter:1".into(), image_pull_secret: None };
        let url = Module::Url { url: "https://r.test/f.wasm".into(), sha256: "ab".repeat(32) };
        for (keys, module) in [
            (json!({}), None),
            (json!({"image": "", "url": "", "sha256": ""}), None),
            (json!({"image": "oci://r.test/filter:1\n"}), Some(&image)),
            (json!({"url": "https://r.test/f.wasm", "sha256": "AB".repeat(32) + "\r\n"}), Some(&url)),
            (json!({"image": "r.test/filter:1", "gateways": "edge/inner,\nedge/public"}), Some(&image)),
            (json!({"image": "r.test/filter:1", "gateways": "edge/inner"}), None),
        ] {
            assert_eq!(read(keys.clone()), Ok(module.cloned()), "{keys}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (keys, words) in [
            (json!({"img": "r.test/filter:1"}), "unknown field `img`"),
            (json!({"image": "a", "url": "https://b"}), "not both"),
            (json!({"image": "a", "sha256": "ab"}), "goes with url"),
            (json!({"url": "https://b"}), "needs sha256"),
            (json!({"url": "https://b", "sha256": "ab"}), "64 hexadecimal digits"),
            (json!({"url": "r.test/f.wasm"}), "must begin with"),
            (json!({"image": "a", "gateways": "public"}), "<namespace>/<name>"),
        ] {
            let error = read(keys).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
