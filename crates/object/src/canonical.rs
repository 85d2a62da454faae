use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        Error, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use serde_json::value::{RawValue, to_raw_value};

use crate::Digest;

/// The key that `serde_json` keeps for itself.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// What [`RESERVED_KEY`] is renamed to in all that comes from the API server.
pub const RENAMED_KEY: &str = "$serde_json::renamed::RawValue";

/// Any JSON, as text with its keys sorted, which a trip through the API server leaves unchanged.
///
/// It is made without a tree, which would take over ten times the memory.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Canonical(Box<RawValue>);

impl Canonical {
    /// A value's JSON.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        // JSON fails only for a map whose keys are not strings, and none is written.
        serde_json::to_string(value).and_then(|json| serde_json::from_str(&json)).unwrap_or_default()
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// The digest of the text.
    pub fn digest(&self) -> Digest {
        Digest::of(self)
    }

    /// The JSON as a type, if it fits that.
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_str(self.as_str()).ok()
    }

    /// Whether `other` is the same but for fields that it adds, at any depth.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        type Fields = BTreeMap<String, Canonical>;
        if self == other {
            true
        } else if let (Some(own), Some(others)) = (self.read::<Fields>(), other.read::<Fields>()) {
            own.iter().all(|(name, own)| others.get(name).is_some_and(|other| own.is_within(other)))
        } else if let (Some(own), Some(others)) = (self.read::<Vec<Self>>(), other.read::<Vec<Self>>()) {
            own.len() == others.len() && own.iter().zip(&others).all(|(own, other)| own.is_within(other))
        } else {
            false
        }
    }
}

impl PartialEq for Canonical {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Canonical {}

impl<'de> Deserialize<'de> for Canonical {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Sorter)
    }
}

struct Sorter;

fn written<E: Error>(value: &(impl Serialize + ?Sized)) -> Result<Canonical, E> {
    to_raw_value(value).map(Canonical).map_err(E::custom)
}

impl<'de> Visitor<'de> for Sorter {
    type Value = Canonical;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Canonical, E> {
        written(&())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Canonical, E> {
        written(&value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Canonical, E> {
        written(&value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Canonical, E> {
        written(&value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Canonical, E> {
        written(&value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Canonical, E> {
        written(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Canonical, A::Error> {
        written(&Vec::<Canonical>::deserialize(SeqAccessDeserializer::new(items))?)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Canonical, A::Error> {
        written(&BTreeMap::<String, Canonical>::deserialize(MapAccessDeserializer::new(fields))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_spacing_and_escapes_make_no_difference() {
        for (given, expected) in [
            (
                r#"{"b": [1, -2, 0.5, {"z": null, "a": true}], "a": {}}"#,
                r#"{"a":{},"b":[1,-2,0.5,{"a":true,"z":null}]}"#,
            ),
            (r#"{"a\u0026": "\u003c\n\u00e9", "a": []}"#, r#"{"a":[],"a&":"<\né"}"#),
            ("[0.9999999999999999, 5e-324]", "[0.9999999999999999,5e-324]"),
        ] {
            assert_eq!(serde_json::from_str::<Canonical>(given).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn the_digest_is_that_of_the_text_and_nesting_has_a_limit() {
        assert_eq!(Canonical::of(&BTreeMap::<u8, u8>::new()).digest().to_string(), "44136fa355b3678a");
        assert!(serde_json::from_str::<Canonical>(&("[".repeat(10_000) + &"]".repeat(10_000))).is_err());
    }
}
