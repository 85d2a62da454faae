//! Puts users' text into CEL.

use std::fmt::Write as _;

/// A CEL string literal for any text.
pub fn quote(text: &str) -> String {
    let mut literal = String::from('\'');
    for character in text.chars() {
        match character {
            '\\' | '\'' => literal.extend(['\\', character]),
            _ if character.is_control() => drop(write!(literal, "\\u{:04x}", u32::from(character))),
            _ => literal.push(character),
        }
    }
    literal + "'"
}
