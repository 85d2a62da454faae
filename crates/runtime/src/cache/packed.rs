//! A status as a cache holds it. Plain, it would be most of an object's memory.

use std::sync::OnceLock;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde::Deserialize;
use serde_json::value::RawValue;

/// The most bytes of a [`Dictionary`].
const MAX_DICTIONARY: usize = 4096;

/// One status of some type. The others differ from it in little but their names.
pub(crate) type Dictionary = OnceLock<Box<[u8]>>;

/// Compressed JSON.
pub(crate) struct Packed {
    bytes: Box<[u8]>,
    dictionary: &'static [u8],
}

impl Packed {
    /// The first status that `is_typical` becomes the dictionary.
    pub(crate) fn new(json: &str, dictionary: &'static Dictionary, is_typical: bool) -> Self {
        if is_typical && json.len() <= MAX_DICTIONARY {
            dictionary.get_or_init(|| json.as_bytes().into());
        }
        let dictionary = dictionary.get().map_or(&[][..], AsRef::as_ref);
        Self { bytes: compress_prepend_size_with_dict(json.as_bytes(), dictionary).as_slice().into(), dictionary }
    }

    pub(crate) fn json(&self) -> String {
        let bytes = decompress_size_prepended_with_dict(&self.bytes, self.dictionary);
        String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default()
    }
}

/// The status in an object's JSON.
pub(crate) fn status_of(object: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct Manifest<'a> {
        #[serde(borrow)]
        status: &'a RawValue,
    }
    serde_json::from_str(object).ok().map(|manifest: Manifest<'_>| manifest.status.get())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_comes_back_whole_whenever_the_dictionary_came() {
        static DICTIONARY: Dictionary = Dictionary::new();
        let texts = ["null", r#"{"phase":"ActiveProtect","of":"ä"}"#, r#"{"phase":"ActiveProtect","of":"b"}"#, ""];
        let packed = texts.map(|text| Packed::new(text, &DICTIONARY, text.contains("Active")));
        assert_eq!(packed.each_ref().map(Packed::json), texts);
        assert!(packed[2].bytes.len() < texts[2].len());
    }
}
