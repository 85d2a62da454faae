//! What an earlier event had around its text. Most of an event is that again, and need not be scanned anew.

use super::json::Scanner;

/// The most bytes of an event that is remembered.
pub(super) const MAX_TEMPLATE: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Template {
    opening: Vec<u8>,
    /// As it stood after the opening.
    scanner: Scanner,
    /// Without its [end](without_end). Absent until one has said nothing new.
    closing: Option<Vec<u8>>,
    /// Whether the closing ends a choice.
    has_choice: bool,
}

impl Template {
    pub(super) fn set_opening(&mut self, opening: &[u8], scanner: &Scanner) {
        opening.clone_into(&mut self.opening);
        self.scanner.resume(scanner);
        self.closing = None;
    }

    pub(super) fn set_closing(&mut self, closing: &[u8], has_choice: bool) {
        (self.closing, self.has_choice) = (without_end(closing).map(Vec::from), has_choice);
    }

    /// If `json` has the opening and then a string, takes the scanner there and returns the rest.
    pub(super) fn skip_opening<'a>(&self, json: &'a [u8], scanner: &mut Scanner) -> Option<&'a [u8]> {
        let rest = after_prefix(json, &self.opening).filter(|rest| !self.opening.is_empty() && rest.starts_with(b"\""));
        rest.inspect(|_| scanner.resume(&self.scanner))
    }

    /// If `rest` is the closing, takes the scanner past it and says whether it ends a choice.
    pub(super) fn skip_closing(&self, rest: &[u8], scanner: &mut Scanner) -> Option<bool> {
        after_prefix(without_end(rest)?, self.closing.as_ref()?).filter(|more| more.is_empty())?;
        scanner.restart();
        Some(self.has_choice)
    }
}

/// An event's JSON without its last brace, and without the random padding that OpenAI puts before that.
pub(super) fn without_end(json: &[u8]) -> Option<&[u8]> {
    let json = json.strip_suffix(b"}")?;
    let unpadded = json.strip_suffix(b"\"").and_then(|padded| {
        let quote = padded.iter().rposition(|byte| !byte.is_ascii_alphanumeric())?;
        padded.get(..=quote)?.strip_suffix(br#","obfuscation":""#)
    });
    Some(unpadded.unwrap_or(json))
}

/// As `strip_prefix`, which in WebAssembly compares byte by byte.
fn after_prefix<'a>(bytes: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(prefix.len())?;
    let ((words, tail), (expected, expected_tail)) = (start.as_chunks::<8>(), prefix.as_chunks::<8>());
    (words.iter().zip(expected).all(|(word, expected)| word == expected) && tail == expected_tail).then_some(rest)
}
