use std::{
    collections::BTreeMap,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use litemap::LiteMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Labels or annotations. There are few, and the smallest `BTreeMap` takes half a kilobyte. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Labels(Option<Arc<LiteMap<String, String>>>);

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Labels {}

impl Deref for Labels {
    type Target = LiteMap<String, String>;

    fn deref(&self) -> &Self::Target {
        static NONE: LiteMap<String, String> = LiteMap::new();
        self.0.as_deref().unwrap_or(&NONE)
    }
}

impl DerefMut for Labels {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

impl FromIterator<(String, String)> for Labels {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let sorted: BTreeMap<_, _> = pairs.into_iter().collect();
        let sorted = Some(Box::<[_]>::from_iter(sorted).into_vec()).filter(|sorted| !sorted.is_empty());
        Self(sorted.map(LiteMap::from_sorted_store_unchecked).map(Arc::new))
    }
}

/// `LiteMap` itself writes a list when it is empty, which the API server refuses.
impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// `LiteMap` itself would take a list too.
impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::deserialize(deserializer)?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_are_written_as_a_sorted_map() {
        for (given, expected) in [("{}", "{}"), (r#"{"b": "1", "c": "2", "a": ""}"#, r#"{"a":"","b":"1","c":"2"}"#)] {
            let labels: Labels = serde_json::from_str(given).unwrap();
            assert_eq!(serde_json::to_string(&labels).unwrap(), expected);
        }
    }

    #[test]
    fn a_list_is_refused() {
        for given in ["[]", r#"[["a", "b"]]"#] {
            assert!(serde_json::from_str::<Labels>(given).is_err(), "{given}");
        }
    }
}
