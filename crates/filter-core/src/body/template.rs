//! The last event of a stream. Most are that again with another text, and need not be scanned.

use std::ops::Range;

use memchr::memmem;

/// The most bytes of an event that is remembered.
const MAX_EVENT: usize = 1024;

/// What OpenAI adds to every other event once it is asked for the usage. In a string, the quotes would be escaped.
pub(super) const NULL_USAGE: &[u8] = br#","usage":null"#;

/// How OpenAI's random padding begins. It is an event's last member.
const PADDING: &[u8] = br#","obfuscation":""#;

/// An event, cut where its text and its padding were.
#[derive(Debug)]
pub(super) struct Template {
    opening: Box<[u8]>,
    closing: Box<[u8]>,
    after_padding: Option<Box<[u8]>>,
    /// The position of [`NULL_USAGE`] in the closing.
    null_usage: Option<usize>,
}

/// An event that fits a template.
pub(super) struct Repeat {
    pub(super) length: usize,
    pub(super) text_length: usize,
    /// The position of [`NULL_USAGE`].
    pub(super) null_usage: Option<usize>,
}

impl Template {
    /// From a whole event, with the position of its text between the quotes.
    pub(super) fn new(event: &[u8], text: Range<usize>) -> Option<Self> {
        let (opening, rest) =
            event.get(..text.start).zip(event.get(text.end..)).filter(|_| event.len() <= MAX_EVENT)?;
        let null_usage = memmem::find(event, NULL_USAGE);
        if null_usage.is_some_and(|position| position < text.end) {
            return None;
        }
        let padded = memmem::rfind(rest, PADDING).and_then(|start| {
            let (closing, padding) = rest.split_at_checked(start + PADDING.len())?;
            after_string(padding).filter(|end| end.trim_ascii_end() == b"\"}").map(|end| (closing, Some(end.into())))
        });
        let (closing, after_padding) = padded.unwrap_or((rest, None));
        let null_usage = null_usage.map(|position| position - text.end);
        Some(Self { opening: opening.into(), closing: closing.into(), after_padding, null_usage })
    }

    /// The event at the start of `stream`, if it fits.
    pub(super) fn repeat(&self, stream: &[u8]) -> Option<Repeat> {
        let text = after_prefix(stream, &self.opening)?;
        let closing = after_string(text)?;
        let mut rest = after_prefix(closing, &self.closing)?;
        if let Some(end) = &self.after_padding {
            rest = after_prefix(after_string(rest)?, end)?;
        }
        Some(Repeat {
            length: stream.len() - rest.len(),
            text_length: text.len() - closing.len(),
            null_usage: self.null_usage.map(|position| stream.len() - closing.len() + position),
        })
    }
}

/// From inside a string to its closing quote, unless the line ends first.
fn after_string(bytes: &[u8]) -> Option<&[u8]> {
    let mut is_escaped = false;
    let end = bytes.iter().position(|&byte| {
        let is_end = byte < b' ' || (byte == b'"' && !is_escaped);
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    });
    bytes.get(end?..).filter(|rest| rest.first() == Some(&b'"'))
}

/// As `strip_prefix`, which in WebAssembly compares byte by byte.
fn after_prefix<'a>(bytes: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(prefix.len())?;
    let ((words, tail), (expected, expected_tail)) = (start.as_chunks::<8>(), prefix.as_chunks::<8>());
    (words.iter().eq(expected) && tail.iter().eq(expected_tail)).then_some(rest)
}
