//! Shortens a text.

use std::borrow::Cow;

/// At most `bytes` of a text, with an ellipsis if it was cut.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (start, _) = text.split_at(text.floor_char_boundary(bytes.saturating_sub(3)));
    format!("{start}...").into()
}
